//! The edges that sources declare, with sets expanded to their analyses.

use passmap_extractor::{ALL, CFG_SET, Declaration, Edge, Extraction, Manager};
use passmap_llvm::observe::CFG_ANALYSES;
use passmap_map::model::{DependencyKind, Pass, Unresolved};

use super::Edges;
use super::nodes::Nodes;

pub(super) fn add(
    extraction: &Extraction,
    nodes: &mut Nodes,
    edges: &mut Edges,
    unresolved: &mut Vec<Unresolved>,
) {
    let is_set = |edge: &Edge| {
        [ALL, CFG_SET].contains(&edge.class.as_str())
            || edge.class.starts_with("AllAnalysesOn<")
            || extraction.passes.values().any(|pass| pass.sets.contains(&edge.class))
    };
    let mut sets = Vec::new();
    for (key, declaration) in &extraction.passes {
        let requires = declaration.requires.iter().map(|edge| (DependencyKind::Requires, edge));
        let preserves = declaration.preserves.iter().map(|edge| (DependencyKind::Preserves, edge));
        for (kind, edge) in requires.chain(preserves) {
            for id in nodes.of_key(key).to_vec() {
                if kind == DependencyKind::Preserves && is_set(edge) {
                    sets.push((id, declaration, edge));
                    continue;
                }
                let target = nodes.find(&edge.class, &nodes.get(&id).level).unwrap_or_else(|| {
                    unresolved.push(unknown_class(key, declaration, edge));
                    nodes.ensure_analysis(&edge.class, "function")
                });
                insert(edges, &id, kind, &target, edge, edge.via.as_deref());
            }
        }
    }
    // A legacy analysis keeps everything as a matter of course; edges for that would only be noise.
    for (id, declaration, edge) in sets.into_iter().filter(|(_, declaration, _)| !declaration.analysis) {
        // A pass that keeps all analyses of its inner units has dropped those of the changed ones by hand.
        let edge = &Edge {
            conditional: edge.conditional || edge.class.starts_with("AllAnalysesOn<"),
            ..edge.clone()
        };
        let is_abandoned =
            |member: &&Pass| member.class.as_ref().is_some_and(|class| declaration.abandons.contains(class));
        for member in
            members(&edge.class, declaration, extraction, nodes).iter().filter(|member| !is_abandoned(member))
        {
            insert(edges, &id, DependencyKind::Preserves, &member.id, edge, Some(&edge.class));
        }
    }
}

fn insert(edges: &mut Edges, from: &str, kind: DependencyKind, to: &str, edge: &Edge, via: Option<&str>) {
    let known = edges.entry(from, kind, to);
    if known.declared.is_none() || known.conditional == Some(true) && !edge.conditional {
        known.declared = Some(true);
        known.cached_only = (kind == DependencyKind::Requires).then_some(edge.cached_only);
        known.conditional = Some(edge.conditional);
        known.via = via.map(str::to_owned);
        known.file.clone_from(&edge.file);
        known.line = edge.line;
    }
}

/// The analyses that a set stands for, when `pass` preserves it.
fn members<'n>(set: &str, pass: &Declaration, extraction: &Extraction, nodes: &'n Nodes) -> Vec<&'n Pass> {
    let is_machine = |level: &str| level.starts_with("machine");
    let is_in_reach = |analysis: &&Pass| {
        analysis.id.starts_with("legacy-") == (pass.manager == Manager::Legacy)
            && (analysis.level == "mir") == (pass.manager == Manager::Mir)
            && (is_machine(&pass.level) || !is_machine(&analysis.level))
    };
    let level = match set.strip_prefix("AllAnalysesOn<") {
        Some("Module>") => "module",
        Some("SCC>") => "cgscc",
        Some("Function>") => "function",
        Some("Loop>") => "loop",
        Some("MachineFunction>") => "machine-function",
        _ => "",
    };
    let stated =
        extraction.passes.iter().filter(|(_, analysis)| analysis.sets.iter().any(|known| known == set));
    let stated: Vec<&String> = stated.flat_map(|(key, _)| nodes.of_key(key)).collect();
    let is_member = |analysis: &&Pass| {
        let is_built_in = set == CFG_SET
            && !nodes.is_declared(&analysis.id)
            && CFG_ANALYSES.contains(&analysis.name.as_str());
        set == ALL || analysis.level == level || stated.contains(&&analysis.id) || is_built_in
    };
    nodes.analyses().filter(is_in_reach).filter(is_member).collect()
}

fn unknown_class(key: &str, declaration: &Declaration, edge: &Edge) -> Unresolved {
    Unresolved {
        file: edge.file.clone().or(declaration.file.clone()).unwrap_or_else(|| "passes.yaml".to_owned()),
        line: edge.line.or(declaration.line).unwrap_or(1),
        message: format!(
            "`{key}` names `{}`, which none of the sources defines; check its spelling, or give its tree as a source too",
            edge.class
        ),
    }
}
