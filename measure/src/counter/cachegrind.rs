//! Counts with Valgrind's Cachegrind.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::{fs, io};

use passmap_support::Digest;
use passmap_support::process::{self, Ending, Limits};

use super::{Counted, Counter, CounterKind};
use crate::Count;
use crate::launcher::{Launch, Ran};

const ARGUMENTS: [&str; 9] = [
    "--tool=cachegrind",
    "--command-line-only=yes",
    "--cache-sim=no",
    "--branch-sim=no",
    // Else Valgrind joins two conditional jumps into one block, and the instructions between them
    // are counted even where the first jumps over them.
    "--vex-guest-chase=no",
    "--vgdb=no",
    "--quiet",
    // Standard error is the program's, and is compared.
    "--log-file=../log.%p",
    // A child that the program forks writes a file of its own.
    "--cachegrind-out-file=../count.%p",
];

/// The most by which Valgrind is expected to slow a program down.
const SLOWDOWN: u32 = 50;

pub(super) struct Cachegrind {
    valgrind: PathBuf,
    version: Vec<u8>,
}

/// Its path and its version.
pub(crate) fn valgrind() -> Result<(PathBuf, Vec<u8>), String> {
    let found = which::which("valgrind").ok().and_then(|path| std::path::absolute(path).ok());
    let found = found.ok_or("Valgrind is not installed (`apt install valgrind`)")?;
    // Debian's `valgrind` is a script that adds the working folder and more to the environment.
    let valgrind = Some(found.with_extension("bin")).filter(|path| path.is_file()).unwrap_or(found);
    let mut command = Command::new(&valgrind);
    command.args(["--tool=cachegrind", "--version"]).env_clear();
    match process::run(&mut command, b"", Limits::default()) {
        Ok(finished) if finished.succeeded() => Ok((valgrind, finished.stdout)),
        Ok(finished) => Err(format!("{} fails: {}", valgrind.display(), finished.error_summary())),
        Err(error) => Err(format!("cannot run {}: {error}", valgrind.display())),
    }
}

impl Cachegrind {
    pub fn find() -> Result<Self, String> {
        valgrind().map(|(valgrind, version)| Self { valgrind, version })
    }

    fn run(&self, launch: &Launch, more: &[&str]) -> io::Result<Ran> {
        let arguments = ARGUMENTS.iter().chain(more).map(Into::into);
        let tool: Vec<OsString> = [self.valgrind.clone().into()].into_iter().chain(arguments).collect();
        let (wall_limit, cpu_limit) = (launch.wall_limit * SLOWDOWN, launch.cpu_limit * SLOWDOWN);
        Launch { wall_limit, cpu_limit, memory_limit: None, ..*launch }.through(&tool)
    }
}

impl Counter for Cachegrind {
    fn kind(&self) -> CounterKind {
        CounterKind::Cachegrind
    }

    fn identity(&self) -> Digest {
        Digest::of(&self.version).and(ARGUMENTS.join(" "))
    }

    fn count(&self, launch: &Launch) -> io::Result<Counted> {
        let ran = self.run(launch, &[])?;
        let read = |name| fs::read(launch.scratch.path().join(format!("{name}.{}", ran.process_id)));
        let instructions = match ran.behaviour.ending {
            Ending::Exit(_) => {
                let total = read("count").ok().and_then(|file| total(&String::from_utf8_lossy(&file)));
                let said = [read("log").unwrap_or_default(), ran.stderr].concat();
                let said = String::from_utf8_lossy(&said);
                let cause =
                    said.lines().find(|line| line.contains("algrind")).unwrap_or("the program may call exec");
                Some(total.ok_or_else(|| io::Error::other(format!("Cachegrind gave no count: {cause}")))?)
            }
            Ending::Signal(libc::SIGILL) => {
                let advice = "build without -march=native or AVX-512, or give --counter perf";
                return Err(io::Error::other(format!(
                    "Valgrind does not know one of its instructions; {advice}"
                )));
            }
            _ => None,
        };
        let count = instructions.map(|instructions| Count { instructions, spread: None, cycles: None });
        Ok(Counted { count, behaviour: ran.behaviour, cpu: ran.cpu })
    }

    fn profile(&self, launch: &Launch) -> Option<BTreeMap<String, u64>> {
        let ran = self.run(launch, &["--demangle=no"]).ok()?;
        let file = fs::read(launch.scratch.path().join(format!("count.{}", ran.process_id))).ok()?;
        Some(by_function(&String::from_utf8_lossy(&file)))
    }
}

/// Each line of counts has a line number and the instructions, and belongs to the last `fn=`.
fn by_function(file: &str) -> BTreeMap<String, u64> {
    let (mut counts, mut function) = (BTreeMap::new(), "");
    for line in file.lines() {
        function = line.strip_prefix("fn=").unwrap_or(function);
        if let Some((Ok(_), Ok(count))) =
            line.split_once(' ').map(|(at, it)| (at.parse::<u64>(), it.parse::<u64>()))
        {
            *counts.entry(function.to_owned()).or_default() += count;
        }
    }
    counts
}

fn total(file: &str) -> Option<u64> {
    file.lines().find_map(|line| line.strip_prefix("summary:"))?.split_whitespace().next()?.parse().ok()
}
