//! Shortens a pipeline for as long as its output stays equivalent, or it fails in the same way.
//!
//! It starts from the passes that a trace saw change something, removes runs of passes that halve in
//! length until no single one can go, and then drops the parameters and adaptors that make no difference.
//! Trials run in parallel, but the first that succeeds in order is taken, so the result is always the same.

use std::collections::BTreeSet;

use passmap_llvm::{Element, Fault, FaultKind, Opt, OptSettings, Pipeline, Position};
use passmap_support::Progress;
use rayon::prelude::*;
use serde::Serialize;

use super::plan::Plan;
use super::record::{Budget, Recording};
use super::steps::unknown_function;
use super::{Error, Extent};

/// Passes that change no IR themselves, but what later passes know.
const BOOKKEEPING: [&str; 3] = ["require", "invalidate", "recompute-globalsaa"];

/// Without it, `instcombine` aborts on input that it has not seen yet.
const KEPT_PARAMETER: &str = "no-verify-fixpoint";

/// Past this work, a log costs more than the trials that it saves.
pub(super) const LOG_BUDGET: Budget = Budget { exact: 0, most: 10_000_000 };

#[derive(Clone, Debug, Serialize)]
pub struct Minimized {
    /// Text for `opt -passes=`.
    pub pipeline: String,
    /// What `opt` needs besides, to stand in for settings that pipeline text cannot hold.
    pub flags: Vec<String>,
    pub passes: usize,
    pub original_passes: usize,
    /// False if the pipeline spelt out does not repeat the original, which `pipeline` then is.
    pub spelt_out: bool,
}

/// The shortest pipeline found that leaves `functions`, or without any the whole module, equivalent.
pub fn minimize(
    opt: &Opt,
    pipeline: &Pipeline,
    module: &[u8],
    functions: &[String],
    progress: &dyn Progress,
) -> Result<Minimized, Error> {
    progress.stage("running the pipeline", 1);
    let extent = Extent::of(opt, module)?;
    let functions = &extent.plain_names(functions);
    let output = super::parse(opt.text(module, &pipeline.to_string())?)?;
    if let Some(name) = functions.iter().find(|name| output.function(name).is_none()) {
        let is_deleted = extent.functions.contains(name);
        return Err(if is_deleted {
            Error::Deleted(name.clone())
        } else {
            unknown_function(name, &extent.functions)
        });
    }
    let goal = Goal { module, wanted: Wanted::Output(functions, fingerprints(&output, functions)) };
    let expanded = opt.spell_out(pipeline)?;
    let parts = active_parts(opt, pipeline, &expanded, module, &extent)?;
    search(opt, pipeline, parts, &goal, progress)
}

/// The shortest pipeline found that fails as this one does; `None` if this one neither crashes nor leaves
/// invalid IR.
pub fn minimize_failure(
    opt: &Opt,
    pipeline: &Pipeline,
    module: &[u8],
    progress: &dyn Progress,
) -> Result<Option<Minimized>, Error> {
    let Some(symptom) = symptom(opt, pipeline, module) else { return Ok(None) };
    let goal = Goal { module, wanted: Wanted::Failure(symptom) };
    search(opt, pipeline, Vec::new(), &goal, progress).map(Some)
}

/// Shortens the first of `starts` that meets the goal, or else the whole pipeline, spelt out.
fn search(
    opt: &Opt,
    pipeline: &Pipeline,
    mut starts: Vec<Pipeline>,
    goal: &Goal,
    progress: &dyn Progress,
) -> Result<Minimized, Error> {
    let steps = opt.steps(pipeline)?;
    let original_passes = steps.spelt_out().leaves().len();
    starts.push(steps.spelt_out().clone());
    let stand_ins = Vec::from_iter(steps.flags().iter().map(String::as_str));
    for flags in [&[][..]].into_iter().chain((!stand_ins.is_empty()).then_some(&stand_ins[..])) {
        let Some(flagged) = with_flags(opt, flags) else { continue };
        let Some(start) = starts.iter().find(|start| goal.is_met(&flagged, start)) else { continue };
        let shortest = goal.shorten(&flagged, start.clone(), progress);
        let flags = goal.needed_flags(opt, flags, &shortest);
        let passes = shortest.leaves().len();
        let pipeline = if passes == 0 { "verify".to_owned() } else { shortest.to_string() };
        return Ok(Minimized { pipeline, flags, passes, original_passes, spelt_out: true });
    }
    let (pipeline, flags) = (pipeline.to_string(), Vec::new());
    Ok(Minimized { pipeline, flags, passes: original_passes, original_passes, spelt_out: false })
}

/// The passes that changed something, without and with the bookkeeping between them.
fn active_parts(
    opt: &Opt,
    pipeline: &Pipeline,
    expanded: &Pipeline,
    module: &[u8],
    extent: &Extent,
) -> Result<Vec<Pipeline>, Error> {
    let recording = match Recording::new(opt, &Plan::new(opt, pipeline)?, module, extent, &[], LOG_BUDGET) {
        Err(Error::TooLarge { .. }) => return Ok(Vec::new()),
        recording => recording?,
    };
    let active: BTreeSet<Position> = recording.changes.values().map(|run| run.place.position).collect();
    let is_bookkeeping = |pass: &Element| BOOKKEEPING.contains(&pass.name.as_str());
    Ok([false, true]
        .map(|wider| expanded.keeping(|at, pass| active.contains(&at) || wider && is_bookkeeping(pass)))
        .into())
}

/// `None` where this LLVM lacks a flag, or the user has set it.
fn with_flags(opt: &Opt, flags: &[&str]) -> Option<Opt> {
    if flags.is_empty() {
        return Some(opt.clone());
    }
    let flags = flags.iter().map(|&flag| flag.to_owned()).chain(opt.settings().flags.clone()).collect();
    Opt::new(opt.toolchain().clone(), OptSettings { flags, ..opt.settings().clone() }).ok()
}

struct Goal<'a> {
    module: &'a [u8],
    wanted: Wanted<'a>,
}

enum Wanted<'a> {
    /// These functions, or without any the whole module, with these fingerprints.
    Output(&'a [String], Vec<Option<u128>>),
    Failure(Symptom),
}

/// How a run failed, and the last line that LLVM wrote, without the numbers that fewer passes would change.
pub(super) type Symptom = (FaultKind, String);

/// Asks `opt` itself, as that is where the user will repeat the failure.
pub(super) fn symptom(opt: &Opt, pipeline: &Pipeline, module: &[u8]) -> Option<Symptom> {
    let Fault { kind, message } = opt.text(module, &pipeline.to_string()).err()?;
    let last_line = message.lines().next_back().unwrap_or_default().replace(|c: char| c.is_ascii_digit(), "");
    matches!(kind, FaultKind::Crash | FaultKind::InvalidIr).then_some((kind, last_line))
}

impl Goal<'_> {
    fn is_met(&self, opt: &Opt, pipeline: &Pipeline) -> bool {
        match &self.wanted {
            Wanted::Output(functions, wanted) => {
                let text = opt.session(self.module).text(&pipeline.to_string());
                let output = text.ok().and_then(|text| passmap_ir::parse(text).ok());
                output.is_some_and(|output| fingerprints(&output, functions) == *wanted)
            }
            Wanted::Failure(wanted) => symptom(opt, pipeline, self.module).as_ref() == Some(wanted),
        }
    }

    fn shorten(&self, opt: &Opt, mut pipeline: Pipeline, progress: &dyn Progress) -> Pipeline {
        let mut length = (pipeline.leaves().len() / 4).max(1);
        loop {
            let before = pipeline.clone();
            progress.stage(
                &format!("removing passes, {length} at a time"),
                removals(&pipeline, length).len() as u64,
            );
            pipeline = self.descend(opt, pipeline, |current| removals(current, length), progress);
            if length == 1 {
                progress.stage("removing parameters", simplifications(&pipeline).len() as u64);
                pipeline = self.descend(opt, pipeline, simplifications, progress);
                if pipeline == before {
                    return pipeline;
                }
            }
            length = (length / 2).max(1);
        }
    }

    /// Goes once through the variants, moving to each that still meets the goal.
    fn descend(
        &self,
        opt: &Opt,
        mut pipeline: Pipeline,
        variants: impl Fn(&Pipeline) -> Vec<Pipeline>,
        progress: &dyn Progress,
    ) -> Pipeline {
        let mut tried = 0;
        loop {
            let batch: Vec<_> =
                variants(&pipeline).into_iter().skip(tried).take(rayon::current_num_threads()).collect();
            if batch.is_empty() {
                return pipeline;
            }
            let success = batch.par_iter().position_first(|variant| self.is_met(opt, variant));
            progress.advance(success.map_or(batch.len(), |index| index + 1) as u64);
            tried += success.unwrap_or(batch.len());
            pipeline = success.map_or(pipeline, |index| batch[index].clone());
        }
    }

    fn needed_flags(&self, opt: &Opt, flags: &[&str], pipeline: &Pipeline) -> Vec<String> {
        let mut needed = flags.to_vec();
        for flag in flags {
            let fewer: Vec<&str> = needed.iter().copied().filter(|other| other != flag).collect();
            if with_flags(opt, &fewer).is_some_and(|opt| self.is_met(&opt, pipeline)) {
                needed = fewer;
            }
        }
        needed.into_iter().map(str::to_owned).collect()
    }
}

fn fingerprints(module: &passmap_ir::Module, functions: &[String]) -> Vec<Option<u128>> {
    if functions.is_empty() {
        return vec![Some(module.fingerprint())];
    }
    functions.iter().map(|name| module.function(name).map(|function| function.fingerprint())).collect()
}

fn removals(pipeline: &Pipeline, length: usize) -> Vec<Pipeline> {
    let runs = pipeline.leaves().len().div_ceil(length);
    (0..runs).map(|run| pipeline.keeping(|position, _| position.index() / length != run)).collect()
}

/// Every pipeline with the same passes that is one step simpler.
fn simplifications(pipeline: &Pipeline) -> Vec<Pipeline> {
    let mut found = Vec::new();
    for (index, element) in pipeline.0.iter().enumerate() {
        let mut replace = |count: usize, with: Vec<Element>| {
            found.push(Pipeline([&pipeline.0[..index], &with, &pipeline.0[index + count..]].concat()));
        };
        let kept = element.parameters.iter().flat_map(|all| all.split(';')).find(|it| *it == KEPT_PARAMETER);
        if element.parameters.as_deref() != kept
            && !["require", "invalidate", "devirt"].contains(&&*element.name)
        {
            replace(1, vec![Element { parameters: kept.map(str::to_owned), ..element.clone() }]);
        }
        let Some(inner) = &element.inner else { continue };
        let only_functions = inner.0.iter().all(|it| it.name == "function");
        if element.name == "devirt" || element.name == "cgscc" && only_functions {
            replace(1, inner.0.clone());
        }
        let next = pipeline.0.get(index + 1).filter(|next| next.name == element.name);
        if let Some(more) = next.and_then(|next| next.inner.as_ref()) {
            replace(2, vec![element.around(Pipeline([&inner.0[..], &more.0].concat()))]);
        }
        simplifications(inner).into_iter().for_each(|simpler| replace(1, vec![element.around(simpler)]));
    }
    found
}
