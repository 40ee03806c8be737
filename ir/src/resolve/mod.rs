//! Turns scanned text into a module: finds what each name stands for, and builds canonical symbols.

mod body;
mod globals;
mod order;

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use crate::DebugInfo;
use crate::error::ParseError;
use crate::hash::{Digest, GraphHasher};
use crate::ids::BlockId;
use crate::module::Module;
use crate::name::plain_name;
use crate::scan::{RawSymbol, Role, Scanned};
use crate::source::{Reference, Source, SymbolEntry, SymbolId, Target};
use crate::symbol::{Body, Identity, Symbol, SymbolKind};
use body::Builder;
use globals::Globals;

impl Module {
    /// This module read again, with each first symbol of `pairs` counting as if it had the name of the
    /// second, which is `other`'s. The text and the names that are shown stay as they are, and so do the
    /// ids of symbols and definitions.
    pub fn named_like(&self, other: &Self, pairs: &[(SymbolId, SymbolId)]) -> Result<Self, ParseError> {
        let keys: FxHashMap<u64, u64> =
            pairs.iter().map(|&(own, theirs)| (self.key(own), other.key(theirs))).collect();
        let mut scanned = crate::scan::scan(self.text(), self.debug_info)?;
        let is_global =
            |kind| matches!(kind, SymbolKind::Function | SymbolKind::Variable | SymbolKind::Alias);
        let defined = scanned.symbols.iter_mut().filter(|it| is_global(it.kind)).map(|it| &mut it.key);
        let used = scanned.mentions.iter_mut().filter(|it| it.role == Role::Global).map(|it| &mut it.key);
        for key in defined.chain(used) {
            *key = keys.get(key).copied().unwrap_or(*key);
        }
        resolve(self.text().to_owned(), scanned, self.debug_info)
    }
}

pub(crate) fn resolve(
    text: String,
    mut scanned: Scanned,
    debug_info: DebugInfo,
) -> Result<Module, ParseError> {
    globals::drop_debug_containers(&mut scanned);
    let mut globals = Globals::new(&text, &scanned)?;
    let mut builder = Builder::new();
    let ids = (0..scanned.symbols.len() as u32).map(SymbolId);
    let mut bodies = ids.map(|id| builder.build(&mut globals, id)).collect::<Result<Vec<_>, _>>()?;
    number_foreign_blocks(&mut globals, &mut bodies);
    let contents = private_contents(&scanned.symbols, &bodies);
    for entity in bodies.iter_mut().flat_map(|body| &mut body.entities) {
        if let Identity::Private(id) = entity.identity {
            entity.content = contents[id.0 as usize].unwrap_or_default();
        }
    }

    let first_undefined = globals.first_undefined.map(|span| text[span.range()].to_owned());
    let (links, definitions) = globals.finish();
    let entry = |(symbol, private_content): (&RawSymbol, _)| SymbolEntry {
        header: symbol.header.span,
        key: symbol.key,
        private_content,
        is_declaration: symbol.kind == SymbolKind::Function && symbol.blocks.is_empty(),
    };
    let source = Arc::new(Source {
        text,
        links,
        definitions,
        symbols: scanned.symbols.iter().zip(contents).map(entry).collect(),
        line_starts: OnceLock::new(),
        links_before_page: OnceLock::new(),
    });
    let mut digest = Digest::default();
    let symbols = scanned.symbols.iter().zip(bodies).zip(0..).map(|((raw, body), id)| {
        Arc::new(Symbol {
            source: Arc::clone(&source),
            id: SymbolId(id),
            kind: raw.kind,
            name: plain_name(source.slice(raw.spelling)),
            spelling: raw.spelling,
            fingerprint: body.fingerprint(&mut digest),
            body,
            record: None,
        })
    });
    Ok(Module {
        symbols: symbols.collect(),
        by_name: OnceLock::new(),
        canonical_order: OnceLock::new(),
        fingerprint: OnceLock::new(),
        shared_nodes: OnceLock::new(),
        source,
        source_filename: scanned.source_filename,
        debug_info,
        dropped_debug_info: scanned.dropped_debug_info,
        first_undefined,
    })
}

/// Until all functions are built, a foreign block is known by its place in the text.
fn number_foreign_blocks(globals: &mut Globals, bodies: &mut [Body]) {
    if globals.foreign_blocks.is_empty() {
        return;
    }
    let canonical = |&function: &SymbolId| (function, bodies[function.0 as usize].layout.clone());
    let layouts: FxHashMap<_, _> = globals.foreign_blocks.keys().map(canonical).collect();
    let renumber = |function: SymbolId, block: &mut BlockId| *block = layouts[&function][block.index()];
    for link in &mut globals.links {
        if let Target::Known(Reference::ForeignBlock(function, block)) = &mut link.target {
            renumber(*function, block);
        }
    }
    for entity in bodies.iter_mut().flat_map(|body| &mut body.entities) {
        if let Identity::Block(function, block) = &mut entity.identity {
            renumber(*function, block);
        }
    }
}

fn private_contents(symbols: &[RawSymbol], bodies: &[Body]) -> Vec<Option<u64>> {
    let describe = |index: u32| {
        let body = &bodies[index as usize];
        if symbols[index as usize].kind == SymbolKind::Function {
            return (0, Vec::new());
        }
        let private = |operand: &crate::Operand| match operand {
            crate::Operand::Entity(entity) => match body.entities[*entity as usize].identity {
                Identity::Private(id) if id.0 != index => Some(id.0),
                _ => None,
            },
            _ => None,
        };
        (body.header_shape, body.operands.iter().filter_map(private).collect())
    };
    let mut hasher = GraphHasher::new(symbols.len());
    symbols
        .iter()
        .zip(0..)
        .map(|(symbol, index)| symbol.is_private.then(|| hasher.hash(index, describe)))
        .collect()
}
