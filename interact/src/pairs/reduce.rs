//! Shrinks a witness with `llvm-reduce`.

use passmap_llvm::{Opt, Pass};
use passmap_support::{Cache, Progress};
use rayon::prelude::*;

use super::loop_form::in_loop_form;
use super::replay::{Claim, Replay};
use super::study::Study;
use super::tally::Edge;
use super::witness::{PairWitness, file_name};
use crate::reducer::{ReduceError, run_reducer};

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

fn holds(opt: &Opt, claim: &Claim, module: &str) -> bool {
    Replay::new(opt, module).amount(claim).is_some_and(|amount| amount > 0)
}
