//! A function's control flow: predecessors, dominators and natural loops.

use std::ops::Range;

use crate::dominators;
use crate::hash::{Digest, mix};
use crate::ids::BlockId;
use crate::symbol::Function;

pub struct Cfg {
    predecessors: Vec<Vec<BlockId>>,
    /// An unreachable block stands alone in it.
    dominators: Tree,
    /// The header of the innermost loop around each block.
    headers: Vec<Option<BlockId>>,
    /// The headers, each below that of the loop around its loop.
    nest: Tree,
    depths: Vec<u32>,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let count = function.block_count();
        let mut predecessors = vec![Vec::new(); count];
        for block in function.blocks() {
            function.successors(block).for_each(|successor| predecessors[successor.index()].push(block));
        }
        let mut cfg = Self {
            dominators: Tree::new(&dominators::immediate(function, &predecessors)),
            predecessors,
            headers: vec![None; count],
            nest: Tree::default(),
            depths: vec![0; count],
        };
        cfg.nest = Tree::new(&cfg.find_loops());
        cfg
    }

    /// One for each edge, in order.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[block.index()]
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.dominators.contains(BlockId(0), block)
    }

    /// Every reachable block dominates itself.
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        self.dominators.contains(above, below) && self.is_reachable(above)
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
        self.loop_header(block).is_some_and(|inner| self.nest.contains(header, inner))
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

    /// Walks back from the latches of each header, inner loops first. Returns, for each header, the header
    /// of the loop around its loop.
    fn find_loops(&mut self) -> Vec<Option<BlockId>> {
        let mut parents = vec![None; self.headers.len()];
        // For each block, itself or the header of some loop around it. Lookups shorten the chains.
        let mut outer: Vec<BlockId> = self.blocks().collect();
        for header in self.blocks().rev() {
            let is_latch = |&from: &BlockId| self.dominates(header, from);
            let mut pending: Vec<BlockId> =
                self.predecessors(header).iter().copied().filter(is_latch).collect();
            if !pending.is_empty() {
                self.headers[header.index()] = Some(header);
            }
            while let Some(mut block) = pending.pop() {
                while outer[block.index()] != block {
                    outer[block.index()] = outer[outer[block.index()].index()];
                    block = outer[block.index()];
                }
                if block == header {
                    continue;
                }
                outer[block.index()] = header;
                match self.loop_header(block) {
                    Some(_) => parents[block.index()] = Some(header),
                    None => self.headers[block.index()] = Some(header),
                }
                pending.extend(self.predecessors(block).iter().filter(|&&from| self.is_reachable(from)));
            }
        }
        for block in self.blocks() {
            self.depths[block.index()] = match self.loop_header(block) {
                Some(header) if header == block => {
                    1 + parents[block.index()].map_or(0, |p| self.loop_depth(p))
                }
                header => header.map_or(0, |header| self.loop_depth(header)),
            };
        }
        parents
    }
}

/// A forest of blocks in which each subtree is a range of numbers, so that ancestry is one comparison.
#[derive(Default)]
struct Tree(Vec<Range<u32>>);

impl Tree {
    /// A parent comes before its children, as dominators and loop headers do in reverse postorder.
    fn new(parents: &[Option<BlockId>]) -> Self {
        let mut sizes = vec![1; parents.len()];
        for (block, parent) in parents.iter().enumerate().rev() {
            if let Some(parent) = parent {
                sizes[parent.index()] += sizes[block];
            }
        }
        // Each range grows as its children take their shares.
        let mut ranges: Vec<Range<u32>> = Vec::with_capacity(parents.len());
        let mut next_root = 0;
        for (parent, size) in parents.iter().zip(sizes) {
            let next = parent.map_or(&mut next_root, |parent| &mut ranges[parent.index()].end);
            let start = std::mem::replace(next, *next + size);
            ranges.push(start..start + 1);
        }
        Self(ranges)
    }

    fn contains(&self, above: BlockId, below: BlockId) -> bool {
        self.0[above.index()].contains(&self.0[below.index()].start)
    }
}
