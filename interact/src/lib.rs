//! Experiments on LLVM passes: pairs, steps, traces, comparisons and pipeline edits, and how their results become a map.
//! Never draws, and knows no Cypher.

pub mod assemble;
pub mod audit;
mod budget;
mod calls;
pub mod change;
pub mod compare;
pub mod pairs;
mod problem;
mod reducer;
mod released;
pub mod repair;
mod repeats;
mod shard;
pub mod steps;
pub mod trace;

pub use budget::Deadline;
pub use repeats::mark_repeats;
pub use shard::Shard;
