//! Pipelines of link time, against Clang's own `-flto`.

use std::process::Command;

use crate::common::{Run, Scratch};
use crate::{compare, passmap, run_in};

fn two_files() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        "main.c",
        r#"#include <stdio.h>
        unsigned mix(unsigned, unsigned, int);
        static unsigned values[4096];
        int main(void) {
          for (unsigned round = 0; round < 500; round++)
            for (unsigned i = 0; i < 4096; i++) values[i] = mix(values[i], i + round, 0);
          printf("%u\n", values[1234]);
        }"#,
    );
    scratch.write(
        "mix.c",
        "unsigned mix(unsigned a, unsigned b, int slow) { return slow ? a / (b | 1) : (a ^ b) + 1; }",
    );
    scratch.write(
        "corpus.yaml",
        "programs: [{name: two, sources: main.c mix.c, cflags: -flto, ldflags: -flto}]",
    );
    scratch
}

fn count_with_clang(scratch: &Scratch, flag: &str) -> f64 {
    run_in(scratch, "clang-19", &["-O3", flag, "-fuse-ld=lld", "-static", "main.c", "mix.c"]);
    let flags =
        ["--tool=cachegrind", "--cache-sim=no", "--vex-guest-chase=no", "--cachegrind-out-file=count"];
    run_in(scratch, "valgrind", &[&flags[..], &["./a.out"]].concat());
    scratch.read("count").rsplit(' ').next().unwrap().trim().parse().unwrap()
}

#[test]
fn the_gain_is_that_of_clangs_own_link_time_optimisation() {
    let scratch = two_files();
    let without = count_with_clang(&scratch, "-fno-lto");
    for (pipeline, flag) in [("lto<O3>", "-flto"), ("thinlto<O3>", "-flto=thin")] {
        let wanted = without / count_with_clang(&scratch, flag);
        let got = compare(&scratch, &format!("O3 {pipeline} .")).exits(1).json()["geomean"].as_f64().unwrap();
        assert!(
            wanted > 4.0 && (got / wanted - 1.0).abs() < 0.05,
            "{pipeline} gains {got}, and {flag} {wanted}"
        );
    }
    let run = compare(&scratch, "O2 O3 .");
    assert!(run.json()["geomean"].is_number() && run.stderr.contains("built with -flto"), "{}", run.stderr);
}

#[test]
fn its_steps_are_mapped_on_the_merged_program() {
    let scratch = two_files();
    passmap(&scratch, "map . --llvm 19 --pipeline lto<O3> --passes none --no-trace --counter blocks")
        .exits(0);
    let query = "MATCH (s:Step) RETURN s.name, s.ablation > 4 ORDER BY s.ablation DESC LIMIT 1";
    let rows = scratch.passmap(&["query", query, "--format", "csv"]).exits(0).stdout;
    assert!(rows.contains("inline,true"), "{rows}");
}

#[test]
fn the_commands_of_a_failure_merge_the_program_too() {
    let scratch = two_files();
    let plugin = scratch.plugin(&crate::common::fixture("compare/wrong.cpp"), "wrong.so", &[]);
    let json = compare(&scratch, &format!("lto<O3> lto<O3>,wrong . --plugin {plugin}")).exits(1).json();
    assert_eq!(json["failures"][0]["kind"], "miscompile");
    let commands = json["failures"][0]["commands"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
    let mut shell = Command::new("sh");
    let shown =
        Run::of(shell.env("TMPDIR", scratch.path("")).args(["-ec", &Vec::from_iter(commands).join("\n")]))
            .exits(1);
    assert!(shown.stdout.contains("passmap-output") && shown.stderr.is_empty(), "{shown:?}");
}
