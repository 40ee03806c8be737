//! The page of `passmap diff`: each changed symbol side by side. It needs no script, so it can be
//! searched, printed and attached anywhere.

use std::ops::Range;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use passmap_differ::{Diff, Mark, Row, SymbolDiff};
use passmap_support::words::grouped;

/// Two files and their diff.
pub struct FileDiff<'a> {
    pub before: &'a str,
    pub after: &'a str,
    pub diff: &'a Diff,
}

/// `context` is the number of unchanged lines around each change.
pub fn diff_page(files: &[FileDiff], context: usize) -> String {
    let distance: usize = files.iter().map(|file| file.diff.distance()).sum();
    let title = match files {
        [file] => format!("{} \u{2192} {}", file.before, file.after),
        _ => format!("{} files differ", files.len()),
    };
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(include_str!("side_by_side.css"))) }
            }
            body {
                h1 { (title) }
                p { @if distance == 0 { "Equivalent." } @else { "Distance " (grouped(distance as u64)) "." } }
                @for (number, file) in files.iter().enumerate() {
                    @if files.len() > 1 { h2 { (file.before) " \u{2192} " (file.after) } }
                    (file_section(file, number, context))
                }
            }
        }
    };
    page.into_string() + "\n"
}

fn file_section(file: &FileDiff, number: usize, context: usize) -> Markup {
    let symbols =
        || file.diff.symbols.iter().enumerate().map(|(index, symbol)| (format!("s{number}-{index}"), symbol));
    html! {
        @if file.diff.symbols.len() > 1 {
            p.note { (file.diff.explain()) }
            nav aria-label="Changed symbols" {
                @for (anchor, symbol) in symbols() {
                    a href={ "#" (anchor) } { (symbol.symbol().spelling()) " " span.note { (symbol.distance()) } }
                }
            }
        }
        @for [old, new] in file.diff.renames() {
            p { "Renamed " code { (old.spelling()) } " to " code { (new.spelling()) } "." }
        }
        @for (anchor, symbol) in symbols() { (symbol_section(symbol, &anchor, context)) }
    }
}

fn symbol_section(symbol: &SymbolDiff, anchor: &str, context: usize) -> Markup {
    html! {
        details open id=(anchor) {
            summary {
                code { (symbol.symbol().spelling()) } " " (symbol.summary())
                @if let SymbolDiff::Changed { .. } = symbol { " " span.note { (symbol.explain()) } }
            }
            table {
                colgroup { col.sign; col; col; }
                @for row in symbol.rows(context) { (table_row(&row)) }
            }
        }
    }
}

fn table_row(row: &Row) -> Markup {
    let (meaning, left, right) = match row.mark {
        Mark::Skipped => return html! { tr.skipped { td {} td colspan="2" { (row.left) } } },
        Mark::Same => (None, None, None),
        Mark::Deleted => (Some("deleted"), Some("old"), None),
        Mark::Inserted => (Some("inserted"), None, Some("new")),
        Mark::Modified => (Some("modified"), Some("old"), Some("new")),
        Mark::MovedFrom => (Some("moved from here"), Some("moved"), None),
        Mark::MovedTo => (Some("moved to here"), None, Some("moved")),
    };
    html! {
        tr {
            td title=[meaning] { (row.mark.symbol()) }
            td class=[left] { (marked(&row.left, &row.changes[0])) }
            td class=[right] { (marked(&row.right, &row.changes[1])) }
        }
    }
}

fn marked(line: &str, changes: &[Range<usize>]) -> Markup {
    let gap_starts = std::iter::once(0).chain(changes.iter().map(|change| change.end));
    html! {
        @for (start, change) in gap_starts.zip(changes) { (line[start..change.start]) mark { (line[change.clone()]) } }
        (line[changes.last().map_or(0, |change| change.end)..])
    }
}
