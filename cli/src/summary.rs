//! Prints what a finished map found.

use std::path::{Path, PathBuf};

use passmap_map::findings::headlines;
use passmap_map::model::Map;
use passmap_study::save::report_path;
use passmap_support::words::count;

use crate::output::{self, Format};

const LEADS: usize = 4;
const FINDINGS: usize = 6;

#[derive(serde::Serialize)]
struct Summary<'a> {
    map: &'a Path,
    report: PathBuf,
    programs: usize,
    functions: u64,
    passes: usize,
    interactions: usize,
    steps: usize,
    /// What someone could act on.
    leads: Vec<String>,
    failures: usize,
    measured: usize,
    findings: Vec<String>,
    notes: &'a [String],
    fallbacks: &'a [String],
}

pub fn print(map: &Map, folder: &Path, format: Format) -> anyhow::Result<()> {
    let summary = Summary {
        map: folder,
        report: report_path(folder),
        programs: map.programs.len(),
        functions: map.programs.iter().map(|program| program.functions).sum(),
        passes: map.passes.iter().filter(|pass| pass.pipeline.is_some()).count(),
        interactions: map.interactions.len(),
        steps: map.steps.pipelines.iter().map(|pipeline| pipeline.steps.len()).sum(),
        leads: map
            .steps
            .pipelines
            .iter()
            .take(1)
            .flat_map(|it| map.leads(it))
            .map(|lead| lead.text.replace('`', ""))
            .collect(),
        failures: map.failures.len(),
        measured: map.programs.iter().filter(|program| program.base.is_some()).count(),
        findings: headlines(map, FINDINGS),
        notes: &map.notes,
        fallbacks: &map.fallbacks,
    };
    if format == Format::Json {
        return output::print_json(&summary);
    }
    let mut lines = vec![format!(
        "Mapped {}{} on {} of {}: {}.",
        count(summary.passes as u64, "pass"),
        if summary.steps > 0 {
            format!(" and {}", count(summary.steps as u64, "step"))
        } else {
            String::new()
        },
        count(summary.functions, "function"),
        count(summary.programs as u64, "program"),
        count(summary.interactions as u64, "interaction"),
    )];
    lines.extend(
        summary.leads.iter().take(LEADS).chain(&summary.findings).map(|finding| format!("  {finding}")),
    );
    let unmeasured: Vec<_> =
        map.programs.iter().filter_map(|p| Some((&p.name, p.not_measured.as_ref()?))).collect();
    if let Some((name, reason)) = unmeasured.first() {
        let programs = count(unmeasured.len() as u64, "program");
        lines.push(format!("Mapped but not measured: {programs}. {name}: {reason}"));
    }
    lines.extend(map.notes.iter().cloned());
    lines.push(format!("Report: {}\n", summary.report.display()));
    output::print(&lines.join("\n"))
}
