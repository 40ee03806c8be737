//! One edit to a pipeline, or a few that go together.

use std::fmt;

use passmap_llvm::{EditedPipeline, Opt, Pass, PipelineEdit, Position};
use serde::{Deserialize, Serialize};

use super::lab::Lab;
use crate::steps::Subject;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edits(pub Vec<PipelineEdit>);

impl Edits {
    pub fn skip(step: Position) -> Self {
        Self(vec![PipelineEdit::Skip(step)])
    }

    pub fn add(pass: &Pass, after: Position) -> Self {
        Self(vec![PipelineEdit::Add { pass: pass.clone(), after }])
    }

    pub fn and(&self, more: Self) -> Self {
        Self([self.0.clone(), more.0].concat())
    }

    /// The first step that is not run as it was, and the first from which on all are.
    pub fn span(&self) -> (Position, Position) {
        let spans = self.0.iter().map(|edit| match *edit {
            PipelineEdit::Skip(step) => (step, next(step)),
            PipelineEdit::Add { after, .. } => (next(after), next(after)),
            PipelineEdit::Move { step, after } => (step.min(next(after)), next(step.max(after))),
            _ => (Position::default(), Position::new(usize::MAX)),
        });
        spans.reduce(|all, own| (all.0.min(own.0), all.1.max(own.1))).unwrap_or_default()
    }

    /// Among edits that do the same, the one with the least is shown: a skip, then an addition, then a move.
    pub fn intricacy(&self) -> (usize, u8) {
        let kind = |edit: &PipelineEdit| match edit {
            PipelineEdit::Skip(_) => 0,
            PipelineEdit::Add { .. } => 1,
            _ => 3,
        };
        (self.0.len(), self.0.iter().map(kind).sum())
    }

    /// # Panics
    /// If a position is not one of the subject's.
    pub fn applied_to(&self, subject: &Subject) -> EditedPipeline {
        subject.steps().edited(&self.0).expect("edits are made from the pipeline's own positions")
    }

    /// The command that runs plain `opt` with them on `in.bc`.
    pub fn shell_text(&self, lab: &Lab) -> String {
        if self.0.is_empty() {
            return lab.opt.shell_text(lab.subject.steps().written(), "in.bc", "unedited.ll");
        }
        let edited = self.applied_to(&lab.subject);
        lab.opt.shell_text_with_flags(edited.text(), edited.flags(), "in.bc", "edited.ll")
    }

    /// Such as `gvn after instcombine at 93`.
    pub fn describe(&self, subject: &Subject) -> String {
        let describe = |(index, edit): (usize, &PipelineEdit)| match *edit {
            PipelineEdit::Add { ref pass, after } if matches!(self.0.get(index + 1), Some(PipelineEdit::Add { after: it, .. }) if *it == after) => {
                pass.bare_name().to_owned()
            }
            PipelineEdit::Skip(step) => format!("without {}", subject.describe(step)),
            PipelineEdit::Add { ref pass, after } => {
                format!("{} after {}", pass.bare_name(), subject.describe(after))
            }
            PipelineEdit::Move { step, after } => {
                format!("{} moved after {}", subject.describe(step), subject.describe(after))
            }
            _ => edit.to_string(),
        };
        Vec::from_iter(self.0.iter().enumerate().map(describe)).join(", ")
    }
}

impl fmt::Display for Edits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(ToString::to_string)).join(" "))
    }
}

/// All that plain `opt` needs besides the text.
pub fn flags_for(opt: &Opt, edited: &EditedPipeline) -> Vec<String> {
    [opt.arguments(), edited.flags().to_vec()].concat()
}

pub fn next(step: Position) -> Position {
    Position::new(step.index() + 1)
}

pub fn previous(step: Position) -> Position {
    Position::new(step.index().saturating_sub(1))
}
