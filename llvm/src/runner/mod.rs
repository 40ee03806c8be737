//! The ways to run passes on a module. [`crate::Session`] chooses one for each call, so that no other code
//! asks which it has.

mod plain;
mod probed;

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::time::Duration;

pub(crate) use plain::PlainOpt;
pub(crate) use probed::Probed;

use crate::events::{Watch, WatchEnd};
use crate::follow::Run;
pub(crate) use crate::probe::protocol::Form;
use crate::{EditedPipeline, Fault, PassEvent};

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

/// Which analyses a step starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Analyses {
    Fresh,
    /// Those that the step before it left, as in one `opt -passes=`.
    Kept,
}

/// The module after a step that may have changed it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Changes {
    pub text: String,
    /// Definitions that are as before the step, and that `text` need not define.
    pub untouched: Vec<String>,
}

/// The IR instructions of each definition, debug intrinsics apart.
pub type Sizes = Vec<(String, u64)>;

/// One pipeline of a call.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stage<'a> {
    pub pipeline: &'a str,
    pub focus: Option<&'a [String]>,
    /// What the next stage starts with.
    pub leaves: Analyses,
}

/// Runs stages on one module. Every call starts from the module as it was given, and every runner gives the
/// same IR. An answer of `None` means that this runner cannot serve the call, and another should.
pub(crate) trait Runner: Send + Sync + UnwindSafe + RefUnwindSafe {
    fn print(&mut self, stages: &[Stage], form: Form) -> Answer<Vec<u8>>;

    fn sizes(&mut self, stages: &[Stage]) -> Answer<Sizes>;

    /// The definitions that the last stage touched; the inner `None` if it surely did nothing.
    fn changes(&mut self, stages: &[Stage]) -> Answer<Option<Changes>>;

    /// The text, and the time of the passes without that of reading and printing.
    fn timed_text(&mut self, pipeline: &EditedPipeline) -> Answer<(String, Duration)>;

    fn watch(&mut self, watch: &Watch, visit: &mut dyn FnMut(PassEvent)) -> Answer<WatchEnd>;

    /// `steer` is called again, from the start, if the machine killed the run.
    fn follow(&mut self, pipeline: &EditedPipeline, steer: Steer) -> Answer<()>;

    /// Each function that `pass` changes, with the name of each analysis of it that the pass leaves stale.
    fn stale_analyses(&mut self, set_up: &[Stage], pass: &str) -> Answer<Vec<(String, String)>>;
}

pub(crate) type Steer<'a> = &'a mut dyn FnMut(&mut Run) -> Result<(), Fault>;

pub(crate) type Answer<T> = Result<Option<T>, Fault>;

impl<'a> Stage<'a> {
    pub fn all_of(steps: &'a [SessionStep], leaves: Analyses) -> Vec<Self> {
        let mut focus = None;
        let stage = |step: &'a SessionStep| match step {
            SessionStep::Run(pipeline) => Some(Self { pipeline, focus, leaves }),
            SessionStep::Focus(functions) => focus.replace(functions.as_slice()).and(None),
        };
        steps.iter().filter_map(stage).collect()
    }

    /// No stage if the pipeline is empty.
    pub fn whole(pipeline: &'a str) -> Vec<Self> {
        Vec::from_iter((!pipeline.is_empty()).then_some(Self {
            pipeline,
            focus: None,
            leaves: Analyses::Fresh,
        }))
    }
}
