//! Every snapshot of every function during a run of a pipeline, and the passes that ran between them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use passmap_llvm::{Fault, Opt};
use passmap_support::{StoredText, TextStore};

use super::plan::{Place, Plan};
use super::{Error, Extent};

/// The number of a [`Run`], and whether it has ended.
pub(super) type Moment = (usize, bool);

pub(super) const START: Moment = (0, true);

pub(super) struct Recording {
    pub texts: TextStore,
    /// `None` where the function is not defined.
    pub snapshots: BTreeMap<String, BTreeMap<Moment, Option<StoredText>>>,
    /// The runs that changed something, by number.
    pub changes: BTreeMap<usize, Run>,
    /// By run.
    pub globals: BTreeMap<usize, Vec<GlobalChange>>,
    pub stop: Option<Stop>,
    /// Whether each snapshot is a stand-alone module, and not a [portable](super::log::dump) function.
    pub exact: bool,
    /// Whether each change was seen before another pass ran.
    pub is_complete: bool,
    /// From a log: runs on SCCs that showed no change. Where only some functions are watched, they may have made one.
    pub quiet: BTreeMap<usize, Run>,
    /// From a log: for each function, the runs that changed it and left no dump of it.
    pub unseen: BTreeMap<String, BTreeSet<usize>>,
    /// The functions that the input defines.
    defined: BTreeSet<String>,
}

/// One run of one pass on one module, SCC, function or loop.
#[derive(Clone, Debug)]
pub(super) struct Run {
    /// From 1.
    pub number: usize,
    pub class: String,
    pub place: Place,
    /// The functions that it was given; none for a module pass.
    pub functions: Vec<String>,
}

/// A run of a pipeline that ended early.
#[derive(Clone, Debug)]
pub(super) struct Stop {
    pub fault: Fault,
    pub during: Option<Run>,
}

/// Two modules that show a change; `None` for an empty one.
pub(super) struct GlobalChange {
    /// The one symbol of them that counts; `None` for all.
    pub symbol: Option<String>,
    pub texts: [Option<StoredText>; 2],
}

/// LLVM walks the whole module to print each function. So the work of a log is functions times instructions.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    /// Up to this much work, `opt` prints the whole module at every step.
    pub exact: u64,
    /// More is refused.
    pub most: u64,
}

impl Recording {
    /// Of the `wanted` functions, or with none of everything. The `budget` holds where there is no probe.
    pub fn new(
        opt: &Opt,
        plan: &Plan,
        module: &[u8],
        extent: &Extent,
        wanted: &[String],
        budget: Budget,
    ) -> Result<Self, Error> {
        Self::probed(opt, plan, module, extent, wanted)?
            .map_or_else(|| Self::logged(opt, plan, module, extent, wanted, budget), Ok)
    }

    pub fn empty(extent: &Extent, exact: bool) -> Self {
        let (texts, snapshots, changes, globals, quiet, unseen) = Default::default();
        let defined = extent.functions.iter().cloned().collect();
        Self {
            texts,
            snapshots,
            changes,
            globals,
            stop: None,
            exact,
            is_complete: true,
            quiet,
            unseen,
            defined,
        }
    }

    /// A clone that a pass made may not have been watched, but is named after its original. A function that
    /// has only a number has another in each snapshot.
    pub fn had_body(&self, name: &str) -> bool {
        let mut originals = name.match_indices('.').map(|(end, _)| &name[..end]);
        self.defined.contains(name)
            || self.snapshots.contains_key(name)
            || originals.any(|original| self.defined.contains(original))
            || super::is_number(name)
    }

    /// The runs between two moments that changed `function` and left no dump of it.
    pub fn unseen_between(&self, function: &str, from: Moment, to: Moment) -> impl Iterator<Item = &Run> {
        let numbers =
            self.unseen.get(function).into_iter().flat_map(move |unseen| {
                unseen.range(from.0..).take_while(move |&&number| (number, true) <= to)
            });
        numbers.filter(move |&&number| (number, true) > from).filter_map(|number| self.changes.get(number))
    }
}

/// The runs in `runs` that ended after `from` and by `to`, the latest first.
pub(super) fn between(runs: &BTreeMap<usize, Run>, from: Moment, to: Moment) -> impl Iterator<Item = &Run> {
    let upper = if to.1 { Bound::Included(to.0) } else { Bound::Excluded(to.0) };
    runs.range((Bound::Unbounded, upper))
        .rev()
        .map(|(_, run)| run)
        .take_while(move |run| (run.number, true) > from)
}
