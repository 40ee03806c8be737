//! What `why`, `place` and `advise` found. These types are their JSON, and make up a map's `repairs.json`.

use passmap_llvm::follow::Verdict;
use serde::{Deserialize, Serialize};

use crate::model::{FailureKind, View};
use crate::steps::Position;

pub const FORMAT_VERSION: u32 = 1;

/// The last result of each command that was given this map.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Repairs {
    pub format_version: u32,
    pub why: Option<Diagnosis>,
    /// One for each pass.
    pub place: Vec<Ranking>,
    pub advise: Option<Ranking>,
}

/// The result of `why`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Diagnosis {
    pub llvm: String,
    pub pipeline: String,
    /// Those with the largest gain first.
    pub functions: Vec<FunctionRepairs>,
    /// Functions and whole modules that the budget did not reach.
    pub functions_left_out: u64,
    pub modules_left_out: u64,
    /// Edits under which a program that runs was not run, for lack of time.
    pub edits_not_run: u64,
    pub failures: Vec<EditFailure>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FunctionRepairs {
    pub name: String,
    pub program: String,
    pub module: String,
    /// After the unedited pipeline.
    pub size: u64,
    pub cost: f64,
    /// Those that make it better, best first.
    pub edits: Vec<Repair>,
    /// Those that lower one of size and cost and raise the other, or that slow the program.
    pub trades: Vec<Repair>,
    pub tried: Tried,
    /// Shell commands that write `in.bc`, and run the unedited pipeline on it.
    pub commands: Vec<String>,
    /// The files that `--reduce` wrote.
    pub reduced: Vec<String>,
}

/// Every figure is of plain `opt` on the whole module.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Repair {
    /// The two edits of a pair have a space between them.
    pub edit: String,
    pub size: u64,
    pub cost: f64,
    pub pipeline: String,
    pub flags: Vec<String>,
    /// A sentence to a line.
    pub explanation: String,
    /// Edits that gave the same size and cost in the search. They were not replayed.
    pub alike: Vec<String>,
    /// The module's other functions.
    pub others: Tally,
    /// Of the whole program, if it runs.
    pub speedup: Option<f64>,
    pub command: String,
    pub diff: View,
}

/// How many edits of each kind ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Tried {
    pub skips: u64,
    pub additions: u64,
    pub moves: u64,
    pub pairs: u64,
    /// Additions that did not have to run: the pass changes nothing there, or does just what another does.
    pub ruled_out: u64,
    /// Whether the budget left no single edit untried.
    pub is_complete: bool,
    /// Gains of the search that there was no time to replay, and those that plain `opt` did not repeat.
    pub unconfirmed: u64,
    pub refuted: u64,
}

/// Functions by how they end with an edit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Tally {
    pub better: u64,
    pub worse: u64,
    pub traded: u64,
    /// All that end in another form, or only on one side.
    pub changed: u64,
    /// All that were compared.
    pub functions: u64,
}

/// An edit that crashes LLVM, leaves invalid IR or changes what a program does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EditFailure {
    /// Empty for the unedited pipeline.
    pub edit: String,
    pub kind: FailureKind,
    pub program: String,
    pub message: String,
    pub commands: Vec<String>,
}

/// The result of `place` or `advise`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Ranking {
    pub llvm: String,
    pub pipeline: String,
    /// What `place` was asked about: a pass, or several with commas.
    pub pass: Option<String>,
    /// Best first.
    pub edits: Vec<RankedEdit>,
    /// For `place`: the pass at each extension point that can hold it, best first.
    pub extension_points: Vec<RankedEdit>,
    /// The programs that edits were ranked on, and for `advise` those that only confirm them.
    pub ranked_on: Vec<String>,
    pub confirmed_on: Vec<String>,
    /// The modules that edits were to be ranked on, and those that the budget reached.
    pub modules: u64,
    pub modules_covered: u64,
    /// How many edits were tried.
    pub tried: u64,
    /// What makes the result partial, a sentence each.
    pub caveats: Vec<String>,
    pub failures: Vec<EditFailure>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RankedEdit {
    /// Several edits that go together have spaces between them.
    pub edit: String,
    /// Such as `after gvn`.
    pub description: String,
    #[serde(flatten)]
    pub tally: Tally,
    /// IR instructions, with the edit less without it.
    pub size_change: i64,
    /// Executed instructions without the edit over those with it, by geometric mean over `measured` programs.
    pub speedup: Option<f64>,
    pub measured: u64,
    /// The time in added passes less that in skipped steps, as a share of the unedited pipeline's.
    pub compile_cost: f64,
    pub pipeline: String,
    pub flags: Vec<String>,
    /// Edits with which every function ends in the same form.
    pub alike: Vec<String>,
    /// For `place`, the functions that the pass changed when it ran. For `advise`, those that the skipped steps change;
    /// it does not watch added passes.
    pub fired: u64,
    /// Where nothing is left of that: later steps that took it back, and steps that do the same without it.
    pub undone_by: Vec<StepCount>,
    pub done_anyway_by: Vec<StepCount>,
    pub extension_point: Option<NearestPoint>,
    /// For `advise`: on the programs that played no part in the ranking.
    pub confirmation: Option<Tally>,
    pub advice: Option<Advice>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Advice {
    /// More functions are better than worse or traded, on the confirming programs too, and the programs are no slower.
    /// Or no more are worse than better, and the programs are at least 1% faster.
    Pays,
    /// A skip that leaves no function worse and none traded, on the confirming programs too.
    CanGo,
    /// No other program was there to confirm it, or no time.
    Unconfirmed,
    /// It ranked well, and the confirming programs or the executed instructions disagree.
    Refuted,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct StepCount {
    pub position: Position,
    pub pass: String,
    pub functions: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct NearestPoint {
    /// As in `registerPeepholeEPCallback`.
    pub name: String,
    /// The step that it follows, and how many steps that is from the edit.
    pub after: Position,
    pub distance: u64,
}

impl Tried {
    pub fn total(&self) -> u64 {
        self.skips + self.additions + self.moves + self.pairs
    }
}

impl Tally {
    /// Counts one function. It has no verdict if only one side has it.
    pub fn count(&mut self, is_changed: bool, verdict: Option<Verdict>) {
        let has = |wanted| u64::from(is_changed && verdict == Some(wanted));
        let [better, worse, traded] = [Verdict::Better, Verdict::Worse, Verdict::Trade].map(has);
        self.add(Self { better, worse, traded, changed: is_changed.into(), functions: 1 });
    }

    pub fn add(&mut self, other: Self) {
        self.better += other.better;
        self.worse += other.worse;
        self.traded += other.traded;
        self.changed += other.changed;
        self.functions += other.functions;
    }

    /// Functions better, less those worse.
    pub fn net(&self) -> i64 {
        self.better as i64 - self.worse as i64
    }
}

impl EditFailure {
    pub fn new(
        edit: String,
        kind: FailureKind,
        program: &str,
        message: String,
        commands: Vec<String>,
    ) -> Self {
        Self { edit, kind, program: program.to_owned(), message, commands }
    }
}

impl StepCount {
    pub fn new(position: Position, pass: String, functions: u64) -> Self {
        Self { position, pass, functions }
    }
}

impl NearestPoint {
    pub fn new(name: &str, after: Position, distance: u64) -> Self {
        Self { name: name.to_owned(), after, distance }
    }
}
