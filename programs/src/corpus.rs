//! The programs of `corpus/`, embedded in the binary.

use std::path::Path;

use include_dir::{Dir, include_dir};
use passmap_support::{Digest, files};

use crate::Error;

static CORPUS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../corpus");

/// The one header, which every program includes.
pub(crate) const HEADER: &str = "corpus.h";

/// Writes the sources of the built-in corpus into `folder`, and returns how many files it has.
/// Nothing is written if one of them is there already with other content.
pub fn write_corpus(folder: &Path) -> Result<usize, Error> {
    for file in CORPUS.files() {
        let path = folder.join(file.path());
        if std::fs::read(&path).is_ok_and(|existing| existing != file.contents()) {
            let cause = std::io::Error::other("it exists with other content; choose another folder");
            return Err(Error::Io { action: "write", path, cause });
        }
    }
    for file in CORPUS.files() {
        files::write_derived(&folder.join(file.path()), file.contents())?;
    }
    Ok(CORPUS.files().count())
}

pub(crate) fn files() -> impl Iterator<Item = &'static Path> {
    CORPUS.files().map(|file| file.path())
}

pub(crate) fn content(file: &Path) -> &'static [u8] {
    CORPUS.get_file(file).map_or(&[], |file| file.contents())
}

/// The digest that the file has as a lone input too.
pub(crate) fn digest(file: &Path) -> Digest {
    Digest::of("[]").and(content(file)).and(content(Path::new(HEADER)))
}
