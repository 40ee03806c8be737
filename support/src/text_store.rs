//! Keeps large texts in a temporary file, each once, so that memory holds only the one in use.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::Digest;

/// Its file has no name, so it goes with the process however that ends.
#[derive(Default)]
pub struct TextStore(Mutex<Contents>);

/// Equal for texts that were stored under one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StoredText {
    offset: u64,
    length: usize,
}

#[derive(Default)]
struct Contents {
    file: Option<Arc<File>>,
    length: u64,
    known: HashMap<Digest, StoredText>,
}

impl TextStore {
    pub fn put(&self, text: &str) -> io::Result<StoredText> {
        self.put_as(Digest::of(text), || text)
    }

    /// Makes the text only if `key` is new.
    pub fn put_as<T: AsRef<str>>(&self, key: Digest, make: impl FnOnce() -> T) -> io::Result<StoredText> {
        let mut contents = self.contents();
        if let Some(&stored) = contents.known.get(&key) {
            return Ok(stored);
        }
        let text = make();
        let stored = StoredText { offset: contents.length, length: text.as_ref().len() };
        contents.file()?.write_all_at(text.as_ref().as_bytes(), stored.offset)?;
        contents.length += stored.length as u64;
        contents.known.insert(key, stored);
        Ok(stored)
    }

    pub fn get(&self, stored: StoredText) -> io::Result<String> {
        let (file, mut bytes) = (self.contents().file()?, vec![0; stored.length]);
        file.read_exact_at(&mut bytes, stored.offset)?;
        String::from_utf8(bytes).map_err(io::Error::other)
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Contents {
    fn file(&mut self) -> io::Result<Arc<File>> {
        let file = self.file.take().map_or_else(|| tempfile::tempfile().map(Arc::new), Ok)?;
        Ok(Arc::clone(self.file.insert(file)))
    }
}
