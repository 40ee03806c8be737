//! Two ways to count the instructions that a program executes.

mod cachegrind;
#[cfg(target_os = "linux")]
mod perf;
#[cfg(target_os = "linux")]
mod pmu;

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use passmap_programs::Error;
use passmap_support::Digest;
use serde::{Deserialize, Serialize};

use crate::Count;
use crate::behaviour::Behaviour;
use crate::launcher::Launch;

/// Counts of different counters are never compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CounterKind {
    /// Valgrind's Cachegrind without its simulations: exact, and some ten times slower than the program.
    Cachegrind,
    /// The processor's own counters: fast, nearly exact, and absent from most virtual machines.
    Perf,
}

/// How `--help` and `doctor` present a counter.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CounterInfo {
    pub title: &'static str,
    pub help: &'static str,
    pub needed_for: &'static str,
    /// What it does where it works.
    pub ability: &'static str,
}

pub(crate) trait Counter: Send + Sync {
    fn kind(&self) -> CounterKind;

    /// Changes with anything about the counter that could change a count.
    fn identity(&self) -> Digest;

    fn count(&self, launch: &Launch) -> io::Result<Counted>;

    /// The instructions that each symbol executed, if the counter can tell. The program must have its symbols.
    fn profile(&self, _launch: &Launch) -> Option<BTreeMap<String, u64>> {
        None
    }
}

pub(crate) struct Counted {
    /// `None` if the program did not reach its end.
    pub count: Option<Count>,
    pub behaviour: Behaviour,
    pub cpu: Duration,
}

impl CounterKind {
    pub const ALL: &[Self] = &[Self::Cachegrind, Self::Perf];

    pub fn info(self) -> CounterInfo {
        match self {
            Self::Cachegrind => CounterInfo {
                title: "Cachegrind",
                help: "Valgrind's exact count",
                needed_for: "exact counts",
                ability: "counts instructions",
            },
            Self::Perf => CounterInfo {
                title: "perf events",
                help: "The processor's counters: instructions and cycles, repeated",
                needed_for: "--counter perf",
                ability: "count instructions and cycles",
            },
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Cachegrind => "cachegrind",
            Self::Perf => "perf",
        }
    }

    /// Its name, then whatever else decides its counts. Saved counts of two methods are never compared.
    pub fn method(self) -> &'static str {
        match self {
            Self::Cachegrind => "cachegrind --vex-guest-chase=no",
            Self::Perf => "perf",
        }
    }

    /// The counter behind a [`Self::method`], of this version of passmap or of another.
    pub fn of_method(method: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| method.split(' ').next() == Some(kind.name()))
    }

    /// Whether it works on this machine, or else why not.
    pub fn probe(self) -> Result<(), String> {
        self.open().map(drop)
    }

    fn open(self) -> Result<Box<dyn Counter>, String> {
        match self {
            Self::Cachegrind => Ok(Box::new(cachegrind::Cachegrind::find()?)),
            #[cfg(target_os = "linux")]
            Self::Perf => Ok(Box::new(perf::Perf::hardware()?)),
            #[cfg(not(target_os = "linux"))]
            Self::Perf => Err("hardware counters need Linux".to_owned()),
        }
    }
}

/// The counter that is asked for; else the exact one, where both work.
pub(crate) fn choose(wanted: Option<CounterKind>) -> Result<Box<dyn Counter>, Error> {
    match wanted {
        Some(kind) => {
            kind.open().map_err(|why| format!("--counter {} does not work here: {why}", kind.name()))
        }
        None => CounterKind::Cachegrind.open().or_else(|first| {
            CounterKind::Perf.open().map_err(|second| format!("no counter works here: {first}, and {second}"))
        }),
    }
    .map_err(|why| Error::CannotMeasure(format!("{why}; --no-measure needs none")))
}
