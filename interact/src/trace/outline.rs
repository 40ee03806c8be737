//! A trace without its IR: small enough to save, and enough to find where two runs diverge.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use passmap_differ::diff_recorded_functions;
use passmap_ir::{Function, Operand, SymbolKind, mix};
use passmap_llvm::{FaultKind, Level, Opt, Position};
use passmap_support::{Cache, Digest, fallback};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::globals::is_global;
use super::history::{Calls, History, Transition};
use super::plan::{Place, Plan};
use super::record::{Budget, Recording};
use super::{Error, Extent, stop_message};

/// What a map spends on tracing one module without the probe.
const LOG_BUDGET: Budget = Budget { exact: 0, most: 10_000_000 };

const HASH_BITS: u32 = 24;
/// Set in the fingerprint of a function that was seen with its metadata and attributes, which then count.
const EXACT: u64 = 1 << (2 * HASH_BITS);

/// What one pipeline did to each function of one module.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    /// The pipeline spelt out. Positions count its leaves from 0.
    pub pipeline: String,
    /// With [`outline`], also the declarations that changed, and all other globals under [`Self::GLOBALS`].
    /// None of those is ever defined.
    pub functions: BTreeMap<String, FunctionOutline>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FunctionOutline {
    /// The functions of the module that it names, and so may have inlined.
    pub calls: Vec<String>,
    pub start: State,
    pub marks: Vec<Mark>,
}

/// A function at one moment. The default stands for one that is not defined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    /// A hash of its structure above a hash of all of it. It is only ever compared with other states of
    /// the same function, so a few bits of each suffice.
    pub fingerprint: u64,
    /// In IR instructions.
    pub size: u32,
}

/// A step that changed a function. It leaves the state as it was if the change does not show in one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub position: usize,
    /// For a loop pass: how many loops its adaptor had finished in this function.
    pub lap: u32,
    /// Whether the pass ran on another SCC: on a callee whose signature it changed, or on a last caller.
    pub outside: bool,
    /// The name of a pass that the pipeline does not list, such as the `lcssa` of a loop adaptor.
    pub unlisted: Option<String>,
    pub after: State,
    pub distance: u32,
}

/// What each step that changed anything did. What a loop adaptor changes before its first pass counts for none.
pub(crate) type Totals = BTreeMap<Position, Total>;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Total {
    pub functions: u64,
    pub distance: u64,
}

/// The outline of `default<O3>` on a module, or a clause that says why there is none.
pub fn outline(opt: &Opt, module: &[u8], cache: &Cache) -> Result<Outline, String> {
    outline_of(opt, "default<O3>", module, cache)
}

/// As [`outline`], of any nested pipeline.
pub(crate) fn outline_of(opt: &Opt, pipeline: &str, module: &[u8], cache: &Cache) -> Result<Outline, String> {
    let key = opt.identity_for(pipeline).and("trace").with(Digest::of_passmap()).and(module);
    // The outer error is the machine's fault, and is not kept.
    let computed = cache.get_or(key, || match compute(opt, pipeline, module) {
        Err(error @ Error::Io(_)) => Err(error.to_string()),
        Err(Error::Failed { kind: FaultKind::Interrupted | FaultKind::Timeout, message }) => Err(message),
        result => Ok(result.map_err(|error| error.to_string())),
    });
    computed?
}

fn compute(opt: &Opt, pipeline: &str, module: &[u8]) -> Result<Outline, Error> {
    let extent = Extent::of(opt, module)?;
    let plan = Plan::new(opt, &passmap_llvm::Pipeline::parse(pipeline)?)?;
    let recording = Recording::new(opt, &plan, module, &extent, &[], LOG_BUDGET)?;
    if let Some(stop) = &recording.stop {
        return Err(Error::Failed { kind: stop.fault.kind, message: stop_message(stop) });
    }
    if !recording.is_complete {
        fallback::report(
            "a pass changed code far from its own unit, so a trace may give that edit to a later step",
        );
    }
    let calls = recording.calls()?;
    let follow = |name: &String| {
        let history = recording.history(name, &calls)?;
        let distances = history.steps.iter().map(|step| match (&step.before, &step.after) {
            (Some(before), Some(after)) => diff_recorded_functions(before, after).distance(),
            _ => 1,
        });
        let runs = history.steps.iter().map(|step| step.run.number).collect();
        Ok(((name.clone(), FunctionOutline::new(name, &history, distances, &calls)), (name.clone(), runs)))
    };
    let followed = Vec::from_iter(recording.snapshots.keys()).into_par_iter().map(follow);
    let (functions, runs) = followed.collect::<Result<Vec<_>, Error>>()?.into_iter().unzip();
    let mut outline = Outline { pipeline: plan.expanded.to_string(), functions };
    outline.mark_other_changes(&recording, runs)?;
    Ok(outline)
}

/// For each function, the number of the run that made each of its marks.
type Runs = BTreeMap<String, Vec<usize>>;

impl Outline {
    /// The entry for the module's variables, aliases, comdats and named metadata. No function has this name.
    pub const GLOBALS: &str = "";

    pub(crate) fn totals(&self) -> Totals {
        let mut totals = Totals::new();
        self.functions.iter().for_each(|(name, function)| function.add_to(&mut totals, name));
        totals
    }

    /// Only the marks that changed the state of a function, which are all that two runs can be compared by.
    pub fn without_other_changes(mut self) -> Self {
        self.functions.retain(|_, function| {
            let mut state = function.start;
            function.marks.retain(|mark| std::mem::replace(&mut state, mark.after) != mark.after);
            function.start.size > 0 || !function.marks.is_empty()
        });
        self
    }

    /// Marks the edits of declarations and globals, and leaves no run that `opt` printed without a mark.
    fn mark_other_changes(&mut self, recording: &Recording, mut runs: Runs) -> Result<(), Error> {
        let marked: BTreeSet<usize> = runs.values().flatten().copied().collect();
        for run in recording.changes.values().filter(|run| run.place.listed) {
            let mut distances = BTreeMap::<String, usize>::new();
            for edit in recording.module_edits(run)? {
                let symbol = edit.symbol();
                let name = if symbol.kind() == SymbolKind::Function { symbol.name() } else { Self::GLOBALS };
                if is_global(&edit) || runs.get(name).is_some_and(|own| !own.contains(&run.number)) {
                    *distances.entry(name.to_owned()).or_default() += edit.distance();
                }
            }
            if distances.is_empty() && !marked.contains(&run.number) {
                let own = run.functions.iter().find(|name| self.functions.contains_key(*name));
                distances.insert(own.map_or(Self::GLOBALS, String::as_str).to_owned(), 0);
            }
            for (name, distance) in distances {
                let numbers = runs.entry(name.clone()).or_default();
                let at = numbers.partition_point(|&number| number < run.number);
                numbers.insert(at, run.number);
                let function = self.functions.entry(name).or_default();
                let (Place { position, lap, .. }, after) = (&run.place, function.state_after(at));
                let mark = Mark {
                    position: position.index(),
                    lap: *lap,
                    after,
                    distance: distance as u32,
                    ..Mark::default()
                };
                function.marks.insert(at, mark);
            }
        }
        Ok(())
    }

    /// Whether the two runs read their functions differently from the start, as two versions of LLVM may, or a
    /// trace that is exact and one that is not.
    pub(super) fn is_spelt_unlike(&self, other: &Self) -> bool {
        let starts = self
            .functions
            .iter()
            .filter_map(|(name, own)| Some((own.start, other.functions.get(name)?.start)));
        starts.filter(|(own, other)| own.size > 0 && other.size > 0).any(|(own, other)| own != other)
    }
}

impl FunctionOutline {
    pub(super) fn new(
        name: &str,
        history: &History,
        distances: impl Iterator<Item = usize>,
        calls: &Calls,
    ) -> Self {
        let mark = |(step, distance): (&Transition, usize)| {
            let place = &step.run.place;
            Mark {
                position: place.position.index(),
                lap: place.lap,
                outside: place.level == Level::Cgscc && !step.run.functions.iter().any(|own| own == name),
                unlisted: (!place.listed).then(|| place.pass.clone()),
                after: State::of(step.after.as_ref(), history.exact),
                distance: distance as u32,
            }
        };
        Self {
            calls: calls.get(name).into_iter().flatten().cloned().collect(),
            start: State::of(history.start.as_ref(), history.exact),
            marks: history.steps.iter().zip(distances).map(mark).collect(),
        }
    }

    pub(crate) fn add_to(&self, totals: &mut Totals, name: &str) {
        let mut counted = BTreeSet::new();
        for mark in self.marks.iter().filter(|mark| mark.unlisted.is_none()) {
            let total = totals.entry(Position::new(mark.position)).or_default();
            total.functions += u64::from(counted.insert(mark.position) && name != Outline::GLOBALS);
            total.distance += u64::from(mark.distance);
        }
    }

    /// Its state after the first `steps` marks.
    pub fn state_after(&self, steps: usize) -> State {
        self.marks[..steps.min(self.marks.len())].last().map_or(self.start, |mark| mark.after)
    }

    pub fn end(&self) -> State {
        self.state_after(self.marks.len())
    }
}

impl State {
    pub(super) fn of(function: Option<&Arc<Function>>, exact: bool) -> Self {
        let cut = |hash: u64| hash >> (u64::BITS - HASH_BITS);
        function.map_or_else(Self::default, |function| Self {
            fingerprint: if exact { EXACT } else { 0 }
                | cut(structure(function)) << HASH_BITS
                | cut(function.fingerprint() as u64),
            size: function.instruction_count() as u32,
        })
    }

    /// Whether the two have the same blocks, opcodes and uses, whatever their types, constants and attributes.
    pub(super) fn is_built_like(self, other: Self) -> bool {
        self.size == other.size && ((self.fingerprint ^ other.fingerprint) & !EXACT) >> HASH_BITS == 0
    }
}

fn structure(function: &Function) -> u64 {
    function.insts().fold(0, |hash, inst| {
        let opcode = function.inst(inst).opcode.name().bytes().map(u64::from);
        let is_local = |operand: &&Operand| !matches!(operand, Operand::Entity(_) | Operand::Constant(_));
        opcode
            .chain(function.operands(inst).iter().filter(is_local).map(|operand| operand.code()))
            .fold(hash, mix)
    })
}
