//! Places boxes in columns from left to right.
//!
//! An edge that spans columns gets a waypoint in each one between, so that it passes between boxes
//! and not through them. `rust-sugiyama` orders each column for few crossings and aligns the boxes.

use std::collections::{BTreeMap, BTreeSet};

use rust_sugiyama::configure::{Config, RankingType};

use super::geometry::{Link, Rect, Size, Slot};
use super::{columns, route};

/// A box for each node and SVG path data for each link, in whole pixels.
#[derive(Debug)]
pub struct Layout {
    pub size: Size,
    pub boxes: Vec<Rect>,
    pub paths: Vec<String>,
}

const MARGIN: f64 = 20.0;
const NODE_GAP: f64 = 12.0;
const WAYPOINT_GAP: f64 = 6.0;

/// The gaps widen, up to this factor, until the fullest column is about as tall as a window.
const MOST_AIR: f64 = 3.5;
const WINDOW_HEIGHT: f64 = 540.0;

pub fn layered(sizes: &[Size], links: &[Link]) -> Layout {
    let columns = columns::assign(sizes, links);
    let mut slots: Vec<_> =
        sizes.iter().zip(columns).map(|(&size, column)| Slot::new(column, size)).collect();
    let chains: Vec<_> = links.iter().map(|link| chain(link, &mut slots)).collect();
    make_room_for_ports(&mut slots, sizes.len(), &chains);
    let heights = spaced_heights(&slots, sizes.len());
    let mut middles = arrange(&slots, &heights, &chains);
    tighten(&mut middles, &slots, &heights, &chains);
    for (slot, middle) in slots.iter_mut().zip(middles) {
        slot.place.y = (middle - slot.place.height / 2.0).round();
    }
    finish(slots, sizes.len(), &chains)
}

/// Box 0 in the middle, the next `on_the_left` in a column to its left, and the rest to its right.
pub fn star(sizes: &[Size], on_the_left: usize, links: &[Link]) -> Layout {
    let centre = usize::from(on_the_left > 0);
    let mut slots = vec![Slot::new(centre, sizes[0])];
    slots[0].place.y = (-sizes[0].height / 2.0).round();
    let (left, right) = sizes[1..].split_at(on_the_left);
    for (column, side) in [(0, left), (centre + 1, right)] {
        let width = side.iter().map(|size| size.width).fold(0.0, f64::max);
        let wishes: Vec<_> = side.iter().map(|size| (0.0, size.height + NODE_GAP / 2.0)).collect();
        for (size, middle) in side.iter().zip(stack(&wishes)) {
            let place = Rect { x: 0.0, y: (middle - size.height / 2.0).round(), width, height: size.height };
            slots.push(Slot { column, place });
        }
    }
    finish(slots, sizes.len(), &links.iter().map(|link| vec![link.from, link.to]).collect::<Vec<_>>())
}

/// The slots that a link passes, with new waypoints between its ends.
fn chain(link: &Link, slots: &mut Vec<Slot>) -> Vec<usize> {
    let (start, end) = (slots[link.from].column, slots[link.to].column);
    let mut chain = vec![link.from];
    for step in 1..start.abs_diff(end) {
        chain.push(slots.len());
        slots.push(Slot::new(if start < end { start + step } else { start - step }, Size::default()));
    }
    chain.push(link.to);
    chain
}

/// Makes a box taller where many edges meet one of its sides, so that their arrowheads stay apart.
fn make_room_for_ports(slots: &mut [Slot], nodes: usize, chains: &[Vec<usize>]) {
    let mut ports = vec![[0.0, 0.0]; slots.len()];
    for pair in chains.iter().flat_map(|chain| chain.windows(2)) {
        for (here, there) in [(pair[0], pair[1]), (pair[1], pair[0])] {
            ports[here][usize::from(slots[there].column >= slots[here].column)] += 1.0;
        }
    }
    for (slot, [left, right]) in slots.iter_mut().zip(ports).take(nodes) {
        slot.place.height = slot.place.height.max((f64::max(left, right) * 6.0).min(66.0));
    }
}

/// The height of each slot with the gap around it.
fn spaced_heights(slots: &[Slot], nodes: usize) -> Vec<f64> {
    let gap = |slot: usize| if slot < nodes { NODE_GAP } else { WAYPOINT_GAP };
    let mut columns = BTreeMap::<usize, (f64, f64)>::new();
    for (index, slot) in slots.iter().enumerate() {
        let (boxes, gaps) = columns.entry(slot.column).or_default();
        *boxes += slot.place.height;
        *gaps += gap(index);
    }
    let air = columns.values().map(|(boxes, gaps)| (WINDOW_HEIGHT - boxes) / gaps).fold(MOST_AIR, f64::min);
    slots.iter().enumerate().map(|(index, slot)| slot.place.height + gap(index) * air.max(1.0)).collect()
}

/// The pairs of slots that are joined across one gap, the left one first.
fn segments(slots: &[Slot], chains: &[Vec<usize>]) -> BTreeSet<(usize, usize)> {
    let pairs = chains.iter().flat_map(|chain| chain.windows(2)).map(|pair| (pair[0], pair[1]));
    pairs
        .filter(|&(a, b)| slots[a].column != slots[b].column)
        .map(|(a, b)| if slots[a].column < slots[b].column { (a, b) } else { (b, a) })
        .collect()
}

/// The vertical middle of each slot, with unconnected parts one below another.
fn arrange(slots: &[Slot], heights: &[f64], chains: &[Vec<usize>]) -> Vec<f64> {
    // The crate lays out from top to bottom, so its widths are our heights.
    let mut vertices: Vec<_> = (0..).zip(heights).map(|(id, &height)| (id, (height, 1.0))).collect();
    let mut edges: Vec<_> = segments(slots, chains).into_iter().map(|(a, b)| (a as u32, b as u32)).collect();
    // It ranks by longest path, so a source keeps its column only behind a tail of empty vertices.
    let reached: BTreeSet<u32> = edges.iter().map(|&(_, to)| to).collect();
    for (source, slot) in (0..).zip(slots).filter(|(id, _)| !reached.contains(id)) {
        let mut head = source;
        for _ in 0..slot.column {
            let tail = vertices.len() as u32;
            vertices.push((tail, (0.0, 1.0)));
            edges.push((tail, head));
            head = tail;
        }
    }
    let config = Config { vertex_spacing: 0.0, ranking_type: RankingType::Up, ..Config::default() };
    let mut middles = vec![0.0; slots.len()];
    let mut top = 0.0;
    for (part, _, _) in rust_sugiyama::from_vertices_and_edges(&vertices, &edges, &config) {
        let mut bottom: f64 = top;
        for (slot, (across, _)) in part.into_iter().filter(|&(slot, _)| slot < slots.len()) {
            middles[slot] = top + if across.is_finite() { across } else { 0.0 };
            bottom = bottom.max(middles[slot]);
        }
        top = bottom + 100.0;
    }
    middles
}

/// Draws each slot toward its neighbours and the middle, keeping the order of its column. The crate's
/// alignment favours straight edges at any cost in height, which leaves a dense graph too tall to read.
fn tighten(middles: &mut [f64], slots: &[Slot], heights: &[f64], chains: &[Vec<usize>]) {
    const ROUNDS: usize = 30;
    const PULL_TO_THE_MIDDLE: f64 = 0.15;
    let mut neighbours = vec![Vec::new(); slots.len()];
    for (a, b) in segments(slots, chains) {
        neighbours[a].push(b);
        neighbours[b].push(a);
    }
    let mut order: Vec<usize> = (0..slots.len()).collect();
    order.sort_by(|&a, &b| slots[a].column.cmp(&slots[b].column).then(middles[a].total_cmp(&middles[b])));
    for _ in 0..ROUNDS {
        for column in order.chunk_by(|&a, &b| slots[a].column == slots[b].column) {
            let wish = |&slot: &usize| {
                let sum: f64 = neighbours[slot].iter().map(|&other| middles[other]).sum();
                (sum / neighbours[slot].len().max(1) as f64 * (1.0 - PULL_TO_THE_MIDDLE), heights[slot])
            };
            let placed = stack(&column.iter().map(wish).collect::<Vec<_>>());
            column.iter().zip(placed).for_each(|(&slot, middle)| middles[slot] = middle);
        }
    }
}

/// The middles nearest to those wished for at which boxes of these heights keep their order and do
/// not overlap: boxes that collide move as one block.
fn stack(wishes: &[(f64, f64)]) -> Vec<f64> {
    let mut above = 0.0;
    let mut offsets = Vec::new();
    // For each block, the sum of its boxes' wishes for the top of the column, and their number.
    let mut blocks: Vec<(f64, usize)> = Vec::new();
    let mean = |(sum, boxes): (f64, usize)| sum / boxes as f64;
    for &(middle, height) in wishes {
        offsets.push(above + height / 2.0);
        let mut block = (middle - above - height / 2.0, 1);
        while let Some(previous) = blocks.pop_if(|previous| mean(*previous) > mean(block)) {
            block = (block.0 + previous.0, block.1 + previous.1);
        }
        blocks.push(block);
        above += height;
    }
    let tops = blocks.into_iter().flat_map(|block| std::iter::repeat_n(mean(block), block.1));
    tops.zip(offsets).map(|(top, offset)| top + offset).collect()
}

/// Spaces the columns, moves all into view, and routes the edges.
fn finish(mut slots: Vec<Slot>, nodes: usize, chains: &[Vec<usize>]) -> Layout {
    let top = slots.iter().map(|slot| slot.place.y).reduce(f64::min).unwrap_or(0.0);
    slots.iter_mut().for_each(|slot| slot.place.y += MARGIN - top);
    let height = slots.iter().map(|slot| slot.place.y + slot.place.height).fold(MARGIN, f64::max) + MARGIN;
    let columns = slots.iter().map(|slot| slot.column + 1).max().unwrap_or(0);
    let gap = (height / 3.0).clamp(64.0, if columns > 3 { 76.0 } else { 220.0 }).round();

    let mut spans = Vec::new();
    let mut left = MARGIN;
    for column in 0..columns {
        let width = slots
            .iter()
            .filter(|slot| slot.column == column)
            .map(|slot| slot.place.width)
            .fold(0.0, f64::max);
        spans.push(left..left + width);
        left += width + gap;
    }
    for slot in &mut slots {
        let span = &spans[slot.column];
        slot.place.x = ((span.start + span.end - slot.place.width) / 2.0).round();
    }
    let loops_at_the_end =
        chains.iter().any(|chain| chain.iter().all(|&slot| slots[slot].column + 1 == columns));
    let width = spans.last().map_or(MARGIN, |span| span.end)
        + MARGIN
        + if loops_at_the_end { route::BULGE } else { 0.0 };
    let paths = route::paths(&slots, &spans, chains);
    Layout {
        size: Size { width, height },
        boxes: slots[..nodes].iter().map(|slot| slot.place).collect(),
        paths,
    }
}
