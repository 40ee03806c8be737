//! Maps that move, alone or with their project, and maps that older versions saved.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::Value;

use crate::assert_no_finding;
use crate::common::{Run, Scratch, fixture};

const PROJECT: &str = "it's mine";

fn run_in(scratch: &Scratch, folder: &str, arguments: &str) -> Run {
    let arguments: Vec<&str> = arguments.split(' ').collect();
    Run::of(scratch.command(&arguments).current_dir(scratch.path(folder)))
}

fn saved(scratch: &Scratch, folder: &str) -> Value {
    serde_json::from_str(&scratch.read(&format!("{folder}/map.json"))).unwrap()
}

fn rename(scratch: &Scratch, from: &str, to: &str) {
    fs::create_dir_all(scratch.path(to).parent().unwrap()).unwrap();
    fs::rename(scratch.path(from), scratch.path(to)).unwrap();
}

/// A project with its own `opt` and plugin, a witness, and a failure of each stage.
fn project() -> (Scratch, &'static str) {
    let scratch = Scratch::new();
    let write = |name: &str, text: &str| scratch.write(&format!("{PROJECT}/{name}"), text);
    write("src/sum.c", "int main(int n, char **v) { return (n + 1) * (n + 1) != 4; }");
    write("src/crash.c", "int main(void) { __builtin_trap(); }");
    write("src/prose.ll", "not IR");
    write("Careless.cpp", &fs::read_to_string(fixture("extract/Careless.cpp")).unwrap());
    let opt = write("llvm/bin/opt", "#!/bin/sh\nexec opt-19 \"$@\"\n");
    fs::set_permissions(opt, fs::Permissions::from_mode(0o755)).unwrap();
    write(
        "plugin.c",
        "static void enrol(void *builder) {}\n\
         struct info { unsigned api; const char *name, *version; void (*enrol)(void *); };\n\
         struct info llvmGetPassPluginInfo(void) { return (struct info){1, \"idle\", \"1\", enrol}; }",
    );
    let build = ["-shared", "-fPIC", "plugin.c", "-o", "plugin.so"];
    Run::of(Command::new("clang-19").args(build).current_dir(scratch.path(PROJECT))).exits(0);
    (
        scratch,
        "map src --llvm llvm --plugin plugin.so --source Careless.cpp --passes gvn,early-cse --no-trace",
    )
}

#[test]
fn a_map_moves_with_its_project_or_alone() {
    let (scratch, map) = project();
    run_in(&scratch, PROJECT, &format!("{map} --shard 1/1 -o shards/first")).exits(0);
    rename(&scratch, PROJECT, "a/moved");
    run_in(&scratch, "a/moved", "merge shards/first -o base").exits(0);
    let root = scratch.path("").file_name().unwrap().to_owned();
    let mut grep = Command::new("grep");
    grep.args(["-rlF", "--exclude-dir=cache", "-e", "/usr/lib", "-e"]).arg(root).args(["base", "shards"]);
    assert_eq!(Run::of(grep.current_dir(scratch.path("a/moved"))).exits(1).stdout, "");

    rename(&scratch, "a/moved", PROJECT);
    let base = format!("{PROJECT}/base");
    let before = saved(&scratch, &base);
    assert_eq!(before["provenance"]["inputs"][0], "../src");
    assert_eq!(before["provenance"]["toolchain"]["opt"], "../llvm/bin/opt");
    let repeat = |item: &Value| {
        let commands: Vec<_> = item["commands"].as_array().unwrap().iter().flat_map(Value::as_str).collect();
        let script = format!("passmap() {{ \"$0\" \"$@\" || [ $? = 1 ]; }}\n{}", commands.join("\n"));
        let mut shell = Command::new("sh");
        shell.args(["-ec", &script, env!("CARGO_BIN_EXE_passmap")]).env("TMPDIR", scratch.path(""));
        Run::of(shell.current_dir(scratch.path(&base)))
    };
    let failure = |program: &str| {
        before["failures"].as_array().unwrap().iter().find(|failure| failure["program"] == program).unwrap()
    };
    repeat(&before["witnesses"][0]).exits(0);
    assert!(repeat(failure("prose")).stderr.contains("expected top-level entity"));
    assert!(repeat(failure("crash")).exits(0).stdout.starts_with("exit status 13"));

    let accepted = scratch.passmap(&["check", &base, "--accept", "--format=json"]).exits(0);
    assert_no_finding(&accepted.json());
    assert!(!accepted.stderr.contains("gone"), "{accepted:?}");
    let after = saved(&scratch, &base);
    for key in ["provenance", "witnesses", "failures"] {
        assert_eq!(after[key], before[key]);
    }

    rename(&scratch, &base, "alone");
    scratch.passmap(&["report", "--map", "alone"]).exits(0);
    scratch.passmap(&["query", "--map", "alone", "failures"]).exits(0);
    scratch.passmap(&["check", "alone"]).refuses(&["plugin.so does not exist", "--plugin"]);
    let plugin = format!("--plugin={PROJECT}/plugin.so");
    scratch.passmap(&["check", "alone", &plugin]).refuses(&["src does not exist", "--input"]);
    let from_project = run_in(&scratch, PROJECT, "check ../alone --no-measure --format=json").exits(0);
    assert!(from_project.stderr.contains("./src is taken for it"), "{from_project:?}");
}

#[test]
fn an_old_map_checks_but_for_its_counts() {
    let scratch = Scratch::new();
    scratch.passmap(&["merge", fixture("map/saved/shard-1.json").to_str().unwrap(), "-o", "merged"]).exits(0);
    assert_eq!(saved(&scratch, "merged")["provenance"]["counter"], "cachegrind");

    let source = scratch.write("a.c", "int main(void) { return 0; }");
    let map =
        |folder| scratch.passmap(&["map", "a.c", "--llvm=19", "--passes=gvn", "--shard=1/2", "-o", folder]);
    assert!(map("old").exits(0).stderr.contains("no output to check in a:"));
    let mut old = saved(&scratch, "old");
    old["provenance"]["counter"] = "cachegrind".into();
    old["provenance"]["inputs"][0] = source.to_str().into();
    old["provenance"]["toolchain"]["opt"] = "/usr/lib/llvm-19/bin/opt".into();
    old["programs"][0]["o3"]["instructions"] = 1.into();
    scratch.write("old/map.json", old.to_string());
    let report = scratch.passmap(&["check", "old", "--format=json"]).exits(0).json();
    assert_no_finding(&report);
    assert!(report["notes"].to_string().contains("the baseline's counter is `cachegrind`"), "{report:#}");

    let mut shard: Value = serde_json::from_str(&scratch.read("old/shard.json")).unwrap();
    shard["evidence"]["identity"].as_object_mut().unwrap().remove("how passmap counts instructions").unwrap();
    shard["evidence"]["provenance"]["shard"] = "2/2".into();
    scratch.write("older.json", shard.to_string());
    scratch.passmap(&["merge", "older.json", "old"]).refuses(&["how passmap counts instructions"]);
}
