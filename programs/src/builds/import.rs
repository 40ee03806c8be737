//! A user's own build as a manifest, with what had to be left out.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use passmap_support::words::count;
use passmap_support::{Digest, Progress, files};
use serde::Serialize;

use super::manifest::{self, Entry, Manifest, Words};
use super::paths::{relative, resolved, text};
use crate::language::Language;
use crate::module::Binding;
use crate::{Error, Project, Selection, flags};

#[derive(Default)]
pub struct Import {
    pub(super) manifest: Manifest,
    pub left_out: Vec<LeftOut>,
    /// What else the user should know, as sentences.
    pub notes: Vec<String>,
}

/// A target or a test that is no program.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LeftOut {
    pub name: String,
    /// With the cure, if there is one.
    pub reason: String,
}

/// One source file, as its build compiles it.
#[derive(Clone, PartialEq)]
pub(super) struct Source {
    pub file: PathBuf,
    flags: Vec<String>,
    language: Language,
}

impl Import {
    pub fn programs(&self) -> impl Iterator<Item = &str> {
        self.manifest.programs.iter().map(|entry| entry.name.as_str())
    }

    pub fn libraries(&self) -> impl Iterator<Item = &str> {
        let libraries = self.manifest.libraries.iter().filter(|entry| entry.link != Some(Binding::Whole));
        libraries.map(|entry| entry.name.as_str())
    }

    /// The major version of LLVM that wrote its IR, if the build itself did.
    pub fn llvm(&self) -> Option<u32> {
        self.manifest.llvm
    }

    /// Keeps the programs that are selected, and the libraries that they use.
    pub fn select(&mut self, selection: &Selection) -> Result<(), Error> {
        if !selection.is_everything() {
            selection.apply(&mut self.manifest.programs, |entry| &entry.name)?;
            self.left_out.retain(|it| selection.takes(&it.name));
            self.drop_unused_libraries();
        }
        Ok(())
    }

    /// Writes it as a `corpus.yaml`, whose folders are relative to that file.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        let folder =
            resolved(&std::path::absolute(path).map_err(Error::io("write", path))?.with_file_name(""));
        let mut manifest = self.manifest.clone();
        for entry in manifest.libraries.iter_mut().chain(&mut manifest.programs) {
            entry.directory = relative(&entry.directory, &folder);
        }
        let yaml = manifest
            .to_yaml()
            .map_err(|error| Error::CannotImport(format!("cannot write {}: {error}", path.display())))?;
        Ok(files::write_atomic(path, heading(&yaml) + &yaml)?)
    }

    /// Whether `path` is free, or holds just what [`Self::save`] wrote.
    pub fn may_replace(path: &Path) -> bool {
        let is_unedited =
            |text: String| text.split_once('\n').is_some_and(|(_, rest)| text.starts_with(&heading(rest)));
        !path.exists() || files::read_text(path, manifest::MAX_BYTES).is_ok_and(is_unedited)
    }

    pub(super) fn into_project(self, folder: &Path, progress: &dyn Progress) -> Result<Project, Error> {
        if let Some(LeftOut { name, reason }) = self.left_out.first() {
            progress.warn(&format!(
                "{} of {} left out, such as {name}: {reason}\n`passmap import` lists them all",
                count(self.left_out.len() as u64, "program"),
                folder.display()
            ));
        }
        self.notes.iter().for_each(|note| progress.warn(note));
        manifest::of_import(&self.manifest, folder)
    }

    pub(super) fn leave_out(&mut self, name: impl Into<String>, reason: impl Into<String>) {
        self.left_out.push(LeftOut { name: name.into(), reason: reason.into() });
    }

    /// Gives an entry its sources. Those with other flags than the first go into libraries that it uses whole.
    pub(super) fn with_sources(&mut self, entry: Entry, sources: &[Source]) -> Entry {
        let mut groups: Vec<Entry> = Vec::new();
        for source in sources {
            let c_as_cxx =
                source.language == Language::Cxx && Language::of(&source.file) == Some(Language::C);
            let (flags, none) = (Words(source.flags.clone()), Words::default());
            let (cflags, cxxflags) =
                if source.language == Language::Cxx { (none, flags) } else { (flags, none) };
            let file = text(&relative(&source.file, &entry.directory));
            match groups
                .iter_mut()
                .find(|it| (&it.cflags, &it.cxxflags, it.c_as_cxx) == (&cflags, &cxxflags, c_as_cxx))
            {
                Some(group) => group.sources.0.push(file),
                None => groups.push(Entry {
                    sources: Words(vec![file]),
                    cflags,
                    cxxflags,
                    c_as_cxx,
                    ..Entry::default()
                }),
            }
        }
        let mut groups = groups.into_iter();
        let Entry { sources, cflags, cxxflags, c_as_cxx, .. } = groups.next().unwrap_or_default();
        let mut entry = Entry { sources, cflags, cxxflags, c_as_cxx, foreign_flags: true, ..entry };
        for (place, group) in groups.enumerate() {
            let (name, directory) = (format!("{}#{}", entry.name, place + 2), entry.directory.clone());
            let name = self.add_library(Entry {
                name,
                directory,
                foreign_flags: true,
                link: Some(Binding::Whole),
                ..group
            });
            entry.uses.0.insert(place, name);
        }
        entry
    }

    /// Returns the name that it got.
    pub(super) fn add_library(&mut self, entry: Entry) -> String {
        add_named(&mut self.manifest.libraries, entry)
    }

    /// Adds a program for each run of an executable. A run has a name, and its `data_directory` is absolute.
    pub(super) fn add_runs(&mut self, built: Entry, runs: Vec<Entry>) {
        let directory = built.directory.clone();
        let built = match runs.len() {
            1 => built,
            _ => {
                let uses = Words(vec![self.add_library(Entry { link: Some(Binding::Whole), ..built })]);
                Entry { uses, ..Entry::default() }
            }
        };
        for run in runs {
            let Entry { sources, cflags, cxxflags, c_as_cxx, foreign_flags, uses, ldflags, dynamic, .. } =
                built.clone();
            let (data_directory, directory) = (relative(&run.data_directory, &directory), directory.clone());
            let entry = Entry {
                directory,
                data_directory,
                sources,
                cflags,
                cxxflags,
                c_as_cxx,
                foreign_flags,
                uses,
                ldflags,
                dynamic,
                ..run
            };
            add_named(&mut self.manifest.programs, entry);
        }
    }

    /// A build without executables is studied by its libraries. `lack` says what is wrong if it has neither.
    pub(super) fn finish(mut self, lack: &str) -> Result<Self, Error> {
        if self.manifest.programs.is_empty() {
            for library in self.manifest.libraries.iter().filter(|it| it.link != Some(Binding::Whole)) {
                let (name, directory) = (library.name.clone(), library.directory.clone());
                let uses = Words(vec![name.clone()]);
                self.manifest.programs.push(Entry {
                    name,
                    directory,
                    uses,
                    may_fail: true,
                    ..Entry::default()
                });
            }
        }
        if self.manifest.programs.is_empty() {
            let reasons = self.left_out.iter().take(5).map(|it| format!("\n{}: {}", it.name, it.reason));
            return Err(Error::CannotImport(format!("{lack}{}", String::from_iter(reasons))));
        }
        for name in self.drop_unused_libraries() {
            self.leave_out(name, "it is a library that no program links");
        }
        self.manifest.programs.sort_by(|a, b| a.name.cmp(&b.name));
        self.left_out.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(self)
    }

    /// Returns the names of those that the build itself has.
    fn drop_unused_libraries(&mut self) -> Vec<String> {
        let Manifest { libraries, programs, .. } = &mut self.manifest;
        let (mut used, mut pending) = (BTreeSet::new(), Vec::from_iter(programs.iter()));
        while let Some(entry) = pending.pop() {
            for name in entry.uses.0.iter().filter(|name| used.insert(name.to_string())) {
                pending.extend(libraries.iter().find(|library| library.name == *name));
            }
        }
        let unused = libraries.extract_if(.., |library| !used.contains(&library.name));
        unused.filter(|library| library.link != Some(Binding::Whole)).map(|library| library.name).collect()
    }
}

impl Source {
    /// `words` are a command, or just flags, that runs in `folder`. `None` for assembly, Fortran and the like.
    pub fn new(file: PathBuf, words: &[String], folder: &Path) -> Option<Self> {
        let by_extension = Language::of(&file)?;
        let place = |path: &str| {
            Some(resolved(&folder.join(path)))
                .filter(|it| it.exists())
                .map_or(path.to_owned(), |it| text(&it))
        };
        let kept = flags::keep(words, place);
        let language =
            if by_extension == Language::C { kept.language.unwrap_or(by_extension) } else { by_extension };
        Some(Self { file, flags: kept.flags, language })
    }
}

fn heading(yaml: &str) -> String {
    format!(
        "# Written by passmap, which replaces it only while it is unedited. {}\n",
        &Digest::of(yaml).to_string()[..8]
    )
}

fn add_named(entries: &mut Vec<Entry>, entry: Entry) -> String {
    let mut names =
        std::iter::once(entry.name.clone()).chain((2..).map(|copy| format!("{}#{copy}", entry.name)));
    let name = names.find(|name| entries.iter().all(|other| other.name != *name)).unwrap_or_default();
    entries.push(Entry { name: name.clone(), ..entry });
    name
}
