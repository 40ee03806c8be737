//! The saved map, its schema, Cypher on two back ends, and exports. Never runs LLVM.

pub mod assemble;
mod base;
pub mod check;
mod cypher;
mod dependents;
pub mod embedded;
mod engine;
pub mod export;
pub mod findings;
mod folder;
mod location;
pub mod model;
pub mod neo4j;
pub mod pair;
mod property_graph;
mod saved;
pub mod schema;
mod table;
mod value;

pub use cypher::Query;
pub use engine::{DEFAULT_TIMEOUT, Engine, QueryError};
pub use folder::{FolderError, MapFolder};
pub use location::Location;
pub use property_graph::PropertyGraph;
pub use saved::{Parameter, SavedQuery};
pub use table::Subgraph;
pub use value::{Edge, Node, Properties, Table, Value};
