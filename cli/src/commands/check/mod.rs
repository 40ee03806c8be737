//! `passmap check`.

mod settings;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use clap::Args as _;
use passmap_graph::Engine;
use passmap_interact::compare::Review;
use passmap_map::check::Report;
use passmap_map::check::render::{self, Length};
use passmap_reports::{Article, Block};
use passmap_study::check::{Candidate, Maps, Rerun, Reviewing};
use passmap_support::files::write_atomic;
use passmap_support::markdown::code;

use super::query::embedded_engine;
use crate::inputs::CompileCostArgs;
use crate::options::ToolchainArgs;
use crate::progress::Meter;
use crate::{Status, article, output};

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
    /// A copy of the baseline's LLVM, for groups of changes and compile cost once that has been rebuilt
    #[arg(long, value_name = "VERSION|PATH")]
    baseline_llvm: Option<String>,
    /// Shrink the largest groups of changes and the worst regression to lit tests, in passmap-reduced/
    #[arg(long)]
    reduce: bool,
    #[command(flatten)]
    compile_cost: CompileCostArgs,
    #[command(flatten)]
    experiment: RerunArgs,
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

#[derive(clap::Args)]
#[group(id = "experiment")]
#[command(next_help_heading = "The candidate, which is as the baseline in all that is not given")]
struct RerunArgs {
    /// Read declarations from these sources; may be repeated
    #[arg(long, value_name = "DIR")]
    source: Vec<PathBuf>,
    /// Where the baseline's inputs are now, if they have moved; may be repeated
    #[arg(long, value_name = "INPUT")]
    input: Vec<PathBuf>,
    /// Do not build and run the programs
    #[arg(long)]
    no_measure: bool,
    /// The folder for the candidate's map [default: cache/candidate in the baseline's]
    #[arg(short = 'o', long, value_name = "DIR")]
    keep: Option<PathBuf>,
    #[command(flatten)]
    toolchain: ToolchainArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    if args.accept && !args.only.is_empty() {
        bail!("--accept needs a whole candidate; leave out --only");
    }
    let formats = args.save.iter().map(|path| Format::of(path)).collect::<anyhow::Result<Vec<_>>>()?;
    let settings = settings::read(&Args::augment_args(clap::Command::new("check")))?;
    let rerun = args.experiment.rerun();
    let candidate = args.candidate.as_deref().map_or(Candidate::Rerun(&rerun), Candidate::Saved);
    let maps = Maps::get(&args.baseline, candidate, &settings, &args.only, args.accept, &Meter::new())?;
    let subject = maps.subject_of_expectations()?;
    let engine = subject.map(|map| embedded_engine(&map, None, EXPECTATION_TIMEOUT)).transpose()?;
    let mut report = maps.compare(engine.as_ref().map(|engine| engine as &dyn Engine))?;
    let mut reviewing = Reviewing::default();
    (reviewing.baseline_llvm, reviewing.compile_cost) = (args.baseline_llvm, args.compile_cost.counting());
    reviewing.tests = args.reduce.then(|| "passmap-reduced".into());
    let review = maps.review(&reviewing, &mut report, &Meter::new());

    let length = if args.all { Length::Full } else { Length::Short };
    output::print(&args.format.render(&report, review.as_ref(), length)?)?;
    for (path, format) in args.save.iter().zip(formats) {
        write_atomic(
            path,
            anstream::adapter::strip_str(&format.render(&report, review.as_ref(), length)?).to_string(),
        )?;
    }
    if let Some(folder) = maps.accept()? {
        output::note(format_args!("The candidate is now the baseline in {}.", folder.display()));
    }
    Ok(if args.accept || report.regressions.is_empty() { Status::Fine } else { Status::Found })
}

impl RerunArgs {
    fn rerun(&self) -> Rerun {
        let mut rerun = Rerun::default();
        rerun.sources.clone_from(&self.source);
        rerun.inputs.clone_from(&self.input);
        rerun.no_measure = self.no_measure;
        rerun.output.clone_from(&self.keep);
        rerun.toolchain = self.toolchain.choice();
        rerun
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

    fn render(self, report: &Report, review: Option<&Review>, length: Length) -> anyhow::Result<String> {
        let title = review.map(|it| format!("What changed in {}", code(&it.comparison.candidate.pipeline)));
        let blocks = review.map(passmap_reports::review_blocks).filter(|blocks| !blocks.is_empty());
        let changes = title.zip(blocks).map(|(title, blocks)| Article::new(&title, blocks));
        Ok(match self {
            Self::Text => {
                let changes = changes.map(|it| article::render(&it, length == Length::Full) + "\n");
                changes.unwrap_or_default() + &render::text(report, length)
            }
            Self::Markdown => {
                let text = render::markdown(report, length);
                let room = if length == Length::Full {
                    usize::MAX
                } else {
                    Article::LONGEST_COMMENT.saturating_sub(text.len() + 2)
                };
                text + &changes.map(|it| format!("\n#{}", it.markdown_within(room))).unwrap_or_default()
            }
            Self::Json => {
                let mut json = serde_json::to_value(report)?;
                json["review"] = serde_json::to_value(review)?;
                serde_json::to_string_pretty(&json)? + "\n"
            }
            Self::Junit => render::junit(report),
            Self::Html => {
                let blocks = changes.map(|it| [vec![Block::Section(it.title)], it.blocks].concat());
                passmap_reports::check_page_with(report, &blocks.unwrap_or_default())
            }
        })
    }
}
