//! Paths as programs and modules are named by them.

use std::path::{Path, PathBuf};

/// Hidden files, CMake's probes, and maps, whose witnesses would feed the next map.
pub fn is_passed_over(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('.') || name == "CMakeFiles" || name == "passmap-out" || path.join("map.json").is_file()
}

pub fn without_extension(path: &Path) -> String {
    path.with_extension("").to_string_lossy().into_owned()
}

/// The deepest folder that holds all of `files`.
pub fn common_folder(files: &[PathBuf]) -> PathBuf {
    let mut folders = files.first().into_iter().flat_map(|first| first.ancestors().skip(1));
    folders
        .find(|folder| files.iter().all(|file| file.starts_with(folder)))
        .unwrap_or(Path::new(""))
        .to_owned()
}

/// The way from the folder `from` to `path`. Both are absolute, without links or `..`.
pub fn relative(path: &Path, from: &Path) -> PathBuf {
    pathdiff::diff_paths(path, from).unwrap_or_else(|| path.to_owned())
}

/// Without links or `..`, as far as the path exists.
pub fn resolved(path: &Path) -> PathBuf {
    std::fs::canonicalize(path).unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolved(parent).join(name),
        (Some(parent), None) => resolved(parent).parent().unwrap_or(parent).to_owned(),
        (None, _) => path.to_owned(),
    })
}

pub fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
