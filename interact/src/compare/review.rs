//! Sums what was found of each program, in one run or in the shards of one.

use std::collections::{BTreeMap, BTreeSet};

use passmap_measure::{CounterChoice, Summary};
use passmap_support::words::count;
use serde::{Serialize, Serializer};

use super::edits::{self, Counts};
use super::findings::{ChangedSymbol, Findings};
use super::groups::{self, Examples};
use super::{Comparison, CompileCost, Group, Regression, Totals};
use crate::change::Culprit;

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
    /// Those that a short report shows come first: regressions, then rare ones, then the largest.
    pub groups: Vec<Group>,
    pub totals: Totals,
    /// The share of all places that the ten largest groups have.
    pub coverage: Option<f64>,
    /// The worst first.
    pub regressions: Vec<Regression>,
    pub compile: Option<CompileCost>,
    /// Those of LLVM's remarks and statistics that differ, the most first. `None` where LLVM gave none at all.
    pub remarks: Option<Vec<Tally>>,
    pub statistics: Option<Vec<Tally>>,
    pub culprits: Vec<Culprit>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Tally {
    pub name: String,
    pub baseline: u64,
    pub candidate: u64,
}

impl Findings {
    pub fn into_review(mut self) -> Review {
        self.programs.sort_by(|a, b| a.program.name.cmp(&b.program.name));
        self.not_covered.sort();
        self.culprits.sort_by(|a, b| a.program.cmp(&b.program));
        let mut examples = Examples::default();
        examples.add(self.examples);
        let firings = self.programs.iter().flat_map(|found| {
            let program = found.program.name.as_str();
            found
                .firings
                .iter()
                .flat_map(move |(module, all)| all.iter().map(move |it| (program, module.as_str(), it)))
        });
        let (groups, regressions, totals) = groups::sum(firings, examples);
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
        Review {
            comparison,
            counter: self.counter,
            caveats,
            not_covered: self.not_covered,
            library_work,
            coverage: groups::coverage(&groups),
            groups,
            totals,
            regressions,
            compile: self.compile,
            remarks: differing(self.tallies.remarks),
            statistics: differing(self.tallies.statistics),
            culprits: self.culprits,
        }
    }
}

fn differing(counts: BTreeMap<String, [u64; 2]>) -> Option<Vec<Tally>> {
    let has_any = !counts.is_empty();
    let tallies = counts.into_iter().map(|(name, [baseline, candidate])| Tally { name, baseline, candidate });
    let mut tallies = Vec::from_iter(tallies.filter(|it| it.baseline != it.candidate));
    tallies.sort_by_key(|it| std::cmp::Reverse(it.baseline.abs_diff(it.candidate)));
    has_any.then_some(tallies)
}

impl From<Comparison> for Review {
    fn from(comparison: Comparison) -> Self {
        let (caveats, not_covered, library_work, groups, totals, regressions, culprits) = Default::default();
        Self {
            counter: comparison.counter.map(Into::into),
            comparison,
            caveats,
            not_covered,
            library_work,
            groups,
            totals,
            coverage: None,
            regressions,
            compile: None,
            remarks: None,
            statistics: None,
            culprits,
        }
    }
}

impl Serialize for Review {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut json = serde_json::to_value(&self.comparison).map_err(serde::ser::Error::custom)?;
        json["counter"] = self.counter.map(CounterChoice::name).into();
        let more = serde_json::json!({
            "caveats": self.caveats, "not_covered": self.not_covered, "library_work": self.library_work,
            "groups": self.groups, "totals": self.totals, "coverage": self.coverage,
            "regressions": self.regressions, "compile": self.compile,
            "remarks": self.remarks, "statistics": self.statistics, "culprits": self.culprits,
        });
        more.as_object().into_iter().flatten().for_each(|(key, value)| json[key] = value.clone());
        json.serialize(serializer)
    }
}
