//! Runs a program under limits of time, memory and output, and ends it with all its children.

use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

pub use crate::ending::Ending;
use crate::os;
use crate::shell::shell_text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub time: Duration,
    /// Bytes of heap. Only Linux enforces it.
    pub memory: Option<u64>,
    /// Bytes kept of each output stream; the pipe is closed past them.
    pub output: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { time: Duration::from_secs(300), memory: None, output: 1 << 30 }
    }
}

#[derive(Clone, Debug)]
pub struct Finished {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub wall: Duration,
    /// User and system time, with that of the children it waited for.
    pub cpu: Duration,
    /// The peak resident size in bytes. Linux never reports less than the size of the process that spawned it.
    pub peak_memory: u64,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exit(0)
    }

    /// The first errors that a compiler or linker reported, or else how it ended.
    pub fn error_summary(&self) -> String {
        const LINES: usize = 3;
        const WIDTH: usize = 300;
        let stderr = String::from_utf8_lossy(&self.stderr);
        let is_error = |line: &&str| {
            let line = line.to_lowercase();
            ["error", "undefined", "cannot find"].iter().any(|word| line.contains(word))
                && !line.contains("generated.")
                && !line.contains("linker command failed")
        };
        let mut lines: Vec<&str> = stderr.lines().filter(is_error).take(LINES).collect();
        if lines.is_empty() {
            lines = stderr.lines().filter(|line| !line.trim().is_empty()).take(LINES).collect();
        }
        let lines: Vec<String> = lines.iter().map(|line| line.trim().chars().take(WIDTH).collect()).collect();
        if lines.is_empty() { self.ending.to_string() } else { lines.join("\n") }
    }
}

/// Runs `command` to its end with `input` on its standard input.
///
/// It gets a process group of its own, which is killed when it ends or its time is up. A child that has
/// left the group is not waited for, even if it holds the pipes open.
pub fn run(command: &mut Command, input: &[u8], limits: Limits) -> io::Result<Finished> {
    run_with(command, input, limits, Stdio::piped())
}

/// As [`run`], with standard error written to `log`: for more of it than memory should hold.
pub fn run_logged(command: &mut Command, input: &[u8], limits: Limits, log: File) -> io::Result<Finished> {
    run_with(command, input, limits, log.into())
}

fn run_with(command: &mut Command, input: &[u8], limits: Limits, stderr: Stdio) -> io::Result<Finished> {
    tracing::debug!("running {}", shell_text(command));
    let start = Instant::now();
    let (ended, alive) = io::pipe()?;
    let ended = &ended;
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr).process_group(0).spawn()?;
    let pid = child.id();
    // The limit on CPU time ends a hung child even if this process is killed first.
    os::limit(pid, limits.memory, Some(limits.time.as_secs().saturating_mul(2).saturating_add(5)));
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (done, waiting) = mpsc::channel::<()>();
    thread::scope(|scope| {
        // A child may end without reading its input.
        scope.spawn(move || stdin.map(|pipe| ChildPipe::new(pipe, ended).write_all(input)));
        let stdout = stdout.map(|pipe| ChildPipe::new(pipe, ended));
        let stderr = stderr.map(|pipe| ChildPipe::new(pipe, ended));
        let stdout = scope.spawn(move || drain(stdout, limits.output));
        let stderr =
            scope.spawn(move || drain(stderr.map(|pipe| BatchedReader { pipe, reads: 0 }), limits.output));
        let watchdog = scope.spawn(move || {
            let late = waiting.recv_timeout(limits.time) == Err(RecvTimeoutError::Timeout);
            os::kill_group(pid);
            late
        });
        // The child stays unreaped until the watchdog is done, so that its id cannot be reused.
        os::await_end(pid);
        let wall = start.elapsed();
        drop(done);
        let late = watchdog.join().unwrap_or(false);
        drop(alive);
        let usage = os::reap(pid)?;
        Ok(Finished {
            ending: if late { Ending::TimedOut } else { usage.ending },
            stdout: stdout.join().unwrap_or_default(),
            stderr: stderr.join().unwrap_or_default(),
            wall,
            cpu: usage.cpu,
            peak_memory: usage.peak_memory,
        })
    })
}

fn drain(pipe: Option<impl Read>, limit: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        // After a failed read, what came before it is all there is.
        let _ = pipe.take(limit).read_to_end(&mut bytes);
    }
    bytes
}

/// A pipe to or from a child, which is at its end once the child has `ended` and it would block.
struct ChildPipe<'a, P> {
    pipe: P,
    ended: &'a PipeReader,
}

impl<'a, P: AsFd> ChildPipe<'a, P> {
    fn new(pipe: P, ended: &'a PipeReader) -> Self {
        // A pipe that still blocks works too, but for waiting on detached children.
        let _ = rustix::io::ioctl_fionbio(&pipe, true);
        Self { pipe, ended }
    }

    fn transfer(&mut self, mut attempt: impl FnMut(&mut P) -> io::Result<usize>) -> io::Result<usize> {
        loop {
            match attempt(&mut self.pipe) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                result => return result,
            }
            if !os::await_pipe(self.pipe.as_fd(), self.ended.as_fd())? {
                return Ok(0);
            }
        }
    }
}

impl<P: Read + AsFd> Read for ChildPipe<'_, P> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.transfer(|pipe| pipe.read(buffer))
    }
}

impl<P: Write + AsFd> Write for ChildPipe<'_, P> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.transfer(|pipe| pipe.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// LLVM writes to standard error word by word. Waking for each word of a long log costs more than
/// the run itself, so this lets them gather in the pipe.
struct BatchedReader<R> {
    pipe: R,
    reads: u64,
}

impl<R: Read> Read for BatchedReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.pipe.read(buffer)?;
        self.reads += 1;
        if self.reads > 64 && (1..buffer.len().min(16 << 10)).contains(&length) {
            thread::sleep(Duration::from_millis(1));
        }
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, input: &[u8], limits: Limits) -> Finished {
        run(Command::new("sh").args(["-c", script]), input, limits).unwrap()
    }

    #[test]
    fn large_input_and_output_do_not_deadlock() {
        let input = vec![b'x'; 1 << 20];
        let finished = shell("cat; echo late >&2; exit 3", &input, Limits::default());
        assert_eq!((finished.ending, finished.stderr.as_slice()), (Ending::Exit(3), &b"late\n"[..]));
        assert!(finished.stdout == input);
    }

    #[test]
    fn a_hung_program_ends_with_its_children() {
        let folder = tempfile::tempdir().unwrap();
        let lock = folder.path().join("lock");
        let limits = Limits { time: Duration::from_millis(100), ..Limits::default() };
        let script = format!("flock {} sleep 9999 & wait", lock.display());
        assert_eq!(shell(&script, b"", limits).ending, Ending::TimedOut);
        // This returns only once the child is gone.
        File::create(lock).unwrap().lock().unwrap();
    }

    #[test]
    fn a_detached_child_that_holds_the_pipes_is_not_waited_for() {
        let script = "exec 3<&0 4>&1; echo $(setsid sh -c 'echo $$; exec sleep 9999 >&4' <&3 &)";
        let finished = shell(script, &vec![b'x'; 1 << 20], Limits::default());
        let pid = String::from_utf8(finished.stdout).unwrap().trim().parse().unwrap();
        assert!(os::kill_with_group(pid), "it should have been running still");
    }
}
