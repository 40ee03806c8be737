//! Finds what the order of passes loses, and the edits to the pipeline that repair it.
//!
//! `why` asks that of single functions. Each is cut out of its module (`cutout`), edits are chosen for it (`survey`,
//! `search`) and tried quickly (`screen`), and the best are replayed in plain `opt` (`ranking`, `confirm`), told
//! (`story`, `wording`) and shrunk to a test (`reduce`, `hazards`, `lit`).
//!
//! `place` and `advise` ask it of a corpus. They run each edit on whole modules (`effect`, `corpus`), and `advise`
//! gets its additions from `why`'s search (`nominate`). All three run the programs that can be run (`outputs`).

mod advise;
mod confirm;
mod corpus;
mod cutout;
mod edits;
mod effect;
mod lab;
mod nominate;
mod outputs;
mod place;
mod ranking;
mod reduce;
mod screen;
mod search;
mod story;
mod survey;
mod why;
mod wording;

pub use corpus::Corpus;
pub use lab::Lab;
pub use reduce::Reduction;
pub use why::{Found, Why};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Llvm(#[from] passmap_llvm::Error),
    #[error(transparent)]
    Failed(#[from] passmap_llvm::Fault),
    #[error(transparent)]
    Reduce(#[from] crate::reducer::ReduceError),
    #[error(transparent)]
    Trace(#[from] crate::trace::Error),
    #[error("the input defines no function `{name}`{}", .nearest.as_ref().map(|name| format!("; did you mean `{name}`?")).unwrap_or_default())]
    UnknownFunction { name: String, nearest: Option<String> },
    #[error("the pipeline deletes `{0}`, as it is inlined or unused; name one of its callers")]
    Deleted(String),
    #[error(
        "the budget ran out before every edit was tried on one module; run it again to go on, or raise --budget"
    )]
    NoTime,
}
