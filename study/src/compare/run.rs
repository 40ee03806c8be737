//! Runs a comparison, or one shard of it.

use std::path::{Path, PathBuf};

use passmap_interact::compare::{self, Dependent, Dependents, Findings, Request, Review, Scope, Side};
use passmap_llvm::Pipeline;
use passmap_map::MapFolder;
use passmap_measure::CounterChoice;
use passmap_programs::Goal;
use passmap_support::{Cache, Digest, Progress, files, machine, suggest};

use super::shards::{self, Saved};
use super::workplace::Workplace;
use super::{ComparePlan, CompareRequest, CompileCounting, merge};
use crate::error::{Error, refuse};
use crate::inputs::{Measuring, warn_of_link_time};
use crate::slurm::Sharded;

impl ComparePlan {
    /// A shard is also saved in the folder `output`, and reduced tests go there.
    pub fn run(&self, output: &Path, progress: &dyn Progress) -> Result<Review, Error> {
        let saved = self.request.shard.map(|shard| Self::claim(output).map(|_| shard)).transpose()?;
        if self.request.reducing.is_some() {
            self.opts[0].toolchain().tool("llvm-reduce")?;
            Self::claim(output)?;
        }
        self.request
            .ir_folder
            .iter()
            .try_for_each(|folder| files::check_writable(&folder.join("baseline.ll")))?;
        let workplace = match &self.request.cache {
            Some(folder) => Workplace::at(folder),
            None => Workplace::open(self.digest().and(format!("{saved:?}")), self.baseline_digest())?,
        };
        let review = self.with_sides(&workplace.caches, progress, |request, scope| {
            let mut findings = self.examine(request, scope, progress)?;
            if let Some(shard) = saved {
                Saved::new(self.identity.clone(), shard, findings.clone())
                    .save(&output.join(shards::FILE))?;
                findings.caveats.insert(format!(
                    "This is shard {shard}, saved in {}; join the shards with `passmap merge`.",
                    output.display()
                ));
            }
            let mut review = findings.into_review();
            if let Some(wanted) = &self.request.reducing {
                review.reduce::<Error>(request, scope, wanted, output, progress)?;
            }
            Ok(review)
        });
        progress.finish();
        if !review.as_ref().is_ok_and(|review| !review.not_covered.is_empty()) {
            workplace.finish();
        }
        let review = review?;
        match review.comparison.failures.first() {
            Some(failure) if review.comparison.total == 0 && failure.kind.is_none() && saved.is_none() => {
                refuse!("{failure}")
            }
            _ => Ok(review),
        }
    }

    /// Under which the baseline is kept. Its results are keyed by content, but for the files that its flags name. Times
    /// and hardware counts are of the day, and a script may start any `opt`.
    fn baseline_digest(&self) -> Option<Digest> {
        let (opt, CompareRequest { inputs, measuring, is_fresh, .. }) = (&self.opts[0], &self.request);
        let is_of_the_day = match *measuring {
            Measuring::On { counter, wall_time } => wall_time || counter == Some(CounterChoice::Perf),
            Measuring::Off => false,
        };
        let values = opt.settings().flags.iter().map(|flag| flag.split_once('=').map_or(&**flag, |it| it.1));
        let files =
            values.map(|value| Path::new(value.trim_start_matches('@'))).filter(|path| path.is_file());
        let paths = Vec::from_iter(inputs.paths.iter().map(|path| std::path::absolute(path).ok()));
        let digest = Digest::of_passmap().and(&self.identity["the baseline"]).and(format!("{paths:?}"));
        let digest = files.map(machine::stamp).try_fold(digest, |digest, stamp| Some(digest.with(stamp?)))?;
        (!is_fresh && !is_of_the_day && opt.toolchain().is_binary()).then_some(digest)
    }

    fn with_sides<T>(
        &self,
        caches: &[Cache; 2],
        progress: &dyn Progress,
        work: impl FnOnce(&Request, Scope) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Self {
            request: CompareRequest { inputs, measuring, map, analysis, .. },
            base,
            pass_base,
            for_single_passes,
            ..
        } = self;
        let fronts = [0, 1].map(|side| inputs.front_end(&self.opts[side], Goal::Speed, &caches[side]));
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
        let dependents = analysis.as_deref().map(|analysis| match map {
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
        (scope.for_compile_cost, scope.ir_folder) =
            (&self.for_compile_cost, self.request.ir_folder.as_deref());
        scope.counts_all_compile_cost = self.request.compile_cost == CompileCounting::All;
        work(&request, scope)
    }

    fn examine(&self, request: &Request, scope: Scope, progress: &dyn Progress) -> Result<Findings, Error> {
        let mut findings = compare::examine(request, scope, progress)?;
        request.baseline.meter.inspect(|meter| meter.warn_of_silent_programs(progress));
        let (sampled, all) = (self.for_single_passes.len(), self.modules);
        if (1..all).contains(&sampled) {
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
        let examine = |request: &Request, scope: Scope| self.examine(request, scope, progress);
        let findings = self.with_sides(&Workplace::scratch()?.caches, progress, examine)?;
        Saved::new(self.identity.clone(), shard, findings).save(file)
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
