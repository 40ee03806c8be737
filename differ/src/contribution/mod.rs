//! What one change to a function contributes to another.
//!
//! A second pass `b` edits the base, and also the base after a first pass `a`. Its edits on the base are
//! carried through `a`'s matching and held against its edits after `a`, in five steps:
//!
//! 1. Edits of existing code meet at their sites (`sites`). Two modifications are compared by what they
//!    add and remove, so it does not matter what else `a` did to the instruction.
//! 2. New blocks and instructions have no site, and meet by content (`additions`).
//! 3. Edits that are left meet if they are alike and `a` rebuilt the code under them.
//! 4. Edits that are still left meet if counting instructions shows the same outcome in both (`census`).
//! 5. An edit that only follows from another, such as a user's new operand, shares that one's verdict.
//!
//! If any edit differs, the steps are repeated with each of `b`'s diffs read as the other suggests (`detour`).
//! A difference counts only if no such reading does away with it.

mod additions;
mod census;
mod detour;
mod sites;
mod world;

use std::ops::AddAssign;

use passmap_ir::{BlockId, Function, InstId};

use crate::function::{Edit, FunctionDiff};
use detour::Detours;
use world::World;

/// Classifies the edits of a second pass by what a first pass does to them.
pub fn contribution(square: &Square) -> Contribution {
    // A first pass that left this function alone may still have changed what it calls or reads.
    if square.first.is_empty() && square.after_second.fingerprint() == square.after_both.fingerprint() {
        return Contribution { same: square.second_after_first.distance(), ..Contribution::default() };
    }
    if square.second.is_empty() && square.second_after_first.is_empty() {
        return Contribution::default();
    }
    let mut best = classify(square);
    if best.differences() == [0; 4] || square.second.is_empty() || square.second_after_first.is_empty() {
        return best;
    }
    let detours = Detours::of(square);
    let (second, second_after_first) = (&detours.second(), &detours.second_after_first());
    for reading in [Square { second_after_first, ..*square }, Square { second, ..*square }] {
        let other = classify(&reading);
        if other.differences().iter().zip(best.differences()).all(|(&other, best)| other <= best) {
            best = other;
        }
    }
    Contribution { same: square.second_after_first.distance() - best.enabled - best.undone, ..best }
}

/// Carries edits to the function that `onto` leads to. Both diffs start from one function.
pub fn rebase(edits: &FunctionDiff, onto: &FunctionDiff) -> Vec<Rebased> {
    let site = |edit| match edit {
        Edit::Header => Site::Header,
        Edit::Insert(_) | Edit::AddBlock(..) => Site::New,
        Edit::RemoveBlock(block, _) => onto.matching.block_after(block).map_or(Site::Gone, Site::Block),
        Edit::Delete(before) | Edit::Modify { before, .. } | Edit::Move { before, .. } => {
            onto.matching.inst_after(before).map_or(Site::Gone, Site::Inst)
        }
    };
    edits.edits.iter().map(|&edit| Rebased { edit, site: site(edit) }).collect()
}

/// One function under two passes: each alone, and the second after the first.
#[derive(Clone, Copy)]
pub struct Square<'a> {
    pub base: &'a Function,
    pub after_first: &'a Function,
    pub after_second: &'a Function,
    pub after_both: &'a Function,
    /// From `base` to `after_first`.
    pub first: &'a FunctionDiff,
    /// From `base` to `after_second`.
    pub second: &'a FunctionDiff,
    /// From `after_first` to `after_both`.
    pub second_after_first: &'a FunctionDiff,
}

/// Counts of the second pass's edits. `enabled`, `undone` and `same` add up to those it makes after the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Contribution {
    /// Made only after the first pass.
    pub enabled: usize,
    /// Made only after the first pass, to revert one of its edits.
    pub undone: usize,
    /// No longer made, because the first pass made them or removed the code.
    pub subsumed: usize,
    /// No longer made, though the code is still there.
    pub blocked: usize,
    /// Made either way.
    pub same: usize,
}

impl Contribution {
    fn differences(self) -> [usize; 4] {
        [self.enabled, self.undone, self.subsumed, self.blocked]
    }
}

impl AddAssign for Contribution {
    fn add_assign(&mut self, other: Self) {
        self.enabled += other.enabled;
        self.undone += other.undone;
        self.subsumed += other.subsumed;
        self.blocked += other.blocked;
        self.same += other.same;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rebased {
    pub edit: Edit,
    pub site: Site,
}

/// Where an edit lands in another version of its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    Header,
    Block(BlockId),
    Inst(InstId),
    /// The edit adds something, so it has no site.
    New,
    /// What it edits is no longer there.
    Gone,
}

fn classify(square: &Square) -> Contribution {
    let mut judge = Judge {
        first: World::new(square.base, square.after_first, square.first),
        alone: World::new(square.base, square.after_second, square.second),
        after: World::new(square.after_first, square.after_both, square.second_after_first),
        alone_verdicts: vec![Verdict::Blocked; square.second.distance()],
        after_verdicts: vec![Verdict::Enabled; square.second_after_first.distance()],
    };
    judge.meet_at_sites();
    judge.meet_additions();
    judge.meet_rebuilt();
    judge.find_undone();
    judge.meet_by_census();
    judge.follow_causes();
    judge.count(square)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verdict {
    Same,
    Enabled,
    Undone,
    Subsumed,
    Blocked,
}

struct Judge<'a> {
    first: World<'a>,
    /// The second pass on the base, and after the first.
    alone: World<'a>,
    after: World<'a>,
    alone_verdicts: Vec<Verdict>,
    after_verdicts: Vec<Verdict>,
}

impl Judge<'_> {
    fn agree(&mut self, alone: usize, after: usize) {
        self.alone_verdicts[alone] = Verdict::Same;
        self.after_verdicts[after] = Verdict::Same;
    }

    fn follow_causes(&mut self) {
        for (world, verdicts) in
            [(&self.alone, &mut self.alone_verdicts), (&self.after, &mut self.after_verdicts)]
        {
            for index in 0..verdicts.len() {
                if matches!(verdicts[index], Verdict::Same | Verdict::Undone) {
                    continue;
                }
                let causes = world.causes(index).into_iter().map(|cause| verdicts[cause]);
                // One cause that differs between the worlds is enough to make its effect differ.
                let rank = |verdict: &Verdict| match verdict {
                    Verdict::Same => 0,
                    Verdict::Subsumed | Verdict::Undone => 1,
                    Verdict::Blocked | Verdict::Enabled => 2,
                };
                verdicts[index] = causes.max_by_key(rank).unwrap_or(verdicts[index]);
            }
        }
        self.subsume_needless_additions();
    }

    fn count(&self, square: &Square) -> Contribution {
        let count =
            |verdicts: &[Verdict], wanted| verdicts.iter().filter(|&&verdict| verdict == wanted).count();
        let mut counts = Contribution {
            enabled: count(&self.after_verdicts, Verdict::Enabled),
            undone: count(&self.after_verdicts, Verdict::Undone),
            same: count(&self.after_verdicts, Verdict::Same),
            subsumed: count(&self.alone_verdicts, Verdict::Subsumed),
            blocked: count(&self.alone_verdicts, Verdict::Blocked),
        };
        // If the second pass ends where it would have anyway, nothing was gained or lost.
        let result = square.after_both.fingerprint();
        if result == square.after_second.fingerprint() {
            counts.subsumed += std::mem::take(&mut counts.blocked);
            // With no edit that plainly reverts, the two diffs only tell one change in two ways.
            if counts.undone == 0 && result != square.base.fingerprint() {
                counts.same += std::mem::take(&mut counts.enabled);
            }
        }
        if result == square.after_second.fingerprint() || result == square.base.fingerprint() {
            counts.undone += std::mem::take(&mut counts.enabled);
        }
        counts
    }
}
