//! What an edit does to every function of a module, from a run of the real pipeline with that edit.

use std::collections::{BTreeMap, BTreeSet};

use passmap_llvm::follow::{Course, Mark, Orders, Outcome, Weighed};
use passmap_llvm::{Author, Fault, Level, PipelineEdit, Position, Session};
use passmap_map::repairs::Tally;
use passmap_support::Digest;
use serde::{Deserialize, Serialize};

use super::edits::Edits;
use super::lab::{Lab, follow};
use super::ranking::{comparable, cost_gain, gain, verdict_on};

/// The unedited run.
#[derive(Serialize, Deserialize)]
pub struct Real {
    pub outcome: Outcome,
    pub weights: BTreeMap<String, Weighed>,
}

/// It adds up over modules.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Effect {
    pub tally: Tally,
    pub size_change: i64,
    pub gain: f64,
    /// The part of the gain that is in cost.
    pub cost_gain: f64,
    /// The functions that an added pass changed, or that a skipped step would have.
    pub fired: u64,
    pub undone_by: BTreeMap<Position, u64>,
    pub done_anyway_by: BTreeMap<Position, u64>,
    /// The time in added passes less that in skipped steps, and the time in all the unedited pipeline's steps.
    pub extra_seconds: f64,
    pub seconds: f64,
    /// Equal for two edits with which every function ends in the same form.
    pub ends: u128,
}

/// What became of an added pass's work on a function that ends as it would have without.
#[derive(Debug, PartialEq, Eq)]
enum Fate {
    Undone(Position),
    DoneAnyway(Position),
}

impl Real {
    pub fn of(lab: &Lab, session: &mut Session) -> Result<Self, Fault> {
        follow(session, lab.subject.real(), |run| {
            let outcome = run.finish(&timed(Orders::default()))?;
            let weights =
                run.weigh_with_callees(&Vec::from_iter(outcome.courses.keys().map(String::as_str)))?;
            Ok(Self { outcome, weights })
        })
    }

    pub fn seconds(&self) -> f64 {
        seconds_in(&self.outcome)
    }

    /// Whether the edit skips a function or loop pass that changes nothing here, so that it need not run.
    pub fn is_spared(&self, lab: &Lab, edits: &Edits) -> bool {
        matches!(edits.0[..], [PipelineEdit::Skip(step)] if lab.level_at(step) >= Level::Function && self.changed_by(step) == 0)
    }

    /// With `follows_work`, it is slower, and tells what became of the work of added passes.
    pub fn effect(
        &self,
        lab: &Lab,
        session: &mut Session,
        edits: &Edits,
        follows_work: bool,
    ) -> Result<Effect, Fault> {
        let mut effect = Effect { seconds: self.seconds(), ..Effect::default() };
        for edit in &edits.0 {
            if let PipelineEdit::Skip(step) = *edit {
                effect.extra_seconds -= self.outcome.steps.get(&step).map_or(0.0, |it| it.time.as_secs_f64());
                effect.fired += self.changed_by(step);
            }
        }
        if self.is_spared(lab, edits) {
            effect.tally.functions = self.weights.len() as u64;
            return Ok(effect);
        }
        let orders = timed(if follows_work { Orders::default() } else { Orders::blind() });
        let (outcome, weights) = follow(session, &edits.applied_to(&lab.subject), |run| {
            let outcome = run.finish(&orders)?;
            let differing =
                outcome.courses.iter().filter(|(name, it)| it.end != self.outcome.course(name).end);
            let (known, new): (Vec<_>, Vec<_>) =
                differing.map(|(name, _)| name.as_str()).partition(|it| self.weights.contains_key(*it));
            let mut weights =
                run.reweigh(&Vec::from_iter(known.into_iter().map(|name| &self.weights[name])))?;
            weights.append(&mut run.weigh_with_callees(&new)?);
            Ok((outcome, weights))
        })?;
        // As a share of its own run, a time does not depend on how busy the machine was.
        effect.extra_seconds +=
            effect.seconds * outcome.added_time.as_secs_f64() / seconds_in(&outcome).max(1e-9);
        for name in BTreeSet::from_iter(self.outcome.courses.keys().chain(outcome.courses.keys())) {
            let (real, edited) = (self.outcome.course(name), outcome.course(name));
            let (before, after) = (self.weights.get(name), weights.get(name));
            if real.end.is_some() || edited.end.is_some() {
                effect
                    .tally
                    .count(real.end != edited.end, before.zip(after).map(|(old, new)| verdict_on(old, new)));
            }
            if real.end != edited.end {
                let size = |end: Option<&Weighed>| end.map_or(0, |it| it.weight.size as i64);
                effect.size_change += size(after) - size(before);
                let weights =
                    before.zip(after).and_then(|(old, new)| Some((old.weight, comparable(old, new)?)));
                effect.gain += weights.map_or(0.0, |(old, new)| gain(old, new));
                effect.cost_gain += weights.map_or(0.0, |(old, new)| cost_gain(old, new));
                effect.ends ^=
                    u128::from_le_bytes(Digest::of(name).and(format!("{:?}", edited.end)).to_bytes());
            }
            effect.fired += u64::from(edited.marks.iter().any(|mark| mark.author == Author::Added));
            match fate(real, edited) {
                Some(Fate::Undone(step)) => *effect.undone_by.entry(step).or_default() += 1,
                Some(Fate::DoneAnyway(step)) => *effect.done_anyway_by.entry(step).or_default() += 1,
                None => {}
            }
        }
        Ok(effect)
    }

    fn changed_by(&self, step: Position) -> u64 {
        let has_mark = |course: &&Course| course.marks.iter().any(|mark| mark.author == Author::Step(step));
        self.outcome.courses.values().filter(has_mark).count() as u64
    }
}

impl Effect {
    pub fn add(&mut self, other: &Self) {
        self.tally.add(other.tally);
        self.size_change += other.size_change;
        self.gain += other.gain;
        self.cost_gain += other.cost_gain;
        self.fired += other.fired;
        for (all, own) in
            [(&mut self.undone_by, &other.undone_by), (&mut self.done_anyway_by, &other.done_anyway_by)]
        {
            own.iter().for_each(|(&step, count)| *all.entry(step).or_default() += count);
        }
        self.extra_seconds += other.extra_seconds;
        self.seconds += other.seconds;
        self.ends = self.ends.rotate_left(1).wrapping_add(other.ends);
    }
}

fn timed(mut orders: Orders) -> Orders {
    orders.is_timed = true;
    orders
}

fn seconds_in(outcome: &Outcome) -> f64 {
    outcome.steps.values().map(|activity| activity.time.as_secs_f64()).sum()
}

/// Where the two courses come to one form for good, the run that catches up decides: the edited one by taking the work
/// back, or the real one by doing it. If one step brings both there, it undoes work that led away from that size.
fn fate(real: &Course, edited: &Course) -> Option<Fate> {
    let added = edited
        .marks
        .iter()
        .position(|mark| mark.author == Author::Added)
        .filter(|_| real.end == edited.end)?;
    let is_alike = |(a, b): &(&Mark, &Mark)| (a.author, a.form) == (b.author, b.form);
    let common =
        real.marks.iter().rev().zip(edited.marks[added + 1..].iter().rev()).take_while(is_alike).count();
    let [(ours, _), (theirs, shared)] = [real, edited].map(|it| it.marks.split_at(it.marks.len() - common));
    let (ours, theirs) = (ours.last(), theirs.last()?);
    if ours.is_some_and(|ours| ours.form == theirs.form) || shared.is_empty() {
        let (ours, theirs) = (ours.and_then(|it| it.author.step()), theirs.author.step());
        let has_met = real.end.is_some()
            || real.marks.last().map(|it| it.form) == edited.marks.last().map(|it| it.form);
        return if theirs > ours { theirs.map(Fate::Undone) } else { ours.map(Fate::DoneAnyway) }
            .filter(|_| has_met);
    }
    let (step, away) = (shared[0].author.step()?, |mark: &Mark| mark.size.abs_diff(shared[0].size));
    let is_undone =
        added.checked_sub(1).is_none_or(|before| away(&edited.marks[added]) > away(&edited.marks[before]));
    Some(if is_undone { Fate::Undone(step) } else { Fate::DoneAnyway(step) })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is a position or `+` for the added pass, a colon, and a number for both the form and the size.
    fn course(text: &str) -> Course {
        let mut course = Course::default();
        for (place, form) in text.split_whitespace().filter_map(|word| word.split_once(':')) {
            let author = place.parse().map_or(Author::Added, |index| Author::Step(Position::new(index)));
            let mut mark = Mark::new(author, form.parse().unwrap());
            mark.size = mark.form;
            course.end = Some(mark.form);
            course.marks.push(mark);
        }
        course
    }

    #[test]
    fn work_is_undone_or_done_anyway_or_lasts() {
        let fate = |real, edited| fate(&course(real), &course(edited));
        let at = Position::new;
        assert_eq!(fate("1:20 9:10", "1:20 +:30 5:20 9:10"), Some(Fate::Undone(at(5))));
        assert_eq!(fate("1:20 5:15 9:10", "1:20 +:15 9:10"), Some(Fate::DoneAnyway(at(5))));
        assert_eq!(fate("1:20 5:10", "1:20 +:30 5:10"), Some(Fate::Undone(at(5))));
        assert_eq!(fate("1:20 5:10", "1:20 +:15 5:10"), Some(Fate::DoneAnyway(at(5))));
        assert_eq!(fate("1:20 5:10", "1:20 +:15 5:9"), None);
        assert_eq!(fate("1:20 5:10", "1:20 5:10"), None);
    }
}
