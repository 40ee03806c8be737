//! The record of one search: every candidate is evaluated at most once.

use std::collections::{HashMap, HashSet};

use super::{Allowance, Spent};
use crate::space::Space;
use crate::step::{MoveId, Sequence};

/// Scores candidates.
pub trait Landscape {
    /// `None` if the candidate fails. With `identify`, the outcome has a state.
    fn evaluate(&mut self, sequence: &[MoveId], identify: bool) -> Option<Outcome>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// One for each objective.
    pub scores: Vec<u64>,
    /// Equal for candidates that give equivalent IR.
    pub state: Option<u128>,
}

pub struct Trials<'a, 'b> {
    pub space: &'a Space,
    pub allowance: &'a mut Allowance<'b>,
    landscape: &'a mut dyn Landscape,
    identify: bool,
    outcomes: HashMap<Sequence, Option<Outcome>>,
    /// The canonical order of each candidate that was tried.
    orders: HashSet<Sequence>,
    /// The part that the second objective plays in fitness, from 0 to 1.
    pub balance: f64,
    /// The candidates that led in the first objective, in turn, with their scores.
    pub leaders: Vec<(Sequence, u64)>,
}

impl<'a, 'b> Trials<'a, 'b> {
    /// `baseline` is the outcome of the space's baseline, which costs nothing of the allowance.
    pub fn new(
        space: &'a Space,
        landscape: &'a mut dyn Landscape,
        allowance: &'a mut Allowance<'b>,
        baseline: Outcome,
    ) -> Self {
        let (outcomes, orders, leaders) = Default::default();
        let identify = baseline.state.is_some();
        let mut trials =
            Self { space, allowance, landscape, identify, outcomes, orders, balance: 0.0, leaders };
        trials.record(&space.baseline, Some(baseline));
        trials
    }

    /// Whether the candidate was tried, as it is or with independent passes in another order.
    pub fn has_tried(&self, sequence: &[MoveId]) -> bool {
        self.orders.contains(&self.space.guide.canonical(sequence))
    }

    /// `None` if the candidate fails, is too long, or only reorders one that was tried.
    pub fn outcome(&mut self, sequence: &[MoveId]) -> Result<Option<&Outcome>, Spent> {
        if self.space.allows(sequence) && !self.has_tried(sequence) {
            // Stripping evaluates about twice for each step of the winner.
            self.allowance.spend(2 * self.leaders.last().map_or(0, |(best, _)| best.len()))?;
            let outcome = self.landscape.evaluate(sequence, self.identify);
            self.record(sequence, outcome);
        }
        Ok(self.outcomes.get(sequence).and_then(Option::as_ref))
    }

    /// Less is better.
    pub fn fitness(&mut self, sequence: &[MoveId]) -> Result<Option<f64>, Spent> {
        let balance = self.balance;
        Ok(self.outcome(sequence)?.map(|outcome| outcome.fitness(balance)))
    }

    /// The scores of a candidate, outside the allowance.
    pub fn scores(&mut self, sequence: &[MoveId]) -> Option<&[u64]> {
        let outcome = self.outcomes.entry(sequence.to_vec());
        Some(&outcome.or_insert_with(|| self.landscape.evaluate(sequence, false)).as_ref()?.scores)
    }

    /// All candidates that worked, the fittest and shortest first.
    pub fn ranking(&self) -> Vec<(&Sequence, &Outcome)> {
        let mut all: Vec<_> =
            self.outcomes.iter().filter_map(|(steps, o)| Some((steps, o.as_ref()?))).collect();
        all.sort_by(|(a, first), (b, second)| {
            let by_fitness = first.fitness(self.balance).total_cmp(&second.fitness(self.balance));
            by_fitness.then_with(|| (a.len(), a).cmp(&(b.len(), b)))
        });
        all
    }

    fn record(&mut self, sequence: &[MoveId], outcome: Option<Outcome>) {
        match outcome.as_ref().map(|outcome| outcome.scores[0]) {
            None => self.allowance.failures += 1,
            Some(score) => {
                self.allowance.record(score);
                let rank = (score, sequence.len());
                if self.leaders.last().is_none_or(|(steps, best)| rank < (*best, steps.len())) {
                    self.leaders.push((sequence.to_vec(), score));
                }
            }
        }
        self.orders.insert(self.space.guide.canonical(sequence));
        self.outcomes.insert(sequence.to_vec(), outcome);
    }
}

impl Outcome {
    /// Logarithms make a percent of one objective worth a percent of the other.
    pub fn fitness(&self, balance: f64) -> f64 {
        self.scores
            .iter()
            .zip([1.0 - balance, balance])
            .map(|(&score, weight)| weight * (score as f64).ln_1p())
            .sum()
    }
}
