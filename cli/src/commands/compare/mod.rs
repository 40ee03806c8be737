//! `passmap compare`.

mod text;

use std::path::PathBuf;

use anyhow::Context;
use passmap_interact::compare::{Reducing, Review};
use passmap_reports::Article;
use passmap_study::compare::CompareRequest;
use passmap_support::files;

use crate::candidate::CandidateArgs;
use crate::cluster::ClusterArgs;
use crate::inputs::{CompileCostArgs, InputArgs, MeasureArgs};
use crate::options::ToolchainArgs;
use crate::time::{TimeArgs, print_estimate};
use crate::{Status, output, progress};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  passmap compare O2 O3
  passmap compare O3 O3 src/ --llvm ~/llvm/base --candidate-llvm ~/llvm/build --markdown review.md --reduce
  passmap compare licm licm,simple-loop-unswitch src/
  passmap compare O3 O3 --candidate-opt-flag=-aa-pipeline= --html no-aa.html
  passmap compare O3 O3 --candidate-edit skip:instcombine#3
  passmap compare O3 'lto<O3>' build/ --counter blocks --budget 10m

Exit status: 0 if every output is equivalent, 1 if any differs or a build fails, 2 on an error.")]
pub struct Args {
    /// A pipeline such as `default<O3>`, `O3` or `licm,gvn`, or `none`
    baseline: String,
    /// The pipeline to compare with it
    candidate: String,
    #[command(flatten)]
    inputs: InputArgs,
    /// Runs before both pipelines [default: function(sroa,loop-simplify,lcssa), or none where either
    /// is a standard pipeline]
    #[arg(long, value_name = "PIPELINE")]
    base: Option<String>,
    #[command(flatten)]
    candidate_toolchain: CandidateArgs,
    /// List the passes that need this analysis [default: the one that the candidate's flags weaken]
    #[arg(long, value_name = "NAME")]
    analysis: Option<String>,
    /// Take the passes that need the analysis from this map, instead of watching them
    #[arg(long, value_name = "DIR")]
    map: Option<PathBuf>,
    /// Also run each pass alone on both sides, and compare its own edits
    #[arg(long)]
    each_pass: bool,
    #[command(flatten)]
    measure: MeasureArgs,
    #[command(flatten)]
    compile_cost: CompileCostArgs,
    /// Shrink the three largest groups and the worst regression to lit tests, in the folder of -o
    #[arg(long, conflicts_with_all = ["shard", "slurm"])]
    reduce: bool,
    /// Reduce this group instead; may be repeated
    #[arg(long, value_name = "NUMBER", requires = "reduce")]
    group: Vec<usize>,
    /// Reduce the regression of this function instead; may be repeated
    #[arg(long, value_name = "NAME", requires = "reduce")]
    function: Vec<String>,
    /// Write what each side makes of each module into DIR/baseline and DIR/candidate
    #[arg(long, value_name = "DIR")]
    keep_ir: Option<PathBuf>,
    /// Keep both sides' builds and counts in this folder [default: the baseline's, in ~/.cache/passmap]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Neither use nor keep a baseline in ~/.cache/passmap
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    time: TimeArgs,
    #[command(flatten)]
    files: FileArgs,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    toolchain: ToolchainArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
    /// The folder for reduced tests, a shard, or Slurm's jobs
    #[arg(short, long, value_name = "DIR", default_value = "passmap-comparison")]
    output: PathBuf,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    /// A comment for a pull request
    #[value(alias = "md")]
    Markdown,
}

#[derive(clap::Args)]
pub struct FileArgs {
    /// Also write the comparison as a page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write it as a comment for a pull request
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// In text, also show the other groups, examples and rows
    #[arg(long)]
    all: bool,
    /// Also write the speedup curve as SVG
    #[arg(long, value_name = "FILE")]
    curve: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let progress = progress::Meter::new();
    if args.files.curve.is_some() && args.measure.no_measure {
        anyhow::bail!("--curve draws what was measured, so it cannot be used with --no-measure");
    }
    [&args.files.html, &args.files.markdown, &args.files.curve]
        .into_iter()
        .flatten()
        .try_for_each(|path| files::check_writable(path))?;
    let plan = args.request().plan(&progress)?;
    let review = match args.cluster.slurm() {
        _ if args.time.dry_run => return print_estimate(&plan.estimate(&progress)?, args.format.plain()),
        Some(shards) => args.cluster.run(&plan, &args.output, shards, &progress, |_| Ok(()))?,
        None => Some(plan.run(&args.output, &progress)?),
    };
    review.map_or(Ok(Status::Fine), |review| show(&review, args.format, &args.files))
}

pub fn show(review: &Review, format: Format, wanted: &FileArgs) -> anyhow::Result<Status> {
    let comparison = &review.comparison;
    let markdown = || passmap_reports::review_article(review).markdown_within(Article::LONGEST_COMMENT);
    match format {
        Format::Text => output::print(&text::render(review, wanted.all))?,
        Format::Json => output::print_json(review)?,
        Format::Markdown => output::print(&markdown())?,
    }
    if let Some(path) = &wanted.markdown {
        files::write_atomic(path, markdown())?;
    }
    if let Some(path) = &wanted.html {
        files::write_atomic(path, passmap_reports::review_page(review))?;
    }
    if let Some(path) = &wanted.curve {
        let curve = passmap_reports::comparison_curve(comparison);
        files::write_atomic(
            path,
            curve.context("--curve has nothing to draw: no program was measured")?.svg(),
        )?;
    }
    let build_failed = comparison.failures.iter().any(|failure| failure.kind.is_some());
    Ok(if comparison.unchanged < comparison.total || build_failed { Status::Found } else { Status::Fine })
}

impl Format {
    /// For what has no Markdown.
    pub fn plain(self) -> output::Format {
        if self == Self::Json { output::Format::Json } else { output::Format::Text }
    }
}

impl Args {
    fn request(&self) -> CompareRequest {
        let mut request = CompareRequest::default();
        request.pipelines = [self.baseline.clone(), self.candidate.clone()];
        request.base.clone_from(&self.base);
        request.toolchain = self.toolchain.choice();
        request.change = self.candidate_toolchain.change();
        request.inputs = self.inputs.inputs();
        request.measuring = self.measure.measuring();
        request.analysis.clone_from(&self.analysis);
        request.map.clone_from(&self.map);
        request.cache.clone_from(&self.cache);
        (request.budget, request.shard) = (self.time.budget, self.cluster.share());
        (request.each_pass, request.is_fresh) = (self.each_pass, self.fresh);
        (request.compile_cost, request.ir_folder) = (self.compile_cost.counting(), self.keep_ir.clone());
        let mut reducing = Reducing::default();
        (reducing.groups, reducing.functions) = (self.group.clone(), self.function.clone());
        request.reducing = self.reduce.then_some(reducing);
        request
    }
}
