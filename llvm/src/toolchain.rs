//! Finds LLVM installs and build trees, and their tools.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs};

use passmap_support::process::{self, Limits};
use passmap_support::{Digest, fallback, machine};

use crate::Error;

/// Before 14 the new pass manager could not print its pipelines.
const OLDEST: u32 = 14;

const NEWEST_TESTED: u32 = 22;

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
                .filter_map(|path| Self::identify(path).ok())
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
        <[PathBuf; 1]>::try_from(self.linked_libraries()).ok().map(|[library]| library)
    }

    /// The content of `opt` and of LLVM's libraries.
    pub(crate) fn digest(&self) -> Result<Digest, Error> {
        let of_file = |file: &Path| {
            let key = machine::stamp(file).map(|stamp| stamp.and("digest"));
            machine::remembered(key, || Digest::of_file(file)).map_err(Error::io("read", file))
        };
        self.linked_libraries()
            .iter()
            .try_fold(of_file(&self.opt)?, |sum, library| Ok(sum.with(of_file(library)?)))
    }

    pub fn is_binary(&self) -> bool {
        is_binary(&self.opt)
    }

    pub(crate) fn warn_if_untested(&self) {
        if self.major > NEWEST_TESTED {
            fallback::report(&format!(
                "LLVM {} is newer than the versions that passmap was tested with, {OLDEST} to {NEWEST_TESTED}; confirm \
                 what matters with `--backend opt`",
                self.version
            ));
        }
    }

    /// Why a pipeline was refused, if it names a level that LLVM dropped after version 22.
    pub(crate) fn missing_level(&self, pipeline: &str) -> Option<Error> {
        let level = ["Os", "Oz"].into_iter().find(|level| pipeline.contains(&format!("<{level}>")))?;
        (self.major > NEWEST_TESTED).then(|| Error::NoSizeLevel { level, version: self.version.clone() })
    }

    /// LLVM's own libraries among those that `opt` loads.
    fn linked_libraries(&self) -> Vec<PathBuf> {
        let (lister, arguments) =
            if cfg!(target_os = "macos") { ("otool", &["-L"][..]) } else { ("ldd", &[][..]) };
        let listed = printed_about(&self.opt, Command::new(lister).args(arguments).arg(&self.opt));
        let lib = self.opt.with_file_name("../lib/");
        listed
            .unwrap_or_default()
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
            .and_then(Self::identify)
            .map_err(|reason| Error::BadToolchain { path: path.to_owned(), reason })
    }

    fn identify(opt: PathBuf) -> Result<Self, String> {
        let text = printed_about(&opt, Command::new(&opt).arg("--version"))
            .map_err(|error| format!("cannot run {}: {error}", opt.display()))?;
        let version = text.split_once("LLVM version ").and_then(|(_, rest)| rest.split_whitespace().next());
        match version.and_then(|version| Some((version, version.split('.').next()?.parse().ok()?))) {
            Some((version, major)) if major >= OLDEST => Ok(Self { opt, version: version.to_owned(), major }),
            Some((version, _)) => {
                Err(format!("it is LLVM {version}, and passmap runs passes of {OLDEST} or later"))
            }
            None => Err(format!("`{} --version` names no LLVM version", opt.display())),
        }
    }

    pub(crate) fn sibling(&self, name: &str) -> Option<PathBuf> {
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

/// What a command prints about `opt`. That takes longer than mapping a small module, so it is remembered for
/// as long as `opt` and the places of libraries stay as they are.
fn printed_about(opt: &Path, command: &mut Command) -> std::io::Result<String> {
    let places = ["LD_LIBRARY_PATH", "LD_PRELOAD", "DYLD_LIBRARY_PATH"].map(env::var_os);
    let question = format!("{command:?} {places:?} {:?}", machine::stamp(Path::new("/etc/ld.so.cache")));
    let key = machine::stamp(opt).filter(|_| is_binary(opt)).map(|stamp| stamp.and(question));
    let cache = machine::cache();
    if let Some(known) = key.and_then(|key| cache.get(key)) {
        return Ok(known);
    }
    let finished = process::run(command, b"", Limits::default())?;
    let text = String::from_utf8_lossy(&finished.stdout).into_owned();
    if let Some(key) = key.filter(|_| finished.succeeded() && !text.contains("not found")) {
        cache.put(key, &text);
    }
    Ok(text)
}

/// A script can do something else each time, though it has not changed.
fn is_binary(program: &Path) -> bool {
    let mut start = [0; 2];
    fs::File::open(program).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start != *b"#!"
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
