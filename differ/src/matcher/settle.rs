//! Completes a matching of instructions with blocks, arguments and entities.

use passmap_ir::{BlockId, Function, InstId, Opcode, Operand};
use rustc_hash::FxHashMap;

use super::Alignment;
use super::side::Side;
use crate::matching::Matching;
use crate::uses::phi_inputs;

/// What speaks for pairing two blocks.
#[derive(Clone, Copy, Default)]
struct Support {
    insts: u32,
    /// Branches and phi inputs that would be unchanged.
    references: u32,
}

pub(super) fn pair_blocks(
    before: &Function,
    after: &Function,
    links: &[(BlockId, BlockId)],
    matching: &mut Matching,
) {
    if matching.blocks.pairs().count() == before.block_count() {
        return;
    }
    let mut support: FxHashMap<(BlockId, BlockId), Support> = FxHashMap::default();
    support.reserve(links.len());
    for block in before.blocks().filter(|&block| matching.block_after(block).is_none()) {
        let mut partners = before.block_insts(block).filter_map(|inst| matching.inst_after(inst)).peekable();
        while let Some(target) = partners.next().map(|inst| after.inst(inst).block) {
            let more =
                std::iter::from_fn(|| partners.next_if(|&inst| after.inst(inst).block == target)).count();
            support.entry((block, target)).or_default().insts += 1 + more as u32;
        }
    }
    for (old, new) in matching.inst_pairs() {
        let (ours, theirs) = (before.operands(old), after.operands(new));
        let mut refer = |ours: Option<&Operand>, theirs: Option<&Operand>| {
            if let (
                Some(&(Operand::Block(a) | Operand::Address(a))),
                Some(&(Operand::Block(b) | Operand::Address(b))),
            ) = (ours, theirs)
            {
                support.entry((a, b)).or_default().references += 1;
            }
        };
        if before.inst(old).opcode != Opcode::Phi && ours.len() == theirs.len() {
            ours.iter().zip(theirs).for_each(|(a, b)| refer(Some(a), Some(b)));
        } else if before.inst(old).opcode == Opcode::Phi && ours.len().max(theirs.len()) <= 16 {
            for input in phi_inputs(ours) {
                let value = matching.operand_after(input[0]);
                let mut same = phi_inputs(theirs).filter(|other| Some(other[0]) == value);
                if let (Some(only), None) = (same.next(), same.next()) {
                    refer(input.last(), only.last());
                }
            }
        }
    }
    // Instructions can follow a merged or split block for free, but a reference cannot. Still, blocks that
    // share no instruction must not take a partner from those that do.
    let weight = |support: &Support| match support.insts {
        0 => 1 + support.references.min(500),
        insts => 1000 + 4 * support.references + insts.min(8),
    };
    if !links.is_empty() {
        matching.blocks.pair(0, 0);
    }
    matching
        .blocks
        .pair_by_votes(support.iter().map(|(&(a, b), support)| (a.0, b.0, weight(support))).collect());
    for (old, new) in links {
        matching.blocks.pair(old.0, new.0);
    }
    free_stranded(&support, matching);
}

/// Two blocks that share no instruction are unmatched if it costs less to merge or split them than to move what
/// they hold, as with a rotated loop's old body and its new preheader.
fn free_stranded(support: &FxHashMap<(BlockId, BlockId), Support>, matching: &mut Matching) {
    let (mut leaving, mut arriving) = (FxHashMap::default(), FxHashMap::default());
    for (&(old, new), support) in support.iter().filter(|(_, support)| support.insts > 0) {
        if matching.block_after(old).is_some_and(|partner| partner != new)
            && matching.block_before(new).is_some()
        {
            for (most, block) in [(&mut leaving, old), (&mut arriving, new)] {
                let most: &mut u32 = most.entry(block).or_default();
                *most = support.insts.max(*most);
            }
        }
    }
    if leaving.is_empty() {
        return;
    }
    let is_stranded = |&(old, new): &(u32, u32)| {
        let (old, new) = (BlockId(old), BlockId(new));
        let Support { insts, references } = support.get(&(old, new)).copied().unwrap_or_default();
        let moves = leaving.get(&old).unwrap_or(&0) + arriving.get(&new).unwrap_or(&0);
        old != BlockId(0) && insts == 0 && moves >= 2 + references
    };
    let stranded: Vec<_> = matching.blocks.pairs().filter(is_stranded).collect();
    stranded.into_iter().for_each(|(old, _)| matching.blocks.unpair(old));
}

pub(super) fn pair_arguments_and_entities(before: &Function, after: &Function, matching: &mut Matching) {
    if before.argument_count() != after.argument_count() {
        let mut votes = Vec::new();
        for (old, new) in matching.inst_pairs() {
            for pair in before.operands(old).iter().zip(after.operands(new)) {
                if let (&Operand::Argument(a), &Operand::Argument(b)) = pair {
                    votes.push((a, b, 1));
                }
            }
        }
        matching.arguments.pair_by_votes(votes);
    }
    let mut votes = entity_votes(before, after, matching);
    votes.retain(|&(a, b, _)| before.entities()[a as usize].content == after.entities()[b as usize].content);
    matching.entities.pair_by_votes(votes);
}

/// Pairs of entities that matched lines use at the same place, whatever their content, with weights.
pub(crate) fn entity_votes(before: &Function, after: &Function, matching: &Matching) -> Vec<(u32, u32, u32)> {
    let mut votes = Vec::new();
    if before.entities().is_empty() || after.entities().is_empty() {
        return votes;
    }
    let mut vote = |ours: &[Operand], theirs: &[Operand], is_same_shape: bool| {
        let entity =
            |operand: &Operand| if let Operand::Entity(index) = operand { Some(*index) } else { None };
        let pairs = ours.iter().filter_map(entity).zip(theirs.iter().filter_map(entity));
        votes.extend(pairs.map(|(a, b)| (a, b, if is_same_shape { 4 } else { 1 })));
    };
    vote(before.header_operands(), after.header_operands(), true);
    for (old, new) in matching.inst_pairs() {
        let (ours, theirs) = (before.operands(old), after.operands(new));
        if before.inst(old).opcode != Opcode::Phi {
            vote(ours, theirs, before.inst(old).shape == after.inst(new).shape);
        } else if ours.iter().any(|operand| matches!(operand, Operand::Entity(_))) {
            let by_block: FxHashMap<_, _> =
                phi_inputs(theirs).map(|input| (input.last().copied(), input)).collect();
            for input in phi_inputs(ours) {
                let block = input.last().and_then(|&block| matching.operand_after(block));
                vote(input, by_block.get(&block).copied().unwrap_or_default(), true);
            }
        }
    }
    votes
}

/// A pair that is both moved and modified costs as much as a deletion and an insertion. It is kept only if
/// it spares a user an edit, or is plainly the same instruction.
pub(super) fn drop_coincidences(
    old: &Side,
    new: &Side,
    alignment: &mut Alignment,
    is_known: impl Fn(InstId, InstId) -> bool,
) {
    let (before, after) = (old.function, new.function);
    let matching = &mut alignment.matching;
    for a in before.insts().rev() {
        let Some(b) = matching.inst_after(a).filter(|&b| alignment.moved[a.index()] && !is_known(a, b))
        else {
            continue;
        };
        let is_shared_user =
            |&user| matching.inst_after(user).is_some_and(|u| new.uses.of_inst(b).binary_search(&u).is_ok());
        let is_plain = before.inst(a).shape == after.inst(b).shape && !before.inst(a).opcode.is_terminator();
        if !is_plain
            && !matching.same_inst(before, a, after, b)
            && !old.uses.of_inst(a).iter().any(is_shared_user)
        {
            matching.insts.unpair(a.0);
            alignment.moved[a.index()] = false;
        }
    }
}
