//! The list of programs, and what each pass does to one.

use std::cmp::Reverse;

use maud::{Markup, html};
use passmap_map::model::{Cost, Map, Program};

use super::index::Index;
use super::program_link::link;
use super::stage::Stage;
use super::{Figures, failures};
use crate::chart::{Chart, Speedup};
use crate::document::ratio_cell;
use crate::text::{self, grouped};
use crate::{html, legend};

pub fn list(index: &Index<'_>, figures: &mut Figures) -> Markup {
    let map = index.map;
    let speedups: Vec<_> = map.programs.iter().filter_map(o3_speedup).collect();
    html! {
        h1 { "Programs" }
        @if map.programs.is_empty() { (Stage::Interact.notice(map)) } @else {
            p.muted { "Sizes are those after the base pipeline." }
            (table(map, !speedups.is_empty()))
            (Stage::Measure.notice(map))
        }
        @if !speedups.is_empty() {
            @let chart = Chart::speedup_curve("-O3 against the base pipeline", "executed instructions, base over -O3", &speedups);
            (figures.show(&chart.named("speedup-o3".to_owned())))
        }
    }
}

pub fn page(index: &Index<'_>, program: &Program) -> Markup {
    let moves = |ratio: Option<f64>| ratio.is_some_and(|ratio| ratio != 1.0);
    let mut effects = index.effects_on_program.get(&program.name).to_vec();
    effects.retain(|effect| effect.distance > Some(0) || moves(effect.speedup) || moves(effect.ablation));
    effects.sort_by_key(|effect| Reverse(effect.distance));
    let measured = program.base.is_some();
    let mut headings = vec!["pass", "#edits", "#functions changed", "#IR instructions"];
    headings.extend(["#speedup", "#ablation"].into_iter().filter(|_| measured));
    let pays_back = effects.iter().any(|effect| effect.payback.is_some());
    headings.extend(pays_back.then_some("#runs to pay back"));
    let rows = html! {
        @for effect in &effects {
            tr {
                td { (index.link(&effect.pass)) }
                (html::bar_cell(effect.distance, effects[0].distance.unwrap_or(0)))
                td.number { @if effect.distance.is_some() { (effect.functions.len()) } }
                td.number { (effect.size_change.map(text::signed).unwrap_or_default()) }
                @if measured { (ratio_cell(effect.speedup)) (ratio_cell(effect.ablation)) }
                @if pays_back { td.number { (effect.payback.map(grouped).unwrap_or_default()) } }
            }
        }
    };
    html! {
        h1 { code { (program.name) } " " span.tag { "program" } }
        (html::figures(&totals(program)))
        @if let Some(reason) = &program.not_measured { p.notice { "Not measured: " (reason) } }
        (failures::list(index, index.map.failures.iter().filter(|failure| failure.program == program.name)))
        @if effects.is_empty() { p { "No pass changed it." } } @else { (legend::edit()) (html::table(&headings, rows)) }
    }
}

fn table(map: &Map, measured: bool) -> Markup {
    let largest = map.programs.iter().map(|program| program.size).max().unwrap_or(0);
    let excused = map.programs.iter().any(|program| program.not_measured.is_some());
    let mut headings = vec!["program", "#functions", "#IR instructions"];
    headings.extend(["#executed, base", "#executed, -O3", "#speedup"].into_iter().filter(|_| measured));
    headings.extend(excused.then_some("not measured"));
    let rows = html! {
        @for program in &map.programs {
            tr {
                td { (link(map, &program.name)) }
                td.number { (grouped(program.functions)) }
                (html::bar_cell(Some(program.size), largest))
                @if measured {
                    @for cost in [&program.base, &program.o3] { td.number { (executed(cost).unwrap_or_default()) } }
                    (ratio_cell(o3_speedup(program).map(|speedup| speedup.ratio)))
                }
                @if excused { td.muted { (program.not_measured.as_deref().unwrap_or_default()) } }
            }
        }
    };
    html::table(&headings, rows)
}

fn totals(program: &Program) -> Vec<(String, &'static str)> {
    let totals = [
        (Some(grouped(program.functions)), "functions"),
        (Some(grouped(program.size)), "IR instructions"),
        (executed(&program.base), "executed after the base"),
        (executed(&program.o3), "executed after -O3"),
        (program.o3.as_ref().map(|cost| grouped(cost.text_size)), "bytes of code after -O3"),
    ];
    totals.into_iter().filter_map(|(value, name)| Some((value?, name))).collect()
}

fn executed(cost: &Option<Cost>) -> Option<String> {
    cost.as_ref().map(|cost| grouped(cost.instructions))
}

fn o3_speedup(program: &Program) -> Option<Speedup> {
    let (base, o3) = (program.base.as_ref()?, program.o3.as_ref().filter(|cost| cost.instructions > 0)?);
    Some(Speedup {
        program: program.name.clone(),
        ratio: base.instructions as f64 / o3.instructions as f64,
        spread: base.spread.zip(o3.spread).map(|(base, o3)| base.hypot(o3)),
    })
}
