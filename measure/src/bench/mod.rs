//! Builds one program in many ways, checks each build, and counts it.
//!
//! Work is shared at each step: a pipeline's result is known by its text, an object by its module,
//! and a run by its objects. A build first runs natively, which catches most miscompiles and all
//! hangs cheaply, and then under the counter.

mod optimise;
mod reference;
mod repeat;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use object::{Object as _, ObjectSymbol};
use passmap_llvm::EditedPipeline;
use passmap_programs::{Compiled, Program};
use passmap_support::Digest;
use serde::{Deserialize, Serialize};

use self::reference::Reference;
use crate::behaviour::Behaviour;
use crate::codegen::Object;
use crate::launcher::{Launch, PROGRAM, Ran, Scratch};
use crate::linker::Linking;
use crate::statistics::confidence_interval;
use crate::{Cost, Count, Meter, NotMeasured, Problem, ProblemKind, WallTime};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(60);

/// A program that runs, ready to have its builds counted from any number of threads.
pub struct Bench<'a> {
    setup: Setup<'a>,
    reference: Reference,
    /// Holds failures too, which the cache does not.
    runs: Mutex<HashMap<Digest, Arc<SharedRun>>>,
}

/// The first thread that needs a run makes it, and the others wait.
type SharedRun = OnceLock<Result<Sample, Problem>>;

/// What is known of a program before it has run.
struct Setup<'a> {
    meter: &'a Meter,
    program: &'a Program,
    modules: Vec<Compiled>,
    linking: Linking,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Sample {
    count: Count,
    run_seconds: f64,
    peak_memory: u64,
}

impl Meter {
    /// Builds and runs the program unoptimised, to learn what every other build must do.
    pub fn bench<'a>(&'a self, program: &'a Program) -> Result<Bench<'a>, NotMeasured> {
        let (setup, reference) = reference::establish(self, program)?;
        if reference.native.is_silent() {
            self.silent.lock().unwrap_or_else(PoisonError::into_inner).insert(program.name.clone());
        }
        Ok(Bench { setup, reference, runs: Mutex::default() })
    }
}

impl Bench<'_> {
    /// What the program costs after a nested pipeline, which may be empty, has run on each module.
    pub fn measure(&self, pipeline: &str) -> Result<Cost, Problem> {
        self.cost(&EditedPipeline::as_written(pipeline), false)
    }

    /// As [`Self::measure`], with the wall time. Nothing else should run meanwhile.
    pub fn measure_and_time(&self, pipeline: &str) -> Result<Cost, Problem> {
        self.cost(&EditedPipeline::as_written(pipeline), true)
    }

    pub fn measure_edited(&self, pipeline: &EditedPipeline) -> Result<Cost, Problem> {
        self.cost(pipeline, false)
    }

    pub fn measure_and_time_edited(&self, pipeline: &EditedPipeline) -> Result<Cost, Problem> {
        self.cost(pipeline, true)
    }

    /// The instructions that each function executes itself, by its symbol. `None` if the build is no good, or the
    /// counter cannot tell.
    pub fn profile(&self, pipeline: &EditedPipeline) -> Option<BTreeMap<String, u64>> {
        let (meter, (_, objects)) = (self.setup.meter, self.build(pipeline).ok()?);
        self.sample(&objects).ok()?;
        let run = || {
            let (scratch, names) = lay_out(&objects).ok()?;
            meter
                .linker
                .run(&mut meter.linker.command(&self.setup.linking, &names, PROGRAM), scratch.path())
                .ok()?;
            let counts = meter.counter.profile(&self.setup.launch(&scratch, Some(self.reference.cpu)))?;
            by_every_alias(&fs::read(scratch.path().join(PROGRAM)).ok()?, &counts)
        };
        meter.front.cache().get_or(self.key(&objects).and("profile"), || run().ok_or(())).ok()
    }

    /// Checks and counts the program made of `modules`: bitcode or text for each of its own, in order.
    pub fn count(&self, modules: &[impl AsRef<[u8]>]) -> Result<Count, Problem> {
        let objects = modules.iter().map(|module| self.setup.meter.codegen.object(module.as_ref()));
        Ok(self.sample(&objects.collect::<Result<Vec<_>, _>>()?)?.count)
    }

    pub(crate) fn cost(&self, pipeline: &EditedPipeline, timed: bool) -> Result<Cost, Problem> {
        let measure = || {
            let (passes, objects) = self.build(pipeline)?;
            let Sample { count, run_seconds, peak_memory } = self.sample(&objects)?;
            Ok(Cost {
                count,
                ir_size: passes.iter().map(|passes| passes.ir_size).sum(),
                text_size: objects.iter().map(|object| object.text_size).sum(),
                compile_seconds: passes
                    .iter()
                    .zip(&objects)
                    .map(|(passes, llc)| passes.seconds + llc.seconds)
                    .sum(),
                run_seconds,
                peak_memory,
                wall: timed.then(|| self.wall_time(&objects)).transpose()?,
            })
        };
        measure()
            .map_err(|problem: Problem| Problem { commands: self.setup.commands(Some(pipeline)), ..problem })
    }

    fn build(&self, pipeline: &EditedPipeline) -> Result<(Vec<optimise::Optimised>, Vec<Object>), Problem> {
        self.setup.modules.iter().map(|module| optimise::build(self.setup.meter, module, pipeline)).collect()
    }

    fn sample(&self, objects: &[Object]) -> Result<Sample, Problem> {
        let key = self.key(objects);
        let slot = self.runs.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        slot.get_or_init(|| self.setup.meter.front.cache().get_or(key, || self.run(objects))).clone()
    }

    fn run(&self, objects: &[Object]) -> Result<Sample, Problem> {
        let meter = self.setup.meter;
        let scratch = self.link(objects)?;
        let launch = self.setup.launch(&scratch, Some(self.reference.cpu));
        let native = self.checked_run(&launch)?;
        let counted = meter
            .counter
            .count(&launch)
            .map_err(|error| Problem::new(ProblemKind::Interrupted, error.to_string()))?;
        meter.counting.add(counted.cpu);
        self.check(&counted.behaviour, self.reference.counted.as_ref().unwrap_or(&self.reference.native))?;
        let count = counted
            .count
            .ok_or_else(|| Problem::new(ProblemKind::Interrupted, "the counter gave no count"))?;
        Ok(Sample { count, run_seconds: native.cpu.as_secs_f64(), peak_memory: native.peak_memory })
    }

    fn wall_time(&self, objects: &[Object]) -> Result<WallTime, Problem> {
        const RUNS: std::ops::Range<usize> = 5..30;
        const ENOUGH_SECONDS: f64 = 2.0;
        self.setup.meter.front.cache().get_or(self.key(objects).and("wall"), || {
            let scratch = self.link(objects)?;
            let launch = self.setup.launch(&scratch, Some(self.reference.cpu));
            // The first run reads the binary from the disk.
            self.checked_run(&launch)?;
            let mut seconds = Vec::new();
            while seconds.len() < RUNS.start
                || (seconds.len() < RUNS.end && seconds.iter().sum::<f64>() < ENOUGH_SECONDS)
            {
                seconds.push(self.checked_run(&launch)?.wall.as_secs_f64());
            }
            Ok(confidence_interval(&seconds))
        })
    }

    fn checked_run(&self, launch: &Launch) -> Result<Ran, Problem> {
        let ran = launch.natively()?;
        self.setup.meter.checking.add(ran.cpu);
        self.check(&ran.behaviour, &self.reference.native).map(|()| ran)
    }

    fn check(&self, got: &Behaviour, wanted: &Behaviour) -> Result<(), Problem> {
        let difference = got.difference(wanted, self.setup.program.run.tolerance);
        difference.map_or(Ok(()), |how| Err(Problem::new(ProblemKind::Miscompile, how)))
    }

    fn link(&self, objects: &[Object]) -> Result<Scratch, Problem> {
        let (scratch, names) = lay_out(objects)?;
        self.setup.meter.linker.link(&self.setup.linking, scratch.path(), &names, PROGRAM)?;
        Ok(scratch)
    }

    fn key(&self, objects: &[Object]) -> Digest {
        objects.iter().fold(self.reference.key.and("build"), |key, object| key.and(&object.bytes))
    }
}

impl Setup<'_> {
    /// A build that takes ten times the CPU time of the `unoptimised` one is taken to hang.
    fn launch<'b>(&'b self, scratch: &'b Scratch, unoptimised: Option<Duration>) -> Launch<'b> {
        let run = &self.program.run;
        let limit = run.time_limit.unwrap_or(DEFAULT_TIME_LIMIT);
        let cpu_limit = unoptimised.map_or(limit, |time| time * 10 + Duration::from_secs(1));
        Launch {
            launcher: &self.meter.launcher,
            scratch,
            run,
            // A slow build or a busy machine must not pass for a miscompile.
            wall_limit: if unoptimised.is_some() {
                limit.max(cpu_limit) * 2 + Duration::from_secs(10)
            } else {
                limit
            },
            cpu_limit,
            memory_limit: self.meter.front.opt().settings().limits.memory,
        }
    }
}

/// A counter names code by only one of its symbols, though a C++ constructor has two.
fn by_every_alias(binary: &[u8], counts: &BTreeMap<String, u64>) -> Option<BTreeMap<String, u64>> {
    let mut names = BTreeMap::<u64, Vec<&str>>::new();
    for symbol in object::File::parse(binary).ok()?.symbols() {
        names.entry(symbol.address()).or_default().extend(symbol.name());
    }
    let counted =
        names.values().filter_map(|names| Some((names, *names.iter().find_map(|&it| counts.get(it))?)));
    Some(counted.flat_map(|(names, count)| names.iter().map(move |&name| (name.to_owned(), count))).collect())
}

/// A new scratch folder with the objects in it, and their names.
fn lay_out(objects: &[Object]) -> std::io::Result<(Scratch, Vec<String>)> {
    let scratch = Scratch::new()?;
    let names: Vec<String> = (0..objects.len()).map(|index| format!("{index}.o")).collect();
    for (name, object) in names.iter().zip(objects) {
        fs::write(scratch.path().join(name), &object.bytes)?;
    }
    Ok((scratch, names))
}
