//! Saves the shards of a comparison, and joins them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use passmap_interact::Shard;
use passmap_interact::assemble::check_shards;
use passmap_interact::compare::Findings;
use passmap_support::files;
use serde::{Deserialize, Serialize};

use crate::error::{Error, refuse};

/// What a shard's findings are called in its folder.
pub const FILE: &str = "comparison.json";

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 2 << 30;

#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    format_version: u32,
    /// Each thing that shards of one comparison agree on, by what a message calls it.
    identity: BTreeMap<String, String>,
    /// `I/N`.
    shard: String,
    pub findings: Findings,
}

#[derive(Deserialize)]
struct Header {
    format_version: u32,
}

/// Whether `path` is a shard of a comparison, and not of a map.
pub fn is_shard(path: &Path) -> bool {
    path.join(FILE).is_file() || path.ends_with(FILE)
}

impl Saved {
    pub fn new(mut identity: BTreeMap<String, String>, shard: Shard, findings: Findings) -> Self {
        identity
            .insert("the counter".to_owned(), findings.counter().map_or("none", |it| it.method()).to_owned());
        Self { format_version: VERSION, identity, shard: shard.to_string(), findings }
    }

    pub fn save(&self, path: &Path) -> Result<(), Error> {
        let json = serde_json::to_vec(self)
            .map_err(|error| Error::Refused(format!("cannot write {}: {error}", path.display())))?;
        Ok(files::write_atomic(path, json)?)
    }

    /// All the shards of one comparison, as its only one. Each path is a shard's folder or its file.
    pub fn merge(paths: &[PathBuf]) -> Result<Self, Error> {
        let mut parts = paths.iter().map(|path| Self::load(path)).collect::<Result<Vec<_>, _>>()?;
        check_shards(
            paths.iter().zip(&parts).map(|(path, (shard, it))| (path.as_path(), *shard, &it.identity)),
        )?;
        parts.sort_by_key(|(shard, _)| shard.index());
        let whole = parts.into_iter().map(|(_, part)| part).reduce(|mut whole, part| {
            whole.findings.add(part.findings);
            Self { shard: "1/1".to_owned(), ..whole }
        });
        whole.ok_or_else(|| Error::Refused("give the folder of each shard".to_owned()))
    }

    fn load(given: &Path) -> Result<(Shard, Self), Error> {
        let path = if given.is_dir() { given.join(FILE) } else { given.to_owned() };
        if !path.exists() {
            refuse!(
                "{} is no shard of a comparison; make one with `passmap compare --shard I/N -o DIR`",
                given.display()
            );
        }
        let text = files::read_text(&path, MAX_BYTES)?;
        if let Ok(Header { format_version }) = serde_json::from_str(&text)
            && format_version > VERSION
        {
            refuse!(
                "{} has format version {format_version}, and this passmap reads {VERSION}; upgrade it",
                path.display()
            );
        }
        let damaged = |reason: String| {
            Error::Refused(format!("{} is damaged: {reason}; run that shard again", path.display()))
        };
        let saved: Self = serde_json::from_str(&text).map_err(|error| damaged(error.to_string()))?;
        Ok((saved.shard.parse().map_err(damaged)?, saved))
    }
}
