//! Pairs the distinct metadata nodes that several symbols share. Any other node is paired by the one
//! function that uses it.

use passmap_ir::{DefinitionId, Entity, Identity, Module, Symbol, SymbolId};
use rustc_hash::FxHashMap;

use crate::matcher::{Alignment, align, entity_votes};
use crate::matching::Pairing;

/// A vtable says what its type id is, and a function only uses it. So where they disagree, the edit is the
/// function's.
const GLOBAL_WEIGHT: u32 = 1 << 10;

/// The partners of the nodes of all symbols that share any, in either module.
#[derive(Debug, Default)]
pub(crate) struct NodePartners {
    forward: FxHashMap<DefinitionId, DefinitionId>,
    backward: FxHashMap<DefinitionId, DefinitionId>,
}

impl NodePartners {
    /// Nodes are paired by their uses in paired `symbols`, whose alignments are kept for later.
    pub fn find(
        [before, after]: [&Module; 2],
        symbols: &Pairing,
        alignments: &mut FxHashMap<SymbolId, Alignment>,
    ) -> Self {
        // Numbers in canonical order keep the text from breaking ties.
        let mut numbers = [FxHashMap::default(), FxHashMap::default()];
        let mut votes = Vec::new();
        for &id in before.canonical_order() {
            let Some(partner) = symbols.forward(id.0) else { continue };
            let (old, new) = (before.symbol(id), after.symbol(SymbolId(partner)));
            if !shares_nodes(before, old) && !shares_nodes(after, new) {
                continue;
            }
            let alignment = alignments.entry(id).or_insert_with(|| align(old, new));
            for (a, b, weight) in entity_votes(old, new, &alignment.matching) {
                let (ours, theirs) = (old.entities()[a as usize], new.entities()[b as usize]);
                let nodes = node_of(before, &ours).zip(node_of(after, &theirs));
                let Some((a, b)) = nodes.filter(|_| ours.content == theirs.content) else { continue };
                let [a, b] = [(0, a), (1, b)].map(|(side, node)| {
                    let next = numbers[side].len() as u32;
                    *numbers[side].entry(node).or_insert(next)
                });
                votes.push((a, b, if old.has_body() { weight } else { weight * GLOBAL_WEIGHT }));
            }
        }
        let mut winners = Pairing::new(numbers[0].len(), numbers[1].len());
        winners.pair_by_votes(votes);
        let theirs: FxHashMap<u32, DefinitionId> = numbers[1].iter().map(|(&node, &n)| (n, node)).collect();
        let pairs = || numbers[0].iter().filter_map(|(&node, &n)| Some((node, theirs[&winners.forward(n)?])));
        Self { forward: pairs().collect(), backward: pairs().map(|(old, new)| (new, old)).collect() }
    }

    pub fn forward(&self, old: DefinitionId) -> Option<DefinitionId> {
        self.forward.get(&old).copied()
    }

    pub fn backward(&self, new: DefinitionId) -> Option<DefinitionId> {
        self.backward.get(&new).copied()
    }

    pub fn inverted(self) -> Self {
        Self { forward: self.backward, backward: self.forward }
    }
}

pub(crate) fn shares_nodes(module: &Module, symbol: &Symbol) -> bool {
    let is_shared = |entity: &Entity| matches!(entity.identity, Identity::Node(id) if module.is_shared(id));
    module.has_shared_nodes() && symbol.entities().iter().any(is_shared)
}

/// The node that an entity is, if it could be shared.
pub(crate) fn node_of(module: &Module, entity: &Entity) -> Option<DefinitionId> {
    match entity.identity {
        Identity::Node(id) if !module.definition(id).is_loop_id() => Some(id),
        _ => None,
    }
}
