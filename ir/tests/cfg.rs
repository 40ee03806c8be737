//! Dominators and loops, against their definitions.

use passmap_ir::{BlockId, Cfg, Function, mix};

/// Whether a path leads from `from` to `to` that does not touch `avoided`.
fn reaches(function: &Function, from: BlockId, to: BlockId, avoided: Option<BlockId>) -> bool {
    let (mut pending, mut seen) = (vec![from], Vec::from_iter(avoided));
    while let Some(block) = pending.pop() {
        if !seen.contains(&block) {
            if block == to {
                return true;
            }
            seen.push(block);
            pending.extend(function.successors(block));
        }
    }
    false
}

#[test]
fn random_graphs_have_the_dominators_and_loops_that_paths_give() {
    for seed in 0..300 {
        let count = 2 + seed % 11;
        let block = |at: u64| {
            let [one, other] = [1, 2].map(|edge| 1 + mix(mix(seed, at), edge) % (count - 1));
            let one = if seed % 2 == 0 { (at + 1).min(count - 1) } else { one };
            format!("b{at}: br i1 %c, label %b{one}, label %b{other}\n")
        };
        let text = format!("define void @f(i1 %c) {{ {} }}", (0..count).map(block).collect::<String>());
        let module = passmap_ir::parse(&*text).unwrap();
        let function = module.function("f").unwrap();
        let cfg = Cfg::new(function);
        let is_reachable = |block| reaches(function, BlockId(0), block, None);
        let dominates =
            |above, below| is_reachable(below) && !reaches(function, BlockId(0), below, Some(above));
        let contains = |header, block| {
            let mut latches = cfg.predecessors(header).iter().filter(|&&from| dominates(header, from));
            is_reachable(block)
                && latches.any(|&latch| block == header || reaches(function, block, latch, Some(header)))
        };
        for block in function.blocks() {
            for other in function.blocks() {
                assert_eq!(cfg.dominates(other, block), dominates(other, block), "{text}");
                assert_eq!(cfg.loop_contains(other, block), contains(other, block), "{text}");
            }
            let depth = function.blocks().filter(|&header| contains(header, block)).count();
            assert_eq!(cfg.loop_depth(block) as usize, depth, "{text}");
        }
    }
}

#[test]
fn a_deep_nest_has_every_loop() {
    const DEPTH: u32 = 50_000;
    let headers = (1..=DEPTH).map(|n| format!("h{n}: br label %h{}\n", n + 1));
    let latches = (1..=DEPTH).rev().map(|n| format!("l{n}: br i1 %c, label %h{n}, label %l{}\n", n - 1));
    let body: String =
        headers.chain([format!("h{}: br label %l{DEPTH}\n", DEPTH + 1)]).chain(latches).collect();
    let module =
        passmap_ir::parse(format!("define void @f(i1 %c) {{ br label %h1 {body} l0: ret void }}")).unwrap();
    let cfg = Cfg::new(module.function("f").unwrap());
    assert_eq!((cfg.loops().count() as u32, cfg.loop_depth(BlockId(DEPTH))), (DEPTH, DEPTH));
}
