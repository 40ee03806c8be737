//! How long stages tell the user where they are.

/// Receives a stage's progress, from any thread.
pub trait Progress: Sync {
    /// Begins a stage of `total` units, ending the one before. Units should cost about equal time.
    fn stage(&self, name: &str, total: u64);
    fn advance(&self, units: u64);
    fn warn(&self, message: &str);

    /// Tells the user something that is neither a result nor a warning.
    fn note(&self, _message: &str) {}

    /// Ends the current stage.
    fn finish(&self) {}
}

/// Shows nothing.
pub struct Silent;

impl Progress for Silent {
    fn stage(&self, _name: &str, _total: u64) {}
    fn advance(&self, _units: u64) {}
    fn warn(&self, _message: &str) {}
}
