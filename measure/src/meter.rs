//! The tools that the benches of all programs share.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use passmap_programs::{Error, FrontEnd};
use passmap_support::{Progress, fallback};

use crate::blocks::Blocks;
use crate::clock::Clock;
use crate::counter::{self, Counter};
use crate::launcher::Launcher;
use crate::linker::Linker;
use crate::{CodeGen, CounterChoice, CounterKind, Problem};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MeterSettings {
    /// `None` takes one that works on this machine.
    pub counter: Option<CounterKind>,
    /// Whether experiments also time each build.
    pub wall_time: bool,
}

/// A toolchain, a linker and a counter. All that it makes goes into the front end's cache.
pub struct Meter {
    pub(crate) front: FrontEnd,
    pub(crate) codegen: CodeGen,
    pub(crate) linker: Linker,
    pub(crate) launcher: Launcher,
    choice: CounterChoice,
    pub(crate) blocks: Option<Blocks>,
    /// Beside `blocks` it may be missing, for this reason.
    pub(crate) counter: Result<Box<dyn Counter>, String>,
    pub(crate) counting: Clock,
    pub(crate) checking: Clock,
    wall_time: bool,
    /// The programs that have no output to check.
    silent: Mutex<BTreeSet<String>>,
    /// Those whose builds differ in the work that they hand to libraries.
    library_work: Mutex<BTreeSet<String>>,
}

/// Where a meter's CPU time went, the passes apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spent {
    pub code_generation: Duration,
    pub linking: Duration,
    /// Runs without the counter.
    pub checking: Duration,
    pub counting: Duration,
}

impl Meter {
    /// Fails with [`Error::CannotMeasure`] where no counter or no linker works.
    pub fn new(front: &FrontEnd, settings: MeterSettings) -> Result<Self, Error> {
        Self::with_counter(front, settings.counter.map(Into::into), settings.wall_time)
    }

    /// As [`Self::new`], with any counter.
    pub fn with_counter(
        front: &FrontEnd,
        wanted: Option<CounterChoice>,
        wall_time: bool,
    ) -> Result<Self, Error> {
        let blocks = (wanted == Some(CounterChoice::Blocks)).then(|| Blocks::new(front.opt().toolchain()));
        let blocks = blocks.transpose().inspect_err(|why| {
            fallback::report(&format!(
                "Cachegrind counts instead, as --counter blocks does not work here: {why}"
            ));
        });
        let (blocks, counter) =
            (blocks.unwrap_or_default(), counter::choose(wanted.map(CounterChoice::whole)));
        let choice = match (&blocks, &counter) {
            (Some(_), _) => CounterChoice::Blocks,
            (None, Ok(counter)) => counter.kind().into(),
            (None, Err(why)) => return Err(Error::CannotMeasure(format!("{why}; --no-measure needs none"))),
        };
        let linker = Linker::new(front.opt().toolchain())?;
        Ok(Self {
            front: front.clone(),
            codegen: CodeGen::new(front.opt(), front.cache())?,
            launcher: Launcher::build(&linker)?,
            linker,
            choice,
            blocks,
            counter,
            counting: Clock::default(),
            checking: Clock::default(),
            wall_time,
            silent: Mutex::default(),
            library_work: Mutex::default(),
        })
    }

    /// Beside `blocks`, the counter that serves where that cannot.
    pub fn counter(&self) -> CounterKind {
        self.choice.whole()
    }

    pub fn choice(&self) -> CounterChoice {
        self.choice
    }

    /// Cuts short each run that lasts past `end`, or takes longer than `most`.
    pub fn limit_runs(&self, end: Instant, most: Duration) {
        self.launcher.budget.get_or_init(|| (end, most));
    }

    pub fn wants_wall_time(&self) -> bool {
        self.wall_time
    }

    pub fn codegen(&self) -> &CodeGen {
        &self.codegen
    }

    /// Turns a module, which is bitcode or text, into an object as a bench would.
    pub fn generate_code(&self, module: &[u8]) -> Result<(), Problem> {
        self.codegen.object(module, self.blocks.as_ref()).map(drop)
    }

    /// Warns of the programs, among those given a bench since the last call, that have no output to check, or whose
    /// counts miss a change in the work of libraries.
    pub fn warn_of_silent_programs(&self, progress: &dyn Progress) {
        if let Some(names) = take_names(&self.silent) {
            progress.warn(&format!(
                "no output to check in {names}: a miscompile that keeps the exit status would pass for a \
                 speedup; print a result, or list `output_files` in a corpus.yaml"
            ));
        }
        if let Some(names) = take_names(&self.library_work) {
            fallback::report(&format!(
                "the builds of {names} differ in what they hand to `memcpy` or other library functions, whose work \
                 --counter blocks does not see; confirm their figures with --counter cachegrind"
            ));
        }
    }

    pub(crate) fn note_silent(&self, program: &str) {
        self.silent.lock().unwrap_or_else(PoisonError::into_inner).insert(program.to_owned());
    }

    pub(crate) fn note_library_work(&self, program: &str) {
        self.library_work.lock().unwrap_or_else(PoisonError::into_inner).insert(program.to_owned());
    }

    pub fn spent(&self) -> Spent {
        Spent {
            code_generation: self.codegen.clock.read(),
            linking: self.linker.clock.read(),
            checking: self.checking.read(),
            counting: self.counting.read(),
        }
    }
}

fn take_names(programs: &Mutex<BTreeSet<String>>) -> Option<String> {
    const SHOWN: usize = 10;
    let all = std::mem::take(&mut *programs.lock().unwrap_or_else(PoisonError::into_inner));
    let names = all.iter().take(SHOWN).map(String::as_str).collect::<Vec<_>>().join(", ");
    let more = if all.len() > SHOWN { format!(" and {} more", all.len() - SHOWN) } else { String::new() };
    (!all.is_empty()).then(|| names + &more)
}

impl fmt::Display for Spent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let times = [self.code_generation, self.linking, self.checking, self.counting];
        let [code, linking, checks, counter] = times.map(|time| time.as_secs_f64());
        write!(f, "measuring took {code:.1} s of CPU in code generation, {linking:.1} s in linking, ")?;
        write!(f, "{checks:.1} s in checks and {counter:.1} s in the counter")
    }
}
