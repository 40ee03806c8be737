//! Takes one module through a pipeline and `llc`.
//!
//! The IR goes from one to the other as text. Bitcode from `opt` carries the order of use lists and
//! bitcode from a worker does not, which would show as a speedup between equal modules.

use std::time::Instant;

use passmap_llvm::{Digest, Fault, Opt};
use serde::{Deserialize, Serialize};

use crate::codegen::Object;
use crate::{Compiled, Meter, Problem};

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
    pipeline: &str,
) -> Result<(Optimised, Object), Problem> {
    let (opt, cache) = (meter.front.opt(), meter.front.cache());
    let key = opt.identity_for(pipeline).and(&module.bitcode).and("optimised for measuring");
    let known = |optimised: Optimised| Some((optimised, meter.codegen.known_object(optimised.text)?));
    if let Some(built) = cache.get(key).and_then(known) {
        return Ok(built);
    }
    let (text, seconds) = timed_text(meter, opt, &module.bitcode, pipeline)?;
    let text = text
        .strip_prefix("; ModuleID")
        .and_then(|rest| rest.split_once('\n'))
        .map_or(&*text, |(_, rest)| rest);
    let optimised = Optimised { text: Digest::of(text), ir_size: instruction_count(text), seconds };
    cache.put(key, &optimised);
    Ok((optimised, meter.codegen.object(text.as_bytes())?))
}

/// The text after `pipeline`, and the time of its passes without that of reading and printing.
fn timed_text(meter: &Meter, opt: &Opt, module: &[u8], pipeline: &str) -> Result<(String, f64), Fault> {
    let mut session = opt.session(module);
    session.sizes("")?;
    let start = Instant::now();
    if session.sizes(pipeline)?.is_some() {
        let seconds = start.elapsed().as_secs_f64();
        return Ok((session.text(pipeline)?, seconds));
    }
    let text = session.text(pipeline)?;
    let seconds = start.elapsed().as_secs_f64();
    let idle: f64 = meter.front.cache().get_or(opt.identity().and(module).and("idle time"), || {
        let start = Instant::now();
        opt.text(module, "").map(|_| start.elapsed().as_secs_f64())
    })?;
    Ok((text, (seconds - idle).max(0.0)))
}

/// LLVM indents an instruction by two spaces, and its further lines by more.
fn instruction_count(text: &str) -> u64 {
    let is_instruction =
        |line: &&str| !line.starts_with([' ', ']', ';']) && !line.contains("call void @llvm.dbg.");
    text.lines().filter_map(|line| line.strip_prefix("  ")).filter(is_instruction).count() as u64
}
