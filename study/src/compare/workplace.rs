//! Keeps a comparison's baseline for the next, and its other work until it is finished, so that the same command goes on
//! after a kill.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use passmap_support::{Cache, Digest, machine};
use tempfile::TempDir;

use crate::error::Error;
use crate::inputs::scratch_cache;

/// After this long, nobody is coming back for it.
const KEPT_FOR: Duration = Duration::from_secs(3 * 24 * 60 * 60);

/// Of the folders of one kind, apart from the one in use.
const MOST_BYTES: u64 = 2 << 30;

pub(super) struct Workplace {
    /// The baseline's and the candidate's.
    pub caches: [Cache; 2],
    unfinished: Option<PathBuf>,
    /// Serves where the user's cache folder cannot be written.
    _scratch: Option<TempDir>,
}

impl Workplace {
    pub fn at(folder: &Path) -> Self {
        Self { caches: [Cache::at(folder), Cache::at(folder)], unfinished: None, _scratch: None }
    }

    pub fn scratch() -> Result<Self, Error> {
        let (cache, folder) = scratch_cache()?;
        Ok(Self { caches: [cache.clone(), cache], unfinished: None, _scratch: Some(folder) })
    }

    /// Without a digest, the baseline is not kept.
    pub fn open(comparison: Digest, baseline: Option<Digest>) -> Result<Self, Error> {
        let Some(unfinished) = claim("unfinished", comparison) else { return Self::scratch() };
        let kept = Cache::at(baseline.and_then(|it| claim("baselines", it)).unwrap_or(unfinished.clone()));
        let caches = [kept.clone(), Cache::at(&unfinished).above(&kept)];
        Ok(Self { caches, unfinished: Some(unfinished), _scratch: None })
    }

    pub fn finish(self) {
        self.unfinished.inspect(|folder| _ = fs::remove_dir_all(folder));
    }
}

/// A folder of one `kind` in the user's cache. A new one makes room among the others.
fn claim(kind: &str, digest: Digest) -> Option<PathBuf> {
    let all = machine::cache_folder().join(kind);
    let folder = all.join(digest.to_string());
    if !folder.exists() {
        let others = fs::read_dir(&all).into_iter().flatten().flatten();
        let mut others =
            Vec::from_iter(others.filter_map(|it| Some((it.metadata().ok()?.modified().ok()?, it.path()))));
        others.sort_by_key(|(used, _)| Reverse(*used));
        let mut bytes = 0;
        for (used, other) in others {
            bytes += size_of(&other);
            if bytes > MOST_BYTES || used.elapsed().is_ok_and(|age| age > KEPT_FOR) {
                // Another run may be removing it too.
                _ = fs::remove_dir_all(other);
            }
        }
    }
    fs::create_dir_all(&folder).and_then(|()| File::open(&folder)?.set_modified(SystemTime::now())).ok()?;
    Some(folder)
}

fn size_of(folder: &Path) -> u64 {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten();
    files.filter_map(|entry| entry.metadata().ok()).map(|it| it.len()).sum()
}
