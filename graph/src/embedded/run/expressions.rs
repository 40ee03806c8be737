//! The value of an expression in the present row.

use std::cmp::Ordering;
use std::rc::Rc;

use super::{Machine, Outcome, mismatch, numbers, strings};
use crate::embedded::datum::{Datum, only_neo4j};
use crate::embedded::signatures::Function;
use crate::embedded::tree::{Comparison, Expr, Op, Quantifier, Slot};
use crate::embedded::types::Type;
use crate::schema::OWNER;

impl Machine<'_> {
    pub(super) fn holds(&mut self, test: &Expr) -> Outcome<bool> {
        Ok(self.truth(test)? == Some(true))
    }

    pub(super) fn evaluate_all(&mut self, exprs: &[Expr]) -> Outcome<Vec<Datum>> {
        exprs.iter().map(|expr| self.evaluate(expr)).collect()
    }

    pub(super) fn evaluate(&mut self, expr: &Expr) -> Outcome<Datum> {
        let args = &expr.args[..];
        Ok(match &expr.op {
            Op::Constant(value) => value.clone(),
            Op::Variable(slot) => self.row[*slot].clone(),
            Op::List => Datum::List(self.evaluate_all(args)?.into()),
            Op::Map(keys) => {
                Datum::Map(Rc::new(keys.iter().cloned().zip(self.evaluate_all(args)?).collect()))
            }
            Op::Property(key) => self.evaluate(&args[0]).and_then(|of| self.property(&of, key))?,
            Op::HasLabels(labels) => self.evaluate(&args[0]).and_then(|of| self.has_labels(&of, labels))?,
            Op::Index => self.pair(args).and_then(|(of, index)| self.element(&of, &index))?,
            Op::Slice => slice(&self.evaluate_all(args)?)?,
            Op::Not => Datum::truth(self.truth(&args[0])?.map(|truth| !truth)),
            Op::And => self.unless_one_is(false, args)?,
            Op::Or => self.unless_one_is(true, args)?,
            Op::Xor => Datum::truth(
                self.truth(&args[0])?.zip(self.truth(&args[1])?).map(|(left, right)| left != right),
            ),
            Op::IsNull => Datum::Bool(self.evaluate(&args[0])?.is_null()),
            Op::In => self.pair(args).and_then(|(item, list)| is_in(&item, &list))?,
            Op::Compare(comparison) => {
                self.pair(args).and_then(|(left, right)| compare(*comparison, &left, &right))?
            }
            Op::Arithmetic(sign) => {
                self.pair(args).and_then(|(left, right)| arithmetic(*sign, left, right))?
            }
            Op::Negate => arithmetic('-', Datum::Int(0), self.evaluate(&args[0])?)?,
            Op::Call(Function::Coalesce) => {
                let mut values = args.iter().map(|arg| self.evaluate(arg));
                values.find(|value| !matches!(value, Ok(Datum::Null))).unwrap_or(Ok(Datum::Null))?
            }
            Op::Call(function) => self.evaluate_all(args).and_then(|args| self.call(*function, &args))?,
            Op::Case { has_subject } => self.case(*has_subject, args)?,
            Op::Comprehension(slot) => self.comprehension(*slot, args)?,
            Op::Quantified(quantifier, slot) => self.quantified(*quantifier, *slot, args)?,
            Op::Exists(clauses) => Datum::Bool(!self.run(clauses, &mut |_| Ok(false))?),
            Op::Collect(clauses, result) => {
                let mut items = Vec::new();
                self.run(clauses, &mut |this| {
                    items.push(this.evaluate(result)?);
                    Ok(true)
                })?;
                Datum::List(items.into())
            }
        })
    }

    fn pair(&mut self, args: &[Expr]) -> Outcome<(Datum, Datum)> {
        Ok((self.evaluate(&args[0])?, self.evaluate(&args[1])?))
    }

    fn truth(&mut self, test: &Expr) -> Outcome<Option<bool>> {
        match self.evaluate(test)? {
            Datum::Bool(truth) => Ok(Some(truth)),
            Datum::Null => Ok(None),
            other => Err(mismatch(&other, Type::BOOLEAN)),
        }
    }

    /// `AND`, which one false operand decides, or `OR`, which a true one does.
    fn unless_one_is(&mut self, decisive: bool, args: &[Expr]) -> Outcome<Datum> {
        let mut answer = Some(!decisive);
        for arg in args {
            match self.truth(arg)? {
                Some(truth) if truth == decisive => return Ok(Datum::Bool(decisive)),
                Some(_) => {}
                None => answer = None,
            }
        }
        Ok(Datum::truth(answer))
    }

    fn property(&self, of: &Datum, key: &str) -> Outcome<Datum> {
        let value = match (of, self.store.properties(of)) {
            (_, Some(properties)) => properties.get(key).map(Datum::of),
            (Datum::Map(fields), _) => fields.get(key).cloned(),
            (Datum::Null, _) => None,
            (other, _) => return Err(mismatch(other, Type::KEYED)),
        };
        Ok(value.unwrap_or(Datum::Null))
    }

    fn has_labels(&self, of: &Datum, labels: &[String]) -> Outcome<Datum> {
        let present = match of {
            Datum::Node(node) => &self.store.nodes[*node].labels,
            Datum::Edge(edge) => std::slice::from_ref(&self.store.links[*edge].kind),
            Datum::Null => return Ok(Datum::Null),
            other => return Err(mismatch(other, Type::NODE.or(Type::EDGE))),
        };
        Ok(Datum::Bool(labels.iter().all(|label| present.contains(label))))
    }

    fn element(&self, of: &Datum, index: &Datum) -> Outcome<Datum> {
        match (of, index) {
            (Datum::Null, _) | (_, Datum::Null) => Ok(Datum::Null),
            (Datum::List(items), Datum::Int(index)) => {
                let from_start = numbers::small(*index)? + if *index < 0 { items.len() as i64 } else { 0 };
                Ok(usize::try_from(from_start)
                    .ok()
                    .and_then(|at| items.get(at).cloned())
                    .unwrap_or(Datum::Null))
            }
            (_, Datum::Text(key)) if **key == *OWNER => Err(only_neo4j(format!("the property `{OWNER}`"))),
            (_, Datum::Text(key)) => self.property(of, key),
            (Datum::List(_), other) => Err(mismatch(other, Type::INTEGER)),
            (_, other) => Err(mismatch(other, Type::TEXT)),
        }
    }

    fn case(&mut self, has_subject: bool, args: &[Expr]) -> Outcome<Datum> {
        let subject = has_subject.then(|| self.evaluate(&args[0])).transpose()?;
        for arm in args[usize::from(has_subject)..].chunks_exact(2) {
            let fits = match &subject {
                Some(subject) => subject.equals(&self.evaluate(&arm[0])?) == Some(true),
                None => self.holds(&arm[0])?,
            };
            if fits {
                return self.evaluate(&arm[1]);
            }
        }
        self.evaluate(&args[args.len() - 1])
    }

    fn comprehension(&mut self, slot: Slot, args: &[Expr]) -> Outcome<Datum> {
        let Some(items) = list(&self.evaluate(&args[0])?)? else { return Ok(Datum::Null) };
        let mut results = Vec::new();
        for item in items.iter() {
            self.row[slot] = item.clone();
            if self.holds(&args[1])? {
                results.push(self.evaluate(&args[2])?);
            }
        }
        Ok(Datum::List(results.into()))
    }

    fn quantified(&mut self, quantifier: Quantifier, slot: Slot, args: &[Expr]) -> Outcome<Datum> {
        let Some(items) = list(&self.evaluate(&args[0])?)? else { return Ok(Datum::Null) };
        let (mut trues, mut has_null) = (0, false);
        for item in items.iter() {
            self.row[slot] = item.clone();
            let truth = self.truth(&args[1])?;
            trues += usize::from(truth == Some(true));
            has_null |= truth.is_none();
            match (quantifier, truth, trues) {
                (Quantifier::Any, Some(true), _) => return Ok(Datum::Bool(true)),
                (Quantifier::All, Some(false), _)
                | (Quantifier::None, Some(true), _)
                | (Quantifier::Single, _, 2) => {
                    return Ok(Datum::Bool(false));
                }
                _ => {}
            }
        }
        Ok(Datum::truth((!has_null).then_some(match quantifier {
            Quantifier::All | Quantifier::None => true,
            Quantifier::Any | Quantifier::Single => trues == 1,
        })))
    }
}

/// `None` for null.
fn list(value: &Datum) -> Outcome<Option<Rc<[Datum]>>> {
    match value {
        Datum::List(items) => Ok(Some(items.clone())),
        Datum::Null => Ok(None),
        other => Err(mismatch(other, Type::LIST)),
    }
}

fn is_in(item: &Datum, items: &Datum) -> Outcome<Datum> {
    let Some(items) = list(items)? else { return Ok(Datum::Null) };
    let mut answer = Some(false);
    for other in items.iter() {
        item.check_comparable(other)?;
        match item.equals(other) {
            Some(true) => return Ok(Datum::Bool(true)),
            Some(false) => {}
            None => answer = None,
        }
    }
    Ok(Datum::truth(answer))
}

fn slice(args: &[Datum]) -> Outcome<Datum> {
    let Some(items) = list(&args[0])?.filter(|_| !args.iter().any(Datum::is_null)) else {
        return Ok(Datum::Null);
    };
    let length = items.len() as i64;
    let place = |index: &Datum| match *index {
        Datum::Int(index) => {
            Ok((numbers::small(index)? + if index < 0 { length } else { 0 }).clamp(0, length) as usize)
        }
        _ => Err(mismatch(index, Type::INTEGER)),
    };
    Ok(Datum::List(items.get(place(&args[1])?..place(&args[2])?).unwrap_or_default().into()))
}

fn compare(comparison: Comparison, left: &Datum, right: &Datum) -> Outcome<Datum> {
    left.check_comparable(right)?;
    let wanted = match comparison {
        Comparison::Equal => return Ok(Datum::truth(left.equals(right))),
        Comparison::Unequal => return Ok(Datum::truth(left.equals(right).map(|equal| !equal))),
        Comparison::Less => Ordering::is_lt,
        Comparison::AtMost => Ordering::is_le,
        Comparison::Greater => Ordering::is_gt,
        Comparison::AtLeast => Ordering::is_ge,
    };
    // Neo4j's answer depends on whether its planner has turned `NOT a < b` into `a >= b`.
    if left.is_nan() || right.is_nan() {
        return Err(only_neo4j("`<` on NaN (test with `isNaN()` first)"));
    }
    Ok(Datum::truth(left.compare(right)?.map(wanted)))
}

fn arithmetic(sign: char, left: Datum, right: Datum) -> Outcome<Datum> {
    Ok(match (sign, &left, &right) {
        (_, Datum::Null, _) | (_, _, Datum::Null) => Datum::Null,
        ('+', Datum::List(left), Datum::List(right)) => {
            Datum::List(left.iter().chain(right.iter()).cloned().collect())
        }
        ('+', Datum::List(items), _) => Datum::List(items.iter().cloned().chain([right]).collect()),
        ('+', _, Datum::List(items)) => {
            Datum::List([left].into_iter().chain(items.iter().cloned()).collect())
        }
        ('+', Datum::Text(_), _) | ('+', _, Datum::Text(_)) => {
            Datum::text(&(strings::of_scalar(&left)? + &strings::of_scalar(&right)?))
        }
        _ => numbers::arithmetic(sign, &left, &right)?,
    })
}
