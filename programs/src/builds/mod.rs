//! Reads each kind of INPUT into a [`Project`]: files, folders, builds, compilation databases and manifests.

mod capture;
mod cmake;
mod data;
mod database;
mod import;
mod manifest;
mod paths;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use passmap_support::Progress;
use walkdir::WalkDir;

pub use self::import::{Import, LeftOut};
use self::paths::{common_folder, is_passed_over, relative, without_extension};
use crate::language::Language;
use crate::{Error, Module, Program, Project, Selection, Target, corpus};

/// Files that speak for the folder that holds them, in order of preference.
const LISTS: [&str; 3] = ["corpus.yaml", "corpus.yml", "compile_commands.json"];

/// The programs that `inputs` name, sorted by name; with no inputs, the built-in corpus.
pub fn find_programs(inputs: &[PathBuf], progress: &dyn Progress) -> Result<Vec<Program>, Error> {
    find_selected(inputs, &Selection::default(), progress)
}

/// The newest major version of LLVM that a manifest among `inputs` asks for.
pub fn wanted_llvm(inputs: &[PathBuf]) -> Option<u32> {
    let manifests =
        inputs.iter().filter_map(|path| if path.is_dir() { list_in(path) } else { Some(path.clone()) });
    manifests
        .filter(|path| matches!(extension(path).as_deref(), Some("yaml" | "yml")))
        .filter_map(|path| manifest::llvm(&path))
        .max()
}

impl Import {
    /// The programs of a build folder that CMake has configured.
    pub fn of_build(folder: &Path) -> Result<Self, Error> {
        let folder = fs::canonicalize(folder).map_err(Error::io("read", folder))?;
        if !cmake::is_build(&folder) {
            let cure = match (folder.join("CMakeLists.txt").is_file(), folder.join("Cargo.toml").is_file()) {
                (true, _) => "configure a build with `cmake -S SOURCE -B BUILD`, and give BUILD",
                (_, true) => "for Cargo, run `passmap capture -- cargo build` there",
                _ => "give a build folder of CMake, or for another build run `passmap capture -- make`",
            };
            return Err(Error::CannotImport(format!("{} has no CMakeCache.txt; {cure}", folder.display())));
        }
        cmake::read(&folder)
    }

    /// The programs that a build command makes. What has to last, such as the IR of Rust crates, goes into `store`.
    pub fn of_command(command: &[String], store: &Path) -> Result<Self, Error> {
        capture::run(command, store)
    }
}

/// As [`find_programs`], but only those that are selected.
pub fn find_selected(
    inputs: &[PathBuf],
    selection: &Selection,
    progress: &dyn Progress,
) -> Result<Vec<Program>, Error> {
    let mut programs = if inputs.is_empty() { built_in().programs() } else { Vec::new() };
    for input in inputs {
        let path = fs::canonicalize(input).map_err(Error::io("read", input))?;
        let project = if path.is_dir() { in_folder(&path, progress) } else { in_file(input, progress) }?;
        programs.extend(project.programs());
    }
    // A file may be named twice, say by itself and through its folder. The order of the inputs must not matter.
    programs.sort_by_cached_key(|program| (program.name.clone(), program.modules[0].path()));
    let mut seen = BTreeSet::new();
    programs.retain(|program| {
        let described = program.run.directory.is_some().then(|| program.name.clone());
        seen.insert((described, program.digest, program.modules.iter().map(Module::path).collect::<Vec<_>>()))
    });
    make_names_unique(&mut programs);
    programs.sort_by(|a, b| a.name.cmp(&b.name));
    selection.apply(&mut programs, |program| &program.name)?;
    Program::share_out(&mut programs);
    Ok(programs)
}

fn extension(path: &Path) -> Option<String> {
    path.extension().map(|extension| extension.to_string_lossy().to_lowercase())
}

/// In a build folder of CMake, `compile_commands.json` says less than CMake does.
fn list_in(folder: &Path) -> Option<PathBuf> {
    let lists = LISTS.iter().filter(|name| !(name.ends_with(".json") && cmake::is_build(folder)));
    lists.map(|name| folder.join(name)).find(|path| path.is_file())
}

fn in_file(given: &Path, progress: &dyn Progress) -> Result<Project, Error> {
    // Only the folder's links are resolved: the file keeps the name that the user knows it by.
    let absolute = std::path::absolute(given).map_err(Error::io("read", given))?;
    let folder =
        fs::canonicalize(absolute.parent().unwrap_or(&absolute)).map_err(Error::io("read", given))?;
    let path = folder.join(given.file_name().unwrap_or_default());
    match extension(&path).as_deref() {
        Some("json") => database::read(&path, progress),
        Some("yaml" | "yml") => manifest::read(&path),
        _ => {
            let language = Language::of(&path).or_else(|| starts_as_bitcode(&path).then_some(Language::Ir));
            let language = language.ok_or_else(|| Error::UnknownInput(given.to_owned()))?;
            Ok(Project::from_iter([lone(&path, &folder, language)]))
        }
    }
}

fn in_folder(folder: &Path, progress: &dyn Progress) -> Result<Project, Error> {
    if let Some(list) = list_in(folder) {
        return in_file(&list, progress);
    }
    if cmake::is_build(folder) {
        let database = folder.join("compile_commands.json");
        return match cmake::read(folder) {
            Ok(import) => import.into_project(folder, progress),
            Err(error) if database.is_file() => {
                progress
                    .warn(&format!("{error}\neach file of its compile_commands.json is taken alone instead"));
                in_file(&database, progress)
            }
            Err(error) => Err(error),
        };
    }
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name();
    let mut targets = Vec::new();
    for entry in walk.into_iter().filter_entry(|entry| entry.depth() == 0 || !is_passed_over(entry.path())) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                targets
                    .extend(Language::of(entry.path()).map(|language| lone(entry.path(), folder, language)));
            }
            Ok(_) => {}
            Err(error) => progress.warn(&format!("skipping part of {}: {error}", folder.display())),
        }
    }
    if targets.is_empty() {
        Err(Error::NoModules(folder.to_owned()))
    } else {
        Ok(Project::from_iter(targets))
    }
}

fn lone(path: &Path, root: &Path, language: Language) -> Target {
    Target::new(without_extension(&relative(path, root)), vec![Module::lone(path, language)])
}

fn built_in() -> Project {
    let target = |path: &Path| {
        let module = Module { directory: None, ..Module::lone(path, Language::of(path)?) };
        Some(Target::new(without_extension(path), vec![module]))
    };
    corpus::files().filter_map(target).collect()
}

fn starts_as_bitcode(path: &Path) -> bool {
    let mut magic = [0; 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && passmap_llvm::is_bitcode(&magic)
}

/// Programs that share a name take as much of their first file's path as tells them apart.
fn make_names_unique(programs: &mut [Program]) {
    let mut groups: BTreeMap<String, Vec<&mut Program>> = BTreeMap::new();
    for program in programs.iter_mut() {
        groups.entry(program.name.clone()).or_default().push(program);
    }
    for group in groups.into_values().filter(|group| group.len() > 1) {
        let paths: Vec<PathBuf> = group.iter().map(|program| program.modules[0].path()).collect();
        let root = common_folder(&paths);
        for (program, path) in group.into_iter().zip(&paths) {
            program.name = match &program.run.directory {
                Some(directory) => relative(directory, &root).join(&program.name),
                None => relative(path, &root),
            }
            .to_string_lossy()
            .into_owned();
        }
    }
    let mut taken = BTreeSet::new();
    for program in programs {
        let name = program.name.clone();
        let mut copy = 1;
        while !taken.insert(program.name.clone()) {
            copy += 1;
            program.name = format!("{name}#{copy}");
        }
    }
}
