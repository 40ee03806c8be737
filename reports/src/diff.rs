//! A saved side-by-side diff as the page's script draws it, with the changed tokens marked.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use passmap_differ::{Change, changed_tokens};
use passmap_map::model::{View, ViewRow};
use serde::Serialize;

use crate::text::{count, grouped};

/// The report shares rows between diffs, so there `R` is an index.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Diff<R> {
    title: String,
    summary: String,
    rows: Vec<R>,
    omitted: u64,
}

/// A mark, and each side as stretches that are in turn unchanged and changed. An empty right side of an
/// unchanged row repeats the left.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct DiffRow(char, Vec<String>, Vec<String>);

impl<R> Diff<R> {
    pub fn of(view: &View, keep: impl FnMut(DiffRow) -> R) -> Self {
        let kinds = edit_kinds(&view.edit_kinds)
            .into_iter()
            .map(|(kind, edits)| format!("{} {kind}", grouped(edits)));
        let (edits, kinds) = (count(view.distance, "edit"), Vec::from_iter(kinds).join(", "));
        let renamed = renamed(&view.rows);
        Self {
            title: view.title.clone(),
            summary: if kinds.is_empty() { edits } else { format!("{edits}: {kinds}") },
            rows: view.rows.iter().map(|row| DiffRow::of(row, &renamed)).map(keep).collect(),
            omitted: view.omitted,
        }
    }
}

/// Kinds of edit in a reader's words, the most frequent first.
pub fn edit_kinds(kinds: &BTreeMap<String, u64>) -> Vec<(&str, u64)> {
    // A phrase of one word, such as `folded`, says less than its name, `branch-folded`.
    let phrase = |name: &str| {
        let change = Change::ALL.iter().find(|change| change.name() == name)?;
        Some(change.phrase()).filter(|phrase| phrase.contains(' '))
    };
    let mut kinds: Vec<(&str, u64)> =
        kinds.iter().map(|(name, &edits)| (phrase(name).unwrap_or(name.as_str()), edits)).collect();
    kinds.sort_by_key(|&(_, edits)| Reverse(edits));
    kinds
}

impl DiffRow {
    /// About what its JSON takes.
    pub fn bytes(&self) -> usize {
        12 + self.1.iter().chain(&self.2).map(|stretch| stretch.len() + 3).sum::<usize>()
    }

    fn of(ViewRow(mark, left, right): &ViewRow, renamed: &BTreeSet<(&str, &str)>) -> Self {
        let [mut removed, mut added] =
            if *mark == '~' { changed_tokens(left, right) } else { Default::default() };
        // Where a long line was cut short, the ends of the two sides differ for that reason alone.
        let ends = [last_run(left, &removed), last_run(right, &added)];
        if (left.ends_with('…') || right.ends_with('…')) && ends[0] < removed.len() && ends[1] < added.len()
        {
            removed.truncate(ends[0]);
            added.truncate(ends[1]);
        }
        let is_renaming = |old: &Range<usize>, new: &Range<usize>| {
            renamed.contains(&(
                left[old.clone()].trim_start_matches('%'),
                right[new.clone()].trim_start_matches('%'),
            ))
        };
        let mut at = 0;
        while at < removed.len() {
            match added.iter().position(|new| is_renaming(&removed[at], new)) {
                // Operands that swapped places are a change, though each is also renamed.
                Some(place) if place == at || removed.len() != added.len() => {
                    removed.remove(at);
                    added.remove(place);
                }
                _ => at += 1,
            }
        }
        Self(*mark, stretches(left, &removed), stretches(right, &added))
    }
}

/// The first of the changes that run on to the end of the line, with only spaces between them.
fn last_run(line: &str, changes: &[Range<usize>]) -> usize {
    let mut end = line.len();
    let goes_on = |change: &&Range<usize>| {
        line[change.end..std::mem::replace(&mut end, change.start)].trim().is_empty()
    };
    changes.len() - changes.iter().rev().take_while(goes_on).count()
}

/// The names that one value or block has on the two sides, without `%`. LLVM numbers values afresh
/// after each pass, and that is no change.
fn renamed(rows: &[ViewRow]) -> BTreeSet<(&str, &str)> {
    let mut pairs = BTreeSet::new();
    for ViewRow(mark, left, right) in
        rows.iter().filter(|row| matches!(row.0, ' ' | '~') && !row.2.is_empty())
    {
        pairs.extend(defined(left).zip(defined(right)));
        if *mark == ' ' {
            pairs.extend(locals(left).zip(locals(right)));
        }
    }
    pairs
}

fn defined(line: &str) -> Option<&str> {
    let first = line.split_whitespace().next()?;
    first.strip_prefix('%').or(first.strip_suffix(':'))
}

fn locals(line: &str) -> impl Iterator<Item = &str> {
    line.split('%').skip(1).filter_map(|rest| rest.split([' ', ',', ')', ']']).next())
}

/// The line cut at both ends of each change.
fn stretches(line: &str, changes: &[Range<usize>]) -> Vec<String> {
    let inner = changes.iter().flat_map(|change| [change.start, change.end]);
    let mut cuts: Vec<_> = [0].into_iter().chain(inner).collect();
    if cuts.last() != Some(&line.len()) {
        cuts.push(line.len());
    }
    cuts.windows(2).map(|pair| line[pair[0]..pair[1]].to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The marked tokens of a modified line that follows `%6` becoming `%5` and `%3` becoming `%2`.
    fn marked(left: &str, right: &str) -> [String; 2] {
        let context = ViewRow(' ', "%6 = shl i32 %3, 7".into(), "%5 = shl i32 %2, 7".into());
        let view = View { rows: vec![context, ViewRow('~', left.into(), right.into())], ..View::default() };
        let DiffRow(_, left, right) = Diff::of(&view, |row| row).rows.remove(1);
        [left, right].map(|side| side.into_iter().skip(1).step_by(2).collect())
    }

    #[test]
    fn a_new_number_is_no_change() {
        assert_eq!(marked("%9 = or i32 %4, %6", "%8 = or i32 %1, %5"), ["%4", "%1"]);
    }

    #[test]
    fn the_cut_end_of_a_long_line_is_no_change() {
        let (left, right) =
            (r#"declare void @f() "a"="b,c" "d"="e""#, r#"declare void @f() nounwind "a"="b,…"#);
        assert_eq!(marked(left, right), ["", "nounwind"]);
    }

    #[test]
    fn swapped_operands_are_a_change() {
        assert_eq!(marked("%9 = sub i32 %3, %6", "%8 = sub i32 %5, %2"), ["%3%6", "%5%2"]);
    }
}
