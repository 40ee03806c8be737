//! Changes in each pass's own edits.
//!
//! A pass that makes fewer edits to a program has lost work that it used to do. More edits are not
//! better in themselves: the executed instructions say whether they are.

use std::collections::{BTreeMap, BTreeSet};

use passmap_support::markdown::code;
use passmap_support::words::{count, grouped};

use super::Category;
use super::ledger::{Detail, Indexed, Ledger, Verdict, percent, some_of};
use super::settings::Measure;
use crate::model::{Pass, Program};

/// The edits of one pass to one program, in the baseline and in the candidate.
struct Shift<'a> {
    program: &'a str,
    old: u64,
    new: u64,
    /// The functions that differ, the one that lost most first.
    functions: Vec<&'a str>,
}

pub fn compare(ledger: &mut Ledger) {
    for (old, new) in ledger.studied() {
        let name = new.name.as_str();
        let (lost, rest): (Vec<_>, Vec<_>) = shifts(ledger, new).into_iter().partition(|shift| {
            let loss = (shift.old as f64 - shift.new as f64) / shift.old.max(1) as f64;
            loss > ledger.limit(Measure::Edits, Some(name), Some(shift.program))
        });
        let kinds = if ledger.have_one_method() { kinds(old, new) } else { String::new() };
        if lost.is_empty() && rest.is_empty() && !kinds.is_empty() && !has_failed(ledger, new) {
            let details = vec![Detail::new(0.0, kinds.clone())];
            ledger.add(
                Verdict::Change,
                Category::Edits,
                Some(name),
                format!("`{name}` makes other edits"),
                details,
            );
        }
        for (verdict, shifts) in [(Verdict::Regression, lost), (Verdict::Change, rest)] {
            let mut details: Vec<_> = shifts.iter().map(detail).collect();
            let summary = summary(name, &shifts);
            if !shifts.is_empty() && !kinds.is_empty() {
                details.push(Detail::new(0.0, format!("over all programs: {kinds}")));
            }
            ledger.add(verdict, Category::Edits, Some(name), summary, details);
        }
        if let (Some(before), Some(now)) = (old.idempotent, new.idempotent)
            && before != now
        {
            let summary = format!("`{name}` is {} idempotent", if now { "now" } else { "no longer" });
            let text = format!("a second run changes {}", if now { "nothing" } else { "more" });
            ledger.add(Verdict::Change, Category::Edits, Some(name), summary, vec![Detail::new(0.0, text)]);
        }
    }
}

/// How many of its edits a pass has lost or gained.
pub fn moved(ledger: &Ledger, pass: &Pass) -> u64 {
    shifts(ledger, pass).iter().map(|shift| shift.old.abs_diff(shift.new).max(1)).sum()
}

fn shifts<'a>(ledger: &Ledger<'a>, pass: &Pass) -> Vec<Shift<'a>> {
    let shift = |(program, _): (&'a Program, &'a Program)| {
        let ((old, before), (new, after)) =
            (edits(&ledger.old, pass, program)?, edits(&ledger.new, pass, program)?);
        if !ledger.have_one_method() && before.keys().eq(after.keys()) {
            return None;
        }
        let gain = |name: &str| {
            i128::from(*after.get(name).unwrap_or(&0)) - i128::from(*before.get(name).unwrap_or(&0))
        };
        let names: BTreeSet<_> = before.keys().chain(after.keys()).map(String::as_str).collect();
        let mut functions: Vec<_> = names.into_iter().filter(|name| gain(name) != 0).collect();
        functions.sort_by_key(|name| if new < old { gain(name) } else { -gain(name).abs() });
        (old != new || !functions.is_empty()).then_some(Shift { program: &program.name, old, new, functions })
    };
    ledger.programs().into_iter().filter_map(shift).collect()
}

/// The total and the edits by function; `None` where the pass failed, which is a finding of its own.
fn edits<'a>(side: &Indexed<'a>, pass: &Pass, program: &Program) -> Option<(u64, &'a BTreeMap<String, u64>)> {
    static NONE: BTreeMap<String, u64> = BTreeMap::new();
    match side.effect(pass, program).and_then(|effect| Some((effect.distance?, &effect.functions))) {
        None if side
            .map
            .failures
            .iter()
            .any(|it| it.program == program.name && it.pass.as_ref().is_none_or(|id| *id == pass.id)) =>
        {
            None
        }
        None => Some((0, &NONE)),
        known => known,
    }
}

fn has_failed(ledger: &Ledger, pass: &Pass) -> bool {
    let mut failures = ledger.old.map.failures.iter().chain(&ledger.new.map.failures);
    failures.any(|failure| failure.pass.as_ref() == Some(&pass.id))
}

fn summary(pass: &str, shifts: &[Shift]) -> String {
    let (old, new): (u64, u64) =
        shifts.iter().fold((0, 0), |sum, shift| (sum.0 + shift.old, sum.1 + shift.new));
    let change = percent((new as f64 - old as f64) / old.max(1) as f64);
    let what = match new.cmp(&old) {
        std::cmp::Ordering::Less if new == 0 => format!("loses all of its {}", count(old, "edit")),
        std::cmp::Ordering::Less => format!("makes {change} fewer edits"),
        std::cmp::Ordering::Equal => "makes other edits".to_owned(),
        std::cmp::Ordering::Greater if old == 0 => format!("makes {}, up from none,", count(new, "edit")),
        std::cmp::Ordering::Greater => format!("makes {change} more edits"),
    };
    format!("`{pass}` {what} in {}", count(shifts.len() as u64, "program"))
}

fn detail(shift: &Shift) -> Detail {
    let place = if shift.functions.is_empty() {
        String::new()
    } else {
        format!(", in {}", some_of(shift.functions.iter().copied()))
    };
    let text =
        format!("{}: {} → {}{place}", code(shift.program), grouped(shift.old), count(shift.new, "edit"));
    Detail::new(shift.old.abs_diff(shift.new) as f64, text)
}

/// The kinds of edit whose numbers moved most, as `hoisted 120 → 80`.
fn kinds(old: &Pass, new: &Pass) -> String {
    let number = |pass: &Pass, kind: &str| pass.edit_kinds.get(kind).copied().unwrap_or(0);
    let all: BTreeSet<_> = old.edit_kinds.keys().chain(new.edit_kinds.keys()).collect();
    let mut moved: Vec<_> =
        all.into_iter().map(|kind| (kind, number(old, kind), number(new, kind))).collect();
    moved.retain(|(_, old, new)| old != new);
    moved.sort_by_key(|(_, old, new)| std::cmp::Reverse(old.abs_diff(*new)));
    let parts =
        moved.iter().take(3).map(|(kind, old, new)| format!("{kind} {} → {}", grouped(*old), grouped(*new)));
    parts.collect::<Vec<_>>().join(", ")
}
