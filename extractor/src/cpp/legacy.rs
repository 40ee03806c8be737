//! The passes of the legacy pass manager: their registrations, and what `getAnalysisUsage` says.

use std::collections::{HashMap, HashSet};

use super::index::{ClassId, FileId, FunctionId, Index};
use super::tokens::Span;
use super::{Found, describe};
use crate::{ALL, CFG_SET, Declaration, Edge, Manager, Unresolved};

const USAGE: &str = "AnalysisUsage";
const MAX_HELPERS: usize = 128;

/// The level of the passes that derive from a class.
pub(crate) fn legacy_level(parent: &str) -> Option<&'static str> {
    Some(match parent {
        "ModulePass" => "module",
        "CallGraphSCCPass" => "cgscc",
        "FunctionPass" => "function",
        "LoopPass" => "loop",
        "RegionPass" => "region",
        "BasicBlockPass" => "basic-block",
        "MachineFunctionPass" => "machine-function",
        "ImmutablePass" => "immutable",
        _ => return None,
    })
}

/// An `INITIALIZE_PASS` or a `RegisterPass`.
pub(super) struct Registered<'a> {
    class: &'a str,
    pub arg: Option<String>,
    pub description: Option<String>,
    cfg_only: bool,
    analysis: bool,
    file: FileId,
    at: usize,
}

pub(super) fn registrations<'a>(index: &Index<'a>) -> Vec<Registered<'a>> {
    let mut found = Vec::new();
    for (file, content) in index.files() {
        let tokens = &content.tokens;
        let mut add = |class: Option<Span>, at: usize, details: &[Span]| {
            let string = |place: usize| index.string(file, details.get(place)?.clone());
            let flag = |place: usize| {
                details.get(place).is_some_and(|span| matches!(tokens.word(span.start), "true" | "1"))
            };
            found.extend(class.and_then(|span| tokens.type_name(span)).map(|class| Registered {
                class,
                arg: string(0),
                description: string(1),
                cfg_only: flag(2),
                analysis: flag(3),
                file,
                at,
            }));
        };
        for &at in &content.outline.macro_calls {
            let arguments = tokens.items(tokens.inside(at + 1));
            let first_detail = match tokens.word(at).trim_end_matches("_BEGIN") {
                "INITIALIZE_PASS" | "INITIALIZE_PASS_WITH_OPTIONS" | "INITIALIZE_TM_PASS" => 1,
                "INITIALIZE_AG_PASS" => 2,
                _ => continue,
            };
            add(arguments.first().cloned(), at, arguments.get(first_detail..).unwrap_or(&[]));
        }
        for at in
            content.outline.globals.iter().cloned().flatten().filter(|&at| tokens.word(at) == "RegisterPass")
        {
            add(tokens.template_argument(at), at, &tokens.items(tokens.inside(tokens.after_name(at) + 1)));
        }
    }
    found
}

pub(super) fn passes<'a>(index: &Index<'a>, unresolved: &mut Vec<Unresolved>) -> Vec<Found<'a>> {
    let mut reader = Reader { index, ids: pass_ids(index), unresolved };
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    for registered in registrations(index) {
        let class = index.find_class(registered.class, registered.file);
        if seen.insert((registered.class, class)) {
            found.push(reader.registered(registered, class));
        }
    }
    // Many of the code generator's passes are never registered; their `ID` tells them from base classes.
    for class in index.all_classes() {
        let definition = index.class(class);
        let has_id = definition
            .members
            .iter()
            .any(|span| index.tokens(class.file).slice(span.clone()).ends_with(&["char", "ID"]));
        if has_id
            && definition.template_parameters.is_empty()
            && !seen.contains(&(definition.name, Some(class)))
            && index.ancestor_names(class).any(|name| legacy_level(name).is_some())
        {
            found.push(Found {
                name: definition.name,
                class: Some(class),
                file: class.file,
                declaration: reader.declare(class),
            });
        }
    }
    found
}

/// For each `char &LoopSimplifyID = LoopSimplify::ID`, the class.
fn pass_ids<'a>(index: &Index<'a>) -> HashMap<&'a str, &'a str> {
    let globals = index
        .files()
        .flat_map(|(_, file)| file.outline.globals.iter().map(|span| file.tokens.slice(span.clone())));
    let id = |words: &[&'a str]| match words {
        [.., class, "::", "ID"] => {
            Some((words[words.iter().position(|word| *word == "=")?.checked_sub(1)?], *class))
        }
        _ => None,
    };
    globals.filter_map(id).collect()
}

struct Reader<'i, 'a> {
    index: &'i Index<'a>,
    ids: HashMap<&'a str, &'a str>,
    unresolved: &'i mut Vec<Unresolved>,
}

impl<'a> Reader<'_, 'a> {
    fn registered(&mut self, registered: Registered<'a>, class: Option<ClassId>) -> Found<'a> {
        let Registered { class: name, arg, description, cfg_only, analysis, file, at } = registered;
        let mut report = |message| self.unresolved.push(self.index.unresolved(file, at, message));
        if arg.is_none() {
            report(format!("cannot read the command-line name of `{name}`"));
        }
        if class.is_none() {
            report(format!("the class `{name}` was not found"));
        }
        let unknown =
            || Declaration { level: "function".into(), manager: Manager::Legacy, ..Declaration::default() };
        let mut declaration = class.map_or_else(unknown, |class| self.declare(class));
        declaration.arg = arg.filter(|arg| !arg.is_empty());
        declaration.description = description.or(declaration.description);
        declaration.analysis = analysis;
        declaration.sets.extend(cfg_only.then(|| CFG_SET.to_owned()));
        if class.is_none_or(|class| class.file != file) {
            declaration.file = Some(self.index.file(file).source.name.clone());
            declaration.line = Some(self.index.tokens(file).line(at));
        }
        Found { name, class, file, declaration }
    }

    fn declare(&mut self, class: ClassId) -> Declaration {
        let index = self.index;
        let parent = index.ancestor_names(class).find(|name| legacy_level(name).is_some());
        let mut declaration = Declaration {
            level: parent.and_then(legacy_level).unwrap_or("function").to_owned(),
            manager: Manager::Legacy,
            parent: parent.or(index.class(class).bases.first().copied()).map(str::to_owned),
            description: describe::doc_comment(index, class),
            file: Some(index.file(class.file).source.name.clone()),
            line: Some(index.tokens(class.file).line(index.class(class).at)),
            ..Declaration::default()
        };
        for method in index.find_methods(class, "getAnalysisUsage") {
            let via = (index.owner(method) != Some(class)).then(|| index.full_name(method));
            self.read_usage(&mut vec![(method, false)], &Edge { via, ..Edge::default() }, &mut declaration);
        }
        declaration
    }

    /// Reads the last function of `visited`. Its edges inherit `via` and `conditional` from `route`.
    fn read_usage(
        &mut self,
        visited: &mut Vec<(FunctionId, bool)>,
        route: &Edge,
        declaration: &mut Declaration,
    ) {
        let (index, id) = (self.index, visited[visited.len() - 1].0);
        let tokens = index.tokens(id.file);
        let Some(usage) = index.parameter_of_type(id, USAGE) else { return };
        for call in index.function(id).body.clone().filter_map(|at| index.call_at(id.file, at)) {
            let at = call.name;
            let conditional = route.conditional || index.body(id).is_conditional(at);
            let edge =
                |class: &str| Edge { conditional, via: route.via.clone(), ..index.edge(class, id.file, at) };
            let name = tokens.word(at);
            match name.trim_end_matches("ID") {
                "setPreservesAll" => edge(ALL).add_to(&mut declaration.preserves),
                "setPreservesCFG" => edge(CFG_SET).add_to(&mut declaration.preserves),
                method
                @ ("addRequired" | "addRequiredTransitive" | "addUsedIfAvailable" | "addPreserved") => {
                    let Some(class) = self.subject(id, at) else { continue };
                    let edges = if method == "addPreserved" {
                        &mut declaration.preserves
                    } else {
                        &mut declaration.requires
                    };
                    Edge { cached_only: method == "addUsedIfAvailable", ..edge(class) }.add_to(edges);
                }
                _ if call.arguments.iter().any(|span| tokens.slice(span.clone()) == [usage]) => {
                    let takes_usage = |callee: FunctionId| {
                        index
                            .tokens(callee.file)
                            .slice(index.function(callee).parameters.clone())
                            .contains(&USAGE)
                    };
                    let callees = index.callees(id, &call, takes_usage);
                    // These bases add nothing, so it does no harm if LLVM's tree was not given.
                    if callees.is_empty()
                        && !matches!(
                            tokens.before(at, 2),
                            "Pass" | "ModulePass" | "FunctionPass" | "LoopPass"
                        )
                    {
                        let message =
                            format!("`{name}` is handed the analysis usage, but its definition is not known");
                        self.unresolved.push(index.unresolved(id.file, at, message));
                    }
                    for callee in callees {
                        if visited.len() < MAX_HELPERS && !visited.contains(&(callee, conditional)) {
                            visited.push((callee, conditional));
                            let route =
                                Edge { conditional, via: Some(index.full_name(callee)), ..Edge::default() };
                            self.read_usage(visited, &route, declaration);
                        }
                    }
                }
                _ => {}
            }
        }
    }

    /// The class in `addRequired<Class>()`, `addRequiredID(ClassID)` or `addRequiredID(Class::ID)`.
    fn subject(&mut self, function: FunctionId, at: usize) -> Option<&'a str> {
        let index = self.index;
        let tokens = index.tokens(function.file);
        let arguments = tokens.inside(tokens.after_name(at));
        let class = match tokens.slice(arguments.clone()) {
            [] => tokens.template_argument(at).and_then(|span| tokens.type_name(span)),
            [.., class, "::", "ID"] => Some(*class),
            [.., id] => self.ids.get(id).copied(),
        };
        let is_parameter = |class: &&str| {
            index.owner(function).is_some_and(|owner| index.class(owner).template_parameters.contains(class))
        };
        let class = class.filter(|class| !is_parameter(class));
        if class.is_none() {
            let message = format!("cannot tell which pass `{}` means", tokens.excerpt(at..arguments.end + 1));
            self.unresolved.push(index.unresolved(function.file, at, message));
        }
        class
    }
}
