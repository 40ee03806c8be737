//! Orders the search for the patterns of one `MATCH`.
//!
//! A search starts at the node of which most is known, and makes each test as soon as it can.

use std::collections::BTreeSet;

use super::Parsed;
use crate::embedded::datum::only_neo4j;
use crate::embedded::signatures::Function;
use crate::embedded::tree::{Comparison, EdgePattern, Expr, Hop, MatchOp, Op, Slot};

/// Nodes with an edge between each two.
pub struct Chain {
    pub path: Option<Slot>,
    pub nodes: Vec<Slot>,
    pub edges: Vec<EdgePattern>,
    /// For `shortestPath`, false; for `allShortestPaths`, true.
    pub shortest: Option<bool>,
}

pub struct Search {
    /// The slots below this one were bound before the `MATCH`.
    pub first_slot: Slot,
    pub chains: Vec<Chain>,
    tests: Vec<Expr>,
    unbound: BTreeSet<Slot>,
    steps: Vec<MatchOp>,
}

impl Search {
    pub fn new(first_slot: Slot) -> Self {
        Self {
            first_slot,
            chains: Vec::new(),
            tests: Vec::new(),
            unbound: BTreeSet::new(),
            steps: Vec::new(),
        }
    }

    pub fn require(&mut self, test: Expr) {
        match test.op {
            Op::And => test.args.into_iter().for_each(|part| self.require(part)),
            _ => self.tests.push(test),
        }
    }

    pub fn plan(mut self) -> Parsed<Vec<MatchOp>> {
        let edges: Vec<_> = self.chains.iter().flat_map(|chain| &chain.edges).map(|edge| edge.slot).collect();
        if BTreeSet::from_iter(&edges).len() < edges.len() {
            return Err(only_neo4j("patterns that name one edge twice"));
        }
        if edges.len() != 1 && self.chains.iter().any(|chain| chain.shortest.is_some()) {
            return Err(only_neo4j("a shortest path beside other edges in one `MATCH`"));
        }
        let nodes: BTreeSet<_> = self.chains.iter().flat_map(|chain| chain.nodes.clone()).collect();
        self.steps.extend(nodes.range(..self.first_slot).map(|&node| MatchOp::IsNode(node)));
        let paths = self.chains.iter().filter_map(|chain| chain.path);
        self.unbound =
            nodes.into_iter().chain(edges).chain(paths).filter(|&slot| slot >= self.first_slot).collect();
        self.add_ready_tests();
        // A shortest path comes last, when all that its tests read is bound.
        let merit = |this: &Self, chain: &Chain| {
            (chain.shortest.is_none(), chain.nodes.iter().map(|&node| this.merit(node)).max())
        };
        while let Some(best) =
            (0..self.chains.len()).rev().max_by_key(|&index| merit(&self, &self.chains[index]))
        {
            let chain = self.chains.remove(best);
            match chain.shortest {
                Some(all) => self.add_shortest(chain, all)?,
                None => self.add_chain(chain),
            }
        }
        self.steps.extend(self.tests.into_iter().map(MatchOp::Filter));
        Ok(self.steps)
    }

    /// How few nodes are likely to fit.
    fn merit(&self, node: Slot) -> u8 {
        if !self.unbound.contains(&node) {
            return 3;
        }
        let needs_only_node = |test: &&Expr| {
            test.reads(|slot| slot == node)
                && !test.reads(|slot| slot != node && self.unbound.contains(&slot))
        };
        let merit =
            |test: &Expr| if matches!(test.op, Op::Compare(Comparison::Equal) | Op::In) { 2 } else { 1 };
        self.tests.iter().filter(needs_only_node).map(merit).max().unwrap_or(0)
    }

    fn add_chain(&mut self, chain: Chain) {
        let Chain { path, nodes, mut edges, .. } = chain;
        let path_edges = edges.iter().map(|edge| edge.slot).collect();
        let start = (0..nodes.len()).rev().max_by_key(|&index| self.merit(nodes[index])).unwrap_or(0);
        self.add_scan(nodes[start]);
        let rightwards = edges.split_off(start).into_iter().zip(start..).map(|(edge, at)| (at, edge, at + 1));
        let leftwards = edges.into_iter().enumerate().rev().map(|(at, edge)| (at + 1, edge, at));
        for (from, edge, to) in rightwards.chain(leftwards) {
            let hop = self.hop(nodes[from], edge, nodes[to], to < from);
            self.steps.push(MatchOp::Follow(hop));
            self.add_ready_tests();
        }
        self.add_path(path, nodes[0], path_edges);
    }

    fn add_shortest(&mut self, mut chain: Chain, all: bool) -> Parsed<()> {
        let edge = chain.edges.pop().filter(|edge| edge.length.is_some_and(|(least, _)| least <= 1));
        let Some(edge) = edge else {
            return Err(only_neo4j(
                "shortest paths of another form than `(a)-[*0..]-(b)` or `(a)-[*1..]-(b)`",
            ));
        };
        chain.nodes.iter().for_each(|&node| self.add_scan(node));
        let (before, edges) = (self.steps.len(), vec![edge.slot]);
        let hop = self.hop(chain.nodes[0], edge, chain.nodes[1], false);
        self.add_path(chain.path, chain.nodes[0], edges);
        let then = self.steps.split_off(before);
        self.steps.push(MatchOp::Shortest { hop, then, all });
        Ok(())
    }

    fn hop(&mut self, from: Slot, edge: EdgePattern, to: Slot, backwards: bool) -> Hop {
        let (edge_is_bound, to_is_bound) = (!self.unbound.remove(&edge.slot), !self.unbound.remove(&to));
        Hop { from, edge, to, edge_is_bound, to_is_bound, backwards }
    }

    fn add_scan(&mut self, node: Slot) {
        if self.unbound.remove(&node) {
            self.steps.push(MatchOp::Scan(node));
            self.add_ready_tests();
        }
    }

    fn add_path(&mut self, path: Option<Slot>, start: Slot, edges: Vec<Slot>) {
        if let Some(slot) = path {
            self.unbound.remove(&slot);
            self.steps.push(MatchOp::Path { slot, start, edges });
        }
        self.add_ready_tests();
    }

    /// A test with `rand()` is drawn anew for each whole row, so it stays to the end.
    fn add_ready_tests(&mut self) {
        let is_ready = |test: &mut Expr| {
            !test.reads(|slot| self.unbound.contains(&slot))
                && !test.has(&|part| part.op == Op::Call(Function::Rand))
        };
        self.steps.extend(self.tests.extract_if(.., is_ready).map(MatchOp::Filter));
    }
}
