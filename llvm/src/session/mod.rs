//! Runs many pipelines on one module, sharing the work of their common beginnings.

mod protocol;
mod serve;
mod steps;
mod worker;

use std::sync::Arc;

pub use serve::serve_if_worker;
pub(crate) use worker::Pool;

use self::protocol::{Reply, Request};
use self::worker::Worker;
use crate::opt::into_text;
use crate::{Fault, FaultKind, Opt};

/// Drops every analysis. With this between all steps, it makes no difference whether they run in one
/// pass manager or in several, so a session can resume from any step and still agree with `opt`.
/// `globals-aa` outlives `invalidate<all>`.
pub const BARRIER: &str = ",invalidate<all>,invalidate<globals-aa>,";

/// A module, and a worker that holds it parsed.
///
/// Every call starts from the module as it was given. Steps that a call shares with the one before
/// it are not run again, so order calls by their first steps. Each step gets fresh analyses; for
/// exactly what `opt -passes=` does, give a whole pipeline as one step. Steps that a worker cannot
/// run, such as a plugin's, go through `opt`.
pub struct Session {
    opt: Opt,
    module: Arc<[u8]>,
    worker: Option<Worker>,
    /// The steps that the worker's forks have run, one each after the fork that parsed the module.
    frames: Vec<Frame>,
    /// Set where only `opt` reads this module rightly.
    needs_opt: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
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

struct Frame {
    step: Step,
    /// `None` where nobody looked.
    touched: Option<bool>,
}

impl Session {
    pub(crate) fn new(opt: Opt, module: Arc<[u8]>) -> Self {
        Self { opt, module, worker: None, frames: Vec::new(), needs_opt: false }
    }

    /// The text after a nested pipeline, which may be empty.
    pub fn text(&mut self, pipeline: &str) -> Result<String, Fault> {
        match self.resident(&one_step(pipeline), &Request::Text)? {
            Some((_, bytes)) => Ok(into_text(bytes)),
            None => self.opt.text(&self.module, pipeline),
        }
    }

    /// The bitcode after a nested pipeline. A worker does not write the order of use lists, so the
    /// bytes differ between back ends; [`Opt::bitcode`] keeps it.
    pub fn bitcode(&mut self, pipeline: &str) -> Result<Vec<u8>, Fault> {
        match self.resident(&one_step(pipeline), &Request::Bitcode)? {
            Some((_, bytes)) => Ok(bytes),
            None => self.opt.bitcode(&self.module, pipeline),
        }
    }

    /// The instructions of each definition after a nested pipeline, debug intrinsics apart. `None`
    /// where no worker can run it: then count them in [`Self::text`].
    pub fn sizes(&mut self, pipeline: &str) -> Result<Option<Vec<(String, u64)>>, Fault> {
        Ok(match self.resident(&one_step(pipeline), &Request::Sizes)? {
            Some((Reply::Sizes(sizes), _)) => Some(sizes),
            _ => None,
        })
    }

    /// What the last of `steps` did after the others; `None` if it surely did nothing. Debug info is not watched.
    pub fn changes(&mut self, steps: &[Step]) -> Result<Option<Changes>, Fault> {
        Ok(match self.resident(steps, &Request::Changes)? {
            Some((Reply::Changes { untouched }, bytes)) => {
                Some(Changes { text: into_text(bytes), untouched })
            }
            Some(_) => None,
            None => Some(Changes { text: self.text_by_opt(steps)?, untouched: Vec::new() }),
        })
    }

    /// Drops the analyses between steps, as a worker does. With a plugin's pass there is no worker to agree
    /// with, and they are kept, so that the harm of a false claim to preserve them shows.
    fn text_by_opt(&self, steps: &[Step]) -> Result<String, Fault> {
        let between = if self.needs_plugins(steps) { "," } else { BARRIER };
        self.opt.text(&self.module, &pipelines(steps).collect::<Vec<_>>().join(between))
    }

    fn needs_plugins(&self, steps: &[Step]) -> bool {
        pipelines(steps).any(|pipeline| self.opt.needs_plugins(pipeline))
    }

    /// The answer to `request` after `steps`, or `None` if this is work for `opt`.
    fn resident(&mut self, steps: &[Step], request: &Request) -> Result<Option<(Reply, Vec<u8>)>, Fault> {
        if self.needs_opt || self.needs_plugins(steps) {
            return Ok(None);
        }
        let Some(mut worker) = self.worker.take().or_else(|| self.opt.pool().take()) else {
            return Ok(None);
        };
        let answer = self.ask(&mut worker, steps, request);
        self.frames.truncate(worker.depth().saturating_sub(1));
        let interrupted = answer.as_ref().is_err_and(|fault| fault.kind == FaultKind::Interrupted);
        if interrupted || worker.is_lost() {
            // Something outside killed it. The next call gets a new worker, and this one gets `opt`.
            self.frames.clear();
            return Ok(None);
        }
        self.worker = Some(worker);
        answer
    }

    fn ask(
        &mut self,
        worker: &mut Worker,
        steps: &[Step],
        request: &Request,
    ) -> Result<Option<(Reply, Vec<u8>)>, Fault> {
        if worker.depth() == 0 {
            worker.fork()?;
            if worker.ask(&Request::Load, &self.module).is_err() {
                self.needs_opt = true;
                return Ok(None);
            }
        }
        let watch = matches!(request, Request::Changes);
        let reusable =
            |(frame, step): &(&Frame, &Step)| frame.step == **step && frame.touched.is_some() == watch;
        let shared = self.frames.iter().zip(steps).take_while(reusable).count();
        // A fork whose pass did nothing is as good as a new one, and most passes do nothing.
        let mut spare = watch
            && shared < steps.len()
            && self.frames.get(shared).is_some_and(|f| f.touched == Some(false));
        self.frames.truncate(shared);
        worker.unwind_to(1 + shared + usize::from(spare))?;
        for step in &steps[shared..] {
            if !std::mem::take(&mut spare) {
                worker.fork()?;
            }
            let run = match step {
                Step::Run(pipeline) => Request::Run { pipeline: pipeline.clone(), watch },
                Step::Focus(functions) => Request::Focus(functions.clone()),
            };
            let (Reply::Ran { touched, nanoseconds }, _) = worker.ask(&run, &[])? else {
                return Err(Fault::interrupted("a worker answered out of turn"));
            };
            self.opt.add_time_in_passes(nanoseconds);
            self.frames.push(Frame { step: step.clone(), touched: watch.then_some(touched) });
        }
        if watch && self.frames.last().is_none_or(|frame| frame.touched == Some(false)) {
            return Ok(Some((Reply::Done, Vec::new())));
        }
        worker.ask(request, &[]).map(Some)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Some(worker) = self.worker.take() {
            self.opt.pool().give_back(worker);
        }
    }
}

fn one_step(pipeline: &str) -> Vec<Step> {
    (!pipeline.is_empty()).then(|| Step::Run(pipeline.to_owned())).into_iter().collect()
}

fn pipelines(steps: &[Step]) -> impl Iterator<Item = &str> {
    steps.iter().filter_map(|step| match step {
        Step::Run(pipeline) => Some(pipeline.as_str()),
        Step::Focus(_) => None,
    })
}
