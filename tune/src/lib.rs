//! Searches for pass pipelines that beat a standard one. Never draws.
//!
//! [`tune`] searches for each program within a budget, strips and verifies the winner, and then looks
//! across the programs for a portfolio, a Pareto front and rules. A [`Recipe`] saves the winners, with
//! the passes for single functions that no pipeline text can express, and replays them.

mod corpus;
mod error;
mod guide;
mod lab;
mod moves;
mod pareto;
mod program;
mod recipe;
mod result;
mod run;
mod search;
mod settings;
mod space;
mod step;

pub use error::Error;
pub use guide::{Link, LinkKind};
pub use lab::Tools;
pub use recipe::{ProgramRecipe, Recipe, Replayed};
pub use result::{
    Change, FrontPoint, Functions, Harm, Member, Portfolio, Rule, RuleSet, Rules, Skipped, Tuned, Tuning,
};
pub use run::tune;
pub use settings::{Budget, Objective, Settings, Strategy};
