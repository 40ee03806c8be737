//! What the symbols of one module share: its text, and what each name in that text stands for.

use std::ops::Range;
use std::sync::OnceLock;

use crate::ids::{BlockId, InstId};
use crate::lexer::line_starts;

/// An index into [`Module::symbols`](crate::Module::symbols).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId(pub u32);

/// An index into [`Module::definitions`](crate::Module::definitions).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DefinitionId(pub u32);

/// What a name in the text stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reference {
    Argument(u32),
    Inst(InstId),
    Block(BlockId),
    /// The block of a `blockaddress` outside its function.
    ForeignBlock(SymbolId, BlockId),
    Symbol(SymbolId),
    Definition(DefinitionId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DefinitionKind {
    Type,
    Attributes,
    Metadata,
}

/// A named type, attribute group or metadata node. It counts where it is used, by content.
#[derive(Clone, Copy)]
pub struct Definition<'a> {
    pub(crate) source: &'a Source,
    pub(crate) id: DefinitionId,
}

impl<'a> Definition<'a> {
    pub fn id(self) -> DefinitionId {
        self.id
    }

    pub fn kind(self) -> DefinitionKind {
        self.entry().kind
    }

    /// With its sigil, as in `%struct.node`, `#3` or `!12`.
    pub fn name(self) -> &'a str {
        self.source.slice(self.entry().name)
    }

    /// A hash of all that it reaches. `None` if no symbol uses it.
    pub fn content(self) -> Option<u64> {
        self.entry().content
    }

    /// Whether a symbol reaches it.
    pub fn is_used(self) -> bool {
        self.content().is_some()
    }

    pub fn is_distinct(self) -> bool {
        self.entry().is_distinct
    }

    /// Whether it is or reaches an [`Entity`](crate::Entity), so that equal content does not make it the same.
    pub fn has_identity(self) -> bool {
        self.entry().has_identity
    }

    /// Whether it is attached as `!llvm.loop`. LLVM copies and shares such nodes freely, so their identity
    /// counts only within a function.
    pub fn is_loop_id(self) -> bool {
        self.entry().is_loop_id
    }

    /// For a `DICompileUnit`, a hash without the nodes that it lists. Only this much of it counts in other
    /// debug nodes, or one removed global would change every location in the module.
    pub fn compile_unit(self) -> Option<u64> {
        self.entry().compile_unit
    }

    pub fn references(self) -> impl Iterator<Item = Reference> + 'a {
        self.source.references(self.entry().body)
    }

    pub(crate) fn entry(self) -> &'a DefinitionEntry {
        &self.source.definitions[self.id.0 as usize]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Known(Reference),
    /// Ignored debug info, which printing leaves out.
    Debug,
    /// Not defined in this text.
    Unknown,
}

/// A name in the text. The span is empty where the name is implied.
#[derive(Clone, Copy)]
pub(crate) struct Link {
    pub span: Span,
    pub target: Target,
}

pub(crate) struct DefinitionEntry {
    pub kind: DefinitionKind,
    pub name: Span,
    /// What follows the `=`.
    pub body: Span,
    pub content: Option<u64>,
    pub is_distinct: bool,
    pub has_identity: bool,
    pub is_loop_id: bool,
    pub compile_unit: Option<u64>,
}

/// What a symbol's users may know of it.
pub(crate) struct SymbolEntry {
    pub header: Span,
    /// The key of its name.
    pub key: u64,
    pub private_content: Option<u64>,
    /// A function without a body.
    pub is_declaration: bool,
}

impl SymbolEntry {
    /// Equal for symbols that can stand for each other.
    pub fn likeness(&self) -> u64 {
        self.private_content.unwrap_or(self.key)
    }
}

pub(crate) struct Source {
    pub text: String,
    /// In the order of the text.
    pub links: Vec<Link>,
    pub definitions: Vec<DefinitionEntry>,
    pub symbols: Vec<SymbolEntry>,
    pub line_starts: OnceLock<Vec<u32>>,
    /// For each page of the text, how many links start before it. A search of all links misses the cache.
    pub links_before_page: OnceLock<Vec<u32>>,
}

const PAGE: u32 = 256;

impl Source {
    pub fn slice(&self, span: Span) -> &str {
        &self.text[span.range()]
    }

    pub fn links(&self, span: Span) -> &[Link] {
        let rest = &self.links[self.links_before_page()[(span.start / PAGE) as usize] as usize..];
        let rest = &rest[rest.iter().take_while(|link| link.span.start < span.start).count()..];
        &rest[..rest.iter().take_while(|link| link.span.end <= span.end).count()]
    }

    fn links_before_page(&self) -> &[u32] {
        self.links_before_page.get_or_init(|| {
            let mut counts = Vec::new();
            for (index, link) in self.links.iter().enumerate() {
                counts.resize((link.span.start / PAGE) as usize + 1, index as u32);
            }
            counts.resize(self.text.len() / PAGE as usize + 1, self.links.len() as u32);
            counts
        })
    }

    pub fn references(&self, span: Span) -> impl Iterator<Item = Reference> {
        self.links(span).iter().filter_map(|link| match link.target {
            Target::Known(reference) => Some(reference),
            Target::Debug | Target::Unknown => None,
        })
    }

    pub fn line(&self, offset: u32) -> usize {
        let newlines = || line_starts(self.text.as_bytes()).map(|at| at as u32).collect();
        self.line_starts.get_or_init(newlines).partition_point(|&start| start <= offset) + 1
    }
}
