//! What an expression may hold, as far as its text shows.
//!
//! Neo4j refuses a query with a wrong type even if no row reaches the place, so this engine must too.

use super::datum::Datum;

/// A set of kinds of value, and for a list the kinds of its elements.
#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    kinds: u16,
    elements: u16,
}

const NAMES: [&str; 10] = [
    "a boolean",
    "an integer",
    "a float",
    "a string",
    "a list",
    "a map",
    "a node",
    "an edge",
    "a path",
    "a pattern",
];
const ALL: u16 = (1 << 9) - 1;

impl Type {
    pub const BOOLEAN: Self = Self::kinds(1);
    pub const INTEGER: Self = Self::kinds(1 << 1);
    pub const FLOAT: Self = Self::kinds(1 << 2);
    pub const TEXT: Self = Self::kinds(1 << 3);
    pub const LIST: Self = Self::kinds(1 << 4);
    pub const MAP: Self = Self::kinds(1 << 5);
    pub const NODE: Self = Self::kinds(1 << 6);
    pub const EDGE: Self = Self::kinds(1 << 7);
    pub const PATH: Self = Self::kinds(1 << 8);
    /// `(a)-->(b)` as a test. It is no value, and so no part of `ANY`.
    pub const PATTERN: Self = Self::kinds(1 << 9);
    pub const ANY: Self = Self::kinds(ALL);
    pub const NUMBER: Self = Self::INTEGER.or(Self::FLOAT);
    pub const SCALAR: Self = Self::NUMBER.or(Self::TEXT).or(Self::BOOLEAN);
    pub const TEST: Self = Self::BOOLEAN.or(Self::PATTERN);
    pub const KEYED: Self = Self::MAP.or(Self::NODE).or(Self::EDGE);

    pub fn of(value: &Datum) -> Self {
        match value {
            Datum::Null => Self::ANY,
            Datum::Bool(_) => Self::BOOLEAN,
            Datum::Int(_) => Self::INTEGER,
            Datum::Float(_) => Self::FLOAT,
            Datum::Text(_) => Self::TEXT,
            Datum::List(_) => Self::LIST,
            Datum::Map(_) => Self::MAP,
            Datum::Node(_) => Self::NODE,
            Datum::Edge(_) => Self::EDGE,
            Datum::Path(_) => Self::PATH,
        }
    }

    pub const fn or(self, other: Self) -> Self {
        Self { kinds: self.kinds | other.kinds, elements: self.elements | other.elements }
    }

    /// The type of a value that is one of several.
    pub fn either(types: impl Iterator<Item = Self>) -> Self {
        types.reduce(Self::or).unwrap_or(Self::ANY)
    }

    pub const fn list(self) -> Self {
        Self { kinds: Self::LIST.kinds, elements: self.kinds }
    }

    pub fn element(self) -> Self {
        if self.is(Self::LIST) { Self::kinds(self.elements) } else { Self::ANY }
    }

    pub fn may_be(self, other: Self) -> bool {
        self.kinds & other.kinds != 0
    }

    pub fn is(self, other: Self) -> bool {
        self.kinds & !other.kinds == 0
    }

    /// The sentence for a value of this type where one of `wanted` belongs.
    pub fn mismatch(self, wanted: Self) -> String {
        format!("type mismatch: expected {}, but found {}", wanted.name(), self.name())
    }

    pub fn name(self) -> String {
        if self.kinds == ALL {
            return "a value".to_owned();
        }
        let present = NAMES.iter().enumerate().filter(|(bit, _)| self.kinds >> bit & 1 == 1);
        present.map(|(_, name)| *name).collect::<Vec<_>>().join(" or ")
    }

    const fn kinds(kinds: u16) -> Self {
        Self { kinds, elements: ALL }
    }
}
