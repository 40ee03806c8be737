//! Keeps one program's search within its budget, and records how it went.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use passmap_support::Progress;

use crate::Budget;

/// The budget is used up, or the user asked to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spent;

pub struct Allowance<'a> {
    budget: Budget,
    /// How much of the budget may be gone when the current phase ends.
    share: f64,
    start: Instant,
    stop: &'a AtomicBool,
    progress: &'a dyn Progress,
    ticks: u64,
    pub evaluations: u64,
    pub failures: u64,
    /// Each new best score, after how many evaluations.
    pub curve: Vec<(u64, u64)>,
}

impl<'a> Allowance<'a> {
    /// The units of progress that one program makes.
    pub const TICKS: u64 = 100;

    pub fn new(budget: Budget, stop: &'a AtomicBool, progress: &'a dyn Progress) -> Self {
        let (start, curve) = (Instant::now(), Vec::new());
        Self { budget, share: 1.0, start, stop, progress, ticks: 0, evaluations: 0, failures: 0, curve }
    }

    pub fn begin_phase(&mut self, share: f64) {
        self.share = share;
    }

    /// Counts one evaluation. A budget of time holds back enough for `still_due` more, which go into
    /// stripping the winner, and for its proof.
    pub fn spend(&mut self, still_due: usize) -> Result<(), Spent> {
        const MOST_HELD_BACK: f64 = 0.6;
        /// In evaluations: three whole runs of `opt`, and code generation.
        const PROOF: usize = 12;
        let (used, held_back) = match self.budget {
            Budget::Evaluations(most) => (self.evaluations as f64 / most as f64, 0.0),
            Budget::Time(most) => {
                let used = self.elapsed().div_duration_f64(most);
                (used, used / self.evaluations.max(1) as f64 * (still_due + PROOF) as f64)
            }
        };
        self.report((used * Self::TICKS as f64) as u64);
        if self.is_stopped() || used + held_back.min(MOST_HELD_BACK * self.share) >= self.share {
            return Err(Spent);
        }
        self.evaluations += 1;
        Ok(())
    }

    pub fn record(&mut self, score: u64) {
        if self.curve.last().is_none_or(|&(_, best)| score < best) {
            self.curve.push((self.evaluations, score));
        }
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    pub fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    fn report(&mut self, ticks: u64) {
        let ticks = ticks.clamp(self.ticks, Self::TICKS);
        self.progress.advance(ticks - self.ticks);
        self.ticks = ticks;
    }
}

impl Drop for Allowance<'_> {
    fn drop(&mut self) {
        self.report(Self::TICKS);
    }
}
