//! Patterns: in `MATCH`, as a test, and in a comprehension.

use super::plan::{Chain, Search};
use super::{Parsed, Parser};
use crate::cypher::tokens::Class;
use crate::embedded::datum::only_neo4j;
use crate::embedded::tree::{Clause, Comparison, Direction, EdgePattern, Expr, Op, Quantifier, Slot};
use crate::embedded::types::Type;

impl Parser<'_> {
    /// What follows `MATCH`.
    pub(super) fn match_clause(&mut self, is_optional: bool) -> Parsed<Clause> {
        let mut search = Search::new(self.slots);
        self.separated(|this| this.chain(&mut search))?;
        self.finish_match(search, is_optional)
    }

    /// Whether a node and an edge start so many tokens ahead.
    pub(super) fn sees_path(&self, ahead: usize) -> bool {
        let open = self.next + ahead;
        let Some(close) = self.tokens.closing(open).filter(|_| self.tokens.at(open).text == "(") else {
            return false;
        };
        let inside = open + 1 + usize::from(self.tokens.at(open + 1).class == Class::Word);
        let after = [1, 2, 3].map(|steps| self.tokens.at(close + steps).text);
        matches!(self.tokens.at(inside).text, ")" | ":" | "{")
            && matches!(after, ["-", "[", _] | ["-", "-", "(" | ">"] | ["<", "-", "[" | "-"])
    }

    pub(super) fn pattern_test(&mut self) -> Parsed<Expr> {
        let (clause, args) = self.subquery(|this| {
            let (mut search, variables) = (Search::new(this.slots), this.scope.len());
            this.chain(&mut search)?;
            if this.scope.len() > variables {
                return Err(this.error("a pattern that is a test cannot declare variables; use `EXISTS { }`"));
            }
            Ok(Clause::Match { steps: search.plan()?, optional: None })
        })?;
        Ok(Expr { op: Op::Exists(vec![clause]), args, ty: Type::PATTERN })
    }

    /// What follows the `[` of `[(a)-->(b) | b.name]`.
    pub(super) fn pattern_comprehension(&mut self) -> Parsed<Expr> {
        let ((clause, result), args) = self.subquery(|this| {
            let mut search = Search::new(this.slots);
            this.chain(&mut search)?;
            let clause = this.finish_match(search, false)?;
            this.expect("|")?;
            Ok((clause, this.value()?))
        })?;
        self.expect("]")?;
        Ok(Expr { ty: result.ty.list(), op: Op::Collect(vec![clause], Box::new(result)), args })
    }

    /// `:A:B`, or nothing.
    pub(super) fn labels(&mut self) -> Parsed<Vec<String>> {
        let mut labels = Vec::new();
        while self.eat(":") {
            labels.push(self.name()?);
        }
        Ok(labels)
    }

    fn finish_match(&mut self, mut search: Search, is_optional: bool) -> Parsed<Clause> {
        if self.eat("where") {
            search.require(self.typed(Type::TEST)?);
        }
        let optional = is_optional.then(|| (search.first_slot..self.slots).collect());
        Ok(Clause::Match { steps: search.plan()?, optional })
    }

    fn chain(&mut self, search: &mut Search) -> Parsed<()> {
        let name = (self.peek(1).text == "=").then(|| self.name()).transpose()?;
        self.next += usize::from(name.is_some());
        let all = self.eat("allShortestPaths (");
        let shortest = (all || self.eat("shortestPath (")).then_some(all);
        let mut chain = Chain { path: None, nodes: vec![self.node(search)?], edges: Vec::new(), shortest };
        while self.sees("-") || self.sees("< -") {
            chain.edges.push(self.edge(search, shortest.is_some())?);
            chain.nodes.push(self.node(search)?);
        }
        if shortest.is_some() {
            self.expect(")")?;
        }
        chain.path = name.map(|name| self.declare(name, Type::PATH)).transpose()?;
        search.chains.push(chain);
        Ok(())
    }

    fn node(&mut self, search: &mut Search) -> Parsed<Slot> {
        self.expect("(")?;
        let name = self.optional_name()?;
        let slot = self.bind(name, Type::NODE)?;
        let node = || Expr::variable(slot, Type::NODE);
        let labels = self.labels()?;
        if !labels.is_empty() {
            search.require(Expr::boolean(Op::HasLabels(labels), vec![node()]));
        }
        for (key, value) in self.fields()? {
            search.require(has_property(node(), key, value));
        }
        self.expect(")")?;
        Ok(slot)
    }

    fn edge(&mut self, search: &mut Search, is_shortest: bool) -> Parsed<EdgePattern> {
        let points_left = self.eat("<");
        self.expect("-")?;
        let (mut name, mut types, mut length, mut fields) = (None, Vec::new(), None, Vec::new());
        if self.eat("[") {
            name = self.optional_name()?;
            while self.eat(if types.is_empty() { ":" } else { "|" }) {
                types.push(self.name()?);
            }
            length = self.eat("*").then(|| self.length()).transpose()?;
            fields = self.fields()?;
            self.expect("]")?;
        }
        self.expect("-")?;
        let direction = match (points_left, self.eat(">")) {
            (false, true) => Direction::Out,
            (true, false) => Direction::In,
            _ => Direction::Either,
        };
        if is_shortest && !fields.is_empty() {
            return Err(
                self.error("the edges of a shortest path cannot have properties; use `WHERE all(...)`")
            );
        }
        let slot = match (name, length) {
            (Some(name), Some(_)) => self.declare(name, Type::EDGE.list())?,
            (name, _) => self.bind(name, Type::EDGE)?,
        };
        for (key, value) in fields {
            let each = if length.is_some() { self.new_slot() } else { slot };
            let test = has_property(Expr::variable(each, Type::EDGE), key, value);
            search.require(match length {
                Some(_) => Expr::boolean(
                    Op::Quantified(Quantifier::All, each),
                    vec![Expr::variable(slot, Type::LIST), test],
                ),
                None => test,
            });
        }
        Ok(EdgePattern { slot, types, direction, length })
    }

    /// What follows the `*` of an edge.
    fn length(&mut self) -> Parsed<(usize, usize)> {
        let least = self.bound()?;
        let most = if self.eat_pair("..") { self.bound()? } else { least };
        Ok((least.unwrap_or(1), most.unwrap_or(usize::MAX)))
    }

    fn bound(&mut self) -> Parsed<Option<usize>> {
        let token = self.peek(0);
        if token.class != Class::Literal {
            return Ok(None);
        }
        let bound = token.text.parse::<i32>().ok().filter(|bound| bound.to_string() == token.text);
        let bound = bound.ok_or_else(|| self.unexpected("a number of steps"))?;
        self.next += 1;
        Ok(usize::try_from(bound).ok())
    }

    fn optional_name(&mut self) -> Parsed<Option<String>> {
        let name = (self.peek(0).class == Class::Word && !self.sees("where")).then(|| self.name());
        if self.sees("where") {
            return Err(only_neo4j("`WHERE` inside a pattern"));
        }
        name.transpose()
    }

    /// The slot of a node or edge, which may have been declared before.
    fn bind(&mut self, name: Option<String>, ty: Type) -> Parsed<Slot> {
        let Some(name) = name else { return Ok(self.new_slot()) };
        let Some(&(slot, declared)) = self.scope.get(&name) else { return self.declare(name, ty) };
        self.check(declared, ty)?;
        self.reads.push(slot);
        Ok(slot)
    }
}

fn has_property(of: Expr, key: String, value: Expr) -> Expr {
    let property = Expr { op: Op::Property(key), args: vec![of], ty: Type::ANY };
    Expr::boolean(Op::Compare(Comparison::Equal), vec![property, value])
}
