//! What was found, and then how.

use maud::{Markup, html};
use passmap_map::findings::{Finding, NEGLIGIBLE, Part, Topic, findings};
use passmap_map::model::{Map, Pass};

use super::index::{Index, pair_route};
use super::stage::Stage;
use super::{Figures, audit, pass, steps};
use crate::chart::{Chart, Speedup};
use crate::html::{self, prose};
use crate::legend;
use crate::site::program_link;
use crate::text::{count, grouped};

pub fn page(index: &Index<'_>, figures: &mut Figures) -> Markup {
    let map = index.map;
    html! {
        h1 { "Pass map" }
        p.lead { (prose(&subject(map))) }
        (html::figures(&totals(map)))
        @for pipeline in &map.steps.pipelines { (steps::leads(map, pipeline, None)) }
        @if map.provenance.stages.interact { (legend::edit()) }
        div.findings {
            @for topic in findings(map).chunk_by(|a, b| a.topic == b.topic) { (card(index, topic)) }
        }
        @for stage in Stage::ALL { (stage.notice(map)) }
        @let charts = worth_charts(map);
        @if !charts.is_empty() {
            h2 { "What each pass is worth" }
            p.muted { "Geometric means over the programs. Passes that move them by under 0.1% are left out." }
            @for chart in &charts { (figures.show(chart)) }
        }
        @let analyses = Vec::from_iter(map.passes.iter().filter(|pass| pass.analysis));
        @if charts.is_empty() && !map.dependencies.is_empty() {
            h2 { "The most required analyses" }
            (pass::analyses::table(index, &analyses, 12))
        }
        @if !map.fallbacks.is_empty() {
            h2 { "Slower or less exact paths that were taken" }
            ul { @for fallback in &map.fallbacks { li { (prose(fallback)) } } }
        }
        @if !map.notes.is_empty() {
            h2 { "What this map lacks" }
            ul { @for note in &map.notes { li { (prose(note)) } } }
        }
        h2 { "The experiment" }
        (html::facts(&experiment(map)))
    }
}

fn subject(map: &Map) -> String {
    let provenance = &map.provenance;
    let Some(toolchain) = &provenance.toolchain else {
        return "What each pass declares in its source: the analyses that it requires and preserves."
            .to_owned();
    };
    let studied = count(map.passes.iter().filter(|pass| pass.pipeline.is_some()).count() as u64, "pass");
    let origin = if provenance.passes.is_none() { format!(" of `{}`", origin(map)) } else { String::new() };
    let programs = count(map.programs.len() as u64, "program");
    let counted = match &provenance.counter {
        Some(counter) if provenance.stages.measure => format!(", with instructions counted by {counter}"),
        _ => String::new(),
    };
    format!("{studied}{origin} from LLVM {}, run on {programs}{counted}.", toolchain.version)
}

fn totals(map: &Map) -> Vec<(String, &'static str)> {
    let passes = |chosen: fn(&Pass) -> bool| map.passes.iter().filter(|pass| chosen(pass)).count() as u64;
    let totals = [
        (passes(|pass| !pass.analysis), "transformations"),
        (passes(|pass| pass.analysis), "analyses"),
        (map.dependencies.len() as u64, "dependencies"),
        (map.interactions.len() as u64, "interactions"),
        (map.programs.iter().map(|program| program.functions).fold(0, u64::saturating_add), "functions"),
        (map.programs.iter().map(|program| program.size).fold(0, u64::saturating_add), "IR instructions"),
    ];
    totals.into_iter().filter(|&(total, _)| total > 0).map(|(total, name)| (grouped(total), name)).collect()
}

fn card(index: &Index<'_>, findings: &[Finding]) -> Markup {
    let topic = findings[0].topic;
    let (route, more) = match topic {
        Topic::Failures => ("failures", "all failures"),
        Topic::Enablers => ("map/enables", "map"),
        Topic::Blockers => ("map/blocks", "map"),
        Topic::Order => ("matrix/order_matters", "matrix"),
        Topic::Worth | Topic::LeastWorth => ("passes", "all passes"),
        Topic::Slowdowns => ("programs", "programs"),
        Topic::Audit => ("audit", "audit"),
        Topic::Analyses => ("map/requires", "map"),
    };
    html! {
        section.card.alarm[topic == Topic::Failures] {
            header { h2 { (topic.title()) } a href={ "#/" (route) } { (more) " →" } }
            ul { @for finding in findings { li { (sentence(index, finding)) } } }
        }
    }
}

fn sentence(index: &Index<'_>, finding: &Finding) -> Markup {
    html! {
        @for part in &finding.parts {
            @match part {
                Part::Text(text) => (text),
                Part::Pass { id, .. } => (index.link(id)),
                Part::Program(name) => code { (program_link::link(index.map, name)) },
            }
        }
        @if let Some((relation, from, to)) = &finding.edge {
            " " a.aside href=(pair_route(relation.name(), from, to)) { "witness" }
        }
        @for part in finding.parts.iter().filter(|_| finding.topic == Topic::Audit) {
            @if let Part::Pass { id, .. } = part { (audit::witness_link(index.map, id)) }
        }
    }
}

fn worth_charts(map: &Map) -> Vec<Chart> {
    let chart = |name: &str, title, caption, figure: fn(&Pass) -> Option<f64>| {
        let row =
            |pass: &Pass| Some(Speedup { program: pass.name.clone(), ratio: figure(pass)?, spread: None });
        let rows: Vec<_> =
            map.passes.iter().filter_map(row).filter(|row| (row.ratio - 1.0).abs() > NEGLIGIBLE).collect();
        (!rows.is_empty()).then(|| Chart::ratios(title, caption, &rows).named(name.to_owned()))
    };
    let charts = [
        chart("worth-in-o3", "Each pass in -O3", "executed instructions, -O3 without it over -O3", |p| {
            p.ablation
        }),
        chart("worth-alone", "Each pass alone", "executed instructions, without it over with it", |p| {
            p.speedup
        }),
    ];
    charts.into_iter().flatten().collect()
}

/// The pipelines whose passes are studied where no list names others.
fn origin(map: &Map) -> String {
    let names = Vec::from_iter(map.steps.pipelines.iter().map(|pipeline| &*pipeline.name));
    if names.is_empty() { "default<O3>".to_owned() } else { names.join(", ") }
}

fn experiment(map: &Map) -> Vec<(&'static str, String)> {
    let provenance = &map.provenance;
    let toolchain = provenance.toolchain.as_ref();
    let if_run = |default: &str| toolchain.map(|_| default.to_owned());
    let joined = |items: &[String]| (!items.is_empty()).then(|| items.join("\n"));
    let plugins: Vec<_> =
        provenance.plugins.iter().map(|file| format!("{} ({})", file.path, file.digest)).collect();
    let facts = [
        ("LLVM", toolchain.map(|toolchain| format!("{}, {}", toolchain.version, toolchain.opt))),
        ("Build", toolchain.map(|toolchain| toolchain.build.clone())),
        ("Plugins", joined(&plugins)),
        ("Flags of opt", joined(&provenance.opt_flags)),
        ("Passes", provenance.passes.clone().or_else(|| if_run(&format!("those of {}", origin(map))))),
        ("Base pipeline", toolchain.map(|_| provenance.base.clone())),
        ("Inputs", joined(&provenance.inputs).or_else(|| if_run("the built-in corpus"))),
        ("optnone", provenance.strip_optnone.then(|| "stripped".to_owned())),
        ("Sources", joined(&provenance.sources)),
        ("Counter", provenance.counter.clone()),
        ("Shard", provenance.shard.clone()),
        ("passmap", Some(provenance.passmap_version.clone())),
    ];
    facts
        .into_iter()
        .filter_map(|(name, value)| Some((name, value.filter(|value| !value.is_empty())?)))
        .collect()
}
