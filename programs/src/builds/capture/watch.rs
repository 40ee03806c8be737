//! Runs a command, and lists the processes that it started.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use passmap_llvm::Toolchain;
use passmap_support::files::FileError;
use passmap_support::process::{self, Limits};

use crate::Error;

pub struct Process {
    pub program: PathBuf,
    pub folder: PathBuf,
    /// A file, a name such as `pipe:[12]`, or nothing if it was empty.
    pub stdin: PathBuf,
    /// With the name that it was started by.
    pub words: Vec<String>,
    /// `None` if it did not end through `exit`.
    pub status: Option<u8>,
}

/// Lets `run` run a command, and returns its processes in the order of their starts. A statically linked one is not
/// seen.
pub fn processes(
    command: &mut Command,
    run: impl FnOnce(&mut Command) -> Result<(), Error>,
) -> Result<Vec<Process>, Error> {
    let scratch =
        tempfile::tempdir().map_err(FileError::of("make a folder in", tempfile::env::temp_dir()))?;
    let (library, records) = (scratch.path().join("watch.so"), scratch.path().join("records"));
    fs::create_dir(&records).map_err(Error::io("make", &records))?;
    compile(&library)?;
    let mut preloaded = OsString::from(&library);
    preloaded.extend(env::var_os("LD_PRELOAD").iter().flat_map(|others| [":".as_ref(), others.as_os_str()]));
    run(command.env("LD_PRELOAD", preloaded).env("PASSMAP_CAPTURE", &records))?;
    let files = fs::read_dir(&records).map_err(Error::io("read", &records))?.flatten().map(|it| it.path());
    let mut files = Vec::from_iter(files.filter(|path| path.extension().is_none()));
    files.sort();
    Ok(files.iter().filter_map(|file| read(file)).collect())
}

fn compile(library: &Path) -> Result<(), Error> {
    let clang = Toolchain::find(None, None)?.tool("clang")?;
    let mut command = Command::new(&clang);
    command.args(["-shared", "-fPIC", "-x", "c", "-", "-o"]).arg(library);
    let finished = process::run(&mut command, include_bytes!("watch.c"), Limits::default())
        .map_err(Error::io("run", &clang))?;
    finished.succeeded().then_some(()).ok_or_else(|| {
        let said = finished.error_summary();
        Error::CannotImport(format!(
            "cannot compile what watches the build: {said}; `capture` needs Linux and glibc's headers"
        ))
    })
}

fn read(record: &Path) -> Option<Process> {
    let content = fs::read(record).ok()?;
    let content = String::from_utf8_lossy(&content);
    let mut fields = content.split_terminator('\0');
    let (program, folder, stdin) = (fields.next()?.into(), fields.next()?.into(), fields.next()?.into());
    let status = fs::read_to_string(record.with_extension("status")).ok().and_then(|text| text.parse().ok());
    Some(Process { program, folder, stdin, words: fields.map(str::to_owned).collect(), status })
}
