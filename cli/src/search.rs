//! The arguments and the output that `why`, `place` and `advise` share.

use std::path::PathBuf;
use std::time::Duration;

use passmap_map::model::FailureKind;
use passmap_map::repairs::EditFailure;
use passmap_reports::Article;
use passmap_study::Inputs;
use passmap_study::repair::RepairRequest;

use crate::inputs::MeasureArgs;
use crate::options::ToolchainArgs;
use crate::{Status, article, output};

#[derive(clap::Args)]
pub struct SearchArgs {
    /// The pipeline to edit: a level, `lto<O3>` or any text
    #[arg(long, value_name = "PIPELINE", default_value = "O3", allow_hyphen_values = true)]
    pipeline: String,
    /// About how long to take, such as 90s or 10m [default: 5m, and for `why` under a minute for one function]
    #[arg(long, value_name = "TIME", value_parser = crate::time::time)]
    budget: Option<Duration>,
    /// Try first what this map's edges point to, and add the result to its report
    #[arg(long, value_name = "DIR")]
    map: Option<PathBuf>,
    /// What counts executed instructions [default: cachegrind where Valgrind is installed, else perf]
    #[arg(long, value_parser = crate::inputs::counters())]
    counter: Option<passmap_measure::CounterChoice>,
    /// Do not build and run the programs, and so do not check their output
    #[arg(long)]
    no_measure: bool,
    /// Print every row, diff and command
    #[arg(long)]
    all: bool,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    toolchain: ToolchainArgs,
}

#[derive(clap::Args)]
pub struct ResumeArgs {
    /// Keep each run in this folder, so that the same command goes on from where it stopped
    #[arg(long, value_name = "DIR", default_value = "passmap-cache")]
    pub cache: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
    /// One stand-alone page
    Html,
}

impl SearchArgs {
    pub fn request(&self, inputs: Inputs) -> RepairRequest {
        let mut request = RepairRequest::default();
        (request.pipeline, request.map) = (self.pipeline.clone(), self.map.clone());
        (request.inputs, request.budget, request.toolchain) = (inputs, self.budget, self.toolchain.choice());
        request.measuring =
            MeasureArgs { counter: self.counter, no_measure: self.no_measure, wall_time: false }.measuring();
        request
    }

    pub fn print(
        &self,
        result: &impl serde::Serialize,
        article: &Article,
        failures: &[EditFailure],
    ) -> anyhow::Result<Status> {
        match self.format {
            Format::Text => output::print(&article::render(article, self.all))?,
            Format::Json => output::print_json(result)?,
            Format::Markdown => output::print_data(&article.markdown())?,
            Format::Html => output::print_data(&article.html())?,
        }
        let is_grave =
            |failure: &EditFailure| failure.edit.is_empty() || failure.kind == FailureKind::Miscompile;
        Ok(if failures.iter().any(is_grave) { Status::Found } else { Status::Fine })
    }
}
