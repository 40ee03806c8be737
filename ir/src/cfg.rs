//! A function's control flow: predecessors, dominators and natural loops.

use crate::hash::{Digest, mix};
use crate::symbol::{BlockId, Function};

pub struct Cfg {
    predecessors: Vec<Vec<BlockId>>,
    /// The immediate dominator of each reachable block. The entry is its own.
    dominators: Vec<Option<BlockId>>,
    /// The header of the innermost loop around each block.
    headers: Vec<Option<BlockId>>,
    /// For a header, the header of the loop around its loop.
    parents: Vec<Option<BlockId>>,
    depths: Vec<u32>,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let count = function.block_count();
        let mut predecessors = vec![Vec::new(); count];
        for block in function.blocks() {
            function.successors(block).for_each(|successor| predecessors[successor.index()].push(block));
        }
        let none = || vec![None; count];
        let mut cfg = Self {
            predecessors,
            dominators: none(),
            headers: none(),
            parents: none(),
            depths: vec![0; count],
        };
        cfg.find_dominators();
        cfg.find_loops();
        cfg
    }

    /// One for each edge, in order.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[block.index()]
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.dominators[block.index()].is_some()
    }

    /// Every reachable block dominates itself.
    pub fn dominates(&self, above: BlockId, mut below: BlockId) -> bool {
        while below > above {
            let Some(next) = self.dominators[below.index()] else { return false };
            below = next;
        }
        below == above && self.is_reachable(above)
    }

    /// The headers of the natural loops, outer loops before their inner ones.
    pub fn loops(&self) -> impl Iterator<Item = BlockId> {
        self.blocks().filter(|&block| self.loop_header(block) == Some(block))
    }

    /// The header of the innermost loop around a block.
    pub fn loop_header(&self, block: BlockId) -> Option<BlockId> {
        self.headers[block.index()]
    }

    /// How many loops are around a block.
    pub fn loop_depth(&self, block: BlockId) -> u32 {
        self.depths[block.index()]
    }

    pub fn loop_contains(&self, header: BlockId, block: BlockId) -> bool {
        std::iter::successors(self.loop_header(block), |inner| self.parents[inner.index()])
            .any(|h| h == header)
    }

    /// A hash of the graph that does not depend on the order of a block's successors, so an inverted
    /// branch leaves it alone. Graphs with different hashes certainly differ.
    pub fn fingerprint(&self) -> u128 {
        const ROUNDS: usize = 16;
        let seed = |block: BlockId| mix(self.loop_depth(block).into(), block.0.min(1).into());
        let mut colours: Vec<u64> = self.blocks().map(seed).collect();
        for _ in 0..ROUNDS {
            let mut next: Vec<u64> = colours.iter().map(|&colour| mix(colour, 0)).collect();
            for (to, predecessors) in self.predecessors.iter().enumerate() {
                for from in predecessors.iter().map(|from| from.index()) {
                    next[to] = next[to].wrapping_add(mix(colours[from], 1));
                    next[from] = next[from].wrapping_add(mix(colours[to], 2));
                }
            }
            colours = next;
        }
        colours.sort_unstable();
        let mut digest = Digest::default();
        colours.into_iter().for_each(|colour| digest.add(colour));
        digest.finish()
    }

    fn blocks(&self) -> impl DoubleEndedIterator<Item = BlockId> + use<> {
        (0..self.predecessors.len() as u32).map(BlockId)
    }

    /// Cooper, Harvey and Kennedy's iteration, which needs the reverse postorder that blocks are in.
    fn find_dominators(&mut self) {
        let Some(entry) = self.dominators.first_mut() else { return };
        *entry = Some(BlockId(0));
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for block in self.blocks().skip(1) {
                let known =
                    self.predecessors(block).iter().rev().copied().filter(|&from| self.is_reachable(from));
                let dominator = known.reduce(|a, b| self.common_dominator(a, b));
                changed |= std::mem::replace(&mut self.dominators[block.index()], dominator) != dominator;
            }
        }
    }

    fn common_dominator(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            let later = if a > b { &mut a } else { &mut b };
            *later = self.dominators[later.index()].unwrap_or(BlockId(0));
        }
        a
    }

    /// Walks back from the latches of each header, inner loops first.
    fn find_loops(&mut self) {
        for header in self.blocks().rev() {
            let is_latch = |&from: &BlockId| from >= header && self.dominates(header, from);
            let mut pending: Vec<BlockId> =
                self.predecessors(header).iter().copied().filter(is_latch).collect();
            if !pending.is_empty() {
                self.headers[header.index()] = Some(header);
            }
            while let Some(block) = pending.pop() {
                let outermost =
                    std::iter::successors(self.loop_header(block), |h| self.parents[h.index()]).last();
                match outermost {
                    Some(inner) if inner == header => continue,
                    Some(inner) => self.parents[inner.index()] = Some(header),
                    None => self.headers[block.index()] = Some(header),
                }
                let entries = self.predecessors(outermost.unwrap_or(block));
                pending.extend(entries.iter().filter(|&&from| self.is_reachable(from)));
            }
        }
        for block in self.blocks() {
            self.depths[block.index()] = match self.loop_header(block) {
                Some(header) if header == block => {
                    1 + self.parents[block.index()].map_or(0, |p| self.loop_depth(p))
                }
                header => header.map_or(0, |header| self.loop_depth(header)),
            };
        }
    }
}
