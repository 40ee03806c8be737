//! What a comparison found. Text, JSON and HTML all show this one value.

use std::collections::BTreeMap;

use passmap_differ::Change;
use passmap_measure::{Cost, CounterKind, Problem, ProblemKind, Summary};
use serde::{Deserialize, Serialize};

use super::Side;

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub baseline: Setup,
    pub candidate: Setup,
    pub base: String,
    pub counter: Option<CounterKind>,
    /// Modules whose two outputs are equivalent, and all that were compared.
    pub unchanged: u64,
    pub total: u64,
    pub distance: u64,
    /// What turns the baseline's outputs into the candidate's, by the names of `diff --explain`.
    pub changes: BTreeMap<String, u64>,
    pub geomean: Option<f64>,
    pub summary: Option<Summary>,
    pub programs: Vec<ProgramComparison>,
    pub largest: Vec<FunctionChange>,
    pub dependents: Option<Dependents>,
    /// The passes whose own edits differ between the sides, the most changed first.
    pub passes: Vec<PassChange>,
    pub failures: Vec<Failure>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    pub pipeline: String,
    pub llvm: String,
    pub plugins: Vec<String>,
    pub opt_flags: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProgramComparison {
    pub name: String,
    pub unchanged: u64,
    pub total: u64,
    pub distance: u64,
    /// IR instructions.
    pub baseline_size: u64,
    pub candidate_size: u64,
    /// Executed instructions.
    pub baseline: Option<u64>,
    pub candidate: Option<u64>,
    pub speedup: Option<f64>,
    pub spread: Option<f64>,
    /// Runs after which the candidate's longer compilation has paid.
    pub payback: Option<u64>,
    pub baseline_cost: Option<Cost>,
    pub candidate_cost: Option<Cost>,
    pub not_measured: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FunctionChange {
    pub program: String,
    pub module: String,
    pub function: String,
    pub distance: u64,
    /// As `diff --explain` puts it.
    pub explanation: String,
}

/// The passes that need an analysis.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dependents {
    pub analysis: String,
    pub passes: Vec<Dependent>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Dependent {
    pub name: String,
    /// The analysis or adaptor that it comes through; `None` if the pass asks for it itself.
    pub through: Option<String>,
}

/// A pass alone, on each side.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PassChange {
    pub name: String,
    /// Its own edits.
    pub baseline: u64,
    pub candidate: u64,
    /// The kinds of change whose counts differ, the most telling first.
    pub changes: Vec<EditChange>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EditChange {
    pub kind: String,
    pub baseline: u64,
    pub candidate: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub program: String,
    pub side: SideName,
    /// `None` where the input is at fault.
    pub kind: Option<ProblemKind>,
    pub message: String,
    pub commands: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SideName {
    Baseline,
    Candidate,
}

impl Comparison {
    /// The programs that were counted on both sides, from the most slowed to the most sped up.
    pub fn by_speedup(&self) -> Vec<(&ProgramComparison, f64)> {
        let mut measured: Vec<_> = self.programs.iter().filter_map(|p| Some((p, p.speedup?))).collect();
        measured.sort_by(|a, b| a.1.total_cmp(&b.1));
        measured
    }
}

impl Setup {
    pub(super) fn of(side: &Side) -> Self {
        let opt = side.front.opt();
        Self {
            pipeline: if side.pipeline.is_empty() { "none" } else { side.pipeline }.to_owned(),
            llvm: opt.toolchain().version().to_owned(),
            plugins: opt.settings().plugins.iter().map(|path| path.display().to_string()).collect(),
            opt_flags: opt.settings().flags.clone(),
        }
    }
}

/// As in `default<O3> on LLVM 19.1.7 with -aa-pipeline=`.
impl std::fmt::Display for Setup {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let extras = [&self.plugins[..], &self.opt_flags].concat().join(" ");
        write!(
            f,
            "{} on LLVM {}{}{extras}",
            self.pipeline,
            self.llvm,
            if extras.is_empty() { "" } else { " with " }
        )
    }
}

impl ProgramComparison {
    pub(super) fn set_costs(&mut self, baseline: Option<Cost>, candidate: Option<Cost>) {
        [self.baseline, self.candidate] =
            [&baseline, &candidate].map(|cost| Some(cost.as_ref()?.count.instructions));
        let both = baseline.as_ref().zip(candidate.as_ref());
        self.speedup = both.map(|(baseline, candidate)| candidate.speedup_over(baseline));
        self.spread = both.and_then(|(baseline, candidate)| candidate.spread_over(baseline));
        self.payback = both.and_then(|(baseline, candidate)| candidate.payback_over(baseline));
        (self.baseline_cost, self.candidate_cost) = (baseline, candidate);
    }
}

impl PassChange {
    /// What differs, in up to `limit` phrases.
    pub fn summary(&self, limit: usize) -> String {
        if self.changes.is_empty() {
            let size = if self.candidate > self.baseline { "more" } else { "fewer" };
            return format!("the same changes, in {size} edits");
        }
        self.changes.iter().take(limit).map(ToString::to_string).collect::<Vec<_>>().join("; ")
    }
}

/// As in `31% fewer instructions hoisted out of a loop (52 to 36)`.
impl std::fmt::Display for EditChange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { baseline, candidate, kind } = self;
        let sentence =
            Change::ALL.iter().find(|change| change.name() == kind).map(|change| change.sentence(0));
        let what = sentence.as_deref().and_then(|sentence| sentence.strip_prefix("0 ")).unwrap_or(kind);
        let amount = match (*baseline, *candidate) {
            (0, _) => "new".to_owned(),
            (_, 0) => "no".to_owned(),
            (from, to) => {
                let percent = (100.0 * from.abs_diff(to) as f64 / from as f64).round().max(1.0);
                format!("{percent}% {}", if to < from { "fewer" } else { "more" })
            }
        };
        write!(f, "{amount} {what} ({baseline} to {candidate})")
    }
}

impl Failure {
    pub(super) fn of_build(program: &str, side: SideName, problem: Problem) -> Self {
        Self { kind: Some(problem.kind), ..Self::of_input(program, side, problem.message, problem.commands) }
    }

    pub(super) fn of_input(program: &str, side: SideName, message: String, commands: Vec<String>) -> Self {
        Self { program: program.to_owned(), side, kind: None, message, commands }
    }
}

/// As in `the candidate miscompiles sorting: it aborted`.
impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { program, message, .. } = self;
        match self.kind {
            None => write!(f, "{program} cannot be used: {message}"),
            Some(ProblemKind::Miscompile) => {
                write!(f, "the {} miscompiles {program}: {message}", self.side.word())
            }
            Some(_) => write!(f, "the {} fails on {program}: {message}", self.side.word()),
        }
    }
}

impl SideName {
    pub(super) const BOTH: [Self; 2] = [Self::Baseline, Self::Candidate];

    pub fn word(self) -> &'static str {
        match self {
            Self::Baseline => "baseline",
            Self::Candidate => "candidate",
        }
    }
}
