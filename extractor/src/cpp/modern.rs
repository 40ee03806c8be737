//! The passes and analyses of the new pass manager.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::index::{ClassId, FileId, FunctionId, Index};
use super::preserves::{promise, returns_promise};
use super::registry::{self, Entry, level_of_declared_run, level_of_run};
use super::requests::Requests;
use super::{Found, describe};
use crate::{Declaration, Edge, Registration, Unresolved};

/// A class with all its names.
struct Candidate<'a> {
    name: &'a str,
    class: Option<ClassId>,
    analysis: bool,
    entries: Vec<Entry<'a>>,
}

pub(super) fn passes<'a>(index: &Index<'a>, unresolved: &mut Vec<Unresolved>) -> Vec<Found<'a>> {
    let candidates = candidates(index, unresolved);
    let analyses: HashSet<&str> =
        candidates.iter().filter(|found| found.analysis).map(|found| found.name).collect();
    let requests = Requests::new(index, &analyses);
    let read = candidates.par_iter().filter_map(|candidate| {
        let mut unresolved = Vec::new();
        Some((declare(index, &requests, candidate, &mut unresolved)?, unresolved))
    });
    let (passes, lists): (Vec<_>, Vec<_>) = read.unzip();
    unresolved.extend(lists.into_iter().flatten());
    passes
}

/// The registered classes, and then those that have the form of a pass but no name.
fn candidates<'a>(index: &Index<'a>, unresolved: &mut Vec<Unresolved>) -> Vec<Candidate<'a>> {
    let mut candidates: Vec<Candidate> = Vec::new();
    let mut places = HashMap::new();
    for entry in registry::entries(index, unresolved) {
        let (name, class) = (entry.class, index.find_class(entry.class, entry.file));
        let place = *places.entry((name, class)).or_insert_with(|| {
            candidates.push(Candidate { name, class, analysis: entry.analysis, entries: Vec::new() });
            candidates.len() - 1
        });
        candidates[place].entries.push(entry);
    }
    let registered: HashSet<_> = candidates.iter().filter_map(|candidate| candidate.class).collect();
    for id in index.all_classes().filter(|id| !registered.contains(id)) {
        let class = index.class(id);
        let is_plumbing =
            ["Adaptor", "PassManager", "Proxy"].iter().any(|suffix| class.name.ends_with(suffix));
        let mixin = class.bases.iter().find(|base| base.ends_with("InfoMixin"));
        if let Some(mixin) = mixin.filter(|_| !is_plumbing && class.template_parameters.is_empty()) {
            let analysis = *mixin == "AnalysisInfoMixin";
            candidates.push(Candidate { name: class.name, class: Some(id), analysis, entries: Vec::new() });
        }
    }
    candidates
}

fn declare<'a>(
    index: &Index<'a>,
    requests: &Requests,
    candidate: &Candidate<'a>,
    unresolved: &mut Vec<Unresolved>,
) -> Option<Found<'a>> {
    let Candidate { name, class, analysis, ref entries } = *candidate;
    let runs = run_methods(index, candidate);
    let own_level = runs.iter().find_map(|&run| level_of_run(index, run));
    let own_level = own_level.or_else(|| level_of_declared_run(index, class?));
    let mut names = entries.iter().map(|entry| Registration {
        arg: entry.name.clone(),
        level: entry.level.or(own_level).unwrap_or("function").to_owned(),
    });
    let (arg, level) = match names.next() {
        Some(Registration { arg, level }) => (Some(arg), level),
        None => (None, own_level?.to_owned()),
    };
    let mut declaration = Declaration {
        arg,
        level,
        also: names.collect(),
        analysis,
        parameters: entries.iter().flat_map(|entry| entry.parameters.clone()).collect(),
        requires: requests.of(&runs, unresolved),
        ..Declaration::default()
    };
    if name == "AAManager" {
        declaration.requires.extend(default_alias_analyses(index));
    }
    if analysis {
        declaration.sets = class.map(|class| honoured_sets(index, class)).unwrap_or_default();
    } else {
        let promise = promise(index, &runs, unresolved);
        declaration.preserves = promise.preserves;
        declaration.abandons = promise.abandons.into_iter().collect();
    }
    if let Some(class) = class {
        declaration.parent = index.class(class).bases.first().map(|base| (*base).to_owned());
        declaration.description = describe::doc_comment(index, class);
    }

    let place = definition(index, candidate, &runs);
    if let Some((file, at)) = place {
        declaration.file = Some(index.file(file).source.name.clone());
        declaration.line = Some(index.tokens(file).line(at));
    }
    if let Some(entry) = entries.first().filter(|_| runs.is_empty()) {
        let message = format!("`{}` is made by `{name}`, whose `run` was not found", entry.name);
        unresolved.push(index.unresolved(entry.file, entry.at, message));
    }
    let file = place.map(|(file, _)| file).or(entries.first().map(|entry| entry.file))?;
    Some(Found { name, class, file, declaration })
}

/// The overloads of `run` that a pass manager calls.
fn run_methods(index: &Index, candidate: &Candidate) -> Vec<FunctionId> {
    let mut runs = match candidate.class {
        Some(class) => index.find_methods(class, "run"),
        // Without its header, a class is still known by its `Class::run`.
        None => (index.functions_named("run").iter().copied())
            .filter(|&run| {
                let tokens = index.tokens(run.file);
                tokens.qualifier(index.function(run).at).is_some_and(|at| tokens.word(at) == candidate.name)
            })
            .collect(),
    };
    runs.retain(|&run| candidate.analysis || returns_promise(index, run));
    let takes_manager = |run: &FunctionId| {
        let words = index.tokens(run.file).slice(index.function(*run).parameters.clone());
        words.iter().any(|word| word.contains("AnalysisManager"))
    };
    if runs.iter().any(takes_manager) {
        runs.retain(takes_manager);
    }
    runs
}

/// Where a reader should look: its own `run`, its class, or the function that builds it.
fn definition(index: &Index, candidate: &Candidate, runs: &[FunctionId]) -> Option<(FileId, usize)> {
    let of_function = |&id: &FunctionId| (id.file, index.function(id).at);
    let own_run = runs.iter().find(|&&run| index.owner(run) == candidate.class).map(of_function);
    own_run
        .or(candidate.class.map(|class| (class.file, index.class(class).at)))
        .or(index.functions_named(candidate.name).first().map(of_function))
}

/// The sets that the `invalidate` method of an analysis's result accepts.
fn honoured_sets(index: &Index, analysis: ClassId) -> Vec<String> {
    let result = index.member_class(analysis, "Result");
    let mut sets = Vec::new();
    for method in result.map(|result| index.find_methods(result, "invalidate")).unwrap_or_default() {
        for window in index.tokens(method.file).slice(index.function(method).body.clone()).windows(4) {
            if let ["preservedSet" | "allAnalysesInSetPreserved", "<", set, ">"] = window {
                sets.push((*set).to_owned());
            }
        }
    }
    sets.dedup();
    sets
}

/// `aa` is only a front: it asks whichever alias analyses were registered with it.
fn default_alias_analyses(index: &Index) -> Vec<Edge> {
    let mut edges = Vec::new();
    for &builder in index.functions_named("buildDefaultAAPipeline") {
        let tokens = index.tokens(builder.file);
        for at in index.function(builder).body.clone() {
            if let word @ ("registerFunctionAnalysis" | "registerModuleAnalysis") = tokens.word(at)
                && let Some(class) = tokens.template_argument(at).and_then(|span| tokens.type_name(span))
            {
                let edge = Edge {
                    cached_only: word == "registerModuleAnalysis",
                    conditional: index.body(builder).is_conditional(at),
                    via: Some(index.full_name(builder)),
                    ..index.edge(class, builder.file, at)
                };
                edge.add_to(&mut edges);
            }
        }
    }
    edges
}
