//! Experiments on LLVM passes.

pub mod audit;
pub mod pairs;
pub mod trace;
