//! Two pipelines, toolchains or flag sets on the same programs: how their outputs differ, how each
//! pass's edits differ, and what that does to executed instructions.

mod dependents;
mod edits;
mod modules;
mod result;

use std::collections::BTreeMap;

use passmap_llvm::{EditedPipeline, Pass, Pipeline, PipelineEdit};
use passmap_measure::{Cost, Meter, Problem, Summary};
use passmap_programs::{Error, FrontEnd, Program};
use passmap_support::Progress;
use rayon::prelude::*;

pub use self::dependents::{observe_dependents, weakened_analysis};
pub use self::result::{
    Comparison, Dependent, Dependents, EditChange, Failure, FunctionChange, PassChange, ProgramComparison,
    Setup, SideName,
};

/// Changed functions that a comparison lists.
const LARGEST: usize = 50;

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

/// A module or a build that fails is listed in the result, and the rest go on.
pub fn compare(request: Request, programs: &[Program], progress: &dyn Progress) -> Result<Comparison, Error> {
    compare_edited(request, &[], programs, progress)
}

/// As [`compare`], with edits to the candidate's pipeline. Their positions do not count the base.
pub fn compare_edited(
    request: Request,
    edits: &[PipelineEdit],
    programs: &[Program],
    progress: &dyn Progress,
) -> Result<Comparison, Error> {
    let sides = request.sides();
    let runs =
        &[request.run_of(request.baseline, edits, &[])?, request.run_of(request.candidate, edits, edits)?];
    if let [Some(a), Some(b)] = sides.map(|side| side.meter.map(Meter::counter))
        && a != b
    {
        return Err(Error::CannotMeasure(format!(
            "counts of {} and {} cannot be compared",
            a.name(),
            b.name()
        )));
    }
    request.baseline.front.compile_all(programs, progress)?;
    progress.stage("comparing", programs.len() as u64);
    let of_program = |program| {
        let found = modules::compare(&request, runs, program);
        progress.advance(1);
        found
    };
    let mut found: Vec<modules::Found> = programs.par_iter().with_max_len(1).map(of_program).collect();
    let passes = edits::compare(&request, programs, progress);
    if let [Some(baseline), Some(candidate)] = sides.map(|side| side.meter) {
        let measure = |(program, found): (&Program, &mut modules::Found), timed| {
            measure(runs, [baseline, candidate], program, found, timed);
            progress.advance(1);
        };
        progress.stage("measuring", programs.len() as u64);
        programs.par_iter().zip(&mut found).with_max_len(1).for_each(|pair| measure(pair, false));
        if baseline.wants_wall_time() {
            progress.stage("timing", programs.len() as u64);
            programs.iter().zip(&mut found).for_each(|pair| measure(pair, true));
        }
    }
    let mut comparison = sum_up(request, found, passes);
    comparison.candidate.pipeline = PipelineEdit::describe(&comparison.candidate.pipeline, edits);
    Ok(comparison)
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

fn measure(
    runs: &[EditedPipeline; 2],
    meters: [&Meter; 2],
    program: &Program,
    found: &mut modules::Found,
    timed: bool,
) {
    if let Some(failure) = found.failures.first() {
        found.program.not_measured.get_or_insert_with(|| failure.message.clone());
        return;
    }
    let mut costs: Vec<Option<Cost>> = Vec::new();
    for ((name, run), meter) in SideName::BOTH.into_iter().zip(runs).zip(meters) {
        let bench = match meter.bench(program) {
            Ok(bench) => bench,
            Err(not_measured) => {
                let failure =
                    |commands| Failure::of_input(&program.name, name, not_measured.reason.clone(), commands);
                found.failures.extend(not_measured.commands.map(failure));
                found.program.not_measured = Some(not_measured.reason);
                return;
            }
        };
        let cost = if timed { bench.measure_and_time_edited(run) } else { bench.measure_edited(run) };
        let record = |problem: Problem| {
            found.program.not_measured = Some(format!("with the {}, {problem}", name.word()));
            found.failures.push(Failure::of_build(&program.name, name, problem));
        };
        costs.push(cost.map_err(record).ok());
    }
    let (candidate, baseline) = (costs.pop().flatten(), costs.pop().flatten());
    found.program.set_costs(baseline, candidate);
}

fn sum_up(request: Request, found: Vec<modules::Found>, passes: Vec<PassChange>) -> Comparison {
    let (mut programs, mut largest, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    let mut changes = BTreeMap::new();
    for part in found {
        programs.push(part.program);
        largest.extend(part.functions);
        failures.extend(part.failures);
        edits::add(&mut changes, &part.changes);
    }
    largest.sort_by_key(|function| std::cmp::Reverse(function.distance));
    largest.truncate(LARGEST);
    let speedups: Vec<_> = programs.iter().filter_map(|p| Some((p.name.as_str(), p.speedup?))).collect();
    let summary = Summary::of(&speedups);
    Comparison {
        baseline: Setup::of(&request.baseline),
        candidate: Setup::of(&request.candidate),
        base: request.base.to_owned(),
        counter: request.baseline.meter.map(Meter::counter),
        unchanged: programs.iter().map(|program| program.unchanged).sum(),
        total: programs.iter().map(|program| program.total).sum(),
        distance: programs.iter().map(|program| program.distance).sum(),
        changes,
        geomean: summary.as_ref().map(|summary| summary.geomean),
        summary,
        programs,
        largest,
        dependents: request.dependents,
        passes,
        failures,
    }
}
