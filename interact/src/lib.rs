//! Experiments on LLVM passes: pairs, traces and comparisons. Never draws, and knows no Cypher.

pub mod audit;
pub mod compare;
pub mod pairs;
mod shard;
pub mod trace;

pub use shard::Shard;
