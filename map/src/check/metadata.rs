//! Changes in what passes require and preserve, as declared and as observed.

use std::collections::{BTreeMap, BTreeSet};

use super::Category;
use super::ledger::{Detail, Ledger, Verdict, some_of};
use super::settings::Measure;
use crate::model::{AuditFinding, AuditKind, Dependency, DependencyKind, Map};

type Edges<'a> = BTreeMap<(DependencyKind, &'a str, &'a str), &'a Dependency>;

pub fn compare(ledger: &mut Ledger) {
    let (old, new) = (edges(ledger.old.map), edges(ledger.new.map));
    let mut changes = BTreeMap::<_, Vec<&Dependency>>::new();
    if ledger.both_ran(|stages| stages.extract, "declarations from sources") {
        for (edges, other, is_new) in [(&new, &old, true), (&old, &new, false)] {
            for edge in only_declared(ledger, edges, other, is_new) {
                changes.entry((edge.from.as_str(), wording(edge.kind, is_new))).or_default().push(edge);
            }
        }
    }
    if ledger.both_ran(|stages| stages.observe, "observed analyses") {
        let flips = [
            (&new, &old, (Verdict::Regression, "now throws away")),
            (&old, &new, (Verdict::Improvement, "now keeps")),
        ];
        for (edges, other, change) in flips {
            for edge in only_invalidated(edges, other) {
                changes.entry((edge.from.as_str(), change)).or_default().push(edge);
            }
        }
        audit(ledger);
    }
    let broken: BTreeSet<_> = false_preserves(ledger.new.map).map(|finding| finding.pass.as_str()).collect();
    for ((id, (verdict, verb)), edges) in changes {
        let pass = ledger.name(id);
        let verdict = match verdict {
            Verdict::Regression
                if edges.len() as f64 <= ledger.limit(Measure::Metadata, Some(pass), None) =>
            {
                Verdict::Change
            }
            // Keeping more is no gain where the audit shows that it should not.
            Verdict::Improvement if broken.contains(id) => Verdict::Change,
            verdict => verdict,
        };
        if ledger.covers(pass) {
            let summary =
                format!("`{pass}` {verb} {}", some_of(edges.iter().map(|edge| ledger.name(&edge.to))));
            let details =
                edges.iter().map(|edge| Detail::new(1.0, place(ledger.name(&edge.to), edge))).collect();
            ledger.add(verdict, Category::Metadata, Some(pass), summary, details);
        }
    }
}

fn edges(map: &Map) -> Edges<'_> {
    map.dependencies.iter().map(|edge| ((edge.kind, edge.from.as_str(), edge.to.as_str()), edge)).collect()
}

/// The declarations of `edges` that `other` lacks, although it has both ends and read the pass's source.
fn only_declared<'a>(ledger: &Ledger, edges: &Edges<'a>, other: &Edges, is_new: bool) -> Vec<&'a Dependency> {
    let passes = if is_new { &ledger.old.passes } else { &ledger.new.passes };
    let is_declared = |edge: &&Dependency| edge.declared == Some(true);
    let lacks = |key: &(DependencyKind, &str, &str)| {
        passes.get(key.1).is_some_and(|pass| pass.file.is_some())
            && passes.contains_key(key.2)
            && !other.get(key).is_some_and(is_declared)
    };
    edges.iter().filter(|(key, edge)| is_declared(edge) && lacks(key)).map(|(_, edge)| *edge).collect()
}

/// What is observed depends on what the corpus makes a pass do, so only a seen opposite counts.
fn only_invalidated<'a>(edges: &Edges<'a>, other: &Edges) -> Vec<&'a Dependency> {
    let was_kept = |from, to| {
        other.get(&(DependencyKind::Preserves, from, to)).is_some_and(|edge| edge.observed == Some(true))
            && !other.contains_key(&(DependencyKind::Invalidates, from, to))
    };
    let flipped = edges
        .iter()
        .filter(|((kind, from, to), _)| *kind == DependencyKind::Invalidates && was_kept(*from, *to));
    flipped.map(|(_, edge)| *edge).collect()
}

fn wording(kind: DependencyKind, is_new: bool) -> (Verdict, &'static str) {
    match (kind, is_new) {
        (DependencyKind::Requires, true) => (Verdict::Change, "now declares that it requires"),
        (DependencyKind::Requires, false) => (Verdict::Change, "no longer declares that it requires"),
        (DependencyKind::Preserves, true) => (Verdict::Improvement, "now declares that it preserves"),
        (DependencyKind::Preserves, false) => (Verdict::Regression, "no longer declares that it preserves"),
        (DependencyKind::Invalidates, true) => (Verdict::Change, "now declares that it abandons"),
        (DependencyKind::Invalidates, false) => (Verdict::Change, "no longer declares that it abandons"),
    }
}

fn place(analysis: &str, edge: &Dependency) -> String {
    match (&edge.file, edge.line) {
        (Some(file), Some(line)) => format!("`{analysis}`, at `{file}:{line}`"),
        _ => format!("`{analysis}`"),
    }
}

fn false_preserves(map: &Map) -> impl Iterator<Item = &AuditFinding> {
    map.audit.iter().filter(|finding| finding.kind == AuditKind::FalsePreserve)
}

fn audit(ledger: &mut Ledger) {
    let (old, new) = (ledger.old.map, ledger.new.map);
    for (map, other, is_new) in [(new, old, true), (old, new, false)] {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for finding in false_preserves(map) {
            // Only the probe finds which analysis is stale.
            let is_known = finding.analysis.is_some() && !other.probed
                || false_preserves(other)
                    .any(|it| (&it.pass, &it.analysis) == (&finding.pass, &finding.analysis));
            if !is_known && ledger.new.passes.contains_key(finding.pass.as_str()) {
                groups
                    .entry(ledger.name(&finding.pass))
                    .or_default()
                    .push(Detail::new(1.0, finding.detail.clone()));
            }
        }
        groups.retain(|pass, _| ledger.covers(pass));
        for (pass, details) in groups {
            let (verdict, when) = match is_new {
                true if ledger.limit(Measure::Metadata, Some(pass), None).is_infinite() => {
                    (Verdict::Change, "now")
                }
                true => (Verdict::Regression, "now"),
                false => (Verdict::Improvement, "no longer"),
            };
            let summary = format!("`{pass}` {when} claims to preserve what it changes");
            ledger.add(verdict, Category::Audit, Some(pass), summary, details);
        }
    }
}
