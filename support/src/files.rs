//! Writes files atomically, and reads text files.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use tempfile::NamedTempFile;

use crate::text;

/// What the name of a file begins with until it is whole. Only a killed run leaves one behind.
pub const TEMPORARY_PREFIX: &str = ".passmap-tmp";

/// Shared by all who have a temporary file open, so that an interrupt can wait for them.
static WRITING: RwLock<()> = RwLock::new(());

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {cause}", path.display())]
#[non_exhaustive]
pub struct FileError {
    pub action: &'static str,
    pub path: PathBuf,
    pub cause: io::Error,
}

impl FileError {
    /// For `map_err`; `action` is a verb, such as `read`.
    pub fn of(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self { action, path: path.into(), cause }
    }
}

/// Replaces `path` in one step, making its folder if need be. On failure the old file is untouched.
pub fn write_atomic(path: &Path, content: impl AsRef<[u8]>) -> Result<(), FileError> {
    write(path, content.as_ref(), true).map_err(FileError::of("write", path))
}

/// As [`write_atomic`], without waiting for the disk: for the many small files that can be made again.
pub fn write_derived(path: &Path, content: impl AsRef<[u8]>) -> Result<(), FileError> {
    write(path, content.as_ref(), false).map_err(FileError::of("write", path))
}

/// Fails now if [`write_atomic`] could not write `path`, so that long work does not end in that error.
pub fn check_writable(path: &Path) -> Result<(), FileError> {
    let check = || match path.exists() {
        true if path.is_dir() => Err(io::Error::other("it is a folder; name a file")),
        true => Ok(()),
        false => match std::path::absolute(path)?.ancestors().find(|folder| folder.exists()) {
            Some(folder) => tempfile::tempfile_in(folder).map(drop),
            None => Ok(()),
        },
    };
    check().map_err(FileError::of("write", path))
}

/// Reads UTF-8 or UTF-16 text of at most `limit` bytes, dropping a byte-order mark and carriage returns.
pub fn read_text(path: &Path, limit: u64) -> Result<String, FileError> {
    read_limited(path, limit).and_then(|bytes| decode(&bytes)).map_err(FileError::of("read", path))
}

/// A file that is removed unless it is given its name. A thread may hold only one at a time.
pub(crate) struct Temporary {
    file: NamedTempFile,
    _writing: RwLockReadGuard<'static, ()>,
}

pub(crate) fn temporary_in(folder: &Path) -> io::Result<Temporary> {
    let writing = WRITING.read().unwrap_or_else(PoisonError::into_inner);
    // The umask narrows these, as it does for any new file.
    let file = tempfile::Builder::new()
        .prefix(TEMPORARY_PREFIX)
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    Ok(Temporary { file, _writing: writing })
}

/// Waits for the files that are being written, and lets no other begin while the result lives.
pub(crate) fn stop_writing() -> RwLockWriteGuard<'static, ()> {
    WRITING.write().unwrap_or_else(PoisonError::into_inner)
}

impl Temporary {
    pub fn persist(self, path: &Path) -> io::Result<()> {
        self.file.persist(path).map(drop).map_err(|failure| failure.error)
    }
}

impl Write for Temporary {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.as_file_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.as_file_mut().flush()
    }
}

fn write(path: &Path, content: &[u8], sync: bool) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        // A device or a pipe, such as /dev/stdout, must not be replaced.
        return fs::write(path, content);
    }
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut file = temporary_in(folder)?;
    file.write_all(content)?;
    if let Some(metadata) = existing {
        file.file.as_file().set_permissions(metadata.permissions())?;
    }
    if sync {
        file.file.as_file().sync_data()?;
    }
    file.persist(&path)
}

fn read_limited(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let mut bytes = Vec::new();
    if file.metadata()?.len() > limit
        || file.take(limit.saturating_add(1)).read_to_end(&mut bytes)? as u64 > limit
    {
        return Err(io::Error::other(format!("it is larger than the limit of {limit} bytes")));
    }
    Ok(bytes)
}

fn decode(bytes: &[u8]) -> io::Result<String> {
    match text::decode(bytes) {
        (text, None) => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
        (_, Some(line)) => Err(io::Error::other(format!("line {line} is not UTF-8; save the file as UTF-8"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_reads_the_same_however_it_was_saved() {
        let utf16: Vec<u8> = "\u{feff}é\r\nb".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in [utf16, "\u{feff}é\r\nb".into(), "é\rb".into()] {
            assert_eq!(decode(&saved).unwrap(), "é\nb");
        }
        assert!(decode(b"a\n\xe9").unwrap_err().to_string().contains("line 2"));
    }

    #[test]
    fn a_file_past_the_limit_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/file");
        write_atomic(&path, "12345").unwrap();
        assert_eq!(read_text(&path, 5).unwrap(), "12345");
        assert!(read_text(&path, 4).unwrap_err().to_string().contains("limit of 4 bytes"));
    }
}
