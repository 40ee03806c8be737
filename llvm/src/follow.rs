//! A pipeline in mid-run, inside the probe: it can be paused, forked, told to skip steps, and asked about its functions.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::opt::into_text;
use crate::probe::Worker;
use crate::probe::protocol::{self, Reply, Request};
use crate::{Author, Fault, Position};

/// It starts paused, before the first step. Positions are those of the unedited pipeline.
pub struct Run<'a> {
    pub(crate) worker: &'a mut Worker,
    /// What each pass that the probe counts stands for.
    pub(crate) authors: &'a [Author],
}

/// They hold until the next are given. A step has a turn for each unit that it runs on, and they count from 0.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Orders {
    /// How many of its first turns each step skips. [`Self::ALWAYS`] is all.
    pub skips: BTreeMap<Position, u64>,
    /// Each from this turn on.
    pub pauses_before: BTreeMap<Position, u64>,
    /// Only after a run that changed a function.
    pub pauses_after: Vec<Position>,
    /// Only these get marks and cause pauses; `None` for all.
    pub functions: Option<Vec<String>>,
    pub is_timed: bool,
}

#[derive(Debug)]
pub enum Stop {
    Paused(Pause),
    Ended(Outcome),
}

#[derive(Debug)]
#[non_exhaustive]
pub struct Pause {
    pub position: Position,
    pub is_after: bool,
    /// See [`Mark::run`].
    pub run: u64,
    /// Those that the step is about to run on, or has changed.
    pub functions: Vec<String>,
}

#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    pub steps: BTreeMap<Position, Activity>,
    /// Of each function that has a name and ever had a body.
    pub courses: BTreeMap<String, Course>,
}

#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Activity {
    /// Whether LLVM would run it even under `optnone` or `-opt-bisect-limit`.
    pub is_required: bool,
    pub turns: u64,
    /// Those before it first changed a function.
    pub idle_turns: u64,
    /// With the analyses that it was the first to ask for.
    pub time: Duration,
}

/// The forms that a function took. A form is a hash, which can be compared only among the forks of one [`Run`].
/// Functions of one form are equivalent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Course {
    pub marks: Vec<Mark>,
    /// `None` if the pipeline deleted it.
    pub end: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mark {
    pub author: Author,
    /// The `-opt-bisect-limit` that stops just after it, unless the pass is a required one.
    pub run: u64,
    pub form: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Weight {
    /// In IR instructions.
    pub size: u64,
    /// Of one call, as `llvm/probe/cost.h` estimates it.
    pub cost: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Better,
    Worse,
    /// One of size and cost fell, and the other rose.
    Trade,
    Even,
}

impl Run<'_> {
    /// Calls `act` with a copy of the run, which is gone afterwards. A fault there leaves this run as it was.
    pub fn fork<T>(&mut self, act: impl FnOnce(&mut Self) -> Result<T, Fault>) -> Result<T, Fault> {
        let depth = self.worker.depth();
        self.worker.fork()?;
        let result = act(self);
        self.worker.unwind_to(depth).and(result)
    }

    /// Goes on to the next pause or the end, under new orders or the last ones.
    pub fn resume(&mut self, orders: Option<&Orders>) -> Result<Stop, Fault> {
        let orders = orders.map(|orders| protocol::Orders {
            places: self.authors.iter().map(|author| orders.turns_of(author.step())).collect(),
            functions: orders.functions.as_deref(),
            is_timed: orders.is_timed,
        });
        match self.worker.ask_patiently(&Request::Resume(orders), protocol::HASHING_FACTOR)?.0 {
            Reply::Paused { place, is_after, run, functions } => Ok(Stop::Paused(Pause {
                position: self.author(place).step().ok_or_else(Fault::out_of_turn)?,
                is_after,
                run,
                functions: functions.into_iter().map(String::from).collect(),
            })),
            Reply::Followed { sites, courses } => Ok(Stop::Ended(self.outcome(sites, courses))),
            _ => Err(Fault::out_of_turn()),
        }
    }

    /// Runs to the end, and calls `visit` at each pause.
    pub fn finish_visiting(
        &mut self,
        orders: &Orders,
        mut visit: impl FnMut(&mut Self, Pause) -> Result<(), Fault>,
    ) -> Result<Outcome, Fault> {
        let mut orders = Some(orders);
        loop {
            match self.resume(orders.take())? {
                Stop::Paused(pause) => visit(self, pause)?,
                Stop::Ended(outcome) => return Ok(outcome),
            }
        }
    }

    pub fn finish(&mut self, orders: &Orders) -> Result<Outcome, Fault> {
        self.finish_visiting(orders, |_, _| Ok(()))
    }

    /// Verifies and weighs those of the functions that are defined now.
    pub fn weigh(&mut self, functions: &[&str]) -> Result<BTreeMap<String, Weight>, Fault> {
        Ok(self.weights(&Request::Weigh(functions))?.into_iter().collect())
    }

    /// A module with those of the functions that are defined now. It need not declare what they use.
    pub fn excerpt(&mut self, functions: &[&str]) -> Result<String, Fault> {
        Ok(into_text(self.worker.ask(&Request::Excerpt(functions))?.1))
    }

    /// Those of some function pipelines that would make a function better now. Callees are left out of its cost.
    /// Passes may add to the module, so the run can go otherwise from here on.
    pub fn improvers(&mut self, function: &str, pipelines: &[&str]) -> Result<Vec<String>, Fault> {
        let mut weights = self.weights(&Request::Try { function, pipelines })?.into_iter();
        let Some((_, now)) = weights.next() else { return Ok(Vec::new()) };
        Ok(weights.filter(|(_, after)| after.against(now) == Verdict::Better).map(|(name, _)| name).collect())
    }

    fn weights(&mut self, request: &Request) -> Result<Vec<(String, Weight)>, Fault> {
        let (Reply::Weights(weights), _) = self.worker.ask(request)? else {
            return Err(Fault::out_of_turn());
        };
        Ok(weights.into_iter().map(|(name, size, cost)| (name.into(), Weight { size, cost })).collect())
    }

    fn author(&self, place: usize) -> Author {
        self.authors.get(place).copied().unwrap_or(Author::Adaptor)
    }

    fn outcome(&self, sites: Vec<protocol::Site>, courses: Vec<protocol::Course>) -> Outcome {
        let step = |(place, site): (usize, protocol::Site)| {
            let protocol::Site { is_required, turns, idle_turns, nanoseconds } = site;
            let time = Duration::from_nanos(nanoseconds);
            Some((self.author(place).step()?, Activity { is_required, turns, idle_turns, time }))
        };
        let mark = |protocol::Mark { place, is_listed, run, form }| Mark {
            author: if is_listed { self.author(place) } else { Author::Adaptor },
            run,
            form,
        };
        let course = |protocol::Course { function, marks, end }| {
            (function.into(), Course { marks: marks.into_iter().map(mark).collect(), end })
        };
        Outcome {
            steps: sites.into_iter().enumerate().filter_map(step).collect(),
            courses: courses.into_iter().map(course).collect(),
        }
    }
}

impl Orders {
    pub const ALWAYS: u64 = u64::MAX;

    /// For a run of which only the end matters. It is faster, as no function gets a mark.
    pub fn blind() -> Self {
        Self { functions: Some(Vec::new()), ..Self::default() }
    }

    fn turns_of(&self, step: Option<Position>) -> protocol::Turns {
        let turns = |counts: &BTreeMap<Position, u64>| counts.get(&step?).copied();
        protocol::Turns {
            skips_until: turns(&self.skips).unwrap_or(0),
            pauses_before_from: turns(&self.pauses_before).unwrap_or(Self::ALWAYS),
            pauses_after_from: if step.is_some_and(|it| self.pauses_after.contains(&it)) {
                0
            } else {
                Self::ALWAYS
            },
        }
    }
}

impl Outcome {
    /// One that never had a body has no mark and no end.
    pub fn course(&self, function: &str) -> &Course {
        static NONE: Course = Course { marks: Vec::new(), end: None };
        self.courses.get(function).unwrap_or(&NONE)
    }
}

impl Mark {
    pub fn new(author: Author, form: u64) -> Self {
        Self { author, run: 0, form }
    }
}

impl Weight {
    /// Costs within this share of one another count as equal.
    pub const TOLERANCE: f64 = 0.001;

    /// Better if size or cost is lower than the other's, and neither is higher.
    pub fn against(self, other: Self) -> Verdict {
        let is_close = (self.cost - other.cost).abs() <= Self::TOLERANCE * self.cost.max(other.cost);
        let cost = if is_close { Ordering::Equal } else { self.cost.total_cmp(&other.cost) };
        match (self.size.cmp(&other.size), cost) {
            (Ordering::Equal, Ordering::Equal) => Verdict::Even,
            (Ordering::Less, Ordering::Greater) | (Ordering::Greater, Ordering::Less) => Verdict::Trade,
            (Ordering::Less, _) | (_, Ordering::Less) => Verdict::Better,
            _ => Verdict::Worse,
        }
    }
}
