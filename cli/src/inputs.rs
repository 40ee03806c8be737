//! The arguments that name programs, and those that say how to measure them.

use std::path::PathBuf;

use passmap_llvm::{Cache, Opt, Progress};
use passmap_measure::{CounterKind, Error, FrontEnd, Goal, Meter, MeterSettings, Program};

#[derive(Clone, Default, clap::Args)]
pub struct InputArgs {
    /// .ll, .bc, C or C++ files, folders of them, compile_commands.json or corpus.yaml [default: the
    /// built-in corpus]
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,

    /// Let passes work on IR from `clang -O0`, by removing its optnone and noinline
    #[arg(long)]
    pub strip_optnone: bool,
}

#[derive(Clone, Default, clap::Args)]
pub struct MeasureArgs {
    /// What counts executed instructions [default: cachegrind where Valgrind is installed, else perf]
    #[arg(long, value_enum)]
    pub counter: Option<Counter>,

    /// Also time each build, with a 95% confidence interval
    #[arg(long)]
    pub wall_time: bool,

    /// Do not build and run the programs
    #[arg(long)]
    pub no_measure: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Counter {
    /// Valgrind's exact count
    Cachegrind,
    /// The processor's counters: instructions and cycles, repeated
    Perf,
}

impl InputArgs {
    pub fn programs(&self, progress: &dyn Progress) -> anyhow::Result<Vec<Program>> {
        Ok(passmap_measure::find_programs(&self.inputs, progress)?)
    }

    pub fn front_end(&self, opt: &Opt, goal: Goal, cache: &Cache) -> FrontEnd {
        FrontEnd::new(opt, goal, self.strip_optnone, cache)
    }
}

impl MeasureArgs {
    /// `None` with `--no-measure`; also, after a warning, where the machine cannot measure and no
    /// argument insists on it.
    pub fn meter(&self, front: &FrontEnd, progress: &dyn Progress) -> anyhow::Result<Option<Meter>> {
        if self.no_measure {
            return Ok(None);
        }
        match Meter::new(front, self.settings()) {
            Err(error @ (Error::CannotMeasure(_) | Error::Llvm(_)))
                if self.counter.is_none() && !self.wall_time =>
            {
                progress.warn(&format!("nothing will be measured: {error}"));
                Ok(None)
            }
            result => Ok(Some(result?)),
        }
    }

    pub fn settings(&self) -> MeterSettings {
        let counter = self.counter.map(|counter| match counter {
            Counter::Cachegrind => CounterKind::Cachegrind,
            Counter::Perf => CounterKind::Perf,
        });
        MeterSettings { counter, wall_time: self.wall_time }
    }
}
