//! What one real pass contributes to another.

mod common;

use common::{case, opt, parse};
use passmap_differ::{
    Contribution, Difference, Edit, Square, conflicts, contribution, diff_functions, differences,
};
use passmap_ir::Function;

const LICM: &str = "loop-mssa(licm)";
const UNSWITCH: &str = "loop-mssa(simple-loop-unswitch<nontrivial>)";

/// `judge` also gets the function after the two passes in the other order.
fn on_square<T>(text: &str, first: &str, second: &str, judge: fn(&Square, &Function) -> T) -> T {
    let base = opt("function(sroa,loop-simplify,lcssa)", text);
    let pipelines = [first, second, &format!("{first},{second}"), &format!("{second},{first}")];
    let (modules, start) = (pipelines.map(|pipeline| parse(&opt(pipeline, &base))), parse(&base));
    let [after_first, after_second, after_both, swapped] =
        modules.each_ref().map(|m| &**m.functions().next().unwrap());
    let base = &**start.functions().next().unwrap();
    let (first, second) = (&diff_functions(base, after_first), &diff_functions(base, after_second));
    let second_after_first = &diff_functions(after_first, after_both);
    judge(&Square { base, after_first, after_second, after_both, first, second, second_after_first }, swapped)
}

/// The classes that hold any of the second pass's edits, and the size of the two passes' conflict.
fn relate(text: &str, first: &str, second: &str) -> (String, usize) {
    on_square(text, first, second, |square, _| summarize(square))
}

fn summarize(square: &Square) -> (String, usize) {
    let Square { base, after_first, after_second, first, second, second_after_first, .. } = *square;
    let Contribution { enabled, undone, subsumed, blocked, same } = contribution(square);
    assert_eq!(enabled + undone + same, second_after_first.distance());
    let classes = [
        ("enabled", enabled),
        ("undone", undone),
        ("subsumed", subsumed),
        ("blocked", blocked),
        ("same", same),
    ];
    let found: Vec<&str> = classes.iter().filter(|(_, count)| *count > 0).map(|(name, _)| *name).collect();
    (found.join(" "), conflicts(base, (after_first, first), (after_second, second)).size)
}

fn classes(file: &str, first: &str, second: &str) -> String {
    relate(&case(&format!("interactions/{file}.ll")), first, second).0
}

#[test]
fn hoisting_enables_unswitching_and_not_the_reverse() {
    assert_eq!(classes("invariant-condition", LICM, UNSWITCH), "enabled");
    assert_eq!(classes("invariant-condition", UNSWITCH, LICM), "same");
}

#[test]
fn flattening_a_guard_blocks_range_inference() {
    assert_eq!(classes("guarded-range", "simplifycfg", "correlated-propagation"), "blocked");
    assert_eq!(classes("guarded-range", "correlated-propagation", "simplifycfg"), "subsumed same");
}

#[test]
fn speculating_a_compare_enables_the_removal_of_its_twin() {
    assert_eq!(classes("guarded-compare", "simplifycfg", "early-cse"), "enabled same");
}

#[test]
fn a_bound_that_is_only_spelled_anew_is_no_lost_edit() {
    let classes = classes("invariant-bound", "function(loop-mssa(licm))", "function(loop(indvars))");
    assert!(classes.contains("same") && !classes.contains("blocked"), "{classes}");
}

#[test]
fn the_removal_of_a_block_that_stays_is_not_subsumed() {
    let text = case("interactions/widened-exit.ll");
    on_square(&text, "function(loop(indvars))", "function(simplifycfg)", |square, swapped| {
        assert!(square.after_second.block_count() < square.base.block_count());
        assert_eq!(square.after_both.block_count(), square.base.block_count());
        let found = differences(square, Some(swapped));
        let is_false = |found: &_| matches!(found, (Difference::Subsumed, Edit::RemoveBlock(..)));
        assert!(!found.iter().any(is_false), "{found:?}");
    });
}

#[test]
fn the_same_edit_is_subsumed_and_no_conflict() {
    assert_eq!(relate(&case("interactions/repeated-sum.ll"), "gvn", "early-cse"), ("subsumed".into(), 0));
}

#[test]
fn merging_undoes_splitting() {
    assert_eq!(classes("critical-edge", "break-crit-edges", "simplifycfg"), "undone");
}

#[test]
fn separate_work_is_independent() {
    let text = case("interactions/separate-work.ll");
    assert_eq!(relate(&text, "dse", "dce"), ("same".into(), 0));
    assert_eq!(relate(&text, "dce", "dse"), ("same".into(), 0));
}

#[test]
fn an_edit_is_the_same_where_its_operands_were_replaced() {
    let text = "define i32 @f(ptr %p) {
          %a = load i32, ptr %p
          %b = load i32, ptr %p
          %c = shl i32 %b, 1
          store i32 %c, ptr %p
          %d = add i32 1, %b
          ret i32 %d
        }";
    assert_eq!(
        relate(&text.replace("%c = shl i32 %b, 1", "%c = udiv i32 %b, %a"), "early-cse", "reassociate").0,
        "same"
    );
}

#[test]
fn an_edit_is_the_same_where_its_block_was_merged() {
    let text = "declare void @use(i32)
        define void @f(i32 %x) {
          call void @use(i32 1)
          br label %next
        next:
          %y = mul i32 %x, 8
          %z = add i32 %y, 0
          call void @use(i32 %z)
          ret void
        }";
    assert_eq!(relate(text, "simplifycfg", "instcombine").0, "same");
}

#[test]
fn folding_two_addresses_into_one_is_the_same_edit_whichever_the_diff_keeps() {
    let text = "%pair = type { i32, i64 }
        %record = type { i64, i64, %pair }
        declare i32 @fill(ptr)
        define i32 @f(ptr %p) {
          %inner = getelementptr inbounds %record, ptr %p, i32 0, i32 2
          %wide = getelementptr inbounds %pair, ptr %inner, i32 0, i32 1
          %value = call i32 @fill(ptr %wide)
          %again = getelementptr inbounds %record, ptr %p, i32 0, i32 2
          %narrow = getelementptr inbounds %pair, ptr %again, i32 0, i32 0
          store i32 %value, ptr %narrow, align 8
          ret i32 %value
        }";
    let classes = relate(text, "gvn", "instcombine<no-verify-fixpoint>").0;
    assert!(classes.contains("same") && !classes.contains("blocked"), "{classes}");
}

#[test]
fn an_edit_of_the_header_does_not_sway_the_matching_of_the_body() {
    for name in 'a'..='h' {
        let text = format!(
            "define internal i32 @{name}(i32 %x, i32 %y) {{
               %less = icmp slt i32 %x, %y
               br i1 %less, label %yes, label %no
             yes:
               br label %end
             no:
               br label %end
             end:
               %result = phi i32 [ -1, %yes ], [ %x, %no ]
               ret i32 %result
             }}
             define i32 @user(i32 %x, i32 %y) {{
               %result = call i32 @{name}(i32 %x, i32 %y)
               ret i32 %result
             }}"
        );
        assert_eq!(relate(&text, "globalopt", "function(simplifycfg)").0, "same", "@{name}");
    }
}

#[test]
fn a_rotation_is_the_same_whichever_blocks_the_two_diffs_keep() {
    let text = "%link = type { ptr, i32 }
        define ptr @last(ptr %start) {
        entry:
          br label %test
        test:
          %here = phi ptr [ %start, %entry ], [ %field, %step ]
          %ahead = load ptr, ptr %here
          %goes_on = icmp ne ptr %ahead, null
          br i1 %goes_on, label %step, label %done
        step:
          %next = load ptr, ptr %here
          %field = getelementptr inbounds %link, ptr %next, i32 0, i32 0
          br label %test, !llvm.loop !0
        done:
          ret ptr %here
        }
        !0 = distinct !{!0}";
    assert_eq!(relate(text, "instsimplify,lcssa", "loop(loop-rotate)").0, "same");
}
