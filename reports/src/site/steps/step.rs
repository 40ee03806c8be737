//! The views of one step, and of one edge between two.

use std::cmp::Reverse;

use maud::{Markup, html};
use passmap_map::StudiedStep;
use passmap_map::steps::{Function, StepEdge, StepRelation, StudiedPipeline};

use super::{edge_route, step_route};
use crate::html::{self, deferred};
use crate::site::index::Index;
use crate::site::program_link;
use crate::text::{count, grouped, link_segment, ratio};

const MOST_PROGRAMS: usize = 30;
const MOST_FUNCTIONS: usize = 8;

/// A heading, its relation, and whether the step is at the edge's start.
const ROLES: [(&str, StepRelation, bool); 8] = [
    ("Is fed by", StepRelation::Feeds, false),
    ("Feeds", StepRelation::Feeds, true),
    ("Is starved by", StepRelation::Starves, false),
    ("Starves", StepRelation::Starves, true),
    ("Is covered by", StepRelation::Covers, false),
    ("Covers", StepRelation::Covers, true),
    ("Runs too early for the work of", StepRelation::LeavesWorkFor, false),
    ("Leaves work for", StepRelation::LeavesWorkFor, true),
];

pub fn views(index: &Index<'_>, pipeline: &StudiedPipeline) -> Markup {
    let steps = index.map.steps_of(pipeline);
    html! {
        @for step in &steps {
            (deferred(&format!("step/{}/{}", pipeline.name, step.position), &step.to_string(), page(index, pipeline, &steps, step)))
        }
        @for edge in &pipeline.edges {
            @if let (Some(from), Some(to)) = (steps.get(edge.link.from.index()), steps.get(edge.link.to.index())) {
                @let name = format!("step/{}/{}/{}/{}", pipeline.name, from.position, edge.link.relation.name(), to.position);
                @let title = format!("{from} {} {to}", edge.link.relation.verb());
                (deferred(&name, &title, edge_page(pipeline, edge, [from, to])))
            }
        }
    }
}

pub(super) fn sentence(pipeline: &StudiedPipeline, steps: &[StudiedStep], edge: &StepEdge) -> String {
    let [from, to] =
        [edge.link.from, edge.link.to].map(|end| steps.get(end.index()).map(ToString::to_string));
    format!(
        "{} {} {} in {}",
        from.unwrap_or_default(),
        edge.link.relation.verb(),
        to.unwrap_or_default(),
        extent(pipeline, edge)
    )
}

/// What skipping it does, as a sentence.
pub(super) fn outcome(step: &StudiedStep) -> String {
    let worth = step.worth;
    let changes = format!("It changes {}", count(worth.functions_changed, "function"));
    let verdicts = match worth.followed {
        Some(it) => format!(
            ": {} better with it, {} better without it, and {}",
            it.helps,
            it.harms,
            count(it.trades, "trade")
        ),
        None => String::new(),
    };
    let failures = match worth.failed {
        0 => String::new(),
        modules => format!(" On {}, the pipeline fails without it.", count(modules, "module")),
    };
    match worth.needed {
        0 => format!("{changes}, and none ends differently without it.{failures}"),
        1 => format!("{changes}, and 1 ends differently without it{verdicts}.{failures}"),
        needed => {
            format!("{changes}, and {} end differently without it{verdicts}.{failures}", grouped(needed))
        }
    }
}

fn extent(pipeline: &StudiedPipeline, edge: &StepEdge) -> String {
    let chances = count(pipeline.chances_of(edge), "function");
    format!("{} of {chances}, in {}", grouped(edge.functions), count(edge.programs, "program"))
}

fn link(pipeline: &StudiedPipeline, step: &StudiedStep) -> Markup {
    html! { a.pass href=(step_route(pipeline, step.position)) { (step.name()) } " at " (step.position) }
}

fn page(index: &Index<'_>, pipeline: &StudiedPipeline, steps: &[StudiedStep], step: &StudiedStep) -> Markup {
    let worth = step.worth;
    let figures = [
        (Some(grouped(worth.needed)), "functions need it"),
        (step.time_share.map(|share| format!("{:.1}%", share * 100.0)), "of the compile time"),
        (worth.ablation().map(ratio), "instructions executed without it"),
        (worth.text_ablation().map(ratio), "machine code without it"),
    ];
    html! {
        h1 { (index.link(&step.listed.pass)) " at " (step.position) " of " a href={ "#/pipeline/" (link_segment(&pipeline.name)) } { (pipeline.name) } }
        p.muted { code { (step.alias) } ": " code { @for adaptor in &step.listed.adaptors { (adaptor) " › " } (step.listed.text) } }
        p.lead { (outcome(step)) @if worth.followed.is_some_and(|it| it.is_required) { " LLVM never skips it." } }
        (html::figures(&Vec::from_iter(figures.into_iter().filter_map(|(value, name)| Some((value?, name))))))
        div.columns.step-cards {
            @for role in ROLES { (partners(pipeline, steps, step, role)) }
            (functions(index, "Ends better with it", |it| it.helped_by.get(&pipeline.name).is_some_and(|by| by.contains(&step.position))))
            (functions(index, "Ends better without it", |it| it.harmed_by.get(&pipeline.name).is_some_and(|by| by.contains(&step.position))))
        }
        (programs(index, step))
        h2 { "Try the pipeline without it " small { "from the map's folder" } }
        (html::commands(&[index.map.command_to_try(pipeline, &format!("skip:{}", step.position))]))
    }
}

fn partners(
    pipeline: &StudiedPipeline,
    steps: &[StudiedStep],
    step: &StudiedStep,
    (heading, relation, is_start): (&str, StepRelation, bool),
) -> Markup {
    let other_end = |edge: &StepEdge| {
        let (own, other) =
            if is_start { (edge.link.from, edge.link.to) } else { (edge.link.to, edge.link.from) };
        steps.get(other.index()).filter(|_| own == step.position && edge.link.relation == relation)
    };
    let mut edges = Vec::from_iter(pipeline.edges.iter().filter_map(|edge| Some((edge, other_end(edge)?))));
    edges.sort_by_key(|(edge, _)| Reverse(edge.strength()));
    html! {
        @if !edges.is_empty() {
            section.card {
                header { h3 { (heading) } }
                ul { @for (edge, other) in edges { li {
                    (link(pipeline, other)) ": " (count(edge.functions, "function"))
                    @if edge.witness.is_some() { " " a.aside href=(edge_route(pipeline, edge.link)) { "witness" } }
                } } }
            }
        }
    }
}

/// Those that executed most, or else the smallest.
fn functions(index: &Index<'_>, heading: &str, is_chosen: impl Fn(&Function) -> bool) -> Markup {
    let mut chosen = Vec::from_iter(index.map.steps.functions.iter().filter(|function| is_chosen(function)));
    chosen.sort_by_key(|it| (Reverse(it.optimized.and_then(|end| end.instructions)), it.features.size));
    html! {
        @if !chosen.is_empty() {
            section.card {
                header { h3 { (heading) } }
                ul {
                    @for function in chosen.iter().take(MOST_FUNCTIONS) {
                        li { code { (passmap_ir::demangled(&function.name)) } span.muted { " in " (function.module) } }
                    }
                    @if chosen.len() > MOST_FUNCTIONS { li.muted { "and " (chosen.len() - MOST_FUNCTIONS) " more" } }
                }
            }
        }
    }
}

fn programs(index: &Index<'_>, step: &StudiedStep) -> Markup {
    let mut programs = Vec::from_iter(&step.worth.programs);
    let effect = |ablation: Option<f64>| ablation.map_or(0.0, |it| it.ln().abs());
    programs.sort_by(|(_, a), (_, b)| {
        effect(b.ablation).total_cmp(&effect(a.ablation)).then(b.needed.cmp(&a.needed))
    });
    let rows = html! {
        @for (program, effect) in programs.iter().take(MOST_PROGRAMS) {
            tr {
                td { code { (program_link::link(index.map, program)) } }
                td.number { (grouped(effect.needed)) }
                @for figure in [effect.ablation, effect.text_ablation] { td.number { (figure.map(ratio).unwrap_or_default()) } }
            }
        }
    };
    html! {
        @if !programs.is_empty() {
            h2 { "Programs that need it " small { (programs.len()) @if programs.len() > MOST_PROGRAMS { ", the first " (MOST_PROGRAMS) " shown" } } }
            (html::table(&["program", "#functions", "#ablation", "#machine code without it"], rows))
        }
    }
}

fn edge_page(pipeline: &StudiedPipeline, edge: &StepEdge, [from, to]: [&StudiedStep; 2]) -> Markup {
    let relation = edge.link.relation;
    html! {
        h1 { (link(pipeline, from)) " " (relation.verb()) " " (link(pipeline, to)) }
        p.lead {
            "In " (extent(pipeline, edge)) "."
            @if relation == StepRelation::Feeds { " For " (grouped(edge.lasting)) " of those functions, the end differs too." }
        }
        p.muted { "a " (relation.verb()) " b: " (relation.definition()) "." }
        @match &edge.witness {
            Some(id) => div data-witness=(id) {},
            None => p.notice { "No module that stands alone showed this edge again." },
        }
    }
}
