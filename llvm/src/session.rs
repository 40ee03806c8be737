//! Runs many pipelines on one module, by the fastest runner that can serve each call.

use std::sync::Arc;
use std::time::Duration;

use crate::runner::{Answer, Changes, PlainOpt, Resident, Runner, SessionStep, Sizes};
use crate::{Fault, Opt};

/// A module on which passes can be run.
///
/// Every call starts from the module as it was given. Steps that a call shares with the one before
/// it may not be run again, so order calls by their first steps. Each step gets fresh analyses; for
/// exactly what `opt -passes=` does, give a whole pipeline as one step.
pub struct Session {
    /// The fastest first.
    runners: [Box<dyn Runner>; 2],
}

impl Opt {
    /// A session on `module`, which is bitcode or text.
    pub fn session(&self, module: impl Into<Arc<[u8]>>) -> Session {
        let module = module.into();
        let resident = Resident::new(self.clone(), Arc::clone(&module));
        Session { runners: [Box::new(resident), Box::new(PlainOpt { opt: self.clone(), module })] }
    }
}

impl Session {
    /// The text after a nested pipeline, which may be empty.
    pub fn text(&mut self, pipeline: &str) -> Result<String, Fault> {
        self.text_after(&one_step(pipeline))
    }

    pub fn text_after(&mut self, steps: &[SessionStep]) -> Result<String, Fault> {
        self.ask(|runner| runner.text(steps))
    }

    /// As [`Self::text`], with the time of the passes alone.
    pub fn timed_text(&mut self, pipeline: &str) -> Result<(String, Duration), Fault> {
        self.ask(|runner| runner.timed_text(&one_step(pipeline)))
    }

    /// The bitcode after a nested pipeline. It may lack the order of use lists, which [`Opt::bitcode`] keeps.
    pub fn bitcode(&mut self, pipeline: &str) -> Result<Vec<u8>, Fault> {
        self.ask(|runner| runner.bitcode(&one_step(pipeline)))
    }

    pub fn function_sizes(&mut self, steps: &[SessionStep]) -> Result<Sizes, Fault> {
        self.ask(|runner| runner.sizes(steps))
    }

    /// What the last of `steps` did after the others; `None` if it surely did nothing. Debug info is not watched.
    pub fn changes(&mut self, steps: &[SessionStep]) -> Result<Option<Changes>, Fault> {
        self.ask(|runner| runner.changes(steps))
    }

    fn ask<T>(&mut self, question: impl Fn(&mut dyn Runner) -> Answer<T>) -> Result<T, Fault> {
        let answer = self.runners.iter_mut().find_map(|runner| question(runner.as_mut()).transpose());
        answer.unwrap_or_else(|| Err(Fault::interrupted("no runner took the call")))
    }
}

pub(crate) fn one_step(pipeline: &str) -> Vec<SessionStep> {
    (!pipeline.is_empty()).then(|| SessionStep::Run(pipeline.to_owned())).into_iter().collect()
}
