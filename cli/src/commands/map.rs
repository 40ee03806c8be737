//! `passmap map`.

use std::path::PathBuf;

use passmap_study::{DEFAULT_BASE, Experiment};

use super::load::Neo4jArgs;
use crate::cluster::ClusterArgs;
use crate::inputs::{InputArgs, MeasureArgs};
use crate::options::ToolchainArgs;
use crate::output::Format;
use crate::progress::Meter;
use crate::time::{TimeArgs, print_estimate};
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
    #[command(flatten)]
    time: TimeArgs,
    /// How to print the summary
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    neo4j: Neo4jArgs,
    #[command(flatten)]
    toolchain: ToolchainArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let progress = Meter::new();
    let mut plan = args.experiment().plan(&progress)?;
    if args.time.dry_run {
        return print_estimate(&plan.estimate(&progress)?, args.format);
    }
    let map = match (args.cluster.slurm(), args.time.budget) {
        (Some(_), Some(_)) => anyhow::bail!(
            "jobs would choose different programs for a budget; choose them with --only instead"
        ),
        (Some(shards), None) => {
            args.cluster.run(&plan, &args.output, shards, &progress, |map| args.neo4j.load(map))?
        }
        (None, budget) => {
            args.neo4j.check()?;
            if let Some(budget) = budget {
                plan = plan.within(budget, &progress)?;
            }
            let map = passmap_study::make_map(&plan, &args.output, &progress)?;
            args.neo4j.load(&map)?;
            Some(map)
        }
    };
    map.iter().try_for_each(|map| summary::print(map, &args.output, args.format))?;
    Ok(Status::Fine)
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
        experiment.shard = self.cluster.share();
        experiment
    }
}
