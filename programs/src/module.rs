//! One source file, and how it is compiled.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use passmap_support::{Digest, text};
use serde::{Deserialize, Serialize};

use crate::language::Language;
use crate::run::Link;
use crate::{corpus, flags};

pub(crate) const MAX_IR_BYTES: u64 = 1 << 30;

/// One file of IR, C or C++.
#[derive(Clone, Debug)]
pub struct Module {
    /// Unique within its program.
    pub name: String,
    /// Its functions that an earlier module defines alike, and that count there.
    pub repeats: BTreeSet<String>,
    /// Where the compiler runs; `None` for a file of the built-in corpus.
    pub(crate) directory: Option<PathBuf>,
    /// Relative to the directory.
    pub(crate) file: PathBuf,
    pub(crate) language: Language,
    pub(crate) flags: Vec<String>,
    /// The flags were written for some other compiler, so those that Clang refuses may be dropped.
    pub(crate) foreign_flags: bool,
    pub(crate) binding: Binding,
    /// It belongs to a library, or to a build that may link it into several programs.
    pub(crate) may_be_shared: bool,
    /// Another program has it too, and it is studied there.
    pub(crate) is_borrowed: bool,
    /// Set where it stands for a whole program.
    pub(crate) merge: Option<Arc<Merge>>,
}

/// When a module becomes part of a program that lists it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Binding {
    /// Always.
    #[serde(alias = "Whole", alias = "WHOLE")]
    Whole,
    /// If it defines a symbol that is needed, or has constructors.
    #[serde(alias = "Shared", alias = "SHARED")]
    Shared,
    /// If it defines a symbol that is needed.
    #[serde(alias = "Static", alias = "STATIC")]
    Static,
}

/// Modules that are linked into one.
#[derive(Debug)]
pub(crate) struct Merge {
    pub parts: Vec<Module>,
    /// The nested pipeline, which may be empty, that runs on each part first.
    pub pre_link: String,
    /// Given a link step, the symbols that nothing outside needs become internal.
    pub link: Option<Link>,
}

impl Module {
    /// The file, or its bare name if it is one of the built-in corpus.
    pub fn path(&self) -> PathBuf {
        self.directory.as_deref().unwrap_or(Path::new("")).join(&self.file)
    }

    /// Whether it comes from a build or a library, and so may share code with other modules.
    pub fn is_of_a_build(&self) -> bool {
        self.may_be_shared
    }

    pub fn is_cxx(&self) -> bool {
        self.language == Language::Cxx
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
            binding: Binding::Whole,
            may_be_shared: false,
            is_borrowed: false,
            merge: None,
            repeats: BTreeSet::new(),
        }
    }

    /// A file that cannot be read, or is too large to, counts as empty here; compiling it reports the cause.
    pub(crate) fn digest(&self) -> Digest {
        let Some(directory) = &self.directory else { return corpus::digest(&self.file) };
        let folders = flags::include_folders(&self.flags, directory);
        let mut digest = Digest::of(format!("{:?}", flags::without_paths(&self.flags)));
        let (mut pending, mut seen) = (vec![self.path()], BTreeSet::new());
        while let Some(path) = pending.pop() {
            let is_refused = self.language == Language::Ir
                && fs::metadata(&path).is_ok_and(|metadata| metadata.len() > MAX_IR_BYTES);
            let content = if is_refused { Vec::new() } else { fs::read(&path).unwrap_or_default() };
            digest = digest.and(text::comparable(&content));
            if self.language == Language::Ir {
                break;
            }
            for name in included_names(&text::decode(&content).0) {
                let places = path.parent().into_iter().chain(folders.iter().map(PathBuf::as_path));
                let header = places
                    .filter_map(|folder| fs::canonicalize(folder.join(name)).ok())
                    .find(|p| p.is_file());
                pending.extend(header.filter(|header| seen.insert(header.clone())));
            }
        }
        digest
    }

    pub(crate) fn weight(&self) -> u64 {
        let bytes = match self.directory {
            Some(_) => fs::metadata(self.path()).map_or(0, |metadata| metadata.len()),
            None => corpus::content(&self.file).len() as u64,
        };
        // A line of C makes several lines of IR.
        let is_text_ir = self.file.extension().is_some_and(|extension| extension == "ll");
        1 + if is_text_ir { bytes / 8 } else { bytes }
    }
}

/// The names in `#include` lines, whatever conditions stand around them.
fn included_names(source: &str) -> impl Iterator<Item = &str> {
    source.lines().filter_map(|line| {
        let directive = line.trim_start().strip_prefix('#')?;
        let operand = directive.trim_start().strip_prefix("include")?.trim_start();
        operand.strip_prefix(['"', '<'])?.split(['"', '>']).next()
    })
}
