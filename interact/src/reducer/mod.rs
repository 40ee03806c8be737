//! Runs `llvm-reduce` with a test that is answered in this process.

pub mod hazards;
pub mod lit;

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::process::Command;
use std::thread;
use std::time::Duration;

use passmap_llvm::{Fault, Opt};
use passmap_support::process::{self, Ending, Limits};

/// Past this, the smallest module so far is taken.
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// Each is kept if the module still shows what it should. Without stack slots, a read of nothing shows as `undef`.
pub const BEFORE: [&str; 1] = ["function(sroa)"];
const AFTER: [&str; 4] =
    ["function(simplifycfg)", "function(instsimplify)", "strip-dead-prototypes", "function(instnamer)"];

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

/// Forms of a module for a test, of which all `hold`: reduced and tidied, only tidied, and whole.
pub fn smaller_first(
    opt: &Opt,
    whole: String,
    holds: impl Fn(&str) -> bool + Sync,
) -> Result<Vec<String>, ReduceError> {
    let tidied = |module: String, pipeline: &str| {
        opt.session(module.as_bytes()).text(pipeline).ok().filter(|it| holds(it)).unwrap_or(module)
    };
    let start = BEFORE.into_iter().fold(whole.clone(), tidied);
    let smallest = run_reducer(opt, &start, &holds)?.map(|it| AFTER.into_iter().fold(it, tidied));
    let is_noise = |line: &&str| {
        ["; ModuleID", "source_filename", "; Function Attrs"].iter().any(|it| line.starts_with(it))
    };
    let bare = |module: String| {
        String::from_iter(module.lines().filter(|line| !is_noise(line)).flat_map(|line| [line, "\n"]))
            .trim_start()
            .to_owned()
    };
    Ok(smallest.into_iter().chain([start, whole]).map(bare).collect())
}

/// The smallest module that `llvm-reduce` finds for which `is_interesting` holds.
///
/// Its test is a script that asks this process through two named pipes, since starting LLVM for each
/// of its hundreds of candidates would cost far more than trying them.
pub fn run_reducer(
    opt: &Opt,
    text: &str,
    is_interesting: impl Fn(&str) -> bool + Sync,
) -> Result<Option<String>, ReduceError> {
    const TEST: &str =
        "printf '%s\\n' \"$1\" >questions && read -r answer <answers && [ \"$answer\" = true ]\n";
    let scratch = tempfile::tempdir()?;
    let path = |name: &str| scratch.path().join(name);
    fs::write(path("in.ll"), text)?;
    fs::write(path("test.sh"), TEST)?;
    Command::new("mkfifo").args(["questions", "answers"]).current_dir(&scratch).status()?;
    // A pipe that is opened both ways does not wait for its other end.
    let open = |name| File::options().read(true).write(true).open(path(name));
    let (questions, answers) = (open("questions")?, open("answers")?);
    let is_good = |file: &str| fs::read_to_string(path(file)).is_ok_and(|module| is_interesting(&module));

    let mut command = Command::new(opt.toolchain().tool("llvm-reduce")?);
    command.args(["--test=/bin/sh", "--test-arg=test.sh", "--output=out.ll", "in.ll"]).current_dir(&scratch);
    let finished = thread::scope(|scope| {
        scope.spawn(|| {
            let mut files =
                BufReader::new(&questions).lines().map_while(Result::ok).take_while(|file| !file.is_empty());
            files.try_for_each(|file| (&answers).write_all(format!("{}\n", is_good(&file)).as_bytes()))
        });
        let finished = process::run(&mut command, b"", Limits { time: TIME_LIMIT, ..Limits::default() });
        (&questions).write_all(b"\n").and(finished)
    })?;
    // It may give up or crash halfway, and still leave a smaller module.
    match is_good("out.ll") {
        true => Ok(Some(fs::read_to_string(path("out.ll"))?)),
        false if finished.succeeded() || finished.ending == Ending::TimedOut => Ok(None),
        false => Err(ReduceError::Failed(Fault::of(&finished))),
    }
}
