//! The tools that the benches of all programs share.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use passmap_programs::{Error, FrontEnd};
use passmap_support::Progress;

use crate::clock::Clock;
use crate::counter::{self, Counter};
use crate::launcher::Launcher;
use crate::linker::Linker;
use crate::{CodeGen, CounterKind};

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
    pub(crate) counter: Box<dyn Counter>,
    pub(crate) counting: Clock,
    pub(crate) checking: Clock,
    wall_time: bool,
    /// The programs that have no output to check.
    pub(crate) silent: Mutex<BTreeSet<String>>,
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
        let counter = counter::choose(settings.counter)?;
        let linker = Linker::new(front.opt().toolchain())?;
        Ok(Self {
            front: front.clone(),
            codegen: CodeGen::new(front.opt(), front.cache())?,
            launcher: Launcher::build(&linker)?,
            linker,
            counter,
            counting: Clock::default(),
            checking: Clock::default(),
            wall_time: settings.wall_time,
            silent: Mutex::default(),
        })
    }

    pub fn counter(&self) -> CounterKind {
        self.counter.kind()
    }

    pub fn wants_wall_time(&self) -> bool {
        self.wall_time
    }

    pub fn codegen(&self) -> &CodeGen {
        &self.codegen
    }

    /// Warns of the programs, among those given a bench since the last call, that have no output to check.
    pub fn warn_of_silent_programs(&self, progress: &dyn Progress) {
        const SHOWN: usize = 10;
        let silent = std::mem::take(&mut *self.silent.lock().unwrap_or_else(PoisonError::into_inner));
        let mut names = silent.iter().take(SHOWN).map(String::as_str).collect::<Vec<_>>().join(", ");
        if silent.len() > SHOWN {
            names += &format!(" and {} more", silent.len() - SHOWN);
        }
        if !silent.is_empty() {
            progress.warn(&format!(
                "no output to check in {names}: a miscompile that keeps the exit status would pass for a \
                 speedup; print a result, or list `output_files` in a corpus.yaml"
            ));
        }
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

impl fmt::Display for Spent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let times = [self.code_generation, self.linking, self.checking, self.counting];
        let [code, linking, checks, counter] = times.map(|time| time.as_secs_f64());
        write!(f, "measuring took {code:.1} s of CPU in code generation, {linking:.1} s in linking, ")?;
        write!(f, "{checks:.1} s in checks and {counter:.1} s in the counter")
    }
}
