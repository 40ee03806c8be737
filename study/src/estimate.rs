//! Tells how long a study will take, from the times of a sample of its modules and programs.

use std::time::{Duration, Instant};

use passmap_interact::Deadline;
use passmap_llvm::EditedPipeline;
use passmap_measure::{CounterChoice, Meter, NotMeasured, remember_optimised_text};
use passmap_programs::{FrontEnd, Program};
use passmap_support::Progress;
use serde::Serialize;

/// For the modules, and again for the programs.
pub(crate) const SAMPLING_TIME: Duration = Duration::from_secs(15);

/// [`Program::effort`] that one core compiles, optimises and turns into code in about a second.
const EFFORT_PER_SECOND: f64 = 40_000.0;

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    pub programs: usize,
    pub modules: usize,
    pub sampled_programs: usize,
    pub sampled_modules: usize,
    /// CPU time of the front end, the passes and `llc`.
    pub compile_seconds: f64,
    /// CPU time of linking and running the programs.
    pub run_seconds: f64,
    pub cpu_seconds: f64,
    pub jobs: usize,
    /// Wall time with so many jobs.
    pub seconds: f64,
    /// A program of the sample was stopped before its end.
    pub is_lower_bound: bool,
    pub counter: Option<CounterChoice>,
}

/// A study, in multiples of what taking a module or a program through one pipeline costs.
pub(crate) struct Work {
    pub pipeline_runs: f64,
    /// Of `llc` on each module, and of each program.
    pub compilations: f64,
    pub builds: f64,
    /// Seconds that do not grow with the input.
    pub fixed: f64,
}

/// Seconds for each unit of [`Program::effort`], and for each program.
#[derive(Default)]
pub(crate) struct Rates {
    front_end: f64,
    pipeline: f64,
    code_generation: f64,
    reference: f64,
    build: f64,
    sampled: [usize; 2],
    is_lower_bound: bool,
    counter: Option<CounterChoice>,
}

impl Rates {
    /// The front end's cache must be empty. Each of the two samples takes about `time`.
    pub fn sample(
        front: &FrontEnd,
        meter: Option<&Meter>,
        pipeline: &EditedPipeline,
        programs: &[Program],
        time: Duration,
        progress: &dyn Progress,
    ) -> Self {
        let mut rates = Self { counter: meter.map(Meter::choice), ..Self::default() };
        progress.stage("timing a sample", 2);
        // The probe starts once, and that is not to be multiplied.
        front.opt().is_resident();
        let modules = Program::shuffled_modules(programs);
        let time_module = |(): &mut (), program: &&Program| {
            let start = Instant::now();
            let compiled = front.compile(program.modules.first()?).ok()?;
            let compiled_at = start.elapsed();
            let (text, time) = front.opt().session(&compiled.bitcode[..]).edited_text(pipeline).ok()?;
            remember_optimised_text(front, &compiled, pipeline, &text, time);
            let optimised_at = start.elapsed();
            meter.map(|meter| meter.generate_code(text.as_bytes())).transpose().ok()?;
            let times = [compiled_at, optimised_at - compiled_at, start.elapsed() - optimised_at];
            Some((program.effort() as f64, times.map(|it| it.as_secs_f64())))
        };
        let timed = Deadline::after(time).map(&small_enough(modules.iter().collect(), time), time_module);
        let effort: f64 = timed.iter().flatten().map(|it| it.0).sum();
        [rates.front_end, rates.pipeline, rates.code_generation] = [0, 1, 2]
            .map(|stage| timed.iter().flatten().map(|it| it.1[stage]).sum::<f64>() / effort.max(1.0));
        rates.sampled[0] = timed.iter().flatten().count();
        progress.advance(1);
        meter.inspect(|meter| rates.sample_runs(meter, pipeline, programs, time));
        progress.finish();
        rates
    }

    /// The CPU seconds of compiling it, and of running it.
    pub fn seconds(&self, work: &Work, program: &Program) -> [f64; 2] {
        // Clang's -O0, for the reference, takes about half as long as its front end.
        let front_end = self.front_end * if self.counter.is_some() { 1.5 } else { 1.0 };
        let compiling =
            front_end + self.pipeline * work.pipeline_runs + self.code_generation * work.compilations;
        [compiling * program.effort() as f64, self.reference + self.build * work.builds]
    }

    pub fn estimate(&self, work: &Work, programs: &[Program]) -> Estimate {
        let [compile_seconds, run_seconds] =
            [0, 1].map(|part| programs.iter().map(|it| self.seconds(work, it)[part]).sum::<f64>());
        let (compile_seconds, jobs) = (compile_seconds + work.fixed, rayon::current_num_threads());
        let modules = programs.iter().map(|it| it.own_modules().count()).sum();
        Estimate {
            programs: programs.len(),
            modules,
            sampled_modules: self.sampled[0],
            sampled_programs: self.sampled[1],
            compile_seconds,
            run_seconds,
            cpu_seconds: compile_seconds + run_seconds,
            jobs,
            seconds: compile_seconds / jobs.min(modules).max(1) as f64
                + run_seconds / jobs.min(programs.len()).max(1) as f64,
            is_lower_bound: self.is_lower_bound,
            counter: self.counter,
        }
    }

    fn sample_runs(
        &mut self,
        meter: &Meter,
        pipeline: &EditedPipeline,
        programs: &[Program],
        time: Duration,
    ) {
        meter.limit_runs(Instant::now() + time * 4, time * 2);
        let run = |(): &mut (), program: &&Program| {
            let bench = meter.bench(program).map_err(|fault| fault.reason)?;
            bench.measure_edited(pipeline).map(|cost| cost.run_seconds).map_err(|problem| problem.message)
        };
        let ran = Deadline::after(time).map(&small_enough(Program::shuffled(programs), time / 2), run);
        let cut = ran
            .iter()
            .filter(|it| it.as_ref().is_err_and(|why| why.contains(NotMeasured::OUT_OF_TIME)))
            .count();
        let spent = meter.spent();
        let [linking, checking, counting] =
            [spent.linking, spent.checking, spent.counting].map(|it| it.as_secs_f64());
        let natively =
            if self.counter == Some(CounterChoice::Blocks) { 0.0 } else { ran.iter().flatten().sum() };
        let count = ran.len().max(1) as f64;
        self.build = (linking / 2.0 + counting + natively + (time * 2).as_secs_f64() * cut as f64) / count;
        self.reference = (linking / 2.0 + checking - natively).max(0.0) / count;
        (self.sampled[1], self.is_lower_bound) = (ran.len(), cut > 0);
    }
}

/// Those that one core can build in this time, or else the smallest.
fn small_enough(mut programs: Vec<&Program>, time: Duration) -> Vec<&Program> {
    let least = programs.iter().map(|it| it.effort()).min().unwrap_or(0);
    programs.retain(|it| it.effort() <= least.max((time.as_secs_f64() * EFFORT_PER_SECOND) as u64));
    programs
}
