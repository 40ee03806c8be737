//! The steps that a map shows as idle, against `opt -print-changed`.

mod common;

use std::collections::BTreeMap;
use std::process::Command;

use passmap_map::MapFolder;
use passmap_map::model::Step;
use rayon::prelude::*;

use common::{Run, Scratch, fixture};

/// For each module, SCC, function or loop, whether each run of a pass on it was printed as a change.
fn printed_runs(scratch: &Scratch, pass: &str) -> Vec<Vec<bool>> {
    let mut opt = Command::new("opt-19");
    opt.args(["-passes=default<O3>", "-disable-output", "-print-changed", &format!("-filter-passes={pass}")]);
    let log = Run::of(opt.arg(scratch.path("in.ll"))).exits(0).stderr;
    let mut runs = BTreeMap::<&str, Vec<bool>>::new();
    for banner in log.lines().filter_map(|line| line.strip_prefix("*** IR Dump After ")?.strip_suffix(" ***"))
    {
        let unit = banner.split_once(" on ").unwrap().1;
        match unit.strip_suffix(" omitted because no change") {
            Some(unit) => runs.entry(unit).or_default().push(false),
            None if unit.ends_with(" filtered out") => {}
            None => runs.entry(unit).or_default().push(true),
        }
    }
    runs.into_values().collect()
}

#[test]
fn a_step_is_idle_exactly_if_opt_prints_no_change() {
    let scratch = Scratch::new();
    let mut clang = Command::new("clang-19");
    clang
        .args(["-O3", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm"])
        .arg(fixture("trace/globals.c"));
    Run::of(clang.arg("-o").arg(scratch.path("in.ll"))).exits(0);
    let passes = "inferattrs,globaldce,tailcallelim,lower-atomic";
    scratch
        .passmap(&["map", "in.ll", "--llvm", "19", "--no-measure", "--pipeline", "none", "--passes", passes])
        .exits(0);
    let map = MapFolder::load(&scratch.path("passmap-out")).unwrap();

    let mut by_pass = BTreeMap::<&str, Vec<&Step>>::new();
    for step in &map.pipelines.iter().find(|pipeline| pipeline.name == "O3").unwrap().steps {
        by_pass.entry(step.text.split('<').next().unwrap()).or_default().push(step);
    }
    let by_position = by_pass.par_iter().filter_map(|(&pass, steps)| {
        let runs = printed_runs(&scratch, pass);
        let is_active: Vec<bool> = steps.iter().map(|step| !step.is_idle()).collect();
        if !runs.is_empty() && runs.iter().all(|runs| runs.len() == steps.len()) {
            let printed: Vec<bool> = (0..steps.len()).map(|at| runs.iter().any(|runs| runs[at])).collect();
            assert_eq!(is_active, printed, "{pass}");
            return Some(pass);
        }
        // Loops come and go, so their runs cannot be counted off. Loop adaptors run two passes unlisted.
        if !["loop-simplify", "lcssa"].contains(&pass) {
            assert_eq!(is_active.contains(&true), runs.concat().contains(&true), "{pass}");
        }
        None
    });
    let by_position: Vec<&str> = by_position.collect();
    for pass in ["inferattrs", "globaldce", "globalopt", "instcombine", "simplifycfg"] {
        assert!(by_position.contains(&pass) && by_pass[pass].iter().any(|step| !step.is_idle()), "{pass}");
    }

    let listed = scratch.passmap(&["query", "never-fire", "--format", "csv"]).exits(0).stdout;
    assert_eq!(listed, "pass,level,enablers\nlower-atomic,function,0\n");
}
