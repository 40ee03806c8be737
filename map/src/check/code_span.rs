//! Names in a report's sentences, which mark them as CommonMark marks code.

/// The name between more backticks than it has in a row.
pub(super) fn code(name: &str) -> String {
    let longest = name.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest + 1);
    // A reader takes one space off each end, if both have one.
    let is_padded = name.starts_with(['`', ' ']) || name.ends_with(['`', ' ']);
    let space = if is_padded { " " } else { "" };
    format!("{fence}{space}{name}{space}{fence}")
}

/// The length of the span that `text` starts with, or else that of its leading backticks as the error.
pub(super) fn span_length(text: &str) -> Result<usize, usize> {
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
