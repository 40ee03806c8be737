//! Scores the matcher of `passmap diff` against LLVM's record, for `scripts/check-probe`.
//!
//! usage: matcher LLVM MODULE...
//!
//! Each pass of -O3 runs alone on each module. It prints how many instructions survived in the functions that
//! changed, how many of them the matcher paired with themselves, how many functions there were, in how many it paired
//! them all, and the edits by the matcher and by the record.

use std::error::Error;

use passmap_differ::{diff_functions, diff_recorded_functions};
use passmap_ir::{Function, parse_recorded};
use passmap_llvm::{Analyses, Opt, OptSettings, SessionStep, Toolchain};
use rayon::prelude::*;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [llvm, modules @ ..] = arguments.as_slice() else {
        return Err("usage: matcher LLVM MODULE...".into());
    };
    let opt = Opt::new(Toolchain::find(Some(llvm), None)?, OptSettings::default())?;
    opt.probe().map_err(Clone::clone)?;
    let passes = opt.passes(None)?;
    let score_module = |path: &String| -> Result<Vec<[usize; 6]>> {
        let mut session =
            opt.session(opt.bitcode(&std::fs::read(path)?, "function(sroa,loop-simplify,lcssa)")?);
        let (before, mut scores) =
            (parse_recorded(session.recorded_text(&[], Analyses::Fresh)?)?, Vec::new());
        for pass in &passes {
            let Some(changes) = session.changed_functions(&[SessionStep::Run(pass.pipeline.clone())])? else {
                continue;
            };
            let after = parse_recorded(changes.text)?;
            scores.extend(after.functions().filter_map(|new| score(before.function(new.name())?, new)));
        }
        Ok(scores)
    };
    let scores = modules.par_iter().map(score_module).collect::<Result<Vec<_>>>()?.concat();
    let sums = (0..6).map(|column| scores.iter().map(|score| score[column]).sum::<usize>().to_string());
    println!("{}", Vec::from_iter(sums).join(" "));
    Ok(())
}

fn score(before: &Function, after: &Function) -> Option<[usize; 6]> {
    let (old, new) =
        before.record().zip(after.record()).filter(|_| before.fingerprint() != after.fingerprint())?;
    let (guessed, recorded) = (diff_functions(before, after), diff_recorded_functions(before, after));
    let survivors =
        Vec::from_iter(recorded.matching.inst_pairs().filter(|&(a, b)| old.inst(a).own == new.inst(b).own));
    let found = survivors.iter().filter(|&&(a, b)| guessed.matching.inst_after(a) == Some(b)).count();
    Some([
        survivors.len(),
        found,
        1,
        usize::from(found == survivors.len()),
        guessed.distance(),
        recorded.distance(),
    ])
}
