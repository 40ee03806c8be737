//! What the matcher knows of one function before it looks at the other.

use passmap_ir::{BlockId, Function, InstId, Opcode, Operand, mix};

use crate::uses::Uses;

pub(super) struct Side<'a> {
    pub function: &'a Function,
    pub uses: Uses<'a>,
    /// For each instruction, a hash of it, its operands and theirs.
    pub sources: Vec<u64>,
    /// For each instruction, a hash of its users and of where they use it.
    pub sinks: Vec<u64>,
    /// For each entity, a key that it shares with those that can stand for it.
    pub entity_keys: Vec<u64>,
}

impl<'a> Side<'a> {
    pub fn new(function: &'a Function, other: &Function, entity_keys: Vec<u64>) -> Self {
        // Where a parameter came or went, the numbers of the others mean nothing.
        let has_fixed_arguments = function.argument_count() == other.argument_count();
        let deepen = |below: &[u64]| -> Vec<u64> {
            let part = |operand: Operand| match operand {
                Operand::Inst(inst) => below[inst.index()],
                Operand::Entity(index) => entity_keys[index as usize],
                Operand::Argument(_) if has_fixed_arguments => operand.code(),
                Operand::Constant(hash) => hash,
                _ => 0,
            };
            let hash = |id| {
                let (inst, parts) =
                    (function.inst(id), function.operands(id).iter().map(|&operand| part(operand)));
                match inst.opcode {
                    Opcode::Phi => {
                        mix(inst.shape, parts.fold(0, |sum: u64, part| sum.wrapping_add(mix(part, 0))))
                    }
                    _ => parts.fold(inst.shape, mix),
                }
            };
            function.insts().map(hash).collect()
        };
        let shapes: Vec<u64> = function.insts().map(|inst| function.inst(inst).shape).collect();
        let shallow = deepen(&shapes);
        let mut sinks = vec![0u64; shapes.len()];
        for user in function.insts() {
            let is_ordered = function.inst(user).opcode != Opcode::Phi;
            for (operand, place) in function.operands(user).iter().zip(0..) {
                if let Operand::Inst(used) = operand {
                    let sink = &mut sinks[used.index()];
                    *sink = sink.wrapping_add(mix(shallow[user.index()], if is_ordered { place } else { 0 }));
                }
            }
        }
        let sources = deepen(&shallow);
        Self { function, uses: Uses::new(function), sources, sinks, entity_keys }
    }

    #[inline]
    pub fn context(&self, inst: InstId) -> u64 {
        mix(self.sources[inst.index()], self.sinks[inst.index()])
    }

    pub fn block_context(&self, block: BlockId) -> u64 {
        self.function.block_insts(block).fold(0, |hash, inst| mix(hash, self.context(inst)))
    }

    /// The shape, or for a direct call the callee: passes often change a call's attributes, and seldom its target.
    pub fn gist(&self, inst: InstId) -> u64 {
        self.function.callee_key(inst).unwrap_or(self.function.inst(inst).shape)
    }

    /// An unconditional branch, which looks like every other.
    #[inline]
    pub fn is_jump(&self, inst: InstId) -> bool {
        self.function.inst(inst).opcode == Opcode::Br && self.function.operands(inst).len() == 1
    }

    #[inline]
    pub fn previous(&self, inst: InstId) -> Option<InstId> {
        (inst != self.function.first_inst(self.function.inst(inst).block)).then(|| InstId(inst.0 - 1))
    }

    #[inline]
    pub fn next(&self, inst: InstId) -> Option<InstId> {
        (inst != self.function.terminator(self.function.inst(inst).block)).then(|| InstId(inst.0 + 1))
    }
}
