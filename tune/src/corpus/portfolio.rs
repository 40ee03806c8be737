//! The fewest pipelines that serve every program: a set cover, solved by branch and bound.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::Row;
use crate::program::Subject;
use crate::{Member, Portfolio};

/// Set cover is NP-hard; past this many branches the best cover so far must do.
const MAX_BRANCHES: u32 = 200_000;

pub(super) fn choose(subjects: &[Subject], rows: &[Row], tolerance: f64) -> Portfolio {
    let programs = 0..subjects.len();
    let best: Vec<_> = programs.clone().map(|p| rows.iter().filter_map(|row| row.score(p)).min()).collect();
    let serves = |row: &Row, program: usize| {
        row.score(program)
            .zip(best[program])
            .is_some_and(|(own, best)| own as f64 <= best as f64 * (1.0 + tolerance))
    };
    let sets: Vec<BTreeSet<usize>> =
        rows.iter().map(|row| programs.clone().filter(|&program| serves(row, program)).collect()).collect();
    let (chosen, minimal) = smallest_cover(&sets, MAX_BRANCHES);
    let mut served: BTreeMap<usize, BTreeMap<String, u64>> = BTreeMap::new();
    for (index, subject) in subjects.iter().enumerate() {
        if let Some((score, row)) =
            chosen.iter().filter_map(|&row| Some((rows[row].score(index)?, row))).min()
        {
            served.entry(row).or_default().insert(subject.program.name.clone(), score);
        }
    }
    let mut served = Vec::from_iter(served);
    served.sort_by_key(|(_, programs)| Reverse(programs.len()));
    let member = |(rank, (row, programs)): (usize, (usize, _))| Member {
        name: format!("P{}", rank + 1),
        pipeline: rows[row].pipeline.clone(),
        programs,
    };
    Portfolio { tolerance, minimal, pipelines: served.into_iter().enumerate().map(member).collect() }
}

/// The fewest sets whose union is that of all, and whether that is proved.
fn smallest_cover(sets: &[BTreeSet<usize>], branches: u32) -> (Vec<usize>, bool) {
    let mut cover = Cover { sets, best: None, branches_left: branches, complete: true };
    cover.extend(&mut Vec::new(), &sets.iter().flatten().copied().collect());
    (cover.best.unwrap_or_default(), cover.complete)
}

struct Cover<'a> {
    sets: &'a [BTreeSet<usize>],
    best: Option<Vec<usize>>,
    branches_left: u32,
    complete: bool,
}

impl Cover<'_> {
    /// Branches on the element that the fewest sets hold, trying the largest of them first.
    fn extend(&mut self, chosen: &mut Vec<usize>, missing: &BTreeSet<usize>) {
        let sets = self.sets;
        let holders = |element| (0..sets.len()).filter(move |&set| sets[set].contains(element));
        let Some(rarest) = missing.iter().min_by_key(|&element| holders(element).count()) else {
            self.best = Some(chosen.clone());
            return;
        };
        let gain = |set: usize| sets[set].intersection(missing).count();
        let at_least = chosen.len() + missing.len().div_ceil((0..sets.len()).map(gain).max().unwrap_or(1));
        let mut options: Vec<usize> = holders(rarest).collect();
        options.sort_by_key(|&set| Reverse(gain(set)));
        for set in options {
            if self.best.as_ref().is_some_and(|best| at_least >= best.len()) {
                return;
            }
            if self.branches_left == 0 && self.best.is_some() {
                self.complete = false;
                return;
            }
            self.branches_left = self.branches_left.saturating_sub(1);
            chosen.push(set);
            self.extend(chosen, &(missing - &sets[set]));
            chosen.pop();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_smaller_cover_exists_and_a_cut_search_says_so() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut cut_short = 0;
        for _ in 0..200 {
            let sets: Vec<BTreeSet<usize>> =
                (0..8).map(|_| (0..12).filter(|_| rng.u8(..3) == 0).collect()).collect();
            let covered =
                |chosen: &[usize]| chosen.iter().flat_map(|&set| &sets[set]).collect::<BTreeSet<_>>().len();
            let subsets = (0..256).map(|bits| (0..8).filter(|set| bits >> set & 1 == 1).collect::<Vec<_>>());
            let all = covered(&Vec::from_iter(0..8));
            let fewest =
                subsets.filter(|subset| covered(subset) == all).map(|subset| subset.len()).min().unwrap();
            let (cover, minimal) = smallest_cover(&sets, MAX_BRANCHES);
            assert_eq!((covered(&cover), cover.len(), minimal), (all, fewest, true));
            let (hasty, minimal) = smallest_cover(&sets, 0);
            assert!(covered(&hasty) == all && (hasty.len() == fewest || !minimal));
            cut_short += u32::from(hasty.len() > fewest);
        }
        assert!(cut_short > 0);
    }
}
