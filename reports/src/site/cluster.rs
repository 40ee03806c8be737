//! Sorts passes into a tree by how alike their edges are, with Ward's method. The tree's leaves order
//! the matrix, and its branches are the groups of a folded map.

use std::collections::BTreeMap;

use passmap_map::model::Pass;

use super::relation::Edge;

/// Clustering takes quadratic memory, so beyond this many passes each is only paired with the next.
const MAX_CLUSTERED: usize = 4000;

/// Farther than any two profiles are apart: no group but the root holds an analysis and a transformation.
const BETWEEN_KINDS: f64 = 1e6;

/// Leaves come first and the root last.
pub struct Tree {
    pub clusters: Vec<Cluster>,
}

pub struct Cluster {
    /// Positions in `map.passes`, with like ones side by side.
    pub members: Vec<usize>,
    pub halves: Option<[usize; 2]>,
    /// How unlike its halves are: 0 if all members have the very same edges.
    pub spread: f64,
}

/// Which of a pass's edges make its profile.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ends {
    Outgoing,
    Incoming,
    Both,
}

/// The weights of a pass's edges, sorted by a key: twice the other pass's position, plus one for an
/// edge that arrives.
type Profile = Vec<(usize, f64)>;

impl Tree {
    /// The tree of the passes at the given ends of the edges.
    pub fn new(passes: &[Pass], edges: &[Edge<'_>], ends: Ends) -> Self {
        let (leaves, profiles): (Vec<usize>, Vec<Profile>) = profiles(edges, ends).into_iter().unzip();
        let clusters = leaves.iter().map(|&pass| Cluster { members: vec![pass], halves: None, spread: 0.0 });
        let mut tree = Self { clusters: clusters.collect() };
        if leaves.len() > MAX_CLUSTERED {
            (0..leaves.len() - 1)
                .for_each(|pair| tree.join([2 * pair, 2 * pair + 1], pair as f64 + 1.0, &[]));
            return tree;
        }
        let mut distances = Vec::new();
        for (a, first) in profiles.iter().enumerate() {
            for (b, second) in profiles.iter().enumerate().skip(a + 1) {
                let same_kind = passes[leaves[a]].analysis == passes[leaves[b]].analysis;
                distances.push(distance(first, second) + if same_kind { 0.0 } else { BETWEEN_KINDS });
            }
        }
        let mut weights = vec![0.0; passes.len()];
        for (&pass, profile) in leaves.iter().zip(&profiles) {
            weights[pass] = profile.iter().map(|(_, weight)| weight).sum();
        }
        for step in kodama::linkage(&mut distances, leaves.len(), kodama::Method::Ward).steps() {
            tree.join([step.cluster1, step.cluster2], step.dissimilarity, &weights);
        }
        tree
    }

    pub fn order(&self) -> &[usize] {
        self.clusters.last().map_or(&[], |root| &root.members)
    }

    /// Puts the half with the busier passes first, which draws a matrix's weight to its corner.
    fn join(&mut self, mut halves: [usize; 2], spread: f64, weights: &[f64]) {
        let mean_weight = |half: usize| {
            let members = &self.clusters[half].members;
            members.iter().filter_map(|&pass| weights.get(pass)).sum::<f64>() / members.len() as f64
        };
        halves.sort_by(|&a, &b| mean_weight(b).total_cmp(&mean_weight(a)));
        let members = halves.iter().flat_map(|&half| self.clusters[half].members.clone()).collect();
        self.clusters.push(Cluster { members, halves: Some(halves), spread });
    }
}

fn profiles(edges: &[Edge<'_>], ends: Ends) -> BTreeMap<usize, Profile> {
    let mut profiles = BTreeMap::<usize, Profile>::new();
    for edge in edges {
        let weight = (edge.strength() as f64).ln_1p();
        if ends != Ends::Incoming {
            profiles.entry(edge.from).or_default().push((2 * edge.to, weight));
        }
        if ends != Ends::Outgoing {
            let key = 2 * edge.from + usize::from(edge.kind().is_directed());
            profiles.entry(edge.to).or_default().push((key, weight));
        }
    }
    profiles.values_mut().for_each(|profile| profile.sort_by_key(|&(key, _)| key));
    profiles
}

/// Euclidean, by one walk over both.
fn distance(first: &Profile, second: &Profile) -> f64 {
    let (mut a, mut b, mut squares) = (0, 0, 0.0);
    while a < first.len() || b < second.len() {
        let (key_a, weight_a) = if a < first.len() { first[a] } else { (usize::MAX, 0.0) };
        let (key_b, weight_b) = if b < second.len() { second[b] } else { (usize::MAX, 0.0) };
        let mut gap = 0.0;
        if key_a <= key_b {
            gap += weight_a;
            a += 1;
        }
        if key_b <= key_a {
            gap -= weight_b;
            b += 1;
        }
        squares += gap * gap;
    }
    f64::sqrt(squares)
}
