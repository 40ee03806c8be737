//! Builds and runs programs under edits: to count their instructions, and to catch an edit that miscompiles.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use passmap_map::findings::NEGLIGIBLE;
use passmap_map::repairs::{EditFailure, Repair};
use passmap_measure::{Bench, Cost, Meter};
use passmap_programs::Program;
use passmap_support::Progress;

use super::edits::Edits;
use super::lab::Lab;
use super::why::Found;
use crate::budget::{Deadline, Gauge};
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
    /// An edit that miscompiles its program becomes a failure, and one that slows it becomes a trade. Each function's
    /// best edit comes first, and those that `time` does not reach stay as they are.
    pub fn check_outputs(
        &mut self,
        lab: &Lab,
        meter: &Meter,
        programs: &[Program],
        time: Duration,
        progress: &dyn Progress,
    ) {
        let deadline = Deadline::after(time);
        for program in programs {
            let functions = self.diagnosis.functions.iter().filter(|it| it.program == program.name);
            let mut repairs =
                Vec::from_iter(functions.flat_map(|it| it.edits.iter().chain(&it.trades).enumerate()));
            repairs.sort_by_key(|(place, _)| *place);
            let mut seen = BTreeSet::new();
            let names = repairs.into_iter().map(|(_, it)| &it.edit).filter(|&name| seen.insert(name));
            let edits = Vec::from_iter(names.filter_map(|name| self.edits_named(name)));
            let runnable = match (!edits.is_empty()).then(|| Runnable::of(lab, meter, program)).flatten() {
                Some(Ok(runnable)) => runnable,
                other => {
                    self.diagnosis.failures.extend(other.and_then(Result::err));
                    continue;
                }
            };
            let gauge = Gauge::new(progress, &format!("running {}", program.name), edits.len(), deadline);
            let speedup = |(): &mut (), edits: &&Edits| {
                let speedup = runnable.speedup(edits);
                gauge.advance(1);
                (edits.to_string(), speedup)
            };
            let speedups = BTreeMap::from_iter(deadline.map(&edits, speedup));
            self.diagnosis.edits_not_run += (edits.len() - speedups.len()) as u64;
            for function in self.diagnosis.functions.iter_mut().filter(|it| it.program == program.name) {
                let is_right = |repair: &mut Repair| {
                    let known = speedups.get(&repair.edit);
                    repair.speedup = known.and_then(|it| it.as_ref().ok().copied());
                    known.is_none_or(Result::is_ok)
                };
                function.edits.retain_mut(is_right);
                function.trades.retain_mut(is_right);
                let is_slower = |repair: &mut Repair| repair.speedup.is_some_and(|it| it < 1.0 - NEGLIGIBLE);
                function.trades.extend(function.edits.extract_if(.., is_slower));
            }
            self.diagnosis.failures.extend(speedups.into_values().filter_map(Result::err));
        }
    }
}
