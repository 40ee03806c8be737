//! Compares two pipelines, toolchains or sets of flags on the user's programs.

use std::path::{Path, PathBuf};

use passmap_interact::compare::{self, Comparison, Dependent, Dependents, Request, Side};
use passmap_llvm::Pipeline;
use passmap_map::MapFolder;
use passmap_programs::Goal;
use passmap_support::{Cache, Progress, suggest};

use crate::error::{Error, refuse};
use crate::experiment::DEFAULT_BASE;
use crate::inputs::{Inputs, Measuring, scratch_cache};
use crate::toolchain::{CandidateChange, ToolchainChoice};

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
}

impl CompareRequest {
    pub fn run(&self, progress: &dyn Progress) -> Result<Comparison, Error> {
        let baseline_opt = self.toolchain.opt()?;
        let candidate_opt = self.change.apply_to(&baseline_opt)?;
        let pipelines = [baseline_opt.nest(&self.pipelines[0])?, candidate_opt.nest(&self.pipelines[1])?];
        let pass_base = baseline_opt.nest(self.base.as_deref().unwrap_or(DEFAULT_BASE))?.to_string();
        let base = if self.base.is_none() && pipelines.iter().any(is_standard) { "" } else { &pass_base };
        let edits = self.change.edits_of(&candidate_opt, &pipelines[1])?;
        let pipelines = pipelines.map(|pipeline| pipeline.to_string());

        let programs = self.inputs.programs(progress)?;
        let (scratch, _folder) = scratch_cache()?;
        let cache = self.cache.as_ref().map_or(scratch, Cache::at);
        let fronts =
            [&baseline_opt, &candidate_opt].map(|opt| self.inputs.front_end(opt, Goal::Speed, &cache));
        let mut meters = [self.measuring.meter(&fronts[0], progress)?, None];
        if meters[0].is_some() {
            meters[1] = self.measuring.meter(&fronts[1], progress)?;
        }
        let side = |index: usize| Side {
            front: &fronts[index],
            meter: meters[1].as_ref().and(meters[index].as_ref()),
            pipeline: &pipelines[index],
        };

        let analysis =
            self.analysis.as_deref().or_else(|| compare::weakened_analysis(&baseline_opt, &candidate_opt));
        let dependents = match (analysis, &self.map) {
            (Some(analysis), Some(folder)) => Some(dependents_in_map(folder, analysis, &side(0))?),
            (Some(analysis), None) => {
                Some(compare::observe_dependents(&side(0), &pass_base, analysis, &programs, progress)?)
            }
            (None, _) => None,
        };
        let request =
            Request { baseline: side(0), candidate: side(1), base, pass_base: &pass_base, dependents };
        let comparison = compare::compare_edited(request, &edits, &programs, progress)?;
        if let Some(meter) = &meters[0] {
            meter.warn_of_silent_programs(progress);
        }
        match comparison.failures.first() {
            Some(failure) if comparison.total == 0 && failure.kind.is_none() => refuse!("{failure}"),
            _ => Ok(comparison),
        }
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
