//! Skips each step of a pipeline in a fork of the real run, made just before the step first changes something.
//!
//! A fork runs the whole rest of the pipeline on the whole module. Anything less could be wrong: a function that has
//! met the real run again can leave it once more, through a callee, a global or the order of a use list.
//!
//! The turns in which a step changes nothing may still matter, by an analysis that they leave cached. So one run
//! skips all the turns that no fork does. If that changes the end, each fork skips its step from the first turn on.

use std::collections::{BTreeMap, BTreeSet};

use passmap_ir::Module;
use passmap_llvm::follow::{Course, Orders, Outcome, Run, Stop, Verdict, Weight};
use passmap_llvm::{Fault, Opt, Position};
use passmap_map::steps::Followed;
use rayon::prelude::*;

use super::course::Detour;
use super::findings::{Consequence, Findings, is_equivalent, needed_among, unless_interrupted};
use super::subject::Subject;
use super::{features, leftovers};
use crate::pairs::parse;

/// A module gets another core for this many bytes of bitcode. Each core runs the real pipeline three times more.
const BYTES_PER_CORE: usize = 400_000;

/// The run without any skip.
struct Real {
    outcome: Outcome,
    weights: BTreeMap<String, Weight>,
    end: Module,
}

/// `active` are the steps that change the module. `None` if the probe cannot follow the pipeline.
pub fn study(
    opt: &Opt,
    subject: &Subject,
    module: &[u8],
    active: &[Position],
) -> Result<Option<Findings>, Fault> {
    let shares = (1 + module.len() / BYTES_PER_CORE).min(rayon::current_num_threads());
    let trials = leftovers::Trials::of(opt, subject);
    let of_share = |share: usize| {
        opt.session(module).follow(subject.real(), |run| {
            let (real, left) = run.fork(|run| {
                let real = Real::of(run)?;
                let left = (share == 0).then(|| run.fork(|run| trials.leftovers(run, &real.outcome)));
                Ok((real, left))
            })?;
            let mut findings = Findings::default();
            let forks = real.forks(run, active)?.into_iter().skip(share).step_by(shares).collect();
            if let Some(left) = left {
                real.describe(&mut findings);
                match unless_interrupted(left.and_then(|left| trials.blame(run, left)))? {
                    Ok(found) => findings.leftovers = found,
                    Err(fault) => findings.trouble = Some(fault.message),
                }
            }
            real.skip_each(run, forks, &mut findings)?;
            Ok(findings)
        })
    };
    let parts = (0..shares).into_par_iter().map(of_share).collect::<Result<Option<Vec<_>>, _>>()?;
    Ok(parts.into_iter().flatten().reduce(|mut all, part| {
        all.skips.extend(part.skips);
        all.unsteady.extend(part.unsteady);
        all
    }))
}

impl Real {
    fn of(run: &mut Run) -> Result<Self, Fault> {
        let mut orders = Orders::default();
        orders.is_timed = true;
        let outcome = run.finish(&orders)?;
        let names = Vec::from_iter(outcome.courses.keys().map(String::as_str));
        Ok(Self { weights: run.weigh(&names)?, end: parse(run.excerpt(&names)?)?, outcome })
    }

    /// The steps that have to be skipped, each with the turn to start at.
    fn forks(&self, run: &mut Run, active: &[Position]) -> Result<BTreeMap<Position, u64>, Fault> {
        let (mut busy, mut idle) = (BTreeMap::new(), Vec::new());
        for (&step, activity) in self.outcome.steps.iter().filter(|(_, activity)| activity.turns > 0) {
            match (activity.idle_turns < activity.turns, active.contains(&step)) {
                (true, _) => drop(busy.insert(step, activity.idle_turns)),
                (false, true) => drop(busy.insert(step, 0)),
                (false, false) => idle.push(step),
            }
        }
        let wholly =
            |steps: &[Position]| BTreeMap::from_iter(steps.iter().map(|&step| (step, Orders::ALWAYS)));
        let mut matters = |skips| run.fork(|run| self.misses(run, skips));
        if unless_interrupted(matters(busy.clone().into_iter().chain(wholly(&idle)).collect()))? == Ok(false)
        {
            return Ok(busy);
        }
        let suspects = needed_among(&idle, &mut |group| matters(wholly(group)))?;
        Ok(busy.into_keys().chain(suspects).map(|step| (step, 0)).collect())
    }

    fn describe(&self, findings: &mut Findings) {
        for (&step, activity) in &self.outcome.steps {
            let mut followed = Followed::default();
            (followed.is_required, followed.seconds) = (activity.is_required, activity.time.as_secs_f64());
            findings.activity.insert(step, followed);
        }
        findings.ends = features::of_ends(&self.end, &self.weights);
    }

    /// Whether any function ends in another form without these turns.
    fn misses(&self, run: &mut Run, skips: BTreeMap<Position, u64>) -> Result<bool, Fault> {
        let mut orders = Orders::blind();
        orders.skips = skips;
        Ok(self.courses(&run.finish(&orders)?).any(|(_, real, other)| real.end != other.end))
    }

    fn skip_each(
        &self,
        run: &mut Run,
        forks: BTreeMap<Position, u64>,
        findings: &mut Findings,
    ) -> Result<(), Fault> {
        let mut orders = Orders::default();
        orders.pauses_before = forks;
        let again = loop {
            let step = match run.resume(Some(&orders))? {
                Stop::Paused(pause) => pause.position,
                Stop::Ended(outcome) => break outcome,
            };
            findings.skips.insert(step, unless_interrupted(run.fork(|run| self.skip(run, step)))?);
            orders.pauses_before.remove(&step);
        };
        let unsteady = self.courses(&again).filter(|(_, first, second)| first.end != second.end);
        findings.unsteady = unsteady.map(|(name, ..)| name.to_owned()).collect();
        Ok(())
    }

    fn skip(&self, run: &mut Run, skipped: Position) -> Result<Vec<Consequence>, Fault> {
        let mut orders = Orders::default();
        orders.skips.insert(skipped, Orders::ALWAYS);
        let outcome = run.finish(&orders)?;
        let detours =
            self.courses(&outcome).map(|(name, real, without)| (name, Detour { skipped, real, without }));
        let detours = Vec::from_iter(detours.filter(|(_, detour)| detour.is_disturbed()));
        let differing = detours.iter().filter(|(_, it)| it.real.end != it.without.end);
        let weights = run.weigh(&Vec::from_iter(differing.map(|(name, _)| *name)))?;
        // Two forms can differ in what `passmap diff` does not count, and it has the last word.
        let is_as_large =
            |name: &&str| self.weights.get(*name).is_some_and(|it| it.size == weights[*name].size);
        let doubtful = Vec::from_iter(weights.keys().map(String::as_str).filter(is_as_large));
        let printed = parse(run.excerpt(&doubtful)?)?;
        let consequence = |(name, detour): (&str, Detour)| {
            let ends_differently = detour.real.end != detour.without.end
                && !(doubtful.contains(&name) && is_equivalent(&self.end, &printed, name));
            let weighed = self.weights.get(name).zip(weights.get(name)).filter(|_| ends_differently);
            let verdict = weighed.map_or(Verdict::Even, |(with, without)| with.against(*without));
            let links = detour.links(verdict == Verdict::Worse);
            Consequence { function: name.to_owned(), ends_differently, verdict, links }
        };
        Ok(detours.into_iter().map(consequence).collect())
    }

    /// Each function of either run, with its course here and there.
    fn courses<'a>(&'a self, other: &'a Outcome) -> impl Iterator<Item = (&'a str, &'a Course, &'a Course)> {
        let names = BTreeSet::from_iter(self.outcome.courses.keys().chain(other.courses.keys()));
        names.into_iter().map(|name| (name.as_str(), self.outcome.course(name), other.course(name)))
    }
}
