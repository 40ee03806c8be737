//! Texts kept in a temporary file, each once, so that memory holds only the function in hand.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

use passmap_llvm::Digest;
use rustc_hash::FxHashMap;

pub(super) struct Spool {
    file: File,
    length: u64,
    known: FxHashMap<Digest, Text>,
}

/// Equal for texts that were stored under one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Text {
    offset: u64,
    length: usize,
}

impl Spool {
    pub fn new() -> io::Result<Self> {
        Ok(Self { file: tempfile::tempfile()?, length: 0, known: FxHashMap::default() })
    }

    pub fn put(&mut self, text: &str) -> io::Result<Text> {
        self.put_as(Digest::of(text), || text)
    }

    /// Makes the text only if `key` is new.
    pub fn put_as<T: AsRef<str>>(&mut self, key: Digest, make: impl FnOnce() -> T) -> io::Result<Text> {
        if let Some(&text) = self.known.get(&key) {
            return Ok(text);
        }
        let content = make();
        let text = Text { offset: self.length, length: content.as_ref().len() };
        self.file.write_all(content.as_ref().as_bytes())?;
        self.length += text.length as u64;
        self.known.insert(key, text);
        Ok(text)
    }

    pub fn get(&self, text: Text) -> io::Result<String> {
        let mut bytes = vec![0; text.length];
        self.file.read_exact_at(&mut bytes, text.offset)?;
        String::from_utf8(bytes).map_err(io::Error::other)
    }
}
