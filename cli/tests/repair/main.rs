//! `why`, `place` and `advise`, with every result repeated by plain `opt`.

#[path = "../common/mod.rs"]
mod common;
mod ranking;
mod why;

use std::process::Command;

use common::{Run, Scratch, fixture};
use serde_json::Value;

fn case(name: &str) -> String {
    fixture("ordering").join(name).display().to_string()
}

fn sample(path: &str) -> String {
    fixture("repair").join(path).display().to_string()
}

/// Unless the arguments name another, it has LLVM 19.
fn passmap(scratch: &Scratch, arguments: &[&str]) -> Run {
    let llvm: &[&str] = if arguments.contains(&"--llvm") { &[] } else { &["--llvm", "19"] };
    scratch.passmap(&[arguments, llvm].concat())
}

fn json(scratch: &Scratch, arguments: &[&str]) -> Value {
    passmap(scratch, &[arguments, &["--format", "json"]].concat()).exits(0).json()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// The function's instructions after plain `opt` has run an edit's `pipeline` with its `flags`.
fn replayed_size(scratch: &Scratch, llvm: &str, input: &str, edit: &Value, function: &str) -> u64 {
    let mut module = scratch.path(input);
    if input.ends_with(".c") {
        let mut clang = Command::new(format!("clang-{llvm}"));
        clang.args(["-O3", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", "-o"]);
        Run::of(clang.arg(scratch.path("replayed.bc")).arg(&module)).exits(0);
        module = scratch.path("replayed.bc");
    }
    let mut opt = Command::new(format!("opt-{llvm}"));
    opt.args(items(&edit["flags"]).iter().map(text)).arg(format!("-passes={}", text(&edit["pipeline"])));
    let output = passmap_ir::parse(Run::of(opt.arg("-S").arg(module)).exits(0).stdout).unwrap();
    output.function(function).unwrap().instruction_count() as u64
}
