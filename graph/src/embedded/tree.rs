//! A query as the parser leaves it: names are resolved to slots, and types are checked.

use super::datum::Datum;
use super::signatures::{Function, Reducer};
use super::types::Type;

/// A variable's place in a row. Each declaration of a query has its own, in the order of the text.
pub type Slot = usize;

pub struct Statement {
    /// One, or those of a `UNION`.
    pub parts: Vec<Part>,
    pub distinct: bool,
    pub slots: usize,
}

pub struct Part {
    pub clauses: Vec<Clause>,
    pub columns: Vec<(String, Slot)>,
}

#[derive(PartialEq)]
pub enum Clause {
    /// An optional match has the slots to set to null when it finds nothing.
    Match {
        steps: Vec<MatchOp>,
        optional: Option<Vec<Slot>>,
    },
    Unwind(Expr, Slot),
    Let(Vec<(Slot, Expr)>),
    Filter(Expr),
    Distinct(Vec<Slot>),
    Group {
        keys: Vec<Slot>,
        aggregates: Vec<Aggregate>,
    },
    /// Each key with whether it descends.
    Sort(Vec<(Expr, bool)>),
    Skip(Expr),
    Limit(Expr),
}

#[derive(PartialEq)]
pub struct Aggregate {
    pub reducer: Reducer,
    pub distinct: bool,
    pub args: Vec<Expr>,
    pub slot: Slot,
}

/// One step of the search for a pattern.
#[derive(PartialEq)]
pub enum MatchOp {
    /// Binds each node in turn.
    Scan(Slot),
    /// Goes on only if a variable that was bound earlier holds a node, and not null.
    IsNode(Slot),
    Follow(Hop),
    /// Keeps the shortest walks of a hop that pass the steps after it: `all`, or else one.
    Shortest {
        hop: Hop,
        then: Vec<MatchOp>,
        all: bool,
    },
    /// Binds a path to a first node and its edges, or lists of edges.
    Path {
        slot: Slot,
        start: Slot,
        edges: Vec<Slot>,
    },
    Filter(Expr),
}

#[derive(PartialEq)]
pub struct Hop {
    pub from: Slot,
    pub edge: EdgePattern,
    pub to: Slot,
    pub edge_is_bound: bool,
    pub to_is_bound: bool,
    /// The search goes from right to left.
    pub backwards: bool,
}

#[derive(PartialEq)]
pub struct EdgePattern {
    pub slot: Slot,
    /// Empty for any type.
    pub types: Vec<String>,
    pub direction: Direction,
    /// The least and most edges of `*1..3`. The slot then holds a list.
    pub length: Option<(usize, usize)>,
}

/// As written, from left to right.
#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Out,
    In,
    Either,
}

#[derive(PartialEq)]
pub struct Expr {
    pub op: Op,
    pub args: Vec<Expr>,
    pub ty: Type,
}

#[derive(PartialEq)]
pub enum Op {
    Constant(Datum),
    Variable(Slot),
    List,
    Map(Vec<String>),
    Property(String),
    HasLabels(Vec<String>),
    Index,
    /// Of a list, from an index up to another.
    Slice,
    Not,
    And,
    Or,
    Xor,
    IsNull,
    In,
    Compare(Comparison),
    /// One of `+ - * / % ^`.
    Arithmetic(char),
    Negate,
    Call(Function),
    /// The arguments are a subject if there is one, then each test and its result, then the default.
    Case {
        has_subject: bool,
    },
    /// The arguments are the list, the test and the result for each element.
    Comprehension(Slot),
    /// The arguments are the list and the test.
    Quantified(Quantifier, Slot),
    /// For this and `Collect`, the arguments are the outer variables that the clauses read.
    Exists(Vec<Clause>),
    Collect(Vec<Clause>, Box<Expr>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Quantifier {
    All,
    Any,
    None,
    Single,
}

impl Expr {
    pub fn constant(value: Datum) -> Self {
        Self { ty: Type::of(&value), op: Op::Constant(value), args: Vec::new() }
    }

    pub fn variable(slot: Slot, ty: Type) -> Self {
        Self { op: Op::Variable(slot), args: Vec::new(), ty }
    }

    pub fn boolean(op: Op, args: Vec<Self>) -> Self {
        Self { op, args, ty: Type::BOOLEAN }
    }

    pub fn slot(&self) -> Option<Slot> {
        if let Op::Variable(slot) = self.op { Some(slot) } else { None }
    }

    /// Whether `test` holds for this expression or a part of it.
    pub fn has(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.args.iter().any(|arg| arg.has(test))
    }

    pub fn reads(&self, test: impl Fn(Slot) -> bool) -> bool {
        self.has(&|part| part.slot().is_some_and(&test))
    }
}
