//! Splits text into tokens, each with a key that stands for its meaning whatever its spelling.

use std::borrow::Cow;
use std::ops::Range;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// The byte ranges of the tokens in any text, without spaces and comments.
pub fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    Lexer::new(text).map(|token| token.start as usize..token.end as usize)
}

/// Where each line but the first starts. As for LLVM, a line ends with LF, CRLF or CR.
pub(crate) fn line_starts(text: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memchr2_iter(b'\n', b'\r', text).filter(|&at| !text[at..].starts_with(b"\r\n")).map(|at| at + 1)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A keyword or a number.
    Word,
    /// `name:`
    Label,
    Local,
    Global,
    Comdat,
    /// `!7`
    Node,
    /// `!name`
    MetadataName,
    /// `#7`
    Group,
    /// `#dbg_value`
    Record,
    /// `^7`
    Summary,
    String,
    Open,
    Close,
    Comma,
    Equals,
    /// One of `!`, `*`, `|` and `:`.
    Mark,
    /// A stray character, or a string or comment that never ends.
    Bad,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: Kind,
    /// The first token of its line.
    pub leads: bool,
    /// A name with `=` after it.
    pub defines: bool,
    pub start: u32,
    pub end: u32,
    /// The byte of punctuation, the number of a numbered name, or else a hash.
    pub key: u64,
}

impl Token {
    pub fn is(&self, punctuation: u8) -> bool {
        self.key == u64::from(punctuation) && matches!(self.kind, Kind::Open | Kind::Close | Kind::Mark)
    }
}

/// Set in the key of every name that is not a number.
const NAMED: u64 = 1 << 63;

pub(crate) fn key_number(key: u64) -> Option<u32> {
    u32::try_from(key).ok()
}

pub(crate) fn name_key(name: &[u8]) -> u64 {
    xxh3_64(name) | NAMED
}

/// Short words are their own keys.
pub(crate) fn word_key(word: &[u8]) -> u64 {
    match word.len() {
        0..=8 => word.iter().fold(0, |packed, &byte| packed << 8 | u64::from(byte)),
        _ => name_key(word),
    }
}

/// Undoes the `\\` and `\XX` escapes of a string's inside.
pub(crate) fn unescape(text: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(b'\\', text).is_none() {
        return Cow::Borrowed(text);
    }
    let digit = |at: usize| text.get(at).and_then(|&byte| char::from(byte).to_digit(16));
    let mut bytes = Vec::with_capacity(text.len());
    let mut at = 0;
    while let Some(&byte) = text.get(at) {
        let (byte, length) = match byte {
            b'\\' if text.get(at + 1) == Some(&b'\\') => (byte, 2),
            b'\\' => digit(at + 1).zip(digit(at + 2)).map_or((byte, 1), |(h, l)| ((h * 16 + l) as u8, 3)),
            _ => (byte, 1),
        };
        bytes.push(byte);
        at += length;
    }
    Cow::Owned(bytes)
}

static IN_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] =
            byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-' | b'+');
        byte += 1;
    }
    table
};

#[derive(Clone)]
pub(crate) struct Lexer<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self::starting_at(text, if text.starts_with('\u{feff}') { 3 } else { 0 })
    }

    pub fn starting_at(text: &'a str, offset: u32) -> Self {
        Self { bytes: text.as_bytes(), at: offset as usize }
    }

    #[inline(always)]
    pub fn token(&mut self) -> Token {
        let leads = self.skip_space();
        let start = self.at;
        let byte = self.byte(start);
        self.at += 1;
        let mut defines = false;
        let (kind, key) = match byte {
            _ if IN_WORD[byte as usize] && byte != b'$' => self.word(start),
            b'%' => self.named(Kind::Local, &mut defines),
            b',' => (Kind::Comma, byte.into()),
            b'(' | b'[' | b'{' | b'<' => (Kind::Open, byte.into()),
            b')' | b']' | b'}' | b'>' => (Kind::Close, byte.into()),
            b'=' => (Kind::Equals, byte.into()),
            b'@' => self.named(Kind::Global, &mut defines),
            b'!' if self.byte(self.at).is_ascii_digit() => self.named(Kind::Node, &mut defines),
            b'!' if IN_WORD[self.byte(self.at) as usize] || self.byte(self.at) == b'\\' => {
                let key = self.metadata_name();
                defines = self.before_equals();
                (Kind::MetadataName, key)
            }
            b'!' | b'*' | b'|' | b':' => (Kind::Mark, byte.into()),
            b'#' if self.byte(self.at).is_ascii_digit() => self.named(Kind::Group, &mut defines),
            b'#' => self.named(Kind::Record, &mut defines),
            b'^' => self.named(Kind::Summary, &mut defines),
            b'"' => self.string(),
            b'$' => match self.word(start) {
                label @ (Kind::Label, _) => label,
                _ => {
                    self.at = start + 1;
                    self.named(Kind::Comdat, &mut defines)
                }
            },
            _ => self.stray(start),
        };
        Token { kind, leads, defines, start: start as u32, end: self.at as u32, key }
    }

    /// Passes the `=` after a token that `defines`.
    #[inline]
    pub fn skip_equals(&mut self) {
        self.skip_space();
        self.at += 1;
    }

    pub fn skip_line(&mut self) {
        self.at =
            memchr::memchr2(b'\n', b'\r', &self.bytes[self.at..]).map_or(self.bytes.len(), |n| self.at + n);
    }

    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        self.bytes.get(at).copied().unwrap_or(0)
    }

    /// Returns whether a line ended.
    #[inline(always)]
    fn skip_space(&mut self) -> bool {
        self.at += usize::from(self.byte(self.at) == b' ');
        if self.byte(self.at) > b';' || (b'!'..b'/').contains(&self.byte(self.at)) {
            return false;
        }
        let mut newline = false;
        loop {
            match self.byte(self.at) {
                b' ' | b'\t' => self.at += 1,
                b'\n' | b'\r' => {
                    newline = true;
                    self.at += 1;
                }
                b';' => self.skip_line(),
                b'/' if self.skip_block_comment() => {}
                _ => return newline,
            }
        }
    }

    #[cold]
    fn skip_block_comment(&mut self) -> bool {
        let inside = self.bytes[self.at..].strip_prefix(b"/*");
        let length = inside.and_then(|inside| memchr::memmem::find(inside, b"*/"));
        self.at += length.map_or(0, |length| length + 4);
        length.is_some()
    }

    #[inline(always)]
    fn word(&mut self, start: usize) -> (Kind, u64) {
        let (mut at, mut packed) = (start, 0);
        while IN_WORD[self.byte(at) as usize] {
            packed = packed << 8 | u64::from(self.byte(at));
            at += 1;
        }
        if self.byte(at) == b':' {
            self.at = start;
            let key = self.name().unwrap_or_default();
            self.at = at + 1;
            return (Kind::Label, key);
        }
        self.at = at;
        (Kind::Word, if at - start <= 8 { packed } else { name_key(&self.bytes[start..at]) })
    }

    #[inline(always)]
    fn named(&mut self, kind: Kind, defines: &mut bool) -> (Kind, u64) {
        let Some(key) = self.name() else { return (Kind::Bad, 0) };
        *defines = self.before_equals();
        (kind, key)
    }

    /// Reads what follows a sigil.
    #[inline(always)]
    fn name(&mut self) -> Option<u64> {
        let start = self.at;
        let (mut at, mut number) = (start, 0u64);
        while self.byte(at).is_ascii_digit() {
            number = number.wrapping_mul(10).wrapping_add(u64::from(self.byte(at) - b'0'));
            at += 1;
        }
        let digits_end = at;
        while IN_WORD[self.byte(at) as usize] {
            at += 1;
        }
        self.at = at;
        if at == start {
            return self.quoted_name();
        }
        let is_number = at == digits_end && at - start <= 9;
        Some(if is_number { number } else { name_key(&self.bytes[start..at]) })
    }

    fn quoted_name(&mut self) -> Option<u64> {
        if self.byte(self.at) != b'"' {
            return None;
        }
        self.at += 1;
        self.quoted().map(|name| name_key(&name))
    }

    fn metadata_name(&mut self) -> u64 {
        let start = self.at;
        while IN_WORD[self.byte(self.at) as usize] || self.byte(self.at) == b'\\' {
            self.at += 1;
        }
        name_key(&self.bytes[start..self.at])
    }

    fn quoted(&mut self) -> Option<Cow<'a, [u8]>> {
        let rest = &self.bytes[self.at..];
        let length = memchr::memchr(b'"', rest)?;
        self.at += length + 1;
        Some(unescape(&rest[..length]))
    }

    fn string(&mut self) -> (Kind, u64) {
        match self.quoted() {
            None => (Kind::Bad, 0),
            Some(name) if self.byte(self.at) == b':' => {
                self.at += 1;
                (Kind::Label, name_key(&name))
            }
            Some(text) => (Kind::String, xxh3_64_with_seed(&text, 1)),
        }
    }

    #[inline(always)]
    fn before_equals(&self) -> bool {
        let mut at = self.at;
        while self.byte(at).is_ascii_whitespace() {
            at += 1;
        }
        self.byte(at) == b'='
    }

    #[cold]
    fn stray(&mut self, start: usize) -> (Kind, u64) {
        if start >= self.bytes.len() {
            self.at = start;
            return (Kind::End, 0);
        }
        // A token ends on a character boundary, so that it can be sliced out.
        while self.byte(self.at) & 0xc0 == 0x80 {
            self.at += 1;
        }
        (Kind::Bad, 0)
    }
}

impl Iterator for Lexer<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        Some(self.token()).filter(|token| token.kind != Kind::End)
    }
}
