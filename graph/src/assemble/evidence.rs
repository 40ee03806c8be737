//! What the stages found, before it is summed into a map. A shard saves it, so that `merge` makes its
//! map by the same code as a single run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use passmap_extractor::Extraction;
use passmap_interact::Shard;
use passmap_interact::audit::Witness;
use passmap_interact::pairs::Study;
use passmap_interact::trace::Outline;
use passmap_llvm::files::{read_text, write_atomic};
use passmap_llvm::observe::{ModuleObservation, Survey};
use passmap_measure::{CounterKind, ProgramWorth};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::metadata::{self, Observation};
use super::traces::{Traced, add_traces};
use super::{MixedCounters, add_worth, pairs};
use crate::location::{Location, Rewrite};
use crate::model::{FORMAT_VERSION, Map, Provenance};

const SHARD_VERSION: u32 = 1;
const SIZE_LIMIT: u64 = 8 << 30;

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

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ShardError {
    #[error("{} is not a shard; make shards with `passmap map --shard I/N -o DIR`", .0.display())]
    NotAShard(PathBuf),
    #[error("{} is damaged: {reason}; make that shard again", path.display())]
    Damaged { path: PathBuf, reason: String },
    #[error("{} has format version {found}, and this passmap reads {SHARD_VERSION}; upgrade passmap", path.display())]
    TooNew { path: PathBuf, found: u32 },
    #[error(
        "{} and {} are shards of different experiments: they differ in {what}; make all shards with one command line",
        one.display(), other.display()
    )]
    Mismatch { one: PathBuf, other: PathBuf, what: String },
    #[error("{0}; give each shard once")]
    Incomplete(String),
    #[error(transparent)]
    File(#[from] passmap_llvm::Error),
}

#[derive(Serialize, Deserialize)]
struct Saved<E, W = Vec<Witness>> {
    format_version: u32,
    evidence: E,
    #[serde(default)]
    audit_witnesses: W,
}

impl Evidence {
    /// What a shard's evidence is called in its folder.
    pub const FILE: &str = "shard.json";

    pub fn to_map(&self, extraction: Option<&Extraction>) -> Result<Map, MixedCounters> {
        let mut map =
            Map { format_version: FORMAT_VERSION, provenance: self.provenance.clone(), ..Map::default() };
        let modules: Vec<_> =
            self.modules.values().flatten().map(|module| module.observation.clone()).collect();
        let observation = self.survey.as_ref().map(|survey| Observation { survey, modules: &modules });
        metadata::fill(&mut map, extraction, observation);
        pairs::add(&mut map, &self.study);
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

    pub fn save(&self, path: &Path) -> Result<(), ShardError> {
        self.save_with(path, &[])
    }

    pub(super) fn save_with(&self, path: &Path, audit_witnesses: &[Witness]) -> Result<(), ShardError> {
        let (mut evidence, mut audit_witnesses) = (self.clone(), audit_witnesses.to_vec());
        evidence.provenance.counter = self.counter(CounterKind::method);
        let location = Location::of(&path.with_file_name(""));
        evidence.rewrite_paths(&mut audit_witnesses, Rewrite::ToRelative(&location));
        let saved = Saved { format_version: SHARD_VERSION, evidence, audit_witnesses };
        let damaged = |error: serde_json::Error| ShardError::Damaged {
            path: path.to_owned(),
            reason: error.to_string(),
        };
        Ok(write_atomic(path, serde_json::to_vec(&saved).map_err(damaged)?)?)
    }

    /// Joins all the shards of one experiment. Each path is a shard's folder or its saved evidence.
    pub fn merge(paths: &[PathBuf]) -> Result<Self, ShardError> {
        Self::merge_with(paths, &mut Vec::new())
    }

    /// Also gathers the shards' witnesses of the audit.
    pub(super) fn merge_with(
        paths: &[PathBuf],
        audit_witnesses: &mut Vec<Witness>,
    ) -> Result<Self, ShardError> {
        let mut whole = Self::default();
        let mut places: BTreeMap<u32, Vec<&Path>> = BTreeMap::new();
        let (mut count, mut counter) = (0, None);
        for path in paths {
            let (shard, part) = Self::load(path, audit_witnesses)?;
            if places.is_empty() {
                (count, whole.identity) = (shard.count(), part.identity.clone());
            }
            let things: BTreeSet<&String> = whole.identity.keys().chain(part.identity.keys()).collect();
            let differs = |what: &&String| whole.identity.get(*what) != part.identity.get(*what);
            let mut what: Vec<&str> = things.into_iter().filter(differs).map(String::as_str).collect();
            what.extend((shard.count() != count).then_some("the number of shards"));
            if !what.is_empty() {
                return Err(ShardError::Mismatch {
                    one: paths[0].clone(),
                    other: path.clone(),
                    what: what.join(", "),
                });
            }
            places.entry(shard.index()).or_default().push(path);
            counter = counter.or(part.provenance.counter.clone());
            if shard.index() == 1 {
                (whole.provenance, whole.survey) =
                    (Provenance { shard: None, ..part.provenance }, part.survey);
            }
            whole.study = Study::merge([std::mem::take(&mut whole.study), part.study]);
            whole.modules.extend(part.modules);
            whole.worth.extend(part.worth);
        }
        whole.provenance.counter = counter;
        check_complete(&places, count).map(|()| whole)
    }

    fn load(given: &Path, witnesses: &mut Vec<Witness>) -> Result<(Shard, Self), ShardError> {
        let path = if given.is_dir() { given.join(Self::FILE) } else { given.to_owned() };
        if !path.exists() {
            return Err(ShardError::NotAShard(given.to_owned()));
        }
        let text = read_text(&path, SIZE_LIMIT)?;
        match serde_json::from_str::<Saved<IgnoredAny, IgnoredAny>>(&text).map(|saved| saved.format_version) {
            Ok(found) if found > SHARD_VERSION => return Err(ShardError::TooNew { path, found }),
            Err(error) if error.is_data() => return Err(ShardError::NotAShard(given.to_owned())),
            _ => {}
        }
        let damaged = |reason: String| ShardError::Damaged { path: path.clone(), reason };
        let Saved::<Self> { mut evidence, mut audit_witnesses, .. } =
            serde_json::from_str(&text).map_err(|error| damaged(error.to_string()))?;
        if !evidence.study.is_consistent() {
            return Err(damaged("it refers to passes that it does not list".to_owned()));
        }
        // A shard that names no method was counted with Cachegrind's own defaults.
        evidence.provenance.counter = evidence.counter(CounterKind::name);
        let location = Location::of(&path.with_file_name(""));
        evidence.rewrite_paths(&mut audit_witnesses, Rewrite::ToAbsolute(&location));
        witnesses.extend(audit_witnesses);
        let shard = evidence.provenance.shard.as_ref().and_then(|shard| shard.parse().ok());
        Ok((shard.ok_or_else(|| ShardError::NotAShard(given.to_owned()))?, evidence))
    }

    /// The method in the provenance, or else what `default` calls the counter.
    fn counter(&self, default: fn(CounterKind) -> &'static str) -> Option<String> {
        let unnamed = || self.worth.first().map(|worth| default(worth.counter).to_owned());
        self.provenance.counter.clone().or_else(unnamed)
    }

    fn rewrite_paths(&mut self, audit_witnesses: &mut [Witness], rewrite: Rewrite) {
        let failure = |message: &mut String, commands: Option<&mut Vec<String>>| {
            rewrite.message(message);
            commands.into_iter().for_each(|commands| rewrite.commands(commands));
        };
        rewrite.provenance(&mut self.provenance);
        self.study.witnesses.values_mut().for_each(|witness| rewrite.commands(&mut witness.commands));
        audit_witnesses.iter_mut().for_each(|witness| rewrite.commands(&mut witness.commands));
        for mut failed in std::mem::take(&mut self.study.failures) {
            failure(&mut failed.message, Some(&mut failed.commands));
            self.study.failures.insert(failed);
        }
        for module in self.modules.values_mut().flatten() {
            if let Some(Err(reason)) = &mut module.outline {
                rewrite.message(reason);
            }
        }
        for worth in &mut self.worth {
            match &mut worth.costs {
                Ok(costs) => {
                    let of_passes =
                        costs.passes.iter_mut().flat_map(|pass| [&mut pass.alone, &mut pass.ablated]);
                    let optional = of_passes.chain([&mut costs.loop_adaptor]).flatten();
                    let builds = optional.chain([&mut costs.base, &mut costs.o3]);
                    for problem in builds.filter_map(|build| build.as_mut().err()) {
                        failure(&mut problem.message, Some(&mut problem.commands));
                    }
                }
                Err(left_out) => failure(&mut left_out.reason, left_out.commands.as_mut()),
            }
        }
    }
}

fn check_complete(places: &BTreeMap<u32, Vec<&Path>>, count: u32) -> Result<(), ShardError> {
    let mut faults = Vec::new();
    let missing: Vec<String> =
        (1..=count).filter(|i| !places.contains_key(i)).map(|i| format!("{i}/{count}")).collect();
    if !missing.is_empty() {
        faults.push(format!("missing: shard {}", missing.join(", ")));
    }
    for (index, paths) in places.iter().filter(|(_, paths)| paths.len() > 1) {
        let paths: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
        faults.push(format!("repeated: shard {index}/{count}, in {}", paths.join(" and ")));
    }
    if faults.is_empty() { Ok(()) } else { Err(ShardError::Incomplete(faults.join("; "))) }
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
