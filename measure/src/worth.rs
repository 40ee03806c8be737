//! What each pass is worth to each program: added to the base, and taken out of -O3.

use passmap_llvm::{EditedPipeline, Element, Pass, PipelineEdit};
use passmap_programs::{Error, Program};
use passmap_support::Progress;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Bench, Cost, CounterKind, Meter, NotMeasured, Problem};

/// All that was measured of one program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProgramWorth {
    pub program: String,
    pub counter: CounterKind,
    pub costs: Result<Costs, NotMeasured>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Costs {
    pub base: Result<Cost, Problem>,
    /// After the base and a bare loop adaptor, if any pass is a loop pass.
    pub loop_adaptor: Option<Result<Cost, Problem>>,
    pub o3: Result<Cost, Problem>,
    pub passes: Vec<PassWorth>,
}

/// A build is left out where the one that it would be compared with failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PassWorth {
    pub pass: Pass,
    /// After the base and the pass.
    pub alone: Option<Result<Cost, Problem>>,
    /// After -O3 without the pass; `None` also if -O3 never runs it.
    pub ablated: Option<Result<Cost, Problem>>,
}

/// Measures each pass on each program, on all cores. `base` is a nested pipeline, and may be empty.
///
/// Speedups start from the base. Ablations start from the untouched modules, as -O3 does.
pub fn worth(
    meter: &Meter,
    programs: &[Program],
    base: &str,
    passes: &[Pass],
    progress: &dyn Progress,
) -> Result<Vec<ProgramWorth>, Error> {
    let opt = meter.front.opt();
    let o3 = opt.steps(&opt.nest("O3")?)?;
    let without = |pass: &Pass| {
        let runs = o3.spelt_out().positions().filter(|(_, leaf)| is_run_of(pass, leaf.pass));
        let skips = Vec::from_iter(runs.map(|(position, _)| PipelineEdit::Skip(position)));
        (!skips.is_empty()).then(|| o3.edited(&skips)).transpose()
    };
    let passes = passes.iter().map(|pass| Ok((pass, without(pass)?))).collect::<Result<_, Error>>()?;
    let study = Study { base, o3: o3.edited(&[])?, passes, progress };
    let measure = |program: &Program, timed| {
        let bench = meter.bench(program);
        progress.advance(if bench.is_ok() { 1 } else { study.units() });
        let costs = bench.and_then(|bench| {
            let costs = study.costs(&bench, timed);
            bench.fault_of_program().cloned().map_or(Ok(costs), Err)
        });
        ProgramWorth { program: program.name.clone(), counter: meter.counter(), costs }
    };
    let units = programs.len() as u64 * study.units();
    progress.stage("measuring", units);
    let counted = programs.par_iter().with_max_len(1).map(|program| measure(program, false)).collect();
    meter.warn_of_silent_programs(progress);
    if !meter.wants_wall_time() {
        return Ok(counted);
    }
    progress.stage("timing", units);
    Ok(programs.iter().map(|program| measure(program, true)).collect())
}

/// A pass that is named with its parameters stands only for the runs that have them.
fn is_run_of(pass: &Pass, step: &Element) -> bool {
    if pass.name == pass.bare_name() { step.name == pass.name } else { step.head() == pass.text }
}

impl Costs {
    /// What `pass` alone is compared with: the base, with the pass's adaptor if that does work of its own.
    pub fn before(&self, pass: &Pass) -> Option<&Cost> {
        pass.adaptor().map_or(Some(&self.base), |_| self.loop_adaptor.as_ref())?.as_ref().ok()
    }
}

struct Study<'a> {
    base: &'a str,
    o3: EditedPipeline,
    /// Each with -O3 without it, if -O3 runs it.
    passes: Vec<(&'a Pass, Option<EditedPipeline>)>,
    progress: &'a dyn Progress,
}

impl Study<'_> {
    fn units(&self) -> u64 {
        1 + self.passes.len() as u64
    }

    fn costs(&self, bench: &Bench, timed: bool) -> Costs {
        let measure = |pipeline: &str| bench.cost(&EditedPipeline::as_written(pipeline), timed);
        let after_base = |rest: &str| match self.base {
            "" => measure(rest),
            base => measure(&format!("{base},{rest}")),
        };
        let base = measure(self.base);
        let adaptor = self.passes.iter().find_map(|(pass, _)| pass.adaptor()).filter(|_| base.is_ok());
        let (loop_adaptor, o3) = (adaptor.map(after_base), bench.cost(&self.o3, timed));
        let costs = Costs { base, loop_adaptor, o3, passes: Vec::new() };
        let of_pass = |&(pass, ref rest): &(&Pass, Option<EditedPipeline>)| {
            let alone = costs.before(pass).map(|_| after_base(&pass.pipeline));
            let ablated = rest.as_ref().filter(|_| costs.o3.is_ok()).map(|rest| bench.cost(rest, timed));
            self.progress.advance(1);
            PassWorth { pass: pass.clone(), alone, ablated }
        };
        let passes = match timed {
            true => self.passes.iter().map(of_pass).collect(),
            false => self.passes.par_iter().with_max_len(1).map(of_pass).collect(),
        };
        Costs { passes, ..costs }
    }
}
