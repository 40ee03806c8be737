//! `passmap compare`.

mod text;

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use passmap_graph::MapFolder;
use passmap_interact::compare::{self, Comparison, Dependent, Dependents, Request, Side};
use passmap_llvm::{Cache, Pipeline, files, suggest};
use passmap_measure::Goal;

use crate::candidate::CandidateArgs;
use crate::inputs::{InputArgs, MeasureArgs};
use crate::options::{DEFAULT_BASE, ToolchainArgs};
use crate::output::{self, Format};
use crate::{Status, progress};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  passmap compare O2 O3
  passmap compare licm licm,simple-loop-unswitch src/
  passmap compare O3 O3 --candidate-opt-flag=-aa-pipeline= --html no-aa.html
  passmap compare O3 O3 --llvm 19 --candidate-llvm ~/llvm/build

Exit status: 0 if every output is equivalent, 1 if any differs or a build fails, 2 on an error.")]
pub struct Args {
    /// A pipeline such as `default<O3>`, `O3` or `licm,gvn`, or `none`
    baseline: String,
    /// The pipeline to hold against it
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
    /// Also write the comparison as a page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write the speedup curve as SVG
    #[arg(long, value_name = "FILE", conflicts_with = "no_measure")]
    curve: Option<PathBuf>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    toolchain: ToolchainArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let comparison = experiment(&args)?;
    if let Some(failure) =
        comparison.failures.first().filter(|failure| comparison.total == 0 && failure.kind.is_none())
    {
        bail!("{failure}");
    }
    match args.format {
        Format::Text => output::print(&text::render(&comparison))?,
        Format::Json => output::print_json(&comparison)?,
    }
    if let Some(path) = &args.html {
        files::write_atomic(path, passmap_reports::comparison_page(&comparison))?;
    }
    if let Some(path) = &args.curve {
        let curve = passmap_reports::comparison_curve(&comparison);
        files::write_atomic(
            path,
            curve.context("--curve has nothing to draw: no program was measured")?.svg(),
        )?;
    }
    let build_failed = comparison.failures.iter().any(|failure| failure.kind.is_some());
    Ok(if comparison.unchanged < comparison.total || build_failed { Status::Found } else { Status::Fine })
}

fn experiment(args: &Args) -> anyhow::Result<Comparison> {
    let baseline_opt = args.toolchain.opt()?;
    let candidate_opt = args.candidate_toolchain.opt(&baseline_opt)?;
    let pipelines = [baseline_opt.nest(&args.baseline)?, candidate_opt.nest(&args.candidate)?];
    let pass_base = baseline_opt.nest(args.base.as_deref().unwrap_or(DEFAULT_BASE))?.to_string();
    let base = if args.base.is_none() && pipelines.iter().any(is_standard) { "" } else { &pass_base };
    let pipelines = pipelines.map(|pipeline| pipeline.to_string());

    let progress = progress::Meter::new();
    let programs = args.inputs.programs(&progress)?;
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let cache = Cache::at(args.cache.as_deref().unwrap_or(scratch.path()));
    let fronts = [&baseline_opt, &candidate_opt].map(|opt| args.inputs.front_end(opt, Goal::Speed, &cache));
    let mut meters = [args.measure.meter(&fronts[0], &progress)?, None];
    if meters[0].is_some() {
        meters[1] = args.measure.meter(&fronts[1], &progress)?;
    }
    let side = |index: usize| Side {
        front: &fronts[index],
        meter: meters[1].as_ref().and(meters[index].as_ref()),
        pipeline: &pipelines[index],
    };

    let analysis =
        args.analysis.as_deref().or_else(|| compare::weakened_analysis(&baseline_opt, &candidate_opt));
    let dependents = match (analysis, &args.map) {
        (Some(analysis), Some(folder)) => Some(dependents_in_map(folder, analysis, &side(0))?),
        (Some(analysis), None) => {
            Some(compare::observe_dependents(&side(0), &pass_base, analysis, &programs, &progress)?)
        }
        (None, _) => None,
    };
    let request = Request { baseline: side(0), candidate: side(1), base, pass_base: &pass_base, dependents };
    let comparison = compare::compare(request, &programs, &progress)?;
    if let Some(meter) = &meters[0] {
        meter.warn_of_silent_programs(&progress);
    }
    Ok(comparison)
}

/// A standard pipeline expects what the front end wrote, and does the base's work itself.
fn is_standard(pipeline: &Pipeline) -> bool {
    pipeline.leaves().iter().any(|leaf| leaf.pass.name == "default" || leaf.pass.name.contains("lto"))
}

fn dependents_in_map(folder: &Path, analysis: &str, side: &Side) -> anyhow::Result<Dependents> {
    let map = MapFolder::load(folder)?;
    let Some(found) = map.dependents(analysis) else {
        let names = map.passes.iter().filter(|pass| pass.analysis).map(|pass| pass.name.as_str());
        let hint = suggest(analysis, names)
            .map_or("leave out --map to watch the passes".to_owned(), |meant| {
                format!("did you mean `{meant}`?")
            });
        bail!("the map in {} has no analysis named `{analysis}`; {hint}", folder.display());
    };
    let run = side.passes();
    let found = found.into_iter().filter(|(name, _)| run.iter().any(|pass| pass.bare_name() == *name));
    let passes =
        found.map(|(name, through)| Dependent { name: name.to_owned(), through: through.map(str::to_owned) });
    Ok(Dependents { analysis: analysis.to_owned(), passes: passes.collect() })
}
