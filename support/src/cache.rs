//! A store of results keyed by content. It can be deleted at any moment, even during a run.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Digest;

/// Part of every key. Raise the last number when a stored type, or the way that a result is computed, changes.
const REVISION: &str = concat!(env!("CARGO_PKG_VERSION"), "+3");

/// Each entry carries a checksum, so one that a kill or a full disk cut short reads as absent. For
/// the same reason a failed write is no error: it only costs the time to compute the result again.
///
/// Values are stored with `postcard`, so their types may not use `skip_serializing_if`, `flatten`
/// or tagged enums.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: Option<PathBuf>,
    /// Is read too, and never written.
    below: Option<PathBuf>,
}

impl Cache {
    /// A cache in `folder`, which is made on the first write.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), below: None }
    }

    /// A cache that keeps nothing.
    pub fn none() -> Self {
        Self { folder: None, below: None }
    }

    /// This cache, which also finds what `other` has written.
    pub fn above(self, other: &Self) -> Self {
        Self { below: other.folder.clone(), ..self }
    }

    pub fn get<T: DeserializeOwned>(&self, key: Digest) -> Option<T> {
        postcard::from_bytes(&self.get_bytes(key)?).ok()
    }

    pub fn put<T: Serialize>(&self, key: Digest, value: &T) {
        if let Ok(bytes) = postcard::to_stdvec(value) {
            self.put_bytes(key, &bytes);
        }
    }

    /// The cached value, or else that of `compute`, which is kept if it is no error.
    pub fn get_or<T: Serialize + DeserializeOwned, E>(
        &self,
        key: Digest,
        compute: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        self.get(key).map_or_else(|| compute().inspect(|value| self.put(key, value)), Ok)
    }

    pub fn get_bytes(&self, key: Digest) -> Option<Vec<u8>> {
        let folders = [&self.folder, &self.below].into_iter().flatten();
        let mut bytes = folders.map(|folder| path_in(folder, key)).find_map(|path| fs::read(path).ok())?;
        let checksum = bytes.split_off(bytes.len().checked_sub(16)?);
        (checksum == key.and(&bytes).to_bytes()).then_some(bytes)
    }

    pub fn put_bytes(&self, key: Digest, bytes: &[u8]) {
        let _ = self.try_put(key, bytes);
    }

    fn try_put(&self, key: Digest, bytes: &[u8]) -> Option<()> {
        let path = self.path(key)?;
        let folder = path.parent()?;
        fs::create_dir_all(folder).ok()?;
        let mut file = crate::files::temporary_in(folder).ok()?;
        file.write_all(bytes).ok()?;
        file.write_all(&key.and(bytes).to_bytes()).ok()?;
        file.persist(&path).ok()
    }

    fn path(&self, key: Digest) -> Option<PathBuf> {
        Some(path_in(self.folder.as_ref()?, key))
    }
}

fn path_in(folder: &Path, key: Digest) -> PathBuf {
    let name = key.and(REVISION).to_string();
    folder.join(&name[..1]).join(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_entry_is_absent() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, key) = (Cache::at(folder.path()), Digest::of("key"));
        cache.put(key, &vec![1u32, 2, 3]);
        assert_eq!(cache.get::<Vec<u32>>(key), Some(vec![1, 2, 3]));
        let path = cache.path(key).unwrap();
        let whole = fs::read(&path).unwrap();
        for length in 0..whole.len() {
            fs::write(&path, &whole[..length]).unwrap();
            assert_eq!(cache.get_bytes(key), None);
        }
    }
}
