//! What a build of a program costs to make and to run.

use serde::{Deserialize, Serialize};

use crate::{Summary, WallTime};

/// What a counter read.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Count {
    /// Executed instructions.
    pub instructions: u64,
    /// Their relative standard deviation over repeated runs; `None` for an exact counter.
    pub spread: Option<f64>,
    pub cycles: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    #[serde(flatten)]
    pub count: Count,
    /// IR instructions.
    pub ir_size: u64,
    /// Bytes of machine code, without the libraries'.
    pub text_size: u64,
    /// In the passes and in `llc`.
    pub compile_seconds: f64,
    /// The CPU time and the peak resident bytes of one run without a counter.
    pub run_seconds: f64,
    pub peak_memory: u64,
    pub wall: Option<WallTime>,
}

impl Cost {
    /// Executed instructions of `baseline` over these.
    pub fn speedup_over(&self, baseline: &Self) -> f64 {
        baseline.count.instructions as f64 / self.count.instructions.max(1) as f64
    }

    /// The relative standard deviation of [`Self::speedup_over`].
    pub fn spread_over(&self, baseline: &Self) -> Option<f64> {
        Some(self.count.spread?.hypot(baseline.count.spread?))
    }

    /// Where this build takes longer to compile than `baseline` and runs faster: after about how
    /// many runs that has paid. Without wall times, each instruction is taken to cost the same.
    pub fn payback_over(&self, baseline: &Self) -> Option<u64> {
        let spent = self.compile_seconds - baseline.compile_seconds;
        let saved = match self.wall.zip(baseline.wall) {
            Some((after, before)) => Some(before.seconds - after.seconds)
                .filter(|&saved| saved > before.interval.hypot(after.interval))?,
            None if self.speedup_over(baseline) <= 1.0 + Summary::NEGLIGIBLE => return None,
            None => baseline.run_seconds * (1.0 - 1.0 / self.speedup_over(baseline)),
        };
        (spent > 0.0 && saved > 0.0).then(|| (spent / saved).ceil() as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cost(instructions: u64, compile_seconds: f64, wall: Option<(f64, f64)>) -> Cost {
        let count = Count { instructions, spread: None, cycles: None };
        let wall = wall.map(|(seconds, interval)| WallTime { seconds, interval });
        Cost { count, ir_size: 1, text_size: 1, compile_seconds, run_seconds: 2.0, peak_memory: 1, wall }
    }

    #[test]
    fn payback_needs_a_dearer_compile_and_a_cheaper_run() {
        let baseline = cost(100, 1.0, None);
        assert_eq!(cost(75, 6.0, None).payback_over(&baseline), Some(10));
        assert_eq!(cost(75, 0.5, None).payback_over(&baseline), None);
        assert_eq!(cost(100, 6.0, None).payback_over(&baseline), None);
    }

    #[test]
    fn wall_times_overrule_counts_unless_they_overlap() {
        let baseline = cost(100, 1.0, Some((2.0, 0.1)));
        assert_eq!(cost(75, 6.0, Some((1.0, 0.1))).payback_over(&baseline), Some(5));
        assert_eq!(cost(75, 6.0, Some((1.9, 0.1))).payback_over(&baseline), None);
    }
}
