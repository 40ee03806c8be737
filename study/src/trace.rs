//! Traces a pipeline on one of the user's files: alone, against a candidate, or to shrink it.

use std::path::{Path, PathBuf};

use passmap_interact::change::{self, Aim, Arm};
use passmap_interact::trace::{self, Contrast, FailingStep, Minimized, Options, Trace};
use passmap_llvm::{EditedPipeline, Opt, Pipeline};
use passmap_programs::{Compiled, Goal};
use passmap_support::{Progress, files, words};
use rayon::prelude::*;
use serde::Serialize;

use crate::error::{Error, refuse};
use crate::inputs::{Inputs, scratch_cache};
use crate::toolchain::{CandidateChange, ToolchainChoice};

/// Each costs a run of the pipeline.
const MAX_WITNESSES: usize = 20;

/// Each costs a run of `llvm-reduce`.
const MAX_TESTS: usize = 4;

/// A pipeline and the one module to run it on.
pub struct Subject {
    opt: Opt,
    pipeline: Pipeline,
    input: Inputs,
}

/// Two traces, with what it takes to repeat the candidate's.
pub struct TwoRuns {
    contrast: Contrast,
    opt: Opt,
    pipeline: Pipeline,
    module: Vec<u8>,
    arms: [Arm; 2],
}

#[derive(Serialize)]
#[non_exhaustive]
pub struct Shortest {
    #[serde(flatten)]
    pub minimized: Minimized,
    /// How the pipeline fails, if it does; the short one then fails in the same way.
    pub failure: Option<String>,
    /// Where the whole pipeline fails.
    pub step: Option<FailingStep>,
    /// Shell commands that compile the input and run the short pipeline.
    #[serde(skip)]
    pub commands: [String; 2],
}

impl Subject {
    pub fn new(toolchain: &ToolchainChoice, pipeline: &str, input: Inputs) -> Result<Self, Error> {
        let opt = toolchain.for_inputs(&input)?.opt()?;
        Ok(Self { pipeline: opt.nest(pipeline)?, opt, input })
    }

    pub fn trace(&self, options: &Options, progress: &dyn Progress) -> Result<Trace, Error> {
        let module = self.compile(&self.opt, progress)?;
        Ok(trace::trace(&self.opt, &self.pipeline, &module.bitcode, options, progress)?)
    }

    pub fn contrast(
        &self,
        change: &CandidateChange,
        pipeline: &str,
        options: &Options,
        progress: &dyn Progress,
    ) -> Result<TwoRuns, Error> {
        let opt = change.apply_to(&self.opt)?;
        let pipeline = opt.nest(pipeline).map_err(Error::Candidate)?;
        // Both start from one module, and only the older LLVM writes what both can read.
        let older = if opt.toolchain().major() < self.opt.toolchain().major() { &opt } else { &self.opt };
        let module = self.compile(older, progress)?.bitcode.to_vec();
        let (baseline, edits) = ((&self.opt, &self.pipeline), change.edits_of(&opt, &pipeline)?);
        let contrast =
            trace::contrast_edited(baseline, (&opt, &pipeline), &edits, &module, options, progress)?;
        let arm =
            |opt: &Opt, pipeline: &Pipeline| Arm::new(opt, EditedPipeline::as_written(&pipeline.to_string()));
        let baseline = arm(&self.opt, &self.pipeline);
        if edits.is_empty() {
            return Ok(TwoRuns { contrast, arms: [baseline, arm(&opt, &pipeline)], opt, pipeline, module });
        }
        // Witnesses come from the log of plain `opt`.
        let edited = opt.steps(&pipeline)?.edited(&edits)?;
        Ok(TwoRuns {
            contrast,
            opt: opt.with_flags(edited.flags())?,
            pipeline: edited.spelt_out().clone(),
            module,
            arms: [baseline, Arm::new(&opt, edited)],
        })
    }

    /// Keeps the output for `functions`, or for the whole module if there are none.
    pub fn minimize(&self, functions: &[String], progress: &dyn Progress) -> Result<Shortest, Error> {
        let Self { opt, pipeline, .. } = self;
        let module = self.compile(opt, progress)?;
        let (minimized, failure) = match trace::minimize(opt, pipeline, &module.bitcode, functions, progress)
        {
            Err(error @ trace::Error::Failed { .. }) => {
                match trace::minimize_failure(opt, pipeline, &module.bitcode, progress)? {
                    Some(minimized) => (minimized, Some(error.to_string())),
                    None => return Err(error.into()),
                }
            }
            result => (result?, None),
        };
        let step = failure
            .as_ref()
            .map(|_| trace::failing_step(opt, pipeline, &module.bitcode))
            .transpose()?
            .flatten();
        let replay = opt.shell_text_with_flags(&minimized.pipeline, &minimized.flags, "in.bc", "out.ll");
        Ok(Shortest { minimized, failure, step, commands: [module.shell_text("in.bc"), replay] })
    }

    fn compile(&self, opt: &Opt, progress: &dyn Progress) -> Result<Compiled, Error> {
        let mut programs = self.input.programs(progress)?;
        if let Some(pre_link) = self.pipeline.pre_link() {
            programs = programs.iter().map(|program| program.for_link_time(&pre_link)).collect();
        }
        let modules: Vec<_> = programs.iter().flat_map(|program| program.own_modules()).collect();
        let [module] = modules[..] else {
            let named: Vec<_> = self.input.paths.iter().map(|path| path.display().to_string()).collect();
            let example =
                modules.first().map(|it| format!(", such as {}", it.path().display())).unwrap_or_default();
            refuse!(
                "{} has {} modules, and a trace follows one; name a file{example}",
                named.join(", "),
                modules.len()
            );
        };
        let (cache, _folder) = scratch_cache()?;
        let front = self.input.front_end(opt, Goal::Speed, &cache);
        front.compile_all(&programs, progress)?;
        front.compile(module).map_err(|bad| Error::Refused(bad.message))
    }
}

impl TwoRuns {
    pub fn contrast(&self) -> &Contrast {
        &self.contrast
    }

    /// Shrinks the first few functions in which the runs diverge to lit tests.
    pub fn write_tests(&self, folder: &Path, progress: &dyn Progress) -> Result<(), Error> {
        let causes = self.causes(MAX_TESTS, "test", progress);
        progress.stage("reducing", causes.len() as u64);
        let reduce = |(function, _): &(&str, _)| {
            change::reduce(self.arms.each_ref(), &self.module, function, &Aim::Cause)
                .inspect(|_| progress.advance(1))
        };
        let tests: Vec<_> = causes.par_iter().with_max_len(1).map(reduce).collect::<Result<_, _>>()?;
        progress.finish();
        for (((function, _), test), number) in causes.iter().zip(tests).zip(1..) {
            let name = words::printable(function);
            let Some(test) = test else {
                progress.note(&format!("`{name}` gets no test: alone, it does not show the difference."));
                continue;
            };
            let path = numbered_file(folder, number, function);
            files::write_atomic(&path, &test.text)?;
            let size = words::count(test.instructions as u64, "instruction");
            progress.note(&format!("The test for `{name}` has {size}: {}", path.display()));
        }
        Ok(())
    }

    /// Writes each function as it was just before the runs diverged, and notes the command that repeats the step.
    pub fn write_witnesses(&self, folder: &Path, progress: &dyn Progress) -> Result<(), Error> {
        let (Self { contrast, opt, pipeline, module, .. }, causes) =
            (self, self.causes(MAX_WITNESSES, "witness", progress));
        let find = |&cause| trace::witness(opt, pipeline, module, &contrast.candidate.outline, cause);
        let witnesses: Vec<_> = causes.par_iter().map(find).collect::<Result<_, _>>()?;
        for (((function, _), witness), number) in causes.iter().zip(witnesses).zip(1..) {
            let Some(witness) = witness else {
                progress.note(&format!(
                    "`{}` has no witness: the candidate has no such step to repeat.",
                    words::printable(function)
                ));
                continue;
            };
            let path = numbered_file(folder, number, function);
            files::write_atomic(&path, &witness.module)?;
            progress.note(&opt.shell_text(&witness.pipeline, &path.to_string_lossy(), "-"));
        }
        Ok(())
    }

    fn causes(
        &self,
        most: usize,
        noun: &str,
        progress: &dyn Progress,
    ) -> Vec<(&str, &trace::DivergencePoint)> {
        let mut causes = Vec::new();
        for cause in self.contrast.divergences.iter().filter_map(trace::Divergence::cause) {
            if !causes.contains(&cause) {
                causes.push(cause);
            }
        }
        if causes.len() > most {
            progress.note(&format!("Only the first {most} get a {noun}; choose others with --function."));
            causes.truncate(most);
        }
        causes
    }
}

fn numbered_file(folder: &Path, number: usize, function: &str) -> PathBuf {
    let stem: String = function.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').take(60).collect();
    folder.join(format!("{number}-{stem}.ll"))
}
