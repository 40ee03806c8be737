//! Compares two pipelines, toolchains or sets of flags on the user's programs.

mod estimate;
mod run;
mod shards;
mod workplace;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use passmap_interact::compare::{self, Reducing, Review};
use passmap_interact::{Deadline, Shard};
use passmap_llvm::{Opt, Pipeline, PipelineEdit};
use passmap_programs::Program;
use passmap_support::{Digest, Progress, fallback};

use self::shards::Saved;
pub use self::shards::is_shard;
use crate::error::Error;
use crate::experiment::DEFAULT_BASE;
use crate::inputs::{Inputs, Measuring};
use crate::toolchain::{CandidateChange, ToolchainChoice};

/// Watching each pass, and running it alone, costs many runs of a pipeline. So only a sample of more modules than
/// this gets that, and in a sample none has more bytes of source than this.
const MOST_FOR_SINGLE_PASSES: usize = 40;
const LARGEST_FOR_SINGLE_PASSES: u64 = 100_000;

/// A budget allows for one such module in this time.
const BUDGET_FOR_EACH: Duration = Duration::from_secs(30);

/// Callgrind's time for a sample of compile cost, which a shorter budget than ten times this does not spend.
const COMPILE_SAMPLE_SECONDS: f64 = 40.0;

#[derive(Clone, Default)]
#[non_exhaustive]
pub struct CompareRequest {
    /// The baseline's and the candidate's.
    pub pipelines: [String; 2],
    /// `None` for the default base, or for none before a standard pipeline.
    pub base: Option<String>,
    pub toolchain: ToolchainChoice,
    pub change: CandidateChange,
    pub inputs: Inputs,
    pub measuring: Measuring,
    /// The analysis whose users to list; `None` for the one that the candidate's flags weaken.
    pub analysis: Option<String>,
    /// A map that knows those users, so that the passes need not be watched.
    pub map: Option<PathBuf>,
    pub cache: Option<PathBuf>,
    pub budget: Option<Duration>,
    pub shard: Option<Shard>,
    /// Whether to run each pass alone, as the study of an analysis does anyway.
    pub each_pass: bool,
    /// Whether flags that weaken an analysis imply no study of it.
    pub(crate) is_brief: bool,
    pub compile_cost: CompileCounting,
    /// Whether to leave aside the baseline that an earlier run kept.
    pub is_fresh: bool,
    pub ir_folder: Option<PathBuf>,
    pub reducing: Option<Reducing>,
}

/// On which modules the instructions of `opt` are counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CompileCounting {
    #[default]
    Off,
    Sample,
    All,
}

/// A comparison whose toolchains, pipelines and inputs were found.
pub struct ComparePlan {
    request: CompareRequest,
    opts: [Opt; 2],
    /// Nested, as the bases are.
    pipelines: [Pipeline; 2],
    base: String,
    pass_base: String,
    edits: Vec<PipelineEdit>,
    /// Those of this shard.
    programs: Vec<Program>,
    /// Drawn from all shards, and left to the first.
    for_single_passes: Vec<Program>,
    for_compile_cost: Vec<Program>,
    modules: usize,
    identity: BTreeMap<String, String>,
    deadline: Option<Deadline>,
}

/// Joins the folders of all shards of one comparison.
pub fn merge(shards: &[PathBuf]) -> Result<Review, Error> {
    Ok(Saved::merge(shards)?.findings.into_review())
}

impl CompareRequest {
    /// Checks all that can be checked quickly. The budget counts from here.
    pub fn plan(self, progress: &dyn Progress) -> Result<ComparePlan, Error> {
        let baseline = self.toolchain.for_inputs(&self.inputs)?.opt()?;
        let candidate = self.change.apply_to(&baseline)?;
        self.plan_with([baseline, candidate], progress)
    }

    pub(crate) fn plan_with(mut self, opts: [Opt; 2], progress: &dyn Progress) -> Result<ComparePlan, Error> {
        let (deadline, baseline) = (self.budget.map(Deadline::after), &opts[0]);
        if self.analysis.is_none() && !self.is_brief {
            self.analysis = compare::weakened_analysis(&opts[0], &opts[1]).map(str::to_owned);
        }
        let is_short = self.budget.is_some_and(|it| it.as_secs_f64() < 10.0 * COMPILE_SAMPLE_SECONDS);
        if self.compile_cost == CompileCounting::Sample && is_short {
            self.compile_cost = CompileCounting::Off;
            fallback::report(
                "compile cost is not counted within so short a budget, unless with --full-compile-cost",
            );
        }
        let pipelines = [opts[0].nest(&self.pipelines[0])?, opts[1].nest(&self.pipelines[1])?];
        let pass_base = baseline.nest(self.base.as_deref().unwrap_or(DEFAULT_BASE))?.to_string();
        let base = if self.base.is_none() && pipelines.iter().any(is_standard) {
            String::new()
        } else {
            pass_base.clone()
        };
        let edits = self.change.edits_of(&opts[1], &pipelines[1])?;
        let all = self.inputs.programs(progress)?;
        let side = |index: usize| {
            let (opt, flags) = (&opts[index], &opts[index].settings().flags);
            format!("{} {} {:?} {flags:?}", pipelines[index], opt.build(), opt.plugin_digests())
        };
        let inputs =
            all.iter().fold(Digest::default(), |sum, program| sum.and(&program.name).with(program.digest));
        let identity = [
            ("the version of passmap", env!("CARGO_PKG_VERSION").to_owned()),
            ("the baseline", side(0)),
            ("the candidate", PipelineEdit::describe(&side(1), &edits)),
            ("the base", base.clone()),
            ("the inputs", format!("{inputs} {}", self.inputs.strip_optnone)),
            ("--analysis", format!("{:?}", self.analysis)),
            ("how to measure", format!("{:?}", self.measuring)),
        ];
        let identity = identity.into_iter().map(|(what, value)| (what.to_owned(), value)).collect();
        let (modules, for_single_passes) = self.sample_of(&all);
        let counts_cost =
            self.compile_cost != CompileCounting::Off && self.shard.is_none_or(|it| it.index() == 1);
        let for_compile_cost = if counts_cost { all.clone() } else { Vec::new() };
        let programs = self.shard.map(|shard| shard.select(&all)).unwrap_or(all);
        Ok(ComparePlan {
            request: self,
            opts,
            pipelines,
            base,
            pass_base,
            edits,
            programs,
            for_single_passes,
            for_compile_cost,
            modules,
            identity,
            deadline,
        })
    }

    /// The number of all modules, and those on which single passes run.
    fn sample_of(&self, programs: &[Program]) -> (usize, Vec<Program>) {
        let mut sample = Program::shuffled_modules(programs);
        let (all, allowed) =
            (sample.len(), self.budget.map(|it| 1 + it.div_duration_f64(BUDGET_FOR_EACH) as usize));
        let most = allowed.unwrap_or(usize::MAX).min(MOST_FOR_SINGLE_PASSES);
        if all > most {
            sample.sort_by_key(|module| module.weight.max(LARGEST_FOR_SINGLE_PASSES));
            sample.truncate(most);
        }
        let is_wanted =
            (self.each_pass || self.analysis.is_some()) && self.shard.is_none_or(|it| it.index() == 1);
        (all, if is_wanted { sample } else { Vec::new() })
    }
}

/// A standard pipeline expects what the front end wrote, and does the base's work itself.
fn is_standard(pipeline: &Pipeline) -> bool {
    pipeline.leaves().iter().any(|leaf| leaf.pass.name == "default" || leaf.pass.name.contains("lto"))
}
