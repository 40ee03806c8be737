//! Takes one module through a pipeline and `llc`.
//!
//! The IR goes from one to the other as text. Bitcode carries the order of use lists, which would show as a
//! speedup between equal modules.

use passmap_llvm::EditedPipeline;
use passmap_programs::Compiled;
use passmap_support::Digest;
use serde::{Deserialize, Serialize};

use crate::codegen::Object;
use crate::{Meter, Problem, ProblemKind};

/// What a pipeline made of a module.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Optimised {
    text: Digest,
    pub ir_size: u64,
    pub seconds: f64,
}

pub(super) fn build(
    meter: &Meter,
    module: &Compiled,
    pipeline: &EditedPipeline,
) -> Result<(Optimised, Object), Problem> {
    let (opt, cache) = (meter.front.opt(), meter.front.cache());
    let key = pipeline.identity(opt).and(&module.bitcode).and("optimised for measuring");
    let known = |optimised: Optimised| Some((optimised, meter.codegen.known_object(optimised.text)?));
    if let Some(built) = cache.get(key).and_then(known) {
        return Ok(built);
    }
    let (text, time) = opt.session(&module.bitcode[..]).edited_text(pipeline)?;
    let text = text
        .strip_prefix("; ModuleID")
        .and_then(|rest| rest.split_once('\n'))
        .map_or(&*text, |(_, rest)| rest);
    let unreadable =
        |error| Problem::new(ProblemKind::InvalidIr, format!("LLVM's output cannot be read: {error}"));
    let ir_size = passmap_ir::parse(text).map_err(unreadable)?.instruction_count() as u64;
    let optimised = Optimised { text: Digest::of(text), ir_size, seconds: time.as_secs_f64() };
    cache.put(key, &optimised);
    Ok((optimised, meter.codegen.object(text.as_bytes())?))
}
