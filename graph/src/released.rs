//! What version 0.1.0 made public, at its old paths. Only this module needs the crate `interact`.

pub use passmap_interact::assemble;
pub use passmap_map::{FolderError, MapFolder, model, pair};

pub mod findings {
    pub use passmap_map::findings::*;
    pub use passmap_support::words::{count, grouped};
}

pub(crate) mod in_check {
    pub use passmap_map::check::{Category, Divergence, Evidence, Finding, Report, Side, Tracer, render};
    use passmap_map::model::Map;

    use crate::check::CheckError;

    pub fn same_corpus(baseline: &Map, candidate: &Map) -> Result<(), CheckError> {
        Ok(passmap_map::check::same_corpus(baseline, candidate)?)
    }
}
