//! All that a run finds, and a shard saves. [`Evidence`] cannot grow, as its fields are released; this can.

use std::collections::{BTreeMap, BTreeSet};

use passmap_extractor::Extraction;
use passmap_map::model::Map;

use super::{Evidence, MixedCounters, metadata, steps};
use crate::audit::MismatchWitness;
use crate::pairs::EdgePrograms;

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AuditedEvidence {
    pub evidence: Evidence,
    pub witnesses: Vec<MismatchWitness>,
    /// `None` where it is not known.
    pub edge_programs: Option<EdgePrograms>,
    pub steps: crate::steps::Study,
    /// See [`Map::fallbacks`].
    pub fallbacks: BTreeSet<String>,
}

impl AuditedEvidence {
    /// The key in [`Evidence::identity`] of [`Map::probed`].
    pub const PROBED: &str = "whether the probe ran";
    /// That of [`Map::studies_variants`].
    pub const VARIANTS: &str = "whether each variant of a pass was studied";
    /// That of [`Map::counts_repeats_once`].
    pub const REPEATS: &str = "whether repeated functions count once";
    /// Those of [`Map::only`] and [`Map::skip`], with a pattern on each line.
    pub const ONLY: &str = "--only";
    pub const SKIP: &str = "--skip";

    pub fn new(evidence: Evidence, witnesses: Vec<MismatchWitness>) -> Self {
        Self { evidence, witnesses, ..Self::default() }
    }

    pub fn to_map(&self, extraction: Option<&Extraction>) -> Result<Map, MixedCounters> {
        let mut map = self.evidence.to_map_with(extraction, self.edge_programs.as_ref())?;
        steps::add(&mut map, &self.steps);
        metadata::add_witnesses(&mut map, &self.witnesses);
        map.fallbacks = self.fallbacks.iter().cloned().collect();
        let holds = |key| self.evidence.identity.get(key).is_some_and(|value| value == "true");
        (map.probed, map.studies_variants) = (holds(Self::PROBED), holds(Self::VARIANTS));
        let lines = |key| {
            self.evidence.identity.get(key).into_iter().flat_map(|it| it.lines()).map(str::to_owned).collect()
        };
        (map.counts_repeats_once, map.only, map.skip) =
            (holds(Self::REPEATS), lines(Self::ONLY), lines(Self::SKIP));
        Ok(map)
    }

    /// The modules that `map`, which [`Self::to_map`] made, names by paths relative to its folder.
    pub fn files(&self, map: &Map) -> BTreeMap<String, String> {
        let mut files = self.evidence.study.files.clone();
        let modules = self.witnesses.iter().map(|witness| (witness.file(), witness.module.clone()));
        files.extend(
            modules.filter(|(file, _)| map.audit_witnesses.iter().any(|it| it.witness.file == *file)),
        );
        files.extend(self.steps.used_files());
        files
    }
}
