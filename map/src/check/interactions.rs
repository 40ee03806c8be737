//! Edges between passes that came, went, or changed much in strength.
//!
//! An edge has two ends, and usually only one of them was edited. It is blamed on the end whose own
//! edits moved; where that does not decide, to the end with more changed edges.

use std::collections::{BTreeMap, BTreeSet};

use passmap_support::words::count;

use super::ledger::{Detail, Ledger, Verdict};
use super::settings::Measure;
use super::{Category, Evidence, edits, failures};
use crate::model::{Interaction, Map, Relation};

/// An edge that both maps have counts once it doubles or halves, by at least this many functions.
const LEAST_SHIFT: u64 = 3;

type Key<'a> = (&'a str, &'a str, Relation);
type Edges<'a> = BTreeMap<Key<'a>, &'a Interaction>;

struct Shift<'a> {
    from: &'a str,
    to: &'a str,
    relation: Relation,
    /// The functions in which it showed, or 0 for no edge.
    old: u64,
    new: u64,
}

pub fn compare(ledger: &mut Ledger) {
    if !ledger.both_ran(|stages| stages.interact, "edits and interactions") {
        return;
    }
    if !ledger.have_one_method() {
        return ledger.note(
            "Interactions were not compared, and edits only where a pass now changes other functions: one map \
             is from passmap 0.1.0 or was made without the probe, and so classified them differently. Make that map \
             again; `--accept` renews a baseline."
                .to_owned(),
        );
    }
    let (old, new) = (edges(ledger.old.map), edges(ledger.new.map));
    let shifts = shifts(ledger, &old, &new);
    let suspicion = suspicion(ledger, &shifts);
    let mut groups = BTreeMap::<_, Vec<&Shift>>::new();
    for shift in &shifts {
        let culprit = if suspicion[shift.to] > suspicion[shift.from] { shift.to } else { shift.from };
        let verdict = judge(ledger, shift, if shift.new < shift.old { &new } else { &old });
        groups.entry((culprit, verdict)).or_default().push(shift);
    }
    for ((culprit, verdict), mut shifts) in groups {
        shifts.sort_by_key(|shift| std::cmp::Reverse(shift.old.abs_diff(shift.new)));
        let pass = ledger.name(culprit);
        let summary = match shifts[..] {
            [shift] => sentence(ledger, shift),
            _ => {
                let more = count(shifts.len() as u64 - 1, "more change");
                format!("{}, and {more} in how `{pass}` interacts", sentence(ledger, shifts[0]))
            }
        };
        let detail = |shift: &&Shift| {
            let (map, edges) =
                if shift.new < shift.old { (ledger.old.map, &old) } else { (ledger.new.map, &new) };
            let witness = edges[&(shift.from, shift.to, shift.relation)].witness.as_deref();
            let evidence = Evidence::of_witness(map, witness, shift.new < shift.old);
            let text =
                format!("{}: {} → {}", sentence(ledger, shift), shift.old, count(shift.new, "function"));
            Detail { weight: shift.old.abs_diff(shift.new) as f64, text, evidence }
        };
        let details = shifts.iter().map(detail).collect();
        ledger.add(verdict, Category::Interaction, Some(pass), summary, details);
    }
}

fn edges(map: &Map) -> Edges<'_> {
    map.interactions
        .iter()
        .map(|edge| ((edge.from.as_str(), edge.to.as_str(), edge.relation), edge))
        .collect()
}

fn shifts<'a>(ledger: &Ledger<'a>, old: &Edges<'a>, new: &Edges<'a>) -> Vec<Shift<'a>> {
    // A pass that has begun or ceased to crash gains or loses edges for that reason alone.
    let (before, after) = (ledger.old.map, ledger.new.map);
    let failures = failures::unmatched(after, before).into_iter().chain(failures::unmatched(before, after));
    let crashes = failures.filter(|failure| failure.kind != crate::model::FailureKind::Miscompile);
    let failing: BTreeSet<_> = crashes.filter_map(|failure| failure.pass.as_deref()).collect();
    let is_comparable = |id| ledger.old.is_studied(id) && ledger.new.is_studied(id) && !failing.contains(id);
    let strength = |edges: &Edges, key: &Key| edges.get(key).map_or(0, |edge| edge.functions.max(1));
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    keys.into_iter()
        .filter(|(from, to, _)| is_comparable(from) && is_comparable(to))
        .filter(|(from, to, _)| ledger.covers(ledger.name(from)) || ledger.covers(ledger.name(to)))
        .map(|key| Shift {
            from: key.0,
            to: key.1,
            relation: key.2,
            old: strength(old, key),
            new: strength(new, key),
        })
        .filter(|shift| {
            let (low, high) = (shift.old.min(shift.new), shift.old.max(shift.new));
            low == 0
                || (shift.relation != Relation::IndependentOf && high >= 2 * low && high - low >= LEAST_SHIFT)
        })
        .collect()
}

/// For each end: whether its own edits moved, whether the report covers it, and its changed edges.
fn suspicion<'a>(ledger: &Ledger<'a>, shifts: &[Shift<'a>]) -> BTreeMap<&'a str, (bool, bool, usize)> {
    let mut suspicion = BTreeMap::new();
    for id in shifts.iter().flat_map(|shift| [shift.from, shift.to]) {
        let first = || (edits::moved(ledger, ledger.new.passes[id]) > 0, ledger.covers(ledger.name(id)), 0);
        suspicion.entry(id).or_insert_with(first).2 += 1;
    }
    suspicion
}

/// `weaker` holds the edges of the map in which this one is weaker or absent.
fn judge(ledger: &Ledger, shift: &Shift, weaker: &Edges) -> Verdict {
    let growth = shift.new as f64 - shift.old as f64;
    let interact = || {
        Relation::ALL.iter().any(|&it| {
            weaker.contains_key(&(shift.from, shift.to, it))
                || weaker.contains_key(&(shift.to, shift.from, it))
        })
    };
    let loss = match shift.relation {
        Relation::Enables => -growth,
        Relation::Blocks | Relation::Conflicts => growth,
        // Two passes also cease to be independent by no longer changing the same functions.
        Relation::IndependentOf if interact() => -growth,
        _ => return Verdict::Change,
    };
    let limit = |id| ledger.limit(Measure::Interactions, Some(ledger.new.passes[id].name.as_str()), None);
    Verdict::of(loss, limit(shift.from).max(limit(shift.to)), Measure::Interactions)
}

fn sentence<'a>(ledger: &Ledger<'a>, shift: &Shift<'a>) -> String {
    let (from, to) = (ledger.name(shift.from), ledger.name(shift.to));
    let (when, how) = match (shift.old, shift.new) {
        (0, _) => ("now ", ""),
        (_, 0) => ("no longer ", ""),
        (old, new) if new > old => ("", " more often"),
        _ => ("", " less often"),
    };
    match shift.relation {
        Relation::Conflicts => format!("`{from}` {when}conflicts with `{to}`{how}"),
        Relation::OrderMatters => format!("The order of `{from}` and `{to}` {when}matters{how}"),
        Relation::IndependentOf => format!("`{from}` is {when}independent of `{to}`"),
        relation => format!("`{from}` {when}{} `{to}`{how}", relation.name()),
    }
}
