//! Reads `corpus.yaml`, which says how to build and run users' programs.

mod entry;
mod files;
mod format;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use passmap_support::files::read_text;
use passmap_support::version;

pub(super) use self::entry::MAX_SECONDS;
use self::files::{Mistake, mistake};
pub(super) use self::format::{Entry, Manifest, VerifyEntry, Words};
use crate::module::Binding;
use crate::{Error, Project};

pub(super) const MAX_BYTES: u64 = 4 << 20;

/// The major version of LLVM that a manifest asks for.
pub(super) fn llvm(path: &Path) -> Option<u32> {
    serde_yaml::from_str::<Manifest>(&read_text(path, MAX_BYTES).ok()?).ok()?.llvm
}

pub(super) fn read(path: &Path) -> Result<Project, Error> {
    let text = read_text(path, MAX_BYTES)?;
    let bad = |line, reason| Error::BadList { path: path.to_owned(), line, reason };
    let unreadable =
        |error: serde_yaml::Error| bad(error.location().map(|place| place.line()), explain(&error));
    version::check_yaml(&text, &["version"], format::VERSION)
        .map_err(|version| bad(Some(version.line), version.reason))?;
    let manifest = serde_yaml::from_str::<Manifest>(&text).map_err(unreadable)?;
    if manifest.programs.is_empty() {
        return Err(bad(
            None,
            "`programs` is empty; list at least one, with `name` and `sources`".to_owned(),
        ));
    }
    let starts = |name: &str| {
        Vec::from_iter(lines_with(&text, name).filter(|&(_, line)| line.contains("name")).map(|it| it.0))
    };
    let lists =
        [(["library", "libraries"], &manifest.libraries), (["program", "programs"], &manifest.programs)];
    for ([one, many], entries) in lists {
        let mut names = BTreeSet::new();
        for (index, Entry { name, .. }) in entries.iter().enumerate() {
            if name.trim().is_empty() {
                return Err(bad(None, format!("{one} {} has no `name`", index + 1)));
            }
            if !names.insert(name) {
                return Err(bad(starts(name).pop(), format!("two {many} are named `{name}`; rename one")));
            }
        }
    }
    manifest.project(&path.with_file_name("")).map_err(|(name, Mistake { near, reason })| {
        let start = starts(name).first().copied();
        let line = lines_with(&text, &near).map(|(number, _)| number).find(|&number| Some(number) >= start);
        bad(line.or(start), format!("in `{name}`, {reason}"))
    })
}

/// The project of a manifest that an importer made of the build in `folder`.
pub(super) fn of_import(manifest: &Manifest, folder: &Path) -> Result<Project, Error> {
    manifest.project(folder).map_err(|(name, mistake)| Error::BadList {
        path: folder.to_owned(),
        line: None,
        reason: format!("in `{name}`, {}", mistake.reason),
    })
}

impl Manifest {
    /// An error comes with the name of its entry.
    fn project(&self, folder: &Path) -> Result<Project, (&str, Mistake)> {
        let mut project = Project::default();
        let ids = BTreeMap::from_iter(
            self.libraries.iter().enumerate().map(|(index, it)| (it.name.as_str(), project.id_after(index))),
        );
        let find = |name: &String| {
            let hint = passmap_support::suggest(name, ids.keys().copied())
                .map_or("list it under the top-level `libraries`".to_owned(), |it| {
                    format!("did you mean `{it}`?")
                });
            ids.get(name.as_str())
                .copied()
                .ok_or_else(|| mistake(name, format!("no library is named `{name}`; {hint}")))
        };
        let read = |entry: &Entry, is_library: bool| {
            let mut target = entry.target(folder)?;
            target.libraries = entry.uses.0.iter().map(find).collect::<Result<_, _>>()?;
            match (is_library, entry.link) {
                (true, link) => {
                    if let Some(key) = entry.key_of_a_run() {
                        return Err(mistake(&key, format!("`{key}` belongs to a program, not to a library")));
                    }
                    target.binding = link.unwrap_or(Binding::Static);
                }
                (false, Some(_)) => {
                    return Err(mistake("link", "`link` belongs to a library, not to a program"));
                }
                (false, None) => target.tests.push(entry.test(folder)?),
            }
            Ok(target)
        };
        for (entries, is_library) in [(&self.libraries, true), (&self.programs, false)] {
            for entry in entries {
                project.add(read(entry, is_library).map_err(|mistake| (entry.name.as_str(), mistake))?);
            }
        }
        Ok(project)
    }
}

fn lines_with<'a>(text: &'a str, part: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
    (1..)
        .zip(text.lines())
        .filter(move |(_, line)| !line.trim_start().starts_with('#') && line.contains(part))
}

/// The parser's message without its position, and with the key that a misspelt one meant.
fn explain(error: &serde_yaml::Error) -> String {
    let message = error.to_string();
    let message = message.split(" at line ").next().unwrap_or(&message);
    if message.contains("alphabetic or numeric character") || message.contains("unknown anchor") {
        return format!("{message}; put a pattern that begins with * in quotes");
    }
    if message.contains("cannot start any token") {
        return format!("{message}; YAML takes no tab for indentation, and no ` or @ to begin a value");
    }
    let Some((_, rest)) = message.split_once("unknown field ") else { return message.to_owned() };
    let mut names = rest.split('`').skip(1).step_by(2);
    let unknown = names.next().unwrap_or_default();
    match passmap_support::suggest(unknown, names.clone()) {
        Some(meant) => format!("unknown key `{unknown}`; did you mean `{meant}`?"),
        None => {
            format!("unknown key `{unknown}`; the keys here are {}", names.collect::<Vec<_>>().join(", "))
        }
    }
}
