//! Turns inputs into programs, and builds, runs and counts them. Never diffs or draws.
//!
//! [`find_programs`] reads what the user named, and a [`FrontEnd`] makes untouched bitcode of it. A
//! [`Meter`] sets up a [`Bench`] for each program, which holds every optimised build against the
//! unoptimised one before it gives a count. [`worth`] does that for each pass.

mod behaviour;
mod bench;
mod codegen;
mod cost;
mod counter;
mod error;
mod front;
mod inputs;
mod launcher;
mod linker;
mod meter;
mod problem;
mod program;
mod statistics;
mod target;
mod tools;
mod worth;

pub use bench::Bench;
pub use codegen::CodeGen;
pub use cost::{Cost, Count, WallTime};
pub use counter::CounterKind;
pub use error::Error;
pub use front::{BadModule, Compiled, FrontEnd, Goal};
pub use inputs::{find_programs, write_corpus};
pub use meter::{Meter, MeterSettings, Spent};
pub use problem::{NotMeasured, Problem, ProblemKind};
pub use program::{Module, Program};
pub use statistics::{Extreme, Summary, geometric_mean};
pub use worth::{Costs, PassWorth, ProgramWorth, worth};
