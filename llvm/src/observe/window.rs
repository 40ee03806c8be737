//! What the log holds of one run of a pass, and what follows from it.
//!
//! The log never shows a pass's `PreservedAnalyses`, so two analyses stand in for its claims. No
//! pass preserves either by name: `no-op-function` survives only a claim to keep everything, and
//! `domfrontier` only that or a claim to keep the CFG.

use std::collections::{BTreeMap, BTreeSet};

use super::Watched;
use super::log::Cached;
use super::shape::{self, Change};
use crate::PassEvent;
use crate::events::MODULE_UNIT;

pub(super) const SHOWS_ALL: &str = "NoOpFunctionAnalysis";
pub(super) const SHOWS_CFG: &str = "DominanceFrontierAnalysis";

#[derive(Default)]
pub(super) struct Window<'a> {
    computed: Vec<&'a str>,
    /// By unit.
    dropped: BTreeMap<&'a str, BTreeSet<&'a str>>,
    before: &'a str,
    /// By function; a loop's dump does not name its function.
    changes: Vec<(Option<&'a str>, Change)>,
    /// Whether anything differs, be it only a global.
    printed: bool,
}

impl<'a> Window<'a> {
    pub fn add(&mut self, event: &'a PassEvent, dropped: Vec<(&'a str, &'a str)>) {
        for (unit, class) in dropped {
            self.dropped.entry(unit).or_default().insert(class);
        }
        match event {
            PassEvent::Computed { class, .. } if !self.computed.contains(&class.as_str()) => {
                self.computed.push(class)
            }
            PassEvent::Before { ir } => self.before = ir,
            PassEvent::Changed { ir } => {
                self.printed = true;
                self.changes.extend(shape::changes(self.before, ir));
            }
            _ => {}
        }
    }

    pub fn record_requests(self, watched: &mut Watched) {
        watched.requests.insert(self.computed.into_iter().map(str::to_owned).collect());
    }

    /// `unit` is what the pass ran on, or for a loop pass the function.
    pub fn record_effects(self, unit: &'a str, cached: &Cached<'a>, watched: &mut Watched) {
        let was_dropped =
            |unit: &str, class: &str| self.dropped.get(unit).is_some_and(|classes| classes.contains(class));
        let mut changes: BTreeMap<&str, Change> = self
            .dropped
            .keys()
            .filter(|unit| was_dropped(unit, SHOWS_ALL))
            .map(|&unit| (unit, Change::None))
            .collect();
        for &(function, change) in &self.changes {
            let known = changes.entry(function.unwrap_or(unit)).or_insert(change);
            *known = change.max(*known);
        }
        if unit == MODULE_UNIT && self.printed {
            changes.insert(MODULE_UNIT, Change::None);
            watched.changed += u64::from(self.changes.is_empty());
        }

        for (function, change) in changes {
            let kept: BTreeSet<&str> =
                cached.of(function).filter(|class| !was_dropped(function, class)).collect();
            let lost = self.dropped.get(function).into_iter().flatten();
            for (counts, classes) in
                [(&mut watched.kept, Vec::from_iter(&kept)), (&mut watched.lost, lost.collect())]
            {
                for &class in classes.into_iter().filter(|class| **class != SHOWS_ALL) {
                    *counts.entry(class.to_owned()).or_default() += 1;
                }
            }
            watched.changed += u64::from(change > Change::None);
            watched.cfg_changed += u64::from(change == Change::Cfg);
            watched.cfg_dropped += u64::from(change < Change::Cfg && was_dropped(function, SHOWS_CFG));
            if change == Change::Cfg && kept.contains(SHOWS_CFG) {
                watched.false_cfg.insert(function.to_owned());
            }
            if change >= Change::Code && kept.contains(SHOWS_ALL) {
                watched.false_all.insert(function.to_owned());
            }
        }
    }
}
