//! Shrinks a witness with `llvm-reduce`.

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use passmap_llvm::process::{self, Ending, Limits};
use passmap_llvm::{Fault, Opt, Pass};

use super::replay::{Claim, Replay};
use super::tally::Edge;
use super::witness::{Witness, file_name};

/// Past this, the smallest module so far is taken.
const TIME_LIMIT: Duration = Duration::from_secs(300);

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReduceError {
    #[error(transparent)]
    Llvm(#[from] passmap_llvm::Error),
    #[error("cannot run llvm-reduce: {0}")]
    Io(#[from] io::Error),
    #[error("llvm-reduce failed: {0}")]
    Failed(Fault),
}

pub struct Reduced {
    pub witness: Witness,
    /// The content of the witness's file.
    pub text: String,
}

/// Shrinks the witness of `edge`, whose file holds `text`.
///
/// `tester` is a command that takes the files of a claim and of a module as two more arguments, and
/// succeeds when [`is_interesting`] holds for their contents.
pub fn reduce(
    opt: &Opt,
    passes: &[Pass],
    edge: Edge,
    (witness, text): (&Witness, &str),
    tester: &Command,
) -> Result<Reduced, ReduceError> {
    let claim = Claim::of(edge, passes, &witness.example.function);
    let scratch = tempfile::tempdir()?;
    let [claim_file, input, output, script] =
        ["claim", "in.ll", "out.ll", "test.sh"].map(|name| scratch.path().join(name));
    fs::write(&claim_file, serde_json::to_string(&claim).map_err(io::Error::other)?)?;
    fs::write(&input, text)?;
    let claim_word = process::quote(&claim_file.to_string_lossy());
    fs::write(&script, format!("exec {} {claim_word} \"$1\"\n", process::shell_text(tester)))?;

    let flag = |name: &str, path: &Path| format!("--{name}={}", path.display());
    let mut command = Command::new(opt.toolchain().tool("llvm-reduce")?);
    command.args(["--test=/bin/sh", &flag("test-arg", &script), &flag("output", &output)]).arg(&input);
    let finished = process::run(&mut command, b"", Limits { time: TIME_LIMIT, ..Limits::default() })?;
    if !finished.succeeded() && finished.ending != Ending::TimedOut {
        return Err(ReduceError::Failed(Fault::of(&finished)));
    }
    let smaller = fs::read_to_string(&output).ok().filter(|smaller| holds(opt, &claim, smaller));
    // Its first line names the scratch file.
    let lines = smaller.as_deref().unwrap_or(text).lines().filter(|line| !line.starts_with("; ModuleID"));
    let text: String = lines.flat_map(|line| [line, "\n"]).collect();

    let mut replay = Replay::new(opt, &text);
    let file = file_name(&claim.function, &text);
    let mut example = witness.example.clone();
    example.size = replay.size(&claim.function) as u64;
    let witness =
        Witness { example, commands: claim.commands(opt, &file), views: replay.views(&claim), file };
    Ok(Reduced { witness, text })
}

/// Whether a module still shows the claim that [`reduce`] wrote.
pub fn is_interesting(opt: &Opt, claim: &str, module: &str) -> bool {
    serde_json::from_str(claim).is_ok_and(|claim| holds(opt, &claim, module))
}

fn holds(opt: &Opt, claim: &Claim, module: &str) -> bool {
    Replay::new(opt, module).amount(claim).is_some_and(|amount| amount > 0)
}
