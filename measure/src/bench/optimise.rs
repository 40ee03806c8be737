//! Takes one module through a pipeline and `llc`.
//!
//! The IR goes from one to the other as text. Bitcode carries the order of use lists, which would show as a
//! speedup between equal modules.

use std::time::Duration;

use passmap_llvm::{EditedPipeline, Fault};
use passmap_programs::{Compiled, FrontEnd};
use passmap_support::Digest;
use serde::{Deserialize, Serialize};

use crate::blocks::Blocks;
use crate::codegen::Object;
use crate::{Meter, Problem, ProblemKind};

/// What a pipeline made of a module.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Optimised {
    text: Digest,
    pub ir_size: u64,
    pub seconds: f64,
}

/// Keeps what a pipeline made of a module, and its time, so that measuring need not run it again.
pub fn remember_optimised_text(
    front: &FrontEnd,
    module: &Compiled,
    pipeline: &EditedPipeline,
    text: &str,
    time: Duration,
) {
    front.cache().put(key(front, module, pipeline).and("text"), &(text, time));
}

pub fn known_optimised_text(
    front: &FrontEnd,
    module: &Compiled,
    pipeline: &EditedPipeline,
) -> Option<String> {
    front.cache().get(key(front, module, pipeline).and("text")).map(|(text, _): (String, Duration)| text)
}

pub(super) fn build(
    meter: &Meter,
    module: &Compiled,
    pipeline: &EditedPipeline,
    blocks: Option<&Blocks>,
) -> Result<(Optimised, Object), Problem> {
    let (cache, key) = (meter.front.cache(), key(&meter.front, module, pipeline));
    let known = |optimised: Optimised| Some((optimised, meter.codegen.known_object(optimised.text, blocks)?));
    // Programs that share a library wait for the first to build it.
    meter.codegen.turns.take(key, || {
        if let Some(built) = cache.get(key).and_then(known) {
            return Ok(built);
        }
        let (text, time) =
            cache.get(key.and("text")).map_or_else(|| run(&meter.front, module, pipeline), Ok)?;
        let text = text
            .strip_prefix("; ModuleID")
            .and_then(|rest| rest.split_once('\n'))
            .map_or(&*text, |(_, rest)| rest);
        let unreadable =
            |error| Problem::new(ProblemKind::InvalidIr, format!("LLVM's output cannot be read: {error}"));
        let ir_size = passmap_ir::parse(text).map_err(unreadable)?.instruction_count() as u64;
        let optimised = Optimised { text: Digest::of(text), ir_size, seconds: time.as_secs_f64() };
        cache.put(key, &optimised);
        Ok((optimised, meter.codegen.object(text.as_bytes(), blocks)?))
    })
}

fn key(front: &FrontEnd, module: &Compiled, pipeline: &EditedPipeline) -> Digest {
    pipeline.identity(front.opt()).and(&module.bitcode).and("optimised for measuring")
}

fn run(front: &FrontEnd, module: &Compiled, pipeline: &EditedPipeline) -> Result<(String, Duration), Fault> {
    front.opt().session(&module.bitcode[..]).edited_text(pipeline)
}
