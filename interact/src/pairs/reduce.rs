//! Shrinks a witness with `llvm-reduce`.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::process::Command;
use std::thread;
use std::time::Duration;

use passmap_llvm::{Fault, Opt, Pass};
use passmap_support::process::{self, Ending, Limits};
use passmap_support::{Cache, Progress};
use rayon::prelude::*;

use super::loop_form::in_loop_form;
use super::replay::{Claim, Replay};
use super::study::Study;
use super::tally::Edge;
use super::witness::{PairWitness, file_name};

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
    pub witness: PairWitness,
    /// The content of the witness's file.
    pub text: String,
}

impl Study {
    /// Shrinks every witness.
    pub fn reduce_witnesses(&mut self, opt: &Opt, progress: &dyn Progress) -> Result<(), ReduceError> {
        progress.stage("reducing witnesses", self.witnesses.len() as u64);
        let Self { passes, witnesses, files, .. } = self;
        let reduced = witnesses.par_iter_mut().map(|(&edge, witness)| {
            let reduced = reduce(opt, passes, edge, witness, &files[&witness.file])?;
            progress.advance(1);
            *witness = reduced.witness;
            Ok((witness.file.clone(), reduced.text))
        });
        let reduced = reduced.collect::<Result<Vec<_>, ReduceError>>()?;
        files.extend(reduced);
        self.drop_unused_files();
        Ok(())
    }
}

/// Shrinks the witness of `edge`, whose file holds `text`.
pub fn reduce(
    opt: &Opt,
    passes: &[Pass],
    edge: Edge,
    witness: &PairWitness,
    text: &str,
) -> Result<Reduced, ReduceError> {
    let is_fresh = witness.is_fresh;
    let claim = Claim {
        is_fresh,
        ..Claim::of(edge, &in_loop_form(opt, &Cache::none(), passes), &witness.example.function)
    };
    let smaller = run_reducer(opt, text, |module| holds(opt, &claim, module))?;
    // Its first line names the scratch file.
    let lines = smaller.as_deref().unwrap_or(text).lines().filter(|line| !line.starts_with("; ModuleID"));
    let text: String = lines.flat_map(|line| [line, "\n"]).collect();

    let mut replay = Replay::new(opt, &text);
    let file = file_name(&claim.function, &text);
    let mut example = witness.example.clone();
    example.size = replay.size(&claim.function) as u64;
    let witness = PairWitness {
        example,
        commands: claim.commands(opt, &file),
        views: replay.views(&claim),
        file,
        is_fresh,
    };
    Ok(Reduced { witness, text })
}

/// The smallest module that `llvm-reduce` finds for which `is_interesting` holds.
///
/// Its test is a script that asks this process through two named pipes, since starting LLVM for each
/// of its hundreds of candidates would cost far more than trying them.
fn run_reducer(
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

fn holds(opt: &Opt, claim: &Claim, module: &str) -> bool {
    Replay::new(opt, module).amount(claim).is_some_and(|amount| amount > 0)
}
