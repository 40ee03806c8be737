//! Dominator trees, by Lengauer and Tarjan's algorithm with path compression. Simpler ones take time
//! quadratic in the depth of a loop nest.

use crate::ids::BlockId;
use crate::symbol::Function;

const NONE: usize = usize::MAX;

/// The immediate dominator of each block. The entry and unreachable blocks have none.
pub(crate) fn immediate(function: &Function, predecessors: &[Vec<BlockId>]) -> Vec<Option<BlockId>> {
    // From here on, a block is known by its number in a depth-first search.
    let mut numbers = vec![NONE; predecessors.len()];
    let (mut blocks, mut parents) = (Vec::new(), Vec::new());
    let mut pending = Vec::from_iter(function.blocks().next().map(|entry| (entry, 0)));
    while let Some((block, parent)) = pending.pop() {
        if numbers[block.index()] == NONE {
            let number = blocks.len();
            numbers[block.index()] = number;
            blocks.push(block);
            parents.push(parent);
            pending.extend(function.successors(block).map(|successor| (successor, number)));
        }
    }

    let count = blocks.len();
    let mut forest = Forest {
        ancestors: vec![NONE; count],
        best: (0..count).collect(),
        semidominators: (0..count).collect(),
        path: Vec::new(),
    };
    let mut dominators = vec![0; count];
    // For each block, a linked list of those that it is the semidominator of.
    let (mut first_waiting, mut next_waiting) = (vec![NONE; count], vec![NONE; count]);
    for node in (1..count).rev() {
        let sources = predecessors[blocks[node].index()].iter().map(|from| numbers[from.index()]);
        for from in sources.filter(|&from| from != NONE) {
            let best = forest.best_above(from);
            forest.semidominators[node] = forest.semidominators[node].min(forest.semidominators[best]);
        }
        next_waiting[node] = std::mem::replace(&mut first_waiting[forest.semidominators[node]], node);
        let parent = parents[node];
        forest.ancestors[node] = parent;
        let mut waiting = std::mem::replace(&mut first_waiting[parent], NONE);
        while waiting != NONE {
            let best = forest.best_above(waiting);
            dominators[waiting] = if forest.semidominators[best] < parent { best } else { parent };
            waiting = next_waiting[waiting];
        }
    }

    let mut found = vec![None; predecessors.len()];
    for node in 1..count {
        if dominators[node] != forest.semidominators[node] {
            dominators[node] = dominators[dominators[node]];
        }
        found[blocks[node].index()] = Some(blocks[dominators[node]]);
    }
    found
}

/// The part of the search tree that has been visited.
struct Forest {
    ancestors: Vec<usize>,
    /// The node with the least semidominator from each node up to its ancestor, which is left out.
    best: Vec<usize>,
    semidominators: Vec<usize>,
    path: Vec<usize>,
}

impl Forest {
    /// The node with the least semidominator from `node` up to its root, which is left out.
    fn best_above(&mut self, node: usize) -> usize {
        let mut top = node;
        while self.ancestors[top] != NONE && self.ancestors[self.ancestors[top]] != NONE {
            self.path.push(top);
            top = self.ancestors[top];
        }
        while let Some(below) = self.path.pop() {
            let above = self.ancestors[below];
            if self.semidominators[self.best[above]] < self.semidominators[self.best[below]] {
                self.best[below] = self.best[above];
            }
            self.ancestors[below] = self.ancestors[above];
        }
        self.best[node]
    }
}
