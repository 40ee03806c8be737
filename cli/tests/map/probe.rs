//! What the probe gets right that plain text cannot, and how it is found, compiled and lost.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::common::{Run, Scratch, fixture};
use crate::{case, edges, items, make, name, pass, saved};

const FILL: &str = "define void @fill(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store i32 %i, ptr %p
  %next = add nuw nsw i32 %i, 1
  %more = icmp ult i32 %next, 10
  br i1 %more, label %loop, label %exit
exit:
  ret void
}";

fn program(name: &str) -> String {
    fixture("map/programs").join(name).display().to_string()
}

fn script(scratch: &Scratch, name: &str, body: &str) -> String {
    let path = scratch.write(name, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path.display().to_string()
}

fn measured(scratch: &Scratch, arguments: &[&str]) -> Value {
    scratch
        .passmap(&[&["map", "--llvm", "19", "--pipeline", "none", "-o", "out"], arguments].concat())
        .exits(0);
    saved(scratch, "out")
}

/// What `doctor` says of the probe.
fn state(scratch: &Scratch, llvm: &str, compiler: &str) -> Value {
    let checks =
        Run::of(scratch.command(&["doctor", "--llvm", llvm, "--format=json"]).env("CXX", compiler)).json();
    checks.as_array().unwrap().iter().find(|check| check["name"] == "probe").unwrap().clone()
}

/// The processes whose command lines have this word.
fn processes(word: &str) -> Vec<String> {
    Run::of(Command::new("pgrep").args(["-f", "--", word])).stdout.lines().map(str::to_owned).collect()
}

fn wait_until(what: &str, holds: impl Fn() -> bool) {
    assert!(
        (0..1200).any(|_| holds() || {
            std::thread::sleep(Duration::from_millis(50));
            false
        }),
        "{what}"
    );
}

#[test]
fn a_constant_expression_that_is_rewritten_in_place_is_seen() {
    let map = make(&Scratch::new(), "out", &[&program("tab.c"), "--passes", "globalopt,constmerge"]);
    assert!(edges(&map).contains("globalopt enables constmerge"));
}

#[test]
fn a_flag_that_adds_passes_to_o3_counts() {
    let arguments = [
        "compare",
        "O3",
        "O3",
        &program("mm.c"),
        "--llvm=19",
        "--candidate-opt-flag=-polly",
        "--format=json",
    ];
    let run = Scratch::new().passmap(&arguments);
    let speedup = run.json()["programs"][0]["speedup"].as_f64().unwrap();
    assert!((1.9..2.05).contains(&speedup) && !run.stderr.contains("starts `opt`"), "{speedup} {run:?}");
}

#[test]
fn an_ablation_is_of_the_real_o3() {
    for backend in ["auto", "opt"] {
        let map = measured(
            &Scratch::new(),
            &[&program("o3-threshold-run.c"), "--passes=inline", "--backend", backend],
        );
        assert_eq!(
            format!("{:.3}", pass(&map, "inline")["ablation"].as_f64().unwrap()),
            "1.059",
            "{backend}"
        );
    }
}

#[test]
fn two_copies_of_a_pipeline_keep_their_positions() {
    let arguments = [
        "trace",
        "O3",
        &fixture("ordering/store-then-test.c").display().to_string(),
        "--candidate=O3,O3",
        "--llvm=19",
        "--format=json",
    ];
    let contrast = Scratch::new().passmap(&arguments).exits(1).json();
    assert_eq!(contrast["divergences"][0]["first"]["candidate_position"], 164);
}

#[test]
fn any_target_and_any_flag_of_opt_get_the_probe() {
    let scratch = Scratch::new();
    let kernel = "target triple = \"amdgcn-amd-amdhsa\"
        define amdgpu_kernel void @k(ptr addrspace(1) %out) {
          %slot = alloca i32, addrspace(5)
          %flat = addrspacecast ptr addrspace(1) %out to ptr
          store i32 1, ptr %flat
          ret void
        }";
    scratch.write("gpu.ll", kernel);
    let map = make(&scratch, "gpu", &["gpu.ll", "--base=none", "--passes=infer-address-spaces,dce"]);
    assert_eq!(
        (&pass(&map, "infer-address-spaces")["functions_changed"], &map["fallbacks"]),
        (&json!(1), &Value::Null)
    );

    let trace = scratch.passmap(&["trace", "O3", "gpu.ll", "--llvm=19", "--format=json"]).exits(0).json();
    let of_target = items(&trace, "steps").iter().find(|step| step["pass"] == "InferAddressSpacesPass");
    assert_eq!((&of_target.unwrap()["listed"], &trace["length"]), (&json!(false), &json!(110)));

    let twice = "define i32 @f(ptr noalias %p, ptr noalias %q) {
          store i32 1, ptr %p
          store i32 2, ptr %q
          %v = load i32, ptr %p
          ret i32 %v
        }";
    scratch.write("alias.ll", twice);
    for (analyses, changed) in [("basic-aa", 1), ("tbaa", 0)] {
        let map = make(
            &scratch,
            analyses,
            &["alias.ll", "--passes=gvn", &format!("--opt-flag=-aa-pipeline={analyses}")],
        );
        assert_eq!(
            (&pass(&map, "gvn")["functions_changed"], &map["fallbacks"]),
            (&json!(changed), &Value::Null)
        );
    }
}

#[test]
fn the_record_tells_which_twin_stayed() {
    let scratch = Scratch::new();
    // Whichever of two twins goes, the text that is left is the same.
    scratch.write(
        "in.ll",
        "define void @f(ptr %p, i32 %v) { store i32 %v, ptr %p store i32 %v, ptr %p ret void }",
    );
    let deleted = |pass: &str| {
        let text = scratch.passmap(&["trace", pass, "in.ll", "--llvm=19", "--diff"]).exits(0).stdout;
        Vec::from_iter(
            text.lines().filter(|line| line.contains("store i32")).map(|line| line.starts_with('-')),
        )
    };
    assert_eq!(deleted("dse"), [true, false]);
    assert_eq!(deleted("newgvn"), [false, true]);
}

#[test]
fn a_plugin_is_audited_named_and_ablated() {
    let scratch = Scratch::new();
    let plugin = scratch.plugin(&fixture("map/plugin/Sly.cpp"), "sly.so", &[]);
    scratch.write("fill.ll", FILL);
    let passes = "stale-trees,stale-memory,stale-count,stale-odds,stale-frequency,truthful,gvn";
    let map = make(&scratch, "audit", &["fill.ll", "--no-trace", "--plugin", &plugin, "--passes", passes]);
    let stale = items(&map, "audit").iter().filter(|finding| finding["kind"] == "false_preserve");
    assert_eq!(
        Vec::from_iter(stale.map(|finding| format!(
            "{} {}",
            name(&finding["pass"]),
            name(&finding["analysis"])
        ))),
        [
            "stale-trees domtree",
            "stale-trees postdomtree",
            "stale-trees loops",
            "stale-memory memoryssa",
            "stale-count scalar-evolution",
            "stale-odds branch-prob",
            "stale-frequency block-freq"
        ]
    );
    assert_eq!(map["fallbacks"], Value::Null);
    let count = items(&map, "audit_witnesses")
        .iter()
        .find(|it| it["analysis"] == "function-analysis:scalar-evolution")
        .unwrap();
    let command = count["witness"]["commands"][0].as_str().unwrap();
    let shown =
        Run::of(Command::new("sh").args(["-c", command]).current_dir(scratch.path("audit"))).exits(1).stdout;
    assert!(
        shown.contains("< Loop %loop: backedge-taken count is i32 9")
            && shown.contains("> Loop %loop: backedge-taken count is i32 19"),
        "{shown}"
    );

    scratch.write("spin.c", "volatile int v; int main(void) { for (int i = 0; i < 500000; i++) v = i; }");
    let map = measured(&scratch, &["spin.c", "--plugin", &plugin, "--passes=drop-volatile,sroa"]);
    assert_eq!(items(&map, "failures"), &[] as &[Value]);
    assert!(pass(&map, "drop-volatile")["ablation"].as_f64().unwrap() > 2.0);
    assert!(pass(&map, "sroa")["ablation"].is_f64());
    assert_eq!(items(&map, "passes").iter().filter(|it| it.to_string().contains("olatile")).count(), 1);
    let o3 = items(&map, "pipelines").iter().find(|it| it["name"] == "O3").unwrap();
    let step = items(o3, "steps").iter().find(|step| step["pass"] == "function:drop-volatile").unwrap();
    assert_eq!(step["functions_changed"], 1);
    let header =
        scratch.passmap(&["trace", "O3", "spin.c", "--llvm=19", "--plugin", &plugin]).exits(0).stdout;
    assert!(header.lines().next().unwrap().contains("sly.so") && header.contains("DropVolatile"), "{header}");
}

#[test]
fn a_rebuilt_opt_never_gets_an_old_probe() {
    let scratch = Scratch::new();
    let packaged = state(&scratch, "19", "");
    let mut binary = fs::read("/usr/lib/llvm-19/bin/opt").unwrap();
    let opt = scratch.write("build/bin/opt", &binary);
    fs::set_permissions(&opt, fs::Permissions::from_mode(0o755)).unwrap();
    // This compiler shows what it is given, and fails.
    let compiler = script(&scratch, "cxx", "echo \"error: $*\" | cut -d' ' -f1-7 >&2; exit 1");
    assert_eq!((&state(&scratch, "build", &compiler), &packaged["usable"]), (&packaged, &json!(true)));

    binary.push(0);
    fs::write(&opt, binary).unwrap();
    let detail = || state(&scratch, "build", &compiler)["detail"].as_str().unwrap().to_owned();
    assert!(detail().contains("apt install llvm-19-dev"), "{}", detail());
    scratch.write(
        "build/CMakeCache.txt",
        "LLVM_SOURCE_DIR:STATIC=/usr/lib/llvm-19\r\nLLVM_ENABLE_RTTI:BOOL=OFF\r\n",
    );
    assert!(
        detail().contains("-I/usr/lib/llvm-19/include") && detail().contains("-fno-rtti"),
        "{}",
        detail()
    );
    symlink("/usr/lib/llvm-19/bin/llvm-config", scratch.path("build/bin/llvm-config")).unwrap();
    assert!(
        detail().contains("could not compile the probe") && !detail().contains("-fno-rtti"),
        "{}",
        detail()
    );
}

#[test]
fn a_newer_llvm_gets_a_warning_and_a_reason_for_what_it_lacks() {
    let scratch = Scratch::new();
    let newer = r#"case "$*" in --version) echo "LLVM version 23.0.0git";; *"<Oz>"*) echo "$0: invalid level" >&2; exit 1;;
                   *) exec opt-22 "$@";; esac"#;
    script(&scratch, "main/bin/opt", newer);
    let run = |pipeline| scratch.passmap(&["trace", pipeline, &case("repeated-sum.ll"), "--llvm=main"]);
    assert_eq!(run("O2").exits(0).stderr.matches("newer than the versions").count(), 1);
    run("Oz").refuses(&["has no `Oz` pipeline", "use O2"]);
}

#[test]
fn a_kill_leaves_no_process_and_changes_no_result() {
    let scratch = Scratch::new();
    // No other test has this flag, so it tells this test's processes.
    let flag = format!("-unroll-max-iteration-count-to-analyze={}", std::process::id());
    let start = |folder| {
        let arguments =
            ["map", "--llvm=19", "--no-measure", "--no-trace", "--passes=gvn,instcombine,licm,inline"];
        let mut command = scratch.command(&[&arguments[..], &["-o", folder, "--opt-flag", &flag]].concat());
        command.arg(fixture("../../corpus/lexer.c")).arg(fixture("../../corpus/tree.c"));
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    };
    let workers = || processes(&format!("{flag} .*-passmap-serve"));
    let mut whole = start("whole");
    assert!(whole.wait().unwrap().success());

    let mut hit = start("hit");
    wait_until("no worker forked", || workers().len() > 4);
    Command::new("kill").arg("-9").args(workers().last()).status().unwrap();
    assert!(hit.wait().unwrap().success());
    assert_eq!(saved(&scratch, "hit")["interactions"], saved(&scratch, "whole")["interactions"]);

    let mut killed = start("killed");
    wait_until("no worker forked", || workers().len() > 4);
    // A process that is stopped stands for one that hangs.
    Command::new("kill").arg("-STOP").args(workers().last()).status().unwrap();
    killed.kill().unwrap();
    killed.wait().unwrap();
    wait_until("a process was left", || workers().is_empty());
}
