//! What a pass requires, preserves and invalidates: what it declares beside what was observed.

use std::cmp::Reverse;

use maud::{Markup, html};
use passmap_map::model::{Dependency, DependencyKind, Pass};

use crate::html;
use crate::site::index::{Index, place};
use crate::site::relation::Kind;
use crate::site::stage::Stage;
use crate::text::link_segment;

/// A table of more edges than this gathers like ones in a row, whatever their sources.
const MAX_ROWS: usize = 20;

const ROLES: [(&str, DependencyKind, bool); 6] = [
    ("Requires", DependencyKind::Requires, true),
    ("Preserves", DependencyKind::Preserves, true),
    ("Invalidates", DependencyKind::Invalidates, true),
    ("Required by", DependencyKind::Requires, false),
    ("Preserved by", DependencyKind::Preserves, false),
    ("Invalidated by", DependencyKind::Invalidates, false),
];

pub fn section(index: &Index<'_>, pass: &Pass) -> Markup {
    let stages = index.map.provenance.stages;
    html! {
        @if index.dependencies.get(&pass.id).is_empty() {
            h2 { "Analyses" }
            @if stages.extract || stages.observe { p { "No dependency of it was found." } }
        }
        @for (title, kind, outward) in ROLES {
            @let edges = edges(index, pass, kind, outward);
            @if !edges.is_empty() {
                h2 {
                    (title) " "
                    a.aside href={ "#/map/" (Kind::Dependency(kind).name()) "?pass=" (link_segment(&pass.id)) } { "map →" }
                }
                @if kind == DependencyKind::Invalidates {
                    p.spaced {
                        @for edge in edges {
                            span { (index.link(far_end(edge, outward))) (unless_always(index, edge)) }
                        }
                    }
                } @else { (evidence_table(index, &edges, outward)) }
            }
        }
        (Stage::Extract.notice(index.map))
        (Stage::Observe.notice(index.map))
    }
}

/// At most `limit` passes with their sources and the numbers of their dependencies. Either all are
/// analyses, and the most required come first, or none is.
pub fn table(index: &Index<'_>, passes: &[&Pass], limit: usize) -> Markup {
    let outward = passes.iter().all(|pass| !pass.analysis);
    let counts = |pass| {
        [DependencyKind::Requires, DependencyKind::Preserves]
            .map(|kind| edges(index, pass, kind, outward).len() as u64)
    };
    let mut rows: Vec<_> = passes.iter().map(|&pass| (pass, counts(pass))).collect();
    rows.sort_by_key(|&(pass, [required, _])| (Reverse(if outward { 0 } else { required }), &pass.name));
    rows.truncate(limit);
    let most = rows.iter().flat_map(|(_, counts)| *counts).max().unwrap_or(0);
    let [requires, preserves] =
        if outward { ["#requires", "#preserves"] } else { ["#required by", "#preserved by"] };
    let rows = html! {
        @for (pass, counts) in rows {
            tr {
                td { (index.link(&pass.id)) }
                td.muted { (pass.level) }
                @for count in counts { (html::bar_cell((count > 0).then_some(count), most)) }
                td.source { (place(pass.file.as_deref(), pass.line).unwrap_or_default()) }
            }
        }
    };
    html::table(&["name", "level", requires, preserves, "source"], rows)
}

fn edges<'a>(index: &Index<'a>, pass: &Pass, kind: DependencyKind, outward: bool) -> Vec<&'a Dependency> {
    let plays = |edge: &&Dependency| edge.kind == kind && far_end(edge, !outward) == pass.id;
    let mut edges: Vec<_> = index.dependencies.get(&pass.id).iter().copied().filter(plays).collect();
    edges.sort_by_key(|edge| (Reverse(edge.observed), index.name(far_end(edge, outward))));
    edges
}

fn far_end(edge: &Dependency, outward: bool) -> &str {
    if outward { &edge.to } else { &edge.from }
}

/// A row for each set of edges that are known in the same way and, in a short table, from one place.
fn evidence_table(index: &Index<'_>, edges: &[&Dependency], outward: bool) -> Markup {
    let known = |edge: &&Dependency| (Reverse(edge.observed), Reverse(edge.declared), qualifiers(edge));
    let mut edges = edges.to_vec();
    edges.sort_by_cached_key(known);
    let sets = edges.chunk_by(|a, b| {
        known(a) == known(b) && (edges.len() > MAX_ROWS || (&a.file, a.line) == (&b.file, b.line))
    });
    let rows = html! { @for set in sets { (evidence_row(index, set, outward)) } };
    html::table(&[if outward { "analysis" } else { "pass" }, "declared", "observed", "how", "source"], rows)
}

fn evidence_row(index: &Index<'_>, set: &[&Dependency], outward: bool) -> Markup {
    let first = set[0];
    let differ = first.declared.zip(first.observed).is_some_and(|(declared, observed)| declared != observed);
    let source = |edge: &Dependency| place(edge.file.as_deref(), edge.line);
    html! {
        tr {
            td.names { @for edge in set { (index.link(far_end(edge, outward))) (unless_always(index, edge)) " " } }
            @for evidence in [first.declared, first.observed] {
                @match evidence {
                    Some(true) => td { "yes" },
                    Some(false) => td.bad[differ] { "no" },
                    None => td.muted { "–" },
                }
            }
            td.muted { (qualifiers(first).join(", ")) }
            td.source { (source(first).filter(|_| set.iter().all(|edge| source(edge) == source(first))).unwrap_or_default()) }
        }
    }
}

/// How often the edge held, where the analysis was both preserved and invalidated.
fn unless_always(index: &Index<'_>, edge: &Dependency) -> Markup {
    let is_mixed =
        index.survival(edge).is_some_and(|survival| survival.preserved.min(survival.invalidated) > 0);
    html! { @if let Some(frequency) = index.frequency(edge).filter(|_| is_mixed) { span.aside.often { " (" (frequency) ")" } } }
}

fn qualifiers(edge: &Dependency) -> Vec<String> {
    let flags = [(edge.cached_only, "only if cached"), (edge.conditional, "conditional")];
    let flags = flags.into_iter().filter(|(flag, _)| *flag == Some(true)).map(|(_, word)| word.to_owned());
    flags.chain(edge.via.iter().map(|via| format!("via {via}"))).collect()
}
