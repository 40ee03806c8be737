//! Runs many pipelines on one module, by the fastest runner that can serve each call.

use std::sync::Arc;
use std::time::Duration;

use crate::events::{Watch, WatchEnd};
use crate::follow::Run;
use crate::opt::into_text;
use crate::runner::{Analyses, Answer, Changes, Form, PlainOpt, Probed, Runner, SessionStep, Sizes, Stage};
use crate::{EditedPipeline, Fault, Opt, PassEvent};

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
        let probed = Probed::new(self.clone(), Arc::clone(&module));
        Session { runners: [Box::new(probed), Box::new(PlainOpt { opt: self.clone(), module })] }
    }
}

impl Session {
    /// The text after a nested pipeline, which may be empty.
    pub fn text(&mut self, pipeline: &str) -> Result<String, Fault> {
        self.print(&Stage::whole(pipeline), Form::Text).map(into_text)
    }

    pub fn text_after(&mut self, steps: &[SessionStep]) -> Result<String, Fault> {
        self.print(&Stage::all_of(steps, Analyses::Fresh), Form::Text).map(into_text)
    }

    /// As [`Self::text`], with the order of use lists: passes do to it just what they do to the bitcode.
    pub fn exact_text(&mut self, pipeline: &str) -> Result<String, Fault> {
        self.print(&Stage::whole(pipeline), Form::ExactText).map(into_text)
    }

    /// The text for `passmap_ir::parse_recorded`. Where the runner keeps a record, a block or an instruction
    /// has one tag after these steps and after any that they begin with.
    pub fn recorded_text(&mut self, steps: &[SessionStep], analyses: Analyses) -> Result<String, Fault> {
        self.print(&Stage::all_of(steps, analyses), Form::RecordedText).map(into_text)
    }

    /// As [`Self::text`], with the time of the passes alone.
    pub fn timed_text(&mut self, pipeline: &str) -> Result<(String, Duration), Fault> {
        self.edited_text(&EditedPipeline::as_written(pipeline))
    }

    /// As [`Self::timed_text`].
    pub fn edited_text(&mut self, pipeline: &EditedPipeline) -> Result<(String, Duration), Fault> {
        self.insist(|runner| runner.timed_text(pipeline))
    }

    /// The bitcode after a nested pipeline, with the order of use lists.
    pub fn bitcode(&mut self, pipeline: &str) -> Result<Vec<u8>, Fault> {
        self.print(&Stage::whole(pipeline), Form::Bitcode)
    }

    pub fn function_sizes(&mut self, steps: &[SessionStep]) -> Result<Sizes, Fault> {
        self.insist(|runner| runner.sizes(&Stage::all_of(steps, Analyses::Fresh)))
    }

    /// What the last of `steps` did after the others; `None` if it surely did nothing. Debug info is not watched.
    pub fn changes(&mut self, steps: &[SessionStep]) -> Result<Option<Changes>, Fault> {
        let whole =
            self.changed_functions(steps)?.map(|_| self.recorded_text(steps, Analyses::Fresh)).transpose()?;
        Ok(whole.map(|text| Changes {
            text: passmap_ir::without_record(&text).to_owned(),
            untouched: Vec::new(),
        }))
    }

    /// As [`Self::changes`], but the text may have only the definitions that were touched, and the private
    /// symbols that they use. It is recorded as that of [`Self::recorded_text`] is.
    pub fn changed_functions(&mut self, steps: &[SessionStep]) -> Result<Option<Changes>, Fault> {
        self.insist(|runner| runner.changes(&Stage::all_of(steps, Analyses::Fresh)))
    }

    /// Runs a pipeline, and hands its events to `visit`. `None`, before any event, where no runner can watch
    /// from inside; [`crate::events::PassEvents`] then reads what `opt`'s log tells.
    pub fn watch(
        &mut self,
        watch: &Watch,
        visit: &mut dyn FnMut(PassEvent),
    ) -> Result<Option<WatchEnd>, Fault> {
        self.ask(|runner| runner.watch(watch, visit))
    }

    /// Hands `steer` a run of the pipeline, again if the machine kills the first. `None` without the probe.
    pub fn follow<T>(
        &mut self,
        pipeline: &EditedPipeline,
        mut steer: impl FnMut(&mut Run) -> Result<T, Fault>,
    ) -> Result<Option<T>, Fault> {
        let mut result = None;
        self.ask(|runner| runner.follow(pipeline, &mut |run| steer(run).map(|it| result = Some(it))))?;
        Ok(result)
    }

    pub(crate) fn stale_analyses(&mut self, set_up: &str, pass: &str) -> Answer<Vec<(String, String)>> {
        self.ask(|runner| runner.stale_analyses(&Stage::whole(set_up), pass))
    }

    fn print(&mut self, stages: &[Stage], form: Form) -> Result<Vec<u8>, Fault> {
        self.insist(|runner| runner.print(stages, form))
    }

    fn insist<T>(&mut self, question: impl FnMut(&mut dyn Runner) -> Answer<T>) -> Result<T, Fault> {
        self.ask(question)?.ok_or_else(|| Fault::interrupted("no runner took the call"))
    }

    fn ask<T>(&mut self, mut question: impl FnMut(&mut dyn Runner) -> Answer<T>) -> Answer<T> {
        self.runners.iter_mut().find_map(|runner| question(runner.as_mut()).transpose()).transpose()
    }
}
