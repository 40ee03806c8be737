//! What to study: reads the user's files, builds and manifests, and compiles them to IR that no pass has
//! touched. Never runs a pass or a program.
//!
//! [`find_programs`] reads each kind of build into a [`Project`], and gives its [`Program`]s. A [`FrontEnd`]
//! compiles their modules.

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
mod triple;

pub use builds::find_programs;
pub use corpus::write_corpus;
pub use error::Error;
pub use front::{BadModule, Compiled, FrontEnd, Goal};
pub use module::Module;
pub use program::Program;
pub use project::{Project, Target, TargetId, Test};
pub use run::{Content, Link, Run};
