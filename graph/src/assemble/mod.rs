//! Puts the results of the stages into a map.

mod evidence;
pub mod metadata;
mod pairs;
pub mod traces;
mod worth;

pub use evidence::{Evidence, ModuleEvidence, ShardError};
pub use worth::{MixedCounters, add_worth};
