//! A stand-alone page for each command whose result is not a map.

mod check;
mod comparison;
mod trace;
mod tune;

pub use check::check_page;
pub use comparison::{comparison_curve, comparison_page};
pub use trace::{contrast_page, trace_page};
pub use tune::tune_page;
