//! Writes a map's folder: `map.json`, witnesses, `passes.yaml` and the report.

use std::fs;
use std::path::{Path, PathBuf};

use passmap_extractor::{Extraction, Options};
use passmap_interact::assemble::AuditedEvidence;
use passmap_map::model::Map;
use passmap_map::{Location, MapFolder};
use passmap_reports::{CHART_FOLDER, is_chart_name};
use passmap_support::Progress;
use passmap_support::files::{FileError, write_atomic, write_derived};

use crate::error::Error;

const REPORT_FOLDER: &str = "report";

/// The page that opens a map's report.
pub fn report_path(map_folder: &Path) -> PathBuf {
    map_folder.join(REPORT_FOLDER).join("index.html")
}

pub fn declarations_path(map_folder: &Path) -> PathBuf {
    map_folder.join("passes.yaml")
}

/// Writes the report of a saved map again, and returns the path of its page. `path` may be that of `map.json`.
pub fn rewrite_report(path: &Path) -> Result<PathBuf, Error> {
    let map = MapFolder::load(path)?;
    let parent = path.parent().filter(|parent| parent.is_dir()).unwrap_or(Path::new("."));
    let folder = MapFolder::claim(if path.is_file() { parent } else { path })?;
    report(&map, folder.path())?;
    Ok(report_path(folder.path()))
}

pub(crate) fn map(
    folder: &MapFolder,
    evidence: &AuditedEvidence,
    extraction: Option<&Extraction>,
) -> Result<Map, Error> {
    let mut map = evidence.to_map(extraction)?;
    Location::of(folder.path()).make_relative(&mut map);
    folder.save(&map, &evidence.files(&map))?;
    if let Some(extraction) = extraction {
        let sources: Vec<PathBuf> = evidence.evidence.provenance.sources.iter().map(PathBuf::from).collect();
        declarations(extraction, &sources, folder.path())?;
    }
    report(&map, folder.path())?;
    tracing::info!(folder = %folder.path().display(), "saved the map");
    Ok(map)
}

pub(crate) fn report(map: &Map, map_folder: &Path) -> Result<(), Error> {
    let folder = map_folder.join(REPORT_FOLDER);
    let mut written = Vec::new();
    for file in passmap_reports::report_with_repairs(map, &MapFolder::load_repairs(map_folder)?) {
        let path = folder.join(&file.path);
        write_derived(&path, &file.content)?;
        written.push(path);
    }
    // A chart of an earlier map would pass for one of this map.
    for entry in fs::read_dir(folder.join(CHART_FOLDER)).into_iter().flatten().flatten() {
        let path = entry.path();
        if entry.file_name().to_str().is_some_and(is_chart_name) && !written.contains(&path) {
            fs::remove_file(&path).map_err(FileError::of("remove", &path))?;
        }
    }
    Ok(())
}

/// Extracts, and tells the user of any trouble with the files.
pub(crate) fn read_declarations(
    sources: &[PathBuf],
    options: &Options,
    progress: &dyn Progress,
) -> Result<Extraction, Error> {
    let extraction = passmap_extractor::extract(sources, options)?;
    extraction.warnings.iter().for_each(|warning| progress.warn(warning));
    Ok(extraction)
}

/// Writes a map's `passes.yaml`, unless it is one of the sources: then it holds the user's edits and comments.
pub(crate) fn declarations(
    extraction: &Extraction,
    sources: &[PathBuf],
    map_folder: &Path,
) -> Result<(), FileError> {
    let path = declarations_path(map_folder);
    let own = [resolved(&path), resolved(map_folder)];
    if sources.iter().any(|source| own.contains(&resolved(source))) {
        return Ok(());
    }
    write_atomic(&path, extraction.to_yaml())
}

pub(crate) fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Where a map's cache has its copy of a plugin.
pub(crate) fn plugin_path(map: &Path, digest: &str, plugin: &Path) -> PathBuf {
    map.join("cache/plugins").join(digest).join(plugin.file_name().unwrap_or_default())
}

/// So that a check can run the baseline's plugins after they were rebuilt. Without a copy, it says so.
pub(crate) fn keep_plugins(map: &Path, opt: &passmap_llvm::Opt) {
    for (plugin, digest) in opt.settings().plugins.iter().zip(opt.plugin_digests()) {
        let copy = plugin_path(map, &digest.to_string(), plugin);
        if let Some(Ok(bytes)) = (!copy.exists()).then(|| std::fs::read(plugin)) {
            _ = passmap_support::files::write_derived(&copy, bytes);
        }
    }
}
