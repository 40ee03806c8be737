//! Compares two pipelines, toolchains or sets of flags on the user's programs.

mod resume;
mod shards;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use passmap_interact::compare::{self, Dependent, Dependents, Findings, Request, Review, Scope, Side};
use passmap_interact::{Deadline, Shard};
use passmap_llvm::{EditedPipeline, Opt, Pipeline, PipelineEdit};
use passmap_map::MapFolder;
use passmap_programs::{Goal, Program};
use passmap_support::{Cache, Digest, Progress, files, suggest};

use self::resume::Workplace;
use self::shards::Saved;
pub use self::shards::is_shard;
use crate::error::{Error, refuse};
use crate::estimate::{Estimate, Rates, SAMPLING_TIME, Work};
use crate::experiment::DEFAULT_BASE;
use crate::inputs::{Inputs, Measuring, scratch_cache, warn_of_link_time};
use crate::slurm::Sharded;
use crate::toolchain::{CandidateChange, ToolchainChoice};

/// Watching each pass, and running it alone, costs many runs of a pipeline. So only a sample of more modules than
/// this gets that, and in a sample none has more bytes of source than this.
const MOST_FOR_SINGLE_PASSES: usize = 40;
const LARGEST_FOR_SINGLE_PASSES: u64 = 100_000;

/// A budget allows for one such module in this time.
const BUDGET_FOR_EACH: Duration = Duration::from_secs(30);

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
        let deadline = self.budget.map(Deadline::after);
        let baseline = self.toolchain.for_inputs(&self.inputs)?.opt()?;
        let opts = [baseline.clone(), self.change.apply_to(&baseline)?];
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
        (all, if self.shard.is_some_and(|shard| shard.index() > 1) { Vec::new() } else { sample })
    }
}

impl ComparePlan {
    /// A shard is also saved in the folder `output`.
    pub fn run(&self, output: &Path, progress: &dyn Progress) -> Result<Review, Error> {
        let saved = self.request.shard.map(|shard| Self::claim(output).map(|_| shard)).transpose()?;
        let (cache, workplace) = match &self.request.cache {
            Some(folder) => (Cache::at(folder), None),
            None => Workplace::open(self.digest().and(format!("{saved:?}")))
                .map(|(cache, it)| (cache, Some(it)))?,
        };
        let findings = self.examine(&cache, progress);
        let is_partial = findings.as_ref().is_ok_and(Findings::is_partial);
        workplace.into_iter().filter(|_| !is_partial).for_each(Workplace::finish);
        let mut findings = findings?;
        if let Some(shard) = saved {
            Saved::new(self.identity.clone(), shard, findings.clone()).save(&output.join(shards::FILE))?;
            findings.caveats.insert(format!(
                "This is shard {shard}, saved in {}; join the shards with `passmap merge`.",
                output.display()
            ));
        }
        let review = findings.into_review();
        match review.comparison.failures.first() {
            Some(failure) if review.comparison.total == 0 && failure.kind.is_none() && saved.is_none() => {
                refuse!("{failure}")
            }
            _ => Ok(review),
        }
    }

    pub fn estimate(&self, progress: &dyn Progress) -> Result<Estimate, Error> {
        let (cache, _folder) = scratch_cache()?;
        let front = self.request.inputs.front_end(&self.opts[0], Goal::Speed, &cache);
        let meter = self.request.measuring.meter(&front, progress)?;
        let parts =
            [self.base.clone(), self.pipelines[0].to_string()].into_iter().filter(|it| !it.is_empty());
        let pipeline = EditedPipeline::as_written(&Vec::from_iter(parts).join(","));
        let rates = Rates::sample(&front, meter.as_ref(), &pipeline, &self.programs, SAMPLING_TIME, progress);
        // In runs of the pipeline: running each pass alone on both sides, and watching each.
        let extras =
            [(self.opts[0].identity() != self.opts[1].identity(), 12.0), (self.analysis().is_some(), 8.0)];
        let effort = |programs: &[Program]| programs.iter().map(Program::effort).sum::<u64>() as f64;
        let share = effort(&self.for_single_passes) / effort(&self.programs).max(1.0);
        let pipeline_runs = 2.5 + share * extras.iter().filter(|it| it.0).map(|it| it.1).sum::<f64>();
        let builds = if meter.is_some() { 2.0 } else { 0.0 };
        Ok(rates.estimate(&Work { pipeline_runs, compilations: builds, builds, fixed: 0.5 }, &self.programs))
    }

    fn analysis(&self) -> Option<&str> {
        self.request.analysis.as_deref().or_else(|| compare::weakened_analysis(&self.opts[0], &self.opts[1]))
    }

    fn examine(&self, cache: &Cache, progress: &dyn Progress) -> Result<Findings, Error> {
        let Self {
            request: CompareRequest { inputs, measuring, map, .. },
            base,
            pass_base,
            for_single_passes,
            ..
        } = self;
        let fronts = self.opts.each_ref().map(|opt| inputs.front_end(opt, Goal::Speed, cache));
        let mut meters = [measuring.meter(&fronts[0], progress)?, None];
        if meters[0].is_some() {
            meters[1] = measuring.meter(&fronts[1], progress)?;
            warn_of_link_time(&self.programs, self.pipelines.iter().any(|it| it.pre_link().is_some()));
        }
        let pipelines = self.pipelines.each_ref().map(Pipeline::to_string);
        let side = |index: usize| Side {
            front: &fronts[index],
            meter: meters[1].as_ref().and(meters[index].as_ref()),
            pipeline: &pipelines[index],
        };
        let dependents = self.analysis().map(|analysis| match map {
            Some(folder) => dependents_in_map(folder, analysis, &side(0)),
            None => {
                Ok(compare::observe_dependents(&side(0), pass_base, analysis, for_single_passes, progress)?)
            }
        });
        let request = Request {
            baseline: side(0),
            candidate: side(1),
            base,
            pass_base,
            dependents: dependents.transpose()?,
        };
        let mut scope = Scope::of(&self.programs);
        (scope.for_single_passes, scope.edits, scope.deadline) =
            (for_single_passes, &self.edits, self.deadline);
        let mut findings = compare::examine(request, scope, progress)?;
        meters.iter().flatten().take(1).for_each(|meter| meter.warn_of_silent_programs(progress));
        let ran_passes = self.analysis().is_some() || self.opts[0].identity() != self.opts[1].identity();
        if ran_passes && (1..self.modules).contains(&for_single_passes.len()) {
            let (sampled, all) = (for_single_passes.len(), self.modules);
            findings
                .caveats
                .insert(format!("Single passes ran on a sample of {sampled} of the {all} modules."));
        }
        progress.finish();
        Ok(findings)
    }
}

impl Sharded for ComparePlan {
    type Whole = Review;

    const RESULT: &str = shards::FILE;

    fn digest(&self) -> Digest {
        self.identity.values().fold(Digest::default(), Digest::and)
    }

    fn claim(output: &Path) -> Result<impl Sized, Error> {
        Ok(files::check_writable(&output.join(shards::FILE))?)
    }

    fn save_shard(&self, file: &Path, progress: &dyn Progress) -> Result<(), Error> {
        let Some(shard) = self.request.shard else { refuse!("this job was given no shard") };
        let (cache, _folder) = scratch_cache()?;
        Saved::new(self.identity.clone(), shard, self.examine(&cache, progress)?).save(file)
    }

    fn save_whole(&self, shards: &[PathBuf], output: &Path, _: &dyn Progress) -> Result<Review, Error> {
        let whole = Saved::merge(shards)?;
        whole.save(&output.join(shards::FILE))?;
        Ok(whole.findings.into_review())
    }

    fn load_whole(output: &Path) -> Result<Review, Error> {
        merge(&[output.to_owned()])
    }
}

/// A standard pipeline expects what the front end wrote, and does the base's work itself.
fn is_standard(pipeline: &Pipeline) -> bool {
    pipeline.leaves().iter().any(|leaf| leaf.pass.name == "default" || leaf.pass.name.contains("lto"))
}

fn dependents_in_map(folder: &Path, analysis: &str, side: &Side) -> Result<Dependents, Error> {
    let map = MapFolder::load(folder)?;
    let Some(found) = map.dependents(analysis) else {
        let names = map.passes.iter().filter(|pass| pass.analysis).map(|pass| pass.name.as_str());
        let hint = suggest(analysis, names)
            .map_or("leave out --map to watch the passes".to_owned(), |meant| {
                format!("did you mean `{meant}`?")
            });
        refuse!("the map in {} has no analysis named `{analysis}`; {hint}", folder.display());
    };
    let run = side.passes();
    let found = found.into_iter().filter(|(name, _)| run.iter().any(|pass| pass.bare_name() == *name));
    let passes =
        found.map(|(name, through)| Dependent { name: name.to_owned(), through: through.map(str::to_owned) });
    Ok(Dependents { analysis: analysis.to_owned(), passes: passes.collect() })
}
