//! Counts that add up over functions, modules and shards, in any order.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// How many examples an edge keeps, in case the smallest does not repeat outside the matrix.
const EXAMPLES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Relation {
    Enables,
    Undoes,
    Subsumes,
    Blocks,
    Conflicts,
    OrderMatters,
    /// Both passes changed the function. With no other relation between them, they are independent.
    Meets,
}

/// A relation between two passes, by their places in the experiment's list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub relation: Relation,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// Edits, the size of conflicts, or the distance between the two orders.
    pub amount: u64,
    /// Functions where it showed.
    pub functions: u64,
    /// Functions where it could have shown.
    pub of: u64,
    /// For two orders: the IR instructions saved by running `from` first.
    pub advantage: i64,
    /// The smallest functions where it showed, smallest first.
    pub examples: Vec<Example>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Example {
    /// The function's IR instructions.
    pub size: u64,
    pub program: String,
    pub module: String,
    pub function: String,
    pub amount: u64,
}

/// What one pass does alone: its own edits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effect {
    /// With the edits of globals and declarations.
    pub distance: u64,
    pub functions: BTreeMap<String, u64>,
    /// By the names that `diff --explain` gives them.
    pub kinds: BTreeMap<String, u64>,
    pub size_change: i64,
    /// Whether a second run changed no function; `None` if there was none.
    pub idempotent: Option<bool>,
}

impl Edge {
    /// The pass that runs first, and the one whose edits are judged.
    pub fn in_running_order(self) -> (usize, usize) {
        if self.relation == Relation::Undoes { (self.to, self.from) } else { (self.from, self.to) }
    }
}

impl Tally {
    /// Counts a function where the relation could have shown, and did if `amount` is not 0.
    pub(super) fn count(&mut self, function: &str, size: usize, amount: usize) {
        self.of += 1;
        if amount == 0 {
            return;
        }
        let (size, amount) = (size as u64, amount as u64);
        self.amount += amount;
        self.functions += 1;
        if self.examples.get(EXAMPLES - 1).is_none_or(|largest| size <= largest.size) {
            self.keep([Example { size, function: function.to_owned(), amount, ..Example::default() }]);
        }
    }

    pub(super) fn add(&mut self, other: Self) {
        self.amount += other.amount;
        self.functions += other.functions;
        self.of += other.of;
        self.advantage += other.advantage;
        self.keep(other.examples);
    }

    fn keep(&mut self, examples: impl IntoIterator<Item = Example>) {
        self.examples.extend(examples);
        self.examples.sort();
        self.examples.truncate(EXAMPLES);
    }
}

impl Effect {
    /// Adds its effect on another module, whose functions are named with `prefix`.
    pub fn add(&mut self, other: &Self, prefix: &str) {
        self.distance += other.distance;
        self.size_change += other.size_change;
        self.functions
            .extend(other.functions.iter().map(|(name, &edits)| (format!("{prefix}{name}"), edits)));
        for (kind, count) in &other.kinds {
            *self.kinds.entry(kind.clone()).or_default() += count;
        }
        self.idempotent = [self.idempotent, other.idempotent].into_iter().flatten().min();
    }
}

pub(super) fn kinds_of(explanation: &passmap_differ::Explanation) -> BTreeMap<String, u64> {
    explanation.iter().map(|(change, tally)| (change.name().to_owned(), tally.edits as u64)).collect()
}
