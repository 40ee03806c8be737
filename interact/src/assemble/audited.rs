//! All that a run finds, and a shard saves. [`Evidence`] cannot grow, as its fields are released; this can.

use std::collections::{BTreeMap, BTreeSet};

use passmap_extractor::Extraction;
use passmap_map::model::Map;

use super::{Evidence, MixedCounters, metadata};
use crate::audit::MismatchWitness;

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AuditedEvidence {
    pub evidence: Evidence,
    pub witnesses: Vec<MismatchWitness>,
    /// See [`Map::fallbacks`].
    pub fallbacks: BTreeSet<String>,
}

impl AuditedEvidence {
    /// The key in [`Evidence::identity`] of [`Map::probed`].
    pub const PROBED: &str = "whether the probe ran";

    pub fn new(evidence: Evidence, witnesses: Vec<MismatchWitness>) -> Self {
        Self { evidence, witnesses, fallbacks: BTreeSet::new() }
    }

    pub fn to_map(&self, extraction: Option<&Extraction>) -> Result<Map, MixedCounters> {
        let mut map = self.evidence.to_map(extraction)?;
        metadata::add_witnesses(&mut map, &self.witnesses);
        map.fallbacks = self.fallbacks.iter().cloned().collect();
        map.probed = self.evidence.identity.get(Self::PROBED).is_some_and(|value| value == "true");
        Ok(map)
    }

    /// The modules that `map`, which [`Self::to_map`] made, names by paths relative to its folder.
    pub fn files(&self, map: &Map) -> BTreeMap<String, String> {
        let mut files = self.evidence.study.files.clone();
        let modules = self.witnesses.iter().map(|witness| (witness.file(), witness.module.clone()));
        files.extend(
            modules.filter(|(file, _)| map.audit_witnesses.iter().any(|it| it.witness.file == *file)),
        );
        files
    }
}
