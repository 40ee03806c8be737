//! Distinct metadata nodes that several symbols use, such as the type id of a vtable and of the calls that
//! test it. A symbol's own fingerprint cannot tell which of its nodes others use too.

use rustc_hash::FxHashMap;

use super::Module;
use crate::hash::{Digest, mix};
use crate::source::DefinitionId;
use crate::symbol::{Identity, Symbol};

/// For each shared node, a hash of where it is used.
pub(crate) type SharedNodes = FxHashMap<DefinitionId, u64>;

impl Module {
    /// Whether a node is distinct, is no loop id, and is reached from more than one symbol.
    pub fn is_shared(&self, node: DefinitionId) -> bool {
        self.shared_nodes().contains_key(&node)
    }

    pub fn has_shared_nodes(&self) -> bool {
        !self.shared_nodes().is_empty()
    }

    /// What [shared](Self::is_shared) nodes add to the [fingerprint](Self::fingerprint), by exclusive or.
    /// It is 0 where there are none.
    pub fn sharing_fingerprint(&self) -> u128 {
        if !self.has_shared_nodes() {
            return 0;
        }
        let mut numbers = FxHashMap::default();
        let mut digest = Digest::default();
        for (&id, rank) in self.canonical_order().iter().zip(0..) {
            for (node, place) in nodes(self.symbol(id)).filter(|&(node, _)| self.is_shared(node)) {
                let next = numbers.len() as u64;
                [rank, place, *numbers.entry(node).or_insert(next)].into_iter().for_each(|it| digest.add(it));
            }
        }
        digest.finish()
    }

    /// Tells apart symbols that differ only in whom they share nodes with.
    pub(crate) fn sharing_colour(&self, symbol: &Symbol) -> u64 {
        nodes(symbol).fold(0, |hash, (node, _)| mix(hash, self.shared_nodes().get(&node).map_or(0, |&it| it)))
    }

    fn shared_nodes(&self) -> &SharedNodes {
        self.shared_nodes.get_or_init(|| {
            let mut uses = FxHashMap::<DefinitionId, (u32, u64)>::default();
            for symbol in &self.symbols {
                for (node, place) in nodes(symbol).filter(|&(node, _)| !self.definition(node).is_loop_id()) {
                    let (users, hash) = uses.entry(node).or_default();
                    *users += 1;
                    *hash = hash.wrapping_add(mix(symbol.fingerprint as u64, place));
                }
            }
            uses.into_iter()
                .filter(|(_, (users, _))| *users > 1)
                .map(|(node, (_, hash))| (node, hash))
                .collect()
        })
    }
}

/// Each distinct node that a symbol reaches, once, with its place among the symbol's entities.
fn nodes(symbol: &Symbol) -> impl Iterator<Item = (DefinitionId, u64)> {
    symbol.entities().iter().zip(0..).filter_map(|(entity, place)| match entity.identity {
        Identity::Node(node) => Some((node, place)),
        _ => None,
    })
}
