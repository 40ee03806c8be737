//! Keeps the module in the probe, and does not run again the stages that a call shares with the last.

use std::sync::Arc;
use std::time::Duration;

use passmap_support::fallback;

use super::{Analyses, Answer, Changes, Form, Runner, Sizes, Stage, Steer};
use crate::events::{Watch, WatchEnd};
use crate::follow::Run;
use crate::opt::into_text;
use crate::probe::Worker;
use crate::probe::protocol::{Plan, Reply, Request};
use crate::{EditedPipeline, Fault, FaultKind, Opt, PassEvent};

pub struct Probed {
    opt: Opt,
    module: Arc<[u8]>,
    worker: Option<Worker>,
    /// What the worker's forks have run, one each after the fork that read the module.
    frames: Vec<Frame>,
    /// Whether the fork that read the module has noted it as it was.
    is_tracking: bool,
}

struct Frame {
    /// `None` for a fork that ran several stages, which no later call can start from.
    stage: Option<(String, Option<Vec<String>>, Analyses)>,
    is_tracked: bool,
    was_reported: bool,
    /// It neither made nor claimed a change, so its fork is as good as a new one. Most passes do nothing.
    is_spare: bool,
}

/// How closely the stages of a call are followed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
enum Tracking {
    Off,
    /// A fork for each stage.
    Audit,
    /// With one fork for all the stages that are still to run.
    Once,
    /// The last stage always runs, and reports what it touched.
    Report,
}

impl Runner for Probed {
    fn print(&mut self, stages: &[Stage], form: Form) -> Answer<Vec<u8>> {
        let tracking = if form == Form::RecordedText { Tracking::Once } else { Tracking::Off };
        self.with_worker(|this, worker| {
            this.reach(worker, stages, tracking)?;
            Ok(Some(worker.ask(&Request::Print(form))?.1))
        })
    }

    fn sizes(&mut self, stages: &[Stage]) -> Answer<Sizes> {
        self.with_worker(|this, worker| {
            this.reach(worker, stages, Tracking::Off)?;
            let (Reply::Sizes(sizes), _) = worker.ask(&Request::Sizes)? else {
                return Err(Fault::out_of_turn());
            };
            Ok(Some(sizes.into_iter().map(|(name, size)| (name.into(), size)).collect()))
        })
    }

    fn changes(&mut self, stages: &[Stage]) -> Answer<Option<Changes>> {
        self.with_worker(|this, worker| this.reach(worker, stages, Tracking::Report).map(Some))
    }

    fn timed_text(&mut self, pipeline: &EditedPipeline) -> Answer<(String, Duration)> {
        self.run_plan(pipeline.plan(), |worker, plan| {
            let run =
                Request::Run { tracks: false, reports: false, keeps_analyses: false, focus: None, plan };
            let microseconds = match worker.ask(&run)?.0 {
                Reply::Ran { microseconds, .. } => microseconds,
                Reply::Declined { triple } => return Ok(Err(triple.into())),
                _ => return Err(Fault::out_of_turn()),
            };
            let (_, text) = worker.ask(&Request::Print(Form::Text))?;
            Ok(Ok((into_text(text), Duration::from_micros(microseconds))))
        })
    }

    fn watch(&mut self, watch: &Watch, visit: &mut dyn FnMut(PassEvent)) -> Answer<WatchEnd> {
        let unedited = Plan { text: watch.pipeline.to_owned(), length: watch.length, ..Plan::default() };
        let plan = watch.edited.map_or(&unedited, EditedPipeline::plan);
        let Watch { analyses, strips_debug_info, functions, .. } = *watch;
        self.run_plan(plan, |worker, plan| {
            let request = Request::Watch { analyses, strips_debug_info, functions, plan };
            let mut answer = worker.ask_patiently(&request, Watch::TIME_FACTOR);
            loop {
                match answer {
                    Ok((Reply::Declined { triple }, _)) => return Ok(Err(triple.into())),
                    Ok((Reply::Watched { had_debug_info }, _)) => {
                        return Ok(Ok(WatchEnd::Finished { had_debug_info }));
                    }
                    Ok((event, ir)) => PassEvent::of_reply(event, ir).into_iter().for_each(&mut *visit),
                    // Events have been seen, so no other runner can take over.
                    Err(fault) => return Ok(Ok(WatchEnd::Failed(fault))),
                }
                answer = worker.receive();
            }
        })
    }

    fn follow(&mut self, pipeline: &EditedPipeline, steer: Steer) -> Answer<()> {
        self.run_plan(pipeline.plan(), |worker, plan| match worker.ask(&Request::Follow(plan))?.0 {
            Reply::Declined { triple } => Ok(Err(triple.into())),
            _ => steer(&mut Run { worker, authors: pipeline.authors() }).map(Ok),
        })
    }

    fn stale_analyses(&mut self, set_up: &[Stage], pass: &str) -> Answer<Vec<(String, String)>> {
        let keeping = |pipeline| Stage { pipeline, focus: None, leaves: Analyses::Kept };
        let stages = [set_up, &["function(passmap-prime)", pass].map(keeping)].concat();
        self.with_worker(|this, worker| {
            this.reach(worker, &stages, Tracking::Audit)?;
            let (Reply::Stale(names), _) = worker.ask(&Request::Audit)? else {
                return Err(Fault::out_of_turn());
            };
            let mut names = names.into_iter().map(String::from);
            Ok(Some(std::iter::from_fn(|| names.next().zip(names.next())).collect()))
        })
    }
}

impl Probed {
    pub fn new(opt: Opt, module: Arc<[u8]>) -> Self {
        Self { opt, module, worker: None, frames: Vec::new(), is_tracking: false }
    }

    /// Calls `ask` with a worker that holds the module. A worker that is killed from outside gets one successor.
    fn with_worker<T>(&mut self, mut ask: impl FnMut(&mut Self, &mut Worker) -> Answer<T>) -> Answer<T> {
        let mut has_retried = false;
        loop {
            let Some(mut worker) = self.worker.take().or_else(|| self.opt.pool().take(&self.opt)) else {
                return Ok(None);
            };
            let loaded = match worker.depth() {
                0 => {
                    (self.frames, self.is_tracking) = (Vec::new(), false);
                    worker.load(&self.module)
                }
                _ => Ok(()),
            };
            let answer = loaded.and_then(|()| ask(self, &mut worker));
            self.frames.truncate(worker.depth().saturating_sub(1));
            let was_killed = answer.as_ref().is_err_and(|fault| fault.kind == FaultKind::Interrupted);
            self.worker = Some(worker).filter(|worker| !was_killed && !worker.is_lost());
            if !was_killed || std::mem::replace(&mut has_retried, true) {
                return answer;
            }
        }
    }

    /// Calls `ask` in a new fork. If the probe declines the plan, `ask` returns the module's target triple, and is
    /// called once more with the passes of that target named.
    fn run_plan<T>(
        &mut self,
        plan: &Plan,
        mut ask: impl FnMut(&mut Worker, &Plan) -> Result<Result<T, String>, Fault>,
    ) -> Answer<T> {
        let mut attempt = |this: &mut Self, plan: &Plan| {
            this.with_worker(|_, worker| {
                worker.unwind_to(1)?;
                worker.fork_briefly()?;
                let answer = ask(worker, plan);
                worker.unwind_to(1).and(answer).map(Some)
            })
        };
        let triple = match attempt(self, plan)? {
            Some(Err(triple)) => triple,
            answer => return Ok(answer.and_then(Result::ok)),
        };
        let foreign = self.opt.passes_of_target(&plan.text, &triple);
        let answer = attempt(self, &Plan { foreign, ..plan.clone() })?.and_then(Result::ok);
        if answer.is_none() {
            let shown: String = plan.text.chars().take(60).collect();
            fallback::report(&format!(
                "the probe cannot tell the steps of `{shown}` apart, as one of them runs others in a way of its own, so \
                 `opt` runs it"
            ));
        }
        Ok(answer)
    }

    /// Brings the innermost fork to the end of `stages`. Returns the last one's report, if it made one.
    fn reach(
        &mut self,
        worker: &mut Worker,
        stages: &[Stage],
        tracking: Tracking,
    ) -> Result<Option<Changes>, Fault> {
        let tracks = tracking > Tracking::Off;
        if tracks && !self.is_tracking {
            self.frames.clear();
            worker.unwind_to(1)?;
            worker.ask(&Request::Track)?;
            self.is_tracking = true;
        }
        let reusable = stages.len().saturating_sub(usize::from(tracking == Tracking::Report));
        let is_done = |(frame, stage): &(&Frame, &Stage)| {
            let is_it = |(pipeline, focus, leaves): &(String, Option<Vec<String>>, Analyses)| {
                (pipeline.as_str(), focus.as_deref(), *leaves) == (stage.pipeline, stage.focus, stage.leaves)
            };
            frame.is_tracked == tracks && frame.stage.as_ref().is_some_and(is_it)
        };
        let shared = self.frames.iter().zip(&stages[..reusable]).take_while(is_done).count();
        // A spare fork starts as a new one would only if it has dropped its analyses, and the new one would have
        // none. To an audit, it does not matter if more are cached.
        let starts_fresh = shared == 0 || stages[shared - 1].leaves == Analyses::Fresh;
        let is_alike = |frame: &Frame| match frame.stage {
            Some((.., Analyses::Fresh)) => starts_fresh,
            _ => tracking == Tracking::Audit && !starts_fresh,
        };
        let mut has_spare = tracks
            && shared < stages.len()
            && self.frames.get(shared).is_some_and(|frame| frame.is_spare && is_alike(frame));
        self.frames.truncate(shared);
        worker.unwind_to(1 + shared + usize::from(has_spare))?;
        let mut report = None;
        for (index, stage) in stages.iter().enumerate().skip(shared) {
            // A caller that has seen what a stage did, and goes on from there, seldom comes back to it.
            let follows_report =
                index == reusable && self.frames.last().is_some_and(|frame| frame.was_reported);
            let continues = !has_spare && (follows_report || tracking == Tracking::Once && index > shared);
            if continues {
                self.frames.pop();
            } else if !std::mem::take(&mut has_spare) {
                worker.fork_briefly()?;
            }
            let mut frame;
            (frame, report) = self.run(worker, stage, tracks, index == reusable)?;
            if continues {
                (frame.stage, frame.is_spare) = (None, false);
            }
            self.frames.push(frame);
        }
        Ok(report)
    }

    fn run(
        &self,
        worker: &mut Worker,
        stage: &Stage,
        tracks: bool,
        reports: bool,
    ) -> Result<(Frame, Option<Changes>), Fault> {
        let Stage { pipeline, focus, leaves } = *stage;
        // Under such a flag, what a pass does depends on every run before it.
        let counts_runs = self
            .opt
            .settings()
            .flags
            .iter()
            .any(|flag| flag.contains("opt-bisect") || flag.contains("debug-counter"));
        let request = Request::Run {
            tracks,
            reports,
            keeps_analyses: leaves == Analyses::Kept,
            focus: focus.filter(|_| !counts_runs),
            plan: &Plan { text: pipeline.to_owned(), ..Plan::default() },
        };
        let (Reply::Ran { touched, claims_change, microseconds, untouched }, text) = worker.ask(&request)?
        else {
            return Err(Fault::out_of_turn());
        };
        self.opt.add_time_in_passes(Duration::from_micros(microseconds));
        // A plugin's pass may keep state of its own.
        let has_state = counts_runs || self.opt.needs_plugins(pipeline);
        let frame = Frame {
            stage: Some((pipeline.to_owned(), focus.map(<[_]>::to_vec), leaves)),
            is_tracked: tracks,
            was_reported: reports,
            is_spare: !(touched || claims_change || has_state),
        };
        let untouched = untouched.into_iter().map(String::from).collect();
        Ok((frame, (reports && touched).then(|| Changes { text: into_text(text), untouched })))
    }
}

impl Drop for Probed {
    fn drop(&mut self) {
        if let Some(worker) = self.worker.take() {
            self.opt.pool().give_back(worker);
        }
    }
}
