//! Finds a matching between two functions that implies few edits.
//!
//! Any matching gives a correct diff, because edits are derived from it by exact comparison. The matcher
//! only decides how small the diff is. It sees canonical functions, so names cannot sway it, and it puts
//! the two in a fixed order, so the distance is the same in both directions.
//!
//! 1. **Context** (`side`). Each instruction gets a hash of what it is computed from, two levels deep, and
//!    one of what uses it. The depth is bounded so that a change does not spread through the function.
//! 2. **Anchors** (`search`). Blocks, then instructions, whose context is unique on both sides are matched.
//!    After most passes this settles nearly everything.
//! 3. **Growth** (`search`, `score`). Each match proposes its neighbours, operands and users, and the blocks
//!    that it branches to. The proposal with the most evidence is taken first, and proposes more. Because
//!    growth follows data flow as well as control flow, it passes round a changed branch, through phis, and
//!    on to instructions in other blocks. The bar is lowered in stages, with weaker seeds at each.
//! 4. **Blocks** (`settle`). Blocks are paired by the branches to them and the instructions in them.
//!    Arguments and entities are paired by their uses.
//! 5. **Placement** (`place`). The longest ordered subsequence between two blocks stays in place, also
//!    across a split or a merge. Other matched instructions have moved.
//!
//! Each match makes a bounded number of proposals, so the cost is linear but for sorting. The one
//! exception, comparing what is left of two blocks, has a budget; past it the result is marked coarse.

mod place;
mod score;
mod search;
mod settle;
mod side;

use passmap_ir::{BlockId, Function};
use rustc_hash::FxHashMap;

use crate::function::{Precision, Run};
use crate::matching::Matching;
pub(crate) use settle::entity_votes;

/// A matching, and which of its instructions stay in place.
pub(crate) struct Alignment {
    pub matching: Matching,
    /// For each instruction of the first function.
    pub moved: Vec<bool>,
    /// By added block.
    pub splits: FxHashMap<BlockId, Run>,
    /// By removed block.
    pub merges: FxHashMap<BlockId, Run>,
    pub precision: Precision,
}

pub(crate) fn align(before: &Function, after: &Function) -> Alignment {
    match before.fingerprint().cmp(&after.fingerprint()) {
        std::cmp::Ordering::Equal => Alignment::new(Matching::identity(before), before, Precision::Full),
        std::cmp::Ordering::Less => align_in_order(before, after),
        std::cmp::Ordering::Greater => align_in_order(after, before).inverted(before),
    }
}

fn align_in_order(before: &Function, after: &Function) -> Alignment {
    let (old, new) = (side::Side::new(before, after), side::Side::new(after, before));
    let found = search::search(&old, &new);
    let mut alignment = Alignment::new(found.matching, before, found.precision);
    settle::pair_blocks(before, after, &found.links, &mut alignment.matching);
    settle::pair_arguments_and_entities(before, after, &mut alignment.matching);
    place::place(before, after, &mut alignment);
    settle::drop_coincidences(&old, &new, &mut alignment);
    alignment
}

impl Alignment {
    fn new(matching: Matching, before: &Function, precision: Precision) -> Self {
        let moved = vec![false; before.instruction_count()];
        Self { matching, moved, splits: FxHashMap::default(), merges: FxHashMap::default(), precision }
    }

    /// The same alignment from the second function, which is given, to the first.
    pub fn inverted(mut self, second: &Function) -> Self {
        let across = |inst| self.matching.inst_after(inst).unwrap_or(inst);
        let invert = |runs: &FxHashMap<BlockId, Run>| {
            runs.iter()
                .map(|(&block, run)| (block, Run { first: across(run.first), last: across(run.last) }))
                .collect()
        };
        let (splits, merges) = (invert(&self.merges), invert(&self.splits));
        let has_moved = |inst| self.matching.inst_before(inst).is_some_and(|old| self.moved[old.index()]);
        let moved = second.insts().map(has_moved).collect();
        self.matching.invert();
        Self { moved, splits, merges, ..self }
    }
}
