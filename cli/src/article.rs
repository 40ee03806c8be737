//! Articles for the terminal.

use anstyle::{AnsiColor, Style};
use passmap_differ::{Mark, Row, changed_tokens, render_rows};
use passmap_map::model::{View, ViewRow};
use passmap_reports::{Article, Block};

use crate::output::{printable, printable_lines};
use crate::table::table;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const WARNING: Style = AnsiColor::Yellow.on_default();

/// With `is_unfolded`, it has what a page shows on a click.
pub fn render(article: &Article, is_unfolded: bool) -> String {
    format!("{BOLD}{}{BOLD:#}\n{}", printable(&article.title), render_blocks(&article.blocks, is_unfolded))
}

pub fn render_blocks(blocks: &[Block], is_unfolded: bool) -> String {
    let mut out = String::new();
    if write(&mut out, blocks, is_unfolded) {
        out += &format!("{DIM}--all also shows the other rows, diffs and commands.{DIM:#}\n");
    }
    out
}

/// Says whether it left something out.
fn write(out: &mut String, blocks: &[Block], is_unfolded: bool) -> bool {
    let (plain, mut is_cut) = (|text: &str| printable(&text.replace('`', "")), false);
    for block in blocks {
        let lines = match block {
            Block::Section(title) | Block::Heading(title) => vec![format!("{BOLD}{}{BOLD:#}", plain(title))],
            Block::Sentence(sentence) => vec![plain(sentence)],
            Block::Warning(sentence) => vec![format!("{WARNING}{}{WARNING:#}", plain(sentence))],
            Block::List(items) => items.iter().map(|item| format!("   {}", printable(item))).collect(),
            Block::Table(headings, rows) => {
                table(headings, rows.iter().map(|row| row.iter().map(|cell| plain(cell)).collect()))
            }
            Block::Commands(commands) => {
                commands.iter().map(|it| format!("   {DIM}{}{DIM:#}", printable(it))).collect()
            }
            Block::Ir(text) => vec![printable_lines(text)],
            Block::Diff(view) => diff(view).lines().map(|line| format!("   {line}")).collect(),
            Block::Folded(summary, inside) => {
                out.extend(is_unfolded.then(|| format!("\n{BOLD}{}{BOLD:#}\n", plain(summary))));
                is_cut |= !is_unfolded || write(out, inside, true);
                continue;
            }
        };
        out.extend((!matches!(block, Block::List(_))).then_some('\n'));
        out.extend(lines.iter().flat_map(|line| [line, "\n"]));
    }
    is_cut
}

fn diff(view: &View) -> String {
    let marks = [Mark::Same, Mark::Deleted, Mark::Inserted, Mark::Modified, Mark::MovedFrom, Mark::MovedTo];
    let row = |ViewRow(symbol, left, right): &ViewRow| {
        let mark = marks.into_iter().find(|mark| mark.symbol() == *symbol).unwrap_or(Mark::Skipped);
        let right = if right.is_empty() { left } else { right };
        let changes = if mark == Mark::Modified { changed_tokens(left, right) } else { Default::default() };
        Row { mark, left: left.clone(), right: right.clone(), changes }
    };
    let more =
        (view.omitted > 0).then(|| ViewRow('.', format!("{} more lines", view.omitted), String::new()));
    render_rows(&Vec::from_iter(view.rows.iter().chain(&more).map(row)), true)
}
