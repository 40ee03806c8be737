//! What every search for edits starts from: the pipeline, the passes to add to it, and what a map knows of them.

use std::collections::BTreeSet;

use passmap_llvm::follow::Run;
use passmap_llvm::{
    EditedPipeline, Error, Fault, FaultKind, Level, Opt, Pass, PipelineEdit, Position, Session,
};
use passmap_map::model::{Map, Relation};
use passmap_map::steps::StepRelation;

use crate::steps::Subject;

pub struct Lab {
    pub(super) opt: Opt,
    pub(super) subject: Subject,
    /// The passes to add. Of those that do the same to a function, the first is tried.
    pub(super) guests: Vec<Pass>,
    /// The pass of each step, and the level that it runs at.
    steps: Vec<(String, Level)>,
    /// From a map: steps that harm or starve, steps with the passes that they leave work for, and passes with those
    /// that they enable.
    harmful: BTreeSet<Position>,
    leaves_work: BTreeSet<(Position, String)>,
    enables: BTreeSet<(String, String)>,
}

impl Lab {
    /// Additions are of the passes of the pipeline and of -O3, with each set of parameters that those use and with
    /// none, and of the list `more`.
    pub fn new(opt: &Opt, subject: Subject, more: Option<&str>) -> Result<Self, Error> {
        let variants = opt.pass_variants(&format!("{},default<O3>", subject.steps().written()))?;
        let names = Vec::from_iter(variants.iter().map(Pass::bare_name)).join(",");
        // A plugin's pass may insist on its parameters.
        let bare = opt.passes(Some(&names)).unwrap_or_default();
        let more = more.map(|list| opt.pass_variants(list)).transpose()?.unwrap_or_default();
        let mut seen = BTreeSet::new();
        let variants = without_defaults(opt, variants, &bare);
        let guests =
            [bare, variants, more].into_iter().flatten().filter(|it| seen.insert(it.pipeline.clone()));
        let leaves = subject.steps().spelt_out().leaves();
        let steps = leaves.iter().map(|leaf| (leaf.pass.name.clone(), leaf.level())).collect();
        let (harmful, leaves_work, enables) = Default::default();
        Ok(Self { opt: opt.clone(), guests: guests.collect(), steps, subject, harmful, leaves_work, enables })
    }

    /// Has the edits that a map's edges point to tried first.
    pub fn learn_from(&mut self, map: &Map) {
        let enabling = map.interactions.iter().filter(|edge| edge.relation == Relation::Enables);
        let name = |id: &str| map.passes.iter().find(|pass| pass.id == id).map(|pass| pass.name.clone());
        self.enables = enabling.filter_map(|edge| name(&edge.from).zip(name(&edge.to))).collect();
        // The positions of another pipeline, or of another LLVM's, mean nothing here.
        let studied = map.steps.pipeline(self.subject.name()).filter(|it| it.steps.len() == self.steps.len());
        for link in studied.iter().flat_map(|it| &it.edges).map(|edge| edge.link) {
            match link.relation {
                StepRelation::Starves => drop(self.harmful.insert(link.from)),
                StepRelation::LeavesWorkFor => {
                    self.leaves_work.insert((link.from, self.pass_at(link.to).to_owned()));
                }
                _ => {}
            }
        }
    }

    /// Whether the map has an edge that speaks for this edit.
    pub(super) fn expects_much_of(&self, edit: &PipelineEdit) -> bool {
        match edit {
            PipelineEdit::Skip(step) | PipelineEdit::Move { step, .. } => self.harmful.contains(step),
            PipelineEdit::Add { pass, after } => {
                let name = || pass.bare_name().to_owned();
                self.leaves_work.contains(&(*after, name()))
                    || self.enables.contains(&(self.pass_at(*after).to_owned(), name()))
            }
            _ => false,
        }
    }

    pub(super) fn pass_at(&self, step: Position) -> &str {
        self.steps.get(step.index()).map_or("", |(name, _)| name)
    }

    pub(super) fn level_at(&self, step: Position) -> Level {
        self.steps.get(step.index()).map_or(Level::Module, |(_, level)| *level)
    }

    pub(super) fn positions(&self) -> impl DoubleEndedIterator<Item = Position> + use<> {
        (0..self.steps.len()).map(Position::new)
    }

    /// The last step of each outermost element. A module pass can follow it without splitting an adaptor.
    pub(super) fn joints(&self) -> Vec<Position> {
        let mut count = 0;
        let ends = self.subject.steps().spelt_out().0.iter().filter_map(|element| {
            count += element.inner.as_ref().map_or(1, |inner| inner.leaves().len());
            count.checked_sub(1).map(Position::new)
        });
        ends.collect()
    }
}

/// Each variant with only the parameters that its bare pass does not print. One that has no others is left out.
fn without_defaults(opt: &Opt, variants: Vec<Pass>, bare: &[Pass]) -> Vec<Pass> {
    let printed =
        opt.expand(&Vec::from_iter(bare.iter().map(|pass| &*pass.pipeline)).join(",")).unwrap_or_default();
    let defaults = printed.leaves();
    let shorten = |mut pass: Pass| {
        let default = defaults.iter().find(|leaf| leaf.pass.name == pass.bare_name());
        let own = pass.text.strip_suffix('>').and_then(|text| text.split_once('<'));
        let Some((default, (name, own))) = default.and_then(|it| it.pass.parameters.as_ref()).zip(own) else {
            return Some(pass);
        };
        let own = Vec::from_iter(own.split(';').filter(|it| default.split(';').all(|known| known != *it)));
        let short = format!("{name}<{}>", own.join(";"));
        let is_bare = own.iter().all(|it| it.is_empty());
        (pass.pipeline, pass.text) = (pass.pipeline.replace(&pass.text, &short), short);
        (!is_bare).then_some(pass)
    };
    // LLVM would check a bare `instcombine` for a fixpoint, so its parameters stay.
    let keeps = |pass: &Pass| bare.iter().any(|it| it.name == pass.bare_name() && it.text != it.name);
    variants.into_iter().filter_map(|pass| if keeps(&pass) { Some(pass) } else { shorten(pass) }).collect()
}

/// As [`Session::follow`], which here has to serve.
pub fn follow<T>(
    session: &mut Session,
    pipeline: &EditedPipeline,
    steer: impl FnMut(&mut Run) -> Result<T, Fault>,
) -> Result<T, Fault> {
    let message = || "the probe cannot follow this pipeline; `passmap doctor` says what it lacks".to_owned();
    session.follow(pipeline, steer)?.ok_or_else(|| Fault { kind: FaultKind::Interrupted, message: message() })
}

/// Asks about a module as it is.
pub fn inspect<T>(
    opt: &Opt,
    module: &[u8],
    ask: impl FnMut(&mut Run) -> Result<T, Fault>,
) -> Result<T, Fault> {
    follow(&mut opt.session(module), &EditedPipeline::as_written(""), ask)
}
