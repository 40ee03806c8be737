//! Where declarations and behaviour differ, and how much of each could be compared.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use maud::{Markup, html};
use passmap_map::model::{AuditFinding, AuditKind, AuditWitness, Dependency, DependencyKind, Map};

use super::index::Index;
use super::stage::Stage;
use crate::html::{self, prose};
use crate::legend;
use crate::text::{count, grouped, link_segment};

pub fn page(index: &Index<'_>) -> Markup {
    let map = index.map;
    let stages = map.provenance.stages;
    let unresolved = html! {
        @for item in &map.unresolved {
            tr { td.source { (item.file) ":" (item.line) } td.sentence { (prose(&item.message)) } }
        }
    };
    html! {
        h1 { "Audit" }
        p.muted { "Where what a pass declares and what it does differ." }
        (Stage::Extract.notice(map))
        (Stage::Observe.notice(map))
        @if stages.observe {
            (findings(index, AuditKind::FalsePreserve))
            (findings(index, AuditKind::CouldPreserve))
            @if stages.extract {
                (findings(index, AuditKind::SeenNotDeclared))
                (preserved_undeclared(index))
                (findings(index, AuditKind::DeclaredNotSeen))
            }
            (preserved_and_invalidated(index))
        }
        @if !map.unresolved.is_empty() {
            (heading("Unresolved source", map.unresolved.len()))
            p.muted { "What could not be read at these places is missing from the declared edges." }
            div.evidence { (html::table(&["place", "cause"], unresolved)) }
        }
    }
}

/// The pass's findings that have witnesses.
pub fn witness_page(index: &Index<'_>, pass: &str) -> Markup {
    let findings = index.map.audit.iter().filter(|finding| finding.pass == pass);
    html! {
        h1 { "Audit of " (index.link(pass)) }
        (legend::edit())
        @for finding in findings {
            @if let Some(found) = witness_of(index.map, finding) {
                p.notice.bad[finding.kind == AuditKind::FalsePreserve] { (finding.detail) }
                div data-witness=(found.witness.id) {}
                p { (prose(&found.explanation)) }
            }
        }
    }
}

/// Nothing if the pass has no witness.
pub fn witness_link(map: &Map, pass: &str) -> Markup {
    html! {
        @if map.audit_witnesses.iter().any(|found| found.pass == pass) {
            " " a.aside.witness href={ "#/audit/" (link_segment(pass)) } { "witness" }
        }
    }
}

/// The finding, and a link to its witness if it has one.
pub fn sentence(map: &Map, finding: &AuditFinding) -> Markup {
    html! { (finding.detail) @if witness_of(map, finding).is_some() { (witness_link(map, &finding.pass)) } }
}

fn witness_of<'a>(map: &'a Map, finding: &AuditFinding) -> Option<&'a AuditWitness> {
    map.audit_witnesses.iter().find(|found| {
        (found.kind, &found.pass, &found.analysis) == (finding.kind, &finding.pass, &finding.analysis)
    })
}

fn heading(title: &str, items: usize) -> Markup {
    html! { h2 { (title) " " small { @if items == 0 { "none" } @else { (grouped(items as u64)) } } } }
}

/// The title of a kind of finding, and what was compared to find them.
fn introduction(map: &Map, kind: AuditKind) -> (&'static str, String) {
    let edges =
        |chosen: &dyn Fn(&Dependency) -> bool| map.dependencies.iter().filter(|e| chosen(e)).count() as u64;
    match kind {
        AuditKind::FalsePreserve => (
            "False claims",
            format!(
                "The pass said that it kept the CFG, an analysis or everything, and did not. Later passes may use stale analyses. {}",
                if map.probed {
                    "Trees, loops, MemorySSA, trip counts, branch probabilities and block frequencies were compared with fresh ones."
                } else {
                    "Without the probe, a claim to keep one analysis by name is not checked."
                }
            ),
        ),
        AuditKind::CouldPreserve => (
            "Candidates to preserve",
            "The pass changed code and never the CFG, yet threw CFG analyses away. Other programs may make it \
             change the CFG."
                .to_owned(),
        ),
        AuditKind::SeenNotDeclared => {
            let is_seen = |edge: &Dependency| edge.kind == DependencyKind::Requires && edge.observed == Some(true);
            let sentence = format!(
                "The pass asked for an analysis, and no such request was found in its source. Compared: {} of {}, \
                 those of passes whose source was read.",
                grouped(edges(&|edge| is_seen(edge) && edge.declared.is_some())),
                count(edges(&is_seen), "observed request"),
            );
            ("Required but not declared", sentence)
        }
        AuditKind::DeclaredNotSeen => {
            let is_excused = |edge: &Dependency| {
                edge.kind == DependencyKind::Preserves && edge.conditional == Some(true) && edge.observed == Some(false)
            };
            let sentence = format!(
                "The source states it, and it never happened on these programs. Compared: {} of {}. The others are \
                 of passes that were not run, could not have shown in the log, or preserve only under a condition.",
                grouped(edges(&|edge| edge.declared == Some(true) && edge.observed.is_some() && !is_excused(edge))),
                count(edges(&|edge| edge.declared == Some(true)), "declared edge"),
            );
            ("Declared but never seen", sentence)
        }
    }
}

fn findings(index: &Index<'_>, kind: AuditKind) -> Markup {
    let mut findings: Vec<_> = index.map.audit.iter().filter(|finding| finding.kind == kind).collect();
    findings.sort_by_key(|finding| Reverse(finding.recomputations));
    let most = findings.first().and_then(|finding| finding.recomputations);
    let of_analyses = findings.iter().any(|finding| finding.analysis.is_some());
    let headings = [
        Some("pass"),
        of_analyses.then_some("analysis"),
        most.map(|_| "#recomputations in -O3"),
        Some("finding"),
    ];
    let rows = html! {
        @for finding in &findings {
            tr {
                td { (index.link(&finding.pass)) }
                @if of_analyses { td { @if let Some(analysis) = &finding.analysis { (index.link(analysis)) } } }
                @if let Some(most) = most { (html::bar_cell(finding.recomputations, most)) }
                td.sentence { (sentence(index.map, finding)) }
            }
        }
    };
    let (title, meaning) = introduction(index.map, kind);
    html! {
        (heading(title, findings.len()))
        p.muted { (meaning) }
        @if !findings.is_empty() {
            div.evidence { (html::table(&Vec::from_iter(headings.into_iter().flatten()), rows)) }
        }
    }
}

fn observed(map: &Map, kind: DependencyKind) -> impl Iterator<Item = &Dependency> {
    map.dependencies.iter().filter(move |edge| edge.kind == kind && edge.observed == Some(true))
}

fn preserved_undeclared(index: &Index<'_>) -> Markup {
    let survived = || observed(index.map, DependencyKind::Preserves);
    let mut by_analysis = BTreeMap::<&str, Vec<&str>>::new();
    for edge in survived().filter(|edge| edge.declared == Some(false)) {
        by_analysis.entry(&edge.to).or_default().push(&edge.from);
    }
    let mut by_analysis = Vec::from_iter(by_analysis);
    by_analysis.sort_by_key(|(_, passes)| Reverse(passes.len()));
    let rows = html! {
        @for (analysis, passes) in &by_analysis {
            tr {
                td { (index.link(analysis)) }
                (html::bar_cell(Some(passes.len() as u64), by_analysis[0].1.len() as u64))
                td.sentence.names { @for pass in passes { (index.link(pass)) " " } }
            }
        }
    };
    html! {
        (heading("Preserved but not declared", by_analysis.iter().map(|(_, passes)| passes.len()).sum()))
        p.muted {
            "The analysis outlived a change, and the pass's source does not preserve it. That is rarely a fault: a \
             result's own " code { "invalidate" } " may keep it always, or as long as the analyses that it uses are \
             kept. The log cannot tell that from a promise that passmap missed. Compared: "
            (grouped(survived().filter(|edge| edge.declared.is_some()).count() as u64)) " of "
            (count(survived().count() as u64, "observed edge")) ", those of passes whose source was read."
        }
        @if !by_analysis.is_empty() { div.evidence { (html::table(&["analysis", "#passes", "preserved by"], rows)) } }
    }
}

fn preserved_and_invalidated(index: &Index<'_>) -> Markup {
    let is_preserved = |edge: &&Dependency| {
        let is_twin = |other: &&Dependency| {
            (other.kind, &other.from, &other.to, other.observed)
                == (DependencyKind::Preserves, &edge.from, &edge.to, Some(true))
        };
        index.dependencies.get(&edge.from).iter().any(is_twin)
    };
    let edges = Vec::from_iter(observed(index.map, DependencyKind::Invalidates).filter(is_preserved));
    let counted = !index.map.survivals.is_empty();
    let rows = html! {
        @for edge in &edges {
            tr {
                td { (index.link(&edge.from)) }
                td { (index.link(&edge.to)) }
                @if let Some(survival) = index.survival(edge) {
                    @for times in [survival.preserved, survival.invalidated] { td.number { (grouped(times)) } }
                }
            }
        }
    };
    let headings = ["pass", "analysis", "#preserved", "#invalidated"];
    html! {
        (heading("Both preserved and invalidated", edges.len()))
        p.muted {
            "The analysis outlived some of the pass's changes and not others, as when a pass preserves the CFG's \
             analyses only if it left the CFG alone. "
            @if counted { "Counts are of the functions that it changed, or reported as changed." } @else if !edges.is_empty() {
                "This map was saved without the counts; run " code { "passmap map" } " again for them."
            }
        }
        @if !edges.is_empty() { div.evidence { (html::table(&headings[..if counted { 4 } else { 2 }], rows)) } }
    }
}
