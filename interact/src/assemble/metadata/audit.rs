//! Where what a pass declares and what it does differ.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use passmap_differ::Change;
use passmap_llvm::observe::{CFG_ANALYSES, Mismatch, ModuleObservation, Watched};
use passmap_map::model::{AuditFinding, AuditKind, Dependency, DependencyKind, Map, Pass};
use passmap_support::words::count;

use super::Edges;
use super::nodes::Nodes;

/// By kind, the gravest first; candidates to preserve by what they cost.
pub(super) fn findings(
    watched: &[Watched],
    modules: &[ModuleObservation],
    nodes: &Nodes,
    edges: &Edges,
) -> Vec<AuditFinding> {
    let mut findings: Vec<_> = edges.0.values().filter_map(|edge| mismatch(edge, nodes)).collect();
    for pass in watched {
        findings.extend(false_preserve(pass));
        findings.extend(could_preserve(pass, modules, nodes));
    }
    findings.sort_by_key(|finding| (finding.kind, Reverse(finding.recomputations)));
    findings
}

fn mismatch(edge: &Dependency, nodes: &Nodes) -> Option<AuditFinding> {
    let (pass, analysis) = (&nodes.get(&edge.from).name, &nodes.get(&edge.to).name);
    let place =
        edge.file.as_ref().zip(edge.line).map(|(file, line)| format!(" ({file}:{line})")).unwrap_or_default();
    let conditional = edge.conditional == Some(true);
    let (kind, detail) = match (edge.kind, edge.declared?, edge.observed?) {
        (DependencyKind::Requires, false, true) => (
            AuditKind::SeenNotDeclared,
            format!("{pass} was seen to ask for {analysis}, but no such request was found in its source."),
        ),
        (DependencyKind::Requires, true, false) => {
            let when = if conditional { " under a condition" } else { "" };
            (
                AuditKind::DeclaredNotSeen,
                format!("{pass} asks for {analysis}{when}{place}, but was never seen to."),
            )
        }
        (DependencyKind::Preserves, true, false) if !conditional => (
            AuditKind::DeclaredNotSeen,
            format!("{pass} preserves {analysis}{place}, but {analysis} never survived one of its changes."),
        ),
        _ => return None,
    };
    Some(AuditFinding {
        kind,
        pass: edge.from.clone(),
        analysis: Some(edge.to.clone()),
        recomputations: None,
        detail,
    })
}

fn false_preserve(pass: &Watched) -> Option<AuditFinding> {
    let both: BTreeSet<String> = &pass.false_all & &pass.false_cfg;
    let cases = [
        (&both, "every analysis", "the CFG"),
        (&pass.false_cfg, "the CFG", "it"),
        (&pass.false_all, "every analysis", "the code"),
    ];
    let (functions, claim, changed) = cases.into_iter().find(|(functions, ..)| !functions.is_empty())?;
    let detail = format!(
        "{} claims to keep {claim}, but changed {changed} in {}, such as {}.",
        pass.name,
        count(functions.len() as u64, "function"),
        functions.first()?,
    );
    Some(about(pass, AuditKind::FalsePreserve, detail))
}

fn could_preserve(pass: &Watched, modules: &[ModuleObservation], nodes: &Nodes) -> Option<AuditFinding> {
    if !Mismatch::InvalidatesUnchangedCfg.shows_in(pass) {
        return None;
    }
    let class = pass.class.as_ref()?;
    let depends_on_cfg = |class: &str| {
        nodes.find(class, "function").is_some_and(|id| CFG_ANALYSES.contains(&nodes.get(&id).name.as_str()))
    };
    let counts = modules.iter().filter_map(|module| module.recomputations.get(class)).flatten();
    let recomputations: u64 =
        counts.filter(|(analysis, _)| depends_on_cfg(analysis)).map(|(_, count)| count).sum();
    let detail = format!(
        "{} left the CFG alone in {}, yet drops the analyses of the CFG, which cost -O3 {}.",
        pass.name,
        count(pass.changed, "watched change"),
        count(recomputations, "recomputation"),
    );
    Some(AuditFinding {
        recomputations: Some(recomputations),
        ..about(pass, AuditKind::CouldPreserve, detail)
    })
}

/// Only a sample of each module is watched, while the diffs cover all of it. Where they show a pass
/// changing the CFG, it is no candidate to preserve.
pub(in crate::assemble) fn withdraw_refuted(map: &mut Map) {
    use Change::*;
    const OF_THE_CFG: [Change; 10] = [
        Inlined,
        Vectorised,
        Unrolled,
        Unswitched,
        Rotated,
        BranchFolded,
        BlockMerged,
        BlockSplit,
        BlockAdded,
        BlockRemoved,
    ];
    let edits_cfg =
        |pass: &&Pass| OF_THE_CFG.iter().any(|change| pass.edit_kinds.contains_key(change.name()));
    let refuted: BTreeSet<&str> = map.passes.iter().filter(edits_cfg).map(|pass| pass.id.as_str()).collect();
    map.audit
        .retain(|found| found.kind != AuditKind::CouldPreserve || !refuted.contains(found.pass.as_str()));
}

fn about(pass: &Watched, kind: AuditKind, detail: String) -> AuditFinding {
    AuditFinding {
        kind,
        pass: Pass::id_for(&pass.level, false, &pass.name),
        analysis: None,
        recomputations: None,
        detail,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_whose_diffs_change_the_cfg_is_no_candidate_to_preserve() {
        let pass = |id: &str, change: Change| Pass {
            id: id.to_owned(),
            edit_kinds: [(change.name().to_owned(), 1)].into(),
            ..Pass::default()
        };
        let finding = |kind, pass: &str| AuditFinding {
            kind,
            pass: pass.to_owned(),
            analysis: None,
            recomputations: None,
            detail: String::new(),
        };
        let mut map = Map {
            passes: vec![pass("folds", Change::BranchFolded), pass("hoists", Change::Hoisted)],
            audit: vec![
                finding(AuditKind::FalsePreserve, "folds"),
                finding(AuditKind::CouldPreserve, "folds"),
                finding(AuditKind::CouldPreserve, "hoists"),
            ],
            ..Map::default()
        };
        withdraw_refuted(&mut map);
        let left: Vec<_> = map.audit.iter().map(|found| (found.kind, found.pass.as_str())).collect();
        assert_eq!(left, [(AuditKind::FalsePreserve, "folds"), (AuditKind::CouldPreserve, "hoists")]);
    }
}
