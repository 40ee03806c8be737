//! Draws edges: level within a column, and curved in the gaps between columns.

use std::collections::BTreeMap;
use std::ops::Range;

use super::geometry::Slot;

/// How far an edge between two nodes of one column may swing out to its right.
pub const BULGE: f64 = 48.0;

/// SVG path data for each chain of slots. `spans` are the horizontal extents of the columns.
pub fn paths(slots: &[Slot], spans: &[Range<f64>], chains: &[Vec<usize>]) -> Vec<String> {
    let ports = ports(slots, chains);
    chains.iter().zip(ports).map(|(chain, ends)| path(slots, spans, chain, ends)).collect()
}

/// The heights at which each chain leaves and arrives. The edges at one side of a box fan out in the
/// order of their other ends, so that they do not cross there and parallel ones stay apart.
fn ports(slots: &[Slot], chains: &[Vec<usize>]) -> Vec<[f64; 2]> {
    let mut sides = BTreeMap::<(usize, bool), Vec<(f64, usize, usize)>>::new();
    for (index, chain) in chains.iter().enumerate() {
        let last = chain.len() - 1;
        for (end, (here, next)) in
            [(chain[0], chain[1]), (chain[last], chain[last - 1])].into_iter().enumerate()
        {
            let on_the_right = slots[next].column >= slots[here].column;
            sides.entry((here, on_the_right)).or_default().push((slots[next].place.middle(), index, end));
        }
    }
    let mut ports = vec![[0.0; 2]; chains.len()];
    for ((slot, _), mut ends) in sides {
        ends.sort_by(|a, b| a.0.total_cmp(&b.0));
        let place = slots[slot].place;
        let pitch = ((place.height - 6.0) / ends.len() as f64).min(8.0);
        let first = place.middle() - pitch * (ends.len() - 1) as f64 / 2.0;
        for (rank, (_, chain, end)) in ends.into_iter().enumerate() {
            ports[chain][end] = (first + pitch * rank as f64).round();
        }
    }
    ports
}

fn path(slots: &[Slot], spans: &[Range<f64>], chain: &[usize], [start, end]: [f64; 2]) -> String {
    let (first, last) = (slots[chain[0]], slots[chain[chain.len() - 1]]);
    let side = |slot: Slot, right: bool| slot.place.x + if right { slot.place.width } else { 0.0 };
    if first.column == last.column {
        let edge = spans[first.column].end;
        let reach = edge + (24.0 + (end - start).abs() / 5.0).min(BULGE * 4.0 / 3.0).round();
        return format!(
            "M{} {start}H{edge}C{reach} {start} {reach} {end} {edge} {end}H{}",
            side(first, true),
            side(last, true) + 1.0
        );
    }
    let rightward = first.column < last.column;
    let border =
        |slot: Slot, right: bool| if right { spans[slot.column].end } else { spans[slot.column].start };
    // The last stretch is level and as long as an arrowhead, which then points squarely at its box.
    let lead_in = if rightward { -7.0 } else { 7.0 };
    let mut path = format!("M{} {start}", side(first, rightward));
    let mut y = start;
    for (step, pair) in chain.windows(2).enumerate() {
        let (here, next) = (slots[pair[0]], slots[pair[1]]);
        let arrives = step + 2 == chain.len();
        let (from, to) =
            (border(here, rightward), border(next, !rightward) + if arrives { lead_in } else { 0.0 });
        let (between, next_y) = (((from + to) / 2.0).round(), if arrives { end } else { next.place.y });
        path += &format!("H{from}C{between} {y} {between} {next_y} {to} {next_y}");
        y = next_y;
    }
    path + &format!("H{}", side(last, !rightward))
}
