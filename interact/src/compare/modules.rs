//! Diffs what the two sides make of each module.

use passmap_differ::{Options, SymbolDiff, diff};
use passmap_llvm::EditedPipeline;
use passmap_measure::{Problem, ProblemKind, optimised_text};
use passmap_programs::{Compiled, FrontEnd, Module, Program};
use passmap_support::Digest;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::review::{ChangedSymbol, Found};
use super::{Failure, FunctionChange, Request, SideName, edits};
use crate::budget::Deadline;

#[derive(Serialize, Deserialize)]
struct Difference {
    distance: u64,
    sizes: [u64; 2],
    symbols: Vec<ChangedSymbol>,
}

/// A module and the pipeline to run on it, for each side.
type Unit<'a> = [(&'a Module, &'a EditedPipeline); 2];

/// `None` if the time ran out. Where a side runs at link time, whole programs are diffed.
pub(super) fn compare(
    request: &Request,
    runs: &[EditedPipeline; 2],
    program: &Program,
    deadline: Deadline,
) -> Option<Found> {
    let mut found = Found::default();
    found.program.name.clone_from(&program.name);
    let nothing = EditedPipeline::as_written("");
    let wholes = runs.each_ref().map(|run| match run.pre_link() {
        Some(pre_link) => (program.for_link_time(&pre_link), run),
        None if program.modules.len() == 1 => (program.clone(), run),
        None => (program.linked_after(run.text()), &nothing),
    });
    let units: Vec<Unit> = match runs.iter().any(|run| run.pre_link().is_some()) {
        true => wholes[0]
            .0
            .own_modules()
            .map(|_| wholes.each_ref().map(|(it, run)| (&it.modules[0], *run)))
            .collect(),
        false => program.own_modules().map(|module| runs.each_ref().map(|run| (module, run))).collect(),
    };
    let differences =
        units.par_iter().map(|unit| (!deadline.has_passed()).then(|| of_module(request, program, unit)));
    let differences: Vec<_> = differences.collect::<Option<_>>()?;
    for difference in differences {
        match difference {
            Ok(Difference { distance, sizes, symbols }) => {
                let sum = &mut found.program;
                sum.total += 1;
                sum.unchanged += u64::from(distance == 0);
                sum.distance += distance;
                sum.baseline_size += sizes[0];
                sum.candidate_size += sizes[1];
                found.symbols.extend(symbols);
            }
            Err(failure) => found.failures.push(failure),
        }
    }
    Some(found)
}

fn of_module(request: &Request, program: &Program, unit: &Unit) -> Result<Difference, Failure> {
    let mut inputs = Vec::new();
    let mut key = Digest::of_passmap()
        .and("compare")
        .and(&program.name)
        .and(&unit[0].0.name)
        .and([u8::from(unit[0].0.is_of_a_build())]);
    for ((name, side), (module, pipeline)) in SideName::BOTH.into_iter().zip(request.sides()).zip(unit) {
        let compiled = side.front.compile(module);
        let compiled =
            compiled.map_err(|bad| Failure::of_input(&program.name, name, bad.message, bad.commands))?;
        key = key.with(pipeline.identity(side.front.opt())).and(&compiled.bitcode);
        inputs.push((name, side.front, compiled, pipeline));
    }
    request.baseline.front.cache().get_or(key, || {
        let output = |index: usize| {
            let (name, front, compiled, pipeline) = &inputs[index];
            optimised(front, compiled, pipeline)
                .map_err(|problem| Failure::of_build(&program.name, *name, problem))
        };
        Ok(difference(&output(0)?, &output(1)?, program, unit[0].0))
    })
}

fn optimised(
    front: &FrontEnd,
    module: &Compiled,
    pipeline: &EditedPipeline,
) -> Result<passmap_ir::Module, Problem> {
    let commands = vec![
        module.shell_text("input.bc"),
        front.opt().shell_text_with_flags(pipeline.text(), pipeline.flags(), "input.bc", "output.ll"),
    ];
    let text = optimised_text(front, module, pipeline)
        .map_err(|fault| Problem { commands: commands.clone(), ..fault.into() })?;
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
    let changed = |symbol: &SymbolDiff| {
        let (explanation, name) = (symbol.explain(), symbol.symbol().name());
        let forms = [before, after].map(|module| module.function(name).map(|it| it.fingerprint()));
        let change = FunctionChange {
            program: program.name.clone(),
            module: module.name.clone(),
            function: name.to_owned(),
            distance: symbol.distance() as u64,
            explanation: explanation.to_string(),
        };
        // Lone files may be unrelated programs, and each has its own `main`.
        let is_shared = module.is_of_a_build() || !["", "external"].contains(&symbol.symbol().linkage());
        let identity =
            (is_shared && symbol.symbol().has_body()).then(|| Digest::of(format!("{name} {forms:?}")));
        ChangedSymbol { change, counts: edits::counts(&explanation), identity }
    };
    let sizes = [before, after].map(|module| module.instruction_count() as u64);
    Difference {
        distance: diff.distance() as u64,
        sizes,
        symbols: diff.symbols.iter().map(changed).collect(),
    }
}
