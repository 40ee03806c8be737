//! What version 0.1.0 made public, at its old paths.

pub use passmap_programs::{
    BadModule, Compiled, Error, FrontEnd, Goal, Module, Program, find_programs, write_corpus,
};
