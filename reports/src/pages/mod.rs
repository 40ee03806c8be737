//! A stand-alone page for each command whose result is not a map.

mod check;
mod comparison;
mod ranking;
mod review;
mod trace;
mod tune;
mod why;

pub use check::{check_page, check_page_with};
pub use comparison::{comparison_curve, comparison_page, review_page};
pub use ranking::ranking_article;
pub use review::{review_article, review_blocks};
pub use trace::{contrast_page, trace_page};
pub use tune::tune_page;
pub use why::{bug_report, diagnosis_article};
