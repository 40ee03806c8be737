//! The pages of `passmap trace`.

use passmap_differ::{Mark, Row};
use passmap_interact::trace::{Contrast, FunctionTotal, PassRun, Trace};
use passmap_ir::demangled;
use passmap_map::model::{View, ViewRow};
use passmap_support::words::count;

use crate::chart::{Axes, Chart, Series};
use crate::document::{Cell, Document, Tone};
use crate::text;

/// Rows shown of one step, and of all. A browser slows down beyond them.
const STEP_ROWS: usize = 200;
const PAGE_ROWS: usize = 100_000;

/// What each step of a pipeline did to the module named `input`.
pub fn trace_page(input: &str, trace: &Trace) -> String {
    let mut page = Document::new(&format!("Trace of {input}"));
    page.sentence(&trace.setting());
    if let Some(failure) = &trace.failure {
        page.verdict(Tone::Bad, &format!("The pipeline stopped: {}", failure.message));
    }
    let number = |number: usize| text::grouped(number as u64);
    page.figures(&[
        (
            format!("{} of {}", trace.passes.iter().filter(|it| it.listed).count(), trace.length),
            "passes changed something",
        ),
        (number(trace.steps.len()), "steps"),
        (number(trace.distance), "edits"),
        (number(trace.steps.iter().filter(|step| !step.undone_by.is_empty()).count()), "steps undone"),
    ]);
    page.define_edit().list(trace.caveat());
    if !trace.steps.is_empty() {
        page.chart(&size_chart(&[("size", trace)]));
        passes(&mut page, trace);
        undone(&mut page, trace);
        functions(&mut page, trace);
    }
    page.html()
}

/// Where two runs on the module named `input` part.
pub fn contrast_page(input: &str, contrast: &Contrast) -> String {
    let mut page = Document::new(&format!("Two traces of {input}"));
    page.verdict(if contrast.differs() { Tone::Bad } else { Tone::Good }, &contrast.verdict());
    let sides = [("baseline", &contrast.baseline), ("candidate", &contrast.candidate)];
    page.list(sides.map(|(side, trace)| format!("The {side} is {}.", trace.setting())));
    page.list(contrast.caveat()).chart(&size_chart(&sides));
    if contrast.divergences.is_empty() {
        return page.html();
    }
    let rows = contrast.divergences.iter().map(|it| {
        let cause = it.cause().map(|(function, point)| format!("{point} in `{}`", demangled(function)));
        vec![
            Cell::code(demangled(&it.function)),
            Cell::text(it.first.to_string()),
            Cell::text(cause.unwrap_or_else(|| "none: it ends alike".to_owned())),
            Cell::count(it.baseline_size.into()),
            Cell::count(it.candidate_size.into()),
        ]
    });
    page.section("Functions");
    page.table(&["function", "first divergence", "cause", "baseline size", "candidate size"], rows);
    page.section("Steps").define_edit().diff_legend(false);
    let mut budget = PAGE_ROWS;
    for divergence in contrast.divergences.iter().filter(|it| it.first.pass.is_some()) {
        page.folded(&format!("`{}` {}", demangled(&divergence.function), divergence.first), |page| {
            for (side, step) in contrast.steps_at(&divergence.function, &divergence.first) {
                match step {
                    Some(step) => {
                        page.view(&view(format!("{} in the {side}", step.label()), step, &mut budget))
                    }
                    None => page.sentence(&format!("The {side} changed nothing here.")),
                };
            }
            page.list(divergence.sequel());
        });
    }
    page.html()
}

fn size_chart(traces: &[(&str, &Trace)]) -> Chart {
    let line = |&(name, trace): &(&str, &Trace)| {
        let mut size: f64 = trace.functions.iter().map(|function| f64::from(function.size_before)).sum();
        let mut points = vec![(0.0, size)];
        for step in &trace.steps {
            size += f64::from(step.size_after) - f64::from(step.size_before);
            points.push((step.number as f64, size));
        }
        Series { name: name.to_owned(), points }
    };
    let series: Vec<Series> = traces.iter().map(line).collect();
    Chart::lines("Size after each step", Axes { x: "step", y: "IR instructions" }, &series, None)
}

fn passes(page: &mut Document, trace: &Trace) {
    let rows = trace.passes.iter().map(|total| {
        vec![
            Cell::count(total.position as u64),
            Cell::code(format!("{}{}", total.pass, if total.listed { "" } else { "*" })),
            Cell::text(total.adaptors.join(" › ")),
            Cell::count(total.functions as u64),
            Cell::bar(total.distance as u64),
            Cell::change(total.size_change),
            Cell::text(total.explanation.to_string()),
        ]
    });
    page.section("Passes");
    page.table(&["position", "pass", "inside", "functions", "distance", "size", "what it did"], rows);
    if trace.passes.iter().any(|total| !total.listed) {
        page.sentence(
            "A pass with `*` is not listed in the pipeline: an adaptor or a wrapper runs it there.",
        );
    }
}

fn undone(page: &mut Document, trace: &Trace) {
    let undoings = trace.undoings();
    if !undoings.is_empty() {
        let rows = undoings.iter().map(|it| {
            vec![
                Cell::code(it.pass),
                Cell::code(it.by),
                Cell::count(it.steps as u64),
                Cell::bar(it.distance as u64),
            ]
        });
        page.section("Undone").sentence("Later steps took back every edit of these.");
        page.table(&["pass", "undone by", "steps", "distance"], rows);
    }
}

fn functions(page: &mut Document, trace: &Trace) {
    page.section("Steps").diff_legend(false);
    let mut budget = PAGE_ROWS;
    let mut list = |page: &mut Document, function: Option<&str>| {
        for step in trace.steps.iter().filter(|step| step.function.as_deref() == function) {
            let undoing = trace.undoing_of(step).map(|text| format!("; {text}")).unwrap_or_default();
            let summary = format!("Step {}, `{}`: {}{undoing}", step.number, step.label(), step.explanation);
            page.folded(&summary, |page| {
                page.view(&view(
                    format!("{} at position {}", step.label(), step.position),
                    step,
                    &mut budget,
                ));
            });
        }
    };
    for FunctionTotal { name, steps, size_before, size_after, .. } in &trace.functions {
        let summary = format!(
            "`{}`: {}, size {size_before} → {size_after}",
            demangled(name),
            count(*steps as u64, "step")
        );
        if trace.functions.len() == 1 {
            list(page.heading(&summary), Some(name));
        } else {
            page.folded(&summary, |page| list(page, Some(name)));
        }
    }
    page.folded("Globals and declarations", |page| list(page, None));
}

fn view(title: String, step: &PassRun, budget: &mut usize) -> View {
    let shown = step.rows.len().min(STEP_ROWS).min(*budget);
    *budget -= shown;
    let row = |row: &Row| {
        let right = if row.mark == Mark::Same && row.left == row.right { "" } else { &row.right };
        ViewRow(row.mark.symbol(), row.left.clone(), right.to_owned())
    };
    let kinds = step.explanation.iter().map(|(change, tally)| (change.name().to_owned(), tally.edits as u64));
    View {
        title,
        distance: step.distance as u64,
        edit_kinds: kinds.collect(),
        rows: step.rows[..shown].iter().map(row).collect(),
        omitted: (step.rows.len() - shown) as u64,
    }
}
