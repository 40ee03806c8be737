//! C++ text as tokens with matched brackets, less comments, directives and dead `#if` branches.
//!
//! No header is included and no macro is expanded. Both branches of an `#if` whose condition is
//! unknown are kept, unless the first leaves a bracket open that the second would open again.

use std::ops::Range;

use super::tokens::{Define, Tokens};

/// Their arguments are not part of a release build.
const DEBUG_MACROS: [&str; 3] = ["assert", "LLVM_DEBUG", "DEBUG_WITH_TYPE"];

pub(super) fn lex(text: &str) -> Tokens<'_> {
    let mut lexer = Lexer {
        scanner: Scanner { text, at: 0, line: 1 },
        tokens: Tokens::default(),
        open: Vec::new(),
        branches: Vec::new(),
    };
    while let Some((word, line)) = lexer.scanner.next(false) {
        if word == "#" {
            lexer.directive(line);
        } else if lexer.is_live() {
            lexer.push(word, line);
        }
    }
    lexer.tokens
}

struct Lexer<'a> {
    scanner: Scanner<'a>,
    tokens: Tokens<'a>,
    /// The brackets that are not closed yet.
    open: Vec<usize>,
    branches: Vec<Branch>,
}

/// An open `#if`.
struct Branch {
    live: bool,
    /// No later branch can be taken.
    settled: bool,
    /// The first token of a branch whose condition is unknown.
    uncertain_from: Option<usize>,
    depth: usize,
}

impl<'a> Lexer<'a> {
    fn is_live(&self) -> bool {
        self.branches.last().is_none_or(|branch| branch.live)
    }

    fn push(&mut self, word: &'a str, line: u32) {
        let at = self.tokens.words.len();
        self.tokens.words.push(word);
        self.tokens.lines.push(line);
        self.tokens.partners.push(at as u32);
        match word.as_bytes()[0] {
            b'(' | b'[' | b'{' => self.open.push(at),
            b')' => self.close("(", at),
            b']' => self.close("[", at),
            b'}' => self.close("{", at),
            _ => {}
        }
    }

    fn close(&mut self, opener: &str, at: usize) {
        // Braces outrank the other brackets, so that a stray one spoils a single block at most.
        while opener == "{" && self.open.pop_if(|open| self.tokens.words[*open] != "{").is_some() {}
        let Some(open) = self.open.pop_if(|open| self.tokens.words[*open] == opener) else { return };
        if opener == "(" && open > 0 && DEBUG_MACROS.contains(&self.tokens.words[open - 1]) {
            self.tokens.truncate(open - 1);
        } else {
            self.tokens.partners[open] = at as u32;
            self.tokens.partners[at] = open as u32;
        }
    }

    fn directive(&mut self, line: u32) {
        let words: Vec<&str> = std::iter::from_fn(|| self.scanner.next(true)).map(|(word, _)| word).collect();
        match words.as_slice() {
            ["if" | "ifdef" | "ifndef", condition @ ..] => {
                let settled = !self.is_live();
                self.branches.push(Branch {
                    live: false,
                    settled,
                    uncertain_from: None,
                    depth: self.open.len(),
                });
                self.enter_branch(constant(condition));
            }
            ["elif" | "elifdef" | "elifndef", condition @ ..] => self.enter_branch(constant(condition)),
            ["else", ..] => self.enter_branch(Some(true)),
            ["endif", ..] => {
                self.enter_branch(Some(false));
                self.branches.pop();
            }
            ["define", name, body @ ..] if self.is_live() => {
                self.tokens.defines.push(Define { name, body: body.to_vec(), line });
            }
            _ => {}
        }
    }

    fn enter_branch(&mut self, condition: Option<bool>) {
        let here = self.tokens.words.len();
        let Some(branch) = self.branches.last_mut() else { return };
        let before: Option<Range<usize>> = branch.uncertain_from.map(|start| start..here);
        branch.settled |= branch.depth != self.open.len();
        branch.live = !branch.settled && condition != Some(false);
        branch.settled |= condition == Some(true);
        branch.uncertain_from = (condition.is_none() || before.is_some()).then_some(here);
        self.tokens.uncertain.extend(before);
    }
}

/// The value of a condition that needs no macro to tell.
fn constant(condition: &[&str]) -> Option<bool> {
    match condition {
        ["0" | "false"] | ["(", "0" | "false", ")"] => Some(false),
        ["1" | "true"] | ["(", "1" | "true", ")"] => Some(true),
        ["0" | "false", "&&", ..] | [.., "&&", "0" | "false"] if !condition.contains(&"||") => Some(false),
        _ => None,
    }
}

struct Scanner<'a> {
    text: &'a str,
    at: usize,
    line: u32,
}

impl<'a> Scanner<'a> {
    /// The next token and its line. In a directive there is none after the end of the line.
    fn next(&mut self, in_directive: bool) -> Option<(&'a str, u32)> {
        loop {
            let rest = &self.text.as_bytes()[self.at..];
            let blank = match rest {
                [] => return None,
                [b'\n', ..] if in_directive => return None,
                [b'\\', b'\n', ..] => 2,
                [b'\\', b'\r', b'\n', ..] => 3,
                [b' ', ..] => {
                    self.at += 1;
                    continue;
                }
                [byte, ..] if *byte < b' ' => 1,
                [b'/', b'/', ..] => line_comment_length(rest),
                [b'/', b'*', tail @ ..] => {
                    memchr::memmem::find(tail, b"*/").map_or(rest.len(), |end| end + 4)
                }
                _ => break,
            };
            self.advance(blank);
        }
        let (start, line) = (self.at, self.line);
        let length = token_length(&self.text.as_bytes()[start..]);
        if self.text.as_bytes()[start + length - 1] == b'"' {
            self.advance(length);
        } else {
            self.at += length;
        }
        Some((&self.text[start..self.at], line))
    }

    fn advance(&mut self, length: usize) {
        let passed = &self.text.as_bytes()[self.at..self.at + length];
        self.line += memchr::memchr_iter(b'\n', passed).count() as u32;
        self.at += length;
    }
}

fn line_comment_length(rest: &[u8]) -> usize {
    let is_continued = |end: usize| rest[..end].ends_with(b"\\") || rest[..end].ends_with(b"\\\r");
    memchr::memchr_iter(b'\n', rest).find(|&end| !is_continued(end)).unwrap_or(rest.len())
}

fn token_length(rest: &[u8]) -> usize {
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80;
    let run = |accept: &dyn Fn(u8) -> bool| rest.iter().position(|&byte| !accept(byte)).unwrap_or(rest.len());
    match rest {
        [b'"' | b'\'', ..] => quoted_length(rest),
        [b'0'..=b'9', ..] => run(&|byte| is_word(byte) || byte == b'\'' || byte == b'.'),
        [first, ..] if is_word(*first) => {
            let length = run(&is_word);
            match rest.split_at(length) {
                (b"R" | b"u8R" | b"uR" | b"UR" | b"LR", tail @ [b'"', ..]) => length + raw_length(tail),
                _ => length,
            }
        }
        [b':', b':', ..] | [b'-', b'>', ..] | [b'&', b'&', ..] | [b'|', b'|', ..] | [b'<', b'<', ..] => 2,
        [b'=' | b'!' | b'<', b'=', ..] => 2,
        _ => 1,
    }
}

/// A literal that is not closed ends with its line, as an apostrophe in dead text must.
fn quoted_length(rest: &[u8]) -> usize {
    let mut at = 1;
    loop {
        match &rest[at..] {
            [] | [b'\n', ..] => return at,
            [b'\\', b'\r', b'\n', ..] => at += 3,
            [b'\\', _, ..] => at += 2,
            [byte, ..] if *byte == rest[0] => return at + 1,
            _ => at += 1,
        }
    }
}

fn raw_length(rest: &[u8]) -> usize {
    let Some(open) = rest.iter().take(18).position(|&byte| byte == b'(') else { return quoted_length(rest) };
    let closer = [b")", &rest[1..open], b"\""].concat();
    memchr::memmem::find(rest, &closer).map_or(rest.len(), |end| end + closer.len())
}
