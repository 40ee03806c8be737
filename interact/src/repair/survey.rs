//! Finds the places at which a pass is worth adding: it must change the function that it finds there.
//!
//! A function keeps one form over a stretch of steps. So each pass is tried once for a stretch, on a copy, and of the
//! passes that lead to one form only the first counts.

use std::collections::{BTreeMap, BTreeSet};

use passmap_llvm::follow::{Orders, Outcome, Run, Weight};
use passmap_llvm::{Fault, Level, Pass, Position};

use super::edits::previous;
use super::lab::Lab;
use crate::steps::unless_interrupted;

/// The steps after which a function has one form.
#[derive(Clone, Debug)]
pub struct Stretch {
    pub function: String,
    pub form: u64,
    pub first: Position,
    pub last: Position,
}

/// A pass that changes a function, with the function's weight before and after it.
pub struct Changer<'a> {
    pub pass: &'a Pass,
    pub before: Weight,
    pub after: Weight,
}

/// Runs to the end, and calls `visit` as each stretch of these functions begins. With it comes the step that is about
/// to run. Among loop passes, only the first loop's turn begins one.
pub fn survey(
    lab: &Lab,
    run: &mut Run,
    functions: &[String],
    starts_at: Position,
    mut visit: impl FnMut(&mut Run, &Stretch, Position) -> Result<(), Fault>,
) -> Result<(Vec<Stretch>, Outcome), Fault> {
    let mut orders = Orders::default();
    orders.pauses_before = lab.positions().skip(1).map(|step| (step, 0)).collect();
    (orders.functions, orders.starts_at) = (Some(functions.to_vec()), starts_at);
    let (mut stretches, mut latest, mut seen) = (Vec::<Stretch>::new(), BTreeMap::new(), BTreeSet::new());
    let mut note = |run: &mut Run, function: &String, form: u64, at: Position| {
        if !seen.insert((function.clone(), at)) {
            return Ok(());
        }
        let after = previous(at);
        match latest.get(function).map(|&index: &usize| &mut stretches[index]) {
            Some(stretch) if stretch.form == form => stretch.last = after.max(stretch.last),
            _ => {
                let stretch = Stretch { function: function.clone(), form, first: after, last: after };
                visit(run, &stretch, at)?;
                latest.insert(function.clone(), stretches.len());
                stretches.push(stretch);
            }
        }
        Ok(())
    };
    let outcome = run.finish_visiting(&orders, |run, pause| {
        let mut forms = pause.functions.iter().zip(&pause.forms);
        forms.try_for_each(|(function, &form)| note(run, function, form, pause.position))
    })?;
    let end = Position::new(lab.positions().count());
    for (function, form) in functions.iter().filter_map(|name| Some((name, outcome.course(name).end?))) {
        note(run, function, form, end)?;
    }
    Ok((stretches, outcome))
}

/// Those of some function and loop passes that change a function now, each to a form of its own.
pub fn changers<'a>(run: &mut Run, function: &str, passes: &[&'a Pass]) -> Result<Vec<Changer<'a>>, Fault> {
    // What a loop adaptor does by itself is no pass's work.
    let pipelines = [Pass::LOOP_ADAPTOR].into_iter().chain(passes.iter().map(|pass| &*pass.pipeline));
    let pipelines = Vec::from_iter(pipelines);
    let weighed = match (unless_interrupted(run.fork(|run| run.try_passes(function, &pipelines)))?, passes) {
        (Ok(weighed), _) => weighed,
        (Err(_), []) => return Ok(Vec::new()),
        // The edit itself will show whether the pass fails in the pipeline too.
        (Err(_), [pass]) => {
            return Ok(vec![Changer { pass, before: Weight::default(), after: Weight::default() }]);
        }
        (Err(_), _) => {
            let (some, others) = passes.split_at(passes.len() / 2);
            let mut found = changers(run, function, some)?;
            found.extend(changers(run, function, others)?);
            return Ok(found);
        }
    };
    let Some((now, copies)) = weighed.split_first() else { return Ok(Vec::new()) };
    let mut forms = BTreeSet::new();
    let new = copies.iter().filter(|copy| forms.insert(copy.form)).filter_map(|copy| {
        let pass = passes.iter().find(|pass| pass.pipeline == copy.name)?;
        Some(Changer { pass, before: now.weight, after: copy.weight })
    });
    Ok(new.collect())
}

/// The passes to add, without those that LLVM marks as required: they lower or check, and do not optimise.
pub fn guests<'a>(lab: &'a Lab, real: &Outcome, is_wanted: impl Fn(Level) -> bool) -> Vec<&'a Pass> {
    let required = real.steps.iter().filter(|(_, activity)| activity.is_required);
    let required = BTreeSet::from_iter(required.map(|(&step, _)| lab.pass_at(step)));
    lab.guests.iter().filter(|pass| is_wanted(pass.level) && !required.contains(pass.bare_name())).collect()
}
