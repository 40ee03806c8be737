//! What version 0.1.0 made public, at its old paths.

pub use passmap_support::{Cache, Digest, Progress, Silent, suggest};

pub use crate::runner::SessionStep as Step;
use crate::{Fault, Session, Sizes};

/// Does nothing: sessions run in `opt`, whatever the program.
pub fn serve_if_worker() {}

pub mod process {
    pub use passmap_support::process::{Ending, Finished, Limits, run, run_logged};
    pub use passmap_support::shell::{quote, shell_text};
}

/// These return this crate's error.
pub mod files {
    use std::path::Path;

    use passmap_support::files;
    pub use passmap_support::files::TEMPORARY_PREFIX;

    use crate::Error;

    pub fn write_atomic(path: &Path, content: impl AsRef<[u8]>) -> Result<(), Error> {
        Ok(files::write_atomic(path, content)?)
    }

    pub fn write_derived(path: &Path, content: impl AsRef<[u8]>) -> Result<(), Error> {
        Ok(files::write_derived(path, content)?)
    }

    pub fn read_text(path: &Path, limit: u64) -> Result<String, Error> {
        Ok(files::read_text(path, limit)?)
    }
}

impl Session {
    #[doc(hidden)]
    pub fn sizes(&mut self, pipeline: &str) -> Result<Option<Sizes>, Fault> {
        self.sizes_after(&Vec::from_iter((!pipeline.is_empty()).then(|| Step::Run(pipeline.to_owned()))))
    }

    #[doc(hidden)]
    pub fn sizes_after(&mut self, steps: &[Step]) -> Result<Option<Sizes>, Fault> {
        self.function_sizes(steps).map(Some)
    }
}
