//! A pipeline whose steps were studied: each in its place, with its time against its worth.

mod arcs;
pub mod step;

use maud::{Markup, html};
use passmap_map::StudiedStep;
use passmap_map::model::Map;
use passmap_map::steps::{Position, StepLink, StudiedPipeline};

use super::index::Index;
use crate::html::{self, prose};
use crate::text::{count, grouped, link_segment, ratio};

/// A line of the picture.
enum Row<'a> {
    Adaptor { name: &'a str, depth: usize },
    Step(&'a StudiedStep<'a>),
}

/// What the longest bars stand for.
struct Scale {
    time_share: f64,
    needed: u64,
}

pub fn view(index: &Index<'_>, pipeline: &StudiedPipeline) -> Markup {
    let steps = index.map.steps_of(pipeline);
    let rows = rows(&steps);
    let scale = Scale {
        time_share: steps.iter().filter_map(|step| step.time_share).fold(0.0, f64::max),
        needed: steps.iter().map(|step| step.worth.needed).max().unwrap_or(0),
    };
    let lines = Vec::from_iter((0..rows.len()).filter(|&line| matches!(rows[line], Row::Step(_))));
    html! {
        p.lead { (summary(&steps)) }
        (leads(index.map, pipeline, Some(3)))
        div.studied {
            (key(pipeline))
            div.pipeline {
                div.step.heading {
                    span { "#" } span { "step" } span { span.wordy { "compile\u{a0}" } "time" } span { span.wordy { "functions that " } "need it" }
                    span title="Executed instructions without the step, over those with it" { "ablation" }
                }
                div.rows {
                    (arcs::picture(pipeline, &steps, &lines, rows.len()))
                    @for row in &rows { (line(pipeline, row, &scale)) }
                }
            }
        }
    }
}

/// What someone could act on: the `first` few things, or else all with their commands.
pub fn leads(map: &Map, pipeline: &StudiedPipeline, first: Option<usize>) -> Markup {
    let leads = map.leads(pipeline);
    html! {
        @if !leads.is_empty() {
            section.card.leads {
                header {
                    h2 { "Worth trying in " (pipeline.name) }
                    @if first.is_some() { a href="#/overview" { "all, with commands →" } } @else { span.aside { "from the map's folder" } }
                }
                ul { @for lead in leads.iter().take(first.unwrap_or(leads.len())) { li {
                    (prose(&lead.text)) " "
                    @match lead.link {
                        Some(link) => a.aside href=(edge_route(pipeline, link)) { "witness" },
                        None => a.aside href=(step_route(pipeline, lead.step)) { "step" },
                    }
                    @if first.is_none() { (html::commands(&[&lead.command])) }
                } } }
            }
        }
    }
}

fn step_route(pipeline: &StudiedPipeline, step: Position) -> String {
    format!("#/step/{}/{step}", link_segment(&pipeline.name))
}

fn edge_route(pipeline: &StudiedPipeline, link: StepLink) -> String {
    format!("{}/{}/{}", step_route(pipeline, link.from), link.relation.name(), link.to)
}

fn rows<'a>(steps: &'a [StudiedStep<'a>]) -> Vec<Row<'a>> {
    let (mut rows, mut open) = (Vec::new(), &[][..]);
    for step in steps {
        let adaptors = &step.listed.adaptors[..];
        let shared = adaptors.iter().zip(open).take_while(|(a, b)| a == b).count();
        rows.extend((shared..adaptors.len()).map(|depth| Row::Adaptor { name: &adaptors[depth], depth }));
        rows.push(Row::Step(step));
        open = adaptors;
    }
    rows
}

fn summary(steps: &[StudiedStep]) -> String {
    let needless = || steps.iter().filter(|step| step.worth.needed == 0 && step.worth.failed == 0);
    let busy = needless().filter(|step| step.worth.is_active).count();
    let time = match needless().filter_map(|step| step.time_share).reduce(|a, b| a + b) {
        Some(share) => format!(" They take {:.0}% of the time.", share * 100.0),
        None => String::new(),
    };
    format!(
        "{} of its {} can each be skipped with no function ending differently, though {busy} of them change code.{time}",
        needless().count(),
        count(steps.len() as u64, "step"),
    )
}

fn key(pipeline: &StudiedPipeline) -> Markup {
    html! {
        @if pipeline.steps.iter().any(|step| step.followed.is_some()) {
            div.key {
                (arcs::switches())
                span { i.helps {} "better with it " i.harms {} "better without " i.other {} "a trade, or only different" }
            }
        }
    }
}

fn line(pipeline: &StudiedPipeline, row: &Row, scale: &Scale) -> Markup {
    let step = match *row {
        Row::Adaptor { name, depth } => {
            return html! { div.step style={ "--depth:" (depth) } { span {} span.muted { code { (name) } } } };
        }
        Row::Step(step) => step,
    };
    let (worth, followed) = (step.worth, step.worth.followed.unwrap_or_default());
    let other = worth.needed.saturating_sub(followed.helps).saturating_sub(followed.harms);
    // A few steps are needed a hundred times as often as most, so lengths go by the root.
    let length = (worth.needed as f64 / scale.needed.max(1) as f64).sqrt();
    html! {
        div.step.idle[worth.needed == 0] style={ "--depth:" (step.listed.adaptors.len()) }
            data-pass=(step.listed.pass) data-step=(step.position) {
            span { (step.position) }
            span title=(step.listed.text) {
                a.pass href=(step_route(pipeline, step.position)) { (step.name()) }
                code.muted { (step.listed.text.strip_prefix(step.name()).unwrap_or_default()) }
            }
            @match step.time_share {
                Some(share) => span.time style=(percent(share / scale.time_share)) { (format!("{:.1}%", share * 100.0)) },
                None => span {},
            }
            span.worth title=(step::outcome(step)) {
                @if worth.needed > 0 {
                    span.stack style=(percent(length)) {
                        @for (class, functions) in [("helps", followed.helps), ("harms", followed.harms), ("other", other)] {
                            i class=(class) style={ "flex:" (functions) } {}
                        }
                    }
                    (grouped(worth.needed))
                } @else if worth.functions_changed > 0 {
                    small { "none of the " (grouped(worth.functions_changed)) " that it changes" }
                }
            }
            @match worth.ablation().filter(|_| worth.needed > 0) {
                Some(mean) => span.good[mean >= 1.0005].bad[mean < 0.9995] { (ratio(mean)) },
                None => span {},
            }
        }
    }
}

fn percent(share: f64) -> String {
    format!("--share:{:.0}%", share * 100.0)
}
