//! Estimates, budgets, shards and resuming.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use crate::common::{Run, Scratch, fixture};
use crate::{column, compare, measured, passmap};

/// Logs each of its runs, and then waits for as long as a file exists.
fn waiting_program(scratch: &Scratch, name: &str) {
    let [log, hold] = ["log", "hold"].map(|end| scratch.path(&format!("{name}.{end}")).display().to_string());
    scratch.write(
        &format!("in/{name}.c"),
        format!(
            r#"#include <stdio.h>
            #include <unistd.h>
            int main(void) {{
              FILE *log = fopen("{log}", "a");
              fputc('.', log), fclose(log);
              while (access("{hold}", F_OK) == 0) usleep(10000);
              puts("{name}");
            }}"#
        ),
    );
}

fn without_times(mut comparison: Value) -> Value {
    for program in comparison["programs"].as_array_mut().unwrap() {
        for key in ["baseline_cost", "candidate_cost", "payback"] {
            program[key].take();
        }
    }
    comparison
}

#[test]
fn a_killed_comparison_goes_on_without_running_anything_again() {
    let scratch = Scratch::new();
    // The larger goes first.
    waiting_program(&scratch, "first-and-larger");
    waiting_program(&scratch, "second");
    scratch.write("second.hold", "");
    let arguments =
        ["compare", "none", "O2", "in", "--llvm", "19", "--counter", "blocks", "-j1", "--format", "json"];
    let mut child = scratch.command(&arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !scratch.path("second.log").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(20));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    std::fs::remove_file(scratch.path("second.hold")).unwrap();
    let runs = || scratch.read("first-and-larger.log").len();
    assert_eq!(runs(), 3);
    assert_eq!(measured(&scratch.passmap(&arguments).exits(1).json()), ["first-and-larger", "second"]);
    assert_eq!(runs(), 3);
    // Once it is finished, only the baseline is kept, with the unoptimised run.
    scratch.passmap(&arguments).exits(1);
    assert_eq!(runs(), 4);
}

#[test]
fn a_budget_cuts_a_long_program_short_and_says_so() {
    let scratch = Scratch::new();
    waiting_program(&scratch, "short");
    waiting_program(&scratch, "endless");
    // What is cached needs no time, so the result does not depend on the machine's speed.
    compare(&scratch, "none O2 in --only short --cache cache").exits(1);
    scratch.write("endless.hold", "");
    let json = compare(&scratch, "none O2 in --budget 20s --cache cache -j2").exits(1).json();
    assert_eq!(
        (measured(&json), &json["not_covered"], &json["failures"]),
        (vec!["short"], &json!(["endless"]), &json!([]))
    );
    assert!(json["caveats"][0].as_str().unwrap().contains("covered 1 of 2 programs"));
}

#[test]
fn a_map_within_a_budget_says_what_it_covers_and_can_be_checked() {
    let scratch = Scratch::new();
    let run = passmap(&scratch, "map --llvm 19 --passes sroa --no-trace --no-measure --budget 1s").exits(0);
    assert!(run.stderr.contains("the budget covers 1 of 24 programs"), "{}", run.stderr);
    passmap(&scratch, "check passmap-out").exits(0);
    // At the top of the settings, a budget is that of the searches.
    scratch.write("passmap.yaml", "budget: 1s");
    let run = passmap(&scratch, "map --llvm 19 --passes sroa --no-trace --no-measure --only b*").exits(0);
    assert!(run.stdout.contains("2 programs") && !run.stderr.contains("budget"), "{run:?}");
}

#[test]
fn a_dry_run_writes_nothing_and_grows_with_the_work() {
    let scratch = Scratch::new();
    let estimate = |command: &str| {
        passmap(&scratch, &format!("{command} --llvm 19 --only b* --dry-run --format json")).exits(0).json()
    };
    let (small, large) = (estimate("compare O2 O3 --no-measure"), estimate("map --counter blocks"));
    assert_eq!([&small["programs"], &small["sampled_modules"], &small["sampled_programs"]], [2, 2, 0]);
    assert_eq!((&small["run_seconds"], &large["sampled_programs"]), (&json!(0.0), &json!(2)));
    assert!(
        large["run_seconds"].as_f64() > Some(0.0)
            && large["cpu_seconds"].as_f64() > small["cpu_seconds"].as_f64()
    );
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 0);
}

#[test]
fn shards_of_a_comparison_merge_into_the_single_run() {
    let scratch = Scratch::new();
    let sides = "sroa,gvn,licm sroa,gvn,licm --only aliasing --only b* --candidate-opt-flag=-aa-pipeline= --cache cache";
    let whole = compare(&scratch, sides).exits(1).json();
    assert!(!whole["passes"].as_array().unwrap().is_empty());
    for shard in 1..=2 {
        let part = compare(&scratch, &format!("{sides} --shard {shard}/2 -o {shard}")).json();
        assert!((1..3).contains(&measured(&part).len()));
    }
    let merged = passmap(&scratch, "merge 2 1 --format json --html page.html").exits(1).json();
    assert_eq!(without_times(merged), without_times(whole));
    assert!(scratch.read("page.html").contains("blocks"));

    passmap(&scratch, "merge 1").refuses(&["missing: shard 2/2"]);
    compare(&scratch, "sroa dce --only bits --shard 2/2 -o other");
    passmap(&scratch, "merge 1 other").refuses(&["differ in", "the candidate"]);
    scratch.write(
        "2/comparison.json",
        scratch.read("2/comparison.json").replace("\"format_version\":1", "\"format_version\":2"),
    );
    passmap(&scratch, "merge 1 2").refuses(&["format version 2"]);
}

#[test]
fn a_saved_shard_of_version_1_opens() {
    let scratch = Scratch::new();
    let saved = fixture("builds/saved/comparison.json");
    let json = Run::of(&mut scratch.command(&["merge", saved.to_str().unwrap(), "--format", "json"]))
        .exits(1)
        .json();
    assert_eq!((measured(&json), column(&json["passes"], "name")), (vec!["aliasing"], vec!["gvn"]));
}

#[test]
fn a_loop_that_becomes_memcpy_is_warned_of() {
    let scratch = Scratch::new();
    scratch.write(
        "copy.c",
        r#"int printf(const char *, ...);
        __attribute__((noinline)) void copy(char *restrict to, const char *restrict from, int size) {
          for (int i = 0; i < size; i++) to[i] = from[i];
        }
        char to[9000], from[9000] = "text";
        int main(void) { copy(to, from, sizeof to); printf("%s\n", to); }"#,
    );
    let json = compare(&scratch, "sroa O2 copy.c").exits(1).json();
    assert_eq!(json["counter"], "blocks");
    assert_eq!(json["library_work"]["copy"], "`memcpy` goes from 0 calls to 1 call for 9,000 bytes");
    assert!(json["caveats"][0].as_str().unwrap().contains("--counter cachegrind"));
    assert_eq!(compare(&scratch, "O1 O2 copy.c").json()["library_work"], json!({}));
}
