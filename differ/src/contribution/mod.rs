//! What one change to a function contributes to another.
//!
//! A second pass `b` edits the base, and also the base after a first pass `a`. Its edits on the base are
//! carried through `a`'s matching and compared with its edits after `a`, in six steps:
//!
//! 1. Edits of existing code meet at their sites (`sites`). Two modifications are compared by what they
//!    add and remove, so it does not matter what else `a` did to the instruction.
//! 2. New blocks and instructions have no site, and meet by content (`additions`).
//! 3. Edits that are left meet if they are alike and `a` rebuilt the code under them.
//! 4. Of those made only after `a`, some restore the base (`undo`).
//! 5. An edit that only follows from another, such as a user's new operand, shares that one's verdict.
//! 6. A verdict stands only if counting instructions, with no matcher, confirms it (`evidence`, `census`).
//!
//! Without LLVM's record, two diffs can tell one change in two ways. So the steps are then repeated with each of
//! `b`'s diffs read as the other suggests (`detour`), and a difference counts only if no such reading does away with it.

mod additions;
mod census;
mod detour;
mod evidence;
mod sites;
mod undo;
mod world;

use std::ops::AddAssign;

use passmap_ir::{BlockId, Function, InstId};

use crate::function::{Edit, FunctionDiff};
use detour::Detours;
use evidence::Counts;
use world::World;

/// Classifies the edits of a second pass by what a first pass does to them.
pub fn contribution(square: &Square) -> Contribution {
    let counts = Contribution::of(&differences(square, None));
    let same = square.second_after_first.distance().saturating_sub(counts.enabled + counts.undone);
    Contribution { same, ..counts }
}

/// The edits that [`contribution`] counts as different. Subsumed and blocked ones are edits of `base`, and
/// the others of `after_first`.
///
/// `swapped` is the function after the two passes in the other order. With it, an edit is not called enabled
/// or blocked where that order ends alike, as when the second pass only repeats itself on inlined code.
pub fn differences(square: &Square, swapped: Option<&Function>) -> Vec<(Difference, Edit)> {
    // A first pass that left this function alone may still have changed what it calls or reads.
    let is_unaffected =
        square.first.is_empty() && square.after_second.fingerprint() == square.after_both.fingerprint();
    if is_unaffected || square.second.is_empty() && square.second_after_first.is_empty() {
        return Vec::new();
    }
    let counts = Counts::of(square, swapped);
    let mut best = classify(square, &counts);
    let is_recorded = [square.base, square.after_first, square.after_second, square.after_both]
        .iter()
        .all(|it| it.record().is_some());
    if !(is_recorded
        || best.differences.is_empty()
        || square.second.is_empty()
        || square.second_after_first.is_empty())
    {
        let detours = Detours::of(square);
        let (second, second_after_first) = (&detours.second(), &detours.second_after_first());
        for reading in [Square { second_after_first, ..*square }, Square { second, ..*square }] {
            let other = classify(&reading, &counts);
            if other.is_within(&best) {
                best = other;
            }
        }
    }
    best.differences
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

/// What a first pass does to one edit of a second. [`Contribution`] says what each means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Difference {
    Enabled,
    Undone,
    Subsumed,
    Blocked,
}

impl Contribution {
    /// Counts what [`differences`] found, which says nothing of `same`.
    pub fn of(differences: &[(Difference, Edit)]) -> Self {
        let count = |wanted| differences.iter().filter(|(difference, _)| *difference == wanted).count();
        Self {
            enabled: count(Difference::Enabled),
            undone: count(Difference::Undone),
            subsumed: count(Difference::Subsumed),
            blocked: count(Difference::Blocked),
            same: 0,
        }
    }

    fn is_within(self, other: Self) -> bool {
        self.enabled <= other.enabled
            && self.undone <= other.undone
            && self.subsumed <= other.subsumed
            && self.blocked <= other.blocked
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

/// The verdicts on one pair of the second pass's diffs.
struct Reading {
    differences: Vec<(Difference, Edit)>,
    unmet_insertions: usize,
}

impl Reading {
    /// A detour can explain away a deletion that only one diff has: the other then deletes the instruction too,
    /// and inserts it again. Insertions prove no verdict, so they are compared by themselves.
    fn is_within(&self, other: &Self) -> bool {
        self.unmet_insertions <= other.unmet_insertions
            && Contribution::of(&self.differences).is_within(Contribution::of(&other.differences))
    }
}

fn classify(square: &Square, counts: &Counts) -> Reading {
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
    judge.find_undone(counts);
    judge.follow_causes();
    let unmet_insertions = judge.unmet_insertions(counts);
    // Ending on the base again is proof enough, and so is a first pass that does just what the second does.
    let [base, after_first, after_second, end] =
        [square.base, square.after_first, square.after_second, square.after_both].map(Function::fingerprint);
    if end != base && !(after_first == after_second && after_first == end) {
        judge.confirm(counts);
    }
    judge.compare_ends();
    Reading { differences: judge.differences(), unmet_insertions }
}

/// Of several causes, the greatest verdict is that of their effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Same,
    Undone,
    Enabled,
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
                verdicts[index] = causes.max().unwrap_or(verdicts[index]);
            }
        }
        self.subsume_needless_additions();
    }

    /// If the second pass ends where it would have anyway, nothing was gained or lost.
    fn compare_ends(&mut self) {
        let turn = |verdicts: &mut [Verdict], from, to| {
            verdicts.iter_mut().filter(|verdict| **verdict == from).for_each(|verdict| *verdict = to);
        };
        let [base, alone, end] =
            [self.alone.before, self.alone.after, self.after.after].map(Function::fingerprint);
        if end == alone {
            turn(&mut self.alone_verdicts, Verdict::Blocked, Verdict::Subsumed);
            // With no edit that plainly reverts, the two diffs only tell one change in two ways.
            if !self.after_verdicts.contains(&Verdict::Undone) && end != base {
                turn(&mut self.after_verdicts, Verdict::Enabled, Verdict::Same);
            }
        }
        if end == alone || end == base {
            turn(&mut self.after_verdicts, Verdict::Enabled, Verdict::Undone);
        }
    }

    fn differences(&self) -> Vec<(Difference, Edit)> {
        let alone = self.alone_verdicts.iter().zip(self.alone.edits);
        let different = |(verdict, &edit): (&Verdict, &Edit)| match verdict {
            Verdict::Same => None,
            Verdict::Enabled => Some((Difference::Enabled, edit)),
            Verdict::Undone => Some((Difference::Undone, edit)),
            Verdict::Subsumed => Some((Difference::Subsumed, edit)),
            Verdict::Blocked => Some((Difference::Blocked, edit)),
        };
        alone.chain(self.after_verdicts.iter().zip(self.after.edits)).filter_map(different).collect()
    }
}
