//! Finds the steps behind the first few miscompiles and crashes of a comparison.

use passmap_measure::{Meter, ProblemKind};
use passmap_programs::Program;
use passmap_support::{Progress, fallback};
use rayon::prelude::*;

use super::findings::Found;
use super::{SideName, Sides};
use crate::budget::Deadline;
use crate::change::{self, Culprit};

/// Each takes some twenty builds, and they mostly have one cause.
const MOST: usize = 2;

pub(super) fn of_crashes<'a>(
    sides: &Sides,
    results: impl Iterator<Item = (&'a Program, &'a Found)>,
) -> Vec<Culprit> {
    let mut crashes = Vec::from_iter(
        results.flat_map(|(program, found)| found.crashes.iter().map(move |it| (program, it))),
    );
    crashes.sort_by_key(|(program, (module, _))| (&program.name, module));
    crashes.truncate(MOST);
    let locate = |&(program, (module, side)): &(&Program, &(String, SideName))| {
        let unit = sides.units(program).into_iter().find(|it| it.modules[0].name == *module)?;
        let (inputs, side) = (sides.compile(&unit).ok()?, usize::from(*side == SideName::Candidate));
        change::of_crash(unit.arms[side], &inputs[side].bitcode, [&program.name, module])
    };
    crashes.par_iter().filter_map(locate).collect()
}

pub(super) fn of_miscompiles<'a>(
    sides: &Sides,
    meters: [&Meter; 2],
    results: impl Iterator<Item = (&'a Program, &'a Found)>,
    deadline: Deadline,
    progress: &dyn Progress,
) -> Vec<Culprit> {
    let is_wrong = |found: &Found, side: SideName| {
        found.failures.iter().any(|it| it.side == side && it.kind == Some(ProblemKind::Miscompile))
    };
    let with_side = |(program, found): (&'a Program, &'a Found)| {
        Some((program, found, SideName::BOTH.iter().rposition(|&side| is_wrong(found, side))?))
    };
    let mut wrong = Vec::from_iter(results.filter_map(with_side));
    wrong.sort_by_key(|(program, ..)| (program.effort(), &program.name));
    let allowed = if deadline.has_passed() { 0 } else { MOST };
    if wrong.len() > allowed {
        fallback::report(&format!(
            "only the {allowed} smallest miscompiled programs are bisected; choose others with --only"
        ));
        wrong.truncate(allowed);
    }
    if !wrong.is_empty() {
        progress.stage("bisecting", wrong.len() as u64);
    }
    let bisect = |&(program, found, side): &(&Program, &Found, usize)| {
        let (bad, other) = (&sides.arms[side], &sides.arms[1 - side]);
        let is_good = found.failures.iter().all(|it| it.side == SideName::BOTH[side]);
        let good = Some(other).filter(|it| is_good && it.pipeline.pre_link() == bad.pipeline.pre_link());
        let mut culprit = change::bisect(&meters[side].bench(program).ok()?, &program.name, bad, good);
        let firings =
            found.firings.iter().filter(|it| Some(&it.0) == culprit.module.as_ref()).flat_map(|it| &it.1);
        let is_it = |name: &String| Some(name) == culprit.function.as_ref();
        let own = firings.clone().find(|it| is_it(&it.function));
        let first = own.or_else(|| firings.clone().find(|it| it.ends.iter().any(|end| is_it(&end.function))));
        // Between two pipelines, nearly every function differs early.
        let first = first.filter(|_| bad.pipeline.text() == other.pipeline.text());
        culprit.first_difference =
            first.and_then(|it| Some((it.pass.clone()?, it.patterns.first()?.0.clone())));
        progress.advance(1);
        Some(culprit)
    };
    wrong.par_iter().filter_map(bisect).collect()
}
