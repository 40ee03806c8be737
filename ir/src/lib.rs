//! Textual LLVM IR as typed data.
