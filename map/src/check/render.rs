//! A report as text for a terminal, Markdown for a pull request, and JUnit XML for a CI server.

use std::collections::BTreeSet;
use std::fmt::Write;

use passmap_support::markdown::{self, code};
use passmap_support::words::{count, printable, xml_escaped};

use super::{Evidence, Finding, Report};

/// How much a short report shows: passes with regressions, findings of each other list, and details.
const PASSES: usize = 10;
const OTHERS: usize = 8;
const DETAILS: usize = 3;

/// Longer lines, such as those with C++ names, are cut in a short report.
const LINE_CHARACTERS: usize = 240;

const BOLD: &str = "\x1b[1m";
const RED: &str = "\x1b[1;31m";
const GREEN: &str = "\x1b[1;32m";
const RESET: &str = "\x1b[0m";

/// Whether a report is cut to what one reads at a glance.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Length {
    Short,
    Full,
}

/// With ANSI colours.
pub fn text(report: &Report, length: Length) -> String {
    let line = |text: &str| length.cut(&printable(text));
    let mut out = format!(
        "baseline:  {}\ncandidate: {}\n",
        line(&report.baseline.to_string()),
        line(&report.candidate.to_string())
    );
    let groups = report.regressions_by_pass();
    if !groups.is_empty() {
        let _ = writeln!(out, "\n{RED}Regressions{RESET}");
    }
    let (shown, hidden) = length.split(&groups, PASSES);
    for (pass, findings) in shown {
        let _ = writeln!(out, "\n  {BOLD}{}{RESET}", line(pass.unwrap_or("(no one pass)")));
        let mut has_shown_evidence = false;
        for finding in findings {
            let _ = writeln!(out, "    {}", line(&finding.summary));
            let mut lines: Vec<_> = details(finding, length).iter().map(|detail| line(detail)).collect();
            if let Some(evidence) = &finding.evidence {
                lines.extend(evidence.witness().map(|witness| printable(&witness)));
                if length == Length::Full || !std::mem::replace(&mut has_shown_evidence, true) {
                    lines.extend(evidence.script().iter().map(|command| format!("$ {}", printable(command))));
                }
            }
            out.extend(lines.iter().map(|text| format!("      {text}\n")));
        }
    }
    if !hidden.is_empty() {
        let _ = writeln!(out, "\n  {}; --all shows them", line(&more_passes(hidden)));
    }
    for (title, colour, findings) in
        [("Improvements", GREEN, &report.improvements), ("Other changes", BOLD, &report.changes)]
    {
        if !findings.is_empty() {
            let _ = writeln!(out, "\n{colour}{title}{RESET}");
            out.extend(other_lines(findings, length).iter().map(|text| format!("  {}\n", line(text))));
        }
    }
    out.push('\n');
    out.extend(footnotes(report).iter().map(|note| line(note) + "\n"));
    let colour = if report.regressions.is_empty() { GREEN } else { RED };
    format!("{out}{colour}{}{RESET}\n", report.headline())
}

pub fn markdown(report: &Report, length: Length) -> String {
    let line = |text: &str| markdown::line(&length.cut(text));
    let outcome = if report.regressions.is_empty() { "passed" } else { "failed" };
    let mut out = format!("## passmap check {outcome}\n\n{}\n\n", report.headline());
    let _ = writeln!(out, "- Baseline: {}", line(&report.baseline.to_string()));
    let _ = writeln!(out, "- Candidate: {}", line(&report.candidate.to_string()));
    let groups = report.regressions_by_pass();
    let (shown, hidden) = length.split(&groups, PASSES);
    for (pass, findings) in shown {
        let _ = writeln!(out, "\n### {}\n", pass.map_or("No one pass".to_owned(), |name| line(&code(name))));
        out.extend(findings.iter().map(|finding| format!("- {}\n", line(&finding.summary))));
        out += "\n<details><summary>Details</summary>\n\n";
        for finding in findings {
            let _ = writeln!(out, "- {}", line(&finding.summary));
            let witness = finding.evidence.as_ref().and_then(Evidence::witness);
            out.extend(
                details(finding, length).iter().chain(&witness).map(|text| format!("  - {}\n", line(text))),
            );
        }
        if let Some(script) =
            findings.iter().flat_map(|it| &it.evidence).map(Evidence::script).find(|it| !it.is_empty())
        {
            out += "\nTo repeat the first that has commands:\n\n";
            out.extend(script.iter().map(|command| format!("    {}\n", printable(command))));
        }
        out += "\n</details>\n";
    }
    if !hidden.is_empty() {
        let _ = writeln!(out, "\n{}.", line(&more_passes(hidden)));
    }
    for (noun, findings) in [("improvement", &report.improvements), ("other change", &report.changes)] {
        if !findings.is_empty() {
            let _ = writeln!(out, "\n<details><summary>{}</summary>\n", count(findings.len() as u64, noun));
            for text in other_lines(findings, length) {
                let (indent, text) = text.strip_prefix("  ").map_or(("", text.as_str()), |text| ("  ", text));
                let _ = writeln!(out, "{indent}- {}", line(text));
            }
            out += "\n</details>\n";
        }
    }
    out.extend(footnotes(report).iter().map(|note| format!("\n{}\n", line(note))));
    out
}

/// One test case for each pass and each expectation, and one for all that is blamed on no pass.
pub fn junit(report: &Report) -> String {
    let mut passes: BTreeSet<_> = report.passes.iter().map(|name| Some(name.as_str())).collect();
    passes.extend(report.regressions.iter().map(|finding| finding.pass.as_deref()).chain([None]));
    let mut cases = Vec::new();
    let is_expectation = |finding: &&Finding| finding.category == super::Category::Expectation;
    for pass in passes {
        let of_pass =
            report.regressions.iter().filter(|it| it.pass.as_deref() == pass && !is_expectation(it));
        cases.push(("pass", pass.unwrap_or("(no one pass)"), of_pass.collect::<Vec<_>>()));
    }
    cases.extend(report.expectations_met.iter().map(|name| ("expectation", name.as_str(), Vec::new())));
    let failed = report.regressions.iter().filter(is_expectation);
    cases.extend(
        report
            .expectations_failed
            .iter()
            .zip(failed)
            .map(|(name, it)| ("expectation", name.as_str(), vec![it])),
    );
    let totals = format!(
        r#"tests="{}" failures="{}""#,
        cases.len(),
        cases.iter().filter(|case| !case.2.is_empty()).count()
    );
    let mut xml = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {totals}>\n");
    let _ = writeln!(xml, r#"  <testsuite name="passmap check" {totals} errors="0" skipped="0">"#);
    for (class, name, findings) in cases {
        let _ = write!(xml, r#"    <testcase classname="passmap.{class}" name="{}">"#, xml_escaped(name));
        if let Some(first) = findings.first() {
            let body: String = findings.iter().map(|finding| whole(finding)).collect();
            let (kind, message) = (crate::model::saved_name(first.category), xml_escaped(&first.summary));
            let _ =
                write!(xml, r#"<failure type="{kind}" message="{message}">{}</failure>"#, xml_escaped(&body));
        }
        xml += "</testcase>\n";
    }
    xml + "  </testsuite>\n</testsuites>\n"
}

impl Length {
    /// The items to show, and the rest. One more item takes no more room than saying that there is one.
    fn split<T>(self, items: &[T], most: usize) -> (&[T], &[T]) {
        items.split_at(if self == Self::Full || items.len() <= most + 1 { items.len() } else { most })
    }

    fn cut(self, text: &str) -> String {
        match text.char_indices().nth(LINE_CHARACTERS) {
            Some((end, _)) if self == Self::Short => format!("{}…", &text[..end]),
            _ => text.to_owned(),
        }
    }
}

fn details(finding: &Finding, length: Length) -> Vec<String> {
    let (shown, hidden) = length.split(&finding.details, DETAILS);
    let more = (!hidden.is_empty()).then(|| format!("and {} more", hidden.len()));
    shown.iter().cloned().chain(more).collect()
}

/// A short list takes the first of each category before the second of any, so that none is crowded out.
fn other_lines(findings: &[Finding], length: Length) -> Vec<String> {
    if length == Length::Full {
        let lines = |it: &Finding| {
            [it.summary.clone()]
                .into_iter()
                .chain(it.details.iter().map(|text| format!("  {text}")))
                .collect::<Vec<_>>()
        };
        return findings.iter().flat_map(lines).collect();
    }
    let (lists, findings): (Vec<_>, Vec<_>) =
        findings.iter().partition(|it| it.category == super::Category::Passes);
    let mut order: Vec<_> = (0..findings.len()).collect();
    order.sort_by_key(|&index| index - findings.partition_point(|it| it.category < findings[index].category));
    let (shown, hidden) = length.split(&order, OTHERS);
    let shown = shown.iter().collect::<BTreeSet<_>>().into_iter().map(|&index| findings[index]);
    let more = (!hidden.is_empty()).then(|| format!("and {} more", hidden.len()));
    lists.into_iter().chain(shown).map(|finding| finding.summary.clone()).chain(more).collect()
}

fn more_passes(groups: &[(Option<&str>, Vec<&Finding>)]) -> String {
    let names: Vec<_> = groups.iter().map(|(pass, _)| pass.map_or("no one pass".to_owned(), code)).collect();
    let regressions = groups.iter().map(|(_, findings)| findings.len()).sum::<usize>();
    format!("And {regressions} lesser regressions, in {}", names.join(", "))
}

fn footnotes(report: &Report) -> Vec<String> {
    let met = report.expectations_met.len() as u64;
    let expectations = (met > 0)
        .then(|| format!("{} {}.", count(met, "expectation"), if met == 1 { "holds" } else { "hold" }));
    report.notes.iter().cloned().chain(expectations).collect()
}

fn whole(finding: &Finding) -> String {
    let evidence =
        finding.evidence.iter().flat_map(|evidence| evidence.witness().into_iter().chain(evidence.script()));
    let lines: String =
        finding.details.iter().cloned().chain(evidence).map(|line| format!("  {line}\n")).collect();
    format!("{}\n{lines}", finding.summary)
}
