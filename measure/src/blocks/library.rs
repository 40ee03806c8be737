//! The work that a program hands to code whose blocks are not counted.

use std::collections::{BTreeMap, BTreeSet};

use passmap_support::words::{count, grouped};
use serde::{Deserialize, Serialize};

/// Rough costs in instructions. They decide only whether to warn.
const PER_CALL: u64 = 20;
const BYTES_PER_INSTRUCTION: u64 = 16;

/// The share of a count from which a change in that work is worth a warning.
const NOTABLE: f64 = 0.005;

/// By the names of functions.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LibraryCalls(pub(super) BTreeMap<String, Calls>);

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Calls {
    pub calls: u64,
    /// For `memcpy` and the like.
    pub bytes: u64,
}

impl LibraryCalls {
    /// How `other` differs, if that may bend a comparison of builds that execute about so many `instructions`.
    pub fn notable_change(&self, other: &Self, instructions: u64) -> Option<String> {
        let sides = |name: &str| [self, other].map(|side| side.0.get(name).copied().unwrap_or_default());
        let change = |name: &&String| {
            let [before, after] =
                sides(name).map(|it| it.calls * PER_CALL + it.bytes / BYTES_PER_INSTRUCTION);
            before.abs_diff(after)
        };
        let names = BTreeSet::from_iter(self.0.keys().chain(other.0.keys()));
        let is_notable = names.iter().map(change).sum::<u64>() as f64 > NOTABLE * instructions as f64;
        let name = names.into_iter().max_by_key(change).filter(|_| is_notable)?;
        let [before, after] = sides(name).map(|Calls { calls, bytes }| match bytes {
            0 => count(calls, "call"),
            _ => format!("{} for {} bytes", count(calls, "call"), grouped(bytes)),
        });
        Some(format!("`{}` goes from {before} to {after}", passmap_ir::demangled(name)))
    }
}
