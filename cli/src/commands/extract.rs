//! `passmap extract`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use passmap_extractor::{Extraction, Manager, Options};
use passmap_graph::assemble::metadata;
use passmap_graph::findings::{count, grouped};
use passmap_graph::model::{DependencyKind, FORMAT_VERSION, Map};
use passmap_graph::{Location, MapFolder};
use passmap_llvm::files::write_atomic;

use crate::Status;
use crate::output::{self, Format};

const PASSES_FILE: &str = "passes.yaml";

#[derive(clap::Args)]
pub struct Args {
    /// An LLVM checkout, a plugin's folder, a source file, rustc's tree or a passes.yaml
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// The map's folder
    #[arg(short, long, value_name = "DIR", default_value = "passmap-out")]
    output: PathBuf,
    /// Whose passes to read [default: new, unless a source has only legacy passes]
    #[arg(long, value_enum)]
    manager: Option<ManagerArg>,
    /// How to print the summary
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ManagerArg {
    New,
    Legacy,
}

#[derive(serde::Serialize)]
struct Summary {
    transformations: usize,
    analyses: usize,
    requires: usize,
    preserves: usize,
    unresolved: usize,
    passes_yaml: String,
    report: String,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let folder = MapFolder::claim(&args.output)?;
    let manager = args.manager.map(|manager| match manager {
        ManagerArg::New => Manager::New,
        ManagerArg::Legacy => Manager::Legacy,
    });
    let extraction = read(&args.sources, &Options { manager })?;

    let mut map = Map { format_version: FORMAT_VERSION, ..Map::default() };
    map.provenance.passmap_version = env!("CARGO_PKG_VERSION").to_owned();
    map.provenance.stages.extract = true;
    map.provenance.sources =
        args.sources.iter().map(|source| resolved(source).display().to_string()).collect();
    metadata::fill(&mut map, Some(&extraction), None);
    Location::of(folder.path()).make_relative(&mut map);

    if MapFolder::load(folder.path()).is_ok_and(|earlier| earlier.provenance.stages.interact) {
        output::warning("the folder held a full map; `passmap map` makes it again from the cache");
    }
    folder.save(&map, &BTreeMap::new())?;
    let passes_yaml = save(&extraction, &args.sources, folder.path())?;
    let report = super::report::write(&map, folder.path())?;

    let analyses = map.passes.iter().filter(|pass| pass.analysis).count();
    let edges = |kind| map.dependencies.iter().filter(|edge| edge.kind == kind).count();
    let summary = Summary {
        transformations: map.passes.len() - analyses,
        analyses,
        requires: edges(DependencyKind::Requires),
        preserves: edges(DependencyKind::Preserves),
        unresolved: map.unresolved.len(),
        passes_yaml: passes_yaml.display().to_string(),
        report: report.display().to_string(),
    };
    match args.format {
        Format::Json => output::print_json(&summary)?,
        Format::Text => output::print(&text(&summary, &map))?,
    }
    Ok(Status::Fine)
}

/// Extracts, and tells the user of any trouble with the files.
pub fn read(sources: &[PathBuf], options: &Options) -> anyhow::Result<Extraction> {
    let extraction = passmap_extractor::extract(sources, options)?;
    extraction.warnings.iter().for_each(output::warning);
    Ok(extraction)
}

/// Writes a map's `passes.yaml`, unless it is one of the sources: then it holds the user's edits and comments.
pub fn save(extraction: &Extraction, sources: &[PathBuf], map_folder: &Path) -> anyhow::Result<PathBuf> {
    let path = map_folder.join(PASSES_FILE);
    let own = [resolved(&path), resolved(map_folder)];
    if !sources.iter().any(|source| own.contains(&resolved(source))) {
        write_atomic(&path, extraction.to_yaml())?;
    }
    Ok(path)
}

fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn text(summary: &Summary, map: &Map) -> String {
    const SHOWN: usize = 5;
    let mut lines = vec![format!(
        "{} and {} {}, with {} `requires` and {} `preserves` edges.",
        count(summary.transformations as u64, "transformation"),
        grouped(summary.analyses as u64),
        if summary.analyses == 1 { "analysis" } else { "analyses" },
        grouped(summary.requires as u64),
        grouped(summary.preserves as u64),
    )];
    if summary.unresolved > 0 {
        let rest = if summary.unresolved > SHOWN { "; the report lists all" } else { "" };
        lines.push(format!("{} could not be resolved{rest}:", count(summary.unresolved as u64, "place")));
        lines.extend(
            map.unresolved
                .iter()
                .take(SHOWN)
                .map(|entry| format!("  {}:{}: {}", entry.file, entry.line, entry.message)),
        );
    }
    lines.push(format!("Declarations: {}", summary.passes_yaml));
    lines.push(format!("Report: {}", summary.report));
    lines.join("\n") + "\n"
}
