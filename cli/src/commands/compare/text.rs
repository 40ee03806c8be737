//! A comparison for the terminal.

use std::collections::BTreeMap;

use passmap_interact::compare::{Comparison, Dependents, ProgramComparison, Review};
use passmap_support::words::{count, grouped};

use crate::article;
use crate::output::{printable, printable_lines};

/// Rows of each list; JSON and the page have them all.
const ROWS: usize = 10;
const PROGRAM_ROWS: usize = 40;

pub fn render(review: &Review, is_unfolded: bool) -> String {
    let comparison = &review.comparison;
    let mut heading =
        vec![format!("baseline:  {}", comparison.baseline), format!("candidate: {}", comparison.candidate)];
    if !comparison.base.is_empty() {
        heading.push(format!("base:      {}", comparison.base));
    }
    let sections = [
        comparison.dependents.as_ref().map(dependents).unwrap_or_default(),
        passes(comparison),
        largest(comparison),
        speedups(review),
        library_work(review),
        not_measured(comparison),
        failures(review),
        review.caveats.iter().map(|caveat| format!("Note: {caveat}")).collect(),
        summary(review),
    ];
    let text = |lines: &Vec<String>| printable_lines(&lines.join("\n")) + "\n";
    let top = text(&heading) + &article::render_blocks(&passmap_reports::review_blocks(review), is_unfolded);
    Vec::from_iter([top].into_iter().chain(sections.iter().filter(|lines| !lines.is_empty()).map(text)))
        .join("\n")
}

fn dependents(dependents: &Dependents) -> Vec<String> {
    let mut routes: BTreeMap<Option<&str>, Vec<&str>> = BTreeMap::new();
    for pass in &dependents.passes {
        routes.entry(pass.through.as_deref()).or_default().push(&pass.name);
    }
    let title =
        format!("{} is needed by {}", dependents.analysis, count(dependents.passes.len() as u64, "pass"));
    let line = |(through, names): (Option<&str>, Vec<&str>)| {
        format!(
            "  {}: {}",
            through.map_or("directly".to_owned(), |other| format!("through {other}")),
            names.join(", ")
        )
    };
    [title].into_iter().chain(routes.into_iter().map(line)).collect()
}

fn passes(comparison: &Comparison) -> Vec<String> {
    let rows = comparison.passes.iter().map(|pass| {
        vec![pass.name.clone(), grouped(pass.baseline), grouped(pass.candidate), pass.summary(2)]
    });
    table(
        "Edits of each pass alone",
        &["<pass", "baseline", "candidate", "<what differs"],
        rows.collect(),
        ROWS,
    )
}

fn largest(comparison: &Comparison) -> Vec<String> {
    const NAME_WIDTH: usize = 40;
    const PHRASES: usize = 3;
    let rows = comparison.largest.iter().take(ROWS).map(|change| {
        let phrases: Vec<&str> = change.explanation.split(", ").collect();
        let explanation = phrases[..phrases.len().min(PHRASES)].join(", ")
            + if phrases.len() > PHRASES { ", ..." } else { "" };
        let function = printable(&passmap_ir::demangled(&change.function)).chars().take(NAME_WIDTH).collect();
        vec![change.program.clone(), function, grouped(change.distance), explanation]
    });
    table("Largest changes", &["<program", "<function", "edits", "<what differs"], rows.collect(), ROWS)
}

/// Of many programs, those at both ends.
fn speedups(review: &Review) -> Vec<String> {
    let measured = review.comparison.by_speedup();
    let row = |&(program, speedup): &(&ProgramComparison, f64)| {
        let [baseline, candidate] =
            [program.baseline, program.candidate].map(|count| grouped(count.unwrap_or(0)));
        let spread = program.spread.map(|spread| format!(" ±{:.2}%", 100.0 * spread)).unwrap_or_default();
        let mark =
            review.library_work.contains_key(&program.name).then(|| "and other work in libraries".to_owned());
        vec![
            program.name.clone(),
            baseline,
            candidate,
            format!("{speedup:.3}{spread}"),
            mark.unwrap_or_else(|| remarks(program)),
        ]
    };
    let headings = ["<program", "baseline", "candidate", "speedup", "<"];
    let (mut rows, between) =
        (Vec::from_iter(measured.iter().map(row)), measured.len().saturating_sub(PROGRAM_ROWS));
    if between > 0 {
        let gap = [format!("({between} more)")].into_iter().chain(vec![String::new(); 4]).collect();
        rows.splice(PROGRAM_ROWS / 2..PROGRAM_ROWS / 2 + between, [gap]);
    }
    let is_of_blocks = review.counter == Some(passmap_measure::CounterChoice::Blocks);
    table(
        if is_of_blocks { "Executed instructions, outside libraries" } else { "Executed instructions" },
        &headings,
        rows,
        usize::MAX,
    )
}

fn library_work(review: &Review) -> Vec<String> {
    let rows = review.library_work.iter().map(|(program, change)| vec![program.clone(), change.clone()]);
    table("Work in libraries that is not counted", &["<program", "<the largest change"], rows.collect(), ROWS)
}

fn remarks(program: &ProgramComparison) -> String {
    let walls = [&program.baseline_cost, &program.candidate_cost].map(|cost| {
        cost.as_ref()?.wall.map(|wall| format!("{:.2} ±{:.2} ms", 1e3 * wall.seconds, 1e3 * wall.interval))
    });
    let wall = walls[0].as_ref().zip(walls[1].as_ref()).map(|(before, after)| format!("{before} to {after}"));
    let payback =
        program.payback.map(|runs| format!("pays for its compile time in about {}", count(runs, "run")));
    wall.into_iter().chain(payback).collect::<Vec<_>>().join("; ")
}

fn not_measured(comparison: &Comparison) -> Vec<String> {
    let mut reasons: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let has_failed = |name: &str| comparison.failures.iter().any(|failure| failure.program == name);
    for program in comparison.programs.iter().filter(|program| !has_failed(&program.name)) {
        if let Some(reason) = &program.not_measured {
            reasons.entry(reason).or_default().push(&program.name);
        }
    }
    let line = |(reason, names): (&str, Vec<&str>)| match names[..] {
        [name] => format!("Not measured: {name}, as {reason}"),
        _ => {
            format!("Not measured: {} and {}, as {reason}", names[0], count(names.len() as u64 - 1, "other"))
        }
    };
    reasons.into_iter().take(ROWS).map(line).collect()
}

fn failures(review: &Review) -> Vec<String> {
    let comparison = &review.comparison;
    let mut lines: Vec<String> =
        comparison.failures.iter().take(ROWS).map(|failure| format!("Failure: {failure}")).collect();
    if comparison.failures.len() > ROWS {
        lines.push(format!("and {} more", comparison.failures.len() - ROWS));
    }
    let is_bisected =
        |name: &String| review.culprits.iter().any(|it| it.program == *name && !it.commands.is_empty());
    let mut repeatable = comparison.failures.iter().filter(|it| it.kind.is_some() && !it.commands.is_empty());
    if let Some(first) = repeatable.next().filter(|it| !is_bisected(&it.program)) {
        lines.push(format!(
            "To repeat the failure on {} (--format json has the commands for each):",
            first.program
        ));
        lines.extend(first.commands.iter().map(|command| format!("  {command}")));
    }
    lines
}

fn summary(review: &Review) -> Vec<String> {
    let comparison = &review.comparison;
    let Comparison { unchanged, total, distance, .. } = *comparison;
    let mut lines =
        vec![format!("{unchanged} of {} unchanged; distance {}", count(total, "file"), grouped(distance))];
    if let Some((summary, counter)) = comparison.summary.as_ref().zip(review.counter) {
        let [best, worst] =
            [&summary.best, &summary.worst].map(|end| format!("{:.3} ({})", end.speedup, end.program));
        lines.push(format!(
            "speedup {:.3} by geometric mean ({}); best {best}, worst {worst}",
            summary.geomean,
            counter.name()
        ));
        let measured = count(summary.measured as u64, "program");
        lines.push(format!("of {measured}, {} slowed and {} sped up", summary.slowed, summary.faster));
    }
    lines
}

/// A heading that begins with `<` marks a column of text, which is aligned to the left.
fn table(title: &str, headings: &[&str], mut rows: Vec<Vec<String>>, limit: usize) -> Vec<String> {
    if rows.is_empty() {
        return Vec::new();
    }
    let omitted = rows.len().saturating_sub(limit);
    rows.truncate(limit);
    rows.insert(0, headings.iter().map(|heading| heading.trim_start_matches('<').to_owned()).collect());
    let cell = |(column, text): (usize, &String)| {
        let width = rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        if headings[column].starts_with('<') {
            format!("  {text:<width$}")
        } else {
            format!("  {text:>width$}")
        }
    };
    let lines =
        rows.iter().map(|row| row.iter().enumerate().map(cell).collect::<String>().trim_end().to_owned());
    let more = (omitted > 0).then(|| format!("  and {omitted} more"));
    [title.to_owned()].into_iter().chain(lines).chain(more).collect()
}
