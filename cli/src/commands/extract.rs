//! `passmap extract`.

use std::path::PathBuf;

use passmap_extractor::{Manager, Options};
use passmap_map::model::{DependencyKind, Map};
use passmap_study::save;
use passmap_support::words::{count, grouped};

use crate::Status;
use crate::output::{self, Format};
use crate::progress::Meter;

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
    let manager = args.manager.map(|manager| match manager {
        ManagerArg::New => Manager::New,
        ManagerArg::Legacy => Manager::Legacy,
    });
    let map = passmap_study::extract(&args.sources, &Options { manager }, &args.output, &Meter::new())?;

    let analyses = map.passes.iter().filter(|pass| pass.analysis).count();
    let edges = |kind| map.dependencies.iter().filter(|edge| edge.kind == kind).count();
    let summary = Summary {
        transformations: map.passes.len() - analyses,
        analyses,
        requires: edges(DependencyKind::Requires),
        preserves: edges(DependencyKind::Preserves),
        unresolved: map.unresolved.len(),
        passes_yaml: save::declarations_path(&args.output).display().to_string(),
        report: save::report_path(&args.output).display().to_string(),
    };
    match args.format {
        Format::Json => output::print_json(&summary)?,
        Format::Text => output::print(&text(&summary, &map))?,
    }
    Ok(Status::Fine)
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
