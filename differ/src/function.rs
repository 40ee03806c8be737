//! The edits between two functions.

use passmap_ir::{BlockId, Function, InstId};

use crate::matcher::{self, Alignment};
use crate::matching::{Matching, Precision, Run};

/// Compares two functions, or two symbols of any other kind, from any two modules.
///
/// Private globals and distinct nodes are compared by content. Only [`diff`](crate::diff), which sees whole
/// modules, can charge a changed initialiser to the global instead of its users, or tell which nodes a
/// function shares with others.
pub fn diff_functions(before: &Function, after: &Function) -> FunctionDiff {
    FunctionDiff::new(before, after, matcher::align(before, after))
}

/// As [`diff_functions`], starting from LLVM's [record](passmap_ir::Record) if both have one. Passes in one run must
/// then have made `after` of `before`.
pub fn diff_recorded_functions(before: &Function, after: &Function) -> FunctionDiff {
    FunctionDiff::new(before, after, matcher::align_recorded(before, after))
}

/// A matching and the edits that it implies. It does not hold the functions.
#[derive(Clone, Debug)]
pub struct FunctionDiff {
    pub matching: Matching,
    /// The header's; then removals in the order of the first function; then the rest in that of the second.
    pub edits: Vec<Edit>,
    pub precision: Precision,
}

/// Ids in `Delete`, `RemoveBlock` and `before` are the first function's. All others are the second's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    /// The header or, for a global, the initialiser.
    Header,
    /// With a run, the block was split off another. Its new instructions are edits of their own.
    AddBlock(BlockId, Option<Run>),
    /// With a run, the block was merged into another. Its deleted instructions are edits of their own.
    RemoveBlock(BlockId, Option<Run>),
    Insert(InstId),
    Delete(InstId),
    Modify {
        before: InstId,
        after: InstId,
    },
    Move {
        before: InstId,
        after: InstId,
    },
}

impl Edit {
    /// The name that the edit has in JSON.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Header => "header",
            Self::AddBlock(..) => "add_block",
            Self::RemoveBlock(..) => "remove_block",
            Self::Insert(_) => "insert",
            Self::Delete(_) => "delete",
            Self::Modify { .. } => "modify",
            Self::Move { .. } => "move",
        }
    }
}

impl FunctionDiff {
    pub fn distance(&self) -> usize {
        self.edits.len()
    }

    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }

    pub(crate) fn new(before: &Function, after: &Function, alignment: Alignment) -> Self {
        let Alignment { matching, moved, splits, merges, precision } = alignment;
        let mut edits = Vec::new();
        let has_same_header = before.header_shape() == after.header_shape()
            && matching.same_operands(before.header_operands(), after.header_operands());
        if !has_same_header {
            edits.push(Edit::Header);
        }
        for block in before.blocks() {
            if matching.block_after(block).is_none() {
                edits.push(Edit::RemoveBlock(block, merges.get(&block).copied()));
            }
            let deleted = before.block_insts(block).filter(|&inst| matching.inst_after(inst).is_none());
            edits.extend(deleted.map(Edit::Delete));
        }
        for block in after.blocks() {
            if matching.block_before(block).is_none() {
                edits.push(Edit::AddBlock(block, splits.get(&block).copied()));
            }
            for new in after.block_insts(block) {
                let Some(old) = matching.inst_before(new) else {
                    edits.push(Edit::Insert(new));
                    continue;
                };
                if moved[old.index()] {
                    edits.push(Edit::Move { before: old, after: new });
                }
                if !matching.same_inst(before, old, after, new) {
                    edits.push(Edit::Modify { before: old, after: new });
                }
            }
        }
        edits.shrink_to_fit();
        Self { matching, edits, precision }
    }

    /// What happened to each instruction of the first function.
    pub(crate) fn fates(&self, before: &Function) -> Vec<Fate> {
        let mut fates = vec![Fate::default(); before.instruction_count()];
        for (&edit, index) in self.edits.iter().zip(0..) {
            match edit {
                Edit::Delete(inst) => fates[inst.index()].deleted = Some(index),
                Edit::Modify { before, .. } => fates[before.index()].modified = Some(index),
                Edit::Move { before, .. } => fates[before.index()].moved = Some(index),
                _ => {}
            }
        }
        fates
    }
}

/// The indices of the edits of one instruction.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fate {
    pub deleted: Option<u32>,
    pub modified: Option<u32>,
    pub moved: Option<u32>,
}

impl Fate {
    pub fn stays(self) -> bool {
        self.deleted.is_none() && self.moved.is_none()
    }

    pub fn edits(self) -> impl Iterator<Item = usize> {
        [self.deleted, self.modified, self.moved].into_iter().flatten().map(|index| index as usize)
    }
}
