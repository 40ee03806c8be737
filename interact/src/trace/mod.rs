//! What each step of a pipeline did to each function, and where two runs diverge.
//!
//! A pipeline cannot be run a pass at a time: the inliner interleaves its passes over the call graph,
//! and analyses outlive passes. So it runs whole, while the probe (`probed`) or else `opt`'s log (`log`) reports
//! each change. `record` keeps each snapshot of each function, and `history` turns snapshots into steps.

mod contrast;
mod culprit;
mod diverge;
mod globals;
mod history;
mod log;
mod minimize;
mod outline;
pub(crate) mod plan;
mod probed;
mod record;
mod steps;
mod undo;
mod witness;
mod words;

use passmap_llvm::{FaultKind, Opt};

pub use contrast::{Contrast, contrast, contrast_edited};
pub use culprit::{FailingStep, failing_step};
pub(crate) use diverge::{DELETION, LastDivergence, last_divergences};
pub use diverge::{Divergence, DivergencePoint, divergences};
pub use minimize::{Minimized, minimize, minimize_failure};
pub use outline::{FunctionOutline, Mark, Outline, State, outline};
pub(crate) use outline::{Total, Totals, outline_of};
pub use steps::{Failure, FunctionTotal, Options, PassRun, PassTotal, Trace, Undoing, trace};
pub use witness::{StepWitness, witness};

#[doc(hidden)]
pub use crate::released::in_trace::*;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Llvm(#[from] passmap_llvm::Error),
    #[error("could not run LLVM or keep its log in a temporary file: {0}")]
    Io(#[from] std::io::Error),
    #[error("{message}")]
    Failed { kind: FaultKind, message: String },
    #[error("LLVM printed IR that passmap cannot read: {0}")]
    Unreadable(passmap_ir::ParseError),
    #[error(
        "{functions} functions in {instructions} instructions are too many to trace without the probe; \
         `passmap doctor` says what that lacks, and `passmap trace --function NAME` traces one"
    )]
    TooLarge { functions: u64, instructions: u64 },
    #[error("the module defines no function `{name}`{}", .nearest.as_ref().map(|name| format!("; did you mean `{name}`?")).unwrap_or_default())]
    UnknownFunction { name: String, nearest: Option<String> },
    #[error("the pipeline deletes `{0}`, so there is no output to keep; name one of its callers")]
    Deleted(String),
}

impl From<passmap_llvm::Fault> for Error {
    fn from(fault: passmap_llvm::Fault) -> Self {
        Self::Failed { kind: fault.kind, message: fault.message }
    }
}

/// The size of a module, which decides what a trace of it costs.
struct Extent {
    functions: Vec<String>,
    instructions: u64,
}

impl Extent {
    fn of(opt: &Opt, module: &[u8]) -> Result<Self, Error> {
        let sizes = opt.session(module).function_sizes(&[])?;
        let (functions, sizes): (_, Vec<u64>) = sizes.into_iter().unzip();
        Ok(Self { functions, instructions: sizes.iter().sum() })
    }

    /// A name may also be spelt as in the IR, or be demangled.
    fn plain_names(&self, given: &[String]) -> Vec<String> {
        given
            .iter()
            .flat_map(|name| passmap_ir::names_meant(name, self.functions.iter().map(String::as_str)))
            .collect()
    }
}

fn parse(text: impl Into<String>) -> Result<passmap_ir::Module, Error> {
    passmap_ir::parse_recorded(text).map_err(Error::Unreadable)
}

/// Whether it is what a symbol without a name goes by.
fn is_number(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_digit())
}

fn stop_message(stop: &record::Stop) -> String {
    let Some(run) = &stop.during else { return format!("the pipeline failed: {}", stop.fault) };
    let subject = run.functions.first().map(|function| format!(" on `{function}`")).unwrap_or_default();
    format!("`{}` failed{subject}: {}", run.place.pass, stop.fault)
}
