//! The saved map as plain data: its model, its folder, what it shows, and the comparison of two maps.
//! Never runs an experiment or a query.

mod base;
pub mod check;
mod dependents;
pub mod findings;
mod folder;
mod leads;
mod location;
pub mod model;
pub mod pair;
mod relation;
pub mod repairs;
pub mod steps;
mod studied;

pub use folder::{FolderError, MapFolder};
pub use leads::Lead;
pub use location::{Location, Rewrite};
pub use studied::StudiedStep;
