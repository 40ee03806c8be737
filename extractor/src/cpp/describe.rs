//! A line of prose for a pass, from the comments that its authors wrote.

use super::index::{ClassId, Index};

const MAX_LENGTH: usize = 240;

/// The first sentence of the comment above a class.
pub(super) fn doc_comment(index: &Index, class: ClassId) -> Option<String> {
    let file = index.file(class.file);
    let line = file.tokens.line(index.class(class).at) as usize;
    let above: Vec<&str> = file.source.text.lines().take(line - 1).collect();
    let mut lines: Vec<&str> = above.iter().rev().map_while(|line| line.trim().strip_prefix("///")).collect();
    lines.reverse();
    let words =
        lines.iter().take_while(|line| !line.trim().is_empty()).flat_map(|line| line.split_whitespace());
    let text = words.filter(|word| !word.starts_with('\\')).collect::<Vec<_>>().join(" ");
    let sentence = text.split(". ").next()?.trim_end_matches('.');
    (1..MAX_LENGTH).contains(&sentence.len()).then(|| sentence.to_owned())
}

/// The title in the banner that opens LLVM's files: `//===- LICM.cpp - Title ---===//`.
pub(super) fn banner(text: &str) -> Option<String> {
    let line = text.lines().next()?.strip_prefix("//===")?;
    let line = line.split("-*-").next()?.trim_matches(['-', '=', '/', ' ', '*']);
    let (_, title) = line.split_once("- ")?;
    Some(title.trim().to_owned())
}
