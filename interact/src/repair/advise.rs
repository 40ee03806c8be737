//! `advise`: the edits that pay over a corpus. They are ranked on half of it, and confirmed on the other half.

use std::collections::BTreeSet;
use std::time::Duration;

use passmap_llvm::{Fault, PipelineEdit};
use passmap_map::findings::NEGLIGIBLE;
use passmap_map::repairs::{Advice, Ranking, Tally};
use passmap_support::Silent;
use passmap_support::words::count;

use super::Error;
use super::corpus::{Corpus, Entry, Unit, names};
use super::edits::Edits;
use crate::budget::{Deadline, Gauge};

/// An edit is given up once it has made this many more functions worse than better.
const HOPELESS: i64 = 4;

/// So many of the edits that make functions better go on to be confirmed.
const MOST_FINALISTS: usize = 16;

/// Where programs run, so many more go on for the cost that they save, at a price in size.
const MOST_TRADES: usize = 4;

/// An edit that makes no more functions better pays if the programs are this much faster.
const CLEAR_SPEEDUP: f64 = 1.01;

impl<'a> Corpus<'a> {
    pub fn advise(&self, budget: Duration) -> Result<Ranking, Error> {
        let (deadline, [ranking_half, confirming_half]) = (Deadline::after(budget), self.halves());
        let (nominees, searched) = self.nominate(&ranking_half, deadline.share(0.35))?;
        let mut entries =
            Vec::from_iter(self.skips(&ranking_half)?.into_iter().chain(nominees).map(Entry::new));
        let is_hopeless = |entry: &Entry| entry.effect.tally.net() <= -HOPELESS;
        let coverage = self.try_on(
            "ranking edits",
            &ranking_half,
            &mut entries,
            false,
            is_hopeless,
            deadline.share(0.5),
        )?;
        if coverage.covered.is_empty() && coverage.failures.is_empty() {
            return Err(Error::NoTime);
        }
        let mut ranking = self.ranking(&ranking_half, &coverage);
        ranking.tried = entries.len() as u64;
        entries.retain(|entry| !entry.has_failed && !is_hopeless(entry) && !coverage.covered.is_empty());
        entries.extend(self.together(&entries, &coverage.covered, deadline.share(0.2))?);
        let (mut finalists, alike) = finalists(entries, if self.meter.is_some() { MOST_TRADES } else { 0 });

        let mut checks = Vec::from_iter(finalists.iter().map(|it| Entry::new(it.edits.clone())));
        let time = deadline.share(if self.meter.is_some() { 0.6 } else { 0.9 });
        let confirmed =
            self.try_on("confirming edits", &confirming_half, &mut checks, false, |_| false, time)?;
        ranking.confirmed_on = names(&confirmed.covered);
        ranking.failures.extend(confirmed.failures);
        let tally = |check: &Entry| Some(check.effect.tally).filter(|_| !confirmed.covered.is_empty());
        for (entry, check) in finalists.iter_mut().zip(&checks) {
            entry.programs.extend(check.programs.iter().cloned());
            entry.has_failed |= check.has_failed;
        }
        let covered = [coverage.covered, confirmed.covered.clone()].concat();
        ranking.failures.extend(self.measure(&mut finalists, &covered, deadline));
        let is_runnable =
            finalists.iter().any(|it| it.speedup.is_some()) || self.meter.is_some() && deadline.has_passed();

        let mut all =
            Vec::from_iter(finalists.iter().zip(&checks).zip(alike).filter(|((it, _), _)| !it.has_failed));
        all.sort_by_cached_key(|((entry, check), _)| {
            let mut both = (*entry).clone();
            both.effect.add(&check.effect);
            let saving = (can_go(entry) && both.effect.tally.better == 0)
                .then_some((both.effect.extra_seconds * 1e6) as i64);
            (advice(entry, tally(check)), saving, both.rank())
        });
        for ((entry, check), alike) in all {
            let mut ranked = self.ranked(entry);
            (ranked.confirmation, ranked.advice) = (tally(check), Some(advice(entry, tally(check))));
            (ranked.alike, ranked.fired) = (alike, ranked.fired + check.effect.fired);
            ranking.edits.push(ranked);
        }
        ranking
            .caveats
            .push(format!("Additions and moves were chosen by a search of {}.", count(searched, "function")));
        let unmeasured =
            ranking.edits.iter().filter(|it| it.tally.changed > 0 && it.speedup.is_none()).count();
        if unmeasured > 0 && is_runnable {
            ranking.caveats.push(format!(
                "The budget left no time to run the programs for {}, so their output and speed are unchecked.",
                count(unmeasured as u64, "edit")
            ));
        }
        ranking.caveats.extend(match (confirmed.covered.len(), confirming_half.len()) {
            (_, 0) => Some("One module cannot both rank and confirm; give more.".to_owned()),
            (some, all) if some < all => {
                Some(format!("The budget let {some} of {all} modules confirm the edits."))
            }
            _ => None,
        });
        Ok(ranking)
    }

    /// Programs go to the two by turns, in the order of their sizes. A lone program's modules do. The largest program
    /// confirms, since far fewer edits are tried there.
    fn halves(&self) -> [Vec<Unit<'a>>; 2] {
        let units = self.units();
        let mut programs = Vec::from_iter(self.programs.iter().filter(|it| names(&units).contains(&it.name)));
        programs.sort_by_key(|program| program.weight);
        let half_of = |index: usize, (program, _): Unit| match programs.len() {
            1 => index % 2,
            count => (count + programs.iter().position(|it| it.name == program.name).unwrap_or(0)) % 2,
        };
        [0, 1].map(|half| {
            units.iter().enumerate().filter(|(at, it)| half_of(*at, **it) == half).map(|it| *it.1).collect()
        })
    }

    /// Of each step that LLVM does not mark as required.
    fn skips(&self, units: &[Unit]) -> Result<Vec<Edits>, Fault> {
        for &unit in units {
            if let Some(Ok(studied)) = self.study(unit)? {
                let optional =
                    studied.real.outcome.steps.into_iter().filter(|(_, activity)| !activity.is_required);
                return Ok(optional.map(|(step, _)| Edits::skip(step)).collect());
            }
        }
        Ok(Vec::new())
    }

    /// Steps that can each go may be standing in for one another. So skips are put together one by one, those that
    /// save most first, and each is kept if it does no harm beside the others.
    fn together(
        &self,
        entries: &[Entry],
        units: &[Unit<'a>],
        deadline: Deadline,
    ) -> Result<Option<Entry>, Fault> {
        // A step that never fired on these programs may be there for others.
        let mut spare =
            Vec::from_iter(entries.iter().filter(|entry| can_go(entry) && entry.effect.fired > 0));
        spare.sort_by(|a, b| a.effect.extra_seconds.total_cmp(&b.effect.extra_seconds));
        let (gauge, mut all) =
            (Gauge::new(self.progress, "skipping steps together", spare.len(), deadline), Entry::default());
        let quiet = Corpus { progress: &Silent, ..*self };
        for entry in spare {
            let mut more = [Entry::new(all.edits.and(entry.edits.clone()))];
            if quiet.try_on("", units, &mut more, false, |_| false, deadline)?.covered.len() < units.len() {
                break;
            }
            let [more] = more;
            all = if can_go(&more) && !more.has_failed { more } else { all };
            gauge.advance(1);
        }
        Ok((all.edits.0.len() > 1).then_some(all))
    }
}

/// The edits that go on to be confirmed, each with those that it stands for.
fn finalists(mut entries: Vec<Entry>, trades: usize) -> (Vec<Entry>, Vec<Vec<String>>) {
    entries.sort_by_cached_key(Entry::rank);
    let singles = || entries.iter().filter(|it| it.edits.0.len() == 1 && it.effect.tally.net() >= 0);
    let mut ends = BTreeSet::new();
    let promising = singles().filter(|it| it.effect.tally.net() > 0 || it.effect.gain > 0.0);
    let mut chosen = Vec::from_iter(promising.filter(|it| ends.insert(it.effect.ends)).take(MOST_FINALISTS));
    let mut cheaper = Vec::from_iter(singles().filter(|it| it.effect.cost_gain > 0.0));
    cheaper.sort_by(|a, b| b.effect.cost_gain.total_cmp(&a.effect.cost_gain));
    // Programs are run in this order, and only that can tell what a trade is worth.
    let place = chosen.len().min(trades);
    chosen.splice(place..place, cheaper.into_iter().filter(|it| ends.insert(it.effect.ends)).take(trades));
    let with_twins = |entry: &&Entry| {
        let twins =
            entries.iter().filter(|it| it.effect.ends == entry.effect.ends && it.edits != entry.edits);
        ((*entry).clone(), twins.map(|it| it.edits.to_string()).collect())
    };
    let spare = entries.iter().filter(|it| can_go(it) && chosen.iter().all(|own| own.edits != it.edits));
    chosen.iter().map(with_twins).chain(spare.map(|it| (it.clone(), Vec::new()))).unzip()
}

fn can_go(entry: &Entry) -> bool {
    entry.edits.0.iter().all(|edit| matches!(edit, PipelineEdit::Skip(_)))
        && is_harmless(entry.effect.tally)
        && entry.effect.size_change <= 0
}

fn is_mostly_better(tally: Tally) -> bool {
    tally.better > tally.worse + tally.traded
}

fn is_harmless(tally: Tally) -> bool {
    tally.worse == 0 && tally.traded == 0
}

fn advice(entry: &Entry, confirmation: Option<Tally>) -> Advice {
    match confirmation {
        _ if entry.speedup.is_some_and(|(mean, _)| mean < 1.0 - NEGLIGIBLE) => Advice::Refuted,
        None => Advice::Unconfirmed,
        Some(other)
            if entry.edits.0.len() == 1 && [entry.effect.tally, other].into_iter().all(is_mostly_better) =>
        {
            Advice::Pays
        }
        Some(other) if other.net() >= 0 && entry.speedup.is_some_and(|(mean, _)| mean >= CLEAR_SPEEDUP) => {
            Advice::Pays
        }
        Some(other) if can_go(entry) && is_harmless(other) => Advice::CanGo,
        Some(other) if other.net() < 0 || can_go(entry) => Advice::Refuted,
        Some(_) => Advice::Unconfirmed,
    }
}

#[cfg(test)]
mod tests {
    use passmap_llvm::Position;

    use super::*;

    #[test]
    fn an_edit_that_mostly_trades_pays_only_by_a_clear_speedup() {
        let check = |traded, speedup: Option<f64>| {
            let mut entry = Entry::new(Edits::skip(Position::new(0)));
            (entry.effect.tally.better, entry.effect.tally.traded) = (12, traded);
            entry.speedup = speedup.map(|it| (it, 1));
            advice(&entry, Some(entry.effect.tally))
        };
        assert_eq!([check(1, None), check(25, None)], [Advice::Pays, Advice::Unconfirmed]);
        assert_eq!([check(25, Some(1.02)), check(1, Some(0.98))], [Advice::Pays, Advice::Refuted]);
    }
}
