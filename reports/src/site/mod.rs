//! The report of a map: one page that holds every view.
//!
//! Views of text, tables and charts are written here as HTML, which the browser parses only when
//! one is shown. The map, the matrix and the pairs would be too large that way: they travel
//! as JSON, laid out and worded here, and the page's script only turns them into elements.

mod audit;
mod cluster;
mod data;
mod failures;
mod fold;
mod index;
mod matrix;
mod overview;
mod pass;
mod pipeline;
mod program;
mod program_link;
mod relation;
mod repairs;
mod scene;
mod stage;
mod steps;
mod witness;

use std::collections::BTreeSet;

use maud::{Markup, html};
use passmap_map::model::Map;
use passmap_map::repairs::Repairs;

use crate::chart::Chart;
use crate::html::{self, deferred};
use crate::{diagram, legend};
use index::Index;
use witness::Witnesses;

/// The folder of a report that holds its charts.
pub const CHART_FOLDER: &str = "charts";

/// One file of a report.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// Relative to the report's folder, with `/` between its parts.
    pub path: String,
    pub content: String,
}

/// The files of a map's report: `index.html`, which needs none of the others, and then each of its
/// charts as `charts/NAME.svg`.
pub fn report(map: &Map) -> Vec<File> {
    report_with_repairs(map, &Repairs::default())
}

/// As [`report`], with a view of what `why`, `place` and `advise` found.
pub fn report_with_repairs(map: &Map, repairs: &Repairs) -> Vec<File> {
    let repairs = repairs::page(repairs);
    let index = Index::new(map);
    let mut figures = Figures::default();
    let body = html! {
        main tabindex="-1" data-home=(views(map)[0].0) { noscript { p.notice { "This report needs JavaScript; it uses no network." } } }
        (deferred("overview", "Overview", overview::page(&index, &mut figures)))
        (deferred("passes", "Passes", pass::list(&index)))
        @for pass in &map.passes {
            (deferred(&format!("pass/{}", pass.id), &pass.name, pass::page(&index, pass, &mut figures)))
        }
        (deferred("pipeline", "Pipeline", pipeline::page(&index, pipeline::usual(map))))
        @for pipeline in &map.pipelines {
            (deferred(&format!("pipeline/{}", pipeline.name), &pipeline.name, pipeline::page(&index, Some(pipeline))))
        }
        @for pipeline in &map.steps.pipelines { (steps::step::views(&index, pipeline)) }
        (deferred("programs", "Programs", program::list(&index, &mut figures)))
        @for program in program_link::with_pages(map) {
            (deferred(&format!("program/{}", program.name), &program.name, program::page(&index, program)))
        }
        (deferred("audit", "Audit", audit::page(&index)))
        @for pass in BTreeSet::from_iter(map.audit_witnesses.iter().map(|found| &*found.pass)) {
            (deferred(&format!("audit/{pass}"), &format!("Audit of {}", index.name(pass)), audit::witness_page(&index, pass)))
        }
        (deferred("failures", "Failures", failures::page(&index)))
        @if let Some(page) = &repairs { (deferred("repairs", "Repairs", page.clone())) }
        (deferred("legend/edit", "", legend::edit()))
        (deferred("legend/diff", "", legend::diff(true)))
        (data::blocks(&index, &mut figures))
    };
    let budget = SIZE_AIM.saturating_sub(body.0.len()).max(LEAST_FOR_WITNESSES);
    let body = html! { (body) (data::block("witnesses", &Witnesses::within(map, budget))) };
    let modules = [&html::SHARED_SCRIPT[..], &SCRIPT].concat();
    let page = html::page("Pass map", bar(map, repairs.is_some()), body, &STYLES, &modules);
    [File { path: "index.html".to_owned(), content: page }].into_iter().chain(figures.files).collect()
}

/// Whether a file's name is one that [`report`] could give a chart.
pub fn is_chart_name(name: &str) -> bool {
    name.ends_with(".svg")
        && ["speedup-", "ablation-", "worth-", "matrix-"].iter().any(|sort| name.starts_with(sort))
}

/// The bytes that the page may take and still be attached to a review. Witnesses get what the rest leaves.
const SIZE_AIM: usize = 23_000_000;
const LEAST_FOR_WITNESSES: usize = 4_000_000;

const STYLES: [&str; 5] = [
    diagram::STYLE,
    include_str!("../../assets/report.css"),
    include_str!("../../assets/pipeline.css"),
    include_str!("../../assets/steps.css"),
    include_str!("../../assets/explorer.css"),
];

const SCRIPT: [&str; 11] = [
    include_str!("../../assets/script/data.js"),
    include_str!("../../assets/script/search.js"),
    include_str!("../../assets/script/viewport.js"),
    include_str!("../../assets/script/map.js"),
    include_str!("../../assets/script/matrix-svg.js"),
    include_str!("../../assets/script/matrix.js"),
    include_str!("../../assets/script/witness.js"),
    include_str!("../../assets/script/arcs.js"),
    include_str!("../../assets/script/position.js"),
    include_str!("../../assets/script/pair.js"),
    include_str!("../../assets/script/router.js"),
];

/// Collects the charts that the views show, as files with distinct names.
#[derive(Default)]
struct Figures {
    names: BTreeSet<String>,
    files: Vec<File>,
}

impl Figures {
    fn show(&mut self, chart: &Chart) -> Markup {
        self.keep(chart.name(), chart.svg());
        html::figure(chart)
    }

    fn keep(&mut self, name: &str, svg: &str) {
        let mut name = name.to_owned();
        while !self.names.insert(name.clone()) {
            name.push('_');
        }
        self.files.push(File { path: format!("{CHART_FOLDER}/{name}.svg"), content: svg.to_owned() });
    }
}

/// The routes and the names of the bar. The report opens on the first.
fn views(map: &Map) -> [(&'static str, &'static str); 7] {
    let mut views = [
        ("overview", "Overview"),
        ("map", "Map"),
        ("matrix", "Matrix"),
        ("passes", "Passes"),
        ("pipeline", "Pipeline"),
        ("programs", "Programs"),
        ("audit", "Audit"),
    ];
    views.sort_by_key(|&(route, _)| route != "pipeline" || map.steps.pipelines.is_empty());
    views
}

fn bar(map: &Map, has_repairs: bool) -> Markup {
    html! {
        nav aria-label="Views" {
            @for (route, name) in views(map) { a href={ "#/" (route) } { (name) } }
            @if has_repairs { a href="#/repairs" { "Repairs" } }
            @if !map.failures.is_empty() { a href="#/failures" { "Failures " span.badge { (map.failures.len()) } } }
        }
    }
}
