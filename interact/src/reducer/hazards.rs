//! Counts the signs of undefined behaviour in IR, which a reduction must not add to.
//!
//! Most undefined behaviour that `llvm-reduce` brings in is plain in its text, or becomes so when the optimiser folds
//! it: to `undef`, `poison`, `unreachable` or a loop without an exit.

use passmap_ir::{Function, InstId, Module, Opcode};

/// The count of each kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hazards([usize; 5]);

impl Hazards {
    pub fn of(module: &Module) -> Self {
        let mut counts = [0; 5];
        for function in module.functions() {
            for inst in function.insts() {
                let signs = signs(function, inst);
                counts.iter_mut().zip(signs).for_each(|(count, sign)| *count += usize::from(sign));
            }
            counts[4] += usize::from(can_hang(function));
        }
        Self(counts)
    }

    pub fn are_within(self, limit: Self) -> bool {
        self.0.iter().zip(limit.0).all(|(&own, most)| own <= most)
    }
}

/// An undefined operand, a use of a null pointer, a division by zero, and an `unreachable` that no call leads to.
fn signs(function: &Function, inst: InstId) -> [bool; 4] {
    let (opcode, text) = (function.inst(inst).opcode, function.inst_text(inst, &mut |_| None));
    let words = Vec::from_iter(text.split([' ', ',', '(', ')', '[', ']']).filter(|word| !word.is_empty()));
    let has = |word| words.contains(&word);
    let is = |names: &[&str]| names.contains(&opcode.name());
    // A vector or an aggregate is built up from `poison`.
    let is_undefined =
        (has("undef") || has("poison")) && !is(&["insertelement", "shufflevector", "insertvalue"]);
    let follows_call = || {
        let earlier = function.block_insts(function.inst(inst).block).rev().nth(1);
        earlier.is_some_and(|it| function.inst(it).opcode.is_call())
    };
    let address = text.rsplit(", ").find(|part| !part.starts_with(['!']) && !part.starts_with("align"));
    let is_null = if is(&["store"]) { address.is_some_and(|it| it.ends_with(" null")) } else { has("null") };
    [
        is_undefined,
        is_null && (opcode.is_call() || is(&["load", "store", "getelementptr", "atomicrmw", "cmpxchg"])),
        is(&["udiv", "sdiv", "urem", "srem"]) && matches!(words.last(), Some(&("0" | "zeroinitializer"))),
        opcode == Opcode::Unreachable && !follows_call(),
    ]
}

/// Whether it has a block from which no path leads out.
fn can_hang(function: &Function) -> bool {
    let mut stuck = Vec::from_iter(function.blocks().filter(|&block| function.successors(block).count() > 0));
    loop {
        let before = stuck.clone();
        stuck.retain(|&block| function.successors(block).all(|next| before.contains(&next)));
        if stuck.len() == before.len() {
            return !stuck.is_empty();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hazards(body: &str) -> [usize; 5] {
        let text = format!("declare void @abort()\ndefine void @f(ptr %p, i32 %a) {{\ne:\n{body}\n}}");
        Hazards::of(&passmap_ir::parse(text).unwrap()).0
    }

    #[test]
    fn each_kind_is_seen() {
        assert_eq!(hazards("store i32 undef, ptr %p\nret void"), [1, 0, 0, 0, 0]);
        assert_eq!(hazards("store i32 %a, ptr null, align 4\nret void"), [0, 1, 0, 0, 0]);
        assert_eq!(hazards("%q = urem i32 %a, 0\nret void"), [0, 0, 1, 0, 0]);
        assert_eq!(hazards("unreachable"), [0, 0, 0, 1, 0]);
        assert_eq!(hazards("br label %l\nl:\nbr label %l"), [0, 0, 0, 0, 1]);
    }

    #[test]
    fn defined_code_has_none() {
        let body = "store ptr null, ptr %p, align 8\n%v = insertelement <2 x i32> poison, i32 %a, i32 0\nbr label %l\n\
                    l:\n%c = icmp eq ptr %p, null\nbr i1 %c, label %l, label %x\nx:\ncall void @abort()\nunreachable";
        assert_eq!(hazards(body), [0; 5]);
    }
}
