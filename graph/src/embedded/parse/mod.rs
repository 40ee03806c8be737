//! Reads the part of Cypher that the engine runs, and refuses the rest.
//!
//! One pass over the tokens also resolves variables and checks types.

mod atoms;
mod clauses;
mod literals;
mod operators;
mod patterns;
mod plan;
mod projection;

use std::collections::BTreeMap;

use super::datum::only_neo4j;
use super::invalid;
use super::tree::{Aggregate, Expr, Slot, Statement};
use super::types::Type;
use crate::cypher::Query;
use crate::cypher::tokens::{Class, Token, Tokens};
use crate::error::QueryError;
use crate::schema::OWNER;

const MAX_DEPTH: usize = 200;

type Parsed<T> = Result<T, QueryError>;
type Scope = BTreeMap<String, (Slot, Type)>;

pub fn parse(query: &Query) -> Parsed<Statement> {
    let mut parser = Parser {
        query,
        tokens: Tokens::of(query.text()),
        next: 0,
        scope: Scope::new(),
        outer: Scope::new(),
        slots: 0,
        reads: Vec::new(),
        aggregates: None,
    };
    if let Some(deep) = parser.tokens.indices().find(|&index| parser.tokens.at(index).depth > MAX_DEPTH) {
        parser.next = deep;
        return Err(parser.error("the brackets are nested too deeply"));
    }
    parser.statement()
}

struct Parser<'a> {
    query: &'a Query,
    tokens: Tokens<'a>,
    next: usize,
    scope: Scope,
    /// The variables from outside `EXISTS { }`, which `WITH` neither drops nor hides.
    outer: Scope,
    slots: usize,
    /// Every use of a variable so far.
    reads: Vec<Slot>,
    /// Those of the present `WITH` or `RETURN`; `None` where no aggregate may stand.
    aggregates: Option<Vec<Aggregate>>,
}

impl<'a> Parser<'a> {
    fn peek(&self, ahead: usize) -> Token<'a> {
        self.tokens.at(self.next + ahead)
    }

    /// Takes keywords or symbols, which `wanted` parts with spaces, if all of them come next.
    fn eat(&mut self, wanted: &str) -> bool {
        let found = self.sees(wanted);
        self.next += if found { wanted.split(' ').count() } else { 0 };
        found
    }

    fn sees(&self, wanted: &str) -> bool {
        wanted.split(' ').enumerate().all(|(ahead, text)| self.peek(ahead).text.eq_ignore_ascii_case(text))
    }

    /// Takes a symbol of two characters, which are two tokens with nothing between them.
    fn eat_pair(&mut self, wanted: &str) -> bool {
        let found = !self.at_end() && self.query.text()[self.peek(0).start..].starts_with(wanted);
        self.next += if found { 2 } else { 0 };
        found
    }

    fn expect(&mut self, wanted: &str) -> Parsed<()> {
        if self.eat(wanted) { Ok(()) } else { Err(self.unexpected(&format!("`{}`", wanted.to_uppercase()))) }
    }

    fn at_end(&self) -> bool {
        self.peek(0).text.is_empty()
    }

    fn name(&mut self) -> Parsed<String> {
        let token = self.peek(0);
        let is_closed = token.text.matches('`').count().is_multiple_of(2);
        // Neo4j expands `\u0060` before it looks for the closing backtick.
        if token.class != Class::Word || !is_closed || token.text.contains("\\u") || token.text == "``" {
            return Err(self.unexpected("a name"));
        }
        self.next += 1;
        Ok(token.name())
    }

    fn property_name(&mut self) -> Parsed<String> {
        match self.name()? {
            name if name == OWNER => Err(only_neo4j(format!("the property `{OWNER}`, a map's name"))),
            name => Ok(name),
        }
    }

    /// One or more items with commas between them.
    fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items, and then `close`.
    fn until<T>(&mut self, close: &str, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let items = if self.sees(close) { Vec::new() } else { self.separated(item)? };
        self.expect(close)?;
        Ok(items)
    }

    fn new_slot(&mut self) -> Slot {
        self.slots += 1;
        self.slots - 1
    }

    fn declare(&mut self, name: String, ty: Type) -> Parsed<Slot> {
        if self.scope.contains_key(&name) {
            return Err(self.error(&format!("the variable `{name}` is already declared")));
        }
        let slot = self.new_slot();
        self.scope.insert(name, (slot, ty));
        Ok(slot)
    }

    fn lookup(&mut self, name: &str) -> Parsed<Expr> {
        let Some(&(slot, ty)) = self.scope.get(name) else {
            self.next -= 1;
            return Err(self.error(&format!("the variable `{name}` is not defined")));
        };
        self.reads.push(slot);
        Ok(Expr::variable(slot, ty))
    }

    /// Parses a part whose variables end with it, and in which no aggregate of the outside may stand.
    fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let saved = (self.scope.clone(), self.outer.clone(), self.aggregates.take());
        let result = inside(self);
        (self.scope, self.outer, self.aggregates) = saved;
        result
    }

    fn check(&self, found: Type, wanted: Type) -> Parsed<()> {
        if found.may_be(wanted) { Ok(()) } else { Err(self.error(&found.mismatch(wanted))) }
    }

    fn unexpected(&self, wanted: &str) -> QueryError {
        match self.peek(0).text {
            "" => self.error(&format!("expected {wanted}, but the query ends")),
            found => self.error(&format!("expected {wanted}, but found `{found}`")),
        }
    }

    fn error(&self, problem: &str) -> QueryError {
        let text = self.query.text();
        let before = &text[..if self.at_end() { text.len() } else { self.peek(0).start }];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
        invalid(format!("line {line}, column {column}: {problem}"))
    }
}
