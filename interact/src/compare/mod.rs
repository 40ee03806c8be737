//! Two pipelines, toolchains or flag sets on the same programs: how their outputs differ, how each
//! pass's edits differ, and what that does to executed instructions.

mod costs;
mod dependents;
mod edits;
mod modules;
mod result;
mod review;

use std::cmp::Reverse;

use passmap_llvm::{EditedPipeline, Pass, Pipeline, PipelineEdit};
use passmap_measure::{Meter, NotMeasured};
use passmap_programs::{Error, FrontEnd, Program};
use passmap_support::{Progress, fallback};

pub use self::dependents::{observe_dependents, weakened_analysis};
pub use self::result::{
    Comparison, Dependent, Dependents, EditChange, Failure, FunctionChange, PassChange, ProgramComparison,
    Setup, SideName,
};
use self::review::Found;
pub use self::review::{Findings, Review};
use crate::budget::{Deadline, Gauge};

/// Under a budget, one run of a program may take this share of it.
const SHARE_OF_ONE_RUN: f64 = 0.25;

/// [`Program::effort`] that one core compares in about a second. Under a budget, programs that would take over a
/// quarter of it come last.
const EFFORT_PER_SECOND: f64 = 20_000.0;

/// One side of a comparison.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub front: &'a FrontEnd,
    /// `None` leaves executed instructions out. Both sides must have the same counter.
    pub meter: Option<&'a Meter>,
    /// Nested, as is the base; either may be empty.
    pub pipeline: &'a str,
}

pub struct Request<'a> {
    pub baseline: Side<'a>,
    pub candidate: Side<'a>,
    /// Runs before both pipelines.
    pub base: &'a str,
    /// Runs before each single pass, where the sides differ in more than their pipelines.
    pub pass_base: &'a str,
    /// The passes that need the analysis under study. Only their edits are compared.
    pub dependents: Option<Dependents>,
}

/// What to compare, besides the sides.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Scope<'a> {
    pub programs: &'a [Program],
    /// Those on which each pass runs alone.
    pub for_single_passes: &'a [Program],
    /// To the candidate's pipeline. Their positions do not count the base.
    pub edits: &'a [PipelineEdit],
    pub deadline: Option<Deadline>,
}

/// A module or a build that fails is listed in the result, and the rest go on.
pub fn compare(request: Request, programs: &[Program], progress: &dyn Progress) -> Result<Comparison, Error> {
    Ok(examine(request, Scope::of(programs), progress)?.into_review().comparison)
}

/// As [`compare`], before the programs are summed.
pub fn examine(request: Request, scope: Scope, progress: &dyn Progress) -> Result<Findings, Error> {
    let (Scope { programs, edits, .. }, sides) = (scope, request.sides());
    let runs =
        &[request.run_of(request.baseline, edits, &[])?, request.run_of(request.candidate, edits, edits)?];
    if !edits.is_empty() && runs[0].pre_link().is_some() != runs[1].pre_link().is_some() {
        return Err(Error::CannotMeasure(
            "with --candidate-edit, both pipelines must be of link time, or neither".to_owned(),
        ));
    }
    let meters = request.baseline.meter.zip(request.candidate.meter).map(<[&Meter; 2]>::from);
    if let Some([a, b]) =
        meters.map(|meters| meters.map(|meter| meter.choice().name())).filter(|[a, b]| a != b)
    {
        return Err(Error::CannotMeasure(format!("counts of {a} and {b} cannot be compared")));
    }
    match scope.deadline {
        Some(end) => meters
            .iter()
            .flatten()
            .for_each(|it| it.limit_runs(end.instant(), end.left().mul_f64(SHARE_OF_ONE_RUN))),
        None if programs.is_empty() => {}
        None => drop(request.baseline.front.compile_all(programs, progress)?),
    }
    let passes = edits::compare(&request, scope.for_single_passes, progress);
    let (deadline, order) = (scope.deadline.unwrap_or_else(Deadline::never), scope.order());
    let gauge =
        Gauge::new(progress, "comparing", programs.iter().map(|it| it.effort() as usize + 1).sum(), deadline);
    let of_program = |(): &mut (), program: &&Program| {
        let mut found = modules::compare(&request, runs, program, deadline)?;
        if let Some(meters) = meters {
            (!deadline.has_passed()).then(|| costs::measure(runs, meters, program, &mut found, false))?;
        }
        gauge.advance(program.effort() + 1);
        Some(found).filter(|it| {
            !it.program.not_measured.as_ref().is_some_and(|why| why.contains(NotMeasured::OUT_OF_TIME))
        })
    };
    let mut found: Vec<Option<Found>> = deadline.map(&order, of_program);
    if let Some(meters) = meters.filter(|[baseline, _]| baseline.wants_wall_time()) {
        progress.stage("timing", found.len() as u64);
        for (program, found) in order.iter().zip(&mut found).take_while(|_| !deadline.has_passed()) {
            found
                .iter_mut()
                .filter(|it| it.program.speedup.is_some())
                .for_each(|it| costs::measure(runs, meters, program, it, true));
            progress.advance(1);
        }
    }
    found.resize(order.len(), None);
    let not_covered =
        order.iter().zip(&found).filter(|(_, found)| found.is_none()).map(|(it, _)| it.name.clone());
    let mut setups = sides.each_ref().map(Setup::of);
    setups[1].pipeline = PipelineEdit::describe(&setups[1].pipeline, edits);
    Ok(Findings {
        sides: setups,
        base: request.base.to_owned(),
        counter: meters.map(|[baseline, _]| baseline.choice()),
        dependents: request.dependents,
        passes,
        not_covered: not_covered.collect(),
        programs: found.into_iter().flatten().collect(),
        caveats: fallback::taken(),
    })
}

impl<'a> Scope<'a> {
    pub fn of(programs: &'a [Program]) -> Self {
        Self { programs, for_single_passes: programs, edits: &[], deadline: None }
    }

    /// Under a budget, the first programs are a fair sample. Without one the largest go first, so that no core is left
    /// with one of them at the end.
    fn order(&self) -> Vec<&'a Program> {
        let mut order = Program::shuffled(self.programs);
        match self.deadline.map(|end| end.left().as_secs_f64() * EFFORT_PER_SECOND / 4.0) {
            Some(large) => order.sort_by_cached_key(|program| program.effort().max(large as u64)),
            None => order.sort_by_cached_key(|program| Reverse(program.effort())),
        }
        order
    }
}

impl Side<'_> {
    /// The distinct passes of its pipeline.
    pub fn passes(&self) -> Vec<Pass> {
        let listed = Some(self.pipeline).filter(|pipeline| !pipeline.is_empty());
        listed.and_then(|list| self.front.opt().passes(Some(list)).ok()).unwrap_or_default()
    }
}

impl<'a> Request<'a> {
    fn sides(&self) -> [Side<'a>; 2] {
        [self.baseline, self.candidate]
    }

    /// The base and a side's pipeline, with its `own` edits. Without the probe an edited pipeline runs as text, so
    /// where there are `any`, both sides do.
    fn run_of(
        &self,
        side: Side,
        any: &[PipelineEdit],
        own: &[PipelineEdit],
    ) -> Result<EditedPipeline, Error> {
        let (opt, text) = (side.front.opt(), joined([self.base, side.pipeline]));
        if any.is_empty() {
            return Ok(EditedPipeline::as_written(&text));
        }
        let before = opt.spell_out(&Pipeline::parse(self.base)?)?.leaves().len();
        let edits = Vec::from_iter(own.iter().map(|edit| edit.shifted(before)));
        Ok(opt.steps(&Pipeline::parse(&text)?)?.edited(&edits)?)
    }
}

/// Nested pipelines, one after the other.
fn joined<'a>(pipelines: impl IntoIterator<Item = &'a str>) -> String {
    pipelines.into_iter().filter(|pipeline| !pipeline.is_empty()).collect::<Vec<_>>().join(",")
}
