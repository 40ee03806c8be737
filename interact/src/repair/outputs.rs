//! Builds and runs programs under edits: to count their instructions, and to catch an edit that miscompiles.

use std::collections::{BTreeMap, BTreeSet};

use passmap_map::findings::NEGLIGIBLE;
use passmap_map::repairs::{EditFailure, Repair};
use passmap_measure::{Bench, Cost, Meter};
use passmap_programs::Program;
use passmap_support::Progress;
use rayon::prelude::*;

use super::edits::Edits;
use super::lab::Lab;
use super::why::Found;
use crate::problem::failure_kind;

/// A program that runs, and does so rightly after the unedited pipeline.
pub struct Runnable<'a> {
    pub program: &'a Program,
    lab: &'a Lab,
    bench: Bench<'a>,
    real: Cost,
}

impl<'a> Runnable<'a> {
    /// `None` if the program cannot be run at all.
    pub fn of(lab: &'a Lab, meter: &'a Meter, program: &'a Program) -> Option<Result<Self, EditFailure>> {
        let bench = meter.bench(program).ok()?;
        Some(measure(lab, &bench, program, &Edits::default()).map(|real| Self { program, lab, bench, real }))
    }

    /// It is a failure if the program's output is not what it is unoptimised.
    pub fn speedup(&self, edits: &Edits) -> Result<f64, EditFailure> {
        measure(self.lab, &self.bench, self.program, edits).map(|cost| cost.speedup_over(&self.real))
    }
}

fn measure(lab: &Lab, bench: &Bench, program: &Program, edits: &Edits) -> Result<Cost, EditFailure> {
    bench.measure_edited(&edits.applied_to(&lab.subject)).map_err(|problem| {
        let kind = failure_kind(problem.kind);
        EditFailure::new(edits.to_string(), kind, &program.name, problem.message, problem.commands)
    })
}

impl Found {
    /// An edit that miscompiles its program becomes a failure, and one that slows it becomes a trade.
    pub fn check_outputs(&mut self, lab: &Lab, meter: &Meter, programs: &[Program], progress: &dyn Progress) {
        for program in programs {
            let functions = self.diagnosis.functions.iter().filter(|it| it.program == program.name);
            let repairs = functions.flat_map(|it| it.edits.iter().chain(&it.trades));
            let names = BTreeSet::from_iter(repairs.map(|it| &it.edit));
            let edits = Vec::from_iter(names.into_iter().filter_map(|name| self.edits_named(name)));
            let runnable = match (!edits.is_empty()).then(|| Runnable::of(lab, meter, program)).flatten() {
                Some(Ok(runnable)) => runnable,
                other => {
                    self.diagnosis.failures.extend(other.and_then(Result::err));
                    continue;
                }
            };
            progress.stage(&format!("running {}", program.name), edits.len() as u64);
            let speedups =
                edits.into_par_iter().with_max_len(1).map(|it| (it.to_string(), runnable.speedup(it)));
            let speedups: BTreeMap<_, _> = speedups.inspect(|_| progress.advance(1)).collect();
            for function in self.diagnosis.functions.iter_mut().filter(|it| it.program == program.name) {
                let is_right = |repair: &mut Repair| {
                    repair.speedup = speedups.get(&repair.edit).and_then(|it| it.as_ref().ok().copied());
                    repair.speedup.is_some()
                };
                function.edits.retain_mut(is_right);
                function.trades.retain_mut(is_right);
                let is_slower = |repair: &mut Repair| repair.speedup < Some(1.0 - NEGLIGIBLE);
                function.trades.extend(function.edits.extract_if(.., is_slower));
            }
            self.diagnosis.failures.extend(speedups.into_values().filter_map(Result::err));
        }
    }
}
