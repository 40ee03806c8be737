//! Compares the probe with plain `opt`, for `scripts/check-probe`. Prints a line for each difference.
//!
//! usage: agreement LLVM ROWS CELLS_PER_ROW EDITS MODULE...

#[path = "../tests/map/agreement/sample.rs"]
mod sample;

use std::error::Error;

use fastrand::Rng;
use passmap_interact::pairs::in_loop_form;
use passmap_llvm::{Opt, OptSettings, Toolchain};
use passmap_support::Cache;
use rayon::prelude::*;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [llvm, rows, cells, edits, modules @ ..] = arguments.as_slice() else {
        return Err("usage: agreement LLVM ROWS CELLS_PER_ROW EDITS MODULE...".into());
    };
    let (rows, cells, edits): (u64, usize, u64) = (rows.parse()?, cells.parse()?, edits.parse()?);
    let opt = Opt::new(Toolchain::find(Some(llvm), None)?, OptSettings::default())?;
    opt.probe().map_err(Clone::clone)?;
    let (passes, o3) = (in_loop_form(&opt, &Cache::none(), &opt.passes(None)?), opt.nest("O3")?);
    let modules =
        modules.iter().map(|path| Ok((path, std::fs::read(path)?))).collect::<std::io::Result<Vec<_>>>()?;
    (0..rows + edits).par_bridge().for_each(|seed| {
        let random = &mut Rng::with_seed(seed);
        let (path, module) = &modules[random.usize(..modules.len())];
        let (kind, misses) = match seed < rows {
            true => ("cell", sample::cells(&opt, &passes, module, cells, random)),
            false => ("edit", Vec::from_iter(sample::edits(&opt, &passes, &o3, module, random))),
        };
        misses.iter().for_each(|miss| println!("{kind} {path} {}", miss.replace('\n', " ")));
    });
    Ok(())
}
