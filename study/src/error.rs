//! What can end a study.

use passmap_graph::check::CheckError;
use passmap_interact::assemble::{MixedCounters, ShardError};
use passmap_interact::pairs::ReduceError;
use passmap_map::FolderError;
use passmap_support::files::FileError;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Llvm(#[from] passmap_llvm::Error),
    #[error(transparent)]
    Programs(#[from] passmap_programs::Error),
    #[error(transparent)]
    Extractor(#[from] passmap_extractor::Error),
    #[error(transparent)]
    Folder(#[from] FolderError),
    #[error(transparent)]
    Shard(#[from] ShardError),
    #[error(transparent)]
    Counters(#[from] MixedCounters),
    #[error(transparent)]
    Reduce(#[from] ReduceError),
    #[error(transparent)]
    Trace(#[from] passmap_interact::trace::Error),
    #[error(transparent)]
    Repair(#[from] passmap_interact::repair::Error),
    #[error(transparent)]
    Tune(#[from] passmap_tune::Error),
    #[error(transparent)]
    Check(#[from] CheckError),
    #[error("for the candidate: {0}")]
    Candidate(passmap_llvm::Error),
    /// One of Slurm's commands could not be run, or failed.
    #[error("{0}")]
    Slurm(String),
    /// The request cannot be met as it is. The text names the cause and the cure.
    #[error("{0}")]
    Refused(String),
}

/// Returns [`Error::Refused`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)+) => {
        return Err($crate::error::Error::Refused(format!($($message)+)))
    };
}
pub(crate) use refuse;
