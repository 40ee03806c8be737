//! Where two sets of edits on one function cannot both be applied.

mod branch;
mod module;

use std::collections::BTreeMap;

use passmap_ir::{BlockId, Function, InstId, Operand};

use crate::function::{Edit, FunctionDiff};
use branch::{Branch, EntityKey, Gap};
pub use module::{ModuleConflicts, ShownConflict, module_conflicts};

/// `left` and `right` are each a changed function and the diff from `base` to it.
pub fn conflicts(
    base: &Function,
    left: (&Function, &FunctionDiff),
    right: (&Function, &FunctionDiff),
) -> Conflicts {
    conflicts_by(base, left, right, [&|entity| entity.content, &|entity| entity.content])
}

fn conflicts_by(
    base: &Function,
    left: (&Function, &FunctionDiff),
    right: (&Function, &FunctionDiff),
    keys: [EntityKey; 2],
) -> Conflicts {
    if left.1.is_empty() || right.1.is_empty() {
        return Conflicts::default();
    }
    let branches = [Branch::new(base, left.0, left.1, keys[0]), Branch::new(base, right.0, right.1, keys[1])];
    let is_shared = [0, 1].map(|side| branches[side].shared_with(&branches[1 - side]));
    let shared = is_shared[0].iter().filter(|&&is_shared| is_shared).count();
    let mut finder = Finder {
        base,
        branches: &branches,
        is_open: is_shared.map(|s| s.iter().map(|s| !s).collect()),
        found: Vec::new(),
    };
    finder.headers();
    (0..2).for_each(|side| finder.removed_blocks(side));
    finder.double_edits();
    finder.double_insertions();
    (0..2).for_each(|side| finder.insertions_in_runs(side));
    (0..2).for_each(|side| finder.uses_of_deleted(side));
    Conflicts { size: finder.found.iter().map(|conflict| conflict.size).sum(), shared, list: finder.found }
}

#[derive(Clone, Debug, Default)]
pub struct Conflicts {
    /// The instructions involved in all conflicts.
    pub size: usize,
    /// The edits that both sides make.
    pub shared: usize,
    pub list: Vec<Conflict>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    pub rule: Rule,
    /// How many instructions are involved. A header, or a block with none, counts as one.
    pub size: usize,
    /// Where it is in the base. `None` for the header, or for a block that both sides add.
    pub block: Option<BlockId>,
    /// The instructions of the base that are involved.
    pub base: Vec<InstId>,
    /// The instructions that the left and the right side insert and that are involved.
    pub inserted: [Vec<InstId>; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rule {
    RemovedBlock,
    BothEdit,
    BothInsert,
    UseOfDeleted,
}

impl Rule {
    /// From 1 to 4.
    pub fn number(self) -> u8 {
        self as u8 + 1
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::RemovedBlock => "removed-block",
            Self::BothEdit => "both-edit",
            Self::BothInsert => "both-insert",
            Self::UseOfDeleted => "use-of-deleted",
        }
    }

    pub fn phrase(self) -> &'static str {
        match self {
            Self::RemovedBlock => "one side removes what the other edits",
            Self::BothEdit => "both sides edit the same code, differently",
            Self::BothInsert => "both sides insert at one place, differently",
            Self::UseOfDeleted => "one side adds a use of what the other deletes",
        }
    }
}

struct Finder<'a> {
    base: &'a Function,
    branches: &'a [Branch<'a>; 2],
    /// For each side's edits, whether they are neither shared nor in a conflict yet.
    is_open: [Vec<bool>; 2],
    found: Vec<Conflict>,
}

impl Finder<'_> {
    fn headers(&mut self) {
        if (0..2).all(|side| self.branches[side].diff.edits[0] == Edit::Header && self.is_open[side][0]) {
            self.report(Rule::BothEdit, None, Vec::new(), Default::default());
        }
    }

    /// `side` removes a block, and the other keeps it and edits it.
    fn removed_blocks(&mut self, side: usize) {
        let (remover, editor) = (&self.branches[side], &self.branches[1 - side]);
        for (index, &edit) in remover.diff.edits.iter().enumerate() {
            let Edit::RemoveBlock(block, _) = edit else { continue };
            let Some(kept) = editor.diff.matching.block_after(block).filter(|_| self.is_open[side][index])
            else {
                continue;
            };
            let edited: Vec<InstId> =
                self.base.block_insts(block).filter(|&inst| self.edits(1 - side, inst)).collect();
            let mut inserted: [Vec<InstId>; 2] = Default::default();
            inserted[1 - side] = self.open_insertions(1 - side, editor.result.block_insts(kept));
            if !edited.is_empty() || !inserted[1 - side].is_empty() {
                self.is_open[side][index] = false;
                self.report(Rule::RemovedBlock, Some(block), edited, inserted);
            }
        }
    }

    fn double_edits(&mut self) {
        let base = self.base;
        let contested: Vec<InstId> =
            base.insts().filter(|&inst| self.edits(0, inst) && self.edits(1, inst)).collect();
        for run in contested.chunk_by(|a, b| a.0 + 1 == b.0 && base.inst(*a).block == base.inst(*b).block) {
            self.report(Rule::BothEdit, Some(base.inst(run[0]).block), run.to_vec(), Default::default());
        }
    }

    fn double_insertions(&mut self) {
        let [left, right] = self.branches;
        for gap in &left.gaps {
            for other in right.gaps_touching(gap) {
                let inserted = [(0, gap), (1, other)]
                    .map(|(side, gap)| self.open_insertions(side, gap.inserted.iter().copied()));
                if inserted.iter().all(|insts| !insts.is_empty()) {
                    self.report(Rule::BothInsert, gap.block(self.base), Vec::new(), inserted);
                }
            }
        }
    }

    /// `side` inserts between instructions that the other modifies or deletes.
    fn insertions_in_runs(&mut self, side: usize) {
        let base = self.base;
        for gap in &self.branches[side].gaps {
            let Gap { place: branch::Place::Before { first, last }, .. } = *gap else { continue };
            let block = base.inst(last).block;
            if first == base.first_inst(block) {
                continue;
            }
            let around = [InstId(first.0 - 1), last];
            let is_rewritten = |inst: InstId| {
                let fate = self.branches[1 - side].fates[inst.index()];
                fate.deleted.or(fate.modified).is_some_and(|index| self.is_open[1 - side][index as usize])
            };
            let mut inserted: [Vec<InstId>; 2] = Default::default();
            inserted[side] = self.open_insertions(side, gap.inserted.iter().copied());
            if around.into_iter().all(is_rewritten) && !inserted[side].is_empty() {
                self.report(Rule::BothEdit, Some(block), around.to_vec(), inserted);
            }
        }
    }

    /// `side` adds a use of a value or block that the other deletes.
    fn uses_of_deleted(&mut self, side: usize) {
        let (user, deleter) = (&self.branches[side], &self.branches[1 - side]);
        let mut victims: BTreeMap<Operand, (Vec<InstId>, Vec<InstId>)> = BTreeMap::new();
        for (_, &edit) in user.diff.edits.iter().enumerate().filter(|&(index, _)| self.is_open[side][index]) {
            let (old, new) = match edit {
                Edit::Insert(new) => (None, new),
                Edit::Modify { before, after } => (Some(before), after),
                _ => continue,
            };
            let is_victim = |used: &Operand| {
                matches!(used, Operand::Inst(_) | Operand::Block(_))
                    && deleter.diff.matching.operand_after(*used).is_none()
                    && old.is_none_or(|old| !self.base.operands(old).contains(used))
            };
            let mut used = user
                .result
                .operands(new)
                .iter()
                .filter_map(|&operand| user.diff.matching.operand_before(operand));
            if let Some(victim) = used.find(is_victim) {
                let (modified, inserted) = victims.entry(victim).or_default();
                match old {
                    Some(old) => modified.push(old),
                    None => inserted.push(new),
                }
            }
        }
        for (victim, (mut involved, users)) in victims {
            let block = match victim {
                Operand::Inst(inst) => {
                    involved.insert(0, inst);
                    Some(self.base.inst(inst).block)
                }
                Operand::Block(block) => Some(block),
                _ => None,
            };
            let mut inserted: [Vec<InstId>; 2] = Default::default();
            inserted[side] = users;
            self.report(Rule::UseOfDeleted, block, involved, inserted);
        }
    }

    fn edits(&self, side: usize, inst: InstId) -> bool {
        self.branches[side].fates[inst.index()].edits().any(|index| self.is_open[side][index])
    }

    fn open_insertions(&self, side: usize, insts: impl Iterator<Item = InstId>) -> Vec<InstId> {
        insts
            .filter(|inst| {
                self.branches[side].insertions.get(inst).is_some_and(|&index| self.is_open[side][index])
            })
            .collect()
    }

    /// Closes the edits involved, so that no instruction counts twice.
    fn report(&mut self, rule: Rule, block: Option<BlockId>, base: Vec<InstId>, inserted: [Vec<InstId>; 2]) {
        let is_new = |&&inst: &&InstId| self.edits(0, inst) || self.edits(1, inst);
        let size = (base.iter().filter(is_new).count() + inserted[0].len() + inserted[1].len()).max(1);
        for (side, branch) in self.branches.iter().enumerate() {
            let of_base = base.iter().flat_map(|inst| branch.fates[inst.index()].edits());
            let insertions = inserted[side].iter().map(|inst| branch.insertions[inst]);
            of_base.chain(insertions).for_each(|index| self.is_open[side][index] = false);
        }
        self.found.push(Conflict { rule, size, block, base, inserted });
    }
}
