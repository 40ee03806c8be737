//! Numbers and names as a review writes them.

use passmap_ir::demangled;
use passmap_support::markdown::code;
use passmap_support::words::grouped;

/// Rows of each short table.
pub(super) const ROWS: usize = 5;

const LONGEST_NAME: usize = 70;

pub(super) fn percent(ratio: f64) -> String {
    signed_percent(ratio - 1.0, 1)
}

/// What rounds to nothing has no sign.
pub(super) fn signed_percent(share: f64, digits: usize) -> String {
    let text = format!("{:+.digits$}%", 100.0 * share);
    if text.contains(|digit| ('1'..='9').contains(&digit)) { text } else { text[1..].to_owned() }
}

pub(super) fn signed(number: i64) -> String {
    format!("{}{}", ["-", "", "+"][(number.signum() + 1) as usize], grouped(number.unsigned_abs()))
}

pub(super) fn name(function: &str) -> String {
    code(&clipped(&demangled(function), LONGEST_NAME))
}

/// A lone file is named as its program is.
pub(super) fn module_name(program: &str, module: &str) -> String {
    let stem = |path: &str| std::path::Path::new(path).file_stem().map(ToOwned::to_owned);
    if stem(program) == stem(module) { program.to_owned() } else { format!("{program}: {module}") }
}

pub(super) fn clipped(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or(text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}
