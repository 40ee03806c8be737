//! A parsed module.

mod sharing;

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use self::sharing::SharedNodes;
use crate::DebugInfo;
use crate::hash::{Digest, mix};
use crate::source::{Definition, DefinitionId, Reference, Source, Span, SymbolId};
use crate::symbol::{Function, Identity, Symbol, SymbolKind};

pub struct Module {
    pub(crate) source: Arc<Source>,
    pub(crate) symbols: Vec<Arc<Symbol>>,
    pub(crate) by_name: OnceLock<FxHashMap<Box<str>, SymbolId>>,
    pub(crate) canonical_order: OnceLock<Vec<SymbolId>>,
    pub(crate) fingerprint: OnceLock<u128>,
    pub(crate) shared_nodes: OnceLock<SharedNodes>,
    pub(crate) source_filename: Option<Span>,
    pub(crate) debug_info: DebugInfo,
    pub(crate) dropped_debug_info: bool,
    pub(crate) first_undefined: Option<String>,
}

impl Module {
    /// The function definitions, in the order of the text.
    pub fn functions(&self) -> impl Iterator<Item = &Arc<Function>> {
        self.symbols.iter().filter(|symbol| symbol.has_body())
    }

    /// The function defined as `name`, which has no `@` and no quotes.
    pub fn function(&self, name: &str) -> Option<&Arc<Function>> {
        let index = || self.functions().map(|function| (function.name.clone(), function.id)).collect();
        self.by_name.get_or_init(index).get(name).map(|&id| self.symbol(id))
    }

    /// Definitions, declarations, globals and all else that has a name that counts, in the order of the text.
    pub fn symbols(&self) -> &[Arc<Symbol>] {
        &self.symbols
    }

    pub fn symbol(&self, id: SymbolId) -> &Arc<Symbol> {
        &self.symbols[id.0 as usize]
    }

    /// A hash of a symbol's name and namespace, which is the same for its namesake in any module.
    pub fn name_key(&self, id: SymbolId) -> u64 {
        let namespace = match self.symbol(id).kind {
            SymbolKind::Variable | SymbolKind::Alias => SymbolKind::Function,
            kind => kind,
        };
        mix(self.key(id), namespace as u64)
    }

    pub fn definitions(&self) -> impl Iterator<Item = Definition<'_>> {
        (0..self.source.definitions.len() as u32).map(|id| self.definition(DefinitionId(id)))
    }

    pub fn definition(&self, id: DefinitionId) -> Definition<'_> {
        Definition { source: &self.source, id }
    }

    pub fn instruction_count(&self) -> usize {
        self.symbols.iter().map(|symbol| symbol.instruction_count()).sum()
    }

    /// The text that was parsed.
    pub fn text(&self) -> &str {
        &self.source.text
    }

    /// The whole `source_filename` line.
    pub fn source_filename_line(&self) -> Option<&str> {
        self.source_filename.map(|span| self.source.slice(span))
    }

    pub fn debug_info(&self) -> DebugInfo {
        self.debug_info
    }

    /// Whether the text has debug info that was ignored.
    pub fn dropped_debug_info(&self) -> bool {
        self.dropped_debug_info
    }

    /// A type, attribute group or metadata node that is used and not defined, as in a function copied
    /// from a dump. The content of such things cannot be compared.
    pub fn first_undefined(&self) -> Option<&str> {
        self.first_undefined.as_deref()
    }

    /// The other functions and globals that a symbol names directly, in the order of the text.
    pub fn referenced_by(&self, symbol: &Symbol) -> Vec<&Arc<Symbol>> {
        let named = symbol.references().filter_map(|reference| match reference {
            Reference::Symbol(id) if id != symbol.id && self.symbol(id).kind != SymbolKind::Comdat => {
                Some(id)
            }
            _ => None,
        });
        named.collect::<BTreeSet<_>>().into_iter().map(|id| self.symbol(id)).collect()
    }

    /// Equal exactly for equivalent modules, in any run on any machine.
    pub fn fingerprint(&self) -> u128 {
        *self.fingerprint.get_or_init(|| self.compute_fingerprint())
    }

    /// All symbols, in an order that equivalent modules share: those with names that count, and the private
    /// ones as they are first used.
    pub fn canonical_order(&self) -> &[SymbolId] {
        self.canonical_order.get_or_init(|| self.compute_order())
    }

    pub(crate) fn key(&self, id: SymbolId) -> u64 {
        self.source.symbols[id.0 as usize].key
    }

    fn compute_fingerprint(&self) -> u128 {
        let order = self.canonical_order();
        let mut ranks = vec![0; order.len()];
        order.iter().zip(0..).for_each(|(id, rank)| ranks[id.0 as usize] = rank);
        let mut digest = Digest::default();
        for symbol in order.iter().map(|&id| self.symbol(id)) {
            digest.add_wide(symbol.fingerprint);
            for entity in symbol.entities() {
                match entity.identity {
                    Identity::Private(id) => digest.add(ranks[id.0 as usize]),
                    Identity::Block(_, block) => digest.add(block.0.into()),
                    Identity::Node(_) => {}
                }
            }
        }
        digest.finish() ^ self.sharing_fingerprint()
    }

    fn compute_order(&self) -> Vec<SymbolId> {
        let privates = |id: SymbolId| {
            self.symbol(id).entities().iter().filter_map(move |entity| match entity.identity {
                Identity::Private(used) if used != id => Some(used),
                _ => None,
            })
        };
        // Among unused private symbols, what uses them and what they use breaks ties.
        let mut users = vec![0u64; self.symbols.len()];
        for symbol in &self.symbols {
            for (used, place) in privates(symbol.id).zip(0..) {
                let sum = &mut users[used.0 as usize];
                *sum = sum.wrapping_add(mix(symbol.fingerprint as u64, place));
            }
        }
        let mut roots: Vec<&Symbol> = self.symbols.iter().map(Arc::as_ref).collect();
        roots.sort_by_cached_key(|symbol| {
            if !symbol.is_private() {
                return (0, self.name_key(symbol.id).into(), 0, 0);
            }
            let own = users[symbol.id.0 as usize];
            let used = privates(symbol.id).fold(own, |hash, used| mix(hash, users[used.0 as usize]));
            (1 + u8::from(own != 0), symbol.fingerprint, used, self.sharing_colour(symbol))
        });
        let mut seen = vec![false; roots.len()];
        let mut order = Vec::with_capacity(roots.len());
        let mut pending = VecDeque::new();
        for root in roots {
            pending.push_back(root.id);
            while let Some(id) = pending.pop_front() {
                if !std::mem::replace(&mut seen[id.0 as usize], true) {
                    order.push(id);
                    pending.extend(privates(id));
                }
            }
        }
        order
    }
}

impl std::fmt::Debug for Module {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_list().entries(&self.symbols).finish()
    }
}
