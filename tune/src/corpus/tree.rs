//! A shallow decision tree, and its accuracy on samples that it was not fitted on.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::{Rule, RuleSet};

const MAX_DEPTH: usize = 2;
const MIN_LEAF: usize = 2;

pub struct Sample<'a> {
    pub features: &'a [f64],
    pub answer: &'a str,
}

/// The rules of a tree over all samples, of which there are at least two. Each sample in turn is left
/// out to find the accuracy.
pub fn rule_set(samples: &[Sample], names: &[&str]) -> RuleSet {
    let all: Vec<&Sample> = samples.iter().collect();
    let accuracy = |depth: usize| {
        let is_right = |&left_out: &usize| {
            let others = [&all[..left_out], &all[left_out + 1..]].concat();
            Tree::fit(&others, depth).predict(all[left_out].features) == all[left_out].answer
        };
        (0..all.len()).filter(is_right).count() as f64 / all.len() as f64
    };
    let rules = Tree::fit(&all, MAX_DEPTH).rules(&all, names, &[]);
    RuleSet { rules, accuracy: accuracy(MAX_DEPTH), commonest_accuracy: accuracy(0) }
}

enum Tree<'a> {
    Leaf(&'a str),
    /// The subtrees for samples at or below the threshold, and above it.
    Branch(Split, Box<[Tree<'a>; 2]>),
}

#[derive(Clone, Copy)]
struct Split {
    feature: usize,
    threshold: f64,
}

impl<'a> Tree<'a> {
    fn fit(samples: &[&Sample<'a>], depth: usize) -> Self {
        let classes = tally(samples);
        let commonest =
            classes.iter().min_by_key(|&(_, &count)| Reverse(count)).map_or("", |(answer, _)| answer);
        let splits = classes.keys().filter(|_| depth > 0).filter_map(|class| Split::of_class(samples, class));
        let Some(split) = splits.min_by(|a, b| a.impurity(samples).total_cmp(&b.impurity(samples))) else {
            return Self::Leaf(commonest);
        };
        match split.sides(samples).map(|side| Self::fit(&side, depth - 1)) {
            [Self::Leaf(low), Self::Leaf(high)] if low == high => Self::Leaf(low),
            subtrees => Self::Branch(split, Box::new(subtrees)),
        }
    }

    fn predict(&self, features: &[f64]) -> &'a str {
        match self {
            Self::Leaf(answer) => answer,
            Self::Branch(split, subtrees) => subtrees[split.side(features)].predict(features),
        }
    }

    fn rules(&self, samples: &[&Sample<'a>], names: &[&str], conditions: &[String]) -> Vec<Rule> {
        match self {
            Self::Leaf(answer) => vec![Rule {
                conditions: conditions.to_vec(),
                answer: (*answer).to_owned(),
                programs: samples.len() as u64,
                right: samples.iter().filter(|sample| sample.answer == *answer).count() as u64,
            }],
            Self::Branch(split, subtrees) => {
                let sides = subtrees.iter().zip(split.sides(samples)).zip(["<=", ">"]);
                let of_side = |((subtree, side), sign): ((&Self, Vec<_>), &str)| {
                    let condition = format!("{} {sign} {}", names[split.feature], split.threshold);
                    subtree.rules(&side, names, &[conditions, &[condition]].concat())
                };
                sides.flat_map(of_side).collect()
            }
        }
    }
}

impl Split {
    /// The split that best tells `class` from the others, by Gini's impurity. Of equal ones, the first.
    fn of_class(samples: &[&Sample], class: &str) -> Option<Self> {
        let impurity = |inside: usize, all: usize| (inside * (all - inside)) as f64 / all as f64;
        let (total, members) =
            (samples.len(), samples.iter().filter(|sample| sample.answer == class).count());
        let (mut best, mut least) = (None, impurity(members, total));
        for feature in 0..samples.first()?.features.len() {
            let mut sorted = samples.to_vec();
            sorted.sort_by(|a, b| a.features[feature].total_cmp(&b.features[feature]));
            let mut inside = 0;
            for (pair, below) in sorted.windows(2).zip(1..) {
                inside += usize::from(pair[0].answer == class);
                let (low, high) = (pair[0].features[feature], pair[1].features[feature]);
                let left = impurity(inside, below) + impurity(members - inside, total - below);
                if low < high && below.min(total - below) >= MIN_LEAF && left < least {
                    (best, least) = (Some(Self { feature, threshold: low.midpoint(high) }), left);
                }
            }
        }
        best
    }

    fn side(self, features: &[f64]) -> usize {
        usize::from(features[self.feature] > self.threshold)
    }

    fn sides<'s, 'a>(self, samples: &[&'s Sample<'a>]) -> [Vec<&'s Sample<'a>>; 2] {
        [0, 1]
            .map(|side| samples.iter().copied().filter(|sample| self.side(sample.features) == side).collect())
    }

    /// Gini's, weighted by the sizes of the sides.
    fn impurity(self, samples: &[&Sample]) -> f64 {
        let of_side = |side: Vec<&Sample>| {
            let squares: usize = tally(&side).values().map(|count| count * count).sum();
            side.len() as f64 - squares as f64 / side.len().max(1) as f64
        };
        self.sides(samples).map(of_side).iter().sum()
    }
}

fn tally<'a>(samples: &[&Sample<'a>]) -> BTreeMap<&'a str, usize> {
    let mut counts = BTreeMap::new();
    samples.iter().for_each(|sample| *counts.entry(sample.answer).or_default() += 1);
    counts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fitted(features: &[[f64; 2]], answer: impl Fn(usize) -> &'static str) -> RuleSet {
        let samples = features.iter().enumerate().map(|(i, features)| Sample { features, answer: answer(i) });
        rule_set(&samples.collect::<Vec<_>>(), &["noise", "loops"])
    }

    #[test]
    fn a_planted_rule_is_found() {
        let features: Vec<_> = (0..12).map(|i| [f64::from(i % 2), f64::from(i / 4 * 10)]).collect();
        let set = fitted(&features, |i| ["a", "b", "c"][i / 4]);
        let rules: Vec<_> =
            set.rules.iter().map(|rule| format!("{}: {}", rule.condition(), rule.answer)).collect();
        assert_eq!(rules, ["loops <= 5: a", "loops > 5 and loops <= 15: b", "loops > 5 and loops > 15: c"]);
        assert_eq!(set.accuracy, 1.0);
    }

    #[test]
    fn noise_fits_but_does_not_predict_and_always_fits_alike() {
        let mut rng = fastrand::Rng::with_seed(3);
        let features: Vec<_> = (0..24).map(|_| [rng.u8(..), rng.u8(..)].map(f64::from)).collect();
        let fit = || fitted(&features, |i| ["a", "b", "c", "d"][i % 4]);
        let set = fit();
        let on_its_own_data = set.rules.iter().map(|rule| rule.right).sum::<u64>() as f64 / 24.0;
        assert!(set.accuracy < on_its_own_data, "{set:?}");
        (0..10).for_each(|_| assert_eq!(format!("{:?}", fit()), format!("{set:?}")));
    }
}
