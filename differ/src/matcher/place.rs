//! Decides which matched instructions stay in place and which have moved.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use passmap_ir::{Function, InstId};

use super::Alignment;
use crate::matching::Run;

type Pair = (InstId, InstId);

/// The instructions that two blocks share stay in place if they are in order, are not mingled with others
/// that stay, and either the blocks are paired or the coming or going of one of them accounts for it.
pub(super) fn place(before: &Function, after: &Function, alignment: &mut Alignment) {
    let blocks = |(old, new): Pair| (before.inst(old).block, after.inst(new).block);
    let mut pairs: Vec<Pair> = alignment.matching.inst_pairs().collect();
    let is_at_home = |pair: Pair| alignment.matching.block_after(blocks(pair).0) == Some(blocks(pair).1);
    let is_in_order = |two: &[Pair]| blocks(two[0]).0 != blocks(two[1]).0 || two[0].1 < two[1].1;
    if pairs.iter().all(|&pair| is_at_home(pair)) && pairs.windows(2).all(is_in_order) {
        return;
    }
    pairs.iter().for_each(|&(old, _)| alignment.moved[old.index()] = true);
    pairs.sort_by_key(|&pair| blocks(pair));
    let mut groups: Vec<Vec<Pair>> =
        pairs.chunk_by(|&a, &b| blocks(a) == blocks(b)).map(longest_ordered).collect();
    groups.sort_by_key(|group| (Reverse(group.len()), !is_at_home(group[0])));

    let (mut taken_before, mut taken_after) = (Ranges::default(), Ranges::default());
    for group in groups {
        let (first, last) = (group[0], group[group.len() - 1]);
        if taken_before.overlap(first.0, last.0) || taken_after.overlap(first.1, last.1) {
            continue;
        }
        let (from, to) = blocks(first);
        let run = Run { first: first.0, last: last.0 };
        let matching = &alignment.matching;
        if matching.block_after(from).is_none() && !alignment.merges.contains_key(&from) {
            alignment.merges.insert(from, run);
        } else if matching.block_before(to).is_none() && !alignment.splits.contains_key(&to) {
            alignment.splits.insert(to, run);
        } else if matching.block_after(from) != Some(to) {
            continue;
        }
        taken_before.0.insert(first.0, last.0);
        taken_after.0.insert(first.1, last.1);
        group.iter().for_each(|&(old, _)| alignment.moved[old.index()] = false);
    }
}

/// Disjoint ranges, from first to last.
#[derive(Default)]
struct Ranges(BTreeMap<InstId, InstId>);

impl Ranges {
    fn overlap(&self, first: InstId, last: InstId) -> bool {
        self.0.range(..=last).next_back().is_some_and(|(_, &end)| end >= first)
    }
}

/// The longest subsequence that rises in the second function too, by patience sorting.
fn longest_ordered(pairs: &[Pair]) -> Vec<Pair> {
    if pairs.is_sorted_by_key(|pair| pair.1) {
        return pairs.to_vec();
    }
    let mut tails: Vec<usize> = Vec::new();
    let mut previous = Vec::with_capacity(pairs.len());
    for (index, pair) in pairs.iter().enumerate() {
        let length = tails.partition_point(|&tail| pairs[tail].1 < pair.1);
        previous.push(length.checked_sub(1).map(|shorter| tails[shorter]));
        match tails.get_mut(length) {
            Some(tail) => *tail = index,
            None => tails.push(index),
        }
    }
    let mut longest: Vec<Pair> = std::iter::successors(tails.last().copied(), |&index| previous[index])
        .map(|index| pairs[index])
        .collect();
    longest.reverse();
    longest
}
