//! Runs LLVM 19's `opt` on texts.
#![allow(dead_code)]

use std::io::Write;
use std::process::{Command, Stdio};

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
