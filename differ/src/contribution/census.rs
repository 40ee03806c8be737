//! Counts what a function holds, so that its versions can be compared without matching them.

use std::cell::OnceCell;
use std::collections::VecDeque;

use passmap_ir::{BlockId, Cfg, Function, InstId, Opcode, Operand, mix};
use rustc_hash::FxHashMap;

/// Something to count in a function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Item {
    /// 1 if the header has this shape.
    Header(u64),
    Blocks,
    /// Blocks that are only a jump, or that only one jump leads to.
    SpareBlocks,
    /// Instructions with this [`form`].
    Form(u64),
    /// Instructions with this [`kind`].
    Kind(u64),
    /// Instructions with this [`wiring`].
    Wiring(u64),
}

pub(super) struct Census<'a> {
    pub function: &'a Function,
    cfg: OnceCell<Cfg>,
    spare_blocks: OnceCell<isize>,
    forms: OnceCell<FxHashMap<u64, isize>>,
    kinds: OnceCell<FxHashMap<u64, isize>>,
    wirings: OnceCell<FxHashMap<u64, isize>>,
    /// For each form, the sorted depths of its instructions.
    depths: OnceCell<FxHashMap<u64, Vec<Depth>>>,
}

/// The loops around a block, and the fewest conditional branches that lead to it.
type Depth = (u32, u32);

impl<'a> Census<'a> {
    pub fn of(function: &'a Function) -> Self {
        let (cfg, spare_blocks, forms, kinds, wirings, depths) = Default::default();
        Self { function, cfg, spare_blocks, forms, kinds, wirings, depths }
    }

    pub fn count(&self, item: Item) -> isize {
        let (counts, describe, key): (_, fn(&Function, InstId) -> u64, _) = match item {
            Item::Header(shape) => return (self.function.header_shape() == shape).into(),
            Item::Blocks => return self.function.block_count() as isize,
            Item::SpareBlocks => {
                let count = || self.function.blocks().filter(|&block| self.is_spare(block)).count() as isize;
                return *self.spare_blocks.get_or_init(count);
            }
            Item::Form(key) => (&self.forms, form, key),
            Item::Kind(key) => (&self.kinds, kind, key),
            Item::Wiring(key) => (&self.wirings, wiring, key),
        };
        let counts = counts.get_or_init(|| {
            let mut counts = FxHashMap::default();
            self.function
                .insts()
                .for_each(|inst| *counts.entry(describe(self.function, inst)).or_default() += 1);
            counts
        });
        counts.get(&key).copied().unwrap_or(0)
    }

    /// How many instructions of a form, at least, lie at another depth in `other`.
    pub fn moves_to(&self, other: &Self, form: u64) -> usize {
        let (ours, theirs) = (self.depths_of(form), other.depths_of(form));
        let mut unmatched = theirs.iter().peekable();
        let stays = |&depth: &&Depth| {
            while unmatched.next_if(|&next| next < depth).is_some() {}
            unmatched.next_if_eq(&depth).is_some()
        };
        ours.len().min(theirs.len()) - ours.iter().filter(stays).count()
    }

    pub fn loop_depth(&self, inst: InstId) -> u32 {
        self.cfg().loop_depth(self.function.inst(inst).block)
    }

    /// Whether a block holds only phis and a jump.
    pub fn is_empty(&self, block: BlockId) -> bool {
        let is_wiring =
            |inst| self.function.inst(inst).opcode == Opcode::Phi || is_trivial(self.function, inst);
        self.function.block_insts(block).all(is_wiring)
    }

    /// Whether it is a phi with one input, or an empty block that leads into or out of a loop.
    pub fn is_loop_form(&self, operand: Operand) -> bool {
        let (function, cfg) = (self.function, self.cfg());
        match operand {
            Operand::Inst(inst) => function.inst(inst).opcode == Opcode::Phi && is_trivial(function, inst),
            Operand::Block(block) => {
                let mut neighbours =
                    function.successors(block).chain(cfg.predecessors(block).iter().copied());
                self.is_empty(block) && neighbours.any(|other| cfg.loop_depth(other) > cfg.loop_depth(block))
            }
            _ => false,
        }
    }

    fn cfg(&self) -> &Cfg {
        self.cfg.get_or_init(|| Cfg::new(self.function))
    }

    fn is_spare(&self, block: BlockId) -> bool {
        let function = self.function;
        let ends_in_jump = |block| is_trivial(function, function.terminator(block));
        function.block_insts(block).len() == 1 && ends_in_jump(block)
            || matches!(self.cfg().predecessors(block), &[only] if ends_in_jump(only))
    }

    fn depths_of(&self, wanted: u64) -> &[Depth] {
        let depths = self.depths.get_or_init(|| {
            let (cfg, branches) = (self.cfg(), branches_above(self.function));
            let mut depths: FxHashMap<u64, Vec<Depth>> = FxHashMap::default();
            for inst in self.function.insts() {
                let block = self.function.inst(inst).block;
                let depth = (cfg.loop_depth(block), branches[block.index()]);
                depths.entry(form(self.function, inst)).or_default().push(depth);
            }
            depths.values_mut().for_each(|depths| depths.sort_unstable());
            depths
        });
        depths.get(&wanted).map_or(&[], Vec::as_slice)
    }
}

/// An instruction's shape. A phi with one input, as LCSSA makes them, is no other phi.
pub(super) fn form(function: &Function, inst: InstId) -> u64 {
    mix(function.inst(inst).shape, is_trivial(function, inst).into())
}

/// What stays of an instruction when its flags, attributes and constants change: the opcode or the callee.
pub(super) fn kind(function: &Function, inst: InstId) -> u64 {
    let key = function.callee_key(inst).unwrap_or(function.inst(inst).opcode as u64);
    mix(key, is_trivial(function, inst).into())
}

/// An instruction's form and those of its operands. A branch target stands for the first real work that it
/// leads to, so an empty block on the way changes nothing.
pub(super) fn wiring(function: &Function, inst: InstId) -> u64 {
    let is_phi = function.inst(inst).opcode == Opcode::Phi;
    let part = |&operand: &Operand| match operand {
        Operand::Inst(used) => form(function, used),
        Operand::Block(_) if is_phi => 0,
        Operand::Block(block) | Operand::Address(block) => landing(function, block),
        Operand::Entity(index) => function.entities()[index as usize].content,
        Operand::Argument(_) | Operand::Constant(_) => operand.code(),
    };
    let parts = function.operands(inst).iter().map(part);
    match is_phi {
        true => parts.fold(form(function, inst), |sum, part| sum.wrapping_add(mix(part, 0))),
        false => parts.fold(form(function, inst), mix),
    }
}

/// An unconditional branch, or a phi with one input.
pub(super) fn is_trivial(function: &Function, inst: InstId) -> bool {
    let blocks = || function.operands(inst).iter().filter(|operand| matches!(operand, Operand::Block(_)));
    matches!(function.inst(inst).opcode, Opcode::Br | Opcode::Phi) && blocks().nth(1).is_none()
}

fn landing(function: &Function, mut block: BlockId) -> u64 {
    const MOST_JUMPS: usize = 8;
    for _ in 0..MOST_JUMPS {
        let is_work =
            |&inst: &InstId| function.inst(inst).opcode != Opcode::Phi && !is_trivial(function, inst);
        match function.block_insts(block).find(is_work) {
            Some(work) => return form(function, work),
            None => block = function.successors(block).next().unwrap_or(block),
        }
    }
    0
}

fn branches_above(function: &Function) -> Vec<u32> {
    let mut branches = vec![u32::MAX; function.block_count()];
    let mut pending = VecDeque::from_iter(function.blocks().take(1).map(|entry| (entry, 0)));
    while let Some((block, above)) = pending.pop_front() {
        if above >= branches[block.index()] {
            continue;
        }
        branches[block.index()] = above;
        let is_conditional = function.successors(block).nth(1).is_some();
        for next in function.successors(block) {
            match is_conditional {
                true => pending.push_back((next, above + 1)),
                false => pending.push_front((next, above)),
            }
        }
    }
    branches
}
