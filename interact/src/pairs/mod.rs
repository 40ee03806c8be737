//! How every pair of passes affects one another.
//!
//! For each module, every pass first runs alone (`world`). Then each pass that changed something gets a
//! row of the matrix: it runs once, and every other pass runs after it (`row`, `matrix`). Each function's four
//! versions are classified by the differ (`judge`), and the counts are summed over modules (`tally`).
//! Last, the smallest function behind each edge is cut out and made to show it again (`witness`).
//!
//! Most of the matrix needs no run:
//!
//! - A pass that changed nothing has no row: whatever follows it does what it does alone.
//! - A function or loop pass is run only on the functions that can see what the first pass did (`scope`).
//! - A run that touched nothing is neither printed nor parsed, and of other runs only the touched
//!   functions are.
//! - Equal versions of a function are classified once.
//!
//! A loop adaptor runs `loop-simplify` and `lcssa` before its pass. So that this is never charged to the
//! pass, a pair with a loop pass starts from a module that the adaptor leaves alone, a loop pass's edits
//! are taken from after the adaptor's, and both orders get a last run of the adaptor before they are compared.
//! A function pass that does the adaptor's work itself is treated as a loop pass (`loop_form`).

mod experiment;
mod failure;
mod judge;
mod loop_form;
mod matrix;
mod module;
mod overlay;
mod reduce;
mod replay;
mod row;
mod run;
mod scope;
mod study;
mod tally;
pub(crate) mod view;
mod witness;
mod world;

pub use experiment::{Experiment, base_of};
pub use failure::{Failure, FailureKind};
#[doc(hidden)]
pub use loop_form::in_loop_form;
pub use reduce::{Reduced, reduce};
#[doc(hidden)]
pub use row::outputs_after;
pub use study::{EdgePrograms, ModuleStudy, ProgramStudy, Study};
pub use tally::{Edge, Effect, Example, Relation, Tally};
pub use view::View;
pub use witness::PairWitness;
pub(crate) use {overlay::parse, witness::file_name, witness::is_witness_path, witness::whole_text};

pub use crate::reducer::ReduceError;
#[doc(hidden)]
pub use crate::released::in_pairs::*;
