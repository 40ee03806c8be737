//! A pipeline in mid-run, inside the probe: it can be paused, forked, told to skip steps, and asked about its functions.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::journal::Journal;
use crate::opt::into_text;
use crate::probe::Worker;
use crate::probe::protocol::{self, Charge, Reply, Request};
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
    /// After each run that changed a function, those of added passes and of adaptors too.
    pub pauses_at_each_change: bool,
    /// Until the run first comes to this step, or to a pass added just before it, only required passes run. No
    /// edit may lie before it.
    pub starts_at: Position,
    /// Only these get marks and cause pauses; `None` for all.
    pub functions: Option<Vec<String>>,
    pub is_timed: bool,
    /// For [`Run::journal`]. Give it from the start.
    pub keeps_journal: bool,
    /// As `-opt-bisect-limit`.
    pub last_run: Option<u64>,
    /// From the first pass on an SCC, optional steps skip all other functions. That is faster, and these may end
    /// otherwise for it.
    pub needed: Option<Vec<String>>,
    /// It pauses after each run that takes a function from one of these forms to any other.
    pub familiar_forms: Vec<u64>,
}

#[derive(Debug)]
pub enum Stop {
    Paused(Pause),
    Ended(Outcome),
}

#[derive(Debug)]
#[non_exhaustive]
pub struct Pause {
    pub author: Author,
    /// Of the step, or else of the last one before the pass.
    pub position: Position,
    pub is_after: bool,
    /// See [`Mark::run`].
    pub run: u64,
    /// Those that the step is about to run on, or has changed.
    pub functions: Vec<String>,
    /// Of each of them.
    pub forms: Vec<u64>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    pub steps: BTreeMap<Position, Activity>,
    /// The [`Activity::time`] of all added passes.
    pub added_time: Duration,
    /// Of each function that has a name and ever had a body.
    pub courses: BTreeMap<String, Course>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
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

/// The forms that a function took. A form is a hash, which can be compared among runs of one `opt` on one module.
/// Functions of one form are equivalent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Course {
    pub marks: Vec<Mark>,
    /// `None` if the pipeline deleted it.
    pub end: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mark {
    pub author: Author,
    /// The `-opt-bisect-limit` that stops just after it, unless the pass is a required one.
    pub run: u64,
    pub form: u64,
    pub size: u64,
}

/// A function, or a copy of it after a pipeline.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Weighed {
    pub name: String,
    pub weight: Weight,
    pub form: u64,
    /// The functions with bodies that it calls.
    callees: Vec<Charge>,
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
            pauses_at_each_change: orders.pauses_at_each_change,
            starts_at: orders.starts_at.index(),
            keeps_journal: orders.keeps_journal,
            last_run: orders.last_run.unwrap_or(u64::MAX),
            needed: orders.needed.as_deref(),
            familiar_forms: &orders.familiar_forms,
        });
        match self.worker.ask_patiently(&Request::Resume(orders), protocol::HASHING_FACTOR)?.0 {
            Reply::Paused { place, is_listed, is_after, run, functions } => {
                let author = if is_listed { self.author(place) } else { Author::Adaptor };
                let position = (0..=place).rev().find_map(|it| self.author(it).step()).unwrap_or_default();
                let (functions, forms) =
                    functions.into_iter().map(|(name, form)| (String::from(name), form)).unzip();
                Ok(Stop::Paused(Pause { author, position, is_after, run, functions, forms }))
            }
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

    /// Of a run that has ended, under orders to keep one.
    pub fn journal(&mut self) -> Result<Journal, Fault> {
        match self.worker.ask(&Request::Journal)?.0 {
            Reply::Journal(journal) => Ok(journal.into()),
            _ => Err(Fault::out_of_turn()),
        }
    }

    /// Verifies and prints the module.
    pub fn text(&mut self) -> Result<String, Fault> {
        Ok(into_text(self.worker.ask(&Request::Print(protocol::Form::Text))?.1))
    }

    /// Verifies and weighs those of the functions that are defined now.
    pub fn weigh(&mut self, functions: &[&str]) -> Result<BTreeMap<String, Weight>, Fault> {
        Ok(self.weights(&Request::Weigh(functions))?.into_iter().map(|it| (it.name, it.weight)).collect())
    }

    /// As [`Self::weigh`], in a form that [`Self::reweigh`] can compare with.
    pub fn weigh_with_callees(&mut self, functions: &[&str]) -> Result<BTreeMap<String, Weighed>, Fault> {
        Ok(self.weights(&Request::Weigh(functions))?.into_iter().map(|it| (it.name.clone(), it)).collect())
    }

    /// Verifies and weighs those of the functions that are defined now, with each callee charged what it was before.
    /// The cost then differs by what the function itself does. A callee that it did not have is charged nothing.
    pub fn reweigh(&mut self, before: &[&Weighed]) -> Result<BTreeMap<String, Weighed>, Fault> {
        let charged = Vec::from_iter(before.iter().map(|it| (it.name.as_str(), &it.callees[..])));
        Ok(self.weights(&Request::Reweigh(&charged))?.into_iter().map(|it| (it.name.clone(), it)).collect())
    }

    /// The bitcode of a module that defines only those of the functions that are defined now, and declares what
    /// they call. The first of them becomes external.
    pub fn isolate(&mut self, functions: &[&str]) -> Result<Vec<u8>, Fault> {
        Ok(self.worker.ask(&Request::Isolate(functions))?.1)
    }

    /// A module with those of the functions that are defined now. It need not declare what they use.
    pub fn excerpt(&mut self, functions: &[&str]) -> Result<String, Fault> {
        Ok(into_text(self.worker.ask(&Request::Excerpt(functions))?.1))
    }

    /// A function as it is now, and then a copy of it after each of some function pipelines that changes it, named
    /// by that pipeline. Callees are left out of the costs, and copies' forms compare only with one another.
    /// Passes may add to the module, so the run can go otherwise from here on.
    pub fn try_passes(&mut self, function: &str, pipelines: &[&str]) -> Result<Vec<Weighed>, Fault> {
        self.weights(&Request::Try { function, pipelines })
    }

    /// Those of [`Self::try_passes`] that would make the function better.
    pub fn improvers(&mut self, function: &str, pipelines: &[&str]) -> Result<Vec<String>, Fault> {
        let mut weights = self.try_passes(function, pipelines)?.into_iter();
        let Some(now) = weights.next() else { return Ok(Vec::new()) };
        Ok(weights.filter(|it| it.weight.against(now.weight) == Verdict::Better).map(|it| it.name).collect())
    }

    fn weights(&mut self, request: &Request) -> Result<Vec<Weighed>, Fault> {
        let (Reply::Weights(weights), _) = self.worker.ask(request)? else {
            return Err(Fault::out_of_turn());
        };
        let charge =
            |(name, cost, has_loop): (protocol::Name, _, _)| Charge { callee: name.into(), cost, has_loop };
        let weighed = |protocol::Weighed { name, size, cost, form, callees }| Weighed {
            name: name.into(),
            weight: Weight { size, cost },
            form,
            callees: callees.into_iter().map(charge).collect(),
        };
        Ok(weights.into_iter().map(weighed).collect())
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
        let mark = |protocol::Mark { place, is_listed, run, form, size }| Mark {
            author: if is_listed { self.author(place) } else { Author::Adaptor },
            run,
            form,
            size,
        };
        let course = |protocol::Course { function, marks, end }| {
            (function.into(), Course { marks: marks.into_iter().map(mark).collect(), end })
        };
        let added = sites.iter().enumerate().filter(|(place, _)| self.author(*place) == Author::Added);
        Outcome {
            added_time: Duration::from_nanos(added.map(|(_, site)| site.nanoseconds).sum()),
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
        Self { author, run: 0, form, size: 0 }
    }
}

impl Weighed {
    /// Whether it calls a function with a body that the other does not, as when less is inlined.
    pub fn has_new_callee(&self, other: &Self) -> bool {
        self.callees.iter().any(|own| other.callees.iter().all(|known| known.callee != own.callee))
    }
}

impl Weight {
    /// Costs within this share of one another count as equal.
    pub const TOLERANCE: f64 = 0.001;

    pub fn new(size: u64, cost: f64) -> Self {
        Self { size, cost }
    }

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
