//! Lifts edits to what a compiler engineer would say.
//!
//! Rules run from the largest change to the smallest. Each finds its events and claims the edits that they
//! consist of, so every edit is counted once. What no rule claims stays a plain edit.

mod loops;
mod rules;

use std::collections::BTreeMap;

use passmap_ir::{BlockId, Cfg, Function, InstId, global_name};
use rustc_hash::FxHashMap;

use crate::function::{Edit, Fate, FunctionDiff};
use crate::module::{Diff, SymbolDiff};
use crate::uses::Uses;

/// A callee that `before`'s module only declares was not inlined. For a function that was cut out of its
/// module, see [`SymbolDiff::explain_knowing`].
pub fn explain(before: &Function, after: &Function, diff: &FunctionDiff) -> Explanation {
    explain_function(before, after, diff, &|call| !before.calls_declaration(call))
}

/// `has_body` says whether the callee of a call in `before` has one.
fn explain_function(
    before: &Function,
    after: &Function,
    diff: &FunctionDiff,
    has_body: &dyn Fn(InstId) -> bool,
) -> Explanation {
    if diff.is_empty() {
        return Explanation::default();
    }
    let mut explainer = Explainer::new(before, after, diff);
    explainer.promotions();
    explainer.inlined_calls(has_body);
    explainer.loop_changes();
    explainer.loop_moves();
    explainer.folded_branches();
    explainer.block_changes();
    explainer.deleted_values();
    explainer.modifications();
    for (index, &edit) in diff.edits.iter().enumerate() {
        explainer.event(Change::plain(edit), index);
    }
    // An event that a larger one has swallowed whole did not happen on its own.
    explainer.explanation.0.retain(|_, tally| tally.edits > 0);
    explainer.explanation
}

impl Diff {
    pub fn explain(&self) -> Explanation {
        let (mut explanation, count) = (Explanation::default(), self.renames().len());
        explanation.0.extend((count > 0).then_some((Change::Renamed, Tally { count, edits: count })));
        self.symbols.iter().for_each(|symbol| explanation.add(&symbol.explain()));
        explanation
    }
}

impl SymbolDiff {
    pub fn explain(&self) -> Explanation {
        let is_function = self.symbol().kind() == passmap_ir::SymbolKind::Function;
        let change = match self {
            Self::Changed { before, after, diff } if is_function => return explain(before, after, diff),
            Self::Changed { .. } => Change::GlobalChanged,
            Self::Added(_) if is_function => Change::FunctionAdded,
            Self::Removed(_) if is_function => Change::FunctionRemoved,
            Self::Added(_) => Change::GlobalAdded,
            Self::Removed(_) => Change::GlobalRemoved,
        };
        Explanation([(change, Tally { count: 1, edits: 1 })].into())
    }

    /// For a function that was cut out of its module, which leaves every callee without a body. `has_body`
    /// says whether the function of a name had one.
    pub fn explain_knowing(&self, has_body: &dyn Fn(&str) -> bool) -> Explanation {
        match self {
            Self::Changed { before, after, diff } if before.has_body() => {
                let has_body = |call| before.callee(call).is_some_and(|it| has_body(&global_name(it)));
                explain_function(before, after, diff, &has_body)
            }
            _ => self.explain(),
        }
    }
}

/// Counts by kind of change. The edits of all kinds add up to the distance.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Explanation(BTreeMap<Change, Tally>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// How often it happened: calls inlined, loops rotated, values folded.
    pub count: usize,
    /// The edits that this took, with those of the users.
    pub edits: usize,
}

impl Explanation {
    /// From the largest kind of change to the smallest.
    pub fn iter(&self) -> impl Iterator<Item = (Change, Tally)> {
        self.0.iter().map(|(&change, &tally)| (change, tally))
    }

    pub fn count(&self, change: Change) -> usize {
        self.0.get(&change).map_or(0, |tally| tally.count)
    }

    pub fn add(&mut self, other: &Self) {
        for (change, tally) in other.iter() {
            let sum = self.0.entry(change).or_default();
            sum.count += tally.count;
            sum.edits += tally.edits;
        }
    }
}

/// As in `2 instructions hoisted out of a loop, 1 branch folded`.
impl std::fmt::Display for Explanation {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.iter()
            .map(|(change, tally)| change.sentence(tally.count))
            .collect::<Vec<_>>()
            .join(", ")
            .fmt(out)
    }
}

macro_rules! changes {
    ($($variant:ident $name:literal $one:literal $many:literal $phrase:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Change {
            $($variant,)*
        }

        impl Change {
            pub const ALL: &[Change] = &[$(Self::$variant),*];

            /// A short name that never changes, for JSON and queries.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// As in `hoisted out of a loop`.
            pub fn phrase(self) -> &'static str {
                match self {
                    $(Self::$variant => $phrase,)*
                }
            }

            /// As in `2 instructions hoisted out of a loop`.
            pub fn sentence(self, count: usize) -> String {
                let subject = match self {
                    $(Self::$variant => if count == 1 { $one } else { $many },)*
                };
                format!("{count} {subject} {}", self.phrase())
            }
        }
    };
}

changes! {
    Inlined "inlined" "call" "calls" "inlined",
    Vectorised "vectorised" "loop" "loops" "vectorised",
    Unrolled "unrolled" "loop" "loops" "unrolled or peeled",
    Unswitched "unswitched" "loop" "loops" "unswitched or versioned",
    Rotated "rotated" "loop" "loops" "rotated",
    Promoted "promoted" "stack slot" "stack slots" "promoted to a register",
    Hoisted "hoisted" "instruction" "instructions" "hoisted out of a loop",
    SunkIntoLoop "sunk" "instruction" "instructions" "sunk into a loop",
    SunkOutOfLoop "sunk-out" "instruction" "instructions" "sunk out of a loop",
    BranchFolded "branch-folded" "branch" "branches" "folded",
    BlockMerged "merged" "block" "blocks" "merged into another",
    BlockSplit "split" "block or edge" "blocks or edges" "split",
    Folded "folded" "value" "values" "folded to a constant",
    Replaced "replaced" "value" "values" "replaced by an existing value",
    Dead "dead" "instruction" "instructions" "removed as dead",
    AttributeInferred "attribute-inferred" "function or call" "functions or calls" "with attributes inferred",
    FlagInferred "flag-inferred" "instruction" "instructions" "with flags or metadata inferred",
    Inserted "inserted" "instruction" "instructions" "inserted",
    Deleted "deleted" "instruction" "instructions" "deleted",
    Modified "modified" "instruction" "instructions" "modified",
    Moved "moved" "instruction" "instructions" "moved",
    BlockAdded "block-added" "block" "blocks" "added",
    BlockRemoved "block-removed" "block" "blocks" "removed",
    HeaderChanged "header-changed" "header" "headers" "changed",
    FunctionAdded "function-added" "function" "functions" "added",
    FunctionRemoved "function-removed" "function" "functions" "removed",
    GlobalAdded "global-added" "global" "globals" "added",
    GlobalRemoved "global-removed" "global" "globals" "removed",
    GlobalChanged "global-changed" "global" "globals" "changed",
    Renamed "renamed" "symbol" "symbols" "renamed",
}

impl Change {
    fn plain(edit: Edit) -> Self {
        match edit {
            Edit::Header => Self::HeaderChanged,
            Edit::AddBlock(..) => Self::BlockAdded,
            Edit::RemoveBlock(..) => Self::BlockRemoved,
            Edit::Insert(_) => Self::Inserted,
            Edit::Delete(_) => Self::Deleted,
            Edit::Modify { .. } => Self::Modified,
            Edit::Move { .. } => Self::Moved,
        }
    }
}

struct Explainer<'a> {
    before: &'a Function,
    after: &'a Function,
    diff: &'a FunctionDiff,
    old_cfg: Cfg,
    new_cfg: Cfg,
    uses: Uses<'a>,
    fates: Vec<Fate>,
    insertions: FxHashMap<InstId, usize>,
    removals: FxHashMap<BlockId, usize>,
    is_claimed: Vec<bool>,
    explanation: Explanation,
}

impl<'a> Explainer<'a> {
    fn new(before: &'a Function, after: &'a Function, diff: &'a FunctionDiff) -> Self {
        let (mut insertions, mut removals) = (FxHashMap::default(), FxHashMap::default());
        for (index, &edit) in diff.edits.iter().enumerate() {
            match edit {
                Edit::Insert(inst) => insertions.insert(inst, index),
                Edit::RemoveBlock(block, _) => removals.insert(block, index),
                _ => None,
            };
        }
        Self {
            before,
            after,
            diff,
            old_cfg: Cfg::new(before),
            new_cfg: Cfg::new(after),
            uses: Uses::new(before),
            fates: diff.fates(before),
            insertions,
            removals,
            is_claimed: vec![false; diff.distance()],
            explanation: Explanation::default(),
        }
    }

    fn edits(&self) -> impl Iterator<Item = (usize, Edit)> + use<'a> {
        self.diff.edits.iter().copied().enumerate()
    }

    /// Counts an event that consists of this edit, unless the edit is claimed.
    fn event(&mut self, change: Change, edit: usize) {
        if !self.is_claimed[edit] {
            self.count(change);
            self.claim(change, edit);
        }
    }

    fn count(&mut self, change: Change) {
        self.explanation.0.entry(change).or_default().count += 1;
    }

    /// Charges an edit to a kind of change that has been counted.
    fn claim(&mut self, change: Change, edit: usize) {
        if let Some(tally) = self.explanation.0.get_mut(&change)
            && !std::mem::replace(&mut self.is_claimed[edit], true)
        {
            tally.edits += 1;
        }
    }

    fn claim_all(&mut self, change: Change, belongs: impl Fn(&Self, Edit) -> bool) {
        if self.explanation.count(change) == 0 {
            return;
        }
        for (index, edit) in self.edits() {
            if !self.is_claimed[index] && belongs(self, edit) {
                self.claim(change, index);
            }
        }
    }

    /// Charges the users of a value or block for losing it.
    fn claim_users(&mut self, change: Change, used: passmap_ir::Operand) {
        let modified: Vec<u32> =
            self.uses.of(used).iter().filter_map(|user| self.fates[user.index()].modified).collect();
        modified.into_iter().for_each(|edit| self.claim(change, edit as usize));
    }
}
