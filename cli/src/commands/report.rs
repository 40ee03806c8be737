//! `passmap report`.

use std::path::{Path, PathBuf};

use anyhow::Context;
use passmap_graph::model::Map;

use crate::Status;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<Status> {
    anyhow::bail!("`passmap report` is not available in this build")
}

/// Writes the report into the `report` folder of a map's folder, and returns the path of its page.
pub fn write(map: &Map, map_folder: &Path) -> anyhow::Result<PathBuf> {
    let folder = map_folder.join("report");
    for file in passmap_reports::report(map) {
        let path = folder.join(&file.path);
        replace(&path, &file.content).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(folder.join("index.html"))
}

fn replace(path: &Path, content: &str) -> std::io::Result<()> {
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    let partial = path.with_extension("partial");
    std::fs::write(&partial, content)?;
    std::fs::rename(partial, path)
}
