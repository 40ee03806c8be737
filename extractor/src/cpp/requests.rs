//! The analyses that a pass of the new manager asks for.
//!
//! The search starts at `run` and follows every call that is handed an analysis manager or a loop
//! pass's standard results. An object that keeps either in a field may use it in any method, so all
//! its methods are searched, and what they ask for is conditional.

use std::collections::{HashMap, HashSet, VecDeque};

use super::calls::Call;
use super::index::{ClassId, FileId, FunctionId, Index};
use super::tokens::{Span, is_name};
use crate::{Edge, STANDARD_FIELDS, STANDARD_RESULTS, Unresolved};

/// Proxies and instrumentation belong to the pass manager; they say nothing about the program.
pub(super) fn is_plumbing(class: &str) -> bool {
    class.contains("AnalysisManager") && class.ends_with("Proxy") || class == "PassInstrumentationAnalysis"
}

pub(super) struct Requests<'i, 'a> {
    index: &'i Index<'a>,
    /// Every `name<Analysis>(...)` in the sources, by that name. These are requests where `name`
    /// is a template that passes its argument on to `getResult`.
    instances: HashMap<&'a str, Vec<(FunctionId, usize)>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Handle {
    Manager,
    StandardResults,
}

/// How the search came to a function.
#[derive(Clone)]
struct Route {
    function: FunctionId,
    via: Option<String>,
    conditional: bool,
}

#[derive(Default)]
struct Search {
    pending: VecDeque<Route>,
    edges: Vec<Edge>,
    unresolved: Vec<Unresolved>,
}

impl<'i, 'a> Requests<'i, 'a> {
    pub fn new(index: &'i Index<'a>, analyses: &HashSet<&str>) -> Self {
        let mut instances: HashMap<_, Vec<_>> = HashMap::new();
        for id in index.all_functions() {
            let (function, tokens) = (index.function(id), index.tokens(id.file));
            for at in function.body.clone().filter(|&at| tokens.words[at] == "<") {
                let argument = tokens.word(at + 1);
                if tokens.word(at + 2) == ">"
                    && (analyses.contains(argument) || function.template_parameters.contains(&argument))
                {
                    instances.entry(tokens.before(at, 1)).or_default().push((id, at - 1));
                }
            }
        }
        Self { index, instances }
    }

    pub fn of(&self, roots: &[FunctionId], unresolved: &mut Vec<Unresolved>) -> Vec<Edge> {
        let mut search = Search::default();
        search.pending.extend(roots.iter().map(|&function| Route {
            function,
            via: None,
            conditional: false,
        }));
        let mut seen = HashSet::new();
        while let Some(route) = search.pending.pop_front() {
            if !seen.contains(&(route.function, false)) && seen.insert((route.function, route.conditional)) {
                self.visit(&route, &mut search);
            }
        }
        unresolved.append(&mut search.unresolved);
        search.edges
    }

    fn visit(&self, route: &Route, search: &mut Search) {
        let (index, id) = (self.index, route.function);
        let tokens = index.tokens(id.file);
        let handles = self.handles(id);
        if let Some(class) = index.owner(id) {
            self.enter_holder(class, route, search);
        }
        for at in index.function(id).code() {
            let word = tokens.word(at);
            if matches!(word, "getResult" | "getCachedResult") && tokens.word(at + 1) == "<" {
                self.request(route, at, word == "getCachedResult", search);
            } else if handles.get(word) == Some(&Handle::StandardResults) {
                let field = STANDARD_FIELDS.iter().find(|(field, _)| *field == tokens.word(at + 2));
                if let ("." | "->", Some((_, class))) = (tokens.word(at + 1), field) {
                    let edge = self.edge(route, class, at);
                    Edge { via: Some(STANDARD_RESULTS.to_owned()), ..edge }.add_to(&mut search.edges);
                }
            } else if let Some(call) = index.call_at(id.file, at) {
                self.follow(route, &call, &handles, search);
            }
        }
    }

    fn edge(&self, route: &Route, class: &str, at: usize) -> Edge {
        Edge {
            conditional: route.conditional || self.index.body(route.function).is_conditional(at),
            via: route.via.clone(),
            ..self.index.edge(class, route.function.file, at)
        }
    }

    fn request(&self, route: &Route, at: usize, cached_only: bool, search: &mut Search) {
        let (index, id) = (self.index, route.function);
        let (function, tokens) = (index.function(id), index.tokens(id.file));
        let Some(class) = tokens.template_argument(at).and_then(|span| tokens.type_name(span)) else {
            return;
        };
        if function.template_parameters.contains(&class) {
            self.instantiate(id, cached_only, &mut HashSet::new(), search);
        } else if index.owner(id).is_some_and(|owner| index.class(owner).template_parameters.contains(&class))
        {
            let message = format!("the analysis `{class}` is a parameter of the class template");
            search.unresolved.push(index.unresolved(id.file, at, message));
        } else if !is_plumbing(class) {
            Edge { cached_only, ..self.edge(route, class, at) }.add_to(&mut search.edges);
        }
    }

    /// Adds a request for each use of a function template that fetches the analysis it is given.
    fn instantiate(
        &self,
        template: FunctionId,
        cached_only: bool,
        seen: &mut HashSet<FunctionId>,
        search: &mut Search,
    ) {
        let index = self.index;
        let name = index.function(template).name;
        if !seen.insert(template) || matches!(name, "getResult" | "getCachedResult") {
            return;
        }
        let uses = self.instances.get(name).into_iter().flatten();
        for &(user, at) in uses.filter(|(user, _)| index.distance(user.file, template.file) <= 3) {
            let class = index.tokens(user.file).word(at + 2);
            if index.function(user).template_parameters.contains(&class) {
                self.instantiate(user, cached_only, seen, search);
            } else {
                let via = Some(index.full_name(template));
                Edge { cached_only, conditional: true, via, ..index.edge(class, user.file, at) }
                    .add_to(&mut search.edges);
            }
        }
    }

    fn follow(&self, route: &Route, call: &Call, handles: &HashMap<&str, Handle>, search: &mut Search) {
        let (index, caller) = (self.index, route.function);
        let tokens = index.tokens(caller.file);
        let handle_in = |span: &Span| match tokens.slice(span.clone()) {
            [name] | ["&" | "*", name] | ["this", "->", name] => handles.get(name).copied(),
            [.., "getManager", "(", ")"] => Some(Handle::Manager),
            _ => None,
        };
        let handed: Vec<_> = call
            .arguments
            .iter()
            .enumerate()
            .filter_map(|(place, span)| Some((place, handle_in(span)?)))
            .collect();
        let Some(&(place, handle)) = handed.first() else { return };

        let takes_it = |callee: FunctionId| {
            self.handle_type(callee.file, index.parameters(callee)[place].clone()) == Some(handle)
                || !index.function(callee).template_parameters.is_empty()
        };
        let callees = index.callees(caller, call, takes_it);
        let conditional = route.conditional || index.body(caller).is_conditional(call.name);
        for &function in &callees {
            search.pending.push_back(Route { function, via: Some(index.full_name(function)), conditional });
        }
        let name = tokens.word(call.name);
        if let Some(class) = index.constructed(caller, call) {
            self.enter_holder(class, route, search);
        } else if callees.is_empty() && !self.is_local(caller, name) && !handles.contains_key(name) {
            let message = format!("`{name}` is handed the analyses, but its definition is not known");
            search.unresolved.push(index.unresolved(caller.file, call.name, message));
        }
    }

    /// Searches all methods of a class that keeps a handle in a field.
    fn enter_holder(&self, class: ClassId, route: &Route, search: &mut Search) {
        let index = self.index;
        if index.fields(class).any(|(_, file, span)| self.handle_type(file, span).is_some()) {
            let methods = index.lineage(class).into_iter().flat_map(|class| index.methods(class));
            for &function in methods.filter(|&&method| method != route.function) {
                search.pending.push_back(Route {
                    function,
                    via: Some(index.full_name(function)),
                    conditional: true,
                });
            }
        }
    }

    /// Whether a name is one of the function's own lambdas, whose text is searched with the rest.
    fn is_local(&self, function: FunctionId, name: &str) -> bool {
        let words = self.index.tokens(function.file).slice(self.index.function(function).body.clone());
        words.windows(3).any(|window| window == [name, "=", "["])
    }

    /// The parameters, variables and fields through which a function reaches analyses.
    fn handles(&self, id: FunctionId) -> HashMap<&'a str, Handle> {
        let index = self.index;
        let (function, tokens) = (index.function(id), index.tokens(id.file));
        let fields = index.owner(id).into_iter().flat_map(|class| index.fields(class));
        let mut handles: HashMap<_, _> =
            fields.filter_map(|(name, file, span)| Some((name, self.handle_type(file, span)?))).collect();
        for at in function.parameters.start..function.body.end {
            if let Some(handle) = handle_named(tokens.word(at)) {
                let mut rest = tokens.after_name(at)..function.body.end;
                let name = rest
                    .find(|&at| !matches!(tokens.word(at), "&" | "*" | "const"))
                    .map(|at| tokens.word(at));
                handles.extend(name.filter(|name| is_name(name)).map(|name| (name, handle)));
            } else if tokens.slice(at..at + 4) == ["getManager", "(", ")", ";"] {
                let statement = (function.body.start..at).rev().take_while(|&at| tokens.word(at) != ";");
                let assigned = statement.into_iter().find(|&at| tokens.word(at) == "=");
                handles.extend(assigned.map(|at| (tokens.before(at, 1), Handle::Manager)));
            }
        }
        handles
    }

    fn handle_type(&self, file: FileId, span: Span) -> Option<Handle> {
        let words = self.index.tokens(file).slice(span);
        // `Manager::Invalidator` is no manager, nor is a callback that takes one.
        let is_other = words.contains(&"Invalidator") || words.contains(&"(");
        words.iter().find_map(|word| handle_named(word)).filter(|_| !is_other)
    }
}

fn handle_named(word: &str) -> Option<Handle> {
    match word {
        STANDARD_RESULTS => Some(Handle::StandardResults),
        _ if word.ends_with("AnalysisManager") || word == "AnalysisManagerT" => Some(Handle::Manager),
        _ => None,
    }
}
