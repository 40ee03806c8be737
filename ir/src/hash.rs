//! Hashes that are the same in every run and on every machine, for sequences and for cyclic graphs.

use rustc_hash::{FxHashMap, FxHashSet};

/// Adds a value to a running hash. The order of values counts.
#[inline]
pub fn mix(state: u64, value: u64) -> u64 {
    let input = state.rotate_left(23) ^ value ^ 0x243f_6a88_85a3_08d3;
    let product = u128::from(input) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

/// Collects the input of a 128-bit fingerprint.
#[derive(Default)]
pub(crate) struct Digest(Vec<u8>);

impl Digest {
    #[inline]
    pub fn add(&mut self, value: u64) {
        self.0.extend_from_slice(&value.to_le_bytes());
    }

    pub fn add_wide(&mut self, value: u128) {
        self.0.extend_from_slice(&value.to_le_bytes());
    }

    /// Also empties the digest for its next use.
    pub fn finish(&mut self) -> u128 {
        let hash = xxhash_rust::xxh3::xxh3_128(&self.0);
        self.0.clear();
        hash
    }
}

/// Hashes the nodes of a graph by all that they reach, on demand.
///
/// Components are found by Tarjan's algorithm, without recursion. The nodes of a cycle are told apart by
/// rounds of refinement, so a node's hash does not depend on where the cycle was entered.
pub(crate) struct GraphHasher {
    hashes: Vec<Option<u64>>,
}

struct Visit {
    node: u32,
    own: u64,
    children: Vec<u32>,
    next_child: usize,
    lowest: usize,
}

impl GraphHasher {
    const MAX_ROUNDS: usize = 32;

    pub fn new(nodes: usize) -> Self {
        Self { hashes: vec![None; nodes] }
    }

    pub fn known(&self, node: u32) -> Option<u64> {
        self.hashes[node as usize]
    }

    /// `describe` gives a node's own hash and its children, in order.
    #[inline]
    pub fn hash(&mut self, root: u32, describe: impl Fn(u32) -> (u64, Vec<u32>)) -> u64 {
        self.known(root).unwrap_or_else(|| self.explore(root, &describe))
    }

    fn explore(&mut self, root: u32, describe: &dyn Fn(u32) -> (u64, Vec<u32>)) -> u64 {
        let visit = |node, lowest| {
            let (own, children) = describe(node);
            Visit { node, own, children, next_child: 0, lowest }
        };
        let mut open = vec![visit(root, 0)];
        let mut places = FxHashMap::from_iter([(root, 0)]);
        let mut path = vec![0];
        while let Some(&place) = path.last() {
            let current = &mut open[place];
            if let Some(&child) = current.children.get(current.next_child) {
                current.next_child += 1;
                if self.known(child).is_some() {
                    continue;
                }
                if let Some(&earlier) = places.get(&child) {
                    current.lowest = current.lowest.min(earlier);
                } else {
                    places.insert(child, open.len());
                    path.push(open.len());
                    open.push(visit(child, open.len()));
                }
                continue;
            }
            let lowest = current.lowest;
            path.pop();
            if lowest == place {
                self.close(&open[place..], |node| places[&node] - place);
                open.truncate(place);
            } else if let Some(&parent) = path.last() {
                open[parent].lowest = open[parent].lowest.min(lowest);
            }
        }
        self.known(root).unwrap_or_default()
    }

    fn close(&mut self, component: &[Visit], index_of: impl Fn(u32) -> usize) {
        let mut colours = vec![0; component.len()];
        let mut classes = 0;
        for _ in 0..Self::MAX_ROUNDS {
            let colour_of = |child| self.known(child).unwrap_or_else(|| colours[index_of(child)]);
            let refine = |visit: &Visit| visit.children.iter().fold(visit.own, |h, &c| mix(h, colour_of(c)));
            colours = component.iter().map(refine).collect();
            if component.len() == 1 {
                break;
            }
            let found = colours.iter().collect::<FxHashSet<_>>().len();
            if std::mem::replace(&mut classes, found) == found {
                break;
            }
        }
        let whole = colours.iter().fold(0u64, |sum, &colour| sum.wrapping_add(mix(1, colour)));
        for (visit, colour) in component.iter().zip(colours) {
            self.hashes[visit.node as usize] = Some(mix(colour, whole));
        }
    }
}
