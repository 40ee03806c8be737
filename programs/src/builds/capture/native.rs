//! Describes what a build of C or C++ made, and how it ran its own programs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::products::{Product, Products};
use super::watch::Process;
use crate::builds::data;
use crate::builds::import::Import;
use crate::builds::manifest::{Entry, Words};
use crate::builds::paths::{common_folder, relative, text};
use crate::module::Binding;

/// Of one executable; a test driver may start it thousands of times.
const MOST_RUNS: usize = 20;

/// `top` is the folder in which the build ran.
pub fn describe(processes: &[Process], top: &Path) -> Import {
    let mut products = Products::default();
    processes.iter().for_each(|process| products.add(process));
    // What is gone was a trial, as a configure script makes them.
    products.0.retain(|path, it| {
        (it.binding.is_some() || path.is_file()) && it.sources.iter().all(|source| source.file.is_file())
    });
    let root = common_folder(&Vec::from_iter(products.0.keys().cloned()));
    let mut writer =
        Writer { products: &products, root, libraries: BTreeMap::new(), import: Import::default() };
    for (path, product) in &products.0 {
        match product.binding {
            None => {
                let built = writer.entry(path, product);
                let runs = writer.runs(&built.name, path, processes, top);
                writer.import.add_runs(built, runs);
            }
            Some(Binding::Whole) => {}
            Some(_) => drop(path.exists().then(|| writer.library(path))),
        }
    }
    writer.import
}

struct Writer<'a> {
    products: &'a Products,
    /// Products are named by their paths below it.
    root: PathBuf,
    libraries: BTreeMap<PathBuf, Option<String>>,
    import: Import,
}

impl Writer<'_> {
    fn library(&mut self, path: &Path) -> Option<String> {
        if let Some(known) = self.libraries.get(path) {
            return known.clone();
        }
        self.libraries.insert(path.to_owned(), None);
        let product = self.products.0.get(path).filter(|it| !it.sources.is_empty())?;
        let entry = Entry { link: product.binding, ..self.entry(path, product) };
        let name = Some(self.import.add_library(entry));
        self.libraries.insert(path.to_owned(), name.clone());
        name
    }

    fn entry(&mut self, path: &Path, product: &Product) -> Entry {
        let (name, mut ldflags, mut uses) =
            (text(&relative(path, &self.root)), product.link_flags.clone(), Vec::new());
        for library in &product.libraries {
            match self.library(library) {
                Some(name) => uses.extend((!uses.contains(&name)).then_some(name)),
                None => ldflags.push(text(library)),
            }
        }
        let is_prebuilt = |flag: &&String| {
            flag.ends_with(".o") || flag.ends_with(".a") && Path::new(flag).starts_with(&self.root)
        };
        if let Some(file) = ldflags.iter().find(is_prebuilt) {
            self.import.notes.push(format!(
                "{name} links {file}, which the command did not compile from C or C++, so it is not studied; if it \
                 was up to date, clean the build and capture again"
            ));
        }
        let files = Vec::from_iter(product.sources.iter().map(|source| source.file.clone()));
        let directory = if files.is_empty() { self.root.clone() } else { common_folder(&files) };
        let dynamic = ldflags.iter().any(|flag| flag == "-ldl");
        let entry = Entry {
            name,
            directory,
            uses: Words(uses),
            ldflags: Words(ldflags),
            dynamic,
            ..Entry::default()
        };
        self.import.with_sources(entry, &product.sources)
    }

    /// One without arguments, if the build made none that can be repeated.
    fn runs(&mut self, name: &str, path: &Path, processes: &[Process], top: &Path) -> Vec<Entry> {
        let mut runs: Vec<Entry> = Vec::new();
        for process in processes.iter().filter(|it| it.program == path) {
            let (command, stdin) = (
                process.words.join(" "),
                Some(&process.stdin).filter(|it| !it.starts_with("/dev") && !it.as_os_str().is_empty()),
            );
            let reason = match process.status {
                None => "the run did not end through `exit`",
                _ if stdin.is_some_and(|it| !it.is_file()) => "it read a pipe or a file that is gone",
                _ if !process.folder.is_dir() => "the folder of the run is gone",
                _ if runs.len() == MOST_RUNS => "only the first 20 runs of a program are kept",
                Some(exit_status) => {
                    let stdin = stdin.map(|file| text(&relative(file, &process.folder)));
                    let run = data::run_in(
                        &process.folder,
                        process.words.get(1..).unwrap_or_default(),
                        top,
                        &|_| false,
                    );
                    let run = Entry { stdin, exit_status, self_checking: true, ..run };
                    runs.extend((!runs.contains(&run)).then_some(run));
                    continue;
                }
            };
            self.import.leave_out(command, reason);
        }
        if runs.is_empty() {
            runs.push(Entry {
                may_fail: true,
                ..data::run_in(&path.with_file_name(""), &[], top, &|_| false)
            });
        }
        let is_alone = runs.len() == 1;
        let named = |(run, number)| Entry {
            name: if is_alone { name.to_owned() } else { format!("{name}/{number}") },
            ..run
        };
        runs.into_iter().zip(1..).map(named).collect()
    }
}
