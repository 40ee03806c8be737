//! A map on disk: `map.json`, `passes.yaml`, `repairs.json`, `witnesses/`, `report/` and `cache/`.
//!
//! `map.json` is replaced in one step, after the files that it names are in place and before those of
//! the earlier map are removed. Whenever a run is killed, the folder holds one whole map or the other.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use passmap_support::Cache;
use passmap_support::files::{FileError, TEMPORARY_PREFIX, read_text, write_atomic, write_derived};
use serde_json::Value;

use crate::model::{FORMAT_VERSION, Map};
use crate::repairs::{self, Repairs};

const MAP_FILE: &str = "map.json";
const REPAIRS_FILE: &str = "repairs.json";
/// Marks a folder as passmap's before it holds a map, and is locked while a run writes to it.
const LOCK_FILE: &str = ".passmap";
const WITNESSES: &str = "witnesses";
const SIZE_LIMIT: u64 = 2 << 30;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FolderError {
    #[error("there is no map in {}; make one with `passmap map`, or name the folder that has one", .0.display())]
    NoMap(PathBuf),
    #[error("{} is not a passmap map: {reason}; make the map again with `passmap map`", path.display())]
    Damaged { path: PathBuf, reason: String },
    #[error("{} has format version {found}, and this passmap reads up to {FORMAT_VERSION}; upgrade passmap", path.display())]
    TooNew { path: PathBuf, found: u32 },
    #[error("cannot read {}: {reason}; move it away, and run `why`, `place` or `advise` again", path.display())]
    BadRepairs { path: PathBuf, reason: String },
    #[error("{} is not a map, and holds `{entry}`; choose an empty or a new folder with -o", path.display())]
    Occupied { path: PathBuf, entry: String },
    #[error("another passmap is writing to {}; wait for it, or choose another folder with -o", .0.display())]
    Busy(PathBuf),
    #[error("cannot use {} as a map's folder: {cause}; choose another with -o", path.display())]
    Unusable { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    File(#[from] passmap_llvm::Error),
}

impl From<FileError> for FolderError {
    fn from(error: FileError) -> Self {
        Self::File(error.into())
    }
}

/// A map's folder, which no other run can write to while this value lives.
pub struct MapFolder {
    path: PathBuf,
    created: bool,
    _lock: File,
}

impl MapFolder {
    /// Reads the map in a folder. The path of its `map.json` will do too.
    pub fn load(folder: &Path) -> Result<Map, FolderError> {
        let path = if folder.is_file() { folder.to_owned() } else { folder.join(MAP_FILE) };
        if !path.exists() {
            return Err(FolderError::NoMap(folder.to_owned()));
        }
        let text = read_text(&path, SIZE_LIMIT)?;
        let parsed = serde_json::from_str::<Map>(&text);
        match (parsed.as_ref().map_or_else(|_| version_of(&text), |map| map.format_version), parsed) {
            (found, _) if found > FORMAT_VERSION => Err(FolderError::TooNew { path, found }),
            (_, Err(error)) => Err(FolderError::Damaged { path, reason: error.to_string() }),
            (0, _) => Err(FolderError::Damaged { path, reason: "it has no `format_version`".to_owned() }),
            (_, Ok(map)) => Ok(map),
        }
    }

    /// What `why`, `place` and `advise` have left beside a map, which may be nothing.
    pub fn load_repairs(folder: &Path) -> Result<Repairs, FolderError> {
        let path = folder.join(REPAIRS_FILE);
        if !path.exists() {
            return Ok(Repairs::default());
        }
        let unreadable = |reason: String| FolderError::BadRepairs { path: path.clone(), reason };
        let value: Value =
            serde_json::from_str(&read_text(&path, SIZE_LIMIT)?).map_err(|it| unreadable(it.to_string()))?;
        match value["format_version"].as_u64() {
            Some(found) if found > repairs::FORMAT_VERSION.into() => {
                Err(unreadable(format!("it has format version {found}, which is that of a newer passmap")))
            }
            Some(_) => serde_json::from_value(value).map_err(|error| unreadable(error.to_string())),
            None => Err(unreadable("it has no `format_version`".to_owned())),
        }
    }

    pub fn save_repairs(&self, repairs: &Repairs) -> Result<(), FolderError> {
        let mut value = serde_json::json!(repairs);
        value["format_version"] = repairs::FORMAT_VERSION.into();
        Ok(write_atomic(&self.path.join(REPAIRS_FILE), format!("{value:#}\n"))?)
    }

    /// The folder of a map that was named by its folder or by its `map.json`.
    pub fn folder_of(path: &Path) -> &Path {
        match path.parent() {
            Some(parent) if path.is_file() && parent.as_os_str().is_empty() => Path::new("."),
            Some(parent) if path.is_file() => parent,
            _ => path,
        }
    }

    /// Takes a folder for writing. It must be new, empty, or a map already.
    pub fn claim(path: &Path) -> Result<Self, FolderError> {
        let unusable = |cause| FolderError::Unusable { path: path.to_owned(), cause };
        let created = !path.exists();
        fs::create_dir_all(path).map_err(unusable)?;
        let version = read_text(&path.join(MAP_FILE), SIZE_LIMIT).map_or(0, |text| version_of(&text));
        if version > FORMAT_VERSION {
            return Err(FolderError::TooNew { path: path.join(MAP_FILE), found: version });
        }
        if version == 0 && !path.join(LOCK_FILE).exists() {
            let harmless = [".DS_Store", ".gitignore", ".gitkeep", "lost+found", LOCK_FILE];
            if let Some(entry) = names(path).into_iter().find(|name| !harmless.contains(&name.as_str())) {
                return Err(FolderError::Occupied { path: path.to_owned(), entry });
            }
        }
        let lock = File::options().append(true).create(true).open(path.join(LOCK_FILE)).map_err(unusable)?;
        // Some shared file systems have no locks; that is no reason to refuse them.
        if matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) {
            return Err(FolderError::Busy(path.to_owned()));
        }
        for folder in [path.to_owned(), path.join("report")] {
            remove_where(&folder, |name| name.starts_with(TEMPORARY_PREFIX));
        }
        Ok(Self { path: path.to_owned(), created, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn cache(&self) -> Cache {
        Cache::at(self.path.join("cache"))
    }

    /// Replaces the map. `files` holds the whole of `witnesses/`, by paths relative to the folder; a
    /// file's name must depend on its content.
    pub fn save(&self, map: &Map, files: &BTreeMap<String, String>) -> Result<(), FolderError> {
        for (name, content) in files {
            let path = self.path.join(name);
            if fs::read(&path).ok().is_none_or(|present| present != content.as_bytes()) {
                write_derived(&path, content)?;
            }
        }
        write_atomic(&self.path.join(MAP_FILE), to_json(map))?;
        let is_ours = |name: &str| name.starts_with(TEMPORARY_PREFIX) || is_content_name(name);
        remove_where(&self.path.join(WITNESSES), |name| {
            is_ours(name) && !files.contains_key(&format!("{WITNESSES}/{name}"))
        });
        Ok(())
    }

    /// What [`Self::save`] was given as `files`, for copying a map to another folder.
    pub fn files(folder: &Path) -> Result<BTreeMap<String, String>, FolderError> {
        let ours = names(&folder.join(WITNESSES)).into_iter().filter(|name| is_content_name(name));
        let read = |name: String| Ok((name.clone(), read_text(&folder.join(name), SIZE_LIMIT)?));
        ours.map(|name| read(format!("{WITNESSES}/{name}"))).collect()
    }
}

impl Drop for MapFolder {
    /// A run that was refused before it made anything leaves no folder behind.
    fn drop(&mut self) {
        if self.created && names(&self.path).len() == 1 {
            let _ = fs::remove_file(self.path.join(LOCK_FILE)).and_then(|()| fs::remove_dir(&self.path));
        }
    }
}

/// One line for each node or edge: compact, and still fit for `grep` and `git diff`.
fn to_json(map: &Map) -> String {
    let mut value = serde_json::json!(map);
    value["format_version"] = FORMAT_VERSION.into();
    laid_out(&value, 0) + "\n"
}

fn laid_out(value: &Value, depth: usize) -> String {
    let holds_records =
        |value: &Value| value.as_array().is_some_and(|items| items.iter().any(Value::is_object));
    match value {
        Value::Array(items) if !items.is_empty() && (depth == 1 || holds_records(value)) => {
            format!(
                "[\n{}\n]",
                Vec::from_iter(items.iter().map(|item| laid_out(item, depth + 1))).join(",\n")
            )
        }
        // The study of steps has its records further down.
        Value::Object(fields)
            if depth == 0 || fields.contains_key("pipelines") || fields.contains_key("edges") =>
        {
            let field = |(key, field): (&String, _)| {
                format!("{}: {}", Value::from(key.as_str()), laid_out(field, depth + 1))
            };
            format!("{{\n{}\n}}", Vec::from_iter(fields.iter().map(field)).join(",\n"))
        }
        _ => value.to_string(),
    }
}

/// 0 for text that is no map. Edit scripts and recipes have versions too, but no provenance.
fn version_of(text: &str) -> u32 {
    #[derive(serde::Deserialize)]
    struct Header {
        format_version: u32,
        #[serde(rename = "provenance")]
        _provenance: serde::de::IgnoredAny,
    }
    serde_json::from_str::<Header>(text).map_or(0, |header| header.format_version)
}

/// Whether a name ends like `-0123456789ab.ll`. Other files are the user's, and are left alone.
fn is_content_name(name: &str) -> bool {
    let hash =
        name.strip_suffix(".ll").or(name.strip_suffix(".args")).and_then(|stem| stem.rsplit('-').next());
    hash.is_some_and(|hash| hash.len() == 12 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

fn names(folder: &Path) -> BTreeSet<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
}

fn remove_where(folder: &Path, stale: impl Fn(&str) -> bool) {
    for name in names(folder).into_iter().filter(|name| stale(name)) {
        // A stale file that stays does no harm.
        let _ = fs::remove_file(folder.join(name));
    }
}
