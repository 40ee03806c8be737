//! Starts workers, and keeps idle ones for the next session.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use passmap_support::fallback;

use super::{Host, NoProbe, Worker, compile};
use crate::{Backend, Fault, FaultKind};

#[derive(Default)]
pub struct Pool {
    library: OnceLock<Result<PathBuf, NoProbe>>,
    idle: Mutex<Vec<Worker>>,
}

impl Pool {
    /// The probe, once it has been compiled and has been seen to run.
    pub fn library(&self, opt: &impl Host) -> Result<&Path, &NoProbe> {
        let prepare = || {
            if opt.settings().backend == Backend::Opt {
                return Err(NoProbe::NotWanted);
            }
            let library = compile::library(opt.toolchain(), opt.build())?;
            let tried = start(opt, &library).and_then(|mut worker| worker.load(b"").map(|()| worker));
            let tried = tried.or_else(|fault| {
                if fault.kind == FaultKind::Interrupted { start(opt, &library) } else { Err(fault) }
            });
            self.give_back(tried.map_err(|fault| NoProbe::NotLoaded(fault.message))?);
            Ok(library)
        };
        self.library.get_or_init(prepare).as_deref()
    }

    /// A worker with no module, unless this toolchain can have none.
    pub fn take(&self, opt: &impl Host) -> Option<Worker> {
        let say = |cause: &dyn std::fmt::Display| {
            fallback::report(&format!(
                "each run of a pass starts `opt`, which is several times slower and tells less: {cause}"
            ));
        };
        let library = self.library(opt).inspect_err(|&cause| {
            if *cause != NoProbe::NotWanted {
                say(cause);
            }
        });
        let library = library.ok()?;
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        idle.or_else(|| start(opt, library).inspect_err(|fault| say(fault)).ok())
    }

    pub fn give_back(&self, mut worker: Worker) {
        if worker.unload().is_ok() {
            self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(worker);
        }
    }
}

/// Tries twice, as the first may be killed from outside.
fn start(opt: &impl Host, library: &Path) -> Result<Worker, Fault> {
    Worker::start(opt, library).or_else(|_| Worker::start(opt, library))
}
