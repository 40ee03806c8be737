//! Keeps the work of a comparison until it is finished, so that the same command goes on after a kill.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use passmap_support::{Cache, Digest, machine};
use tempfile::TempDir;

use crate::error::Error;
use crate::inputs::scratch_cache;

/// After this long, nobody is coming back for it.
const KEPT_FOR: Duration = Duration::from_secs(3 * 24 * 60 * 60);

pub(super) enum Workplace {
    Kept(PathBuf),
    /// The user's cache folder cannot be written.
    Scratch(#[expect(dead_code, reason = "it lasts until it is dropped")] TempDir),
}

impl Workplace {
    pub fn open(comparison: Digest) -> Result<(Cache, Self), Error> {
        let all = machine::cache_folder().join("unfinished");
        let folder = all.join(comparison.to_string());
        for other in fs::read_dir(&all).into_iter().flatten().flatten().filter(|it| it.path() != folder) {
            let age = other.metadata().and_then(|it| it.modified()).ok().and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > KEPT_FOR) {
                // Another run may be removing it too.
                _ = fs::remove_dir_all(other.path());
            }
        }
        if fs::create_dir_all(&folder).is_ok() {
            return Ok((Cache::at(&folder), Self::Kept(folder)));
        }
        Ok(scratch_cache().map(|(cache, folder)| (cache, Self::Scratch(folder)))?)
    }

    pub fn finish(self) {
        if let Self::Kept(folder) = self {
            _ = fs::remove_dir_all(folder);
        }
    }
}
