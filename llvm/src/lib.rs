//! Finds LLVM toolchains, parses and nests pipelines, and runs passes. Never diffs or draws.
//!
//! Nothing here links LLVM. Passes run in child processes: in workers that load libLLVM at run time
//! (see [`Session`]), or in `opt` itself. The crate also holds what every stage that runs tools
//! shares: limits on processes, the cache, and atomic files.

mod cache;
mod catalog;
mod digest;
mod error;
mod fault;
pub mod files;
pub mod interrupt;
mod ir_file;
mod nest;
pub mod observe;
mod opt;
mod pipeline;
pub mod process;
mod progress;
mod session;
mod shell;
mod suggest;
mod sys;
mod toolchain;

pub use cache::Cache;
pub use catalog::{Catalog, Entry, Level, Pass};
pub use digest::Digest;
pub use error::Error;
pub use fault::{Fault, FaultKind};
pub use ir_file::{IrFileError, ir_text};
pub use opt::{Backend, Opt, OptSettings};
pub use pipeline::{Element, Leaf, Pipeline};
pub use progress::{Progress, Silent};
pub use session::{BARRIER, Changes, Session, Step, serve_if_worker};
pub use suggest::suggest;
pub use toolchain::Toolchain;
