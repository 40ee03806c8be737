//! Matches instructions: anchors first, then outward from each match, best evidence first.

use std::collections::VecDeque;

use passmap_ir::{BlockId, InstId, Operand};
use rustc_hash::{FxHashMap, FxHashSet};

use super::side::Side;
use crate::matching::{Matching, Precision};
use crate::uses::insts_in;

/// Above every score.
pub(super) const LIMIT: usize = 48;
/// The same shape, and agreement from most directions.
pub(super) const CERTAIN: i32 = 22;
/// The same shape and two more signs, or another shape that fits in every way.
pub(super) const LIKELY: i32 = 15;
pub(super) const FAIR: i32 = 11;
/// The least that makes a match.
pub(super) const PLAUSIBLE: i32 = 8;

/// Two sets of users or operands are compared each with each up to this many pairs.
pub(super) const FEW_PAIRS: usize = 36;
/// Likewise for the unmatched instructions with one opcode in two blocks.
const BLOCK_PAIRS: usize = 1024;
/// The steps allowed for comparing blocks: this many for each instruction, and some to start with.
const BUDGET: (usize, usize) = (64, 200_000);

pub(super) struct Found {
    /// Of instructions and, where their number is unchanged, arguments.
    pub matching: Matching,
    /// The pairs of blocks that have something to do with each other, in the order of discovery.
    pub links: Vec<(BlockId, BlockId)>,
    pub precision: Precision,
    /// Whether a block was found whole at another place than the skeleton gives it.
    pub is_disputed: bool,
}

pub(super) fn search(old: &Side, new: &Side, skeleton: &[(BlockId, BlockId)]) -> Found {
    let mut search = Search::new(old, new);
    if old.function.has_body() && new.function.has_body() {
        search.run(skeleton);
    }
    search.found()
}

/// Matches what `known` leaves of two definitions.
pub(super) fn search_rest(old: &Side, new: &Side, known: Matching) -> Found {
    let mut search = Search::new(old, new);
    for (old, new) in known.blocks.pairs() {
        search.link(BlockId(old), BlockId(new));
    }
    known.inst_pairs().for_each(|(old, new)| search.pair(old, new));
    search.matching = known;
    search.run(&[]);
    search.found()
}

pub(super) struct Search<'a> {
    pub old: &'a Side<'a>,
    pub new: &'a Side<'a>,
    pub matching: Matching,
    /// The first link of each old block, and all further ones.
    first_links: Vec<Option<BlockId>>,
    more_links: FxHashSet<(BlockId, BlockId)>,
    pub linked_old: Vec<bool>,
    pub linked_new: Vec<bool>,
    link_order: Vec<(BlockId, BlockId)>,
    /// How many of `link_order` have had their ends, and their insides, proposed.
    links_opened: usize,
    links_compared: usize,
    /// Proposals, by score.
    queue: [VecDeque<(InstId, InstId)>; LIMIT],
    /// For each old instruction, the last proposal and the `progress` then. A neighbour is often also an
    /// operand or a user, and need not be scored twice.
    last_proposed: Vec<(InstId, u32)>,
    /// For each old instruction, the new one with its shape, if no other unmatched one on either side had it.
    pub sole_twins: Vec<Option<InstId>>,
    /// A bit for each score that has proposals.
    occupied: u64,
    /// How many more matches there can be.
    room: usize,
    budget: usize,
    precision: Precision,
    is_disputed: bool,
    scratch: [Vec<InstId>; 2],
}

impl<'a> Search<'a> {
    fn new(old: &'a Side, new: &'a Side) -> Self {
        let (before, after) = (old.function, new.function);
        let matching = Matching::start(before, after);
        Self {
            old,
            new,
            matching,
            first_links: vec![None; before.block_count()],
            more_links: FxHashSet::default(),
            linked_old: vec![false; before.block_count()],
            linked_new: vec![false; after.block_count()],
            link_order: Vec::with_capacity(before.block_count() + 8),
            links_opened: 0,
            links_compared: 0,
            queue: std::array::from_fn(|_| VecDeque::new()),
            last_proposed: vec![(InstId(0), 0); before.instruction_count()],
            sole_twins: vec![None; before.instruction_count()],
            occupied: 0,
            room: before.instruction_count().min(after.instruction_count()),
            budget: BUDGET.0 * (before.instruction_count() + after.instruction_count()) + BUDGET.1,
            precision: Precision::Full,
            is_disputed: false,
            scratch: Default::default(),
        }
    }

    fn found(self) -> Found {
        let Self { matching, link_order: links, precision, is_disputed, .. } = self;
        Found { matching, links, precision, is_disputed }
    }

    fn run(&mut self, skeleton: &[(BlockId, BlockId)]) {
        self.link(BlockId(0), BlockId(0));
        for &(old, new) in skeleton {
            self.matching.blocks.pair(old.0, new.0);
            self.pair(self.old.function.terminator(old), self.new.function.terminator(new));
        }
        self.anchor_blocks();
        for (old, new) in self.unique_pairs(Side::context) {
            self.pair(old, new);
        }
        self.spread_from_anchors();
        self.grow(CERTAIN);
        for (old, new) in self.unique_pairs(|side, inst| side.sources[inst.index()]) {
            self.propose(old, new);
        }
        self.grow(LIKELY);
        for (old, new) in self.unique_pairs(|side, inst| side.function.inst(inst).shape) {
            self.sole_twins[old.index()] = Some(new);
            self.enqueue(old, new, self.score(old, new));
        }
        for bar in [LIKELY, FAIR, PLAUSIBLE] {
            self.grow_through_blocks(bar);
        }
        // What is left has no path to any match, as in unreachable code. Twins are taken in order.
        let (old, new) = (self.free_old(), self.free_new());
        self.propose_in_order(&old, &new, Side::context);
        self.grow_through_blocks(PLAUSIBLE);
        self.pair_isolated_blocks();
    }

    fn anchor_blocks(&mut self) {
        let keyed = |side: &'a Side| {
            let telling = side.function.blocks().filter(|&block| side.function.block_insts(block).len() > 1);
            telling.map(|block| (side.block_context(block), block.0))
        };
        for (old, new) in unique(keyed(self.old), keyed(self.new)) {
            let blocks = &self.matching.blocks;
            if blocks.are_free(old, new) || blocks.forward(old) == Some(new) {
                self.pair_blocks(BlockId(old), BlockId(new));
            } else {
                self.is_disputed = true;
            }
        }
    }

    /// Blocks that are only a jump, and that nothing leads to, are all alike.
    fn pair_isolated_blocks(&mut self) {
        let isolated = |side: &Side, linked: &[bool]| -> Vec<BlockId> {
            let is_jump = |&block: &BlockId| side.is_jump(side.function.first_inst(block));
            let is_unused = |&block: &BlockId| side.uses.of(Operand::Block(block)).len() <= 1;
            side.function
                .blocks()
                .filter(|block| !linked[block.index()])
                .filter(is_jump)
                .filter(is_unused)
                .collect()
        };
        for (old, new) in
            isolated(self.old, &self.linked_old).into_iter().zip(isolated(self.new, &self.linked_new))
        {
            let loops = |side: &Side, block| side.function.successors(block).eq([block]);
            if loops(self.old, old) && loops(self.new, new) {
                self.pair_blocks(old, new);
            }
        }
    }

    fn pair_blocks(&mut self, old: BlockId, new: BlockId) {
        self.link(old, new);
        for (a, b) in self.old.function.block_insts(old).zip(self.new.function.block_insts(new)) {
            self.room -= usize::from(self.matching.insts.pair(a.0, b.0));
        }
    }

    /// Anchors are many and the rest are few, so only anchors next to something unmatched propose.
    fn spread_from_anchors(&mut self) {
        let (old, before) = (self.old, self.old.function);
        let mut is_frontier = vec![false; before.instruction_count()];
        for inst in self.free_old() {
            let around = [old.previous(inst), old.next(inst)].into_iter().flatten();
            let related =
                around.chain(insts_in(before.operands(inst))).chain(old.uses.of_inst(inst).iter().copied());
            related.for_each(|other| is_frontier[other.index()] = true);
        }
        for inst in before.insts() {
            match self.matching.inst_after(inst) {
                Some(partner) if is_frontier[inst.index()] => self.spread(inst, partner),
                Some(partner) if before.inst(inst).opcode.is_terminator() => {
                    self.link_successors(inst, partner)
                }
                _ => {}
            }
        }
        for index in 0..before.argument_count() as u32 {
            if let Some(partner) = self.matching.operand_after(Operand::Argument(index)) {
                self.propose_users(Operand::Argument(index), partner);
            }
        }
    }

    fn grow_through_blocks(&mut self, bar: i32) {
        self.grow(bar);
        while self.room > 0 && self.links_compared < self.link_order.len() {
            for index in
                std::mem::replace(&mut self.links_compared, self.link_order.len())..self.link_order.len()
            {
                self.compare_blocks(self.link_order[index]);
            }
            self.grow(bar);
        }
    }

    /// Takes proposals until none reaches the bar.
    fn grow(&mut self, bar: i32) {
        while self.room > 0 {
            while let Some(&(old, new)) = self.link_order.get(self.links_opened) {
                self.links_opened += 1;
                self.propose(self.old.function.first_inst(old), self.new.function.first_inst(new));
                self.propose(self.old.function.terminator(old), self.new.function.terminator(new));
                self.propose_users(Operand::Block(old), Operand::Block(new));
            }
            let Some(best) = self.occupied.checked_ilog2().filter(|&best| best as i32 >= bar) else { return };
            let Some((old, new)) = self.queue[best as usize].pop_front() else {
                self.occupied &= !(1 << best);
                continue;
            };
            if !self.matching.insts.are_free(old.0, new.0) {
                continue;
            }
            // Matches made since the proposal may speak against it.
            let is_safe = best as i32 >= CERTAIN;
            match if is_safe { best as i32 } else { self.score(old, new) } {
                score if score < best as i32 => self.enqueue(old, new, score),
                _ => {
                    self.pair(old, new);
                    self.spread(old, new);
                }
            }
        }
    }

    fn pair(&mut self, old: InstId, new: InstId) {
        self.room -= usize::from(self.matching.insts.pair(old.0, new.0));
        self.link(self.old.function.inst(old).block, self.new.function.inst(new).block);
    }

    #[inline]
    pub fn are_linked(&self, old: BlockId, new: BlockId) -> bool {
        self.first_links[old.index()].is_some_and(|first| {
            first == new || self.linked_new[new.index()] && self.more_links.contains(&(old, new))
        })
    }

    pub fn link(&mut self, old: BlockId, new: BlockId) {
        let is_new = match self.first_links[old.index()] {
            None => self.first_links[old.index()].replace(new).is_none(),
            Some(first) => first != new && self.more_links.insert((old, new)),
        };
        if is_new {
            self.link_order.push((old, new));
            self.linked_old[old.index()] = true;
            self.linked_new[new.index()] = true;
        }
    }

    fn spread(&mut self, old: InstId, new: InstId) {
        let (before, after) = (self.old.function, self.new.function);
        let neighbours =
            [self.old.previous(old).zip(self.new.previous(new)), self.old.next(old).zip(self.new.next(new))];
        neighbours.into_iter().flatten().for_each(|(a, b)| self.propose(a, b));
        let (ours, theirs) = (insts_in(before.operands(old)), insts_in(after.operands(new)));
        self.propose_among(ours, theirs);
        self.propose_users(Operand::Inst(old), Operand::Inst(new));
        if before.inst(old).opcode.is_terminator() && after.inst(new).opcode.is_terminator() {
            self.link_successors(old, new);
        }
    }

    fn propose_users(&mut self, old: Operand, new: Operand) {
        let (ours, theirs) = (self.old.uses.of(old), self.new.uses.of(new));
        if !ours.is_empty() && !theirs.is_empty() && self.spend(ours.len() + theirs.len()) {
            self.propose_among(ours.iter().copied(), theirs.iter().copied());
        }
    }

    fn propose_among(&mut self, ours: impl Iterator<Item = InstId>, theirs: impl Iterator<Item = InstId>) {
        let [mut old, mut new] = std::mem::take(&mut self.scratch);
        old.clear();
        new.clear();
        old.extend(ours.filter(|&inst| self.matching.inst_after(inst).is_none()));
        if !old.is_empty() {
            new.extend(theirs.filter(|&inst| self.matching.inst_before(inst).is_none()));
        }
        if old.len() * new.len() <= FEW_PAIRS {
            old.iter().for_each(|&a| new.iter().for_each(|&b| self.propose(a, b)));
        } else {
            self.propose_in_order(&old, &new, |side, inst| side.function.inst(inst).shape);
        }
        self.scratch = [old, new];
    }

    /// Proposes the first with the first, and so on, among instructions with equal keys.
    fn propose_in_order(&mut self, old: &[InstId], new: &[InstId], key: impl Fn(&Side<'a>, InstId) -> u64) {
        if old.is_empty() {
            return;
        }
        let mut waiting: FxHashMap<u64, Vec<InstId>> = FxHashMap::default();
        new.iter().rev().for_each(|&inst| waiting.entry(key(self.new, inst)).or_default().push(inst));
        for &inst in old {
            if let Some(partner) = waiting.get_mut(&key(self.old, inst)).and_then(Vec::pop) {
                self.propose(inst, partner);
            }
        }
    }

    /// Proposes what is unmatched in two linked blocks, opcode by opcode.
    fn compare_blocks(&mut self, (old, new): (BlockId, BlockId)) {
        let (before, after) = (self.old.function, self.new.function);
        if !self.spend(before.block_insts(old).len() + after.block_insts(new).len()) {
            return;
        }
        let mut ours: Vec<_> =
            before.block_insts(old).filter(|&a| self.matching.inst_after(a).is_none()).collect();
        if ours.is_empty() {
            return;
        }
        let mut theirs: Vec<_> =
            after.block_insts(new).filter(|&b| self.matching.inst_before(b).is_none()).collect();
        ours.sort_by_key(|&inst| before.inst(inst).opcode);
        theirs.sort_by_key(|&inst| after.inst(inst).opcode);
        for ours in ours.chunk_by(|&a, &b| before.inst(a).opcode == before.inst(b).opcode) {
            let opcode = before.inst(ours[0]).opcode;
            let theirs = &theirs[theirs.partition_point(|&inst| after.inst(inst).opcode < opcode)..];
            let theirs = &theirs[..theirs.partition_point(|&inst| after.inst(inst).opcode == opcode)];
            let pairs = ours.len() * theirs.len();
            if pairs <= BLOCK_PAIRS && self.spend(pairs) {
                ours.iter().for_each(|&a| theirs.iter().for_each(|&b| self.propose(a, b)));
            } else {
                self.propose_in_order(ours, theirs, |side, inst| side.function.inst(inst).shape);
                self.propose_in_order(ours, theirs, |_, _| 0);
            }
        }
    }

    fn spend(&mut self, steps: usize) -> bool {
        match self.budget.checked_sub(steps) {
            Some(left) => self.budget = left,
            None => {
                self.budget = 0;
                self.precision =
                    Precision::Coarse { reason: "too many instructions look alike to compare them all" }
            }
        }
        self.budget > 0
    }

    #[inline]
    fn propose(&mut self, old: InstId, new: InstId) {
        let proposal = (new, self.progress());
        if self.matching.insts.are_free(old.0, new.0)
            && std::mem::replace(&mut self.last_proposed[old.index()], proposal) != proposal
        {
            self.enqueue(old, new, self.score(old, new));
        }
    }

    /// Changes with each match and each link, and so whenever a score can.
    fn progress(&self) -> u32 {
        (self.old.function.instruction_count() - self.room + self.link_order.len()) as u32
    }

    fn enqueue(&mut self, old: InstId, new: InstId, score: i32) {
        if score >= PLAUSIBLE {
            self.queue[score as usize].push_back((old, new));
            self.occupied |= 1 << score;
        }
    }

    fn free_old(&self) -> Vec<InstId> {
        self.old.function.insts().filter(|&inst| self.matching.inst_after(inst).is_none()).collect()
    }

    fn free_new(&self) -> Vec<InstId> {
        self.new.function.insts().filter(|&inst| self.matching.inst_before(inst).is_none()).collect()
    }

    /// The unmatched instructions whose key is unique on both sides.
    fn unique_pairs(&self, key: impl Fn(&Side<'a>, InstId) -> u64) -> Vec<(InstId, InstId)> {
        if self.room == 0 {
            return Vec::new();
        }
        let key = &key;
        let keyed = |side: &'a Side, free: Vec<InstId>| {
            free.into_iter().filter(|&inst| !side.is_jump(inst)).map(move |inst| (key(side, inst), inst.0))
        };
        let pairs = unique(keyed(self.old, self.free_old()), keyed(self.new, self.free_new()));
        pairs.into_iter().map(|(old, new)| (InstId(old), InstId(new))).collect()
    }
}

/// The pairs whose key occurs once on each side, in the order of the first.
pub(crate) fn unique(
    old: impl Iterator<Item = (u64, u32)>,
    new: impl Iterator<Item = (u64, u32)>,
) -> Vec<(u32, u32)> {
    const MISSING: u32 = u32::MAX;
    const REPEATED: u32 = u32::MAX - 1;
    let expected = old.size_hint().1.unwrap_or_default();
    let mut places = FxHashMap::with_capacity_and_hasher(expected, Default::default());
    let mut pairs = Vec::with_capacity(expected);
    for (key, index) in old {
        let place = *places.entry(key).or_insert(pairs.len());
        match pairs.get_mut(place) {
            Some((_, partner)) => *partner = REPEATED,
            None => pairs.push((index, MISSING)),
        }
    }
    for (key, index) in new {
        if let Some(&place) = places.get(&key) {
            let partner = &mut pairs[place].1;
            *partner = if *partner == MISSING { index } else { REPEATED };
        }
    }
    pairs.retain(|&(_, partner)| partner < REPEATED);
    pairs
}
