//! Compares a candidate map with a baseline, and says which pass is behind each difference.
//!
//! The passes of the two maps are paired first, across renames. Each comparison then reports plain
//! observations, which the limits judge. Last, like observations of one pass are joined into a finding.

mod costs;
mod edits;
mod failures;
mod interactions;
mod ledger;
mod metadata;
mod pairing;
pub mod render;
mod report;
mod settings;
mod steps;

use std::collections::BTreeSet;

use passmap_support::markdown::code;
use passmap_support::suggest;

pub use report::{Category, Evidence, Finding, Report, Side};
pub use settings::{Limits, Settings};

use crate::model::{Map, Provenance};
use ledger::Ledger;
use pairing::Pairing;

/// Two maps that can be compared.
pub struct Comparison<'a> {
    /// With its passes under the ids that the candidate has for them.
    baseline: Map,
    candidate: &'a Map,
    pairing: Pairing,
    settings: Settings,
    /// The names of the passes to report on; none stands for all.
    only: BTreeSet<String>,
}

/// Knows where the baseline's and the candidate's runs of -O3 part.
pub trait Tracer {
    /// One entry for each function of `program` that -O3 leaves differently, the earliest first.
    fn divergences(&self, program: &str) -> Vec<Divergence>;
    fn witness(&self, program: &str, divergence: &Divergence) -> Option<Evidence>;
}

/// The first step of -O3 that treats a function differently.
#[derive(Clone, Debug, PartialEq)]
pub struct Divergence {
    pub function: String,
    /// The name of the step's pass; `None` if the function differed before the first step.
    pub pass: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ComparisonError {
    #[error("the maps cannot be compared: {0}")]
    Incomparable(String),
    #[error("{place} names the {noun} `{name}`, which neither map has{}", .nearest.as_ref().map(|name| format!("; did you mean `{name}`?")).unwrap_or_default())]
    Unknown { place: &'static str, noun: &'static str, name: String, nearest: Option<String> },
}

impl<'a> Comparison<'a> {
    pub fn new(
        baseline: &Map,
        candidate: &'a Map,
        settings: Settings,
        only: &[String],
    ) -> Result<Self, ComparisonError> {
        same_experiment(&baseline.provenance, &candidate.provenance)
            .map_err(ComparisonError::Incomparable)?;
        if baseline.provenance.stages.interact && candidate.provenance.stages.interact {
            same_corpus(baseline, candidate)?;
        }
        let passes: Vec<_> =
            baseline.passes.iter().chain(&candidate.passes).map(|pass| pass.name.as_str()).collect();
        let programs: Vec<_> = baseline.programs.iter().map(|program| program.name.as_str()).collect();
        known("--only", "pass", only, &passes)?;
        known("check.passes", "pass", settings.passes.keys(), &passes)?;
        known("check.programs", "program", settings.programs.keys(), &programs)?;
        let pairing = Pairing::of(baseline, candidate, &settings.renamed);
        let only = only.iter().map(|name| pairing.new_name(name).to_owned()).collect();
        Ok(Self { baseline: pairing.apply(baseline), candidate, pairing, settings, only })
    }

    /// The map that expectations are about: the candidate, or with `only`, the baseline with the
    /// candidate's results for those passes.
    pub fn subject(&self) -> Map {
        let mut map = self.candidate.clone();
        if self.only.is_empty() {
            return map;
        }
        let chosen: BTreeSet<_> = map
            .passes
            .iter()
            .filter(|pass| self.only.contains(&pass.name))
            .map(|pass| pass.id.clone())
            .collect();
        let old = &self.baseline;
        let mut passes = old.passes.clone();
        passes.retain(|pass| !chosen.contains(&pass.id));
        map.passes.retain(|pass| passes.iter().all(|kept| kept.id != pass.id));
        map.passes.extend(passes);
        overlay(&mut map.dependencies, &old.dependencies, |edge| chosen.contains(&edge.from));
        overlay(&mut map.interactions, &old.interactions, |edge| {
            chosen.contains(&edge.from) || chosen.contains(&edge.to)
        });
        map.interaction_programs.clear();
        overlay(&mut map.effects, &old.effects, |effect| chosen.contains(&effect.pass));
        overlay(&mut map.audit, &old.audit, |finding| chosen.contains(&finding.pass));
        if map.steps.pipelines.is_empty() {
            map.steps.clone_from(&old.steps);
        }
        map.witnesses.extend(old.witnesses.iter().cloned());
        map
    }

    pub fn run(&self, tracer: &dyn Tracer) -> Report {
        let mut ledger = Ledger::new(self);
        self.pairing.report(&mut ledger);
        failures::compare(&mut ledger);
        metadata::compare(&mut ledger);
        edits::compare(&mut ledger);
        interactions::compare(&mut ledger);
        steps::compare(&mut ledger);
        costs::compare(&mut ledger, tracer);
        let mut report = ledger.into_report();
        report.sort();
        report
    }
}

/// Refuses maps of different programs. Of the candidate it needs only their names and digests.
pub fn same_corpus(baseline: &Map, candidate: &Map) -> Result<(), ComparisonError> {
    compare_programs(baseline, candidate).map_err(|reason| {
        ComparisonError::Incomparable(format!(
            "they are of another corpus: {reason}; make the baseline again"
        ))
    })
}

fn overlay<T: Clone>(new: &mut Vec<T>, old: &[T], is_chosen: impl Fn(&T) -> bool) {
    new.retain(&is_chosen);
    new.extend(old.iter().filter(|item| !is_chosen(item)).cloned());
}

fn known<'a>(
    place: &'static str,
    noun: &'static str,
    names: impl IntoIterator<Item = &'a String>,
    known: &[&str],
) -> Result<(), ComparisonError> {
    names.into_iter().find(|name| !known.contains(&name.as_str())).map_or(Ok(()), |name| {
        let nearest = suggest(name, known.iter().copied()).map(str::to_owned);
        Err(ComparisonError::Unknown { place, noun, name: name.clone(), nearest })
    })
}

fn same_experiment(old: &Provenance, new: &Provenance) -> Result<(), String> {
    if !(old.stages.interact && new.stages.interact) {
        let shares_a_stage =
            old.stages.extract && new.stages.extract || old.stages.observe && new.stages.observe;
        return shares_a_stage
            .then_some(())
            .ok_or_else(|| "no stage ran for both, so they share no results".to_owned());
    }
    if old.base != new.base {
        return Err(format!(
            "the baseline's base pipeline is `{}`, and the candidate's is `{}`",
            old.base, new.base
        ));
    }
    if let (Some(old), Some(new)) = (old.counter_name(), new.counter_name())
        && old != new
    {
        return Err(format!(
            "the baseline's counter is {old}, and the candidate's is {new}; choose one with --counter"
        ));
    }
    if old.shard != new.shard {
        return Err(
            "they are different shards of a map; join the shards with `passmap merge` first".to_owned()
        );
    }
    if old.strip_optnone != new.strip_optnone {
        return Err("only one of them was made with --strip-optnone".to_owned());
    }
    Ok(())
}

fn compare_programs(baseline: &Map, candidate: &Map) -> Result<(), String> {
    for (one, other, side) in [(baseline, candidate, "baseline"), (candidate, baseline, "candidate")] {
        for program in &one.programs {
            match other.programs.iter().find(|other| other.name == program.name) {
                Some(other) if other.digest != program.digest => {
                    return Err(format!("{} has changed", code(&program.name)));
                }
                // A program that one toolchain cannot read is a finding, not another corpus.
                None if other.failures.iter().all(|failure| failure.program != program.name) => {
                    return Err(format!("only the {side} has {}", code(&program.name)));
                }
                _ => {}
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests;
