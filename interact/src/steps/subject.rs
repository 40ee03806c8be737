//! A pipeline that the user named with `--pipeline`.

use std::borrow::Cow;

use passmap_llvm::{EditedPipeline, Error, Opt, Pipeline, PipelineEdit, Position, Steps};
use passmap_programs::Program;

const LEVELS: [&str; 6] = ["O0", "O1", "O2", "O3", "Os", "Oz"];

#[derive(Clone, Debug)]
pub struct Subject {
    pub(super) given: String,
    name: String,
    steps: Steps,
    real: EditedPipeline,
}

impl Subject {
    /// Reads a pipeline, which may follow `NAME=`. Without that it goes by its level, or else by its text.
    pub fn new(opt: &Opt, given: &str) -> Result<Self, Error> {
        let is_name =
            |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        let named =
            given.split_once('=').map(|(name, text)| (name.trim(), text)).filter(|(name, _)| is_name(name));
        let text = named.map_or(given, |(_, text)| text);
        let bad = |reason: &str| Error::BadPass { text: given.to_owned(), reason: reason.to_owned() };
        let steps = opt.steps(&opt.nest(text)?)?;
        if steps.spelt_out().leaves().is_empty() {
            return Err(bad("it has no step; give a pipeline such as O3 or `sroa,gvn`"));
        }
        let level = LEVELS.into_iter().find(|level| steps.written() == format!("default<{level}>"));
        let name = match (named, level) {
            (Some((name, _)), _) if LEVELS.contains(&name) && level != Some(name) => {
                return Err(bad("that is the name of one of LLVM's pipelines; choose another"));
            }
            (Some((name, _)), _) | (None, Some(name)) => name.to_owned(),
            (None, None) => Pipeline::parse(text)?.to_string(),
        };
        Ok(Self { given: given.to_owned(), name, real: steps.edited(&[])?, steps })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn steps(&self) -> &Steps {
        &self.steps
    }

    /// What it runs on: at link time, each program merged into one module.
    pub fn inputs<'a>(&self, programs: &'a [Program]) -> Cow<'a, [Program]> {
        let merged =
            |pre_link: String| programs.iter().map(|program| program.for_link_time(&pre_link)).collect();
        self.real.pre_link().map_or(Cow::Borrowed(programs), merged)
    }

    pub fn is_of_link_time(&self) -> bool {
        self.real.pre_link().is_some()
    }

    pub(crate) fn real(&self) -> &EditedPipeline {
        &self.real
    }

    pub(crate) fn positions(&self) -> Vec<Position> {
        self.steps.spelt_out().positions().map(|(position, _)| position).collect()
    }

    /// The pipeline without some of its own steps.
    pub(super) fn without(&self, steps: &[Position]) -> EditedPipeline {
        let skips = Vec::from_iter(steps.iter().copied().map(PipelineEdit::Skip));
        self.steps.edited(&skips).unwrap_or_else(|_| self.real.clone())
    }

    /// Such as `licm at 39`.
    pub(crate) fn describe(&self, step: Position) -> String {
        let leaves = self.steps.spelt_out().leaves();
        format!("{} at {step}", leaves.get(step.index()).map_or("", |leaf| &leaf.pass.name))
    }
}
