//! Experiments on LLVM passes.
