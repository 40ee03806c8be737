//! The arguments that name programs, and those that say how to measure them.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use passmap_measure::CounterChoice;
use passmap_programs::Selection;
use passmap_study::compare::CompileCounting;
use passmap_study::{Inputs, Measuring};

#[derive(Clone, Default, clap::Args)]
pub struct InputArgs {
    /// .ll, .bc, C or C++ files, folders of them, build folders of CMake, compile_commands.json or
    /// corpus.yaml [default: the built-in corpus]
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,

    /// Let passes work on IR from `clang -O0`, by removing its optnone and noinline
    #[arg(long)]
    pub strip_optnone: bool,

    #[command(flatten)]
    selection: SelectionArgs,
}

#[derive(Clone, Default, clap::Args)]
pub struct SelectionArgs {
    /// Take only the programs whose names or folders match, such as Polybench or 'test_*'; may be repeated
    #[arg(long, value_name = "PATTERN")]
    only: Vec<String>,

    /// Leave out the programs that match; may be repeated
    #[arg(long, value_name = "PATTERN")]
    skip: Vec<String>,
}

#[derive(Clone, Default, clap::Args)]
pub struct MeasureArgs {
    /// What counts executed instructions [default: cachegrind where Valgrind is installed, else perf]
    #[arg(long, value_parser = counters())]
    pub counter: Option<CounterChoice>,

    /// Also time each build, with a 95% confidence interval
    #[arg(long)]
    pub wall_time: bool,

    /// Do not build and run the programs
    #[arg(long)]
    pub no_measure: bool,
}

#[derive(Clone, Default, clap::Args)]
pub struct CompileCostArgs {
    /// Do not count the instructions that `opt` executes, which takes about half a minute
    #[arg(long)]
    no_compile_cost: bool,

    /// Count them on every module, not on a sample; that takes about 40 times as long as the pipeline
    #[arg(long, conflicts_with = "no_compile_cost")]
    full_compile_cost: bool,
}

/// The values of `--counter`.
pub fn counters() -> impl TypedValueParser<Value = CounterChoice> {
    let values = CounterChoice::ALL.iter().map(|kind| PossibleValue::new(kind.name()).help(kind.info().help));
    PossibleValuesParser::new(values)
        .try_map(|name| CounterChoice::of_method(&name).ok_or("it is not listed"))
}

impl InputArgs {
    pub fn inputs(&self) -> Inputs {
        let mut inputs = Inputs::new(self.inputs.clone(), self.strip_optnone);
        inputs.selection = self.selection.selection();
        inputs
    }
}

impl SelectionArgs {
    pub fn selection(&self) -> Selection {
        Selection::new(self.only.clone(), self.skip.clone())
    }
}

impl CompileCostArgs {
    pub fn counting(&self) -> CompileCounting {
        match (self.full_compile_cost, self.no_compile_cost) {
            (true, _) => CompileCounting::All,
            (_, true) => CompileCounting::Off,
            _ => CompileCounting::Sample,
        }
    }
}

impl MeasureArgs {
    pub fn measuring(&self) -> Measuring {
        if self.no_measure {
            Measuring::Off
        } else {
            Measuring::On { counter: self.counter, wall_time: self.wall_time }
        }
    }
}
