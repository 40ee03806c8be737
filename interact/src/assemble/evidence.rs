//! What the stages found, before it is summed into a map. A shard saves it, so that `merge` makes its
//! map by the same code as a single run.

use std::collections::BTreeMap;

use passmap_extractor::Extraction;
use passmap_llvm::observe::{ModuleObservation, Survey};
use passmap_map::model::{FORMAT_VERSION, Map, Provenance};
use passmap_measure::ProgramWorth;
use serde::{Deserialize, Serialize};

use super::metadata::{self, Observation};
use super::traces::{Traced, add_traces};
use super::{MixedCounters, add_worth, pairs};
use crate::pairs::{EdgePrograms, Study};
use crate::trace::Outline;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// Each thing that shards of one experiment agree on, by what a message calls it.
    pub identity: BTreeMap<String, String>,
    pub provenance: Provenance,
    pub study: Study,
    pub survey: Option<Survey>,
    /// By program, then in the order of its modules.
    pub modules: BTreeMap<String, Vec<ModuleEvidence>>,
    pub worth: Vec<ProgramWorth>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModuleEvidence {
    pub name: String,
    pub observation: ModuleObservation,
    /// The trace of -O3, or why there is none; `None` if none was asked for.
    pub outline: Option<Result<Outline, String>>,
}

impl Evidence {
    /// What a shard's evidence is called in its folder.
    pub const FILE: &str = "shard.json";

    pub fn to_map(&self, extraction: Option<&Extraction>) -> Result<Map, MixedCounters> {
        self.to_map_with(extraction, None)
    }

    pub(super) fn to_map_with(
        &self,
        extraction: Option<&Extraction>,
        edge_programs: Option<&EdgePrograms>,
    ) -> Result<Map, MixedCounters> {
        let mut map =
            Map { format_version: FORMAT_VERSION, provenance: self.provenance.clone(), ..Map::default() };
        let modules: Vec<_> =
            self.modules.values().flatten().map(|module| module.observation.clone()).collect();
        let observation = self.survey.as_ref().map(|survey| Observation { survey, modules: &modules });
        metadata::fill(&mut map, extraction, observation);
        pairs::add(&mut map, &self.study, edge_programs);
        metadata::withdraw_refuted(&mut map);
        add_worth(&mut map, &self.worth)?;
        let traced = self.modules.iter().flat_map(|(program, modules)| {
            modules.iter().filter_map(|module| {
                Some(Traced {
                    program: program.clone(),
                    module: module.name.clone(),
                    outline: module.outline.clone()?,
                })
            })
        });
        add_traces(&mut map, traced);
        map.provenance.stages.extract = extraction.is_some();
        map.provenance.stages.observe = self.survey.is_some();
        map.provenance.stages.interact = true;
        map.provenance.stages.measure = !self.worth.is_empty();
        map.notes.extend(notes(&map, extraction));
        Ok(map)
    }
}

fn notes(map: &Map, extraction: Option<&Extraction>) -> Vec<String> {
    let mut notes = Vec::new();
    if extraction.is_none() {
        notes.push(
            "No sources were read, so the map has only observed `requires` and `preserves` edges, and no source \
             places. Give LLVM's source tree with `--source DIR`."
                .to_owned(),
        );
    }
    let toolchain =
        map.provenance.toolchain.as_ref().and_then(|toolchain| toolchain.version.split('.').next());
    if let (Some(sources), Some(toolchain)) = (extraction.and_then(|e| e.llvm_version), toolchain)
        && sources.to_string() != toolchain
    {
        notes.push(format!(
            "The sources are those of LLVM {sources}, but the passes ran in LLVM {toolchain}, so declared and \
             observed edges may differ for that reason alone."
        ));
    }
    if let Some(shard) = &map.provenance.shard {
        notes.push(format!("This is shard {shard} of a larger map; join the shards with `passmap merge`."));
    }
    notes
}
