//! Reads what passes declare from their C++ or Rust sources. Never runs LLVM or a compiler.

mod cpp;
mod model;
mod rust;
mod sources;
mod yaml;

use std::path::{Path, PathBuf};

pub use model::{
    ALL, CFG_SET, Declaration, Edge, Extraction, Manager, PassList, Registration, STANDARD_FIELDS,
    STANDARD_RESULTS, Unresolved,
};
use sources::{Source, Tree};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Whose passes to read from C++. By default the new manager's, unless the sources have none
    /// or are older than LLVM 13.
    pub manager: Option<Manager>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the source {}", path.display())]
    Read { path: PathBuf, source: std::io::Error },
    #[error("{}: {message}", path.display())]
    Yaml { path: PathBuf, message: String },
    #[error(
        "no {kind}passes were found in {} ({files} C++ or Rust files read); give an LLVM source tree, \
         a plugin's folder, rustc's tree or a passes.yaml{}",
        path.display(),
        warnings.iter().map(|warning| format!("\n  {warning}")).collect::<String>()
    )]
    NoPasses { path: PathBuf, kind: &'static str, files: usize, warnings: Vec<String> },
}

/// Reads source trees, single files and `passes.yaml` files.
///
/// Trees are read together, so that a plugin's edges reach LLVM's analyses. An entry of a
/// `passes.yaml` then replaces the one of the same class.
pub fn extract(sources: &[PathBuf], options: &Options) -> Result<Extraction, Error> {
    let mut trees = Vec::new();
    let mut saved = Vec::new();
    for path in sources {
        match Source::at(path)? {
            Source::Saved(path) => saved.push(yaml::read(&path)?),
            Source::Tree(tree) => trees.push(tree),
        }
    }
    let mut extraction = from_trees(&Tree::join(trees), options)?;
    for other in saved {
        extraction.overlay(other);
    }
    extraction.unresolved.sort();
    extraction.unresolved.dedup();
    Ok(extraction)
}

/// The major version of LLVM that a source belongs to. Reads a few small files at most.
pub fn llvm_version(source: &Path) -> Option<u32> {
    match Source::at(source).ok()? {
        Source::Saved(path) => yaml::read(&path).ok()?.llvm_version,
        Source::Tree(tree) => tree.llvm_version(),
    }
}

fn from_trees(trees: &[Tree], options: &Options) -> Result<Extraction, Error> {
    let mut extraction =
        Extraction { llvm_version: trees.iter().find_map(Tree::llvm_version), ..Extraction::default() };
    let files = sources::read(trees, &mut extraction);
    let mut origins = cpp::extract(&files.kept, options.manager, &mut extraction);
    origins.extend(rust::extract(&files.kept, &mut extraction));

    for (number, tree) in trees.iter().enumerate() {
        if !origins.iter().any(|(_, file)| file.wanted_by.contains(&number)) {
            return Err(Error::NoPasses {
                path: tree.given.clone(),
                kind: match options.manager {
                    Some(Manager::Legacy) => "legacy ",
                    Some(Manager::New) => "new-manager ",
                    _ => "",
                },
                files: files.counts[number],
                warnings: extraction.warnings,
            });
        }
    }
    if origins.iter().any(|(_, file)| !file.wanted) {
        extraction.narrow(origins.into_iter().filter(|(_, file)| file.wanted).map(|(key, _)| key));
    }
    Ok(extraction)
}
