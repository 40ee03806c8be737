//! The names that a whole module shares, and the content of its types, attribute groups and metadata.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{ParseError, quote};
use crate::hash::{GraphHasher, mix};
use crate::ids::BlockId;
use crate::scan::{Line, Mention, NodeClass, RawDefinition, Role, Scanned};
use crate::source::{DefinitionEntry, DefinitionId, DefinitionKind, Link, Reference, Span, SymbolId, Target};
use crate::symbol::{Entity, Identity, SymbolKind};

/// How many nodes are searched for the entities behind one attachment. Content has no such limit.
const MAX_SEARCHED_NODES: usize = 4096;

pub(super) struct Globals<'a> {
    pub text: &'a str,
    pub scanned: &'a Scanned,
    /// One for each mention.
    pub links: Vec<Link>,
    /// For each function named in a `blockaddress` elsewhere, the place of each block in the text.
    pub foreign_blocks: FxHashMap<SymbolId, FxHashMap<u64, u32>>,
    pub first_undefined: Option<Span>,
    symbols: FxHashMap<(Namespace, u64), SymbolId>,
    definitions: [FxHashMap<u64, DefinitionId>; 3],
    contents: GraphHasher,
    entities: Vec<Option<Box<[Entity]>>>,
    has_identity: Vec<bool>,
    pub is_loop_id: Vec<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Namespace {
    Global,
    Comdat,
}

impl<'a> Globals<'a> {
    pub fn new(text: &'a str, scanned: &'a Scanned) -> Result<Self, ParseError> {
        let unknown = |mention: &Mention| Link { span: mention.span, target: Target::Unknown };
        let mut globals = Self {
            text,
            scanned,
            links: scanned.mentions.iter().map(unknown).collect(),
            foreign_blocks: FxHashMap::default(),
            first_undefined: None,
            symbols: FxHashMap::with_capacity_and_hasher(scanned.symbols.len(), Default::default()),
            definitions: Default::default(),
            contents: GraphHasher::new(scanned.definitions.len()),
            entities: vec![None; scanned.definitions.len()],
            has_identity: vec![false; scanned.definitions.len()],
            is_loop_id: vec![false; scanned.definitions.len()],
        };
        for (symbol, id) in scanned.symbols.iter().zip(0..) {
            let namespace = match symbol.kind {
                SymbolKind::Comdat => Namespace::Comdat,
                SymbolKind::Property | SymbolKind::NamedMetadata => continue,
                _ => Namespace::Global,
            };
            if globals.symbols.insert((namespace, symbol.key), SymbolId(id)).is_some() {
                return Err(globals.defined_twice(symbol.spelling));
            }
        }
        for (definition, id) in scanned.definitions.iter().zip(0..) {
            let earlier =
                globals.definitions[definition.kind as usize].insert(definition.key, DefinitionId(id));
            if earlier.is_some() && definition.kind != DefinitionKind::Attributes {
                return Err(globals.defined_twice(definition.name));
            }
        }
        for definition in &scanned.definitions {
            definition.line.mentions.clone().try_for_each(|index| globals.link(index as usize).map(drop))?;
        }
        globals.find_identities();
        Ok(globals)
    }

    /// Marks the nodes that reach an entity, so that no others are searched.
    fn find_identities(&mut self) {
        let scanned = self.scanned;
        let is_plain =
            |node: &RawDefinition| node.kind == DefinitionKind::Metadata && node.class == NodeClass::Plain;
        let (mut pending, mut edges) = (Vec::new(), Vec::new());
        for (parent, node) in scanned.definitions.iter().enumerate().filter(|(_, node)| is_plain(node)) {
            pending.extend(is_distinct(scanned, node).then_some(parent));
            for link in &self.links[mentions(&node.line)] {
                match link.target {
                    Target::Known(Reference::Definition(child)) => edges.push((child.0 as usize, parent)),
                    Target::Known(Reference::Symbol(id)) if scanned.symbols[id.0 as usize].is_private => {
                        pending.push(parent)
                    }
                    _ => {}
                }
            }
        }
        edges.sort_unstable();
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut self.has_identity[node], true) {
                let from_node = edges[edges.partition_point(|&(child, _)| child < node)..].iter();
                pending.extend(from_node.take_while(|&&(child, _)| child == node).map(|&(_, parent)| parent));
            }
        }
    }

    /// Resolves a mention that is not of a function's own value or block.
    #[inline]
    pub fn link(&mut self, index: usize) -> Result<Target, ParseError> {
        let mention = self.scanned.mentions[index];
        let definition = |kind| self.definition(kind, mention.key).map(Reference::Definition);
        let symbol = |namespace| self.symbols.get(&(namespace, mention.key)).copied().map(Reference::Symbol);
        let found = match mention.role {
            Role::Global => symbol(Namespace::Global),
            Role::Comdat => symbol(Namespace::Comdat),
            Role::Value | Role::Type | Role::InputBlock(_) => definition(DefinitionKind::Type),
            Role::Group => definition(DefinitionKind::Attributes),
            Role::Node | Role::Element(_) | Role::Attachment(_) => definition(DefinitionKind::Metadata),
            Role::Parameter(index) => Some(Reference::Argument(index)),
            Role::Address => self.foreign_block(index),
            Role::Debug | Role::InputStart => None,
        };
        let link = &mut self.links[index];
        link.target = match (found, mention.role) {
            (Some(Reference::Definition(id)), Role::Element(_) | Role::Attachment(_))
                if self.scanned.definitions[id.0 as usize].class == NodeClass::Ignored =>
            {
                if let Role::Attachment(_) = mention.role {
                    link.span.start =
                        self.text[..link.span.start as usize].rfind('!').unwrap_or_default() as u32;
                }
                Target::Debug
            }
            (Some(reference), _) => Target::Known(reference),
            (None, Role::Debug) => Target::Debug,
            // A function may be printed without the body that its addresses point into.
            (None, Role::InputStart | Role::Address) => Target::Unknown,
            (None, _) => return self.undefined(mention),
        };
        Ok(link.target)
    }

    pub fn definition(&self, kind: DefinitionKind, key: u64) -> Option<DefinitionId> {
        self.definitions[kind as usize].get(&key).copied()
    }

    #[inline]
    pub fn content(&mut self, id: DefinitionId) -> u64 {
        let (scanned, links) = (self.scanned, &self.links);
        self.contents.hash(id.0, |node| describe(scanned, links, node))
    }

    /// What an attribute group adds to the unordered hash of its user, as if it were written inline.
    pub fn attributes(&mut self, id: DefinitionId) -> u64 {
        let line = &self.scanned.definitions[id.0 as usize].line;
        let content = self.content(id);
        if line.mentions.is_empty() { line.unordered } else { content }
    }

    /// The distinct nodes and private globals that a metadata node reaches, in order.
    #[inline]
    pub fn entities(&mut self, id: DefinitionId) -> &[Entity] {
        if self.has_identity[id.0 as usize] && self.entities[id.0 as usize].is_none() {
            self.entities[id.0 as usize] = Some(self.search_entities(id));
        }
        self.entities[id.0 as usize].as_deref().unwrap_or_default()
    }

    pub fn finish(mut self) -> (Vec<Link>, Vec<DefinitionEntry>) {
        let scanned = self.scanned;
        // No hash descends into a compile unit, but all that it lists is in use.
        for (_, id) in
            scanned.definitions.iter().zip(0..).filter(|(node, _)| node.class == NodeClass::CompileUnit)
        {
            self.content(DefinitionId(id));
        }
        let entry = |(raw, id): (&RawDefinition, u32)| {
            let content = self.contents.known(id);
            let is_used_node = content.is_some() && raw.kind == DefinitionKind::Metadata;
            DefinitionEntry {
                kind: raw.kind,
                name: raw.name,
                body: raw.line.span,
                content,
                is_distinct: is_used_node && is_distinct(scanned, raw),
                has_identity: self.has_identity[id as usize],
                is_loop_id: self.is_loop_id[id as usize],
                compile_unit: (raw.class == NodeClass::CompileUnit).then_some(raw.line.ordered),
            }
        };
        let entries = scanned.definitions.iter().zip(0..).map(entry).collect();
        (self.links, entries)
    }

    pub fn defined_twice(&self, name: Span) -> ParseError {
        let hint = if self.text.contains("*** IR Dump") { "; keep one dump in each file" } else { "" };
        let message = format!("{} is defined twice{hint}", quote(&self.text[name.range()]));
        ParseError::at(self.text, name.start, message)
    }

    /// A text with no `source_filename` may be functions cut out of a module, so it may lack definitions.
    #[cold]
    fn undefined(&mut self, mention: Mention) -> Result<Target, ParseError> {
        let is_local = matches!(mention.role, Role::Value | Role::InputBlock(_));
        // LLVM itself forgives a missing attribute group, and declares intrinsics on demand.
        let is_intrinsic = self.text[mention.span.range()].starts_with("@llvm.");
        let is_forgiven = mention.role == Role::Group || mention.span.range().is_empty() || is_intrinsic;
        if is_local || self.scanned.source_filename.is_some() && !is_forgiven {
            let hint = if is_local { "" } else { "; is the file truncated?" };
            let message = format!("{} is not defined{hint}", quote(&self.text[mention.span.range()]));
            return Err(ParseError::at(self.text, mention.span.start, message));
        }
        if !matches!(mention.role, Role::Global | Role::Comdat) {
            self.first_undefined.get_or_insert(mention.span);
        }
        Ok(Target::Unknown)
    }

    fn foreign_block(&mut self, index: usize) -> Option<Reference> {
        let scanned = self.scanned;
        let function = scanned.mentions[index.checked_sub(1)?].key;
        let function = *self.symbols.get(&(Namespace::Global, function))?;
        let blocks = &scanned.blocks[scanned.symbols[function.0 as usize].blocks.clone()];
        let places = || blocks.iter().map(|block| block.name.key).zip(0..).collect();
        let place =
            self.foreign_blocks.entry(function).or_insert_with(places).get(&scanned.mentions[index].key)?;
        Some(Reference::ForeignBlock(function, BlockId(*place)))
    }

    fn search_entities(&mut self, root: DefinitionId) -> Box<[Entity]> {
        let mut entities = Vec::new();
        let mut seen = FxHashSet::default();
        let mut pending = vec![Reference::Definition(root)];
        while let Some(reference) = pending.pop().filter(|_| seen.len() < MAX_SEARCHED_NODES) {
            match reference {
                Reference::Symbol(id) if self.scanned.symbols[id.0 as usize].is_private => {
                    entities.push(Entity { identity: Identity::Private(id), content: 0 });
                }
                Reference::Definition(id) => {
                    let node = &self.scanned.definitions[id.0 as usize];
                    if !self.has_identity[id.0 as usize] {
                        continue;
                    }
                    if is_distinct(self.scanned, node) {
                        entities.push(Entity { identity: Identity::Node(id), content: self.content(id) });
                    }
                    if seen.insert(id) {
                        pending.extend(mentions(&node.line).rev().filter_map(
                            |at| match self.links[at].target {
                                Target::Known(child) if child != reference => Some(child),
                                _ => None,
                            },
                        ));
                    }
                }
                _ => {}
            }
        }
        entities.into()
    }
}

/// Marks the loop ids and named metadata that hold nothing but debug info, as LLVM's own stripping does.
pub(super) fn drop_debug_containers(scanned: &mut Scanned) {
    if !scanned.dropped_debug_info {
        return;
    }
    let ignored = scanned.definitions.iter().filter(|node| node.class == NodeClass::Ignored);
    let ignored: FxHashSet<u64> = ignored.map(|node| node.key).collect();
    let is_all_debug = |elements: &[Mention]| {
        let is_debug =
            |element: &Mention| matches!(element.role, Role::Element(_)) && ignored.contains(&element.key);
        !elements.is_empty() && elements.iter().all(is_debug)
    };
    for node in &mut scanned.definitions {
        if let [first, rest @ ..] = &scanned.mentions[mentions(&node.line)]
            && matches!(first.role, Role::Element(_))
            && first.key == node.key
            && is_all_debug(rest)
        {
            node.class = NodeClass::Ignored;
        }
    }
    scanned.symbols.retain(|symbol| {
        symbol.kind != SymbolKind::NamedMetadata || !is_all_debug(&scanned.mentions[mentions(&symbol.header)])
    });
}

pub(super) fn mentions(line: &Line) -> std::ops::Range<usize> {
    line.mentions.start as usize..line.mentions.end as usize
}

/// A node that holds itself is distinct whether or not it says so.
fn is_distinct(scanned: &Scanned, node: &RawDefinition) -> bool {
    let is_itself = |element: &Mention| matches!(element.role, Role::Element(_)) && element.key == node.key;
    node.is_distinct || scanned.mentions[mentions(&node.line)].iter().any(is_itself)
}

/// The hash of a definition's own text, and the definitions that it uses.
fn describe(scanned: &Scanned, links: &[Link], id: u32) -> (u64, Vec<u32>) {
    let definition = &scanned.definitions[id as usize];
    if definition.class == NodeClass::Ignored {
        return (0, Vec::new());
    }
    let line = &definition.line;
    let mut own = mix(mix(line.ordered, line.unordered), is_distinct(scanned, definition).into());
    let mut children = Vec::new();
    for index in mentions(line).filter(|&index| links[index].target != Target::Debug) {
        let mention = &scanned.mentions[index];
        if let Role::Element(place) = mention.role {
            own = mix(own, place.into());
        }
        let part = match links[index].target {
            Target::Known(Reference::Definition(child)) => {
                let used = &scanned.definitions[child.0 as usize];
                if used.class == NodeClass::CompileUnit {
                    used.line.ordered
                } else {
                    children.push(child.0);
                    0
                }
            }
            Target::Known(Reference::Symbol(symbol)) if scanned.symbols[symbol.0 as usize].is_private => 1,
            _ if matches!(mention.role, Role::Global | Role::Type) => mention.key,
            _ => 2,
        };
        own = mix(own, part);
    }
    (own, children)
}
