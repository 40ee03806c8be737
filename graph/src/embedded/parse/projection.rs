//! `WITH` and `RETURN`, each of which becomes several simple clauses.

use super::{Parsed, Parser, Scope};
use crate::cypher::tokens::Class;
use crate::embedded::tree::{Clause, Expr, Op, Slot};
use crate::embedded::types::Type;

struct Item {
    name: String,
    /// A variable that is only passed on keeps its slot.
    slot: Slot,
    value: Expr,
}

impl Parser<'_> {
    /// Adds to `clauses`, and returns the columns.
    pub(super) fn projection(
        &mut self,
        is_return: bool,
        clauses: &mut Vec<Clause>,
    ) -> Parsed<Vec<(String, Slot)>> {
        let distinct = self.eat("distinct");
        let first_slot = self.slots;
        self.aggregates = Some(Vec::new());
        let items = self.items(is_return)?;
        let results: Vec<_> = self.aggregates.iter().flatten().map(|aggregate| aggregate.slot).collect();
        let is_aggregated = |item: &Item| item.value.reads(|slot| results.contains(&slot));
        let keys: Vec<_> = items.iter().filter(|item| !is_aggregated(item)).collect();
        let simple_keys: Vec<_> = keys.iter().map(|key| &key.value).filter(|key| is_simple(key)).collect();
        let outer: Vec<_> = self.outer.values().map(|&(slot, _)| slot).collect();
        let is_earlier = |slot: Slot| slot < first_slot && !outer.contains(&slot);
        for item in items.iter().filter(|item| is_aggregated(item)) {
            if reads_outside(&item.value, &simple_keys, &is_earlier) {
                let problem =
                    format!("`{}` mixes an aggregate with a value that is no grouping key", item.name);
                return Err(self.error(&problem));
            }
        }

        let scope: Scope = items.iter().map(|item| (item.name.clone(), (item.slot, item.value.ty))).collect();
        self.scope.extend(scope.clone());
        let after = self.after_items(is_return)?;
        let aggregates = self.aggregates.take().unwrap_or_default();
        let values: Vec<_> = items.iter().map(|item| &item.value).collect();
        let is_lost =
            |expr: &Expr| match expr.reads(|slot| results.contains(&slot)) && !values.contains(&expr) {
                true => reads_outside(expr, &simple_keys, &is_earlier),
                false => reads_outside(expr, &values, &is_earlier),
            };
        let reads_lost = after.iter().any(|clause| match clause {
            Clause::Sort(keys) => keys.iter().any(|(key, _)| is_lost(key)),
            Clause::Filter(test) => is_lost(test),
            _ => false,
        });
        if aggregates.len() > results.len() || (reads_lost && (distinct || !results.is_empty())) {
            return Err(self.error("after `DISTINCT` or an aggregate, only what is returned can be used"));
        }
        self.scope = self.outer.clone();
        self.scope.extend(scope);

        let columns: Vec<_> = items.iter().map(|item| (item.name.clone(), item.slot)).collect();
        let keys = keys.iter().map(|key| key.slot).collect();
        let (late, early): (Vec<_>, Vec<_>) = items.into_iter().partition(is_aggregated);
        clauses.push(assignments(early));
        if !aggregates.is_empty() {
            clauses.extend([Clause::Group { keys, aggregates }, assignments(late)]);
        } else if distinct {
            clauses.push(Clause::Distinct(keys));
        }
        clauses.extend(after);
        Ok(columns)
    }

    fn items(&mut self, is_return: bool) -> Parsed<Vec<Item>> {
        let mut items = Vec::new();
        let has_star = self.eat("*");
        if has_star {
            let item = |(name, &(slot, ty)): (&String, _)| Item {
                name: name.clone(),
                slot,
                value: Expr::variable(slot, ty),
            };
            items.extend(self.scope.iter().map(item));
            if is_return && items.is_empty() {
                return Err(self.error("`RETURN *` needs a variable"));
            }
        }
        if !has_star || self.eat(",") {
            let named = self.separated(|this| this.item(is_return))?;
            items.retain(|item| named.iter().all(|other| other.name != item.name));
            items.extend(named);
        }
        for (index, item) in items.iter().enumerate() {
            let hides_outer = self.outer.get(&item.name).is_some_and(|&(slot, _)| slot != item.slot);
            if hides_outer || items[..index].iter().any(|other| other.name == item.name) {
                return Err(self.error(&format!("two values are called `{}`; rename one with AS", item.name)));
            }
        }
        Ok(items)
    }

    fn item(&mut self, is_return: bool) -> Parsed<Item> {
        let (first, start) = (self.peek(0), self.next);
        let value = self.value()?;
        let name = if self.eat("as") {
            self.name()?
        } else if self.next == start + 1 && first.class == Class::Word && value.slot().is_some() {
            first.name()
        } else if is_return {
            self.query.text()[first.start..self.tokens.before(self.next, 1).end()].to_owned()
        } else {
            return Err(self.unexpected("`AS` and a name"));
        };
        Ok(Item { name, slot: value.slot().unwrap_or_else(|| self.new_slot()), value })
    }

    fn after_items(&mut self, is_return: bool) -> Parsed<Vec<Clause>> {
        let mut clauses = Vec::new();
        if self.eat("order by") {
            clauses.push(Clause::Sort(self.separated(|this| {
                let key = this.value()?;
                let descends = this.eat("desc") || this.eat("descending");
                let _ = descends || this.eat("asc") || this.eat("ascending");
                Ok((key, descends))
            })?));
        }
        if self.eat("skip") || self.eat("offset") {
            clauses.push(Clause::Skip(self.row_count()?));
        }
        if self.eat("limit") {
            clauses.push(Clause::Limit(self.row_count()?));
        }
        if !is_return && self.eat("where") {
            clauses.push(Clause::Filter(self.typed(Type::TEST)?));
        }
        Ok(clauses)
    }

    fn row_count(&mut self) -> Parsed<Expr> {
        self.nested(|this| {
            this.scope.clear();
            this.typed(Type::INTEGER)
        })
    }
}

/// A variable or its property: the only grouping keys that Neo4j lets stand beside an aggregate.
fn is_simple(expr: &Expr) -> bool {
    expr.slot().is_some() || (matches!(expr.op, Op::Property(_)) && expr.args[0].slot().is_some())
}

/// Whether `expr` reads an earlier variable anywhere but inside one of `allowed`.
fn reads_outside(expr: &Expr, allowed: &[&Expr], is_earlier: &impl Fn(Slot) -> bool) -> bool {
    let is_same = |other: &&Expr| *other == expr || (expr.slot().is_some() && other.slot() == expr.slot());
    !allowed.iter().any(is_same)
        && (expr.slot().is_some_and(is_earlier)
            || expr.args.iter().any(|arg| reads_outside(arg, allowed, is_earlier)))
}

fn assignments(items: Vec<Item>) -> Clause {
    Clause::Let(
        items
            .into_iter()
            .filter(|item| item.value.slot().is_none())
            .map(|item| (item.slot, item.value))
            .collect(),
    )
}
