//! A map as a property graph: its schema, Cypher on two back ends, and exports. Never runs LLVM.

pub mod check;
mod cypher;
pub mod embedded;
mod engine;
mod error;
pub mod export;
pub mod neo4j;
mod property_graph;
mod released;
mod saved;
pub mod schema;
mod table;
mod value;

pub use cypher::Query;
pub use engine::{DEFAULT_TIMEOUT, Engine};
pub use error::QueryError;
pub use property_graph::PropertyGraph;
#[doc(hidden)]
pub use released::*;
pub use saved::{Parameter, SavedQuery};
pub use table::Subgraph;
pub use value::{Edge, Node, Properties, Table, Value};
