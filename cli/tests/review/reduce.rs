//! Reduced tests, run as lit would run them.

use std::process::Command;

use crate::common::{Run, Scratch};
use crate::{items, passmap, planted, review, with_work};

/// Each RUN line passes, and the candidate's checks fail on what the baseline's `opt` prints. Returns the IR's lines.
#[track_caller]
fn tells_the_sides_apart(scratch: &Scratch, file: &str) -> usize {
    let text = scratch.read(file);
    let run = |line: &str| {
        let path = format!("/usr/lib/llvm-19/bin:{}", std::env::var("PATH").unwrap());
        let mut shell = Command::new("bash");
        shell.args(["-o", "pipefail", "-c", &line.replace("%s", file)]).env("PATH", path);
        Run::of(shell.current_dir(scratch.path("")))
    };
    let [candidate, baseline] = Vec::from_iter(text.lines().filter_map(|it| it.strip_prefix("; RUN: ")))[..]
    else {
        panic!("{text}")
    };
    run(candidate).exits(0);
    run(baseline).exits(0);
    run(&baseline.replace(" --check-prefix=BASELINE", "")).exits(1);
    text.lines().filter(|line| !line.is_empty() && !line.starts_with(';')).count()
}

#[test]
fn a_group_and_a_regression_become_small_tests() {
    let scratch = with_work();
    let json = review(
        &scratch,
        &format!("work.c {} --reduce --group 1 --function sum -o tests", planted("drop-flag")),
    );
    assert_eq!(json["groups"][0]["test"], "tests/group-1.ll");
    let regression = items(&json, "regressions").iter().find(|it| it["function"] == "sum").unwrap();
    assert!(tells_the_sides_apart(&scratch, "tests/group-1.ll") < 20);
    assert!(tells_the_sides_apart(&scratch, regression["test"].as_str().unwrap()) < 40);
}

#[test]
fn a_trace_reduces_to_the_one_pass_that_diverges() {
    let scratch = Scratch::new();
    let source = crate::fixture("trace/loops.c");
    let trace = format!("trace O3 {} --llvm 19 --function count --reduce", source.display());
    passmap(&scratch, &trace).refuses(&["--reduce needs a candidate"]);
    passmap(&scratch, &format!("{trace} --candidate-opt-flag=-disable-licm-promotion")).exits(1);
    assert!(tells_the_sides_apart(&scratch, "passmap-reduced/1-count.ll") < 30);
    assert!(scratch.read("passmap-reduced/1-count.ll").lines().next().unwrap().contains("(licm"));
}
