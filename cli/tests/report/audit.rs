//! The audit's witnesses and counts, on real passes.

use std::process::Command;

use passmap_map::MapFolder;
use passmap_map::model::AuditKind;

use crate::common::{Scratch, fixture};

const SMALL: &str = "define i32 @small(i32 %x) {\n  %y = add i32 %x, 0\n  ret i32 %y\n}\n";

/// adce removes a branch from `folds`, and only a value from the others.
const BRANCHES: &str = "
define i32 @folds(i32 %x) {
  %zero = icmp eq i32 %x, 0
  br i1 %zero, label %a, label %b
a:
  br label %b
b:
  ret i32 %x
}
define void @also_keeps(i32 %x) {
  %dead = add i32 %x, %x
  ret void
}
define i32 @keeps(i32 %x) {
  %dead = mul i32 %x, %x
  ret i32 %x
}
";

#[test]
fn plain_opt_repeats_each_finding_about_code_after_a_merge() {
    let scratch = Scratch::new();
    let plugin = scratch.plugin(&fixture("extract/Careless.cpp"), "careless.so", &[]);
    scratch.write("in/a.ll", format!("{BRANCHES}{SMALL}"));
    scratch.write("in/b.ll", SMALL);
    let map = |folder: &str, extra: &[&str]| {
        let common =
            ["map", "in", "--llvm", "19", "--no-measure", "--no-trace", "--base", "none", "-o", folder];
        let passes = ["--plugin", &plugin, "--passes", "split-silently,timid,adce"];
        scratch.passmap(&[&common[..], &passes, extra].concat()).exits(0);
    };
    map("single", &[]);
    map("1", &["--shard", "1/2"]);
    map("2", &["--shard", "2/2"]);
    scratch.passmap(&["merge", "2", "1", "-o", "merged"]).exits(0);
    let [single, merged] = ["single", "merged"].map(|folder| MapFolder::load(&scratch.path(folder)).unwrap());
    assert_eq!(merged.audit_witnesses, single.audit_witnesses);

    let repeat = |found: &passmap_map::model::AuditWitness| {
        let script = &found.witness.commands[0];
        let output =
            Command::new("sh").args(["-c", script]).current_dir(scratch.path("merged")).output().unwrap();
        let module = scratch.read(&format!("merged/{}", found.witness.file));
        assert_eq!(module.matches("define ").count(), 1, "{module}");
        let blocks = scratch.read("merged/after.ll").matches("; preds").count();
        (found.kind, found.pass.clone(), String::from_utf8(output.stdout).unwrap().lines().count(), blocks)
    };
    // The lines that `grep` prints are the times that the analysis was computed.
    assert_eq!(
        Vec::from_iter(merged.audit_witnesses.iter().map(repeat)),
        [
            (AuditKind::FalsePreserve, "function:split-silently".to_owned(), 1, 1),
            (AuditKind::CouldPreserve, "function:timid".to_owned(), 2, 0),
        ]
    );
}

#[test]
fn an_analysis_that_is_kept_only_at_times_has_both_counts() {
    let scratch = Scratch::new();
    scratch.write("a.ll", BRANCHES);
    let options = ["--llvm", "19", "--no-measure", "--no-trace", "--base", "none", "--passes", "adce"];
    scratch.passmap(&[&["map", "a.ll"][..], &options].concat()).exits(0);
    let map = MapFolder::load(&scratch.path("passmap-out")).unwrap();
    let loops = map.survivals.iter().find(|survival| survival.analysis == "function-analysis:loops").unwrap();
    assert_eq!((loops.preserved, loops.invalidated), (2, 1));
    assert!(
        scratch.read(crate::PAGE).contains("adce invalidates loops: observed; in 1 of 3 watched functions.")
    );
}
