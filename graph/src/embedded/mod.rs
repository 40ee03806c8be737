//! Cypher with no server, on `graphdblite`.
//!
//! That engine has no time limit and can abort, so each query runs in a child process. Its database
//! is a file in the map's `cache/`, named after the graph that it holds.

mod worker;

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use graphdblite::{Config, Database, GraphError, SyncMode};
use tempfile::TempDir;
pub use worker::serve;

use crate::cypher::Query;
use crate::engine::{Engine, QueryError};
use crate::property_graph::PropertyGraph;
use crate::value::{Properties, Table, Value};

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
        let output = self.ask(&request).map_err(|error| engine_failure(&error))?;
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| {
            let said = String::from_utf8_lossy(&output.stderr);
            let reason = format!("the embedded engine ended with {} {}", output.status, said.trim());
            Err(QueryError::stopped(query, reason.trim()))
        })
    }
}

impl Embedded {
    fn ask(&self, request: &worker::Request) -> std::io::Result<std::process::Output> {
        let mut command = (self.worker)();
        command.arg(&self.database).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        if let Some(input) = child.stdin.take() {
            // A child that has already ended says why through its status.
            let _ = serde_json::to_writer(std::io::BufWriter::new(input), request);
        }
        child.wait_with_output()
    }
}

fn engine_failure(error: &dyn std::fmt::Display) -> QueryError {
    QueryError::Engine(format!("the embedded engine failed: {error}"))
}

/// The path of a database in `folder` that holds `graph`, which is built if need be.
fn cached(graph: &PropertyGraph, folder: &Path) -> Result<PathBuf, Box<dyn std::error::Error>> {
    let mut hasher = DefaultHasher::new();
    (env!("CARGO_PKG_VERSION"), serde_json::to_vec(graph)?).hash(&mut hasher);
    let name = format!("{:016x}.db", hasher.finish());
    let path = folder.join(&name);
    if path.exists() && is_whole(&path, graph) {
        return Ok(path);
    }
    std::fs::create_dir_all(folder)?;
    let work = TempDir::new_in(folder)?;
    build(graph, &work.path().join(&name))?;
    std::fs::rename(work.path().join(&name), &path)?;
    for entry in std::fs::read_dir(folder)?.flatten() {
        if !entry.file_name().to_string_lossy().starts_with(&name) {
            // The databases of earlier maps; another process's work folder is not a file, and stays.
            let _ = std::fs::remove_file(entry.path());
        }
    }
    Ok(path)
}

/// A file that was cut short does not open, but an empty one opens as an empty graph.
fn is_whole(path: &Path, graph: &PropertyGraph) -> bool {
    let rows = Database::open(path).and_then(|mut database| database.execute("MATCH (n) RETURN count(n)"));
    let wanted = graphdblite::Value::I64(graph.nodes.len() as i64);
    rows.is_ok_and(|rows| rows.first().and_then(|row| row.value_at(0)) == Some(&wanted))
}

fn build(graph: &PropertyGraph, path: &Path) -> Result<(), GraphError> {
    let config =
        Config { synchronous: SyncMode::Off, max_property_value_bytes: usize::MAX, ..Config::default() };
    let mut database = Database::open_with_config(path, config)?;
    let transaction = database.write_tx()?;
    let mut ids = Vec::new();
    for node in &graph.nodes {
        ids.push(transaction.create_node_with_labels(&node.labels, stored(&node.properties))?);
    }
    for link in &graph.links {
        transaction.create_edge(ids[link.from], ids[link.to], &link.kind, stored(&link.properties))?;
    }
    transaction.commit()
}

fn stored(properties: &Properties) -> HashMap<String, graphdblite::Value> {
    properties.iter().map(|(key, value)| (key.clone(), stored_value(value))).collect()
}

fn stored_value(value: &Value) -> graphdblite::Value {
    use graphdblite::Value as Stored;
    match value {
        Value::Bool(truth) => Stored::Bool(*truth),
        Value::Int(number) => Stored::I64(*number),
        Value::Float(number) => Stored::F64(*number),
        Value::Text(text) => Stored::String(text.clone()),
        Value::List(items) => Stored::List(items.iter().map(stored_value).collect()),
        Value::Map(fields) => Stored::Map(stored(fields).into_iter().collect()),
        Value::Null | Value::Node(_) | Value::Edge(_) | Value::Path(_) => Stored::Null,
    }
}
