//! Keeps large texts on disk while they wait.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

/// An unnamed scratch file, which goes with the process however that ends.
#[derive(Default)]
pub struct Spill {
    file: OnceLock<Option<File>>,
    length: AtomicU64,
}

pub enum Kept {
    OnDisk {
        offset: u64,
        length: usize,
    },
    /// Where the disk would not take it.
    InMemory(String),
}

impl Spill {
    pub fn keep(&self, text: &str) -> Kept {
        let offset = self.length.fetch_add(text.len() as u64, Ordering::Relaxed);
        match self.file().map(|file| file.write_all_at(text.as_bytes(), offset)) {
            Some(Ok(())) => Kept::OnDisk { offset, length: text.len() },
            _ => Kept::InMemory(text.to_owned()),
        }
    }

    pub fn take(&self, kept: Kept) -> Option<String> {
        match kept {
            Kept::InMemory(text) => Some(text),
            Kept::OnDisk { offset, length } => {
                let mut bytes = vec![0; length];
                self.file()?.read_exact_at(&mut bytes, offset).ok()?;
                String::from_utf8(bytes).ok()
            }
        }
    }

    fn file(&self) -> Option<&File> {
        self.file.get_or_init(|| tempfile::tempfile().ok()).as_ref()
    }
}
