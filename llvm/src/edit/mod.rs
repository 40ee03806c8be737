//! Skips, adds and moves steps of a pipeline.
//!
//! The printed text of `default<O3>` does not hold all its settings. So the probe edits the pipeline that LLVM
//! built, and the edited text, with flags that stand in for those settings, is for plain `opt`.

mod tree;

use std::fmt;

use crate::probe::protocol::Plan;
use crate::{Error, Opt, Pass, Pipeline, Position};
use tree::Tree;

/// What `default<O3>` sets inside its inliner and its first unroller, and does not print.
const O3_FLAGS: [&str; 3] =
    ["-inlinedefault-threshold=250", "-locally-hot-callsite-threshold=525", "-unroll-threshold-default=300"];

/// Positions are those of the unedited pipeline. A pass that cannot run inside the adaptor of the step that it
/// follows splits that adaptor in two.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PipelineEdit {
    /// Its adaptors still run.
    Skip(Position),
    Add {
        pass: Pass,
        after: Position,
    },
    Move {
        step: Position,
        after: Position,
    },
}

/// A pipeline whose steps can be edited.
#[derive(Clone, Debug)]
pub struct Steps {
    written: String,
    spelt_out: Pipeline,
    flags: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EditedPipeline {
    plan: Plan,
    text: String,
    flags: Vec<String>,
}

impl Opt {
    /// The steps of a nested pipeline.
    pub fn steps(&self, pipeline: &Pipeline) -> Result<Steps, Error> {
        let written = pipeline.to_string();
        let name = |flag: &str| flag.trim_start_matches('-').split('=').next().map(str::to_owned);
        let is_unset = |flag: &&str| self.settings().flags.iter().all(|own| name(own) != name(flag));
        let flags = O3_FLAGS.into_iter().filter(|_| written.contains("<O3>")).filter(is_unset);
        Ok(Steps { spelt_out: self.spell_out(pipeline)?, flags: flags.map(str::to_owned).collect(), written })
    }
}

impl Steps {
    /// With aliases such as `default<O3>` spelt out, so that each leaf has its position.
    pub fn spelt_out(&self) -> &Pipeline {
        &self.spelt_out
    }

    /// What plain `opt` needs with that text, to stand in for the settings that it does not hold.
    pub fn flags(&self) -> &[String] {
        &self.flags
    }

    pub fn edited(&self, edits: &[PipelineEdit]) -> Result<EditedPipeline, Error> {
        let (mut tree, length) = (Tree::of(&self.spelt_out), self.spelt_out.leaves().len());
        for edit in edits {
            let reason =
                || format!("the pipeline has {length} steps, numbered from 0; `passmap trace` lists them");
            tree.apply(edit).ok_or_else(|| Error::BadPass { text: edit.to_string(), reason: reason() })?;
        }
        let (removed, insertions) = tree.changes(length);
        let plan = Plan {
            text: self.written.clone(),
            length: Some(length),
            foreign: Vec::new(),
            removed,
            insertions,
        };
        Ok(EditedPipeline { plan, text: tree.text().to_string(), flags: self.flags.clone() })
    }
}

impl EditedPipeline {
    /// A nested pipeline, which may be empty, with no edit.
    pub fn as_written(pipeline: &str) -> Self {
        let plan = Plan { text: pipeline.to_owned(), ..Plan::default() };
        Self { plan, text: pipeline.to_owned(), flags: Vec::new() }
    }

    /// For `opt -passes=`, with [`Self::flags`].
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn flags(&self) -> &[String] {
        &self.flags
    }

    /// The cache key of running it.
    pub fn identity(&self, opt: &Opt) -> passmap_support::Digest {
        opt.identity_for(&self.plan.text).with(opt.identity_for(&self.text)).and(format!("{:?}", self.plan))
    }

    pub(crate) fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The pipeline as it was written, if there is no edit.
    pub(crate) fn unedited(&self) -> Option<&str> {
        (self.plan.removed.is_empty() && self.plan.insertions.is_empty()).then_some(&self.plan.text)
    }
}

impl fmt::Display for PipelineEdit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Skip(step) => write!(f, "skip:{step}"),
            Self::Add { pass, after } => write!(f, "add:{}@{after}", pass.text),
            Self::Move { step, after } => write!(f, "move:{step}@{after}"),
        }
    }
}
