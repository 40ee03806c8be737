//! Why a text is not IR, and where.

use crate::lexer::line_starts;

/// Displays as `LINE:COLUMN: MESSAGE`, ready to follow a file name and a colon.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct ParseError {
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    pub message: String,
}

impl ParseError {
    #[cold]
    pub(crate) fn at(text: &str, offset: u32, message: impl Into<String>) -> Self {
        let before = &text.as_bytes()[..text.len().min(offset as usize)];
        let before = before.strip_prefix("\u{feff}".as_bytes()).unwrap_or(before);
        let (line, line_start) = (2..).zip(line_starts(before)).last().unwrap_or((1, 0));
        Self {
            line,
            column: String::from_utf8_lossy(&before[line_start..]).chars().count() + 1,
            message: message.into(),
        }
    }
}

/// Quotes a piece of the input for a message, cut short and without control characters.
pub(crate) fn quote(text: &str) -> String {
    let mut shown: String = text.chars().take(60).map(|c| if c.is_control() { '?' } else { c }).collect();
    if text.chars().nth(60).is_some() {
        shown.push_str("...");
    }
    format!("`{shown}`")
}
