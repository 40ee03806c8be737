//! `passmap report`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use passmap_graph::MapFolder;
use passmap_graph::model::Map;
use passmap_llvm::files::write_derived;
use passmap_reports::{CHART_FOLDER, is_chart_name};

use crate::{Status, output};

#[derive(clap::Args)]
pub struct Args {
    /// The map's folder
    #[arg(long, value_name = "DIR", default_value = "passmap-out")]
    map: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let map = MapFolder::load(&args.map)?;
    // `load` also takes the path of map.json itself.
    let parent = args.map.parent().filter(|parent| parent.is_dir()).unwrap_or(Path::new("."));
    let folder = MapFolder::claim(if args.map.is_file() { parent } else { &args.map })?;
    let page = write(&map, folder.path())?;
    output::print(&format!("{}\n", page.display()))?;
    Ok(Status::Fine)
}

/// Writes the report into the `report` folder of a map's folder, and returns the path of its page.
pub fn write(map: &Map, map_folder: &Path) -> anyhow::Result<PathBuf> {
    let folder = map_folder.join("report");
    let mut written = Vec::new();
    for file in passmap_reports::report(map) {
        let path = folder.join(&file.path);
        write_derived(&path, &file.content)?;
        written.push(path);
    }
    // A chart of an earlier map would pass for one of this map.
    for entry in fs::read_dir(folder.join(CHART_FOLDER)).into_iter().flatten().flatten() {
        let path = entry.path();
        if entry.file_name().to_str().is_some_and(is_chart_name) && !written.contains(&path) {
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
    }
    Ok(folder.join("index.html"))
}
