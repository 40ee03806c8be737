//! Values to and from the Bolt driver.

use std::collections::{BTreeSet, HashMap};

use neo4rs::{BoltList, BoltMap, BoltNode, BoltNull, BoltPath, BoltType};

use crate::schema::OWNER;
use crate::value::{Edge, Node, Properties, Value};

pub fn query(text: &str, parameters: &Properties) -> neo4rs::Query {
    neo4rs::query(text).with_params(bolt_map(parameters))
}

/// Adds the ids of the nodes that the edges in `cell` join.
pub fn collect_ends(cell: &BoltType, ids: &mut BTreeSet<i64>) {
    match cell {
        BoltType::Relation(edge) => ids.extend([edge.start_node_id.value, edge.end_node_id.value]),
        BoltType::List(items) => items.value.iter().for_each(|item| collect_ends(item, ids)),
        BoltType::Map(fields) => fields.value.values().for_each(|field| collect_ends(field, ids)),
        _ => {}
    }
}

pub struct Reader<'a> {
    pub ends: HashMap<i64, Node>,
    /// The map that the query was confined to. Its name is left off its nodes, as on the embedded engine.
    pub map: Option<&'a str>,
}

impl Reader<'_> {
    pub fn value(&self, cell: &BoltType) -> Value {
        match cell {
            BoltType::Null(_) => Value::Null,
            BoltType::Boolean(truth) => Value::Bool(truth.value),
            BoltType::Integer(number) => Value::Int(number.value),
            BoltType::Float(number) => Value::Float(number.value),
            BoltType::String(text) => Value::from(&text.value),
            BoltType::List(items) => Value::List(items.value.iter().map(|item| self.value(item)).collect()),
            BoltType::Map(fields) if fields.value.contains_key("id") => Value::Map(self.of_node(fields)),
            BoltType::Map(fields) => Value::Map(self.properties(fields)),
            BoltType::Node(node) => Value::Node(self.node(node)),
            BoltType::Relation(edge) => {
                let end = |id| self.ends.get(&id).cloned().unwrap_or_default();
                let (from, to) = (end(edge.start_node_id.value), end(edge.end_node_id.value));
                self.edge(&edge.typ.value, from, to, &edge.properties)
            }
            BoltType::Path(path) => Value::Path(self.path(path).unwrap_or_default()),
            _ => Value::from("<a date, point or byte string: return toString() of it>"),
        }
    }

    pub fn node(&self, node: &BoltNode) -> Node {
        let mut labels: Vec<_> = node.labels.value.iter().map(|label| self.value(label).plain()).collect();
        labels.sort();
        Node { labels, properties: self.of_node(&node.properties) }
    }

    fn edge(&self, kind: &str, from: Node, to: Node, properties: &BoltMap) -> Value {
        Value::Edge(Box::new(Edge {
            kind: kind.to_owned(),
            from,
            to,
            properties: self.properties(properties),
        }))
    }

    /// Bolt lists each node and edge once. Each step is then an edge's number, from 1 and negative
    /// against the edge's direction, and a node's index.
    fn path(&self, path: &BoltPath) -> Option<Vec<Value>> {
        let (nodes, edges) = (path.nodes(), path.rels());
        let mut at = self.node(nodes.first()?);
        let mut parts = Vec::new();
        for step in path.indices().chunks_exact(2) {
            let edge = edges.get(usize::try_from(step[0].value.abs() - 1).ok()?)?;
            let next = self.node(nodes.get(usize::try_from(step[1].value).ok()?)?);
            let (from, to) = if step[0].value > 0 { (&at, &next) } else { (&next, &at) };
            let edge = self.edge(&edge.typ.value, from.brief(), to.brief(), &edge.properties);
            parts.extend([Value::Node(std::mem::replace(&mut at, next)), edge]);
        }
        parts.push(Value::Node(at));
        Some(parts)
    }

    fn of_node(&self, fields: &BoltMap) -> Properties {
        let mut properties = self.properties(fields);
        if properties.get(OWNER).and_then(Value::as_text).is_some_and(|owner| Some(owner) == self.map) {
            properties.remove(OWNER);
        }
        properties
    }

    fn properties(&self, fields: &BoltMap) -> Properties {
        fields.value.iter().map(|(key, field)| (key.value.clone(), self.value(field))).collect()
    }
}

fn bolt_map(fields: &Properties) -> BoltMap {
    fields.iter().map(|(key, field)| (key.as_str().into(), bolt_value(field))).collect()
}

fn bolt_value(value: &Value) -> BoltType {
    match value {
        Value::Bool(truth) => (*truth).into(),
        Value::Int(number) => (*number).into(),
        Value::Float(number) => (*number).into(),
        Value::Text(text) => text.as_str().into(),
        Value::List(items) => BoltType::List(BoltList { value: items.iter().map(bolt_value).collect() }),
        Value::Map(fields) => BoltType::Map(bolt_map(fields)),
        Value::Null | Value::Node(_) | Value::Edge(_) | Value::Path(_) => BoltType::Null(BoltNull),
    }
}
