//! Pairs blocks outright where two functions have the same control flow, as most passes leave it.

use passmap_ir::{BlockId, Function, mix};

use super::search::unique;

/// If the two graphs look alike but for the order of successors, the blocks that have a place of their own
/// in them. The arms of a diamond do not.
pub(super) fn by_place(before: &Function, after: &Function) -> Vec<(BlockId, BlockId)> {
    if before.block_count() != after.block_count() {
        return Vec::new();
    }
    let (old, new) = (colours(before), colours(after));
    let sum = |colours: &[u64]| colours.iter().fold(0u64, |sum, &colour| sum.wrapping_add(colour));
    if sum(&old) != sum(&new) {
        return Vec::new();
    }
    let pairs = unique(old.into_iter().zip(0..), new.into_iter().zip(0..));
    pairs.into_iter().map(|(old, new)| (BlockId(old), BlockId(new))).collect()
}

/// Every block with its namesake, if the successors are also in the same order.
pub(super) fn by_number(before: &Function, after: &Function) -> Option<Vec<(BlockId, BlockId)>> {
    let is_same = before.block_count() == after.block_count()
        && before.blocks().all(|block| before.successors(block).eq(after.successors(block)));
    is_same.then(|| before.blocks().map(|block| (block, block)).collect())
}

/// For each block, a hash of the paths that lead to it and from it. Back edges are only counted.
fn colours(function: &Function) -> Vec<u64> {
    let add = |sum: &mut u64, part: u64| *sum = sum.wrapping_add(mix(part, 0));
    let mut below = vec![0u64; function.block_count()];
    for block in function.blocks().rev() {
        for next in function.successors(block) {
            let part = if next > block { below[next.index()] } else { 1 };
            add(&mut below[block.index()], part);
        }
    }
    let mut colours = vec![0u64; below.len()];
    for block in function.blocks() {
        let colour = mix(mix(colours[block.index()], below[block.index()]), block.0.min(1).into());
        colours[block.index()] = colour;
        function
            .successors(block)
            .filter(|&next| next > block)
            .for_each(|next| add(&mut colours[next.index()], colour));
    }
    colours
}
