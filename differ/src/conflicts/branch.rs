//! One side of a conflict, described in the terms of the base so that it can be compared with the other.

use passmap_ir::{BlockId, Entity, Function, InstId, Opcode, Operand, mix};
use rustc_hash::FxHashMap;

use crate::function::{Edit, Fate, FunctionDiff};
use crate::uses::phi_inputs;

/// Equal for the entities of the two sides that are the same.
pub(super) type EntityKey<'a> = &'a dyn Fn(&Entity) -> u64;

pub(super) struct Branch<'a> {
    pub result: &'a Function,
    pub diff: &'a FunctionDiff,
    pub fates: Vec<Fate>,
    /// The edit that inserts each new instruction.
    pub insertions: FxHashMap<InstId, usize>,
    /// Sorted by place.
    pub gaps: Vec<Gap>,
    /// For each edit, a hash of what it does, and its place if that can differ and still be the same.
    signatures: Vec<(u64, Option<Place>)>,
}

/// Instructions that are inserted together.
pub(super) struct Gap {
    pub place: Place,
    pub inserted: Vec<InstId>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    /// Before any of these instructions of the base. There are several where this side took some away.
    Before { first: InstId, last: InstId },
    /// In a new block with this identity.
    NewBlock(u64),
}

impl Place {
    fn touches(self, other: Self) -> bool {
        match (self, other) {
            (Self::Before { first, last }, Self::Before { first: from, last: to }) => {
                first <= to && from <= last
            }
            _ => self == other,
        }
    }
}

impl Gap {
    pub fn block(&self, base: &Function) -> Option<BlockId> {
        match self.place {
            Place::Before { first, .. } => Some(base.inst(first).block),
            Place::NewBlock(_) => None,
        }
    }
}

impl<'a> Branch<'a> {
    pub fn new(base: &Function, result: &'a Function, diff: &'a FunctionDiff, entity_key: EntityKey) -> Self {
        let fates = diff.fates(base);
        let mut names = Names {
            result,
            diff,
            entity_keys: result.entities().iter().map(entity_key).collect(),
            new: FxHashMap::default(),
            repeats: FxHashMap::default(),
        };
        names.name_blocks();
        let mut insertions = FxHashMap::default();
        let mut arrivals = Vec::new();
        for (index, &edit) in diff.edits.iter().enumerate() {
            if let Edit::Insert(inst) = edit {
                names.name_inst(inst);
                insertions.insert(inst, index);
            }
            if let Edit::Insert(inst) | Edit::Move { after: inst, .. } = edit {
                arrivals.push(inst);
            }
        }
        let mut gaps = Vec::new();
        let mut places = FxHashMap::default();
        for run in arrivals.chunk_by(|a, b| a.0 + 1 == b.0 && result.inst(*a).block == result.inst(*b).block)
        {
            let place = place_of(base, &fates, &names, run);
            places.extend(run.iter().map(|&inst| (inst, place)));
            let inserted: Vec<InstId> =
                run.iter().copied().filter(|inst| insertions.contains_key(inst)).collect();
            gaps.extend((!inserted.is_empty()).then_some(Gap { place, inserted }));
        }
        gaps.sort_by_key(|gap| gap.place);
        let signature = |&edit: &Edit| match edit {
            Edit::Header => (names.content(result.header_shape(), result.header_operands()), None),
            Edit::AddBlock(block, _) => (names.name(Operand::Block(block)), None),
            Edit::RemoveBlock(block, _) => (mix(1, block.0.into()), None),
            Edit::Delete(inst) => (mix(2, inst.0.into()), None),
            Edit::Modify { before, after } => (mix(names.inst_content(after), before.0.into()), None),
            Edit::Move { before, after } => (mix(3, before.0.into()), Some(places[&after])),
            Edit::Insert(inst) => {
                (mix(names.name(Operand::Inst(inst)), names.inst_content(inst)), Some(places[&inst]))
            }
        };
        let signatures = diff.edits.iter().map(signature).collect();
        Self { result, diff, fates, insertions, gaps, signatures }
    }

    /// For each edit, whether the other side makes it too.
    pub fn shared_with(&self, other: &Self) -> Vec<bool> {
        let theirs: FxHashMap<u64, Option<Place>> = other.signatures.iter().copied().collect();
        let is_shared = |(hash, place): &(u64, Option<Place>)| {
            theirs
                .get(hash)
                .is_some_and(|their| place.zip(*their).is_none_or(|(ours, theirs)| ours.touches(theirs)))
        };
        self.signatures.iter().map(is_shared).collect()
    }

    pub fn gaps_touching(&self, gap: &Gap) -> impl Iterator<Item = &Gap> {
        let place = gap.place;
        let start = self.gaps.partition_point(|own| own.place < place && !own.place.touches(place));
        self.gaps[start..].iter().take_while(move |own| own.place.touches(place))
    }
}

/// Where a run of arrivals lies among the instructions of the base.
fn place_of(base: &Function, fates: &[Fate], names: &Names, run: &[InstId]) -> Place {
    let (result, matching) = (names.result, &names.diff.matching);
    let (head, tail) = (run[0], run[run.len() - 1]);
    let block = result.inst(head).block;
    let next = (tail != result.terminator(block)).then(|| matching.inst_before(InstId(tail.0 + 1))).flatten();
    let previous =
        (head != result.first_inst(block)).then(|| matching.inst_before(InstId(head.0 - 1))).flatten();
    let after_previous = previous.map(|inst| InstId(inst.0 + 1).min(base.terminator(base.inst(inst).block)));
    let block_start = || matching.block_before(block).map(|old| base.first_inst(old));
    let Some(anchor) = next.or(after_previous).or_else(block_start) else {
        return Place::NewBlock(names.name(Operand::Block(block)));
    };
    let home = base.inst(anchor).block;
    let (mut first, mut last) = (anchor, anchor);
    while first > base.first_inst(home) && !fates[first.index() - 1].stays() {
        first.0 -= 1;
    }
    while last < base.terminator(home) && !fates[last.index()].stays() {
        last.0 += 1;
    }
    Place::Before { first, last }
}

/// Names for the values and blocks of a result on which both sides agree: what they are in the base, or
/// else what they hold and where.
struct Names<'a> {
    result: &'a Function,
    diff: &'a FunctionDiff,
    new: FxHashMap<Operand, u64>,
    entity_keys: Vec<u64>,
    repeats: FxHashMap<u64, u64>,
}

impl Names<'_> {
    /// A new block is named after the first edge that leads to it.
    fn name_blocks(&mut self) {
        let (result, diff) = (self.result, self.diff);
        if !diff.edits.iter().any(|edit| matches!(edit, Edit::AddBlock(..))) {
            return;
        }
        for block in result.blocks() {
            self.name_block(block, 0);
            let from = self.name(Operand::Block(block));
            result.successors(block).zip(0..).for_each(|(to, edge)| self.name_block(to, mix(from, edge)));
        }
    }

    fn name_block(&mut self, block: BlockId, hash: u64) {
        if self.diff.matching.block_before(block).is_none() && !self.new.contains_key(&Operand::Block(block))
        {
            self.give(Operand::Block(block), hash);
        }
    }

    fn name_inst(&mut self, inst: InstId) {
        let block = self.name(Operand::Block(self.result.inst(inst).block));
        self.give(Operand::Inst(inst), mix(self.inst_content(inst), block));
    }

    fn give(&mut self, operand: Operand, hash: u64) {
        let repeats = self.repeats.entry(hash).or_default();
        *repeats += 1;
        self.new.insert(operand, mix(hash, *repeats));
    }

    fn name(&self, operand: Operand) -> u64 {
        match (self.diff.matching.operand_before(operand), operand) {
            (_, Operand::Entity(index)) => self.entity_keys[index as usize],
            (Some(old), _) => old.code(),
            (None, _) => self.new.get(&operand).copied().unwrap_or_default(),
        }
    }

    fn inst_content(&self, id: InstId) -> u64 {
        let (inst, operands) = (self.result.inst(id), self.result.operands(id));
        match inst.opcode {
            Opcode::Phi => {
                phi_inputs(operands).fold(inst.shape, |sum, input| sum.wrapping_add(self.content(0, input)))
            }
            _ => self.content(inst.shape, operands),
        }
    }

    fn content(&self, shape: u64, operands: &[Operand]) -> u64 {
        operands.iter().fold(shape, |hash, &operand| mix(hash, self.name(operand)))
    }
}
