//! Reads a pass's edits off the names of values, with no matcher.
//!
//! LLVM keeps the name of an instruction that a pass leaves or edits in place, so names tell much of what a
//! pass did. They do not tell all, so this is only trusted where its answer is plain.

use std::collections::BTreeMap;

use passmap_ir::{Function, InstId, Name, Opcode, Operand};

/// A function without a pass and with it.
pub type Change<'a> = [&'a Function; 2];

/// Whether both changes rewrite the same lines, to lines of the same shapes.
pub fn are_alike(one: Change, other: Change) -> bool {
    let header = |[before, after]: Change| {
        (before.header_shape() != after.header_shape()).then(|| [before, after].map(Function::header_shape))
    };
    header(one) == header(other) && rewritten(one) == rewritten(other)
}

/// Whether `one` deletes an instruction that `other` starts with too and leaves as it is, and so gets rid of
/// more instructions of that shape.
pub fn deletes_more(one: Change, other: Change) -> bool {
    let [before, after, other_before, other_after] = [one[0], one[1], other[0], other[1]].map(named_lines);
    let count = |function: &Function, shape| {
        function.insts().filter(|&inst| function.inst(inst).shape == shape).count() as isize
    };
    let loss = |[before, after]: Change, shape| count(before, shape) - count(after, shape);
    before.iter().any(|(name, line)| {
        !after.contains_key(name)
            && [&other_before, &other_after].iter().all(|lines| lines.get(name) == Some(line))
            && loss(one, line.shape) > loss(other, line.shape).max(0)
            && count(one[1], line.shape) < count(other[1], line.shape)
    })
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Line<'a> {
    name: Option<&'a str>,
    block: Option<&'a str>,
    shape: u64,
    operands: Vec<Option<&'a str>>,
    /// The nearest line above it in its block that both functions have.
    follows: Option<&'a str>,
}

/// The lines that only one of the two functions has: whether it is the second, their names and shapes.
fn rewritten(change: Change<'_>) -> Vec<(bool, Option<&str>, u64)> {
    let [before, after] = change.map(named_lines);
    let mut balance: BTreeMap<Line, isize> = BTreeMap::new();
    for (function, sign) in change.into_iter().zip([-1, 1]) {
        for block in function.blocks() {
            let mut follows = None;
            for inst in function.block_insts(block) {
                let line = Line { follows, ..line(function, inst) };
                let is_shared = |name: &&str| before.contains_key(name) && after.contains_key(name);
                follows = line.name.filter(is_shared).or(follows);
                *balance.entry(line).or_default() += sign;
            }
        }
    }
    let mut lines = Vec::new();
    for (line, count) in balance {
        // A new name ends in a counter, which differs between runs.
        let name = line.name.filter(|name| before.contains_key(name));
        lines.extend(std::iter::repeat_n((count > 0, name, line.shape), count.unsigned_abs()));
    }
    lines.sort_unstable();
    lines
}

fn named_lines(function: &Function) -> BTreeMap<&str, Line<'_>> {
    let lines = function.insts().map(|inst| line(function, inst));
    lines.filter_map(|line| Some((line.name?, line))).collect()
}

fn line(function: &Function, inst: InstId) -> Line<'_> {
    let name_of = |&operand: &Operand| match operand {
        Operand::Inst(inst) => function.inst_name(inst).and_then(text),
        Operand::Argument(index) => text(function.argument_name(index)),
        Operand::Block(block) | Operand::Address(block) => text(function.block_name(block)),
        Operand::Entity(_) | Operand::Constant(_) => None,
    };
    let mut operands: Vec<_> = function.operands(inst).iter().map(name_of).collect();
    if function.inst(inst).opcode == Opcode::Phi {
        operands.sort_unstable();
    }
    let (name, block) = (name_of(&Operand::Inst(inst)), name_of(&Operand::Block(function.inst(inst).block)));
    Line { name, block, shape: function.inst(inst).shape, operands, follows: None }
}

fn text(name: Name<'_>) -> Option<&str> {
    if let Name::Text(text) = name { Some(text) } else { None }
}
