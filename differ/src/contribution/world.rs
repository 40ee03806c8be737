//! One diff with its two functions, indexed for the questions that a contribution asks.

use std::cell::OnceCell;

use passmap_ir::{BlockId, Function, InstId, Opcode, Operand};
use rustc_hash::FxHashMap;

use crate::function::{Edit, Fate, FunctionDiff};
use crate::matching::Matching;
use crate::uses::Uses;

pub(super) struct World<'a> {
    pub before: &'a Function,
    pub after: &'a Function,
    pub edits: &'a [Edit],
    pub matching: &'a Matching,
    pub fates: Vec<Fate>,
    /// The edit that removes each old block, and that adds each new block or instruction.
    pub removals: FxHashMap<BlockId, usize>,
    pub additions: FxHashMap<Operand, usize>,
    old_uses: OnceCell<Uses<'a>>,
    new_uses: OnceCell<Uses<'a>>,
}

/// What a modification does to the words of a line. Both lists are sorted.
#[derive(Default)]
pub(super) struct Delta {
    pub added: Vec<u64>,
    pub removed: Vec<u64>,
}

impl Delta {
    pub fn new(before: &Function, old: Option<InstId>, after: &Function, new: Option<InstId>) -> Self {
        if old.zip(new).is_some_and(|(old, new)| before.inst(old).shape == after.inst(new).shape) {
            return Self::default();
        }
        let (old, new) = (sorted_features(before, old), sorted_features(after, new));
        Self { added: difference(&new, &old), removed: difference(&old, &new) }
    }

    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty()
    }

    /// Whether a line with these sorted features shows the change, which led to `result`.
    pub fn shows_in(&self, features: &[u64], result: &[u64]) -> bool {
        let count = |list: &[u64], wanted: u64| list.iter().filter(|&&feature| feature == wanted).count();
        self.added.iter().all(|&feature| count(features, feature) >= count(result, feature))
            && self.removed.iter().all(|&feature| count(features, feature) <= count(result, feature))
    }
}

pub(super) fn sorted_features(function: &Function, inst: Option<InstId>) -> Vec<u64> {
    let mut features = function.features(inst);
    features.sort_unstable();
    features
}

fn difference(from: &[u64], without: &[u64]) -> Vec<u64> {
    let mut without = without.iter().peekable();
    let is_left = |feature: &u64| {
        while without.next_if(|&other| other < feature).is_some() {}
        without.next_if_eq(&feature).is_none()
    };
    from.iter().copied().filter(is_left).collect()
}

impl<'a> World<'a> {
    pub fn new(before: &'a Function, after: &'a Function, diff: &'a FunctionDiff) -> Self {
        let (mut removals, mut additions) = (FxHashMap::default(), FxHashMap::default());
        for (index, &edit) in diff.edits.iter().enumerate() {
            match edit {
                Edit::RemoveBlock(block, _) => removals.insert(block, index),
                Edit::AddBlock(block, _) => additions.insert(Operand::Block(block), index),
                Edit::Insert(inst) => additions.insert(Operand::Inst(inst), index),
                _ => None,
            };
        }
        let (edits, matching, fates) = (&diff.edits[..], &diff.matching, diff.fates(before));
        Self {
            before,
            after,
            edits,
            matching,
            fates,
            removals,
            additions,
            old_uses: OnceCell::new(),
            new_uses: OnceCell::new(),
        }
    }

    pub fn old_uses(&self) -> &Uses<'a> {
        self.old_uses.get_or_init(|| Uses::new(self.before))
    }

    pub fn new_uses(&self) -> &Uses<'a> {
        self.new_uses.get_or_init(|| Uses::new(self.after))
    }

    pub fn has_header_edit(&self) -> bool {
        self.edits.first() == Some(&Edit::Header)
    }

    /// Whether an instruction is gone or has become another kind of instruction.
    pub fn replaces(&self, old: InstId) -> bool {
        self.matching
            .inst_after(old)
            .is_none_or(|new| self.before.inst(old).opcode != self.after.inst(new).opcode)
    }

    /// Whether an instruction ends up under another label, by moving or by a merge or split.
    pub fn rehouses(&self, old: InstId) -> bool {
        let home = self.matching.block_after(self.before.inst(old).block);
        self.matching.inst_after(old).is_some_and(|new| Some(self.after.inst(new).block) != home)
    }

    /// The operands that an instruction no longer has at their place.
    pub fn dropped_operands(&self, old: InstId, new: InstId) -> Vec<Operand> {
        let (ours, theirs) = (self.before.operands(old), self.after.operands(new));
        let is_ordered = ours.len() == theirs.len() && self.before.inst(old).opcode != Opcode::Phi;
        let mut sorted = if is_ordered { Vec::new() } else { theirs.to_vec() };
        sorted.sort_unstable();
        let is_dropped = |&(place, &operand): &(usize, &Operand)| match self.matching.operand_after(operand) {
            Some(kept) if is_ordered => theirs[place] != kept,
            Some(kept) => sorted.binary_search(&kept).is_err(),
            None => true,
        };
        ours.iter().enumerate().filter(is_dropped).map(|(_, &operand)| operand).collect()
    }

    /// The edits that an edit merely follows from, if there are any. They come before it in the script, or
    /// have no causes of their own.
    pub fn causes(&self, index: usize) -> Vec<usize> {
        match self.edits[index] {
            Edit::Modify { before, after } => self.causes_of_new_operands(before, after),
            Edit::Delete(inst) => self.causes_of_jump(inst),
            Edit::Insert(inst)
                if self.after.inst(inst).opcode == Opcode::Br && self.after.operands(inst).len() == 1 =>
            {
                let ends = [Operand::Block(self.after.inst(inst).block), self.after.operands(inst)[0]];
                ends.iter().find_map(|end| self.additions.get(end).copied()).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }

    fn causes_of_jump(&self, inst: InstId) -> Vec<usize> {
        let [Operand::Block(target)] = *self.before.operands(inst) else { return Vec::new() };
        let ends = [self.before.inst(inst).block, target];
        ends.iter().find_map(|end| self.removals.get(end).copied()).into_iter().collect()
    }

    fn causes_of_new_operands(&self, old: InstId, new: InstId) -> Vec<usize> {
        let (a, b) = (self.before.inst(old), self.after.inst(new));
        let dropped = self.dropped_operands(old, new);
        let removal = |operand: &Operand| match *operand {
            Operand::Inst(inst) => self.fates[inst.index()].deleted.map(|index| index as usize),
            Operand::Block(block) => self.removals.get(&block).copied(),
            _ => None,
        };
        let mut causes: Vec<usize> = dropped.iter().filter_map(removal).collect();
        // An operand that became a constant changes the shape by that one word.
        let is_folding = || {
            let delta = Delta::new(self.before, Some(old), self.after, Some(new));
            delta.removed.is_empty() && delta.added.len() <= causes.len()
        };
        if a.opcode != b.opcode || a.shape != b.shape && !is_folding() {
            return Vec::new();
        }
        if causes.len() < dropped.len() || dropped.is_empty() {
            causes.extend(self.after.operands(new).iter().filter_map(|operand| self.additions.get(operand)));
        }
        causes
    }
}
