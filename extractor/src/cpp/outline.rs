//! Finds a file's classes, function definitions, aliases and macro calls, without entering bodies.
//!
//! LLVM's declarations are thick with macros that no grammar knows, so this goes by brackets and a
//! few keywords. Only the bodies that a pass reaches get a full parse.

use std::sync::OnceLock;

use super::body::Body;
use super::tokens::{Span, Tokens, is_macro_name, is_name};

const MAX_SCOPE_DEPTH: usize = 64;
/// No class or function has a head this long, but the rows of a generated table run on like one.
const MAX_HEAD_TOKENS: usize = 2000;

#[derive(Default)]
pub(super) struct Outline<'a> {
    pub classes: Vec<Class<'a>>,
    pub functions: Vec<Function<'a>>,
    pub aliases: Vec<Alias<'a>>,
    /// The positions of the names of macros that are called outside functions.
    pub macro_calls: Vec<usize>,
    /// Other declarations outside classes and functions.
    pub globals: Vec<Span>,
}

pub(super) struct Class<'a> {
    pub name: &'a str,
    pub at: usize,
    /// The class that it is nested in, by its place in [`Outline::classes`].
    pub outer: Option<usize>,
    pub bases: Vec<&'a str>,
    pub template_parameters: Vec<&'a str>,
    /// Its declarations that have no body.
    pub members: Vec<Span>,
}

pub(super) struct Function<'a> {
    pub name: &'a str,
    pub at: usize,
    /// The class whose braces it is defined in.
    pub inside: Option<usize>,
    pub template_parameters: Vec<&'a str>,
    /// What precedes the name, and what stands between the parameters and the body.
    pub prefix: Span,
    pub suffix: Span,
    pub parameters: Span,
    /// With its braces.
    pub body: Span,
    pub parsed: OnceLock<Body>,
}

pub(super) struct Alias<'a> {
    pub name: &'a str,
    pub target: &'a str,
    pub inside: Option<usize>,
}

pub(super) fn outline<'a>(tokens: &Tokens<'a>) -> Outline<'a> {
    let mut reader = Reader { tokens, outline: Outline::default() };
    reader.scope(0..tokens.words.len(), None, 0);
    reader.outline
}

impl Function<'_> {
    /// The initialisers and the body.
    pub fn code(&self) -> Span {
        self.suffix.start..self.body.end
    }
}

struct Reader<'t, 'a> {
    tokens: &'t Tokens<'a>,
    outline: Outline<'a>,
}

impl<'a> Reader<'_, 'a> {
    fn scope(&mut self, span: Span, class: Option<usize>, depth: usize) {
        let tokens = self.tokens;
        let mut start = span.start;
        for at in tokens.top_level(span).take_while(|_| depth < MAX_SCOPE_DEPTH) {
            let ended = match tokens.word(at) {
                ";" => {
                    self.declaration(start..at, class);
                    true
                }
                ":" => matches!(tokens.before(at, 1), "public" | "protected" | "private"),
                "(" if at == start + 1 && self.is_macro(start, class) => {
                    self.outline.macro_calls.push(start);
                    true
                }
                "{" if tokens.word(start) == "," || at - start > MAX_HEAD_TOKENS => true,
                "{" => self.braces(start..at, class, depth),
                "}" => true,
                _ => false,
            };
            if ended {
                start = tokens.skip(at);
            }
        }
    }

    fn is_macro(&self, at: usize, class: Option<usize>) -> bool {
        let name = self.tokens.word(at);
        is_macro_name(name) && class.is_none_or(|class| self.outline.classes[class].name != name)
    }

    fn declaration(&mut self, span: Span, inside: Option<usize>) {
        let tokens = self.tokens;
        let (_, start) = self.template_header(span.start);
        let alias = match tokens.slice(start..span.end) {
            ["using", name, "=", ..] => tokens.type_name(start + 3..span.end).map(|target| (*name, target)),
            ["typedef", .., name] => tokens.type_name(start + 1..span.end - 1).map(|target| (*name, target)),
            _ => None,
        };
        match (alias, inside) {
            (Some((name, target)), _) => self.outline.aliases.push(Alias { name, target, inside }),
            (None, Some(class)) => self.outline.classes[class].members.push(span),
            (None, None) => self.outline.globals.push(span),
        }
    }

    /// Reads what `head` introduces, and tells whether its braces end the declaration.
    fn braces(&mut self, head: Span, class: Option<usize>, depth: usize) -> bool {
        let tokens = self.tokens;
        let (template_parameters, start) = self.template_header(head.start);
        let open = head.end;
        let words = tokens.slice(start..open);
        if words.contains(&"namespace") || matches!(words, ["extern", _]) {
            self.scope(tokens.inside(open), None, depth + 1);
            return true;
        }
        if let Some(parameters) = self.parameters_start(start..open) {
            let suffix = tokens.skip(parameters)..open;
            let has_initialisers = tokens.top_level(suffix.clone()).any(|at| tokens.word(at) == ":");
            if has_initialisers && !matches!(tokens.before(open, 1), ")" | "}" | ".") {
                return false;
            }
            let at = tokens.name_ending_at(parameters.wrapping_sub(1)).unwrap_or(parameters);
            self.outline.functions.push(Function {
                name: tokens.word(at),
                at,
                inside: class,
                template_parameters,
                prefix: start..at,
                suffix,
                parameters: tokens.inside(parameters),
                body: open..tokens.skip(open),
                parsed: OnceLock::new(),
            });
            return true;
        }
        let keyword = (start..open).find(|&at| matches!(tokens.word(at), "class" | "struct" | "enum" | "="));
        match keyword {
            Some(at) if matches!(tokens.word(at), "class" | "struct") => {
                self.class(at + 1..open, template_parameters, class, depth);
                true
            }
            _ => words.is_empty(),
        }
    }

    fn class(&mut self, head: Span, template_parameters: Vec<&'a str>, outer: Option<usize>, depth: usize) {
        let tokens = self.tokens;
        let colon = tokens.top_level(head.clone()).find(|&at| tokens.word(at) == ":").unwrap_or(head.end);
        let last = colon - 1 - usize::from(tokens.before(colon, 1) == "final");
        let Some(at) = tokens.name_ending_at(last).filter(|at| head.contains(at)) else { return };
        let bases = tokens.items(colon + 1..head.end).into_iter().filter_map(|base| tokens.type_name(base));
        self.outline.classes.push(Class {
            name: tokens.word(at),
            at,
            outer,
            bases: bases.collect(),
            template_parameters,
            members: Vec::new(),
        });
        self.scope(tokens.inside(head.end), Some(self.outline.classes.len() - 1), depth + 1);
    }

    /// The names that `template <...>` introduces, and the position after it.
    fn template_header(&self, mut at: usize) -> (Vec<&'a str>, usize) {
        let tokens = self.tokens;
        let mut names = Vec::new();
        while tokens.word(at) == "template"
            && let Some(end) = tokens.angle_end(at + 1)
        {
            names
                .extend(tokens.items(at + 2..end).into_iter().filter_map(|item| declared_name(tokens, item)));
            at = end + 1;
        }
        (names, at)
    }

    /// The `(` of a function's parameters, if the head is a function's.
    fn parameters_start(&self, head: Span) -> Option<usize> {
        let tokens = self.tokens;
        let mut at = head.start;
        while at < head.end {
            let previous = tokens.before(at, 1);
            let is_attribute = matches!(previous, "__attribute__" | "__declspec" | "alignas" | "decltype")
                || previous.starts_with("LLVM_");
            match tokens.word(at) {
                "operator" => return (at + 2..head.end).find(|&at| tokens.word(at) == "("),
                "(" if !is_attribute => return Some(at),
                "=" | ":" => return None,
                _ => at = tokens.angle_end(at).map_or(tokens.skip(at), |end| end + 1),
            }
        }
        None
    }
}

/// The name in a parameter's or a field's declaration; `None` for a parameter without one.
pub(super) fn declared_name<'a>(tokens: &Tokens<'a>, span: Span) -> Option<&'a str> {
    let initialiser = tokens.top_level(span.clone()).find(|&at| matches!(tokens.word(at), "=" | "{" | "["));
    match tokens.slice(span.start..initialiser.unwrap_or(span.end)) {
        [.., before, name] if is_name(name) && *before != "::" => Some(name),
        _ => None,
    }
}
