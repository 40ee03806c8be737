//! The ways to make a map on this machine: from an experiment, from shards, or from sources alone.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use passmap_extractor::Options;
use passmap_interact::assemble::{AuditedEvidence, Evidence, metadata};
use passmap_map::model::{FORMAT_VERSION, Map};
use passmap_map::{Location, MapFolder};
use passmap_support::Progress;

use crate::error::{Error, refuse};
use crate::experiment::Plan;
use crate::save;

/// Runs every stage, and saves the map in `output`: once before measuring, and again after it.
pub fn make_map(plan: &Plan, output: &Path, progress: &dyn Progress) -> Result<Map, Error> {
    let folder = MapFolder::claim(output)?;
    save::keep_plugins(folder.path(), &plan.opt);
    let extraction = plan.extract(progress)?;
    let evidence = plan.run(&folder.cache(), progress, |evidence| {
        progress.finish();
        save::map(&folder, evidence, extraction.as_ref())?;
        let report = save::report_path(folder.path());
        progress.note(&format!("the report can be read already: {}", report.display()));
        Ok(())
    })?;
    progress.finish();
    let map = save::map(&folder, &evidence, extraction.as_ref())?;
    let shard_file = folder.path().join(Evidence::FILE);
    match plan.experiment.shard {
        Some(_) => evidence.save(&shard_file)?,
        // One left from an earlier run would pass for this map's.
        None => drop(std::fs::remove_file(shard_file)),
    }
    if std::env::var_os("PASSMAP_TIMES").is_some() {
        let seconds = plan.opt.time_in_passes().as_secs_f64();
        progress.note(&format!("passes took {seconds:.1} s of CPU in the probe"));
    }
    Ok(map)
}

/// Joins the folders of all shards of one experiment into a map in `output`.
pub fn merge(shards: &[PathBuf], output: &Path, progress: &dyn Progress) -> Result<Map, Error> {
    let audited = AuditedEvidence::merge(shards)?;
    if shards.iter().any(|shard| shard.canonicalize().ok() == output.canonicalize().ok()) {
        refuse!("{} is one of the shards; choose another folder with -o", output.display());
    }
    // Each shard saved what the sources declare, so the sources themselves need not be at hand.
    let declared = shards.iter().map(|shard| save::declarations_path(shard)).find(|path| path.exists());
    let declared = declared.filter(|_| !audited.evidence.provenance.sources.is_empty());
    let read = |path| save::read_declarations(&[path], &Options::default(), progress);
    let extraction = declared.map(read).transpose()?;
    save::map(&MapFolder::claim(output)?, &audited, extraction.as_ref())
}

/// Saves a map of what `sources` declare in `output`. Runs no LLVM.
pub fn extract(
    sources: &[PathBuf],
    options: &Options,
    output: &Path,
    progress: &dyn Progress,
) -> Result<Map, Error> {
    let folder = MapFolder::claim(output)?;
    let extraction = save::read_declarations(sources, options, progress)?;

    let mut map = Map { format_version: FORMAT_VERSION, ..Map::default() };
    map.provenance.passmap_version = env!("CARGO_PKG_VERSION").to_owned();
    map.provenance.stages.extract = true;
    map.provenance.sources = sources.iter().map(|it| save::resolved(it).display().to_string()).collect();
    metadata::fill(&mut map, Some(&extraction), None);
    Location::of(folder.path()).make_relative(&mut map);

    if MapFolder::load(folder.path()).is_ok_and(|earlier| earlier.provenance.stages.interact) {
        progress.warn("the folder held a full map; `passmap map` makes it again from the cache");
    }
    folder.save(&map, &BTreeMap::new())?;
    save::declarations(&extraction, sources, folder.path())?;
    save::report(&map, folder.path())?;
    Ok(map)
}
