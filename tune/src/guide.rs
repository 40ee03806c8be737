//! What a map knows of pairs of passes, as odds for the search.

use std::collections::HashMap;

use passmap_map::model::{Interaction, Map, Relation};

use crate::step::{Move, MoveId};

/// An edge of a map, between passes named without their parameters.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub kind: LinkKind,
    pub from: String,
    pub to: String,
    /// The share of functions where it showed, of those where it could have.
    pub strength: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkKind {
    Enables,
    Blocks,
    /// Either order gives the same IR.
    Independent,
}

impl Link {
    /// The edges of a map that can guide a search.
    pub fn all_of(map: &Map) -> Vec<Self> {
        let names: HashMap<&str, &str> = map
            .passes
            .iter()
            .map(|pass| (&*pass.id, pass.name.split('<').next().unwrap_or_default()))
            .collect();
        let link = |edge: &Interaction| {
            let kind = match edge.relation {
                Relation::Enables => LinkKind::Enables,
                Relation::Blocks => LinkKind::Blocks,
                Relation::IndependentOf => LinkKind::Independent,
                _ => return None,
            };
            let name = |id: &str| names.get(id).map(|&name| name.to_owned());
            let strength = edge.functions as f64 / edge.of.max(1) as f64;
            Some(Link { kind, from: name(&edge.from)?, to: name(&edge.to)?, strength })
        };
        map.interactions.iter().filter_map(link).collect()
    }
}

/// How much likelier a link that always shows makes a pair.
const PULL: f64 = 8.0;

#[derive(Default)]
pub(crate) struct Guide {
    pairs: HashMap<(MoveId, MoveId), Pair>,
}

#[derive(Clone, Copy, Default)]
struct Pair {
    enables: f64,
    blocks: f64,
    independent: bool,
}

impl Guide {
    pub fn new(links: &[Link], moves: &[Move]) -> Self {
        let mut by_name: HashMap<&str, Vec<MoveId>> = HashMap::new();
        for (index, step) in moves.iter().enumerate() {
            by_name.entry(&step.name).or_default().push(MoveId::at(index));
        }
        let mut pairs: HashMap<_, Pair> = HashMap::new();
        for link in links {
            let Some((from, to)) = by_name.get(&*link.from).zip(by_name.get(&*link.to)) else { continue };
            // Most links show in few functions; the root keeps those from counting for nothing.
            let strength = link.strength.clamp(0.0, 1.0).sqrt();
            for (a, b) in from.iter().flat_map(|&a| to.iter().map(move |&b| (a, b))) {
                match link.kind {
                    LinkKind::Enables => pairs.entry((a, b)).or_default().enables = strength,
                    LinkKind::Blocks => pairs.entry((a, b)).or_default().blocks = strength,
                    LinkKind::Independent => {
                        pairs.entry((a.min(b), a.max(b))).or_default().independent = true
                    }
                }
            }
        }
        Self { pairs }
    }

    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    /// A factor on the odds of `second` coming right after `first`.
    pub fn affinity(&self, first: Option<&MoveId>, second: Option<&MoveId>) -> f64 {
        let pair = first.zip(second).and_then(|(&a, &b)| self.pairs.get(&(a, b)));
        pair.map_or(1.0, |pair| (1.0 + PULL * pair.enables) / (1.0 + PULL * pair.blocks))
    }

    /// The least of the orders that swaps of independent neighbours can reach.
    pub fn canonical(&self, sequence: &[MoveId]) -> Vec<MoveId> {
        let mut order: Vec<MoveId> = Vec::with_capacity(sequence.len());
        for &step in sequence {
            let passable = order.iter().rev().take_while(|&&earlier| self.independent(earlier, step)).count();
            let place = (order.len() - passable..order.len()).find(|&index| order[index] > step);
            order.insert(place.unwrap_or(order.len()), step);
        }
        order
    }

    fn independent(&self, a: MoveId, b: MoveId) -> bool {
        self.pairs.get(&(a.min(b), a.max(b))).is_some_and(|pair| pair.independent)
    }
}
