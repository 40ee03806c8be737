//! A map in the formats of other tools.

use std::collections::BTreeMap;
use std::fmt::Write;

use passmap_support::words::{printable, xml_escaped};

use crate::neo4j;
use crate::property_graph::PropertyGraph;
use crate::schema::OWNER;
use crate::value::{Properties, Value};

/// The two files that `neo4j-admin database import` reads.
pub struct ImportFiles {
    pub nodes: String,
    pub edges: String,
}

/// CSV that makes `graph` the map called `name` in a new database.
pub fn csv(graph: &PropertyGraph, name: &str) -> ImportFiles {
    let keys = typed_keys(graph.nodes.iter().map(|node| &node.properties));
    let mut nodes = format!(":ID,:LABEL,{OWNER}{}\n", csv_header(&keys));
    for (index, node) in graph.nodes.iter().enumerate() {
        let (labels, name) = (node.labels.join(";"), csv_quoted(name));
        let _ = writeln!(nodes, "{index},{labels},{name}{}", csv_cells(&keys, &node.properties));
    }
    let keys = typed_keys(graph.links.iter().map(|link| &link.properties));
    let mut edges = format!(":START_ID,:END_ID,:TYPE{}\n", csv_header(&keys));
    for link in &graph.links {
        let _ =
            writeln!(edges, "{},{},{}{}", link.from, link.to, link.kind, csv_cells(&keys, &link.properties));
    }
    ImportFiles { nodes, edges }
}

/// A script for `cypher-shell` that does what `passmap load` does.
pub fn cypher(graph: &PropertyGraph, name: &str) -> String {
    let statements = neo4j::statements(graph, name);
    let mut script = statements.schema.join(";\n") + ";\n:begin\n";
    for (text, parameters) in &statements.data {
        // The statements are ours, and hold a dollar sign only before a parameter.
        let mut parts = text.split('$');
        script += parts.next().unwrap_or_default();
        for part in parts {
            let length = part.find(|character: char| !character.is_ascii_alphabetic()).unwrap_or(part.len());
            let _ = write!(script, "{}{}", parameters[&part[..length]], &part[length..]);
        }
        script += ";\n";
    }
    script + ":commit\n"
}

/// GraphML, with the labels in `labels` and the edge type in `label`, as Neo4j's own tools write them.
pub fn graphml(graph: &PropertyGraph) -> String {
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    xml += "<graphml xmlns=\"http://graphml.graphdrawing.org/xmlns\">\n";
    let mut node_keys = typed_keys(graph.nodes.iter().map(|node| &node.properties));
    let mut edge_keys = typed_keys(graph.links.iter().map(|link| &link.properties));
    node_keys.insert("labels", "string");
    edge_keys.insert("label", "string");
    for (owner, keys) in [("node", node_keys), ("edge", edge_keys)] {
        for (key, kind) in keys {
            let _ = writeln!(
                xml,
                r#"  <key id="{owner}.{key}" for="{owner}" attr.name="{key}" attr.type="{kind}"/>"#
            );
        }
    }
    xml += "  <graph edgedefault=\"directed\">\n";
    for (index, node) in graph.nodes.iter().enumerate() {
        let (labels, data) = (node.labels.join(":"), graphml_data("node", &node.properties));
        let _ =
            writeln!(xml, r#"    <node id="n{index}"><data key="node.labels">:{labels}</data>{data}</node>"#);
    }
    for link in &graph.links {
        let (from, to, kind, data) = (link.from, link.to, &link.kind, graphml_data("edge", &link.properties));
        let _ = writeln!(
            xml,
            r#"    <edge source="n{from}" target="n{to}"><data key="edge.label">{kind}</data>{data}</edge>"#
        );
    }
    xml + "  </graph>\n</graphml>\n"
}

/// Graphviz's DOT. Analyses are ellipses, and an edge of a symmetric relation has no arrow.
pub fn dot(graph: &PropertyGraph) -> String {
    let mut dot = String::from("digraph passmap {\n  rankdir=LR;\n");
    let mut is_joined = vec![false; graph.nodes.len()];
    for link in &graph.links {
        is_joined[link.from] = true;
        is_joined[link.to] = true;
    }
    for (index, node) in graph.nodes.iter().enumerate().filter(|(index, _)| is_joined[*index]) {
        let shape = if node.label() == "AnalysisPass" { "ellipse" } else { "box" };
        let label = printable(&node.title()).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        let _ = writeln!(dot, r#"  n{index} [label="{label}", shape={shape}, class="{}"];"#, node.label());
    }
    for link in &graph.links {
        let is_symmetric =
            passmap_map::model::Relation::ALL.iter().any(|it| it.is_symmetric() && it.name() == link.kind);
        let arrow = if is_symmetric { ", dir=none" } else { "" };
        let _ = writeln!(dot, r#"  n{} -> n{} [label="{}"{arrow}];"#, link.from, link.to, link.kind);
    }
    dot + "}\n"
}

/// Each property with its type, which GraphML and `neo4j-admin` name alike.
type Keys<'a> = BTreeMap<&'a str, &'static str>;

fn typed_keys<'a>(all: impl Iterator<Item = &'a Properties>) -> Keys<'a> {
    let kind = |value: &Value| match value {
        Value::Bool(_) => "boolean",
        Value::Int(_) => "long",
        Value::Float(_) => "double",
        _ => "string",
    };
    all.flatten().map(|(key, value)| (key.as_str(), kind(value))).collect()
}

fn csv_header(keys: &Keys) -> String {
    keys.iter().map(|(key, kind)| format!(",{key}:{kind}")).collect()
}

/// Text is always quoted, which is how the importer tells an empty string from null.
fn csv_cells(keys: &Keys, properties: &Properties) -> String {
    let cell = |key: &&str| match properties.get(*key) {
        None => ",".to_owned(),
        Some(Value::Text(text)) => format!(",{}", csv_quoted(text)),
        Some(other) => format!(",{other}"),
    };
    keys.keys().map(cell).collect()
}

fn csv_quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

fn graphml_data(owner: &str, properties: &Properties) -> String {
    let data = |(key, value): (&String, &Value)| {
        format!(r#"<data key="{owner}.{key}">{}</data>"#, xml_escaped(&value.plain()))
    };
    properties.iter().map(data).collect()
}
