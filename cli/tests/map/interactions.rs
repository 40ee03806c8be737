use std::process::Command;

use crate::common::{Run, Scratch};
use crate::{assert_same, case, edges, items, make, pass};

const UNSWITCH: &str = "simple-loop-unswitch<nontrivial>";

#[track_caller]
fn check(input: &str, passes: &str, arguments: &[&str], expected: &[&str]) -> serde_json::Value {
    let scratch = Scratch::new();
    let input =
        if input.contains('\n') { scratch.write("in.ll", input).display().to_string() } else { case(input) };
    let map = make(&scratch, "out", &[&[input.as_str(), "--passes", passes], arguments].concat());
    assert_eq!(Vec::from_iter(edges(&map)), expected);
    for edge in items(&map, "interactions") {
        assert_eq!(edge["witness"].is_null(), edge["relation"] == "independent_of", "{edge}");
    }
    map
}

/// The exit status of each of a witness's commands, run where `pair` left its files.
fn statuses_of(witness: &serde_json::Value, scratch: &Scratch) -> Vec<i32> {
    let status = |command: &serde_json::Value| {
        let diff = concat!(env!("CARGO_BIN_EXE_passmap"), " diff");
        let command = command.as_str().unwrap().replacen("passmap diff", diff, 1);
        Run::of(Command::new("sh").args(["-c", &command]).current_dir(scratch.path("passmap-pair"))).code
    };
    items(witness, "commands").iter().map(status).collect()
}

#[test]
fn licm_enables_unswitching_in_every_version() {
    for llvm in ["14", "19", "22"] {
        let expected = ["licm enables simple-loop-unswitch", "licm order_matters simple-loop-unswitch"];
        check("invariant-condition.ll", &format!("licm,{UNSWITCH}"), &["--llvm", llvm], &expected);
    }
}

#[test]
fn simplifycfg_blocks_correlated_propagation() {
    let found = edges(&make(
        &Scratch::new(),
        "out",
        &[&case("guarded-range.ll"), "--passes", "simplifycfg,correlated-propagation"],
    ));
    assert!(found.contains("simplifycfg blocks correlated-propagation"), "{found:?}");
    assert!(found.contains("correlated-propagation order_matters simplifycfg"), "{found:?}");
}

#[test]
fn the_same_edit_is_subsumed_and_no_conflict() {
    let map =
        check("repeated-sum.ll", "gvn,early-cse", &[], &["early-cse subsumes gvn", "gvn subsumes early-cse"]);
    assert_eq!(pass(&map, "gvn")["idempotent"], true);
    assert_eq!(pass(&map, "gvn")["functions_changed"], 1);
    assert!(pass(&map, "gvn")["speedup"].is_null());
}

#[test]
fn simplifycfg_undoes_split_edges() {
    let expected = ["break-crit-edges order_matters simplifycfg", "simplifycfg undoes break-crit-edges"];
    check("critical-edge.ll", "simplifycfg,break-crit-edges", &[], &expected);
}

#[test]
fn separate_work_is_independent() {
    check("separate-work.ll", "dse,dce", &[], &["dce independent_of dse"]);
}

#[test]
fn the_adaptors_work_is_charged_to_no_pass() {
    // The adaptor adds a preheader, an exit block and a phi; `simplifycfg` takes them out again.
    let module = "declare i32 @step(i32)
        define i32 @f(i1 %c) {
        entry:
          br i1 %c, label %loop, label %exit
        loop:
          %i = phi i32 [ 0, %entry ], [ %next, %loop ]
          %next = call i32 @step(i32 %i)
          %more = icmp ne i32 %next, 0
          br i1 %more, label %loop, label %exit
        exit:
          %r = phi i32 [ 7, %entry ], [ %i, %loop ]
          ret i32 %r
        }\n";
    for base in ["none", "loop-simplify,lcssa"] {
        let map = check(module, "loop-deletion,loop-idiom,simplifycfg", &["--base", base], &[]);
        assert_eq!(pass(&map, "loop-deletion")["functions_changed"], 0);
        assert!(pass(&map, "loop-deletion")["idempotent"].is_null());
    }
}

#[test]
fn a_function_pass_is_not_charged_for_putting_loops_in_canonical_form() {
    // gvn folds the phi that LCSSA needs.
    let module = "declare i32 @step(i32) noduplicate
        define i32 @f() {
        entry:
          br label %loop
        loop:
          %i = phi i32 [ 0, %entry ], [ %next, %loop ]
          %next = call i32 @step(i32 %i)
          %more = icmp ne i32 %next, 0
          br i1 %more, label %loop, label %exit
        exit:
          ret i32 %i
        }\n";
    let off =
        "loop-unroll<O0;no-partial;no-peeling;no-runtime;no-upperbound;no-profile-peeling;full-unroll-max=0>";
    let passes = format!("gvn,{off},loop-vectorize,loop-load-elim,irce,lcssa");
    for llvm in ["14", "19", "22"] {
        let expected = ["gvn order_matters lcssa", "lcssa undoes gvn"];
        let map = check(module, &passes, &["--llvm", llvm], &expected);
        assert_eq!(pass(&map, "irce")["pipeline"], "function(irce)");
    }
    let map = check(module, &format!("{off},irce"), &["--base", "none"], &[]);
    assert_eq!(pass(&map, "loop-unroll")["functions_changed"], 0);
}

#[test]
fn a_pass_enables_edits_in_a_function_that_it_left_alone() {
    let module = "define i32 @pure(i32 %x) { ret i32 %x }
        define void @caller() \"kept\" {
          %unused = call i32 @pure(i32 1)
          call void @unknown()
          ret void
        }
        declare void @unknown()\n";
    let expected = ["function-attrs enables dce", "function-attrs order_matters dce"];
    let map = check(module, "function-attrs,dce", &[], &expected);
    assert_eq!(map["witnesses"][0]["function"], "caller");
}

#[test]
fn job_counts_give_one_map_and_back_ends_the_same_facts() {
    let scratch = Scratch::new();
    let program = "static int twice(int x) { return x + x; }
        int run(const unsigned char *code, int n, int *out) {
          static void *table[] = {&&add, &&halt};
          int sum = 0;
          goto *table[*code++];
        add:
          for (int i = 0; i < n; i++) sum += twice(*out) > 3 ? i : 0;
          goto *table[*code++];
        halt:
          return sum;
        }
        int other(int a) { return (a + 1) - 1; }";
    scratch.write("threaded.c", program);
    let passes = "inline,instcombine,simplifycfg,licm,infer-alignment";
    let with = |folder, extra: &[&str]| {
        make(&scratch, folder, &[&["threaded.c", "--passes", passes], extra].concat())
    };
    let expected = with("two", &["-j", "2"]);
    assert!(edges(&expected).len() > 5 && items(&expected, "failures").is_empty());
    assert_same(&with("one", &["-j", "1"]), &expected);
    // Only the probe has LLVM's record, by which one change can be other edits, and so other edges.
    let plain = with("opt", &["--backend", "opt"]);
    let effects = |map: &serde_json::Value| {
        let parts = |it: &serde_json::Value| ["pass", "size_change"].map(|key| it[key].clone());
        Vec::from_iter(items(map, "effects").iter().map(parts))
    };
    assert_eq!(effects(&plain), effects(&expected));
    assert_eq!(
        (&plain["dependencies"], &plain["survivals"]),
        (&expected["dependencies"], &expected["survivals"])
    );
    assert_same(&with("two", &[]), &expected);
}

#[test]
fn a_witness_repeats_by_its_own_commands() {
    let scratch = Scratch::new();
    let pair = scratch
        .passmap(&["pair", "licm", UNSWITCH, &case(""), "--llvm", "19", "--format", "json"])
        .exits(0)
        .json();
    let enables = &pair["relations"][0];
    assert_eq!((&enables["relation"], &enables["from"]), (&"enables".into(), &"licm".into()));
    // Three runs of opt; licm changes it, unswitching alone does not, and after licm it does.
    assert_eq!(statuses_of(&enables["witness"], &scratch), [0, 0, 0, 1, 0, 1]);

    let text = scratch.passmap(&["pair", "licm", UNSWITCH, "--map", "passmap-pair"]).exits(0).stdout;
    assert!(text.contains("licm enables simple-loop-unswitch") && text.contains("hoisted"), "{text}");
}

#[test]
fn an_edge_that_needs_fresh_analyses_has_a_witness_that_drops_them() {
    let scratch = Scratch::new();
    scratch.write("clear.c", "void clear(unsigned *v, long n) { long i = 0; do v[i] = 0; while (++i < n); }");
    let arguments = ["pair", "loop-unroll<O3>", "indvars", "clear.c", "--llvm", "19", "--format", "json"];
    let pair = scratch.passmap(&arguments).exits(0).json();
    let is_wanted = |edge: &&serde_json::Value| edge["relation"] == "subsumes" && edge["to"] == "indvars";
    let witness = &items(&pair, "relations").iter().find(is_wanted).expect("the edge")["witness"];
    let both = witness["commands"][2].as_str().expect("a witness");
    let result = |command: &str| {
        Run::of(Command::new("sh").args(["-c", command]).current_dir(scratch.path("passmap-pair"))).exits(0);
        scratch.read("passmap-pair/both.ll")
    };
    assert_ne!(result(both), result(&both.replace(passmap_llvm::BARRIER, ",")), "{both}");
}

#[test]
fn reducing_shrinks_a_witness_that_still_shows_its_edge() {
    let scratch = Scratch::new();
    let module = "declare void @use(i32)
        define i32 @f(i32 %x, ptr %p) {
          call void @use(i32 %x)
          %zero = sub i32 %x, %x
          %noise = mul i32 %x, 7
          %more = xor i32 %noise, 12345
          store volatile i32 %more, ptr %p
          %sum = or i32 %zero, %x
          ret i32 %sum
        }\n";
    scratch.write("in.ll", module);
    let witness = |extra: &[&str]| {
        let arguments = ["pair", "early-cse", "instsimplify", "in.ll", "--llvm", "19", "--format", "json"];
        let pair = scratch.passmap(&[&arguments[..], extra].concat()).exits(0).json();
        let is_wanted = |edge: &&serde_json::Value| edge["relation"] == "subsumes";
        items(&pair, "relations").iter().find(is_wanted).map(|edge| edge["witness"].clone()).unwrap()
    };
    let (whole, reduced) = (witness(&[]), witness(&["--reduce"]));
    assert!(reduced["size"].as_u64() < whole["size"].as_u64(), "{reduced}");
    // Plain `opt` still shows the edge: the second pass has work alone, and none after the first.
    assert_eq!(statuses_of(&reduced, &scratch), [0, 0, 0, 1, 1, 0], "{reduced}");
}

#[test]
fn adaptors_are_added_for_the_user() {
    let base = "sroa, licm, indvars,\n instcombine, inline";
    let map = make(
        &Scratch::new(),
        "out",
        &[&case("repeated-sum.ll"), "--base", base, "--passes", "gvn,gvn<no-pre>,lnicm"],
    );
    let nested = "function(sroa,loop-mssa(licm),loop(indvars),instcombine<no-verify-fixpoint>),cgscc(inline)";
    assert_eq!(map["provenance"]["base"], nested);
    assert_eq!(pass(&map, "lnicm")["pipeline"], "function(loop-mssa(lnicm))");
    assert_eq!(pass(&map, "gvn<no-pre>")["functions_changed"], 1);
}

#[test]
fn the_default_passes_are_those_of_o3_and_none_fails() {
    for (llvm, count) in [("14", 60..82), ("19", 82..83), ("22", 82..100)] {
        let map = make(&Scratch::new(), "out", &[&case("invariant-condition.ll"), "--llvm", llvm]);
        let studied =
            items(&map, "passes").iter().filter(|pass| !pass["functions_changed"].is_null()).count();
        assert!(count.contains(&studied), "{studied} passes in LLVM {llvm}");
        assert_eq!(items(&map, "failures"), &[] as &[serde_json::Value]);
    }
}
