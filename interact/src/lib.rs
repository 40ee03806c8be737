//! Experiments on LLVM passes.
pub mod pairs;
