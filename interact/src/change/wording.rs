//! Names the difference between what two sides made of a function at one step.
//!
//! The work of the inliner and of the passes that copy loops is too large for a pattern of opcodes, and is named as a whole.

use std::collections::BTreeMap;

use passmap_differ::{Edit, FunctionDiff, SymbolDiff, places};
use passmap_ir::{Function, SymbolKind};

use super::causes::Cause;

/// The beginning of a pass's name, and what it does.
const WHOLESALE: [(&str, &str); 6] = [
    ("loop-unroll", "unrolling or peeling"),
    ("loop-vectorize", "vectorising or interleaving of loops"),
    ("slp-vectorizer", "vectorising of straight-line code"),
    ("simple-loop-unswitch", "unswitching"),
    ("loop-rotate", "rotating of loops"),
    ("loop-distribute", "distributing of loops"),
];

/// With fewer edits than this, such a pass has only tidied up.
const FEWEST_WHOLESALE: usize = 5;

pub(super) struct Spot {
    pub pattern: String,
    pub count: u64,
    pub edits: Vec<Edit>,
}

pub(super) fn of_edits([old, new]: [&Function; 2], diff: &FunctionDiff) -> Vec<Spot> {
    let spot =
        |it: passmap_differ::Place| Spot { pattern: it.pattern, count: it.count as u64, edits: it.edits };
    places(old, new, diff).into_iter().map(spot).collect()
}

pub(super) fn of_symbol(symbol: &SymbolDiff) -> Vec<Spot> {
    let noun = match symbol.symbol().kind() {
        SymbolKind::Function if symbol.symbol().has_body() => "function",
        SymbolKind::Function => "declaration",
        SymbolKind::Variable => "global variable",
        _ => "alias, comdat or property of the module",
    };
    let pattern = match symbol {
        SymbolDiff::Changed { before, after, diff } if before.has_body() && after.has_body() => {
            return of_edits([before, after], diff);
        }
        SymbolDiff::Changed { .. } => format!("one {noun} differs"),
        SymbolDiff::Added(_) => format!("one {noun} more"),
        SymbolDiff::Removed(_) => format!("one {noun} fewer"),
    };
    vec![Spot { pattern, count: 1, edits: Vec::new() }]
}

pub(super) fn at_step(cause: &Cause, after: [&Function; 2], diff: &FunctionDiff) -> Vec<Spot> {
    let work = WHOLESALE.iter().find(|(start, _)| cause.pass.starts_with(start));
    let sizes = after.map(Function::instruction_count);
    let Some((_, work)) = work.filter(|_| diff.distance() >= FEWEST_WHOLESALE) else {
        return of_edits(after, diff);
    };
    let is_packing = cause.pass == "slp-vectorizer";
    let amount = match cause.acts {
        [true, false] => "less",
        [false, true] => "more",
        _ if sizes[0] == sizes[1] => "other",
        _ if (sizes[1] < sizes[0]) != is_packing => "less",
        _ => "more",
    };
    vec![Spot { pattern: format!("{amount} {work}"), count: 1, edits: diff.edits.clone() }]
}

/// The calls of `before` that only one side inlined. There are none if the sides differ only inside inlined code.
pub(super) fn inlining(before: &Function, after: [&Function; 2], diff: &FunctionDiff) -> Vec<Spot> {
    let left = after.map(calls);
    let spot = |(callee, had): (&str, u64)| {
        let [old, new] = left.each_ref().map(|calls| calls.get(callee).copied().unwrap_or(0).min(had));
        let is_about = |edit: &Edit| match *edit {
            Edit::Delete(inst) => after[0].callee(inst) == Some(callee),
            Edit::Insert(inst) => after[1].callee(inst) == Some(callee),
            Edit::Modify { before: old, after: new } => {
                (after[0].callee(old) == Some(callee)) != (after[1].callee(new) == Some(callee))
            }
            _ => false,
        };
        (old != new).then(|| Spot {
            pattern: if new > old { "a call is no longer inlined" } else { "a call is now inlined" }
                .to_owned(),
            count: old.abs_diff(new),
            edits: diff.edits.iter().copied().filter(is_about).collect(),
        })
    };
    calls(before).into_iter().filter_map(spot).collect()
}

pub(super) fn nested_inlining(diff: &FunctionDiff) -> Spot {
    Spot { pattern: "inlined code differs".to_owned(), count: 1, edits: diff.edits.clone() }
}

fn calls(function: &Function) -> BTreeMap<&str, u64> {
    let mut calls = BTreeMap::new();
    for callee in
        function.insts().filter_map(|inst| function.callee(inst)).filter(|it| !it.starts_with("@llvm."))
    {
        *calls.entry(callee).or_default() += 1;
    }
    calls
}
