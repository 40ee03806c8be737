//! Saves a shard's evidence as `shard.json`, and joins the shards of one experiment.

mod format;
mod mirror;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use passmap_map::model::Provenance;
use passmap_map::{Location, Rewrite};
use passmap_measure::CounterChoice;
use passmap_support::files::{FileError, read_text, write_atomic};

use self::format::{Header, SHARD_VERSION, ShardFile};
use super::audited::AuditedEvidence;
use super::evidence::Evidence;
use crate::Shard;
use crate::pairs::{EdgePrograms, Study, is_witness_path};

const SIZE_LIMIT: u64 = 8 << 30;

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

impl AuditedEvidence {
    pub fn save(&self, path: &Path) -> Result<(), ShardError> {
        let mut saved = self.clone();
        saved.evidence.provenance.counter = saved.evidence.counter(CounterChoice::method);
        let location = Location::of(&path.with_file_name(""));
        saved.rewrite_paths(Rewrite::ToRelative(&location));
        let json = serde_json::to_vec(&ShardFile::of(&saved));
        let damaged = |error: serde_json::Error| ShardError::Damaged {
            path: path.to_owned(),
            reason: error.to_string(),
        };
        Ok(write_atomic(path, json.map_err(damaged)?)?)
    }

    /// Joins all the shards of one experiment. Each path is a shard's folder or its saved evidence.
    pub fn merge(paths: &[PathBuf]) -> Result<Self, ShardError> {
        let mut whole = Self { edge_programs: Some(EdgePrograms::new()), ..Self::default() };
        let mut heads = Vec::new();
        for path in paths {
            let (shard, part) = Self::load(path)?;
            heads.push((path.as_path(), shard, part.evidence.identity.clone()));
            check_alike(
                heads.iter().take(1).chain(heads.last()).map(|(path, shard, it)| (*path, *shard, it)),
            )?;
            whole.evidence.identity.clone_from(&part.evidence.identity);
            whole.edge_programs = whole.edge_programs.zip(part.edge_programs).map(|(mut sums, counts)| {
                counts.into_iter().for_each(|(edge, programs)| *sums.entry(edge).or_default() += programs);
                sums
            });
            whole.steps.add(part.steps);
            whole.evidence.add(part.evidence, shard);
            whole.witnesses.extend(part.witnesses);
            whole.fallbacks.extend(part.fallbacks);
        }
        check_shards(heads.iter().map(|(path, shard, identity)| (*path, *shard, identity)))?;
        // Of like witnesses, that of the first program stays, as in a single run.
        let mut all = std::mem::take(&mut whole.witnesses);
        all.sort_by(|a, b| a.program.cmp(&b.program));
        for witness in all {
            if !whole.witnesses.iter().any(|known| known.is_like(&witness)) {
                whole.witnesses.push(witness);
            }
        }
        Ok(whole)
    }

    fn load(given: &Path) -> Result<(Shard, Self), ShardError> {
        let path = if given.is_dir() { given.join(Evidence::FILE) } else { given.to_owned() };
        let not_a_shard = || ShardError::NotAShard(given.to_owned());
        if !path.exists() {
            return Err(not_a_shard());
        }
        let text = read_text(&path, SIZE_LIMIT)?;
        match serde_json::from_str::<Header>(&text).map(|header| header.format_version) {
            Ok(found) if found > SHARD_VERSION => return Err(ShardError::TooNew { path, found }),
            Err(error) if error.is_data() => return Err(not_a_shard()),
            _ => {}
        }
        let damaged = |reason: String| ShardError::Damaged { path: path.clone(), reason };
        let file: ShardFile = serde_json::from_str(&text).map_err(|error| damaged(error.to_string()))?;
        let mut loaded = file.into_evidence();
        let Self { evidence, steps, .. } = &mut loaded;
        if !steps.files.keys().all(|file| is_witness_path(file)) {
            return Err(damaged("it names a file outside `witnesses`".to_owned()));
        }
        if !evidence.study.is_consistent() {
            return Err(damaged("it refers to passes that it does not list".to_owned()));
        }
        // A shard that names no method was counted with Cachegrind's own defaults.
        evidence.provenance.counter = evidence.counter(CounterChoice::name);
        let shard = evidence.provenance.shard.as_ref().and_then(|shard| shard.parse().ok());
        loaded.rewrite_paths(Rewrite::ToAbsolute(&Location::of(&path.with_file_name(""))));
        Ok((shard.ok_or_else(not_a_shard)?, loaded))
    }

    fn rewrite_paths(&mut self, rewrite: Rewrite) {
        self.evidence.rewrite_paths(rewrite);
        self.witnesses.iter_mut().for_each(|witness| rewrite.commands(&mut witness.commands));
        self.steps.witnesses.values_mut().for_each(|(_, witness)| rewrite.commands(&mut witness.commands));
        for failure in &mut self.steps.failures {
            rewrite.message(&mut failure.message);
            rewrite.commands(&mut failure.commands);
        }
    }
}

impl Evidence {
    pub fn save(&self, path: &Path) -> Result<(), ShardError> {
        AuditedEvidence::new(self.clone(), Vec::new()).save(path)
    }

    /// As [`AuditedEvidence::merge`].
    pub fn merge(paths: &[PathBuf]) -> Result<Self, ShardError> {
        Ok(AuditedEvidence::merge(paths)?.evidence)
    }

    fn add(&mut self, part: Self, shard: Shard) {
        let counter = self.provenance.counter.take().or(part.provenance.counter.clone());
        if shard.index() == 1 {
            (self.provenance, self.survey) = (Provenance { shard: None, ..part.provenance }, part.survey);
        }
        self.provenance.counter = counter;
        self.study = Study::merge([std::mem::take(&mut self.study), part.study]);
        self.modules.extend(part.modules);
        self.worth.extend(part.worth);
    }

    /// The method in the provenance, or else what `default` calls the counter.
    fn counter(&self, default: fn(CounterChoice) -> &'static str) -> Option<String> {
        let unnamed = || self.worth.first().map(|worth| default(worth.counter.into()).to_owned());
        self.provenance.counter.clone().or_else(unnamed)
    }

    fn rewrite_paths(&mut self, rewrite: Rewrite) {
        let failure = |message: &mut String, commands: Option<&mut Vec<String>>| {
            rewrite.message(message);
            commands.into_iter().for_each(|commands| rewrite.commands(commands));
        };
        rewrite.provenance(&mut self.provenance);
        self.study.witnesses.values_mut().for_each(|witness| rewrite.commands(&mut witness.commands));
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

impl From<FileError> for ShardError {
    fn from(error: FileError) -> Self {
        Self::File(error.into())
    }
}

/// Each thing that the shards of one study agree on, by what a message calls it.
type Identity = BTreeMap<String, String>;

/// Fails unless these are all the shards of one study, each once.
pub fn check_shards<'a>(
    shards: impl Iterator<Item = (&'a Path, Shard, &'a Identity)> + Clone,
) -> Result<(), ShardError> {
    check_alike(shards.clone())?;
    let (mut places, mut count) = (BTreeMap::<u32, Vec<&Path>>::new(), 0);
    for (path, shard, _) in shards {
        places.entry(shard.index()).or_default().push(path);
        count = shard.count();
    }
    check_complete(&places, count)
}

fn check_alike<'a>(
    mut shards: impl Iterator<Item = (&'a Path, Shard, &'a Identity)>,
) -> Result<(), ShardError> {
    let Some((one, first, wanted)) = shards.next() else { return Ok(()) };
    for (other, shard, identity) in shards {
        let mut what = differences(wanted, identity);
        what.extend((shard.count() != first.count()).then_some("the number of shards"));
        if !what.is_empty() {
            return Err(ShardError::Mismatch {
                one: one.to_owned(),
                other: other.to_owned(),
                what: what.join(", "),
            });
        }
    }
    Ok(())
}

/// The keys whose values differ.
fn differences<'a>(one: &'a BTreeMap<String, String>, other: &'a BTreeMap<String, String>) -> Vec<&'a str> {
    let keys: BTreeSet<&String> = one.keys().chain(other.keys()).collect();
    keys.into_iter().filter(|&key| one.get(key) != other.get(key)).map(String::as_str).collect()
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
