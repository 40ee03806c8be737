//! LLVM's own record of which block or instruction is which.

use crate::hash::mix;
use crate::ids::{BlockId, InstId};

/// The tags of one function. They compare only with those of its own earlier and later versions.
pub struct Record {
    blocks: Vec<Tag>,
    insts: Vec<Tag>,
    digest: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tag {
    /// It stays for as long as the value lives, wherever it moves and whatever changes in it.
    pub own: u32,
    /// The value whose uses this one took over when it was new.
    pub replaced: Option<u32>,
}

impl Record {
    pub(crate) fn new(blocks: Vec<Tag>, insts: Vec<Tag>) -> Self {
        let word = |tag: &Tag| u64::from(tag.own) << 32 | u64::from(tag.replaced.unwrap_or(0));
        Self { digest: blocks.iter().chain(&insts).map(word).fold(0, mix), blocks, insts }
    }

    pub fn block(&self, block: BlockId) -> Tag {
        self.blocks[block.index()]
    }

    pub fn inst(&self, inst: InstId) -> Tag {
        self.insts[inst.index()]
    }

    /// Equal for equivalent functions whose parts have the same tags.
    pub fn digest(&self) -> u64 {
        self.digest
    }
}
