//! Finds the baseline's passes in the candidate, where they may have another name or level.

use std::collections::{BTreeMap, BTreeSet};

use passmap_support::words::count;

use super::Category;
use super::ledger::{Detail, Ledger, Verdict, some_of};
use crate::model::{Map, Pass};

/// Each renamed pass, as the baseline and the candidate have it.
pub struct Pairing(Vec<(Pass, Pass)>);

/// Whether two passes are the same one.
type Rule<'a> = &'a dyn Fn(&Pass, &Pass) -> bool;

impl Pairing {
    /// `renamed` holds the renames that the user states, by name.
    pub fn of(baseline: &Map, candidate: &Map, renamed: &BTreeMap<String, String>) -> Self {
        let (mut gone, mut fresh) = (only_in(baseline, candidate), only_in(candidate, baseline));
        let letters = |pass: &Pass| pass.name.replace(['-', '_'], "");
        let rules: [Rule; 4] = [
            &|old, new| renamed.get(&old.name) == Some(&new.name),
            &|old, new| letters(old) == letters(new),
            &|old, new| old.class.is_some() && old.class == new.class,
            &|old, new| {
                old.level == new.level && !old.edit_kinds.is_empty() && old.edit_kinds == new.edit_kinds
            },
        ];
        let mut pairs = Vec::new();
        for rule in rules {
            let fits = |old: &Pass, new: &Pass| old.analysis == new.analysis && rule(old, new);
            for old in gone.clone() {
                let matches: Vec<_> = fresh.iter().copied().filter(|new| fits(old, new)).collect();
                // A rule that could pair a pass in two ways proves nothing.
                if let [new] = matches[..]
                    && gone.iter().filter(|rival| fits(rival, new)).count() == 1
                {
                    gone.retain(|pass| pass.id != old.id);
                    fresh.retain(|pass| pass.id != new.id);
                    pairs.push((old.clone(), new.clone()));
                }
            }
        }
        Self(pairs)
    }

    pub fn new_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.0.iter().find(|(old, _)| old.name == name).map_or(name, |(_, new)| &new.name)
    }

    /// The baseline under the candidate's ids and names.
    pub fn apply(&self, baseline: &Map) -> Map {
        let new: BTreeMap<_, _> = self.0.iter().map(|(old, new)| (&old.id, new)).collect();
        let rename = |id: &mut String| {
            if let Some(pass) = new.get(id) {
                id.clone_from(&pass.id);
            }
        };
        let mut map = baseline.clone();
        for pass in &mut map.passes {
            if let Some(new) = new.get(&pass.id) {
                (pass.id, pass.name) = (new.id.clone(), new.name.clone());
            }
        }
        map.dependencies.iter_mut().flat_map(|edge| [&mut edge.from, &mut edge.to]).for_each(rename);
        for edge in &mut map.interactions {
            [&mut edge.from, &mut edge.to].into_iter().for_each(rename);
            if edge.relation.is_symmetric() && edge.from > edge.to {
                std::mem::swap(&mut edge.from, &mut edge.to);
            }
        }
        map.effects.iter_mut().map(|effect| &mut effect.pass).for_each(rename);
        map.pipelines
            .iter_mut()
            .flat_map(|pipeline| &mut pipeline.steps)
            .map(|step| &mut step.pass)
            .for_each(rename);
        map.failures
            .iter_mut()
            .flat_map(|failure| failure.pass.iter_mut().chain(&mut failure.after))
            .for_each(rename);
        map.audit
            .iter_mut()
            .flat_map(|it| [&mut it.pass].into_iter().chain(&mut it.analysis))
            .for_each(rename);
        map
    }

    pub fn report(&self, ledger: &mut Ledger) {
        let renamed = self.0.iter().filter(|(_, new)| ledger.covers(&new.name)).map(|(old, new)| {
            let text = match old.name == new.name {
                true => format!("`{}` was a {} pass, and is now a {} pass", old.name, old.level, new.level),
                false => format!("`{}` is now `{}`", old.name, new.name),
            };
            (new.name.as_str(), Detail::new(importance(new), text))
        });
        list(ledger, Verdict::Change, "renamed", renamed.collect());
        let (old, new) = (ledger.old.map, ledger.new.map);
        let listed: Vec<_> = old
            .provenance
            .passes
            .iter()
            .flat_map(|list| list.split([',', '<', '(', ')']))
            .map(str::trim)
            .collect();
        // A pass that the user asked for by name must not vanish in silence.
        let (asked_for, others): (Vec<_>, _) = only_in(old, new)
            .into_iter()
            .partition(|pass| pass.pipeline.is_some() && listed.contains(&pass.name.as_str()));
        let was_dropped = |pass: &&Pass| pass.pipeline.is_some() && new.provenance.stages.interact;
        let in_both = old.passes.iter().filter(|pass| ledger.new.passes.contains_key(pass.id.as_str()));
        let dropped =
            in_both.clone().filter(was_dropped).filter(|pass| !ledger.new.is_studied(&pass.id)).collect();
        let taken_up = in_both
            .filter(|pass| {
                pass.pipeline.is_none() && old.provenance.stages.interact && ledger.new.is_studied(&pass.id)
            })
            .collect();
        for (verdict, what, passes) in [
            (Verdict::Regression, "removed", asked_for),
            (Verdict::Change, "removed", others),
            (Verdict::Change, "added", only_in(new, old)),
            (Verdict::Change, "run for the baseline only", dropped),
            (Verdict::Change, "run for the candidate only", taken_up),
        ] {
            let covered = passes.into_iter().filter(|pass| ledger.covers(&pass.name));
            let entries = covered
                .map(|pass| (pass.name.as_str(), Detail::new(importance(pass), describe(pass))))
                .collect();
            list(ledger, verdict, what, entries);
        }
    }
}

fn only_in<'a>(map: &'a Map, other: &Map) -> Vec<&'a Pass> {
    let ids: BTreeSet<_> = other.passes.iter().map(|pass| &pass.id).collect();
    map.passes.iter().filter(|pass| !ids.contains(&pass.id)).collect()
}

/// Passes that changed code come first, then those that were run.
fn importance(pass: &Pass) -> f64 {
    pass.functions_changed.map_or(0.0, |functions| 1.0 + functions as f64)
}

fn describe(pass: &Pass) -> String {
    let kind = if pass.analysis { "analysis" } else { "pass" };
    let work =
        pass.functions_changed.map(|functions| format!(" that changes {}", count(functions, "function")));
    format!("`{}`, a {} {kind}{}", pass.name, pass.level, work.unwrap_or_default())
}

fn list(ledger: &mut Ledger, verdict: Verdict, what: &str, mut entries: Vec<(&str, Detail)>) {
    entries.sort_by(|a, b| b.1.weight.total_cmp(&a.1.weight));
    let (names, details): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
    let verb = if names.len() == 1 { "was" } else { "were" };
    let summary =
        format!("{} {verb} {what}: {}", count(names.len() as u64, "pass"), some_of(names.iter().copied()));
    let pass = names.first().copied().filter(|_| names.len() == 1);
    ledger.add(verdict, Category::Passes, pass, summary, details);
}
