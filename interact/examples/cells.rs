//! Compares sampled cells of the matrix with `opt -passes=p,q`, for `scripts/check-pairs`.
//!
//! usage: cells LLVM ROWS CELLS_PER_ROW MODULE...

use std::collections::BTreeMap;
use std::error::Error;

use passmap_interact::pairs::{in_loop_form, outputs_after};
use passmap_llvm::{Opt, OptSettings, Pass, Toolchain};
use passmap_support::Cache;
use rayon::prelude::*;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const BASE: &str = "function(sroa,loop-simplify,lcssa)";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [llvm, rows, cells, modules @ ..] = arguments.as_slice() else {
        return Err("usage: cells LLVM ROWS CELLS_PER_ROW MODULE...".into());
    };
    let opt = Opt::new(Toolchain::find(Some(llvm), None)?, OptSettings::default())?;
    let (passes, cells) = (in_loop_form(&opt, &Cache::none(), &opt.passes(None)?), cells.parse()?);
    let check = |seed: u64| {
        let mut random = fastrand::Rng::with_seed(seed);
        let module = random.choice(modules).ok_or("no module was given")?;
        row(&opt, &passes, module, cells, &mut random)
    };
    let misses = (0..rows.parse()?).into_par_iter().map(check).collect::<Result<Vec<_>>>()?.concat();
    misses.iter().for_each(|miss| println!("miss: {miss}"));
    Ok(())
}

/// The first pass is drawn from those that change the module: other rows would agree for nothing.
fn row(
    opt: &Opt,
    passes: &[Pass],
    module: &str,
    cells: usize,
    random: &mut fastrand::Rng,
) -> Result<Vec<String>> {
    let base = opt.bitcode(&std::fs::read(module)?, BASE)?;
    let mut session = opt.session(base.clone());
    let mut order: Vec<usize> = (0..passes.len()).collect();
    random.shuffle(&mut order);
    let start = session.text("")?;
    let is_active = |&pass: &usize| session.text(&passes[pass].pipeline).is_ok_and(|text| text != start);
    let first = order.iter().copied().find(is_active).unwrap_or(order[0]);
    let outputs = outputs_after(opt, passes, &base, first)?;
    random.shuffle(&mut order);
    let mut misses = Vec::new();
    for &second in order.iter().take(cells) {
        let pipeline = format!("{},{}", passes[first].pipeline, passes[second].pipeline);
        let truth = passmap_ir::parse(opt.text(&base, &pipeline)?)?;
        let truth: BTreeMap<_, _> =
            truth.functions().map(|f| (f.name().to_owned(), f.fingerprint())).collect();
        let found = outputs[second].clone().unwrap_or_default();
        if found != truth {
            let differing = truth.keys().find(|name| found.get(*name) != truth.get(*name));
            // The usual cause is that `opt` hands the second pass analyses that the first one kept.
            let apart = passmap_ir::parse(
                opt.text(&opt.bitcode(&base, &passes[first].pipeline)?, &passes[second].pipeline)?,
            )?;
            let agrees = apart.functions().all(|f| found.get(f.name()) == Some(&f.fingerprint()));
            let cause = if agrees { "as two runs of opt give it" } else { "unexplained" };
            misses.push(format!(
                "{module}: {},{} in {differing:?}: {cause}",
                passes[first].name, passes[second].name
            ));
        }
    }
    Ok(misses)
}
