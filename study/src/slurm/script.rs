//! The shell script of a job.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use passmap_support::files::FileError;
use passmap_support::shell::{quote, shell_text};

/// Gives a job a scratch folder on its node, which goes when it ends or is cancelled, and its share of the cores.
const PROLOGUE: &str = r#"#!/bin/sh
TMPDIR=$(mktemp -d "${SLURM_TMPDIR:-${TMPDIR:-/tmp}}/passmap.XXXXXX") || exit 2
RAYON_NUM_THREADS=${SLURM_CPUS_PER_TASK:-${SLURM_CPUS_ON_NODE:-1}}
export TMPDIR RAYON_NUM_THREADS
trap 'rm -rf "$TMPDIR"' EXIT
trap 'exit 143' TERM
"#;

/// The user's command line, with a place for the flag that gives a job its role.
pub struct JobScript {
    before_role: String,
    after_role: String,
}

impl JobScript {
    pub fn new(arguments: &[OsString], experiment: &str) -> Result<Self, FileError> {
        let end_of_flags = arguments.iter().position(|word| word == "--").unwrap_or(arguments.len());
        let (flags, operands) = arguments.split_at(end_of_flags);
        let program = env::current_exe().map_err(FileError::of("find", "passmap"))?;
        let folder = env::current_dir().map_err(FileError::of("find", "."))?;
        let passmap = shell_text(Command::new(program).args(flags));
        let operands: Vec<String> = operands.iter().map(|word| quote(&word.to_string_lossy())).collect();
        Ok(Self {
            before_role: format!("cd {} || exit 2\n{passmap}", quote(&folder.to_string_lossy())),
            after_role: format!("--slurm-experiment={experiment} {}", operands.join(" ")),
        })
    }

    /// `setup` and `role` are shell text.
    pub fn text(&self, setup: &str, role: &str) -> String {
        format!("{PROLOGUE}{setup}{} {role} {}\n", self.before_role, self.after_role)
    }
}
