//! Keeps the module parsed in a worker, and does not run again the steps that a call shares with the last.

use std::sync::Arc;
use std::time::{Duration, Instant};

use passmap_support::fallback;

use super::{Answer, Changes, Runner, SessionStep, Sizes, pipelines};
use crate::opt::into_text;
use crate::worker::{Reply, Request, Worker};
use crate::{Backend, Fault, FaultKind, Opt};

pub struct Resident {
    opt: Opt,
    module: Arc<[u8]>,
    worker: Option<Worker>,
    /// The steps that the worker's forks have run, one each after the fork that parsed the module.
    frames: Vec<Frame>,
    /// Set where only `opt` reads this module rightly.
    needs_opt: bool,
}

struct Frame {
    step: SessionStep,
    /// `None` where nobody looked.
    touched: Option<bool>,
}

impl Runner for Resident {
    fn text(&mut self, steps: &[SessionStep]) -> Answer<String> {
        Ok(self.answer(steps, &Request::Text)?.map(|(_, bytes)| into_text(bytes)))
    }

    fn bitcode(&mut self, steps: &[SessionStep]) -> Answer<Vec<u8>> {
        Ok(self.answer(steps, &Request::Bitcode)?.map(|(_, bytes)| bytes))
    }

    fn sizes(&mut self, steps: &[SessionStep]) -> Answer<Sizes> {
        Ok(match self.answer(steps, &Request::Sizes)? {
            Some((Reply::Sizes(sizes), _)) => Some(sizes),
            _ => None,
        })
    }

    fn changes(&mut self, steps: &[SessionStep]) -> Answer<Option<Changes>> {
        Ok(self.answer(steps, &Request::Changes)?.map(|answer| match answer {
            (Reply::Changes { untouched }, bytes) => Some(Changes { text: into_text(bytes), untouched }),
            _ => None,
        }))
    }

    fn timed_text(&mut self, steps: &[SessionStep]) -> Answer<(String, Duration)> {
        self.sizes(&[])?;
        let start = Instant::now();
        let time = self.sizes(steps)?.map(|_| start.elapsed());
        Ok(self.text(steps)?.zip(time))
    }
}

impl Resident {
    pub fn new(opt: Opt, module: Arc<[u8]>) -> Self {
        Self { opt, module, worker: None, frames: Vec::new(), needs_opt: false }
    }

    fn answer(&mut self, steps: &[SessionStep], request: &Request) -> Answer<(Reply, Vec<u8>)> {
        if self.needs_opt || self.opt.settings().backend == Backend::Opt {
            return Ok(None);
        }
        if pipelines(steps).any(|pipeline| self.opt.needs_plugins(pipeline)) {
            fallback::report("each run of a plugin's pass starts `opt`, which is several times slower");
            return Ok(None);
        }
        let Some(mut worker) = self.worker.take().or_else(|| self.opt.pool().take()) else {
            return Ok(None);
        };
        let answer = self.ask(&mut worker, steps, request);
        self.frames.truncate(worker.depth().saturating_sub(1));
        let interrupted = answer.as_ref().is_err_and(|fault| fault.kind == FaultKind::Interrupted);
        if interrupted || worker.is_lost() {
            tracing::debug!("a worker was killed from outside; `opt` serves this call");
            self.frames.clear();
            return Ok(None);
        }
        self.worker = Some(worker);
        answer
    }

    fn ask(
        &mut self,
        worker: &mut Worker,
        steps: &[SessionStep],
        request: &Request,
    ) -> Answer<(Reply, Vec<u8>)> {
        if worker.depth() == 0 {
            worker.fork()?;
            if worker.ask(&Request::Load, &self.module).is_err() {
                fallback::report(
                    "a worker cannot read one of the modules, so each run on it starts `opt`, which is several times slower",
                );
                self.needs_opt = true;
                return Ok(None);
            }
        }
        let watch = matches!(request, Request::Changes);
        let reusable =
            |(frame, step): &(&Frame, &SessionStep)| frame.step == **step && frame.touched.is_some() == watch;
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
                SessionStep::Run(pipeline) => Request::Run { pipeline: pipeline.clone(), watch },
                SessionStep::Focus(functions) => Request::Focus(functions.clone()),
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

impl Drop for Resident {
    fn drop(&mut self) {
        if let Some(worker) = self.worker.take() {
            self.opt.pool().give_back(worker);
        }
    }
}
