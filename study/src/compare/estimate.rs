//! How long a comparison will take.

use passmap_llvm::EditedPipeline;
use passmap_programs::{Goal, Program};
use passmap_support::Progress;

use super::{COMPILE_SAMPLE_SECONDS, ComparePlan, CompileCounting};
use crate::error::Error;
use crate::estimate::{Estimate, Rates, SAMPLING_TIME, Work};
use crate::inputs::scratch_cache;

const CALLGRIND_SLOWDOWN: f64 = 40.0;

impl ComparePlan {
    pub fn estimate(&self, progress: &dyn Progress) -> Result<Estimate, Error> {
        let (cache, _folder) = scratch_cache()?;
        let front = self.request.inputs.front_end(&self.opts[0], Goal::Speed, &cache);
        let meter = self.request.measuring.meter(&front, progress)?;
        let parts =
            [self.base.clone(), self.pipelines[0].to_string()].into_iter().filter(|it| !it.is_empty());
        let pipeline = EditedPipeline::as_written(&Vec::from_iter(parts).join(","));
        let rates = Rates::sample(&front, meter.as_ref(), &pipeline, &self.programs, SAMPLING_TIME, progress);
        // In runs of the pipeline: running each pass alone on both sides, and watching each.
        let extras = [
            (self.opts[0].identity() != self.opts[1].identity(), 12.0),
            (self.request.analysis.is_some(), 8.0),
        ];
        let effort = |programs: &[Program]| programs.iter().map(Program::effort).sum::<u64>() as f64;
        let share = effort(&self.for_single_passes) / effort(&self.programs).max(1.0);
        let (counting_runs, counting_seconds) = match self.request.compile_cost {
            _ if self.for_compile_cost.is_empty() => (0.0, 0.0),
            CompileCounting::All => (2.0 * CALLGRIND_SLOWDOWN, COMPILE_SAMPLE_SECONDS),
            _ => (0.0, 2.0 * COMPILE_SAMPLE_SECONDS),
        };
        // Each side runs once, and in part again for the functions that diverge.
        let pipeline_runs =
            3.5 + counting_runs + share * extras.iter().filter(|it| it.0).map(|it| it.1).sum::<f64>();
        let builds = if meter.is_some() { 2.0 } else { 0.0 };
        let work = Work { pipeline_runs, compilations: builds, builds, fixed: 0.5 + counting_seconds };
        Ok(rates.estimate(&work, &self.programs))
    }
}
