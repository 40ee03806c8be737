//! What only whole modules show: shared nodes, Rust's symbol hashes, and which callees have bodies.

mod common;

use common::{case, diff, opt, parse, replay};
use passmap_differ::{Change, Options, module_conflicts};

/// Two vtables and two functions, with the type id that each names.
fn type_ids([first, second, f, g]: [u32; 4]) -> String {
    let test = |name, id| {
        format!(
            "define i1 @{name}(ptr %p) {{ %t = call i1 @llvm.type.test(ptr %p, metadata !{id}) ret i1 %t }}\n"
        )
    };
    let ids: String =
        (0..4).map(|id| format!("!{id} = distinct !{{}} !1{id} = !{{i64 0, !{id}}}\n")).collect();
    format!(
        "@first = constant i8 1, !type !1{first} @second = constant i8 2, !type !1{second}
        declare i1 @llvm.type.test(ptr, metadata) {}{}{ids}",
        test("f", f),
        test("g", g)
    )
}

#[test]
fn modules_are_equivalent_exactly_if_they_share_nodes_alike() {
    let mut random = fastrand::Rng::with_seed(1);
    let sharing = |ids: [u32; 4]| ids.map(|a| ids.map(|b| a == b));
    for _ in 0..400 {
        let [ours, theirs] = [(); 2].map(|()| [(); 4].map(|()| random.u32(0..4)));
        let (before, after) = (parse(&type_ids(ours)), parse(&type_ids(theirs)));
        let is_alike = sharing(ours) == sharing(theirs);
        let distance = diff(&before, &after).distance();
        assert_eq!(before.fingerprint() == after.fingerprint(), is_alike, "{ours:?} {theirs:?}");
        assert_eq!(distance == 0, is_alike, "{ours:?} {theirs:?}");
        assert_eq!(diff(&after, &before).distance(), distance, "{ours:?} {theirs:?}");
        replay(&before, &after);
    }
}

#[test]
fn a_test_of_another_type_is_an_edit_of_the_function() {
    let found = diff(&parse(&type_ids([0, 1, 0, 0])), &parse(&type_ids([0, 1, 1, 0])));
    assert_eq!((found.distance(), found.symbols[0].symbol().name()), (1, "f"));
    let rules = |left, right| {
        let [base, left, right] = [0, left, right].map(|id| parse(&type_ids([1, 2, id, 0])));
        let found = module_conflicts(&base, &left, &right, &Options::default());
        found.list.iter().map(|conflict| conflict.rule.number()).collect::<Vec<_>>()
    };
    assert_eq!((rules(1, 2), rules(1, 1)), (vec![2], vec![]));
}

#[test]
fn unused_private_twins_are_told_apart_by_their_nodes() {
    let twins = ["@a = private constant i8 1, !type !0 ", "@b = private constant i8 1, !type !1 "];
    let rest = "!ids = !{!2, !3} !0 = !{i64 0, !2} !1 = !{i64 0, !3} !2 = distinct !{} !3 = distinct !{}";
    let [one, other] = [[0, 1], [1, 0]].map(|[a, b]| parse(&[twins[a], twins[b], rest].concat()));
    assert_eq!(one.fingerprint(), other.fingerprint());
}

#[test]
fn scopes_are_shared_between_functions_and_loop_ids_are_not() {
    let module = |kind: &str, second: u32| {
        let function =
            |name, id| format!("define void @{name}() {{ br label %a a: br label %a, !{kind} !{id} }}");
        parse(&format!(
            "{} {} !0 = distinct !{{!0}} !1 = distinct !{{!1}}",
            function("f", 0),
            function("g", second)
        ))
    };
    for (kind, distance) in [("llvm.loop", 0), ("scope", 1)] {
        let (shared, apart) = (module(kind, 0), module(kind, 1));
        assert_eq!(diff(&shared, &apart).distance(), distance, "{kind}");
        replay(&shared, &apart);
        replay(&apart, &shared);
    }
}

#[test]
fn only_a_callee_with_a_body_is_inlined() {
    let caller = "define i8 @f(i8 %x) { %p = call ptr @get(i64 1) store i8 %x, ptr %p %v = load i8, ptr %p ret i8 %v }";
    let rewritten =
        caller.replace("%p = call ptr @get(i64 1)", "%q = alloca i16 %p = getelementptr i8, ptr %q, i64 1");
    for (callee, inlined) in [("declare ptr @get(i64)", 0), ("define ptr @get(i64) { ret ptr null }", 1)] {
        let found = diff(&parse(&format!("{callee} {caller}")), &parse(&format!("{callee} {rewritten}")));
        assert_eq!(found.explain().count(Change::Inlined), inlined, "{callee}");
        for has_body in [false, true] {
            let explanation = found.symbols[0].explain_knowing(&|name| name == "get" && has_body);
            assert_eq!(explanation.count(Change::Inlined), usize::from(has_body));
        }
    }
}

#[test]
fn rust_functions_are_paired_despite_their_hashes() {
    let (before, after) = (parse(&case("tiles-a.ll")), parse(&case("tiles-b.ll")));
    let found = diff(&before, &after);
    assert_eq!((found.distance(), found.renames().len(), found.symbols.len()), (4, 3, 1));
    assert!(found.symbols[0].symbol().name().contains("cost") && found.symbols[0].distance() == 1);
    // With the second module's names, which its other objects link against.
    assert_eq!(parse(&opt("verify", &replay(&before, &after))).fingerprint(), after.fingerprint());
}

#[test]
fn instances_of_one_path_are_told_apart_by_content_and_by_use() {
    let module = |hashes: [char; 4], order: [usize; 4]| {
        let name = |at: usize| format!("@_ZN3vec4push17h{}E", hashes[at].to_string().repeat(16));
        let items = [
            format!("define i8 {}() {{ ret i8 1 }}", name(0)),
            format!("define i8 {}() {{ ret i8 2 }}", name(1)),
            format!("declare i8 {}()", name(2)),
            format!("declare i8 {}()", name(3)),
        ];
        let calls: String = (0..4).map(|at| format!("call i8 {}()\n", name(at))).collect();
        parse(&format!(
            "{} define void @main() {{ {calls} ret void }}",
            order.map(|at| &*items[at]).join("\n")
        ))
    };
    let (before, after) =
        (module(['1', '2', '3', '4'], [0, 1, 2, 3]), module(['d', 'c', 'b', 'a'], [3, 2, 1, 0]));
    let found = diff(&before, &after);
    assert_eq!((found.distance(), found.renames().len()), (4, 4));
    assert_eq!(parse(&replay(&before, &after)).fingerprint(), after.fingerprint());
}

#[test]
fn v0_symbols_and_suffixes_are_paired_and_other_names_are_not() {
    let distance = |old: &str, new: &str| {
        let [before, after] = [old, new].map(|name| parse(&format!("define void @{name}() {{ ret void }}")));
        replay(&before, &after);
        diff(&before, &after).distance()
    };
    assert_eq!(distance("_RNvCs1234abc_5tiles4cost", "_RNvCs98zz_5tiles4cost"), 1);
    for new in ["f.llvm.456", "f", "f.__uniq.78.llvm.9", "f.2"] {
        assert_eq!(distance("f.llvm.123", new), 1, "{new}");
    }
    assert_eq!(distance("f.specialized.1", "f.specialized.2"), 1);
    assert_eq!(distance("f", "f.specialized.1"), 2);
    assert_eq!(distance("f.llvm.123", "g.llvm.123"), 2);
    assert_eq!(distance("_RNvCs1234abc_5tiles4cost", "_RNvCs98zz_5tiles4area"), 2);
    assert_eq!(distance("_ZN5tiles4costEi", "_ZN5tiles4costEl"), 2);
}
