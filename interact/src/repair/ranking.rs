//! Which of a function's ends are worth showing, and in what order.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use passmap_llvm::follow::{Verdict, Weighed, Weight};
use passmap_llvm::{PipelineEdit, Position};

use super::edits::Edits;
use super::lab::Lab;

/// The estimate of a branch's odds moves by this much for no good reason, so a cost that alone differs by less is even.
const NOISE: f64 = 0.02;

/// A trade that loses more than it gains is shown only if size or cost falls to this share.
pub const WORTHWHILE: f64 = 0.75;

/// Edits that give one size and cost.
#[derive(Clone, Debug)]
pub struct Lead {
    pub end: Weight,
    /// The one that shows the cause most clearly first.
    pub edits: Vec<Edits>,
}

/// `None` if the function has a new callee: its code has then moved, and its size and cost say little.
pub fn comparable(real: &Weighed, end: &Weighed) -> Option<Weight> {
    (!end.has_new_callee(real)).then_some(end.weight)
}

pub fn verdict(real: Weight, end: Weight) -> Verdict {
    let is_noise = end.size == real.size && (end.cost - real.cost).abs() < NOISE * real.cost;
    if is_noise { Verdict::Even } else { end.against(real) }
}

/// As [`verdict`], where a new callee is a trade.
pub fn verdict_on(real: &Weighed, end: &Weighed) -> Verdict {
    comparable(real, end).map_or(Verdict::Trade, |end| verdict(real.weight, end))
}

/// Whether an end is better, or a trade that someone might make.
pub fn is_notable(real: Weight, end: Weight) -> bool {
    let falls_far = (end.size as f64) <= WORTHWHILE * real.size as f64 || end.cost <= WORTHWHILE * real.cost;
    match verdict(real, end) {
        Verdict::Trade => falls_far || gain(real, end) > 0.0,
        other => other == Verdict::Better,
    }
}

/// Beside a deep nest or a dear callee, what it costs to leave a loop as it was is lost in the tolerance. So an edit
/// that changes the loops must not raise the cost at all, and a skip has to lower it clearly.
pub fn may_hide_cost(real: Weight, end: Weight, edits: &Edits) -> bool {
    let skips = edits.0.iter().any(|edit| matches!(edit, PipelineEdit::Skip(_)));
    end.cost > real.cost * if skips { 1.0 - NOISE } else { 1.0 }
}

/// Above 0 where size and cost, as ratios, have fallen more than they have risen.
pub fn gain(before: Weight, after: Weight) -> f64 {
    fall(before.size as f64, after.size as f64) + cost_gain(before, after)
}

pub fn cost_gain(before: Weight, after: Weight) -> f64 {
    fall(before.cost, after.cost)
}

fn fall(before: f64, after: f64) -> f64 {
    ((before + 1.0) / (after + 1.0)).ln()
}

/// The ends that have this verdict against the real one, best first.
pub fn leads(lab: &Lab, ends: &[(Edits, Weight)], real: Weight, wanted: Verdict) -> Vec<Lead> {
    let mut groups = BTreeMap::<_, Lead>::new();
    for (edits, end) in ends.iter().filter(|(_, end)| verdict(real, *end) == wanted && is_notable(real, *end))
    {
        let key = (end.size, format!("{:.3e}", end.cost));
        groups.entry(key).or_insert(Lead { end: *end, edits: Vec::new() }).edits.push(edits.clone());
    }
    let mut leads = Vec::from_iter(groups.into_values());
    leads.iter_mut().for_each(|lead| put_clearest_first(lab, &mut lead.edits));
    order(&mut leads, real, |lead| lead.end);
    leads
}

/// A skip is clearest. Of additions, the latest disturbs least; but of a pass that has had its last run, the one right
/// after the step that leaves it the work.
fn put_clearest_first(lab: &Lab, edits: &mut [Edits]) {
    edits.sort_by_key(|edits| (edits.intricacy(), Reverse(edits.span().0)));
    let addition = |edits: &Edits| match &edits.0[..] {
        [PipelineEdit::Add { pass, after }] => Some((pass.bare_name().to_owned(), *after)),
        _ => None,
    };
    let Some((pass, latest)) = edits.first().and_then(addition) else { return };
    let last_run = lab.positions().rfind(|&step| lab.pass_at(step) == pass);
    let is_past = |after: Position| last_run.is_some_and(|run| run <= after);
    let earliest =
        edits.iter().rposition(|it| addition(it).is_some_and(|(own, after)| own == pass && is_past(after)));
    if let Some(earliest) = earliest.filter(|_| is_past(latest)) {
        edits[..=earliest].rotate_right(1);
    }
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
