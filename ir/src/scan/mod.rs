//! The one pass over the text. It finds where each item and instruction ends, hashes its tokens and
//! notes the names that it mentions. What the names stand for is left to `resolve`, since most can be
//! used before they are defined.

mod function;
mod line;

use std::ops::Range;

use crate::DebugInfo;
use crate::error::{ParseError, quote};
use crate::hash::mix;
use crate::lexer::{Kind, Lexer, Token, key_number};
use crate::source::{DefinitionKind, Span};
use crate::symbol::{Label, SymbolKind};
use crate::words::{Opcode, Word, Words};
use line::Context;

pub(crate) fn scan(text: &str, debug_info: DebugInfo) -> Result<Scanned, ParseError> {
    let mut lexer = Lexer::new(text);
    let mut scanner = Scanner {
        text,
        token: lexer.token(),
        lexer,
        previous_end: 0,
        words: Words::get(),
        ignore_debug: debug_info == DebugInfo::Ignore,
        assembly_runs: 0,
        brackets: Vec::new(),
        out: Scanned::default(),
    };
    scanner.out.mentions.reserve(text.len() / 20);
    scanner.out.insts.reserve(text.len() / 50);
    while scanner.token.kind != Kind::End {
        scanner.item()?;
    }
    Ok(scanner.out)
}

#[derive(Default)]
pub(crate) struct Scanned {
    pub symbols: Vec<RawSymbol>,
    pub definitions: Vec<RawDefinition>,
    pub arguments: Vec<RawName>,
    pub blocks: Vec<RawBlock>,
    pub insts: Vec<RawInst>,
    /// In the order of the text.
    pub mentions: Vec<Mention>,
    /// For each phi input, the hash of its value's tokens.
    pub inputs: Vec<u64>,
    pub source_filename: Option<Span>,
    pub dropped_debug_info: bool,
}

/// An instruction, a header, or the right side of a definition.
#[derive(Clone, Default)]
pub(crate) struct Line {
    pub span: Span,
    /// A hash of the tokens whose order counts. Names are placeholders in it.
    pub ordered: u64,
    /// The sum of the hashes of attributes and flags.
    pub unordered: u64,
    pub mentions: Range<u32>,
}

#[derive(Clone, Copy)]
pub(crate) struct Mention {
    pub span: Span,
    pub key: u64,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// A `%name` where a value is likely. Types and values can share a name.
    Value,
    /// A `%name` where a type is likely.
    Type,
    Parameter(u32),
    /// Where a phi input starts. It has no text.
    InputStart,
    /// The block that ends a phi input, with an index into `Scanned::inputs`.
    InputBlock(u32),
    /// The block of a `blockaddress`. The mention before it is the function.
    Address,
    Global,
    Comdat,
    Group,
    Node,
    /// A tuple's element, with the number of other tokens before it.
    Element(u32),
    /// An attached node, with a hash of the attachment's kind.
    Attachment(u32),
    Debug,
}

#[derive(Clone, Copy)]
pub(crate) struct RawName {
    pub label: Label,
    pub key: u64,
}

pub(crate) struct RawSymbol {
    pub kind: SymbolKind,
    pub spelling: Span,
    pub key: u64,
    pub is_private: bool,
    pub header: Line,
    pub arguments: Range<usize>,
    pub blocks: Range<usize>,
}

pub(crate) struct RawBlock {
    pub name: RawName,
    pub start: u32,
    pub insts: Range<usize>,
}

pub(crate) struct RawInst {
    pub opcode: Opcode,
    pub name: RawName,
    pub line: Line,
}

pub(crate) struct RawDefinition {
    pub kind: DefinitionKind,
    pub name: Span,
    pub key: u64,
    pub line: Line,
    pub is_distinct: bool,
    pub class: NodeClass,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NodeClass {
    Plain,
    /// Debug info that is kept.
    Debug,
    CompileUnit,
    Ignored,
}

const DEBUG_FLAGS: [&str; 4] =
    ["!\"Debug Info Version\"", "!\"Dwarf Version\"", "!\"CodeView\"", "!\"debug-info-assignment-tracking\""];

struct Scanner<'a> {
    text: &'a str,
    lexer: Lexer<'a>,
    token: Token,
    previous_end: u32,
    words: &'static Words,
    ignore_debug: bool,
    assembly_runs: u64,
    brackets: Vec<line::Bracket>,
    out: Scanned,
}

impl<'a> Scanner<'a> {
    fn item(&mut self) -> Result<(), ParseError> {
        match self.token.kind {
            Kind::Global if self.token.defines => self.global(),
            Kind::Comdat if self.token.defines => self.named(SymbolKind::Comdat, Context::Item),
            Kind::MetadataName if self.token.defines => self.named(SymbolKind::NamedMetadata, Context::Tuple),
            Kind::Node if self.token.defines => self.node(),
            Kind::Local if self.token.defines => self.named_type(),
            Kind::Summary if self.token.defines => self.skip_item(2),
            Kind::Word => match self.spelling(self.token) {
                "define" | "declare" => self.function(),
                "attributes" => self.attribute_group(),
                "target" | "module" | "source_filename" => self.property(),
                "uselistorder" | "uselistorder_bb" => self.skip_item(1),
                "deplibs" => self.skip_item(2),
                _ => Err(self.expected("a definition or declaration")),
            },
            // The banner of -print-after-all, which older versions do not make a comment.
            Kind::Mark if self.text[self.token.start as usize..].starts_with("*** IR ") => {
                self.lexer.skip_line();
                self.advance();
                Ok(())
            }
            _ => Err(self.expected("a definition or declaration")),
        }
    }

    fn global(&mut self) -> Result<(), ParseError> {
        let name = self.token;
        let first_mention = self.out.mentions.len() as u32;
        self.mention(name, Role::Global);
        self.skip(2);
        let is_private = self.at_word("private") || key_number(name.key).is_some();
        let mut words = std::iter::once(self.token).chain(self.lexer.clone()).take(24);
        let kind = words.find_map(|token| match self.spelling(token) {
            "global" | "constant" => Some(SymbolKind::Variable),
            "alias" | "ifunc" => Some(SymbolKind::Alias),
            _ => None,
        });
        let kind = kind.ok_or_else(|| self.expected("`global`, `constant`, `alias` or `ifunc`"))?;
        let scanned = self.line(Context::Item, name)?;
        if scanned.tokens < 3 {
            return Err(self.expected("a type and an initialiser"));
        }
        let mut header = scanned.line;
        header.span.start = name.start;
        header.mentions.start = first_mention;
        self.add_symbol(kind, span(name), name.key, header).is_private = is_private;
        Ok(())
    }

    fn named(&mut self, kind: SymbolKind, context: Context) -> Result<(), ParseError> {
        let name = self.token;
        self.skip(2);
        let mut header = self.line(context, name)?.line;
        header.span.start = name.start;
        header.ordered = mix(header.ordered, name.key);
        if self.ignore_debug && self.spelling(name).starts_with("!llvm.dbg.") {
            self.drop_debug(&header);
        } else {
            self.add_symbol(kind, span(name), name.key, header);
        }
        Ok(())
    }

    fn named_type(&mut self) -> Result<(), ParseError> {
        let name = self.token;
        self.skip(2);
        if !self.at_word("type") {
            return Err(self.error(name.start, "an instruction outside a function, or a type without `type`"));
        }
        let line = self.line(Context::Item, name)?.line;
        self.add_definition(DefinitionKind::Type, name, line);
        Ok(())
    }

    fn attribute_group(&mut self) -> Result<(), ParseError> {
        self.advance();
        let name = self.token;
        if name.kind != Kind::Group || !name.defines {
            return Err(self.expected("`#NUMBER =`"));
        }
        self.skip(2);
        let line = self.line(Context::Attributes, name)?.line;
        self.add_definition(DefinitionKind::Attributes, name, line);
        Ok(())
    }

    fn node(&mut self) -> Result<(), ParseError> {
        let name = self.token;
        self.skip(2);
        let start = self.token.start;
        let is_distinct = self.at_word("distinct");
        self.skip(is_distinct.into());
        let head = self.spelling(self.token);
        if !head.starts_with('!') {
            return Err(self.expected("a metadata node"));
        }
        let mut line = self.line(if head == "!" { Context::Tuple } else { Context::Item }, name)?.line;
        line.span.start = start;
        let text = &self.text[line.span.range()];
        let is_debug =
            head != "!" || text.starts_with("!{i32") && DEBUG_FLAGS.iter().any(|f| text.contains(f));
        let class = match head {
            _ if is_debug && self.ignore_debug => NodeClass::Ignored,
            "!DICompileUnit" => NodeClass::CompileUnit,
            "!" | "!DIAssignID" => NodeClass::Plain,
            _ => NodeClass::Debug,
        };
        if class == NodeClass::Ignored {
            self.drop_debug(&line);
            line.mentions.end = line.mentions.start;
        }
        let definition = self.add_definition(DefinitionKind::Metadata, name, line);
        (definition.is_distinct, definition.class) = (is_distinct, class);
        Ok(())
    }

    fn property(&mut self) -> Result<(), ParseError> {
        let first = self.token;
        let mut name = first;
        self.advance();
        if self.spelling(first) != "source_filename" {
            if !["triple", "datalayout", "asm"].iter().any(|word| self.at_word(word)) {
                return Err(self.expected("`triple`, `datalayout` or `asm`"));
            }
            name = self.token;
            self.advance();
        }
        self.skip((self.token.kind == Kind::Equals).into());
        let value = self.token;
        if value.kind != Kind::String {
            return Err(self.expected("a string"));
        }
        self.advance();
        let whole = Span { start: first.start, end: value.end };
        if name.start == first.start {
            self.out.source_filename = Some(whole);
            return Ok(());
        }
        let mut header = Line { span: whole, ordered: mix(name.key, value.key), ..Line::default() };
        let mut key = name.key;
        if self.spelling(name) == "asm" {
            // Each run of `module asm` lines is one symbol, known by its place among the runs.
            while self.at_word("module") {
                self.skip(2);
                if self.token.kind != Kind::String {
                    return Err(self.expected("a string"));
                }
                header.ordered = mix(header.ordered, self.token.key);
                header.span.end = self.token.end;
                self.advance();
            }
            key = mix(key, self.assembly_runs);
            self.assembly_runs += 1;
        }
        self.add_symbol(SymbolKind::Property, Span { start: first.start, end: name.end }, key, header);
        Ok(())
    }

    fn skip_item(&mut self, leading_tokens: usize) -> Result<(), ParseError> {
        let first = self.token;
        self.skip(leading_tokens);
        let line = self.line(Context::Item, first)?.line;
        self.out.mentions.truncate(line.mentions.start as usize);
        Ok(())
    }

    fn add_symbol(&mut self, kind: SymbolKind, spelling: Span, key: u64, header: Line) -> &mut RawSymbol {
        let index = self.out.symbols.len();
        let symbol =
            RawSymbol { kind, spelling, key, is_private: false, header, arguments: 0..0, blocks: 0..0 };
        self.out.symbols.push(symbol);
        &mut self.out.symbols[index]
    }

    fn add_definition(&mut self, kind: DefinitionKind, name: Token, line: Line) -> &mut RawDefinition {
        let index = self.out.definitions.len();
        let (is_distinct, class) = (false, NodeClass::Plain);
        self.out.definitions.push(RawDefinition {
            kind,
            name: span(name),
            key: name.key,
            line,
            is_distinct,
            class,
        });
        &mut self.out.definitions[index]
    }

    fn drop_debug(&mut self, line: &Line) {
        self.out.mentions.truncate(line.mentions.start as usize);
        self.out.dropped_debug_info = true;
    }

    #[inline(always)]
    fn mention(&mut self, token: Token, role: Role) {
        self.out.mentions.push(Mention { span: span(token), key: token.key, role });
    }

    #[inline(always)]
    fn step(&mut self) {
        self.previous_end = self.token.end;
        self.token = self.lexer.token();
    }

    /// `step` for the places where speed does not justify a copy of the lexer.
    #[inline(never)]
    fn advance(&mut self) {
        self.step();
    }

    fn skip(&mut self, tokens: usize) {
        (0..tokens).for_each(|_| self.advance());
    }

    fn peek(&self) -> Token {
        self.lexer.clone().token()
    }

    fn spelling(&self, token: Token) -> &'a str {
        &self.text[span(token).range()]
    }

    fn at_word(&self, word: &str) -> bool {
        self.spelling(self.token) == word
    }

    #[inline]
    fn class(&self, token: Token) -> Word {
        if token.kind == Kind::Word { self.words.class(token.key) } else { Word::Unknown }
    }

    #[cold]
    fn error(&self, offset: u32, message: impl Into<String>) -> ParseError {
        ParseError::at(self.text, offset, message)
    }

    #[cold]
    fn expected(&self, what: &str) -> ParseError {
        let found = match self.token.kind {
            Kind::End => "the end of the file; is it truncated?".to_owned(),
            Kind::Bad if self.spelling(self.token).ends_with('"') => "a string that never ends".to_owned(),
            _ => quote(self.spelling(self.token)),
        };
        let offset = if self.token.kind == Kind::End { self.previous_end } else { self.token.start };
        self.error(offset, format!("expected {what}, found {found}"))
    }
}

#[inline(always)]
fn span(token: Token) -> Span {
    Span { start: token.start, end: token.end }
}
