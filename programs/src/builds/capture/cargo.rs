//! Builds a Cargo project apart from its own `target`, with rustc writing IR that no pass has touched.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use passmap_support::process::{self, Limits};
use passmap_support::{Digest, files};
use serde::Deserialize;
use walkdir::WalkDir;

use crate::builds::data;
use crate::builds::import::Import;
use crate::builds::manifest::{Entry, Words};
use crate::builds::paths::{relative, text};
use crate::module::Binding;
use crate::{Error, flags};

/// Cargo gives `--target` only for code that goes into the programs, and not for build scripts or macros.
const RUSTC: &str = r#"#!/bin/sh
case " $* " in *" --out-dir "*" --target "*)
  exec "$@" --emit=llvm-bc -C opt-level=3 -C no-prepopulate-passes -C codegen-units=1 -C debuginfo=0 -C save-temps \
    -C "linker=${0%/*}/linker" ;;
esac
exec "$@"
"#;

const LINKER: &str = r#"#!/bin/sh
for word; do
  [ "$last" = -o ] && printf '%s\0' "$@" >"$word.link"
  last=$word
done
exec cc "$@"
"#;

const TARGET_FLAGS: [&str; 6] = ["--lib", "--bin", "--example", "--test", "--bench", "--all-targets"];

/// One of Cargo's messages of the kind `compiler-artifact`.
#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    target: CargoTarget,
    profile: Profile,
    executable: Option<PathBuf>,
}

#[derive(Deserialize)]
struct CargoTarget {
    name: String,
    kind: Vec<String>,
}

#[derive(Deserialize)]
struct Profile {
    test: bool,
}

pub fn run(words: &[String], store: &Path) -> Result<Import, Error> {
    let (host, llvm) = compiler(words)?;
    let mut command = command(words)?;
    for (name, script) in [("rustc", RUSTC), ("linker", LINKER)] {
        let path = store.join(name);
        files::write_derived(&path, script)?;
        fs::set_permissions(&path, Permissions::from_mode(0o755)).map_err(Error::io("write", path))?;
    }
    let store = &fs::canonicalize(store).map_err(Error::io("read", store))?;
    // The mark by which backups, and passmap's search for data, pass over it.
    files::write_derived(&store.join("CACHEDIR.TAG"), "Signature: 8a477f597d28d172789f06886806bc55\n")?;
    files::write_derived(&store.join(".gitignore"), "*\n")?;
    command.env("RUSTC_WRAPPER", store.join("rustc")).env("CARGO_INCREMENTAL", "0");
    command
        .env("CARGO_TARGET_DIR", store)
        .env("CARGO_BUILD_BUILD_DIR", store)
        .env("CARGO_BUILD_TARGET", host);
    let output = command
        .stdin(Stdio::null())
        .stderr(Stdio::inherit())
        .output()
        .map_err(Error::io("run", &words[0]))?;
    if !output.status.success() {
        return Err(Error::build_failed(words, output.status));
    }
    let links = WalkDir::new(store).into_iter().flatten().map(|it| it.into_path());
    let links =
        links.filter(|path| path.extension().is_some_and(|it| it == "link")).map(|it| it.with_extension(""));
    // Cargo tells of a binary by the name of a copy.
    let linked = BTreeMap::from_iter(links.filter_map(|path| Some((Digest::of_file(&path).ok()?, path))));
    let mut writer = Writer { store, libraries: BTreeMap::new(), import: Import::default() };
    writer.import.manifest.llvm = Some(llvm);
    for artifact in output
        .stdout
        .split(|&byte| byte == b'\n')
        .filter_map(|line| serde_json::from_slice::<Artifact>(line).ok())
    {
        let Some(executable) = &artifact.executable else { continue };
        match Digest::of_file(executable).ok().and_then(|digest| linked.get(&digest)) {
            Some(path) => writer.add_program(&artifact, path)?,
            None => writer.import.leave_out(
                artifact.name(),
                format!("rustc wrote no IR for it; delete {} and capture again", store.display()),
            ),
        }
    }
    writer.import.finish("Cargo built no binary, test or example; add one that calls the library")
}

/// The triple of this machine, and the major version of rustc's LLVM.
fn compiler(words: &[String]) -> Result<(String, u32), Error> {
    let rustc = std::env::var_os("RUSTC").unwrap_or("rustc".into());
    let mut command = Command::new(&rustc);
    command.args(words.get(1).filter(|word| word.starts_with('+'))).arg("-vV");
    let finished = process::run(&mut command, b"", Limits::default()).map_err(Error::io("run", &rustc))?;
    let said = String::from_utf8_lossy(&finished.stdout);
    let field = |name| said.lines().find_map(|line| line.strip_prefix(name));
    let major = field("LLVM version: ").and_then(|version| version.split('.').next()?.parse().ok());
    field("host: ").map(str::to_owned).zip(major).ok_or_else(|| {
        Error::CannotImport(format!("`rustc -vV` names no version of LLVM: {}", finished.error_summary()))
    })
}

fn command(words: &[String]) -> Result<Command, Error> {
    let words = words.split(|word| word == "--").next().unwrap_or_default();
    let has = |flag: &str| words.iter().any(|word| word.starts_with(flag));
    let verbs = ["build", "b", "test", "t", "bench"];
    let Some(verb) = words
        .iter()
        .find(|word| verbs.contains(&word.as_str()))
        .filter(|_| !has("--target-dir") && !has("--message-format"))
    else {
        return Err(Error::CannotImport(
            "of Cargo's commands, capture `build`, `test` or `bench`, without --target-dir or --message-format".to_owned(),
        ));
    };
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).arg("--message-format=json-render-diagnostics");
    match verb.as_str() {
        "build" | "b" if !TARGET_FLAGS.into_iter().any(has) => {
            command.args(["--bins", "--tests", "--examples"])
        }
        "test" | "t" | "bench" if !has("--no-run") => command.arg("--no-run"),
        _ => &mut command,
    };
    // With link-time optimisation, rustc would merge the crates before passmap sees them.
    let joined = words.join("=");
    let chosen = joined.split_once("--profile=").and_then(|(_, rest)| rest.split('=').next());
    for profile in ["dev", "release", "test", "bench"].into_iter().chain(chosen) {
        command.env(format!("CARGO_PROFILE_{}_LTO", profile.to_uppercase().replace('-', "_")), "off");
    }
    Ok(command)
}

impl Artifact {
    fn name(&self) -> String {
        let folder = match self.target.kind.first().map_or("", String::as_str) {
            "test" => "tests/",
            "bench" => "benches/",
            "bin" if self.profile.test => "unit-tests/bin/",
            "example" => "examples/",
            _ if self.profile.test => "unit-tests/",
            _ => "",
        };
        format!("{folder}{}", self.target.name)
    }
}

struct Writer<'a> {
    store: &'a Path,
    /// The names in the manifest, by the files of IR.
    libraries: BTreeMap<PathBuf, String>,
    import: Import,
}

impl Writer<'_> {
    fn add_program(&mut self, artifact: &Artifact, executable: &Path) -> Result<(), Error> {
        let read = |extension| {
            let path = executable.with_extension(extension);
            fs::read(&path)
                .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
                .map_err(Error::io("read", path))
        };
        let has_harness = artifact.profile.test && read("bc")?.contains("test_main_static");
        if has_harness && has_no_tests(executable) {
            return Ok(());
        }
        let mut built = self.entry(&executable.with_extension("bc"));
        for word in flags::joined(&Vec::from_iter(read("link")?.split_terminator('\0').map(str::to_owned))) {
            let file = Path::new(&word);
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let ir = name.strip_prefix("lib").map(|it| file.with_file_name(it).with_extension("bc"));
            built
                .uses
                .0
                .extend(ir.filter(|it| name.ends_with(".rlib") && it.is_file()).map(|it| self.library(it)));
            // The crate's own object makes way for passmap's. A library stays, as it may hold objects of C.
            let is_replaced = name.contains("-cgu.") || name == "symbols.o";
            let is_kept =
                if word.starts_with('-') { flags::matters_to_link(&word, false) } else { !is_replaced };
            built.ldflags.0.extend(is_kept.then(|| word.clone()));
        }
        let package = artifact.manifest_path.with_file_name("");
        let arguments = Vec::from_iter(has_harness.then(|| "--test-threads=1".to_owned()));
        let run = data::run_in(&package, &arguments, &package, &|folder| folder.join("Cargo.toml").exists());
        let run = Entry {
            name: artifact.name(),
            self_checking: artifact.profile.test,
            may_fail: !artifact.profile.test,
            ..run
        };
        self.import.add_runs(Entry { dynamic: true, ..built }, vec![run]);
        Ok(())
    }

    fn library(&mut self, ir: PathBuf) -> String {
        let entry = Entry { link: Some(Binding::Shared), ..self.entry(&ir) };
        self.libraries.entry(ir).or_insert_with(|| self.import.add_library(entry)).clone()
    }

    /// Named by the crate, without the hash in the name of its file.
    fn entry(&self, ir: &Path) -> Entry {
        let directory = ir.parent().unwrap_or(self.store).to_owned();
        let file = text(&relative(ir, &directory));
        let name = file.rsplit_once('-').map_or(file.as_str(), |(name, _)| name).to_owned();
        Entry { name, directory, sources: Words(vec![file]), ..Entry::default() }
    }
}

fn has_no_tests(harness: &Path) -> bool {
    let listed =
        process::run(Command::new(harness).args(["--list", "--format=terse"]), b"", Limits::default());
    listed.is_ok_and(|finished| finished.succeeded() && finished.stdout.is_empty())
}
