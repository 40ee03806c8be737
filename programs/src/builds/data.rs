//! Guesses which files of its working folder a run reads, since builds do not say.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::manifest::{Entry, Words};
use super::paths::{is_passed_over, relative, resolved, text};
use crate::language::Language;

/// They are copied for each run.
const MOST_BYTES: u64 = 64 << 20;
const MOST_FILES: u64 = 2000;

const BUILD_FILES: [&str; 11] = [
    "CMakeCache.txt",
    "CMakeLists.txt",
    "Cargo.lock",
    "DartConfiguration.tcl",
    "Makefile",
    "Testing",
    "compile_commands.json",
    "corpus.yaml",
    "lit.local.cfg",
    "passmap-cache",
    "passmap.yaml",
];
const BUILD_EXTENSIONS: [&str; 14] =
    ["a", "cmake", "d", "h", "hh", "hpp", "hxx", "link", "lo", "ninja", "o", "rs", "size", "test"];

/// A run in `folder`, with the files there that are neither sources nor products of a build, and those that its
/// arguments name. A folder for which `is_another_programs` holds is passed over.
///
/// Paths among the arguments come to lie in the scratch folder if they lie in `folder`, or if they do not exist yet
/// and lie in `build`: the run must not write into the user's folders.
pub(super) fn run_in(
    folder: &Path,
    arguments: &[String],
    build: &Path,
    is_another_programs: &dyn Fn(&Path) -> bool,
) -> Entry {
    let mut search = Search { is_another_programs, bytes: 0, files: 0 };
    let mut found = search
        .below(folder)
        .filter(|_| search.is_within_limits())
        .map(|(found, _)| found)
        .unwrap_or_default();
    let mut place = |word: &str| {
        let path = resolved(&folder.join(word));
        match path.strip_prefix(folder) {
            _ if word.is_empty() || word.starts_with('-') => word.to_owned(),
            Ok(inside) if inside.as_os_str().is_empty() => ".".to_owned(),
            Ok(inside) => {
                found.extend(path.exists().then(|| path.clone()));
                if Path::new(word).is_absolute() { text(inside) } else { word.to_owned() }
            }
            Err(_) if path.exists() && word.starts_with("..") => text(&path),
            Err(_) if path.starts_with(build) && !path.exists() => {
                text(Path::new(path.file_name().unwrap_or_default()))
            }
            Err(_) => word.to_owned(),
        }
    };
    let argument = |word: &String| match word.split_once('=').filter(|_| word.starts_with('-')) {
        Some((flag, value)) => format!("{flag}={}", place(value)),
        None => place(word),
    };
    let args = Words(arguments.iter().map(argument).collect());
    found.sort();
    found.dedup_by(|later, earlier| later.starts_with(earlier));
    let data = Words(found.iter().map(|path| text(&relative(path, folder))).collect());
    Entry { data_directory: folder.to_owned(), args, data, ..Entry::default() }
}

struct Search<'a> {
    is_another_programs: &'a dyn Fn(&Path) -> bool,
    bytes: u64,
    files: u64,
}

impl Search<'_> {
    /// The files and whole folders, and whether they are all that `folder` holds.
    fn below(&mut self, folder: &Path) -> Option<(Vec<PathBuf>, bool)> {
        let (mut found, mut is_all) = (Vec::new(), true);
        for path in fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path()) {
            let metadata =
                fs::metadata(&path).ok().filter(|_| self.is_within_limits() && !is_of_the_build(&path));
            match metadata {
                Some(it) if it.is_file() => {
                    (self.bytes, self.files) = (self.bytes + it.len(), self.files + 1);
                    found.push(path);
                }
                Some(it) if it.is_dir() && !(self.is_another_programs)(&path) => match self.below(&path) {
                    Some((inner, true)) => found.extend((!inner.is_empty()).then_some(path)),
                    inner => {
                        found.extend(inner.into_iter().flat_map(|(inner, _)| inner));
                        is_all = false;
                    }
                },
                _ => is_all = false,
            }
        }
        Some((found, is_all))
    }

    fn is_within_limits(&self) -> bool {
        self.bytes <= MOST_BYTES && self.files <= MOST_FILES
    }
}

fn is_of_the_build(path: &Path) -> bool {
    let [name, extension] =
        [path.file_name(), path.extension()].map(|it| it.unwrap_or_default().to_string_lossy());
    if is_passed_over(path) || BUILD_FILES.contains(&&*name) || name.contains(".reference_output") {
        return true;
    }
    if !path.is_file() {
        return ["CACHEDIR.TAG", "CMakeCache.txt"].iter().any(|mark| path.join(mark).exists());
    }
    let mut magic = [0; 4];
    BUILD_EXTENSIONS.contains(&&*extension)
        || Language::of(path).is_some()
        || File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == *b"\x7fELF"
}
