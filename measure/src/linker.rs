//! Links objects through Clang's driver.

use std::path::{Path, PathBuf};
use std::process::Command;

use passmap_llvm::{Fault, FaultKind, Toolchain};
use passmap_programs::{Error, Link};
use passmap_support::Digest;
use passmap_support::process::{self, Limits};

use crate::clock::Clock;
use crate::{Problem, ProblemKind};

pub(crate) struct Linker {
    clang: PathBuf,
    lld: Option<PathBuf>,
    pub clock: Clock,
}

/// How all builds of one program are linked.
#[derive(Clone, Debug, Default)]
pub(crate) struct Linking {
    pub cxx: bool,
    /// A static program starts in half the time under Valgrind, and its count holds no loader.
    pub dynamic: bool,
    pub flags: Vec<String>,
}

impl Linker {
    pub fn new(toolchain: &Toolchain) -> Result<Self, Error> {
        // The newest, whatever the toolchain, so that two toolchains' programs are laid out alike.
        let lld =
            Toolchain::installed().iter().chain([toolchain]).find_map(|other| other.tool("ld.lld").ok());
        Ok(Self { clang: toolchain.tool("clang")?, lld, clock: Clock::default() })
    }

    pub fn clang(&self) -> &Path {
        &self.clang
    }

    pub fn command(&self, linking: &Linking, inputs: &[String], output: &str) -> Command {
        let mut command = Command::new(&self.clang);
        command
            .args(linking.cxx.then_some("--driver-mode=g++"))
            .args((!linking.dynamic).then_some("-static"));
        command.args(self.lld.iter().map(|lld| format!("--ld-path={}", lld.display())));
        // The fixed environment has no LD_LIBRARY_PATH.
        let folders = Link::library_folders(&linking.flags);
        command.args(
            folders.filter(|_| linking.dynamic).flat_map(|path| ["-Xlinker", "-rpath", "-Xlinker", path]),
        );
        command.args(inputs).args(&linking.flags).args(["-lm", "-pthread", "-o", output]);
        command
    }

    /// Links files in `folder`, without the symbols that Valgrind would take time to read.
    pub fn link(
        &self,
        linking: &Linking,
        folder: &Path,
        inputs: &[String],
        output: &str,
    ) -> Result<(), Problem> {
        self.run(self.command(linking, inputs, output).arg("-s"), folder)
    }

    /// Runs a [`Self::command`] in `folder`.
    pub fn run(&self, command: &mut Command, folder: &Path) -> Result<(), Problem> {
        // Many links run at once, and each is too small for threads to pay.
        command.args(self.lld.as_ref().map(|_| "-Wl,--threads=1")).current_dir(folder);
        // What a killed Clang leaves behind then goes with the folder.
        command.env("TMPDIR", folder);
        let finished = process::run(command, b"", Limits::default())?;
        self.clock.add(finished.cpu);
        if finished.succeeded() {
            return Ok(());
        }
        let interrupted = Fault::of(&finished).kind == FaultKind::Interrupted;
        let kind = if interrupted { ProblemKind::Interrupted } else { ProblemKind::Crash };
        let said = finished.error_summary().replace("ld.lld: error: ", "").replace('\n', "; ");
        Err(Problem::new(kind, format!("it does not link: {said}")))
    }

    /// Links statically if it can, else dynamically, and leaves in `linking` which it was.
    pub fn settle(
        &self,
        linking: &mut Linking,
        folder: &Path,
        inputs: &[String],
        output: &str,
    ) -> Result<(), Problem> {
        match self.link(linking, folder, inputs, output) {
            Err(problem) if problem.kind == ProblemKind::Crash && !linking.dynamic => {
                linking.dynamic = true;
                self.link(linking, folder, inputs, output)
            }
            result => result,
        }
    }
}

/// The state of the shared libraries that a program loads.
pub(crate) fn shared_libraries(program: &Path) -> Digest {
    let listed =
        process::run(Command::new("ldd").arg(program).env_remove("LD_LIBRARY_PATH"), b"", Limits::default());
    let text =
        listed.map(|finished| String::from_utf8_lossy(&finished.stdout).into_owned()).unwrap_or_default();
    let paths = text.lines().filter_map(|line| Some(line.split_once(" => ")?.1.rsplit_once(" (")?.0));
    paths.fold(Digest::default(), |digest, path| digest.with(Digest::of_tool(Path::new(path))))
}
