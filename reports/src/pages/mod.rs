//! A stand-alone page for each command whose result is not a map.

mod check;

pub use check::check_page;
