//! The edges that runs of `opt` showed.
//!
//! The log does not say who asked for an analysis. An analysis that an earlier one of the same run
//! needs is taken to be that one's request; whether the pass asks for it too stays unknown.

use std::collections::{BTreeMap, BTreeSet};

use passmap_extractor::{STANDARD_FIELDS, STANDARD_RESULTS};
use passmap_llvm::observe::{ModuleObservation, Survey, Watched};
use passmap_map::model::DependencyKind::{Invalidates, Preserves, Requires};
use passmap_map::model::{Pass, Survival};

use super::Edges;
use super::nodes::Nodes;

/// For each analysis's id, the ids of all that computing it computes.
type Needs = BTreeMap<String, BTreeSet<String>>;

/// One entry for each pass, over all modules and parameters.
pub(super) fn merge(modules: &[ModuleObservation]) -> Vec<Watched> {
    let mut merged: BTreeMap<(&str, &str), Watched> = BTreeMap::new();
    for pass in modules.iter().flat_map(|module| &module.passes) {
        merged
            .entry((&pass.level, &pass.name))
            .and_modify(|known| known.add(pass))
            .or_insert_with(|| pass.clone());
    }
    merged.into_values().collect()
}

pub(super) fn add(survey: &Survey, watched: &[Watched], nodes: &mut Nodes, edges: &mut Edges) {
    // The survey cannot run a plugin's analyses, so what they declare stands in.
    let declared_needs =
        |analysis: &Pass| edges.from(&analysis.id, Requires).map(|edge| edge.to.clone()).collect();
    let mut needs: Needs =
        nodes.analyses().map(|analysis| (analysis.id.clone(), declared_needs(analysis))).collect();
    let mut sequences = Vec::new();
    for listed in survey.passes.iter().filter(|listed| !listed.computes.is_empty()) {
        let id = Pass::id_for(&listed.level, true, &listed.name);
        let sequence = ids(nodes, &listed.computes[1..], &listed.level);
        needs.insert(id.clone(), sequence.iter().cloned().collect());
        sequences.push((id, sequence));
    }
    for (id, sequence) in sequences {
        add_requests(&id, &[sequence], &needs, nodes, edges);
    }

    for pass in watched.iter().filter(|pass| !pass.requests.is_empty()) {
        let id = Pass::id_for(&pass.level, false, &pass.name);
        let sequences: Vec<_> =
            pass.requests.iter().map(|classes| ids(nodes, classes, &pass.level)).collect();
        let mut hidden = add_requests(&id, &sequences, &needs, nodes, edges);
        hidden.extend(ids(nodes, &pass.handed, &pass.level));
        mark_unseen(&id, &hidden, edges);
        if pass.level == "loop" {
            add_handed(&id, pass, nodes, edges);
        }
        add_survivors(&id, pass, nodes, edges);
    }
}

/// The counts behind the edges of [`add_survivors`].
pub(super) fn survivals(watched: &[Watched], nodes: &mut Nodes) -> Vec<Survival> {
    let mut survivals = Vec::new();
    for pass in watched.iter().filter(|pass| !pass.requests.is_empty()) {
        for class in BTreeSet::from_iter(pass.kept.keys().chain(pass.lost.keys())) {
            let (id, analysis) =
                (Pass::id_for(&pass.level, false, &pass.name), nodes.ensure_analysis(class, &pass.level));
            let counts = [&pass.kept, &pass.lost].map(|runs| runs.get(class).copied().unwrap_or(0));
            survivals.push(Survival::new(id, analysis, counts));
        }
    }
    survivals
}

fn ids<'a>(nodes: &mut Nodes, classes: impl IntoIterator<Item = &'a String>, level: &str) -> Vec<String> {
    classes.into_iter().map(|class| nodes.ensure_analysis(class, level)).collect()
}

/// Adds the direct requests, and returns the analyses that others computed first.
fn add_requests(
    id: &str,
    sequences: &[Vec<String>],
    needs: &Needs,
    nodes: &Nodes,
    edges: &mut Edges,
) -> BTreeSet<String> {
    let mut hidden = BTreeSet::new();
    for sequence in sequences {
        let mut explained = BTreeSet::new();
        for analysis in sequence {
            if explained.contains(analysis) {
                hidden.insert(analysis.clone());
            } else {
                let edge = edges.entry(id, Requires, analysis);
                edge.observed = Some(true);
                edge.cached_only = Some(false);
                edge.declared = edge.declared.or(nodes.is_declared(id).then_some(false));
            }
            explained.extend(needs.get(analysis).into_iter().flatten());
        }
    }
    hidden
}

/// Marks the declared requests that the log would have shown, and did not.
fn mark_unseen(id: &str, hidden: &BTreeSet<String>, edges: &mut Edges) {
    let could_show = edges.from(id, Requires).filter(|edge| edge.cached_only != Some(true));
    let unseen = could_show.filter(|edge| edge.observed.is_none() && !hidden.contains(&edge.to));
    for analysis in unseen.map(|edge| edge.to.clone()).collect::<Vec<_>>() {
        edges.entry(id, Requires, &analysis).observed = Some(false);
    }
}

/// A loop pass gets its function's analyses from the adaptor, whether it uses them or not.
fn add_handed(id: &str, pass: &Watched, nodes: &mut Nodes, edges: &mut Edges) {
    let is_standard = |class: &&String| STANDARD_FIELDS.iter().any(|(_, standard)| standard == class);
    let handed = ids(nodes, pass.handed.iter().filter(is_standard), "function");
    let used = edges.from(id, Requires).filter(|edge| edge.via.as_deref() == Some(STANDARD_RESULTS));
    for analysis in used.map(|edge| edge.to.clone()).collect::<Vec<_>>() {
        edges.entry(id, Requires, &analysis).observed = handed.contains(&analysis).then_some(true);
    }
    if !nodes.is_declared(id) {
        for analysis in &handed {
            let edge = edges.entry(id, Requires, analysis);
            edge.observed = Some(true);
            edge.via = Some(STANDARD_RESULTS.to_owned());
        }
    }
}

fn add_survivors(id: &str, pass: &Watched, nodes: &mut Nodes, edges: &mut Edges) {
    let (kept, lost) = (ids(nodes, pass.kept.keys(), &pass.level), ids(nodes, pass.lost.keys(), &pass.level));
    let declared: Vec<String> = edges.from(id, Preserves).map(|edge| edge.to.clone()).collect();
    for analysis in &lost {
        edges.entry(id, Invalidates, analysis).observed = Some(true);
        if declared.contains(analysis) {
            edges.entry(id, Preserves, analysis).observed = Some(false);
        }
    }
    for analysis in &kept {
        let edge = edges.entry(id, Preserves, analysis);
        edge.observed = Some(true);
        edge.conditional = edge.conditional.or(Some(lost.contains(analysis)));
        edge.declared = edge.declared.or(nodes.is_declared(id).then_some(false));
    }
}
