//! The ways to count the instructions that a program executes, and the two that do it from outside.

mod cachegrind;
#[cfg(target_os = "linux")]
mod perf;
#[cfg(target_os = "linux")]
mod pmu;

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use passmap_support::Digest;
use serde::{Deserialize, Serialize};

pub(crate) use self::cachegrind::valgrind;
use crate::Count;
use crate::behaviour::Behaviour;
use crate::blocks::Blocks;
use crate::launcher::Launch;

/// The counters that see a whole process. [`CounterChoice`] has all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CounterKind {
    /// Valgrind's Cachegrind without its simulations: exact, and some ten times slower than the program.
    Cachegrind,
    /// The processor's own counters: fast, nearly exact, and absent from most virtual machines.
    Perf,
}

/// Counts of different counters are never compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CounterChoice {
    Cachegrind,
    Perf,
    /// Counters in the program's own machine code: exact and nearly as fast as the program, but blind to libraries.
    Blocks,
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

impl CounterChoice {
    pub const ALL: &[Self] = &[Self::Cachegrind, Self::Perf, Self::Blocks];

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
            Self::Blocks => CounterInfo {
                title: "Block counts",
                help: "An exact count of the program's own code, at near native speed; not of the C library",
                needed_for: "--counter blocks",
                ability: "count instructions outside libraries",
            },
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Cachegrind => "cachegrind",
            Self::Perf => "perf",
            Self::Blocks => "blocks",
        }
    }

    /// Its name, then whatever else decides its counts. Saved counts of two methods are never compared.
    pub fn method(self) -> &'static str {
        match self {
            Self::Cachegrind => "cachegrind --vex-guest-chase=no",
            Self::Perf | Self::Blocks => self.name(),
        }
    }

    /// The counter behind a [`Self::method`], of this version of passmap or of another.
    pub fn of_method(method: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| method.split(' ').next() == Some(kind.name()))
    }

    /// Whether it works on this machine, or else why not.
    pub fn probe(self) -> Result<(), String> {
        if self == Self::Blocks { Blocks::check_machine() } else { self.whole().probe() }
    }

    /// Itself, or what serves where it cannot.
    pub fn whole(self) -> CounterKind {
        if self == Self::Perf { CounterKind::Perf } else { CounterKind::Cachegrind }
    }
}

impl From<CounterKind> for CounterChoice {
    fn from(kind: CounterKind) -> Self {
        match kind {
            CounterKind::Cachegrind => Self::Cachegrind,
            CounterKind::Perf => Self::Perf,
        }
    }
}

impl CounterKind {
    pub fn name(self) -> &'static str {
        CounterChoice::from(self).name()
    }

    /// Whether it works on this machine, or else why not.
    pub fn probe(self) -> Result<(), String> {
        self.open().map(drop)
    }

    pub(crate) fn open(self) -> Result<Box<dyn Counter>, String> {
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
pub(crate) fn choose(wanted: Option<CounterKind>) -> Result<Box<dyn Counter>, String> {
    match wanted {
        Some(kind) => {
            kind.open().map_err(|why| format!("--counter {} does not work here: {why}", kind.name()))
        }
        None => CounterKind::Cachegrind.open().or_else(|first| {
            CounterKind::Perf.open().map_err(|second| format!("no counter works here: {first}, and {second}"))
        }),
    }
}
