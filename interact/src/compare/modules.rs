//! Diffs what the two sides make of each module.

use passmap_differ::{Options, diff};
use passmap_llvm::EditedPipeline;
use passmap_measure::{Problem, ProblemKind};
use passmap_programs::{Compiled, Module, Program};
use passmap_support::Digest;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::edits::{self, Counts};
use super::{Failure, FunctionChange, LARGEST, ProgramComparison, Request, SideName};

/// One program's share of a comparison.
#[derive(Default)]
pub(super) struct Found {
    pub program: ProgramComparison,
    pub functions: Vec<FunctionChange>,
    pub changes: Counts,
    pub failures: Vec<Failure>,
}

#[derive(Serialize, Deserialize)]
struct Difference {
    distance: u64,
    sizes: [u64; 2],
    changes: Counts,
    largest: Vec<FunctionChange>,
}

pub(super) fn compare(request: &Request, runs: &[EditedPipeline; 2], program: &Program) -> Found {
    let mut found = Found::default();
    found.program.name.clone_from(&program.name);
    let differences: Vec<_> =
        program.modules.par_iter().map(|module| of_module(request, runs, program, module)).collect();
    for difference in differences {
        match difference {
            Ok(Difference { distance, sizes, changes, largest }) => {
                let sum = &mut found.program;
                sum.total += 1;
                sum.unchanged += u64::from(distance == 0);
                sum.distance += distance;
                sum.baseline_size += sizes[0];
                sum.candidate_size += sizes[1];
                edits::add(&mut found.changes, &changes);
                found.functions.extend(largest);
            }
            Err(failure) => found.failures.push(failure),
        }
    }
    found
}

fn of_module(
    request: &Request,
    runs: &[EditedPipeline; 2],
    program: &Program,
    module: &Module,
) -> Result<Difference, Failure> {
    let mut inputs = Vec::new();
    let mut key = Digest::of_passmap().and("compare").and(&program.name).and(&module.name);
    for ((name, side), pipeline) in SideName::BOTH.into_iter().zip(request.sides()).zip(runs) {
        let compiled = side.front.compile(module);
        let compiled =
            compiled.map_err(|bad| Failure::of_input(&program.name, name, bad.message, bad.commands))?;
        key = key.with(pipeline.identity(side.front.opt())).and(&compiled.bitcode);
        inputs.push((name, side.front.opt(), compiled, pipeline));
    }
    request.baseline.front.cache().get_or(key, || {
        let output = |index: usize| {
            let (name, opt, compiled, pipeline) = &inputs[index];
            optimised(opt, compiled, pipeline)
                .map_err(|problem| Failure::of_build(&program.name, *name, problem))
        };
        Ok(difference(&output(0)?, &output(1)?, program, module))
    })
}

fn optimised(
    opt: &passmap_llvm::Opt,
    module: &Compiled,
    pipeline: &EditedPipeline,
) -> Result<passmap_ir::Module, Problem> {
    let commands = vec![
        module.shell_text("input.bc"),
        opt.shell_text_with_flags(pipeline.text(), pipeline.flags(), "input.bc", "output.ll"),
    ];
    let text = opt.session(&module.bitcode[..]).edited_text(pipeline).map(|(text, _)| text);
    let text = text.map_err(|fault| Problem { commands: commands.clone(), ..fault.into() })?;
    passmap_ir::parse(text).map_err(|error| Problem {
        kind: ProblemKind::InvalidIr,
        message: format!("passmap cannot read its output: {error}"),
        commands,
    })
}

fn difference(
    before: &passmap_ir::Module,
    after: &passmap_ir::Module,
    program: &Program,
    module: &Module,
) -> Difference {
    let diff = diff(before, after, &Options::default());
    let (mut changes, mut largest) = (Counts::new(), Vec::new());
    for symbol in &diff.symbols {
        let explanation = symbol.explain();
        edits::add(&mut changes, &edits::counts(&explanation));
        largest.push(FunctionChange {
            program: program.name.clone(),
            module: module.name.clone(),
            function: symbol.symbol().name().to_owned(),
            distance: symbol.distance() as u64,
            explanation: explanation.to_string(),
        });
    }
    largest.sort_by_key(|function| std::cmp::Reverse(function.distance));
    largest.truncate(LARGEST);
    let sizes = [before, after].map(|module| module.instruction_count() as u64);
    Difference { distance: diff.distance() as u64, sizes, changes, largest }
}
