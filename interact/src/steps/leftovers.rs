//! Finds the work that a pipeline leaves undone, and the step that left it.
//!
//! Each function and loop pass of the pipeline is tried on each function at the end. Where one makes it better, a
//! second run tries that pass after each change since the pass last ran. The step to blame is the one from which on
//! the pass would always have helped.

use std::collections::BTreeMap;

use passmap_llvm::follow::{Course, Orders, Outcome, Run};
use passmap_llvm::{Fault, Level, Opt, Position};
use passmap_map::steps::{StepLink, StepRelation};

use super::subject::Subject;

/// The passes to try, as pipelines, each with the position of its last run.
pub struct Trials {
    passes: BTreeMap<String, Position>,
    all_steps: Vec<Position>,
}

/// By function.
pub type Leftovers<'a> = BTreeMap<String, Vec<Leftover<'a>>>;

/// One pass that would make one function better at the end.
pub struct Leftover<'a> {
    pass: &'a str,
    last_run: Position,
    /// The number of the last change to the function before that run was over.
    first_run: u64,
    /// The change since which it would have helped.
    since: Option<(Position, u64)>,
}

impl Trials {
    pub fn of(opt: &Opt, subject: &Subject) -> Self {
        let leaves =
            subject.steps().spelt_out().positions().filter(|(_, leaf)| leaf.level() >= Level::Function);
        let last_runs =
            BTreeMap::from_iter(leaves.map(|(position, leaf)| (&leaf.pass.name, (position, leaf))));
        // A step that is printed by its class cannot be run alone.
        let passes = last_runs.into_values().filter_map(|(position, leaf)| {
            Some((opt.pass(leaf.pass, leaf.adaptors.last().copied()).ok()?.pipeline, position))
        });
        Self { passes: passes.collect(), all_steps: subject.positions() }
    }

    /// The pipeline that runs the pass of this step alone.
    pub fn pass_at(&self, step: Position) -> Option<&str> {
        self.passes.iter().find(|(_, last_run)| **last_run == step).map(|(pass, _)| pass.as_str())
    }

    /// Only these steps' passes.
    pub fn narrowed(&self, steps: &[Position]) -> Self {
        let mut passes = self.passes.clone();
        passes.retain(|_, last_run| steps.contains(last_run));
        Self { passes, all_steps: self.all_steps.clone() }
    }

    /// `run` has come to its end with this `outcome`. Only functions that have marks are tried.
    pub fn leftovers(&self, run: &mut Run, outcome: &Outcome) -> Result<Leftovers<'_>, Fault> {
        let (mut leftovers, passes) =
            (Leftovers::new(), Vec::from_iter(self.passes.keys().map(String::as_str)));
        for (function, course) in
            outcome.courses.iter().filter(|(_, it)| it.end.is_some() && !it.marks.is_empty())
        {
            let helpers = run.improvers(function, &passes)?;
            let helpers = helpers.iter().filter_map(|pass| self.passes.get_key_value(pass));
            let own = Vec::from_iter(helpers.map(|(pass, &last_run)| Leftover::new(pass, last_run, course)));
            leftovers.extend((!own.is_empty()).then(|| (function.clone(), own)));
        }
        Ok(leftovers)
    }

    /// `run` has not begun, and stays so.
    pub fn blame(&self, run: &mut Run, mut leftovers: Leftovers) -> Result<Vec<(String, StepLink)>, Fault> {
        if leftovers.is_empty() {
            return Ok(Vec::new());
        }
        let mut orders = Orders::default();
        (orders.pauses_after, orders.functions) =
            (self.all_steps.clone(), Some(leftovers.keys().cloned().collect()));
        run.fork(|run| {
            run.finish_visiting(&orders, |run, pause| {
                for function in &pause.functions {
                    let due = leftovers
                        .get_mut(function)
                        .into_iter()
                        .flatten()
                        .filter(|it| it.first_run <= pause.run);
                    let due = Vec::from_iter(due);
                    if due.is_empty() {
                        continue;
                    }
                    let helpers =
                        run.improvers(function, &Vec::from_iter(due.iter().map(|leftover| leftover.pass)))?;
                    for leftover in due {
                        let helps = helpers.iter().any(|pass| pass == leftover.pass);
                        leftover.since =
                            leftover.since.or(Some((pause.position, pause.run))).filter(|_| helps);
                    }
                }
                Ok(())
            })
        })?;
        let link = |leftover: &Leftover| {
            // If it had that work at its last run and left it, the trial was not like the real thing.
            let (from, _) = leftover
                .since
                .filter(|&(step, run)| run > leftover.first_run || step == leftover.last_run)?;
            Some(StepLink { relation: StepRelation::LeavesWorkFor, from, to: leftover.last_run })
        };
        let links = leftovers
            .iter()
            .flat_map(|(name, leftovers)| leftovers.iter().filter_map(link).map(|it| (name.clone(), it)));
        Ok(links.collect())
    }
}

impl<'a> Leftover<'a> {
    fn new(pass: &'a str, last_run: Position, course: &Course) -> Self {
        let before =
            course.marks.iter().rfind(|mark| mark.author.step().is_some_and(|step| step <= last_run));
        Self { pass, last_run, first_run: before.map_or(0, |mark| mark.run), since: None }
    }
}
