//! `passmap check`, on regressions planted in real LLVM and in a plugin.

#[path = "../common/mod.rs"]
mod common;
mod moving;

use std::process::Command;

use common::{Run, Scratch, fixture};
use serde_json::{Value, json};

/// A scratch folder with the map `base` of work.c.
fn with_baseline(arguments: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    map(&scratch, "base", arguments);
    scratch
}

fn map(scratch: &Scratch, folder: &str, arguments: &[&str]) {
    std::fs::copy(fixture("check/work.c"), scratch.path("work.c")).unwrap();
    scratch
        .passmap(&[&["map", "work.c", "--llvm=19", "--pipeline=none", "-o", folder], arguments].concat())
        .exits(0);
}

#[track_caller]
fn check(scratch: &Scratch, arguments: &[&str], code: i32) -> Value {
    scratch.passmap(&[&["check", "base", "--format=json"], arguments].concat()).exits(code).json()
}

/// Asserts that every regression is blamed on `pass`, and returns the first one of `category`.
#[track_caller]
fn blames(report: &Value, pass: &str, category: &str) -> Value {
    let regressions = report["regressions"].as_array().unwrap();
    assert!(regressions.iter().all(|finding| finding["pass"] == pass), "{report:#}");
    let found = regressions.iter().find(|finding| finding["category"] == category);
    found.unwrap_or_else(|| panic!("no {category} in {report:#}")).clone()
}

#[track_caller]
fn assert_no_finding(report: &Value) {
    for list in ["regressions", "improvements", "changes"] {
        assert_eq!(report[list], json!([]), "{report:#}");
    }
}

/// Runs a finding's commands in their folder.
fn repeat(scratch: &Scratch, finding: &Value) -> Run {
    let evidence = &finding["evidence"];
    let commands: Vec<_> = evidence["commands"].as_array().unwrap().iter().flat_map(Value::as_str).collect();
    let folder = scratch.path(evidence["folder"].as_str().unwrap());
    let script = format!("passmap() {{ \"$0\" \"$@\"; }}\n{}", commands.join("\n"));
    Run::of(Command::new("bash").args(["-c", &script, env!("CARGO_BIN_EXE_passmap")]).current_dir(folder))
}

#[test]
fn hidden_flags_that_weaken_a_pass_are_blamed_on_it() {
    let scratch = with_baseline(&["--passes=licm,loop-unroll,inline"]);
    std::fs::remove_dir_all(scratch.path("base/cache")).unwrap();
    assert_no_finding(&check(&scratch, &[], 0));

    for (flag, alone, in_o3, function) in [
        ("-disable-licm-promotion", "licm", "licm", "accumulate"),
        ("-inline-threshold=0", "inline", "inline", "fill"),
        // -O3 has two unrollers, and the flag stops the first one too.
        ("-unroll-threshold=0", "loop-unroll", "loop-unroll-full", "scramble"),
    ] {
        let mut report = check(&scratch, &[&format!("--opt-flag={flag}")], 1);
        let regressions = report["regressions"].as_array_mut().unwrap();
        let is_of_o3 = |finding: &Value| finding["summary"].as_str().unwrap().starts_with("-O3");
        let whole = regressions.remove(regressions.iter().position(is_of_o3).expect(flag));
        blames(&report, alone, "instructions");
        assert_eq!([&whole["pass"], &whole["evidence"]["function"]], [in_o3, function]);

        let output = |finding: &Value| {
            repeat(&scratch, finding).exits(0);
            scratch.read("base/cache/candidate/candidate.ll")
        };
        let without_flag = serde_json::from_str(&whole.to_string().replace(flag, "")).unwrap();
        assert_ne!(output(&whole), output(&without_flag), "the witness of {flag} shows nothing");
    }
}

#[test]
fn a_rebuilt_plugin_is_named_for_each_way_of_going_wrong() {
    let scratch = Scratch::new();
    scratch.plugin(&fixture("check/strength.cpp"), "strength.o", &["-c"]);
    let rebuild = |version: u32| {
        scratch.write("version.c", format!("const int Version = {version};"));
        let link = ["-shared", "-fPIC", "strength.o", "version.c", "-o", "strength.so"];
        Run::of(Command::new("clang-19").args(link).current_dir(scratch.path(""))).exits(0);
    };
    rebuild(0);
    map(&scratch, "base", &["--plugin=./strength.so", "--passes=strength,instcombine"]);
    assert_no_finding(&check(&scratch, &["--only=strength"], 0));

    rebuild(1);
    let weaker = blames(&check(&scratch, &["--only=strength"], 1), "strength", "edits");
    assert!(weaker["details"][0].as_str().unwrap().contains("`blend`"), "{weaker:#}");
    let partner = check(&scratch, &["--only=instcombine", "--no-measure"], 0);
    assert_eq!(partner["improvements"][0]["summary"], "`instcombine` no longer conflicts with `strength`");
    assert_eq!(partner["improvements"][0]["pass"], "strength");
    rebuild(2);
    blames(&check(&scratch, &["--no-measure"], 1), "strength", "audit");
    rebuild(3);
    let crash = blames(&check(&scratch, &["--no-measure"], 1), "strength", "failure");
    assert!(repeat(&scratch, &crash).stderr.contains("Stack dump"));
    rebuild(4);
    let report = check(&scratch, &["--only=strength", "--reduce"], 1);
    blames(&report, "strength", "miscompile");
    assert_eq!(report["review"]["culprits"][0]["pass"], "strength", "{:#}", report["review"]);
    assert!(scratch.read("passmap-reduced/group-1.ll").contains("; RUN: opt"));
}

const EXPECTATIONS: &str = r#"
check:
  format: json
  expect:
    - name: licm still enables unswitching
      query: 'match ({name: "licm"})-[:enables]->({name: "simple-loop-unswitch"}) return 1'
    - { name: nothing crashes, query: failures, rows: none }
"#;

#[test]
fn expectations_limits_formats_and_accepting() {
    let scratch = Scratch::new();
    std::fs::copy(fixture("check/invariant-condition.ll"), scratch.path("loop.ll")).unwrap();
    let passes = "--passes=licm,simple-loop-unswitch<nontrivial>";
    scratch.passmap(&["map", "loop.ll", "--llvm=19", passes, "--no-measure", "-o", "base"]).exits(0);
    scratch.write("passmap.yaml", EXPECTATIONS);
    assert_eq!(check(&scratch, &[], 0)["expectations_met"].as_array().unwrap().len(), 2);

    let weak = "--opt-flag=-unswitch-threshold=0";
    let report = check(&scratch, &[weak, "--save=r.md", "--save=r.xml", "--save=r.html", "--save=r.txt"], 1);
    assert_eq!(report["expectations_failed"], json!(["licm still enables unswitching"]));
    let lost = report["regressions"].as_array().unwrap().iter().find(|it| it["category"] == "interaction");
    // The commands end in a diff of what the second pass did.
    assert_eq!(repeat(&scratch, lost.unwrap()).exits(1).stderr, "");
    for file in ["r.md", "r.xml", "r.txt"] {
        assert!(scratch.read(file).contains("`licm` no longer enables `simple-loop-unswitch`"), "{file}");
    }
    assert!(scratch.read("r.html").contains("no longer enables"));
    let failed = "import sys, xml.etree.ElementTree as xml\n\
                  print(len(xml.parse(sys.argv[1]).findall('testsuite/testcase/failure')))";
    assert_eq!(
        Run::of(Command::new("python3").args(["-c", failed]).arg(scratch.path("r.xml"))).stdout,
        "2\n"
    );

    scratch.write("passmap.yaml", "check:\n  passes:\n    licm: { interactions: off }\n");
    assert_ne!(check(&scratch, &[weak], 0)["changes"], json!([]));
    scratch.write("passmap.yaml", "");
    check(&scratch, &[weak, "--accept"], 0);
    assert_no_finding(&check(&scratch, &[], 0));
    assert_eq!(check(&scratch, &["--opt-flag="], 0)["improvements"][0]["category"], "interaction");
}

#[test]
fn a_step_that_loses_its_use_and_a_lost_feeds_edge_are_reported() {
    let scratch = Scratch::new();
    std::fs::copy(fixture("check/invariant-condition.ll"), scratch.path("loop.ll")).unwrap();
    let pipeline = "--pipeline=mine=licm,simple-loop-unswitch<nontrivial>";
    scratch
        .passmap(&["map", "loop.ll", "--llvm=19", pipeline, "--passes=none", "--no-measure", "-o", "base"])
        .exits(0);
    assert_no_finding(&check(&scratch, &[], 0));

    let weak = "--opt-flag=-unswitch-threshold=0";
    let summaries =
        |list: &Value| Vec::from_iter(list.as_array().unwrap().iter().map(|it| it["summary"].clone()));
    let lost = [
        "`simple-loop-unswitch` at 1 of `mine` has lost its use: 1 function needed it, and now none does",
        "`licm` at 0 of `mine` no longer feeds `simple-loop-unswitch` at 1",
    ];
    assert!(lost.iter().all(|it| summaries(&check(&scratch, &[weak], 0)["changes"]).contains(&json!(it))));
    scratch.write("passmap.yaml", "check:\n  limits: { steps: 0 }\n");
    let report = check(&scratch, &[weak], 1);
    assert_eq!(summaries(&report["regressions"]), lost);
    assert!(repeat(&scratch, &report["regressions"][1]).stdout.contains("br i1"));

    check(&scratch, &[weak, "--accept"], 0);
    assert!(
        summaries(&check(&scratch, &["--opt-flag="], 0)["improvements"])[0]
            .to_string()
            .contains("has gained a use")
    );
}

#[test]
fn two_llvm_versions_are_compared_but_two_experiments_are_not() {
    let scratch = with_baseline(&["--passes=gvn,tlshoist", "--no-measure"]);
    let report = check(&scratch, &["--llvm=22", "-o", "new"], 1);
    assert_eq!(report["regressions"][0]["summary"], "1 pass was removed: `tlshoist`");
    assert_eq!(report["passes"], json!(["gvn"]));
    assert_eq!(check(&scratch, &["new"], 1)["regressions"], report["regressions"]);

    map(&scratch, "other", &["--passes=gvn", "--no-measure", "--base=none"]);
    scratch.passmap(&["check", "base", "other"]).refuses(&["cannot be compared", "base pipeline"]);
    scratch.passmap(&["check", "base", "--only=gvm"]).refuses(&["did you mean `gvn`"]);
    scratch.passmap(&["check", "base", "-o", "base"]).refuses(&["--accept"]);
    scratch.write("work.c", "int main(void) { return 0; }");
    scratch.passmap(&["check", "base"]).refuses(&["another corpus", "has changed"]);
}

#[test]
fn faulty_settings_are_refused_before_any_work() {
    let scratch = Scratch::new();
    for (settings, words) in [
        ("check:\n  limit:\n    size: 1%", &["passmap.yaml:2", "did you mean `limits`"][..]),
        ("check:\n  limits:\n    size: 0.5", &["line 3", "a percentage such as 2%"]),
        ("check:\n  limits:\n    speed: 1%", &["line 3", "`instructions`"]),
        (
            "check:\n  expect:\n  - { name: a, query: 'match ()-[:block]->() return 1', rows: none }",
            &["mean `blocks`"],
        ),
        ("check:\n  expect:\n  - { name: a, query: enablers }", &["\"a\"", "$pass"]),
    ] {
        scratch.write("passmap.yaml", settings);
        scratch.passmap(&["check", "absent"]).refuses(words);
    }
}
