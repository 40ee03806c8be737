//! Passes written in Rust.

use crate::Extraction;
use crate::sources::SourceFile;

pub(crate) fn extract<'a>(_: &'a [SourceFile], _: &mut Extraction) -> Vec<(String, &'a SourceFile)> {
    Vec::new()
}
