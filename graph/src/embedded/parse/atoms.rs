//! The expressions that hold no operator at their top: variables, calls, lists, maps and `CASE`.

use super::{Parsed, Parser};
use crate::cypher::tokens::Class;
use crate::embedded::datum::{Datum, only_neo4j};
use crate::embedded::signatures::{Callee, Function, Reducer, signature};
use crate::embedded::tree::{Aggregate, Expr, Op, Quantifier, Slot};
use crate::embedded::types::Type;

impl Parser<'_> {
    pub(super) fn atom(&mut self) -> Parsed<Expr> {
        if let Some(value) = self.literal()? {
            return Ok(Expr::constant(value));
        }
        if self.sees_path(0) {
            return self.pattern_test();
        }
        if self.eat("(") {
            let inside = self.typed(Type::ANY.or(Type::PATTERN))?;
            self.expect(")")?;
            return Ok(inside);
        }
        if self.eat("[") {
            return self.list();
        }
        if self.sees("{") {
            let (keys, args) = self.fields()?.into_iter().unzip();
            return Ok(Expr { op: Op::Map(keys), args, ty: Type::MAP });
        }
        if self.eat("case") {
            return self.case();
        }
        if self.eat("exists {") {
            return self.exists();
        }
        if self.peek(0).class != Class::Word {
            return Err(self.unexpected("an expression"));
        }
        let name = self.name()?;
        if self.sees(".") && self.peek(2).text == "(" {
            return Err(self.error(&format!("the embedded engine has no `{name}.{}()`", self.peek(1).text)));
        }
        if self.eat("(") { self.call(&name) } else { self.lookup(&name) }
    }

    /// `{key: value}`, or nothing if no brace comes next.
    pub(super) fn fields(&mut self) -> Parsed<Vec<(String, Expr)>> {
        if !self.eat("{") {
            return Ok(Vec::new());
        }
        let fields = self.until("}", |this| {
            let key = this.property_name()?;
            this.expect(":")?;
            Ok((key, this.value()?))
        })?;
        match (1..fields.len()).find(|&index| fields[..index].iter().any(|(key, _)| *key == fields[index].0))
        {
            Some(twice) => Err(self.error(&format!("the key `{}` is given twice", fields[twice].0))),
            None => Ok(fields),
        }
    }

    fn list(&mut self) -> Parsed<Expr> {
        if self.sees_path(0) || (self.peek(1).text == "=" && self.sees_path(2)) {
            return self.pattern_comprehension();
        }
        let is_constant = ["true", "false", "null"].iter().any(|word| self.sees(word));
        if self.peek(0).class == Class::Word && !is_constant && self.peek(1).text.eq_ignore_ascii_case("in") {
            let (slot, list, [test, result]) = self.each(|this, element| {
                let test = if this.eat("where") {
                    this.typed(Type::TEST)?
                } else {
                    Expr::constant(Datum::Bool(true))
                };
                Ok([test, if this.eat("|") { this.value()? } else { element }])
            })?;
            self.expect("]")?;
            return Ok(Expr {
                op: Op::Comprehension(slot),
                ty: result.ty.list(),
                args: vec![list, test, result],
            });
        }
        let args = self.until("]", Self::value)?;
        Ok(Expr { op: Op::List, ty: Type::either(args.iter().map(|arg| arg.ty)).list(), args })
    }

    /// `x IN list`, and then what `inside` reads with `x` in scope.
    fn each<T>(&mut self, inside: impl FnOnce(&mut Self, Expr) -> Parsed<T>) -> Parsed<(Slot, Expr, T)> {
        let name = self.name()?;
        self.expect("in")?;
        let list = self.typed(Type::LIST)?;
        self.nested(|this| {
            this.scope.remove(&name);
            let slot = this.declare(name, list.ty.element())?;
            let rest = inside(this, Expr::variable(slot, list.ty.element()))?;
            Ok((slot, list, rest))
        })
    }

    fn case(&mut self) -> Parsed<Expr> {
        let has_subject = !self.sees("when");
        let mut args = Vec::from_iter(has_subject.then(|| self.value()).transpose()?);
        let mut types = Vec::new();
        while types.is_empty() || self.sees("when") {
            self.expect("when")?;
            args.push(self.typed(if has_subject { Type::ANY } else { Type::TEST })?);
            self.expect("then")?;
            let result = self.value()?;
            types.push(result.ty);
            args.push(result);
        }
        let default = self.eat("else").then(|| self.value()).transpose()?;
        types.extend(default.as_ref().map(|default| default.ty));
        args.push(default.unwrap_or(Expr::constant(Datum::Null)));
        self.expect("end")?;
        Ok(Expr { op: Op::Case { has_subject }, args, ty: Type::either(types.into_iter()) })
    }

    /// What follows `name(`.
    fn call(&mut self, name: &str) -> Parsed<Expr> {
        let lower = name.to_ascii_lowercase();
        match lower.as_str() {
            "all" => return self.quantified(Quantifier::All),
            "any" => return self.quantified(Quantifier::Any),
            "none" => return self.quantified(Quantifier::None),
            "single" => return self.quantified(Quantifier::Single),
            "exists" if self.sees_path(0) => {
                let test = self.pattern_test()?;
                self.expect(")")?;
                return Ok(Expr { ty: Type::BOOLEAN, ..test });
            }
            "exists" => {
                return Err(self.error("`exists()` takes a pattern; for a property, write `IS NOT NULL`"));
            }
            "id" => return Err(only_neo4j("`id()`, a place in its store (the property `id` works on both)")),
            "count" if self.eat("* )") => {
                return self.aggregate(
                    Reducer::Count,
                    false,
                    vec![Expr::constant(Datum::Int(1))],
                    Type::INTEGER,
                );
            }
            _ => {}
        }
        let unknown = self.error(&format!("the embedded engine has no `{name}()`"));
        let Some(callee) = signature(&lower, &[]).map(|signature| signature.callee) else {
            return Err(unknown);
        };
        let (distinct, args) = match callee {
            Callee::Reducer(_) => (self.eat("distinct"), self.nested(|this| this.until(")", Self::value))?),
            Callee::Function(_) => (false, self.until(")", Self::value)?),
        };
        let given: Vec<_> = args.iter().map(|arg| arg.ty).collect();
        let signature = signature(&lower, &given).ok_or(unknown)?;
        if !(signature.takes.len() - signature.optional..=signature.takes.len()).contains(&args.len()) {
            return Err(
                self.error(&format!("the embedded engine has no `{name}()` of {} arguments", args.len()))
            );
        }
        given.iter().zip(&signature.takes).try_for_each(|(given, wanted)| self.check(*given, *wanted))?;
        match callee {
            Callee::Function(function) => Ok(Expr { op: Op::Call(function), args, ty: signature.gives }),
            Callee::Reducer(reducer) => self.aggregate(reducer, distinct, args, signature.gives),
        }
    }

    fn quantified(&mut self, quantifier: Quantifier) -> Parsed<Expr> {
        let (slot, list, test) = self.each(|this, _| {
            this.expect("where")?;
            this.typed(Type::TEST)
        })?;
        self.expect(")")?;
        Ok(Expr::boolean(Op::Quantified(quantifier, slot), vec![list, test]))
    }

    /// An aggregate becomes a variable, and one that is written twice becomes the same one.
    fn aggregate(&mut self, reducer: Reducer, distinct: bool, args: Vec<Expr>, ty: Type) -> Parsed<Expr> {
        let slot = self.new_slot();
        let is_random = args.iter().any(|arg| arg.has(&|part| part.op == Op::Call(Function::Rand)));
        let Some(aggregates) = self.aggregates.as_mut().filter(|_| !is_random) else {
            return Err(self.error("an aggregate cannot stand here; compute it in a `WITH` first"));
        };
        let is_same = |it: &&Aggregate| it.reducer == reducer && it.distinct == distinct && it.args == args;
        if let Some(earlier) = aggregates.iter().find(is_same) {
            return Ok(Expr::variable(earlier.slot, ty));
        }
        aggregates.push(Aggregate { reducer, distinct, args, slot });
        Ok(Expr::variable(slot, ty))
    }
}
