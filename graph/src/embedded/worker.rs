//! The child process that runs one query on the embedded engine.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use graphdblite::{Config, Database, GraphError, ReadTxGuard};
use serde::{Deserialize, Serialize};

use super::{engine_failure, stored};
use crate::cypher::Query;
use crate::engine::{MAX_ROWS, QueryError, arrange};
use crate::value::{Edge, Node, Properties, Table, Value};

/// Edges that one path pattern may visit. The engine keeps every path that it finds in memory.
const MAX_TRAVERSAL_WORK: u64 = 500_000;

const STACK_BYTES: usize = 64 << 20;

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub text: String,
    pub parameters: Properties,
    pub timeout: Duration,
}

/// Reads a request from standard input and answers it on standard output. The process must exit when
/// this returns: a query that ran out of time is still running.
pub fn serve(database: &Path) -> std::io::Result<()> {
    let request: Request = serde_json::from_reader(std::io::stdin().lock())?;
    let query = Query::new(&request.text, request.parameters).map_err(std::io::Error::other)?;
    let (sender, receiver) = mpsc::channel();
    let job = (database.to_owned(), query.clone());
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || sender.send(answer(&job.0, &job.1)))?;
    let reply = receiver.recv_timeout(request.timeout).unwrap_or_else(|error| match error {
        RecvTimeoutError::Timeout => Err(QueryError::timed_out(&query, request.timeout)),
        RecvTimeoutError::Disconnected => Err(engine_failure(&"it panicked on this query; try --neo4j")),
    });
    let mut output = std::io::stdout().lock();
    output.write_all(&serde_json::to_vec(&reply)?)?;
    output.flush()
}

fn answer(database: &Path, query: &Query) -> Result<Table, QueryError> {
    // The engine's own cap on rows counts intermediate ones too.
    let config = Config { max_result_rows: 0, max_traversal_work: MAX_TRAVERSAL_WORK, ..Config::default() };
    let explain = |error| explain(error, query);
    let mut database = Database::open_with_config(database, config).map_err(explain)?;
    let graph = database.read_tx().map_err(explain)?;
    let records =
        graph.query_with_params(query.text(), Some(&stored(query.parameters()))).map_err(explain)?;
    if records.len() > MAX_ROWS {
        return Err(QueryError::too_many_rows(query));
    }
    let columns = query.columns();
    let has_star = columns.iter().any(|column| column == "*");
    let mut named = Vec::new();
    for record in &records {
        // The engine spells unaliased columns its own way, and `*` includes its names for anonymous parts.
        let names: Vec<_> = if !has_star && columns.len() == record.len() {
            columns.iter().collect()
        } else {
            record.keys().collect()
        };
        let cells = names
            .into_iter()
            .zip(record.values())
            .filter(|(name, _)| !(has_star && name.starts_with("_anon")));
        let cells = cells.map(|(name, cell)| Ok((name.clone(), value(&graph, cell)?)));
        named.push(cells.collect::<Result<BTreeMap<_, _>, _>>().map_err(explain)?);
    }
    Ok(arrange(&columns, named))
}

fn explain(error: GraphError, query: &Query) -> QueryError {
    match error {
        GraphError::SizeLimit { .. } => QueryError::stopped(query, "it builds too many paths or rows"),
        GraphError::Transaction { message, .. } if message.contains("write operations") => QueryError::Writes,
        GraphError::Query(error) if is_unsupported(&error) => QueryError::Invalid(format!(
            "{error}\nhint: the embedded engine has most of Cypher; if Neo4j has this, query with --neo4j"
        )),
        GraphError::Query(error) => QueryError::Invalid(error.to_string()),
        other => engine_failure(&other),
    }
}

fn is_unsupported(error: &graphdblite::QueryError) -> bool {
    use graphdblite::ErrorCode::{ProcedureNotFound, UnknownFunction};
    error.phase() == graphdblite::QueryPhase::Parse
        || matches!(error.code(), UnknownFunction | ProcedureNotFound)
}

fn value(graph: &ReadTxGuard, cell: &graphdblite::Value) -> Result<Value, GraphError> {
    use graphdblite::Value as Stored;
    Ok(match cell {
        Stored::Null => Value::Null,
        Stored::Bool(truth) => Value::Bool(*truth),
        Stored::I64(number) => Value::Int(*number),
        Stored::F64(number) => Value::Float(*number),
        Stored::String(text) => text.into(),
        Stored::List(items) => {
            Value::List(items.iter().map(|item| value(graph, item)).collect::<Result<_, _>>()?)
        }
        Stored::Map(fields) => Value::Map(properties(graph, fields)?),
        Stored::Node(found) => Value::Node(node(graph, found)?),
        Stored::Edge(found) => edge(graph, found)?,
        Stored::Path(path) => {
            let mut parts = Vec::new();
            for (index, found) in path.nodes.iter().enumerate() {
                parts.push(Value::Node(node(graph, found)?));
                parts.extend(path.edges.get(index).map(|found| edge(graph, found)).transpose()?);
            }
            Value::Path(parts)
        }
        temporal => Value::Text(temporal.to_string()),
    })
}

fn node(graph: &ReadTxGuard, found: &graphdblite::Node) -> Result<Node, GraphError> {
    let mut labels = found.labels.clone();
    labels.sort();
    Ok(Node { labels, properties: properties(graph, &found.properties)? })
}

fn edge(graph: &ReadTxGuard, found: &graphdblite::Edge) -> Result<Value, GraphError> {
    let end = |id| node(graph, &graph.get_node(id)?).map(|node| node.brief());
    let properties = properties(graph, &found.properties)?;
    Ok(Value::Edge(Box::new(Edge {
        kind: found.label.clone(),
        from: end(found.src)?,
        to: end(found.dst)?,
        properties,
    })))
}

fn properties<'a>(
    graph: &ReadTxGuard,
    fields: impl IntoIterator<Item = (&'a String, &'a graphdblite::Value)>,
) -> Result<Properties, GraphError> {
    fields.into_iter().map(|(key, field)| Ok((key.clone(), value(graph, field)?))).collect()
}
