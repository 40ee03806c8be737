//! The graph in memory, with the edges at each node.

use serde::Deserialize;

use super::datum::Datum;
use crate::property_graph::Link;
use crate::value::{Edge, Node, Properties, Value};

/// Reads what [`crate::PropertyGraph`] writes.
#[derive(Deserialize)]
pub struct Store {
    pub nodes: Vec<Node>,
    pub links: Vec<Link>,
    /// For each node, the edges that leave it.
    #[serde(skip)]
    pub outgoing: Vec<Vec<usize>>,
    #[serde(skip)]
    pub incoming: Vec<Vec<usize>>,
}

impl Store {
    pub fn from_json(json: &[u8]) -> serde_json::Result<Self> {
        let mut store: Self = serde_json::from_slice(json)?;
        store.outgoing = vec![Vec::new(); store.nodes.len()];
        store.incoming = store.outgoing.clone();
        for (index, link) in store.links.iter().enumerate() {
            store.outgoing[link.from].push(index);
            store.incoming[link.to].push(index);
        }
        Ok(store)
    }

    /// Those of a node or an edge.
    pub fn properties(&self, of: &Datum) -> Option<&Properties> {
        match of {
            Datum::Node(node) => Some(&self.nodes[*node].properties),
            Datum::Edge(edge) => Some(&self.links[*edge].properties),
            _ => None,
        }
    }

    pub fn other_end(&self, edge: usize, node: usize) -> usize {
        let link = &self.links[edge];
        if link.from == node { link.to } else { link.from }
    }

    pub fn value(&self, datum: &Datum) -> Value {
        let each = |items: &[Datum]| items.iter().map(|item| self.value(item)).collect();
        match datum {
            Datum::Null => Value::Null,
            Datum::Bool(truth) => Value::Bool(*truth),
            Datum::Int(number) => Value::Int(*number),
            Datum::Float(number) => Value::Float(*number),
            Datum::Text(text) => Value::Text(text.to_string()),
            Datum::List(items) => Value::List(each(items)),
            Datum::Path(parts) => Value::Path(each(parts)),
            Datum::Map(fields) => {
                Value::Map(fields.iter().map(|(key, field)| (key.clone(), self.value(field))).collect())
            }
            Datum::Node(node) => Value::Node(self.nodes[*node].clone()),
            Datum::Edge(edge) => {
                let link = &self.links[*edge];
                Value::Edge(Box::new(Edge {
                    kind: link.kind.clone(),
                    from: self.nodes[link.from].brief(),
                    to: self.nodes[link.to].brief(),
                    properties: link.properties.clone(),
                }))
            }
        }
    }
}
