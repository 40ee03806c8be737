//! Users' text in sentences that mark code as CommonMark does, and in Markdown.

use crate::words::printable;

/// The name between more backticks than it has in a row.
pub fn code(name: &str) -> String {
    let longest = name.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest + 1);
    // A reader takes one space off each end, if both have one.
    let is_padded = name.starts_with(['`', ' ']) || name.ends_with(['`', ' ']);
    let space = if is_padded { " " } else { "" };
    format!("{fence}{space}{name}{space}{fence}")
}

/// Keeps spans of code, and makes all else plain text: no markup, link or mention.
pub fn line(text: &str) -> String {
    let text = printable(text);
    let (mut rest, mut out) = (text.as_str(), String::new());
    while let Some(character) = rest.chars().next() {
        let mut length = character.len_utf8();
        match character {
            '`' => {
                let span = span_length(rest);
                length = span.unwrap_or_else(|backticks| backticks);
                out += &if span.is_ok() { rest[..length].to_owned() } else { "\\`".repeat(length) };
            }
            '\\' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '|' | '~' | '#' | '!' | '$' => {
                out.extend(['\\', character])
            }
            '@' => out.push_str("@\u{200b}"),
            _ => out.push(character),
        }
        rest = &rest[length..];
    }
    out
}

/// A fenced block, which nothing in the text can end.
pub fn block(language: &str, text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

/// The length of the span that `text` starts with, or else that of its leading backticks as the error.
fn span_length(text: &str) -> Result<usize, usize> {
    let run = |from: usize| text[from..].bytes().take_while(|&byte| byte == b'`').count();
    let fence = run(0);
    let mut at = fence;
    while let Some(gap) = text[at..].find('`') {
        let length = run(at + gap);
        at += gap + length;
        if length == fence {
            return Ok(at);
        }
    }
    Err(fence)
}
