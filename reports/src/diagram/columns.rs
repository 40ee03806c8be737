//! Puts each node of a graph in a column.
//!
//! Passes enable one another in cycles and cliques, so the classic rule that every edge points
//! forward would take dozens of columns. Here the number of columns is bounded by what a screen
//! holds. The longest-path layering is squeezed into them, and then nodes move one at a time to
//! where their edges are cheapest: short, forward, and not within a column.

use super::geometry::{Link, Size};

const MAX_COLUMNS: usize = 6;
const ROUNDS: usize = 12;

/// Costs, in units of an edge to the next column.
const BACKWARD: f64 = 3.0;
const WITHIN_A_COLUMN: f64 = 7.0;
/// The factor on both for an edge from a source or to a sink, which no cycle keeps from pointing forward.
const NEEDLESS: f64 = 4.0;
const PER_PIXEL_OF_CROWDING: f64 = 1.0 / 60.0;

/// A column is crowded beyond this height.
const ROOMY_HEIGHT: f64 = 520.0;

/// The column of each node, from 0, with none left empty.
pub fn assign(sizes: &[Size], links: &[Link]) -> Vec<usize> {
    let mut incident = vec![Vec::new(); sizes.len()];
    for link in links.iter().filter(|link| link.from != link.to) {
        incident[link.from].push(*link);
        incident[link.to].push(*link);
    }
    let mut columns = longest_paths(&incident);
    for _ in 0..ROUNDS {
        let before = columns.clone();
        for node in 0..sizes.len() {
            let cost = |column| {
                edge_cost(node, column, &incident, &columns) + crowding(node, column, sizes, &columns)
            };
            let cheapest = (0..MAX_COLUMNS).min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap_or(0);
            if cost(cheapest) < cost(columns[node]) {
                columns[node] = cheapest;
            }
        }
        if columns == before {
            break;
        }
    }
    let mut used = columns.clone();
    used.sort_unstable();
    used.dedup();
    columns.iter().map(|column| used.partition_point(|other| other < column)).collect()
}

/// Takes sources first and, where there is none, the node whose edges lead outward most.
fn longest_paths(incident: &[Vec<Link>]) -> Vec<usize> {
    let mut depths: Vec<Option<usize>> = vec![None; incident.len()];
    let priority = |node: usize, depths: &[Option<usize>]| {
        let open = incident[node].iter().filter(|link| depths[link.other(node)].is_none());
        let inward = open.clone().filter(|link| link.to == node).count() as isize;
        (inward == 0, open.count() as isize - 2 * inward)
    };
    while let Some(node) =
        (0..incident.len()).filter(|&node| depths[node].is_none()).max_by_key(|&node| priority(node, &depths))
    {
        let deepest = incident[node].iter().filter_map(|link| depths[link.other(node)]).max();
        depths[node] = Some(deepest.map_or(0, |depth| depth + 1));
    }
    let layers = depths.iter().flatten().max().map_or(1, |deepest| deepest + 1);
    depths.iter().flatten().map(|depth| depth * MAX_COLUMNS.min(layers) / layers).collect()
}

fn edge_cost(node: usize, column: usize, incident: &[Vec<Link>], columns: &[usize]) -> f64 {
    let from_a_source = |link: &Link| incident[link.from].iter().all(|other| other.from == link.from);
    let to_a_sink = |link: &Link| incident[link.to].iter().all(|other| other.to == link.to);
    let factor =
        |link: &Link| if link.directed && (from_a_source(link) || to_a_sink(link)) { NEEDLESS } else { 1.0 };
    let cost = |link: &Link| {
        let there = columns[link.other(node)];
        match column.abs_diff(there) {
            0 => WITHIN_A_COLUMN * factor(link),
            length if link.directed && (link.from == node) == (there < column) => {
                length as f64 + BACKWARD * factor(link)
            }
            length => length as f64,
        }
    };
    incident[node].iter().map(cost).sum()
}

fn crowding(node: usize, column: usize, sizes: &[Size], columns: &[usize]) -> f64 {
    let others = (0..sizes.len()).filter(|&other| other != node && columns[other] == column);
    let height: f64 = others.map(|other| sizes[other].height + 12.0).sum();
    (height - ROOMY_HEIGHT).max(0.0) * PER_PIXEL_OF_CROWDING
}
