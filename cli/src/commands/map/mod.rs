//! `passmap map`.

mod slurm;

use std::path::PathBuf;

use passmap_graph::MapFolder;
use passmap_graph::assemble::Evidence;
use passmap_interact::Shard;

use super::load::Neo4jArgs;
use crate::experiment::{Experiment, Plan};
use crate::inputs::{InputArgs, MeasureArgs};
use crate::options::{DEFAULT_BASE, ToolchainArgs};
use crate::output::{self, Format};
use crate::progress::Meter;
use crate::{Status, summary};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: InputArgs,
    /// The map's folder
    #[arg(short, long, value_name = "DIR", default_value = "passmap-out")]
    output: PathBuf,
    /// Read declarations from LLVM's sources, a plugin's, or a passes.yaml; may be repeated
    #[arg(long, value_name = "DIR")]
    source: Vec<PathBuf>,
    /// The passes to study, such as `sroa,licm,gvn<no-pre>`; `O3` stands for all of its own [default: O3]
    #[arg(long, value_name = "LIST")]
    passes: Option<String>,
    /// The pipeline that runs first, or `none`
    #[arg(long, value_name = "PIPELINE", default_value = DEFAULT_BASE)]
    base: String,
    #[command(flatten)]
    measure: MeasureArgs,
    /// Do not trace -O3: the report then lacks what each step did, and `check` cannot follow -O3's changes to a step
    #[arg(long)]
    no_trace: bool,
    /// How to print the summary
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    neo4j: Neo4jArgs,
    #[command(flatten)]
    toolchain: ToolchainArgs,
    /// Do only this share of the programs, for `passmap merge` to join
    #[arg(long, value_name = "I/N", help_heading = "Clusters", conflicts_with = "slurm")]
    shard: Option<Shard>,
    #[command(flatten)]
    slurm: slurm::Args,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let progress = Meter::new();
    let experiment = Experiment {
        inputs: args.inputs.clone(),
        sources: args.source.clone(),
        passes: args.passes.clone(),
        base: args.base.clone(),
        toolchain: args.toolchain.clone(),
        measure: args.measure.clone(),
        focus: Vec::new(),
        trace: !args.no_trace,
        shard: args.shard.or(args.slurm.task),
    };
    let plan = experiment.plan(&progress)?;
    match args.slurm.slurm {
        Some(shards) if args.shard.is_none() => slurm::run(&args, &plan, shards, &progress)?,
        _ => run_here(&args, &plan, &progress)?,
    }
    Ok(Status::Fine)
}

fn run_here(args: &Args, plan: &Plan, progress: &Meter) -> anyhow::Result<()> {
    args.neo4j.check()?;
    let folder = MapFolder::claim(&args.output)?;
    let extraction = plan.extract(progress)?;
    let evidence = plan.run(&folder.cache(), progress, |evidence| {
        progress.finish();
        summary::save(&folder, evidence, extraction.as_ref())?;
        output::note(format_args!(
            "the report can be read already: {}",
            summary::report_path(folder.path()).display()
        ));
        Ok(())
    })?;
    progress.finish();
    let map = summary::save(&folder, &evidence, extraction.as_ref())?;
    let shard_file = folder.path().join(Evidence::FILE);
    match args.shard {
        Some(_) => evidence.save(&shard_file)?,
        // One left from an earlier run would pass for this map's.
        None => drop(std::fs::remove_file(shard_file)),
    }
    if std::env::var_os("PASSMAP_TIMES").is_some() {
        output::note(format_args!(
            "passes took {:.1} s of CPU in workers",
            plan.opt.time_in_passes().as_secs_f64()
        ));
    }
    args.neo4j.load(&map)?;
    summary::print(&map, folder.path(), args.format)
}
