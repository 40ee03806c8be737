//! The list of passes, and a page for each.

pub mod analyses;
mod partners;

use std::cmp::Reverse;

use maud::{Markup, html};
use passmap_map::model::{AuditKind, Effect, Pass, Relation};

use super::index::{Index, place};
use super::stage::Stage;
use super::{Figures, audit, failures};
use crate::chart::{Chart, Speedup};
use crate::diff::edit_kinds;
use crate::document::ratio_cell;
use crate::site::program_link;
use crate::text::{self, grouped, link_segment};
use crate::{html, legend};

/// How many of the functions that a pass changes most are named.
const BUSIEST_FUNCTIONS: usize = 10;

pub fn list(index: &Index<'_>) -> Markup {
    let passes = &index.map.passes;
    let (mut studied, others): (Vec<&Pass>, Vec<&Pass>) =
        passes.iter().partition(|pass| pass.pipeline.is_some());
    studied.sort_by_key(|pass| Reverse(pass.functions_changed));
    let (analyses, declared): (Vec<&Pass>, Vec<&Pass>) = others.into_iter().partition(|pass| pass.analysis);
    html! {
        h1 { "Passes" }
        (Stage::Interact.notice(index.map))
        @if !studied.is_empty() {
            @if index.map.provenance.stages.measure {
                p.muted {
                    "Speedup is that of the pass alone, and ablation is -O3 without it over -O3, both in \
                     executed instructions. Above 1 the pass helps."
                }
            }
            (legend::edit())
            (studied_table(index, &studied))
        }
        @if !analyses.is_empty() { h2 { "Analyses" } (analyses::table(index, &analyses, usize::MAX)) }
        @if !declared.is_empty() {
            h2 { "Transformations that were not run" }
            (analyses::table(index, &declared, usize::MAX))
        }
    }
}

pub fn page(index: &Index<'_>, pass: &Pass, figures: &mut Figures) -> Markup {
    let kind = if pass.analysis { "analysis" } else { "pass" };
    html! {
        h1 { code { (pass.name) } " " span.tag.analysis[pass.analysis] { (pass.level) " " (kind) } }
        @if let Some(description) = &pass.description { p.lead { (description) } }
        div.summary { (identity(index, pass)) (html::figures(&totals(pass))) }
        @if pass.pipeline.is_some() { (legend::edit()) }
        @if index.map.is_in_base(pass) {
            p.notice {
                "This pass is in the base pipeline, " code { (index.map.provenance.base) } ", which ran on every \
                 program first. "
                @if pass.pipeline.is_some() { "Its edits, partners and speedup alone are those of one more run. " }
                "To see all that it does, give " code { "passmap map" } " another " code { "--base" } ", such as "
                code { "none" } "."
            }
        }
        (failures::list(index, index.map.failures.iter().filter(|f| f.pass.as_ref() == Some(&pass.id))))
        @for finding in index.map.audit.iter().filter(|finding| finding.pass == pass.id) {
            @match finding.kind {
                AuditKind::FalsePreserve => p.notice.bad { (audit::sentence(index.map, finding)) },
                AuditKind::CouldPreserve => p.notice { (audit::sentence(index.map, finding)) },
                // The tables of analyses show these.
                AuditKind::SeenNotDeclared | AuditKind::DeclaredNotSeen => {},
            }
        }
        @if pass.pipeline.is_some() {
            (partners::section(index, pass))
            (edits(index, pass))
            (worth(index, pass, figures))
        } @else if !pass.analysis && pass.level != "mir" {
            p.notice {
                "This pass was not run. To study it, add it to " code { "passmap map --passes" } "."
            }
        }
        (analyses::section(index, pass))
    }
}

fn studied_table(index: &Index<'_>, passes: &[&Pass]) -> Markup {
    let most_functions = passes.iter().filter_map(|pass| pass.functions_changed).max().unwrap_or(0);
    let most_edits = passes.iter().filter_map(|pass| own_edits(pass)).max().unwrap_or(0);
    let measured = passes.iter().any(|pass| pass.speedup.or(pass.ablation).is_some());
    let partners = |pass: &Pass, relation, outward: bool| {
        let edges = index.interactions.get(&pass.id).iter();
        edges.filter(|edge| edge.relation == relation && (edge.from == pass.id) == outward).count()
    };
    let mut headings = vec!["pass", "level", "#functions changed", "#edits", "idempotent"];
    headings.extend(["#enables", "#enabled by", "#blocks", "#blocked by"]);
    headings.extend(["#speedup", "#ablation"].into_iter().filter(|_| measured));
    let rows = html! {
        @for pass in passes {
            tr {
                td { (index.link(&pass.id)) @if index.map.is_in_base(pass) { " " span.aside { "(in the base)" } } }
                td.muted { (pass.level) }
                (html::bar_cell(pass.functions_changed, most_functions))
                (html::bar_cell(own_edits(pass), most_edits))
                td { (pass.idempotent.map_or("", yes_or_no)) }
                @for relation in [Relation::Enables, Relation::Blocks] {
                    @for outward in [true, false] {
                        td.number { @if pass.functions_changed.is_some() { (partners(pass, relation, outward)) } }
                    }
                }
                @if measured { (ratio_cell(pass.speedup)) (ratio_cell(pass.ablation)) }
            }
        }
    };
    html! { (html::table(&headings, rows)) @if index.map.provenance.stages.interact { (Stage::Measure.notice(index.map)) } }
}

fn identity(index: &Index<'_>, pass: &Pass) -> Markup {
    let runs = index.map.pipelines.iter().filter_map(|pipeline| {
        let times = pipeline.steps.iter().filter(|step| step.pass == pass.id).count();
        (times > 0).then_some((&pipeline.name, times))
    });
    let runs = Vec::from_iter(runs);
    html! {
        dl.facts {
            @if let Some(class) = &pass.class { dt { "Class" } dd { code { (class) } } }
            @if let Some(place) = place(pass.file.as_deref(), pass.line) { dt { "Source" } dd { code { (place) } } }
            @if let Some(pipeline) = &pass.pipeline { dt { "Run as" } dd { code { (pipeline) } } }
            @if !runs.is_empty() {
                dt { "Pipelines" }
                dd.spaced {
                    @for (name, times) in runs {
                        a href={ "#/pipeline/" (link_segment(name)) "?pass=" (link_segment(&pass.id)) } {
                            (name) @if times > 1 { " ×" (times) }
                        }
                    }
                }
            }
        }
    }
}

fn totals(pass: &Pass) -> Vec<(String, &'static str)> {
    let totals = [
        (pass.functions_changed.map(grouped), "functions changed"),
        (own_edits(pass).map(grouped), "edits"),
        (pass.idempotent.map(|idempotent| yes_or_no(idempotent).to_owned()), "idempotent"),
        (pass.speedup.map(text::ratio), "speedup alone"),
        (pass.ablation.map(text::ratio), "ablation in -O3"),
    ];
    totals.into_iter().filter_map(|(value, name)| Some((value?, name))).collect()
}

/// In a program of several modules, the name follows that of its module and a colon.
fn shown_function(name: &str) -> String {
    let (module, function) = name.split_at(name.rfind(':').map_or(0, |colon| colon + 1));
    format!("{module}{}", passmap_ir::demangled(function))
}

fn edits(index: &Index<'_>, pass: &Pass) -> Markup {
    let kinds = edit_kinds(&pass.edit_kinds);
    let effects = index.effects_of_pass.get(&pass.id).iter();
    let mut functions: Vec<_> = effects
        .flat_map(|effect| effect.functions.iter().map(|(name, &edits)| (edits, name, &effect.program)))
        .collect();
    functions.sort_by_key(|&(edits, ..)| Reverse(edits));
    functions.truncate(BUSIEST_FUNCTIONS);
    let kind_rows = html! { @for &(kind, edits) in &kinds { tr { td { (kind) } (html::bar_cell(Some(edits), kinds[0].1)) } } };
    let function_rows = html! {
        @for &(edits, name, program) in &functions {
            tr {
                td.code { code { (text::label(&shown_function(name), 120)) } }
                td { (program_link::link(index.map, program)) }
                (html::bar_cell(Some(edits), functions[0].0))
            }
        }
    };
    html! {
        @if !kinds.is_empty() {
            h2 { "Its edits" }
            div.columns {
                (html::table(&["kind", "#edits"], kind_rows))
                @if !functions.is_empty() { (html::table(&["busiest functions", "program", "#edits"], function_rows)) }
            }
        }
    }
}

fn worth(index: &Index<'_>, pass: &Pass, figures: &mut Figures) -> Markup {
    let effects = index.effects_of_pass.get(&pass.id);
    let mut curve = |figure: &str, place: &str, axis: &str, row: fn(&Effect) -> Option<Speedup>| {
        let rows: Vec<_> = effects.iter().filter_map(|effect| row(effect)).collect();
        if rows.is_empty() {
            return html! {};
        }
        if rows.iter().all(|row| row.ratio == 1.0) {
            return html! { p { code { (pass.name) } " " (place) " changes no program's count." } };
        }
        let chart = Chart::speedup_curve(&format!("{} {place}", pass.name), axis, &rows);
        figures.show(&chart.named(format!("{figure}-{}", text::slug(&pass.id))))
    };
    html! {
        h2 { "Its worth" }
        @if index.map.provenance.stages.measure && effects.iter().all(|e| e.speedup.or(e.ablation).is_none()) {
            p { "No program was measured with it; " a href="#/programs" { "the list of programs" } " says why." }
        }
        (Stage::Measure.notice(index.map))
        (curve("speedup", "alone", "executed instructions, without it over with it", |effect| {
            Some(Speedup { program: effect.program.clone(), ratio: effect.speedup?, spread: effect.spread })
        }))
        (curve("ablation", "in -O3", "executed instructions, -O3 without it over -O3", |effect| {
            let spread = effect.ablated.as_ref().and_then(|cost| cost.spread);
            Some(Speedup { program: effect.program.clone(), ratio: effect.ablation?, spread })
        }))
    }
}

fn own_edits(pass: &Pass) -> Option<u64> {
    pass.functions_changed.map(|_| pass.edit_kinds.values().copied().fold(0, u64::saturating_add))
}

fn yes_or_no(answer: bool) -> &'static str {
    if answer { "yes" } else { "no" }
}
