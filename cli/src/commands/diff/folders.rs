//! Pairs the IR files of two folders by their paths.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use walkdir::WalkDir;

use super::Pair;

pub fn pairs(before: &Path, after: &Path) -> anyhow::Result<Vec<Pair>> {
    let mut found: BTreeMap<PathBuf, [Option<PathBuf>; 2]> = BTreeMap::new();
    for (side, folder) in [before, after].into_iter().enumerate() {
        // `git difftool --dir-diff` links to the files of the working tree.
        for entry in WalkDir::new(folder) {
            let path = entry?.into_path();
            let is_ir = path
                .extension()
                .is_some_and(|end| end.eq_ignore_ascii_case("ll") || end.eq_ignore_ascii_case("bc"));
            if is_ir && path.is_file() {
                found.entry(path.strip_prefix(folder)?.to_owned()).or_default()[side] = Some(path.clone());
            }
        }
    }
    ensure!(
        !found.is_empty(),
        "neither {} nor {} holds a .ll or .bc file",
        before.display(),
        after.display()
    );
    Ok(found.into_iter().map(|(name, files)| Pair::new(Some(name.display().to_string()), files)).collect())
}
