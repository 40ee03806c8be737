//! A stand-alone page for each command whose result is not a map.

mod check;
mod comparison;

pub use check::check_page;
pub use comparison::{comparison_curve, comparison_page};
