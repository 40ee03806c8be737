//! Repeats a finding of the audit with one pass in one run of plain `opt`.
//!
//! An analysis is required before the pass and again after it. The log then has it computed once if
//! the pass preserved it, and twice if not.

use std::collections::{BTreeMap, BTreeSet};

use passmap_support::shell;
use serde::{Deserialize, Serialize};

use super::shape::{self, Change};
use super::window::{SHOWS_ALL, SHOWS_CFG};
use super::{Checked, Watched, log, stale};
use crate::{Opt, Pass, PassEvent};

/// How what a pass preserves can disagree with what it changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Mismatch {
    PreservesChangedCfg,
    PreservesAllAfterChange,
    InvalidatesUnchangedCfg,
    Stale(Checked),
}

/// A run in which a mismatch showed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Repeated {
    /// The module after the pass.
    pub after: String,
    /// The functions in which it showed, by name; never empty.
    pub functions: BTreeSet<String>,
}

impl Mismatch {
    pub const ALL: &[Self] = &[
        Self::PreservesChangedCfg,
        Self::PreservesAllAfterChange,
        Self::InvalidatesUnchangedCfg,
        Self::Stale(Checked::DominatorTree),
        Self::Stale(Checked::PostDominatorTree),
        Self::Stale(Checked::Loops),
        Self::Stale(Checked::MemorySsa),
        Self::Stale(Checked::TripCounts),
        Self::Stale(Checked::BranchProbabilities),
        Self::Stale(Checked::BlockFrequencies),
    ];

    /// Saved files hold it, so it must not change.
    pub fn name(self) -> &'static str {
        match self {
            Self::PreservesChangedCfg => "preserves_changed_cfg",
            Self::PreservesAllAfterChange => "preserves_all_after_change",
            Self::InvalidatesUnchangedCfg => "invalidates_unchanged_cfg",
            Self::Stale(analysis) => analysis.saved_name(),
        }
    }

    /// Loop passes never invalidate too much: they must keep the loops and the dominator tree in any case.
    pub fn shows_in(self, pass: &Watched) -> bool {
        match self {
            Self::PreservesChangedCfg => !pass.false_cfg.is_empty(),
            Self::PreservesAllAfterChange => !pass.false_all.is_empty(),
            Self::InvalidatesUnchangedCfg => {
                pass.changed > 0 && pass.cfg_changed == 0 && pass.cfg_dropped > 0 && pass.level != "loop"
            }
            Self::Stale(_) => false,
        }
    }

    /// Runs the pass on the text of a module; `None` if that fails, or the mismatch does not show.
    pub fn repeat(self, opt: &Opt, pass: &Pass, module: &str) -> Option<Repeated> {
        if let Self::Stale(analysis) = self {
            let functions = stale(&mut opt.session(module.as_bytes()), pass)?.remove(&analysis)?;
            return Some(Repeated { after: analysis.confirm(opt, pass, module)?, functions });
        }
        let mut command = opt.command();
        command.args([&format!("-passes={}", self.pipeline(pass)), "-S", "-debug-pass-manager"]);
        let run = log::run(opt, command, module.as_bytes()).filter(|run| run.succeeded())?;
        let (after, events) = (String::from_utf8_lossy(&run.stdout).into_owned(), PassEvent::all_of(&run));
        let mut runs = BTreeMap::<&str, usize>::new();
        for event in &events {
            if let PassEvent::Computed { class, unit } = event
                && class == self.analysis().1
            {
                *runs.entry(unit).or_default() += 1;
            }
        }
        let changes = BTreeMap::from_iter(shape::changes(module, &after));
        let shows = |&(function, runs): &(&str, usize)| {
            let change = changes.get(&Some(function)).copied().unwrap_or(Change::None);
            match self {
                Self::PreservesChangedCfg => runs == 1 && change == Change::Cfg,
                Self::PreservesAllAfterChange => runs == 1 && change >= Change::Code,
                _ => runs > 1 && changes.values().all(|&any| any < Change::Cfg),
            }
        };
        let functions = BTreeSet::from_iter(runs.into_iter().filter(shows).map(|(name, _)| name.to_owned()));
        (!functions.is_empty()).then_some(Repeated { after, functions })
    }

    /// The shell command of [`Self::repeat`]. [`Self::explanation`] says what it prints.
    pub fn shell_text(self, opt: &Opt, pass: &Pass, input: &str, output: &str) -> String {
        if let Self::Stale(analysis) = self {
            return analysis.shell_text(opt, pass, input, output);
        }
        let line = shell::quote(&format!("Running analysis: {}", self.analysis().1));
        let run = opt.shell_text(&self.pipeline(pass), input, output);
        format!("{run} -debug-pass-manager 2>&1 | grep {line}")
    }

    /// What the output of [`Self::shell_text`] shows, as sentences.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::PreservesChangedCfg => {
                "The first command requires `domfrontier` before the pass and after it. It is computed once for the \
                 function, so the result for the old CFG is still in use."
            }
            Self::PreservesAllAfterChange => {
                "The first command requires `no-op-function` before the pass and after it. It is computed once for \
                 the function, so the pass preserved every analysis."
            }
            Self::InvalidatesUnchangedCfg => {
                "The first command requires `domfrontier`, which depends on the CFG alone, before the pass and after \
                 it. It is computed twice for the function, though the CFG is the same."
            }
            Self::Stale(_) => {
                "The first command prints the analysis after the pass twice: as the pass left it cached, and computed \
                 afresh. The two differ, or `opt` crashes on the first."
            }
        }
    }

    /// The name and the class of the analysis that shows it.
    fn analysis(self) -> (&'static str, &'static str) {
        match self {
            Self::PreservesAllAfterChange => ("no-op-function", SHOWS_ALL),
            _ => ("domfrontier", SHOWS_CFG),
        }
    }

    fn pipeline(self, pass: &Pass) -> String {
        format!("function(require<{0}>),{1},function(require<{0}>)", self.analysis().0, pass.pipeline)
    }
}
