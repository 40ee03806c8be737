//! Tells what kind of source a path is, and reads the files of a tree that may bear on passes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use memchr::memmem::Finder;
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
        let library = |root: &Path| vec![root.join("include"), root.join("lib")];
        let (root, wanted, context) =
            if let Some(root) = [path.clone(), path.join("llvm")].into_iter().find(|root| is_llvm(root)) {
                (root.clone(), library(&root), Vec::new())
            } else if let Some(root) = path.ancestors().find(|root| is_llvm(root)) {
                (root.to_owned(), vec![path.clone()], library(root))
            } else if path.join("compiler/rustc_mir_transform").is_dir() {
                (path.clone(), vec![path.join("compiler")], Vec::new())
            } else if let Some(folder) = path.parent().filter(|_| !path.is_dir()) {
                (folder.to_owned(), vec![path.clone()], headers_beside(&path))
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
        path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().replace('\\', "/")
    }

    /// Every source file once, in a fixed order.
    fn paths(&self, warnings: &mut Vec<String>) -> Vec<PathBuf> {
        let mut paths = BTreeSet::new();
        for start in self.wanted.iter().chain(&self.context) {
            let walk = WalkDir::new(start).follow_links(true).sort_by_file_name().into_iter();
            for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_skipped(entry)) {
                match entry {
                    Ok(entry) if entry.file_type().is_file() && is_source(entry.path()) => {
                        paths.insert(entry.into_path());
                    }
                    Ok(_) => {}
                    Err(error) => warnings.push(walk_warning(&error)),
                }
            }
        }
        // Of a file's names, the one without links is kept.
        let mut named: Vec<_> =
            paths.into_par_iter().map(|path| (path.canonicalize().unwrap_or(path.clone()), path)).collect();
        named.sort_by(|a, b| (&a.0, a.0 != a.1).cmp(&(&b.0, b.0 != b.1)));
        named.dedup_by(|a, b| a.0 == b.0);
        named.into_iter().map(|(_, path)| path).collect()
    }
}

/// Reads the trees. A file that cannot be read, or only in part, costs a warning.
pub(crate) fn read(trees: &[Tree], extraction: &mut Extraction) -> Files {
    let markers = CPP_MARKERS.map(Finder::new);
    let mut files = Files { kept: Vec::new(), counts: Vec::new() };
    for (number, tree) in trees.iter().enumerate() {
        let paths = tree.paths(&mut extraction.warnings);
        files.counts.push(paths.iter().filter(|path| tree.is_wanted(path)).count());
        let loaded: Vec<_> = paths.par_iter().map(|path| load(path, &markers)).collect();
        for (path, (text, trouble)) in paths.iter().zip(loaded) {
            let name = tree.name_of(path);
            if let Some((line, message)) = trouble {
                extraction.warnings.push(format!("{}:{line}: {message}", path.display()));
                extraction.unresolved.push(Unresolved { file: name.clone(), line, message });
            }
            if let Some(text) = text {
                files.kept.push(SourceFile { name, text, tree: number, wanted: tree.is_wanted(path) });
            }
        }
    }
    files
}

/// Text without its byte-order mark, and the first line that is not valid, if any.
pub(crate) fn decode(bytes: Vec<u8>) -> (String, Option<u32>) {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest.as_chunks().0.iter().copied().map(unit).collect();
        (String::from_utf16_lossy(&units), None)
    };
    match bytes.as_slice() {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] => decode_utf8(rest.to_vec()),
        _ => decode_utf8(bytes),
    }
}

fn decode_utf8(bytes: Vec<u8>) -> (String, Option<u32>) {
    match String::from_utf8(bytes) {
        Ok(text) => (text, None),
        Err(error) => {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = memchr::memchr_iter(b'\n', valid).count() as u32 + 1;
            (String::from_utf8_lossy(error.as_bytes()).into_owned(), Some(line))
        }
    }
}

/// A file's text if it is of interest, and what went wrong at which line.
fn load(path: &Path, markers: &[Finder]) -> (Option<String>, Option<(u32, String)>) {
    if path.metadata().is_ok_and(|metadata| metadata.len() > MAX_FILE_BYTES) {
        return (None, Some((1, format!("skipped: the file is larger than {} MB", MAX_FILE_BYTES >> 20))));
    }
    let (text, bad_line) = match std::fs::read(path) {
        Ok(bytes) => decode(bytes),
        Err(error) => return (None, Some((1, format!("skipped: {error}")))),
    };
    let relevant =
        has_extension(path, &["rs"]) || markers.iter().any(|marker| marker.find(text.as_bytes()).is_some());
    let message = "the file is not UTF-8, so its invalid bytes were ignored; save it as UTF-8";
    (relevant.then_some(text), bad_line.map(|line| (line, message.to_owned())))
}

fn walk_warning(error: &walkdir::Error) -> String {
    let path = error.path().unwrap_or(Path::new("a folder")).display();
    match (error.loop_ancestor(), error.io_error()) {
        (Some(target), _) => format!("{path}: skipped: a symlink loop, back to {}", target.display()),
        (None, Some(cause)) => format!("{path}: skipped: {cause}"),
        (None, None) => error.to_string(),
    }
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
