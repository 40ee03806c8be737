//! Verdicts on the edits of code that already exists.

use passmap_ir::{InstId, Operand, mix};
use rustc_hash::FxHashMap;

use super::world::{Delta, World, sorted_features};
use super::{Judge, Verdict};
use crate::function::{Edit, Fate};

impl Judge<'_> {
    pub(super) fn meet_at_sites(&mut self) {
        for (index, &edit) in self.alone.edits.iter().enumerate() {
            let verdict = match edit {
                Edit::Header => self.judge_modification(None, self.after.has_header_edit().then_some(0)),
                Edit::RemoveBlock(block, _) => match self.first.matching.block_after(block) {
                    None => Verdict::Subsumed,
                    Some(site) => {
                        self.meet(self.after.removals.get(&site).copied()).unwrap_or(Verdict::Blocked)
                    }
                },
                Edit::Delete(inst) => self.judge_deletion(inst),
                Edit::Modify { before, .. } => match self.first.matching.inst_after(before) {
                    None => Verdict::Subsumed,
                    Some(site) => match self.after.fates[site.index()] {
                        Fate { deleted: Some(deletion), .. } => {
                            // Both worlds do away with the instruction, or else the later one goes further.
                            self.meet(self.alone.replaces(before).then_some(deletion as usize));
                            Verdict::Same
                        }
                        fate => {
                            self.judge_modification(Some(before), fate.modified.map(|index| index as usize))
                        }
                    },
                },
                Edit::Move { before, after } => self.judge_move(before, after),
                Edit::Insert(_) | Edit::AddBlock(..) => continue,
            };
            self.alone_verdicts[index] = verdict;
        }
        // A move in one world may be a merge or a split in the other.
        for (index, &edit) in self.after.edits.iter().enumerate() {
            if let Edit::Move { before, .. } = edit
                && self.first.matching.inst_before(before).is_some_and(|origin| self.alone.rehouses(origin))
            {
                self.after_verdicts[index] = Verdict::Same;
            }
        }
    }

    fn meet(&mut self, counterpart: Option<usize>) -> Option<Verdict> {
        self.after_verdicts[counterpart?] = Verdict::Same;
        Some(Verdict::Same)
    }

    fn judge_deletion(&mut self, inst: InstId) -> Verdict {
        let Some(site) = self.first.matching.inst_after(inst) else { return Verdict::Subsumed };
        let fate = self.after.fates[site.index()];
        // Whether a replacement counts as one modification or as a deletion and an insertion can depend on
        // the code around it.
        let replacement = fate.modified.filter(|_| self.after.replaces(site));
        let otherwise = if self.first.replaces(inst) { Verdict::Subsumed } else { Verdict::Blocked };
        self.meet(fate.deleted.or(replacement).map(|index| index as usize)).unwrap_or(otherwise)
    }

    fn judge_move(&mut self, inst: InstId, moved: InstId) -> Verdict {
        let Some(site) = self.first.matching.inst_after(inst) else { return Verdict::Subsumed };
        let fate = self.after.fates[site.index()];
        if let Some(verdict) = self.meet(fate.moved.map(|index| index as usize)) {
            return verdict;
        }
        if fate.deleted.is_some() || self.after.rehouses(site) {
            return Verdict::Same;
        }
        let wanted = self.alone.matching.block_before(self.alone.after.inst(moved).block);
        let wanted = wanted.and_then(|block| self.first.matching.block_after(block));
        let has_left = self.first.fates[inst.index()].moved.is_some() || self.first.rehouses(inst);
        let is_there = match wanted {
            Some(block) => {
                block == self.first.after.inst(site).block && (has_left || self.alone.rehouses(inst))
            }
            None => has_left,
        };
        if is_there || self.first.replaces(inst) { Verdict::Subsumed } else { Verdict::Blocked }
    }

    /// `inst` is in the base, and is `None` for the header. `counterpart` modifies it after the first pass.
    fn judge_modification(&mut self, inst: Option<InstId>, counterpart: Option<usize>) -> Verdict {
        let (first, alone, after) = (&self.first, &self.alone, &self.after);
        let result = inst.and_then(|inst| alone.matching.inst_after(inst));
        let site = inst.and_then(|inst| first.matching.inst_after(inst));
        let end = site.and_then(|site| after.matching.inst_after(site));
        let shape = |world: &World, inst: Option<InstId>| {
            inst.map_or(world.after.header_shape(), |i| world.after.inst(i).shape)
        };
        let changes_operands = |world: &World, old: Option<InstId>, new: Option<InstId>| {
            old.zip(new)
                .is_some_and(|(old, new)| !world.matching.same_uses(world.before, old, world.after, new))
        };
        let (rewires_alone, rewires_after) =
            (changes_operands(alone, inst, result), changes_operands(after, site, end));
        let is_same_rewrite =
            inst.zip(site).is_some_and(|(inst, site)| alone.replaces(inst) && after.replaces(site))
                && result.map(|inst| alone.after.inst(inst).opcode)
                    == end.map(|inst| after.after.inst(inst).opcode);
        let (mut is_kept, mut is_known) = (true, true);
        if !is_same_rewrite && shape(alone, result) != shape(after, end) {
            let (ours, theirs) = (sorted_features(alone.after, result), sorted_features(after.after, end));
            is_kept = Delta::new(alone.before, inst, alone.after, result).shows_in(&theirs, &ours);
            is_known = Delta::new(after.before, site, after.after, end).shows_in(&ours, &theirs);
        }
        is_kept &= !rewires_alone
            || rewires_after
            || inst.zip(result).is_some_and(|(old, new)| self.first_rewires(old, new));
        is_known &= !rewires_after || rewires_alone || is_same_rewrite;
        let is_replaced = inst.is_some_and(|inst| first.replaces(inst));
        let has_met = is_known && self.meet(counterpart).is_some();
        match () {
            () if is_kept && counterpart.is_some() && (has_met || !self.first_modifies(inst)) => {
                Verdict::Same
            }
            () if is_kept || is_replaced => Verdict::Subsumed,
            () => Verdict::Blocked,
        }
    }

    pub(super) fn first_modifies(&self, inst: Option<InstId>) -> bool {
        inst.map_or(self.first.has_header_edit(), |inst| self.first.fates[inst.index()].modified.is_some())
    }

    /// Whether the first pass takes away the operands that the second, alone, does.
    fn first_rewires(&self, inst: InstId, result: InstId) -> bool {
        let Some(site) = self.first.matching.inst_after(inst).filter(|_| self.first_modifies(Some(inst)))
        else {
            return false;
        };
        let mut taken = self.first.dropped_operands(inst, site);
        taken.sort_unstable();
        self.alone.dropped_operands(inst, result).iter().all(|operand| taken.binary_search(operand).is_ok())
    }

    /// Pairs edits that are alike where the matchings could not pair their sites: the first pass rebuilt the
    /// code, or the matcher chose another of two twins.
    pub(super) fn meet_rebuilt(&mut self) {
        let mut waiting: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
        for (index, &edit) in self.alone.edits.iter().enumerate().rev() {
            let is_rebuilt = match self.alone_verdicts[index] {
                Verdict::Blocked => false,
                Verdict::Subsumed
                    if site(edit).is_some_and(|site| self.first.matching.operand_after(site).is_none()) =>
                {
                    true
                }
                _ => continue,
            };
            if let Some(key) = likeness(&self.alone, edit, is_rebuilt, Some) {
                waiting.entry(key).or_default().push(index);
            }
        }
        for (index, &edit) in self.after.edits.iter().enumerate() {
            if self.after_verdicts[index] != Verdict::Enabled || waiting.is_empty() {
                continue;
            }
            let to_base = |operand| self.first.matching.operand_before(operand);
            let is_rebuilt = site(edit).is_some_and(|site| to_base(site).is_none());
            let key = likeness(&self.after, edit, is_rebuilt, to_base);
            if let Some(alone) = key.and_then(|key| waiting.get_mut(&key)?.pop()) {
                self.agree(alone, index);
            }
        }
    }
}

fn site(edit: Edit) -> Option<Operand> {
    match edit {
        Edit::RemoveBlock(block, _) => Some(Operand::Block(block)),
        Edit::Delete(inst) | Edit::Modify { before: inst, .. } | Edit::Move { before: inst, .. } => {
            Some(Operand::Inst(inst))
        }
        Edit::Header | Edit::Insert(_) | Edit::AddBlock(..) => None,
    }
}

/// Equal for edits that do the same to like code. Unless the code was rebuilt, it must use the same values.
fn likeness(
    world: &World,
    edit: Edit,
    is_rebuilt: bool,
    to_base: impl Fn(Operand) -> Option<Operand>,
) -> Option<u64> {
    let content = |inst: InstId| {
        let values = world
            .before
            .operands(inst)
            .iter()
            .filter(|operand| !is_rebuilt && !matches!(operand, Operand::Block(_)));
        values.fold(world.before.inst(inst).shape, |hash, &value| {
            mix(hash, to_base(value).map_or(0, Operand::code))
        })
    };
    let key = match edit {
        Edit::RemoveBlock(..) => 1,
        Edit::Delete(inst) => mix(2, content(inst)),
        Edit::Modify { before, after } => mix(mix(3, content(before)), world.after.inst(after).shape),
        // Of two instructions that change places, either may be the one that moved.
        Edit::Move { before, .. } if !is_rebuilt && !world.rehouses(before) => {
            mix(4, to_base(Operand::Block(world.before.inst(before).block))?.code())
        }
        Edit::Move { before, .. } => mix(5, content(before)),
        Edit::Header | Edit::Insert(_) | Edit::AddBlock(..) => return None,
    };
    Some(mix(key, is_rebuilt.into()))
}
