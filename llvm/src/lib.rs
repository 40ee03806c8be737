//! Finds LLVM toolchains and runs their passes.
