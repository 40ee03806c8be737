//! Other readings of the second pass's edits, in which one of its two diffs follows the choices of the other.
//!
//! Many changes can be told in several ways of about one size: either of two twins stays, or a rotated loop
//! keeps its header or its body. Two diffs that are found apart need not choose alike, and then seem to differ
//! in their edits. A detour matches one side of the square by going round the other three.

use passmap_ir::Function;

use super::Square;
use crate::function::{FunctionDiff, diff_functions};
use crate::matcher::align_by;
use crate::matching::{Matching, Pairing};

pub(super) struct Detours<'a> {
    square: &'a Square<'a>,
    /// From `after_second` to `after_both`.
    fourth_side: Matching,
}

impl<'a> Detours<'a> {
    pub fn of(square: &'a Square<'a>) -> Self {
        Self { square, fourth_side: diff_functions(square.after_second, square.after_both).matching }
    }

    pub fn second_after_first(&self) -> FunctionDiff {
        let Square { after_first, after_both, first, second, second_after_first, .. } = *self.square;
        let sides = [&first.matching, &second.matching, &self.fourth_side, &second_after_first.matching];
        go_round(after_first, after_both, sides)
    }

    pub fn second(&self) -> FunctionDiff {
        let Square { base, after_second, first, second, second_after_first, .. } = *self.square;
        let [mut first, mut fourth] = [first.matching.clone(), self.fourth_side.clone()];
        first.invert();
        fourth.invert();
        go_round(base, after_second, [&first, &second_after_first.matching, &fourth, &second.matching])
    }
}

/// The sides are: one that ends in `before`, the model for the result, one that ends in `after`, and the direct
/// matching from `before` to `after`.
fn go_round(before: &Function, after: &Function, sides: [&Matching; 4]) -> FunctionDiff {
    let fill = |mut pairing: Pairing, [to_before, model, to_after, direct]: [&Pairing; 4]| {
        for (origin, start) in to_before.pairs() {
            if let Some(end) = model.forward(origin).and_then(|result| to_after.forward(result)) {
                pairing.pair(start, end);
            }
        }
        // The model says nothing of code that only this side has.
        for (start, end) in direct.pairs() {
            let is_deleted = to_before.backward(start).is_some_and(|origin| model.forward(origin).is_none());
            let is_inserted = to_after.backward(end).is_some_and(|result| model.backward(result).is_none());
            if !(is_deleted && is_inserted) {
                pairing.pair(start, end);
            }
        }
        pairing
    };
    let Matching { insts, blocks, .. } = Matching::start(before, after);
    let insts = fill(insts, sides.map(|side| &side.insts));
    let blocks = fill(blocks, sides.map(|side| &side.blocks));
    FunctionDiff::new(before, after, align_by(before, after, insts, blocks))
}
