//! Records each time that passmap takes a slower or less exact path than it would like.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

static TAKEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Logs a warning, unless this process has logged the same one. `message` names the cause and the cure.
pub fn report(message: &str) {
    let mut taken = TAKEN.lock().unwrap_or_else(PoisonError::into_inner);
    if !taken.contains(message) {
        taken.insert(message.to_owned());
        tracing::warn!("{message}");
    }
}

/// The messages so far, for saving with the results.
pub fn taken() -> BTreeSet<String> {
    TAKEN.lock().unwrap_or_else(PoisonError::into_inner).clone()
}
