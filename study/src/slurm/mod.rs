//! A map or a comparison on a Slurm cluster: a job array of shards, and a job that merges them.
//!
//! Each job runs the user's own command line again, with a hidden flag for its role. No state is kept
//! but the files in `slurm/` and the queue itself, so the command can be left and run again at any time.

mod scheduler;
mod script;
mod work;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use passmap_support::files::{FileError, write_atomic};
use passmap_support::{Digest, Progress};

pub use self::scheduler::probe;
use self::scheduler::{Scheduler, is_array_refusal};
use self::script::JobScript;
pub use self::work::Sharded;
use crate::error::{Error, refuse};

/// The queue is asked ever less often, up to this pause: the controller serves the whole cluster.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A busy controller drops a request now and then.
const FAILURES_IN_A_ROW: u32 = 5;
/// The highest index of an array under Slurm's default `MaxArraySize`.
const USUAL_ARRAY_SIZE: u32 = 1000;

/// The jobs of one experiment, as the submitting machine or one of the jobs sees them.
pub struct Cluster<'a, S> {
    plan: &'a S,
    output: &'a Path,
    shards: u32,
    /// The user's options for `sbatch`.
    options: &'a [String],
    experiment: String,
    /// On the shared disk: one file of results and one log for each shard.
    folder: PathBuf,
}

impl<'a, S: Sharded> Cluster<'a, S> {
    /// In a job, `submitted` is the experiment's digest as the submitting machine saw it.
    pub fn new(
        plan: &'a S,
        output: &'a Path,
        shards: u32,
        options: &'a [String],
        submitted: Option<&str>,
    ) -> Result<Self, Error> {
        let experiment = plan.digest().to_string()[..12].to_owned();
        if submitted.is_some_and(|expected| expected != experiment) {
            refuse!(
                "this node's LLVM, plugins or inputs differ from those at submission; make them the same, and submit again"
            );
        }
        let folder = std::path::absolute(output).map_err(FileError::of("find", output))?.join("slurm");
        Ok(Self { plan, output, shards, options, experiment, folder })
    }

    /// The work of one task of the array, whose plan is that of shard `index`.
    pub fn run_shard(&self, index: u32, progress: &dyn Progress) -> Result<(), Error> {
        self.plan.save_shard(&self.shard_file(index), progress)
    }

    /// The work of the last job. The merge counts as done only once `publish` has taken the whole.
    pub fn merge<E: From<Error>>(
        &self,
        progress: &dyn Progress,
        publish: impl FnOnce(&S::Whole) -> Result<(), E>,
    ) -> Result<(), E> {
        publish(&self.save_merged(progress)?)?;
        let stamp = self.merged_stamp().unwrap_or_default();
        Ok(write_atomic(&self.folder.join("merged"), stamp).map_err(Error::from)?)
    }

    /// Submits the jobs that are neither done nor in the queue. Each runs this program with `arguments`.
    pub fn submit(&self, arguments: &[OsString], progress: &dyn Progress) -> Result<(), Error> {
        let (scheduler, job) = (self.scheduler(), JobScript::new(arguments, &self.experiment)?);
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
        let claim = S::claim(self.output)?;
        if live.is_empty() {
            scheduler.forget_cluster();
        }
        let mut arrays: BTreeSet<String> =
            queued.into_iter().filter(|job| job.shard.is_some()).map(|job| job.id).collect();
        arrays.extend(self.submit_shards(&wanted, &job, progress)?);
        drop(claim);
        let mut options = vec!["--output=merge.log".to_owned()];
        if !arrays.is_empty() {
            // After a failed shard, `afterok` would leave the merge in the queue for ever.
            options.push(format!("--dependency=afterany:{}", Vec::from_iter(arrays).join(":")));
        }
        let id = scheduler.submit(&options, 0, &job.text("", "--slurm-merge"))?;
        progress.note(&format!("submitted the merge as job {id}"));
        Ok(())
    }

    /// Returns the ids of as many arrays as it takes. `MaxArraySize` and `max_array_tasks` are found by
    /// trying, since it is `sbatch` that chooses the cluster.
    fn submit_shards(
        &self,
        mut wanted: &[u32],
        job: &JobScript,
        progress: &dyn Progress,
    ) -> Result<Vec<String>, Error> {
        let (mut size, mut ids) = (self.shards, Vec::new());
        while let Some(&first) = wanted.first() {
            let offset = if first <= size { 0 } else { first - 1 };
            let (now, later) = wanted.split_at(wanted.partition_point(|&shard| shard <= offset + size));
            match self.submit_array(now, offset, job) {
                Ok(id) => {
                    progress.note(&format!(
                        "submitted shards {} of {} as job {id}",
                        ranges(now),
                        self.shards
                    ));
                    ids.push(id);
                    wanted = later;
                }
                Err(error) if !is_array_refusal(&error) => return Err(error),
                Err(_) if size == 1 => {
                    refuse!(
                        "this cluster takes no job arrays (see its MaxArraySize); run each --shard as a job, then `passmap merge`"
                    )
                }
                Err(_) if size > USUAL_ARRAY_SIZE => size = USUAL_ARRAY_SIZE,
                Err(_) => size /= 2,
            }
        }
        Ok(ids)
    }

    fn submit_array(&self, shards: &[u32], offset: u32, job: &JobScript) -> Result<String, Error> {
        let tasks: Vec<_> = shards.iter().map(|shard| shard - offset).collect();
        let mut setup = format!("shard=$((SLURM_ARRAY_TASK_ID + {offset}))\n");
        let mut log = "shard-%a.log";
        if offset > 0 {
            // Slurm can name a log only by the task's index.
            log = "task-%a.log";
            setup += "ln -sf \"${PWD##*/}/task-$SLURM_ARRAY_TASK_ID.log\" \"../shard-$shard.log\"\n";
        }
        let script = job.text(&setup, &format!("--slurm-task=\"$shard/{}\"", self.shards));
        self.scheduler().submit(
            &[format!("--array={}", ranges(&tasks)), format!("--output={log}")],
            offset,
            &script,
        )
    }

    /// Waits until the queue holds none of the jobs, and returns what they made.
    pub fn wait(&self, progress: &dyn Progress) -> Result<S::Whole, Error> {
        self.watch_queue(progress)?;
        progress.finish();
        self.ensure_finished()?;
        if !self.is_merged() {
            let log = self.folder.join("merge.log");
            refuse!("the merge failed; see {}, and run the same command again", log.display());
        }
        S::load_whole(self.output)
    }

    fn watch_queue(&self, progress: &dyn Progress) -> Result<(), Error> {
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

    fn save_merged(&self, progress: &dyn Progress) -> Result<S::Whole, Error> {
        self.ensure_finished()?;
        let files: Vec<_> = (1..=self.shards).map(|shard| self.shard_file(shard)).collect();
        self.plan.save_whole(&files, self.output, progress)
    }

    fn ensure_finished(&self) -> Result<(), Error> {
        let unfinished = self.unfinished();
        let Some(first) = unfinished.first() else { return Ok(()) };
        refuse!(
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

    /// Ties the present result to this experiment and its sources.
    fn merged_stamp(&self) -> Option<String> {
        let whole = Digest::of_file(&self.output.join(S::RESULT)).ok()?;
        Some(whole.and(&self.experiment).and(self.plan.merge_inputs()).to_string())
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
        Scheduler { job_name, folder: self.folder.clone(), options: self.options }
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
