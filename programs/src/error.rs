//! What can end a command. A module or a program that fails costs only its own results instead.

use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;

use passmap_support::files::FileError;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Llvm(#[from] passmap_llvm::Error),
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error(
        "{} is not LLVM IR, C or C++; give a .ll, .bc, .c or .cpp file, a folder of them, a \
         build folder of CMake, a compile_commands.json or a corpus.yaml",
        .0.display()
    )]
    UnknownInput(PathBuf),
    #[error("{} has no .ll, .bc, C or C++ file in it", .0.display())]
    NoModules(PathBuf),
    /// A mistake in a `corpus.yaml` or a `compile_commands.json`.
    #[error("{}{}: {reason}", path.display(), line.map(|line| format!(":{line}")).unwrap_or_default())]
    BadList { path: PathBuf, line: Option<usize>, reason: String },
    #[error("{first}{}", match others { 0 => String::new(), n => format!("\nnone of the other {n} modules can be used either") })]
    NoUsableModule { first: String, others: usize },
    /// A build cannot be read, or no program is chosen. The text names the cause and the cure.
    #[error("{0}")]
    CannotImport(String),
    /// The machine lacks a counter or a linker. `measure` shares this error, as version 0.1.0 had one for both.
    #[error("{0}")]
    CannotMeasure(String),
}

impl Error {
    pub(crate) fn build_failed(command: &[String], status: ExitStatus) -> Self {
        let command = shell_words::join(command);
        Self::CannotImport(format!(
            "`{command}` failed ({status}), so nothing was written; mend the build first"
        ))
    }

    pub(crate) fn io(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.into(), cause }
    }
}

impl From<FileError> for Error {
    fn from(error: FileError) -> Self {
        Self::Llvm(error.into())
    }
}
