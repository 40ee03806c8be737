//! What each step of a real pipeline is for.
//!
//! The pipeline runs on each module, and a fork of it skips each step in turn (`skips`). The forms that a function
//! takes with and without the step give the edges (`course`), and its last forms tell whether the step was needed.
//! `leftovers` finds the work that is still there at the end. The counts are summed over modules (`run`, `study`),
//! each edge is shown again on a few functions that stand alone (`witness`, `replay`), and the programs are measured (`worth`).

mod course;
mod features;
mod findings;
mod leftovers;
mod plain;
mod replay;
mod run;
mod skips;
mod study;
mod subject;
mod witness;
mod worth;

pub(crate) use findings::unless_interrupted;
pub use run::Experiment;
pub use study::Study;
pub use subject::Subject;
