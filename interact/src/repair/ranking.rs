//! Which of a function's ends are worth showing, and in what order.

use std::collections::BTreeMap;

use passmap_llvm::follow::{Verdict, Weight};

use super::edits::Edits;

/// Edits that give one size and cost.
#[derive(Clone, Debug)]
pub struct Lead {
    pub end: Weight,
    /// The simplest first.
    pub edits: Vec<Edits>,
}

/// Above 0 where size and cost, as ratios, have fallen more than they have risen.
pub fn gain(before: Weight, after: Weight) -> f64 {
    let ratio = |before: f64, after: f64| ((before + 1.0) / (after + 1.0)).ln();
    ratio(before.size as f64, after.size as f64) + ratio(before.cost, after.cost)
}

/// The ends that have this verdict against the real one, best first.
pub fn leads(ends: &[(Edits, Weight)], real: Weight, verdict: Verdict) -> Vec<Lead> {
    let mut groups = BTreeMap::<_, Lead>::new();
    for (edits, end) in ends.iter().filter(|(_, end)| end.against(real) == verdict) {
        let key = (end.size, format!("{:.3e}", end.cost));
        groups.entry(key).or_insert(Lead { end: *end, edits: Vec::new() }).edits.push(edits.clone());
    }
    let mut leads = Vec::from_iter(groups.into_values());
    leads.iter_mut().for_each(|lead| lead.edits.sort_by_key(Edits::intricacy));
    order(&mut leads, real, |lead| lead.end);
    leads
}

/// By gain, except that the smallest and the cheapest come right after the best.
pub fn order<T>(items: &mut [T], real: Weight, end: impl Fn(&T) -> Weight) {
    items.sort_by(|a, b| gain(real, end(b)).total_cmp(&gain(real, end(a))));
    let measures: [fn(Weight) -> f64; 2] = [|it| it.size as f64, |it| it.cost];
    let mut placed = 1;
    for measure in measures {
        let by_measure = |&a: &usize, &b: &usize| measure(end(&items[a])).total_cmp(&measure(end(&items[b])));
        if let Some(least) = (0..items.len()).min_by(by_measure).filter(|&least| least >= placed) {
            items[placed..=least].rotate_right(1);
            placed += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_three_hold_the_best_the_smallest_and_the_cheapest() {
        let mut ends = [(99, 30.0), (60, 55.0), (40, 99.0), (50, 50.0), (55, 55.0)];
        order(&mut ends, Weight::new(100, 100.0), |&(size, cost)| Weight::new(size, cost));
        assert_eq!(ends, [(50, 50.0), (40, 99.0), (99, 30.0), (55, 55.0), (60, 55.0)]);
    }
}
