//! What version 0.1.0 made public, by its old names.

pub mod in_pairs {
    pub use crate::pairs::PairWitness as Witness;
}

pub mod in_trace {
    pub use crate::trace::{DivergencePoint as Parting, PassRun as Step, StepWitness as Witness};
}
