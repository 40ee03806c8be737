//! How a child process ended.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Exit(i32),
    Signal(i32),
    TimedOut,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exit(code) => write!(f, "it exited with status {code}"),
            Self::Signal(libc::SIGSEGV) => f.write_str("it ended with a segmentation fault"),
            Self::Signal(libc::SIGABRT) => f.write_str("it aborted"),
            Self::Signal(signal) => write!(f, "it was ended by signal {signal}"),
            Self::TimedOut => f.write_str("it ran past its time limit"),
        }
    }
}
