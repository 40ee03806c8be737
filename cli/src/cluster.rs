//! The arguments that share a study out among machines, and what they do.

use std::path::Path;

use passmap_interact::Shard;
use passmap_study::slurm::{Cluster, Sharded};

use crate::output;
use crate::progress::Meter;

#[derive(clap::Args)]
#[command(next_help_heading = "Clusters")]
pub struct ClusterArgs {
    /// Do only this share of the programs, for `passmap merge` to join
    #[arg(long, value_name = "I/N", conflicts_with = "slurm")]
    pub shard: Option<Shard>,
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

impl ClusterArgs {
    /// The share of the programs that this process works on.
    pub fn share(&self) -> Option<Shard> {
        self.shard.or(self.task)
    }

    /// The number of shards, if Slurm is to run them.
    pub fn slurm(&self) -> Option<u32> {
        self.slurm.filter(|_| self.shard.is_none())
    }

    /// Plays this process's part. Only the one that submits the jobs and waits gets the whole; the merge job hands
    /// it to `publish`.
    pub fn run<S: Sharded>(
        &self,
        study: &S,
        folder: &Path,
        shards: u32,
        progress: &Meter,
        publish: impl FnOnce(&S::Whole) -> anyhow::Result<()>,
    ) -> anyhow::Result<Option<S::Whole>> {
        let cluster = Cluster::new(study, folder, shards, &self.sbatch, self.experiment.as_deref())?;
        if let Some(shard) = self.task {
            cluster.run_shard(shard.index(), progress)?;
        } else if self.merge {
            cluster.merge(progress, publish)?;
        } else {
            cluster.submit(&Vec::from_iter(std::env::args_os().skip(1)), progress)?;
            if !self.no_wait {
                return Ok(Some(cluster.wait(progress)?));
            }
            output::note("run the same command again to see the progress, or the result");
        }
        Ok(None)
    }
}
