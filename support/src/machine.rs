//! What passmap keeps for all its runs on one machine: compiled probes, and facts about toolchains.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use crate::{Cache, Digest};

/// The target of log messages that are shown without `-v`, though they are no warnings.
pub const NOTICE: &str = "passmap_notice";

/// It can be deleted at any time.
pub fn cache_folder() -> PathBuf {
    let chosen = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    chosen.unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".cache")).join("passmap")
}

pub fn cache() -> Cache {
    Cache::at(cache_folder().join("toolchains"))
}

/// Changes whenever the file does, without the cost of reading it. `None` for a file so new that it could
/// change again within one tick of the file system's clock.
pub fn stamp(file: &Path) -> Option<Digest> {
    const TICK_SECONDS: i64 = 2;
    let it = std::fs::metadata(file).ok()?;
    let now = i64::try_from(SystemTime::now().duration_since(UNIX_EPOCH).ok()?.as_secs()).ok()?;
    let state = (file, it.dev(), it.ino(), it.len(), it.modified().ok(), it.ctime(), it.ctime_nsec());
    (now - it.ctime() > TICK_SECONDS).then(|| Digest::of(format!("{state:?}")))
}

/// The result of `compute`, which is remembered under `key`, if there is one and the result is no error.
pub fn remembered<T: serde::Serialize + serde::de::DeserializeOwned, E>(
    key: Option<Digest>,
    compute: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    match key {
        Some(key) => cache().get_or(key, compute),
        None => compute(),
    }
}
