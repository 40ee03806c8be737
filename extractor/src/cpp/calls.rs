//! Tells which definitions a call may reach, from the declared types of variables and fields.

use super::index::{ClassId, FileId, FunctionId, Index};
use super::outline::declared_name;
use super::tokens::{Span, is_name};

const KEYWORDS: [&str; 12] = [
    "if",
    "while",
    "for",
    "switch",
    "return",
    "else",
    "sizeof",
    "decltype",
    "new",
    "void",
    "constexpr",
    "throw",
];
const FACTORIES: [&str; 2] = ["make_unique", "make_shared"];

pub(super) struct Call {
    /// The position of the name before the arguments.
    pub name: usize,
    pub arguments: Vec<Span>,
}

impl<'a> Index<'a> {
    /// The call, construction or initialisation whose name stands at a position.
    pub fn call_at(&self, file: FileId, name: usize) -> Option<Call> {
        let tokens = self.tokens(file);
        if !is_name(tokens.word(name)) || KEYWORDS.contains(&tokens.word(name)) {
            return None;
        }
        let open = tokens.after_name(name);
        let is_call = match tokens.word(open) {
            "(" => true,
            "{" => !tokens.top_level(tokens.inside(open)).any(|at| matches!(tokens.word(at), ";" | "{")),
            _ => false,
        };
        is_call.then(|| Call { name, arguments: tokens.items(tokens.inside(open)) })
    }

    /// The class that a call makes an object of.
    pub fn constructed(&self, caller: FunctionId, call: &Call) -> Option<ClassId> {
        let tokens = self.tokens(caller.file);
        let name = tokens.word(call.name);
        let previous = tokens.before(call.name, 1);
        let class = if FACTORIES.contains(&name) {
            tokens.type_name(tokens.template_argument(call.name)?)?
        } else if name == "emplace" || self.function(caller).suffix.contains(&call.name) {
            let variable = if name == "emplace" { tokens.before(call.name, 2) } else { name };
            return self.type_of(caller, variable).or_else(|| self.find_class(name, caller.file));
        } else if matches!(previous, "." | "->") {
            return None;
        } else if previous == ">" || is_name(previous) && !KEYWORDS.contains(&previous) {
            tokens.word(tokens.name_ending_at(call.name - 1)?)
        } else {
            name
        };
        self.find_class(class, caller.file)
    }

    /// The definitions that `fits` accepts among those that the call may mean.
    pub fn callees(
        &self,
        caller: FunctionId,
        call: &Call,
        fits: impl Fn(FunctionId) -> bool,
    ) -> Vec<FunctionId> {
        let tokens = self.tokens(caller.file);
        let name = tokens.word(call.name);
        let fitting = |mut candidates: Vec<FunctionId>| {
            candidates
                .retain(|&callee| self.parameters(callee).len() >= call.arguments.len() && fits(callee));
            let is_exact = |&callee: &FunctionId| self.parameters(callee).len() == call.arguments.len();
            if candidates.iter().any(is_exact) {
                candidates.retain(is_exact);
            }
            candidates
        };
        if let Some(class) = self.constructed(caller, call) {
            return fitting(self.find_methods(class, self.class(class).name));
        }
        let on_object = matches!(tokens.before(call.name, 1), "." | "->");
        let scope = match tokens.qualifier(call.name) {
            Some(qualifier) => self.find_class(tokens.word(qualifier), caller.file),
            None if on_object => self.receiver(caller, call.name - 1),
            None => self.owner(caller).filter(|&class| !self.find_methods(class, name).is_empty()),
        };
        if let Some(class) = scope {
            return fitting(self.find_methods(class, name));
        }
        // With the object's type unknown, a method is taken only from nearby or if it has no namesake.
        let named = self.functions_named(name).iter().copied();
        let mut candidates =
            fitting(named.filter(|&callee| self.owner(callee).is_some() == on_object).collect());
        candidates.retain(|&callee| callee.file == caller.file || !self.is_static(callee));
        let nearest = candidates.iter().map(|callee| self.distance(caller.file, callee.file)).min();
        if on_object && candidates.len() > 1 && (name == "run" || nearest > Some(1)) {
            return Vec::new();
        }
        candidates.retain(|callee| Some(self.distance(caller.file, callee.file)) == nearest);
        candidates
    }

    pub fn parameters(&self, function: FunctionId) -> Vec<Span> {
        self.tokens(function.file).items(self.function(function).parameters.clone())
    }

    /// The name of the first parameter whose type has the word.
    pub fn parameter_of_type(&self, function: FunctionId, word: &str) -> Option<&'a str> {
        let tokens = self.tokens(function.file);
        let mut parameters = self.parameters(function).into_iter();
        declared_name(tokens, parameters.find(|span| tokens.slice(span.clone()).contains(&word))?)
    }

    /// The class of a local variable, a parameter or a field.
    pub fn type_of(&self, function: FunctionId, variable: &str) -> Option<ClassId> {
        let (definition, tokens) = (self.function(function), self.tokens(function.file));
        let local = definition.parameters.clone().chain(definition.body.clone()).find_map(|at| {
            if tokens.word(at) != variable {
                return None;
            }
            let end = (0..at).rfind(|&before| !matches!(tokens.word(before), "&" | "*" | "&&"))?;
            let declared = match tokens.name_ending_at(end)? {
                start if tokens.word(start) == "auto" => {
                    at + 2
                        ..(at..definition.body.end)
                            .find(|&end| matches!(tokens.word(end), "(" | "{" | ";"))?
                }
                start => start..at,
            };
            self.class_in(function.file, declared)
        });
        local.or_else(|| {
            let (_, file, declared) =
                self.fields(self.owner(function)?).find(|(name, ..)| *name == variable)?;
            self.class_in(file, declared)
        })
    }

    /// The class that a type names, looking through smart pointers and the like.
    pub fn class_in(&self, file: FileId, span: Span) -> Option<ClassId> {
        let tokens = self.tokens(file);
        let mut names = span.filter(|&at| !matches!(tokens.word(at + 1), "::" | "." | "->"));
        names.find_map(|at| self.find_class(tokens.word(at), file))
    }

    /// The class of the object before a `.` or `->`.
    fn receiver(&self, caller: FunctionId, dot: usize) -> Option<ClassId> {
        let tokens = self.tokens(caller.file);
        match tokens.before(dot, 1) {
            "this" => self.owner(caller),
            ")" | "}" => {
                let name = tokens.name_ending_at(tokens.partner(dot - 1).checked_sub(1)?)?;
                self.find_class(tokens.word(name), caller.file)
            }
            variable => self.type_of(caller, variable),
        }
    }

    fn is_static(&self, id: FunctionId) -> bool {
        let prefix = self.tokens(id.file).slice(self.function(id).prefix.clone());
        self.owner(id).is_none() && prefix.contains(&"static") && !prefix.contains(&"inline")
    }
}
