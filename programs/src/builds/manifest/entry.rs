//! Makes a target and a test of one entry of a manifest.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use regex::bytes::Regex;

use super::files::{Mistake, data, matches, mistake, stays_inside};
use super::format::{Entry, VerifyEntry};
use crate::builds::paths::relative;
use crate::language::Language;
use crate::{Content, Link, Module, Run, Target, Test, Verify, flags};

pub const MAX_SECONDS: f64 = 86_400.0;

impl Entry {
    /// Without its libraries and its run.
    pub(super) fn target(&self, folder: &Path) -> Result<Target, Mistake> {
        let directory = existing(folder, "directory", &self.directory)?;
        Ok(Target {
            link: self.link(&directory),
            ..Target::new(self.name.clone(), self.modules(&directory)?)
        })
    }

    pub(super) fn test(&self, folder: &Path) -> Result<Test, Mistake> {
        let directory = existing(&folder.join(&self.directory), "data_directory", &self.data_directory)?;
        Ok(Test::new(self.name.clone(), self.clone().run(directory)?))
    }

    fn link(&self, directory: &Path) -> Link {
        let libraries = self.libraries.0.iter().map(|name| {
            let is_complete =
                name.starts_with('-') || name.contains('/') || name.ends_with(".a") || name.contains(".so");
            if is_complete { name.clone() } else { format!("-l{name}") }
        });
        let lto_flag = [&self.cflags, &self.cxxflags, &self.ldflags, &self.libraries]
            .into_iter()
            .find_map(|words| flags::lto_flag(&flags::expanded(&words.0, directory)).cloned());
        let flags = Vec::from_iter(self.ldflags.0.iter().cloned().chain(libraries));
        Link { flags: anchored(&flags, directory), dynamic: self.dynamic, lto_flag }
    }

    fn modules(&self, directory: &Path) -> Result<Vec<Module>, Mistake> {
        let excluded: BTreeSet<PathBuf> = matches(&self.exclude, directory)?.into_iter().collect();
        let mut modules = Vec::new();
        for path in matches(&self.sources, directory)?.into_iter().filter(|path| !excluded.contains(path)) {
            let file = relative(&path, directory);
            let name = file.to_string_lossy().into_owned();
            let Some(language) = Language::of(&path) else {
                // A pattern or a folder may take in headers and the like.
                if self.sources.0.contains(&name) {
                    return Err(mistake(&name, format!("the source {name} is not LLVM IR, C or C++")));
                }
                continue;
            };
            let language = if self.c_as_cxx && language == Language::C { Language::Cxx } else { language };
            let flags = match language {
                Language::Ir => Vec::new(),
                Language::C => self.cflags.0.clone(),
                Language::Cxx => self.cxxflags.0.clone(),
            };
            let (directory, foreign_flags) = (Some(directory.to_owned()), self.foreign_flags);
            modules.push(Module {
                name,
                directory,
                file,
                flags,
                foreign_flags,
                ..Module::lone(&path, language)
            });
        }
        if modules.is_empty() && (self.uses.0.is_empty() || !self.sources.0.is_empty()) {
            return Err(mistake("sources", "`sources` names no .ll, .bc, C or C++ file"));
        }
        Ok(modules)
    }

    fn run(self, directory: PathBuf) -> Result<Run, Mistake> {
        if !(0.0..1.0).contains(&self.tolerance) {
            return Err(mistake("tolerance", "`tolerance` must be at least 0 and less than 1, such as 1e-6"));
        }
        if self.time_limit.is_some_and(|seconds| !(seconds > 0.0 && seconds <= MAX_SECONDS)) {
            return Err(mistake(
                "time_limit",
                format!("`time_limit` is in seconds, above 0 and up to {MAX_SECONDS}"),
            ));
        }
        if let Some(outside) = self.output_files.0.iter().find(|name| !stays_inside(Path::new(name))) {
            return Err(mistake(
                outside,
                format!("the output file {outside} must lie in the folder of the run"),
            ));
        }
        Ok(Run {
            verify: self.verify.map(|entry| entry.read(&directory)).transpose()?,
            expected_pattern: pattern("expected_pattern", self.expected_pattern)?,
            forbidden_pattern: pattern("forbidden_pattern", self.forbidden_pattern)?,
            takes_any_status: self.any_exit_status,
            checks_itself: self.self_checking,
            ignores_stderr: self.compare_stderr == Some(false),
            arguments: self.args.0,
            environment: self.environment,
            stdin: content(["stdin", "stdin_text"], self.stdin, self.stdin_text, &directory)?,
            data: data(&self.data, &directory)?,
            output_files: self.output_files.0.into_iter().map(PathBuf::from).collect(),
            expected_output: content(
                ["expected_output", "expected_text"],
                self.expected_output,
                self.expected_text,
                &directory,
            )?,
            exit_status: Some(self.exit_status.into()),
            tolerance: self.tolerance,
            time_limit: self.time_limit.map(Duration::from_secs_f64),
            directory: Some(directory).filter(|_| !self.may_fail),
        })
    }
}

impl VerifyEntry {
    fn read(self, directory: &Path) -> Result<Verify, Mistake> {
        let Self { reference, md5, relative_tolerance, absolute_tolerance, ignore_whitespace } = self;
        if !directory.join(&reference).is_file() {
            return Err(mistake("verify", format!("`reference` names no file: {reference:?}")));
        }
        if ![relative_tolerance, absolute_tolerance].into_iter().flatten().all(|it| it >= 0.0) {
            return Err(mistake("_tolerance", "a tolerance must be at least 0, such as 1e-6"));
        }
        let reference = directory.join(reference);
        Ok(Verify { reference, md5, relative_tolerance, absolute_tolerance, ignore_whitespace })
    }
}

fn existing(folder: &Path, key: &str, given: &Path) -> Result<PathBuf, Mistake> {
    let found = fs::canonicalize(folder.join(given)).ok().filter(|path| path.is_dir());
    found.ok_or_else(|| mistake(key, format!("the folder {} does not exist", given.display())))
}

fn pattern(key: &str, text: Option<String>) -> Result<Option<Regex>, Mistake> {
    let bad = |error| mistake(key, format!("`{key}` is a bad regular expression: {error}"));
    text.map(|text| Regex::new(&text).map_err(bad)).transpose()
}

/// The linker runs in a scratch folder, so the paths among its flags become absolute.
fn anchored(link_flags: &[String], directory: &Path) -> Vec<String> {
    let anchor = |(flag, path): (&str, Option<&str>)| match path {
        Some(path) => vec![flag.to_owned(), directory.join(path).display().to_string()],
        None if directory.join(flag).is_file() => vec![directory.join(flag).display().to_string()],
        None => vec![flag.to_owned()],
    };
    flags::classified(link_flags).flat_map(anchor).collect()
}

fn content(
    [file_key, text_key]: [&str; 2],
    file: Option<String>,
    text: Option<String>,
    directory: &Path,
) -> Result<Option<Content>, Mistake> {
    match (file, text) {
        (Some(_), Some(_)) => Err(mistake(text_key, format!("give `{file_key}` or `{text_key}`, not both"))),
        (Some(file), None) if directory.join(&file).is_file() => {
            Ok(Some(Content::File(directory.join(file))))
        }
        (Some(file), None) => {
            let reason =
                format!("`{file_key}` names no file: {file:?}; to give the text itself, use `{text_key}`");
            Err(mistake(file_key, reason))
        }
        (None, text) => Ok(text.map(Content::Text)),
    }
}
