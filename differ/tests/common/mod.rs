//! What the tests share: parsing, replay, and LLVM 19's `opt`.
#![allow(dead_code)]

pub mod random;

use std::io::Write;
use std::process::{Command, Stdio};

use passmap_differ::{Diff, Options, Script};
use passmap_ir::Module;

pub fn parse(text: &str) -> Module {
    passmap_ir::parse(text).unwrap_or_else(|error| panic!("{error} in:\n{text}"))
}

pub fn opt(passes: &str, text: &str) -> String {
    let mut child = Command::new("opt-19")
        .args(["-S", &format!("-passes={passes}")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("opt-19 is needed");
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}\nin:\n{text}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub fn case(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/cases/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub fn diff(before: &Module, after: &Module) -> Diff {
    passmap_differ::diff(before, after, &Options::default())
}

/// Replays the diff through its JSON, checks that the result is equivalent to `after`, and returns it.
pub fn replay(before: &Module, after: &Module) -> String {
    let json = serde_json::to_string_pretty(&Script::new(before, after, &diff(before, after))).unwrap();
    let patched = Script::from_json(&json).unwrap().apply(before);
    let patched =
        patched.unwrap_or_else(|error| panic!("{error}\n{json}\n{}\n{}", before.text(), after.text()));
    assert!(
        diff(&passmap_ir::parse_with(&*patched, before.debug_info()).unwrap(), after).is_empty(),
        "{patched}"
    );
    patched
}
