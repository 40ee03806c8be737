//! Two pipelines, toolchains or flag sets on the same programs: how their outputs differ and from which step, and what
//! that does to compile cost and to executed instructions.

mod compile;
mod costs;
mod culprits;
mod dependents;
mod edits;
mod findings;
mod groups;
mod modules;
mod reduce;
mod result;
mod review;
mod units;

use std::cmp::Reverse;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use passmap_llvm::{Pass, PipelineEdit};
use passmap_measure::{Meter, NotMeasured};
use passmap_programs::{Error, FrontEnd, Program};
use passmap_support::{Progress, fallback};

pub use self::compile::{CompileCost, PassCost};
pub use self::dependents::{observe_dependents, weakened_analysis};
pub use self::findings::Findings;
use self::findings::Found;
pub use self::groups::{Consequence, Group, Regression, Totals};
use self::modules::Comparer;
pub use self::reduce::Reducing;
pub use self::result::{
    Comparison, Dependent, Dependents, EditChange, Failure, FunctionChange, PassChange, ProgramComparison,
    Setup, SideName,
};
pub use self::review::{Review, Tally};
use self::units::Sides;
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
    /// Those on a sample of which, or on all of which, compile cost is counted.
    pub for_compile_cost: &'a [Program],
    pub counts_all_compile_cost: bool,
    /// Where to write what each side makes of each module.
    pub ir_folder: Option<&'a Path>,
}

/// A module or a build that fails is listed in the result, and the rest go on.
pub fn compare(request: Request, programs: &[Program], progress: &dyn Progress) -> Result<Comparison, Error> {
    Ok(examine(&request, Scope::of(programs), progress)?.into_review().comparison)
}

/// As [`compare`], before the programs are summed.
pub fn examine(request: &Request, scope: Scope, progress: &dyn Progress) -> Result<Findings, Error> {
    let Scope { programs, edits, ir_folder, .. } = scope;
    let sides = &Sides::new(request, edits)?;
    let runs = &sides.arms.each_ref().map(|arm| arm.pipeline.clone());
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
    let passes = edits::compare(request, scope.for_single_passes, progress);
    let (deadline, order) = (scope.deadline.unwrap_or_else(Deadline::never), scope.order());
    let gauge =
        Gauge::new(progress, "comparing", programs.iter().map(|it| it.effort() as usize + 1).sum(), deadline);
    let comparer =
        Comparer { sides, deadline, is_timed: meters.is_some(), ir_folder, sums: Mutex::default() };
    let of_program = |(): &mut (), program: &&Program| {
        let mut found = comparer.compare(program)?;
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
    let results = order.iter().zip(&found).filter_map(|(program, found)| Some((*program, found.as_ref()?)));
    let mut culprits = culprits::of_crashes(sides, results.clone());
    culprits.extend(
        meters
            .into_iter()
            .flat_map(|it| culprits::of_miscompiles(sides, it, results.clone(), deadline, progress)),
    );
    let compile = (!scope.for_compile_cost.is_empty()
        && found.iter().flatten().any(|it| it.program.total > 0))
    .then(|| compile::count(sides, scope.for_compile_cost, scope.counts_all_compile_cost, progress))
    .and_then(|cost| {
        cost.inspect_err(|why| fallback::report(&format!("compile cost is not counted: {why}"))).ok()
    });
    if sides.arms[0].opt.toolchain().major() != sides.arms[1].opt.toolchain().major() {
        fallback::report(
            "between two major versions of LLVM, groups have no step; `passmap trace` finds it for a module",
        );
    }
    let (examples, tallies) = comparer.sums.into_inner().unwrap_or_else(PoisonError::into_inner);
    let not_covered =
        order.iter().zip(&found).filter(|(_, found)| found.is_none()).map(|(it, _)| it.name.clone());
    let mut setups = request.sides().each_ref().map(Setup::of);
    setups[1].pipeline = PipelineEdit::describe(&setups[1].pipeline, edits);
    Ok(Findings {
        sides: setups,
        base: request.base.to_owned(),
        counter: meters.map(|[baseline, _]| baseline.choice()),
        dependents: request.dependents.clone(),
        passes,
        not_covered: not_covered.collect(),
        programs: found.into_iter().flatten().collect(),
        caveats: fallback::taken(),
        examples: examples.into_list(),
        tallies,
        compile,
        culprits,
    })
}

impl<'a> Scope<'a> {
    pub fn of(programs: &'a [Program]) -> Self {
        Self {
            programs,
            for_single_passes: programs,
            edits: &[],
            deadline: None,
            for_compile_cost: &[],
            counts_all_compile_cost: false,
            ir_folder: None,
        }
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
}

/// Nested pipelines, one after the other.
fn joined<'a>(pipelines: impl IntoIterator<Item = &'a str>) -> String {
    pipelines.into_iter().filter(|pipeline| !pipeline.is_empty()).collect::<Vec<_>>().join(",")
}
