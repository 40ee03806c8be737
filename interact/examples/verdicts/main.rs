//! Holds the classes of a pass's edits against what the names of values tell, for `scripts/check-pairs`.
//!
//! usage: verdicts LLVM ROWS MODULE...
//!
//! Prints a line for each function in which the names give a plain answer: `right` or `wrong`, that answer,
//! and the place.

mod by_name;

use std::error::Error;

use passmap_differ::{Contribution, Square, contribution, diff_recorded_functions};
use passmap_interact::pairs::in_loop_form;
use passmap_ir::Function;
use passmap_llvm::{Analyses, Opt, OptSettings, Pass, SessionStep, Toolchain};
use passmap_support::Cache;
use rayon::prelude::*;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const BASE: &str = "function(sroa,loop-simplify,lcssa,instnamer)";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [llvm, rows, modules @ ..] = arguments.as_slice() else {
        return Err("usage: verdicts LLVM ROWS MODULE...".into());
    };
    let opt = Opt::new(Toolchain::find(Some(llvm), None)?, OptSettings::default())?;
    let passes = in_loop_form(&opt, &Cache::none(), &opt.passes(None)?);
    let check = |seed: u64| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut passes: Vec<&Pass> = passes.iter().collect();
        random.shuffle(&mut passes);
        row(&opt, &passes, random.choice(modules).ok_or("no module was given")?)
    };
    let lines = (0..rows.parse()?).into_par_iter().map(check).collect::<Result<Vec<_>>>()?.concat();
    lines.iter().for_each(|line| println!("{line}"));
    Ok(())
}

/// The first of the passes that changes the module, and each other such pass after it.
fn row(opt: &Opt, passes: &[&Pass], module: &str) -> Result<Vec<String>> {
    let mut session = opt.session(opt.bitcode(&std::fs::read(module)?, BASE)?);
    let mut run = |steps: &[&str]| {
        let steps = Vec::from_iter(steps.iter().map(|&step| SessionStep::Run(step.to_owned())));
        Result::Ok(passmap_ir::parse_recorded(session.recorded_text(&steps, Analyses::Kept)?)?)
    };
    let start = run(&[])?;
    let (mut first, mut lines) = (None::<&Pass>, Vec::new());
    for &second in passes {
        let alone = run(&[&second.pipeline])?;
        if alone.fingerprint() == start.fingerprint() {
            continue;
        }
        let Some(first) = first else {
            first = Some(second);
            continue;
        };
        let prepared: Vec<&str> = [Some(&*first.pipeline), second.adaptor()].into_iter().flatten().collect();
        let ends = [run(&prepared)?, alone, run(&[&prepared[..], &[&second.pipeline]].concat())?];
        for base in start.functions() {
            if let [Some(a), Some(b), Some(both)] = ends.each_ref().map(|end| end.function(base.name()))
                && let Some((answer, is_right)) = judge(base, a, b, both)
            {
                let verdict = if is_right { "right" } else { "wrong" };
                lines.push(format!(
                    "{verdict} {answer} {module} {},{} {}",
                    first.name,
                    second.name,
                    base.name()
                ));
            }
        }
    }
    Ok(lines)
}

fn judge(
    base: &Function,
    after_first: &Function,
    after_second: &Function,
    after_both: &Function,
) -> Option<(&'static str, bool)> {
    let (alone, after) = ([base, after_second], [after_first, after_both]);
    let [first, second, second_after_first] =
        &[[base, after_first], alone, after].map(|[old, new]| diff_recorded_functions(old, new));
    if first.is_empty() || second.is_empty() && second_after_first.is_empty() {
        return None;
    }
    let Contribution { enabled, undone, subsumed, blocked, .. } = contribution(&Square {
        base,
        after_first,
        after_second,
        after_both,
        first,
        second,
        second_after_first,
    });
    match () {
        () if by_name::are_alike(alone, after) => Some(("same", enabled + undone + subsumed + blocked == 0)),
        () if by_name::deletes_more(after, alone) => Some(("more", enabled + undone > 0)),
        () if by_name::deletes_more(alone, after) => Some(("less", blocked > 0)),
        () => None,
    }
}
