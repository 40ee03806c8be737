//! The ways to run passes on a module. [`crate::Session`] chooses one for each call, so that no other code
//! asks which it has.

mod plain;
mod resident;

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::time::Duration;

pub(crate) use plain::PlainOpt;
pub(crate) use resident::Resident;

use crate::Fault;

/// Drops every analysis. With this between all steps, it makes no difference whether they run in one
/// pass manager or in several, so a session can resume from any step and still agree with `opt`.
/// `globals-aa` outlives `invalidate<all>`.
pub const BARRIER: &str = ",invalidate<all>,invalidate<globals-aa>,";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SessionStep {
    /// A nested pipeline.
    Run(String),
    /// Only these functions matter from here on, and only function and loop passes follow. Others may
    /// be skipped, and what is reported of them means nothing.
    Focus(Vec<String>),
}

/// The module after a step that may have changed it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Changes {
    pub text: String,
    /// Definitions that are as before the step, and that `text` only declares.
    pub untouched: Vec<String>,
}

/// The IR instructions of each definition, debug intrinsics apart.
pub type Sizes = Vec<(String, u64)>;

/// Runs steps on one module. Every call starts from the module as it was given, and every runner gives the
/// same IR. An answer of `None` means that this runner cannot serve the call, and another should.
pub(crate) trait Runner: Send + Sync + UnwindSafe + RefUnwindSafe {
    fn text(&mut self, steps: &[SessionStep]) -> Answer<String>;

    fn bitcode(&mut self, steps: &[SessionStep]) -> Answer<Vec<u8>>;

    fn sizes(&mut self, steps: &[SessionStep]) -> Answer<Sizes>;

    /// What the last step did; the inner `None` if it surely did nothing.
    fn changes(&mut self, steps: &[SessionStep]) -> Answer<Option<Changes>>;

    /// The text, and the time of the passes without that of reading and printing.
    fn timed_text(&mut self, steps: &[SessionStep]) -> Answer<(String, Duration)>;
}

pub(crate) type Answer<T> = Result<Option<T>, Fault>;

fn pipelines(steps: &[SessionStep]) -> impl Iterator<Item = &str> {
    steps.iter().filter_map(|step| match step {
        SessionStep::Run(pipeline) => Some(pipeline.as_str()),
        SessionStep::Focus(_) => None,
    })
}
