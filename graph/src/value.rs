//! What a query returns, in one form for both back ends.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};
use serde_json::json;

/// Properties or parameters by name. A null property is left out, as in Cypher.
pub type Properties = BTreeMap<String, Value>;

/// A query's result. Each row has one value for each column.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

/// A Cypher value. It displays as Cypher text; [`Value::to_json`] is the form that users get as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Float(#[serde(with = "float_bits")] f64),
    Text(String),
    List(Vec<Value>),
    Map(Properties),
    Node(Node),
    Edge(Box<Edge>),
    /// Nodes and edges in turn, from a node to a node.
    Path(Vec<Value>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// In alphabetical order.
    pub labels: Vec<String>,
    pub properties: Properties,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    pub kind: String,
    /// The ends, with no properties but `id` and `name`.
    pub from: Node,
    pub to: Node,
    pub properties: Properties,
}

impl Value {
    /// Reads a parameter as typed on a command line: JSON where it is JSON, else text.
    pub fn parse(text: &str) -> Self {
        serde_json::from_str(text).map_or_else(|_| Self::Text(text.to_owned()), Self::from_json)
    }

    pub fn from_json(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(truth) => truth.into(),
            Json::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), Self::Int),
            Json::String(text) => Self::Text(text),
            Json::Array(items) => Self::List(items.into_iter().map(Self::from_json).collect()),
            Json::Object(fields) => {
                Self::Map(fields.into_iter().map(|(key, value)| (key, Self::from_json(value))).collect())
            }
        }
    }

    pub fn to_json(&self) -> serde_json::Value {
        let object = |mut head: serde_json::Value, properties: &Properties| {
            for (key, value) in properties {
                head[key] = value.to_json();
            }
            head
        };
        match self {
            Self::Null => json!(null),
            Self::Bool(truth) => json!(truth),
            Self::Int(number) => json!(number),
            Self::Float(number) => json!(number),
            Self::Text(text) => json!(text),
            Self::List(items) | Self::Path(items) => items.iter().map(Self::to_json).collect(),
            Self::Map(fields) => object(json!({}), fields),
            Self::Node(node) => object(json!({ "labels": node.labels }), &node.properties),
            Self::Edge(edge) => {
                let head = json!({ "type": edge.kind, "from": edge.from.id(), "to": edge.to.id() });
                object(head, &edge.properties)
            }
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Text without quotes, and any other value as it displays.
    pub(crate) fn plain(&self) -> String {
        self.as_text().map_or_else(|| self.to_string(), str::to_owned)
    }
}

impl Node {
    /// Unique among the nodes of a map.
    pub fn id(&self) -> &str {
        self.properties.get("id").and_then(Value::as_text).unwrap_or_default()
    }

    /// What a reader calls it.
    pub fn name(&self) -> &str {
        self.properties.get("name").and_then(Value::as_text).unwrap_or_else(|| self.id())
    }

    /// Its name, and for a step its position too.
    pub fn title(&self) -> String {
        let position = self
            .id()
            .strip_prefix("step:")
            .and_then(|id| id.rsplit(':').next())
            .map(|it| format!(" at {it}"));
        self.name().to_owned() + &position.unwrap_or_default()
    }

    /// The most telling label: `LoopPass` rather than `Pass`.
    pub fn label(&self) -> &str {
        self.labels.iter().find(|label| *label != "Pass").or(self.labels.first()).map_or("", String::as_str)
    }

    /// The node as the end of an edge.
    pub(crate) fn brief(&self) -> Self {
        let kept = self.properties.iter().filter(|(key, _)| matches!(key.as_str(), "id" | "name"));
        let properties = kept.map(|(key, value)| (key.clone(), value.clone())).collect();
        Self { labels: self.labels.clone(), properties }
    }
}

impl Display for Value {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => out.write_str("null"),
            Self::Bool(truth) => write!(out, "{truth}"),
            Self::Int(number) => write!(out, "{number}"),
            Self::Float(number) => write!(out, "{number:?}"),
            Self::Text(text) => out.write_str(&string_literal(text)),
            Self::List(items) => {
                write!(out, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Map(fields) => {
                let fields = fields.iter().map(|(key, value)| format!("{}: {value}", identifier(key)));
                write!(out, "{{{}}}", fields.collect::<Vec<_>>().join(", "))
            }
            Self::Node(node) if node.name().is_empty() => write!(out, "(:{})", node.label()),
            Self::Node(node) => write!(out, "({}:{})", node.title(), node.label()),
            Self::Edge(edge) => {
                write!(out, "({})-[:{}]->({})", edge.from.title(), edge.kind, edge.to.title())
            }
            Self::Path(parts) => write_path(out, parts),
        }
    }
}

fn write_path(out: &mut Formatter<'_>, parts: &[Value]) -> fmt::Result {
    let mut at = "";
    for part in parts {
        match part {
            Value::Node(node) => {
                at = node.id();
                write!(out, "({})", node.title())?;
            }
            Value::Edge(edge) if edge.from.id() == at => write!(out, "-[:{}]->", edge.kind)?,
            Value::Edge(edge) => write!(out, "<-[:{}]-", edge.kind)?,
            other => write!(out, "{other}")?,
        }
    }
    Ok(())
}

/// Neo4j expands `\uXXXX` before it finds the end of a string. A backslash therefore stays safe only
/// as a pair, which both back ends and `cypher-shell` skip whole.
fn string_literal(text: &str) -> String {
    let mut literal = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => literal.extend(['\\', character]),
            '\n' => literal.push_str("\\n"),
            control if control.is_control() => literal.push_str(&format!("\\u{:04x}", u32::from(control))),
            other => literal.push(other),
        }
    }
    literal + "\""
}

/// A key as Cypher text, in backticks where it needs them.
fn identifier(name: &str) -> String {
    let is_plain = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
    if is_plain { name.to_owned() } else { format!("`{}`", name.replace("\\u0060", "`").replace('`', "``")) }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Bool(truth)
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<u64> for Value {
    fn from(number: u64) -> Self {
        i64::try_from(number).map_or(Self::Float(number as f64), Self::Int)
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Float(number)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<&String> for Value {
    fn from(text: &String) -> Self {
        Self::Text(text.clone())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// JSON has no NaN or infinity, which a query can return.
mod float_bits {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(number: &f64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(number.to_bits())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
        u64::deserialize(deserializer).map(f64::from_bits)
    }
}
