//! Two full traces of one module, compared.

use passmap_llvm::{EditedPipeline, Opt, Pipeline, PipelineEdit};
use passmap_support::{Progress, fallback};
use serde::Serialize;

use super::diverge::{Divergence, DivergencePoint, divergences};
use super::plan::Plan;
use super::steps::{Options, PassRun, Trace, trace, trace_at};
use super::{Error, Extent};

#[derive(Clone, Debug, Serialize)]
pub struct Contrast {
    /// Empty if either pipeline failed: what follows a failure is unknown.
    pub divergences: Vec<Divergence>,
    pub baseline: Trace,
    pub candidate: Trace,
}

pub fn contrast(
    baseline: (&Opt, &Pipeline),
    candidate: (&Opt, &Pipeline),
    module: &[u8],
    options: &Options,
    progress: &dyn Progress,
) -> Result<Contrast, Error> {
    contrast_edited(baseline, candidate, &[], module, options, progress)
}

/// As [`contrast`], with edits to the candidate's pipeline.
pub fn contrast_edited(
    baseline: (&Opt, &Pipeline),
    (opt, pipeline): (&Opt, &Pipeline),
    edits: &[PipelineEdit],
    module: &[u8],
    options: &Options,
    progress: &dyn Progress,
) -> Result<Contrast, Error> {
    let baseline = trace(baseline.0, baseline.1, module, options, progress)?;
    let extent = Extent::of(opt, module)?;
    let functions = extent.plain_names(&options.functions);
    let options = Options { functions, ..options.clone() };
    let (opt, plan) = match edits {
        [] => (opt.clone(), Plan::new(opt, pipeline)?),
        _ => edited_plan(opt, opt.steps(pipeline)?.edited(edits)?)?,
    };
    let mut candidate = trace_at(&opt, &plan, module, &extent, &options, progress)?;
    candidate.pipeline = PipelineEdit::describe(&pipeline.to_string(), edits);
    let complete = baseline.failure.is_none() && candidate.failure.is_none();
    let divergences = if complete { divergences(&baseline.outline, &candidate.outline) } else { Vec::new() };
    Ok(Contrast { divergences, baseline, candidate })
}

fn edited_plan(opt: &Opt, edited: EditedPipeline) -> Result<(Opt, Plan), Error> {
    if opt.is_resident() {
        return Ok((opt.clone(), Plan::of_edited(edited)));
    }
    fallback::report(
        "without the probe a pipeline is edited as text, which may differ from it in more than the edits; `passmap \
         doctor` says what the probe lacks",
    );
    let opt = opt.with_flags(edited.flags())?;
    let plan = Plan::new(&opt, &Pipeline::parse(edited.text())?)?;
    Ok((opt, plan))
}

impl Contrast {
    /// Whether a function ends differently, or a pipeline failed.
    pub fn differs(&self) -> bool {
        self.failures().next().is_some() || self.divergences.iter().any(|it| it.lasting.is_some())
    }

    /// The side and the message of each failure.
    pub fn failures(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let sides = [("baseline", &self.baseline), ("candidate", &self.candidate)];
        sides.into_iter().filter_map(|(side, trace)| Some((side, trace.failure.as_ref()?.message.as_str())))
    }

    /// What the baseline and the candidate did where they diverged; `None` for one that did nothing.
    pub fn steps_at<'a>(
        &'a self,
        function: &'a str,
        point: &DivergencePoint,
    ) -> [(&'static str, Option<&'a PassRun>); 2] {
        let step =
            |trace: &'a Trace, index, distance| trace.steps_of(function).nth(index).filter(|_| distance > 0);
        [
            ("baseline", step(&self.baseline, point.steps[0], point.baseline_distance)),
            ("candidate", step(&self.candidate, point.steps[1], point.candidate_distance)),
        ]
    }
}
