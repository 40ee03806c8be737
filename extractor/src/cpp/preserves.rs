//! What a pass of the new manager promises to keep.
//!
//! `run` is interpreted with its `PreservedAnalyses` variables as the only state, and the values of
//! its `return`s are joined. A plain `all()` stands for "nothing changed" and takes no part in the
//! join, unless the pass returns nothing else. What only some of the other paths keep is conditional.

use std::collections::{BTreeMap, BTreeSet};

use super::body::Statement;
use super::index::{FunctionId, Index};
use super::requests::is_plumbing;
use super::tokens::{Span, Tokens, is_name};
use crate::{ALL, Edge, Unresolved};

const TYPE: &str = "PreservedAnalyses";
/// Bounds recursive helpers and nested expressions.
const MAX_DEPTH: usize = 32;
/// Bounds helpers that each call the next more than once.
const MAX_CALLS: usize = 1000;

#[derive(Clone, Default)]
pub(super) struct Promise {
    pub preserves: Vec<Edge>,
    pub abandons: BTreeSet<String>,
}

pub(super) fn promise(index: &Index, roots: &[FunctionId], unresolved: &mut Vec<Unresolved>) -> Promise {
    let mut interpreter = Interpreter { index, unresolved, stack: Vec::new(), calls: 0 };
    let values = roots.iter().map(|&root| interpreter.function(root, Variables::new()).0);
    let value = values.reduce(Value::join).unwrap_or_default();
    value.changed.unwrap_or_else(|| Promise { preserves: Vec::from_iter(value.all), ..Promise::default() })
}

pub(super) fn returns_promise(index: &Index, id: FunctionId) -> bool {
    let (function, tokens) = (index.function(id), index.tokens(id.file));
    [&function.prefix, &function.suffix].iter().any(|span| tokens.slice((*span).clone()).contains(&TYPE))
}

/// What an expression of type `PreservedAnalyses` may be.
#[derive(Clone, Default)]
struct Value {
    /// The place of an `all()`, if it may be that.
    all: Option<Edge>,
    /// The join of all else that it may be.
    changed: Option<Promise>,
}

type Variables<'a> = BTreeMap<&'a str, Value>;

impl Value {
    fn none() -> Self {
        Self { all: None, changed: Some(Promise::default()) }
    }

    fn join(self, other: Self) -> Self {
        let changed = match (self.changed, other.changed) {
            (Some(left), Some(right)) => Some(left.join(right)),
            (left, right) => left.or(right),
        };
        Self { all: self.all.or(other.all), changed }
    }

    fn preserve(&mut self, edge: Edge) {
        if let Some(promise) = self.changed.as_mut().filter(|_| !is_plumbing(&edge.class)) {
            promise.abandons.remove(&edge.class);
            edge.add_to(&mut promise.preserves);
        }
    }

    fn abandon(&mut self, class: &str) {
        let all = self.all.take();
        let promise = self
            .changed
            .get_or_insert_with(|| Promise { preserves: Vec::from_iter(all), ..Promise::default() });
        promise.preserves.retain(|edge| edge.class != class);
        promise.abandons.insert(class.to_owned());
    }

    fn intersect(&mut self, other: Self) {
        match (&mut self.changed, other.changed) {
            (Some(own), Some(other)) => own.preserves.retain(|edge| other.keeps(&edge.class)),
            (own @ None, other) => *own = other,
            (Some(_), None) => {}
        }
    }
}

impl Promise {
    fn keeps(&self, class: &str) -> bool {
        self.preserves.iter().any(|edge| edge.class == class || edge.class == ALL)
    }

    fn join(self, other: Self) -> Self {
        let mut preserves: Vec<Edge> = Vec::new();
        for (side, opposite) in [(&self, &other), (&other, &self)] {
            for edge in &side.preserves {
                let conditional = edge.conditional || !opposite.keeps(&edge.class);
                match preserves.iter_mut().find(|known| known.class == edge.class) {
                    Some(known) => known.conditional |= conditional,
                    None => preserves.push(Edge { conditional, ..edge.clone() }),
                }
            }
        }
        Self { preserves, abandons: &self.abandons | &other.abandons }
    }
}

struct Interpreter<'i, 'a> {
    index: &'i Index<'a>,
    unresolved: &'i mut Vec<Unresolved>,
    /// The function being read, after its callers.
    stack: Vec<FunctionId>,
    calls: usize,
}

/// What the paths that have left a function returned, and their variables.
#[derive(Default)]
struct Exits<'a> {
    value: Value,
    variables: Option<Variables<'a>>,
}

impl<'i, 'a> Interpreter<'i, 'a> {
    fn current(&self) -> FunctionId {
        self.stack[self.stack.len() - 1]
    }

    fn tokens(&self) -> &'i Tokens<'a> {
        self.index.tokens(self.current().file)
    }

    fn function(&mut self, id: FunctionId, arguments: Variables<'a>) -> (Value, Variables<'a>) {
        self.stack.push(id);
        self.calls += 1;
        let mut exits = Exits::default();
        let at_end = self.block(&self.index.body(id).statements, arguments, &mut exits);
        if returns_promise(self.index, id) && exits.variables.is_none() {
            let function = self.index.function(id);
            exits.value = self.unknown(function.at..function.at + 1);
        }
        self.stack.pop();
        (exits.value, join_variables(exits.variables, at_end).unwrap_or_default())
    }

    /// The variables after the statements; `None` if every path returns.
    fn block(
        &mut self,
        statements: &[Statement],
        mut variables: Variables<'a>,
        exits: &mut Exits<'a>,
    ) -> Option<Variables<'a>> {
        for statement in statements {
            match statement {
                Statement::Simple(span) => self.simple(span.clone(), &mut variables),
                Statement::Either(first, second) => {
                    let after_first = self.block(first, variables.clone(), exits);
                    variables = join_variables(after_first, self.block(second, variables, exits))?;
                }
                Statement::Return(span) => {
                    if returns_promise(self.index, self.current()) {
                        let value = self.evaluate(span.clone(), &variables, 0);
                        exits.value = std::mem::take(&mut exits.value).join(value);
                    }
                    exits.variables = join_variables(exits.variables.take(), Some(variables));
                    return None;
                }
            }
        }
        Some(variables)
    }

    fn simple(&mut self, span: Span, variables: &mut Variables<'a>) {
        let tokens = self.tokens();
        let is_filler = |at: &usize| matches!(tokens.word(*at), "const" | "llvm" | "::" | "&" | "&&");
        let mut significant = span.clone().filter(|at| !is_filler(at));
        let (Some(first), Some(second)) = (significant.next(), significant.next()) else { return };
        let (head, name) = (tokens.word(first), tokens.word(second));
        if head == TYPE && is_name(name) {
            let start = second + 1 + usize::from(tokens.word(second + 1) == "=");
            variables.insert(name, self.evaluate(start..span.end, variables, 0));
        } else if head == "auto" && tokens.word(second + 1) == "=" {
            let known = self.unresolved.len();
            let value = self.evaluate(second + 2..span.end, variables, 0);
            // What cannot be evaluated is most likely of another type; if not, its use is reported.
            if self.unresolved.len() == known {
                variables.insert(name, value);
            }
            self.unresolved.truncate(known);
        } else if variables.contains_key(head) && name == "=" {
            variables.insert(head, self.evaluate(second + 1..span.end, variables, 0));
        } else if variables.contains_key(head) && name == "." {
            variables.insert(head, self.evaluate(span, variables, 0));
        } else {
            span.for_each(|at| self.lend(at, variables));
        }
    }

    /// Follows a call that is handed a variable by reference.
    fn lend(&mut self, at: usize, variables: &mut Variables<'a>) {
        let (index, caller, tokens) = (self.index, self.current(), self.tokens());
        let Some(call) = index.call_at(caller.file, at) else { return };
        let lent =
            call.arguments.iter().enumerate().find_map(|(place, span)| match tokens.slice(span.clone()) {
                [name] if variables.contains_key(name) => Some((place, *name)),
                _ => None,
            });
        let Some((place, variable)) = lent else { return };
        let can_change = |callee: FunctionId| {
            let parameter = index.tokens(callee.file).slice(index.parameters(callee)[place].clone());
            parameter.contains(&TYPE) && parameter.contains(&"&") && !parameter.contains(&"const")
        };
        if let Some(&callee) = index.callees(caller, &call, can_change).first()
            && let Some(parameter) = index.parameter_of_type(callee, TYPE)
            && self.may_enter(callee)
        {
            let (_, mut after) = self.function(callee, [(parameter, variables[variable].clone())].into());
            variables.extend(after.remove(parameter).map(|value| (variable, value)));
        }
    }

    fn may_enter(&self, callee: FunctionId) -> bool {
        self.calls < MAX_CALLS && self.stack.len() < MAX_DEPTH && !self.stack.contains(&callee)
    }

    fn evaluate(&mut self, span: Span, variables: &Variables<'a>, depth: usize) -> Value {
        let tokens = self.tokens();
        if span.is_empty() {
            return Value::none();
        }
        if depth > MAX_DEPTH {
            return self.unknown(span);
        }
        if let Some((then, otherwise)) = branches(tokens, span.clone()) {
            let then = self.evaluate(then, variables, depth + 1);
            return then.join(self.evaluate(otherwise, variables, depth + 1));
        }
        let last = span.end - 1;
        let open = tokens.partner(last);
        if open == last || open < span.start {
            return match tokens.slice(span.clone()) {
                [name] if variables.contains_key(name) => variables[name].clone(),
                _ => self.unknown(span),
            };
        }
        let Some(name) = tokens.name_ending_at(open - 1).filter(|name| span.contains(name)) else {
            return if open == span.start {
                self.evaluate(tokens.inside(open), variables, depth + 1)
            } else {
                self.unknown(span)
            };
        };
        let dot = name - 1 - usize::from(tokens.before(name, 1) == "template");
        match tokens.word(name) {
            TYPE | "move" => self.evaluate(tokens.inside(open), variables, depth + 1),
            "none" => Value::none(),
            "all" if tokens.before(name, 1) == "::" => {
                Value { all: Some(self.edge(ALL, name)), changed: None }
            }
            "allInSet" => self.modify(Value::none(), name, variables, depth),
            "preserve" | "preserveSet" | "abandon" | "intersect" if tokens.word(dot) == "." => {
                let value = self.evaluate(span.start..dot, variables, depth + 1);
                self.modify(value, name, variables, depth)
            }
            _ => self.call(name).unwrap_or_else(|| self.unknown(span)),
        }
    }

    /// Applies the method whose name stands at `at`.
    fn modify(&mut self, mut value: Value, at: usize, variables: &Variables<'a>, depth: usize) -> Value {
        let tokens = self.tokens();
        let arguments = tokens.inside(tokens.after_name(at));
        if tokens.word(at) == "intersect" {
            value.intersect(self.evaluate(arguments, variables, depth + 1));
            return value;
        }
        let subject = match tokens.slice(arguments.clone()) {
            [.., "::", "ID", "(", ")"] => Some(arguments.start..arguments.end - 4),
            _ => tokens.template_argument(at),
        };
        match subject.and_then(|span| self.class_or_set(span)) {
            Some(class) if tokens.word(at) == "abandon" => value.abandon(&class),
            Some(class) => value.preserve(self.edge(&class, at)),
            None => _ = self.unknown(at..arguments.end + 1),
        }
        value
    }

    fn class_or_set(&self, span: Span) -> Option<String> {
        let tokens = self.tokens();
        match tokens.type_name(span.clone())? {
            set @ "AllAnalysesOn" => Some(format!("{set}<{}>", tokens.before(span.end, 2))),
            class => Some(class.to_owned()),
        }
    }

    fn call(&mut self, name: usize) -> Option<Value> {
        let (index, caller) = (self.index, self.current());
        let mut callees = index
            .callees(caller, &index.call_at(caller.file, name)?, |callee| returns_promise(index, callee));
        callees.retain(|&callee| self.may_enter(callee));
        callees.into_iter().map(|callee| self.function(callee, Variables::new()).0).reduce(Value::join)
    }

    fn edge(&self, class: &str, at: usize) -> Edge {
        let via = (self.stack.len() > 1).then(|| self.index.full_name(self.current()));
        Edge { via, ..self.index.edge(class, self.current().file, at) }
    }

    fn unknown(&mut self, span: Span) -> Value {
        let message = format!("cannot tell what `{}` preserves", self.tokens().excerpt(span.clone()));
        self.unresolved.push(self.index.unresolved(self.current().file, span.start, message));
        Value::none()
    }
}

fn join_variables<'a>(left: Option<Variables<'a>>, right: Option<Variables<'a>>) -> Option<Variables<'a>> {
    match (left, right) {
        (Some(mut left), Some(right)) => {
            for (name, value) in right {
                let known = left.remove(name).unwrap_or_default();
                left.insert(name, known.join(value));
            }
            Some(left)
        }
        (left, right) => left.or(right),
    }
}

/// The two results of `condition ? a : b`.
fn branches(tokens: &Tokens, span: Span) -> Option<(Span, Span)> {
    let question = tokens.top_level(span.clone()).find(|&at| tokens.word(at) == "?")?;
    let mut open = 0;
    let colon = tokens.top_level(question..span.end).find(|&at| {
        open += i32::from(tokens.word(at) == "?") - i32::from(tokens.word(at) == ":");
        open == 0
    })?;
    Some((question + 1..colon, colon + 1..span.end))
}
