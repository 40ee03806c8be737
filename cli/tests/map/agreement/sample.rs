//! Runs random cells and random pipeline edits in the probe and in plain `opt`, and lists where they differ.

use std::collections::BTreeMap;

use fastrand::Rng;
use passmap_interact::pairs::outputs_after;
use passmap_llvm::{BARRIER, Fault, Opt, Pass, Pipeline, PipelineEdit, Position, SessionStep};

const BASE: &str = "function(sroa,loop-simplify,lcssa)";

/// So many cells of one row. Its first pass is one that changes the module, as other rows would agree for nothing.
///
/// The whole text must be the same, and so must each function as the matrix gets it by its shortcuts.
pub fn cells(opt: &Opt, passes: &[Pass], module: &[u8], count: usize, random: &mut Rng) -> Vec<String> {
    let base = opt.bitcode(module, BASE).unwrap();
    let mut session = opt.session(base.clone());
    let mut order = Vec::from_iter(0..passes.len());
    random.shuffle(&mut order);
    let start = session.text("").unwrap();
    let is_active = |&pass: &usize| session.text(&passes[pass].pipeline).is_ok_and(|text| text != start);
    let first = order.iter().copied().find(is_active).unwrap_or(order[0]);
    let outputs = outputs_after(opt, passes, &base, first).unwrap();
    random.shuffle(&mut order);
    let differs = |&second: &usize| {
        let pipelines = [first, second].map(|pass| passes[pass].pipeline.clone());
        let truth = opt.text(&base, &pipelines.join(BARRIER)).ok();
        let fingerprints = truth.clone().map(|text| {
            let module = passmap_ir::parse(text).unwrap();
            BTreeMap::from_iter(module.functions().map(|it| (it.name().to_owned(), it.fingerprint())))
        });
        let part = match () {
            () if session.text_after(&pipelines.map(SessionStep::Run)).ok() != truth => "text",
            () if outputs[second] != fingerprints => "matrix",
            () => return None,
        };
        Some(format!("{},{}: the {part} differs", passes[first].name, passes[second].name))
    };
    order[..count].iter().filter_map(differs).collect()
}

/// Up to three random edits at once of `pipeline`. Says how they went, if the probe and the text disagree.
pub fn edits(
    opt: &Opt,
    passes: &[Pass],
    pipeline: &Pipeline,
    module: &[u8],
    random: &mut Rng,
) -> Option<String> {
    let steps = opt.steps(pipeline).unwrap();
    let length = steps.spelt_out().leaves().len();
    let edit = |random: &mut Rng| {
        let [step, after] = [(); 2].map(|()| Position::new(random.usize(..length)));
        match random.u8(..3) {
            0 => PipelineEdit::Skip(step),
            1 => PipelineEdit::Add { pass: random.choice(passes).unwrap().clone(), after },
            _ => PipelineEdit::Move { step, after },
        }
    };
    let edits = Vec::from_iter((0..random.usize(1..4)).map(|_| edit(random)));
    let named = Vec::from_iter(edits.iter().map(ToString::to_string)).join(" ");
    let run = |pipeline: &Pipeline| -> [Result<String, Fault>; 2] {
        let edited = opt.steps(pipeline).unwrap().edited(&edits).unwrap();
        let probed = opt.session(module).edited_text(&edited).map(|(text, _)| text);
        [probed, opt.text_with_flags(module, edited.text(), edited.flags())]
    };
    match run(pipeline) {
        [Ok(probed), Ok(plain)] if probed == plain => None,
        [Err(fault), _] | [_, Err(fault)] => Some(format!("{named}: failed: {fault}")),
        _ if pipeline != steps.spelt_out() && matches!(run(steps.spelt_out()), [Ok(a), Ok(b)] if a == b) => {
            Some(format!("{named}: the same on the printed pipeline, which is not quite the real one"))
        }
        _ => Some(format!("{named}: the text differs")),
    }
}
