//! The types of `shard.json`.
//!
//! This is a saved format. A field may be added with `#[serde(default)]`; any other change needs a new
//! [`SHARD_VERSION`] and a migration.

use std::collections::{BTreeMap, BTreeSet};

use passmap_llvm::observe;
use passmap_map::model::{self, Provenance};
use passmap_map::steps::StepStudy;
use passmap_measure as measure;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::mirror::{Mirror, saved_as_they_are, saved_enums, saved_structs};
use crate::assemble::audited::AuditedEvidence;
use crate::assemble::evidence;
use crate::{audit, pairs, steps, trace};

pub const SHARD_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct ShardFile {
    format_version: u32,
    evidence: Evidence,
    #[serde(default)]
    audit_witnesses: Vec<AuditWitness>,
    #[serde(default)]
    fallbacks: BTreeSet<String>,
    #[serde(default)]
    edge_programs: Option<Vec<(Edge, u64)>>,
    #[serde(default)]
    steps: Option<Steps>,
}

/// What every version has.
#[derive(Deserialize)]
pub struct Header {
    pub format_version: u32,
    #[serde(rename = "evidence")]
    _evidence: IgnoredAny,
}

impl ShardFile {
    pub fn of(all: &AuditedEvidence) -> Self {
        Self {
            format_version: SHARD_VERSION,
            evidence: Mirror::save(&all.evidence),
            audit_witnesses: Mirror::save(&all.witnesses),
            fallbacks: all.fallbacks.clone(),
            edge_programs: Mirror::save(&all.edge_programs),
            steps: Some(Mirror::save(&all.steps)),
        }
    }

    pub fn into_evidence(self) -> AuditedEvidence {
        AuditedEvidence {
            evidence: self.evidence.load(),
            witnesses: self.audit_witnesses.load(),
            fallbacks: self.fallbacks,
            edge_programs: self.edge_programs.load(),
            steps: self.steps.map(Steps::load).unwrap_or_default(),
        }
    }
}

type Counts = BTreeMap<String, u64>;
type Build = Result<Cost, Problem>;

// They are parts of `map.json`, and so saved types already.
saved_as_they_are!(Provenance, StepStudy, model::Failure, (u64, model::Witness));

saved_structs! {
    Evidence for evidence::Evidence {
        identity: BTreeMap<String, String>,
        provenance: Provenance,
        study: Study,
        survey: Option<Survey>,
        modules: BTreeMap<String, Vec<ModuleEvidence>>,
        worth: Vec<ProgramWorth>,
    }
    ModuleEvidence for evidence::ModuleEvidence {
        name: String,
        observation: ModuleObservation,
        outline: Option<Result<Outline, String>>,
    }
    Steps for steps::Study {
        results: StepStudy,
        witnesses: BTreeMap<String, (u64, model::Witness)>,
        files: BTreeMap<String, String>,
        failures: Vec<model::Failure>,
        notes: BTreeSet<String>,
    }
    Pass for passmap_llvm::Pass { name: String, text: String, level: Level, pipeline: String }
}

// Pairs of passes.
saved_structs! {
    Study for pairs::Study {
        passes: Vec<Pass>,
        programs: BTreeMap<String, ProgramStudy>,
        edges: Vec<(Edge, Tally)>,
        witnesses: Vec<(Edge, PairWitness)>,
        failures: Vec<Failure>,
        files: BTreeMap<String, String>,
    }
    ProgramStudy for pairs::ProgramStudy { digest: String, modules: BTreeMap<String, Option<ModuleStudy>> }
    ModuleStudy for pairs::ModuleStudy { functions: u64, size: u64, effects: Vec<Option<Effect>> }
    Effect for pairs::Effect {
        distance: u64,
        functions: Counts,
        kinds: Counts,
        size_change: i64,
        idempotent: Option<bool>,
    }
    Edge for pairs::Edge { from: usize, to: usize, relation: Relation }
    Tally for pairs::Tally { amount: u64, functions: u64, of: u64, advantage: i64, examples: Vec<Example> }
    Example for pairs::Example { size: u64, program: String, module: String, function: String, amount: u64 }
    PairWitness for pairs::PairWitness {
        example: Example,
        file: String,
        commands: Vec<String>,
        views: Vec<View>,
        #[serde(default)] is_fresh: bool,
    }
    View for pairs::View {
        title: String,
        distance: u64,
        kinds: Counts,
        rows: Vec<(char, String, String)>,
        omitted: u64,
    }
    Failure for pairs::Failure {
        program: String,
        pass: Option<usize>,
        after: Option<usize>,
        kind: FailureKind,
        message: String,
        commands: Vec<String>,
    }
}

// Analyses.
saved_structs! {
    Survey for observe::Survey { passes: Vec<Listed>, pipelines: Vec<StandardPipeline> }
    Listed for observe::Listed { name: String, level: String, analysis: bool, computes: Vec<String> }
    StandardPipeline for observe::StandardPipeline { name: String, text: String, steps: Vec<StandardStep> }
    StandardStep for observe::StandardStep {
        name: String,
        level: String,
        text: String,
        adaptors: Vec<String>,
    }
    ModuleObservation for observe::ModuleObservation {
        passes: Vec<Watched>,
        recomputations: BTreeMap<String, Counts>,
    }
    Watched for observe::Watched {
        name: String,
        level: String,
        class: Option<String>,
        requests: BTreeSet<Vec<String>>,
        handed: BTreeSet<String>,
        kept: Counts,
        lost: Counts,
        changed: u64,
        cfg_changed: u64,
        cfg_dropped: u64,
        false_cfg: BTreeSet<String>,
        false_all: BTreeSet<String>,
    }
    AuditWitness for audit::MismatchWitness {
        pass: String,
        level: String,
        mismatch: Mismatch,
        program: String,
        function: String,
        size: u64,
        module: String,
        commands: Vec<String>,
        view: View,
    }
}

// Traces.
saved_structs! {
    Outline for trace::Outline { pipeline: String, functions: BTreeMap<String, FunctionOutline> }
    FunctionOutline for trace::FunctionOutline { calls: Vec<String>, start: State, marks: Vec<Mark> }
    State for trace::State { fingerprint: u64, size: u32 }
    Mark for trace::Mark {
        position: usize,
        lap: u32,
        outside: bool,
        unlisted: Option<String>,
        after: State,
        distance: u32,
    }
}

// Measurements.
saved_structs! {
    ProgramWorth for measure::ProgramWorth {
        program: String,
        counter: CounterKind,
        costs: Result<Costs, NotMeasured>,
    }
    NotMeasured for measure::NotMeasured { reason: String, commands: Option<Vec<String>> }
    Costs for measure::Costs { base: Build, loop_adaptor: Option<Build>, o3: Build, passes: Vec<PassWorth> }
    PassWorth for measure::PassWorth { pass: Pass, alone: Option<Build>, ablated: Option<Build> }
    Cost for measure::Cost {
        #[serde(flatten)] count: Count,
        ir_size: u64,
        text_size: u64,
        compile_seconds: f64,
        run_seconds: f64,
        peak_memory: u64,
        wall: Option<WallTime>,
    }
    Count for measure::Count { instructions: u64, spread: Option<f64>, cycles: Option<u64> }
    WallTime for measure::WallTime { seconds: f64, interval: f64 }
    Problem for measure::Problem { kind: ProblemKind, message: String, commands: Vec<String> }
}

saved_enums! {
    Level for passmap_llvm::Level { Module, Cgscc, Function, Loop }
    Relation for pairs::Relation { Enables, Undoes, Subsumes, Blocks, Conflicts, OrderMatters, Meets }
    FailureKind for pairs::FailureKind { Crash, Timeout, OutOfMemory, InvalidIr, Nondeterministic, BadInput }
    #[serde(rename_all = "snake_case")]
    CounterKind for measure::CounterKind { Cachegrind, Perf }
    #[serde(rename_all = "snake_case")]
    ProblemKind for measure::ProblemKind { Crash, Timeout, OutOfMemory, InvalidIr, Miscompile, Interrupted }
}

/// The live enum is open, so it is saved by the names that it promises to keep.
#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
struct Mismatch(observe::Mismatch);

impl Mirror<observe::Mismatch> for Mismatch {
    fn save(live: &observe::Mismatch) -> Self {
        Self(*live)
    }

    fn load(self) -> observe::Mismatch {
        self.0
    }
}

impl From<Mismatch> for String {
    fn from(mismatch: Mismatch) -> Self {
        mismatch.0.name().to_owned()
    }
}

impl TryFrom<String> for Mismatch {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let known = observe::Mismatch::ALL.iter().find(|mismatch| mismatch.name() == name);
        known.copied().map(Self).ok_or_else(|| format!("`{name}` is no finding of the audit"))
    }
}
