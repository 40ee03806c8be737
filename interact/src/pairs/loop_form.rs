//! Finds the function passes that put loops in canonical form themselves, as `loop-unroll` and
//! `loop-vectorize` do even where they change nothing else.
//!
//! That is the work of a loop adaptor. So such a pass is studied behind an empty adaptor, like a loop pass,
//! and the work is charged to no pass. The passes are told by what they do, so that a plugin's are too.

use passmap_llvm::{Fault, Level, Opt, Pass, Session};
use passmap_support::{Cache, machine};

use super::overlay::parse;

const SAMPLE: &str = include_str!("loop_form.ll");

/// The passes as they are studied: with the adaptor ahead of each that would do its work.
pub fn in_loop_form(opt: &Opt, cache: &Cache, passes: &[Pass]) -> Vec<Pass> {
    let cache = &opt.machine_key("loop form").map_or_else(|| cache.clone(), |_| machine::cache());
    let mut session = opt.session(SAMPLE.as_bytes());
    let mut canonical = None;
    let mut simplifies_loops = |pass: &Pass| -> Result<bool, Fault> {
        let Some(after) = control_flow_after(&mut session, &pass.pipeline)? else { return Ok(false) };
        if canonical.is_none() {
            canonical = control_flow_after(&mut session, Pass::LOOP_ADAPTOR)?;
        }
        Ok(canonical == Some(after))
    };
    let prepare = |pass: &Pass| {
        let key = || opt.identity_for(&pass.pipeline).and(SAMPLE).and("loop form");
        // A pass that fails here is studied as it is, and its failures on the inputs are reported.
        let needs_adaptor = pass.level == Level::Function
            && pass.bare_name() != "loop-simplify"
            && cache.get_or(key(), || simplifies_loops(pass)).unwrap_or(false);
        match needs_adaptor {
            true => Pass { pipeline: format!("{},{}", Pass::LOOP_ADAPTOR, pass.pipeline), ..pass.clone() },
            false => pass.clone(),
        }
    };
    passes.iter().map(prepare).collect()
}

fn control_flow_after(session: &mut Session, pipeline: &str) -> Result<Option<u128>, Fault> {
    Ok(parse(session.text(pipeline)?)?.function("sample").map(|function| function.cfg_fingerprint()))
}
