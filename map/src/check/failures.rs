//! Crashes, time-outs and miscompiles that one map has and the other lacks.

use std::collections::{BTreeMap, BTreeSet};

use passmap_support::markdown::code;
use passmap_support::words::count;

use super::ledger::{Detail, Ledger, Verdict};
use super::settings::Measure;
use super::{Category, Evidence};
use crate::findings::failure_verb;
use crate::model::{Failure, FailureKind, Map};

pub fn compare(ledger: &mut Ledger) {
    if !ledger.both_ran(|stages| stages.interact, "edits and interactions") {
        return;
    }
    let (old, new) = (ledger.old.map, ledger.new.map);
    let was_measured = old.provenance.stages.measure && new.provenance.stages.measure;
    for (map, other, is_new) in [(new, old, true), (old, new, false)] {
        let mut groups = BTreeMap::<_, Vec<&Failure>>::new();
        for failure in unmatched(map, other) {
            let id = failure.pass.as_deref();
            // A failure is gone only if the run that failed was tried again.
            let was_retried = id.is_none_or(|id| ledger.new.is_studied(id) || !ledger.old.is_studied(id))
                && (was_measured || failure.kind != FailureKind::Miscompile);
            let pass = id.map(|id| ledger.name(id));
            if (is_new || was_retried) && pass.is_none_or(|name| ledger.covers(name)) {
                let is_allowed =
                    is_new && ledger.limit(Measure::Failures, pass, Some(&failure.program)).is_infinite();
                groups.entry((pass, failure.kind, is_allowed)).or_default().push(failure);
            }
        }
        for ((pass, kind, is_allowed), failures) in groups {
            let programs =
                failures.iter().map(|failure| &failure.program).collect::<BTreeSet<_>>().len() as u64;
            let verdict = match is_new {
                true if is_allowed || programs as f64 <= ledger.limit(Measure::Failures, pass, None) => {
                    Verdict::Change
                }
                true => Verdict::Regression,
                false => Verdict::Improvement,
            };
            let subject = pass.map_or("A run".to_owned(), |name| format!("`{name}`"));
            let side = if is_new { "candidate" } else { "baseline" };
            let summary = format!(
                "{subject} {} in the {side} only, on {}",
                failure_verb(kind),
                count(programs, "program")
            );
            let category =
                if kind == FailureKind::Miscompile { Category::Miscompile } else { Category::Failure };
            let details = details(ledger, &failures, is_new);
            ledger.add(verdict, category, pass, summary, details);
        }
    }
}

/// The pass that ran before is no part of a failure's identity: it moves with every change to that pass.
pub fn unmatched<'a>(map: &'a Map, other: &Map) -> Vec<&'a Failure> {
    let known: BTreeSet<_> = other.failures.iter().map(|it| (it.kind, &it.pass, &it.program)).collect();
    map.failures.iter().filter(|it| !known.contains(&(it.kind, &it.pass, &it.program))).collect()
}

/// One line for each program, from its simplest failure.
fn details<'a>(ledger: &Ledger<'a>, failures: &[&'a Failure], is_new: bool) -> Vec<Detail> {
    let mut failures = failures.to_vec();
    failures.sort_by_key(|failure| (&failure.program, &failure.after));
    failures.dedup_by_key(|failure| &failure.program);
    let detail = |failure: &'a Failure| {
        let after =
            failure.after.as_ref().map(|id| format!(", after `{}`", ledger.name(id))).unwrap_or_default();
        let message = failure.message.lines().next().unwrap_or_default();
        let evidence =
            Evidence { in_baseline: !is_new, commands: failure.commands.clone(), ..Evidence::default() };
        let evidence = (!failure.commands.is_empty()).then_some(evidence);
        Detail { weight: 1.0, text: format!("{}{after}: {message}", code(&failure.program)), evidence }
    };
    failures.into_iter().map(detail).collect()
}
