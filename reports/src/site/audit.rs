//! What went wrong: where declarations and behaviour differ, and the runs that failed.

use std::cmp::Reverse;

use maud::{Markup, html};
use passmap_graph::findings::failure_verb;
use passmap_graph::model::{AuditKind, Failure, FailureKind};

use super::index::Index;
use super::program;
use super::stage::Stage;
use crate::html::{self, prose};
use crate::text::{count, grouped};

/// A pass that always crashes fails once for each program and partner; a page lists this many.
const MAX_FAILURES: usize = 200;

const KINDS: [(AuditKind, &str, &str); 4] = [
    (
        AuditKind::FalsePreserve,
        "False claims",
        "The pass said that it kept the CFG, or everything, and did not. Later passes may use stale analyses.",
    ),
    (
        AuditKind::CouldPreserve,
        "Candidates to preserve",
        "The pass changed code and never the CFG, yet threw CFG analyses away. Other programs may make it change the CFG.",
    ),
    (
        AuditKind::SeenNotDeclared,
        "Seen but not declared",
        "It happened at run time, and was not found in the source.",
    ),
    (
        AuditKind::DeclaredNotSeen,
        "Declared but never seen",
        "The source states it, and it never happened on these programs.",
    ),
];

pub fn page(index: &Index<'_>) -> Markup {
    let map = index.map;
    let unresolved = html! {
        @for item in &map.unresolved { tr { td.source { (item.file) ":" (item.line) } td { (prose(&item.message)) } } }
    };
    html! {
        h1 { "Audit" }
        p.muted { "Where what a pass declares and what it does differ." }
        (Stage::Extract.notice(map))
        (Stage::Observe.notice(map))
        @if map.provenance.stages.observe {
            @for (kind, title, meaning) in KINDS {
                @let needs_sources = matches!(kind, AuditKind::SeenNotDeclared | AuditKind::DeclaredNotSeen);
                @if map.provenance.stages.extract || !needs_sources { (findings(index, kind, title, meaning)) }
            }
        }
        @if !map.unresolved.is_empty() {
            h2 { "Unresolved source " small { (map.unresolved.len()) } }
            p.muted { "What could not be read at these places is missing from the declared edges." }
            div.evidence { (html::table(&["place", "cause"], unresolved)) }
        }
    }
}

pub fn failures_page(index: &Index<'_>) -> Markup {
    html! {
        h1 { "Failures" }
        @if index.map.failures.is_empty() { p { "No run failed." } } @else {
            p.muted { "Each of these runs gave no result. The commands repeat it from the map's folder." }
            (failures(index, index.map.failures.iter()))
        }
    }
}

/// A line for each failure, miscompiles first, which opens to its message and commands.
pub fn failures<'a>(index: &Index<'_>, failures: impl Iterator<Item = &'a Failure>) -> Markup {
    let mut failures = Vec::from_iter(failures);
    failures.sort_by_key(|failure| (failure.kind != FailureKind::Miscompile, failure.after.is_some()));
    html! {
        @for failure in failures.iter().take(MAX_FAILURES) {
            details.notice.bad open[failures.len() <= 3] {
                summary { (headline(index, failure)) }
                pre { (failure.message) }
                (html::commands(&failure.commands))
            }
        }
        @if failures.len() > MAX_FAILURES {
            p { code { "map.json" } " holds all " (count(failures.len() as u64, "failure")) "." }
        }
    }
}

fn headline(index: &Index<'_>, failure: &Failure) -> Markup {
    let (verb, program) = (failure_verb(failure.kind), program::link(index.map, &failure.program));
    html! {
        @if failure.kind == FailureKind::BadInput { (program) " " (verb) } @else {
            @match &failure.pass { Some(pass) => (index.link(pass)), None => "A pipeline" }
            @if let Some(after) = &failure.after { " after " (index.link(after)) }
            " " (verb) ", on " (program)
        }
    }
}

fn findings(index: &Index<'_>, kind: AuditKind, title: &str, meaning: &str) -> Markup {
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
                td.sentence { (prose(&finding.detail)) }
            }
        }
    };
    html! {
        h2 { (title) " " small { @if findings.is_empty() { "none" } @else { (grouped(findings.len() as u64)) } } }
        @if !findings.is_empty() {
            p.muted { (meaning) }
            div.evidence { (html::table(&Vec::from_iter(headings.into_iter().flatten()), rows)) }
        }
    }
}
