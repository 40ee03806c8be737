//! The edges between steps, as arcs beside their rows.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use maud::{Markup, html};
use passmap_map::StudiedStep;
use passmap_map::steps::{StepRelation, StudiedPipeline};

use super::{edge_route, step};

/// In pixels, as `pipeline.css` has them.
const ROW: f64 = 22.0;
const WIDTH: f64 = 130.0;

/// Arcs of each kind that always show, and those of each kind that show for the step under the pointer.
const STRONGEST: usize = 10;
const PER_STEP: usize = 4;

const DRAWN: [StepRelation; 3] = [StepRelation::Feeds, StepRelation::Starves, StepRelation::Covers];

pub fn switches() -> Markup {
    html! {
        @for relation in DRAWN {
            label class=(relation.name()) title=(relation.definition()) {
                input type="checkbox" checked value=(relation.name());
                svg width="22" height="8" aria-hidden="true" { path d="M0 4H22" {} }
                (relation.name())
            }
        }
    }
}

/// `lines` has the row of each step, among so many `rows`.
pub fn picture(pipeline: &StudiedPipeline, steps: &[StudiedStep], lines: &[usize], rows: usize) -> Markup {
    let (mut arcs, most) = (Vec::new(), pipeline.edges.iter().map(|edge| edge.functions).max().unwrap_or(1));
    for relation in DRAWN {
        let mut edges = Vec::from_iter(pipeline.edges.iter().filter(|edge| edge.link.relation == relation));
        edges.sort_by_key(|edge| Reverse(edge.strength()));
        let mut degrees = BTreeMap::new();
        for (rank, edge) in edges.into_iter().enumerate() {
            let places = [edge.link.from, edge.link.to]
                .map(|end| *degrees.entry(end).and_modify(|it| *it += 1).or_insert(0));
            let ends = lines.get(edge.link.from.index()).zip(lines.get(edge.link.to.index()));
            let Some((&from, &to)) =
                ends.filter(|_| rank < STRONGEST || places.iter().any(|&it| it < PER_STEP))
            else {
                continue;
            };
            let width = 1.0 + 2.5 * (edge.functions as f64 / most.max(1) as f64).sqrt();
            arcs.push(html! {
                a class={ (relation.name()) @if rank >= STRONGEST { " weak" } } href=(edge_route(pipeline, edge.link))
                    data-ends={ (edge.link.from) " " (edge.link.to) } tabindex="-1" {
                    title { (step::sentence(pipeline, steps, edge)) }
                    path d=(curve(from, to)) stroke-width=(format!("{width:.1}")) {}
                    path.head d=(format!("M{WIDTH} {}l-7 -4v8z", middle(to))) {}
                }
            });
        }
    }
    html! { svg.arcs width=(WIDTH) height=(rows as f64 * ROW) aria-hidden="true" { @for arc in arcs.iter().rev() { (arc) } } }
}

fn middle(row: usize) -> f64 {
    (row as f64 + 0.5) * ROW
}

/// The longer it is, the further out it swings.
fn curve(from: usize, to: usize) -> String {
    let swing = WIDTH - 1.3 * (WIDTH - 8.0) * (from.abs_diff(to).max(1) as f64 / 110.0).min(1.0).powf(0.4);
    let (from, to) = (middle(from), middle(to));
    format!("M{WIDTH} {from}C{swing:.0} {from} {swing:.0} {to} {} {to}", WIDTH - 6.0)
}
