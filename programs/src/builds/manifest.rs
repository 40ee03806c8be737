//! Reads `corpus.yaml`, which says how to build and run users' programs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;
use std::{fmt, fs};

use passmap_support::{files, version};
use serde::Deserialize;
use serde::de::{self, Deserializer, IgnoredAny, SeqAccess, Visitor};
use walkdir::WalkDir;

use super::paths::{is_passed_over, relative};
use crate::language::Language;
use crate::{Content, Error, Link, Module, Project, Run, Target, Test, flags};

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 4 << 20;
const MAX_SECONDS: f64 = 86_400.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a `programs:` list")]
struct Manifest {
    #[serde(default, rename = "version")]
    _version: IgnoredAny,
    programs: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a program with `name` and `sources`")]
struct Entry {
    name: String,
    directory: PathBuf,
    sources: Words,
    exclude: Words,
    cflags: Words,
    cxxflags: Words,
    ldflags: Words,
    libraries: Words,
    dynamic: bool,
    args: Words,
    environment: BTreeMap<String, String>,
    stdin: Option<String>,
    stdin_text: Option<String>,
    data: Words,
    output_files: Words,
    expected_output: Option<String>,
    expected_text: Option<String>,
    exit_status: u8,
    compare_stderr: Option<bool>,
    tolerance: f64,
    time_limit: Option<f64>,
}

/// A list, or one string that is split as a shell would.
#[derive(Default)]
struct Words(Vec<String>);

/// A mistake, and some text on the line that holds it.
struct Mistake {
    near: String,
    reason: String,
}

pub(super) fn read(path: &Path) -> Result<Project, Error> {
    let text = files::read_text(path, MAX_BYTES)?;
    let bad = |line, reason| Error::BadList { path: path.to_owned(), line, reason };
    let unreadable =
        |error: serde_yaml::Error| bad(error.location().map(|place| place.line()), explain(&error));
    version::check_yaml(&text, &["version"], VERSION)
        .map_err(|version| bad(Some(version.line), version.reason))?;
    let entries = serde_yaml::from_str::<Manifest>(&text).map_err(unreadable)?.programs;
    if entries.is_empty() {
        return Err(bad(
            None,
            "`programs` is empty; list at least one, with `name` and `sources`".to_owned(),
        ));
    }
    let mut names = BTreeSet::new();
    let mut project = Project::default();
    for (index, entry) in entries.into_iter().enumerate() {
        let name = entry.name.clone();
        if name.trim().is_empty() {
            return Err(bad(None, format!("program {} has no `name`", index + 1)));
        }
        let mut starts =
            lines_with(&text, &name).filter(|&(_, line)| line.contains("name")).map(|(number, _)| number);
        if !names.insert(name.clone()) {
            return Err(bad(starts.last(), format!("two programs are named `{name}`; rename one")));
        }
        project.add(entry.target(&path.with_file_name("")).map_err(|Mistake { near, reason }| {
            let start = starts.next();
            let line =
                lines_with(&text, &near).map(|(number, _)| number).find(|&number| Some(number) >= start);
            bad(line.or(start), format!("in `{name}`, {reason}"))
        })?);
    }
    Ok(project)
}

impl Entry {
    fn target(self, folder: &Path) -> Result<Target, Mistake> {
        let directory = fs::canonicalize(folder.join(&self.directory)).ok().filter(|path| path.is_dir());
        let missing =
            || mistake("directory", format!("the folder {} does not exist", self.directory.display()));
        let directory = directory.ok_or_else(missing)?;
        let target = Target {
            link: self.link(&directory),
            ..Target::new(self.name.clone(), self.modules(&directory)?)
        };
        Ok(Target { tests: vec![Test::new(self.name.clone(), self.run(directory)?)], ..target })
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
            let flags = match language {
                Language::Ir => Vec::new(),
                Language::C => self.cflags.0.clone(),
                Language::Cxx => self.cxxflags.0.clone(),
            };
            let directory = Some(directory.to_owned());
            modules.push(Module { name, directory, file, language, flags, foreign_flags: false });
        }
        if modules.is_empty() {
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
            directory: Some(directory),
        })
    }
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

/// A data file keeps its path below the directory; what lies outside keeps only its own name.
fn data(patterns: &Words, directory: &Path) -> Result<BTreeMap<PathBuf, PathBuf>, Mistake> {
    let mut data = BTreeMap::new();
    for pattern in &patterns.0 {
        for found in found(pattern, directory)? {
            let root =
                if found.starts_with(directory) { directory } else { found.parent().unwrap_or(&found) };
            for file in files_below(&found) {
                let place = relative(&file, root);
                if data.insert(place.clone(), file.clone()).is_some_and(|other| other != file) {
                    return Err(mistake(
                        pattern,
                        format!("two data files would both be {}", place.display()),
                    ));
                }
            }
        }
    }
    Ok(data)
}

/// The files that names, patterns and folders stand for, each once, in the order given.
fn matches(patterns: &Words, directory: &Path) -> Result<Vec<PathBuf>, Mistake> {
    let (mut all, mut seen) = (Vec::new(), BTreeSet::new());
    for pattern in &patterns.0 {
        let files = found(pattern, directory)?.into_iter().flat_map(|path| files_below(&path));
        all.extend(files.filter(|file| seen.insert(file.clone())));
    }
    Ok(all)
}

fn found(pattern: &str, directory: &Path) -> Result<Vec<PathBuf>, Mistake> {
    let literal = directory.join(pattern);
    let paths = if literal.exists() {
        vec![literal]
    } else {
        let whole = Path::new(&glob::Pattern::escape(&directory.to_string_lossy())).join(pattern);
        let paths = glob::glob(&whole.to_string_lossy());
        paths
            .map_err(|error| mistake(pattern, format!("{pattern} is a bad pattern: {}", error.msg)))?
            .flatten()
            .collect()
    };
    if paths.is_empty() {
        return Err(mistake(pattern, format!("no file in {} matches {pattern}", directory.display())));
    }
    // A link keeps its own name, since that is what the program will open.
    let tidy = |path: &Path| Some(fs::canonicalize(path.parent()?).ok()?.join(path.file_name()?));
    let resolve = |path: PathBuf| match path.strip_prefix(directory) {
        Ok(inside) if stays_inside(inside) => path.components().collect(),
        _ => tidy(&path).or_else(|| fs::canonicalize(&path).ok()).unwrap_or(path),
    };
    Ok(paths.into_iter().map(resolve).collect())
}

fn files_below(path: &Path) -> Vec<PathBuf> {
    let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let entries = walk.filter_entry(|entry| entry.depth() == 0 || !is_passed_over(entry.path())).flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

fn stays_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

fn mistake(near: &str, reason: impl Into<String>) -> Mistake {
    Mistake { near: near.to_owned(), reason: reason.into() }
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

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Words::default())
    }
}

impl<'de> Visitor<'de> for Words {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list, or words in quotes")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        shell_words::split(text).map(Self).map_err(E::custom)
    }

    fn visit_i64<E>(self, number: i64) -> Result<Self, E> {
        Ok(Self(vec![number.to_string()]))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self, E> {
        Ok(Self(vec![number.to_string()]))
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(word) = items.next_element()? {
            self.0.push(word);
        }
        Ok(self)
    }
}
