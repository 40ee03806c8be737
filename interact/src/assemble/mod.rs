//! Puts the results of the stages into a map.

mod audited;
mod evidence;
pub mod metadata;
mod pairs;
mod shard;
mod steps;
pub mod traces;
mod worth;

pub use audited::AuditedEvidence;
pub use evidence::{Evidence, ModuleEvidence};
pub use shard::{ShardError, check_shards};
pub use worth::{MixedCounters, add_worth};
