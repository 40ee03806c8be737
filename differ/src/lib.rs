//! Structural diffs of LLVM IR.
