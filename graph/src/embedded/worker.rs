//! The child process that runs one query on the embedded engine.

use std::io::Write;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::store::Store;
use super::{engine_failure, parse, run};
use crate::cypher::Query;
use crate::engine::{MAX_ROWS, arrange};
use crate::error::QueryError;
use crate::value::{Properties, Table};

/// The parser recurses for each bracket, and the search for each edge of a path.
const STACK_BYTES: usize = 256 << 20;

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
    let job = (Store::from_json(&std::fs::read(database)?)?, query.clone());
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || sender.send(answer(&job.0, &job.1)))?;
    let reply = receiver.recv_timeout(request.timeout).unwrap_or_else(|error| match error {
        RecvTimeoutError::Timeout => Err(QueryError::timed_out(&query, request.timeout)),
        RecvTimeoutError::Disconnected => Err(engine_failure(&"it panicked on this query; try --neo4j")),
    });
    let mut output = std::io::BufWriter::new(std::io::stdout().lock());
    serde_json::to_writer(&mut output, &reply)?;
    output.flush()
}

fn answer(store: &Store, query: &Query) -> Result<Table, QueryError> {
    let statement = parse::parse(query)?;
    let rows = run::rows(store, &statement, MAX_ROWS + 1)?;
    if rows.len() > MAX_ROWS {
        return Err(QueryError::too_many_rows(query));
    }
    let names = || statement.parts[0].columns.iter().map(|(name, _)| name.clone());
    let records = rows.iter().map(|row| names().zip(row.iter().map(|cell| store.value(cell))).collect());
    Ok(arrange(&query.columns(), records))
}
