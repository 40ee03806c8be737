//! Keeps two threads from computing one result at once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::Digest;

#[derive(Default)]
pub struct Turns(Mutex<HashMap<Digest, Arc<Mutex<()>>>>);

impl Turns {
    /// Runs `work` once no other thread runs any for `key`. It must not wait for a thread pool, which could hand
    /// this thread more work for that key.
    pub fn take<T>(&self, key: Digest, work: impl FnOnce() -> T) -> T {
        let underway = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let turn = underway().entry(key).or_default().clone();
        let _turn = turn.lock().unwrap_or_else(PoisonError::into_inner);
        let result = work();
        underway().remove(&key);
        result
    }
}
