//! Orders a function's blocks by structure alone.

use crate::hash::mix;
use crate::ids::BlockId;
use crate::symbol::{Body, Operand};

/// Appends the blocks that `root` reaches and that are not `seen` yet.
pub(super) fn reverse_postorder<I: Iterator<Item = u32>>(
    root: u32,
    successors: impl Fn(u32) -> I,
    seen: &mut [bool],
    order: &mut Vec<u32>,
) {
    let first = order.len();
    let mut pending = Vec::with_capacity(32);
    pending.push((root, false));
    while let Some((block, is_finished)) = pending.pop() {
        if is_finished {
            order.push(block);
        } else if !std::mem::replace(&mut seen[block as usize], true) {
            pending.push((block, true));
            pending.extend(successors(block).map(|successor| (successor, false)));
        }
    }
    order[first..].reverse();
}

/// The order of all blocks, where those from `reachable` on are still in the order of the text.
///
/// No path from the entry orders unreachable blocks, so they are coloured by what they hold, use and are
/// used by, and walked from the least colour. Blocks that still tie are as good as interchangeable.
pub(super) fn with_unreachable(body: &Body, reachable: usize) -> Vec<u32> {
    let colours = block_colours(body, reachable);
    let mut has_predecessor = vec![false; body.blocks.len()];
    let mut roots: Vec<u32> = (reachable as u32..body.blocks.len() as u32).collect();
    for successor in roots.iter().flat_map(|&block| body.successors(BlockId(block))) {
        has_predecessor[successor.index()] = true;
    }
    roots.sort_by_key(|&block| (has_predecessor[block as usize], colours[block as usize]));
    let mut seen: Vec<bool> = (0..body.blocks.len()).map(|block| block < reachable).collect();
    let mut order: Vec<u32> = (0..reachable as u32).collect();
    for root in roots {
        reverse_postorder(root, |block| body.successors(BlockId(block)).map(|b| b.0), &mut seen, &mut order);
    }
    order
}

fn block_colours(body: &Body, reachable: usize) -> Vec<u64> {
    const ROUNDS: usize = 8;
    let seed = |block: usize| block.min(reachable) as u64;
    let mut blocks: Vec<u64> = (0..body.blocks.len()).map(seed).collect();
    let mut insts = vec![0; body.insts.len()];
    for _ in 0..ROUNDS {
        let (mut next_blocks, mut next_insts) = (blocks.clone(), insts.clone());
        let add = |colour: &mut u64, part: u64| *colour = colour.wrapping_add(mix(part, 0));
        for (index, inst) in body.insts.iter().enumerate() {
            let block = inst.block.index();
            let place = index as u64 - u64::from(body.blocks[block].insts.start);
            let own = mix(mix(mix(inst.shape, place), blocks[block]), insts[index]);
            let mut chain = own;
            for &operand in body.operands_of(inst) {
                let colour = match operand {
                    Operand::Inst(used) => {
                        add(&mut next_insts[used.index()], chain);
                        insts[used.index()]
                    }
                    Operand::Block(used) | Operand::Address(used) => {
                        add(&mut next_blocks[used.index()], chain);
                        blocks[used.index()]
                    }
                    Operand::Entity(entity) => body.entities[entity as usize].content,
                    Operand::Argument(_) | Operand::Constant(_) => operand.code(),
                };
                chain = mix(chain, colour);
                // The inputs of a phi are not in canonical order yet.
                if inst.opcode == crate::Opcode::Phi && matches!(operand, Operand::Block(_)) {
                    add(&mut next_insts[index], std::mem::replace(&mut chain, own));
                }
            }
            add(&mut next_insts[index], chain);
            add(&mut next_blocks[block], chain);
        }
        (blocks, insts) = (next_blocks, next_insts);
    }
    blocks
}
