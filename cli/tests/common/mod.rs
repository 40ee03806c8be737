//! Runs the real binary in a scratch folder.
#![allow(dead_code)]

use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Scratch(tempfile::TempDir);

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Compile cost takes half a minute, so it is counted only where a test names `--full-compile-cost`.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_passmap"));
        let counts_cost =
            matches!(args.first(), Some(&("compare" | "check"))) && !args.contains(&"--full-compile-cost");
        let (name, rest) = args.split_at(args.len().min(1));
        command.args(name).args(counts_cost.then_some("--no-compile-cost"));
        command.args(rest).current_dir(self.0.path()).env_remove("NEO4J_URI");
        command
    }

    pub fn passmap(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(args))
    }

    /// Builds a C++ pass plugin for LLVM 19 as `name`, and returns its path.
    pub fn plugin(&self, source: &Path, name: &str, defines: &[&str]) -> String {
        let mut build = plugin_compiler();
        build.arg("-include-pch").arg(precompiled_header()).arg("-shared").args(defines);
        Run::of(build.arg(source).arg("-o").arg(self.path(name))).exits(0);
        self.path(name).display().to_string()
    }
}

fn plugin_compiler() -> Command {
    let flags = Run::of(Command::new("llvm-config-19").arg("--cxxflags")).exits(0).stdout;
    let mut compiler = Command::new("clang++-19");
    compiler.args(flags.split_whitespace()).arg("-fPIC");
    compiler
}

/// Nearly all the time to compile a plugin goes to this header, so the tests share it.
fn precompiled_header() -> PathBuf {
    let source = Path::new("/usr/lib/llvm-19/include/llvm/Passes/PassBuilder.h");
    let tools = passmap_support::Digest::of_tool(source)
        .with(passmap_support::Digest::of_tool("/usr/bin/clang++-19".as_ref()));
    let header = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{tools}.pch"));
    let lock = std::fs::File::create(header.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    if !header.exists() {
        let mut compiler = plugin_compiler();
        Run::of(
            compiler.args(["-fpch-instantiate-templates", "-xc++-header"]).arg(source).arg("-o").arg(&header),
        )
        .exits(0);
    }
    header
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts exit status 2 and a message with each of the words.
    #[track_caller]
    pub fn refuses(self, words: &[&str]) {
        let run = self.exits(2);
        for word in words {
            assert!(run.stderr.contains(word), "no {word:?} in:\n{}", run.stderr);
        }
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in:\n{}", self.stdout))
    }
}

/// A file or folder under `cli/tests`.
pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name)
}
