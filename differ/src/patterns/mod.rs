//! Splits the edits of a function into places, and names each by its opcodes, flags and operands.
//!
//! A place is the edits that hang together through their uses: what went, what came in its stead, and the users that
//! were pointed from one to the other. Names, types and most constants are left out of its pattern, so that like changes
//! in other functions get the same words.

mod sentence;
mod traits;

use std::collections::BTreeMap;

use passmap_ir::{Cfg, Function, InstId, Opcode, Operand};
use rustc_hash::FxHashMap;

use self::sentence::{Rewrite, Substitute};
use self::traits::Traits;
use crate::function::{Edit, FunctionDiff};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Place {
    /// As in "`mul` by a power of two became `shl`, and lost `nsw`".
    pub pattern: String,
    /// More than 1 where the pattern repeats along a chain of uses.
    pub count: usize,
    pub edits: Vec<Edit>,
}

/// Each edit is in one place.
pub fn places(before: &Function, after: &Function, diff: &FunctionDiff) -> Vec<Place> {
    let mut finder = Finder::new([before, after], diff);
    (0..diff.edits.len()).for_each(|index| finder.link(index));
    let mut sets = BTreeMap::<usize, Vec<usize>>::new();
    (0..diff.edits.len()).for_each(|index| sets.entry(finder.root(index)).or_default().push(index));
    let has_moves = diff.edits.iter().any(|edit| matches!(edit, Edit::Move { .. }));
    let cfgs = has_moves.then(|| [before, after].map(Cfg::new));
    let place = |set: Vec<usize>| {
        let (pattern, count) = finder.describe(&set, cfgs.as_ref());
        Place { pattern, count, edits: set.into_iter().map(|index| diff.edits[index]).collect() }
    };
    sets.into_values().map(place).collect()
}

struct Finder<'a> {
    sides: [&'a Function; 2],
    diff: &'a FunctionDiff,
    /// For each side, the edit by which a value or a block is only there, or is there as another operation.
    owners: [FxHashMap<Operand, usize>; 2],
    moves: FxHashMap<Operand, usize>,
    parents: Vec<usize>,
    /// What a user has on one side, where on the other it has a value that is only there.
    substitutes: FxHashMap<usize, Substitute>,
}

impl<'a> Finder<'a> {
    fn new(sides: [&'a Function; 2], diff: &'a FunctionDiff) -> Self {
        let (mut owners, mut moves) = ([FxHashMap::default(), FxHashMap::default()], FxHashMap::default());
        for (index, &edit) in diff.edits.iter().enumerate() {
            let own = match edit {
                Edit::Delete(inst) => [Some(Operand::Inst(inst)), None],
                Edit::Insert(inst) => [None, Some(Operand::Inst(inst))],
                Edit::RemoveBlock(block, _) => [Some(Operand::Block(block)), None],
                Edit::AddBlock(block, _) => [None, Some(Operand::Block(block))],
                Edit::Modify { before, after }
                    if traits::operation(sides[0], before) != traits::operation(sides[1], after) =>
                {
                    [before, after].map(|inst| Some(Operand::Inst(inst)))
                }
                Edit::Move { after, .. } => {
                    moves.insert(Operand::Inst(after), index);
                    continue;
                }
                _ => continue,
            };
            owners.iter_mut().zip(own).for_each(|(owners, own)| owners.extend(own.map(|it| (it, index))));
        }
        Self {
            sides,
            diff,
            owners,
            moves,
            parents: (0..diff.edits.len()).collect(),
            substitutes: FxHashMap::default(),
        }
    }

    fn root(&mut self, mut index: usize) -> usize {
        while self.parents[index] != index {
            self.parents[index] = self.parents[self.parents[index]];
            index = self.parents[index];
        }
        index
    }

    fn join(&mut self, first: usize, second: usize) {
        let roots = [self.root(first), self.root(second)];
        self.parents[roots[0].max(roots[1])] = roots[0].min(roots[1]);
    }

    /// The instruction that an edit takes out or puts in, on each side.
    fn owned(&self, index: usize) -> [Option<InstId>; 2] {
        match self.diff.edits[index] {
            Edit::Delete(inst) => [Some(inst), None],
            Edit::Insert(inst) => [None, Some(inst)],
            Edit::Modify { before, after } if self.owners[0].contains_key(&Operand::Inst(before)) => {
                [Some(before), Some(after)]
            }
            _ => [None, None],
        }
    }

    fn link(&mut self, index: usize) {
        match (self.diff.edits[index], self.owned(index)) {
            (Edit::Move { after, .. }, _) => {
                let used = self.sides[1].operands(after).iter().filter_map(|it| self.moves.get(it).copied());
                Vec::from_iter(used).into_iter().for_each(|other| self.join(index, other));
            }
            (Edit::Modify { before, after }, [None, None]) => self.link_user(index, [before, after]),
            (_, owned) => {
                for (side, inst) in
                    owned.into_iter().enumerate().filter_map(|(side, inst)| Some((side, inst?)))
                {
                    let function = self.sides[side];
                    let block = Operand::Block(function.inst(inst).block);
                    for operand in function.operands(inst).iter().chain([&block]) {
                        self.owners[side]
                            .get(operand)
                            .copied()
                            .into_iter()
                            .for_each(|it| self.join(index, it));
                    }
                }
            }
        }
    }

    /// Joins what a user lost with what it has instead, operand by operand.
    fn link_user(&mut self, index: usize, insts: [InstId; 2]) {
        let unshared = self.unshared_operands(insts);
        let mut is_joined = false;
        for at in 0..unshared[0].len().max(unshared[1].len()) {
            let operands = [0, 1].map(|side| unshared[side].get(at));
            let owners = [0, 1].map(|side| self.owners[side].get(operands[side]?).copied());
            let Some(owner) = owners[0].or(owners[1]) else { continue };
            if let [Some(old), Some(new)] = owners {
                self.join(old, new);
            } else if let Some(Operand::Inst(_)) = operands[usize::from(owners[0].is_none())] {
                let is_value = matches!(
                    operands[usize::from(owners[0].is_some())],
                    Some(Operand::Inst(_) | Operand::Argument(_))
                );
                self.substitutes
                    .insert(owner, if is_value { Substitute::Value } else { Substitute::Constant });
            }
            if !std::mem::replace(&mut is_joined, true) {
                self.join(index, owner);
            }
        }
    }

    /// Those of each instruction that the other lacks.
    fn unshared_operands(&self, [old, new]: [InstId; 2]) -> [Vec<Operand>; 2] {
        let mut left = FxHashMap::<Operand, usize>::default();
        self.sides[1].operands(new).iter().for_each(|&operand| *left.entry(operand).or_default() += 1);
        let mut take = |operand: Option<Operand>| {
            operand
                .and_then(|it| left.get_mut(&it))
                .filter(|left| **left > 0)
                .map(|left| *left -= 1)
                .is_some()
        };
        let (olds, news) =
            (self.sides[0].operands(old).iter().copied(), self.sides[1].operands(new).iter().copied());
        let lost = olds.filter(|&operand| !take(self.diff.matching.operand_after(operand))).collect();
        [lost, news.filter(|&operand| take(Some(operand))).collect()]
    }

    fn describe(&self, set: &[usize], cfgs: Option<&[Cfg; 2]>) -> (String, usize) {
        let ([before, after], first) = (self.sides, set[0]);
        match (self.diff.edits[first], cfgs) {
            (Edit::Header, _) => (sentence::header(&Traits::of(before, None), &Traits::of(after, None)), 1),
            (Edit::Move { .. }, Some(cfgs)) => (self.describe_moves(set, cfgs), 1),
            (Edit::Modify { before: old, after: new }, _)
                if set.len() == 1 && self.owned(first) == [None, None] =>
            {
                let [ours, theirs] = [Traits::of(before, Some(old)), Traits::of(after, Some(new))];
                (sentence::modified(&ours, &theirs, self.operand_change([old, new])), 1)
            }
            _ => {
                let traits = |side: usize| {
                    let function = self.sides[side];
                    let is_jump = |&inst: &InstId| {
                        function.inst(inst).opcode == Opcode::Br && function.operands(inst).len() == 1
                    };
                    let insts = set.iter().filter_map(|&index| self.owned(index)[side]);
                    insts.filter(|inst| !is_jump(inst)).map(|inst| Traits::of(function, Some(inst))).collect()
                };
                let blocks = set.iter().map(|&index| match self.diff.edits[index] {
                    Edit::AddBlock(..) => 1,
                    Edit::RemoveBlock(..) => -1,
                    _ => 0,
                });
                let substitute = set.iter().filter_map(|index| self.substitutes.get(index)).copied().max();
                Rewrite { sides: [traits(0), traits(1)], blocks: blocks.sum(), substitute }.describe()
            }
        }
    }

    fn operand_change(&self, insts: [InstId; 2]) -> Option<&'static str> {
        let unshared = self.unshared_operands(insts);
        let has = |is: fn(&Operand) -> bool| unshared.iter().flatten().any(is);
        match () {
            () if self.diff.matching.same_uses(self.sides[0], insts[0], self.sides[1], insts[1]) => None,
            () if has(|it| matches!(it, Operand::Block(_))) => Some("has other blocks"),
            () if has(|it| matches!(it, Operand::Inst(_) | Operand::Argument(_))) => {
                Some("uses another value")
            }
            () if has(|it| matches!(it, Operand::Constant(_))) => Some(sentence::OTHER_CONSTANT),
            () if has(|_| true) => Some("names another private global or distinct node"),
            () => Some("has its operands in another order"),
        }
    }

    fn describe_moves(&self, set: &[usize], cfgs: &[Cfg; 2]) -> String {
        let moves = set.iter().filter_map(|&index| match self.diff.edits[index] {
            Edit::Move { before, after } => Some((Traits::of(self.sides[0], Some(before)), [before, after])),
            _ => None,
        });
        let Some((traits, insts)) = moves.min_by_key(|(traits, _)| sentence::prominence(traits)) else {
            return String::new();
        };
        let blocks = [0, 1].map(|side| self.sides[side].inst(insts[side]).block);
        let whither = match cfgs[1].loop_depth(blocks[1]).cmp(&cfgs[0].loop_depth(blocks[0])) {
            std::cmp::Ordering::Less => "is outside a loop that it was in",
            std::cmp::Ordering::Greater => "is inside a loop that it was outside of",
            _ if self.diff.matching.block_after(blocks[0]) == Some(blocks[1]) => {
                "is at another place in its block"
            }
            _ => "is in another block",
        };
        format!("`{}` {whither}", traits.kind)
    }
}
