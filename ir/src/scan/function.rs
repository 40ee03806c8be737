//! Scans a function: its header, its blocks and its instructions.

use super::line::Context;
use super::{Line, Mention, RawBlock, RawInst, RawName, Role, Scanner, span};
use crate::error::{ParseError, quote};
use crate::hash::mix;
use crate::lexer::{Kind, Lexer, Token, key_number};
use crate::source::Span;
use crate::symbol::{Label, SymbolKind};
use crate::words::{Opcode, Word};

/// Gives out the numbers of unnamed values and blocks.
#[derive(Default)]
struct Numbering {
    next: u32,
}

impl Numbering {
    fn implied(&mut self) -> RawName {
        self.written(self.next.into(), Span::default())
    }

    fn written(&mut self, key: u64, text: Span) -> RawName {
        let Some(number) = key_number(key) else { return RawName { label: Label::Text(text), key } };
        self.next = number.saturating_add(1);
        RawName { label: Label::Number(number), key }
    }

    fn local(&mut self, key: u64, with_sigil: Span) -> RawName {
        self.written(key, Span { start: with_sigil.start + 1, ..with_sigil })
    }
}

impl Scanner<'_> {
    pub(super) fn function(&mut self) -> Result<(), ParseError> {
        let keyword = self.token;
        self.advance();
        let is_private = self.at_word("private");
        let mut header = self.line(Context::Prefix, keyword)?.line;
        let name = self.token;
        if name.kind != Kind::Global {
            return Err(self.expected("the function's name"));
        }
        self.mention(name, Role::Global);
        self.advance();

        let mut numbering = Numbering::default();
        let first_argument = self.out.arguments.len();
        self.parameters(&mut header, &mut numbering)?;
        let suffix = self.line(Context::Suffix, name)?.line;
        header.ordered = mix(mix(header.ordered, suffix.ordered), keyword.key);
        header.unordered = suffix.unordered.wrapping_add(mix(header.unordered, 0));
        header.span = Span { start: keyword.start, end: self.previous_end };
        header.mentions.end = suffix.mentions.end;

        let first_block = self.out.blocks.len();
        if self.spelling(keyword) == "define" {
            self.body(&mut numbering)?;
        } else if self.is_ignored_intrinsic(span(name)) {
            self.drop_debug(&header);
            return Ok(());
        }
        let (arguments, blocks) =
            (first_argument..self.out.arguments.len(), first_block..self.out.blocks.len());
        let symbol = self.add_symbol(SymbolKind::Function, span(name), name.key, header);
        symbol.is_private = is_private || key_number(name.key).is_some();
        (symbol.arguments, symbol.blocks) = (arguments, blocks);
        Ok(())
    }

    fn parameters(&mut self, header: &mut Line, numbering: &mut Numbering) -> Result<(), ParseError> {
        self.expect(b'(')?;
        let mut index = 0;
        while !self.token.is(b')') {
            if index > 0 {
                if self.token.kind != Kind::Comma {
                    return Err(self.expected("`,` or `)`"));
                }
                self.advance();
            }
            let is_variadic = self.at_word("...");
            let mut line = self.line(Context::Parameter, self.token)?.line;
            let is_name = |last: &&mut Mention| {
                last.span.end == line.span.end
                    && last.span.start > line.span.start
                    && matches!(last.role, Role::Value | Role::Type)
            };
            let name = match self.out.mentions.last_mut().filter(is_name) {
                Some(last) => {
                    last.role = Role::Parameter(index);
                    Some(numbering.local(last.key, last.span))
                }
                None if is_variadic => None,
                None => {
                    let end = Span { start: line.span.end, ..line.span };
                    self.out.mentions.push(Mention { span: end, key: 0, role: Role::Parameter(index) });
                    line.ordered = mix(line.ordered, b'%'.into());
                    Some(numbering.implied())
                }
            };
            self.out.arguments.extend(name);
            header.ordered = mix(mix(header.ordered, line.ordered), line.unordered);
            index += 1;
        }
        self.expect(b')')
    }

    fn body(&mut self, numbering: &mut Numbering) -> Result<(), ParseError> {
        self.expect(b'{')?;
        loop {
            self.block(numbering)?;
            while self.class(self.token) == Word::UseListOrder {
                self.skip_item(1)?;
            }
            if self.token.is(b'}') {
                return self.expect(b'}');
            }
        }
    }

    fn block(&mut self, numbering: &mut Numbering) -> Result<(), ParseError> {
        let label = self.token;
        let name = if label.kind == Kind::Label {
            self.advance();
            numbering.written(label.key, Span { start: label.start, end: label.end - 1 })
        } else {
            numbering.implied()
        };
        let first = self.out.insts.len();
        loop {
            let opcode = self.instruction(numbering)?;
            let at_boundary = self.token.kind == Kind::Label || self.token.is(b'}');
            // An opcode from the future may be a terminator.
            if opcode.is_terminator() || at_boundary && opcode == Opcode::Other {
                break;
            }
            if at_boundary {
                return Err(self.expected("a terminator such as `br` or `ret` to end the block"));
            }
        }
        self.out.blocks.push(RawBlock { name, start: label.start, insts: first..self.out.insts.len() });
        Ok(())
    }

    fn instruction(&mut self, numbering: &mut Numbering) -> Result<Opcode, ParseError> {
        let first = self.token;
        let is_named = first.kind == Kind::Local && first.defines;
        if is_named {
            self.lexer.skip_equals();
            self.advance();
        }
        let start = self.token.start;
        let (opcode, opcode_hash) = self.opcode()?;
        let scanned = self.line(Context::Instruction(opcode), first)?;
        if scanned.tokens < opcode.fewest_tokens() {
            return Err(self.error(start, format!("this {} lacks operands", quote(opcode.name()))));
        }
        let mut line = scanned.line;
        line.span.start = start;
        line.ordered = mix(line.ordered, opcode_hash);
        let is_debug = match opcode {
            Opcode::DebugRecord => self.ignore_debug,
            Opcode::Call => scanned.first_global.is_some_and(|callee| self.is_ignored_intrinsic(callee)),
            _ => false,
        };
        if is_debug {
            self.drop_debug(&line);
            return Ok(opcode);
        }
        let name = if is_named {
            numbering.local(first.key, span(first))
        } else if opcode.never_has_result() || opcode.is_call() && self.returns_void(line.span) {
            RawName { label: Label::None, key: 0 }
        } else {
            numbering.implied()
        };
        self.out.insts.push(RawInst { opcode, name, line });
        Ok(opcode)
    }

    fn opcode(&mut self) -> Result<(Opcode, u64), ParseError> {
        let mut hash = 0;
        if self.class(self.token) == Word::CallPrefix {
            hash = self.token.key;
            self.advance();
        }
        let token = self.token;
        let is_lowercase = |word: &str| word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        let opcode = match (token.kind, self.class(token)) {
            (_, Word::Opcode(opcode)) => opcode,
            (Kind::Record, _) => Opcode::DebugRecord,
            (Kind::Word, Word::Unknown) if is_lowercase(self.spelling(token)) => Opcode::Other,
            _ => return Err(self.expected("an instruction")),
        };
        self.advance();
        Ok((opcode, mix(hash, token.key)))
    }

    /// A call that is not `void` takes a number even where none is written.
    fn returns_void(&self, call: Span) -> bool {
        if self.text[call.range()].starts_with("call void @") {
            return true;
        }
        let mut depth = 0;
        let mut is_void = false;
        let within = |token: &Token| token.start < call.end;
        for token in Lexer::starting_at(self.text, call.start).take_while(within) {
            match token.kind {
                Kind::Open => depth += 1,
                Kind::Close => depth -= 1,
                _ if depth > 0 => {}
                Kind::Word => is_void |= self.spelling(token) == "void",
                // `void ()*` is a pointer.
                Kind::Mark if token.is(b'*') => return false,
                Kind::Global | Kind::Local => break,
                _ => {}
            }
        }
        is_void
    }

    fn is_ignored_intrinsic(&self, name: Span) -> bool {
        self.ignore_debug && self.text[name.range()].starts_with("@llvm.dbg.")
    }

    fn expect(&mut self, punctuation: u8) -> Result<(), ParseError> {
        if !self.token.is(punctuation) {
            return Err(self.expected(&format!("`{}`", char::from(punctuation))));
        }
        self.advance();
        Ok(())
    }
}
