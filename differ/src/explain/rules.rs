//! The rules for changes to values, calls and blocks.

use passmap_ir::{BlockId, Function, InstId, Opcode, Operand, Reference};

use super::{Change, Explainer};
use crate::function::Edit;
use crate::uses::{insts_in, phi_inputs};

impl Explainer<'_> {
    /// A deleted `alloca` that was loaded from, with its loads and stores and the phis that replace them.
    pub(super) fn promotions(&mut self) {
        for (_, edit) in self.edits() {
            let Edit::Delete(slot) = edit else { continue };
            if self.before.inst(slot).opcode != Opcode::Alloca {
                continue;
            }
            let accesses = self.deleted_accesses(slot);
            if !accesses.iter().any(|&inst| self.before.inst(inst).opcode == Opcode::Load) {
                continue;
            }
            self.count(Change::Promoted);
            for inst in accesses {
                self.fates[inst.index()].edits().for_each(|edit| self.claim(Change::Promoted, edit));
                self.claim_users(Change::Promoted, Operand::Inst(inst));
            }
        }
        self.claim_all(
            Change::Promoted,
            |this, edit| matches!(edit, Edit::Insert(inst) if this.after.inst(inst).opcode == Opcode::Phi),
        );
    }

    fn deleted_accesses(&self, slot: InstId) -> Vec<InstId> {
        let mut accesses = vec![slot];
        let mut next = 0;
        while let Some(&inst) = accesses.get(next) {
            next += 1;
            if inst == slot
                || matches!(self.before.inst(inst).opcode, Opcode::GetElementPtr | Opcode::BitCast)
            {
                // Going only forward keeps clear of the cycles that unreachable code may have.
                let users = self.uses.of_inst(inst).chunk_by(|a, b| a == b).map(|same| same[0]);
                let is_access = |&user: &InstId| {
                    let is_on_address = insts_in(self.before.operands(user)).next() == Some(inst);
                    let is_derived = self.before.inst(user).opcode == Opcode::GetElementPtr;
                    user > inst && self.is_replaced(user) && (is_on_address || !is_derived)
                };
                accesses.extend(users.filter(is_access));
            }
        }
        accesses
    }

    /// A call that is gone, with new code in its place, of another function that has a body.
    pub(super) fn inlined_calls(&mut self, has_body: &dyn Fn(InstId) -> bool) {
        for (index, edit) in self.edits() {
            let (Edit::Delete(call) | Edit::Modify { before: call, .. }) = edit else { continue };
            let Some(callee) = self.before.callee(call) else { continue };
            let successor = self.diff.matching.inst_after(call);
            // A Rust function under another hash has the same key, but so have all private functions.
            let key = self.before.callee_key(call);
            let is_public = !self.before.inst_references(call).any(|reference| match reference {
                Reference::Symbol(id) => self.before.private_global(id).map(|(content, _)| content) == key,
                _ => false,
            });
            let is_callee = |function: &Function, inst| {
                function.callee(inst) == Some(callee) || is_public && function.callee_key(inst) == key
            };
            let is_gone = successor.is_none_or(|new| !is_callee(self.after, new));
            let is_other = !callee.starts_with("@llvm.") && callee != self.before.spelling();
            if !(is_gone && is_other && has_body(call)) {
                continue;
            }
            let calls = |function: &Function, block: BlockId| {
                function.block_insts(block).take(256).filter(|&inst| is_callee(function, inst)).count()
            };
            let home = self.before.inst(call).block;
            let is_in_place =
                |block| calls(self.after, block) < calls(self.before, home) && self.gains_code(block);
            if self.new_home(call).is_some_and(is_in_place) {
                self.event(Change::Inlined, index);
                self.claim_users(Change::Inlined, Operand::Inst(call));
            }
        }
        self.claim_all(Change::Inlined, Self::is_new_code);
    }

    /// The block that the code before an instruction is now in.
    fn new_home(&self, inst: InstId) -> Option<BlockId> {
        let block = self.before.inst(inst).block;
        let earlier = (self.before.first_inst(block).0..=inst.0).rev().take(64).map(InstId);
        let staying = earlier
            .filter(|inst| self.fates[inst.index()].stays())
            .find_map(|i| self.diff.matching.inst_after(i));
        staying.map(|new| self.after.inst(new).block).or(self.diff.matching.block_after(block))
    }

    fn gains_code(&self, block: BlockId) -> bool {
        let has_new_work = |block| {
            let is_work = |inst| {
                !matches!(self.after.inst(inst).opcode, Opcode::Br | Opcode::Phi | Opcode::Unreachable)
            };
            self.after
                .block_insts(block)
                .take(256)
                .any(|inst| self.insertions.contains_key(&inst) && is_work(inst))
        };
        let is_new = |&next: &BlockId| self.diff.matching.block_before(next).is_none();
        has_new_work(block) || self.after.successors(block).filter(is_new).any(has_new_work)
    }

    /// New blocks and instructions, and the branches and phis that take them in.
    pub(super) fn is_new_code(&self, edit: Edit) -> bool {
        match edit {
            Edit::Insert(_) | Edit::AddBlock(..) => true,
            Edit::Modify { after, .. } => self
                .after
                .operands(after)
                .iter()
                .any(|&operand| self.diff.matching.operand_before(operand).is_none()),
            _ => false,
        }
    }

    /// A branch that has fewer ways to go, with the blocks that only it led to.
    pub(super) fn folded_branches(&mut self) {
        for (index, edit) in self.edits() {
            let (Edit::Delete(branch) | Edit::Modify { before: branch, .. }) = edit else { continue };
            let inst = self.before.inst(branch);
            let ways = self.before.successors(inst.block);
            if !matches!(inst.opcode, Opcode::Br | Opcode::Switch | Opcode::IndirectBr) {
                continue;
            }
            let ways = ways.count();
            let is_folded = match self.diff.matching.inst_after(branch) {
                Some(new) => self.after.successors(self.after.inst(new).block).count() < ways,
                None => self.new_home(branch).is_some(),
            };
            if ways > 1 && is_folded {
                self.event(Change::BranchFolded, index);
            }
        }
        // The phis where the lost edges arrived.
        self.claim_all(Change::BranchFolded, |this, edit| {
            matches!(edit, Edit::Modify { before, after } if this.before.inst(before).opcode == Opcode::Phi
                && this.after.operands(after).len() < this.before.operands(before).len())
        });
    }

    pub(super) fn block_changes(&mut self) {
        for (index, edit) in self.edits() {
            match edit {
                Edit::RemoveBlock(block, run) if run.is_some() || self.only_forwards(block) => {
                    self.event(Change::BlockMerged, index);
                    self.claim_users(Change::BlockMerged, Operand::Block(block));
                }
                Edit::AddBlock(block, run)
                    if run.is_some()
                        || self.after.block_insts(block).all(|inst| is_glue(self.after, inst)) =>
                {
                    self.event(Change::BlockSplit, index);
                }
                _ => {}
            }
        }
        self.claim_all(
            Change::BlockMerged,
            |this, edit| matches!(edit, Edit::Delete(inst) if is_jump(this.before, inst)),
        );
        self.claim_all(Change::BlockSplit, |this, edit| match edit {
            Edit::Insert(inst) => is_jump(this.after, inst),
            Edit::Modify { after, .. } => this.after.operands(after).iter().any(|&operand| {
                matches!(operand, Operand::Block(_)) && this.diff.matching.operand_before(operand).is_none()
            }),
            _ => false,
        });
    }

    fn only_forwards(&self, block: BlockId) -> bool {
        let is_dispensable =
            |inst: InstId| is_glue(self.before, inst) || self.fates[inst.index()].deleted.is_none();
        self.old_cfg.is_reachable(block) && self.before.block_insts(block).all(is_dispensable)
    }

    /// A deleted value is explained by what its users have instead.
    pub(super) fn deleted_values(&mut self) {
        for (index, edit) in self.edits() {
            let Edit::Delete(inst) = edit else { continue };
            let surviving = self
                .uses
                .of_inst(inst)
                .iter()
                .filter_map(|&user| Some((user, self.diff.matching.inst_after(user)?)));
            let substitutes: Vec<Option<Change>> =
                surviving.take(8).map(|(old, new)| self.substitute(inst, old, new)).collect();
            let change = match substitutes.iter().flatten().next() {
                Some(&change) => change,
                None if substitutes.is_empty() && self.is_dead(inst) => Change::Dead,
                None => continue,
            };
            if !self.is_claimed[index] {
                self.event(change, index);
                self.claim_users(change, Operand::Inst(inst));
            }
        }
    }

    /// An instruction with effects is not dead if new code may have taken over its work.
    fn is_dead(&self, id: InstId) -> bool {
        let inst = self.before.inst(id);
        match self.new_home(id) {
            _ if inst.opcode.is_terminator() => {
                self.removals.contains_key(&inst.block) && self.new_home(id).is_none()
            }
            Some(block) if !inst.has_result() => !self.gains_code(block),
            _ => true,
        }
    }

    /// What took the place of `value` when `old` became `new`.
    fn substitute(&self, value: InstId, old: InstId, new: InstId) -> Option<Change> {
        let (ours, theirs) = (self.before.operands(old), self.after.operands(new));
        let opcode = self.before.inst(old).opcode;
        let substitute = if opcode != self.after.inst(new).opcode {
            return None;
        } else if opcode == Opcode::Phi {
            let block = phi_inputs(ours).find(|input| input[0] == Operand::Inst(value))?.last()?;
            let block = self.diff.matching.operand_after(*block)?;
            phi_inputs(theirs).find(|input| input.last() == Some(&block))?[0]
        } else if theirs.len() < ours.len() {
            return Some(Change::Folded);
        } else {
            theirs[ours.iter().position(|&operand| operand == Operand::Inst(value))?]
        };
        match substitute {
            Operand::Constant(_) | Operand::Entity(_) => Some(Change::Folded),
            _ => self.diff.matching.operand_before(substitute).map(|_| Change::Replaced),
        }
    }

    /// A line that only gained words has had something inferred. One that lost a value for a word has had
    /// that value folded.
    pub(super) fn modifications(&mut self) {
        for (index, edit) in self.edits().filter(|&(index, _)| !self.is_claimed[index]).collect::<Vec<_>>() {
            let change = match edit {
                Edit::Header if self.gains_attributes() => Change::AttributeInferred,
                Edit::Modify { before, after } if self.only_gains(before, after) => {
                    let opcode = self.before.inst(before).opcode;
                    if self.diff.matching.same_uses(self.before, before, self.after, after) {
                        if opcode.is_call() { Change::AttributeInferred } else { Change::FlagInferred }
                    } else if self.after.operands(after).len() < self.before.operands(before).len() {
                        Change::Folded
                    } else {
                        continue;
                    }
                }
                _ => continue,
            };
            self.event(change, index);
        }
    }

    fn only_gains(&self, old: InstId, new: InstId) -> bool {
        if self.before.inst(old).shape == self.after.inst(new).shape
            || self.before.inst(old).opcode == Opcode::Phi
        {
            return false;
        }
        let mut theirs = self.after.features(Some(new));
        theirs.sort_unstable();
        let ours = self.before.features(Some(old));
        ours.len() < theirs.len() && ours.iter().all(|feature| theirs.binary_search(feature).is_ok())
    }

    /// Inference may also narrow an attribute, as with `memory(read)`, so the test is that there are more.
    fn gains_attributes(&self) -> bool {
        self.before.argument_count() == self.after.argument_count()
            && self.before.has_body() == self.after.has_body()
            && self.before.linkage() == self.after.linkage()
            && self.before.features(None).len() < self.after.features(None).len()
    }

    /// Whether an instruction is gone or has become another kind of instruction.
    fn is_replaced(&self, old: InstId) -> bool {
        self.diff
            .matching
            .inst_after(old)
            .is_none_or(|new| self.after.inst(new).opcode != self.before.inst(old).opcode)
    }
}

fn is_jump(function: &Function, inst: InstId) -> bool {
    function.inst(inst).opcode == Opcode::Br && function.operands(inst).len() == 1
}

fn is_glue(function: &Function, inst: InstId) -> bool {
    is_jump(function, inst) || function.inst(inst).opcode == Opcode::Phi
}
