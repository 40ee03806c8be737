//! Draws the diffs of a witness, cut to what a reader needs.

use std::collections::BTreeMap;
use std::sync::Arc;

use passmap_differ::{Diff, Edit, FunctionDiff, Mark, Row, explain, rows_showing};
use passmap_ir::{Module, Symbol, SymbolKind};
use passmap_map::model;
use serde::{Deserialize, Serialize};

use super::tally::kinds_of;

const CONTEXT: usize = 2;
const MOST_ROWS: usize = 60;
const LONGEST_LINE: usize = 200;

/// A side-by-side diff: each row is a mark, the left line and the right line. A row with the mark `!` is a
/// note on the row above it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct View {
    pub title: String,
    pub distance: u64,
    pub kinds: BTreeMap<String, u64>,
    pub rows: Vec<(char, String, String)>,
    pub omitted: u64,
}

impl View {
    pub(crate) fn saved(self) -> model::View {
        let rows =
            self.rows.into_iter().map(|(mark, left, right)| model::ViewRow(mark, left, right)).collect();
        model::View {
            title: self.title,
            distance: self.distance,
            edit_kinds: self.kinds,
            rows,
            omitted: self.omitted,
        }
    }
}

/// The edits that a witness is about, and what to say of them.
pub struct Noted {
    /// Empty where the edit is the adding or removing of the function.
    pub edits: Vec<Edit>,
    pub note: String,
}

/// One function, as `passmap diff --function` sees it: one that has lost its body is still there.
pub fn of_function(
    title: String,
    ends: [&Module; 2],
    compare: fn(&Symbol, &Symbol) -> FunctionDiff,
    name: &str,
    noted: Option<&Noted>,
) -> View {
    let is_named = |symbol: &&Symbol| symbol.kind() == SymbolKind::Function && symbol.name() == name;
    let versions = ends.map(|module| module.symbols().iter().map(Arc::as_ref).find(is_named));
    let mut view = View { title, ..View::default() };
    let note = noted.map(|noted| noted.note.as_str());
    match versions {
        [Some(before), Some(after)] if before.fingerprint() != after.fingerprint() => {
            let edits = compare(before, after);
            view.distance = edits.distance() as u64;
            view.kinds = kinds_of(&explain(before, after, &edits));
            let wanted = noted.map(|noted| &noted.edits[..]).filter(|edits| !edits.is_empty());
            let wanted = wanted.or(noted.map(|_| &[Edit::Header][..])).unwrap_or_default();
            let rows = rows_showing([before, after], &edits, wanted, CONTEXT, MOST_ROWS);
            // The edits may come from another matching of the two, by which an unchanged line has changed.
            let has_changed_row = rows.iter().any(|(row, is_noted)| *is_noted && row.mark != Mark::Same);
            let is_shown = |row: &Row| row.mark != Mark::Same || !has_changed_row;
            fill(
                &mut view,
                rows.iter().map(|(row, is_noted)| (row, note.filter(|_| *is_noted && is_shown(row)))),
                MOST_ROWS,
            );
        }
        [Some(only), None] | [None, Some(only)] => {
            let header = clip(&only.header_text(&mut |_| None));
            view.distance = 1;
            view.rows.push(match versions[0] {
                Some(_) => (Mark::Deleted.symbol(), header, String::new()),
                None => (Mark::Inserted.symbol(), String::new(), header),
            });
            view.rows.extend(note.map(note_row));
        }
        _ => {}
    }
    view
}

/// All the edits of a module: those of one function, then of what it refers to, then the rest.
pub fn of_module(title: String, before: &Module, edits: &Diff, name: &str) -> View {
    let used = before.function(name).map(|function| before.referenced_by(function)).unwrap_or_default();
    let mut symbols = Vec::from_iter(&edits.symbols);
    symbols.sort_by_key(|edited| {
        let symbol = edited.symbol().name();
        (symbol != name, used.iter().all(|used| used.name() != symbol))
    });
    let rows: Vec<Row> = symbols.into_iter().flat_map(|edited| edited.rows(CONTEXT)).collect();
    let (distance, kinds) = (edits.distance() as u64, kinds_of(&edits.explain()));
    let mut view = View { title, distance, kinds, ..View::default() };
    fill(&mut view, rows.iter().map(|row| (row, None)), MOST_ROWS);
    view
}

/// The first of some rows, with no title.
pub fn of_rows(rows: &[Row], most: usize) -> model::View {
    let mut view = View::default();
    fill(&mut view, rows.iter().map(|row| (row, None)), most);
    view.saved()
}

fn fill<'a>(view: &mut View, rows: impl ExactSizeIterator<Item = (&'a Row, Option<&'a str>)>, most: usize) {
    view.omitted = rows.len().saturating_sub(most) as u64;
    for (row, note) in rows.take(most) {
        let right = if row.mark == Mark::Same && row.left == row.right { "" } else { &row.right };
        view.rows.push((row.mark.symbol(), clip(&row.left), clip(right)));
        view.rows.extend(note.map(note_row));
    }
}

fn note_row(note: &str) -> (char, String, String) {
    ('!', note.to_owned(), String::new())
}

fn clip(line: &str) -> String {
    match line.char_indices().nth(LONGEST_LINE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    }
}
