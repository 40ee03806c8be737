//! The page of `passmap check`: regressions by the pass to blame, each with its evidence.

use passmap_map::check::{Finding, Report};

use crate::article::fill;
use crate::text::count;
use crate::{Block, Cell, Document, Tone};

/// With more regressions than this, all start folded, so that the page reads as a list.
const MAX_UNFOLDED: usize = 5;

/// Details shown before the rest fold away.
const SHOWN_DETAILS: usize = 8;

/// The result of a check as one HTML page.
pub fn check_page(report: &Report) -> String {
    check_page_with(report, &[])
}

/// As [`check_page`], with more after the regressions.
pub fn check_page_with(report: &Report, more: &[Block]) -> String {
    let mut page = Document::new("Check");
    page.verdict(if report.regressions.is_empty() { Tone::Good } else { Tone::Bad }, &report.headline());
    page.facts(&[("Baseline", report.baseline.to_string()), ("Candidate", report.candidate.to_string())]);
    regressions(&mut page, report);
    fill(&mut page, more);
    for (title, findings) in [("Improvements", &report.improvements), ("Other changes", &report.changes)] {
        if !findings.is_empty() {
            page.section(title);
            findings.iter().for_each(|finding| fold(&mut page, finding));
        }
    }
    let outcomes =
        [(&report.expectations_failed, "failed", Tone::Bad), (&report.expectations_met, "met", Tone::Good)];
    let rows = outcomes.into_iter().flat_map(|(names, outcome, tone)| {
        names.iter().map(move |name| vec![Cell::text(name), Cell::text(outcome).tone(tone)])
    });
    if rows.clone().next().is_some() {
        page.section("Expectations").table(&["expectation", "outcome"], rows);
    }
    if !report.notes.is_empty() {
        page.section("Not compared").list(&report.notes);
    }
    page.html()
}

fn regressions(page: &mut Document, report: &Report) {
    if !report.regressions.is_empty() {
        page.section("Regressions");
    }
    for (pass, findings) in report.regressions_by_pass() {
        page.heading(&pass.map_or_else(|| "Not blamed on one pass".to_owned(), |pass| format!("`{pass}`")));
        for finding in findings {
            if report.regressions.len() > MAX_UNFOLDED {
                fold(page, finding);
            } else {
                explain(page.verdict(Tone::Plain, &format!("{}.", finding.summary)), finding);
            }
        }
    }
}

fn fold(page: &mut Document, finding: &Finding) {
    let summary = format!("{}.", finding.summary);
    if finding.details.is_empty()
        && finding
            .evidence
            .as_ref()
            .is_none_or(|evidence| evidence.script().is_empty() && evidence.file.is_none())
    {
        page.list([summary]);
    } else {
        page.folded(&summary, |page| explain(page, finding));
    }
}

fn explain(page: &mut Document, finding: &Finding) {
    let (shown, rest) = finding.details.split_at(finding.details.len().min(SHOWN_DETAILS));
    page.list(shown).folded(&count(rest.len() as u64, "more line"), |page| {
        page.list(rest);
    });
    if let Some(evidence) = &finding.evidence {
        if let Some(witness) = evidence.witness() {
            page.sentence(&format!("The {witness}."));
        }
        if !evidence.views.is_empty() {
            page.define_edit()
                .diff_legend(evidence.views.iter().flat_map(|view| &view.rows).any(|row| row.0 == '!'));
        }
        for view in &evidence.views {
            page.view(view);
        }
        page.commands(&evidence.script());
    }
}
