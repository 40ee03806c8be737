//! What can go wrong before any pass has run.

use std::io;
use std::path::PathBuf;

use passmap_support::files::FileError;

/// An error that ends a command. A pass that fails is a [`crate::Fault`] instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(
        "no LLVM was found: install version 14 or later (`apt install llvm-19 clang-19`, `brew install \
         llvm`), or name an install or a build tree with --llvm PATH"
    )]
    NoToolchain,
    #[error("LLVM {request} was not found ({found}); install it, or name its folder with --llvm PATH")]
    NoSuchVersion { request: String, found: String },
    #[error("--llvm {}: {reason}; give a version such as 19, or an install or a build tree with bin/opt", path.display())]
    BadToolchain { path: PathBuf, reason: String },
    #[error("LLVM {version} has no `{tool}` beside {}; install it (`apt install {package}`)", opt.display())]
    MissingTool { tool: String, version: String, opt: PathBuf, package: String },
    #[error("`{command}` failed: {message}\ncheck --llvm, --plugin and --opt-flag")]
    OptFailed { command: String, message: String },
    #[error(
        "bad pipeline `{text}`: {reason} at character {column}; a pipeline looks like `sroa,loop(indvars),gvn<no-pre>`"
    )]
    Syntax { text: String, column: usize, reason: &'static str },
    #[error("LLVM {version} has no pass named `{name}`; {hint}")]
    UnknownPass { name: String, version: String, hint: String },
    #[error("cannot use `{text}`: {reason}")]
    BadPass { text: String, reason: String },
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error(
        "LLVM {version} has no `{level}` pipeline; use O2 on IR that Clang made with -{level}, which marks each function \
         to be kept small, or choose LLVM 22 or earlier with --llvm"
    )]
    NoSizeLevel { level: &'static str, version: String },
}

impl Error {
    pub(crate) fn io(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.into(), cause }
    }
}

impl From<FileError> for Error {
    fn from(FileError { action, path, cause, .. }: FileError) -> Self {
        Self::Io { action, path, cause }
    }
}
