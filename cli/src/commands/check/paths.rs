//! Finds the files that a baseline was made from.

use std::path::{Component, Path, PathBuf};

use anyhow::ensure;
use passmap_graph::Location;
use passmap_graph::model::ToolchainRecord;
use passmap_llvm::Toolchain;

use crate::output;

/// The paths that the user gave with `flag`, or else the baseline's, which must all exist.
pub fn required<'a>(
    given: &[PathBuf],
    saved: impl IntoIterator<Item = &'a String>,
    location: &Location,
    flag: &str,
) -> anyhow::Result<Vec<PathBuf>> {
    let paths = given_or_saved(given, saved, location);
    for path in paths.iter().filter(|_| given.is_empty()) {
        ensure!(
            path.exists(),
            "the baseline's {flag} {} does not exist; if it or the baseline has moved, say where it is now \
             with --{flag}",
            path.display()
        );
    }
    Ok(paths)
}

pub fn given_or_saved<'a>(
    given: &[PathBuf],
    saved: impl IntoIterator<Item = &'a String>,
    location: &Location,
) -> Vec<PathBuf> {
    if given.is_empty() {
        saved.into_iter().map(|path| find(path, location)).collect()
    } else {
        given.to_vec()
    }
}

/// The baseline's `opt`, as it has been rebuilt since; or if that is gone, any of its major version.
pub fn same_llvm(record: &ToolchainRecord, location: &Location) -> String {
    let opt = find(&record.opt, location).to_string_lossy().into_owned();
    let is_a_name = !opt.contains('/');
    if Path::new(&opt).is_file() || is_a_name && Toolchain::find(Some(&opt), None).is_ok() {
        return opt;
    }
    let major = record.version.split('.').next().unwrap_or_default();
    output::warning(format_args!("{opt} is gone, so the candidate is any LLVM {major}; choose with --llvm"));
    major.to_owned()
}

/// A baseline that has moved without its project is mostly checked from that project's folder.
fn find(saved: &str, location: &Location) -> PathBuf {
    let beside = location.resolve(saved);
    let below: PathBuf =
        Path::new(saved).components().skip_while(|part| *part == Component::ParentDir).collect();
    if beside.exists() || !saved.starts_with("../") || !below.exists() {
        return beside;
    }
    let here = Path::new(".").join(below);
    output::note(format_args!("{} does not exist, so {} is taken for it", beside.display(), here.display()));
    here
}
