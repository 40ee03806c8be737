//! The results of a study of steps, which add up over modules, programs and shards.

use std::collections::{BTreeMap, BTreeSet};

use passmap_map::model::{Failure, Witness};
use passmap_map::steps::{StepEdge, StepEffect, StepStudy, StepWorth, StudiedPipeline};

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Study {
    pub results: StepStudy,
    /// By their ids, each with the size of the functions that it needs, by which the best was chosen.
    pub witnesses: BTreeMap<String, (u64, Witness)>,
    /// What witnesses and failures name, by paths relative to the map's folder.
    pub files: BTreeMap<String, String>,
    pub failures: Vec<Failure>,
    pub notes: BTreeSet<String>,
}

impl Study {
    /// Adds a study of the same pipelines on other programs.
    pub fn add(&mut self, part: Self) {
        let StepStudy { pipelines, functions, features, .. } = part.results;
        if self.results.pipelines.is_empty() {
            self.results.pipelines = pipelines;
        } else {
            self.results
                .pipelines
                .iter_mut()
                .zip(pipelines)
                .for_each(|(own, other)| add_pipeline(own, other));
        }
        self.results.functions.extend(functions);
        self.results.features.extend(features);
        for (id, new) in part.witnesses {
            let rank = |(size, it): &(u64, Witness)| (*size, it.program.clone(), it.function.clone());
            if self.witnesses.get(&id).is_none_or(|known| rank(&new) < rank(known)) {
                self.witnesses.insert(id, new);
            }
        }
        self.files.extend(part.files);
        self.failures.extend(part.failures);
        self.notes.extend(part.notes);
    }

    /// The files that a command still names.
    pub fn used_files(&self) -> impl Iterator<Item = (String, String)> {
        let of_witnesses = self.witnesses.values().flat_map(|(_, witness)| &witness.commands);
        let commands = of_witnesses.chain(self.failures.iter().flat_map(|failure| &failure.commands));
        let words = BTreeSet::from_iter(commands.flat_map(|command| command.split([' ', '@', '\''])));
        self.files.clone().into_iter().filter(move |(file, _)| words.contains(file.as_str()))
    }
}

/// The edges of the two must be of other programs.
fn add_pipeline(own: &mut StudiedPipeline, other: StudiedPipeline) {
    own.modules += other.modules;
    own.steps.iter_mut().zip(other.steps).for_each(|(own, other)| add_step(own, other));
    let mut edges = BTreeMap::new();
    for edge in std::mem::take(&mut own.edges).into_iter().chain(other.edges) {
        let sum = edges.entry(edge.link).or_insert_with(|| StepEdge::new(edge.link));
        sum.functions += edge.functions;
        sum.lasting += edge.lasting;
        sum.programs += edge.programs;
        sum.witness = sum.witness.take().or(edge.witness);
    }
    own.edges = edges.into_values().collect();
}

pub(super) fn add_step(own: &mut StepWorth, other: StepWorth) {
    own.functions_changed += other.functions_changed;
    own.distance += other.distance;
    own.is_active |= other.is_active;
    own.needed += other.needed;
    own.failed += other.failed;
    own.measured += other.measured;
    for (program, effect) in other.programs {
        let join = |known: &mut StepEffect| {
            known.needed += effect.needed;
            known.has_failed |= effect.has_failed;
        };
        own.programs.entry(program).and_modify(join).or_insert(effect);
    }
    if let Some(other) = other.followed {
        let own = own.followed.get_or_insert_default();
        own.is_required |= other.is_required;
        own.disturbed += other.disturbed;
        own.helps += other.helps;
        own.harms += other.harms;
        own.trades += other.trades;
        own.seconds += other.seconds;
    }
}
