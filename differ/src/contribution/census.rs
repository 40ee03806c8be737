//! Verdicts that do not rest on the matcher's choices.
//!
//! Where two instructions fold into one, a diff may keep either and delete the other, and the diffs of the
//! two worlds need not choose alike. Counting instructions by shape shows that the same was done in both.

use passmap_ir::{Function, InstId};
use rustc_hash::FxHashMap;

use super::world::World;
use super::{Judge, Verdict};
use crate::function::Edit;

impl Judge<'_> {
    /// Drops `Blocked` and `Enabled` from edits whose outcome is reached in the other world too.
    pub(super) fn meet_by_census(&mut self) {
        if !self.alone_verdicts.contains(&Verdict::Blocked)
            && !self.after_verdicts.contains(&Verdict::Enabled)
        {
            return;
        }
        let (alone, after) = (Census::of(&self.alone), Census::of(&self.after));
        let matching = self.first.matching;
        let forward: &dyn Fn(InstId) -> Option<InstId> = &|inst| matching.inst_after(inst);
        let backward: &dyn Fn(InstId) -> Option<InstId> = &|inst| matching.inst_before(inst);
        for (verdicts, open, (ours, theirs), carry) in [
            (&mut self.alone_verdicts, Verdict::Blocked, (&alone, &after), forward),
            (&mut self.after_verdicts, Verdict::Enabled, (&after, &alone), backward),
        ] {
            for (verdict, &edit) in verdicts.iter_mut().zip(ours.world.edits) {
                if *verdict == open && ours.is_matched_in(theirs, edit, carry) {
                    *verdict = Verdict::Same;
                }
            }
        }
    }
}

/// How many instructions of each shape a world starts and ends with.
struct Census<'w, 'a> {
    world: &'w World<'a>,
    counts: FxHashMap<u64, [isize; 2]>,
}

impl<'w, 'a> Census<'w, 'a> {
    fn of(world: &'w World<'a>) -> Self {
        let mut counts: FxHashMap<u64, [isize; 2]> = FxHashMap::default();
        for (side, function) in [world.before, world.after].into_iter().enumerate() {
            function.insts().for_each(|inst| counts.entry(function.inst(inst).shape).or_default()[side] += 1);
        }
        Self { world, counts }
    }

    fn end(&self, shape: u64) -> isize {
        self.counts.get(&shape).map_or(0, |[_, end]| *end)
    }

    fn gain(&self, shape: u64) -> isize {
        self.counts.get(&shape).map_or(0, |[start, end]| end - start)
    }

    /// `carry` finds an instruction in the function that the other world starts from.
    fn is_matched_in(&self, other: &Self, edit: Edit, carry: &dyn Fn(InstId) -> Option<InstId>) -> bool {
        let (site, result) = match edit {
            Edit::Delete(inst) => (Some(inst), None),
            Edit::Modify { before, after } => (Some(before), Some(after)),
            Edit::Insert(inst) => (None, Some(inst)),
            _ => return false,
        };
        let shape = |function: &Function, inst: Option<InstId>| inst.map(|inst| function.inst(inst).shape);
        let (old, new) = (shape(self.world.before, site), shape(self.world.after, result));
        if old == new {
            return false;
        }
        // Either the other world trades the same shapes, or it rewrites this very line and ends no worse.
        let is_traded = old
            .iter()
            .chain(&new)
            .all(|&shape| self.gain(shape) == other.gain(shape) && self.gain(shape) != 0);
        let is_rewritten = site.and_then(carry).is_some_and(|site| {
            let end = other.world.matching.inst_after(site);
            shape(other.world.after, end) != shape(other.world.before, Some(site))
        });
        let ends_alike = old.is_none_or(|old| other.end(old) <= self.end(old))
            && new.is_none_or(|new| other.end(new) >= self.end(new));
        is_traded || (is_rewritten && ends_alike)
    }
}
