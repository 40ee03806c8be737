//! Starts `opt` for each call. It can serve any call.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Answer, BARRIER, Changes, Runner, SessionStep, Sizes, pipelines};
use crate::{Fault, FaultKind, Opt};

pub struct PlainOpt {
    pub opt: Opt,
    pub module: Arc<[u8]>,
}

impl PlainOpt {
    /// Drops the analyses between steps, as a worker does. With a plugin's pass there is no worker to agree
    /// with, and they are kept, so that the harm of a false claim to preserve them shows.
    fn pipeline(&self, steps: &[SessionStep]) -> String {
        let has_plugin = pipelines(steps).any(|pipeline| self.opt.needs_plugins(pipeline));
        pipelines(steps).collect::<Vec<_>>().join(if has_plugin { "," } else { BARRIER })
    }
}

impl Runner for PlainOpt {
    fn text(&mut self, steps: &[SessionStep]) -> Answer<String> {
        self.opt.text(&self.module, &self.pipeline(steps)).map(Some)
    }

    fn bitcode(&mut self, steps: &[SessionStep]) -> Answer<Vec<u8>> {
        self.opt.bitcode(&self.module, &self.pipeline(steps)).map(Some)
    }

    fn sizes(&mut self, steps: &[SessionStep]) -> Answer<Sizes> {
        let unreadable = |error| Fault {
            kind: FaultKind::InvalidIr,
            message: format!("LLVM's output cannot be read: {error}"),
        };
        let module = self.text(steps)?.map(passmap_ir::parse).transpose().map_err(unreadable)?;
        Ok(module.map(|module| {
            module.functions().map(|it| (it.name().to_owned(), it.instruction_count() as u64)).collect()
        }))
    }

    fn changes(&mut self, steps: &[SessionStep]) -> Answer<Option<Changes>> {
        Ok(self.text(steps)?.map(|text| Some(Changes { text, untouched: Vec::new() })))
    }

    fn timed_text(&mut self, steps: &[SessionStep]) -> Answer<(String, Duration)> {
        let (idle, start) = (self.opt.idle_time(&self.module)?, Instant::now());
        Ok(self.text(steps)?.map(|text| (text, start.elapsed().saturating_sub(idle))))
    }
}
