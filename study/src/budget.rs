//! How long a map will take, and which of its programs fit a budget.

use std::time::{Duration, Instant};

use passmap_llvm::EditedPipeline;
use passmap_programs::{Program, Selection};
use passmap_support::words::count;
use passmap_support::{Progress, fallback};

use crate::error::{Error, refuse};
use crate::estimate::{Estimate, Rates, SAMPLING_TIME, Work};
use crate::experiment::Plan;
use crate::inputs::scratch_cache;

/// The distinct passes of -O3 and its steps, for which the multiples below were measured.
const PASSES: f64 = 82.0;
const STEPS: f64 = 110.0;

impl Plan {
    pub fn estimate(&self, progress: &dyn Progress) -> Result<Estimate, Error> {
        let programs = self
            .experiment
            .shard
            .map_or_else(|| self.all_programs.clone(), |it| it.select(&self.all_programs));
        Ok(self.rates(&programs, SAMPLING_TIME, progress)?.estimate(&self.work(), &programs))
    }

    /// The plan for as large a fair sample of the programs as should take `budget`.
    pub fn within(self, budget: Duration, progress: &dyn Progress) -> Result<Self, Error> {
        if self.experiment.shard.is_some() {
            refuse!("shards would choose different programs for a budget; choose them with --only instead");
        }
        let (start, work) = (Instant::now(), self.work());
        let rates = self.rates(&self.all_programs, SAMPLING_TIME.min(budget / 20), progress)?;
        let cost = |program: &&Program| rates.seconds(&work, program).iter().sum::<f64>();
        let mut left = budget.saturating_sub(start.elapsed()).as_secs_f64()
            * rayon::current_num_threads() as f64
            - work.fixed;
        let mut chosen = Program::shuffled(&self.all_programs);
        chosen.retain(|program| (cost(program) <= left).then(|| left -= cost(program)).is_some());
        if chosen.is_empty() {
            chosen.extend(self.all_programs.iter().min_by_key(|program| program.effort()));
        }
        if chosen.len() == self.all_programs.len() {
            return Ok(self);
        }
        let all = count(self.all_programs.len() as u64, "program");
        fallback::report(&format!("the budget covers {} of {all}; raise --budget for more", chosen.len()));
        let mut experiment = self.experiment.clone();
        experiment.inputs.selection = Selection::of_names(chosen.iter().map(|program| program.name.as_str()));
        experiment.plan(progress)
    }

    fn rates(&self, programs: &[Program], time: Duration, progress: &dyn Progress) -> Result<Rates, Error> {
        let (cache, _folder) = scratch_cache()?;
        let front = self.front_end(&cache);
        let meter = self.experiment.measuring.meter(&front, progress)?;
        Ok(Rates::sample(
            &front,
            meter.as_ref(),
            &EditedPipeline::as_written("default<O3>"),
            programs,
            time,
            progress,
        ))
    }

    /// In runs of -O3. Many builds come out alike, and those are compiled and run once.
    fn work(&self) -> Work {
        let passes = self.passes.len() as f64 / PASSES;
        let steps =
            self.subjects.iter().map(|it| it.steps().spelt_out().leaves().len() as f64).sum::<f64>() / STEPS;
        let studying = 2.0
            + 60.0 * passes * passes
            + 20.0 * passes
            + 50.0 * steps
            + if self.experiment.trace { 3.0 } else { 0.0 };
        let measured = if self.experiment.measuring.is_off() { 0.0 } else { 1.0 };
        let builds = measured * (2.0 + 45.0 * passes + 25.0 * steps);
        let pipeline_runs = studying + measured * (1.0 + 80.0 * passes + 35.0 * steps);
        Work { pipeline_runs, compilations: builds, builds, fixed: 2.0 + 20.0 * passes + 10.0 * steps }
    }
}
