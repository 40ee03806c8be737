//! Sums what was found of each program, in one run or in the shards of one.

use std::collections::{BTreeMap, BTreeSet};

use passmap_measure::{CounterChoice, Summary};
use passmap_support::Digest;
use passmap_support::words::count;
use serde::{Deserialize, Serialize, Serializer};

use super::edits::{self, Counts};
use super::{Comparison, Dependents, Failure, FunctionChange, PassChange, ProgramComparison, Setup};

/// Changed functions that a comparison lists.
const LARGEST: usize = 50;

/// A comparison, with all that qualifies it. Its JSON has the keys of both.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Review {
    pub comparison: Comparison,
    /// The comparison's own is the one that serves beside `blocks`.
    pub counter: Option<CounterChoice>,
    /// Where it is partial or approximate, as sentences.
    pub caveats: Vec<String>,
    /// The programs that a budget left out.
    pub not_covered: Vec<String>,
    /// Where `blocks` misses a change in the work of libraries: what changed, by the program.
    pub library_work: BTreeMap<String, String>,
}

/// A comparison before it is summed. Shards save it, so a field may be added with a default, and no other change be
/// made without a new version.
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
}

/// One program's share.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Found {
    pub program: ProgramComparison,
    pub symbols: Vec<ChangedSymbol>,
    pub failures: Vec<Failure>,
    pub library_work: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ChangedSymbol {
    pub change: FunctionChange,
    pub counts: Counts,
    /// Of its name and its two forms, if other modules may define it too.
    pub identity: Option<Digest>,
}

impl Findings {
    pub fn counter(&self) -> Option<CounterChoice> {
        self.counter
    }

    /// Whether a budget left programs out.
    pub fn is_partial(&self) -> bool {
        !self.not_covered.is_empty()
    }

    /// Adds a later shard. The first has what concerns the passes.
    pub fn add(&mut self, other: Self) {
        self.programs.extend(other.programs);
        self.not_covered.extend(other.not_covered);
        self.caveats.extend(other.caveats);
    }

    pub fn into_review(mut self) -> Review {
        self.programs.sort_by(|a, b| a.program.name.cmp(&b.program.name));
        self.not_covered.sort();
        let (mut programs, mut largest, mut failures) = (Vec::new(), Vec::new(), Vec::new());
        let (mut changes, mut library_work, mut seen, mut repeated) =
            (Counts::new(), BTreeMap::new(), BTreeSet::new(), 0);
        for found in self.programs {
            for ChangedSymbol { change, counts, identity } in found.symbols {
                if identity.is_none_or(|identity| seen.insert(identity)) {
                    edits::add(&mut changes, &counts);
                    largest.push(change);
                } else {
                    repeated += change.distance;
                }
            }
            library_work.extend(found.library_work.map(|change| (found.program.name.clone(), change)));
            failures.extend(found.failures);
            programs.push(found.program);
        }
        largest.sort_by_key(|function| std::cmp::Reverse(function.distance));
        largest.truncate(LARGEST);
        let mut caveats = Vec::from_iter(self.caveats);
        caveats.extend((repeated > 0).then(|| {
            format!(
                "A function that several modules repeat counts once, which takes {} off the distance.",
                count(repeated, "edit")
            )
        }));
        caveats.extend((!library_work.is_empty()).then(|| {
            format!(
                "In {}, the sides hand different work to library functions, which `blocks` does not see; confirm with \
                 `--counter cachegrind`.",
                count(library_work.len() as u64, "program")
            )
        }));
        caveats.extend((!self.not_covered.is_empty()).then(|| {
            format!(
                "The budget covered {} of {}. Run it again to go on from there, or raise `--budget`.",
                programs.len(),
                count((programs.len() + self.not_covered.len()) as u64, "program")
            )
        }));
        let speedups: Vec<_> = programs.iter().filter_map(|p| Some((p.name.as_str(), p.speedup?))).collect();
        let (summary, [baseline, candidate]) = (Summary::of(&speedups), self.sides);
        let comparison = Comparison {
            baseline,
            candidate,
            base: self.base,
            counter: self.counter.map(CounterChoice::whole),
            unchanged: programs.iter().map(|program| program.unchanged).sum(),
            total: programs.iter().map(|program| program.total).sum(),
            distance: programs.iter().map(|program| program.distance).sum::<u64>().saturating_sub(repeated),
            changes,
            geomean: summary.as_ref().map(|summary| summary.geomean),
            summary,
            programs,
            largest,
            dependents: self.dependents,
            passes: self.passes,
            failures,
        };
        Review { comparison, counter: self.counter, caveats, not_covered: self.not_covered, library_work }
    }
}

impl From<Comparison> for Review {
    fn from(comparison: Comparison) -> Self {
        let (caveats, not_covered, library_work) = Default::default();
        Self { counter: comparison.counter.map(Into::into), comparison, caveats, not_covered, library_work }
    }
}

impl Serialize for Review {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut json = serde_json::to_value(&self.comparison).map_err(serde::ser::Error::custom)?;
        json["counter"] = self.counter.map(CounterChoice::name).into();
        json["caveats"] = self.caveats.clone().into();
        json["not_covered"] = self.not_covered.clone().into();
        json["library_work"] = self.library_work.clone().into_iter().collect();
        json.serialize(serializer)
    }
}
