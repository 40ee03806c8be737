//! `place`: a pass, or a few that go together, after each step of the pipeline, and at each extension point.

use std::collections::BTreeMap;
use std::time::Duration;

use passmap_llvm::{ExtensionPoint, Pass, Position};
use passmap_map::repairs::{NearestPoint, RankedEdit, Ranking};

use super::Error;
use super::corpus::{Corpus, Entry};
use super::edits::{Edits, previous};
use crate::budget::Deadline;

/// Of the budget, if programs are to be run afterwards.
const SHARE_FOR_TRIALS: f64 = 0.7;

impl Corpus<'_> {
    pub fn place(&self, passes: &[Pass], budget: Duration) -> Result<Ranking, Error> {
        let (deadline, units) = (Deadline::after(budget), self.units());
        let mut points = self.lab.opt.extension_points(self.lab.subject.steps());
        points.retain(|point| passes.iter().all(|pass| point.level <= pass.level));
        let at = |after| passes.iter().flat_map(move |pass| Edits::add(pass, after).0);
        let at_point = |point: &ExtensionPoint| Edits(point.after.iter().flat_map(|&it| at(it)).collect());
        let singles = self.lab.positions().map(|after| Edits(at(after).collect()));
        let several = points.iter().filter(|point| point.after.len() > 1).map(at_point);
        let mut entries = Vec::from_iter(singles.chain(several).map(Entry::new));
        let trials = deadline.share(if self.meter.is_some() { SHARE_FOR_TRIALS } else { 1.0 });
        let coverage = self.try_on("trying each position", &units, &mut entries, true, |_| false, trials)?;
        let mut ranking = self.ranking(&units, &coverage);
        if coverage.covered.is_empty() && coverage.failures.is_empty() {
            return Err(Error::NoTime);
        }
        ranking.pass = Some(Vec::from_iter(passes.iter().map(|pass| &*pass.text)).join(","));
        ranking.tried = entries.len() as u64;
        entries.retain(|entry| !entry.has_failed && !coverage.covered.is_empty());

        // One run of the programs serves all the edits that end alike.
        entries.sort_by_cached_key(Entry::rank);
        let mut distinct = Vec::<Entry>::new();
        for entry in &entries {
            distinct
                .extend(distinct.iter().all(|it| it.effect.ends != entry.effect.ends).then(|| entry.clone()));
        }
        ranking.failures.extend(self.measure(&mut distinct, &coverage.covered, deadline));
        entries.retain_mut(|entry| {
            let twin = distinct.iter().find(|it| it.effect.ends == entry.effect.ends);
            entry.speedup = twin.and_then(|it| it.speedup);
            twin.is_some_and(|it| !it.has_failed)
        });
        let unmeasured = entries.iter().filter(|it| it.speedup.is_none()).count();
        if unmeasured > 0 && unmeasured < entries.len() {
            ranking.caveats.push(format!(
                "The budget left no time to run the programs for {unmeasured} positions, so their output is unchecked."
            ));
        }
        entries.sort_by_cached_key(Entry::rank);
        for entry in &entries {
            for point in points.iter().filter(|point| at_point(point) == entry.edits) {
                let mut ranked = self.ranked(entry);
                ranked.extension_point = Some(NearestPoint::new(point.name, point.after[0], 0));
                ranking.extension_points.push(ranked);
            }
        }
        entries.retain(|entry| entry.edits.0.len() == passes.len());
        ranking.edits = groups(&entries).into_iter().map(|group| self.of_group(&group, &points)).collect();
        Ok(ranking)
    }

    /// It goes by its position that is nearest to an extension point.
    fn of_group(&self, group: &[&Entry], points: &[ExtensionPoint]) -> RankedEdit {
        let nearest = |entry: &Entry| nearest(points, previous(entry.edits.span().0));
        let chief =
            group.iter().min_by_key(|it| nearest(it).map(|point| point.distance)).unwrap_or(&group[0]);
        let mut ranked = self.ranked(chief);
        ranked.extension_point = nearest(chief);
        ranked.alike =
            group.iter().filter(|it| it.edits != chief.edits).map(|it| it.edits.to_string()).collect();
        ranked
    }
}

/// In the order of their first entries. Positions that make no difference are told apart by the reason.
fn groups(entries: &[Entry]) -> Vec<Vec<&Entry>> {
    let (mut places, mut groups) = (BTreeMap::new(), Vec::<Vec<&Entry>>::new());
    for entry in entries {
        let effect = &entry.effect;
        let most =
            |counts: &BTreeMap<Position, u64>| counts.iter().max_by_key(|(_, count)| **count).map(|it| *it.0);
        let reason = (effect.tally.changed == 0).then(|| (effect.fired > 0, most(&effect.undone_by)));
        let place = *places.entry((effect.ends, reason)).or_insert(groups.len());
        groups.resize(groups.len().max(place + 1), Vec::new());
        groups[place].push(entry);
    }
    groups
}

fn nearest(points: &[ExtensionPoint], after: Position) -> Option<NearestPoint> {
    let places = points.iter().flat_map(|point| point.after.iter().map(move |&place| (point, place)));
    let distance = |place: Position| place.index().abs_diff(after.index()) as u64;
    // Of two as near, the one that runs the pass only there.
    let (point, place) = places.min_by_key(|&(point, place)| (distance(place), point.after.len()))?;
    Some(NearestPoint::new(point.name, place, distance(place)))
}
