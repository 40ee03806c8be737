//! Reads `compile_commands.json`: each C or C++ file in it becomes a target.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use passmap_support::{Progress, files};
use serde::Deserialize;

use super::paths::{common_folder, relative, resolved, without_extension};
use crate::language::Language;
use crate::{Error, Link, Module, Project, Target, flags};

/// Far more than the database of a browser.
const MAX_BYTES: u64 = 1 << 30;

#[derive(Deserialize)]
#[serde(expecting = "an object with `directory`, `file`, and `command` or `arguments`")]
struct Entry {
    #[serde(default)]
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

pub(super) fn read(path: &Path, progress: &dyn Progress) -> Result<Project, Error> {
    let bad = |line, reason| Error::BadList { path: path.to_owned(), line, reason };
    let entries: Vec<Entry> = serde_json::from_str(&files::read_text(path, MAX_BYTES)?).map_err(|error| {
        bad(Some(error.line()), format!("{error}; a compile_commands.json is a list of compiler commands"))
    })?;
    let mut modules = BTreeMap::new();
    let mut repeats = 0;
    for (index, entry) in entries.into_iter().enumerate() {
        let directory = resolved(&path.with_file_name("").join(&entry.directory));
        let file = resolved(&directory.join(&entry.file));
        let words =
            entry.words(&directory).map_err(|reason| bad(None, format!("entry {} {reason}", index + 1)))?;
        match module(&file, directory, &words) {
            Some(_) if modules.contains_key(&file) => repeats += 1,
            Some(module) => drop(modules.insert(file, (module, flags::lto_flag(&words).cloned()))),
            None => {}
        }
    }
    if modules.is_empty() {
        return Err(Error::NoModules(path.to_owned()));
    }
    if repeats > 0 {
        let path = path.display();
        progress.warn(&format!(
            "{path}: {repeats} of its commands compile a file again; the first of each is used"
        ));
    }
    let root = common_folder(&modules.keys().cloned().collect::<Vec<_>>());
    let target = |(file, (module, lto_flag)): (PathBuf, (Module, Option<String>))| Target {
        link: Link { lto_flag, ..Link::default() },
        ..Target::new(without_extension(&relative(&file, &root)), vec![module])
    };
    Ok(modules.into_iter().map(target).collect())
}

impl Entry {
    /// The command's words, with response files read in.
    fn words(self, directory: &Path) -> Result<Vec<String>, String> {
        let words = match (self.arguments, self.command) {
            (Some(arguments), _) => arguments,
            (None, Some(command)) => {
                shell_words::split(&command).map_err(|error| format!("has a bad `command`: {error}"))?
            }
            (None, None) => return Err("has neither `command` nor `arguments`".to_owned()),
        };
        Ok(flags::expanded(&words, directory))
    }
}

/// `None` for assembly, Fortran and the like.
fn module(file: &Path, directory: PathBuf, words: &[String]) -> Option<Module> {
    let by_extension = Language::of(file)?;
    // A database outlives its build folder.
    let workplace = if directory.is_dir() { directory.clone() } else { file.parent()?.to_owned() };
    // Paths within the project become relative, or `__FILE__` would tie the IR to where the project lies.
    let project = common_folder(&[file.to_owned(), directory.join("-")]);
    let place = |text: &str| {
        let path = resolved(&directory.join(text));
        if !path.exists() {
            text.to_owned()
        } else if path.starts_with(&project) && project.parent().is_some() {
            Path::new(".").join(relative(&path, &workplace)).to_string_lossy().into_owned()
        } else {
            path.to_string_lossy().into_owned()
        }
    };
    let kept = flags::keep(words, place);
    Some(Module {
        file: relative(file, &workplace),
        directory: Some(workplace),
        flags: kept.flags,
        foreign_flags: true,
        ..Module::lone(file, kept.language.filter(|_| by_extension != Language::Ir).unwrap_or(by_extension))
    })
}
