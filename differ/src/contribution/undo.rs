//! Finds, among the edits made only after the first pass, those that revert it.
//!
//! An edit reverts the first pass if something of the base is as it was again. Simplifying, vectorising or
//! otherwise replacing what the first pass added is no undoing. Nor are the preheaders, exit blocks and LCSSA
//! phis that a pass gives its loops on the side: the next loop adaptor puts them back anyway.

use passmap_ir::{BlockId, Function, InstId, Opcode, Operand};

use super::census::{form, is_trivial, kind};
use super::evidence::Counts;
use super::world::{Delta, World, sorted_features};
use super::{Judge, Verdict};
use crate::function::Edit;

/// How many operands of an instruction, or instructions of a block, are looked at.
const REACH: usize = 64;

impl Judge<'_> {
    pub(super) fn find_undone(&mut self, counts: &Counts) {
        self.withdraw_incidental_additions(counts);
        let transforms = does_more_than_loop_form(&self.first);
        let is_loop_form = |operand: Operand| transforms && counts.after_first.is_loop_form(operand);
        // Users before what they use: a deleted value is undone only if its users are.
        for (index, &edit) in self.after.edits.iter().enumerate().rev() {
            if self.after_verdicts[index] != Verdict::Enabled {
                continue;
            }
            let is_undone = match edit {
                Edit::Header => self.restores(None, counts),
                Edit::Modify { before, after } => {
                    !self.after.dropped_operands(before, after).into_iter().any(is_loop_form)
                        && self.restores(Some(before), counts)
                }
                Edit::Move { before, after } => self.moves_back(before, after),
                Edit::Delete(inst) => !is_loop_form(Operand::Inst(inst)) && self.takes_back(inst),
                Edit::RemoveBlock(block, _) => {
                    !is_loop_form(Operand::Block(block)) && self.takes_back_block(block)
                }
                Edit::Insert(_) | Edit::AddBlock(..) => false,
            };
            if is_undone {
                self.after_verdicts[index] = Verdict::Undone;
            }
        }
    }

    /// New code that is like what the first pass removed may be loop form, or a copy of a callee's code.
    fn withdraw_incidental_additions(&mut self, counts: &Counts) {
        if !self.after_verdicts.contains(&Verdict::Undone) {
            return;
        }
        let after = &self.after;
        let transforms = does_more_than_loop_form(after);
        let may_inline =
            after.before.insts().any(|inst| after.before.inst(inst).opcode.is_call() && after.replaces(inst));
        let is_loop_form = |operand| transforms && counts.after_both.is_loop_form(operand);
        for (&added, &index) in &after.additions {
            let block = match added {
                Operand::Inst(inst) => Operand::Block(after.after.inst(inst).block),
                block => block,
            };
            if self.after_verdicts[index] == Verdict::Undone
                && (may_inline || is_loop_form(added) || is_loop_form(block))
            {
                self.after_verdicts[index] = Verdict::Enabled;
            }
        }
    }

    /// Whether a modification takes a line back toward what it was in the base.
    fn restores(&self, site: Option<InstId>, counts: &Counts) -> bool {
        let (first, after) = (&self.first, &self.after);
        let origin = site.and_then(|site| first.matching.inst_before(site));
        if site.is_some() != origin.is_some() || !self.first_modifies(origin) {
            return false;
        }
        let end = site.and_then(|site| after.matching.inst_after(site));
        if origin.zip(end).is_some_and(|(origin, end)| kind(first.before, origin) != kind(after.after, end)) {
            return false;
        }
        let delta = Delta::new(after.before, site, after.after, end);
        let has_words_back =
            || delta.shows_in(&sorted_features(first.before, origin), &sorted_features(after.after, end));
        // A branch that is as plain as it was may lead somewhere else.
        let is_branch = origin.is_some_and(|origin| first.before.inst(origin).opcode.is_terminator());
        if !(delta.is_empty() || is_branch && has_words_back()) {
            return has_words_back() && origin.zip(end).is_none_or(|(old, new)| self.keeps_values(old, new));
        }
        let (Some(origin), Some(site), Some(end)) = (origin, site, end) else { return false };
        let is_added_back = |operand| {
            after.additions.get(operand).is_some_and(|&index| self.after_verdicts[index] == Verdict::Undone)
        };
        let is_back = |operand: Operand| match self.carried(operand) {
            Some(now) => {
                self.is_unchanged(operand, counts)
                    && self.gained_operands(site, end).any(|gained| gained == now)
            }
            None => after.after.operands(end).iter().any(is_added_back),
        };
        first.dropped_operands(origin, site).into_iter().take(REACH).any(is_back)
    }

    /// Whether an operand of the base is the same value after both passes, and not just matched with another.
    fn is_unchanged(&self, operand: Operand, counts: &Counts) -> bool {
        let (Operand::Inst(old), Some(Operand::Inst(new))) = (operand, self.carried(operand)) else {
            return true;
        };
        let (base, end) = (self.first.before, self.after.after);
        let values = |function: &Function, inst| -> Vec<Operand> {
            function
                .operands(inst)
                .iter()
                .copied()
                .filter(|used| !matches!(used, Operand::Block(_)))
                .collect()
        };
        let is_kept =
            |&used: &Operand| self.carried(used).is_some_and(|now| end.operands(new).contains(&now));
        form(base, old) == form(end, new)
            && counts.base.loop_depth(old) == counts.after_both.loop_depth(new)
            && (base.inst(old).opcode != Opcode::Phi
                || !self.first.rehouses(old) && values(base, old).iter().all(is_kept))
    }

    /// Whether an instruction of the base ends with all those of its values that are still in the function.
    fn keeps_values(&self, origin: InstId, end: InstId) -> bool {
        let values = self.first.before.operands(origin).iter().take(REACH);
        let values = values.filter(|used| matches!(used, Operand::Inst(_) | Operand::Argument(_)));
        values.filter_map(|&used| self.carried(used)).all(|now| self.after.after.operands(end).contains(&now))
    }

    /// The operands that the second pass puts where they were not.
    fn gained_operands(&self, site: InstId, end: InstId) -> impl Iterator<Item = Operand> {
        let (after, old) = (&self.after, self.after.before.operands(site));
        let is_phi = after.before.inst(site).opcode == Opcode::Phi;
        let was_there = move |place: usize, operand| match after.matching.operand_before(operand) {
            Some(earlier) if is_phi => old.contains(&earlier),
            earlier => earlier.is_some() && earlier.as_ref() == old.get(place),
        };
        let operands = after.after.operands(end).iter().copied().take(REACH).enumerate();
        operands.filter(move |&(place, operand)| !was_there(place, operand)).map(|(_, operand)| operand)
    }

    /// What an operand of the base is after both passes.
    pub(super) fn carried(&self, operand: Operand) -> Option<Operand> {
        self.after.matching.operand_after(self.first.matching.operand_after(operand)?)
    }

    fn moves_back(&self, site: InstId, end: InstId) -> bool {
        self.first.matching.inst_before(site).is_some_and(|origin| {
            let home = self.carried(Operand::Block(self.first.before.inst(origin).block));
            self.first.fates[origin.index()].moved.is_some()
                && home == Some(Operand::Block(self.after.after.inst(end).block))
        })
    }

    fn takes_back(&self, inst: InstId) -> bool {
        if self.first.matching.inst_before(inst).is_some() {
            return false;
        }
        let users = self.after.old_uses().of_inst(inst);
        let is_cycle = |user: InstId| user <= inst && self.after.fates[user.index()].deleted.is_some();
        match users {
            [] => self.is_as_in_base(self.after.before.inst(inst).block),
            _ => {
                users.iter().any(|&user| self.is_undone(user))
                    && users.iter().all(|&user| is_cycle(user) || self.is_undone(user))
            }
        }
    }

    fn takes_back_block(&self, block: BlockId) -> bool {
        let survives = |inst| {
            self.first.matching.inst_before(inst).is_none() && self.after.matching.inst_after(inst).is_some()
        };
        let is_restored =
            |&user: &InstId| self.after.fates[user.index()].modified.is_some() && self.is_undone(user);
        self.first.matching.block_before(block).is_none()
            && !self.after.before.block_insts(block).any(survives)
            && self.after.old_uses().of(Operand::Block(block)).iter().any(is_restored)
    }

    fn is_undone(&self, inst: InstId) -> bool {
        self.after.fates[inst.index()].edits().any(|index| self.after_verdicts[index] == Verdict::Undone)
    }

    /// Whether a block ends with just the instructions that it had in the base.
    fn is_as_in_base(&self, site: BlockId) -> bool {
        let (origin, end) = (self.first.matching.block_before(site), self.after.matching.block_after(site));
        origin.zip(end).is_some_and(|(origin, end)| {
            let (old, new) = (self.first.before.block_insts(origin), self.after.after.block_insts(end));
            old.len() == new.len()
                && old
                    .zip(new)
                    .take(REACH)
                    .all(|(old, new)| self.carried(Operand::Inst(old)) == Some(Operand::Inst(new)))
        })
    }
}

/// False for the likes of `loop-simplify`, `lcssa` and `break-crit-edges`, whose whole work that is.
fn does_more_than_loop_form(world: &World) -> bool {
    world.edits.iter().any(|&edit| match edit {
        Edit::AddBlock(..) => false,
        Edit::Insert(inst) => world.after.inst(inst).opcode != Opcode::Phi && !is_trivial(world.after, inst),
        Edit::Modify { before, .. } => world.replaces(before),
        _ => true,
    })
}
