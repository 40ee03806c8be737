//! Verdicts on new blocks and instructions, which are compared by content in the terms of the base.

use passmap_ir::{BlockId, Function, InstId, Opcode, Operand, mix};
use rustc_hash::FxHashMap;

use super::world::World;
use super::{Judge, Verdict};
use crate::function::Edit;
use crate::uses::Uses;

/// Ways to know an addition, from the most telling to the least.
type Keys = [Option<u64>; 5];
/// How many of the keys say more than that two additions are of one kind.
const TELLING_KEYS: usize = 3;

/// An edit's index and keys.
type Described = (usize, Keys);

impl Judge<'_> {
    pub(super) fn meet_additions(&mut self) {
        let (first, alone, after) = (&self.first, &self.alone, &self.after);
        if alone.additions.is_empty() && after.additions.is_empty() {
            return;
        }
        let mut ours = additions(alone, &|operand| alone.matching.operand_before(operand));
        let mut theirs = additions(after, &|operand| {
            first.matching.operand_before(after.matching.operand_before(operand)?)
        });
        let mut firsts = if ours.is_empty() {
            Vec::new()
        } else {
            additions(first, &|op| first.matching.operand_before(op))
        };
        let mut removed = if theirs.is_empty() { Vec::new() } else { removals(first) };
        let all_theirs = theirs.clone();
        for tier in 0..Keys::default().len() {
            for (alone, after) in take_pairs(&mut ours, &mut theirs, tier) {
                self.agree(alone, after);
            }
            if tier < TELLING_KEYS {
                take_pairs(&mut ours, &mut firsts, tier)
                    .iter()
                    .for_each(|&(index, _)| self.alone_verdicts[index] = Verdict::Subsumed);
            }
            if tier == 0 {
                for (index, removal) in take_pairs(&mut theirs, &mut removed, tier) {
                    match self.holds_the_same(self.first.edits[removal], self.after.edits[index]) {
                        true => self.after_verdicts[index] = Verdict::Undone,
                        false => theirs.extend(all_theirs.iter().find(|(other, _)| *other == index)),
                    }
                }
            }
        }
        self.meet_replacements(&ours, &theirs);
    }

    /// Whether a new block has the instructions that a removed one had.
    fn holds_the_same(&self, removal: Edit, addition: Edit) -> bool {
        let (Edit::RemoveBlock(old, _), Edit::AddBlock(new, _)) = (removal, addition) else { return true };
        let shapes = |function: &Function, block| -> Vec<u64> {
            function.block_insts(block).map(|inst| function.inst(inst).shape).collect()
        };
        shapes(self.first.before, old) == shapes(self.after.after, new)
    }

    /// What is one modification in one world may be a deletion and an insertion in the other.
    fn meet_replacements(&mut self, ours: &[Described], theirs: &[Described]) {
        let by_shape = |world: &World, left: &[Described]| {
            let mut shapes: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
            for &(index, _) in left {
                if let Edit::Insert(inst) = world.edits[index] {
                    shapes.entry(world.after.inst(inst).shape).or_default().push(index);
                }
            }
            shapes
        };
        let (mut ours, mut theirs) = (by_shape(&self.alone, ours), by_shape(&self.after, theirs));
        for (index, &edit) in self.alone.edits.iter().enumerate() {
            let (Edit::Delete(inst) | Edit::Modify { before: inst, .. }) = edit else { continue };
            let Some(site) = self.first.matching.inst_after(inst) else { continue };
            let fate = self.after.fates[site.index()];
            let take =
                |shapes: &mut FxHashMap<u64, Vec<usize>>, function: &Function, inst: Option<InstId>| {
                    shapes.get_mut(&function.inst(inst?).shape)?.pop()
                };
            if let (Edit::Modify { after, .. }, Some(deletion)) = (edit, fate.deleted)
                && let Some(insertion) = take(&mut theirs, self.alone.after, Some(after))
            {
                self.agree(index, deletion as usize);
                self.agree(index, insertion);
            } else if let (Edit::Delete(_), Some(modification)) = (edit, fate.modified)
                && let Some(insertion) =
                    take(&mut ours, self.after.after, self.after.matching.inst_after(site))
            {
                self.agree(index, modification as usize);
                self.agree(insertion, modification as usize);
            }
        }
    }

    /// An addition that is no longer made was subsumed if what it served is gone or does well without it.
    pub(super) fn subsume_needless_additions(&mut self) {
        let (first, alone) = (&self.first, &self.alone);
        for (index, &edit) in alone.edits.iter().enumerate().rev() {
            let (added, block) = match edit {
                _ if self.alone_verdicts[index] != Verdict::Blocked => continue,
                Edit::Insert(inst) => (Operand::Inst(inst), alone.after.inst(inst).block),
                Edit::AddBlock(block, _) => (Operand::Block(block), block),
                _ => continue,
            };
            let is_blocked = |&user: &InstId| {
                let modification =
                    alone.matching.inst_before(user).and_then(|old| alone.fates[old.index()].modified);
                let edit = modification
                    .map(|index| index as usize)
                    .or(alone.additions.get(&Operand::Inst(user)).copied());
                edit.is_some_and(|edit| self.alone_verdicts[edit] == Verdict::Blocked)
            };
            let users = alone.new_uses().of(added);
            let is_needless = match alone.matching.block_before(block) {
                _ if !users.is_empty() => !users.iter().any(is_blocked),
                Some(old) => {
                    first.before.block_insts(old).all(|inst| first.matching.inst_after(inst).is_none())
                }
                None => false,
            };
            if is_needless {
                self.alone_verdicts[index] = Verdict::Subsumed;
            }
        }
        // What fills a block that is not needed is not needed either.
        for (index, &edit) in alone.edits.iter().enumerate() {
            if let (Edit::Insert(inst), Verdict::Blocked) = (edit, self.alone_verdicts[index])
                && let Some(&block) = alone.additions.get(&Operand::Block(alone.after.inst(inst).block))
                && self.alone_verdicts[block] == Verdict::Subsumed
            {
                self.alone_verdicts[index] = Verdict::Subsumed;
            }
        }
    }
}

type ToBase<'a> = &'a dyn Fn(Operand) -> Option<Operand>;

fn additions(world: &World, to_base: ToBase) -> Vec<Described> {
    let describe = |(index, &edit)| match edit {
        Edit::Insert(inst) => Some((index, inst_keys(world.after, inst, to_base))),
        Edit::AddBlock(block, _) => Some((index, block_keys(world.after, world.new_uses(), block, to_base))),
        _ => None,
    };
    world.edits.iter().enumerate().filter_map(describe).collect()
}

/// What the first pass removed, described as if it were added again.
fn removals(world: &World) -> Vec<Described> {
    let surviving = |operand| world.matching.operand_after(operand).map(|_| operand);
    let describe = |(index, &edit)| match edit {
        Edit::Delete(inst) => Some((index, inst_keys(world.before, inst, &surviving))),
        Edit::RemoveBlock(block, _) => {
            Some((index, block_keys(world.before, world.old_uses(), block, &surviving)))
        }
        _ => None,
    };
    world.edits.iter().enumerate().filter_map(describe).collect()
}

fn inst_keys(function: &Function, id: InstId, to_base: ToBase) -> Keys {
    let inst = function.inst(id);
    let part = |&operand: &Operand| match (to_base(operand), operand) {
        (_, Operand::Entity(index)) => function.entities()[index as usize].content,
        (Some(known), _) => known.code(),
        (None, Operand::Inst(new)) => function.inst(new).shape,
        (None, _) => 0,
    };
    let parts = function.operands(id).iter().map(part);
    let content = match inst.opcode {
        Opcode::Phi => parts.fold(inst.shape, |sum, part| sum.wrapping_add(mix(part, 0))),
        _ => parts.fold(inst.shape, mix),
    };
    let block = to_base(Operand::Block(inst.block)).map(Operand::code);
    [
        Some(mix(content, block.unwrap_or_default())),
        Some(content),
        block.map(|block| mix(inst.shape, block)),
        Some(inst.shape),
        Some(mix(inst.opcode as u64, block.unwrap_or_default())),
    ]
}

/// A block is known by the old blocks that lead to it and that it leads to.
fn block_keys(function: &Function, uses: &Uses, block: BlockId, to_base: ToBase) -> Keys {
    let known = |blocks: &mut dyn Iterator<Item = BlockId>| {
        let codes =
            blocks.filter_map(|block| to_base(Operand::Block(block))).map(|known| mix(known.code(), 0));
        codes.reduce(u64::wrapping_add)
    };
    let branches = uses.of(Operand::Block(block)).iter().map(|&user| function.inst(user));
    let from = known(&mut branches.filter(|user| user.opcode.is_terminator()).map(|user| user.block));
    let to = known(&mut function.successors(block));
    let first = function.inst(function.first_inst(block)).shape;
    [
        from.zip(to).map(|(from, to)| mix(from, to)),
        to.map(|to| mix(to, 1)),
        from.map(|from| mix(from, 2)),
        Some(mix(first, 3)),
        Some(4),
    ]
}

/// Removes and returns the pairs that share a key.
fn take_pairs(left: &mut Vec<Described>, right: &mut Vec<Described>, tier: usize) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    if left.is_empty() || right.is_empty() {
        return pairs;
    }
    let mut waiting: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
    for &(index, keys) in right.iter().rev() {
        if let Some(key) = keys[tier] {
            waiting.entry(key).or_default().push(index);
        }
    }
    left.retain(|&(index, keys)| {
        let partner = keys[tier].and_then(|key| waiting.get_mut(&key)?.pop());
        pairs.extend(partner.map(|partner| (index, partner)));
        partner.is_none()
    });
    let mut taken: Vec<usize> = pairs.iter().map(|&(_, partner)| partner).collect();
    taken.sort_unstable();
    right.retain(|(index, _)| taken.binary_search(index).is_err());
    pairs
}
