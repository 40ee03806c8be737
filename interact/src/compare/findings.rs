//! What was found of each program, before it is summed.

use std::collections::{BTreeMap, BTreeSet};

use passmap_llvm::journal::Journal;
use passmap_measure::CounterChoice;
use passmap_support::Digest;
use serde::{Deserialize, Serialize};

use super::edits::Counts;
use super::{
    CompileCost, Dependents, Failure, FunctionChange, PassChange, ProgramComparison, Setup, SideName,
};
use crate::change::{Culprit, Example, Firing};

/// Shards save it, so a field may be added with a default, and no other change be made without a new version.
#[derive(Clone, Serialize, Deserialize)]
pub struct Findings {
    pub(super) sides: [Setup; 2],
    pub(super) base: String,
    pub(super) counter: Option<CounterChoice>,
    pub(super) dependents: Option<Dependents>,
    pub(super) passes: Vec<PassChange>,
    pub(super) programs: Vec<Found>,
    pub(super) not_covered: Vec<String>,
    pub caveats: BTreeSet<String>,
    #[serde(default)]
    pub(super) examples: Vec<Example>,
    #[serde(default)]
    pub(super) tallies: Tallies,
    #[serde(default)]
    pub(super) compile: Option<CompileCost>,
    #[serde(default)]
    pub(super) culprits: Vec<Culprit>,
}

/// One program's share.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Found {
    pub program: ProgramComparison,
    pub symbols: Vec<ChangedSymbol>,
    pub failures: Vec<Failure>,
    pub library_work: Option<String>,
    /// By module.
    #[serde(default)]
    pub firings: Vec<(String, Vec<Firing>)>,
    /// The modules on which a side crashed or left invalid IR.
    #[serde(skip)]
    pub crashes: Vec<(String, SideName)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ChangedSymbol {
    pub change: FunctionChange,
    pub counts: Counts,
    /// Of its name and its two forms, if other modules may define it too.
    pub identity: Option<Digest>,
}

/// LLVM's own counts on each side, by name.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Tallies {
    pub remarks: BTreeMap<String, [u64; 2]>,
    pub statistics: BTreeMap<String, [u64; 2]>,
}

impl Findings {
    pub fn counter(&self) -> Option<CounterChoice> {
        self.counter
    }

    /// Adds a later shard. The first has what concerns the passes.
    pub fn add(&mut self, other: Self) {
        self.programs.extend(other.programs);
        self.not_covered.extend(other.not_covered);
        self.caveats.extend(other.caveats);
        self.examples.extend(other.examples);
        self.tallies.add(other.tallies);
        self.culprits.extend(other.culprits);
    }
}

impl Tallies {
    /// None unless both sides have a journal.
    pub fn of(journals: [Option<&Journal>; 2]) -> Self {
        let mut tallies = Self::default();
        for (side, journal) in
            journals.iter().flatten().enumerate().filter(|_| journals.iter().all(Option::is_some))
        {
            for (sums, counts) in
                [(&mut tallies.remarks, &journal.remarks), (&mut tallies.statistics, &journal.statistics)]
            {
                counts.iter().for_each(|(name, count)| sums.entry(name.clone()).or_default()[side] += count);
            }
        }
        tallies
    }

    pub fn add(&mut self, other: Self) {
        for (sums, more) in [(&mut self.remarks, other.remarks), (&mut self.statistics, other.statistics)] {
            for (name, [old, new]) in more {
                let sum = sums.entry(name).or_default();
                *sum = [sum[0] + old, sum[1] + new];
            }
        }
    }
}
