//! Follows the commands of a build from its sources to its libraries and executables.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::watch::Process;
use crate::builds::import::Source;
use crate::builds::paths::{resolved, text};
use crate::flags;
use crate::module::Binding;

const COMPILERS: [&str; 6] = ["cc", "c++", "gcc", "g++", "clang", "clang++"];

/// With one of these, a compiler makes no machine code.
const STOPS: [&str; 8] = ["-cc1", "-cc1as", "-E", "-S", "-M", "-MM", "-fsyntax-only", "-emit-llvm"];

/// What a build made, by its path.
#[derive(Default)]
pub struct Products(pub BTreeMap<PathBuf, Product>);

#[derive(Clone, Default)]
pub struct Product {
    /// `None` for an executable, and `Whole` for an object file.
    pub binding: Option<Binding>,
    pub sources: Vec<Source>,
    /// The build's own, by their paths.
    pub libraries: Vec<PathBuf>,
    /// With the files that the build did not make from C or C++.
    pub link_flags: Vec<String>,
}

impl Products {
    pub fn add(&mut self, process: &Process) {
        let name = Path::new(process.words.first().map_or("", String::as_str))
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let tool =
            name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-' || c == '.').rsplit('-').next();
        let (words, folder) = (&flags::expanded(&process.words, &process.folder), &process.folder);
        match tool.unwrap_or_default() {
            _ if process.status.is_some_and(|status| status != 0) => {}
            "ar" => self.archive(words, folder),
            "mv" | "cp" => self.copy(words, folder),
            tool if COMPILERS.contains(&tool) && !words.iter().any(|it| STOPS.contains(&it.as_str())) => {
                self.compile(words, folder)
            }
            _ => {}
        }
    }

    fn compile(&mut self, words: &[String], folder: &Path) {
        let place = |word: &str| resolved(&folder.join(word));
        let arguments = flags::joined(&words[1..]);
        let output = arguments.iter().rev().find_map(|word| word.strip_prefix("-o")).map(place);
        let inputs = arguments.iter().filter(|word| !word.starts_with('-')).map(|word| place(word));
        if arguments.iter().any(|word| word == "-c") {
            for source in inputs.filter_map(|file| Source::new(file, words, folder)) {
                let beside = || folder.join(source.file.with_extension("o").file_name().unwrap_or_default());
                let path = output.clone().unwrap_or_else(beside);
                self.0.insert(
                    path,
                    Product { binding: Some(Binding::Whole), sources: vec![source], ..Product::default() },
                );
            }
            return;
        }
        let kinds = [("-shared", Binding::Shared), ("-r", Binding::Whole)];
        let binding =
            kinds.into_iter().find(|(flag, _)| words.iter().any(|word| word == flag)).map(|it| it.1);
        let folders = Vec::from_iter(arguments.iter().filter_map(|word| word.strip_prefix("-L")).map(place));
        let mut product = Product { binding, ..Product::default() };
        for word in &arguments {
            let own_library = word.strip_prefix("-l").and_then(|name| {
                let files =
                    folders.iter().flat_map(|it| ["so", "a"].map(|end| it.join(format!("lib{name}.{end}"))));
                files.map(|file| resolved(&file)).find(|file| self.0.contains_key(file))
            });
            match (own_library, word.strip_prefix("-L")) {
                (Some(file), _) => self.link(&mut product, file),
                (_, Some(path)) => product.link_flags.push(format!("-L{}", place(path).display())),
                _ if flags::matters_to_link(word, binding.is_some()) => product.link_flags.push(word.clone()),
                _ if word.starts_with('-') => {}
                _ => match Source::new(place(word), words, folder) {
                    Some(source) => product.sources.push(source),
                    None => self.link(&mut product, place(word)),
                },
            }
        }
        if !product.sources.is_empty() || !product.libraries.is_empty() {
            self.0.insert(output.unwrap_or_else(|| folder.join("a.out")), product);
        }
    }

    /// `ar rcs LIBRARY MEMBER...`
    fn archive(&mut self, words: &[String], folder: &Path) {
        let Some(at) = words.iter().position(|word| word.ends_with(".a")) else { return };
        if !words[1..at]
            .iter()
            .any(|word| !word.starts_with("--") && !word.contains('/') && word.contains(['r', 'q']))
        {
            return;
        }
        let path = resolved(&folder.join(&words[at]));
        let mut product = self.0.remove(&path).unwrap_or_default();
        words[at + 1..].iter().for_each(|member| self.link(&mut product, resolved(&folder.join(member))));
        self.0.insert(path, Product { binding: Some(Binding::Static), ..product });
    }

    fn copy(&mut self, words: &[String], folder: &Path) {
        let paths = Vec::from_iter(
            words[1..].iter().filter(|it| !it.starts_with('-')).map(|it| resolved(&folder.join(it))),
        );
        let Some((to, from)) = paths.split_last() else { return };
        for from in from {
            let to = if to.is_dir() { to.join(from.file_name().unwrap_or_default()) } else { to.clone() };
            // A copy of an executable is no second program.
            let is_kept = |it: &&Product| it.binding.is_some() || !from.exists();
            if let Some(product) = self.0.get(from).filter(is_kept).cloned() {
                self.0.insert(to, product);
            }
        }
    }

    fn link(&self, product: &mut Product, file: PathBuf) {
        match self.0.get(&file) {
            Some(object) if object.binding == Some(Binding::Whole) => {
                product.sources.retain(|source| !object.sources.contains(source));
                product.sources.extend(object.sources.iter().cloned());
            }
            Some(_) => product.libraries.push(file),
            None => product.link_flags.extend(file.is_file().then(|| text(&file))),
        }
    }
}
