//! The page of `passmap compare`.

use passmap_interact::compare::{Comparison, ProgramComparison, Review};
use passmap_ir::demangled;
use passmap_support::words::{count, grouped};

use super::review_blocks;
use crate::article::fill;
use crate::{Cell, Chart, Document, Speedup, Tone};

pub fn comparison_page(comparison: &Comparison) -> String {
    review_page(&comparison.clone().into())
}

/// As [`comparison_page`], with what qualifies the figures.
pub fn review_page(review: &Review) -> String {
    let (mut page, comparison) = (Document::new("passmap compare"), &review.comparison);
    overview(&mut page, review);
    let changes = review_blocks(review);
    if !changes.is_empty() {
        fill(page.section("Changes"), &changes);
    }
    if comparison.dependents.is_some() || !comparison.passes.is_empty() {
        passes(&mut page, comparison);
    }
    programs(&mut page, comparison);
    if !review.library_work.is_empty() {
        let rows =
            review.library_work.iter().map(|(program, change)| vec![Cell::code(program), Cell::text(change)]);
        page.heading("Work that `blocks` does not see").table(&["program", "the largest change"], rows);
    }
    if !review.not_covered.is_empty() {
        let title = format!("{} not covered", count(review.not_covered.len() as u64, "program"));
        page.folded(&title, |page| _ = page.preformatted(&review.not_covered.join("\n")));
    }
    if !comparison.largest.is_empty() {
        let rows = comparison.largest.iter().map(|change| {
            let names = [&*change.program, &change.module, &demangled(&change.function)].map(Cell::code);
            names.into_iter().chain([Cell::bar(change.distance), Cell::text(&change.explanation)]).collect()
        });
        page.section("Largest changes")
            .table(&["program", "module", "function", "distance", "what differs"], rows);
    }
    page.html()
}

/// `None` if no program was counted on both sides.
pub fn comparison_curve(comparison: &Comparison) -> Option<Chart> {
    let point = |(program, ratio): (&ProgramComparison, f64)| Speedup {
        program: program.name.clone(),
        ratio,
        spread: program.spread,
    };
    let speedups: Vec<Speedup> = comparison.by_speedup().into_iter().map(point).collect();
    let axis = "executed instructions, baseline over candidate";
    (!speedups.is_empty()).then(|| Chart::speedup_curve("Speedup of the candidate", axis, &speedups))
}

fn overview(page: &mut Document, review: &Review) {
    let comparison = &review.comparison;
    page.section("Overview");
    for failure in &comparison.failures {
        page.verdict(Tone::Bad, &failure.to_string());
        page.folded("Commands that repeat it", |page| _ = page.commands(&failure.commands));
    }
    let mut figures = vec![
        (format!("{} of {}", comparison.unchanged, comparison.total), "files unchanged"),
        (grouped(comparison.distance), "edits apart"),
    ];
    if let Some(summary) = &comparison.summary {
        figures.push((format!("{:.3}×", summary.geomean), "speedup, by geometric mean"));
        figures.push((format!("{} of {}", summary.slowed, summary.measured), "programs slowed"));
    }
    page.figures(&figures).define_edit().facts(&[
        ("Baseline", comparison.baseline.to_string()),
        ("Candidate", comparison.candidate.to_string()),
        ("Base", if comparison.base.is_empty() { "none" } else { &comparison.base }.to_owned()),
        ("Counter", review.counter.map_or("none", |counter| counter.name()).to_owned()),
    ]);
    if !review.caveats.is_empty() {
        page.list(&review.caveats);
    }
    if let Some(curve) = comparison_curve(comparison) {
        page.chart(&curve);
    }
}

fn passes(page: &mut Document, comparison: &Comparison) {
    page.section("Passes");
    if !comparison.passes.is_empty() {
        page.sentence("Each pass ran alone on both sides. These are the passes whose own edits differ.");
    }
    let rows = comparison.passes.iter().map(|pass| {
        vec![
            Cell::code(&pass.name),
            Cell::count(pass.baseline),
            Cell::count(pass.candidate),
            Cell::text(pass.summary(usize::MAX)),
        ]
    });
    page.table(&["pass", "baseline edits", "candidate edits", "what differs"], rows);
    if let Some(dependents) = &comparison.dependents {
        page.heading(&format!(
            "`{}` is needed by {}",
            dependents.analysis,
            count(dependents.passes.len() as u64, "pass")
        ));
        let rows = dependents.passes.iter().map(|pass| {
            vec![Cell::code(&pass.name), Cell::text(pass.through.as_deref().unwrap_or("its own request"))]
        });
        page.table(&["pass", "through"], rows);
    }
}

fn programs(page: &mut Document, comparison: &Comparison) {
    let known = |number: Option<u64>| number.map_or_else(|| Cell::number(""), Cell::count);
    let change = |before: u64, after: u64| Cell::change(after as i64 - before as i64);
    let rows = comparison.programs.iter().map(|program| {
        let mut row = vec![
            Cell::code(&program.name),
            Cell::count(program.distance),
            change(program.baseline_size, program.candidate_size),
        ];
        if comparison.counter.is_some() {
            let costs = program.baseline_cost.as_ref().zip(program.candidate_cost.as_ref());
            row.push(
                costs
                    .map_or_else(|| known(None), |(before, after)| change(before.text_size, after.text_size)),
            );
            row.extend([known(program.baseline), known(program.candidate), Cell::speedup(program.speedup)]);
            row.push(known(program.payback));
        }
        row
    });
    let headings = [
        "program",
        "distance",
        "IR size",
        ".text bytes",
        "baseline",
        "candidate",
        "speedup",
        "runs to pay back",
    ];
    page.section("Programs")
        .table(&headings[..if comparison.counter.is_some() { headings.len() } else { 3 }], rows);
    let reason = |p: &ProgramComparison| Some(format!("`{}`: {}", p.name, p.not_measured.as_ref()?));
    let reasons: Vec<String> = comparison.programs.iter().filter_map(reason).collect();
    if !reasons.is_empty() {
        page.folded(&format!("{} not measured", count(reasons.len() as u64, "program")), |page| {
            _ = page.list(reasons)
        });
    }
}
