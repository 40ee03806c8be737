//! Runs a parsed query.
//!
//! There is one row, with a slot for each variable. Each clause fills its slots and hands the row on, so
//! only sorting, grouping and `DISTINCT` hold rows in memory.

mod aggregates;
mod expressions;
mod functions;
mod numbers;
mod regexes;
mod search;
mod strings;

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use super::datum::{Datum, Key};
use super::invalid;
use super::store::Store;
use super::tree::{Aggregate, Clause, Expr, Slot, Statement};
use super::types::Type;
use crate::error::QueryError;
use aggregates::Accumulator;

type Outcome<T> = Result<T, QueryError>;

/// Whether the taker of a row wants more.
type More = Outcome<bool>;
type Sink<'s, 'a> = &'s mut dyn FnMut(&mut Machine<'a>) -> More;

/// The first `most` rows, with the columns of the statement's first part.
pub fn rows(store: &Store, statement: &Statement, most: usize) -> Outcome<Vec<Vec<Datum>>> {
    let mut machine = Machine { store, row: vec![Datum::Null; statement.slots], regexes: Default::default() };
    let (mut rows, mut seen) = (Vec::new(), HashSet::new());
    for part in &statement.parts {
        let slot_of = |(name, _): &(String, Slot)| part.columns.iter().find(|(other, _)| other == name);
        let slots: Vec<_> =
            statement.parts[0].columns.iter().filter_map(slot_of).map(|&(_, slot)| slot).collect();
        machine.run(&part.clauses, &mut |machine| {
            if !statement.distinct || seen.insert(Key::new(machine.values(&slots))?) {
                rows.push(machine.values(&slots));
            }
            Ok(rows.len() < most)
        })?;
    }
    Ok(rows)
}

struct Machine<'a> {
    store: &'a Store,
    row: Vec<Datum>,
    regexes: regexes::Regexes,
}

impl<'a> Machine<'a> {
    /// Gives `sink` the rows of `clauses`, until it wants no more.
    fn run(&mut self, clauses: &[Clause], sink: Sink<'_, 'a>) -> More {
        let Some((last, before)) = clauses.split_last() else { return sink(self) };
        match last {
            Clause::Match { steps, optional } => self.run(before, &mut |this| {
                let mut found = false;
                let more = this.search(steps, &mut Vec::new(), &mut |this| {
                    found = true;
                    sink(this)
                })?;
                let Some(slots) = optional.as_ref().filter(|_| !found) else { return Ok(more) };
                slots.iter().for_each(|&slot| this.row[slot] = Datum::Null);
                sink(this)
            }),
            Clause::Unwind(list, slot) => self.run(before, &mut |this| {
                let items = match this.evaluate(list)? {
                    Datum::List(items) => items,
                    Datum::Null => return Ok(true),
                    path @ Datum::Path(_) => return Err(mismatch(&path, Type::LIST)),
                    other => [other].into(),
                };
                while_more(items.iter(), |item| {
                    this.row[*slot] = item.clone();
                    sink(this)
                })
            }),
            Clause::Let(assignments) => self.run(before, &mut |this| {
                for (slot, value) in assignments {
                    this.row[*slot] = this.evaluate(value)?;
                }
                sink(this)
            }),
            Clause::Filter(test) => self.run(before, &mut |this| Ok(!this.holds(test)? || sink(this)?)),
            Clause::Distinct(slots) => {
                let mut seen = HashSet::new();
                self.run(before, &mut |this| Ok(!seen.insert(Key::new(this.values(slots))?) || sink(this)?))
            }
            Clause::Group { keys, aggregates } => self.group(before, keys, aggregates, sink),
            Clause::Sort(keys) => self.sort(before, keys, sink),
            Clause::Skip(count) => {
                let mut to_skip = 0..self.row_count(count)?;
                self.run(before, &mut |this| Ok(to_skip.next().is_some() || sink(this)?))
            }
            Clause::Limit(count) => {
                let (mut left, mut more) = (self.row_count(count)?, true);
                if left > 0 {
                    self.run(before, &mut |this| {
                        left -= 1;
                        more = sink(this)?;
                        Ok(more && left > 0)
                    })?;
                }
                Ok(more)
            }
        }
    }

    fn group(
        &mut self,
        before: &[Clause],
        keys: &[Slot],
        aggregates: &[Aggregate],
        sink: Sink<'_, 'a>,
    ) -> More {
        let new_group =
            |this: &Self| (this.row.clone(), aggregates.iter().map(Accumulator::new).collect::<Vec<_>>());
        let (mut groups, mut places) = (Vec::new(), HashMap::new());
        self.run(before, &mut |this| {
            let place = *places.entry(Key::new(this.values(keys))?).or_insert(groups.len());
            if place == groups.len() {
                groups.push(new_group(this));
            }
            for (accumulator, aggregate) in groups[place].1.iter_mut().zip(aggregates) {
                accumulator.add(&this.evaluate_all(&aggregate.args)?)?;
            }
            Ok(true)
        })?;
        if groups.is_empty() && keys.is_empty() {
            groups.push(new_group(self));
        }
        while_more(groups, |(row, accumulators)| {
            self.row = row;
            for (accumulator, aggregate) in accumulators.into_iter().zip(aggregates) {
                self.row[aggregate.slot] = accumulator.finish()?;
            }
            sink(self)
        })
    }

    fn sort(&mut self, before: &[Clause], keys: &[(Expr, bool)], sink: Sink<'_, 'a>) -> More {
        let mut rows = Vec::new();
        self.run(before, &mut |this| {
            let values = keys.iter().map(|(key, _)| this.evaluate(key)).collect::<Outcome<Vec<_>>>()?;
            values.iter().try_for_each(Datum::check_sortable)?;
            rows.push((values, this.row.clone()));
            Ok(true)
        })?;
        rows.sort_by(|(left, _), (right, _)| {
            let mut orders = left.iter().zip(right).zip(keys).map(|((left, right), (_, descends))| {
                if *descends { right.order(left) } else { left.order(right) }
            });
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        });
        while_more(rows, |(_, row)| {
            self.row = row;
            sink(self)
        })
    }

    fn row_count(&mut self, count: &Expr) -> Outcome<i64> {
        match self.evaluate(count)? {
            Datum::Int(count @ 0..) => Ok(count),
            other => Err(invalid(format!(
                "`SKIP` and `LIMIT` take a count of rows, not {}",
                self.store.value(&other)
            ))),
        }
    }

    fn values(&self, slots: &[Slot]) -> Vec<Datum> {
        slots.iter().map(|&slot| self.row[slot].clone()).collect()
    }
}

fn while_more<T>(items: impl IntoIterator<Item = T>, mut take: impl FnMut(T) -> More) -> More {
    for item in items {
        if !take(item)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn mismatch(found: &Datum, wanted: Type) -> QueryError {
    match found {
        Datum::Null => invalid(format!("type mismatch: expected {}, but found null", wanted.name())),
        _ => invalid(Type::of(found).mismatch(wanted)),
    }
}
