//! Runs `sbatch`, `squeue` and `scancel`, and reads what they print.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use passmap_support::files::{FileError, write_atomic};
use passmap_support::process::{self, Limits};

use crate::error::Error;

/// An array whose task 1 is not shard 1 runs in a folder named by this and the difference.
const OFFSET_FOLDER: &str = "after-";

/// The jobs of one map.
pub struct Scheduler<'a> {
    pub job_name: String,
    pub folder: PathBuf,
    /// The user's options for `sbatch`.
    pub options: &'a [String],
}

#[derive(Debug, PartialEq)]
pub struct Job {
    pub id: String,
    /// `None` for the merge.
    pub shard: Option<u32>,
}

impl Scheduler<'_> {
    /// Returns the job's id. Task N of an array is shard `offset` + N.
    pub fn submit(&self, options: &[String], offset: u32, script: &str) -> Result<String, Error> {
        let folder = match offset {
            0 => self.folder.clone(),
            _ => self.folder.join(format!("{OFFSET_FOLDER}{offset}")),
        };
        fs::create_dir_all(&folder).map_err(FileError::of("make", &folder))?;
        let mut command = Command::new("sbatch");
        command.args(self.options).args(self.cluster_option());
        command.args(["--parsable", &format!("--job-name={}", self.job_name)]);
        // Slurm expands `%` and `\` in `--output` but not in `--chdir`, so logs are named relative to that.
        let answer = run(command.arg("--chdir").arg(folder).args(options), script)?;
        let (id, cluster) = submitted(&answer).ok_or_else(|| {
            Error::Slurm(format!("`sbatch --parsable` printed no job id, but {:?}", answer.trim()))
        })?;
        if let Some(cluster) = cluster {
            write_atomic(&self.cluster_file(), cluster)?;
        }
        Ok(id.to_owned())
    }

    /// The jobs that are waiting or running.
    pub fn queue(&self) -> Result<Vec<Job>, Error> {
        let mut command = self.command("squeue");
        command.args(["--noheader", "--all", "--array", "--format=%F %K %Z"]);
        Ok(run(command.arg(format!("--name={}", self.job_name)), "")?.lines().filter_map(job).collect())
    }

    pub fn cancel(&self, ids: &[&str]) -> Result<(), Error> {
        run(self.command("scancel").args(ids), "").map(drop)
    }

    /// Lets `sbatch` choose a cluster again, once no job is left on the last one.
    pub fn forget_cluster(&self) {
        let _ = fs::remove_file(self.cluster_file());
    }

    /// Variables such as `SQUEUE_PARTITION` would hide jobs from the command.
    fn command(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        let prefix = format!("{}_", name.to_uppercase());
        for (key, _) in env::vars_os().filter(|(key, _)| key.to_string_lossy().starts_with(&prefix)) {
            command.env_remove(key);
        }
        command.args(self.cluster_option());
        command
    }

    /// A job's id has a meaning only on its own cluster, so all commands go where the first job went.
    fn cluster_option(&self) -> Option<String> {
        fs::read_to_string(self.cluster_file()).ok().map(|name| format!("--clusters={}", name.trim()))
    }

    fn cluster_file(&self) -> PathBuf {
        self.folder.join("cluster")
    }
}

/// Asks the controller whether it would take a job, without submitting one.
pub fn probe() -> Result<String, String> {
    let limits = Limits { time: Duration::from_secs(5), ..Limits::default() };
    match process::run(Command::new("sbatch").args(["--test-only", "--wrap=true"]), b"", limits) {
        Ok(finished) if finished.succeeded() => Ok("`sbatch` accepts jobs".to_owned()),
        Ok(finished) if finished.stderr.is_empty() => {
            Err("`sbatch` got no answer from its controller".to_owned())
        }
        Ok(finished) => {
            let said = String::from_utf8_lossy(&finished.stderr);
            Err(format!("`sbatch` takes no plain job here: {}", said.lines().last().unwrap_or_default()))
        }
        Err(_) => Err("there is no `sbatch` on PATH; use a login node of the cluster".to_owned()),
    }
}

/// Whether `sbatch` refused an array for its size or its highest index.
pub fn is_array_refusal(error: &Error) -> bool {
    matches!(error, Error::Slurm(message) if message.contains("Invalid job array specification"))
}

/// Reads `ID` or `ID;CLUSTER`. A site's wrapper may print more around it.
fn submitted(answer: &str) -> Option<(&str, Option<&str>)> {
    answer.lines().rev().map(str::trim).find_map(|line| {
        let (id, cluster) = line.split_once(';').map_or((line, None), |(id, cluster)| (id, Some(cluster)));
        id.parse::<u32>().is_ok().then_some((id, cluster))
    })
}

/// With `--clusters`, `squeue` also prints a line `CLUSTER: NAME`.
fn job(line: &str) -> Option<Job> {
    let mut fields = line.trim().splitn(3, ' ');
    let (id, task, folder) = (fields.next()?, fields.next()?, fields.next()?);
    id.parse::<u32>().ok()?;
    let offset = folder.rsplit('/').next()?.strip_prefix(OFFSET_FOLDER).and_then(|text| text.parse().ok());
    Some(Job { id: id.to_owned(), shard: task.parse::<u32>().ok().map(|task| task + offset.unwrap_or(0)) })
}

/// What one of Slurm's commands prints.
fn run(command: &mut Command, input: &str) -> Result<String, Error> {
    let name = command.get_program().to_string_lossy().into_owned();
    let finished = process::run(command, input.as_bytes(), Limits::default()).map_err(|cause| {
        Error::Slurm(format!(
            "cannot run `{name}`; --slurm needs a machine that can submit to Slurm: {cause}"
        ))
    })?;
    let said = String::from_utf8_lossy(&finished.stderr);
    if !finished.succeeded() {
        return Err(Error::Slurm(format!(
            "`{name}` failed: {}; check --sbatch, and `passmap doctor`",
            said.trim()
        )));
    }
    Ok(String::from_utf8_lossy(&finished.stdout).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_id_may_come_with_a_cluster() {
        assert_eq!(submitted("41\n"), Some(("41", None)));
        assert_eq!(submitted("Welcome; mind the quota\n41;east\n"), Some(("41", Some("east"))));
        assert_eq!(submitted("\n"), None);
    }

    #[test]
    fn the_queue_gives_shards_and_no_job_for_a_heading() {
        let listing = "CLUSTER: east\n7 3 /my map/slurm\n8 3 /my map/slurm/after-1000\n9 N/A /my map/slurm\n";
        let wanted = [("7", Some(3)), ("8", Some(1003)), ("9", None)];
        let wanted = wanted.map(|(id, shard)| Job { id: id.to_owned(), shard });
        assert_eq!(listing.lines().filter_map(job).collect::<Vec<_>>(), wanted);
    }
}
