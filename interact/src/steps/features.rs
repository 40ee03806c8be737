//! Counts what a function is made of.

use std::collections::BTreeMap;

use passmap_ir::{Cfg, Function, Module, Opcode};
use passmap_llvm::follow::Weight;
use passmap_map::steps::{Features, Optimized};

pub fn of(function: &Function) -> Features {
    let (cfg, mut features) = (Cfg::new(function), Features::default());
    features.size = function.instruction_count() as u64;
    features.loops = cfg.loops().count() as u64;
    features.depth = cfg.loops().map(|header| cfg.loop_depth(header).into()).max().unwrap_or(0);
    for id in function.insts() {
        let opcode = function.inst(id).opcode;
        let is_intrinsic = function.callee(id).is_some_and(|name| name.starts_with("@llvm."));
        features.calls += u64::from(opcode.is_call() && !is_intrinsic);
        features.memory_operations +=
            u64::from(matches!(opcode, Opcode::Load | Opcode::Store | Opcode::CmpXchg | Opcode::AtomicRmw));
        features.vector_operations += u64::from(names_a_vector(&function.inst_text(id, &mut |_| None)));
    }
    features
}

/// Of each function of a pipeline's output.
pub fn of_ends(module: &Module, weights: &BTreeMap<String, Weight>) -> BTreeMap<String, Optimized> {
    let end = |function: &std::sync::Arc<Function>| {
        let mut end = Optimized::default();
        (end.features, end.cost) = (of(function), weights.get(function.name()).map(|it| it.cost));
        (function.name().to_owned(), end)
    };
    module.functions().map(end).collect()
}

/// Whether `<4 x` or `<vscale x` stands outside quotes.
fn names_a_vector(instruction: &str) -> bool {
    let is_length = |word: &str| word == "vscale" || word.parse::<u32>().is_ok();
    let mut openings = instruction.split('"').step_by(2).flat_map(|text| text.split('<').skip(1));
    openings.any(|rest| rest.split_once(" x ").is_some_and(|(length, _)| is_length(length)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_is_counted() {
        let module = passmap_ir::parse(
            r#"define void @f(ptr %p, i1 %c) {
            entry:
              call void @"g<2 x y>"(<{ i8, [2 x i8] }> zeroinitializer)
              br label %outer
            outer:
              br label %inner
            inner:
              %v = load <4 x i32>, ptr %p
              store <vscale x 2 x i8> zeroinitializer, ptr %p
              call void @llvm.assume(i1 %c)
              br i1 %c, label %inner, label %outer
            }
            declare void @"g<2 x y>"(<{ i8, [2 x i8] }>)
            declare void @llvm.assume(i1)"#,
        );
        let it = of(module.unwrap().function("f").unwrap());
        assert_eq!(
            [it.size, it.loops, it.depth, it.calls, it.memory_operations, it.vector_operations],
            [7, 2, 2, 1, 2, 2]
        );
    }
}
