//! The names that the new manager knows: from `PassRegistry.def` and its kin, and from the parsing
//! callbacks of plugins and targets.

use std::collections::HashSet;

use super::index::{ClassId, FileId, FunctionId, Index};
use super::tokens::{Span, Tokens, is_name, string_content};
use crate::Unresolved;

/// Macro prefixes, the types of IR that passes run on, the pass managers, and the level of each.
const LEVELS: [(&str, &str, &str, &str); 7] = [
    ("MODULE", "Module", "ModulePassManager", "module"),
    ("CGSCC", "SCC", "CGSCCPassManager", "cgscc"),
    ("FUNCTION", "Function", "FunctionPassManager", "function"),
    ("LOOP", "Loop", "LoopPassManager", "loop"),
    ("LOOPNEST", "LoopNest", "LoopPassManager", "loop"),
    ("MACHINE_MODULE", "Module", "ModulePassManager", "machine-module"),
    ("MACHINE_FUNCTION", "MachineFunction", "MachineFunctionPassManager", "machine-function"),
];
const NAME_TESTS: [&str; 7] = [
    "equals",
    "equals_insensitive",
    "consume_front",
    "starts_with",
    "startswith",
    "compare",
    "checkParametrizedPassName",
];

pub(super) struct Entry<'a> {
    pub name: String,
    /// `None` where the callback does not tell.
    pub level: Option<&'static str>,
    pub analysis: bool,
    pub class: &'a str,
    pub parameters: Vec<String>,
    pub file: FileId,
    pub at: usize,
}

/// Every name once, those of `PassRegistry.def` first.
pub(super) fn entries<'a>(index: &Index<'a>, unresolved: &mut Vec<Unresolved>) -> Vec<Entry<'a>> {
    let mut entries = Vec::new();
    for (file, content) in index.files() {
        entries.extend(
            content.outline.macro_calls.iter().filter_map(|&at| from_macro(index, file, at, unresolved)),
        );
    }
    let is_secondary = |entry: &Entry| !index.file(entry.file).source.name.ends_with("/PassRegistry.def");
    entries.sort_by_key(is_secondary);
    // The code generator's registry repeats IR passes, some under names that `opt` does not know.
    let primary: HashSet<_> =
        entries.iter().filter(|entry| !is_secondary(entry)).map(|entry| entry.class).collect();
    entries.retain(|entry| {
        !index.file(entry.file).source.name.ends_with("MachinePassRegistry.def")
            || entry.level.is_some_and(|level| level.starts_with("machine"))
            || !primary.contains(entry.class)
    });
    for function in index.all_functions() {
        from_callbacks(index, function, &mut entries, unresolved);
    }

    let mut unique: Vec<Entry> = Vec::new();
    for entry in entries {
        let same = |known: &&mut Entry| {
            (&known.name, known.level, known.analysis) == (&entry.name, entry.level, entry.analysis)
        };
        match unique.iter_mut().find(same) {
            Some(known) if known.parameters.is_empty() => known.parameters = entry.parameters,
            Some(_) => {}
            None => unique.push(entry),
        }
    }
    unique
}

/// The level of a `run` method, from its first parameter.
pub(super) fn level_of_run(index: &Index, run: FunctionId) -> Option<&'static str> {
    level_of_unit(index.tokens(run.file).slice(index.parameters(run).first()?.clone()))
}

/// As [`level_of_run`], for a class whose `run` is declared but has no definition in the sources.
pub(super) fn level_of_declared_run(index: &Index, class: ClassId) -> Option<&'static str> {
    let tokens = index.tokens(class.file);
    let mut members = index.class(class).members.iter().cloned().flatten();
    let run = members.find(|&at| tokens.slice(at..at + 2) == ["run", "("])?;
    level_of_unit(tokens.slice(tokens.items(tokens.inside(run + 1)).into_iter().next()?))
}

fn level_of_unit(words: &[&str]) -> Option<&'static str> {
    LEVELS.iter().find(|(_, unit, ..)| words.contains(unit)).map(|&(.., level)| level)
}

fn from_macro<'a>(
    index: &Index<'a>,
    file: FileId,
    at: usize,
    unresolved: &mut Vec<Unresolved>,
) -> Option<Entry<'a>> {
    let tokens = index.tokens(file);
    let kind = tokens.word(at);
    let plain = kind.strip_suffix("_WITH_PARAMS").unwrap_or(kind);
    let prefix =
        ["_PASS", "_ALIAS_ANALYSIS", "_ANALYSIS"].iter().find_map(|suffix| plain.strip_suffix(suffix))?;
    let &(.., level) = LEVELS.iter().find(|(known, ..)| *known == prefix)?;
    let arguments = tokens.items(tokens.inside(at + 1));
    let name = arguments.first().and_then(|span| index.string(file, span.clone()));
    let maker = arguments.iter().skip(1).find(|span| string_content(tokens.word(span.start)).is_none());
    let (Some(name), Some(class)) = (name, maker.and_then(|span| made_class(index, file, span.clone())))
    else {
        unresolved.push(index.unresolved(
            file,
            at,
            format!("cannot read the name and class of this `{kind}`"),
        ));
        return None;
    };
    let parameters =
        arguments.last().filter(|_| plain != kind).and_then(|span| index.string(file, span.clone()));
    let parameters = parameters.iter().flat_map(|text| text.split(';')).filter(|text| !text.is_empty());
    let parameters = parameters.map(str::to_owned).collect();
    Some(Entry {
        name,
        level: Some(level),
        analysis: plain.ends_with("ANALYSIS"),
        class,
        parameters,
        file,
        at,
    })
}

/// The class of the pass that an expression or a lambda makes; failing that, what it calls.
fn made_class<'a>(index: &Index<'a>, file: FileId, mut span: Span) -> Option<&'a str> {
    let tokens = index.tokens(file);
    if tokens.word(span.start) == "[" {
        span.start = span.clone().rfind(|&at| tokens.word(at) == "return")? + 1;
    }
    let is_adaptor = |at: usize| tokens.word(at).ends_with("Adaptor") || tokens.word(at) == "move";
    let is_made = |at: usize| {
        matches!(tokens.word(tokens.after_name(at)), "(" | "{") && !matches!(tokens.before(at, 1), "." | "->")
    };
    let made = span.clone().find(|&at| is_name(tokens.word(at)) && is_made(at) && !is_adaptor(at));
    made.or_else(|| span.rfind(|&at| is_name(tokens.word(at)))).map(|at| tokens.word(at))
}

fn from_callbacks<'a>(
    index: &Index<'a>,
    function: FunctionId,
    entries: &mut Vec<Entry<'a>>,
    unresolved: &mut Vec<Unresolved>,
) {
    let tokens = index.tokens(function.file);
    let is_registration = |at: &usize| {
        matches!(tokens.words[*at], "registerPipelineParsingCallback" | "registerParseAACallback")
    };
    for at in index.function(function).body.clone().filter(is_registration) {
        let argument = tokens.inside(at + 1);
        // The callback is a lambda in place, a named function, or a lambda in a variable.
        let named = match tokens.slice(argument.clone()) {
            [name] | ["&", name] => Some(*name),
            _ => None,
        };
        let defined = named.and_then(|name| {
            index
                .functions_named(name)
                .iter()
                .min_by_key(|callback| index.distance(function.file, callback.file))
        });
        let (owner, span) = match (defined, named) {
            (Some(&callback), _) => {
                (callback, index.function(callback).parameters.start..index.function(callback).body.end)
            }
            (None, Some(name)) => (function, lambda_named(tokens, name, at).unwrap_or(argument)),
            (None, None) => (function, argument),
        };
        let found = Callback { index, owner, span }.entries(unresolved);
        let includes_registry = index.file(owner.file).source.text.contains("Registry.def\"");
        if found.is_empty()
            && !includes_registry
            && !index.file(owner.file).source.name.starts_with("include/llvm/")
        {
            unresolved.push(index.unresolved(
                function.file,
                at,
                "cannot tell which names this callback accepts".into(),
            ));
        }
        entries.extend(found);
    }
}

fn lambda_named(tokens: &Tokens, name: &str, before: usize) -> Option<Span> {
    let start = (0..before).rfind(|&at| tokens.slice(at..at + 3) == [name, "=", "["])?;
    Some(start..tokens.top_level(start..before).find(|&at| tokens.word(at) == ";")?)
}

/// A function or lambda that compares a name with strings, and adds a pass for each.
struct Callback<'i, 'a> {
    index: &'i Index<'a>,
    owner: FunctionId,
    span: Span,
}

impl<'a> Callback<'_, 'a> {
    fn entries(&self, unresolved: &mut Vec<Unresolved>) -> Vec<Entry<'a>> {
        let (index, file) = (self.index, self.owner.file);
        let tokens = index.tokens(file);
        let manager = self
            .span
            .clone()
            .find_map(|at| LEVELS.iter().find(|(_, _, manager, _)| *manager == tokens.word(at)));
        let names: Vec<_> = self.span.clone().filter_map(|at| Some((at, self.name_tested_at(at)?))).collect();
        let mut entries = Vec::new();
        for (number, (at, name)) in names.iter().enumerate() {
            // In `a || b` both names share the pass that follows the second.
            let ends = names[number + 1..].iter().map(|(next, _)| *next).chain([self.span.end]);
            let Some((class, analysis)) = ends.into_iter().find_map(|end| self.added_in(*at..end)) else {
                unresolved.push(index.unresolved(
                    file,
                    *at,
                    format!("cannot tell which class `{name}` runs"),
                ));
                continue;
            };
            let wrapped = ["require<", "invalidate<"]
                .iter()
                .find_map(|prefix| name.strip_prefix(prefix)?.strip_suffix('>'));
            entries.push(Entry {
                name: wrapped.filter(|_| analysis).unwrap_or(name.trim_end_matches('<')).to_owned(),
                level: manager.map(|&(.., level)| level).filter(|_| !analysis),
                analysis,
                class,
                parameters: Vec::new(),
                file,
                at: *at,
            });
        }
        entries
    }

    fn name_tested_at(&self, at: usize) -> Option<String> {
        let (index, file) = (self.index, self.owner.file);
        let tokens = index.tokens(file);
        let string = |at: usize| index.string(file, at..at + 1);
        match tokens.word(at) {
            "==" | "!=" => string(at + 1).or_else(|| string(at - 1)),
            word if NAME_TESTS.contains(&word) || word == "parseAnalysisUtilityPasses" => {
                index.call_at(file, at)?.arguments.into_iter().find_map(|span| index.string(file, span))
            }
            _ => None,
        }
    }

    /// The class that the code adds, and whether it is an analysis. Of several, a plugin's own is meant.
    fn added_in(&self, span: Span) -> Option<(&'a str, bool)> {
        let (index, file) = (self.index, self.owner.file);
        let tokens = index.tokens(file);
        let added = span.filter_map(|at| match tokens.word(at) {
            "parseAnalysisUtilityPasses"
            | "RequireAnalysisPass"
            | "InvalidateAnalysisPass"
            | "registerFunctionAnalysis"
            | "registerModuleAnalysis" => Some((tokens.type_name(tokens.template_argument(at)?)?, true)),
            "addPass" => {
                let made = made_class(index, file, tokens.inside(at + 1))?;
                let class = index.type_of(self.owner, made).map_or(made, |class| index.class(class).name);
                (!class.ends_with("PassManager") && !class.ends_with("AnalysisPass") || self.is_own(class))
                    .then_some((class, false))
            }
            _ => None,
        });
        added.max_by_key(|&(class, analysis)| (self.is_own(class), !analysis))
    }

    fn is_own(&self, class: &'a str) -> bool {
        let tree = |file| self.index.file(file).source.tree;
        self.index
            .find_class(class, self.owner.file)
            .is_some_and(|class| tree(class.file) == tree(self.owner.file))
    }
}
