//! Runs both sides on each module, and diffs what differs.

use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use passmap_differ::{Diff, SymbolDiff};
use passmap_llvm::journal::Journal;
use passmap_measure::{Problem, ProblemKind, known_optimised_text, remember_optimised_text};
use passmap_programs::{Compiled, Program};
use passmap_support::files;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::findings::{ChangedSymbol, Found, Tallies};
use super::groups::Examples;
use super::units::Unit;
use super::{Failure, FunctionChange, SideName, Sides, edits};
use crate::budget::Deadline;
use crate::change::{Example, Firing, Runs, diff_outputs, forms, identity};

pub(super) struct Comparer<'a> {
    pub sides: &'a Sides<'a>,
    pub deadline: Deadline,
    /// Whether measuring will want the pipelines' times.
    pub is_timed: bool,
    pub ir_folder: Option<&'a Path>,
    /// They are summed as they come, so that memory does not grow with the modules.
    pub sums: Mutex<(Examples, Tallies)>,
}

#[derive(Default, Serialize, Deserialize)]
struct Difference {
    distance: u64,
    sizes: [u64; 2],
    symbols: Vec<ChangedSymbol>,
    firings: Vec<Firing>,
    examples: Vec<Example>,
    tallies: Tallies,
}

/// What a side made of a module. Its text is kept where measuring finds it.
#[derive(Serialize, Deserialize)]
struct Made {
    size: u64,
    journal: Option<Journal>,
}

impl Comparer<'_> {
    /// `None` if the time ran out.
    pub fn compare(&self, program: &Program) -> Option<Found> {
        let mut found = Found::default();
        found.program.name.clone_from(&program.name);
        let units = self.sides.units(program);
        let differences =
            units.par_iter().map(|unit| (!self.deadline.has_passed()).then(|| self.of_unit(unit)));
        for (unit, difference) in units.iter().zip(differences.collect::<Option<Vec<_>>>()?) {
            match difference {
                Ok(Difference { distance, sizes, symbols, firings, .. }) => {
                    let sum = &mut found.program;
                    sum.total += 1;
                    sum.unchanged += u64::from(distance == 0);
                    sum.distance += distance;
                    sum.baseline_size += sizes[0];
                    sum.candidate_size += sizes[1];
                    found.symbols.extend(symbols);
                    found
                        .firings
                        .extend((!firings.is_empty()).then(|| (unit.modules[0].name.clone(), firings)));
                }
                Err(failure) => {
                    let has_crashed =
                        matches!(failure.kind, Some(ProblemKind::Crash | ProblemKind::InvalidIr));
                    found.crashes.extend(has_crashed.then(|| (unit.modules[0].name.clone(), failure.side)));
                    found.failures.push(failure);
                }
            }
        }
        Some(found)
    }

    fn of_unit(&self, unit: &Unit) -> Result<Difference, Failure> {
        let inputs = self.sides.compile(unit)?;
        let key = (unit.arms[0].key(&inputs[0].bitcode).with(unit.arms[1].key(&inputs[1].bitcode))).and(
            format!("compare {:?}", (unit.program, &unit.modules[0].name, unit.modules[0].is_of_a_build())),
        );
        let mut difference = self.sides.fronts[1].cache().get_or(key, || self.difference(unit, &inputs))?;
        if let Some(folder) = self.ir_folder {
            for (side, name) in SideName::BOTH.into_iter().enumerate() {
                let written = files::write_derived(
                    &ir_path(folder, name, unit),
                    self.made(unit, &inputs, side, None)?.0,
                );
                written.unwrap_or_else(|error| {
                    passmap_support::fallback::report(&format!("IR was not kept: {error}"))
                });
            }
        }
        let mut sums = self.sums.lock().unwrap_or_else(PoisonError::into_inner);
        sums.0.add(std::mem::take(&mut difference.examples));
        sums.1.add(std::mem::take(&mut difference.tallies));
        Ok(difference)
    }

    fn made(
        &self,
        unit: &Unit,
        inputs: &[Compiled; 2],
        side: usize,
        baseline: Option<&Journal>,
    ) -> Result<(String, Made), Failure> {
        let (front, arm, input) = (self.sides.fronts[side], unit.arms[side], &inputs[side]);
        let key = arm.key(&input.bitcode).and("made").and([u8::from(self.is_timed)]);
        if let Some(known) = front
            .cache()
            .get(key)
            .and_then(|it| Some((known_optimised_text(front, input, &arm.pipeline)?, it)))
        {
            return Ok(known);
        }
        let output = arm
            .run(&input.bitcode, self.is_timed, baseline, front.cache())
            .map_err(|fault| failure(unit, inputs, side, fault.into()))?;
        // The probe has counted each function, unless it has no name.
        let size = match output.journal.as_ref().filter(|_| !has_unnamed_function(&output.text)) {
            Some(journal) => journal.size(),
            None => parse(unit, inputs, side, output.text.clone())?.instruction_count() as u64,
        };
        let made = Made { size, journal: output.journal };
        remember_optimised_text(front, input, &arm.pipeline, &output.text, output.time);
        front.cache().put(key, &made);
        Ok((output.text, made))
    }

    fn difference(&self, unit: &Unit, inputs: &[Compiled; 2]) -> Result<Difference, Failure> {
        let (old_text, old) = self.made(unit, inputs, 0, None)?;
        let (new_text, new) = self.made(unit, inputs, 1, old.journal.as_ref())?;
        let modules = match old_text == new_text {
            true => None,
            false => Some([parse(unit, inputs, 0, old_text)?, parse(unit, inputs, 1, new_text)?]),
        };
        let (diff, journals) =
            (modules.as_ref().map(diff_outputs), [old.journal.as_ref(), new.journal.as_ref()]);
        let runs = Runs {
            arms: unit.arms,
            inputs: inputs.each_ref().map(|it| &it.bitcode[..]),
            journals,
            caches: self.sides.fronts.map(|front| front.cache()),
            outputs: modules.as_ref().zip(diff.as_ref()),
            is_of_a_build: unit.modules[0].is_of_a_build(),
            weighs: true,
        };
        let (firings, mut examples) =
            runs.firings().map_err(|fault| failure(unit, inputs, 1, fault.into()))?;
        for example in &mut examples {
            (example.program, example.module) = (unit.program.to_owned(), unit.modules[0].name.clone());
        }
        Ok(Difference {
            distance: diff.as_ref().map_or(0, Diff::distance) as u64,
            sizes: [old.size, new.size],
            symbols: diff.iter().flat_map(|diff| &diff.symbols).map(|it| changed_symbol(it, unit)).collect(),
            firings,
            examples,
            tallies: Tallies::of(journals),
        })
    }
}

fn has_unnamed_function(text: &str) -> bool {
    let mut headers = text.lines().filter(|line| line.starts_with("define "));
    headers.any(|line| {
        line.split_once('@').is_some_and(|(_, name)| name.starts_with(|c: char| c.is_ascii_digit()))
    })
}

fn parse(
    unit: &Unit,
    inputs: &[Compiled; 2],
    side: usize,
    text: String,
) -> Result<passmap_ir::Module, Failure> {
    passmap_ir::parse(text).map_err(|error| {
        let message = format!("passmap cannot read its output: {error}");
        failure(unit, inputs, side, Problem { kind: ProblemKind::InvalidIr, message, commands: Vec::new() })
    })
}

fn failure(unit: &Unit, inputs: &[Compiled; 2], side: usize, problem: Problem) -> Failure {
    let (opt, pipeline) = (&unit.arms[side].opt, &unit.arms[side].pipeline);
    let commands = vec![
        inputs[side].shell_text("input.bc"),
        opt.shell_text_with_flags(pipeline.text(), pipeline.flags(), "input.bc", "output.ll"),
    ];
    Failure::of_build(unit.program, SideName::BOTH[side], Problem { commands, ..problem })
}

fn changed_symbol(symbol: &SymbolDiff, unit: &Unit) -> ChangedSymbol {
    let explanation = symbol.explain();
    let change = FunctionChange {
        program: unit.program.to_owned(),
        module: unit.modules[0].name.clone(),
        function: symbol.symbol().name().to_owned(),
        distance: symbol.distance() as u64,
        explanation: explanation.to_string(),
    };
    let counts = edits::counts(&explanation);
    ChangedSymbol { change, counts, identity: identity(forms(symbol), unit.modules[0].is_of_a_build()) }
}

/// A name cannot lead out of the folder.
fn ir_path(folder: &Path, side: SideName, unit: &Unit) -> PathBuf {
    let name = format!("{}/{}.ll", unit.program, unit.modules[0].name.trim_end_matches(".ll"));
    let parts = Path::new(&name).components().map(|part| match part {
        Component::Normal(part) => part,
        _ => "_".as_ref(),
    });
    folder.join(side.word()).join(PathBuf::from_iter(parts))
}
