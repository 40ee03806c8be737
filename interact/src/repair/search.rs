//! Chooses the edits to try for one function, and the order.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use passmap_llvm::follow::{Outcome, Verdict, Weight};
use passmap_llvm::{Fault, Level, Pass, PipelineEdit, Position};
use passmap_map::repairs::Tried;

use super::cutout::Cutout;
use super::edits::{Edits, next, previous};
use super::lab::{Lab, follow, inspect};
use super::ranking::{gain, verdict};
use super::screen::{Loaded, Screen};
use super::survey::{Changer, Stretch, changers, guests, survey};
use crate::budget::Deadline;
use crate::steps::unless_interrupted;

/// A step is moved past at most this many of the changes that follow it, or that come before it.
const LONGEST_MOVE: usize = 5;

/// A second edit goes at one of the first few forms that the first leads to.
const FORMS_FOR_A_SECOND: usize = 2;

/// No more first edits are taken up after this many runs for pairs.
const MOST_RUNS_FOR_PAIRS: usize = 2000;

pub struct Search<'a> {
    pub cutout: Cutout,
    /// How the function ends under each edit that ran.
    pub ends: Vec<(Edits, Weight)>,
    pub failures: Failures,
    pub tried: Tried,
    lab: &'a Lab,
    tick: &'a (dyn Fn() + Sync),
    screen: Screen<'a>,
    real: Outcome,
    /// Each with its function alone, as it then is.
    stretches: Vec<(Stretch, Arc<[u8]>)>,
    /// The edits that have been planned, each with its start.
    planned: BTreeSet<(String, usize)>,
}

struct Trial {
    edits: Edits,
    start: usize,
    /// Those of wave 0 run first.
    wave: u8,
}

pub type Failures = Vec<(Edits, Fault)>;

type Ended = (Edits, Result<Option<Weight>, Fault>);

impl<'a> Search<'a> {
    /// `tick` is called after each run.
    pub fn new(lab: &'a Lab, cutout: Cutout, tick: &'a (dyn Fn() + Sync)) -> Result<Self, Fault> {
        tracing::debug!("cut out {}, which ends at {:?}", cutout.functions.join(" with "), cutout.end.weight);
        let mut session = lab.opt.session(Arc::clone(&cutout.module));
        let (stretches, real, copies) = follow(&mut session, lab.subject.real(), |run| {
            let mut copies = Vec::<(Position, Arc<[u8]>)>::new();
            let (stretches, real) =
                survey(lab, run, &cutout.functions, Position::default(), |run, it, at| {
                    run.isolate(&[&it.function]).map(|copy| copies.push((at, copy.into())))
                })?;
            Ok((stretches, real, copies))
        })?;
        drop(session);
        let snapshots = stretches.iter().zip(&copies).filter(|(stretch, (at, _))| {
            stretch.function == cutout.function() && lab.level_at(*at) != Level::Loop
        });
        let screen = Screen::new(lab, &cutout, snapshots.map(|(_, copy)| copy.clone()).collect())?;
        let stretches = stretches.into_iter().zip(copies.into_iter().map(|(_, copy)| copy)).collect();
        let (ends, failures, mut tried, planned): (_, _, Tried, _) = Default::default();
        tried.is_complete = true;
        Ok(Self { cutout, ends, failures, tried, lab, tick, screen, real, stretches, planned })
    }

    /// Tries single edits: those about the function itself, those about its callees and the module, and moves.
    pub fn try_singles(&mut self, deadline: Deadline) -> Result<(), Fault> {
        let own = deadline.share(if self.cutout.functions.len() > 1 { 0.6 } else { 0.8 });
        let mut trials = self.skips(true);
        trials.extend(self.additions(true, own.share(0.4))?);
        self.run(trials, own)?;

        let wide = deadline.share(0.65);
        let mut trials = self.skips(false);
        trials.extend(self.additions(false, wide.share(0.2))?);
        trials.extend(self.module_additions());
        self.run(trials, wide)?;
        self.run(self.moves(), deadline)
    }

    /// After each single edit, tries the passes that then gain at once, and skips the steps that come next.
    pub fn try_pairs(&mut self, deadline: Deadline) -> Result<(), Fault> {
        let is_local = |edits: &Edits| match &edits.0[..] {
            [PipelineEdit::Add { pass, .. }] => pass.level >= Level::Function,
            only => matches!(only, [PipelineEdit::Skip(_)]),
        };
        let mut seen = BTreeSet::new();
        let mut firsts =
            Vec::from_iter(self.ends.iter().filter(|(it, _)| is_local(it) && seen.insert(it.to_string())));
        // One that ends in another way at no loss comes first. Late ones are the cheapest, and the least undone.
        firsts.sort_by_key(|(edits, end)| {
            let is_expected = edits.0.iter().any(|edit| self.lab.expects_much_of(edit));
            (
                verdict(self.cutout.end.weight, *end) == Verdict::Worse,
                !is_expected,
                std::cmp::Reverse(edits.span().0),
            )
        });
        let (runs, passes) = (AtomicUsize::new(0), self.local_guests());
        let ended = deadline.map(&firsts, |loaded: &mut Loaded, (first, _)| {
            if runs.fetch_add(3, Ordering::Relaxed) > MOST_RUNS_FOR_PAIRS {
                return Ok(Vec::new());
            }
            (self.tick)();
            let start = self.screen.start_for(first);
            let seconds =
                unless_interrupted(self.seconds(loaded, start, first, &passes))?.unwrap_or_default();
            runs.fetch_add(seconds.len(), Ordering::Relaxed);
            let pairs = seconds.into_iter().take_while(|_| !deadline.has_passed()).map(|it| first.and(it));
            Ok(Vec::from_iter(pairs.map(|pair| (pair.clone(), self.screen.weigh(loaded, start, &pair)))))
        });
        ended.into_iter().try_for_each(|ended: Result<_, Fault>| self.note(ended?))
    }

    pub fn has_gain(&self) -> bool {
        self.ends.iter().any(|(_, end)| verdict(self.cutout.end.weight, *end) == Verdict::Better)
    }

    /// Of each step that changes the function itself, or else of each that changes anything in the cutout.
    fn skips(&self, is_own: bool) -> Vec<Trial> {
        let is_alone = self.cutout.functions.len() == 1;
        let steps = self.active_steps(is_own).into_iter().filter(|_| is_own || !is_alone);
        let mut steps = Vec::from_iter(steps);
        // A step that changes no function may still change a global, or leave an analysis cached.
        let is_wide =
            |step: &Position| !is_own && self.lab.level_at(*step) < Level::Function && self.can_go(*step);
        steps.extend(self.lab.positions().filter(is_wide));
        steps.into_iter().map(|step| self.trial(Edits::skip(step), is_own, 0)).collect()
    }

    /// Each pass that changes the function, or else one of its callees, at both ends of the stretch.
    fn additions(&mut self, is_own: bool, deadline: Deadline) -> Result<Vec<Trial>, Fault> {
        let is_wanted = |(stretch, _): &&(Stretch, _)| (stretch.function == self.cutout.function()) == is_own;
        let (stretches, passes) =
            (Vec::from_iter(self.stretches.iter().filter(is_wanted)), self.local_guests());
        let found = deadline.map(&stretches, |(): &mut (), (stretch, alone)| {
            inspect(&self.lab.opt, alone, |run| changers(run, &stretch.function, &passes))
        });
        let (is_complete, mut ruled_out, mut trials) = (found.len() == stretches.len(), 0, Vec::new());
        for ((stretch, _), found) in stretches.into_iter().zip(found) {
            let found = unless_interrupted(found)?.unwrap_or_default();
            let length = stretch.last.index() + 1 - stretch.first.index();
            ruled_out += usize::from(is_own) * (passes.len() - found.len()) * length;
            for Changer { pass, before, after } in found {
                let wave = u8::from(gain(before, after) <= 0.0);
                trials.push(self.trial(Edits::add(pass, stretch.first), is_own, wave));
                trials.push(self.trial(Edits::add(pass, stretch.last), is_own, wave + 2));
            }
        }
        self.tried.is_complete &= is_complete;
        self.tried.ruled_out += ruled_out as u64;
        Ok(trials)
    }

    /// Each module and CGSCC pass, after each outermost element that changes a function, and after the last.
    fn module_additions(&self) -> Vec<Trial> {
        let (active, mut from) = (self.active_steps(false), Position::default());
        let mut joints = self.lab.joints();
        let last = joints.last().copied();
        joints.retain(|&joint| {
            active.range(std::mem::replace(&mut from, next(joint))..next(joint)).count() > 0
                || Some(joint) == last
        });
        let passes = guests(self.lab, &self.real, |level| level < Level::Function);
        let edits = joints.iter().flat_map(|&joint| passes.iter().map(move |pass| Edits::add(pass, joint)));
        edits.map(|edits| self.trial(edits, false, 1)).collect()
    }

    /// Each step that changes the function, past the changes around it.
    fn moves(&self) -> Vec<Trial> {
        let (active, mut moves) = (self.active_steps(true), Vec::new());
        for &step in active.iter().filter(|&&step| self.lab.level_at(step) >= Level::Function) {
            let later = active.range(next(step)..).copied().take(LONGEST_MOVE);
            let earlier = active.range(..step).rev().take(LONGEST_MOVE).map(|&before| previous(before));
            for (distance, after) in later.enumerate().chain(earlier.enumerate()) {
                moves.push(self.trial(Edits(vec![PipelineEdit::Move { step, after }]), true, distance as u8));
            }
        }
        moves
    }

    fn seconds(
        &self,
        loaded: &mut Loaded,
        start: usize,
        first: &Edits,
        passes: &[&Pass],
    ) -> Result<Vec<Edits>, Fault> {
        let (function, from) = (self.cutout.function(), first.span().1);
        let is_new = |form| self.stretches.iter().all(|(known, _)| known.form != form);
        follow(self.screen.load(loaded, start), &first.applied_to(&self.lab.subject), |run| {
            let (mut seconds, mut forms) = (Vec::new(), 0);
            let (functions, starts_at) = (&self.cutout.functions[..1], self.screen.start(start).at);
            let (_, outcome) = survey(self.lab, run, functions, starts_at, |run, stretch, at| {
                if at >= from && forms < FORMS_FOR_A_SECOND && is_new(stretch.form) {
                    forms += 1;
                    let gaining = changers(run, function, passes)?.into_iter();
                    let gaining = gaining.filter(|it| it.after.against(it.before) == Verdict::Better);
                    seconds.extend(gaining.map(|it| Edits::add(it.pass, stretch.first)));
                }
                Ok(())
            })?;
            let later = outcome.course(function).marks.iter().filter_map(|mark| mark.author.step());
            let later = BTreeSet::from_iter(later.filter(|&step| step >= from && self.can_go(step)));
            seconds.extend(later.into_iter().take(FORMS_FOR_A_SECOND).map(Edits::skip));
            Ok(seconds)
        })
    }

    fn trial(&self, edits: Edits, is_own: bool, wave: u8) -> Trial {
        let start = if is_own { self.screen.start_for(&edits) } else { 0 };
        let is_expected = edits.0.iter().any(|edit| self.lab.expects_much_of(edit));
        // With callees, a run of the whole cutout costs several from a snapshot.
        let is_dear = is_own && start == 0 && self.cutout.functions.len() > 1 && wave > 0;
        Trial { start, wave: wave.saturating_sub(is_expected.into()) + u8::from(is_dear), edits }
    }

    fn run(&mut self, mut trials: Vec<Trial>, deadline: Deadline) -> Result<(), Fault> {
        trials.sort_by_key(|trial| (trial.wave, std::cmp::Reverse(trial.start)));
        trials.retain(|trial| self.planned.insert((trial.edits.to_string(), trial.start)));
        let ended = deadline.map(&trials, |loaded: &mut Loaded, trial| {
            (self.tick)();
            (trial.edits.clone(), self.screen.weigh(loaded, trial.start, &trial.edits))
        });
        self.tried.is_complete &= ended.len() == trials.len();
        self.note(ended)
    }

    fn note(&mut self, ended: Vec<Ended>) -> Result<(), Fault> {
        let mut known =
            BTreeMap::from_iter(self.ends.iter().enumerate().map(|(at, (it, _))| (it.to_string(), at)));
        for (edits, end) in ended {
            let (end, earlier) = (unless_interrupted(end)?, known.remove(&edits.to_string()));
            if earlier.is_none() {
                tracing::debug!(
                    "tried {edits} on {}: {}",
                    self.cutout.function(),
                    edits.shell_text(self.lab)
                );
            }
            *match &edits.0[..] {
                [PipelineEdit::Skip(_)] => &mut self.tried.skips,
                [PipelineEdit::Add { .. }] => &mut self.tried.additions,
                [_] => &mut self.tried.moves,
                _ => &mut self.tried.pairs,
            } += u64::from(earlier.is_none());
            match (end, earlier) {
                // This run had the callees too, and so is the truer.
                (Ok(Some(end)), Some(at)) => self.ends[at].1 = end,
                (Ok(None), Some(at)) => self.ends[at].1 = self.cutout.end.weight,
                (Ok(end), _) => self.ends.extend(end.map(|end| (edits, end))),
                (Err(fault), _) => self.failures.push((edits, fault)),
            }
        }
        Ok(())
    }

    fn active_steps(&self, is_own: bool) -> BTreeSet<Position> {
        let functions = if is_own { &self.cutout.functions[..1] } else { &self.cutout.functions };
        let marks = functions.iter().flat_map(|function| &self.real.course(function).marks);
        marks.filter_map(|mark| mark.author.step()).filter(|&step| self.can_go(step)).collect()
    }

    fn can_go(&self, step: Position) -> bool {
        self.real.steps.get(&step).is_some_and(|activity| !activity.is_required)
    }

    fn local_guests(&self) -> Vec<&'a Pass> {
        guests(self.lab, &self.real, |level| level >= Level::Function)
    }
}
