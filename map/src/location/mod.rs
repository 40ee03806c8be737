//! Paths as a map saves them: relative to its folder, so that it can move with its project.
//!
//! The stages work with absolute paths, which are rewritten when their results are saved. A path stays
//! absolute where it shares no folder with the map but the system's own, as it does not move with it.

mod commands;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use crate::model::{Map, Provenance};

/// That two paths lie in one of these does not make them parts of one project.
const SYSTEM_FOLDERS: [&str; 4] = ["/", "/usr", "/usr/local", "/opt"];

const TOOLS: [&str; 4] = ["opt", "clang", "llc", "ld.lld"];

/// Where a map's folder is now.
pub struct Location {
    /// Without links, since that is how `..` is followed.
    folder: PathBuf,
    /// Thousands of commands name the same few paths.
    known: RefCell<HashMap<String, String>>,
}

/// Rewrites the paths of a map or of its evidence in one direction.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Rewrite<'a> {
    ToRelative(&'a Location),
    ToAbsolute(&'a Location),
}

impl Location {
    pub fn of(folder: &Path) -> Self {
        let folder = Path::new(".").join(folder);
        let real = folder.canonicalize().or_else(|_| std::path::absolute(&folder));
        Self { folder: real.unwrap_or(folder), known: RefCell::default() }
    }

    /// Readies a map with absolute paths for being saved here.
    pub fn make_relative(&self, map: &mut Map) {
        Rewrite::ToRelative(self).map(map);
    }

    /// Frees a map that was saved here from this folder.
    pub fn make_absolute(&self, map: &mut Map) {
        Rewrite::ToAbsolute(self).map(map);
    }

    /// Readies shell commands with absolute paths for being run from here.
    pub fn make_commands_relative(&self, commands: &mut Vec<String>) {
        Rewrite::ToRelative(self).commands(commands);
    }

    /// What a path in the map's provenance stands for.
    pub fn resolve(&self, saved: &str) -> PathBuf {
        if !is_relative(saved) {
            return saved.into();
        }
        let (mut path, mut parts) = (self.folder.clone(), Path::new(saved).components().peekable());
        parts.next_if_eq(&Component::CurDir);
        while parts.next_if_eq(&Component::ParentDir).is_some() {
            path.pop();
        }
        path.extend(parts);
        path
    }

    fn relative(&self, text: &str) -> String {
        let path = Path::new(text);
        if !path.is_absolute() {
            return text.to_owned();
        }
        let rewritten = || {
            let relative = self.way_to(path).map(|way| way.to_string_lossy().into_owned());
            relative.or_else(|| versioned_name(path)).unwrap_or_else(|| text.to_owned())
        };
        self.known.borrow_mut().entry(text.to_owned()).or_insert_with(rewritten).clone()
    }

    /// Links below the shared folder stay in the path: a project's `build` may well lead elsewhere.
    fn way_to(&self, path: &Path) -> Option<PathBuf> {
        path.ancestors().find_map(|start| {
            let real = start.canonicalize().ok()?;
            let mut way: PathBuf = match self.shared_folders().position(|folder| folder == real)? {
                0 => ".".into(),
                steps => vec![".."; steps].iter().collect(),
            };
            way.extend(path.strip_prefix(start).ok()?);
            Some(way)
        })
    }

    /// The folder and those above it that may move with it, innermost first.
    fn shared_folders(&self) -> impl Iterator<Item = &Path> {
        self.folder.ancestors().take_while(|folder| !SYSTEM_FOLDERS.map(Path::new).contains(folder))
    }

    /// `message` with each path cut down to its part below a shared folder.
    fn shortened(&self, message: &str) -> String {
        let is_inside_a_path = |c: char| c.is_alphanumeric() || "/._-".contains(c);
        self.shared_folders().fold(message.to_owned(), |message, folder| {
            let start = format!("{}/", folder.display());
            let mut pieces = message.split(&start);
            let first = pieces.next().unwrap_or_default().to_owned();
            pieces.fold(first, |text, piece| {
                let kept = if text.ends_with(is_inside_a_path) { &start } else { "" };
                text + kept + piece
            })
        })
    }
}

impl Rewrite<'_> {
    pub fn provenance(self, provenance: &mut Provenance) {
        let Provenance { toolchain, plugins, inputs, sources, .. } = provenance;
        let opt = toolchain.iter_mut().map(|toolchain| &mut toolchain.opt);
        let plugins = plugins.iter_mut().map(|plugin| &mut plugin.path);
        for path in opt.chain(plugins).chain(inputs).chain(sources) {
            *path = self.path(path);
        }
    }

    pub fn commands(self, commands: &mut Vec<String>) {
        commands::rewrite(commands, |path| self.path(path));
    }

    /// A message is only read, so what it has lost is never put back.
    pub fn message(self, message: &mut String) {
        if let Self::ToRelative(location) = self {
            *message = location.shortened(message);
        }
    }

    fn map(self, map: &mut Map) {
        self.provenance(&mut map.provenance);
        let audited = map.audit_witnesses.iter_mut().map(|audited| &mut audited.witness);
        map.witnesses.iter_mut().chain(audited).for_each(|witness| self.commands(&mut witness.commands));
        for failure in &mut map.failures {
            self.commands(&mut failure.commands);
            self.message(&mut failure.message);
        }
        let unmeasured = map.programs.iter_mut().flat_map(|program| &mut program.not_measured);
        let untraced = map.traces.modules.iter_mut().flat_map(|module| &mut module.skipped);
        let details = map.audit.iter_mut().map(|finding| &mut finding.detail);
        unmeasured.chain(untraced).chain(details).chain(&mut map.notes).for_each(|text| self.message(text));
    }

    fn path(self, path: &str) -> String {
        match self {
            Self::ToRelative(location) => location.relative(path),
            Self::ToAbsolute(location) => location.resolve(path).to_string_lossy().into_owned(),
        }
    }
}

/// A saved path that is relative begins with `.` or `..`, which tells it from the name of a tool.
fn is_relative(path: &str) -> bool {
    matches!(Path::new(path).components().next(), Some(Component::CurDir | Component::ParentDir))
}

/// A name such as `opt-19` by which `PATH` leads to this very tool. It means the same on other machines.
fn versioned_name(tool: &Path) -> Option<String> {
    let start = format!("{}-", tool.file_name()?.to_str().filter(|name| TOOLS.contains(name))?);
    let real = tool.canonicalize().ok()?;
    let folders: Vec<PathBuf> = env::split_paths(&env::var_os("PATH")?).collect();
    let entries = folders.iter().flat_map(fs::read_dir).flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let found = |name: &str| which::which(name).ok()?.canonicalize().ok();
    names
        .filter(|name| name.strip_prefix(&start).is_some_and(|version| version.parse::<u32>().is_ok()))
        .find(|name| found(name).as_ref() == Some(&real))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_in_the_project_become_relative_and_come_back() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap().join("it's here");
        fs::create_dir_all(root.join("maps/base")).unwrap();
        std::os::unix::fs::symlink("/usr", root.join("build")).unwrap();
        std::os::unix::fs::symlink(&root, scratch.path().join("alias")).unwrap();
        let location = Location::of(&scratch.path().join("alias/maps/base"));
        for (path, saved) in [
            ("a.c", "../../a.c"),
            ("maps", ".."),
            ("maps/base/passes.yaml", "./passes.yaml"),
            ("build/lib", "../../build/lib"),
            ("/usr/include", "/usr/include"),
        ] {
            assert_eq!(location.relative(root.join(path).to_str().unwrap()), saved);
            assert_eq!(location.resolve(saved), root.join(path));
        }
        assert_eq!(
            location.relative(&format!("{}/alias/maps/../a.c", scratch.path().display())),
            "../../a.c"
        );
        let message = format!("{0}/src/a.c:1: no /other{0}/b.h", root.display());
        assert_eq!(location.shortened(&message), format!("src/a.c:1: no /other{}/b.h", root.display()));
    }
}
