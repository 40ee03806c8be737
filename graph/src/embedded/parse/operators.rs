//! Operators, from the one that binds least to the one that binds most.

use super::{Parsed, Parser};
use crate::embedded::datum::{Datum, only_neo4j};
use crate::embedded::signatures::Function;
use crate::embedded::tree::{Comparison, Expr, Op};
use crate::embedded::types::Type;

impl Parser<'_> {
    pub(super) fn value(&mut self) -> Parsed<Expr> {
        self.typed(Type::ANY)
    }

    pub(super) fn typed(&mut self, wanted: Type) -> Parsed<Expr> {
        let expr = self.logic(0)?;
        self.check(expr.ty, wanted)?;
        Ok(expr)
    }

    fn apply<const N: usize>(&self, op: Op, args: [(Expr, Type); N], ty: Type) -> Parsed<Expr> {
        args.iter().try_for_each(|(arg, wanted)| self.check(arg.ty, *wanted))?;
        Ok(Expr { op, args: args.into_iter().map(|(arg, _)| arg).collect(), ty })
    }

    fn logic(&mut self, level: usize) -> Parsed<Expr> {
        let operator = || [("or", Op::Or), ("xor", Op::Xor), ("and", Op::And)].into_iter().nth(level);
        if operator().is_none() {
            return self.negation();
        }
        let mut left = self.logic(level + 1)?;
        while let Some((_, op)) = operator().filter(|(word, _)| self.eat(word)) {
            let right = self.logic(level + 1)?;
            left = self.apply(op, [(left, Type::TEST), (right, Type::TEST)], Type::BOOLEAN)?;
        }
        Ok(left)
    }

    fn negation(&mut self) -> Parsed<Expr> {
        if !self.eat("not") {
            return self.comparison();
        }
        let operand = self.negation()?;
        self.apply(Op::Not, [(operand, Type::TEST)], Type::BOOLEAN)
    }

    /// `a < b < c` means `a < b AND b < c`, so `b` is read twice.
    fn comparison(&mut self) -> Parsed<Expr> {
        let left = self.predicate()?;
        let Some(comparison) = self.comparison_sign() else { return Ok(left) };
        let middle = self.next;
        let right = self.predicate()?;
        let first =
            self.apply(Op::Compare(comparison), [(left, Type::ANY), (right, Type::ANY)], Type::BOOLEAN)?;
        if self.comparison_sign().is_none() {
            return Ok(first);
        }
        self.next = middle;
        Ok(Expr::boolean(Op::And, vec![first, self.comparison()?]))
    }

    fn comparison_sign(&mut self) -> Option<Comparison> {
        let pairs = [("<>", Comparison::Unequal), ("<=", Comparison::AtMost), (">=", Comparison::AtLeast)];
        let singles = [("=", Comparison::Equal), ("<", Comparison::Less), (">", Comparison::Greater)];
        let pair = pairs.into_iter().find(|(sign, _)| self.eat_pair(sign));
        pair.or_else(|| singles.into_iter().find(|(sign, _)| self.eat(sign)))
            .map(|(_, comparison)| comparison)
    }

    fn predicate(&mut self) -> Parsed<Expr> {
        let left = self.arithmetic(0)?;
        let is_negated = self.eat("is not null");
        if is_negated || self.eat("is null") {
            let test = self.apply(Op::IsNull, [(left, Type::ANY)], Type::BOOLEAN)?;
            return Ok(if is_negated { Expr::boolean(Op::Not, vec![test]) } else { test });
        }
        let (op, wanted) = if self.eat("in") {
            (Op::In, [Type::ANY, Type::LIST])
        } else if self.eat("starts with") {
            (Op::Call(Function::StartsWith), [Type::TEXT; 2])
        } else if self.eat("ends with") {
            (Op::Call(Function::EndsWith), [Type::TEXT; 2])
        } else if self.eat("contains") {
            (Op::Call(Function::Contains), [Type::TEXT; 2])
        } else if self.eat_pair("=~") {
            (Op::Call(Function::Matches), [Type::TEXT; 2])
        } else {
            return Ok(left);
        };
        let right = self.arithmetic(0)?;
        self.apply(op, [(left, wanted[0]), (right, wanted[1])], Type::BOOLEAN)
    }

    fn arithmetic(&mut self, level: usize) -> Parsed<Expr> {
        let Some(signs) = ["+-", "*/%", "^"].get(level) else { return self.signed() };
        let mut left = self.arithmetic(level + 1)?;
        while let Some(sign) = signs.chars().find(|sign| self.eat(&sign.to_string())) {
            let right = self.arithmetic(level + 1)?;
            let types = [left.ty, right.ty];
            let (some, both) = (|ty| types.iter().any(|it| it.is(ty)), |ty| types.iter().all(|it| it.is(ty)));
            let (wanted, ty) = match sign {
                '+' if types.iter().any(|ty| ty.may_be(Type::LIST)) => {
                    (Type::ANY, if some(Type::LIST) { Type::LIST } else { Type::ANY })
                }
                '+' if types.iter().any(|ty| ty.may_be(Type::TEXT)) => {
                    let wanted = Type::TEXT.or(Type::NUMBER);
                    (wanted, if some(Type::TEXT) { Type::TEXT } else { wanted })
                }
                _ if sign == '^' || some(Type::FLOAT) => (Type::NUMBER, Type::FLOAT),
                _ => (Type::NUMBER, if both(Type::INTEGER) { Type::INTEGER } else { Type::NUMBER }),
            };
            left = self.apply(Op::Arithmetic(sign), [(left, wanted), (right, wanted)], ty)?;
        }
        Ok(left)
    }

    fn signed(&mut self) -> Parsed<Expr> {
        let sign = if self.sees_number() { None } else { ["-", "+"].into_iter().find(|sign| self.eat(sign)) };
        let operand = self.postfix()?;
        let ty = if operand.ty.is(Type::NUMBER) { operand.ty } else { Type::NUMBER };
        match sign {
            None => Ok(operand),
            Some("-") => self.apply(Op::Negate, [(operand, Type::NUMBER)], ty),
            Some(_) => {
                let one = Expr::constant(Datum::Int(1));
                self.apply(Op::Arithmetic('*'), [(operand, Type::NUMBER), (one, Type::NUMBER)], ty)
            }
        }
    }

    fn postfix(&mut self) -> Parsed<Expr> {
        let mut expr = self.atom()?;
        loop {
            expr = if self.sees(".") && self.peek(1).text != "." {
                self.next += 1;
                let key = self.property_name()?;
                let is_stored = expr.ty.is(Type::NODE.or(Type::EDGE));
                let ty = if is_stored { Type::SCALAR.or(Type::LIST) } else { Type::ANY };
                self.apply(Op::Property(key), [(expr, Type::KEYED)], ty)?
            } else if self.sees(":") {
                let op = Op::HasLabels(self.labels()?);
                self.apply(op, [(expr, Type::NODE.or(Type::EDGE))], Type::BOOLEAN)?
            } else if self.eat("[") {
                let element = self.subscript(expr)?;
                self.expect("]")?;
                element
            } else if self.sees("{") {
                return Err(only_neo4j("map projections, such as `p {.name}`"));
            } else {
                return Ok(expr);
            };
        }
    }

    fn subscript(&mut self, of: Expr) -> Parsed<Expr> {
        let from = if self.sees(". .") { Expr::constant(Datum::Int(0)) } else { self.value()? };
        let element = of.ty.element();
        if self.eat_pair("..") {
            let to = if self.sees("]") { Expr::constant(Datum::Int(i32::MAX.into())) } else { self.value()? };
            return self.apply(
                Op::Slice,
                [(of, Type::LIST), (from, Type::INTEGER), (to, Type::INTEGER)],
                element.list(),
            );
        }
        let wanted = match (of.ty.may_be(Type::LIST), of.ty.may_be(Type::KEYED)) {
            (true, true) => Type::INTEGER.or(Type::TEXT),
            (true, false) => Type::INTEGER,
            (false, _) => Type::TEXT,
        };
        self.apply(Op::Index, [(of, Type::LIST.or(Type::KEYED)), (from, wanted)], element)
    }
}
