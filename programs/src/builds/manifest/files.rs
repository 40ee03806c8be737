//! Finds the files that a manifest's names, folders and patterns stand for.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use walkdir::WalkDir;

use super::format::Words;
use crate::builds::paths::{is_passed_over, relative};

/// A mistake, and some text on the line that holds it.
pub struct Mistake {
    pub near: String,
    pub reason: String,
}

/// A data file keeps its path below the directory; what lies outside keeps only its own name.
pub fn data(patterns: &Words, directory: &Path) -> Result<BTreeMap<PathBuf, PathBuf>, Mistake> {
    let mut data = BTreeMap::new();
    for pattern in &patterns.0 {
        for found in found(pattern, directory)? {
            let root =
                if found.starts_with(directory) { directory } else { found.parent().unwrap_or(&found) };
            for file in files_below(&found) {
                let place = relative(&file, root);
                if data.insert(place.clone(), file.clone()).is_some_and(|other| other != file) {
                    return Err(mistake(
                        pattern,
                        format!("two data files would both be {}", place.display()),
                    ));
                }
            }
        }
    }
    Ok(data)
}

/// The files that names, patterns and folders stand for, each once, in the order given.
pub fn matches(patterns: &Words, directory: &Path) -> Result<Vec<PathBuf>, Mistake> {
    let (mut all, mut seen) = (Vec::new(), BTreeSet::new());
    for pattern in &patterns.0 {
        let files = found(pattern, directory)?.into_iter().flat_map(|path| files_below(&path));
        all.extend(files.filter(|file| seen.insert(file.clone())));
    }
    Ok(all)
}

fn found(pattern: &str, directory: &Path) -> Result<Vec<PathBuf>, Mistake> {
    let literal = directory.join(pattern);
    let paths = if literal.exists() {
        vec![literal]
    } else {
        let whole = Path::new(&glob::Pattern::escape(&directory.to_string_lossy())).join(pattern);
        let paths = glob::glob(&whole.to_string_lossy());
        paths
            .map_err(|error| mistake(pattern, format!("{pattern} is a bad pattern: {}", error.msg)))?
            .flatten()
            .collect()
    };
    if paths.is_empty() {
        return Err(mistake(pattern, format!("no file in {} matches {pattern}", directory.display())));
    }
    // A link keeps its own name, since that is what the program will open.
    let tidy = |path: &Path| Some(fs::canonicalize(path.parent()?).ok()?.join(path.file_name()?));
    let resolve = |path: PathBuf| match path.strip_prefix(directory) {
        Ok(inside) if stays_inside(inside) => path.components().collect(),
        _ => tidy(&path).or_else(|| fs::canonicalize(&path).ok()).unwrap_or(path),
    };
    Ok(paths.into_iter().map(resolve).collect())
}

fn files_below(path: &Path) -> Vec<PathBuf> {
    let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let entries = walk.filter_entry(|entry| entry.depth() == 0 || !is_passed_over(entry.path())).flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

pub fn stays_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

pub fn mistake(near: &str, reason: impl Into<String>) -> Mistake {
    Mistake { near: near.to_owned(), reason: reason.into() }
}
