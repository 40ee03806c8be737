//! Tells quickly how one function ends under an edit. The answer is an estimate, for `confirm` to check.
//!
//! Trials share prefixes: each starts from a snapshot of the function alone, taken in the unedited run just before
//! the edit. They share suffixes too: a trial stops when a step leaves the function in a form whose end is known.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use passmap_llvm::follow::{Orders, Stop, Verdict, Weighed, Weight};
use passmap_llvm::{Fault, Level, Position, Session};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::cutout::Cutout;
use super::edits::Edits;
use super::lab::{Lab, follow};
use super::ranking::{comparable, verdict};
use crate::steps::unless_interrupted;

pub struct Screen<'a> {
    lab: &'a Lab,
    real: Weighed,
    /// The whole cutout, and then the snapshots in their order.
    starts: Vec<Start>,
    ends: Mutex<FxHashMap<State, Weight>>,
}

/// A step, and the form that it gave the function.
type State = (Position, u64);

pub struct Start {
    pub module: Arc<[u8]>,
    /// The step that is about to run.
    pub at: Position,
}

/// The start that a core has loaded.
pub type Loaded = Option<(usize, Session)>;

impl<'a> Screen<'a> {
    /// Keeps the snapshots from which the function comes to the weight that it does in the cutout. One that is taken
    /// before the inliner has had its turn does not.
    pub fn new(lab: &'a Lab, cutout: &Cutout, snapshots: Vec<(Position, Arc<[u8]>)>) -> Result<Self, Fault> {
        let whole = Start { module: Arc::clone(&cutout.module), at: Position::default() };
        let mut screen = Self { lab, real: cutout.end.clone(), starts: vec![whole], ends: Mutex::default() };
        let test = |(at, module): (Position, Arc<[u8]>)| {
            let start = Start { module, at };
            let mut session = lab.opt.session(Arc::clone(&start.module));
            let end = unless_interrupted(screen.run(&mut session, &start, &Edits::default(), Some(at)))?;
            Ok(end
                .ok()
                .flatten()
                .filter(|(end, _)| verdict(cutout.end.weight, *end) == Verdict::Even)
                .map(|(_, states)| (start, states)))
        };
        let tested =
            snapshots.into_par_iter().with_max_len(1).map(test).collect::<Result<Vec<_>, Fault>>()?;
        for (start, states) in tested.into_iter().flatten() {
            screen.ends().extend(states.into_iter().map(|state| (state, cutout.end.weight)));
            screen.starts.push(start);
        }
        Ok(screen)
    }

    /// The latest start for an edit that is about the function itself. Start 0 serves every edit.
    pub fn start_for(&self, edits: &Edits) -> usize {
        self.starts.iter().rposition(|start| start.at <= edits.span().0).unwrap_or(0)
    }

    pub fn start(&self, index: usize) -> &Start {
        &self.starts[index]
    }

    pub fn load<'s>(&self, loaded: &'s mut Loaded, start: usize) -> &'s mut Session {
        loaded.take_if(|(index, _)| *index != start);
        &mut loaded
            .get_or_insert_with(|| (start, self.lab.opt.session(Arc::clone(&self.starts[start].module))))
            .1
    }

    /// `None` if the function is deleted, or has a new callee.
    pub fn weigh(&self, loaded: &mut Loaded, start: usize, edits: &Edits) -> Result<Option<Weight>, Fault> {
        // Before the first snapshot, the end depends on the callees too.
        let meets_from = self.starts.get(1).map(|first| first.at.max(edits.span().1));
        let end = self.run(self.load(loaded, start), &self.starts[start], edits, meets_from)?;
        Ok(end.map(|(end, states)| {
            self.ends().extend(states.into_iter().map(|state| (state, end)));
            end
        }))
    }

    /// The end, and the new states on the way to it.
    fn run(
        &self,
        session: &mut Session,
        start: &Start,
        edits: &Edits,
        meets_from: Option<Position>,
    ) -> Result<Option<(Weight, Vec<State>)>, Fault> {
        // Among loop passes, the state also holds which loops have had their turn.
        let can_meet = |&step: &Position| {
            meets_from.is_some_and(|it| step >= it) && self.lab.level_at(step) != Level::Loop
        };
        let mut orders = Orders::default();
        orders.pauses_after = self.lab.positions().filter(can_meet).collect();
        (orders.functions, orders.starts_at) = (Some(vec![self.real.name.clone()]), start.at);
        follow(session, &edits.applied_to(&self.lab.subject), |run| {
            let (mut orders, mut states) = (Some(&orders), Vec::new());
            while let Stop::Paused(pause) = run.resume(orders.take())? {
                let state = (pause.position, pause.forms.first().copied().unwrap_or_default());
                if let Some(&end) = self.ends().get(&state) {
                    return Ok(Some((end, states)));
                }
                states.push(state);
            }
            let end = run.reweigh(&[&self.real])?.remove(&self.real.name);
            Ok(end.and_then(|end| comparable(&self.real, &end)).map(|end| (end, states)))
        })
    }

    fn ends(&self) -> MutexGuard<'_, FxHashMap<State, Weight>> {
        self.ends.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
