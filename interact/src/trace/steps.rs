//! A full trace: each step with its edits, and totals for each pass of the pipeline.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use passmap_differ::{Explanation, Row, SymbolDiff, diff_recorded_functions};
use passmap_ir::Function;
use passmap_llvm::{FaultKind, Opt, Pipeline};
use passmap_support::{Progress, suggest};
use rayon::prelude::*;
use serde::{Serialize, Serializer};

use super::globals::is_global;
use super::history::{Calls, Transition};
use super::outline::{FunctionOutline, Outline};
use super::plan::Plan;
use super::record::{Budget, Recording, Run};
use super::{Error, Extent, stop_message, undo};

const LOG_BUDGET: Budget = Budget { exact: 20_000, most: 100_000_000 };

/// Unchanged lines around each edit.
const CONTEXT: usize = 2;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The functions to follow, by their plain names or as the IR spells them; none stands for all.
    pub functions: Vec<String>,
    /// Insists on [`Trace::exact`] without the probe too, whatever it costs.
    pub exact: bool,
    /// Fills [`PassRun::rows`].
    pub rows: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Trace {
    pub llvm: String,
    /// What `opt` was given, its plugins too.
    pub flags: Vec<String>,
    pub pipeline: String,
    /// Whether every change was seen at its own step, those to metadata and to the attributes of calls too.
    pub exact: bool,
    pub distance: usize,
    /// In the order in which they ran.
    pub steps: Vec<PassRun>,
    /// The passes of the pipeline that changed something, in its order.
    pub passes: Vec<PassTotal>,
    /// How many passes the pipeline has, spelt out.
    pub length: usize,
    pub functions: Vec<FunctionTotal>,
    /// Why the pipeline ended early. The steps are those before.
    pub failure: Option<Failure>,
    #[serde(skip)]
    pub outline: Outline,
}

/// What one run of one pass did to one function.
#[derive(Clone, Debug, Serialize)]
pub struct PassRun {
    /// From 1.
    pub number: usize,
    pub pass: String,
    /// Among the passes of the pipeline, from 0. A pass that it does not list has its neighbour's.
    pub position: usize,
    pub listed: bool,
    /// `None` for the rest of the module: globals and declarations.
    pub function: Option<String>,
    pub distance: usize,
    #[serde(flatten, serialize_with = "explained")]
    pub explanation: Explanation,
    /// The function's IR instructions.
    pub size_before: u32,
    pub size_after: u32,
    /// Later passes whose edits are among these, as `opt` printed nothing in between.
    pub with: Vec<String>,
    /// The numbers of the steps that between them took back every edit of this one.
    pub undone_by: Vec<usize>,
    #[serde(skip)]
    pub rows: Vec<Row>,
}

/// The steps of one pass at one position.
#[derive(Clone, Debug, Default, Serialize)]
pub struct PassTotal {
    pub pass: String,
    pub position: usize,
    pub listed: bool,
    /// With its parameters.
    pub text: String,
    pub adaptors: Vec<String>,
    pub functions: usize,
    pub steps: usize,
    pub undone: usize,
    pub distance: usize,
    pub size_change: i64,
    #[serde(flatten, serialize_with = "explained")]
    pub explanation: Explanation,
}

#[derive(Clone, Debug, Serialize)]
pub struct FunctionTotal {
    pub name: String,
    pub steps: usize,
    pub distance: usize,
    /// 0 where it is not defined.
    pub size_before: u32,
    pub size_after: u32,
}

#[derive(Clone, Debug, Serialize)]
pub struct Failure {
    pub kind: FaultKind,
    pub pass: Option<String>,
    pub function: Option<String>,
    pub message: String,
}

/// The steps of one pass that were undone, last of all by one other.
#[derive(Clone, Debug)]
pub struct Undoing<'a> {
    pub pass: &'a str,
    pub by: &'a str,
    pub steps: usize,
    pub distance: usize,
}

/// Traces a nested pipeline on a module, which is bitcode or text.
pub fn trace(
    opt: &Opt,
    pipeline: &Pipeline,
    module: &[u8],
    options: &Options,
    progress: &dyn Progress,
) -> Result<Trace, Error> {
    let extent = Extent::of(opt, module)?;
    let options = Options { functions: extent.plain_names(&options.functions), ..options.clone() };
    trace_at(opt, &Plan::new(opt, pipeline)?, module, &extent, &options, progress).and_then(|trace| {
        // A function that the input lacks may still be made by a pass.
        match options.functions.iter().find(|name| !trace.outline.functions.contains_key(*name)) {
            Some(name) => Err(unknown_function(name, &extent.functions)),
            None => Ok(trace),
        }
    })
}

pub(super) fn unknown_function(name: &str, defined: &[String]) -> Error {
    let shown = Vec::from_iter(defined.iter().map(|it| passmap_ir::demangled(it)));
    let contains = || shown.iter().map(|it| &**it).find(|whole| whole.contains(name));
    let nearest = suggest(name, defined.iter().map(String::as_str)).map(passmap_ir::demangled);
    let nearest = nearest.map(String::from).or_else(|| contains().map(str::to_owned));
    Error::UnknownFunction { name: name.to_owned(), nearest }
}

/// As [`trace`], with plain names, which need not be of any function.
pub(super) fn trace_at(
    opt: &Opt,
    plan: &Plan,
    module: &[u8],
    extent: &Extent,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Trace, Error> {
    progress.stage("running the pipeline", 1);
    let budget = if options.exact { Budget { exact: u64::MAX, ..LOG_BUDGET } } else { LOG_BUDGET };
    let recording = Recording::new(opt, plan, module, extent, &options.functions, budget)?;
    let calls = recording.calls()?;
    progress.stage("comparing steps", recording.snapshots.len() as u64);
    let followed = Vec::from_iter(recording.snapshots.keys()).into_par_iter().with_max_len(1).map(|name| {
        let followed = follow(&recording, name, &calls, options);
        progress.advance(1);
        followed.map(|(outline, drafts)| ((name.clone(), outline), drafts))
    });
    let (functions, drafts): (BTreeMap<_, _>, Vec<_>) =
        followed.collect::<Result<Vec<_>, _>>()?.into_iter().unzip();
    let steps = number(drafts.into_iter().flatten().chain(global_steps(&recording, options)?).collect());
    let failure = recording.stop.as_ref().map(|stop| Failure {
        kind: stop.fault.kind,
        pass: stop.during.as_ref().map(|run| run.place.pass.clone()),
        function: stop.during.as_ref().and_then(|run| run.functions.first().cloned()),
        message: stop_message(stop),
    });
    Ok(Trace {
        llvm: opt.toolchain().version().to_owned(),
        flags: opt.arguments(),
        pipeline: plan.text.clone(),
        exact: recording.exact && recording.is_complete,
        distance: steps.iter().map(|step| step.distance).sum(),
        passes: pass_totals(plan, &steps),
        length: plan.slots.len(),
        functions: functions.iter().map(function_total).collect(),
        steps,
        failure,
        outline: Outline { pipeline: plan.expanded.to_string(), functions },
    })
}

impl Trace {
    pub fn steps_of<'a>(&'a self, function: &'a str) -> impl Iterator<Item = &'a PassRun> {
        self.steps.iter().filter(move |step| step.function.as_deref() == Some(function))
    }

    /// Wasted work, the most edits first.
    pub fn undoings(&self) -> Vec<Undoing<'_>> {
        let mut groups = BTreeMap::new();
        for step in &self.steps {
            let Some(last) = step.undone_by.last().and_then(|number| self.steps.get(number - 1)) else {
                continue;
            };
            let (pass, by) = (step.pass.as_str(), last.pass.as_str());
            let group = groups.entry((pass, by)).or_insert(Undoing { pass, by, steps: 0, distance: 0 });
            group.steps += 1;
            group.distance += step.distance;
        }
        let mut groups: Vec<Undoing> = groups.into_values().collect();
        groups.sort_by_key(|group| std::cmp::Reverse(group.distance));
        groups
    }
}

/// A step that has no number yet: `step.undone_by` holds the numbers of runs.
struct Draft {
    run: usize,
    step: PassRun,
}

fn follow(
    recording: &Recording,
    name: &str,
    calls: &Calls,
    options: &Options,
) -> Result<(FunctionOutline, Vec<Draft>), Error> {
    let history = recording.history(name, calls)?;
    let diffs: Vec<SymbolDiff> = history.steps.iter().filter_map(symbol_diff).collect();
    let drafts =
        history.steps.iter().zip(&diffs).zip(undo::undoers(&diffs)).map(|((transition, diff), undoers)| {
            let mut draft = draft(recording, transition.run, std::slice::from_ref(diff), options);
            let with: BTreeSet<&String> = transition.with.iter().map(|run| &run.place.pass).collect();
            draft.step.with = with.into_iter().filter(|pass| **pass != draft.step.pass).cloned().collect();
            draft.step.function = Some(name.to_owned());
            draft.step.size_before = size_of(&transition.before);
            draft.step.size_after = size_of(&transition.after);
            draft.step.undone_by = undoers.into_iter().map(|index| history.steps[index].run.number).collect();
            draft
        });
    let drafts = drafts.collect();
    Ok((FunctionOutline::new(name, &history, diffs.iter().map(SymbolDiff::distance), calls), drafts))
}

fn size_of(function: &Option<Arc<Function>>) -> u32 {
    function.as_ref().map_or(0, |function| function.instruction_count() as u32)
}

/// A transition has a function on at least one side.
fn symbol_diff(transition: &Transition) -> Option<SymbolDiff> {
    Some(match (transition.before.as_ref().map(Arc::clone), transition.after.as_ref().map(Arc::clone)) {
        (Some(before), Some(after)) => {
            SymbolDiff::Changed { diff: diff_recorded_functions(&before, &after), before, after }
        }
        (Some(before), None) => SymbolDiff::Removed(before),
        (None, after) => SymbolDiff::Added(after?),
    })
}

/// What passes did outside the bodies of functions.
fn global_steps(recording: &Recording, options: &Options) -> Result<Vec<Draft>, Error> {
    let mut drafts = Vec::new();
    for run in recording.changes.values() {
        let mut symbols = recording.module_edits(run)?;
        symbols.retain(is_global);
        drafts.extend((!symbols.is_empty()).then(|| draft(recording, run, &symbols, options)));
    }
    Ok(drafts)
}

fn draft(recording: &Recording, run: &Run, diffs: &[SymbolDiff], options: &Options) -> Draft {
    let mut explanation = Explanation::default();
    diffs
        .iter()
        .for_each(|diff| explanation.add(&diff.explain_knowing(&|callee| recording.had_body(callee))));
    let step = PassRun {
        number: 0,
        pass: run.place.pass.clone(),
        position: run.place.position.index(),
        listed: run.place.listed,
        function: None,
        distance: diffs.iter().map(SymbolDiff::distance).sum(),
        explanation,
        size_before: 0,
        size_after: 0,
        with: Vec::new(),
        undone_by: Vec::new(),
        rows: diffs.iter().filter(|_| options.rows).flat_map(|diff| diff.rows(CONTEXT)).collect(),
    };
    Draft { run: run.number, step }
}

fn number(mut drafts: Vec<Draft>) -> Vec<PassRun> {
    drafts.sort_by_key(|draft| draft.run);
    let numbers: BTreeMap<_, _> =
        drafts.iter().map(|it| (it.run, it.step.function.clone())).zip(1..).collect();
    let numbered = |(Draft { step, .. }, number)| {
        let undone_by = step.undone_by.iter().filter_map(|&run| numbers.get(&(run, step.function.clone())));
        PassRun { number, undone_by: undone_by.copied().collect(), ..step }
    };
    drafts.into_iter().zip(1..).map(numbered).collect()
}

fn pass_totals(plan: &Plan, steps: &[PassRun]) -> Vec<PassTotal> {
    let mut groups = BTreeMap::<_, Vec<&PassRun>>::new();
    for step in steps {
        let turn = super::plan::turn((!step.listed).then_some(step.pass.as_str()));
        groups.entry((step.position, turn, &step.pass)).or_default().push(step);
    }
    let total = |steps: Vec<&PassRun>| {
        let PassRun { pass, position, listed, .. } = steps[0];
        let slot = plan.slots.get(*position);
        let mut explanation = Explanation::default();
        steps.iter().for_each(|step| explanation.add(&step.explanation));
        PassTotal {
            pass: pass.clone(),
            position: *position,
            listed: *listed,
            text: slot.filter(|_| *listed).map_or_else(|| pass.clone(), |slot| slot.pass.head()),
            adaptors: slot.map(|slot| slot.adaptors.clone()).unwrap_or_default(),
            functions: steps.iter().filter_map(|step| step.function.as_ref()).collect::<BTreeSet<_>>().len(),
            steps: steps.len(),
            undone: steps.iter().filter(|step| !step.undone_by.is_empty()).count(),
            distance: steps.iter().map(|step| step.distance).sum(),
            size_change: steps
                .iter()
                .map(|step| i64::from(step.size_after) - i64::from(step.size_before))
                .sum(),
            explanation,
        }
    };
    groups.into_values().map(total).collect()
}

fn function_total((name, outline): (&String, &FunctionOutline)) -> FunctionTotal {
    FunctionTotal {
        name: name.clone(),
        steps: outline.marks.len(),
        distance: outline.marks.iter().map(|mark| mark.distance as usize).sum(),
        size_before: outline.start.size,
        size_after: outline.end().size,
    }
}

fn explained<S: Serializer>(explanation: &Explanation, serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Explained {
        summary: String,
        kinds: BTreeMap<&'static str, usize>,
    }
    let kinds = explanation.iter().map(|(change, tally)| (change.name(), tally.count)).collect();
    Explained { summary: explanation.to_string(), kinds }.serialize(serializer)
}
