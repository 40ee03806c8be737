//! Splits Cypher into tokens, so that strings and comments are never mistaken for code.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// A keyword or a name, with or without backticks.
    Word,
    Parameter,
    /// A string, or a run of digits.
    Literal,
    /// Any other single character.
    Symbol,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub class: Class,
    pub text: &'a str,
    pub start: usize,
    /// Brackets open around it. A bracket does not count itself.
    pub depth: usize,
}

/// A text's tokens. Looking past either end gives an empty symbol.
pub struct Tokens<'a>(Vec<Token<'a>>);

impl<'a> Token<'a> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// A word or parameter without its backticks or dollar sign.
    pub fn name(&self) -> String {
        let text = self.text.strip_prefix('$').unwrap_or(self.text);
        match text.strip_prefix('`').and_then(|rest| rest.strip_suffix('`')) {
            Some(quoted) => quoted.replace("``", "`"),
            None => text.to_owned(),
        }
    }
}

impl<'a> Tokens<'a> {
    pub fn of(text: &'a str) -> Self {
        let (mut tokens, mut start, mut depth) = (Vec::new(), 0, 0_usize);
        while start < text.len() {
            let (class, length) = scan(&text[start..]);
            if let Some(class) = class {
                let text = &text[start..start + length];
                depth = depth.saturating_sub(usize::from(matches!(text, ")" | "]" | "}")));
                tokens.push(Token { class, text, start, depth });
                depth += usize::from(matches!(text, "(" | "[" | "{"));
            }
            start += length;
        }
        Self(tokens)
    }

    pub fn indices(&self) -> Range<usize> {
        0..self.0.len()
    }

    pub fn at(&self, index: usize) -> Token<'a> {
        self.0.get(index).copied().unwrap_or(Token { class: Class::Symbol, text: "", start: 0, depth: 0 })
    }

    /// The token `steps` before `index`.
    pub fn before(&self, index: usize, steps: usize) -> Token<'a> {
        self.at(index.wrapping_sub(steps))
    }

    /// Whether the token is one of `words`, and not a property, label, key or alias of that name.
    pub fn is_keyword(&self, index: usize, words: &[&str]) -> bool {
        let previous = self.before(index, 1).text;
        words.iter().any(|word| word.eq_ignore_ascii_case(self.at(index).text))
            && !matches!(previous, "." | ":")
            && !previous.eq_ignore_ascii_case("as")
            && !matches!(self.at(index + 1).text, ":" | ".")
    }

    /// The bracket that closes the one at `open`.
    pub fn closing(&self, open: usize) -> Option<usize> {
        (open + 1..self.0.len()).find(|&index| self.0[index].depth <= self.0[open].depth)
    }
}

/// The class and length of what `rest` starts with; no class for blanks and comments.
fn scan(rest: &str) -> (Option<Class>, usize) {
    let first = rest.chars().next().unwrap_or(' ');
    match first {
        '/' if rest.starts_with("//") => (None, rest.find('\n').unwrap_or(rest.len())),
        '/' if rest.starts_with("/*") => (None, rest[2..].find("*/").map_or(rest.len(), |end| end + 4)),
        '"' | '\'' => (Some(Class::Literal), quoted_length(rest, first)),
        '`' => (Some(Class::Word), word_length(rest)),
        '$' => (Some(Class::Parameter), 1 + word_length(&rest[1..])),
        _ if first.is_whitespace() => (None, first.len_utf8()),
        _ if first.is_ascii_digit() => (Some(Class::Literal), word_length(rest)),
        _ if first.is_alphabetic() || first == '_' => (Some(Class::Word), word_length(rest)),
        _ => (Some(Class::Symbol), first.len_utf8()),
    }
}

fn word_length(rest: &str) -> usize {
    let mut length = 0;
    while rest[length..].starts_with('`') {
        length += quoted_length(&rest[length..], '`');
    }
    if length > 0 {
        return length;
    }
    rest.find(|character: char| !character.is_alphanumeric() && character != '_').unwrap_or(rest.len())
}

fn quoted_length(rest: &str, quote: char) -> usize {
    let mut characters = rest.char_indices().skip(1);
    while let Some((index, character)) = characters.next() {
        if character == quote {
            return index + 1;
        }
        if character == '\\' && quote != '`' {
            characters.next();
        }
    }
    rest.len()
}
