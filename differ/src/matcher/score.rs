//! How much evidence there is that two instructions are one.

use passmap_ir::{InstId, Opcode, Operand};

use super::search::{FAIR, PLAUSIBLE, Search};

const SAME_SHAPE: i32 = 8;
const SAME_CALLEE: i32 = 7;
const SAME_OPCODE: i32 = 3;
const SAME_SOURCES: i32 = 3;
const SOLE_TWIN: i32 = 4;
const SAME_SINKS: i32 = 3;
const LINKED_BLOCKS: i32 = 3;
const NEIGHBOUR: i32 = 3;
const SOME_OPERANDS: i32 = 3;
const SOME_USERS: i32 = 4;
const NO_DISSENT: i32 = 2;
const OUT_OF_ORDER: i32 = -4;

/// How many operands, users or neighbours are looked at.
const REACH: usize = 8;

impl Search<'_> {
    pub(super) fn score(&self, old: InstId, new: InstId) -> i32 {
        let (a, b) = (self.old.function.inst(old), self.new.function.inst(new));
        let are_terminators = a.opcode.is_terminator() && b.opcode.is_terminator();
        let is_like = a.opcode == b.opcode || a.opcode.is_call() && b.opcode.is_call();
        let are_linked = self.are_linked(a.block, b.block);
        if !is_like && !are_linked {
            return 0;
        }
        let neighbours = self.neighbours(old, new, are_linked);
        if !is_like {
            let has_phi = a.opcode == Opcode::Phi || b.opcode == Opcode::Phi;
            let has_same_role = a.has_result() == b.has_result() || are_terminators || neighbours == 2;
            if has_phi || !has_same_role || a.opcode.is_terminator() != b.opcode.is_terminator() {
                return 0;
            }
        }
        if a.opcode.is_call() && is_like && a.shape != b.shape && self.are_unrelated_calls(old, new) {
            return 0;
        }
        let likeness = match () {
            () if a.shape == b.shape && !self.old.is_jump(old) => {
                SAME_SHAPE
                    + SAME_SOURCES * i32::from(self.old.sources[old.index()] == self.new.sources[new.index()])
            }
            () if a.shape == b.shape => SAME_OPCODE + 2,
            () if a.opcode.is_call() && self.old.gist(old) == self.new.gist(new) => SAME_CALLEE,
            () if is_like || are_terminators => SAME_OPCODE,
            () => 0,
        };
        let has_same_sinks =
            a.has_result() && is_like && self.old.sinks[old.index()] == self.new.sinks[new.index()];
        let score = likeness
            + SOLE_TWIN * i32::from(are_linked && self.sole_twins[old.index()] == Some(new))
            + SAME_SINKS * i32::from(has_same_sinks)
            + LINKED_BLOCKS * i32::from(are_linked)
            + NEIGHBOUR * neighbours
            + self.operand_evidence(old, new)
            + self.user_evidence(old, new, is_like)
            + OUT_OF_ORDER * i32::from(are_linked && neighbours == 0 && self.crosses(old, new));
        // Unlike instructions wait until those of one shape have had their chance.
        if score >= PLAUSIBLE && a.shape == b.shape && are_linked && !are_terminators {
            score.max(FAIR)
        } else if is_like || are_terminators || score < PLAUSIBLE {
            score
        } else {
            (PLAUSIBLE + (score - PLAUSIBLE) / 3).min(FAIR - 1)
        }
    }

    /// A call may come to have another callee, but does not turn into an unrelated intrinsic, such as the
    /// lifetime marker that inlining leaves in its place.
    fn are_unrelated_calls(&self, old: InstId, new: InstId) -> bool {
        let (before, after) = (self.old.function, self.new.function);
        let (Some(ours), Some(theirs)) = (before.callee(old), after.callee(new)) else { return false };
        match [ours, theirs].map(|callee| callee.strip_prefix("@llvm.")) {
            [None, None] => false,
            [Some(ours), Some(theirs)] => {
                ours != theirs && [ours, theirs].iter().any(|n| n.starts_with("lifetime."))
            }
            // `memcpy` and `sqrt` do become `llvm.memcpy` and `llvm.sqrt`.
            [Some(intrinsic), None] => !theirs.contains(intrinsic.split('.').next().unwrap_or(intrinsic)),
            [None, Some(intrinsic)] => !ours.contains(intrinsic.split('.').next().unwrap_or(intrinsic)),
        }
    }

    /// On how many sides the two have matched neighbours, or the ends of linked blocks.
    fn neighbours(&self, old: InstId, new: InstId, are_linked: bool) -> i32 {
        let agree = |a: Option<InstId>, b: Option<InstId>| match (a, b) {
            (Some(a), Some(_)) => self.matching.inst_after(a) == b,
            (None, None) => are_linked,
            _ => false,
        };
        i32::from(agree(self.old.previous(old), self.new.previous(new)))
            + i32::from(agree(self.old.next(old), self.new.next(new)))
    }

    fn operand_evidence(&self, old: InstId, new: InstId) -> i32 {
        let (before, after) = (self.old.function, self.new.function);
        let theirs = after.operands(new);
        let theirs = &theirs[..theirs.len().min(2 * REACH)];
        let is_phi = before.inst(old).opcode == Opcode::Phi;
        let (mut agreed, mut dissent) = (false, false);
        for (place, &operand) in before.operands(old).iter().take(REACH).enumerate() {
            let image = self.matching.operand_after(operand);
            let is_counterpart = |&other: &Operand| match (operand, other) {
                (Operand::Block(a), Operand::Block(b)) => self.are_linked(a, b),
                (Operand::Entity(a), Operand::Entity(b)) => {
                    self.old.entity_keys[a as usize] == self.new.entity_keys[b as usize]
                }
                _ => image == Some(other),
            };
            let is_known = match operand {
                Operand::Block(block) => self.linked_old[block.index()],
                _ => image.is_some(),
            };
            let is_in_place = theirs.get(place).is_some_and(is_counterpart);
            let is_found = is_in_place || theirs.iter().any(is_counterpart);
            // All the phis of a block have the same blocks, so those tell nothing.
            agreed |= is_found && !(is_phi && matches!(operand, Operand::Block(_)));
            dissent |= is_known && !(is_in_place || is_phi && is_found);
        }
        match (agreed, dissent) {
            (true, false) => SOME_OPERANDS + NO_DISSENT,
            (true, true) => SOME_OPERANDS - 1,
            (false, true) => -NO_DISSENT,
            (false, false) => 0,
        }
    }

    /// Unlike instructions must also be the same operand of their user.
    fn user_evidence(&self, old: InstId, new: InstId, is_like: bool) -> i32 {
        let (mut agreed, mut dissent) = (false, false);
        for &user in self.old.uses.of_inst(old).iter().take(REACH) {
            let Some(partner) = self.matching.inst_after(user) else { continue };
            let (ours, theirs) = (self.old.function.operands(user), self.new.function.operands(partner));
            let is_found = self.new.uses.of_inst(new).binary_search(&partner).is_ok();
            let is_in_place = || {
                self.old.function.inst(user).opcode == Opcode::Phi
                    || ours.len() > REACH
                    || ours.iter().zip(theirs).any(|pair| pair == (&Operand::Inst(old), &Operand::Inst(new)))
            };
            let is_exact = is_found && is_in_place();
            agreed |= is_exact || is_found && is_like;
            dissent |= !is_exact;
        }
        i32::from(agreed) * (SOME_USERS + NO_DISSENT * i32::from(!dissent))
    }

    /// Whether the pair would be out of order with the nearest matches around it.
    fn crosses(&self, old: InstId, new: InstId) -> bool {
        let block = self.new.function.inst(new).block;
        let nearest = |step: &dyn Fn(InstId) -> Option<InstId>| {
            let partners = std::iter::successors(step(old), |&inst| step(inst)).take(REACH);
            partners
                .filter_map(|inst| self.matching.inst_after(inst))
                .find(|&b| self.new.function.inst(b).block == block)
        };
        nearest(&|inst| self.old.previous(inst)).is_some_and(|partner| partner > new)
            || nearest(&|inst| self.old.next(inst)).is_some_and(|partner| partner < new)
    }
}
