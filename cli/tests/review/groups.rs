//! Groups, their steps and their counts.

use serde_json::json;

use crate::common::Scratch;
use crate::{group, items, passmap, planted, review, with_work};

#[test]
fn a_peephole_is_counted_where_it_fires_and_where_it_survives() {
    let json = review(&with_work(), &format!("work.c {}", planted("shift")));
    assert_eq!(items(&json, "groups").len(), 2, "{:#}", json["groups"]);
    // `instcombine` makes the same shifts in the baseline.
    let harmless = group(&json, "`mul` by a power of two became `shl`");
    assert_eq!([&harmless["places"], &harmless["functions"], &harmless["surviving_places"]], [3, 2, 0]);
    let harmful = group(&json, "`mul` by a power of two became `shl`, and lost `nsw`");
    assert_eq!((&harmful["pass"], &harmful["example"]["function"]), (&harmless["pass"], &json!("scale")));
    assert!(harmful["pass"].as_str().unwrap().contains("ChangePass"));
    // `scale` is gone at the end, and `twice` is folded under it.
    assert_eq!(
        [&harmful["places"], &harmful["surviving_places"], &harmful["followers"], &harmful["worse"]],
        [1; 4]
    );
    assert_eq!(&json["groups"][0], harmful);
    assert!(harmful["size"].as_i64() > Some(0) && harmful["cost"].as_f64() > Some(1.0));
    assert_eq!(json["regressions"][0]["function"], "twice");
    assert_eq!(json["statistics"], json!([{"name": "change.NumShifts", "baseline": 0, "candidate": 4}]));
}

#[test]
fn hidden_flags_are_blamed_on_their_passes_with_llvms_remarks() {
    let scratch = Scratch::new();
    let flags = [
        ("-inline-threshold=0", "inline", "a call is no longer inlined", "inline.Inlined"),
        ("-unroll-runtime=false", "loop-unroll", "less unrolling or peeling", "loop-unroll.PartialUnrolled"),
        (
            "-vectorize-loops=false",
            "loop-vectorize",
            "less vectorising or interleaving of loops",
            "loop-vectorize.Vectorized",
        ),
    ];
    for (flag, pass, summary, remark) in flags {
        let json = review(&scratch, &format!("--only b* --only m* --only s* --candidate-opt-flag={flag}"));
        let largest = items(&json, "groups").iter().max_by_key(|it| it["places"].as_u64()).unwrap();
        assert_eq!([&largest["pass"], &largest["summary"]], [pass, summary]);
        let remark = items(&json, "remarks").iter().find(|it| it["name"] == remark).unwrap();
        assert!(remark["candidate"].as_u64() < remark["baseline"].as_u64());
        assert!(json["statistics"].is_null() && items(&json, "passes").is_empty());
    }
}

#[test]
fn the_step_of_an_edit_has_its_position() {
    let json = review(&with_work(), "work.c --candidate-edit skip:loop-vectorize");
    let step =
        json["candidate"]["pipeline"].as_str().unwrap().rsplit(':').next().unwrap().parse::<u64>().unwrap();
    assert_eq!(
        (&json["groups"][0]["pass"], &json["groups"][0]["steps"]),
        (&json!("loop-vectorize"), &json!([step]))
    );
}

#[test]
fn a_repeated_function_counts_once_and_an_intrinsics_declaration_not_at_all() {
    let scratch = Scratch::new();
    let shared = "define linkonce_odr i32 @least(i32 %a, i32 %b) {\n%c = icmp ult i32 %a, %b\n\
                  %m = select i1 %c, i32 %a, i32 %b\nret i32 %m\n}";
    scratch.write("in/a.ll", shared);
    scratch.write("in/b.ll", shared);
    for backend in ["auto", "opt"] {
        let command =
            format!("compare none instcombine in --llvm 19 --no-measure --format json --backend {backend}");
        let json = passmap(&scratch, &command).exits(1).json();
        let [only] = items(&json, "groups") else { panic!("{json:#}") };
        assert_eq!(
            (&only["summary"], &only["functions"]),
            (&json!("`select` and `icmp` became `llvm.umin`"), &json!(1))
        );
        assert_eq!(only["pass"], if backend == "auto" { json!("instcombine") } else { json!(null) });
        assert_eq!(items(&json, "largest").len(), 1);
    }
}

#[test]
fn a_miscompile_is_bisected_to_its_module_step_and_function() {
    let scratch = with_work();
    scratch.write("idle.c", "int unused(int a, int b) { return a ^ b; }");
    scratch.write("corpus.yaml", "programs: [{name: p, sources: idle.c work.c}]");
    let command =
        format!("compare O3 O3 . --llvm 19 --counter blocks --format json {}", planted("miscompile"));
    let json = passmap(&scratch, &command).exits(1).json();
    let found = &json["culprits"][0];
    assert_eq!([&found["module"], &found["function"]], ["work.c", "mask"], "{found:#}");
    assert_eq!(found["pass"], group(&json, "`xor` became `or`")["pass"]);
    assert!(found["diff"].to_string().contains("= or i32"));

    let commands = Vec::from_iter(items(found, "commands").iter().flat_map(|it| it.as_str())).join("\n");
    let script = commands + "\nlli-19 good.ll; lli-19 bad.ll";
    let mut shell = std::process::Command::new("sh");
    assert_eq!(
        crate::Run::of(shell.args(["-ec", &script]).current_dir(scratch.path(""))).stdout,
        "2 20\n3 20\n"
    );
}

#[test]
fn invalid_ir_is_blamed_on_its_step() {
    let input = crate::fixture("trace/freeze-in-loop.ll");
    let command = format!(
        "compare sroa sroa,loop-mssa(canon-freeze),gvn {} --llvm 19 --base none --format json",
        input.display()
    );
    let json = passmap(&Scratch::new(), &command).exits(1).json();
    assert_eq!(
        [&json["culprits"][0]["pass"], &json["culprits"][0]["position"]],
        [&json!("canon-freeze"), &json!(1)]
    );
}

#[test]
fn a_check_reviews_a_plugin_that_was_rebuilt_in_place() {
    let scratch = with_work();
    std::fs::copy(crate::plugin(), scratch.path("mine.so")).unwrap();
    passmap(
        &scratch,
        "map work.c --llvm 19 --plugin mine.so --passes gvn --pipeline none --no-measure -o base",
    )
    .exits(0);
    assert!(passmap(&scratch, "check base --format json").json()["review"].is_null());
    scratch.write("mine.so", [std::fs::read(crate::plugin()).unwrap(), vec![0]].concat());
    let check = "check base --opt-flag=-change=drop-flag";
    let json = passmap(&scratch, &format!("{check} --format json --save report.md")).json();
    assert_eq!(group(&json["review"], "`add` lost `nsw`")["example"]["function"], "sum");
    assert!(scratch.read("report.md").contains("`add` lost `nsw`"));

    let json = passmap(&scratch, &format!("{check} --format json --baseline-llvm 22")).json();
    assert!(json["review"].is_null() && json["notes"].to_string().contains("no groups"));
}
