//! Finds the files that a baseline was made from.

use std::path::{Component, Path, PathBuf};

use passmap_llvm::Toolchain;
use passmap_map::Location;
use passmap_map::model::ToolchainRecord;
use passmap_support::Progress;

use crate::error::{Error, refuse};

/// Resolves the paths that a baseline saved, and tells the user where it has to guess.
pub struct Finder<'a> {
    pub location: Location,
    pub progress: &'a dyn Progress,
}

impl Finder<'_> {
    /// The paths that the user gave with `flag`, or else the baseline's, which must all exist.
    pub fn required<'a>(
        &self,
        given: &[PathBuf],
        saved: impl IntoIterator<Item = &'a String>,
        flag: &str,
    ) -> Result<Vec<PathBuf>, Error> {
        let paths = self.given_or_saved(given, saved);
        if let Some(path) = paths.iter().find(|path| given.is_empty() && !path.exists()) {
            refuse!(
                "the baseline's {flag} {} does not exist; if it or the baseline has moved, say where it is \
                 now with --{flag}",
                path.display()
            );
        }
        Ok(paths)
    }

    pub fn given_or_saved<'a>(
        &self,
        given: &[PathBuf],
        saved: impl IntoIterator<Item = &'a String>,
    ) -> Vec<PathBuf> {
        if given.is_empty() {
            saved.into_iter().map(|path| self.find(path)).collect()
        } else {
            given.to_vec()
        }
    }

    /// The baseline's `opt`, as it has been rebuilt since; or if that is gone, any of its major version.
    pub fn same_llvm(&self, record: &ToolchainRecord) -> String {
        let opt = self.find(&record.opt).to_string_lossy().into_owned();
        let is_a_name = !opt.contains('/');
        if Path::new(&opt).is_file() || is_a_name && Toolchain::find(Some(&opt), None).is_ok() {
            return opt;
        }
        let major = record.version.split('.').next().unwrap_or_default();
        self.progress
            .warn(&format!("{opt} is gone, so the candidate is any LLVM {major}; choose with --llvm"));
        major.to_owned()
    }

    /// A baseline that has moved without its project is mostly checked from that project's folder.
    fn find(&self, saved: &str) -> PathBuf {
        let beside = self.location.resolve(saved);
        let below: PathBuf =
            Path::new(saved).components().skip_while(|part| *part == Component::ParentDir).collect();
        if beside.exists() || !saved.starts_with("../") || !below.exists() {
            return beside;
        }
        let here = Path::new(".").join(below);
        self.progress.note(&format!(
            "{} does not exist, so {} is taken for it",
            beside.display(),
            here.display()
        ));
        here
    }
}
