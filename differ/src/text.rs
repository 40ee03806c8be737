//! Draws diffs as text for a terminal.

use std::ops::Range;

use passmap_ir::Function;

use crate::function::FunctionDiff;
use crate::view::{Form, Mark, Row, rows_for};

#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// Unchanged lines to show around each change.
    pub context: usize,
    /// Whether to use ANSI colours.
    pub colour: bool,
}

impl Default for Style {
    fn default() -> Self {
        Self { context: 3, colour: false }
    }
}

pub fn render_function(before: &Function, after: &Function, diff: &FunctionDiff, style: Style) -> String {
    let form = if style.colour { Form::Full } else { Form::Plain };
    render_rows(&rows_for(form, before, after, diff, style.context), style.colour)
}

/// One line for each row, after its mark. A modified row is two lines, marked `~-` and `~+`.
pub fn render_rows(rows: &[Row], colour: bool) -> String {
    let mut out = String::with_capacity(rows.len() * 64);
    for row in rows {
        let mut line = |mark, code, text: &str, changes| {
            write_line(&mut out, mark, colour.then_some(code), text, changes)
        };
        match row.mark {
            Mark::Same => line("  ", "", &row.right, &[]),
            Mark::Deleted => line("- ", RED, &row.left, &[]),
            Mark::Inserted => line("+ ", GREEN, &row.right, &[]),
            Mark::MovedFrom => line("< ", MAGENTA, &row.left, &[]),
            Mark::MovedTo => line("> ", CYAN, &row.right, &[]),
            Mark::Skipped => line("  ", DIM, &format!("  ... {}", row.left), &[]),
            Mark::Modified => {
                line("~-", RED, &row.left, &row.changes[0]);
                line("~+", GREEN, &row.right, &row.changes[1]);
            }
        }
    }
    out
}

const RED: &str = "\x1b[31m";
const GREEN: &str = "\x1b[32m";
const MAGENTA: &str = "\x1b[35m";
const CYAN: &str = "\x1b[36m";
const DIM: &str = "\x1b[2m";
const REVERSE: (&str, &str) = ("\x1b[7m", "\x1b[27m");
const RESET: &str = "\x1b[0m";

fn write_line(out: &mut String, mark: &str, colour: Option<&str>, text: &str, changes: &[Range<usize>]) {
    let colour = colour.filter(|code| !code.is_empty());
    out.extend([colour.unwrap_or_default(), mark, " "]);
    let mut copied = 0;
    for change in changes.iter().filter(|_| colour.is_some()) {
        write_safely(out, &text[copied..change.start]);
        out.push_str(REVERSE.0);
        write_safely(out, &text[change.clone()]);
        out.push_str(REVERSE.1);
        copied = change.end;
    }
    write_safely(out, &text[copied..]);
    out.extend([colour.map_or("", |_| RESET), "\n"]);
}

/// A string in the IR may hold raw control characters, which a terminal would obey.
fn write_safely(out: &mut String, text: &str) {
    if text.bytes().fold(true, |is_plain, byte| is_plain & (b' '..=b'~').contains(&byte)) {
        return out.push_str(text);
    }
    for character in text.chars() {
        match character {
            '\t' => out.push(' '),
            _ if character.is_control() => out.push_str(&format!("\\{:02X}", u32::from(character))),
            _ => out.push(character),
        }
    }
}
