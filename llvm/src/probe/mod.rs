//! The probe: a C++ plugin, in `llvm/probe`, that runs passes for passmap inside the user's own `opt`.

mod compile;
mod headers;
mod pool;
pub(crate) mod protocol;
mod worker;

pub(crate) use pool::Pool;
pub(crate) use worker::{Host, Worker};

/// Why passes cannot run in the probe, and the cure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NoProbe {
    #[error("`--backend opt` was given")]
    NotWanted,
    #[error(
        "the headers of this LLVM were not found; install them (`apt install llvm-{major}-dev`), or build \
         `llvm-config` beside its `opt`"
    )]
    NoHeaders { major: u32 },
    #[error("there is no C++ compiler; install one (`apt install g++`), or name it in CXX")]
    NoCompiler,
    #[error("{compiler} could not compile the probe: {message}; name the compiler that built LLVM in CXX")]
    NotCompiled { compiler: String, message: String },
    #[error(
        "cannot keep the probe in {folder}: {cause}; name a folder that can be written in XDG_CACHE_HOME"
    )]
    NotKept { folder: String, cause: String },
    #[error(
        "`opt` does not run the probe: {0}; check --opt-flag, and that LLVM was built with LLVM_ENABLE_PLUGINS=ON"
    )]
    NotLoaded(String),
}
