//! The saved map, its schema, Cypher on two back ends, and exports. Never runs LLVM.

pub mod findings;
pub mod model;
