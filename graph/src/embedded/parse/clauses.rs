//! Statements, and the clauses that find rows.

use std::collections::BTreeSet;

use super::{Parsed, Parser};
use crate::embedded::datum::only_neo4j;
use crate::embedded::tree::{Clause, Expr, Op, Part, Statement};
use crate::embedded::types::Type;

impl Parser<'_> {
    pub(super) fn statement(&mut self) -> Parsed<Statement> {
        let mut parts = vec![self.part(true)?];
        let mut keeps_all = BTreeSet::new();
        while self.eat("union") {
            keeps_all.insert(self.eat("all"));
            self.scope.clear();
            parts.push(self.part(true)?);
        }
        if !self.at_end() {
            return Err(self.unexpected("the end of the query"));
        }
        if keeps_all.len() > 1 {
            return Err(self.error("`UNION` and `UNION ALL` cannot be mixed"));
        }
        let names = |part: &Part| part.columns.iter().map(|(name, _)| name.clone()).collect::<BTreeSet<_>>();
        if parts.iter().any(|part| names(part) != names(&parts[0])) {
            return Err(self.error("all parts of a `UNION` must return the same columns"));
        }
        Ok(Statement { parts, distinct: keeps_all.contains(&false), slots: self.slots })
    }

    /// What follows `EXISTS {`.
    pub(super) fn exists(&mut self) -> Parsed<Expr> {
        let (clauses, args) = self.subquery(|this| {
            this.outer = this.scope.clone();
            match this.sees("(") || this.peek(1).text == "=" {
                true => Ok(vec![this.match_clause(false)?]),
                false => Ok(this.part(false)?.clauses),
            }
        })?;
        self.expect("}")?;
        Ok(Expr::boolean(Op::Exists(clauses), args))
    }

    /// Also returns the outer variables that the subquery reads.
    pub(super) fn subquery<T>(
        &mut self,
        inside: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<(T, Vec<Expr>)> {
        let (first_slot, first_read) = (self.slots, self.reads.len());
        let result = self.nested(inside)?;
        let outer = self.reads[first_read..].iter().filter(|&&slot| slot < first_slot);
        Ok((result, outer.map(|&slot| Expr::variable(slot, Type::ANY)).collect()))
    }

    fn part(&mut self, must_return: bool) -> Parsed<Part> {
        let mut clauses = Vec::new();
        loop {
            if self.eat("match") {
                clauses.push(self.match_clause(false)?);
            } else if self.eat("optional match") {
                clauses.push(self.match_clause(true)?);
            } else if self.eat("unwind") {
                let list = self.value()?;
                self.expect("as")?;
                let name = self.name()?;
                let slot = self.declare(name, list.ty.element())?;
                clauses.push(Clause::Unwind(list, slot));
            } else if self.eat("with") {
                self.projection(false, &mut clauses)?;
            } else if self.eat("return") {
                let columns = self.projection(true, &mut clauses)?;
                return Ok(Part { clauses, columns });
            } else if self.sees("call") {
                return Err(only_neo4j("procedures"));
            } else if !must_return && !clauses.is_empty() {
                return Ok(Part { clauses, columns: Vec::new() });
            } else {
                return Err(self.unexpected("`MATCH`, `UNWIND`, `WITH` or `RETURN`"));
            }
        }
    }
}
