//! `passmap check`.

mod blame;
mod candidate;
mod paths;
mod settings;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use passmap_graph::check::render::{self, Length};
use passmap_graph::check::{Check, Report, Settings};
use passmap_graph::model::Map;
use passmap_graph::{Engine, Location, MapFolder};
use passmap_llvm::files::write_atomic;

use self::blame::Traces;
use super::query::embedded_engine;
use crate::{Status, output};

/// Long, so that a busy CI machine does not fail a check.
const EXPECTATION_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    /// The map to compare with
    #[arg(value_name = "BASELINE_MAP")]
    baseline: PathBuf,
    /// A second map [default: repeat the baseline's experiment]
    #[arg(value_name = "CANDIDATE_MAP")]
    candidate: Option<PathBuf>,
    /// Check only these passes, and their interactions with the others
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    only: Vec<String>,
    /// Make the candidate the baseline, and exit with 0
    #[arg(long)]
    accept: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Also write the report to this .md, .json, .xml, .html or .txt file; may be repeated
    #[arg(long, value_name = "FILE")]
    save: Vec<PathBuf>,
    /// Show every finding and detail, in text and Markdown
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    experiment: candidate::Args,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    /// For a pull request
    #[value(alias = "md")]
    Markdown,
    Json,
    /// JUnit XML, with a test case for each pass
    Junit,
    Html,
}

/// A map, and the folder that holds its witnesses.
struct Saved {
    map: Map,
    folder: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    if args.accept && !args.only.is_empty() {
        bail!("--accept needs a whole candidate; leave out --only");
    }
    let formats = args.save.iter().map(|path| Format::of(path)).collect::<anyhow::Result<Vec<_>>>()?;
    let settings = settings::read()?;
    let baseline = Saved::load(&args.baseline)?;
    // Taken now, so that a folder that cannot be replaced is refused before the long work.
    let destination = args.accept.then(|| MapFolder::claim(&baseline.folder)).transpose()?;
    let only = pass_names(&args.only, &baseline.map);
    let (candidate, run) = match &args.candidate {
        Some(path) => (Saved::load(path)?, None),
        None => candidate::make(&args.experiment, &baseline, &settings, &only)
            .map(|(map, run)| (map, Some(run)))?,
    };
    // Read now, as the comparison adds witnesses that are no part of the map.
    let witnesses = if args.accept { MapFolder::files(&candidate.folder)? } else { BTreeMap::new() };
    let traces = Traces { baseline: &baseline.map, candidate: &candidate.map, run: run.as_ref() };
    let mut report = compare(&traces, &settings, &only)?;
    report.locate(&baseline.folder.to_string_lossy(), &candidate.folder.to_string_lossy());

    let length = if args.all { Length::Full } else { Length::Short };
    output::print(&args.format.render(&report, length)?)?;
    for (path, format) in args.save.iter().zip(formats) {
        write_atomic(path, anstream::adapter::strip_str(&format.render(&report, length)?).to_string())?;
    }
    match destination {
        Some(destination) => accept(&candidate, &witnesses, &destination).map(|()| Status::Fine),
        None if report.regressions.is_empty() => Ok(Status::Fine),
        None => Ok(Status::Found),
    }
}

/// `gvn<no-pre>` means `gvn`, unless the baseline has several of it and so names them in full.
fn pass_names(only: &[String], baseline: &Map) -> Vec<String> {
    let name = |text: &String| match text.trim() {
        text if baseline.passes.iter().any(|pass| pass.name == text) => text.to_owned(),
        text => text.split('<').next().unwrap_or(text).to_owned(),
    };
    only.iter().map(name).collect()
}

fn compare(traces: &Traces, settings: &Settings, only: &[String]) -> anyhow::Result<Report> {
    let check = Check::new(traces.baseline, traces.candidate, settings, only)?;
    let engine = match settings.expect.is_empty() {
        true => None,
        false => Some(embedded_engine(&check.subject(), None, EXPECTATION_TIMEOUT)?),
    };
    Ok(check.run(traces, engine.as_ref().map(|engine| engine as &dyn Engine))?)
}

fn accept(
    candidate: &Saved,
    witnesses: &BTreeMap<String, String>,
    baseline: &MapFolder,
) -> anyhow::Result<()> {
    let mut map = candidate.map.clone();
    Location::of(&candidate.folder).make_absolute(&mut map);
    Location::of(baseline.path()).make_relative(&mut map);
    baseline.save(&map, witnesses)?;
    if candidate.map.provenance.stages.extract
        && let Ok(declarations) = std::fs::read(candidate.folder.join("passes.yaml"))
    {
        write_atomic(&baseline.path().join("passes.yaml"), declarations)?;
    }
    super::report::write(&map, baseline.path())?;
    output::note(format_args!("The candidate is now the baseline in {}.", baseline.path().display()));
    Ok(())
}

impl Saved {
    fn load(path: &Path) -> anyhow::Result<Self> {
        let map = MapFolder::load(path)?;
        Ok(Self { map, folder: super::load::folder_of(path).to_owned() })
    }
}

impl Format {
    fn of(path: &Path) -> anyhow::Result<Self> {
        if path.file_name().is_some_and(|name| name == "map.json") {
            bail!("--save {} could overwrite a map; choose another name", path.display());
        }
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let format = match extension.as_str() {
            "txt" => Some(Self::Text),
            "xml" => Some(Self::Junit),
            other => clap::ValueEnum::from_str(other, true).ok(),
        };
        format.with_context(|| {
            format!("--save {}: end the name in .md, .json, .xml, .html or .txt", path.display())
        })
    }

    fn render(self, report: &Report, length: Length) -> anyhow::Result<String> {
        Ok(match self {
            Self::Text => render::text(report, length),
            Self::Markdown => render::markdown(report, length),
            Self::Json => serde_json::to_string_pretty(report)? + "\n",
            Self::Junit => render::junit(report),
            Self::Html => passmap_reports::check_page(report),
        })
    }
}
