//! Finds the matches of a pattern. Within one `MATCH`, no edge is used twice.

use std::collections::VecDeque;

use super::{Machine, More, Outcome, Sink, mismatch, while_more};
use crate::embedded::datum::{Datum, only_neo4j};
use crate::embedded::store::Store;
use crate::embedded::tree::{Direction, Hop, MatchOp, Slot};
use crate::embedded::types::Type;

/// One search for the walks that fit a hop.
struct Walks<'q> {
    hop: &'q Hop,
    then: &'q [MatchOp],
    /// Where the walk's edges start among those that are used.
    first: usize,
    least: usize,
    most: usize,
    /// For a shortest path, how far each node is from its end.
    distances: &'q [Option<usize>],
    /// A walk that could still reach the end was too long.
    was_cut: bool,
}

impl<'a> Machine<'a> {
    pub(super) fn search(&mut self, steps: &[MatchOp], used: &mut Vec<usize>, sink: Sink<'_, 'a>) -> More {
        let Some((step, then)) = steps.split_first() else { return sink(self) };
        match step {
            MatchOp::Scan(slot) => while_more(0..self.store.nodes.len(), |node| {
                self.row[*slot] = Datum::Node(node);
                self.search(then, used, sink)
            }),
            MatchOp::IsNode(slot) => {
                Ok(self.row[*slot].is_null()
                    || self.node(*slot).and_then(|_| self.search(then, used, sink))?)
            }
            MatchOp::Filter(test) => Ok(!self.holds(test)? || self.search(then, used, sink)?),
            MatchOp::Path { slot, start, edges } => {
                self.row[*slot] = self.path(self.node(*start)?, edges);
                self.search(then, used, sink)
            }
            MatchOp::Follow(hop) => {
                let edge = &self.row[hop.edge.slot];
                if hop.edge_is_bound && !matches!(edge, Datum::Edge(_) | Datum::Null) {
                    return Err(mismatch(edge, Type::EDGE));
                }
                let (least, most) = hop.edge.length.unwrap_or((1, 1));
                let mut walks =
                    Walks { hop, then, first: used.len(), least, most, distances: &[], was_cut: false };
                self.walk(&mut walks, self.node(hop.from)?, used, sink)
            }
            MatchOp::Shortest { hop, then: tests, all } => {
                self.shortest(hop, tests, *all, &mut |this| this.search(then, used, sink))
            }
        }
    }

    fn walk(&mut self, walks: &mut Walks, at: usize, used: &mut Vec<usize>, sink: Sink<'_, 'a>) -> More {
        let (hop, length) = (walks.hop, used.len() - walks.first);
        match walks.distances.get(at) {
            Some(None) => return Ok(true),
            Some(Some(distance)) if length + distance > walks.most => {
                walks.was_cut = true;
                return Ok(true);
            }
            _ => {}
        }
        if (walks.least..=walks.most).contains(&length)
            && (!hop.to_is_bound || self.row[hop.to] == Datum::Node(at))
        {
            let edges = used[walks.first..].iter().map(|&edge| Datum::Edge(edge));
            self.row[hop.edge.slot] = match hop.edge.length {
                None => Datum::Edge(used[walks.first]),
                Some(_) if hop.backwards => Datum::List(edges.rev().collect()),
                Some(_) => Datum::List(edges.collect()),
            };
            self.row[hop.to] = Datum::Node(at);
            if !self.search(walks.then, used, sink)? {
                return Ok(false);
            }
        }
        if length == walks.most && walks.distances.is_empty() {
            return Ok(true);
        }
        while_more(edges_at(self.store, hop, at, hop.backwards), |edge| {
            if used.contains(&edge) || (hop.edge_is_bound && self.row[hop.edge.slot] != Datum::Edge(edge)) {
                return Ok(true);
            }
            used.push(edge);
            let more = self.walk(walks, self.store.other_end(edge, at), used, sink);
            used.pop();
            more
        })
    }

    /// Tries each length in turn, since the shortest walk may fail `tests`.
    fn shortest(&mut self, hop: &Hop, tests: &[MatchOp], all: bool, sink: Sink<'_, 'a>) -> More {
        let (from, to) = (self.node(hop.from)?, self.node(hop.to)?);
        let (least, most) = hop.edge.length.unwrap_or((1, 1));
        if from == to && least > 0 {
            return Err(only_neo4j("a shortest path from a node to itself (add `WHERE a <> b`)"));
        }
        let distances = distances_to(self.store, hop, to);
        let (mut found, mut more) = (false, true);
        for length in distances[from].map(|distance| distance..=most).into_iter().flatten() {
            let mut walks = Walks {
                hop,
                then: tests,
                first: 0,
                least: length,
                most: length,
                distances: &distances,
                was_cut: false,
            };
            self.walk(&mut walks, from, &mut Vec::new(), &mut |this| {
                (found, more) = (true, sink(this)?);
                Ok(more && all)
            })?;
            if found || !walks.was_cut {
                break;
            }
        }
        Ok(more)
    }

    fn path(&self, start: usize, edges: &[Slot]) -> Datum {
        let (mut parts, mut at) = (vec![Datum::Node(start)], start);
        let each = edges.iter().flat_map(|&slot| match &self.row[slot] {
            Datum::List(items) => items,
            one => std::slice::from_ref(one),
        });
        for item in each {
            if let Datum::Edge(edge) = *item {
                at = self.store.other_end(edge, at);
                parts.extend([Datum::Edge(edge), Datum::Node(at)]);
            }
        }
        Datum::Path(parts.into())
    }

    fn node(&self, slot: Slot) -> Outcome<usize> {
        match &self.row[slot] {
            Datum::Node(node) => Ok(*node),
            other => Err(mismatch(other, Type::NODE)),
        }
    }
}

/// The edges of a hop's types and direction at a node. One from the node to itself comes once.
fn edges_at(store: &Store, hop: &Hop, node: usize, backwards: bool) -> impl Iterator<Item = usize> {
    let (out, into): (&[usize], &[usize]) = match (hop.edge.direction, backwards) {
        (Direction::Either, _) => (&store.outgoing[node], &store.incoming[node]),
        (Direction::Out, false) | (Direction::In, true) => (&store.outgoing[node], &[]),
        (Direction::In, false) | (Direction::Out, true) => (&[], &store.incoming[node]),
    };
    let into = into.iter().filter(move |&&edge| out.is_empty() || store.links[edge].from != node);
    let types = &hop.edge.types;
    out.iter()
        .chain(into)
        .copied()
        .filter(move |&edge| types.is_empty() || types.contains(&store.links[edge].kind))
}

fn distances_to(store: &Store, hop: &Hop, end: usize) -> Vec<Option<usize>> {
    let mut distances = vec![None; store.nodes.len()];
    distances[end] = Some(0);
    let mut queue = VecDeque::from([(end, 0)]);
    while let Some((node, distance)) = queue.pop_front() {
        for next in edges_at(store, hop, node, true).map(|edge| store.other_end(edge, node)) {
            if distances[next].is_none() {
                distances[next] = Some(distance + 1);
                queue.push_back((next, distance + 1));
            }
        }
    }
    distances
}
