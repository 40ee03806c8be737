//! The identity of one step of one pipeline.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Counts the passes of a pipeline from 0, in the order of its text, once aliases such as `default<O3>` are
/// spelt out. Adaptors have none. `passmap trace` prints these numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Position(usize);

impl Position {
    pub fn new(index: usize) -> Self {
        Self(index)
    }

    /// Its place in [`crate::Pipeline::leaves`].
    pub fn index(self) -> usize {
        self.0
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
