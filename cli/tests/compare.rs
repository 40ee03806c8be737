//! `passmap compare`, on the real LLVM and Valgrind.

mod common;

use std::process::Command;

use common::{Run, Scratch, fixture};

/// A scratch folder with the sources of the built-in corpus in `corpus`.
fn with_corpus() -> Scratch {
    let scratch = Scratch::new();
    scratch.passmap(&["corpus", "corpus"]).exits(0);
    scratch
}

fn compare(scratch: &Scratch, arguments: &str) -> Run {
    scratch.passmap(&["compare", "--llvm", "19"].into_iter().chain(arguments.split(' ')).collect::<Vec<_>>())
}

#[test]
fn unchanged_files_and_the_largest_changes_are_reported() {
    let scratch = Scratch::new();
    scratch.write("in/dead.ll", "define i32 @f(i32 %x) {\n  %unused = add i32 %x, 1\n  ret i32 %x\n}\n");
    scratch.write("in/tight.ll", "define i32 @g(i32 %x) {\n  ret i32 %x\n}\n");
    scratch.write("in/prose.ll", "not IR");
    let run = compare(&scratch, "none dce in --format json").exits(1);
    let json = run.json();
    assert_eq!([&json["unchanged"], &json["total"], &json["distance"]], [1, 2, 1]);
    assert_eq!(json["largest"][0]["function"], "f");
    assert!(json["geomean"].is_null() && json["programs"][0]["speedup"].is_null());
    assert_eq!(json["programs"][0]["not_measured"], "it has no `main`");
    assert!(run.stderr.contains("prose.ll is not valid LLVM IR"));

    let same = compare(&scratch, "dce adce in --no-measure").exits(0);
    assert!(same.stdout.contains("2 of 2 files unchanged; distance 0"), "{}", same.stdout);
}

#[test]
fn mistakes_are_refused() {
    let scratch = Scratch::new();
    scratch.write("prose.ll", "not IR");
    compare(&scratch, "licm lcim").refuses(&["lcim", "licm"]);
    compare(&scratch, "dce dce prose.ll").refuses(&["prose.ll is not valid LLVM IR"]);
    compare(&scratch, "dce dce --candidate-opt-flag=-no-such-flag").refuses(&["candidate", "no-such-flag"]);
    compare(&scratch, "dce dce --no-measure --analysis memorysa").refuses(&["memoryssa"]);
}

#[test]
fn taking_alias_analysis_away_shows_in_all_three_views() {
    let scratch = with_corpus();
    let study = "O3 O3 corpus/aliasing.c --candidate-opt-flag=-aa-pipeline= --cache cache";
    let json = compare(&scratch, &format!("{study} --format json --html page.html --curve curve.svg"))
        .exits(1)
        .json();
    let named = |list: &serde_json::Value, name: &str| {
        list.as_array().unwrap().iter().find(|p| p["name"] == name).cloned()
    };
    assert!(named(&json["dependents"]["passes"], "gvn").is_some());
    assert!(named(&json["dependents"]["passes"], "reassociate").is_none());
    let licm = named(&json["passes"], "licm").unwrap();
    assert!(licm["candidate"].as_u64() < licm["baseline"].as_u64());
    let program = &json["programs"][0];
    let ratio = program["baseline"].as_f64().unwrap() / program["candidate"].as_f64().unwrap();
    assert!(ratio < 0.9 && (json["geomean"].as_f64().unwrap() - ratio).abs() < 1e-9);
    assert!(scratch.read("page.html").contains("hoisted") && scratch.read("curve.svg").contains("aliasing"));

    let text = compare(&scratch, study).exits(1).stdout;
    assert!(text.contains("fewer instructions hoisted") && text.contains("1 slowed"), "{text}");
}

#[test]
fn counts_do_not_depend_on_the_folder_the_environment_or_the_back_end() {
    let counts = |folder: &str, variables: &[(&str, String)], more: &[&str]| {
        let scratch = with_corpus();
        scratch.write(&format!("{folder}/.valgrindrc"), "--no-such-option");
        let [c, cxx] = ["corpus/strings.c", "corpus/exceptions.cpp"].map(|name| scratch.path(name));
        let mut command =
            scratch.command(&["compare", "none", "O2", "--llvm=19", "--counter=cachegrind", "--format=json"]);
        command.args(more).args([c, cxx]).current_dir(scratch.path(folder)).envs(variables.iter().cloned());
        let json = Run::of(command.env("TMPDIR", scratch.path(folder)).env("HOME", scratch.path(folder)))
            .exits(1)
            .json();
        [0, 1].map(|index| {
            ["baseline", "candidate"].map(|side| json["programs"][index][side].as_u64().unwrap())
        })
    };
    let variables = [
        ("PADDING", "x".repeat(5000)),
        ("LD_LIBRARY_PATH", "/none".into()),
        ("VALGRIND_OPTS", "--bad".into()),
    ];
    assert_eq!(
        counts("a", &[], &[]),
        counts("a much/longer/path with spaces", &variables, &["--backend=opt", "-j1"])
    );
}

#[test]
fn two_toolchains_are_compared() {
    let json =
        compare(&with_corpus(), "gvn gvn corpus/tree.c --candidate-llvm 22 --format json").exits(1).json();
    assert!(json["candidate"]["llvm"].as_str().unwrap().starts_with("22."));
    assert!((0.5..2.0).contains(&json["geomean"].as_f64().unwrap()));
}

#[test]
fn a_plugin_that_breaks_programs_is_caught() {
    let scratch = with_corpus();
    scratch.plugin(&fixture("compare/wrong.cpp"), "wrong.so", &[]);
    let json = compare(&scratch, "none wrong corpus/matmul.c --candidate-plugin wrong.so --format json")
        .exits(1)
        .json();
    let failure = &json["failures"][0];
    assert_eq!([&failure["kind"], &failure["side"]], ["miscompile", "candidate"]);
    assert!(json["geomean"].is_null() && json["programs"][0]["speedup"].is_null());

    let commands: Vec<&str> =
        failure["commands"].as_array().unwrap().iter().filter_map(|c| c.as_str()).collect();
    let repeated =
        Run::of(Command::new("sh").args(["-ec", &commands.join("\n")]).env("TMPDIR", scratch.path("")));
    assert!(repeated.exits(1).stdout.contains("< c7264352"));

    let arguments = "map corpus/idioms.c --llvm 19 --plugin wrong.so --passes wrong,inline";
    let run = scratch.passmap(&arguments.split(' ').collect::<Vec<_>>());
    assert!(run.stdout.contains("wrong caused a miscompile"), "{run:?}");
    let map: serde_json::Value = serde_json::from_str(&scratch.read("passmap-out/map.json")).unwrap();
    assert_eq!([&map["failures"][0]["kind"], &map["failures"][0]["pass"]], ["miscompile", "function:wrong"]);
    let pass = |id: &str| map["passes"].as_array().unwrap().iter().find(|pass| pass["id"] == id).unwrap();
    assert!(pass("function:wrong")["speedup"].is_null());
    assert!(
        pass("cgscc:inline")["speedup"].is_f64() && pass("cgscc:inline")["ablation"].as_f64() > Some(1.05)
    );

    let from_map = "inline inline corpus/matmul.c --no-measure --analysis aa --map passmap-out --format json";
    assert_eq!(compare(&scratch, from_map).exits(0).json()["dependents"]["passes"][0]["name"], "inline");
}
