//! Evidence together with the witnesses of its audit: all that a run finds, and a shard saves.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use passmap_extractor::Extraction;
use passmap_interact::audit::Witness;

use super::{Evidence, MixedCounters, ShardError, metadata};
use crate::model::Map;

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AuditedEvidence {
    pub evidence: Evidence,
    pub witnesses: Vec<Witness>,
}

impl AuditedEvidence {
    pub fn new(evidence: Evidence, witnesses: Vec<Witness>) -> Self {
        Self { evidence, witnesses }
    }

    pub fn to_map(&self, extraction: Option<&Extraction>) -> Result<Map, MixedCounters> {
        let mut map = self.evidence.to_map(extraction)?;
        metadata::add_witnesses(&mut map, &self.witnesses);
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

    pub fn save(&self, path: &Path) -> Result<(), ShardError> {
        self.evidence.save_with(path, &self.witnesses)
    }

    /// As [`Evidence::merge`]. Of like witnesses, that of the first program stays, as in a single run.
    pub fn merge(paths: &[PathBuf]) -> Result<Self, ShardError> {
        let mut all = Vec::new();
        let evidence = Evidence::merge_with(paths, &mut all)?;
        all.sort_by(|a, b| a.program.cmp(&b.program));
        let mut witnesses: Vec<Witness> = Vec::new();
        for witness in all {
            if !witnesses.iter().any(|known| known.is_like(&witness)) {
                witnesses.push(witness);
            }
        }
        Ok(Self { evidence, witnesses })
    }
}
