//! Starts workers, talks to them, and keeps idle ones for the next session.

use std::fs::File;
use std::io::{self, BufReader};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use passmap_support::process::{self, Limits};
use passmap_support::{fallback, os};

use super::protocol::{LIST_FLAGS, Reply, Request, WORKER_ARGUMENT, receive, send};
use crate::{Backend, Fault, OptSettings};

/// Keeps freed memory in the process: what goes back to the kernel has to be faulted in again.
const MALLOC_TUNING: &str = "glibc.malloc.trim_threshold=0x10000000:glibc.malloc.mmap_threshold=0x2000000:\
                             glibc.malloc.top_pad=0x400000:glibc.malloc.tcache_count=512";

/// Whether the running program can serve as a worker.
static ALLOWED: AtomicBool = AtomicBool::new(false);

pub fn allow() {
    ALLOWED.store(true, Ordering::Relaxed);
}

pub struct Pool {
    library: Option<PathBuf>,
    flags: Vec<String>,
    limits: Limits,
    backend: Backend,
    idle: Mutex<Vec<Worker>>,
    /// Set when a worker would not start, as with a flag that only `opt` knows.
    refused: AtomicBool,
    knows_flags: OnceLock<bool>,
}

pub struct Worker {
    process: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    /// Its standard error, opened for appending.
    log: File,
    /// How many forks are alive.
    depth: usize,
    /// Set when the pipes failed, after which nothing can be asked.
    lost: bool,
}

impl Pool {
    pub fn new(library: Option<PathBuf>, settings: &OptSettings) -> Self {
        let (idle, refused, knows_flags) = Default::default();
        let OptSettings { flags, limits, backend, .. } = settings.clone();
        Self { library, flags, limits, backend, idle, refused, knows_flags }
    }

    /// A worker with no module, unless this toolchain can have none.
    pub fn take(&self) -> Option<Worker> {
        if self.backend == Backend::Opt
            || !ALLOWED.load(Ordering::Relaxed)
            || self.refused.load(Ordering::Relaxed)
        {
            return None;
        }
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let give_up = |cause: &io::Error| {
            self.refused.store(true, Ordering::Relaxed);
            fallback::report(&format!(
                "each run of a pass starts `opt`, which is several times slower: {cause}"
            ));
        };
        idle.or_else(|| self.start().inspect_err(give_up).ok())
    }

    pub fn give_back(&self, mut worker: Worker) {
        if worker.unwind_to(0).is_ok() && !worker.lost {
            self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(worker);
        }
    }

    fn start(&self) -> io::Result<Worker> {
        let library = self.library.as_ref().ok_or_else(|| {
            io::Error::other("it does not link one shared libLLVM; build LLVM with -DLLVM_LINK_LLVM_DYLIB=ON")
        })?;
        let log = tempfile::Builder::new().append(true).tempfile()?.into_file();
        if !*self.knows_flags.get_or_init(|| self.flags.is_empty() || knows_all(library, &self.flags)) {
            return Err(io::Error::other("only `opt` itself knows one of the --opt-flag values"));
        }
        let seconds = self.limits.time.as_secs_f64().ceil().clamp(1.0, f64::from(i32::MAX)) as u32;
        let mut process = worker_command(library)?
            .arg(seconds.to_string())
            .args(&self.flags)
            .env("GLIBC_TUNABLES", MALLOC_TUNING)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(log.try_clone()?)
            // Ctrl-C must not reach it, or that would look like a crash. It ends when its pipes close.
            .process_group(0)
            .spawn()?;
        os::limit(process.id(), self.limits.memory, None);
        let (requests, replies) =
            process.stdin.take().zip(process.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let mut worker =
            Worker { process, requests, replies: BufReader::new(replies), log, depth: 0, lost: false };
        receive::<Reply>(&mut worker.replies)?;
        Ok(worker)
    }
}

fn worker_command(library: &Path) -> io::Result<Command> {
    let mut command = Command::new(os::own_program()?);
    command.arg0("passmap").arg(WORKER_ARGUMENT).arg(library);
    Ok(command)
}

/// Whether the flags are all the library's. It would ignore those of `opt` itself, such as
/// `-aa-pipeline`, and a worker would give the results of running without them.
fn knows_all(library: &Path, flags: &[String]) -> bool {
    fn name(flag: &str) -> Option<&str> {
        flag.trim_start().strip_prefix('-')?.trim_start_matches('-').split(['=', ' ', '[']).next()
    }
    let listed = worker_command(library)
        .and_then(|mut worker| process::run(worker.arg(LIST_FLAGS), b"", Limits::default()));
    let listing =
        listed.map(|finished| String::from_utf8_lossy(&finished.stdout).into_owned()).unwrap_or_default();
    let known: Vec<&str> = listing.lines().filter_map(name).filter(|name| !name.is_empty()).collect();
    flags.iter().all(|flag| name(flag).is_some_and(|name| known.contains(&name)))
}

impl Worker {
    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn is_lost(&self) -> bool {
        self.lost
    }

    pub fn fork(&mut self) -> Result<(), Fault> {
        self.depth += 1;
        self.ask(&Request::Fork, &[]).map(drop)
    }

    /// Ends forks until `depth` are left.
    pub fn unwind_to(&mut self, depth: usize) -> Result<(), Fault> {
        while self.depth > depth {
            self.exchange(&Request::Exit, &[])?;
        }
        Ok(())
    }

    /// On a fault the innermost fork is gone.
    pub fn ask(&mut self, request: &Request, bytes: &[u8]) -> Result<(Reply, Vec<u8>), Fault> {
        if self.log.metadata().is_ok_and(|log| log.len() > 0) {
            // What an earlier pass printed would be taken for this one's error.
            self.log.set_len(0).map_err(Fault::interrupted)?;
        }
        match self.exchange(request, bytes)? {
            (Reply::Ended(ending), _) => Err(Fault::diagnose(ending, &self.stderr_tail())),
            answer => Ok(answer),
        }
    }

    fn exchange(&mut self, request: &Request, bytes: &[u8]) -> Result<(Reply, Vec<u8>), Fault> {
        let sent = if self.lost {
            Err(io::ErrorKind::BrokenPipe.into())
        } else {
            send(&mut self.requests, request, bytes)
        };
        let answer = sent.and_then(|()| receive(&mut self.replies));
        match answer {
            Ok((Reply::Ended(_), _)) => self.depth = self.depth.saturating_sub(1),
            Ok(_) => {}
            Err(_) => self.lost = true,
        }
        answer.map_err(Fault::interrupted)
    }

    fn stderr_tail(&self) -> String {
        let mut tail = vec![0; 1 << 16];
        let start = self.log.metadata().map_or(0, |log| log.len().saturating_sub(tail.len() as u64));
        let length = self.log.read_at(&mut tail, start).unwrap_or(0);
        String::from_utf8_lossy(&tail[..length]).into_owned()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        os::kill_group(self.process.id());
        // It was killed, so its status says nothing.
        let _ = self.process.wait();
    }
}
