//! Programs and their modules, as described before anything is compiled.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use passmap_llvm::Digest;

use crate::inputs::{builtin, flags};

/// One input: a module, or the modules of a `corpus.yaml` entry.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Program {
    /// Unique among the inputs, and free of the machine's paths.
    pub name: String,
    /// Of its sources, its own headers, its flags and how it runs. No toolchain bears on it.
    pub digest: Digest,
    /// A guess at the work it takes, for sharing programs out: about its bytes of source.
    pub weight: u64,
    pub modules: Vec<Module>,
    pub(crate) run: Run,
}

/// One file of IR, C or C++.
#[derive(Clone, Debug)]
pub struct Module {
    /// Unique within its program.
    pub name: String,
    /// Where the compiler runs; `None` for a file of the built-in corpus.
    pub(crate) directory: Option<PathBuf>,
    /// Relative to the directory.
    pub(crate) file: PathBuf,
    pub(crate) language: Language,
    pub(crate) flags: Vec<String>,
    /// The flags were written for some other compiler, so those that Clang refuses may be dropped.
    pub(crate) foreign_flags: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    Ir,
    C,
    Cxx,
}

/// How to link and run a program. The default suits a lone file with a `main`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Run {
    /// Set for a program that a manifest describes.
    pub directory: Option<PathBuf>,
    pub link_flags: Vec<String>,
    pub dynamic: bool,
    pub arguments: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub stdin: Option<Content>,
    /// Files to copy, by their places in the scratch folder.
    pub data: BTreeMap<PathBuf, PathBuf>,
    /// Files that the program writes, which are checked like its standard output.
    pub output_files: Vec<PathBuf>,
    pub expected_output: Option<Content>,
    pub exit_status: Option<i32>,
    pub tolerance: f64,
    pub time_limit: Option<Duration>,
    pub ignores_stderr: bool,
    /// The flag by which the program's own build asks for link-time optimisation.
    pub lto_flag: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    File(PathBuf),
    Text(String),
}

impl Program {
    pub(crate) fn new(name: String, modules: Vec<Module>, run: Run) -> Self {
        let digest = modules.iter().fold(run.digest(), |digest, module| digest.with(module.digest()));
        Self { name, digest, weight: modules.iter().map(Module::weight).sum(), modules, run }
    }
}

impl Module {
    /// The file, or its bare name if it is one of the built-in corpus.
    pub fn path(&self) -> PathBuf {
        self.directory.as_deref().unwrap_or(Path::new("")).join(&self.file)
    }

    /// A module that is compiled in its own folder.
    pub(crate) fn lone(path: &Path, language: Language) -> Self {
        let file = PathBuf::from(path.file_name().unwrap_or_default());
        Self {
            name: file.to_string_lossy().into_owned(),
            directory: path.parent().map(Path::to_owned),
            file,
            language,
            flags: Vec::new(),
            foreign_flags: false,
        }
    }

    /// A file that cannot be read, or is too large to, counts as empty here; compiling it reports the cause.
    fn digest(&self) -> Digest {
        let Some(directory) = &self.directory else { return builtin::digest(&self.file) };
        let folders = flags::include_folders(&self.flags, directory);
        let mut digest = Digest::of(format!("{:?}", flags::without_paths(&self.flags)));
        let (mut pending, mut seen) = (vec![self.path()], BTreeSet::new());
        while let Some(path) = pending.pop() {
            let is_refused = self.language == Language::Ir
                && fs::metadata(&path).is_ok_and(|metadata| metadata.len() > crate::front::ir::MAX_BYTES);
            let content = if is_refused { Vec::new() } else { fs::read(&path).unwrap_or_default() };
            digest = digest.and(as_clean_text(&content));
            if self.language == Language::Ir {
                break;
            }
            for name in included_names(&String::from_utf8_lossy(&content)) {
                let places = path.parent().into_iter().chain(folders.iter().map(PathBuf::as_path));
                let header = places
                    .filter_map(|folder| fs::canonicalize(folder.join(name)).ok())
                    .find(|p| p.is_file());
                pending.extend(header.filter(|header| seen.insert(header.clone())));
            }
        }
        digest
    }

    fn weight(&self) -> u64 {
        let bytes = match self.directory {
            Some(_) => fs::metadata(self.path()).map_or(0, |metadata| metadata.len()),
            None => builtin::content(&self.file).len() as u64,
        };
        // A line of C makes several lines of IR.
        let is_text_ir = self.file.extension().is_some_and(|extension| extension == "ll");
        1 + if is_text_ir { bytes / 8 } else { bytes }
    }
}

impl Language {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "C" => Some(Self::Cxx),
            other => match other.to_lowercase().as_str() {
                "ll" | "bc" => Some(Self::Ir),
                "c" | "i" => Some(Self::C),
                "cc" | "cp" | "cpp" | "cxx" | "c++" | "ii" => Some(Self::Cxx),
                _ => None,
            },
        }
    }
}

impl Run {
    /// Of what a run does and what is expected of it. Saved maps hold it, so it must not change.
    pub fn digest(&self) -> Digest {
        let Self { arguments, environment, output_files, exit_status, tolerance, .. } = self;
        let link_flags = flags::without_paths(&self.link_flags);
        let settings = format!(
            "{link_flags:?} {arguments:?} {environment:?} {output_files:?} {exit_status:?} {tolerance}"
        );
        let streams = [&self.stdin, &self.expected_output].map(|content| content.as_ref()?.bytes().ok());
        let digest =
            streams.into_iter().fold(Digest::of(settings), |sum, bytes| sum.and(bytes.unwrap_or_default()));
        self.data.iter().fold(digest, |sum, (place, source)| {
            sum.and(place.as_os_str().as_encoded_bytes()).with(Digest::of_file(source).unwrap_or_default())
        })
    }
}

impl Content {
    pub fn bytes(&self) -> std::io::Result<Vec<u8>> {
        match self {
            Self::File(path) => fs::read(path),
            Self::Text(text) => Ok(text.clone().into_bytes()),
        }
    }
}

/// Without a byte-order mark or carriage returns, so that a checkout on Windows is the same input.
pub(crate) fn as_clean_text(content: &[u8]) -> Vec<u8> {
    content
        .strip_prefix(b"\xef\xbb\xbf")
        .unwrap_or(content)
        .iter()
        .copied()
        .filter(|&byte| byte != b'\r')
        .collect()
}

/// The names in `#include` lines, whatever conditions stand around them.
fn included_names(source: &str) -> impl Iterator<Item = &str> {
    source.lines().filter_map(|line| {
        let directive = line.trim_start_matches('\u{feff}').trim_start().strip_prefix('#')?;
        let operand = directive.trim_start().strip_prefix("include")?.trim_start();
        operand.strip_prefix(['"', '<'])?.split(['"', '>']).next()
    })
}
