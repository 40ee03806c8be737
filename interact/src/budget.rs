//! Work that stops when its time is up.

use std::time::{Duration, Instant};

use passmap_support::Progress;
use rayon::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Deadline(Instant);

impl Deadline {
    pub fn after(time: Duration) -> Self {
        Self(Instant::now() + time)
    }

    pub fn never() -> Self {
        Self::after(Duration::from_secs(u32::MAX.into()))
    }

    pub fn instant(self) -> Instant {
        self.0
    }

    pub fn has_passed(self) -> bool {
        self.left().is_zero()
    }

    pub fn left(self) -> Duration {
        self.0.saturating_duration_since(Instant::now())
    }

    /// The one that comes after this share of the time that is left.
    pub fn share(self, share: f64) -> Self {
        Self::after(self.left().mul_f64(share.clamp(0.0, 1.0)))
    }

    /// As [`Self::share`], but no sooner than after `least` if that much is left.
    pub fn share_or(self, share: f64, least: Duration) -> Self {
        Self(self.share(share).0.max(Self::after(least).0.min(self.0)))
    }

    /// The results for as many of the first items as were begun in time, on all cores. A core keeps its `State` from
    /// one item to the next.
    pub fn map<Item: Sync, State: Default, Out: Send>(
        self,
        items: &[Item],
        work: impl Fn(&mut State, &Item) -> Out + Sync,
    ) -> Vec<Out> {
        let begun = items.iter().enumerate().take_while(|_| !self.has_passed()).par_bridge();
        let mut done: Vec<_> =
            begun.map_init(State::default, |own, (at, item)| (at, work(own, item))).collect();
        done.sort_by_key(|(at, _)| *at);
        done.into_iter().map(|(_, result)| result).collect()
    }
}

/// Shows a stage that ends when its work is done or its time is up, whichever comes first.
pub struct Gauge<'a> {
    progress: &'a dyn Progress,
    start: Instant,
    allowed: Duration,
    total: u64,
    /// The units of work done, and the parts that have been shown.
    state: std::sync::Mutex<(u64, u64)>,
}

impl<'a> Gauge<'a> {
    const PARTS: u64 = 1000;

    pub fn new(progress: &'a dyn Progress, name: &str, total: usize, deadline: Deadline) -> Self {
        progress.stage(name, Self::PARTS);
        let (start, state) = (Instant::now(), Default::default());
        Self { progress, start, allowed: deadline.left(), total: total as u64, state }
    }

    pub fn advance(&self, units: u64) {
        let Ok(mut state) = self.state.lock() else { return };
        state.0 += units;
        let by_time = self.start.elapsed().div_duration_f64(self.allowed) * Self::PARTS as f64;
        let now = (state.0 * Self::PARTS / self.total.max(1)).max(by_time as u64).min(Self::PARTS);
        self.progress.advance(now.saturating_sub(std::mem::replace(&mut state.1, now)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_and_none_is_begun_late() {
        let items = Vec::from_iter(0..1000);
        let double = |(): &mut (), item: &u32| item * 2;
        let all = Deadline::after(Duration::from_secs(3600)).map(&items, double);
        assert!(all.into_iter().eq((0..1000).map(|item| item * 2)));
        assert!(Deadline::after(Duration::ZERO).map(&items, double).is_empty());
    }
}
