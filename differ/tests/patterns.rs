//! Like changes get like words.

use passmap_differ::{diff_functions, places};

/// Both bodies have the arguments `%a`, `%b` and `%p`.
fn check(before: &str, after: &str, expected: &[(&str, usize)]) {
    let [before, after] = [before, after].map(|body| {
        let text =
            format!("define i32 @f(i32 %a, i32 %b, ptr %p) {{\nentry:\n{}\n}}", body.replace(';', "\n"));
        passmap_ir::parse(text).unwrap().function("f").unwrap().clone()
    });
    let diff = diff_functions(&before, &after);
    let found = places(&before, &after, &diff);
    assert_eq!(found.iter().map(|it| it.edits.len()).sum::<usize>(), diff.distance());
    assert_eq!(Vec::from_iter(found.iter().map(|it| (it.pattern.as_str(), it.count))), expected);
}

#[test]
fn a_peephole_is_named_by_its_opcodes_constant_and_flags() {
    let shift = "`mul` by a power of two became `shl`";
    check("%x = mul nsw i32 %a, 8; ret i32 %x", "%y = shl nsw i32 %a, 3; ret i32 %y", &[(shift, 1)]);
    check(
        "%x = mul nsw i32 %a, 8; ret i32 %x",
        "%y = shl i32 %a, 3; ret i32 %y",
        &[("`mul` by a power of two became `shl`, and lost `nsw`", 1)],
    );
    check(
        "%x = mul i32 %a, 8; %y = mul i32 %x, 4; ret i32 %y",
        "%x = shl i32 %a, 3; %y = shl i32 %x, 2; ret i32 %y",
        &[(shift, 2)],
    );
    check(
        "%x = mul i32 %a, 8; %y = mul i32 %b, 4; %s = add i32 %x, %y; ret i32 %s",
        "%x = shl i32 %a, 3; %y = shl i32 %b, 2; %s = add i32 %x, %y; ret i32 %s",
        &[(shift, 1), (shift, 1)],
    );
    check(
        "%c = icmp ult i32 %a, %b; %m = select i1 %c, i32 %a, i32 %b; ret i32 %m",
        "%m = call i32 @llvm.umin.i32(i32 %a, i32 %b); ret i32 %m",
        &[("`select` and `icmp` became `llvm.umin`", 1)],
    );
}

#[test]
fn a_modified_instruction_says_what_it_lost_or_gained() {
    check(
        "%x = add nuw nsw i32 %a, 1; ret i32 %x",
        "%x = add nuw i32 %a, 1; ret i32 %x",
        &[("`add` lost `nsw`", 1)],
    );
    check(
        "%x = sub i32 %a, %b; ret i32 %x",
        "%x = sub i32 %b, %a; ret i32 %x",
        &[("`sub` has its operands in another order", 1)],
    );
    check(
        "%x = add i32 %a, 1; ret i32 %x",
        "%x = add i32 %a, 2; ret i32 %x",
        &[("`add` has another constant", 1)],
    );
    check(
        "%x = load i32, ptr %p, align 4; ret i32 %x",
        "%x = load i32, ptr %p, align 8, !noundef !{}; ret i32 %x",
        &[("`load` gained `!noundef` and has another `align`", 1)],
    );
    check(
        "%c = icmp slt i32 %a, %b; %x = zext i1 %c to i32; ret i32 %x",
        "%c = icmp ult i32 %a, %b; %x = zext i1 %c to i32; ret i32 %x",
        &[("`icmp slt` became `icmp ult`", 1)],
    );
}

#[test]
fn a_value_on_one_side_says_what_the_other_has_instead() {
    let loads = "store i32 %a, ptr %p; %x = load i32, ptr %p; %s = add i32 %x, %b; ret i32 %s";
    let forwards = "store i32 %a, ptr %p; %s = add i32 %a, %b; ret i32 %s";
    check(loads, forwards, &[("`load` went, for a value at hand", 1)]);
    check(forwards, loads, &[("extra `load`, in place of a value at hand", 1)]);
    check(loads, &forwards.replace("add i32 %a", "add i32 7"), &[("`load` went, for a constant", 1)]);
}

#[test]
fn a_move_says_whether_it_crossed_a_loop() {
    let with = |outside: &str, inside: &str| {
        format!(
            "{outside}; br label %l; l:; %i = phi i32 [ 0, %entry ], [ %n, %l ]; {inside}; %n = add i32 %i, %x; \
             %c = icmp slt i32 %n, %b; br i1 %c, label %l, label %e; e:; ret i32 %n"
        )
    };
    let load = "%q = getelementptr i32, ptr %p, i32 1; %x = load i32, ptr %q";
    check(&with(load, ""), &with("", load), &[("`load` is inside a loop that it was outside of", 1)]);
    check(&with("", load), &with(load, ""), &[("`load` is outside a loop that it was in", 1)]);
}
