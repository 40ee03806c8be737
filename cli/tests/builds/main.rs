//! Users' own builds as inputs, with the real CMake, make and Cargo; and what makes large ones affordable.

mod capture;
mod cmake;
#[path = "../common/mod.rs"]
mod common;
mod link_time;
mod long_runs;
mod suite;

use std::process::Command;

use common::{Run, Scratch};
use serde_json::Value;

fn passmap(scratch: &Scratch, arguments: &str) -> Run {
    scratch.passmap(&Vec::from_iter(arguments.split(' ')))
}

fn compare(scratch: &Scratch, arguments: &str) -> Run {
    passmap(scratch, &format!("compare --llvm 19 --counter blocks --format json {arguments}"))
}

fn run_in(scratch: &Scratch, program: &str, arguments: &[&str]) {
    Run::of(Command::new(program).args(arguments).current_dir(scratch.path(""))).exits(0);
}

/// One field of each item of a list.
fn column<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap_or("")).collect()
}

#[track_caller]
fn program<'a>(comparison: &'a Value, name: &str) -> &'a Value {
    comparison["programs"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()
}

#[track_caller]
fn measured(comparison: &Value) -> Vec<&str> {
    let programs = comparison["programs"].as_array().unwrap().iter();
    programs.filter(|it| it["speedup"].is_number()).map(|it| it["name"].as_str().unwrap()).collect()
}
