//! Tells what kind of source a path is, and reads the files of a tree that may concern passes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use memchr::memmem::Finder;
use passmap_support::text;
use rayon::prelude::*;
use walkdir::WalkDir;

use crate::{Error, Extraction, Unresolved};

/// Hand-written sources are far smaller; anything larger is generated.
const MAX_FILE_BYTES: u64 = 32 << 20;
const CPP_EXTENSIONS: [&str; 10] = ["cpp", "cc", "cxx", "c++", "h", "hh", "hpp", "hxx", "def", "inc"];
/// A C++ file with none of these neither declares a pass nor helps one to its analyses.
const CPP_MARKERS: [&str; 14] = [
    "DOTGraphTraits",
    "AnalysisManager",
    "PreservedAnalyses",
    "AnalysisUsage",
    "LoopStandardAnalysisResults",
    "InfoMixin",
    "getResult<",
    "getCachedResult<",
    "getAnalysis",
    "_PASS",
    "RegisterPass",
    "PassBuilder",
    "char ID",
    "Pass {",
];

pub(crate) enum Source {
    Saved(PathBuf),
    Tree(Tree),
}

pub(crate) struct Tree {
    pub given: PathBuf,
    /// Files are named relative to this folder.
    root: PathBuf,
    /// The files and folders whose passes were asked for.
    wanted: Vec<PathBuf>,
    /// What else is read to make sense of them: the rest of LLVM, or a file's headers.
    context: Vec<PathBuf>,
}

pub(crate) struct SourceFile {
    /// Relative to its tree, with forward slashes.
    pub name: String,
    pub text: String,
    pub tree: usize,
    pub wanted: bool,
    /// The trees that ask for its passes; through links, there may be others than its own.
    pub wanted_by: BTreeSet<usize>,
}

pub(crate) struct Files {
    pub kept: Vec<SourceFile>,
    /// For each tree, how many wanted files were looked at.
    pub counts: Vec<usize>,
}

impl Source {
    pub fn at(given: &Path) -> Result<Self, Error> {
        let path = given.canonicalize().map_err(|source| Error::Read { path: given.to_owned(), source })?;
        if path.is_file()
            && (has_extension(given, &["yaml", "yml"]) || has_extension(&path, &["yaml", "yml"]))
        {
            return Ok(Self::Saved(given.to_owned()));
        }
        if path.join("map.json").is_file() && path.join("passes.yaml").is_file() {
            return Ok(Self::Saved(given.join("passes.yaml")));
        }
        let named = as_named(given).unwrap_or(path.clone());
        let library = |root: &Path| vec![root.join("include"), root.join("lib")];
        let (root, wanted, context) =
            if let Some(root) = [path.clone(), path.join("llvm")].into_iter().find(|root| is_llvm(root)) {
                (root.clone(), library(&root), Vec::new())
            } else if let Some((root, inside)) = in_llvm(&named).or_else(|| in_llvm(&path)) {
                (root.clone(), vec![inside], library(&root))
            } else if path.join("compiler/rustc_mir_transform").is_dir() {
                (path.clone(), vec![path.join("compiler")], Vec::new())
            } else if !path.is_dir() {
                // A link keeps its own name and neighbours, unless only its target is named as a source.
                let file = in_real_folder(&named).filter(|file| is_source(file)).unwrap_or(path.clone());
                let headers = [headers_beside(&file), headers_beside(&path)].concat();
                (file.with_file_name(""), vec![file], headers)
            } else {
                (path.clone(), vec![path], Vec::new())
            };
        Ok(Self::Tree(Tree { given: given.to_owned(), root, wanted, context }))
    }
}

impl Tree {
    /// Merges the sources that share a root, and puts LLVM first so that its classes keep their names.
    pub fn join(trees: Vec<Self>) -> Vec<Self> {
        let mut joined: Vec<Self> = Vec::new();
        for tree in trees {
            let holds = |known: &Self| tree.wanted.iter().all(|path| known.is_wanted(path));
            match joined.iter_mut().find(|known| known.root == tree.root || holds(known)) {
                Some(known) => {
                    known.wanted.extend(tree.wanted);
                    known.context.extend(tree.context);
                }
                None => joined.push(tree),
            }
        }
        joined.sort_by_key(|tree| !is_llvm(&tree.root));
        joined
    }

    pub fn llvm_version(&self) -> Option<u32> {
        if !is_llvm(&self.root) {
            return None;
        }
        let stated =
            ["CMakeLists.txt", "../cmake/Modules/LLVMVersion.cmake", "cmake/Modules/LLVMVersion.cmake"]
                .iter()
                .filter_map(|name| std::fs::read_to_string(self.root.join(name)).ok())
                .find_map(|text| number_after(&text, "set(LLVM_VERSION_MAJOR "));
        // Since LLVM 19 the number lives outside llvm/, so a partial copy has only its folder's name.
        stated.or_else(|| {
            self.root.ancestors().take(2).find_map(|folder| {
                let name = folder.file_name()?.to_str()?;
                ["llvm-", "llvm-project-", "llvm-toolchain-", "llvmorg-"]
                    .iter()
                    .find_map(|prefix| number_after(name, prefix))
            })
        })
    }

    fn is_wanted(&self, path: &Path) -> bool {
        self.wanted.iter().any(|wanted| path.starts_with(wanted))
    }

    fn name_of(&self, path: &Path) -> String {
        // Only the header beside a link's target lies outside.
        let inside = path.strip_prefix(&self.root).ok().or(path.file_name().map(Path::new));
        inside.unwrap_or(path).to_string_lossy().replace('\\', "/")
    }

    /// Every name of a source file, with the file's real path. A name without links comes first.
    fn paths(&self, warnings: &mut Vec<String>) -> Vec<(PathBuf, PathBuf)> {
        let (mut paths, mut troubles) = (BTreeSet::new(), BTreeSet::new());
        for start in self.wanted.iter().chain(&self.context) {
            let real_start = start.canonicalize().unwrap_or(start.clone());
            let mut walk = WalkDir::new(start).follow_links(true).sort_by_file_name().into_iter();
            while let Some(entry) = walk.next() {
                match entry {
                    Ok(entry) if entry.file_type().is_dir() && entry.depth() > 0 => {
                        // The walk itself knows only of loops that stay below its start.
                        let target = entry.path_is_symlink().then(|| entry.path().canonicalize().ok());
                        let above = target.flatten().filter(|target| real_start.starts_with(target));
                        if is_skipped(&entry) {
                            walk.skip_current_dir();
                        } else if let Some(target) = above {
                            troubles.insert(loop_warning(entry.path(), &target));
                            walk.skip_current_dir();
                        }
                    }
                    Ok(entry) if entry.depth() > 0 && is_skipped(&entry) => {}
                    Ok(entry) if entry.file_type().is_file() => drop(paths.insert(entry.into_path())),
                    Ok(_) => {}
                    Err(error) => drop(troubles.insert(walk_warning(&error))),
                }
            }
        }
        warnings.extend(troubles);
        let with_real_path = |path: PathBuf| {
            let real = (is_source(&path) || path.is_symlink()).then(|| path.canonicalize().ok())??;
            (is_source(&path) || is_source(&real)).then_some((real, path))
        };
        let mut named: Vec<_> = paths.into_par_iter().filter_map(with_real_path).collect();
        named.sort_by(|a, b| (&a.0, a.0 != a.1).cmp(&(&b.0, b.0 != b.1)));
        named
    }
}

/// Reads the trees, and each file once, however many names it has. A file that cannot be read, or only
/// in part, costs a warning.
pub(crate) fn read(trees: &[Tree], extraction: &mut Extraction) -> Files {
    let mut unique = Vec::new();
    let mut wanted_by = BTreeMap::<PathBuf, BTreeSet<usize>>::new();
    for (number, tree) in trees.iter().enumerate() {
        for (real, path) in tree.paths(&mut extraction.warnings) {
            if !wanted_by.contains_key(&real) {
                unique.push((number, path.clone(), real.clone()));
            }
            wanted_by.entry(real).or_default().extend(tree.is_wanted(&path).then_some(number));
        }
    }
    let count = |number| wanted_by.values().filter(|trees| trees.contains(&number)).count();
    let mut files = Files { kept: Vec::new(), counts: (0..trees.len()).map(count).collect() };
    let markers = CPP_MARKERS.map(Finder::new);
    let loaded: Vec<_> = unique.par_iter().map(|(_, path, _)| load(path, &markers)).collect();
    for ((tree, path, real), (text, trouble)) in unique.into_iter().zip(loaded) {
        let name = trees[tree].name_of(&path);
        if let Some((line, message)) = trouble {
            extraction.warnings.push(format!("{}:{line}: {message}", path.display()));
            extraction.unresolved.push(Unresolved { file: name.clone(), line, message });
        }
        if let Some((text, wanted_by)) = text.zip(wanted_by.remove(&real)) {
            files.kept.push(SourceFile { name, text, tree, wanted: !wanted_by.is_empty(), wanted_by });
        }
    }
    files
}

/// A file's text if it is of interest, and what went wrong at which line.
fn load(path: &Path, markers: &[Finder]) -> (Option<String>, Option<(u32, String)>) {
    if path.metadata().is_ok_and(|metadata| metadata.len() > MAX_FILE_BYTES) {
        return (None, Some((1, format!("skipped: the file is larger than {} MB", MAX_FILE_BYTES >> 20))));
    }
    let (text, bad_line) = match std::fs::read(path) {
        Ok(bytes) => {
            let (text, bad_line) = text::decode(&bytes);
            (text.into_owned(), bad_line)
        }
        Err(error) => return (None, Some((1, format!("skipped: {error}")))),
    };
    let relevant =
        has_extension(path, &["rs"]) || markers.iter().any(|marker| marker.find(text.as_bytes()).is_some());
    let message = "the file is not UTF-8, so its invalid bytes were ignored; save it as UTF-8";
    (relevant.then_some(text), bad_line.map(|line| (line, message.to_owned())))
}

fn walk_warning(error: &walkdir::Error) -> String {
    let path = error.path().unwrap_or(Path::new("a folder"));
    match (error.loop_ancestor(), error.io_error()) {
        (Some(target), _) => loop_warning(path, target),
        (None, Some(cause)) => format!("{}: skipped: {cause}", path.display()),
        (None, None) => error.to_string(),
    }
}

fn loop_warning(link: &Path, target: &Path) -> String {
    format!("{}: skipped: a symlink loop, back to {}", link.display(), target.display())
}

/// An absolute path without `..` that keeps the links after the last one.
fn as_named(given: &Path) -> Option<PathBuf> {
    let absolute = std::path::absolute(given).ok()?;
    match absolute.ancestors().find(|part| part.components().next_back() == Some(Component::ParentDir)) {
        Some(start) => Some(start.canonicalize().ok()?.join(absolute.strip_prefix(start).ok()?)),
        None => Some(absolute),
    }
}

fn in_real_folder(file: &Path) -> Option<PathBuf> {
    Some(file.parent()?.canonicalize().ok()?.join(file.file_name()?))
}

/// The real path of the LLVM tree that holds `path`, and `path` below that.
fn in_llvm(path: &Path) -> Option<(PathBuf, PathBuf)> {
    let root = path.ancestors().find(|root| is_llvm(root))?;
    let real = root.canonicalize().ok()?;
    Some((real.clone(), real.join(path.strip_prefix(root).ok()?)))
}

fn is_llvm(root: &Path) -> bool {
    root.join("lib/Passes/PassRegistry.def").is_file() && root.join("include/llvm").is_dir()
}

/// Hidden folders, and those that a build made.
fn is_skipped(entry: &walkdir::DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
        || entry.file_type().is_dir()
            && (entry.file_name() == "CMakeFiles" || entry.path().join("CACHEDIR.TAG").exists())
}

fn is_source(path: &Path) -> bool {
    has_extension(path, &CPP_EXTENSIONS) || has_extension(path, &["rs"])
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|known| found.eq_ignore_ascii_case(known)))
}

fn headers_beside(file: &Path) -> Vec<PathBuf> {
    ["h", "hpp", "hh"]
        .iter()
        .map(|header| file.with_extension(header))
        .filter(|path| path.is_file())
        .collect()
}

fn number_after(text: &str, prefix: &str) -> Option<u32> {
    let (_, rest) = text.split_once(prefix)?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

impl SourceFile {
    pub fn is_rust(&self) -> bool {
        has_extension(Path::new(&self.name), &["rs"])
    }

    pub fn unresolved(&self, line: u32, message: impl Into<String>) -> Unresolved {
        Unresolved { file: self.name.clone(), line, message: message.into() }
    }
}
