//! Starts `opt` for each call. It can serve any call for IR, but has no record of what became of each value.

use std::sync::Arc;
use std::time::{Duration, Instant};

use passmap_support::fallback;

use super::{Analyses, Answer, BARRIER, Changes, Form, Runner, Sizes, Stage, Steer};
use crate::events::{Watch, WatchEnd};
use crate::opt::into_text;
use crate::{EditedPipeline, Fault, FaultKind, Opt, PassEvent};

pub struct PlainOpt {
    pub opt: Opt,
    pub module: Arc<[u8]>,
}

impl Runner for PlainOpt {
    fn print(&mut self, stages: &[Stage], form: Form) -> Answer<Vec<u8>> {
        let joint = |stage: &Stage| if stage.leaves == Analyses::Fresh { BARRIER } else { "," };
        let mut parts: Vec<&str> = stages.iter().flat_map(|stage| [stage.pipeline, joint(stage)]).collect();
        parts.pop();
        let (Self { opt, module }, pipeline) = (self, &parts.concat());
        Ok(Some(match form {
            Form::Text | Form::RecordedText => opt.text(module, pipeline)?.into_bytes(),
            Form::ExactText => opt.exact_text(module, pipeline)?.into_bytes(),
            Form::Bitcode => opt.bitcode(module, pipeline)?,
        }))
    }

    fn sizes(&mut self, stages: &[Stage]) -> Answer<Sizes> {
        let unreadable = |error| Fault {
            kind: FaultKind::InvalidIr,
            message: format!("LLVM's output cannot be read: {error}"),
        };
        let text = self.print(stages, Form::Text)?.map(into_text);
        Ok(text.map(passmap_ir::parse).transpose().map_err(unreadable)?.map(|module| {
            module.functions().map(|it| (it.name().to_owned(), it.instruction_count() as u64)).collect()
        }))
    }

    fn changes(&mut self, stages: &[Stage]) -> Answer<Option<Changes>> {
        let text = self.print(stages, Form::Text)?.map(into_text);
        Ok(text.map(|text| Some(Changes { text, untouched: Vec::new() })))
    }

    fn timed_text(&mut self, pipeline: &EditedPipeline) -> Answer<(String, Duration)> {
        let (Self { opt, module }, idle) = (&*self, self.opt.idle_time(&self.module)?);
        let timed = |text: &str, flags: &[String]| {
            let start = Instant::now();
            opt.text_with_flags(module, text, flags).map(|text| (text, start.elapsed().saturating_sub(idle)))
        };
        let spelt_out = timed(pipeline.text(), pipeline.flags());
        let Some(original) = pipeline.unedited().filter(|original| *original != pipeline.text()) else {
            return spelt_out.map(Some);
        };
        // Edits will be compared with this, so it has to be spelt out as they are.
        let real = timed(original, &[])?;
        let fingerprint = |text: &str| passmap_ir::parse(text).map(|module| module.fingerprint()).ok();
        if !spelt_out.as_ref().is_ok_and(|(text, _)| fingerprint(text) == fingerprint(&real.0)) {
            fallback::report(&format!(
                "without the probe, `{original}` is edited as text, and on some modules that text does not do just \
                 what it does; `passmap doctor` says what the probe lacks"
            ));
        }
        Ok(Some(spelt_out.unwrap_or(real)))
    }

    fn watch(&mut self, _: &Watch, _: &mut dyn FnMut(PassEvent)) -> Answer<WatchEnd> {
        Ok(None)
    }

    fn follow(&mut self, _: &EditedPipeline, _: Steer) -> Answer<()> {
        Ok(None)
    }

    fn stale_analyses(&mut self, _: &[Stage], _: &str) -> Answer<Vec<(String, String)>> {
        Ok(None)
    }
}
