//! Links the blocks that two matched terminators lead to.

use passmap_ir::{BlockId, InstId, Operand};

use super::search::{FEW_PAIRS, Search};
use super::side::Side;

impl<'a> Search<'a> {
    pub(super) fn link_successors(&mut self, old: InstId, new: InstId) {
        let (before, after) = (self.old.function, self.new.function);
        let ours = || before.successors(before.inst(old).block);
        let theirs = || after.successors(after.inst(new).block);
        if ours().count() == theirs().count() {
            // Passes often invert a condition, so a two-way branch is also read crosswise.
            let crossed = match (before.operands(old), after.operands(new)) {
                (&[_, Operand::Block(a), Operand::Block(b)], &[_, Operand::Block(x), Operand::Block(y)]) => {
                    let lead = |measure: fn(&Self, BlockId, BlockId) -> i32| {
                        (measure(self, a, y) + measure(self, b, x))
                            .cmp(&(measure(self, a, x) + measure(self, b, y)))
                    };
                    lead(Self::resemblance).then_with(|| lead(Self::shared_gists)).is_gt().then_some([y, x])
                }
                _ => None,
            };
            for (place, (a, b)) in ours().zip(theirs()).enumerate() {
                let b = crossed.map_or(b, |blocks| blocks[place]);
                if !self.linked_old[a.index()] || !self.linked_new[b.index()] {
                    self.link(a, b);
                }
            }
            return;
        }
        let ours: Vec<_> = ours().filter(|block| !self.linked_old[block.index()]).collect();
        let theirs: Vec<_> = theirs().filter(|block| !self.linked_new[block.index()]).collect();
        if ours.len() * theirs.len() <= FEW_PAIRS {
            ours.iter().for_each(|&a| theirs.iter().for_each(|&b| self.link(a, b)));
        } else {
            ours.into_iter().zip(theirs).for_each(|(a, b)| self.link(a, b));
        }
    }

    /// A rough measure of how alike two blocks are, before their insides are matched.
    fn resemblance(&self, old: BlockId, new: BlockId) -> i32 {
        if self.linked_old[old.index()] || self.linked_new[new.index()] {
            return if self.are_linked(old, new) { 100 } else { -10 };
        }
        let opcodes = |side: &Side, block| {
            let insts = side.function.block_insts(block).take(32);
            insts.fold(0u128, |set, inst| set | 1 << side.function.inst(inst).opcode as u32)
        };
        let edges = |side: &Side, block| {
            (side.uses.of(Operand::Block(block)).len(), side.function.successors(block).count())
        };
        let (ours, theirs) = (opcodes(self.old, old), opcodes(self.new, new));
        let has_same_edges = edges(self.old, old) == edges(self.new, new);
        2 * (ours & theirs).count_ones() as i32 - (ours ^ theirs).count_ones() as i32
            + 3 * i32::from(has_same_edges)
    }

    /// Tells apart blocks with the same opcodes, such as two arms that each make a call.
    fn shared_gists(&self, old: BlockId, new: BlockId) -> i32 {
        let gists =
            |side: &'a Side, block| side.function.block_insts(block).take(8).map(|inst| side.gist(inst));
        gists(self.old, old).filter(|&gist| gists(self.new, new).any(|other| other == gist)).count() as i32
    }
}
