//! The programs that the user named, and how to measure them.

use std::path::PathBuf;

use passmap_llvm::Opt;
use passmap_measure::{Meter, MeterSettings};
use passmap_programs::{Error, FrontEnd, Goal, Program, find_programs};
use passmap_support::files::FileError;
use passmap_support::{Cache, Progress};
use tempfile::TempDir;

#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Inputs {
    /// None for the built-in corpus.
    pub paths: Vec<PathBuf>,
    pub strip_optnone: bool,
}

#[derive(Clone, Default)]
#[non_exhaustive]
pub enum Measuring {
    #[default]
    Off,
    /// With default settings, a machine that cannot measure gets a warning, not an error.
    On(MeterSettings),
}

impl Inputs {
    pub fn new(paths: Vec<PathBuf>, strip_optnone: bool) -> Self {
        Self { paths, strip_optnone }
    }

    pub(crate) fn programs(&self, progress: &dyn Progress) -> Result<Vec<Program>, Error> {
        find_programs(&self.paths, progress)
    }

    pub(crate) fn front_end(&self, opt: &Opt, goal: Goal, cache: &Cache) -> FrontEnd {
        FrontEnd::new(opt, goal, self.strip_optnone, cache)
    }
}

impl Measuring {
    pub(crate) fn is_off(&self) -> bool {
        matches!(self, Self::Off)
    }

    pub(crate) fn meter(&self, front: &FrontEnd, progress: &dyn Progress) -> Result<Option<Meter>, Error> {
        let Self::On(settings) = self else { return Ok(None) };
        match Meter::new(front, *settings) {
            Err(error @ (Error::CannotMeasure(_) | Error::Llvm(_)))
                if settings.counter.is_none() && !settings.wall_time =>
            {
                progress.warn(&format!("nothing will be measured: {error}"));
                Ok(None)
            }
            result => Ok(Some(result?)),
        }
    }
}

/// A cache that lasts as long as the folder that comes with it.
pub(crate) fn scratch_cache() -> Result<(Cache, TempDir), FileError> {
    let folder = tempfile::tempdir().map_err(FileError::of("make a folder in", tempfile::env::temp_dir()))?;
    Ok((Cache::at(folder.path()), folder))
}
