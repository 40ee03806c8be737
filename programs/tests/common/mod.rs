//! A scratch project, and the real LLVM 19 to compile it.
#![allow(dead_code)]

use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use passmap_llvm::{Opt, OptSettings, Toolchain};
use passmap_programs::{Error, FrontEnd, Goal, Program, find_programs};
use passmap_support::{Cache, Progress};

pub static OPT: LazyLock<Opt> = LazyLock::new(|| opt("19"));

pub fn opt(version: &str) -> Opt {
    Opt::new(Toolchain::find(Some(version), None).unwrap(), OptSettings::default()).unwrap()
}

pub struct Project {
    folder: tempfile::TempDir,
    pub warnings: Mutex<Vec<String>>,
}

impl Project {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self { folder: tempfile::tempdir().unwrap(), warnings: Mutex::default() };
        files.iter().for_each(|(name, content)| project.write(name, content));
        project
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn find(&self, inputs: &[&str]) -> Result<Vec<Program>, Error> {
        find_programs(&inputs.iter().map(|name| self.path(name)).collect::<Vec<_>>(), self)
    }

    pub fn program(&self, input: &str) -> Program {
        self.find(&[input]).unwrap().remove(0)
    }

    pub fn front(&self, strip_optnone: bool) -> FrontEnd {
        FrontEnd::new(&OPT, Goal::Speed, strip_optnone, &Cache::at(self.path(".cache")))
    }

    pub fn warned(&self) -> String {
        self.warnings.lock().unwrap().join("\n")
    }
}

impl Progress for Project {
    fn stage(&self, _name: &str, _total: u64) {}
    fn advance(&self, _units: u64) {}
    fn warn(&self, message: &str) {
        self.warnings.lock().unwrap().push(message.to_owned());
    }
}

#[track_caller]
pub fn assert_says(message: impl ToString, words: &[&str]) {
    let message = message.to_string();
    for word in words {
        assert!(message.contains(word), "no {word:?} in: {message}");
    }
}
