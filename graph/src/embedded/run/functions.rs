//! The functions that are no aggregates.

use std::f64::consts;

use super::{Machine, Outcome, numbers, strings};
use crate::embedded::datum::{Datum, fields};
use crate::embedded::invalid;
use crate::embedded::signatures::Function as F;
use crate::embedded::types::Type;
use crate::property_graph::main_label;

impl Machine<'_> {
    pub(super) fn call(&mut self, function: F, args: &[Datum]) -> Outcome<Datum> {
        use Datum::{Bool, Float, Int, Null, Text};
        let answer = match (function, args) {
            (F::E, []) => Some(Float(consts::E)),
            (F::Pi, []) => Some(Float(consts::PI)),
            (F::Rand, []) => Some(Float(fastrand::f64())),
            (F::Range, [Int(first), Int(last)]) => Some(range(*first, *last, 1)?),
            (F::Range, [Int(first), Int(last), Int(step)]) => Some(range(*first, *last, *step)?),
            (F::Range, _) => None,
            (F::StartsWith, [Text(text), Text(part)]) => Some(Bool(text.starts_with(&**part))),
            (F::EndsWith, [Text(text), Text(part)]) => Some(Bool(text.ends_with(&**part))),
            (F::Contains, [Text(text), Text(part)]) => Some(Bool(text.contains(&**part))),
            (F::Matches, [Text(text), Text(pattern)]) => Some(Bool(self.regexes.matches(text, pattern)?)),
            (F::StartsWith | F::EndsWith | F::Contains, _) | (F::Matches, [_, Text(_) | Null]) => Some(Null),
            (_, [Null, ..]) | (F::Replace, [_, Null, _] | [_, _, Null]) | (F::Split, [_, Null]) => Some(Null),
            (F::ToString, [value]) => Some(Datum::text(&strings::of_scalar(value)?)),
            (F::ToBoolean, [Bool(truth)]) => Some(Bool(*truth)),
            (F::ToInteger, [Bool(truth)]) => Some(Int((*truth).into())),
            (_, [Text(text), rest @ ..]) => strings::call(function, text, rest)?,
            (_, [number @ (Int(_) | Float(_)), rest @ ..]) => of_number(function, number, rest)?,
            (_, [Datum::List(items)]) => of_list(function, items),
            (_, [part]) => self.of_graph(function, part),
            _ => None,
        };
        answer.ok_or_else(|| {
            let name = |arg: &Datum| if arg.is_null() { "null".to_owned() } else { Type::of(arg).name() };
            let given: Vec<_> = args.iter().map(name).collect();
            invalid(format!("type mismatch: a function cannot take {}", given.join(" and ")))
        })
    }

    fn of_graph(&self, function: F, part: &Datum) -> Option<Datum> {
        let texts = |texts: &mut dyn Iterator<Item = &String>| {
            Datum::List(texts.map(|text| Datum::text(text)).collect())
        };
        Some(match (function, part) {
            (F::Keys, Datum::Map(fields)) => texts(&mut fields.keys()),
            (F::Keys, _) => texts(&mut self.store.properties(part)?.keys()),
            (F::IsEmpty, Datum::Map(fields)) => Datum::Bool(fields.is_empty()),
            (F::Properties, Datum::Map(_)) => part.clone(),
            (F::Properties, _) => Datum::Map(fields(self.store.properties(part)?)),
            // `Pass` comes first, as in a database that `passmap load` has filled.
            (F::Labels, Datum::Node(node)) => {
                let node = &self.store.nodes[*node];
                let mut labels = node.labels.clone();
                labels.sort_by_key(|label| label != main_label(node));
                texts(&mut labels.iter())
            }
            (F::EdgeType, Datum::Edge(edge)) => Datum::text(&self.store.links[*edge].kind),
            (F::StartNode, Datum::Edge(edge)) => Datum::Node(self.store.links[*edge].from),
            (F::EndNode, Datum::Edge(edge)) => Datum::Node(self.store.links[*edge].to),
            (F::Length, Datum::Path(parts)) => Datum::Int(parts.len() as i64 / 2),
            (F::Nodes, Datum::Path(parts)) => Datum::List(parts.iter().step_by(2).cloned().collect()),
            (F::Edges, Datum::Path(parts)) => Datum::List(parts.iter().skip(1).step_by(2).cloned().collect()),
            _ => return None,
        })
    }
}

fn of_number(function: F, number: &Datum, rest: &[Datum]) -> Outcome<Option<Datum>> {
    use Datum::{Bool, Float, Int};
    let float = numbers::float(number)?;
    Ok(Some(match (function, number, rest) {
        (F::Abs, Int(..0), _) => numbers::arithmetic('-', &Int(0), number)?,
        (F::Abs | F::ToInteger, Int(_), _) => number.clone(),
        (F::Abs, ..) => Float(float.abs()),
        (F::ToInteger, ..) => numbers::truncate(float)?,
        (F::ToFloat, ..) => Float(float),
        (F::ToBoolean, Int(number), _) => Bool(*number != 0),
        (F::Ceil, ..) => Float(float.ceil()),
        (F::Floor, ..) => Float(float.floor()),
        (F::Round, _, []) => Float(numbers::round(float)),
        (F::Round, _, [Int(places)]) => Float(numbers::round_to(float, *places)?),
        (F::Sign, ..) => Int(i64::from(float > 0.0) - i64::from(float < 0.0)),
        (F::Sqrt, ..) => Float(float.sqrt()),
        (F::Exp, ..) => Float(float.exp()),
        (F::Log, ..) => Float(float.ln()),
        (F::Log10, ..) => Float(float.log10()),
        (F::IsNan, ..) => Bool(float.is_nan()),
        _ => return Ok(None),
    }))
}

fn of_list(function: F, items: &[Datum]) -> Option<Datum> {
    Some(match function {
        F::Size => Datum::Int(items.len() as i64),
        F::IsEmpty => Datum::Bool(items.is_empty()),
        F::Reverse => Datum::List(items.iter().rev().cloned().collect()),
        F::Head => items.first().cloned().unwrap_or(Datum::Null),
        F::Last => items.last().cloned().unwrap_or(Datum::Null),
        F::Tail => Datum::List(items.iter().skip(1).cloned().collect()),
        _ => return None,
    })
}

fn range(first: i64, last: i64, step: i64) -> Outcome<Datum> {
    let span = (i128::from(last) - i128::from(first)) * i128::from(step.signum());
    let steps = span
        .checked_div_euclid(i128::from(step).abs())
        .ok_or_else(|| invalid("the step of `range()` cannot be 0"))?;
    let count = i32::try_from((steps + 1).max(0)).map_err(|_| invalid("the `range()` is too long"))?;
    Ok(Datum::List(
        (0..count).map(|index| Datum::Int(first.wrapping_add(step.wrapping_mul(index.into())))).collect(),
    ))
}
