//! The extraction and observation stages of `passmap map` alone, for `scripts/check-extractor`.
//!
//! Usage: `observe LLVM_VERSION SOURCE|- MODULE...`. Prints the map as JSON.

use anyhow::Context;
use passmap_interact::assemble::metadata::{self, Observation};
use passmap_interact::audit;
use passmap_llvm::{Opt, OptSettings, Toolchain};
use passmap_map::model::Map;
use passmap_support::Cache;

fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [version, source, files @ ..] = arguments.as_slice() else {
        anyhow::bail!("usage: observe LLVM_VERSION SOURCE|- MODULE...");
    };
    let opt = Opt::new(Toolchain::find(Some(version), None)?, OptSettings::default())?;
    let extraction = (source != "-")
        .then(|| passmap_extractor::extract(&[source.into()], &Default::default()))
        .transpose()?;
    let passes = opt.passes(None)?;
    let mut modules = Vec::new();
    for file in files {
        let untouched = std::fs::read(file).with_context(|| format!("cannot read {file}"))?;
        let base = opt.bitcode(&untouched, "function(sroa,loop-simplify,lcssa)")?;
        modules.push(audit::observe(&opt, &passes, &untouched, &base, &Cache::none()));
    }
    let survey = audit::survey(&opt, &Cache::none());
    let mut map = Map::default();
    metadata::fill(&mut map, extraction.as_ref(), Some(Observation { survey: &survey, modules: &modules }));
    Ok(serde_json::to_writer(std::io::stdout().lock(), &map)?)
}
