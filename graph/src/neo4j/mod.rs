//! Cypher on a Neo4j server, which may hold several maps and other people's data.
//!
//! Every node of a map carries the map's name in the property `passmap`. Loading touches only those
//! nodes, and a query is rewritten to match only those.

mod bolt;
mod errors;
mod load;
mod stop;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use neo4rs::{BoltType, ConfigBuilder, Graph};
use tokio::runtime::Runtime;

use crate::cypher::Query;
use crate::engine::{Engine, MAX_ROWS, arrange};
use crate::error::QueryError;
use crate::value::{Node, Table, Value};
use errors::{cause, explain_connection};
pub use load::Loaded;
pub(crate) use load::statements;
use stop::Tag;

/// The name of a map that was given none.
pub const DEFAULT_NAME: &str = "default";

const CONNECT_TIMEOUT: Duration = Duration::from_secs(8);

/// The driver's one time limit also cuts reads short, so it is put out of the way of ours.
const DRIVER_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

/// Where a server is and how to log in. It has no `Debug`, so that the password cannot be printed.
pub struct Login {
    pub uri: String,
    pub user: String,
    pub password: Option<String>,
    pub database: Option<String>,
}

/// A connection to a server that has accepted the login.
pub struct Neo4j {
    graph: Graph,
    uri: String,
    runtime: Runtime,
}

/// One map on a server, or its whole database.
pub struct Remote {
    server: Neo4j,
    name: Option<String>,
    timeout: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum Neo4jError {
    #[error("the Neo4j URI holds a login; give it in NEO4J_USERNAME and NEO4J_PASSWORD instead")]
    LoginInUri,
    #[error("`{0}` is not the URI of a Neo4j server, such as bolt://localhost:7687")]
    BadUri(String),
    #[error("cannot reach Neo4j at {uri}: {cause}; is the server running, and is this its Bolt port?")]
    Unreachable { uri: String, cause: String },
    #[error("Neo4j at {uri} refused the login of `{user}`: {cure}")]
    Login { uri: String, user: String, cure: String },
    #[error("Neo4j at {uri} has no database `{database}`; check NEO4J_DATABASE")]
    NoDatabase { uri: String, database: String },
    #[error("Neo4j at {uri} holds no map named `{name}`; {}", match .others.as_slice() {
        [] => "load one with `passmap load`".to_owned(),
        others => format!("choose one with --name: {}", others.join(", ")),
    })]
    NoMap { uri: String, name: String, others: Vec<String> },
    #[error("loading into Neo4j at {uri} failed: {cause}; what the database held is unchanged")]
    Load { uri: String, cause: String },
    #[error(
        "Neo4j at {uri} did not confirm the load: {cause}; it holds either the earlier map or this one, \
         whole, so load again"
    )]
    Commit { uri: String, cause: String },
    #[error(transparent)]
    Query(#[from] QueryError),
}

type Record = BTreeMap<String, BoltType>;

impl Neo4j {
    pub fn connect(login: &Login) -> Result<Self, Neo4jError> {
        if login.uri.contains('@') {
            return Err(Neo4jError::LoginInUri);
        }
        let explain = |error| explain_connection(error, login);
        let mut config = ConfigBuilder::new()
            .uri(&login.uri)
            .user(&login.user)
            .password(login.password.as_deref().unwrap_or_default())
            .fetch_size(2000)
            .connection_timeout(DRIVER_TIMEOUT);
        if let Some(database) = &login.database {
            config = config.db(database.as_str());
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| explain(error.into()))?;
        let graph = config.build().and_then(Graph::connect).map_err(explain)?;
        let server = Self { graph, uri: login.uri.clone(), runtime };
        // The driver connects lazily, and never retries a transaction.
        let probe = async { server.graph.start_txn().await?.rollback().await };
        server.wait(CONNECT_TIMEOUT, probe).map_err(explain)?;
        Ok(server)
    }

    /// An engine for the map called `name`; without a name, for all that the database holds.
    pub fn engine(self, name: Option<&str>, timeout: Duration) -> Result<Remote, Neo4jError> {
        let mut remote = Remote { server: self, name: None, timeout: timeout.max(CONNECT_TIMEOUT) };
        if let Some(name) = name {
            let text = "MATCH (e:Experiment) WHERE e.passmap IS NOT NULL RETURN e.passmap ORDER BY e.passmap";
            let table = remote.run(&Query::new(text, BTreeMap::new())?)?;
            let others: Vec<_> = table.rows.iter().flatten().map(Value::plain).collect();
            if !others.iter().any(|other| other == name) {
                return Err(Neo4jError::NoMap { uri: remote.server.uri, name: name.to_owned(), others });
            }
        }
        remote.name = name.map(str::to_owned);
        remote.timeout = timeout;
        Ok(remote)
    }

    fn wait<T>(&self, limit: Duration, work: impl Future<Output = neo4rs::Result<T>>) -> neo4rs::Result<T> {
        let limited = async { tokio::time::timeout(limit, work).await };
        self.runtime.block_on(limited).unwrap_or(Err(neo4rs::Error::ConnectionTimedOut))
    }

    /// Runs in read mode, where the server refuses writes. Stops one record past [`MAX_ROWS`].
    fn read(&self, query: neo4rs::Query, tag: &Tag, limit: Duration) -> neo4rs::Result<Vec<Record>> {
        // The server is told too, in case passmap is killed. Its limit is the later one because the
        // driver retries some of the errors that a time-out raises.
        let server_limit = i64::try_from(limit.as_millis()).unwrap_or(i64::MAX).saturating_add(500);
        let query = query.extra("tx_timeout", server_limit).extra("tx_metadata", tag.metadata());
        self.wait(limit, async {
            let mut stream = self.graph.execute_read(query).await?;
            let mut records = Vec::new();
            while records.len() <= MAX_ROWS
                && let Some(row) = stream.next().await?
            {
                let cells = row.keys().into_iter().map(|key| Ok((key.value.clone(), row.get(&key.value)?)));
                records.push(cells.collect::<neo4rs::Result<_>>()?);
            }
            Ok(records)
        })
    }
}

impl Engine for Remote {
    fn run(&self, query: &Query) -> Result<Table, QueryError> {
        let sent = self.name.as_ref().map_or_else(|| query.clone(), |name| query.confined_to(name));
        let records = self.read(bolt::query(sent.text(), sent.parameters()), query)?;
        let ends = self.ends_of_edges(&records, query)?;
        let reader = bolt::Reader { ends, map: self.name.as_deref() };
        let read =
            |record: Record| record.into_iter().map(|(key, cell)| (key, reader.value(&cell))).collect();
        let mut table = arrange(&sent.columns(), records.into_iter().map(read));
        // A column without an alias is named by its text, which confining may have changed.
        for (as_sent, as_typed) in sent.columns().into_iter().zip(query.columns()) {
            if let Some(column) = table.columns.iter_mut().find(|column| **column == as_sent) {
                *column = as_typed;
            }
        }
        Ok(table)
    }
}

impl Remote {
    /// Sends `request` on behalf of `query`. What is reported as stopped is gone from the server.
    fn read(&self, request: neo4rs::Query, query: &Query) -> Result<Vec<Record>, QueryError> {
        let tag = Tag::new();
        let error = match self.server.read(request, &tag, self.timeout) {
            Ok(records) if records.len() <= MAX_ROWS => return Ok(records),
            Ok(_) => QueryError::too_many_rows(query),
            Err(error) => self.explain(error, query),
        };
        if matches!(error, QueryError::Stopped { .. }) {
            self.server.stop(&tag)?;
        }
        Err(error)
    }

    /// Bolt gives the ends of an edge as numbers alone.
    fn ends_of_edges(&self, records: &[Record], query: &Query) -> Result<HashMap<i64, Node>, QueryError> {
        let mut ids = BTreeSet::new();
        records.iter().flat_map(Record::values).for_each(|cell| bolt::collect_ends(cell, &mut ids));
        if ids.is_empty() {
            return Ok(HashMap::new());
        }
        let request =
            neo4rs::query("MATCH (n) WHERE id(n) IN $ids RETURN n").param("ids", Vec::from_iter(ids));
        let records = self.read(request, query)?;
        let reader = bolt::Reader { ends: HashMap::new(), map: None };
        let nodes = records.iter().filter_map(|record| match record.get("n") {
            Some(BoltType::Node(node)) => Some((node.id.value, reader.node(node).brief())),
            _ => None,
        });
        Ok(nodes.collect())
    }

    /// Neo4j quotes the text that it got, so a faulty query is sent once more as the user typed it.
    fn as_typed(&self, query: &Query) -> Option<String> {
        let plan = bolt::query(&format!("EXPLAIN\n{}", query.text()), query.parameters());
        match self.server.read(plan, &Tag::new(), self.timeout) {
            Err(neo4rs::Error::Neo4j(error)) => Some(without_position(error.message())),
            _ => None,
        }
    }

    fn explain(&self, error: neo4rs::Error, query: &Query) -> QueryError {
        match &error {
            neo4rs::Error::ConnectionTimedOut => QueryError::timed_out(query, self.timeout),
            neo4rs::Error::Neo4j(failure) => match failure.code().rsplit('.').next().unwrap_or_default() {
                "AccessMode" => QueryError::Writes,
                code if code.contains("TimedOut") => QueryError::timed_out(query, self.timeout),
                code if code.contains("Memory") => {
                    QueryError::stopped(query, "Neo4j ran out of memory for it")
                }
                "SyntaxError" if self.name.is_some() => {
                    QueryError::Invalid(self.as_typed(query).unwrap_or_else(|| failure.message().to_owned()))
                }
                _ => QueryError::Invalid(failure.message().to_owned()),
            },
            _ => QueryError::Engine(format!("Neo4j at {} failed: {}", self.server.uri, cause(&error))),
        }
    }
}

/// The message still quotes the faulty line and points into it; its line number counts our `EXPLAIN`.
fn without_position(message: &str) -> String {
    match message.rsplit_once(" (line ").and_then(|(head, rest)| Some((head, rest.split_once("))")?.1))) {
        Some((head, tail)) => format!("{head}{tail}"),
        None => message.to_owned(),
    }
}
