//! Traces for the terminal.

use anstyle::{AnsiColor, Style};
use passmap_differ::render_rows;
use passmap_interact::trace::{Contrast, Divergence, PassRun, Trace};
use passmap_ir::demangled;
use passmap_support::words::count;

use crate::output::{printable, printable_lines};
use crate::table::table;

const BOLD: Style = Style::new().bold();
const UNDONE: Style = AnsiColor::Yellow.on_default();

pub fn trace(trace: &Trace, each_step: bool, diffs: bool) -> String {
    let mut lines = vec![format!("{BOLD}{}{BOLD:#}", trace.setting()), String::new()];
    if !trace.steps.is_empty() {
        let is_detailed = each_step || diffs || trace.functions.len() == 1;
        lines.extend(if is_detailed { step_lines(trace, diffs) } else { pass_lines(trace) });
        if trace.steps.iter().any(|step| !step.listed) {
            lines.push("* Not listed in the pipeline: an adaptor or a wrapper runs it there.".to_owned());
        }
        lines.push(String::new());
    }
    lines.extend(undoing_lines(trace));
    lines.push(totals(trace));
    lines.extend(trace.caveat().map(str::to_owned));
    lines.extend(
        trace
            .failure
            .iter()
            .map(|it| format!("{BOLD}The pipeline stopped:{BOLD:#} {}", printable_lines(&it.message))),
    );
    lines.join("\n") + "\n"
}

pub fn contrast(contrast: &Contrast, diffs: bool) -> String {
    let mut lines = vec![
        format!("baseline   {}", contrast.baseline.setting()),
        format!("candidate  {}", contrast.candidate.setting()),
        String::new(),
    ];
    for divergence in &contrast.divergences {
        lines.extend(divergence_lines(contrast, divergence, diffs));
        lines.push(String::new());
    }
    lines.push(format!("{BOLD}{}{BOLD:#}", printable_lines(&contrast.verdict())));
    lines.extend(contrast.caveat().map(str::to_owned));
    lines.join("\n") + "\n"
}

fn pass_lines(trace: &Trace) -> Vec<String> {
    let rows = trace.passes.iter().map(|total| {
        let indent = "  ".repeat(total.adaptors.len());
        vec![
            total.position.to_string(),
            format!("{indent}{}{}", total.pass, if total.listed { "" } else { "*" }),
            total.functions.to_string(),
            total.distance.to_string(),
            format!("{:+}", total.size_change),
            total.explanation.to_string(),
        ]
    });
    table(&[">position", "pass", ">functions", ">distance", ">size", "what it did"], rows)
}

fn step_lines(trace: &Trace, diffs: bool) -> Vec<String> {
    let row = |step: &PassRun| {
        let undoing = trace.undoing_of(step).map(|text| format!("; {UNDONE}{text}{UNDONE:#}"));
        vec![
            step.number.to_string(),
            step.position.to_string(),
            step.label(),
            printable(&demangled(step.function.as_deref().unwrap_or("(globals)"))),
            step.distance.to_string(),
            if step.function.is_some() { step.size_after.to_string() } else { String::new() },
            format!("{}{}", step.explanation, undoing.unwrap_or_default()),
        ]
    };
    let headings = [">step", ">position", "pass", "function", ">distance", ">size", "what it did"];
    let mut lines = table(&headings, trace.steps.iter().map(row));
    for (line, step) in lines.iter_mut().skip(1).zip(&trace.steps).filter(|_| diffs) {
        *line = format!("{BOLD}{line}{BOLD:#}\n{}", render_rows(&step.rows, true));
    }
    lines
}

fn undoing_lines(trace: &Trace) -> Vec<String> {
    let undoings = trace.undoings();
    if undoings.is_empty() {
        return Vec::new();
    }
    let rows = (undoings.iter())
        .map(|it| vec![it.pass.to_owned(), it.by.to_owned(), it.steps.to_string(), it.distance.to_string()]);
    let mut lines = table(&["undone", "by", ">steps", ">distance"], rows);
    lines.push(String::new());
    lines
}

fn totals(trace: &Trace) -> String {
    let active = trace.passes.iter().filter(|total| total.listed).count();
    let undone = trace.steps.iter().filter(|step| !step.undone_by.is_empty()).count();
    let (before, after) =
        trace.functions.iter().fold((0, 0), |sum, it| (sum.0 + it.size_before, sum.1 + it.size_after));
    format!(
        "{active} of {} passes changed something: {} in {}, {undone} of them undone. Size {before} -> {after}.",
        trace.length,
        count(trace.distance as u64, "edit"),
        count(trace.steps.len() as u64, "step"),
    )
}

fn divergence_lines(contrast: &Contrast, divergence: &Divergence, diffs: bool) -> Vec<String> {
    let Divergence { function, first, baseline_size, candidate_size, .. } = divergence;
    let mut lines = vec![format!(
        "{BOLD}{}{BOLD:#}: they diverge {first}; final size {baseline_size} against {candidate_size}",
        printable(&demangled(function))
    )];
    for (side, step) in contrast.steps_at(function, first).into_iter().filter(|_| first.pass.is_some()) {
        let did = step.map(|step| format!("{}: {}", count(step.distance as u64, "edit"), step.explanation));
        lines.push(format!("  {side:<9}  {}", did.as_deref().unwrap_or("no change")));
        lines.extend(step.filter(|_| diffs).map(|step| render_rows(&step.rows, true).trim_end().to_owned()));
    }
    lines.extend(divergence.sequel().map(|sequel| format!("  {}", printable(&sequel))));
    lines
}
