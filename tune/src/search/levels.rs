//! `exhaustive` and `greedy`: breadth-first search over the IR that sequences reach.
//!
//! A sequence that reaches IR seen before is not extended, which merges orders that commute and drops
//! passes that do nothing. `greedy` also extends only the best few of each level.

use std::collections::HashSet;

use fastrand::Rng;

use super::{Spent, Trials};
use crate::space::Space;
use crate::step::{MoveId, Sequence};

pub fn search(trials: &mut Trials, keep: Option<usize>, rng: &mut Rng) -> Result<(), Spent> {
    let space = trials.space;
    let mut seen = HashSet::new();
    let mut candidates = space.roots();
    while !candidates.is_empty() {
        let mut level = Vec::new();
        for sequence in candidates {
            let balance = trials.balance;
            if let Some(outcome) = trials.outcome(&sequence)?.filter(|outcome| seen.insert(outcome.state)) {
                level.push((outcome.fitness(balance), sequence));
            }
        }
        level.sort_by(|a, b| a.0.total_cmp(&b.0));
        level.truncate(keep.unwrap_or(usize::MAX));
        candidates = level.iter().flat_map(|(_, parent)| extensions(space, parent, rng)).collect();
    }
    Ok(())
}

/// The parent with each step after it. The likelier tend to come first, as the budget may end among them.
fn extensions(space: &Space, parent: &[MoveId], rng: &mut Rng) -> Vec<Sequence> {
    let waiting_time = |(step, odds): (MoveId, f64)| {
        (-rng.f64().ln() / (odds * space.guide.affinity(parent.last(), Some(&step))), step)
    };
    let mut steps: Vec<_> = space.singles().map(waiting_time).collect();
    steps.sort_by(|a, b| a.0.total_cmp(&b.0));
    steps.into_iter().map(|(_, step)| [parent, &[step]].concat()).collect()
}
