//! The programs that the user named, and how to measure them.

use std::path::PathBuf;

use passmap_llvm::Opt;
use passmap_measure::{CounterChoice, Meter};
use passmap_programs::{Error, FrontEnd, Goal, Program, Selection, find_selected};
use passmap_support::files::FileError;
use passmap_support::{Cache, Progress, fallback};
use tempfile::TempDir;

#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Inputs {
    /// None for the built-in corpus.
    pub paths: Vec<PathBuf>,
    pub strip_optnone: bool,
    pub selection: Selection,
}

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Measuring {
    #[default]
    Off,
    /// With default settings, a machine that cannot measure gets a warning, not an error.
    On { counter: Option<CounterChoice>, wall_time: bool },
}

impl Inputs {
    pub fn new(paths: Vec<PathBuf>, strip_optnone: bool) -> Self {
        Self { paths, strip_optnone, selection: Selection::default() }
    }

    pub(crate) fn programs(&self, progress: &dyn Progress) -> Result<Vec<Program>, Error> {
        find_selected(&self.paths, &self.selection, progress)
    }

    pub(crate) fn front_end(&self, opt: &Opt, goal: Goal, cache: &Cache) -> FrontEnd {
        FrontEnd::new(opt, goal, self.strip_optnone, cache)
    }
}

impl Measuring {
    pub(crate) fn is_off(&self) -> bool {
        matches!(self, Self::Off)
    }

    /// What shards must agree on before they count. Cachegrind and `perf` are told apart by their results.
    pub(crate) fn method(&self) -> &'static str {
        let wants_blocks = matches!(self, Self::On { counter: Some(CounterChoice::Blocks), .. });
        if wants_blocks { CounterChoice::Blocks } else { CounterChoice::Cachegrind }.method()
    }

    pub(crate) fn meter(&self, front: &FrontEnd, progress: &dyn Progress) -> Result<Option<Meter>, Error> {
        let Self::On { counter, wall_time } = *self else { return Ok(None) };
        match Meter::with_counter(front, counter, wall_time) {
            Err(error @ (Error::CannotMeasure(_) | Error::Llvm(_))) if counter.is_none() && !wall_time => {
                progress.warn(&format!("nothing will be measured: {error}"));
                Ok(None)
            }
            result => Ok(Some(result?)),
        }
    }
}

/// Says so if a program's own build has link-time optimisation, and the study does not.
pub(crate) fn warn_of_link_time(programs: &[Program], is_studied: bool) {
    if let Some((name, flag)) =
        programs.iter().find_map(|it| Some((&it.name, it.link.lto_flag.as_ref()?))).filter(|_| !is_studied)
    {
        fallback::report(&format!(
            "{name} is built with {flag}, but is measured without link-time optimisation; for that, name the pipeline \
             `lto<O3>` or `thinlto<O3>`"
        ));
    }
}

/// A cache that lasts as long as the folder that comes with it.
pub(crate) fn scratch_cache() -> Result<(Cache, TempDir), FileError> {
    let folder = tempfile::tempdir().map_err(FileError::of("make a folder in", tempfile::env::temp_dir()))?;
    Ok((Cache::at(folder.path()), folder))
}
