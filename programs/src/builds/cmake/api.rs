//! Asks CMake's file API for the targets of a build.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use passmap_support::files;
use passmap_support::process::{self, Limits};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::Error;

const QUERY: &str = ".cmake/api/v1/query/client-passmap/codemodel-v2";
const REPLIES: &str = ".cmake/api/v1/reply";
const MAX_BYTES: u64 = 1 << 30;

/// One configuration of a build.
pub struct Model {
    pub cmake: PathBuf,
    pub source: PathBuf,
    pub configuration: String,
    pub targets: Vec<Target>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub paths: Folders,
    #[serde(default)]
    pub artifacts: Vec<Named>,
    #[serde(default)]
    pub sources: Vec<Source>,
    #[serde(default)]
    pub compile_groups: Vec<CompileGroup>,
    #[serde(default)]
    pub link: LinkStep,
}

#[derive(Deserialize)]
pub struct Folders {
    pub source: PathBuf,
    pub build: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Named {
    pub path: PathBuf,
    #[serde(default)]
    pub is_system: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    pub path: PathBuf,
    pub compile_group_index: Option<usize>,
    #[serde(default)]
    pub is_generated: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CompileGroup {
    pub language: String,
    pub compile_command_fragments: Vec<Fragment>,
    pub includes: Vec<Named>,
    pub defines: Vec<Define>,
    pub sysroot: Option<Named>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LinkStep {
    pub command_fragments: Vec<Fragment>,
}

/// Words for a shell.
#[derive(Deserialize)]
pub struct Fragment {
    pub fragment: String,
}

#[derive(Deserialize)]
pub struct Define {
    pub define: String,
}

#[derive(Deserialize)]
struct Index {
    objects: Vec<Reply>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply {
    #[serde(default)]
    kind: String,
    json_file: String,
}

#[derive(Deserialize)]
struct CodeModel {
    paths: Folders,
    configurations: Vec<Configuration>,
}

#[derive(Deserialize)]
struct Configuration {
    name: String,
    targets: Vec<Reply>,
}

/// Runs CMake only if no reply is there yet. From then on CMake renews it whenever it configures.
pub fn model(build: &Path) -> Result<Model, Error> {
    let refusal = |reason: String| {
        Error::CannotImport(format!("cannot read the build in {}: {reason}", build.display()))
    };
    let made_in = cached(build, "CMAKE_CACHEFILE_DIR").unwrap_or_default();
    if fs::canonicalize(&made_in).ok().as_deref() != Some(build) {
        return Err(refusal(format!(
            "it was configured in {made_in:?}, and CMake cannot move a build; configure it again"
        )));
    }
    let cmake =
        cached(build, "CMAKE_COMMAND").map(PathBuf::from).filter(|it| it.is_file()).unwrap_or("cmake".into());
    if code_model(build).is_none() {
        files::write_derived(&build.join(QUERY), "")?;
        let limits = Limits { time: Limits::default().time * 4, ..Limits::default() };
        let finished = process::run(Command::new(&cmake).arg(&made_in).current_dir(build), b"", limits)
            .map_err(|error| refusal(format!("cannot run {}: {error}; install CMake", cmake.display())))?;
        if !finished.succeeded() {
            return Err(refusal(format!(
                "{}; run `cmake` there to see all that it says",
                finished.error_summary()
            )));
        }
    }
    let found = code_model(build)
        .ok_or_else(|| refusal("CMake gave no code model; it must be 3.14 or later".to_owned()))?;
    let CodeModel { paths, configurations } = reply(build, &found)?;
    let best = configurations.into_iter().min_by_key(|it| it.name != "Release");
    let Configuration { name, targets } =
        best.ok_or_else(|| refusal("it has no configuration".to_owned()))?;
    let targets = targets.iter().map(|it| reply(build, &it.json_file)).collect::<Result<_, _>>()?;
    Ok(Model { cmake, source: paths.source, configuration: name, targets })
}

/// The value of an entry of `CMakeCache.txt`.
pub fn cached(build: &Path, name: &str) -> Option<String> {
    let cache = fs::read(build.join("CMakeCache.txt")).ok()?;
    let value = |line: &str| Some(line.strip_prefix(name)?.strip_prefix(':')?.split_once('=')?.1.to_owned());
    String::from_utf8_lossy(&cache).lines().find_map(value)
}

/// The newest index has the greatest name.
fn code_model(build: &Path) -> Option<String> {
    let names =
        fs::read_dir(build.join(REPLIES)).ok()?.flatten().filter_map(|it| it.file_name().into_string().ok());
    let index: Index = reply(build, &names.filter(|name| name.starts_with("index-")).max()?).ok()?;
    index.objects.into_iter().find(|it| it.kind == "codemodel").map(|it| it.json_file)
}

fn reply<T: DeserializeOwned>(build: &Path, name: &str) -> Result<T, Error> {
    let path = build.join(REPLIES).join(name);
    serde_json::from_str(&files::read_text(&path, MAX_BYTES)?).map_err(|error| Error::BadList {
        path,
        line: Some(error.line()),
        reason: format!("{error}; delete {REPLIES}, and passmap asks CMake again"),
    })
}
