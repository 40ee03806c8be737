//! Finds the analyses that a pass claims to preserve and leaves stale.
//!
//! The probe computes them all, runs the pass, and compares each that is still cached with a fresh one. Plain `opt`
//! repeats a finding by printing the two.

use std::collections::{BTreeMap, BTreeSet};

use passmap_support::{fallback, shell};
use serde::{Deserialize, Serialize};

use super::log;
use crate::{FaultKind, Opt, Pass, Session, SessionStep};

/// An analysis whose cached result can be checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Checked {
    DominatorTree,
    PostDominatorTree,
    Loops,
    MemorySsa,
    TripCounts,
    BranchProbabilities,
    BlockFrequencies,
}

/// Each with its name in `require<...>`, its name in saved files, and what it is called in a sentence.
const TABLE: [(Checked, &str, &str, &str); 7] = [
    (Checked::DominatorTree, "domtree", "stale_domtree", "dominator tree"),
    (Checked::PostDominatorTree, "postdomtree", "stale_postdomtree", "post-dominator tree"),
    (Checked::Loops, "loops", "stale_loops", "loop nest"),
    (Checked::MemorySsa, "memoryssa", "stale_memoryssa", "MemorySSA"),
    (Checked::TripCounts, "scalar-evolution", "stale_trip_counts", "trip count"),
    (Checked::BranchProbabilities, "branch-prob", "stale_branch_prob", "branch probability"),
    (Checked::BlockFrequencies, "block-freq", "stale_block_freq", "block frequency"),
];

/// The functions of the session's module in which `pass` leaves each analysis stale. Without the probe nothing is
/// found. `None` if the machine was at fault.
pub fn stale(session: &mut Session, pass: &Pass) -> Option<BTreeMap<Checked, BTreeSet<String>>> {
    let mut found = BTreeMap::<_, BTreeSet<_>>::new();
    match session.stale_analyses(pass.adaptor().unwrap_or_default(), &pass.pipeline) {
        Ok(pairs) => {
            for (function, name) in pairs.into_iter().flatten() {
                let (analysis, ..) = TABLE.iter().find(|(_, known, ..)| *known == name)?;
                found.entry(*analysis).or_default().insert(function);
            }
        }
        Err(fault) if fault.kind == FaultKind::Interrupted => return None,
        // A pass that fails by itself is among the map's failures already.
        Err(fault) if session.function_sizes(&[SessionStep::Run(pass.pipeline.clone())]).is_ok() => {
            let cause = match fault.kind {
                FaultKind::Timeout => "runs out of time with analyses cached; raise --timeout",
                FaultKind::OutOfMemory => "runs out of memory with analyses cached; raise --memory-limit",
                _ => "crashes only with analyses cached, or leaves some that cannot be read",
            };
            fallback::report(&format!("`{}` was not audited on every module: it {cause}", pass.name));
            return None;
        }
        Err(_) => {}
    }
    Some(found)
}

impl Checked {
    /// As `require<...>` takes it.
    pub fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    /// As in "the cached dominator tree".
    pub fn noun(self) -> &'static str {
        TABLE[self as usize].3
    }

    pub(super) fn saved_name(self) -> &'static str {
        TABLE[self as usize].2
    }

    /// The module after the pass, if plain `opt` prints the cached result otherwise than a fresh one, or crashes on it.
    pub(super) fn confirm(self, opt: &Opt, pass: &Pass, module: &str) -> Option<String> {
        let [cached, fresh] = self.pipelines(pass).map(|pipeline| {
            let mut command = opt.command();
            command.args([&format!("-passes={pipeline}"), "-S"]);
            log::run(opt, command, module.as_bytes())
        });
        let (cached, fresh) = (cached?, fresh.filter(|run| run.succeeded())?);
        (cached.stderr != fresh.stderr).then(|| String::from_utf8_lossy(&fresh.stdout).into_owned())
    }

    pub(super) fn shell_text(self, opt: &Opt, pass: &Pass, input: &str, output: &str) -> String {
        let [cached, fresh] = self.pipelines(pass).map(|pipeline| opt.shell_text(&pipeline, input, output));
        let files = ["cached.txt", "fresh.txt"].map(shell::quote);
        format!("{cached} 2> {0}; {fresh} 2> {1}; diff {0} {1}", files[0], files[1])
    }

    /// They print the cached result, and a fresh one.
    fn pipelines(self, pass: &Pass) -> [String; 2] {
        // Only printing makes LLVM work out trip counts.
        let counts = if self == Self::TripCounts { "print" } else { "require" };
        let set_up = format!(
            "function(require<postdomtree>,require<memoryssa>,require<block-freq>,{counts}<scalar-evolution>)"
        );
        [",", ",invalidate<all>,"]
            .map(|joint| format!("{set_up},{}{joint}function(print<{}>)", pass.pipeline, self.name()))
    }
}
