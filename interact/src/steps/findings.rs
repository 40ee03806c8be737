//! What one pipeline showed on one module, and what the two ways to find that share.

use std::collections::{BTreeMap, BTreeSet};

use passmap_ir::Module;
use passmap_llvm::follow::Verdict;
use passmap_llvm::{Fault, FaultKind, Position};
use passmap_map::steps::{Followed, Optimized, StepLink};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Findings {
    /// Empty without the probe. Each has only what the real run tells.
    pub activity: BTreeMap<Position, Followed>,
    /// A step that is not here disturbs no function.
    pub skips: BTreeMap<Position, Result<Vec<Consequence>, Fault>>,
    pub leftovers: Vec<(String, StepLink)>,
    /// The functions that the pipeline leaves.
    pub ends: BTreeMap<String, Optimized>,
    /// Those that two runs of the pipeline treat differently. They count nowhere.
    pub unsteady: BTreeSet<String>,
    /// Why the leftovers are not known.
    pub trouble: Option<String>,
}

/// What skipping a step does to one function.
#[derive(Serialize, Deserialize)]
pub struct Consequence {
    pub function: String,
    pub ends_differently: bool,
    /// Of its end with the step, against that without. `Even` unless both have been weighed.
    pub verdict: Verdict,
    pub links: Vec<StepLink>,
}

/// Those of some steps that seem to do nothing, yet are needed: for an analysis that they leave cached, or for the
/// order of a use list. That is rare, so all are skipped at once, and halved only if that `matters`.
pub fn needed_among(
    idle: &[Position],
    matters: &mut dyn FnMut(&[Position]) -> Result<bool, Fault>,
) -> Result<Vec<Position>, Fault> {
    // The caller tries a single one itself.
    if idle.len() < 2 {
        return Ok(idle.to_vec());
    }
    if !unless_interrupted(matters(idle))?.unwrap_or(true) {
        return Ok(Vec::new());
    }
    let (first, second) = idle.split_at(idle.len() / 2);
    Ok([needed_among(first, matters)?, needed_among(second, matters)?].concat())
}

/// The outer error is the machine's fault, and the inner one a result.
pub fn unless_interrupted<T>(result: Result<T, Fault>) -> Result<Result<T, Fault>, Fault> {
    match result {
        Err(fault) if fault.kind == FaultKind::Interrupted => Err(fault),
        result => Ok(result),
    }
}

pub fn is_equivalent(one: &Module, other: &Module, function: &str) -> bool {
    let fingerprint = |module: &Module| module.function(function).map(|it| it.fingerprint());
    fingerprint(one) == fingerprint(other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halving_finds_every_step_that_matters() {
        let idle = Vec::from_iter((0..50).map(Position::new));
        let mut runs = 0;
        let mut found = |culprits: &[usize]| {
            let mut matters = |group: &[Position]| {
                runs += 1;
                Ok(group.iter().any(|step| culprits.contains(&step.index())))
            };
            let found = needed_among(&idle, &mut matters).unwrap();
            (
                culprits.iter().all(|&it| found.contains(&Position::new(it))),
                found.len(),
                std::mem::take(&mut runs),
            )
        };
        assert_eq!(found(&[]), (true, 0, 1));
        let (is_whole, suspects, runs) = found(&[7, 49]);
        assert!(is_whole && suspects <= 6 && runs < 25, "{suspects} {runs}");
    }
}
