//! `passmap compare`.

mod text;

use std::path::PathBuf;

use anyhow::Context;
use passmap_interact::compare::Review;
use passmap_study::compare::CompareRequest;
use passmap_support::files;

use crate::candidate::CandidateArgs;
use crate::cluster::ClusterArgs;
use crate::inputs::{InputArgs, MeasureArgs};
use crate::options::ToolchainArgs;
use crate::output::{self, Format};
use crate::time::{TimeArgs, print_estimate};
use crate::{Status, progress};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  passmap compare O2 O3
  passmap compare licm licm,simple-loop-unswitch src/
  passmap compare O3 O3 --candidate-opt-flag=-aa-pipeline= --html no-aa.html
  passmap compare O3 O3 --candidate-edit skip:instcombine#3
  passmap compare O3 O3 --llvm 19 --candidate-llvm ~/llvm/build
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
    #[command(flatten)]
    measure: MeasureArgs,
    /// Keep builds and counts in this folder for the next run
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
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
    /// The folder of a shard, or of Slurm's jobs
    #[arg(short, long, value_name = "DIR", default_value = "passmap-comparison", help_heading = "Clusters")]
    output: PathBuf,
}

#[derive(clap::Args)]
pub struct FileArgs {
    /// Also write the comparison as a page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write the speedup curve as SVG
    #[arg(long, value_name = "FILE")]
    curve: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let progress = progress::Meter::new();
    if args.files.curve.is_some() && args.measure.no_measure {
        anyhow::bail!("--curve draws what was measured, so it cannot be used with --no-measure");
    }
    [&args.files.html, &args.files.curve]
        .into_iter()
        .flatten()
        .try_for_each(|path| files::check_writable(path))?;
    let plan = args.request().plan(&progress)?;
    let review = match args.cluster.slurm() {
        _ if args.time.dry_run => return print_estimate(&plan.estimate(&progress)?, args.format),
        Some(shards) => args.cluster.run(&plan, &args.output, shards, &progress, |_| Ok(()))?,
        None => Some(plan.run(&args.output, &progress)?),
    };
    review.map_or(Ok(Status::Fine), |review| show(&review, args.format, &args.files))
}

pub fn show(review: &Review, format: Format, wanted: &FileArgs) -> anyhow::Result<Status> {
    let comparison = &review.comparison;
    match format {
        Format::Text => output::print(&text::render(review))?,
        Format::Json => output::print_json(review)?,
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
        request
    }
}
