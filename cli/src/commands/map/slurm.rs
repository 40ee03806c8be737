//! `passmap map --slurm`: a job array of shards, and a job that merges them.
//!
//! Each job runs the user's own command line again, with a hidden flag for its part. No state is kept
//! but the files in `slurm/` and the queue itself, so the command can be left and run again at any time.

mod scheduler;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, bail, ensure};
use passmap_graph::MapFolder;
use passmap_graph::assemble::AuditedEvidence;
use passmap_interact::Shard;
use passmap_llvm::files::write_atomic;
use passmap_llvm::process::{quote, shell_text};
use passmap_llvm::{Cache, Digest, Progress};
use scheduler::{Scheduler, is_array_refusal};

use crate::experiment::Plan;
use crate::progress::Meter;
use crate::{output, summary};

/// The queue is asked ever less often, up to this pause: the controller serves the whole cluster.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A busy controller drops a request now and then.
const FAILURES_IN_A_ROW: u32 = 5;
/// The highest index of an array under Slurm's default `MaxArraySize`.
const USUAL_ARRAY_SIZE: u32 = 1000;

/// Gives a job a scratch folder on its node, which goes when it ends or is cancelled, and its share of the cores.
const PROLOGUE: &str = r#"#!/bin/sh
TMPDIR=$(mktemp -d "${SLURM_TMPDIR:-${TMPDIR:-/tmp}}/passmap.XXXXXX") || exit 2
RAYON_NUM_THREADS=${SLURM_CPUS_PER_TASK:-${SLURM_CPUS_ON_NODE:-1}}
export TMPDIR RAYON_NUM_THREADS
trap 'rm -rf "$TMPDIR"' EXIT
trap 'exit 143' TERM
"#;

#[derive(clap::Args)]
#[group(id = "cluster")]
#[command(next_help_heading = "Clusters")]
pub struct Args {
    /// Run N shards as a Slurm job array, and merge them; run it again to resume
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(Shard::MOST)))]
    pub slurm: Option<u32>,
    /// Give an option to `sbatch`, such as --partition=short; may be repeated
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    sbatch: Vec<String>,
    /// Submit the jobs, and do not wait for them
    #[arg(long)]
    no_wait: bool,
    #[arg(long = "slurm-task", hide = true)]
    pub task: Option<Shard>,
    #[arg(long = "slurm-merge", hide = true)]
    merge: bool,
    /// The experiment as the submitting machine saw it.
    #[arg(long = "slurm-experiment", hide = true)]
    experiment: Option<String>,
}

pub fn run(args: &super::Args, plan: &Plan, shards: u32, progress: &Meter) -> anyhow::Result<()> {
    let experiment = plan.digest().to_string()[..12].to_owned();
    ensure!(
        args.slurm.experiment.as_ref().is_none_or(|expected| *expected == experiment),
        "this node's LLVM, plugins or inputs differ from those at submission; make them the same, and submit again"
    );
    let folder = std::path::absolute(&args.output)?.join("slurm");
    let cluster = Cluster { args, shards, experiment, folder };
    if let Some(shard) = args.slurm.task {
        let scratch = tempfile::tempdir().context("cannot make a scratch folder; set TMPDIR")?;
        let evidence = plan.run(&Cache::at(scratch.path()), progress, |_| Ok(()))?;
        return Ok(evidence.save(&cluster.shard_file(shard.index()))?);
    }
    if args.slurm.merge {
        return cluster.merge(plan, progress);
    }
    cluster.submit()?;
    if args.slurm.no_wait {
        output::note("run the same command again to see the progress, or the result");
        return Ok(());
    }
    cluster.wait(progress)?;
    progress.finish();
    cluster.conclude()
}

struct Cluster<'a> {
    args: &'a super::Args,
    shards: u32,
    experiment: String,
    /// On the shared disk: one file of results and one log for each shard.
    folder: PathBuf,
}

impl Cluster<'_> {
    fn submit(&self) -> anyhow::Result<()> {
        let scheduler = self.scheduler();
        let queued = scheduler.queue()?;
        let live: BTreeSet<u32> = queued.iter().filter_map(|job| job.shard).collect();
        let wanted: Vec<u32> = self.unfinished().into_iter().filter(|shard| !live.contains(shard)).collect();
        let merges: Vec<&str> =
            queued.iter().filter(|job| job.shard.is_none()).map(|job| job.id.as_str()).collect();
        if wanted.is_empty() && (!merges.is_empty() || self.is_merged()) {
            return Ok(());
        }
        if !merges.is_empty() {
            // It waits for other jobs than the ones that will now make the shards.
            scheduler.cancel(&merges)?;
        }
        let claim = MapFolder::claim(&self.args.output)?;
        if live.is_empty() {
            scheduler.forget_cluster();
        }
        let mut arrays: BTreeSet<String> =
            queued.into_iter().filter(|job| job.shard.is_some()).map(|job| job.id).collect();
        arrays.extend(self.submit_shards(&wanted)?);
        drop(claim);
        let mut options = vec!["--output=merge.log".to_owned()];
        if !arrays.is_empty() {
            // After a failed shard, `afterok` would leave the merge in the queue for ever.
            options.push(format!("--dependency=afterany:{}", Vec::from_iter(arrays).join(":")));
        }
        let id = scheduler.submit(&options, 0, &self.script("", "--slurm-merge")?)?;
        output::note(format_args!("submitted the merge as job {id}"));
        Ok(())
    }

    /// Returns the ids of as many arrays as it takes. `MaxArraySize` and `max_array_tasks` are found by
    /// trying, since it is `sbatch` that chooses the cluster.
    fn submit_shards(&self, mut wanted: &[u32]) -> anyhow::Result<Vec<String>> {
        let (mut size, mut ids) = (self.shards, Vec::new());
        while let Some(&first) = wanted.first() {
            let offset = if first <= size { 0 } else { first - 1 };
            let (now, later) = wanted.split_at(wanted.partition_point(|&shard| shard <= offset + size));
            match self.submit_array(now, offset) {
                Ok(id) => {
                    output::note(format_args!(
                        "submitted shards {} of {} as job {id}",
                        ranges(now),
                        self.shards
                    ));
                    ids.push(id);
                    wanted = later;
                }
                Err(error) if !is_array_refusal(&error) => return Err(error),
                Err(_) if size == 1 => {
                    bail!(
                        "this cluster takes no job arrays (see its MaxArraySize); run each --shard as a job, then `passmap merge`"
                    )
                }
                Err(_) if size > USUAL_ARRAY_SIZE => size = USUAL_ARRAY_SIZE,
                Err(_) => size /= 2,
            }
        }
        Ok(ids)
    }

    fn submit_array(&self, shards: &[u32], offset: u32) -> anyhow::Result<String> {
        let tasks: Vec<_> = shards.iter().map(|shard| shard - offset).collect();
        let mut setup = format!("shard=$((SLURM_ARRAY_TASK_ID + {offset}))\n");
        let mut log = "shard-%a.log";
        if offset > 0 {
            // Slurm can name a log only by the task's index.
            log = "task-%a.log";
            setup += "ln -sf \"${PWD##*/}/task-$SLURM_ARRAY_TASK_ID.log\" \"../shard-$shard.log\"\n";
        }
        let script = self.script(&setup, &format!("--slurm-task=\"$shard/{}\"", self.shards))?;
        self.scheduler().submit(
            &[format!("--array={}", ranges(&tasks)), format!("--output={log}")],
            offset,
            &script,
        )
    }

    /// A job's script. `setup` and `part` are shell text.
    fn script(&self, setup: &str, part: &str) -> anyhow::Result<String> {
        let words: Vec<_> = env::args_os().skip(1).collect();
        let (flags, operands) =
            words.split_at(words.iter().position(|word| word == "--").unwrap_or(words.len()));
        let passmap = shell_text(Command::new(env::current_exe()?).args(flags));
        let operands: Vec<String> = operands.iter().map(|word| quote(&word.to_string_lossy())).collect();
        Ok(format!(
            "{PROLOGUE}{setup}cd {} || exit 2\n{passmap} {part} --slurm-experiment={} {}\n",
            quote(&env::current_dir()?.to_string_lossy()),
            self.experiment,
            operands.join(" ")
        ))
    }

    fn wait(&self, progress: &Meter) -> anyhow::Result<()> {
        progress.stage("waiting for Slurm (the jobs go on if you leave)", self.shards.into());
        let (mut pause, mut shown, mut failures) = (Duration::from_millis(500), 0, 0);
        loop {
            match self.scheduler().queue() {
                Ok(jobs) if jobs.is_empty() => return Ok(()),
                Ok(_) => failures = 0,
                Err(error) if failures >= FAILURES_IN_A_ROW => return Err(error),
                Err(_) => failures += 1,
            }
            let finished = u64::from(self.shards) - self.unfinished().len() as u64;
            progress.advance(finished.saturating_sub(shown));
            shown = finished;
            thread::sleep(pause);
            pause = pause.mul_f32(1.1).min(LONGEST_PAUSE);
        }
    }

    fn conclude(&self) -> anyhow::Result<()> {
        self.ensure_finished()?;
        let log = self.folder.join("merge.log");
        ensure!(self.is_merged(), "the merge failed; see {}, and run the same command again", log.display());
        summary::print(&MapFolder::load(&self.args.output)?, &self.args.output, self.args.format)
    }

    fn merge(&self, plan: &Plan, progress: &Meter) -> anyhow::Result<()> {
        self.ensure_finished()?;
        let folder = MapFolder::claim(&self.args.output)?;
        let evidence = AuditedEvidence::merge(
            &(1..=self.shards).map(|shard| self.shard_file(shard)).collect::<Vec<_>>(),
        )?;
        self.args.neo4j.load(&summary::save(&folder, &evidence, plan.extract(progress)?.as_ref())?)?;
        Ok(write_atomic(&self.folder.join("merged"), self.merged_stamp().unwrap_or_default())?)
    }

    fn ensure_finished(&self) -> anyhow::Result<()> {
        let unfinished = self.unfinished();
        let Some(first) = unfinished.first() else { return Ok(()) };
        bail!(
            "shards {} of {} did not finish; see {}, and run the same command again to submit only those",
            ranges(&unfinished),
            self.shards,
            self.folder.join(format!("shard-{first}.log")).display()
        )
    }

    fn is_merged(&self) -> bool {
        self.merged_stamp()
            .is_some_and(|stamp| fs::read_to_string(self.folder.join("merged")).is_ok_and(|s| s == stamp))
    }

    /// Ties the present `map.json` to this experiment and its sources.
    fn merged_stamp(&self) -> Option<String> {
        let map = Digest::of_file(&self.args.output.join("map.json")).ok()?;
        Some(map.and(&self.experiment).and(format!("{:?}", self.args.source)).to_string())
    }

    fn unfinished(&self) -> Vec<u32> {
        (1..=self.shards).filter(|&shard| !self.shard_file(shard).exists()).collect()
    }

    fn shard_file(&self, shard: u32) -> PathBuf {
        self.folder.join(format!("{}-{shard}-of-{}.json", self.experiment, self.shards))
    }

    fn scheduler(&self) -> Scheduler<'_> {
        let place = Digest::of(self.shard_file(0).as_os_str().as_encoded_bytes());
        let job_name = format!("passmap-{}", &place.to_string()[..12]);
        Scheduler { job_name, folder: self.folder.clone(), options: &self.args.slurm.sbatch }
    }
}

/// Rising numbers as `1-3,7`.
fn ranges(numbers: &[u32]) -> String {
    let range = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    numbers.chunk_by(|a, b| a + 1 == *b).map(range).collect::<Vec<_>>().join(",")
}
