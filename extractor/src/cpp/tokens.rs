//! A file's tokens, and the small questions that everything else asks of them.

use std::ops::Range;

/// Tokens by their positions.
pub(super) type Span = Range<usize>;

/// Template arguments are never this long; a comparison may seem to be.
const MAX_ANGLE_TOKENS: usize = 200;

#[derive(Default)]
pub(super) struct Tokens<'a> {
    pub words: Vec<&'a str>,
    pub lines: Vec<u32>,
    /// For a bracket, the position of its match; for any other token, its own.
    pub partners: Vec<u32>,
    pub defines: Vec<Define<'a>>,
    /// The branches of `#if`s whose conditions are unknown.
    pub uncertain: Vec<Span>,
}

pub(super) struct Define<'a> {
    pub name: &'a str,
    pub body: Vec<&'a str>,
    pub line: u32,
}

impl<'a> Tokens<'a> {
    /// The token at a position, or nothing past either end.
    pub fn word(&self, at: usize) -> &'a str {
        self.words.get(at).copied().unwrap_or("")
    }

    pub fn before(&self, at: usize, distance: usize) -> &'a str {
        self.word(at.wrapping_sub(distance))
    }

    pub fn slice(&self, span: Span) -> &[&'a str] {
        self.words.get(span).unwrap_or(&[])
    }

    pub fn line(&self, at: usize) -> u32 {
        self.lines.get(at).or(self.lines.last()).copied().unwrap_or(1)
    }

    pub fn partner(&self, at: usize) -> usize {
        self.partners.get(at).map_or(at, |&partner| partner as usize)
    }

    /// The position after a token, or after the group that it opens.
    pub fn skip(&self, at: usize) -> usize {
        self.partner(at).max(at) + 1
    }

    /// What a bracket encloses.
    pub fn inside(&self, open: usize) -> Span {
        open + 1..self.partner(open).max(open + 1)
    }

    /// The positions in a span that no bracket of the span encloses.
    pub fn top_level(&self, span: Span) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(span.start), |&at| Some(self.skip(at)))
            .take_while(move |&at| at < span.end)
    }

    /// The `>` that closes template arguments, if the token opens any.
    pub fn angle_end(&self, open: usize) -> Option<usize> {
        if self.word(open) != "<" {
            return None;
        }
        let mut depth = 0;
        for at in self.top_level(open..open + MAX_ANGLE_TOKENS) {
            match self.word(at) {
                "<" => depth += 1,
                ">" if depth == 1 => return Some(at),
                ">" => depth -= 1,
                ";" | "{" | "}" | ")" | "" => return None,
                _ => {}
            }
        }
        None
    }

    /// The `<` that a `>` closes.
    pub fn angle_start(&self, close: usize) -> Option<usize> {
        (close.saturating_sub(MAX_ANGLE_TOKENS)..close)
            .rev()
            .find(|&open| self.angle_end(open) == Some(close))
    }

    /// The position after a name and its template arguments.
    pub fn after_name(&self, name: usize) -> usize {
        self.angle_end(name + 1).unwrap_or(name) + 1
    }

    /// The position of the name that ends at `end`, perhaps with template arguments.
    pub fn name_ending_at(&self, end: usize) -> Option<usize> {
        let at = if self.word(end) == ">" { self.angle_start(end)?.checked_sub(1)? } else { end };
        is_name(self.word(at)).then_some(at)
    }

    /// The `A` of `A::name`.
    pub fn qualifier(&self, name: usize) -> Option<usize> {
        (self.before(name, 1) == "::").then(|| self.name_ending_at(name.wrapping_sub(2)))?
    }

    /// Splits a list at its own commas.
    pub fn items(&self, span: Span) -> Vec<Span> {
        let mut items = Vec::new();
        let (mut start, mut at) = (span.start, span.start);
        while at < span.end {
            if self.word(at) == "," {
                items.push(start..at);
                start = at + 1;
            }
            at = self.angle_end(at).map_or(self.skip(at), |end| end + 1);
        }
        items.extend((start < span.end).then_some(start..span.end));
        items
    }

    /// The plain name of a type: `B` for `const A::B<C> &`.
    pub fn type_name(&self, span: Span) -> Option<&'a str> {
        let words = self.slice(span).iter().take_while(|word| **word != "<");
        words.filter(|word| is_name(word) && **word != "const").last().copied()
    }

    /// The first template argument after a name.
    pub fn template_argument(&self, name: usize) -> Option<Span> {
        self.items(name + 2..self.angle_end(name + 1)?).into_iter().next()
    }

    /// Source text for a message.
    pub fn excerpt(&self, span: Span) -> String {
        let words = self.slice(span);
        let mut text = String::new();
        for (number, word) in words.iter().enumerate().take(24) {
            if number > 0 && (words[number - 1] == "," || is_name(word) && is_name(words[number - 1])) {
                text.push(' ');
            }
            text.push_str(word);
        }
        if words.len() > 24 { text + "..." } else { text }
    }

    pub fn truncate(&mut self, length: usize) {
        self.words.truncate(length);
        self.lines.truncate(length);
        self.partners.truncate(length);
        while self.uncertain.pop_if(|span| span.start > length).is_some() {}
    }
}

pub(super) fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_alphabetic() || c == '_') && !word.ends_with('"')
}

pub(super) fn is_macro_name(word: &str) -> bool {
    is_name(word) && word.len() > 2 && !word.contains(char::is_lowercase)
}

/// The content of a string literal.
pub(super) fn string_content(word: &str) -> Option<String> {
    Some(word.strip_prefix('"')?.strip_suffix('"')?.replace("\\\"", "\"").replace("\\'", "'"))
}
