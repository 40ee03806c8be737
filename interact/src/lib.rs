//! Experiments on LLVM passes: pairs, traces and comparisons, and how their results become a map.
//! Never draws, and knows no Cypher.

pub mod assemble;
pub mod audit;
pub mod compare;
pub mod pairs;
mod released;
mod shard;
pub mod trace;

pub use shard::Shard;
