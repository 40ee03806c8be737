//! One step of a candidate.

use passmap_llvm::{Pass, Pipeline};

use crate::Error;

/// About how many single passes a standard pipeline costs.
const PIPELINE_COST: u32 = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MoveId(pub u32);

pub type Sequence = Vec<MoveId>;

/// One step: a pass with its parameters, or a standard pipeline.
#[derive(Clone, Debug)]
pub struct Move {
    /// Without parameters.
    pub name: String,
    pub pipeline: Pipeline,
    pub cost: u32,
}

impl MoveId {
    pub fn at(index: usize) -> Self {
        Self(index as u32)
    }
}

impl Move {
    pub fn is_pipeline(&self) -> bool {
        self.cost > 1
    }

    pub fn of_pass(pass: &Pass) -> Result<Self, Error> {
        Ok(Self { name: pass.bare_name().to_owned(), pipeline: Pipeline::parse(&pass.pipeline)?, cost: 1 })
    }

    pub fn of_pipeline(pipeline: Pipeline) -> Self {
        let name = pipeline.leaves().first().map(|leaf| leaf.pass.name.clone()).unwrap_or_default();
        Self { name, pipeline, cost: PIPELINE_COST }
    }
}
