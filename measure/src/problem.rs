//! Why a build or a program has no count.

use passmap_llvm::{Fault, FaultKind};
use serde::{Deserialize, Serialize};

/// Why one build gave no count.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub kind: ProblemKind,
    pub message: String,
    /// Shell commands that repeat it, where the pipeline is known.
    pub commands: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    /// Of `opt`, `llc` or the linker, as are the next three.
    Crash,
    Timeout,
    OutOfMemory,
    InvalidIr,
    /// The program does not do what it does unoptimised.
    Miscompile,
    /// The machine or the counter is at fault, not the pipeline.
    Interrupted,
}

/// Why no build of a program can be counted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{reason}")]
pub struct NotMeasured {
    pub reason: String,
    /// Set if the program was meant to run and fails; a module with no `main` has none.
    pub commands: Option<Vec<String>>,
}

impl Problem {
    pub(crate) fn new(kind: ProblemKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), commands: Vec::new() }
    }

    pub(crate) fn after(self, context: &str) -> Self {
        Self { message: format!("{context}: {}", self.message), ..self }
    }
}

impl From<Fault> for Problem {
    fn from(fault: Fault) -> Self {
        let kind = match fault.kind {
            FaultKind::Crash => ProblemKind::Crash,
            FaultKind::Timeout => ProblemKind::Timeout,
            FaultKind::OutOfMemory => ProblemKind::OutOfMemory,
            FaultKind::InvalidIr => ProblemKind::InvalidIr,
            FaultKind::Interrupted => ProblemKind::Interrupted,
        };
        Self::new(kind, fault.message)
    }
}

impl From<NotMeasured> for Problem {
    fn from(fault: NotMeasured) -> Self {
        Self::new(ProblemKind::Interrupted, fault.reason)
    }
}

impl From<std::io::Error> for Problem {
    fn from(error: std::io::Error) -> Self {
        Self::new(
            ProblemKind::Interrupted,
            format!("it could not be built and run in the temporary folder: {error}"),
        )
    }
}

impl NotMeasured {
    /// Part of the message of a run that [`crate::Meter::limit_runs`] cut short.
    pub const OUT_OF_TIME: &str = "the budget ran out";

    pub(crate) fn because(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), commands: None }
    }
}
