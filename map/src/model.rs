//! The types of `map.json`.
//!
//! This is a saved format. A field may be added with `#[serde(default)]`; any other change needs a
//! new [`FORMAT_VERSION`] and a migration. What was not measured is `None`, never 0.

use std::collections::BTreeMap;

use passmap_llvm::Position;
use serde::{Deserialize, Serialize};

pub use crate::relation::{Relation, RelationInfo};
use crate::steps::StepStudy;

/// The version of `map.json` that this build writes.
pub const FORMAT_VERSION: u32 = 1;

/// All that one run of passmap found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Map {
    pub format_version: u32,
    pub provenance: Provenance,
    pub passes: Vec<Pass>,
    pub dependencies: Vec<Dependency>,
    /// The counts behind observed `preserves` and `invalidates` edges; older maps have none.
    pub survivals: Vec<Survival>,
    pub interactions: Vec<Interaction>,
    /// For each of `interactions`, in order: the programs in which it showed. Older maps have none.
    pub interaction_programs: Vec<u64>,
    pub witnesses: Vec<Witness>,
    pub programs: Vec<Program>,
    pub effects: Vec<Effect>,
    pub pipelines: Vec<Pipeline>,
    /// What skipping each step of some of them showed. Older maps have nothing here.
    pub steps: StepStudy,
    pub traces: Traces,
    pub failures: Vec<Failure>,
    pub audit: Vec<AuditFinding>,
    pub audit_witnesses: Vec<AuditWitness>,
    /// Whether passes ran in the probe. Only then do diffs start from LLVM's record, and are stale analyses found.
    pub probed: bool,
    /// Whether `O3` in the list of passes stood for each set of parameters that -O3 uses, and not only the first.
    pub studies_variants: bool,
    /// Whether a function that several modules of a build repeat counted once.
    pub counts_repeats_once: bool,
    /// The patterns of `--only` and of `--skip`; a budget adds those of the programs that it covered.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skip: Vec<String>,
    pub unresolved: Vec<Unresolved>,
    /// What the map lacks and why, as sentences for the reader.
    pub notes: Vec<String>,
    /// Where passmap took a slower or less exact path to make it, and why.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fallbacks: Vec<String>,
}

impl Map {
    /// In how many programs the entry of [`Self::interactions`] at this index showed.
    pub fn programs_of_interaction(&self, index: usize) -> Option<u64> {
        self.interaction_programs
            .get(index)
            .copied()
            .filter(|_| self.interaction_programs.len() == self.interactions.len())
    }
}

/// The experiment behind a map: enough to repeat it. [`crate::Location`] says how its paths are saved.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    pub passmap_version: String,
    pub stages: Stages,
    pub toolchain: Option<ToolchainRecord>,
    pub plugins: Vec<FileRecord>,
    pub opt_flags: Vec<String>,
    /// The pipeline that makes the programs under study, or `none`.
    pub base: String,
    /// The `--passes` list as given; `None` stands for the passes of the studied pipelines, or of `default<O3>`.
    pub passes: Option<String>,
    /// The paths of the inputs; none stands for the built-in corpus.
    pub inputs: Vec<String>,
    pub strip_optnone: bool,
    /// The source trees and `passes.yaml` files that declarations came from.
    pub sources: Vec<String>,
    /// `cachegrind` or `perf`, then the options that decide its counts. Counts are compared only where
    /// all of it is the same.
    pub counter: Option<String>,
    /// `I/N` for one share of a larger map.
    pub shard: Option<String>,
}

impl Provenance {
    /// The first word of [`Self::counter`].
    pub fn counter_name(&self) -> Option<&str> {
        self.counter.as_deref()?.split(' ').next()
    }
}

/// Which stages ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stages {
    pub extract: bool,
    pub observe: bool,
    pub interact: bool,
    pub measure: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolchainRecord {
    /// Such as `19.1.7`.
    pub version: String,
    /// The path of `opt`, or a name such as `opt-19`.
    pub opt: String,
    /// A digest that changes when `opt` or libLLVM is rebuilt.
    pub build: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileRecord {
    pub path: String,
    pub digest: String,
}

/// A transformation or an analysis.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pass {
    /// Unique, and the same in every LLVM version: see [`Pass::id_for`].
    pub id: String,
    /// As on the command line, without parameters.
    pub name: String,
    pub class: Option<String>,
    /// `module`, `cgscc`, `function`, `loop`, `machine-function`, `region`, `immutable`, `mir`, ...
    pub level: String,
    pub analysis: bool,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub description: Option<String>,
    /// The text that `opt -passes=` ran for this pass, adaptors and all; `None` if it was not studied.
    pub pipeline: Option<String>,
    pub functions_changed: Option<u64>,
    /// Whether a second run never changed anything; `None` if the first never did.
    pub idempotent: Option<bool>,
    /// Its own edits over all programs, counted by what `diff --explain` calls them.
    pub edit_kinds: BTreeMap<String, u64>,
    /// Geometric means over the measured programs.
    pub speedup: Option<f64>,
    pub ablation: Option<f64>,
}

impl Pass {
    /// `loop:licm` for a transformation, `function-analysis:aa` for an analysis.
    pub fn id_for(level: &str, analysis: bool, name: &str) -> String {
        format!("{level}{}:{name}", if analysis { "-analysis" } else { "" })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DependencyKind {
    Requires,
    Preserves,
    Invalidates,
}

/// An edge from a pass to an analysis; at most one for each kind and pair of ids.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dependency {
    pub kind: DependencyKind,
    pub from: String,
    pub to: String,
    /// `None` where no source of the pass was read.
    pub declared: Option<bool>,
    /// `None` where the pass was never watched in a position to show it.
    pub observed: Option<bool>,
    pub cached_only: Option<bool>,
    pub conditional: Option<bool>,
    /// The helper or set that it came through; `None` if stated in the pass itself.
    pub via: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// How often a cached analysis outlived a change by a pass. Each function of each watched run counts once.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Survival {
    pub pass: String,
    pub analysis: String,
    pub preserved: u64,
    pub invalidated: u64,
}

impl Survival {
    pub fn new(pass: String, analysis: String, [preserved, invalidated]: [u64; 2]) -> Self {
        Self { pass, analysis, preserved, invalidated }
    }
}

/// An edge between two transformations. A symmetric relation has one edge, from the smaller id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interaction {
    pub relation: Relation,
    pub from: String,
    pub to: String,
    /// The property that [`Relation::amount_name`] names; 0 for `independent_of`, which has none.
    pub amount: u64,
    /// Functions where it showed.
    pub functions: u64,
    /// Functions where it could have shown.
    pub of: u64,
    /// For `order_matters`: the name of the pass that leaves fewer IR instructions by running first.
    pub better_first: Option<String>,
    /// The id of an entry in [`Map::witnesses`].
    pub witness: Option<String>,
}

/// The smallest function that shows an edge.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Witness {
    pub id: String,
    /// A stand-alone module, relative to the map's folder. Witnesses may share one.
    pub file: String,
    pub program: String,
    pub function: String,
    /// The function's IR instructions.
    pub size: u64,
    /// Shell commands that repeat it, from the map's folder.
    pub commands: Vec<String>,
    pub views: Vec<View>,
}

/// A side-by-side diff of a witness, cut to what a reader needs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct View {
    /// Such as `simple-loop-unswitch after licm`.
    pub title: String,
    pub distance: u64,
    pub edit_kinds: BTreeMap<String, u64>,
    pub rows: Vec<ViewRow>,
    /// Rows left out at the end.
    pub omitted: u64,
}

/// A mark, the left line and the right line. The marks are ` ` unchanged (the right line is empty
/// where it repeats the left), `-` deleted, `+` inserted, `~` modified, `<` moved from here, `>` moved
/// to here, and `.` for skipped unchanged lines.
///
/// A row marked `!` is no line of IR. Its left text is a note on the row above it, such as `lost after gvn`
/// or `only after licm`, and its right text is empty. It points at an edit that the witness's edge is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ViewRow(pub char, pub String, pub String);

/// One input: a module, or the modules of a `corpus.yaml` entry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Program {
    /// Unique in the map.
    pub name: String,
    /// A digest of the input files, which does not depend on the toolchain.
    pub digest: String,
    /// Functions and IR instructions after the base pipeline.
    pub functions: u64,
    pub size: u64,
    /// The costs after the base pipeline, and after `default<O3>`.
    pub base: Option<Cost>,
    pub o3: Option<Cost>,
    /// Why it has no costs although measuring was asked for.
    pub not_measured: Option<String>,
}

/// What one build of a program costs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cost {
    /// Executed instructions.
    pub instructions: u64,
    /// The relative standard deviation of `instructions`; `None` for an exact counter.
    pub spread: Option<f64>,
    pub cycles: Option<u64>,
    pub ir_size: u64,
    pub text_size: u64,
    /// Unlike the counts above, these vary from run to run.
    pub compile_seconds: Option<f64>,
    pub peak_memory: Option<u64>,
    pub wall_seconds: Option<f64>,
    /// Half the width of the 95% confidence interval of `wall_seconds`.
    pub wall_interval: Option<f64>,
}

/// What one pass does to one program: the `affects` edge.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Effect {
    pub pass: String,
    pub program: String,
    /// Its own edits.
    pub distance: Option<u64>,
    /// The functions that it changed, with its own edits in each.
    pub functions: BTreeMap<String, u64>,
    /// IR instructions after it, less those before.
    pub size_change: Option<i64>,
    /// Executed instructions without the pass over those with it, the adaptor's share apart.
    pub speedup: Option<f64>,
    /// Executed instructions of -O3 without the pass over those of -O3.
    pub ablation: Option<f64>,
    /// The relative standard deviation of `speedup`; `None` for an exact counter.
    pub spread: Option<f64>,
    /// The runs of the program after which the pass's compile time has paid for itself.
    pub payback: Option<u64>,
    /// The costs with the pass alone, and of -O3 without it.
    pub alone: Option<Cost>,
    pub ablated: Option<Cost>,
}

/// One of LLVM's standard pipelines, or a pass list of rustc.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pipeline {
    /// `O1`, `O2`, `O3`, `Os`, `Oz`, or the list's name.
    pub name: String,
    pub text: String,
    /// In order: a step's index is the `position` of its `runs` edge.
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    pub pass: String,
    /// The pass with its parameters.
    pub text: String,
    /// The adaptors around it, outermost first.
    pub adaptors: Vec<String>,
    /// What the step changed over all programs, where the pipeline was traced.
    pub functions_changed: Option<u64>,
    pub distance: Option<u64>,
}

impl Step {
    /// Whether it was traced, and `opt -print-changed` printed nothing for it on any module.
    pub fn is_idle(&self) -> bool {
        self.distance == Some(0) && self.functions_changed.unwrap_or(0) == 0
    }
}

impl Pipeline {
    pub fn positions(&self) -> impl Iterator<Item = (Position, &Step)> {
        (0..).map(Position::new).zip(&self.steps)
    }
}

/// What each step of `default<O3>` did to each function: enough to find where another run diverges from it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Traces {
    /// The pipeline spelt out; empty if nothing was traced.
    pub pipeline: String,
    pub modules: Vec<ModuleTrace>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModuleTrace {
    pub program: String,
    pub module: String,
    /// Why it has no trace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped: Option<String>,
    /// For each function, words between spaces. The first is its state at the start, `FINGERPRINT:SIZE`.
    /// Each other is a step that changed it, `[^]POSITION[.LAP]:FINGERPRINT:SIZE:DISTANCE[:PASS]`: `^` if
    /// the pass ran on another SCC, its position among the pipeline's passes, the loops that its adaptor had
    /// finished, and its name if the pipeline does not list it. Fingerprints are hexadecimal, and size 0
    /// means not defined. A declaration that changed is here too, and all other globals under the empty name.
    pub functions: BTreeMap<String, String>,
    /// The functions of the module that each may have inlined.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub calls: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    Crash,
    Timeout,
    OutOfMemory,
    InvalidIr,
    Nondeterministic,
    Miscompile,
    /// The input could not be compiled, read or run.
    BadInput,
}

/// A run that gave no result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    pub program: String,
    /// The id of the pass at fault, and of the one that ran before it.
    pub pass: Option<String>,
    pub after: Option<String>,
    pub message: String,
    /// Shell commands that repeat it, from the map's folder.
    pub commands: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AuditKind {
    /// It claims to keep the CFG or everything, and did not.
    FalsePreserve,
    SeenNotDeclared,
    DeclaredNotSeen,
    /// It changed code, never the CFG, yet throws CFG analyses away.
    CouldPreserve,
}

impl AuditKind {
    /// As in `map.json`.
    pub fn name(self) -> &'static str {
        match self {
            Self::FalsePreserve => "false_preserve",
            Self::SeenNotDeclared => "seen_not_declared",
            Self::DeclaredNotSeen => "declared_not_seen",
            Self::CouldPreserve => "could_preserve",
        }
    }
}

/// A place where what a pass declares and what it does differ.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AuditFinding {
    pub kind: AuditKind,
    pub pass: String,
    /// The analysis's id, where the finding is about one.
    pub analysis: Option<String>,
    /// For `could_preserve`: the analysis runs that it causes in -O3.
    pub recomputations: Option<u64>,
    /// The finding as a sentence, with an example where there is one.
    pub detail: String,
}

/// A module on which plain `opt` repeats the finding of this kind about this pass.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AuditWitness {
    pub kind: AuditKind,
    pub pass: String,
    #[serde(default)]
    pub analysis: Option<String>,
    /// What the output of the commands shows, as sentences.
    pub explanation: String,
    pub witness: Witness,
}

impl AuditWitness {
    pub fn new(finding: &AuditFinding, explanation: String, witness: Witness) -> Self {
        Self {
            kind: finding.kind,
            pass: finding.pass.clone(),
            analysis: finding.analysis.clone(),
            explanation,
            witness,
        }
    }
}

/// Source text that the extractor could not resolve.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Unresolved {
    pub file: String,
    pub line: u32,
    pub message: String,
}

/// What `map.json` calls a variant of one of its enums.
pub fn saved_name(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}

/// `licm` for `licm<allowspeculation>`. In `print<loops>` and the like, the brackets are part of the name.
pub fn without_parameters(pass: &str) -> &str {
    match pass.split_once('<') {
        Some((name, _)) if !matches!(name, "print" | "verify" | "require" | "invalidate") => name,
        _ => pass,
    }
}
