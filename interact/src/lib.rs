//! Experiments on LLVM passes.
pub mod pairs;

pub mod audit;
