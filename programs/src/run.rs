//! How a program is linked, run and checked.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use passmap_support::Digest;
use passmap_support::shell::{quote, quote_path};
use regex::bytes::Regex;

use crate::flags;

/// One link step. The default suits a lone file with a `main`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Link {
    /// For the linker's driver, with the libraries from outside the project. Paths are absolute.
    pub flags: Vec<String>,
    pub dynamic: bool,
    /// The flag by which the program's own build asks for link-time optimisation.
    pub lto_flag: Option<String>,
}

/// One run of a program, and what is expected of it. The default is a run without arguments that exits with 0.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Run {
    /// Set where the user described the run, so that its failure is an error.
    pub directory: Option<PathBuf>,
    pub arguments: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub stdin: Option<Content>,
    /// Files to copy, by their places in the scratch folder.
    pub data: BTreeMap<PathBuf, PathBuf>,
    /// Files that the program writes, which are checked like its standard output.
    pub output_files: Vec<PathBuf>,
    pub expected_output: Option<Content>,
    pub exit_status: Option<i32>,
    pub tolerance: f64,
    pub time_limit: Option<Duration>,
    pub ignores_stderr: bool,
    /// Takes the place of every other check.
    pub verify: Option<Verify>,
    /// What its output or its standard error must hold, and what neither may.
    pub expected_pattern: Option<Regex>,
    pub forbidden_pattern: Option<Regex>,
    /// Whatever it returns unoptimised is right.
    pub takes_any_status: bool,
    /// It is a test, whose exit status tells whether it worked, and whose output may hold timings.
    pub checks_itself: bool,
}

/// The check of LLVM's test suite. The output is standard output and standard error in one stream, and then a line
/// `exit N`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verify {
    pub reference: PathBuf,
    /// The reference holds the MD5 of the output.
    pub md5: bool,
    /// Two numbers match within either tolerance. Given one, even 0, they may be spelt differently.
    pub relative_tolerance: Option<f64>,
    pub absolute_tolerance: Option<f64>,
    pub ignore_whitespace: bool,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Content {
    File(PathBuf),
    Text(String),
}

impl Link {
    /// Without those that ask for link-time optimisation, which is passmap's to run.
    pub fn flags_for_objects(&self) -> Vec<String> {
        let words = flags::expanded(&self.flags, "".as_ref());
        let mut kept: Vec<String> = Vec::new();
        for word in words {
            match flags::lto_flag(std::slice::from_ref(&word)) {
                Some(_) => drop(kept.pop_if(|last| last == "-Xlinker")),
                None => kept.push(word),
            }
        }
        kept
    }

    /// The folders that `-L` names.
    pub fn library_folders(flags: &[String]) -> impl Iterator<Item = &str> {
        flags::classified(flags).filter_map(|(flag, path)| path.filter(|_| flag == "-L"))
    }
}

impl Run {
    /// Of what a run does and what is expected of it. Saved maps hold it, so it must not change.
    pub fn digest(&self, link: &Link) -> Digest {
        let Self { arguments, environment, output_files, exit_status, tolerance, .. } = self;
        let link_flags = flags::without_paths(&link.flags);
        let settings = format!(
            "{link_flags:?} {arguments:?} {environment:?} {output_files:?} {exit_status:?} {tolerance}"
        );
        let streams = [&self.stdin, &self.expected_output].map(|content| content.as_ref()?.bytes().ok());
        let digest =
            streams.into_iter().fold(Digest::of(settings), |sum, bytes| sum.and(bytes.unwrap_or_default()));
        let digest = self.data.iter().fold(digest, |sum, (place, source)| {
            sum.and(place.as_os_str().as_encoded_bytes()).with(Digest::of_file(source).unwrap_or_default())
        });
        self.further_checks().into_iter().flatten().fold(digest, Digest::and)
    }

    /// Each is absent unless it is set, so that a run without them keeps its digest.
    fn further_checks(&self) -> [Option<String>; 5] {
        let verify = |it: &Verify| {
            let reference = Digest::of_file(&it.reference).unwrap_or_default();
            let tolerances = [it.relative_tolerance, it.absolute_tolerance];
            format!("{reference} {} {tolerances:?} {}", it.md5, it.ignore_whitespace)
        };
        [
            self.verify.as_ref().map(verify),
            self.expected_pattern.as_ref().map(|pattern| format!("with {pattern}")),
            self.forbidden_pattern.as_ref().map(|pattern| format!("without {pattern}")),
            self.takes_any_status.then(|| "any status".to_owned()),
            self.checks_itself.then(|| "checks itself".to_owned()),
        ]
    }
}

impl Content {
    pub fn bytes(&self) -> std::io::Result<Vec<u8>> {
        match self {
            Self::File(path) => fs::read(path),
            Self::Text(text) => Ok(text.clone().into_bytes()),
        }
    }

    /// A shell command that prints it.
    pub fn shell_text(&self) -> String {
        match self {
            Self::File(path) => format!("cat {}", quote_path(path)),
            Self::Text(text) => format!("printf %s {}", quote(text)),
        }
    }
}
