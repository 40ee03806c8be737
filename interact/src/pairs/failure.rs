//! Runs of a pair that gave no result.

use passmap_llvm::{Fault, FaultKind};
use passmap_map::model;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Failure {
    pub program: String,
    /// The pass at fault and the one that ran before it, by their places in the list.
    pub pass: Option<usize>,
    pub after: Option<usize>,
    pub kind: FailureKind,
    pub message: String,
    pub commands: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum FailureKind {
    Crash,
    Timeout,
    OutOfMemory,
    InvalidIr,
    Nondeterministic,
    BadInput,
}

/// Why one run has no result, before it is known whose run it was.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Cause {
    pub kind: FailureKind,
    pub message: String,
    /// The machine was at fault, so it must not be cached.
    pub is_interruption: bool,
}

impl Cause {
    pub fn nondeterministic() -> Self {
        let message = "two runs on the same input gave different IR".to_owned();
        Self { kind: FailureKind::Nondeterministic, message, is_interruption: false }
    }
}

impl From<Fault> for Cause {
    fn from(Fault { kind, message }: Fault) -> Self {
        let is_interruption = kind == FaultKind::Interrupted;
        Self { kind: FailureKind::of(kind), message, is_interruption }
    }
}

impl FailureKind {
    pub(crate) fn of(fault: FaultKind) -> Self {
        match fault {
            FaultKind::Crash | FaultKind::Interrupted => Self::Crash,
            FaultKind::Timeout => Self::Timeout,
            FaultKind::OutOfMemory => Self::OutOfMemory,
            FaultKind::InvalidIr => Self::InvalidIr,
        }
    }

    pub(crate) fn saved(self) -> model::FailureKind {
        match self {
            Self::Crash => model::FailureKind::Crash,
            Self::Timeout => model::FailureKind::Timeout,
            Self::OutOfMemory => model::FailureKind::OutOfMemory,
            Self::InvalidIr => model::FailureKind::InvalidIr,
            Self::Nondeterministic => model::FailureKind::Nondeterministic,
            Self::BadInput => model::FailureKind::BadInput,
        }
    }
}
