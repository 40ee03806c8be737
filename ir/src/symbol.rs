//! Functions and the other top-level symbols, in canonical form.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::hash::{Digest, mix};
use crate::ids::{BlockId, InstId};
use crate::lexer::{Kind, Lexer};
use crate::record::Record;
use crate::source::{
    Definition, DefinitionId, DefinitionKind, Link, Reference, Source, Span, SymbolId, Target,
};
use crate::words::Opcode;

/// A symbol that has blocks.
pub type Function = Symbol;

/// A function, global, comdat, named metadata or module property: a header and, for a function
/// definition, a body. It can outlive its module, and be compared with a symbol of any other.
pub struct Symbol {
    pub(crate) source: Arc<Source>,
    pub(crate) id: SymbolId,
    pub(crate) kind: SymbolKind,
    pub(crate) name: Box<str>,
    pub(crate) spelling: Span,
    pub(crate) body: Body,
    pub(crate) fingerprint: u128,
    pub(crate) record: Option<Box<Record>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SymbolKind {
    /// `target triple`, `target datalayout` or `module asm`.
    Property,
    Comdat,
    Variable,
    /// An alias or an ifunc.
    Alias,
    /// A definition or a declaration.
    Function,
    NamedMetadata,
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub opcode: Opcode,
    pub block: BlockId,
    /// A hash of all but the name and the [`Operand`]s: opcode, types, flags, constants, metadata.
    pub shape: u64,
    pub(crate) name: Label,
    /// What follows the `=`.
    pub(crate) span: Span,
    pub(crate) operands: Range<u32>,
}

impl Inst {
    pub fn has_result(&self) -> bool {
        self.name != Label::None
    }
}

/// Something that an instruction uses and whose name does not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operand {
    Argument(u32),
    Inst(InstId),
    /// A branch target. In a phi it ends each input, and inputs are sorted by it.
    Block(BlockId),
    /// A `blockaddress` of this function.
    Address(BlockId),
    /// An index into [`Symbol::entities`].
    Entity(u32),
    /// The hash of a phi's constant input. Other constants are part of the shape.
    Constant(u64),
}

impl Operand {
    #[inline]
    pub fn code(self) -> u64 {
        let tagged = |tag: u64, index: u32| tag << 32 | u64::from(index);
        match self {
            Self::Argument(index) => tagged(1, index),
            Self::Inst(inst) => tagged(2, inst.0),
            Self::Block(block) => tagged(3, block.0),
            Self::Address(block) => tagged(4, block.0),
            Self::Entity(index) => tagged(5, index),
            Self::Constant(hash) => hash,
        }
    }
}

/// Something outside a symbol that has an identity but no name that counts. Two entities with equal
/// content, such as two alias scopes, are still two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entity {
    pub identity: Identity,
    /// Equal for entities that can stand for each other. All private functions have one content, so
    /// that a caller does not change with its callee.
    pub content: u64,
}

/// Which thing in its module an [`Entity`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Identity {
    Private(SymbolId),
    /// A distinct metadata node: an alias scope, a loop id, an access group, a type id.
    Node(DefinitionId),
    /// Another function's block.
    Block(SymbolId, BlockId),
}

/// The name of a value or block, without `%`. Displays as it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name<'a> {
    Number(u32),
    Text(&'a str),
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(out),
            Self::Text(text) => text.fmt(out),
        }
    }
}

impl Symbol {
    pub fn id(&self) -> SymbolId {
        self.id
    }

    pub fn kind(&self) -> SymbolKind {
        self.kind
    }

    /// Without sigil, quotes or escapes.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name as it is written, such as `@main`, `$main` or `target triple`.
    pub fn spelling(&self) -> &str {
        self.source.slice(self.spelling)
    }

    /// Whether its name does not count: it has private linkage, or only a number.
    pub fn is_private(&self) -> bool {
        self.private_content().is_some()
    }

    /// The content of this symbol as an [`Entity`], if it is private.
    pub fn private_content(&self) -> Option<u64> {
        self.source.symbols[self.id.0 as usize].private_content
    }

    /// The linkage keyword, which is `external` where none is written.
    pub fn linkage(&self) -> &str {
        const LINKAGES: &str = "private internal linkonce linkonce_odr weak weak_odr extern_weak common appending available_externally";
        let header = self.source.slice(self.header_span());
        let place = if self.kind == SymbolKind::Function { 1 } else { 2 };
        let word = crate::tokens(header).nth(place).map(|word| &header[word]);
        word.filter(|word| LINKAGES.split(' ').any(|linkage| linkage == *word)).unwrap_or("external")
    }

    /// Only [`parse_recorded`](crate::parse_recorded) gives a function one.
    pub fn record(&self) -> Option<&Record> {
        self.record.as_deref()
    }

    pub fn has_body(&self) -> bool {
        !self.body.blocks.is_empty()
    }

    /// Equal exactly for equivalent symbols, header and name included, in any run on any machine.
    pub fn fingerprint(&self) -> u128 {
        self.fingerprint
    }

    /// Equal for functions with the same blocks and the same successors in the same order.
    /// See [`Cfg::fingerprint`](crate::Cfg::fingerprint) for one that lets branches be inverted.
    pub fn cfg_fingerprint(&self) -> u128 {
        let mut digest = Digest::default();
        for block in self.blocks() {
            self.successors(block).for_each(|successor| digest.add(successor.0.into()));
            digest.add(u64::MAX);
        }
        digest.finish()
    }

    /// The shape of the header, which for a variable includes the initialiser.
    pub fn header_shape(&self) -> u64 {
        self.body.header_shape
    }

    pub fn header_operands(&self) -> &[Operand] {
        &self.body.operands[..self.body.header_operands as usize]
    }

    pub fn argument_count(&self) -> usize {
        self.body.arguments.len()
    }

    pub fn instruction_count(&self) -> usize {
        self.body.insts.len()
    }

    pub fn block_count(&self) -> usize {
        self.body.blocks.len()
    }

    pub fn opcode_counts(&self) -> BTreeMap<Opcode, usize> {
        let mut counts = BTreeMap::new();
        self.body.insts.iter().for_each(|inst| *counts.entry(inst.opcode).or_default() += 1);
        counts
    }

    #[inline]
    pub fn inst(&self, id: InstId) -> &Inst {
        &self.body.insts[id.index()]
    }

    pub fn insts(&self) -> impl DoubleEndedIterator<Item = InstId> + Clone + use<> {
        (0..self.body.insts.len() as u32).map(InstId)
    }

    #[inline]
    pub fn operands(&self, id: InstId) -> &[Operand] {
        self.body.operands_of(self.inst(id))
    }

    /// In the order of their first use.
    pub fn entities(&self) -> &[Entity] {
        &self.body.entities
    }

    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = BlockId> + Clone + use<> {
        (0..self.body.blocks.len() as u32).map(BlockId)
    }

    /// The blocks in the order of the text.
    pub fn layout(&self) -> &[BlockId] {
        &self.body.layout
    }

    /// Never empty.
    #[inline]
    pub fn block_insts(
        &self,
        block: BlockId,
    ) -> impl DoubleEndedIterator<Item = InstId> + ExactSizeIterator + Clone + use<> {
        self.body.blocks[block.index()].insts.clone().map(InstId)
    }

    #[inline]
    pub fn first_inst(&self, block: BlockId) -> InstId {
        InstId(self.body.blocks[block.index()].insts.start)
    }

    #[inline]
    pub fn terminator(&self, block: BlockId) -> InstId {
        InstId(self.body.blocks[block.index()].insts.end - 1)
    }

    pub fn successors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.body.successors(block)
    }

    pub fn argument_name(&self, index: u32) -> Name<'_> {
        self.label(self.body.arguments[index as usize]).unwrap_or(Name::Number(index))
    }

    pub fn inst_name(&self, id: InstId) -> Option<Name<'_>> {
        self.label(self.inst(id).name)
    }

    pub fn block_name(&self, block: BlockId) -> Name<'_> {
        self.label(self.body.blocks[block.index()].name).unwrap_or(Name::Number(block.0))
    }

    /// The line of the header in the text, from 1.
    pub fn line(&self) -> usize {
        self.source.line(self.header_span().start)
    }

    pub fn inst_line(&self, id: InstId) -> usize {
        self.source.line(self.inst(id).span.start)
    }

    /// The function that a direct call names, as it is written.
    pub fn callee(&self, id: InstId) -> Option<&str> {
        self.callee_link(id).map(|link| self.source.slice(link.span))
    }

    /// Equal for direct calls of one function, in any two modules. All private functions have one key.
    pub fn callee_key(&self, id: InstId) -> Option<u64> {
        let link = self.callee_link(id)?;
        match link.target {
            Target::Known(Reference::Symbol(id)) => Some(self.source.symbols[id.0 as usize].likeness()),
            _ => Some(Lexer::starting_at(&self.source.text, link.span.start).next()?.key),
        }
    }

    /// Whether this is a direct call of a function that the module declares and does not define.
    pub fn calls_declaration(&self, id: InstId) -> bool {
        self.callee_link(id).is_some_and(|link| match link.target {
            Target::Known(Reference::Symbol(id)) => self.source.symbols[id.0 as usize].is_declaration,
            _ => false,
        })
    }

    fn callee_link(&self, id: InstId) -> Option<&Link> {
        let inst = self.inst(id);
        let is_called = |span: &Span| {
            self.source.slice(*span).starts_with('@')
                && self.source.text[span.end as usize..].starts_with('(')
        };
        let links = inst.opcode.is_call().then(|| self.source.links(inst.span))?;
        links.iter().find(|link| is_called(&link.span))
    }

    /// What the header names, in the order of the text.
    pub fn header_references(&self) -> impl Iterator<Item = Reference> {
        self.source.references(self.header_span())
    }

    pub fn inst_references(&self, id: InstId) -> impl Iterator<Item = Reference> {
        self.source.references(self.inst(id).span)
    }

    /// What the header and the body name, with repeats.
    pub fn references(&self) -> impl Iterator<Item = Reference> {
        let end =
            self.layout().last().map_or(self.header_span(), |&last| self.inst(self.terminator(last)).span);
        self.source.references(Span { start: self.header_span().start, end: end.end })
    }

    /// A definition of this symbol's module.
    pub fn definition(&self, id: DefinitionId) -> Definition<'_> {
        Definition { source: &self.source, id }
    }

    /// The shape of an instruction, or with `None` of the header, taken apart: a hash for each word,
    /// attribute, type and metadata node. It tells *what* differs between two shapes.
    pub fn features(&self, inst: Option<InstId>) -> Vec<u64> {
        let mut features = Vec::new();
        self.collect_features(inst.map_or(self.header_span(), |id| self.inst(id).span), true, &mut features);
        features
    }

    fn collect_features(&self, span: Span, expand: bool, features: &mut Vec<u64>) {
        let mut links = self.source.links(span).iter().peekable();
        let mut previous = 0;
        for token in Lexer::starting_at(&self.source.text, span.start).take_while(|t| t.start < span.end) {
            while links.next_if(|link| link.span.end <= token.start).is_some() {}
            let link = links.peek().filter(|link| link.span.start <= token.start);
            let feature = match (link.map(|link| link.target), token.kind) {
                (Some(Target::Known(Reference::Definition(id))), _) => {
                    let entry = self.definition(id).entry();
                    if entry.kind == DefinitionKind::Attributes && expand {
                        self.collect_features(entry.body, false, features);
                        continue;
                    }
                    entry.content.unwrap_or_default()
                }
                (Some(Target::Known(Reference::Symbol(id))), _) => {
                    self.source.symbols[id.0 as usize].likeness()
                }
                (Some(Target::Unknown), Kind::Global) => token.key,
                // An alignment is not the constant of the same value.
                (None, Kind::Word) if previous == crate::lexer::word_key(b"align") => {
                    mix(previous, token.key)
                }
                (None, Kind::Word | Kind::String | Kind::Label | Kind::MetadataName) => token.key,
                _ => continue,
            };
            previous = feature;
            features.push(feature);
        }
    }

    pub(crate) fn header_span(&self) -> Span {
        self.source.symbols[self.id.0 as usize].header
    }

    fn label(&self, label: Label) -> Option<Name<'_>> {
        match label {
            Label::None => None,
            Label::Number(number) => Some(Name::Number(number)),
            Label::Text(span) => Some(Name::Text(self.source.slice(span))),
        }
    }
}

impl fmt::Debug for Symbol {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} ({} instructions)", self.spelling(), self.instruction_count())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Label {
    None,
    Number(u32),
    Text(Span),
}

pub(crate) struct Block {
    pub name: Label,
    pub insts: Range<u32>,
}

#[derive(Default)]
pub(crate) struct Body {
    pub header_shape: u64,
    /// How many of `operands` are the header's.
    pub header_operands: u32,
    pub arguments: Vec<Label>,
    pub blocks: Vec<Block>,
    pub layout: Vec<BlockId>,
    pub insts: Vec<Inst>,
    pub operands: Vec<Operand>,
    pub entities: Vec<Entity>,
}

impl Body {
    #[inline]
    pub fn operands_of(&self, inst: &Inst) -> &[Operand] {
        &self.operands[inst.operands.start as usize..inst.operands.end as usize]
    }

    pub fn successors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let terminator = &self.insts[self.blocks[block.index()].insts.end as usize - 1];
        self.operands_of(terminator).iter().filter_map(|operand| match operand {
            Operand::Block(target) => Some(*target),
            _ => None,
        })
    }

    pub fn fingerprint(&self, digest: &mut Digest) -> u128 {
        digest.add(mix(self.header_shape, self.header_operands.into()));
        digest.add(self.insts.len() as u64);
        for inst in &self.insts {
            digest.add(inst.shape);
            digest.add(u64::from(inst.block.0) << 32 | u64::from(inst.operands.end));
        }
        self.operands.iter().for_each(|operand| digest.add(operand.code()));
        self.entities.iter().for_each(|entity| digest.add(entity.content));
        digest.finish()
    }
}
