//! The diffs of small changes, as they are shown. `UPDATE_EXPECT=1` rewrites the snapshots.

mod common;

use common::{case, diff, opt, parse, replay};
use expect_test::{Expect, expect};
use passmap_differ::{
    Change, Mark, Options, Precision, SymbolDiff, changed_tokens, module_conflicts, render_rows,
};

fn check(before: &str, after: &str, expected: Expect) {
    let (before, after) = (parse(before), parse(after));
    opt("verify", &replay(&before, &after));
    let found = diff(&before, &after);
    let rows: String = found.symbols.iter().map(|symbol| render_rows(&symbol.rows(0), false)).collect();
    expected.assert_eq(&format!("{rows}{}\n", found.explain()));
}

#[test]
fn a_merge_moves_nothing() {
    check(
        "define i8 @f(i8 %x) { a: %y = add i8 %x, 1 br label %b b: %z = mul i8 %y, %y %w = sub i8 %z, 3 ret i8 %w }",
        "define i8 @f(i8 %x) { a: %y = add i8 %x, 1 %z = mul i8 %y, %y %w = sub i8 %z, 3 ret i8 %w }",
        expect![[r#"
               define i8 @f(i8 %x)
               a:
                 %y = add i8 %x, 1
            -    br label %b
            -  b:
                 ... 3 unchanged lines
            1 block merged into another
        "#]],
    );
}

#[test]
fn an_inverted_branch_leaves_its_arms_alone() {
    let arms = "x: store i8 1, ptr %p br label %z y: store i8 2, ptr %p br label %z z: ret void }";
    check(
        &format!("define void @f(ptr %p) {{ %c = icmp ne ptr %p, null br i1 %c, label %x, label %y {arms}"),
        &format!("define void @f(ptr %p) {{ %c = icmp eq ptr %p, null br i1 %c, label %y, label %x {arms}"),
        expect![[r#"
               define void @f(ptr %p)
               0:
            ~-   %c = icmp ne ptr %p, null
            ~+   %c = icmp eq ptr %p, null
            ~-   br i1 %c, label %x, label %y
            ~+   br i1 %c, label %y, label %x
                 ... 8 unchanged lines
            2 instructions modified
        "#]],
    );
}

#[test]
fn arms_with_the_same_opcodes_are_told_apart_by_their_calls() {
    let function = |test: &str, branch: &str, flag: &str| {
        format!(
            "declare void @one(ptr) declare void @two(ptr) declare void @three(ptr)
            define void @f(ptr %p, i8 %x) {{
              top: %q = getelementptr {test} br i1 %c, {branch}
              short: call void @one(ptr %q) br label %end
              long: call void @two(ptr %p) {flag} call void @three(ptr %q) {flag} br label %end
              end: ret void
            }}"
        )
    };
    check(
        &function("i32, ptr %p, i64 1 %c = icmp ne i8 %x, 0", "label %short, label %long", ""),
        &function("i8, ptr %p, i64 4 %c = icmp eq i8 %x, 0", "label %long, label %short", "nounwind"),
        expect![[r#"
               define void @f(ptr %p, i8 %x)
               top:
            ~-   %q = getelementptr i32, ptr %p, i64 1
            ~+   %q = getelementptr i8, ptr %p, i64 4
            ~-   %c = icmp ne i8 %x, 0
            ~+   %c = icmp eq i8 %x, 0
            ~-   br i1 %c, label %short, label %long
            ~+   br i1 %c, label %long, label %short
                 ... 3 unchanged lines
               long:
            ~-   call void @two(ptr %p)
            ~+   call void @two(ptr %p) nounwind
            ~-   call void @three(ptr %q)
            ~+   call void @three(ptr %q) nounwind
                 ... 3 unchanged lines
            2 functions or calls with attributes inferred, 3 instructions modified
        "#]],
    );
}

#[test]
fn a_call_is_known_by_its_callee_when_its_attributes_change() {
    let function = |test: &str, branch: &str, flag: &str| {
        format!(
            "declare ptr @name(i8) declare void @warn(ptr) declare void @fail(ptr)
            define void @f(i8 %x) {{
              top: %c = icmp {test} i8 %x, 0 br i1 %c, {branch}
              mild: %m = call ptr @name(i8 %x) call void @warn(ptr %m) {flag} br label %end
              grave: %g = call ptr @name(i8 %x) call void @fail(ptr %g) {flag} br label %end
              end: ret void
            }}"
        )
    };
    check(
        &function("ne", "label %mild, label %grave", ""),
        &function("eq", "label %grave, label %mild", "nounwind"),
        expect![[r#"
               define void @f(i8 %x)
               top:
            ~-   %c = icmp ne i8 %x, 0
            ~+   %c = icmp eq i8 %x, 0
            ~-   br i1 %c, label %mild, label %grave
            ~+   br i1 %c, label %grave, label %mild
               mild:
                 %m = call ptr @name(i8 %x)
            ~-   call void @warn(ptr %m)
            ~+   call void @warn(ptr %m) nounwind
                 br label %end
               grave:
                 %g = call ptr @name(i8 %x)
            ~-   call void @fail(ptr %g)
            ~+   call void @fail(ptr %g) nounwind
                 ... 3 unchanged lines
            2 functions or calls with attributes inferred, 2 instructions modified
        "#]],
    );
}

#[test]
fn a_load_whose_address_is_folded_away_stays_that_load() {
    check(
        "define i8 @f(ptr %p) {
          %a = getelementptr {ptr, i8}, ptr %p, i32 0, i32 0 %q = load ptr, ptr %a
          %b = getelementptr {i8, i8}, ptr %q, i32 0, i32 0 %v = load i8, ptr %b ret i8 %v }",
        "define i8 @f(ptr %p) { %q = load ptr, ptr %p %v = load i8, ptr %q ret i8 %v }",
        expect![[r#"
               define i8 @f(ptr %p)
               0:
            -    %a = getelementptr {ptr, i8}, ptr %p, i32 0, i32 0
            ~-   %q = load ptr, ptr %a
            ~+   %q = load ptr, ptr %p
            -    %b = getelementptr {i8, i8}, ptr %q, i32 0, i32 0
            ~-   %v = load i8, ptr %b
            ~+   %v = load i8, ptr %q
                 ret i8 %v
            2 values replaced by an existing value
        "#]],
    );
}

#[test]
fn a_rotated_loop_s_body_does_not_move() {
    let before = "declare i32 @step(i32) declare void @use(i32)
        define void @f(i32 %x) {
          top: br label %test
          test: %i = phi i32 [ %x, %top ], [ %next, %latch ] %c = icmp ne i32 %i, -1 br i1 %c, label %body, label %end
          body: %a = mul i32 %i, 3 %b = xor i32 %a, 5 %d = sub i32 %b, %x call void @use(i32 %d) br label %latch
          latch: %next = call i32 @step(i32 %i) br label %test, !llvm.loop !0
          end: ret void
        }
        !0 = distinct !{!0}";
    let [before, after] = ["verify", "loop-rotate"].map(|passes| parse(&opt(passes, before)));
    let found = diff(&before, &after);
    let rows = found.symbols[0].rows(0);
    let moved: Vec<&str> =
        rows.iter().filter(|row| row.mark == Mark::MovedFrom).map(|row| &*row.left).collect();
    assert!(
        !found.is_empty() && moved.iter().all(|line| line.contains("%c") || line.contains("%test")),
        "{moved:?}"
    );
}

#[test]
fn a_private_initialiser_is_one_edit_whatever_its_name() {
    let users =
        "define void @f(ptr %p) { store ptr @NAME, ptr %p store volatile ptr @NAME, ptr %p ret void }";
    check(
        &format!("@NAME = private constant i8 1 {users}").replace("NAME", "a"),
        &format!("@NAME = private constant i8 2 {users}").replace("NAME", "b"),
        expect![[r#"
            ~- @a = private constant i8 1
            ~+ @b = private constant i8 2
            1 global changed
        "#]],
    );
}

#[test]
fn what_changed_behind_a_number_is_spelled_out() {
    let text = "define i8 @f(ptr %p) #0 { %v = load i8, ptr %p, !range !0 ret i8 %v }";
    check(
        &format!("{text} attributes #0 = {{ cold }} !0 = !{{i8 0, i8 2}}"),
        &format!("{text} attributes #0 = {{ cold nounwind }} !0 = !{{i8 0, i8 3}}"),
        expect![[r#"
            ~- define i8 @f(ptr %p) cold
            ~+ define i8 @f(ptr %p) cold nounwind
               0:
            ~-   %v = load i8, ptr %p, !range !0  ; !0 = !{i8 0, i8 2}
            ~+   %v = load i8, ptr %p, !range !0  ; !0 = !{i8 0, i8 3}
                 ret i8 %v
            1 function or call with attributes inferred, 1 instruction modified
        "#]],
    );
}

#[test]
fn a_dropped_parameter_does_not_edit_the_users_of_the_others() {
    check(
        "define i8 @f(i8, i8) { %3 = add i8 %1, 1 ret i8 %3 }",
        "define i8 @f(i8) { %2 = add i8 %0, 1 ret i8 %2 }",
        expect![[r#"
            ~- define i8 @f(i8 %0, i8 %1)
            ~+ define i8 @f(i8 %0)
                 ... 3 unchanged lines
            1 header changed
        "#]],
    );
}

#[test]
fn private_symbols_with_the_same_content_are_told_apart_by_their_other_users() {
    let module = |loads: &str| {
        format!(
            "@a = private global i8 0 @b = private global i8 0
            define void @f() {{ {loads} ret void }}
            define void @g() {{ store i8 1, ptr @a store i8 2, ptr @b store i8 3, ptr @a store i8 4, ptr @b ret void }}"
        )
    };
    let whole = parse(&module("%x = load i8, ptr @a %y = load i8, ptr @b %z = load i8, ptr @a"));
    for rest in ["%y = load i8, ptr @b %z = load i8, ptr @a", "%x = load i8, ptr @a %y = load i8, ptr @b"] {
        assert_eq!(diff(&whole, &parse(&module(rest))).distance(), 1, "{rest}");
    }
}

#[test]
fn a_block_address_follows_its_block() {
    let text = "@t = constant ptr blockaddress(@f, %TARGET)
        define i8 @f(ptr %p) { indirectbr ptr %p, [label %a, label %b] a: ret i8 1 b: ret i8 2 }";
    check(
        &text.replace("TARGET", "a"),
        &text.replace("TARGET", "b"),
        expect![[r#"
        ~- @t = constant ptr blockaddress(@f, %a)
        ~+ @t = constant ptr blockaddress(@f, %b)
        1 global changed
    "#]],
    );
}

#[test]
fn a_public_symbol_can_take_a_private_one_s_name() {
    let (before, after) = (
        "@a = private global i8 1 @p = global ptr @a",
        "@b = private global i8 1 @p = global ptr @b @a = global i8 2",
    );
    check(
        before,
        after,
        expect![[r#"
        +  @a = global i8 2
        1 global added
    "#]],
    );
}

#[test]
fn a_declaration_can_gain_and_lose_a_body() {
    let (declared, defined) =
        (parse("declare i8 @f(i8)"), parse("define i8 @f(i8) { br label %2 2: ret i8 %0 }"));
    opt("verify", &replay(&declared, &defined));
    opt("verify", &replay(&defined, &declared));
}

#[test]
fn one_change_among_many_twins_is_one_edit() {
    let chain = |extra: &str, step: u8| {
        let line = |n: u32| {
            format!(
                "%v{} = add i32 %v{n}, {} {}\n",
                n + 1,
                if n == 900 { step } else { 1 },
                if n == 500 { extra } else { "" }
            )
        };
        parse(&format!(
            "define i32 @f(i32 %v0) {{ {} ret i32 %v2000 }}",
            (0..2000).map(line).collect::<String>()
        ))
    };
    assert_eq!(diff(&chain("", 1), &chain("", 2)).distance(), 1);
    assert_eq!(diff(&chain("", 1), &chain("%dead = add i32 %v501, 1", 1)).distance(), 1);
}

#[test]
fn a_search_past_its_budget_is_coarse_and_still_correct() {
    // One block of twins against as many blocks, each with some that the other side lacks.
    let line =
        |n: u32, between: &str| format!("store i32 {n}, ptr %p {}\n", between.replace('N', &n.to_string()));
    let function = |between: &str| {
        parse(&format!(
            "define void @f(ptr %p) {{ {} ret void }}",
            (0..1500).map(|n| line(n, between)).collect::<String>()
        ))
    };
    let (before, after) = (function("fence acquire"), function("br label %bN bN: %vN = load i8, ptr %p"));
    let found = diff(&before, &after);
    assert!(
        matches!(&found.symbols[0], SymbolDiff::Changed { diff, .. } if diff.precision != Precision::Full)
    );
    assert!(found.symbols[0].summary().contains("coarse"));
    replay(&before, &after);
}

#[test]
fn real_passes_are_explained_and_replayed() {
    let source = case("passes.ll");
    let base = opt("function(sroa,loop-simplify,lcssa)", &source);
    let rotated = opt("function(loop(loop-rotate),instcombine<no-verify-fixpoint>)", &base);
    for (before, passes, change) in [
        (&source, "sroa", Change::Promoted),
        (&base, "loop-mssa(licm)", Change::Hoisted),
        (&base, "sccp", Change::Folded),
        (&base, "early-cse", Change::Replaced),
        (&base, "dce", Change::Dead),
        (&base, "simplifycfg", Change::BranchFolded),
        (&base, "simplifycfg", Change::BlockMerged),
        (&base, "inline", Change::Inlined),
        (&base, "loop(loop-rotate)", Change::Rotated),
        (&base, "function-attrs", Change::AttributeInferred),
        (&rotated, "loop-unroll<runtime>", Change::Unrolled),
        (&rotated, "loop-vectorize", Change::Vectorised),
    ] {
        let (before, after) = (parse(before), parse(&opt(passes, before)));
        let explanation = diff(&before, &after).explain();
        assert!(explanation.count(change) > 0, "{passes}: {explanation}");
        let large =
            [Change::Inlined, Change::Rotated, Change::Unrolled, Change::Vectorised, Change::Promoted];
        assert!(
            large.iter().all(|&other| other == change || explanation.count(other) == 0),
            "{passes}: {explanation}"
        );
        opt("verify", &replay(&before, &after));
    }
    let (hoisted, plain) = (parse(&opt("loop-mssa(licm)", &base)), parse(&base));
    assert!(diff(&hoisted, &plain).explain().count(Change::SunkIntoLoop) > 0);
}

#[test]
fn each_rule_of_conflict_is_found() {
    let base = "declare void @g(i8) define void @f(i8 %x, i1 %c) {
        a: %u = add i8 %x, 1 %v = add i8 %x, 2 br i1 %c, label %b, label %z
        b: call void @g(i8 3) br label %z
        z: call void @g(i8 %x) ret void }";
    let rules = |left: &[(&str, &str)], right: &[(&str, &str)]| {
        let edited = |edits: &[(&str, &str)]| {
            parse(&edits.iter().fold(base.to_owned(), |text, (a, b)| text.replace(a, b)))
        };
        let found = module_conflicts(&parse(base), &edited(left), &edited(right), &Options::default());
        found.list.iter().map(|conflict| (conflict.rule.number(), conflict.size)).collect::<Vec<_>>()
    };
    let no_block = [("i1 %c, label %b, label %z", "label %z"), ("b: call void @g(i8 3) br label %z", "")];
    let insertion = [("%v =", "%w = xor i8 %x, 9 %v =")];
    assert_eq!(rules(&no_block, &[("i8 3", "i8 4")]), [(1, 1)]);
    assert_eq!(rules(&no_block, &no_block), []);
    assert_eq!(rules(&[("add i8", "add nsw i8")], &insertion), [(2, 3)]);
    assert_eq!(rules(&[("%c) {", "%c) cold {")], &[("%c) {", "%c) hot {")]), [(2, 1)]);
    assert_eq!(rules(&[("%v =", "%w = or i8 %x, 8 %v =")], &insertion), [(3, 2)]);
    assert_eq!(rules(&insertion, &insertion), []);
    assert_eq!(rules(&[("%u = add i8 %x, 1", "")], &[("@g(i8 %x)", "@g(i8 %u)")]), [(4, 2)]);
}

#[test]
fn changed_tokens_are_byte_ranges() {
    let (left, right) = ("%\"é\" = add i32 %a, 1", "%\"é\" = add nsw i32 %a, 2");
    let [old, new] = changed_tokens(left, right);
    assert_eq!(old.into_iter().map(|range| &left[range]).collect::<Vec<_>>(), ["1"]);
    assert_eq!(new.into_iter().map(|range| &right[range]).collect::<Vec<_>>(), ["nsw", "2"]);
}
