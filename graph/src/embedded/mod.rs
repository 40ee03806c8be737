//! Cypher with no server: it gives the rows that Neo4j gives, or refuses the query.
//!
//! `parse` accepts only what `run` answers as Neo4j does. Where Neo4j's answer depends on its store, its
//! planner or its version of Java, `run` refuses too. The tests compare the two on generated queries.
//!
//! Each query runs in a child process, which bounds its time and memory. The child reads the graph from
//! a file in the map's `cache/`.

mod datum;
mod parse;
mod run;
mod signatures;
mod store;
mod tree;
mod types;
mod worker;

use std::fmt::Display;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use passmap_support::files::write_derived;
use passmap_support::process::{self, Limits};
use tempfile::TempDir;

use crate::cypher::Query;
use crate::engine::Engine;
use crate::error::QueryError;
use crate::property_graph::PropertyGraph;
use crate::value::Table;
pub use worker::serve;

const MAX_MEMORY: u64 = 2 << 30;

/// The embedded engine, loaded with one map.
pub struct Embedded {
    database: PathBuf,
    worker: fn() -> Command,
    timeout: Duration,
    _scratch: Option<TempDir>,
}

impl Embedded {
    /// Keeps the database in `cache` where that can be written, and else in a temporary folder.
    /// `worker` makes a command that calls [`serve`].
    pub fn open(
        graph: &PropertyGraph,
        cache: Option<&Path>,
        worker: fn() -> Command,
        timeout: Duration,
    ) -> Result<Self, QueryError> {
        if let Some(database) = cache.and_then(|cache| cached(graph, &cache.join("graph")).ok()) {
            return Ok(Self { database, worker, timeout, _scratch: None });
        }
        let scratch = TempDir::new().map_err(|error| engine_failure(&error))?;
        let database = cached(graph, scratch.path()).map_err(|error| engine_failure(&error))?;
        Ok(Self { database, worker, timeout, _scratch: Some(scratch) })
    }
}

impl Engine for Embedded {
    fn run(&self, query: &Query) -> Result<Table, QueryError> {
        if let Some(feature) = query.neo4j_only() {
            return Err(QueryError::Neo4jOnly(feature));
        }
        let request = worker::Request {
            text: query.text().to_owned(),
            parameters: query.parameters().clone(),
            timeout: self.timeout,
        };
        let request = serde_json::to_vec(&request).map_err(|error| engine_failure(&error))?;
        // The child keeps to the query's time limit itself; this one also covers reading and writing.
        let time = self.timeout.saturating_add(Limits::default().time);
        let limits = Limits { time, memory: Some(MAX_MEMORY), output: MAX_MEMORY };
        let child = process::run((self.worker)().arg(&self.database), &request, limits);
        let child = child.map_err(|error| engine_failure(&error))?;
        serde_json::from_slice(&child.stdout).unwrap_or_else(|_| {
            let said = String::from_utf8_lossy(&child.stderr);
            let reason = match said.contains("memory allocation of") {
                true => format!("it needs more than {} GiB of memory", MAX_MEMORY >> 30),
                false => format!("the embedded engine could not finish it; try --neo4j. {}", said.trim()),
            };
            Err(QueryError::stopped(query, reason.trim()))
        })
    }
}

/// A fault of the query, or Cypher that the engine lacks: it cannot always tell which.
fn invalid(problem: impl Display) -> QueryError {
    QueryError::Invalid(format!(
        "{problem}\nhint: the embedded engine has most of Cypher; if Neo4j has this, query with --neo4j"
    ))
}

fn engine_failure(error: &dyn Display) -> QueryError {
    QueryError::Engine(format!("the embedded engine failed: {error}"))
}

/// The path of a file in `folder` that holds `graph`, which is written if need be.
fn cached(graph: &PropertyGraph, folder: &Path) -> Result<PathBuf, Box<dyn std::error::Error>> {
    let json = serde_json::to_vec(graph)?;
    let mut hasher = DefaultHasher::new();
    json.hash(&mut hasher);
    let path = folder.join(format!("{:016x}.json", hasher.finish()));
    if std::fs::read(&path).is_ok_and(|saved| saved == json) {
        return Ok(path);
    }
    std::fs::create_dir_all(folder)?;
    write_derived(&path, json)?;
    for other in std::fs::read_dir(folder)?.flatten().map(|entry| entry.path()) {
        // The files of earlier maps. One that another process is still writing has another ending.
        if other != path && other.extension().is_some_and(|ending| ending == "json" || ending == "db") {
            let _ = std::fs::remove_file(other);
        }
    }
    Ok(path)
}
