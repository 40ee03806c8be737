//! What skipping each step of a pipeline showed. These types are part of `map.json` and `shard.json`, under the
//! rules of [`crate::model`].

use std::collections::BTreeMap;

pub use passmap_llvm::Position;
use serde::{Deserialize, Serialize};

/// The results of all pipelines. They add up over programs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct StepStudy {
    /// In the order of `--pipeline`.
    pub pipelines: Vec<StudiedPipeline>,
    pub functions: Vec<Function>,
    /// By program. They also count the functions that a large map leaves out.
    pub features: BTreeMap<String, Features>,
}

/// Its steps' passes and nesting are in the entry of [`crate::model::Map::pipelines`] that has its name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct StudiedPipeline {
    pub name: String,
    /// As `--pipeline` had it.
    pub given: String,
    /// Those on which it was studied.
    pub modules: u64,
    /// By position.
    pub steps: Vec<StepWorth>,
    pub edges: Vec<StepEdge>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct StepWorth {
    /// As a trace counts them.
    pub functions_changed: u64,
    pub distance: u64,
    /// Whether it changed anything, even what neither of those counts.
    pub is_active: bool,
    /// Functions that end differently without it, or are deleted only with it or only without it.
    pub needed: u64,
    /// Modules on which the pipeline fails without it. Their functions count nowhere.
    pub failed: u64,
    /// `None` without the probe.
    pub followed: Option<Followed>,
    /// The programs in which it is needed, or on which the pipeline fails without it.
    pub programs: BTreeMap<String, StepEffect>,
    /// How many programs have an ablation: one that does not need the step has that of 1.
    pub measured: u64,
}

/// What only the probe tells of a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Followed {
    /// Whether LLVM counts it as one that must run.
    pub is_required: bool,
    /// Functions that take another form at some point without it.
    pub disturbed: u64,
    /// Functions that end better with it, better without it, and better in one way but worse in the other.
    pub helps: u64,
    pub harms: u64,
    pub trades: u64,
    /// CPU time, which varies from run to run.
    pub seconds: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct StepEffect {
    pub needed: u64,
    /// Whether the pipeline fails on one of its modules without the step.
    pub has_failed: bool,
    /// Executed instructions, and bytes of machine code, without the step over those with it.
    pub ablation: Option<f64>,
    pub text_ablation: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StepRelation {
    Feeds,
    Starves,
    Covers,
    LeavesWorkFor,
}

/// The ends of an edge between two steps, and its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StepLink {
    pub relation: StepRelation,
    pub from: Position,
    pub to: Position,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StepEdge {
    pub link: StepLink,
    pub functions: u64,
    /// Those of them that end differently for it.
    pub lasting: u64,
    pub programs: u64,
    /// The id of an entry in [`crate::model::Map::witnesses`].
    pub witness: Option<String>,
}

/// A function of the programs, as the base pipeline leaves it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Function {
    pub program: String,
    pub module: String,
    pub name: String,
    pub features: Features,
    pub cost: Option<f64>,
    /// After the first pipeline; `None` if that deletes it.
    pub optimized: Option<Optimized>,
    /// By the name of a pipeline: the steps with which it ends better, and those without which it does.
    pub helped_by: BTreeMap<String, Vec<Position>>,
    pub harmed_by: BTreeMap<String, Vec<Position>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Optimized {
    pub features: Features,
    pub cost: Option<f64>,
    /// Those that it executed itself, without its callees.
    pub instructions: Option<u64>,
}

/// All but `loops` and `depth` count IR instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Features {
    pub size: u64,
    pub loops: u64,
    /// Of the deepest loop.
    pub depth: u64,
    /// Without those of intrinsics.
    pub calls: u64,
    /// Loads, stores and atomics.
    pub memory_operations: u64,
    pub vector_operations: u64,
}

impl StepStudy {
    pub fn pipeline(&self, name: &str) -> Option<&StudiedPipeline> {
        self.pipelines.iter().find(|pipeline| pipeline.name == name)
    }
}

impl StudiedPipeline {
    /// As other commands take it.
    pub fn text(&self) -> &str {
        let named = self.given.split_once('=').filter(|(name, _)| name.trim() == self.name);
        named.map_or(&self.name, |(_, text)| text.trim())
    }

    pub fn positions(&self) -> impl Iterator<Item = (Position, &StepWorth)> {
        (0..).map(Position::new).zip(&self.steps)
    }

    /// The functions in which an edge could have shown.
    pub fn chances_of(&self, edge: &StepEdge) -> u64 {
        let chances = self.steps.get(edge.link.cause().index()).map_or(0, |step| match edge.link.relation {
            StepRelation::LeavesWorkFor => step.functions_changed,
            _ => step.followed.map_or(0, |it| it.disturbed),
        });
        chances.max(edge.functions)
    }
}

impl StepWorth {
    /// The geometric mean over the measured programs.
    pub fn ablation(&self) -> Option<f64> {
        self.mean(|effect| effect.ablation)
    }

    pub fn text_ablation(&self) -> Option<f64> {
        self.mean(|effect| effect.text_ablation)
    }

    /// Whether the pipeline would do the same to every function without it, and LLVM allows that.
    pub fn could_go(&self) -> bool {
        self.needed == 0 && self.failed == 0 && !self.followed.is_some_and(|it| it.is_required)
    }

    fn mean(&self, ratio: fn(&StepEffect) -> Option<f64>) -> Option<f64> {
        let logarithms: f64 = self.programs.values().filter_map(ratio).map(f64::ln).sum();
        (self.measured > 0).then(|| (logarithms / self.measured as f64).exp())
    }
}

impl StepRelation {
    pub const ALL: [Self; 4] = [Self::Feeds, Self::Starves, Self::Covers, Self::LeavesWorkFor];

    /// The edge's type in Cypher.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Feeds => "feeds",
            Self::Starves => "starves",
            Self::Covers => "covers",
            Self::LeavesWorkFor => "leaves_work_for",
        }
    }

    /// To stand between two steps in a sentence.
    pub fn verb(self) -> String {
        self.name().replace('_', " ")
    }

    /// What an edge from a to b means.
    pub const fn definition(self) -> &'static str {
        match self {
            Self::Feeds => "without a, b is the first step to lose all its work on a function",
            Self::Starves => {
                "without a, b finds work on a function that it had none on, and the function ends better"
            }
            Self::Covers => "without b, a function meets the real run again at a",
            Self::LeavesWorkFor => "from a on, b's pass would make a function better, but b was its last run",
        }
    }
}

impl StepLink {
    /// The step that is skipped to show the edge, or that leaves the work.
    pub fn cause(self) -> Position {
        if self.relation == StepRelation::Covers { self.to } else { self.from }
    }

    /// The other end.
    pub fn affected(self) -> Position {
        if self.relation == StepRelation::Covers { self.from } else { self.to }
    }
}

impl StepEdge {
    pub fn new(link: StepLink) -> Self {
        Self { link, functions: 0, lasting: 0, programs: 0, witness: None }
    }

    /// For ranking: an edge that changes the end counts for more than one that only moves work about.
    pub fn strength(&self) -> (u64, u64) {
        (self.lasting, self.functions)
    }
}

impl Features {
    pub fn add(&mut self, other: Self) {
        self.size += other.size;
        self.loops += other.loops;
        self.depth = self.depth.max(other.depth);
        self.calls += other.calls;
        self.memory_operations += other.memory_operations;
        self.vector_operations += other.vector_operations;
    }
}
