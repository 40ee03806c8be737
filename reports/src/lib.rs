//! Results as HTML and SVG that open from disk, with no server and no network. Computes no results
//! of its own and writes no files.
//!
//! [`report`] draws a map. [`Document`] and [`Chart`] make other pages in the same look, and
//! [`draw_graph`] draws the nodes and edges of a query.

mod article;
mod chart;
mod diagram;
mod diff;
mod document;
mod html;
mod legend;
mod pages;
mod side_by_side;
mod site;
mod text;

pub use article::{Article, Block};
pub use chart::{Axes, Chart, Point, Series, Speedup};
pub use diagram::{Edge, GraphTooLarge, Node, NodeKind, draw_graph};
pub use document::{Cell, Document, Tone};
pub use pages::{
    bug_report, check_page, check_page_with, comparison_curve, comparison_page, contrast_page,
    diagnosis_article, ranking_article, review_article, review_blocks, review_page, trace_page, tune_page,
};
pub use side_by_side::{FileDiff, diff_page};
pub use site::{CHART_FOLDER, File, is_chart_name, report, report_with_repairs};
