//! Finds LLVM toolchains, parses and nests pipelines, and runs passes. Never diffs or draws.
//!
//! Nothing here links LLVM. Passes run in child processes: in workers that load libLLVM at run time, or in
//! `opt` itself. A [`Session`] hides which.

mod catalog;
mod error;
pub mod events;
mod fault;
mod ir_file;
mod nest;
pub mod observe;
mod opt;
mod pipeline;
mod position;
mod released;
mod runner;
mod session;
mod settings;
mod sys;
mod toolchain;
mod worker;

pub use catalog::{Catalog, Entry, Level, Pass};
pub use error::Error;
pub use events::PassEvent;
pub use fault::{Fault, FaultKind};
pub use ir_file::{IrFileError, ir_text, is_bitcode};
pub use opt::Opt;
pub use pipeline::{Element, Leaf, Pipeline};
pub use position::Position;
#[doc(hidden)]
pub use released::*;
pub use runner::{BARRIER, Changes, SessionStep, Sizes};
pub use session::Session;
pub use settings::{Backend, OptSettings};
pub use toolchain::Toolchain;
pub use worker::serve_if_worker;
