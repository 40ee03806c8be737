//! Why a query has no rows.

use serde::{Deserialize, Serialize};

#[derive(Debug, thiserror::Error, Serialize, Deserialize)]
pub enum QueryError {
    /// The query is at fault.
    #[error("{0}")]
    Invalid(String),
    #[error("the query needs `${0}`; give it as --param {0}=VALUE")]
    MissingParameter(String),
    #[error("queries are read-only, and this one would change the database")]
    Writes,
    #[error("only Neo4j has {0}; load the map with `passmap load`, and query it with --neo4j")]
    Neo4jOnly(String),
    #[error("the query was stopped: {reason}\nhint: {hint}")]
    Stopped { reason: String, hint: String },
    /// The engine is at fault, or out of reach.
    #[error("{0}")]
    Engine(String),
}
