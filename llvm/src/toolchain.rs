//! Finds LLVM installs and build trees, and their tools.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs};

use passmap_support::process::{self, Limits};

use crate::Error;

/// Before 14 the new pass manager could not print its pipelines.
const OLDEST: u32 = 14;

/// Replaces the folders that are searched, in the form of `PATH`.
const SEARCH_VARIABLE: &str = "PASSMAP_LLVM_PATH";

/// One version of LLVM, known by its `opt`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Toolchain {
    /// With links resolved, so that its siblings are of the same build.
    opt: PathBuf,
    version: String,
    major: u32,
}

impl Toolchain {
    /// The toolchain that `request` names by version or path. Without one: a complete toolchain of
    /// version `prefer` if there is one, else the newest complete one, else the newest.
    pub fn find(request: Option<&str>, prefer: Option<u32>) -> Result<Self, Error> {
        let request = request.map(str::trim);
        let is_version =
            |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_digit() || c == '.');
        if let Some(path) = request.filter(|text| !is_version(text)) {
            return Self::at(Path::new(path));
        }
        let wanted = |found: &&Self| {
            request.is_none_or(|v| format!("{}.", found.version).starts_with(&format!("{v}.")))
        };
        let best = Self::installed()
            .iter()
            .filter(wanted)
            .min_by_key(|t| (!t.is_complete(), Some(t.major) != prefer));
        best.cloned().ok_or_else(|| match (request, Self::installed()) {
            (None, _) => Error::NoToolchain,
            (Some(request), installed) => {
                let versions: Vec<&str> = installed.iter().map(Self::version).collect();
                let found = match versions.is_empty() {
                    true => "nor was any other".to_owned(),
                    false => format!("this machine has {}", versions.join(", ")),
                };
                Error::NoSuchVersion { request: request.to_owned(), found }
            }
        })
    }

    /// Every usable toolchain on `PATH` and in Debian's, Fedora's and Homebrew's folders, newest first.
    pub fn installed() -> &'static [Self] {
        static FOUND: OnceLock<Vec<Toolchain>> = OnceLock::new();
        FOUND.get_or_init(|| {
            let mut seen = BTreeSet::new();
            let mut found: Vec<Self> = search_folders()
                .iter()
                .flat_map(|folder| entries(folder, is_opt_name))
                .filter_map(|path| fs::canonicalize(path).ok())
                .filter(|path| seen.insert(path.clone()))
                .filter_map(|path| Self::probe(path).ok())
                .collect();
            found.sort_by_key(|toolchain| std::cmp::Reverse(toolchain.major));
            found
        })
    }

    /// Such as `19.1.7`.
    pub fn version(&self) -> &str {
        &self.version
    }

    pub fn major(&self) -> u32 {
        self.major
    }

    pub fn opt(&self) -> &Path {
        &self.opt
    }

    /// A tool of this version, such as `clang`, `clang++`, `llc` or `ld.lld`. A build tree that lacks
    /// it borrows it from an installed toolchain of the same major version.
    pub fn tool(&self, name: &str) -> Result<PathBuf, Error> {
        let peers = || Self::installed().iter().filter(|peer| peer.major == self.major);
        self.sibling(name).or_else(|| peers().find_map(|peer| peer.sibling(name))).ok_or_else(|| {
            let family = ["clang", "lld"].into_iter().find(|family| name.contains(family)).unwrap_or("llvm");
            Error::MissingTool {
                tool: name.to_owned(),
                version: self.version.clone(),
                opt: self.opt.clone(),
                package: format!("{family}-{}", self.major),
            }
        })
    }

    /// Whether it has `clang` and `llc` too.
    pub fn is_complete(&self) -> bool {
        ["clang", "llc"].iter().all(|name| self.tool(name).is_ok())
    }

    /// The one shared library that holds the passes of this `opt`, if it has one. A libLLVM that merely
    /// lies beside a static `opt` does not count: it may be left from an older build.
    pub fn shared_library(&self) -> Option<PathBuf> {
        single_library(&self.linked_libraries())
    }

    /// LLVM's own libraries among those that `opt` loads.
    pub(crate) fn linked_libraries(&self) -> Vec<PathBuf> {
        let (lister, arguments) =
            if cfg!(target_os = "macos") { ("otool", &["-L"][..]) } else { ("ldd", &[][..]) };
        let Ok(listed) =
            process::run(Command::new(lister).args(arguments).arg(&self.opt), b"", Limits::default())
        else {
            return Vec::new();
        };
        let lib = self.opt.with_file_name("../lib/");
        String::from_utf8_lossy(&listed.stdout)
            .lines()
            .filter(|line| line.contains("libLLVM"))
            .filter_map(|line| {
                let (path, _) = line.rsplit(" => ").next()?.trim().rsplit_once(" (")?;
                fs::canonicalize(lib.join(path.trim_start_matches("@rpath/"))).ok()
            })
            .collect()
    }

    fn at(path: &Path) -> Result<Self, Error> {
        let on_path =
            || search_folders().into_iter().map(|folder| folder.join(path)).find(|opt| opt.is_file());
        let opt = [path.join("bin/opt"), path.join("opt"), path.join("build/bin/opt"), path.to_owned()]
            .into_iter()
            .find(|candidate| candidate.is_file())
            .or_else(on_path)
            .ok_or_else(|| if path.exists() { "it holds no `opt`" } else { "it does not exist" }.to_owned());
        opt.and_then(|opt| fs::canonicalize(opt).map_err(|error| error.to_string()))
            .and_then(Self::probe)
            .map_err(|reason| Error::BadToolchain { path: path.to_owned(), reason })
    }

    fn probe(opt: PathBuf) -> Result<Self, String> {
        let finished = process::run(Command::new(&opt).arg("--version"), b"", Limits::default())
            .map_err(|error| format!("cannot run {}: {error}", opt.display()))?;
        let text = String::from_utf8_lossy(&finished.stdout);
        let version = text.split_once("LLVM version ").and_then(|(_, rest)| rest.split_whitespace().next());
        match version.and_then(|version| Some((version, version.split('.').next()?.parse().ok()?))) {
            Some((version, major)) if major >= OLDEST => Ok(Self { opt, version: version.to_owned(), major }),
            Some((version, _)) => {
                Err(format!("it is LLVM {version}, and passmap runs passes of {OLDEST} or later"))
            }
            None => Err(format!("`{} --version` names no LLVM version", opt.display())),
        }
    }

    fn sibling(&self, name: &str) -> Option<PathBuf> {
        // In a shared folder such as /usr/bin, the plain name beside `opt-19` may be another version's.
        let shared =
            self.opt.file_name().and_then(|name| name.to_str()).is_some_and(|n| n != "opt" && is_opt_name(n));
        let names = [Some(format!("{name}-{}", self.major)), (!shared).then(|| name.to_owned())];
        names
            .into_iter()
            .rev()
            .flatten()
            .map(|name| self.opt.with_file_name(name))
            .find(|path| path.is_file())
    }
}

/// The library, where LLVM is built as one; a build with a library for each component has many.
pub(crate) fn single_library(libraries: &[PathBuf]) -> Option<PathBuf> {
    (libraries.len() == 1).then(|| libraries[0].clone())
}

fn is_opt_name(name: &str) -> bool {
    name == "opt" || name.strip_prefix("opt-").is_some_and(|version| version.parse::<u32>().is_ok())
}

fn search_folders() -> Vec<PathBuf> {
    if let Some(folders) = env::var_os(SEARCH_VARIABLE) {
        return env::split_paths(&folders).collect();
    }
    let roots =
        ["/usr/lib", "/usr/lib64", "/opt/homebrew/opt", "/usr/local/opt", "/home/linuxbrew/.linuxbrew/opt"];
    let installs = roots.iter().flat_map(|root| entries(Path::new(root), |name| name.starts_with("llvm")));
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .chain(installs.map(|path| path.join("bin")))
        .collect()
}

fn entries(folder: &Path, wanted: fn(&str) -> bool) -> BTreeSet<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    all.filter(|entry| entry.file_name().to_str().is_some_and(wanted)).map(|entry| entry.path()).collect()
}
