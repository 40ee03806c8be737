//! Puts the results of the stages into a map.

pub mod metadata;
pub mod traces;
