//! Who uses each value and block of a function.

use passmap_ir::{Function, InstId, Operand};

pub(crate) struct Uses<'a> {
    function: &'a Function,
    /// Where the users of each instruction, argument and block start in `users`.
    starts: Vec<u32>,
    users: Vec<InstId>,
}

impl<'a> Uses<'a> {
    pub fn new(function: &'a Function) -> Self {
        let slots = function.instruction_count() + function.argument_count() + function.block_count();
        let mut starts = vec![0u32; slots + 1];
        for inst in function.insts() {
            function
                .operands(inst)
                .iter()
                .filter_map(|&used| slot(function, used))
                .for_each(|at| starts[at] += 1);
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut users = vec![InstId(0); total as usize];
        for inst in function.insts().rev() {
            for at in function.operands(inst).iter().filter_map(|&used| slot(function, used)) {
                starts[at] -= 1;
                users[starts[at] as usize] = inst;
            }
        }
        Self { function, starts, users }
    }

    /// In order, and once for each use.
    #[inline]
    pub fn of(&self, used: Operand) -> &[InstId] {
        slot(self.function, used)
            .map_or(&[], |at| &self.users[self.starts[at] as usize..self.starts[at + 1] as usize])
    }

    #[inline]
    pub fn of_inst(&self, inst: InstId) -> &[InstId] {
        self.of(Operand::Inst(inst))
    }
}

#[inline]
fn slot(function: &Function, operand: Operand) -> Option<usize> {
    match operand {
        Operand::Inst(inst) => Some(inst.index()),
        Operand::Argument(index) => Some(function.instruction_count() + index as usize),
        Operand::Block(block) | Operand::Address(block) => {
            Some(function.instruction_count() + function.argument_count() + block.index())
        }
        Operand::Entity(_) | Operand::Constant(_) => None,
    }
}

/// The inputs of a phi. Each ends with its block.
pub(crate) fn phi_inputs(operands: &[Operand]) -> impl Iterator<Item = &[Operand]> {
    operands.split_inclusive(|operand| matches!(operand, Operand::Block(_)))
}

/// The instructions among some operands.
pub(crate) fn insts_in(operands: &[Operand]) -> impl Iterator<Item = InstId> + Clone {
    operands.iter().filter_map(|operand| match operand {
        Operand::Inst(inst) => Some(*inst),
        _ => None,
    })
}
