//! Reads a build folder of CMake: its targets, and how CTest or LLVM's test suite runs them.

mod api;
mod ctest;
mod suite;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use self::api::{CompileGroup, Fragment, Model, Target};
use self::suite::Benchmark;
use super::data;
use super::import::{Import, Source};
use super::manifest::Entry;
use super::paths::{relative, resolved, text};
use crate::module::Binding;
use crate::{Error, flags};

pub(super) fn is_build(folder: &Path) -> bool {
    folder.join("CMakeCache.txt").is_file()
}

pub(super) fn read(build: &Path) -> Result<Import, Error> {
    let model = api::model(build)?;
    let mut reader = Reader::new(build, &model);
    let executables = model.targets.iter().filter(|target| target.kind == "EXECUTABLE");
    let executables = Vec::from_iter(executables.filter_map(|it| Some((reader.artifacts(it).next()?, it))));
    let mut runs: BTreeMap<&Path, Vec<Entry>> = BTreeMap::new();
    let is_suite = executables.iter().any(|(path, _)| suite::test_file(path).is_file());
    for test in if is_suite { Vec::new() } else { ctest::tests(build, &model)? } {
        let (file, first) = (test.executable(), test.command.first().cloned().unwrap_or_default());
        let run = match executables.iter().find(|(path, target)| *path == file || target.name == first) {
            Some((path, _)) => test.run(build).map(|run| runs.entry(path).or_default().push(run)),
            None if first.contains("_NOT_BUILT") => {
                Err("its tests are listed only by a build; build first".to_owned())
            }
            None => Err(format!("the test runs {first}, which is none of the build's executables")),
        };
        run.unwrap_or_else(|reason| reader.import.leave_out(test.name, reason));
    }
    for (path, target) in &executables {
        let name = if is_suite { text(&relative(path, build)) } else { target.name.clone() };
        let runs = match runs.remove(path.as_path()) {
            Some(runs) => Ok(runs),
            None if !is_suite => {
                let run = data::run_in(&path.with_file_name(""), &[], build, &|_| false);
                Ok(vec![Entry { name: name.clone(), may_fail: true, ..run }])
            }
            None if !suite::test_file(path).is_file() => continue,
            None => {
                let benchmark = Benchmark { executable: path, source: &reader.source_folder(target) };
                benchmark.run().map(|run| vec![Entry { name: name.clone(), ..run }])
            }
        };
        match runs.and_then(|runs| Ok((reader.entry(target)?, runs))) {
            Ok((built, runs)) => reader.import.add_runs(built, runs),
            Err(reason) => reader.import.leave_out(name, reason),
        }
    }
    for target in model.targets.iter().filter(|it| binding(it).is_some()) {
        reader.library(target).map_or_else(|reason| reader.import.leave_out(&target.name, reason), drop);
    }
    reader
        .import
        .finish(&format!("the build in {} has no C or C++ program or library to study", build.display()))
}

struct Reader<'a> {
    build: &'a Path,
    model: &'a Model,
    /// The libraries, by the files that they make.
    makers: Vec<(PathBuf, &'a Target)>,
    /// The names in the manifest, or why there is none, by the names of targets.
    libraries: BTreeMap<&'a str, Result<String, String>>,
    /// The words before the flags, for C and for C++. A cross compiler's name tells its target.
    compilers: [Vec<String>; 2],
    import: Import,
}

impl<'a> Reader<'a> {
    fn new(build: &'a Path, model: &'a Model) -> Self {
        let compilers = ["C", "CXX"].map(|language| {
            let [tool, target] =
                ["", "_TARGET"].map(|end| api::cached(build, &format!("CMAKE_{language}_COMPILER{end}")));
            tool.into_iter()
                .chain(target.filter(|it| !it.is_empty()).map(|it| format!("--target={it}")))
                .collect()
        });
        let (makers, libraries, import) = Default::default();
        let mut reader = Self { build, model, makers, libraries, compilers, import };
        let libraries = model.targets.iter().filter(|it| binding(it).is_some());
        reader.makers = libraries.flat_map(|it| reader.artifacts(it).map(move |path| (path, it))).collect();
        reader
    }

    fn artifacts(&self, target: &Target) -> impl Iterator<Item = PathBuf> {
        target.artifacts.iter().map(|it| resolved(&self.build.join(&it.path)))
    }

    fn source_folder(&self, target: &Target) -> PathBuf {
        resolved(&self.model.source.join(&target.paths.source))
    }

    /// The library that makes a file. A shared one is linked by a name with its version.
    fn maker(&self, file: &Path) -> Option<&'a Target> {
        let unversioned = |path: &Path| {
            text(path).split(".so.").next().unwrap_or_default().trim_end_matches(".so").to_owned()
        };
        let file = unversioned(&resolved(file));
        self.makers.iter().find(|(path, _)| unversioned(path) == file).map(|&(_, target)| target)
    }

    fn library(&mut self, target: &'a Target) -> Result<String, String> {
        if let Some(known) = self.libraries.get(target.name.as_str()) {
            return known.clone();
        }
        // Libraries may link one another in a cycle.
        self.libraries.insert(&target.name, Ok(target.name.clone()));
        let added =
            self.entry(target).map(|entry| self.import.add_library(Entry { link: binding(target), ..entry }));
        self.libraries.insert(&target.name, added.clone());
        added
    }

    /// How a target is built. The error is why it cannot be.
    fn entry(&mut self, target: &'a Target) -> Result<Entry, String> {
        let folder = self.build.join(&target.paths.build);
        let mut entry =
            Entry { name: target.name.clone(), directory: self.source_folder(target), ..Entry::default() };
        let (mut sources, mut libraries) = (Vec::new(), Vec::new());
        for source in &target.sources {
            let file = resolved(&self.model.source.join(&source.path));
            let Some(group) = source.compile_group_index.and_then(|index| target.compile_groups.get(index))
            else {
                libraries.extend(self.maker(&file));
                continue;
            };
            match group.language.as_str() {
                _ if text(&file).contains("/cmake_pch.") => {}
                _ if !file.is_file() => {
                    let cure = if source.is_generated {
                        "it is generated, so build first"
                    } else {
                        "configure again"
                    };
                    return Err(format!(
                        "its source {} does not exist; {cure}",
                        text(&relative(&file, &entry.directory))
                    ));
                }
                "ASM" => entry.ldflags.0.extend(preprocessor_flags(group).chain([text(&file)])),
                "C" | "CXX" => {
                    let source = Source::new(file.clone(), &self.command(group, &folder), &folder);
                    sources.push(source.ok_or_else(|| {
                        format!("passmap does not know the extension of {}", file.display())
                    })?);
                }
                language => return Err(format!("it has {language} sources, and passmap compiles C and C++")),
            }
        }
        for word in words(&target.link.command_fragments) {
            // Ninja links in the top folder, and make in the target's own.
            let places = [self.build.join(&word), folder.join(&word)];
            if word.starts_with('-') {
                entry
                    .ldflags
                    .0
                    .extend(flags::matters_to_link(&word, target.kind != "EXECUTABLE").then_some(word));
            } else if let Some(library) = places.iter().find_map(|place| self.maker(place)) {
                libraries.push(library);
            } else {
                entry.ldflags.0.extend(places.iter().find(|place| place.is_file()).map(|it| text(it)));
            }
        }
        entry.dynamic = entry.ldflags.0.iter().any(|flag| flag == "-ldl");
        for library in libraries {
            let name = self
                .library(library)
                .map_err(|reason| format!("of its library {}, {reason}", library.name))?;
            entry.uses.0.extend((!entry.uses.0.contains(&name)).then_some(name));
        }
        if sources.is_empty() && entry.uses.0.is_empty() {
            return Err("it has no C or C++ source".to_owned());
        }
        Ok(self.import.with_sources(entry, &sources))
    }

    fn command(&self, group: &CompileGroup, folder: &Path) -> Vec<String> {
        let is_cxx = group.language == "CXX";
        let language = ["-x", if is_cxx { "c++" } else { "c" }].map(str::to_owned);
        let sysroot = group.sysroot.iter().map(|it| format!("--sysroot={}", it.path.display()));
        let compiler = self.compilers[usize::from(is_cxx)].iter().cloned();
        let all = compiler.chain(language).chain(sysroot).chain(preprocessor_flags(group));
        flags::expanded(&Vec::from_iter(all.chain(words(&group.compile_command_fragments))), folder)
    }
}

fn binding(target: &Target) -> Option<Binding> {
    match target.kind.as_str() {
        "STATIC_LIBRARY" => Some(Binding::Static),
        "SHARED_LIBRARY" | "MODULE_LIBRARY" => Some(Binding::Shared),
        "OBJECT_LIBRARY" => Some(Binding::Whole),
        _ => None,
    }
}

fn preprocessor_flags(group: &CompileGroup) -> impl Iterator<Item = String> {
    let include =
        |it: &api::Named| format!("{}{}", if it.is_system { "-isystem" } else { "-I" }, it.path.display());
    group.defines.iter().map(|it| format!("-D{}", it.define)).chain(group.includes.iter().map(include))
}

fn words(fragments: &[Fragment]) -> impl Iterator<Item = String> {
    fragments.iter().flat_map(|it| shell_words::split(&it.fragment).unwrap_or_default())
}
