//! Keeps a graph readable by folding passes with like edges into groups.
//!
//! A picture shows a cut through the tree of clusters, with the edges between two clusters bundled
//! into one. The cut starts at one cluster and splits the most varied for as long as the picture stays
//! within a budget. Each group of the cut gets a picture of its own by the same rule, with only the
//! edges that touch it and with its neighbours as they were. So there is at most one picture for
//! each cluster, and every pass is a few clicks away.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use passmap_map::model::Pass;

use super::cluster::Tree;
use super::relation::Edge;

/// No picture has more. A graph within both limits is not folded at all.
pub const MAX_NODES: usize = 50;
pub const MAX_EDGES: usize = 100;

/// Groups are large and their edges dense, so splitting stops well short of the limits.
const NODE_BUDGET: usize = 28;
const EDGE_BUDGET: usize = 48;

/// What one picture shows.
pub struct Cut<'a> {
    /// The cluster that is open; `None` for the whole graph.
    pub open: Option<usize>,
    /// The open cluster of the picture that this one opens from.
    pub parent: Option<usize>,
    pub clusters: Vec<usize>,
    /// The strongest first.
    pub bundles: Vec<Bundle<'a>>,
    /// Bundles beyond the limits.
    pub omitted: usize,
}

/// The edges from one cluster to another.
pub struct Bundle<'a> {
    pub from: usize,
    pub to: usize,
    pub edges: Vec<Edge<'a>>,
}

/// The picture of the whole graph, and then that of every group that can be reached from it.
pub fn cuts<'a>(passes: &[Pass], tree: &Tree, edges: &[Edge<'a>]) -> Vec<Cut<'a>> {
    let mut folder = Folder { tree, owners: vec![0; passes.len()], cuts: Vec::new() };
    let leaves = Vec::from_iter(0..tree.order().len());
    if leaves.len() <= MAX_NODES && edges.len() <= MAX_EDGES {
        leaves.iter().for_each(|&leaf| folder.assign(leaf));
        return vec![folder.cut(None, None, &leaves, edges)];
    }
    folder.open(tree.clusters.len() - 1, None, edges);
    folder.cuts
}

impl Bundle<'_> {
    pub fn strength(&self) -> u64 {
        self.edges.iter().map(Edge::strength).fold(0, u64::saturating_add)
    }
}

struct Folder<'t, 'a> {
    tree: &'t Tree,
    /// For each pass, the cluster that stands for it in the current picture.
    owners: Vec<usize>,
    cuts: Vec<Cut<'a>>,
}

impl<'a> Folder<'_, 'a> {
    fn open(&mut self, cluster: usize, parent: Option<usize>, edges: &[Edge<'a>]) {
        let open = (cluster + 1 < self.tree.clusters.len()).then_some(cluster);
        self.assign(cluster);
        let parts = self.split(cluster, edges);
        self.cuts.push(self.cut(open, parent, &parts, edges));
        for &part in parts.iter().filter(|&&part| part != cluster) {
            if self.tree.clusters[part].halves.is_some() {
                let touches =
                    |edge: &&Edge<'_>| self.owners[edge.from] == part || self.owners[edge.to] == part;
                let touching: Vec<_> = edges.iter().filter(touches).copied().collect();
                self.open(part, open, &touching);
            }
        }
        self.assign(cluster);
    }

    /// Splits a cluster as far as the budget allows, and at least once unless its members are all alike.
    fn split(&mut self, cluster: usize, edges: &[Edge<'a>]) -> Vec<usize> {
        let clusters = &self.tree.clusters;
        // Members that are all alike would only come off one at a time; they are listed instead.
        let mut candidates = BTreeSet::from([cluster]);
        let mut parts = Vec::new();
        // Clusters are numbered in the order of their spread.
        while let Some(candidate) = candidates.pop_last() {
            let Some(halves) = clusters[candidate].halves.filter(|_| clusters[candidate].spread > 0.0) else {
                parts.push(candidate);
                continue;
            };
            halves.into_iter().for_each(|half| self.assign(half));
            if candidate == cluster || self.within_budget(edges) {
                candidates.extend(halves);
            } else {
                self.assign(candidate);
                parts.push(candidate);
            }
        }
        parts
    }

    fn within_budget(&self, edges: &[Edge<'a>]) -> bool {
        let (mut nodes, mut bundles) = (BTreeSet::new(), BTreeSet::new());
        edges.iter().all(|edge| {
            let (from, to) = self.ends(edge);
            if bundles.insert((from != to).then_some((from, to))) {
                nodes.extend([from, to]);
            }
            nodes.len() <= NODE_BUDGET && bundles.len() <= EDGE_BUDGET
        })
    }

    fn cut(
        &self,
        open: Option<usize>,
        parent: Option<usize>,
        parts: &[usize],
        edges: &[Edge<'a>],
    ) -> Cut<'a> {
        let mut bundled = BTreeMap::<_, Vec<_>>::new();
        for edge in edges {
            let (from, to) = self.ends(edge);
            if from != to || edge.from == edge.to {
                bundled.entry((from, to)).or_default().push(*edge);
            }
        }
        let mut bundles: Vec<_> =
            bundled.into_iter().map(|((from, to), edges)| Bundle { from, to, edges }).collect();
        bundles.sort_by_key(|bundle| Reverse(bundle.strength()));
        let all = bundles.len();
        let mut clusters = BTreeSet::from_iter(parts.iter().copied());
        bundles.truncate(MAX_EDGES);
        bundles.retain(|bundle| {
            let ends = BTreeSet::from([bundle.from, bundle.to]);
            let fits = clusters.len() + ends.difference(&clusters).count() <= MAX_NODES;
            clusters.extend(ends.into_iter().filter(|_| fits));
            fits
        });
        Cut { open, parent, clusters: Vec::from_iter(clusters), omitted: all - bundles.len(), bundles }
    }

    fn ends(&self, edge: &Edge<'_>) -> (usize, usize) {
        let (from, to) = (self.owners[edge.from], self.owners[edge.to]);
        if edge.kind().is_directed() { (from, to) } else { (from.min(to), from.max(to)) }
    }

    fn assign(&mut self, cluster: usize) {
        self.tree.clusters[cluster].members.iter().for_each(|&pass| self.owners[pass] = cluster);
    }
}
