//! Nodes and edges as a picture. The report's script draws the same geometry with the same styles.

mod columns;
pub(crate) mod geometry;
pub(crate) mod layout;
mod route;

use std::collections::BTreeSet;

use maud::{Markup, PreEscaped, html};

use crate::text;
use geometry::{Link, Rect, Size};

/// The colours of nodes and edges, which also apply in the report.
pub(crate) const STYLE: &str = include_str!("../../assets/diagram.css");

pub(crate) const FONT_SIZE: f64 = 12.0;
pub(crate) const LABEL_COLUMNS: usize = 36;

const MAX_NODES: usize = 200;
const MAX_EDGES: usize = 500;
const LEGEND_ROW: f64 = 18.0;
const EDGE_COLOURS: usize = 6;

#[derive(Clone, Debug)]
pub struct Node {
    pub label: String,
    pub kind: NodeKind,
}

/// Each kind has a colour and a shape of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeKind {
    Transformation,
    Analysis,
    /// A program, a pipeline, or whatever else a database holds.
    Other,
}

#[derive(Clone, Debug)]
pub struct Edge {
    /// Indices into the nodes.
    pub from: usize,
    pub to: usize,
    /// The edge's type. Each has a style of its own, and a line in the legend.
    pub label: String,
    /// Whether it gets an arrowhead.
    pub directed: bool,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{nodes} nodes and {edges} edges are too many to draw (at most {MAX_NODES} and {MAX_EDGES}); \
     narrow the query or add a LIMIT"
)]
pub struct GraphTooLarge {
    nodes: usize,
    edges: usize,
}

/// Draws a graph as a stand-alone SVG file. Edges whose ends are not among the nodes are left out.
pub fn draw_graph(nodes: &[Node], edges: &[Edge]) -> Result<String, GraphTooLarge> {
    if nodes.len() > MAX_NODES || edges.len() > MAX_EDGES {
        return Err(GraphTooLarge { nodes: nodes.len(), edges: edges.len() });
    }
    let edges: Vec<_> = edges.iter().filter(|edge| edge.from.max(edge.to) < nodes.len()).collect();
    let labels: Vec<_> = nodes.iter().map(|node| text::label(&node.label, LABEL_COLUMNS)).collect();
    let sizes: Vec<_> = labels.iter().map(|label| node_size(label)).collect();
    let links: Vec<_> = edges.iter().map(|e| Link { from: e.from, to: e.to, directed: e.directed }).collect();
    let layout = layout::layered(&sizes, &links);

    let types = Vec::from_iter(edges.iter().map(|edge| &*edge.label).collect::<BTreeSet<_>>());
    let style_of = |edge: &Edge| types.binary_search(&&*edge.label).unwrap_or(0);
    let legend: Vec<_> = types.iter().map(|name| text::label(name, LABEL_COLUMNS)).collect();
    let width =
        legend.iter().map(|name| text::width(name, FONT_SIZE) + 72.0).fold(layout.size.width, f64::max);
    let height = layout.size.height + legend.len() as f64 * LEGEND_ROW + 8.0;
    let svg = html! {
        svg.diagram xmlns="http://www.w3.org/2000/svg" role="img" width=(width) height=(height)
            viewBox={ "0 0 " (width) " " (height) } {
            style { (PreEscaped(STYLE)) }
            defs { @for style in 0..types.len().min(EDGE_COLOURS) { (arrowhead(style)) } }
            rect.paper width="100%" height="100%" {}
            @for (edge, path) in edges.iter().zip(&layout.paths) {
                (line(path, style_of(edge), edge.directed, &edge.label))
            }
            @for ((node, label), place) in nodes.iter().zip(&labels).zip(&layout.boxes) { (shape(node, label, place)) }
            @for (style, name) in legend.iter().enumerate() {
                @let y = layout.size.height + style as f64 * LEGEND_ROW;
                (line(&format!("M20 {y}h28"), style, false, name))
                text.start x="56" y=(y) { (name) }
            }
        }
    };
    Ok(svg.into_string() + "\n")
}

/// The box around a label of one line.
pub(crate) fn node_size(label: &str) -> Size {
    Size { width: text::width(label, FONT_SIZE) + 20.0, height: 24.0 }
}

fn arrowhead(style: usize) -> Markup {
    html! {
        marker id={ "arrow-" (style) } class={ "colour-" (style) } viewBox="0 0 8 8" refX="7" refY="4"
            markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse" orient="auto" { path d="M0 0L8 4L0 8z" {} }
    }
}

fn line(path: &str, style: usize, directed: bool, title: &str) -> Markup {
    let colour = style % EDGE_COLOURS;
    html! {
        path class={ "edge colour-" (colour) } d=(path) stroke-width="1.5"
            stroke-dasharray=[(style >= EDGE_COLOURS).then_some("5 3")]
            marker-end=[directed.then(|| format!("url(#arrow-{colour})"))] { title { (text::printable(title)) } }
    }
}

fn shape(node: &Node, label: &str, place: &Rect) -> Markup {
    let (class, radius) = match node.kind {
        NodeKind::Transformation => ("node", 3.0),
        NodeKind::Analysis => ("node analysis", (place.height / 2.0).min(16.0)),
        NodeKind::Other => ("node other", 0.0),
    };
    html! {
        g class=(class) {
            title { (text::printable(&node.label)) }
            rect x=(place.x) y=(place.y) width=(place.width) height=(place.height) rx=(radius) {}
            text x=(place.x + place.width / 2.0) y=(place.middle()) { (label) }
        }
    }
}
