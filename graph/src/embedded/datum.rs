//! A value while a query runs, and the three ways in which Cypher compares values.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use crate::error::QueryError;
use crate::value::{Properties, Value};

pub type Fields = BTreeMap<String, Datum>;

/// Unlike a [`Value`], it is cheap to copy: nodes and edges are indices into the graph.
/// `==` compares the form alone, so that `1` is not `1.0`.
#[derive(Clone, PartialEq)]
pub enum Datum {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Rc<str>),
    List(Rc<[Datum]>),
    Map(Rc<Fields>),
    Node(usize),
    Edge(usize),
    /// Nodes and edges in turn.
    Path(Rc<[Datum]>),
}

/// Values as `DISTINCT` and grouping see them: null is null, and `1` is `1.0`.
pub struct Key(Vec<Datum>);

impl Datum {
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Bool(truth) => Self::Bool(*truth),
            Value::Int(number) => Self::Int(*number),
            Value::Float(number) => Self::Float(*number),
            Value::Text(text) => Self::text(text),
            Value::List(items) => Self::List(items.iter().map(Self::of).collect()),
            Value::Map(properties) => Self::Map(fields(properties)),
            Value::Null | Value::Node(_) | Value::Edge(_) | Value::Path(_) => Self::Null,
        }
    }

    pub fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    pub fn truth(truth: Option<bool>) -> Self {
        truth.map_or(Self::Null, Self::Bool)
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(*number as f64),
            Self::Float(number) => Some(*number),
            _ => None,
        }
    }

    /// `=`, where `None` is null.
    pub fn equals(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::Null, _) | (_, Self::Null) => None,
            (Self::Int(_), Self::Float(_)) | (Self::Float(_), Self::Int(_)) => {
                Some(compare_numbers(self, other) == Some(Ordering::Equal))
            }
            (Self::List(left), Self::List(right)) if left.len() == right.len() => {
                all_equal(left.iter().zip(right.iter()))
            }
            (Self::Map(left), Self::Map(right)) if left.keys().eq(right.keys()) => {
                all_equal(left.values().zip(right.values()))
            }
            _ => Some(self == other),
        }
    }

    /// `<` and its like, where `None` is null. NaN is the caller's to handle.
    pub fn compare(&self, other: &Self) -> Result<Option<Ordering>, QueryError> {
        match (self, other) {
            (Self::Int(_) | Self::Float(_), Self::Int(_) | Self::Float(_)) => {
                compare_numbers(self, other).map(Some).ok_or_else(|| only_neo4j("`<` on lists that hold NaN"))
            }
            (Self::Text(left), Self::Text(right)) => Ok(Some(left.cmp(right))),
            (Self::Bool(left), Self::Bool(right)) => Ok(Some(left.cmp(right))),
            (Self::List(left), Self::List(right)) => {
                for (left, right) in left.iter().zip(right.iter()) {
                    match left.compare(right)? {
                        Some(Ordering::Equal) => {}
                        Some(decided) => return Ok(Some(decided)),
                        None => return Err(only_neo4j("`<` on lists with nulls or mixed types")),
                    }
                }
                Ok(Some(left.len().cmp(&right.len())))
            }
            _ if self.rank() != other.rank() || self.is_null() => Ok(None),
            _ => Err(only_neo4j("`<` on nodes, edges, paths and maps (`a.id < b.id` works on both)")),
        }
    }

    /// The order of `ORDER BY`, `min` and `max`, for values that pass [`Self::check_sortable`].
    pub fn order(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Text(left), Self::Text(right)) => left.cmp(right),
            (Self::Bool(left), Self::Bool(right)) => left.cmp(right),
            (Self::List(left), Self::List(right)) | (Self::Path(left), Self::Path(right)) => {
                order_each(left.iter(), right.iter()).then(left.len().cmp(&right.len()))
            }
            (Self::Map(left), Self::Map(right)) => (left.len().cmp(&right.len()))
                .then_with(|| left.keys().cmp(right.keys()))
                .then_with(|| order_each(left.values(), right.values())),
            (Self::Node(left), Self::Node(right)) | (Self::Edge(left), Self::Edge(right)) => left.cmp(right),
            _ => compare_numbers(self, other).unwrap_or_else(|| self.rank().cmp(&other.rank())),
        }
    }

    /// Neo4j sorts nodes and edges by their place in its store, which no other engine can know.
    pub fn check_sortable(&self) -> Result<(), QueryError> {
        match self.has(|part| matches!(part, Self::Node(_) | Self::Edge(_) | Self::Path(_))) {
            true => Err(only_neo4j("an order of nodes, edges and paths (`ORDER BY p.id` works on both)")),
            false => Ok(()),
        }
    }

    /// Neo4j compares an integer with a float exactly, unless its planner folds the two as constants.
    pub fn check_comparable(&self, other: &Self) -> Result<(), QueryError> {
        match (self, other) {
            (&Self::Int(whole), &Self::Float(float)) | (&Self::Float(float), &Self::Int(whole))
                if whole as f64 == float && whole.unsigned_abs() > 1 << f64::MANTISSA_DIGITS =>
            {
                Err(only_neo4j("a comparison of a float with an integer too large for one"))
            }
            _ => Ok(()),
        }
    }

    pub fn is_nan(&self) -> bool {
        matches!(self, Self::Float(number) if number.is_nan())
    }

    fn has(&self, test: fn(&Self) -> bool) -> bool {
        match self {
            Self::List(items) => items.iter().any(|item| item.has(test)),
            Self::Map(fields) => fields.values().any(|field| field.has(test)),
            _ => test(self),
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Map(_) => 0,
            Self::Node(_) => 1,
            Self::Edge(_) => 2,
            Self::List(_) => 3,
            Self::Path(_) => 4,
            Self::Text(_) => 5,
            Self::Bool(_) => 6,
            Self::Float(number) if number.is_nan() => 8,
            Self::Int(_) | Self::Float(_) => 7,
            Self::Null => 9,
        }
    }

    fn feed(&self, hasher: &mut impl Hasher) {
        match self {
            Self::Null => {}
            Self::Bool(truth) => truth.hash(hasher),
            Self::Int(number) => (*number as f64).to_bits().hash(hasher),
            Self::Float(number) => (number + 0.0).to_bits().hash(hasher),
            Self::Text(text) => text.hash(hasher),
            Self::List(items) | Self::Path(items) => items.iter().for_each(|item| item.feed(hasher)),
            Self::Map(fields) => fields.values().for_each(|field| field.feed(hasher)),
            Self::Node(index) | Self::Edge(index) => index.hash(hasher),
        }
    }
}

impl Key {
    pub fn new(values: Vec<Datum>) -> Result<Self, QueryError> {
        match values.iter().any(|value| value.has(Datum::is_nan)) {
            true => Err(only_neo4j("`DISTINCT` and grouping on NaN")),
            false => Ok(Self(values)),
        }
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        order_each(self.0.iter(), other.0.iter()).is_eq()
    }
}

impl Eq for Key {}

impl Hash for Key {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.iter().for_each(|value| value.feed(hasher));
    }
}

pub fn fields(properties: &Properties) -> Rc<Fields> {
    Rc::new(properties.iter().map(|(key, value)| (key.clone(), Datum::of(value))).collect())
}

pub fn only_neo4j(what: impl Into<String>) -> QueryError {
    QueryError::Neo4jOnly(what.into())
}

fn all_equal<'a>(pairs: impl Iterator<Item = (&'a Datum, &'a Datum)>) -> Option<bool> {
    let mut answer = Some(true);
    for (left, right) in pairs {
        match left.equals(right) {
            Some(true) => {}
            Some(false) => return Some(false),
            None => answer = None,
        }
    }
    answer
}

fn order_each<'a>(left: impl Iterator<Item = &'a Datum>, right: impl Iterator<Item = &'a Datum>) -> Ordering {
    left.zip(right)
        .map(|(left, right)| left.order(right))
        .find(|order| order.is_ne())
        .unwrap_or(Ordering::Equal)
}

/// Exact, also for integers that a float cannot hold.
fn compare_numbers(left: &Datum, right: &Datum) -> Option<Ordering> {
    match (left, right) {
        (Datum::Int(left), Datum::Int(right)) => Some(left.cmp(right)),
        (Datum::Float(left), Datum::Float(right)) => left.partial_cmp(right),
        (Datum::Int(left), Datum::Float(right)) => {
            Some((*left as f64).partial_cmp(right)?.then(i128::from(*left).cmp(&(*right as i128))))
        }
        (Datum::Float(_), Datum::Int(_)) => compare_numbers(right, left).map(Ordering::reverse),
        _ => None,
    }
}
