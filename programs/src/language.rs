//! What a source file is written in.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    Ir,
    C,
    Cxx,
}

impl Language {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "C" => Some(Self::Cxx),
            other => match other.to_lowercase().as_str() {
                "ll" | "bc" => Some(Self::Ir),
                "c" | "i" => Some(Self::C),
                "cc" | "cp" | "cpp" | "cxx" | "c++" | "ii" => Some(Self::Cxx),
                _ => None,
            },
        }
    }
}
