//! Rules for which pipeline to pick, and for where a pass does harm.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::tree::{Sample, rule_set};
use super::{Row, features, table};
use crate::lab::Lab;
use crate::program::{Subject, runnable};
use crate::{Error, Harm, Portfolio, Rules};

/// With fewer, a tree that leaves one out cannot split.
pub const MIN_PROGRAMS: usize = 5;

/// A pass harms a program if the score is this much worse with it.
const HARM: f64 = 0.005;

/// How many of the baseline's passes get rules, where the user named none.
const MOST_HARMFUL: usize = 5;

/// A pass, and the pipelines with and without it.
pub struct Suspect {
    pass: String,
    in_baseline: bool,
    with: String,
    without: String,
}

impl Suspect {
    /// The passes that the settings name, or else all of the baseline's.
    pub fn all(lab: &Lab) -> Result<Vec<Self>, Error> {
        let opt = lab.tools.front.opt();
        let baseline = runnable(&lab.baseline);
        // Spelt out, a standard pipeline loses a few settings, so both sides are spelt out.
        let expanded = opt.expand(&baseline)?;
        let names: Vec<&str> = expanded.leaves().iter().map(|leaf| leaf.pass.name.as_str()).collect();
        let ablation = |name: &str| Self {
            pass: name.to_owned(),
            in_baseline: true,
            with: expanded.to_string(),
            without: runnable(&expanded.without(name).to_string()),
        };
        let Some(list) = &lab.settings.rules_for else {
            let transforms =
                |name: &&str| lab.space.moves.iter().any(|step| step.name == *name && !step.is_pipeline());
            let distinct: std::collections::BTreeSet<_> = names.into_iter().filter(transforms).collect();
            return Ok(distinct.into_iter().map(ablation).collect());
        };
        let suspect = |pass: passmap_llvm::Pass| match names.contains(&pass.bare_name()) {
            true => ablation(pass.bare_name()),
            false => Self {
                in_baseline: false,
                with: format!("{baseline},{}", pass.pipeline),
                without: baseline.clone(),
                pass: pass.name,
            },
        };
        Ok(opt.passes(Some(list))?.into_iter().map(suspect).collect())
    }
}

pub fn fit(lab: &Lab, subjects: &[Subject], portfolio: &Portfolio, suspects: &[Suspect]) -> Option<Rules> {
    let features: Vec<Option<Vec<f64>>> =
        subjects.par_iter().map(|subject| features::of(subject).ok()).collect();
    let fit_to = |answers: Vec<Option<&str>>| {
        let known =
            features.iter().zip(answers).filter_map(|(features, answer)| features.as_deref().zip(answer));
        let samples: Vec<_> = known.map(|(features, answer)| Sample { features, answer }).collect();
        (samples.len() >= MIN_PROGRAMS).then(|| rule_set(&samples, &features::names()))
    };
    let member_for = |subject: &Subject| {
        let member =
            portfolio.pipelines.iter().find(|member| member.programs.contains_key(&subject.program.name));
        member.map(|member| member.name.as_str())
    };
    let Some(pick) = fit_to(subjects.iter().map(member_for).collect()) else {
        lab.tools
            .progress
            .warn(&format!("there are no rules, as fewer than {MIN_PROGRAMS} programs were tuned"));
        return None;
    };
    let pipelines = suspects.iter().flat_map(|suspect| [suspect.with.clone(), suspect.without.clone()]);
    let rows = table(lab, "looking for passes that do harm", subjects, pipelines, false)?;
    let harm_of = |suspect: &Suspect| {
        let harmed = harmed(suspect, &rows)?;
        let names = subjects.iter().zip(&harmed).filter(|(_, harmed)| **harmed == Some(true));
        Some(Harm {
            pass: suspect.pass.clone(),
            in_baseline: suspect.in_baseline,
            programs: names.map(|(subject, _)| subject.program.name.clone()).collect(),
            rules: fit_to(
                harmed.iter().map(|h| h.map(|yes| if yes { "harms" } else { "no harm" })).collect(),
            )?,
        })
    };
    let mut harm: Vec<Harm> = suspects.par_iter().filter_map(harm_of).collect();
    if lab.settings.rules_for.is_none() {
        harm.retain(|harm| !harm.programs.is_empty());
        harm.sort_by_key(|harm| Reverse(harm.programs.len()));
        harm.truncate(MOST_HARMFUL);
    }
    Some(Rules { pick, harm })
}

/// For each program, whether the pass harms it; `None` where either build fails.
fn harmed(suspect: &Suspect, rows: &[Row]) -> Option<Vec<Option<bool>>> {
    let row = |pipeline: &str| rows.iter().find(|row| row.pipeline == pipeline);
    let (with, without) = row(&suspect.with).zip(row(&suspect.without))?;
    let is_harmed =
        |program| Some(with.score(program)? as f64 > without.score(program)? as f64 * (1.0 + HARM));
    Some((0..with.scores.len()).map(is_harmed).collect())
}
