//! What to study: reads the user's files, builds and manifests, and compiles them to IR that no pass has
//! touched. Never runs a program, nor a pass but those that come before linking.
//!
//! [`find_programs`] reads each kind of build into a [`Project`], and gives its [`Program`]s. A [`FrontEnd`]
//! compiles their modules. An [`Import`] describes a user's own build as a manifest.

mod builds;
mod corpus;
mod error;
mod flags;
mod front;
mod language;
mod module;
mod program;
mod project;
mod run;
mod sample;
mod selection;
mod triple;

pub use builds::{Import, LeftOut, find_programs, find_selected, wanted_llvm};
pub use corpus::write_corpus;
pub use error::Error;
pub use front::{BadModule, Compiled, FrontEnd, Goal};
pub use module::Module;
pub use program::Program;
pub use project::{Project, Target, TargetId, Test};
pub use run::{Content, Link, Run, Verify};
pub use selection::Selection;
