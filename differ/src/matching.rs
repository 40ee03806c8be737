//! Which parts of two functions correspond.

use passmap_ir::{BlockId, Function, InstId, Opcode, Operand};

use crate::uses::phi_inputs;

/// A one-to-one correspondence between some instructions, blocks and arguments of two functions.
#[derive(Clone, Debug)]
pub struct Matching {
    pub(crate) insts: Pairing,
    pub(crate) blocks: Pairing,
    pub(crate) arguments: Pairing,
    pub(crate) entities: Pairing,
}

impl Matching {
    #[inline]
    pub fn inst_after(&self, before: InstId) -> Option<InstId> {
        self.insts.forward(before.0).map(InstId)
    }

    #[inline]
    pub fn inst_before(&self, after: InstId) -> Option<InstId> {
        self.insts.backward(after.0).map(InstId)
    }

    #[inline]
    pub fn block_after(&self, before: BlockId) -> Option<BlockId> {
        self.blocks.forward(before.0).map(BlockId)
    }

    #[inline]
    pub fn block_before(&self, after: BlockId) -> Option<BlockId> {
        self.blocks.backward(after.0).map(BlockId)
    }

    #[inline]
    pub fn operand_after(&self, before: Operand) -> Option<Operand> {
        self.translate(before, Pairing::forward)
    }

    #[inline]
    pub fn operand_before(&self, after: Operand) -> Option<Operand> {
        self.translate(after, Pairing::backward)
    }

    /// The matched instructions, in the order of the first function.
    pub fn inst_pairs(&self) -> impl Iterator<Item = (InstId, InstId)> {
        self.insts.pairs().map(|(before, after)| (InstId(before), InstId(after)))
    }

    /// Nothing is matched but the arguments, and they only if their number is unchanged.
    pub(crate) fn start(before: &Function, after: &Function) -> Self {
        let (old, new) = (before.argument_count(), after.argument_count());
        Self {
            insts: Pairing::new(before.instruction_count(), after.instruction_count()),
            blocks: Pairing::new(before.block_count(), after.block_count()),
            arguments: if old == new { Pairing::identity(old) } else { Pairing::new(old, new) },
            entities: Pairing::new(before.entities().len(), after.entities().len()),
        }
    }

    pub(crate) fn identity(function: &Function) -> Self {
        Self {
            insts: Pairing::identity(function.instruction_count()),
            blocks: Pairing::identity(function.block_count()),
            arguments: Pairing::identity(function.argument_count()),
            entities: Pairing::identity(function.entities().len()),
        }
    }

    pub(crate) fn invert(&mut self) {
        for pairing in [&mut self.insts, &mut self.blocks, &mut self.arguments, &mut self.entities] {
            pairing.invert();
        }
    }

    #[inline]
    pub(crate) fn same_inst(&self, before: &Function, old: InstId, after: &Function, new: InstId) -> bool {
        before.inst(old).shape == after.inst(new).shape && self.same_uses(before, old, after, new)
    }

    /// Whether two instructions have corresponding operands. The order of phi inputs does not count.
    #[inline]
    pub(crate) fn same_uses(&self, before: &Function, old: InstId, after: &Function, new: InstId) -> bool {
        let (old_operands, new_operands) = (before.operands(old), after.operands(new));
        self.same_operands(old_operands, new_operands)
            || before.inst(old).opcode == Opcode::Phi && self.same_inputs(old_operands, new_operands)
    }

    #[inline]
    pub(crate) fn same_operands(&self, old: &[Operand], new: &[Operand]) -> bool {
        old.len() == new.len() && old.iter().zip(new).all(|(&old, &new)| self.operand_after(old) == Some(new))
    }

    fn same_inputs(&self, old: &[Operand], new: &[Operand]) -> bool {
        let translated = old.iter().map(|&operand| self.operand_after(operand));
        let Some(old) = (old.len() == new.len()).then(|| translated.collect::<Option<Vec<_>>>()).flatten()
        else {
            return false;
        };
        let [mut old, mut new] = [&old[..], new].map(|operands| phi_inputs(operands).collect::<Vec<_>>());
        old.sort_unstable();
        new.sort_unstable();
        old == new
    }

    #[inline(always)]
    fn translate(&self, operand: Operand, across: impl Fn(&Pairing, u32) -> Option<u32>) -> Option<Operand> {
        Some(match operand {
            Operand::Inst(inst) => Operand::Inst(InstId(across(&self.insts, inst.0)?)),
            Operand::Block(block) => Operand::Block(BlockId(across(&self.blocks, block.0)?)),
            Operand::Address(block) => Operand::Address(BlockId(across(&self.blocks, block.0)?)),
            Operand::Argument(index) => Operand::Argument(across(&self.arguments, index)?),
            Operand::Entity(index) => Operand::Entity(across(&self.entities, index)?),
            Operand::Constant(_) => operand,
        })
    }
}

/// A partial one-to-one map between two ranges of indices.
#[derive(Clone, Debug)]
pub(crate) struct Pairing {
    forward: Box<[u32]>,
    backward: Box<[u32]>,
}

const UNPAIRED: u32 = u32::MAX;

impl Pairing {
    pub fn new(left: usize, right: usize) -> Self {
        Self { forward: vec![UNPAIRED; left].into(), backward: vec![UNPAIRED; right].into() }
    }

    pub fn identity(count: usize) -> Self {
        Self { forward: (0..count as u32).collect(), backward: (0..count as u32).collect() }
    }

    #[inline]
    pub fn forward(&self, left: u32) -> Option<u32> {
        Some(self.forward[left as usize]).filter(|&right| right != UNPAIRED)
    }

    #[inline]
    pub fn backward(&self, right: u32) -> Option<u32> {
        Some(self.backward[right as usize]).filter(|&left| left != UNPAIRED)
    }

    #[inline]
    pub fn are_free(&self, left: u32, right: u32) -> bool {
        self.forward[left as usize] == UNPAIRED && self.backward[right as usize] == UNPAIRED
    }

    /// Pairs two indices if both are free, and says whether they were.
    #[inline]
    pub fn pair(&mut self, left: u32, right: u32) -> bool {
        let are_free = self.are_free(left, right);
        if are_free {
            self.forward[left as usize] = right;
            self.backward[right as usize] = left;
        }
        are_free
    }

    /// Pairs greedily, heaviest first. The weights of a repeated pair add up.
    pub fn pair_by_votes(&mut self, mut votes: Vec<(u32, u32, u32)>) {
        votes.sort_unstable();
        votes.dedup_by(|next, kept| {
            let is_repeat = (next.0, next.1) == (kept.0, kept.1);
            kept.2 = kept.2.saturating_add(if is_repeat { next.2 } else { 0 });
            is_repeat
        });
        votes.sort_by_key(|&(.., weight)| std::cmp::Reverse(weight));
        for (left, right, _) in votes {
            self.pair(left, right);
        }
    }

    pub fn unpair(&mut self, left: u32) {
        if let Some(right) = self.forward(left) {
            self.forward[left as usize] = UNPAIRED;
            self.backward[right as usize] = UNPAIRED;
        }
    }

    pub fn pairs(&self) -> impl Iterator<Item = (u32, u32)> {
        (0..).zip(self.forward.iter().copied()).filter(|&(_, right)| right != UNPAIRED)
    }

    pub fn invert(&mut self) {
        std::mem::swap(&mut self.forward, &mut self.backward);
    }
}

/// Instructions that change blocks without moving, because a label came or went above them: those from
/// `first` to `last` in the first function that are neither deleted nor moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub first: InstId,
    pub last: InstId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Full,
    /// The edits are correct, but there may be more of them than are needed.
    Coarse {
        reason: &'static str,
    },
}

/// Pairs the first with the first, and so on, among indices with equal keys.
pub(crate) fn pair_in_order(pairing: &mut Pairing, mut old: Vec<(u64, u32)>, mut new: Vec<(u64, u32)>) {
    old.sort_by_key(|&(key, _)| key);
    new.sort_by_key(|&(key, _)| key);
    let mut new = new.into_iter().peekable();
    for (key, index) in old {
        while new.next_if(|&(other, _)| other < key).is_some() {}
        if let Some((_, partner)) = new.next_if(|&(other, _)| other == key) {
            pairing.pair(index, partner);
        }
    }
}
