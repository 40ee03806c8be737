//! Joins what a map lists of a step with what skipping it showed.

use std::collections::BTreeMap;
use std::fmt;

use passmap_llvm::Position;

use crate::model::{Map, Step, without_parameters};
use crate::steps::{StepWorth, StudiedPipeline};

/// A step of a studied pipeline, with all that the map knows of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StudiedStep<'a> {
    pub position: Position,
    pub listed: &'a Step,
    pub worth: &'a StepWorth,
    /// Such as `instcombine#3`, which a pipeline edit takes for its position.
    pub alias: String,
    /// The part of all its pipeline's steps' time that it took.
    pub time_share: Option<f64>,
}

impl Map {
    pub fn steps_of<'a>(&'a self, pipeline: &'a StudiedPipeline) -> Vec<StudiedStep<'a>> {
        let seconds = |step: &StepWorth| step.followed.map(|it| it.seconds);
        let total: f64 = pipeline.steps.iter().filter_map(seconds).sum();
        let listed = self.pipelines.iter().filter(|it| it.name == pipeline.name).flat_map(|it| &it.steps);
        let mut occurrences = BTreeMap::<&str, usize>::new();
        let step = |((position, worth), listed): (_, &'a Step)| {
            let name = listed.text.split('<').next().unwrap_or_default();
            let occurrence = occurrences.entry(name).and_modify(|count| *count += 1).or_insert(1);
            let time_share = seconds(worth).filter(|_| total > 0.0).map(|own| own / total);
            StudiedStep { position, listed, worth, alias: format!("{name}#{occurrence}"), time_share }
        };
        pipeline.positions().zip(listed).map(step).collect()
    }
}

impl<'a> StudiedStep<'a> {
    pub fn name(&self) -> &'a str {
        without_parameters(&self.listed.text)
    }
}

/// Such as `licm at 39`.
impl fmt::Display for StudiedStep<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} at {}", self.name(), self.position)
    }
}
