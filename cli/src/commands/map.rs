//! `passmap map`.

use std::path::PathBuf;

use passmap_interact::Shard;
use passmap_study::slurm::Cluster;
use passmap_study::{DEFAULT_BASE, Experiment, Plan};

use super::load::Neo4jArgs;
use crate::inputs::{InputArgs, MeasureArgs};
use crate::options::ToolchainArgs;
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
    /// The pipeline whose steps to study: a level, `lto<O3>`, any text, `NAME=TEXT` or `none`; may be repeated [default: O3]
    #[arg(long, value_name = "PIPELINE", allow_hyphen_values = true)]
    pipeline: Vec<String>,
    /// The passes to study alone and in pairs, such as `sroa,gvn<no-pre>`, or `none`; `O3` stands for all of its own [default: those of the pipelines]
    #[arg(long, value_name = "LIST")]
    passes: Option<String>,
    /// The pipeline that runs first, or `none`
    #[arg(long, value_name = "PIPELINE", default_value = DEFAULT_BASE)]
    base: String,
    #[command(flatten)]
    measure: MeasureArgs,
    /// Do not trace -O3 or, without --pipeline, study its steps: the report then lacks what each step did, and `check` cannot follow -O3's changes to a step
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
    slurm: SlurmArgs,
}

#[derive(clap::Args)]
#[group(id = "cluster")]
#[command(next_help_heading = "Clusters")]
struct SlurmArgs {
    /// Run N shards as a Slurm job array, and merge them; run it again to resume
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(Shard::MOST)))]
    slurm: Option<u32>,
    /// Give an option to `sbatch`, such as --partition=short; may be repeated
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    sbatch: Vec<String>,
    /// Submit the jobs, and do not wait for them
    #[arg(long)]
    no_wait: bool,
    #[arg(long = "slurm-task", hide = true)]
    task: Option<Shard>,
    #[arg(long = "slurm-merge", hide = true)]
    merge: bool,
    /// The experiment as the submitting machine saw it.
    #[arg(long = "slurm-experiment", hide = true)]
    experiment: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let progress = Meter::new();
    let plan = args.experiment().plan(&progress)?;
    match args.slurm.slurm {
        Some(shards) if args.shard.is_none() => run_on_cluster(&args, &plan, shards, &progress)?,
        _ => {
            args.neo4j.check()?;
            let map = passmap_study::make_map(&plan, &args.output, &progress)?;
            args.neo4j.load(&map)?;
            summary::print(&map, &args.output, args.format)?;
        }
    }
    Ok(Status::Fine)
}

fn run_on_cluster(args: &Args, plan: &Plan, shards: u32, progress: &Meter) -> anyhow::Result<()> {
    let SlurmArgs { sbatch, no_wait, task, merge, experiment, .. } = &args.slurm;
    let cluster = Cluster::new(plan, &args.output, shards, sbatch, experiment.as_deref())?;
    if let Some(shard) = task {
        return Ok(cluster.run_shard(shard.index(), progress)?);
    }
    if *merge {
        return cluster.merge(progress, |map| args.neo4j.load(map));
    }
    cluster.submit(&Vec::from_iter(std::env::args_os().skip(1)), progress)?;
    if *no_wait {
        output::note("run the same command again to see the progress, or the result");
        return Ok(());
    }
    summary::print(&cluster.wait(progress)?, &args.output, args.format)
}

impl Args {
    fn experiment(&self) -> Experiment {
        let mut experiment = Experiment::default();
        experiment.inputs = self.inputs.inputs();
        experiment.sources.clone_from(&self.source);
        experiment.passes.clone_from(&self.passes);
        experiment.pipelines.clone_from(&self.pipeline);
        if self.pipeline.is_empty() && !self.no_trace {
            experiment.pipelines.push("O3".to_owned());
        }
        experiment.base.clone_from(&self.base);
        experiment.toolchain = self.toolchain.choice();
        experiment.measuring = self.measure.measuring();
        experiment.trace = !self.no_trace;
        experiment.shard = self.shard.or(self.slurm.task);
        experiment
    }
}
