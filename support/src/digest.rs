//! Content hashes, which key the cache and name what an experiment used.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

/// A 128-bit hash. It guards against accidents, not against forgery.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest([u64; 2]);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self::from_bits(xxh3_128(bytes.as_ref()))
    }

    pub fn of_file(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let mut hasher = Xxh3::new();
        let mut buffer = vec![0; 1 << 17];
        loop {
            match file.read(&mut buffer)? {
                0 => return Ok(Self::from_bits(hasher.digest128())),
                length => hasher.update(&buffer[..length]),
            }
        }
    }

    /// Changes whenever the running program is rebuilt: for keys of results that its own algorithms shape.
    pub fn of_passmap() -> Self {
        static DIGEST: OnceLock<Digest> = OnceLock::new();
        *DIGEST.get_or_init(|| {
            let stamp =
                std::env::current_exe().and_then(std::fs::metadata).map(|m| (m.len(), m.modified().ok()));
            Self::of(env!("CARGO_PKG_VERSION")).and(format!("{:?}", stamp.ok()))
        })
    }

    /// Changes when a tool is rebuilt or replaced, without the cost of reading it.
    pub fn of_tool(tool: &Path) -> Self {
        let state = std::fs::metadata(tool).map(|metadata| (metadata.len(), metadata.modified().ok()));
        Self::of(format!("{tool:?} {:?}", state.ok()))
    }

    /// The digest of this one followed by `bytes`.
    pub fn and(self, bytes: impl AsRef<[u8]>) -> Self {
        self.with(Self::of(bytes))
    }

    /// The digest of this one followed by `other`.
    pub fn with(self, other: Self) -> Self {
        Self::of([self.to_bytes(), other.to_bytes()].as_flattened())
    }

    pub fn to_bytes(self) -> [u8; 16] {
        ((u128::from(self.0[0]) << 64) | u128::from(self.0[1])).to_be_bytes()
    }

    fn from_bits(bits: u128) -> Self {
        Self([(bits >> 64) as u64, bits as u64])
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}{:016x}", self.0[0], self.0[1])
    }
}
