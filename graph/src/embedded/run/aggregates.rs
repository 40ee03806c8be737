//! `count`, `sum` and the other aggregates. Floats are added up in Neo4j's way.

use std::collections::HashSet;

use super::{Outcome, numbers};
use crate::embedded::datum::{Datum, Key, only_neo4j};
use crate::embedded::invalid;
use crate::embedded::signatures::Reducer;
use crate::embedded::tree::Aggregate;

/// One aggregate of one group.
pub struct Accumulator {
    reducer: Reducer,
    /// With `DISTINCT`.
    seen: Option<HashSet<Key>>,
    count: i64,
    /// Also those with null.
    has_rows: bool,
    /// The sum, mean, least or greatest so far; or which percentile is wanted.
    running: Option<Datum>,
    /// For the aggregates that need them all.
    values: Vec<Datum>,
}

impl Accumulator {
    pub fn new(aggregate: &Aggregate) -> Self {
        let seen = aggregate.distinct.then(HashSet::new);
        Self {
            reducer: aggregate.reducer,
            seen,
            count: 0,
            has_rows: false,
            running: None,
            values: Vec::new(),
        }
    }

    pub fn add(&mut self, args: &[Datum]) -> Outcome<()> {
        let value = &args[0];
        self.has_rows = true;
        if value.is_null() {
            return Ok(());
        }
        if let Some(seen) = &mut self.seen
            && !seen.insert(Key::new(vec![value.clone()])?)
        {
            return Ok(());
        }
        self.count += 1;
        let running = self.running.as_ref();
        match self.reducer {
            Reducer::Count => {}
            Reducer::Sum => {
                self.running = Some(numbers::arithmetic('+', running.unwrap_or(&Datum::Int(0)), value)?)
            }
            Reducer::Avg => {
                let mean = running.and_then(Datum::as_float).unwrap_or(0.0);
                self.running = Some(Datum::Float(mean + (numbers::float(value)? - mean) / self.count as f64));
            }
            Reducer::Min | Reducer::Max => {
                value.check_sortable()?;
                let order = running.map(|best| value.order(best));
                if order.is_none_or(
                    |order| if self.reducer == Reducer::Min { order.is_lt() } else { order.is_gt() },
                ) {
                    self.running = Some(value.clone());
                }
            }
            Reducer::Collect | Reducer::StDev | Reducer::StDevP => self.values.push(value.clone()),
            Reducer::PercentileCont | Reducer::PercentileDisc => {
                let share = Datum::Float(numbers::float(&args[1])?);
                if *self.running.get_or_insert(share.clone()) != share {
                    return Err(invalid("a percentile must be the same in all rows"));
                }
                self.values.push(value.clone());
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Outcome<Datum> {
        Ok(match (self.reducer, self.running) {
            (Reducer::Count, _) => Datum::Int(self.count),
            (Reducer::Collect, _) => Datum::List(self.values.into()),
            (Reducer::Sum, None) => Datum::Int(0),
            (Reducer::StDev | Reducer::StDevP, _) if !self.has_rows => Datum::Null,
            // Neo4j gives null or 0.0, by its plan.
            (Reducer::StDev | Reducer::StDevP, _) if self.count == 0 => {
                return Err(only_neo4j("`stDev()` of nulls alone (filter with `IS NOT NULL` first)"));
            }
            (Reducer::StDev, _) => deviation(&self.values, self.count - 1)?,
            (Reducer::StDevP, _) => deviation(&self.values, self.count)?,
            (Reducer::PercentileCont | Reducer::PercentileDisc, Some(share)) => {
                percentile(self.values, numbers::float(&share)?, self.reducer == Reducer::PercentileCont)?
            }
            (_, running) => running.unwrap_or(Datum::Null),
        })
    }
}

fn deviation(values: &[Datum], divisor: i64) -> Outcome<Datum> {
    let (mut mean, mut squares) = (0.0, 0.0);
    for (index, value) in values.iter().enumerate() {
        let value = numbers::float(value)?;
        let next = mean + (value - mean) / (index + 1) as f64;
        squares += (value - mean) * (value - next);
        mean = next;
    }
    Ok(Datum::Float(if values.len() < 2 { 0.0 } else { (squares / divisor as f64).sqrt() }))
}

fn percentile(mut values: Vec<Datum>, share: f64, interpolates: bool) -> Outcome<Datum> {
    if !(0.0..=1.0).contains(&share) {
        return Err(invalid("a percentile is a number from 0 to 1"));
    }
    values.iter().try_for_each(|value| numbers::float(value).map(drop))?;
    values.sort_by(Datum::order);
    if !interpolates {
        let rank = (share * values.len() as f64).ceil() as usize;
        return Ok(values.swap_remove(rank.saturating_sub(1)));
    }
    let place = share * (values.len() - 1) as f64;
    let (below, above) = (&values[place.floor() as usize], &values[place.ceil() as usize]);
    if place.fract() == 0.0 {
        return Ok(below.clone());
    }
    Ok(Datum::Float(
        numbers::float(below)? * (place.ceil() - place) + numbers::float(above)? * (place - place.floor()),
    ))
}
