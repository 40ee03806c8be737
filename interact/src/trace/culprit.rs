//! Names the step at which a pipeline fails.

use passmap_llvm::{Opt, Pipeline, Position};
use serde::Serialize;

use super::minimize::{LOG_BUDGET, symptom};
use super::plan::Plan;
use super::record::Recording;
use super::{Error, Extent};

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FailingStep {
    pub position: Position,
    pub pass: String,
    pub function: Option<String>,
}

/// The step that crashes. Where LLVM complains only afterwards, as of invalid IR, it is the last step of the shortest
/// beginning of the pipeline that fails in the same way. `None` if neither is found.
pub fn failing_step(opt: &Opt, pipeline: &Pipeline, module: &[u8]) -> Result<Option<FailingStep>, Error> {
    let extent = Extent::of(opt, module)?;
    let stop = match Recording::new(opt, &Plan::new(opt, pipeline)?, module, &extent, &[], LOG_BUDGET) {
        Err(Error::TooLarge { .. }) => None,
        recording => recording?.stop,
    };
    let steps = opt.steps(pipeline)?;
    let leaves = steps.spelt_out().leaves();
    let is_named =
        |position: Position, pass: &str| leaves.get(position.index()).is_some_and(|it| it.pass.name == pass);
    let during = stop.and_then(|stop| stop.during).filter(|run| run.place.pass != "verify");
    if let Some(run) = during.filter(|run| is_named(run.place.position, &run.place.pass)) {
        let function = run.functions.first().map(ToString::to_string);
        return Ok(Some(FailingStep {
            position: run.place.position,
            pass: run.place.pass.to_string(),
            function,
        }));
    }
    let (wanted, flagged) = (symptom(opt, pipeline, module), opt.with_flags(steps.flags())?);
    let survives = |&last: &usize| {
        symptom(&flagged, &steps.spelt_out().keeping(|at, _| at.index() <= last), module) != wanted
    };
    let index = Vec::from_iter(0..leaves.len()).partition_point(survives);
    let step =
        |pass: &str| FailingStep { position: Position::new(index), pass: pass.to_owned(), function: None };
    Ok(leaves.get(index).filter(|_| wanted.is_some()).map(|leaf| step(&leaf.pass.name)))
}
