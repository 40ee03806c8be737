//! Finds a matching between two functions that implies few edits.
//!
//! Any matching gives a correct diff, because edits are derived from it by exact comparison. The matcher
//! only decides how small the diff is. It sees canonical functions, so names cannot sway it, and it puts
//! the two in a fixed order, so the distance is the same in both directions.
//!
//! 1. **Context** (`side`). Each instruction gets a hash of what it is computed from, two levels deep, and
//!    one of what uses it. The depth is bounded so that a change does not spread through the function.
//! 2. **Anchors** (`search`). If the control flow is unchanged, it pairs blocks (`skeleton`). Blocks, then
//!    instructions, whose context is unique on both sides are matched. After most passes this settles
//!    nearly everything.
//! 3. **Growth** (`search`, `score`, `successors`). Each match proposes its neighbours, operands and users,
//!    and the blocks that it branches to. The proposal with the most evidence is taken first, and proposes
//!    more. Because growth follows data flow as well as control flow, it passes round a changed branch,
//!    through phis, and on to instructions in other blocks. The bar is lowered in stages, with weaker seeds
//!    at each.
//! 4. **Blocks** (`settle`). Blocks are paired by the branches to them and the instructions in them.
//!    Arguments and entities are paired by their uses.
//! 5. **Placement** (`place`). The longest ordered subsequence between two blocks stays in place, also
//!    across a split or a merge. Other matched instructions have moved.
//!
//! A small result is then compared with the few matchings that would make it a single edit (`single`).
//!
//! Where LLVM recorded what a pass did, that record takes the place of the anchors (`recorded`).
//!
//! Each match makes a bounded number of proposals, so the cost is linear but for sorting. The one
//! exception, comparing what is left of two blocks, has a budget; past it the result is marked coarse.

mod place;
mod recorded;
mod score;
mod search;
mod settle;
mod side;
mod single;
mod skeleton;
mod successors;

use passmap_ir::{BlockId, Function, InstId, mix};
use rustc_hash::FxHashMap;

use crate::matching::{Matching, Pairing, Precision, Run};
pub(crate) use recorded::align_recorded;
pub(crate) use search::unique;
pub(crate) use settle::entity_votes;
use side::Side;

/// The distances at which another reading of the blocks is worth its time.
const SECOND_TRY: std::ops::Range<usize> = 2..64;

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
    if before.fingerprint() == after.fingerprint() {
        Alignment::new(Matching::identity(before), before, Precision::Full)
    } else {
        align_knowing(before, after, &Pairing::new(before.entities().len(), after.entities().len()))
    }
}

/// Takes the paired entities to stand for each other and for no other, even one with the same content.
pub(crate) fn align_knowing(before: &Function, after: &Function, entities: &Pairing) -> Alignment {
    let contents = |function: &Function| function.entities().iter().map(|entity| entity.content).collect();
    let (mut old_keys, mut new_keys): (Vec<u64>, Vec<u64>) = (contents(before), contents(after));
    for (old, new) in entities.pairs() {
        let key = mix(old.into(), new.into());
        (old_keys[old as usize], new_keys[new as usize]) = (key, key);
    }
    let (old, new) = (Side::new(before, after, old_keys), Side::new(after, before, new_keys));
    if goes_first(before, after) {
        align_in_order(&old, &new)
    } else {
        align_in_order(&new, &old).inverted(before)
    }
}

/// The alignment of a given matching of instructions and blocks.
pub(crate) fn align_by(before: &Function, after: &Function, insts: Pairing, blocks: Pairing) -> Alignment {
    let matching = Matching { insts, blocks, ..Matching::start(before, after) };
    let mut alignment = Alignment::new(matching, before, Precision::Full);
    settle::pair_arguments_and_entities(before, after, &mut alignment.matching);
    place::place(before, after, &mut alignment);
    alignment
}

/// The order decides ties, so it must not turn on a small change to both functions: one pass's edits would
/// then look different after another pass. The smaller goes first, and the fingerprint is the last resort.
fn goes_first(one: &Function, other: &Function) -> bool {
    fn shapes(function: &Function) -> impl Iterator<Item = u64> {
        function.insts().map(|inst| function.inst(inst).shape)
    }
    let size = |function: &Function| (function.instruction_count(), function.block_count());
    let order = size(one).cmp(&size(other)).then_with(|| shapes(one).cmp(shapes(other)));
    order.then(one.fingerprint().cmp(&other.fingerprint())).is_lt()
}

fn align_in_order(old: &Side, new: &Side) -> Alignment {
    let (before, after) = (old.function, new.function);
    let skeleton = skeleton::by_place(before, after);
    let (mut best, is_disputed) = attempt(old, new, &skeleton);
    // Where control flow and content disagree on which block is which, both readings are tried.
    let is_renumbered = before.blocks().any(|block| best.matching.block_after(block) != Some(block));
    let numbered = is_renumbered.then(|| skeleton::by_number(before, after)).flatten();
    for skeleton in is_disputed.then(Vec::new).into_iter().chain(numbered) {
        if !SECOND_TRY.contains(&best.cost(before, after)) {
            break;
        }
        let (other, _) = attempt(old, new, &skeleton);
        if other.awkwardness(before, after) < best.awkwardness(before, after) {
            best = other;
        }
    }
    let could_be_one_edit = before.instruction_count().abs_diff(after.instruction_count()) <= 1
        && SECOND_TRY.contains(&best.cost(before, after))
        && skeleton::by_number(before, after).is_some();
    could_be_one_edit.then(|| one_edit(old, new)).flatten().unwrap_or(best)
}

fn one_edit(old: &Side, new: &Side) -> Option<Alignment> {
    let (before, after) = (old.function, new.function);
    let complete = |insts| align_by(before, after, insts, Pairing::identity(before.block_count()));
    single::readings(old, new).into_iter().map(complete).find(|alignment| alignment.cost(before, after) <= 1)
}

/// Also says whether a block was found whole at another place than the skeleton gives it.
fn attempt(old: &Side, new: &Side, skeleton: &[(BlockId, BlockId)]) -> (Alignment, bool) {
    let (before, after) = (old.function, new.function);
    let found = search::search(old, new, skeleton);
    let mut alignment = Alignment::new(found.matching, before, found.precision);
    settle::pair_blocks(before, after, &found.links, &mut alignment.matching);
    settle::pair_arguments_and_entities(before, after, &mut alignment.matching);

    place::place(before, after, &mut alignment);
    settle::drop_coincidences(old, new, &mut alignment, |_, _| false);
    (alignment, found.is_disputed)
}

impl Alignment {
    fn new(matching: Matching, before: &Function, precision: Precision) -> Self {
        let moved = vec![false; before.instruction_count()];
        Self { matching, moved, splits: FxHashMap::default(), merges: FxHashMap::default(), precision }
    }

    /// The distance that it leads to, but for the header.
    fn cost(&self, before: &Function, after: &Function) -> usize {
        let size = |function: &Function| function.instruction_count() + function.block_count();
        let matching = &self.matching;
        let matched = matching.inst_pairs().count() + matching.blocks.pairs().count();
        let modified =
            matching.inst_pairs().filter(|&(old, new)| !matching.same_inst(before, old, after, new));
        size(before) + size(after) - 2 * matched
            + modified.count()
            + self.moved.iter().filter(|&&moved| moved).count()
    }

    /// The cost, in which a call that turns into a call of another function counts twice: it is seldom one call.
    fn awkwardness(&self, before: &Function, after: &Function) -> usize {
        let is_redirected = |&(old, new): &(InstId, InstId)| {
            before.inst(old).shape != after.inst(new).shape && before.callee_key(old) != after.callee_key(new)
        };
        self.cost(before, after) + self.matching.inst_pairs().filter(is_redirected).count()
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
