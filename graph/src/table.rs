//! A query's result as aligned text, JSON, CSV, or the nodes and edges to draw.

use std::collections::BTreeMap;

use passmap_support::words::printable;
use unicode_width::UnicodeWidthStr;

use crate::cypher::Query;
use crate::engine::Engine;
use crate::error::QueryError;
use crate::value::{Edge, Node, Properties, Table, Value};

/// Longer cells push their own row's later columns aside, rather than those of every row.
const MAX_PADDED_WIDTH: usize = 60;

/// The distinct nodes and edges of a result, in the order of their ids.
#[derive(Default)]
pub struct Subgraph {
    pub nodes: BTreeMap<String, Node>,
    pub edges: BTreeMap<(String, String, String), Edge>,
}

impl Table {
    /// Columns under their names, with numbers to the right.
    pub fn to_text(&self) -> String {
        if self.columns.is_empty() {
            return String::new();
        }
        let header: Vec<_> = self.columns.iter().map(|column| printable(column)).collect();
        let rows: Vec<Vec<_>> = self.rows.iter().map(|row| row.iter().map(text_cell).collect()).collect();
        let layout: Vec<_> = (0..header.len())
            .map(|column| {
                let widths = rows.iter().chain([&header]).map(|row| row[column].width());
                let is_number = |row: &Vec<Value>| matches!(row[column], Value::Int(_) | Value::Float(_));
                (widths.max().unwrap_or(0).min(MAX_PADDED_WIDTH), self.rows.iter().any(is_number))
            })
            .collect();
        let rule = layout.iter().map(|(width, _)| "-".repeat(*width)).collect();
        [header, rule].iter().chain(&rows).map(|row| text_line(row, &layout)).collect()
    }

    /// An array of objects keyed by column.
    pub fn to_json(&self) -> serde_json::Value {
        let object = |row: &Vec<Value>| -> serde_json::Value {
            self.columns.iter().cloned().zip(row.iter().map(Value::to_json)).collect()
        };
        self.rows.iter().map(object).collect()
    }

    /// Null is an empty cell, and lists, nodes and edges are JSON.
    pub fn to_csv(&self) -> String {
        let header = self.columns.iter().map(|column| csv_cell(&column.into())).collect();
        let rows = self.rows.iter().map(|row| row.iter().map(csv_cell).collect::<Vec<_>>());
        let mut writer = csv::Writer::from_writer(Vec::new());
        for record in [header].into_iter().chain(rows) {
            writer.write_record(record).expect("rows of one length can be written to memory");
        }
        String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
    }
}

impl Subgraph {
    /// What `table` holds. If that is nodes alone, they are joined by the edge types that `query` names.
    pub fn of(table: &Table, query: &Query, engine: &dyn Engine) -> Result<Self, QueryError> {
        let mut subgraph = Self::default();
        table.rows.iter().flatten().for_each(|value| subgraph.add(value));
        if subgraph.edges.is_empty() && !subgraph.nodes.is_empty() {
            let ids = Value::List(subgraph.nodes.keys().map(Value::from).collect());
            let types = Value::List(query.edge_types().into_iter().map(Value::from).collect());
            let joining = Query::new(
                "MATCH (a) WHERE a.id IN $ids MATCH (a)-[r]->(b) WHERE b.id IN $ids AND type(r) IN $types RETURN r",
                Properties::from([("ids".to_owned(), ids), ("types".to_owned(), types)]),
            )?;
            engine.run(&joining)?.rows.iter().flatten().for_each(|value| subgraph.add(value));
        }
        Ok(subgraph)
    }

    fn add(&mut self, value: &Value) {
        match value {
            Value::Node(node) => self.add_node(node),
            Value::Edge(edge) => {
                self.add_node(&edge.from);
                self.add_node(&edge.to);
                let key = (edge.from.id().to_owned(), edge.to.id().to_owned(), edge.kind.clone());
                self.edges.entry(key).or_insert_with(|| (**edge).clone());
            }
            Value::List(parts) | Value::Path(parts) => parts.iter().for_each(|part| self.add(part)),
            Value::Map(fields) => fields.values().for_each(|field| self.add(field)),
            _ => {}
        }
    }

    fn add_node(&mut self, node: &Node) {
        self.nodes.entry(node.id().to_owned()).or_insert_with(|| node.brief());
    }
}

fn text_cell(value: &Value) -> String {
    match value {
        Value::Float(number) if *number == 0.0 || number.abs() >= 0.001 => format!("{number:.4}"),
        other => printable(&other.plain()),
    }
}

fn text_line(cells: &[String], layout: &[(usize, bool)]) -> String {
    let padded = cells.iter().zip(layout).map(|(cell, &(width, is_number))| {
        let padding = " ".repeat(width.saturating_sub(cell.width()));
        if is_number { padding + cell } else { format!("{cell}{padding}") }
    });
    padded.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
}

fn csv_cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        // A spreadsheet would run it as a formula.
        Value::Text(text) if text.starts_with(['=', '+', '-', '@', '\t', '\r']) => format!("'{text}"),
        Value::Text(_) | Value::Bool(_) | Value::Int(_) | Value::Float(_) => value.plain(),
        nested => nested.to_json().to_string(),
    }
}
