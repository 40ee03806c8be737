//! What a change to LLVM, a plugin, a flag or a pipeline did to one module, and at which step.
//!
//! Each side runs once, and keeps a journal of the forms that its functions take. The journals tell where a function first
//! goes another way, and which functions only follow another (`causes`). Those functions are printed as they
//! were at that step, which takes a second, shorter run of the baseline, and the difference there is the change itself (`firing`). All else is its consequence.

mod arm;
mod bisect;
mod causes;
mod firing;
mod reduce;
mod wording;

pub use arm::Arm;
pub use bisect::Culprit;
pub(crate) use bisect::{bisect, of_crash};
pub use firing::Example;
pub(crate) use firing::{End, Firing, Runs, diff_outputs, forms, identity};
pub use reduce::{Aim, LitTest, reduce};
