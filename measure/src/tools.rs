//! Small helpers for the outside tools that the crate runs.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use passmap_llvm::Digest;
use passmap_llvm::process::{self, Finished};

/// Changes when the tool is rebuilt or replaced, without the cost of reading it.
pub(crate) fn stamp(tool: &Path) -> Digest {
    let state = fs::metadata(tool).map(|metadata| (metadata.len(), metadata.modified().ok()));
    Digest::of(format!("{tool:?} {:?}", state.ok()))
}

/// The first errors that a compiler or linker reported, or else how it ended.
pub(crate) fn complaint(finished: &Finished) -> String {
    const LINES: usize = 3;
    const WIDTH: usize = 300;
    let stderr = String::from_utf8_lossy(&finished.stderr);
    let telling = |line: &&str| {
        let line = line.to_lowercase();
        ["error", "undefined", "cannot find"].iter().any(|word| line.contains(word))
            && !line.contains("generated.")
            && !line.contains("linker command failed")
    };
    let mut lines: Vec<&str> = stderr.lines().filter(telling).take(LINES).collect();
    if lines.is_empty() {
        lines = stderr.lines().filter(|line| !line.trim().is_empty()).take(LINES).collect();
    }
    let lines: Vec<String> = lines.iter().map(|line| line.trim().chars().take(WIDTH).collect()).collect();
    if lines.is_empty() { finished.ending.to_string() } else { lines.join("\n") }
}

/// A path as one word for a shell.
pub(crate) fn quoted(path: &Path) -> String {
    process::quote(&path.to_string_lossy())
}

/// Adds up CPU time from any thread.
#[derive(Default)]
pub(crate) struct Clock(AtomicU64);

impl Clock {
    pub fn add(&self, time: Duration) {
        self.0.fetch_add(time.as_micros() as u64, Ordering::Relaxed);
    }

    pub fn read(&self) -> Duration {
        Duration::from_micros(self.0.load(Ordering::Relaxed))
    }
}
