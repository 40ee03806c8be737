//! What the comparisons share: the two maps, indexed, and the findings so far.

use std::collections::{BTreeMap, BTreeSet};

use passmap_support::markdown::code;

use super::settings::Measure;
use super::{Category, Comparison, Evidence, Finding, Report, Side};
use crate::model::{Effect, Map, Pass, Program, Stages};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Regression,
    Improvement,
    Change,
}

/// One difference, as a line of a finding.
pub struct Detail {
    pub weight: f64,
    pub text: String,
    pub evidence: Option<Evidence>,
}

/// One map, indexed.
pub struct Indexed<'a> {
    pub map: &'a Map,
    pub passes: BTreeMap<&'a str, &'a Pass>,
    effects: BTreeMap<(&'a str, &'a str), &'a Effect>,
}

pub struct Ledger<'a> {
    pub old: Indexed<'a>,
    pub new: Indexed<'a>,
    check: &'a Comparison<'a>,
    report: Report,
}

impl Verdict {
    /// `loss` is positive for the worse. A gain counts from the default limit, so that a lenient or
    /// disabled limit does not hide it.
    pub fn of(loss: f64, limit: f64, measure: Measure) -> Self {
        if loss > limit {
            Self::Regression
        } else if -loss > limit.min(measure.default_limit()) {
            Self::Improvement
        } else {
            Self::Change
        }
    }
}

impl Detail {
    pub fn new(weight: f64, text: String) -> Self {
        Self { weight, text, evidence: None }
    }
}

impl<'a> Indexed<'a> {
    fn of(map: &'a Map) -> Self {
        let passes = map.passes.iter().map(|pass| (pass.id.as_str(), pass)).collect();
        let effects =
            map.effects.iter().map(|effect| ((effect.pass.as_str(), effect.program.as_str()), effect));
        Self { map, passes, effects: effects.collect() }
    }

    pub fn effect(&self, pass: &Pass, program: &Program) -> Option<&'a Effect> {
        self.effects.get(&(pass.id.as_str(), program.name.as_str())).copied()
    }

    pub fn is_studied(&self, id: &str) -> bool {
        self.passes.get(id).is_some_and(|pass| pass.pipeline.is_some())
    }
}

impl<'a> Ledger<'a> {
    pub fn new(check: &'a Comparison<'a>) -> Self {
        let report = Report {
            baseline: Side::of(&check.baseline),
            candidate: Side::of(check.candidate),
            ..Report::default()
        };
        Self { old: Indexed::of(&check.baseline), new: Indexed::of(check.candidate), check, report }
    }

    /// Whether a stage ran for both maps. If it ran for one, the report says what was left out.
    pub fn both_ran(&mut self, stage: fn(&Stages) -> bool, results: &str) -> bool {
        let (old, new) = (stage(&self.old.map.provenance.stages), stage(&self.new.map.provenance.stages));
        if old != new {
            let side = if old { "baseline" } else { "candidate" };
            self.note(format!("Only the {side} has {results}, so they were not compared."));
        }
        old && new
    }

    /// Whether edits were counted and classified alike in the two maps. Version 0.1.0 did both in another way,
    /// and so does a map without the probe.
    pub fn have_one_method(&self) -> bool {
        let is_early = |side: &Indexed| side.map.provenance.passmap_version == "0.1.0";
        is_early(&self.old) == is_early(&self.new) && self.old.map.probed == self.new.map.probed
    }

    pub fn note(&mut self, note: String) {
        if !self.report.notes.contains(&note) {
            self.report.notes.push(note);
        }
    }

    pub fn covers_all(&self) -> bool {
        self.check.only.is_empty()
    }

    /// Whether the report covers the pass with this name.
    pub fn covers(&self, name: &str) -> bool {
        self.covers_all() || self.check.only.contains(name)
    }

    /// The covered passes that both maps ran, each as the baseline's and the candidate's.
    pub fn studied(&self) -> Vec<(&'a Pass, &'a Pass)> {
        let both =
            self.old.passes.iter().filter(|(id, _)| self.old.is_studied(id) && self.new.is_studied(id));
        both.map(|(id, old)| (*old, self.new.passes[id])).filter(|(_, new)| self.covers(&new.name)).collect()
    }

    pub fn programs(&self) -> Vec<(&'a Program, &'a Program)> {
        let new: BTreeMap<_, _> =
            self.new.map.programs.iter().map(|program| (&program.name, program)).collect();
        self.old.map.programs.iter().filter_map(|old| Some((old, *new.get(&old.name)?))).collect()
    }

    pub fn name(&self, id: &'a str) -> &'a str {
        self.new.passes.get(id).or_else(|| self.old.passes.get(id)).map_or(id, |pass| &pass.name)
    }

    pub fn limit(&self, measure: Measure, pass: Option<&str>, program: Option<&str>) -> f64 {
        self.check.settings.limit(measure, pass, program)
    }

    /// Records a finding, unless it has no details. It takes the evidence of its gravest detail that has any.
    pub fn add(
        &mut self,
        verdict: Verdict,
        category: Category,
        pass: Option<&str>,
        summary: String,
        mut details: Vec<Detail>,
    ) {
        details.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        if details.is_empty() {
            return;
        }
        let finding = Finding {
            category,
            pass: pass.map(str::to_owned),
            summary,
            weight: details.iter().map(|detail| detail.weight).sum(),
            evidence: details.iter_mut().find_map(|detail| detail.evidence.take()),
            details: details.into_iter().map(|detail| detail.text).collect(),
        };
        match verdict {
            Verdict::Regression => self.report.regressions.push(finding),
            Verdict::Improvement => self.report.improvements.push(finding),
            Verdict::Change => self.report.changes.push(finding),
        }
    }

    pub fn into_report(self) -> Report {
        let mut passes: BTreeSet<_> = self.studied().iter().map(|(_, new)| new.name.clone()).collect();
        if passes.is_empty() {
            let shared =
                self.new.passes.values().filter(|pass| self.old.passes.contains_key(pass.id.as_str()));
            passes = shared.map(|pass| pass.name.clone()).filter(|name| self.covers(name)).collect();
        }
        let programs = self.programs().len() as u64;
        Report { passes: passes.into_iter().collect(), programs, ..self.report }
    }
}

/// `12.5%`, with enough digits that a small share is not shown as 0.
pub fn percent(share: f64) -> String {
    match 100.0 * share.abs() {
        percent if percent >= 10.0 => format!("{percent:.0}%"),
        percent if percent >= 1.0 => format!("{percent:.1}%"),
        percent if percent >= 0.01 => format!("{percent:.2}%"),
        _ => "under 0.01%".to_owned(),
    }
}

/// The first few of `names` in backticks, and how many more there are.
pub fn some_of<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.into_iter().map(code).collect();
    match names.as_slice() {
        [] => String::new(),
        [one] => one.clone(),
        [first, second, _, _, ..] => format!("{first}, {second} and {} more", names.len() - 2),
        [most @ .., last] => format!("{} and {last}", most.join(", ")),
    }
}
