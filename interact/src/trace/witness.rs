//! A stand-alone module that holds a function as it was just before two runs diverged.

use passmap_ir::Module;
use passmap_llvm::{Level, Opt, Pipeline};
use serde::Serialize;

use super::Error;
use super::diverge::DivergencePoint;
use super::log::{self, Entry, Route, Watch, dump, from_module_header};
use super::outline::{Outline, State};
use super::plan::Plan;
use crate::calls::exporting;

/// Running `pipeline` on `module` repeats the step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct StepWitness {
    pub function: String,
    /// IR text.
    pub module: String,
    pub pipeline: String,
}

/// The witness of a divergence point, as [`Divergence::cause`](super::Divergence::cause) gives it.
///
/// `opt`, `pipeline` and `module` are what made the `candidate` outline. There is none for a function
/// that differed from the start, or for a pass that the candidate's pipeline lacks.
pub fn witness(
    opt: &Opt,
    pipeline: &Pipeline,
    module: &[u8],
    candidate: &Outline,
    (function, point): (&str, &DivergencePoint),
) -> Result<Option<StepWitness>, Error> {
    let plan = Plan::new(opt, pipeline)?;
    let slot = point.candidate_position.and_then(|position| plan.slots.get(position));
    let (Some(slot), Some(pass), Some(outline)) = (slot, &point.pass, candidate.functions.get(function))
    else {
        return Ok(None);
    };
    let (steps, wanted) = (point.steps[1], outline.state_after(point.steps[1]));
    let next = outline.marks.get(steps).map(|mark| mark.position);
    // The latest dump in that state has the callees as the inliner met them.
    let (mut latest, mut settled) = (None, false);
    let watch = Watch { whole_module: true, functions: vec![function.to_owned()], passes: Vec::new() };
    let names = Vec::from_iter(candidate.functions.keys().cloned());
    log::follow(opt, &Route::new(opt, &plan), module, &names, &watch, &mut |entry| {
        let (text, is_next) = match entry {
            Entry::Before(run, text) => (text, Some(run.place.position.index()) == next),
            Entry::Start(text) | Entry::After(_, text) | Entry::End(text) => (text, false),
            Entry::Vanished(_) | Entry::Quiet(_) => return Ok(()),
        };
        if !settled && has_state(from_module_header(text), function, wanted)? {
            (latest, settled) = (Some(from_module_header(text).to_owned()), is_next);
        }
        Ok::<_, Error>(())
    })?;
    let Some(text) = latest else { return Ok(None) };
    let pipeline = match pass.as_str() {
        name if name == slot.pass.name => slot.alone(),
        name => opt.nest(name)?.to_string(),
    };
    let module = cut_down(&super::parse(text)?, function, pass, slot.level);
    Ok(Some(StepWitness { function: function.to_owned(), module, pipeline }))
}

/// An outline's states are of portable functions or, in an exact trace, of extracted ones.
fn has_state(text: &str, function: &str, wanted: State) -> Result<bool, Error> {
    let Some(cut) = dump::cut(text).find(|cut| cut.name == function) else { return Ok(false) };
    let state =
        |text: String, exact| Ok::<_, Error>(State::of(super::parse(text)?.functions().next(), exact));
    let portable = state(cut.portable(), false)?;
    Ok(portable == wanted
        || portable.size == wanted.size && state(super::parse(text)?.extract([function]), true)? == wanted)
}

fn cut_down(module: &Module, function: &str, pass: &str, level: Level) -> String {
    let Some(symbol) = module.function(function) else { return module.print() };
    if level >= Level::Function {
        return module.extract([function]);
    }
    if !matches!(pass, "inline" | "always-inline") {
        // Other passes across functions look at callers too.
        return module.print();
    }
    let callees = module.referenced_by(symbol);
    let text = module.extract(callees.iter().map(|callee| callee.name()).chain([function]));
    exporting(&text, symbol)
}
