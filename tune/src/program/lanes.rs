//! Runs candidates on resident modules, from the furthest step that they share with an earlier one.
//!
//! A session holds one path of forks, so a search that turns between several lineages would keep
//! running their beginnings again. A few sessions, the lanes, each hold one. The choice of lane bears
//! on time alone: see the barrier in [`crate::space`].

use std::sync::Arc;

use passmap_llvm::{Opt, Session, SessionStep};

use crate::space::Space;
use crate::step::{MoveId, Sequence};

/// Each lane is a few processes.
const MAX_LANES: usize = 4;
/// In single passes: a fork costs about three, and starting a worker many.
const LONGEST_SEGMENT: usize = 12;
const NEW_LANE_COST: u32 = 10;

pub struct Lanes<'a> {
    opt: &'a Opt,
    space: &'a Space,
    modules: &'a [Arc<[u8]>],
    /// The one used last comes first.
    lanes: Vec<Lane>,
}

struct Lane {
    module: usize,
    session: Session,
    /// What each of its forks ran.
    segments: Vec<Sequence>,
}

impl<'a> Lanes<'a> {
    pub fn new(opt: &'a Opt, space: &'a Space, modules: &'a [Arc<[u8]>]) -> Self {
        Self { opt, space, modules, lanes: Vec::new() }
    }

    /// A session on a module, and the steps that take it through `sequence`.
    pub fn route(&mut self, module: usize, sequence: &[MoveId]) -> (&mut Session, Vec<SessionStep>) {
        let mut lane = self.take_lane(module, sequence);
        // The next candidate is likely to diverge from this one where this one diverged from the last.
        let shared = lane.segments.iter().flatten().zip(sequence).take_while(|(a, b)| a == b).count();
        let (kept, done) = lane.shared_with(sequence);
        lane.segments.truncate(kept);
        for part in [&sequence[done..shared], &sequence[shared..]] {
            let runs =
                part.chunk_by(|&a, &b| !self.space.get(a).is_pipeline() && !self.space.get(b).is_pipeline());
            lane.segments.extend(runs.flat_map(|run| run.chunks(LONGEST_SEGMENT)).map(<[_]>::to_vec));
        }
        let steps =
            lane.segments.iter().map(|segment| SessionStep::Run(self.space.exact_text(segment))).collect();
        self.lanes.insert(0, lane);
        (&mut self.lanes[0].session, steps)
    }

    /// The lane where the work to do, and the work thrown away, are least.
    fn take_lane(&mut self, module: usize, sequence: &[MoveId]) -> Lane {
        let price = |(age, lane): (usize, &Lane)| {
            let (kept, done) = lane.shared_with(sequence);
            let lost: u32 = lane.segments[kept..].iter().map(|segment| self.space.cost(segment)).sum();
            (self.space.cost(&sequence[done..]) + (lost >> (age + 1)), age)
        };
        let best = self.lanes.iter().enumerate().filter(|(_, lane)| lane.module == module).map(price).min();
        let afresh = self.space.cost(sequence) + NEW_LANE_COST;
        match best.filter(|&(price, _)| price <= afresh || self.lanes.len() == MAX_LANES) {
            Some((_, index)) => self.lanes.remove(index),
            None => {
                self.lanes.truncate(MAX_LANES - 1);
                Lane { module, session: self.opt.session(self.modules[module].clone()), segments: Vec::new() }
            }
        }
    }
}

impl Lane {
    /// How many of its segments `sequence` begins with, and how many steps those are.
    fn shared_with(&self, sequence: &[MoveId]) -> (usize, usize) {
        let (mut kept, mut done) = (0, 0);
        while self.segments.get(kept).is_some_and(|segment| sequence[done..].starts_with(segment)) {
            done += self.segments[kept].len();
            kept += 1;
        }
        (kept, done)
    }
}
