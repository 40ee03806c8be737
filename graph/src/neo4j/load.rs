//! Replaces one map in a database, in one transaction.
//!
//! Nodes are updated in place rather than made anew, so the edges that other people attach to them
//! outlive a reload. The same statements make up the exported Cypher script.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Neo4j, Neo4jError, bolt, cause};
use crate::property_graph::{PropertyGraph, main_label};
use crate::schema::{EDGES, NODES, OWNER, PASS_LABELS};
use crate::value::{Properties, Value};

const BATCH_ROWS: usize = 2000;

/// A statement can wait this long for another client's locks.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(120);

/// What a load did.
pub struct Loaded {
    /// Nodes of the earlier map that this one lacks, kept as `:Retired` because others' edges hold them.
    pub retired: u64,
}

/// What it takes to load a map. Neo4j wants `schema` and `data` in separate transactions.
pub(crate) struct Statements {
    pub schema: Vec<String>,
    pub data: Vec<(String, Properties)>,
}

impl Neo4j {
    /// Makes `graph` the map called `name`. If that fails, the earlier map of that name stays whole.
    pub fn load(&self, graph: &PropertyGraph, name: &str) -> Result<Loaded, Neo4jError> {
        let failed = |error| Neo4jError::Load { uri: self.uri.clone(), cause: cause(&error) };
        let statements = statements(graph, name);
        // Outside a transaction of ours the driver retries, which settles a race between two first loads.
        for statement in statements.schema {
            self.wait(STATEMENT_TIMEOUT, self.graph.run(neo4rs::query(&statement))).map_err(failed)?;
        }
        let mut transaction = self.wait(STATEMENT_TIMEOUT, self.graph.start_txn()).map_err(failed)?;
        let mut retired = 0;
        for (text, parameters) in &statements.data {
            let work = async {
                let mut rows = transaction.execute(bolt::query(text, parameters)).await?;
                while let Some(row) = rows.next(transaction.handle()).await? {
                    retired += row.get::<u64>("retired")?;
                }
                Ok(())
            };
            self.wait(STATEMENT_TIMEOUT, work).map_err(failed)?;
        }
        let committed = self.wait(STATEMENT_TIMEOUT, transaction.commit());
        committed.map_err(|error| Neo4jError::Commit { uri: self.uri.clone(), cause: cause(&error) })?;
        Ok(Loaded { retired })
    }
}

pub(crate) fn statements(graph: &PropertyGraph, name: &str) -> Statements {
    let mut schema: Vec<_> = NODES
        .iter()
        .map(|kind| {
            let (label, lower) = (kind.name, kind.name.to_lowercase());
            format!("CREATE CONSTRAINT passmap_{lower} IF NOT EXISTS FOR (n:{label}) REQUIRE (n.{OWNER}, n.id) IS UNIQUE")
        })
        .collect();
    schema.push(format!("CREATE INDEX passmap_pass_name IF NOT EXISTS FOR (n:Pass) ON (n.{OWNER}, n.name)"));
    let mut data = clearing(graph);
    data.extend(nodes(graph, name));
    data.extend(edges(graph));
    for (_, parameters) in &mut data {
        parameters.insert("map".to_owned(), name.into());
    }
    Statements { schema, data }
}

/// Removes the earlier map's edges, and those of its nodes that `graph` lacks.
fn clearing(graph: &PropertyGraph) -> Vec<(String, Properties)> {
    let labels = NODES.iter().map(|kind| kind.name).collect::<Vec<_>>().join("|");
    let types = EDGES.iter().map(|kind| kind.name).collect::<Vec<_>>().join("|");
    let mut all_labels: BTreeSet<_> = NODES.iter().map(|kind| kind.name).chain(PASS_LABELS).collect();
    all_labels.extend(graph.nodes.iter().flat_map(|node| &node.labels).map(String::as_str));
    let all_labels = Vec::from_iter(all_labels).join(":");
    let ids = Value::List(graph.nodes.iter().map(|node| node.id().into()).collect());
    let ours = format!("MATCH (n:{labels} {{{OWNER}: $map}})");
    vec![
        // Writing to this node locks it, so two loads of one name take turns.
        (
            format!("MERGE (n:Experiment {{{OWNER}: $map, id: 'experiment'}}) SET n.base = ''"),
            Properties::new(),
        ),
        (format!("{ours}-[r:{types}]->({{{OWNER}: $map}}) DELETE r"), Properties::new()),
        (
            format!(
                "{ours} WHERE NOT n.id IN $ids WITH n, EXISTS {{ (n)--() }} AS held \
                 FOREACH (_ IN CASE WHEN held THEN [1] ELSE [] END | \
                   SET n:Retired, n.retired_from = $map REMOVE n:{all_labels}, n.{OWNER}) \
                 FOREACH (_ IN CASE WHEN held THEN [] ELSE [1] END | DELETE n) \
                 RETURN count(CASE WHEN held THEN 1 END) AS retired"
            ),
            Properties::from([("ids".to_owned(), ids)]),
        ),
    ]
}

fn nodes(graph: &PropertyGraph, name: &str) -> Vec<(String, Properties)> {
    batches(graph.nodes.iter().map(|node| {
        let (label, labels) = (main_label(node), node.labels.join(":"));
        let mut row = node.properties.clone();
        row.insert(OWNER.to_owned(), name.into());
        (format!("MERGE (n:{label} {{{OWNER}: $map, id: row.id}}) SET n = row, n:{labels}"), Value::Map(row))
    }))
}

fn edges(graph: &PropertyGraph) -> Vec<(String, Properties)> {
    batches(graph.links.iter().map(|link| {
        let (from, to) = (&graph.nodes[link.from], &graph.nodes[link.to]);
        // Statistics date from before the transaction, so on a first load the planner would scan.
        let end = |variable: &str, label: &str, index: usize| {
            format!(
                "MATCH ({variable}:{label} {{{OWNER}: $map, id: row[{index}]}}) USING INDEX SEEK {variable}:{label}({OWNER}, id)"
            )
        };
        let (first, second) = (end("a", main_label(from), 0), end("b", main_label(to), 1));
        let text = format!("{first} {second} CREATE (a)-[r:{}]->(b) SET r = row[2]", link.kind);
        (text, Value::List(vec![from.id().into(), to.id().into(), Value::Map(link.properties.clone())]))
    }))
}

/// Joins the rows of each statement into `UNWIND` batches.
fn batches(rows: impl Iterator<Item = (String, Value)>) -> Vec<(String, Properties)> {
    let mut by_statement = BTreeMap::<_, Vec<_>>::new();
    for (text, row) in rows {
        by_statement.entry(text).or_default().push(row);
    }
    let batch = |text: &str, rows: &[Value]| {
        (
            format!("UNWIND $rows AS row {text}"),
            Properties::from([("rows".to_owned(), Value::List(rows.to_vec()))]),
        )
    };
    by_statement
        .iter()
        .flat_map(|(text, rows)| rows.chunks(BATCH_ROWS).map(|rows| batch(text, rows)))
        .collect()
}
