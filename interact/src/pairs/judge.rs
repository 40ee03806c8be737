//! Classifies the versions of one function, once for each distinct set of versions.

use std::hash::Hash;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use passmap_differ::{
    Contribution, Difference, Edit, FunctionDiff, Precision, Square, conflicts, diff_functions,
    diff_recorded_functions, differences,
};
use passmap_ir::{Function, Record};
use rustc_hash::FxHashMap;

use super::overlay::{fingerprint, is_same};
use super::tally::Relation;

/// `None` where the function is not defined.
pub type Version<'a> = Option<&'a Function>;

/// A function before and after a second pass, without a first pass and after it.
#[derive(Clone, Copy)]
pub struct Corners<'a> {
    pub base: Version<'a>,
    pub after_second: Version<'a>,
    pub after_first: Version<'a>,
    pub after_both: Version<'a>,
    /// After the two in the other order; `None` also if that failed.
    pub swapped: Version<'a>,
}

/// The base, and the versions that one pass alone makes of it, must outlive the judge: their diffs are
/// kept by address, as a diff fits only the very functions that it was made of.
#[derive(Default)]
pub struct Judge {
    diffs: Memo<[usize; 2], Arc<FunctionDiff>>,
    matched_diffs: Memo<[usize; 2], Arc<FunctionDiff>>,
    contributions: Memo<[u128; 5], Contribution>,
    conflicts: Memo<[u128; 3], usize>,
    distances: Memo<[u128; 2], usize>,
    was_coarse: AtomicBool,
}

impl Judge {
    /// Whether a verdict so far rests on a diff for which the matcher ran out of its budget.
    pub fn was_coarse(&self) -> bool {
        self.was_coarse.load(Ordering::Relaxed)
    }

    pub fn contribution(&self, corners: Corners) -> Contribution {
        let Corners { base, after_second, after_first, after_both, swapped } = corners;
        let is_idle = is_same(base, after_second) && is_same(after_first, after_both);
        if is_idle || (is_same(base, after_first) && is_same(after_second, after_both)) {
            return Contribution::default();
        }
        if [base, after_second, after_first, after_both].iter().any(Option::is_none) {
            return self.contribution_to_existence(corners);
        }
        let key = [
            identity(base),
            identity(after_second),
            identity(after_first),
            identity(after_both),
            fingerprint(swapped),
        ];
        self.contributions.get_or(key, || Contribution::of(&self.differences(corners).unwrap_or_default()))
    }

    /// The edits that make a contribution; `None` where a pass adds or removes the function.
    pub fn differences(&self, corners: Corners) -> Option<Vec<(Difference, Edit)>> {
        let (base, after_second) = (corners.base?, corners.after_second?);
        let (after_first, after_both) = (corners.after_first?, corners.after_both?);
        let second_after_first = &diff_recorded_functions(after_first, after_both);
        if matches!(second_after_first.precision, Precision::Coarse { .. }) {
            self.was_coarse.store(true, Ordering::Relaxed);
        }
        let (first, second) = (&self.diff(base, after_first), &self.diff(base, after_second));
        let square =
            Square { base, after_first, after_second, after_both, first, second, second_after_first };
        Some(differences(&square, corners.swapped))
    }

    /// The size of the conflicts between two changes to a function.
    pub fn conflicts(&self, base: Version, left: Version, right: Version) -> usize {
        match (base, left, right) {
            _ if is_same(left, right) || is_same(base, left) || is_same(base, right) => 0,
            (Some(base), Some(left), Some(right)) => {
                self.conflicts.get_or([base, left, right].map(Some).map(identity), || {
                    let size = |diff: &dyn Fn(&Function) -> Arc<FunctionDiff>| {
                        conflicts(base, (left, &diff(left)), (right, &diff(right))).size
                    };
                    let recorded = size(&|changed| self.diff(base, changed));
                    // Which of two merged blocks LLVM keeps is arbitrary, and can make a conflict where the fewest edits have none.
                    let is_arbitrary = recorded > 0
                        && base.record().is_some()
                        && size(&|changed| self.matched_diff(base, changed)) == 0;
                    if is_arbitrary { 0 } else { recorded }
                })
            }
            // One removes the function that the other edits.
            (Some(_), edited, None) | (Some(_), None, edited) => self.distance(base, edited),
            _ => 1,
        }
    }

    /// Adding or removing a function is one edit.
    pub fn distance(&self, one: Version, other: Version) -> usize {
        match (one, other) {
            _ if is_same(one, other) => 0,
            (Some(a), Some(b)) => {
                let key = unordered(fingerprint(one), fingerprint(other));
                self.distances.get_or(key, || diff_functions(a, b).distance())
            }
            _ => 1,
        }
    }

    /// Where a pass adds or removes the function.
    fn contribution_to_existence(&self, corners: Corners) -> Contribution {
        let Corners { base, after_second, after_first, after_both, .. } = corners;
        let none = Contribution::default();
        match [base, after_first, after_second, after_both].map(|version| version.is_some()) {
            [true, false, _, _] => Contribution { subsumed: self.distance(base, after_second), ..none },
            [false, true, _, false] => Contribution { undone: 1, ..none },
            [false, true, true, true] => Contribution { subsumed: 1, ..none },
            [false, true, false, true] => {
                Contribution { enabled: self.distance(after_first, after_both), ..none }
            }
            [_, _, alone, after] if alone == after => none,
            [there, _, alone, _] if there == alone => Contribution { enabled: 1, ..none },
            _ => Contribution { blocked: 1, ..none },
        }
    }

    /// As `passmap conflicts` would make it, with no record.
    fn matched_diff(&self, base: &Function, changed: &Function) -> Arc<FunctionDiff> {
        let key = [base, changed].map(|function| std::ptr::from_ref(function).addr());
        self.matched_diffs.get_or(key, || Arc::new(diff_functions(base, changed)))
    }

    fn diff(&self, base: &Function, changed: &Function) -> Arc<FunctionDiff> {
        let key = [base, changed].map(|function| std::ptr::from_ref(function).addr());
        self.diffs.get_or(key, || Arc::new(diff_recorded_functions(base, changed)))
    }
}

/// The edits of a contribution that make `relation`.
pub fn share(contribution: Contribution, relation: Relation) -> usize {
    match relation {
        Relation::Enables => contribution.enabled,
        Relation::Undoes => contribution.undone,
        Relation::Subsumes => contribution.subsumed,
        Relation::Blocks => contribution.blocked,
        Relation::Conflicts | Relation::OrderMatters | Relation::Meets => 0,
    }
}

/// Equivalent versions can have come about in different ways, and then their edits differ.
fn identity(version: Version) -> u128 {
    fingerprint(version) ^ u128::from(version.and_then(Function::record).map_or(0, Record::digest))
}

fn unordered(one: u128, other: u128) -> [u128; 2] {
    [one.min(other), one.max(other)]
}

struct Memo<K, V>(Mutex<FxHashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    /// The lock is not held while computing: two threads may then do the same work, but neither waits.
    fn get_or(&self, key: K, compute: impl FnOnce() -> V) -> V {
        let entries = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = entries().get(&key).cloned();
        known.unwrap_or_else(|| {
            let value = compute();
            entries().insert(key, value.clone());
            value
        })
    }
}
