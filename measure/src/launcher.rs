//! Runs a program so that nothing about the machine's user or folders reaches it.
//!
//! A count moves with the length of the environment, the arguments and the program's path, with the
//! stack limit, and with how standard input arrives. So every run gets the same of each. Programs are
//! started by a small C program, since Linux charges the size of a process to each child that it spawns.

use std::ffi::OsString;
use std::io::Read;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use std::{fs, io};

use passmap_programs::{Error, Run};
use passmap_support::files::FileError;
use passmap_support::interrupt::TempFolder;
use passmap_support::process::{self, Ending, Limits};
use tempfile::{TempDir, env};

use crate::NotMeasured;
use crate::behaviour::Behaviour;
use crate::linker::{Linker, Linking};

/// The binary's name in its scratch folder.
pub(crate) const PROGRAM: &str = "program";

pub(crate) const ENVIRONMENT: [(&str, &str); 4] =
    [("HOME", "."), ("LC_ALL", "C"), ("PATH", "/usr/bin:/bin"), ("TZ", "UTC")];

/// Where lit lets a program of LLVM's test suite write.
pub(crate) const LIT_FOLDER: &str = "Output";

const MAX_OUTPUT: u64 = 64 << 20;

/// The launcher keeps the time limit. It is itself killed only if it takes this much longer.
const LAUNCHER_GRACE: Duration = Duration::from_secs(10);

pub(crate) struct Launcher {
    folder: TempDir,
    /// When all runs must have ended, and the most that one may take.
    pub budget: OnceLock<(Instant, Duration)>,
}

/// A folder for one binary. Its path is equally long on every machine.
pub(crate) struct Scratch(TempFolder);

/// One run to make.
#[derive(Clone, Copy)]
pub(crate) struct Launch<'a> {
    pub launcher: &'a Launcher,
    pub scratch: &'a Scratch,
    pub run: &'a Run,
    pub wall_limit: Duration,
    /// What ends a hung build: unlike wall time, it does not depend on the machine's load.
    pub cpu_limit: Duration,
    pub memory_limit: Option<u64>,
}

pub(crate) struct Ran {
    pub behaviour: Behaviour,
    /// Also where it is no part of the behaviour.
    pub stderr: Vec<u8>,
    pub process_id: u64,
    pub peak_memory: u64,
    pub cpu: Duration,
    pub wall: Duration,
}

impl Launcher {
    pub fn build(linker: &Linker) -> Result<Self, Error> {
        let folder = tempfile::tempdir().map_err(FileError::of("make a folder in", env::temp_dir()))?;
        let source = folder.path().join("launcher.c");
        fs::write(&source, include_str!("launcher.c")).map_err(FileError::of("write", source))?;
        linker.settle(&mut Linking::default(), folder.path(), &["launcher.c".to_owned()], "launcher").map_err(|problem| {
            Error::CannotMeasure(format!(
                "{} cannot build a small C program: {problem}; install a C library and a linker (`apt install \
                 libc6-dev binutils`), or give --no-measure",
                linker.clang().display()
            ))
        })?;
        Ok(Self { folder, budget: OnceLock::new() })
    }
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        const LENGTH: usize = 160;
        const RANDOM: usize = TempFolder::RANDOM;
        let fits = |root: &PathBuf| root.as_os_str().len() + "/passmap-".len() + RANDOM <= LENGTH;
        let root = fs::canonicalize(env::temp_dir()).ok().filter(fits).unwrap_or_else(|| "/tmp".into());
        let width = LENGTH - RANDOM - root.as_os_str().len() - 1;
        TempFolder::new_in(&root, &format!("{:-<width$}", "passmap")).map(Self)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// An empty folder but for the data files: a program may change or delete them.
    fn fresh_workplace(&self, run: &Run) -> io::Result<PathBuf> {
        let folder = self.path().join("run");
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::DirBuilder::new().mode(0o700).create(&folder)?;
        if run.verify.is_some() {
            fs::create_dir(folder.join(LIT_FOLDER))?;
        }
        for (place, source) in &run.data {
            let path = folder.join(place);
            fs::create_dir_all(path.parent().unwrap_or(&folder))?;
            fs::copy(source, path)?;
        }
        fs::write(
            self.path().join("stdin"),
            run.stdin.as_ref().map_or(Ok(Vec::new()), |content| content.bytes())?,
        )?;
        Ok(folder)
    }
}

impl Launch<'_> {
    pub fn natively(&self) -> io::Result<Ran> {
        self.through(&[])
    }

    /// Runs the program as the last arguments of `tool`.
    pub fn through(&self, tool: &[OsString]) -> io::Result<Ran> {
        let program = std::iter::once(format!("../{PROGRAM}")).chain(self.run.arguments.iter().cloned());
        self.start(tool.iter().cloned().chain(program.map(OsString::from)))
    }

    /// Runs the launcher alone.
    #[cfg(target_os = "linux")]
    pub fn empty(&self) -> io::Result<Ran> {
        self.start(std::iter::empty())
    }

    fn start(&self, words: impl Iterator<Item = OsString>) -> io::Result<Ran> {
        let workplace = self.scratch.fresh_workplace(self.run)?;
        let mut command = Command::new(self.launcher.folder.path().join("launcher"));
        command.args(["../report", "../stdin", &(self.cpu_limit.as_secs() + 1).to_string()]);
        let left = self
            .launcher
            .budget
            .get()
            .map(|(end, most)| end.saturating_duration_since(Instant::now()).min(*most));
        let wall_limit = left.map_or(self.wall_limit, |left| left.min(self.wall_limit));
        // A program of LLVM's test suite may seek in its output.
        let output = self.run.verify.as_ref().map(|_| "../output");
        command.args([&wall_limit.as_micros().max(1).to_string(), output.unwrap_or("")]).args(words);
        command.current_dir(&workplace).env_clear().envs(ENVIRONMENT).envs(&self.run.environment);
        let limits =
            Limits { time: wall_limit + LAUNCHER_GRACE, memory: self.memory_limit, output: MAX_OUTPUT };
        let mut finished = process::run(&mut command, b"", limits)?;
        if let Some(output) = output.and_then(|it| fs::File::open(workplace.join(it)).ok()) {
            output.take(MAX_OUTPUT).read_to_end(&mut finished.stdout)?;
        }
        let report = match finished.ending {
            Ending::TimedOut => [0; 6],
            Ending::Exit(0) => read_report(&self.scratch.path().join("report"))?,
            ending => return Err(io::Error::other(format!("the launcher failed: {ending}"))),
        };
        let [process_id, how, code, kibibytes, cpu, wall] = report;
        let ending = match (finished.ending, how, code as i32) {
            (_, 2, _) if wall_limit < self.wall_limit => {
                return Err(io::Error::other(NotMeasured::OUT_OF_TIME));
            }
            (Ending::TimedOut, ..) | (_, 2, _) | (_, 1, libc::SIGXCPU) => Ending::TimedOut,
            (_, 1, libc::SIGKILL) => return Err(io::Error::other("the program was killed from outside")),
            (_, 1, signal) => Ending::Signal(signal),
            (_, _, status) => Ending::Exit(status),
        };
        let written = |name: &PathBuf| (name.display().to_string(), fs::read(workplace.join(name)).ok());
        let files = self.run.output_files.iter().map(written).collect();
        let stderr = if self.run.ignores_stderr { Vec::new() } else { finished.stderr.clone() };
        Ok(Ran {
            behaviour: Behaviour { ending, stdout: finished.stdout, stderr, files },
            stderr: finished.stderr,
            process_id,
            peak_memory: kibibytes << 10,
            cpu: Duration::from_micros(cpu),
            wall: Duration::from_micros(wall),
        })
    }
}

impl Ran {
    pub fn overflowed(&self) -> bool {
        self.behaviour.stdout.len().max(self.stderr.len()) as u64 >= MAX_OUTPUT
    }
}

fn read_report(path: &Path) -> io::Result<[u64; 6]> {
    let numbers: Vec<u64> =
        fs::read_to_string(path)?.split_whitespace().filter_map(|word| word.parse().ok()).collect();
    numbers.try_into().map_err(|_| io::Error::other("the launcher's report is cut short"))
}
