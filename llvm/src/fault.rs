//! A run of LLVM that gave no result.

use passmap_support::process::{Ending, Finished};
use serde::{Deserialize, Serialize};

/// Why a run gave no result. It costs that one result, not the experiment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub kind: FaultKind,
    /// What LLVM said, without its stack dump.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FaultKind {
    Crash,
    Timeout,
    OutOfMemory,
    InvalidIr,
    /// The machine is at fault, not the pass: the process was killed or never started. Never cache it.
    Interrupted,
}

impl Fault {
    /// The fault of a tool that did not succeed.
    pub fn of(finished: &Finished) -> Self {
        Self::diagnose(finished.ending, &String::from_utf8_lossy(&finished.stderr))
    }

    pub(crate) fn interrupted(cause: impl std::fmt::Display) -> Self {
        Self { kind: FaultKind::Interrupted, message: format!("could not run LLVM: {cause}") }
    }

    pub(crate) fn out_of_turn() -> Self {
        Self::interrupted("the probe answered out of turn")
    }

    pub(crate) fn diagnose(ending: Ending, stderr: &str) -> Self {
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| stderr.contains(phrase));
        let kind = match ending {
            Ending::TimedOut | Ending::Signal(libc::SIGALRM | libc::SIGXCPU) => FaultKind::Timeout,
            Ending::Signal(libc::SIGKILL | libc::SIGTERM | libc::SIGINT | libc::SIGHUP) => {
                FaultKind::Interrupted
            }
            _ if says(&["No space left on device"]) => FaultKind::Interrupted,
            _ if says(&["out of memory", "bad_alloc", "llocation failed"]) => FaultKind::OutOfMemory,
            _ if says(&["Broken module found", "Broken function found"]) => FaultKind::InvalidIr,
            _ => FaultKind::Crash,
        };
        let said = summary(stderr);
        let message = match kind {
            FaultKind::Timeout => "it ran past its time limit (--timeout)".to_owned(),
            FaultKind::OutOfMemory => "it ran past its memory limit (--memory-limit)".to_owned(),
            _ if said.is_empty() => ending.to_string(),
            _ => said,
        };
        Self { kind, message }
    }
}

/// The last few lines before the stack dump, whose addresses differ from run to run.
fn summary(stderr: &str) -> String {
    const LINES: usize = 5;
    const WIDTH: usize = 300;
    let lines: Vec<String> = stderr
        .lines()
        .take_while(|line| !line.starts_with("PLEASE submit") && !line.starts_with("Stack dump"))
        .filter(|line| !line.trim().is_empty())
        .map(|line| line.trim_end().chars().take(WIDTH).collect())
        .collect();
    lines[lines.len().saturating_sub(LINES)..].join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn faults_are_told_apart() {
        let abort = Ending::Signal(libc::SIGABRT);
        let kind = |ending, stderr| Fault::diagnose(ending, stderr).kind;
        assert_eq!(kind(abort, "LLVM ERROR: out of memory\nAllocation failed"), FaultKind::OutOfMemory);
        assert_eq!(
            kind(abort, "LLVM ERROR: Broken module found, compilation aborted!"),
            FaultKind::InvalidIr
        );
        assert_eq!(kind(Ending::Signal(libc::SIGALRM), ""), FaultKind::Timeout);
        assert_eq!(kind(Ending::Signal(libc::SIGKILL), ""), FaultKind::Interrupted);
        let crash = Fault::diagnose(abort, "LLVM ERROR: no\nPLEASE submit a bug report\n #0 0x7f12");
        assert_eq!((crash.kind, crash.message.as_str()), (FaultKind::Crash, "LLVM ERROR: no"));
    }
}
