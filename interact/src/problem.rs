//! What a map calls a build that gave no count.

use passmap_map::model::FailureKind;
use passmap_measure::ProblemKind;

pub fn failure_kind(kind: ProblemKind) -> FailureKind {
    match kind {
        ProblemKind::Crash => FailureKind::Crash,
        ProblemKind::Timeout => FailureKind::Timeout,
        ProblemKind::OutOfMemory => FailureKind::OutOfMemory,
        ProblemKind::InvalidIr => FailureKind::InvalidIr,
        ProblemKind::Miscompile => FailureKind::Miscompile,
        ProblemKind::Interrupted => FailureKind::BadInput,
    }
}
