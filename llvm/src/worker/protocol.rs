//! The messages between a session and its worker: a length, a header, and then raw bytes.

use std::io::{self, Read, Write};

use passmap_support::process::Ending;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The first argument of a worker; the library, the time limit and LLVM's flags follow.
pub const WORKER_ARGUMENT: &str = "--llvm-worker";

/// In the place of the time limit: print the flags that the library knows, and end.
pub const LIST_FLAGS: &str = "list-flags";

/// Only the innermost process of a worker listens. Any request may be answered by [`Reply::Ended`].
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Start a copy of this process, which listens in its place.
    Fork,
    /// End this copy; its parent answers.
    Exit,
    /// Parse the module in the message's bytes.
    Load,
    /// Run a pipeline. With `watch`, find out whether it touched anything.
    Run {
        pipeline: String,
        watch: bool,
    },
    /// Exclude all functions but these from function and loop passes.
    Focus(Vec<String>),
    /// Verify and print what the last `Run` touched.
    Changes,
    Text,
    Bitcode,
    Sizes,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Done,
    Ran {
        touched: bool,
        nanoseconds: u64,
    },
    /// With the text in the message's bytes.
    Changes {
        untouched: Vec<String>,
    },
    Sizes(Vec<(String, u64)>),
    /// The innermost process is gone, and its parent listens again.
    Ended(Ending),
}

pub fn send(pipe: &mut impl Write, header: &impl Serialize, bytes: &[u8]) -> io::Result<()> {
    let header = postcard::to_stdvec(header).map_err(io::Error::other)?;
    let lengths = [header.len() as u64, bytes.len() as u64].map(u64::to_le_bytes);
    pipe.write_all(&[lengths.as_flattened(), &header].concat())?;
    pipe.write_all(bytes)
}

pub fn receive<T: DeserializeOwned>(pipe: &mut impl Read) -> io::Result<(T, Vec<u8>)> {
    // A process that is killed while it writes leaves the pipe out of step; no real message is this long.
    const LIMIT: u64 = 1 << 32;
    let mut lengths = [[0; 8]; 2];
    pipe.read_exact(lengths.as_flattened_mut())?;
    let mut part = |length: [u8; 8]| match u64::from_le_bytes(length) {
        length if length < LIMIT => {
            let mut bytes = vec![0; length as usize];
            pipe.read_exact(&mut bytes).map(|()| bytes)
        }
        _ => Err(io::Error::other("a worker's message is garbled")),
    };
    let header = postcard::from_bytes(&part(lengths[0])?).map_err(io::Error::other)?;
    Ok((header, part(lengths[1])?))
}
