//! Scans one instruction, header or definition, with no grammar but brackets.
//!
//! Line breaks mean nothing to LLVM, so the end is found from what starts next: a name with `=`, a
//! label, a closing brace or a keyword. Only for a word that is not known does the layout decide.

use super::{Line, Mention, Role, Scanner, span};
use crate::MAX_NESTING;
use crate::error::ParseError;
use crate::hash::mix;
use crate::lexer::{Kind, Token};
use crate::source::Span;
use crate::words::{Opcode, Word};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Context {
    Instruction(Opcode),
    /// A function header up to the name.
    Prefix,
    /// One parameter of a function.
    Parameter,
    /// A function header after the parameters.
    Suffix,
    Attributes,
    Tuple,
    Item,
}

pub(super) struct ScannedLine {
    pub line: Line,
    pub tokens: u32,
    /// The first global outside brackets, which in a direct call is the callee.
    pub first_global: Option<Span>,
}

pub(super) struct Bracket {
    closer: u8,
    typed: bool,
}

#[derive(Default)]
struct State {
    ordered: u64,
    unordered: u64,
    tokens: u32,
    commas: u64,
    /// The current element of the innermost list has had its type, so a `%name` is a value.
    typed: bool,
    /// Past the arguments, where attributes come in any order.
    in_attributes: bool,
    /// What `ordered` and `unordered` were before the attribute or phi input that is being hashed alone.
    outer: (u64, u64),
    in_attribute: bool,
    /// The next `%name` is the block of a `blockaddress`.
    in_address: bool,
    /// Parts of a typed constant still to come in a header, whose braces do not open the body.
    constant_parts: u8,
    first_global: Option<Span>,
}

impl Scanner<'_> {
    /// `owner` is the first token of the instruction, or the name of the item.
    #[inline]
    pub(super) fn line(&mut self, context: Context, owner: Token) -> Result<ScannedLine, ParseError> {
        let (start, first_mention) = (self.token.start, self.out.mentions.len() as u32);
        let mut state = State { in_attributes: context == Context::Suffix, ..State::default() };
        let opcode = if let Context::Instruction(opcode) = context { opcode } else { Opcode::Other };
        let attribute_depth = usize::from(context == Context::Attributes);
        state.in_attributes |= context == Context::Attributes;
        let mut previous = Token { kind: Kind::End, ..self.token };
        self.brackets.clear();
        loop {
            let token = self.token;
            let depth = self.brackets.len();
            let class = self.class(token);
            if depth == 0 && self.ends(context, class, previous, owner, &state) {
                break;
            }
            if state.in_attributes && depth == attribute_depth {
                self.delimit_attribute(class, previous, &mut state);
            }
            let mut key = token.key;
            match token.kind {
                Kind::Word => self.word(class, depth, owner, &mut key, &mut state),
                Kind::Local => {
                    let role = self.local_role(opcode, depth, previous, &mut state);
                    self.mention(token, role);
                    key = b'%'.into();
                }
                Kind::Comma => {
                    state.typed = false;
                    state.commas += 1;
                    // Debug info must be able to come and go without a trace.
                    let is_optional = context == Context::Tuple && depth == 1;
                    if is_optional || depth == 0 && self.attachment_follows() {
                        key = 0;
                    }
                }
                Kind::Open => self.open(opcode, previous, &mut state)?,
                Kind::Close => key = if self.close(opcode, previous, &mut state)? { 0 } else { key },
                Kind::Global => {
                    if depth == 0 && state.first_global.is_none() {
                        state.first_global = Some(span(token));
                    }
                    if depth == 0 {
                        state.constant_parts = 0;
                    }
                    self.mention(token, Role::Global);
                    key = b'@'.into();
                }
                Kind::MetadataName if depth == 0 && self.attachment()? => {
                    previous = Token { kind: Kind::Node, ..token };
                    continue;
                }
                Kind::Node if context == Context::Tuple && depth == 1 => {
                    self.mention(token, Role::Element(state.tokens));
                    key = 0;
                }
                Kind::Node => {
                    self.mention(token, Role::Node);
                    key = b'!'.into();
                }
                Kind::Group => {
                    self.mention(token, Role::Group);
                    key = 0;
                }
                Kind::Comdat => {
                    self.mention(token, Role::Comdat);
                    key = b'$'.into();
                }
                Kind::Mark if depth == 0 && token.is(b'!') => state.constant_parts = 1,
                Kind::Bad | Kind::End => return Err(self.unclosed()),
                _ => {}
            }
            // The value of an attribute is written `name=4` in a group and `name(4)` outside.
            let is_spelling =
                state.in_attribute && matches!(token.kind, Kind::Open | Kind::Close | Kind::Equals);
            if key != 0 && !is_spelling {
                state.ordered = mix(state.ordered, key);
                state.tokens += 1;
            }
            previous = token;
            self.step();
        }
        state.end_attribute();
        let is_bare =
            previous.kind == Kind::End && !matches!(context, Context::Instruction(_) | Context::Suffix);
        if is_bare || matches!(previous.kind, Kind::Comma | Kind::Equals) {
            return Err(self.expected("an operand"));
        }
        let line = Line {
            span: Span { start: start.min(self.previous_end), end: self.previous_end },
            ordered: state.ordered,
            unordered: state.unordered,
            mentions: first_mention..self.out.mentions.len() as u32,
        };
        Ok(ScannedLine { line, tokens: state.tokens, first_global: state.first_global })
    }

    /// Whether the current token, which is outside all brackets, belongs to what follows the line.
    #[inline(always)]
    fn ends(&self, context: Context, class: Word, previous: Token, owner: Token, state: &State) -> bool {
        let token = self.token;
        match token.kind {
            Kind::Word => match class {
                Word::Unknown => token.leads && self.layout_ends(context, previous, owner),
                Word::Opcode(_) | Word::CallPrefix => self.opcode_ends(context, previous),
                Word::TopLevel => !self.peek().is(b'('),
                Word::UseListOrder => true,
                _ => false,
            },
            Kind::Comma => context == Context::Parameter,
            Kind::Global if context == Context::Prefix => true,
            Kind::Open => context == Context::Suffix && token.is(b'{') && state.constant_parts == 0,
            Kind::Label => previous.kind != Kind::End || context != Context::Item,
            Kind::Close | Kind::Record | Kind::End => true,
            Kind::Mark => token.leads && self.text[token.start as usize..].starts_with("***"),
            _ => token.defines,
        }
    }

    fn layout_ends(&self, context: Context, previous: Token, owner: Token) -> bool {
        let word = self.spelling(self.token).as_bytes();
        let is_value_or_type = !word[0].is_ascii_alphabetic() || is_integer_type(word);
        let indent = |token: Token| {
            let before = &self.text.as_bytes()[..token.start as usize];
            before.iter().rev().take(200).take_while(|&&byte| byte != b'\n' && byte != b'\r').count()
        };
        matches!(context, Context::Instruction(_) | Context::Item | Context::Tuple | Context::Attributes)
            && !is_value_or_type
            && !matches!(previous.kind, Kind::Comma | Kind::End)
            && indent(self.token) <= indent(owner)
    }

    /// An opcode starts the next instruction, unless it is a constant expression's or an `atomicrmw`'s.
    fn opcode_ends(&self, context: Context, previous: Token) -> bool {
        let Context::Instruction(opcode) = context else { return false };
        if opcode == Opcode::AtomicRmw
            && (previous.kind == Kind::End || self.spelling(previous) == "volatile")
        {
            return false;
        }
        if let Word::Opcode(Opcode::Call | Opcode::Store | Opcode::Br | Opcode::Ret | Opcode::Unreachable) =
            self.class(self.token)
        {
            return true;
        }
        let is_modifier = |token: &Token| {
            let is_plain = matches!(self.class(*token), Word::Flag | Word::Unknown);
            token.kind == Kind::Word && is_plain && !is_integer_type(self.spelling(*token).as_bytes())
        };
        let is_expression =
            self.lexer.clone().take(6).find(|token| !is_modifier(token)).is_some_and(|t| t.is(b'('));
        let could_be_expression = !matches!(
            self.class(self.token),
            Word::CallPrefix | Word::Opcode(Opcode::Invoke | Opcode::CallBr | Opcode::Fence)
        );
        !(is_expression && could_be_expression)
    }

    #[inline(always)]
    fn word(&mut self, class: Word, depth: usize, owner: Token, key: &mut u64, state: &mut State) {
        match class {
            // Within a line, `target` starts a type.
            Word::Type | Word::BeforeValue | Word::TopLevel => state.typed = true,
            Word::BeforeType => state.typed = false,
            Word::Unknown if !state.typed => {
                state.typed = is_integer_type(&self.text.as_bytes()[span(self.token).range()])
            }
            Word::Flag if !state.in_attribute => {
                let place = state.commas << 16 | depth as u64;
                state.unordered = state.unordered.wrapping_add(mix(mix(place, *key), 0));
                *key = 0;
            }
            Word::BlockAddress => state.in_address = true,
            Word::Comdat if owner.kind == Kind::Global && !self.peek().is(b'(') => {
                let end = Span { start: self.token.end, end: self.token.end };
                self.out.mentions.push(Mention { span: end, key: owner.key, role: Role::Comdat });
                // It hashes like `comdat($name)`.
                state.ordered = [*key, b'('.into(), b'$'.into()].into_iter().fold(state.ordered, mix);
                *key = b')'.into();
            }
            _ => {}
        }
        if depth == 0 {
            state.constant_parts =
                if class == Word::HeaderConstant { 2 } else { state.constant_parts.saturating_sub(1) };
        }
    }

    #[inline(always)]
    fn local_role(&self, opcode: Opcode, depth: usize, previous: Token, state: &mut State) -> Role {
        if std::mem::take(&mut state.in_address) {
            return Role::Address;
        }
        state.constant_parts = state.constant_parts.saturating_sub((depth == 0).into());
        let is_untyped_operand = match opcode {
            Opcode::Phi => depth == 1 && self.brackets[0].closer == b']' && previous.kind != Kind::Word,
            _ => depth == 0 && previous.kind == Kind::Comma && opcode.is_binary(),
        };
        if std::mem::replace(&mut state.typed, true) || is_untyped_operand { Role::Value } else { Role::Type }
    }

    #[inline]
    fn open(&mut self, opcode: Opcode, previous: Token, state: &mut State) -> Result<(), ParseError> {
        let token = self.token;
        if self.brackets.len() >= MAX_NESTING {
            return Err(
                self.error(token.start, format!("brackets nest deeper than the limit of {MAX_NESTING}"))
            );
        }
        if self.brackets.is_empty() {
            if opcode == Opcode::Phi && token.is(b'[') {
                state.outer = (std::mem::take(&mut state.ordered), std::mem::take(&mut state.unordered));
                state.commas = 0;
                self.mention(Token { end: token.start, ..token }, Role::InputStart);
            }
            let follows_callee =
                matches!(previous.kind, Kind::Global | Kind::Local | Kind::String | Kind::Close);
            state.in_attributes |= opcode.is_call() && token.is(b'(') && follows_callee;
            state.constant_parts = state.constant_parts.saturating_sub(1);
        }
        let closer = if token.is(b'(') { b')' } else { token.key as u8 + 2 };
        self.brackets.push(Bracket { closer, typed: std::mem::take(&mut state.typed) });
        Ok(())
    }

    /// Returns whether the bracket ended a phi input.
    #[inline]
    fn close(&mut self, opcode: Opcode, previous: Token, state: &mut State) -> Result<bool, ParseError> {
        let token = self.token;
        let Some(bracket) = self.brackets.pop_if(|bracket| token.is(bracket.closer)) else {
            return Err(self.unclosed());
        };
        state.typed = bracket.typed || bracket.closer != b')';
        if opcode != Opcode::Phi || !self.brackets.is_empty() || bracket.closer != b']' {
            return Ok(false);
        }
        let inside = mix(state.ordered, state.unordered);
        (state.ordered, state.unordered) = state.outer;
        match self.out.mentions.last_mut() {
            Some(last) if previous.kind == Kind::Local && state.commas > 0 && last.role == Role::Value => {
                last.role = Role::InputBlock(self.out.inputs.len() as u32);
                self.out.inputs.push(inside);
                // The commas between inputs would put their number into the shape.
                if self.peek_byte() == Some(b',') && self.second_is_bracket() {
                    self.advance();
                }
                Ok(true)
            }
            _ => {
                state.ordered = mix(state.ordered, inside);
                Ok(false)
            }
        }
    }

    fn peek_byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.peek().start as usize).copied()
    }

    fn second_is_bracket(&self) -> bool {
        self.lexer.clone().nth(1).is_some_and(|token| token.is(b'['))
    }

    /// Hashes each function attribute alone, so that their order and their grouping do not count.
    fn delimit_attribute(&self, class: Word, previous: Token, state: &mut State) {
        let token = self.token;
        let is_value = previous.kind == Kind::Equals || self.spelling(previous) == "align";
        if is_value || token.kind == Kind::Equals || token.is(b'(') {
            return;
        }
        state.end_attribute();
        match class {
            Word::HeaderField | Word::HeaderConstant | Word::Comdat | Word::BeforeType => {
                state.in_attributes = false
            }
            _ if matches!(token.kind, Kind::Word | Kind::String) => {
                state.outer.0 = std::mem::take(&mut state.ordered);
                state.in_attribute = true;
            }
            _ => {}
        }
    }

    #[inline]
    fn attachment_follows(&self) -> bool {
        match self.text.as_bytes().get(self.token.end as usize..self.token.end as usize + 2) {
            Some(&[b' ', next]) if next > b' ' && next != b';' && next != b'/' => next == b'!',
            _ => self.peek().kind == Kind::MetadataName,
        }
    }

    /// Reads `!kind !7`, or a debug attachment written inline. Returns false if it is neither.
    fn attachment(&mut self) -> Result<bool, ParseError> {
        let kind = self.token;
        let is_debug = self.ignore_debug && matches!(self.spelling(kind), "!dbg" | "!DIAssignID");
        let mut ahead = self.lexer.clone();
        let mut last = ahead.token();
        if is_debug && last.kind == Kind::MetadataName {
            let mut depth = 0;
            let closes = |token: &Token| {
                depth += i32::from(token.kind == Kind::Open) - i32::from(token.kind == Kind::Close);
                depth == 0
            };
            last = ahead.find(closes).ok_or_else(|| self.error(last.start, "this node never ends"))?;
        } else if last.kind != Kind::Node || last.defines {
            if matches!(last.kind, Kind::Open | Kind::Mark | Kind::MetadataName) {
                return Ok(false);
            }
            self.advance();
            return Err(self.expected("a metadata node"));
        }
        if is_debug {
            self.out.dropped_debug_info = true;
            self.mention(Token { start: kind.start, ..last }, Role::Debug);
        } else {
            self.mention(last, Role::Attachment(kind.key as u32));
        }
        (self.lexer, self.token) = (ahead, last);
        self.advance();
        Ok(true)
    }

    #[cold]
    fn unclosed(&self) -> ParseError {
        match self.brackets.last() {
            Some(bracket) => self.expected(&format!("`{}`", char::from(bracket.closer))),
            None => self.expected("an operand"),
        }
    }
}

impl State {
    fn end_attribute(&mut self) {
        if std::mem::take(&mut self.in_attribute) {
            self.unordered = self.unordered.wrapping_add(mix(self.ordered, 0));
            self.ordered = self.outer.0;
        }
    }
}

fn is_integer_type(word: &[u8]) -> bool {
    matches!(word, [b'i', digit, ..] if digit.is_ascii_digit())
}
