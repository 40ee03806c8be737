//! Runs many edits on many modules within a budget, and ranks them. Each run is cached, so a later call goes on from
//! where this one stopped.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use passmap_llvm::{Fault, Position, Session};
use passmap_map::findings::NEGLIGIBLE;
use passmap_map::repairs::{EditFailure, RankedEdit, Ranking, StepCount};
use passmap_measure::{Meter, geometric_mean};
use passmap_programs::{Compiled, FrontEnd, Module, Program};
use passmap_support::words::count;
use passmap_support::{Digest, Progress};
use rayon::prelude::*;

use super::edits::{Edits, flags_for};
use super::effect::{Effect, Real};
use super::lab::Lab;
use super::outputs::Runnable;
use crate::budget::{Deadline, Gauge};
use crate::pairs::FailureKind;
use crate::steps::unless_interrupted;

/// The most steps that are named as undoing an edit's work.
const MOST_STEPS: usize = 3;

pub struct Corpus<'a> {
    pub(super) lab: &'a Lab,
    pub(super) front: &'a FrontEnd,
    pub(super) programs: &'a [Program],
    pub(super) meter: Option<&'a Meter>,
    pub(super) progress: &'a dyn Progress,
}

pub type Unit<'a> = (&'a Program, &'a Module);

/// A module after the unedited pipeline.
pub struct Studied {
    pub compiled: Compiled,
    pub real: Real,
    pub key: Digest,
}

/// An edit, and what it has done so far.
#[derive(Clone, Default)]
pub struct Entry {
    pub edits: Edits,
    pub effect: Effect,
    /// The programs in which a function ends differently.
    pub programs: BTreeSet<String>,
    pub speedup: Option<(f64, u64)>,
    pub has_failed: bool,
}

/// How far a trial came.
#[derive(Default)]
pub struct Coverage<'a> {
    pub covered: Vec<Unit<'a>>,
    pub failures: Vec<EditFailure>,
}

impl<'a> Corpus<'a> {
    pub fn new(
        lab: &'a Lab,
        front: &'a FrontEnd,
        programs: &'a [Program],
        meter: Option<&'a Meter>,
        progress: &'a dyn Progress,
    ) -> Self {
        Self { lab, front, programs, meter, progress }
    }

    /// The smallest first, so that a budget covers as many as it can. Those that do not compile are left out.
    pub(super) fn units(&self) -> Vec<Unit<'a>> {
        let units = self.programs.iter().flat_map(|it| it.own_modules().map(move |module| (it, module)));
        let sized =
            units.filter_map(|unit: Unit| Some((self.front.compile(unit.1).ok()?.bitcode.len(), unit)));
        let mut sized = Vec::from_iter(sized);
        sized.sort_by_key(|(size, _)| *size);
        sized.into_iter().map(|(_, unit)| unit).collect()
    }

    /// The inner error is that the unedited pipeline fails.
    pub(super) fn study(
        &self,
        (program, module): Unit,
    ) -> Result<Option<Result<Studied, EditFailure>>, Fault> {
        let Ok(compiled) = self.front.compile(module) else { return Ok(None) };
        let key = self.key(&compiled);
        let run = || unless_interrupted(Real::of(self.lab, &mut self.lab.opt.session(&compiled.bitcode[..])));
        Ok(Some(match self.front.cache().get_or(key, run)? {
            Ok(real) => Ok(Studied { compiled, real, key }),
            Err(fault) => Err(self.failure(program, &compiled, &Edits::default(), fault)),
        }))
    }

    /// Adds to each entry its effect on the first modules. A module counts only if every edit got its turn there.
    /// An entry gets no more turns once it fails or `is_hopeless`.
    pub(super) fn try_on(
        &self,
        stage: &str,
        units: &[Unit<'a>],
        entries: &mut [Entry],
        follows_work: bool,
        is_hopeless: impl Fn(&Entry) -> bool,
        deadline: Deadline,
    ) -> Result<Coverage<'a>, Fault> {
        let (gauge, mut coverage) =
            (Gauge::new(self.progress, stage, units.len(), deadline), Coverage::default());
        // What earlier calls have cached costs no time.
        for &unit in units.iter().take_while(|&&unit| !deadline.has_passed() || self.is_cached(unit)) {
            let studied = match self.study(unit)? {
                Some(Ok(studied)) => studied,
                other => {
                    coverage.failures.extend(other.and_then(Result::err));
                    continue;
                }
            };
            let mut open = Vec::from_iter(entries.iter_mut().filter(|it| !it.has_failed && !is_hopeless(it)));
            let Some(effects) = self.effects(&studied, &open, follows_work, deadline)? else { break };
            for (entry, effect) in open.iter_mut().zip(effects) {
                match effect {
                    Ok(effect) => {
                        entry.effect.add(&effect);
                        entry.programs.extend((effect.tally.changed > 0).then(|| unit.0.name.clone()));
                    }
                    Err(fault) => {
                        entry.has_failed = true;
                        coverage.failures.push(self.failure(unit.0, &studied.compiled, &entry.edits, fault));
                    }
                }
            }
            coverage.covered.push(unit);
            gauge.advance(1);
        }
        Ok(coverage)
    }

    /// Runs the programs under the first entries, as long as there is time. Returns the failures.
    pub(super) fn measure(
        &self,
        entries: &mut [Entry],
        covered: &[Unit],
        deadline: Deadline,
    ) -> Vec<EditFailure> {
        let Some(meter) = self.meter else { return Vec::new() };
        let seen = |program: &Program| covered.iter().filter(|(it, _)| it.name == program.name).count();
        let programs = Vec::from_iter(self.programs.iter().filter(|it| seen(it) > 0 || it.borrows()));
        let gauge = Gauge::new(self.progress, "running the programs", entries.len(), deadline);
        let (mut runnables, mut failures) = (Vec::new(), Vec::new());
        let prepare = |(): &mut (), program: &&'a Program| Runnable::of(self.lab, meter, program);
        for runnable in deadline.share(0.5).map(&programs, prepare).into_iter().flatten() {
            runnable.map_or_else(|failure| failures.push(failure), |it| runnables.push(it));
        }
        for entry in entries.iter_mut().take_while(|_| !runnables.is_empty() && !deadline.has_passed()) {
            let speedup = |it: &Runnable| {
                let is_same = seen(it.program) == it.program.modules.len()
                    && !entry.programs.contains(&it.program.name);
                if is_same { Ok(1.0) } else { it.speedup(&entry.edits) }
            };
            match runnables.par_iter().with_max_len(1).map(speedup).collect::<Result<Vec<_>, _>>() {
                Ok(speedups) => {
                    entry.speedup = geometric_mean(speedups).map(|mean| (mean, runnables.len() as u64))
                }
                Err(failure) => {
                    entry.has_failed = true;
                    failures.push(failure);
                }
            }
            gauge.advance(1);
        }
        failures
    }

    pub(super) fn ranking(&self, units: &[Unit], coverage: &Coverage) -> Ranking {
        let mut ranking = Ranking::default();
        ranking.llvm = self.lab.opt.toolchain().version().to_owned();
        ranking.pipeline = self.lab.subject.name().to_owned();
        (ranking.modules, ranking.modules_covered) = (units.len() as u64, coverage.covered.len() as u64);
        (ranking.ranked_on, ranking.failures) = (names(&coverage.covered), coverage.failures.clone());
        let failed = coverage.failures.iter().filter(|it| it.edit.is_empty()).count() as u64;
        if ranking.modules_covered + failed < ranking.modules {
            ranking.caveats.push(format!(
                "The budget covered the smallest {} of {}. Run it again to go on from there, or raise `--budget`.",
                ranking.modules_covered,
                count(ranking.modules, "module")
            ));
        }
        ranking
    }

    pub(super) fn ranked(&self, entry: &Entry) -> RankedEdit {
        let (mut it, effect) = (RankedEdit::default(), &entry.effect);
        let edited = entry.edits.applied_to(&self.lab.subject);
        (it.edit, it.description) = (entry.edits.to_string(), entry.edits.describe(&self.lab.subject));
        (it.pipeline, it.flags) = (edited.text().to_owned(), flags_for(&self.lab.opt, &edited));
        (it.tally, it.size_change, it.fired) = (effect.tally, effect.size_change, effect.fired);
        (it.speedup, it.measured) = entry.speedup.map_or((None, 0), |(mean, count)| (Some(mean), count));
        it.compile_cost = effect.extra_seconds / effect.seconds.max(1e-9);
        (it.undone_by, it.done_anyway_by) = (self.most(&effect.undone_by), self.most(&effect.done_anyway_by));
        it
    }

    fn most(&self, counts: &BTreeMap<Position, u64>) -> Vec<StepCount> {
        let count = |(&step, &functions)| StepCount::new(step, self.lab.pass_at(step).to_owned(), functions);
        let mut steps = Vec::from_iter(counts.iter().map(count));
        steps.sort_by_key(|step| Reverse(step.functions));
        steps.truncate(MOST_STEPS);
        steps
    }

    /// `None` if the time ran out.
    fn effects(
        &self,
        studied: &Studied,
        entries: &[&mut Entry],
        follows_work: bool,
        deadline: Deadline,
    ) -> Result<Option<Vec<Result<Effect, Fault>>>, Fault> {
        let (lab, cache) = (self.lab, self.front.cache());
        let effect = |session: &mut Option<Session>, entry: &&mut Entry| {
            let edited = entry.edits.applied_to(&lab.subject);
            let key = studied.key.with(edited.identity(&lab.opt)).and([u8::from(follows_work)]);
            let known = cache.get(key);
            if known.is_some() || deadline.has_passed() && !studied.real.is_spared(lab, &entry.edits) {
                return Ok(known);
            }
            let session = session.get_or_insert_with(|| lab.opt.session(&studied.compiled.bitcode[..]));
            let effect = unless_interrupted(studied.real.effect(lab, session, &entry.edits, follows_work))?;
            cache.put(key, &effect);
            Ok(Some(effect))
        };
        Deadline::never().map(entries, effect).into_iter().collect()
    }

    fn is_cached(&self, (_, module): Unit) -> bool {
        self.front.compile(module).is_ok_and(|it| self.front.cache().get_bytes(self.key(&it)).is_some())
    }

    fn key(&self, compiled: &Compiled) -> Digest {
        Digest::of_passmap().with(self.lab.subject.real().identity(&self.lab.opt)).and(&compiled.bitcode)
    }

    fn failure(&self, program: &Program, compiled: &Compiled, edits: &Edits, fault: Fault) -> EditFailure {
        let commands = vec![compiled.shell_text("in.bc"), edits.shell_text(self.lab)];
        EditFailure::new(
            edits.to_string(),
            FailureKind::of(fault.kind).saved(),
            &program.name,
            fault.message,
            commands,
        )
    }
}

impl Entry {
    pub fn new(edits: Edits) -> Self {
        Self { edits, ..Self::default() }
    }

    /// The least is the best: by executed instructions where they differ, by functions better less those worse, and
    /// by how much they are so.
    pub fn rank(&self) -> impl Ord + use<> {
        let faster = self.speedup.map_or(0, |(mean, _)| ((mean - 1.0) / NEGLIGIBLE) as i64);
        let gain = (self.effect.gain * 1000.0).round() as i64;
        (Reverse((faster, self.effect.tally.net(), gain)), self.edits.intricacy(), self.edits.span())
    }
}

pub fn names(units: &[Unit]) -> Vec<String> {
    BTreeSet::from_iter(units.iter().map(|(program, _)| program.name.clone())).into_iter().collect()
}
