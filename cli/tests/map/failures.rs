use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::common::{Run, Scratch, fixture};
use crate::{assert_same, case, edges, items, make, name, pass, saved};

#[test]
fn a_plugins_failures_each_cost_one_result_and_a_rebuild_is_seen() {
    let scratch = Scratch::new();
    let plugin = scratch.plugin(&fixture("map/plugin/Unruly.cpp"), "unruly plugin.so", &[]);
    let input = case("repeated-sum.ll");
    let with = |passes| {
        make(
            &scratch,
            "out",
            &[&input, "--plugin", &plugin, "--passes", passes, "--timeout", "3", "--memory-limit", "900"],
        )
    };
    let map = with("crashes,hangs,hoards,corrupts,wavers,needs-twins,adds-slots,gvn,dce");
    let key = |f: &serde_json::Value| format!("{} after {}", name(&f["pass"]), name(&f["after"]));
    let failures: BTreeMap<_, _> =
        items(&map, "failures").iter().map(|failure| (key(failure), failure)).collect();
    let kinds: Vec<_> =
        failures.iter().map(|(key, failure)| (key.as_str(), failure["kind"].as_str().unwrap())).collect();
    let expected = [
        ("corrupts after ", "invalid_ir"),
        ("crashes after ", "crash"),
        ("hangs after ", "timeout"),
        ("hoards after ", "out_of_memory"),
        ("needs-twins after gvn", "crash"),
        ("wavers after ", "nondeterministic"),
    ];
    assert_eq!(kinds, expected);
    assert!(pass(&map, "crashes")["functions_changed"].is_null());
    assert!(edges(&map).contains("dce undoes adds-slots"));
    assert_eq!(pass(&map, "adds-slots")["idempotent"], false);

    let command = failures["crashes after "]["commands"][0].as_str().unwrap();
    let repeated = Run::of(Command::new("sh").args(["-c", command]).current_dir(scratch.path("out")));
    assert!(repeated.stderr.contains("it was bound to happen"), "{repeated:?}");

    assert_eq!(pass(&with("adds-slots,dce"), "adds-slots")["edit_kinds"]["inserted"], 1);
    let mut binary = fs::read(&plugin).unwrap();
    let count = binary.windows(7).position(|window| window == b"slots=1").unwrap() + 6;
    binary[count] = b'3';
    fs::write(&plugin, binary).unwrap();
    assert_eq!(pass(&with("adds-slots,dce"), "adds-slots")["edit_kinds"]["inserted"], 3);
}

#[test]
fn the_probe_survives_passes_that_abort_or_break_the_module() {
    let passes = "trigger-crash-function,function(trigger-verifier-error),gvn,early-cse";
    let scratch = Scratch::new();
    let map = make(&scratch, "out", &[&case("repeated-sum.ll"), "--passes", passes]);
    let kinds: Vec<_> = items(&map, "failures").iter().map(|failure| &failure["kind"]).collect();
    assert_eq!(kinds, ["crash", "invalid_ir"]);
    assert!(edges(&map).contains("gvn subsumes early-cse"));
}

#[test]
fn a_rebuilt_opt_gets_no_stale_result() {
    let scratch = Scratch::new();
    let changed = |flags: &str| {
        let opt = scratch.write("build/bin/opt", format!("#!/bin/sh\nexec opt-19 {flags} \"$@\"\n"));
        fs::set_permissions(opt, fs::Permissions::from_mode(0o755)).unwrap();
        let map = make(&scratch, "out", &[&case("repeated-sum.ll"), "--llvm", "build", "--passes", "gvn"]);
        pass(&map, "gvn")["functions_changed"].clone()
    };
    assert_eq!(changed(""), 1);
    assert_eq!(changed("-opt-bisect-limit=0"), 0);
}

#[test]
fn one_bad_module_does_not_stop_the_rest() {
    let scratch = Scratch::new();
    scratch.write("bad.ll", "define i32 @f() {\n  ret i32 %nothing\n}\n");
    let map = make(&scratch, "out", &["bad.ll", &case("repeated-sum.ll"), "--passes", "gvn,early-cse"]);
    assert_eq!(items(&map, "failures").len(), 1);
    assert_eq!(map["failures"][0]["kind"], "bad_input");
    assert!(edges(&map).contains("gvn subsumes early-cse"));
}

#[test]
fn a_killed_run_resumes_to_the_same_map() {
    let scratch = Scratch::new();
    let arguments = [&case(""), "--passes", "licm,simplifycfg,gvn,loop-rotate,instcombine"];
    let expected = make(&scratch, "whole", &arguments);
    for milliseconds in [150, 300, 450, 600, 900] {
        let mut command = scratch.command(
            &[&["map", "--no-measure", "--llvm=19", "--pipeline=none", "-o", "out"], &arguments[..]].concat(),
        );
        let mut run = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(milliseconds));
        run.kill().unwrap();
        run.wait().unwrap();
        if scratch.path("out/map.json").exists() {
            assert_same(&saved(&scratch, "out"), &expected);
        }
    }
    assert_same(&make(&scratch, "out", &arguments), &expected);
}
