//! A pipeline in order, with how much each step changed. Runs of passes that recur fold into a unit.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use maud::{Markup, html};
use passmap_map::model::{Map, Pipeline, Step};

use super::index::Index;
use super::stage::Stage;
use super::steps;
use crate::text::{count, grouped, label, link_segment};
use crate::{html, legend};

const LONGEST_RUN: usize = 6;

/// The pipeline that a reader sees first.
pub fn usual(map: &Map) -> Option<&Pipeline> {
    let name = map.steps.pipelines.first().map_or("O3", |studied| &studied.name);
    map.pipelines.iter().find(|pipeline| pipeline.name == name).or(map.pipelines.first())
}

pub fn page(index: &Index<'_>, pipeline: Option<&Pipeline>) -> Markup {
    let map = index.map;
    let Some(pipeline) = pipeline else {
        return html! { h1 { "Pipeline" } p { "This map holds no pipeline." } (Stage::Observe.notice(map)) };
    };
    html! {
        h1 { "Pipeline " (label(&pipeline.name, 60)) }
        nav.tabs aria-label="Pipelines" {
            @for other in &map.pipelines {
                a href={ "#/pipeline/" (link_segment(&other.name)) } aria-current=[(other.name == pipeline.name).then_some("true")] {
                    (label(&other.name, 30))
                }
            }
        }
        @match map.steps.pipeline(&pipeline.name) {
            Some(studied) => (steps::view(index, studied)),
            None => (folded(index, pipeline)),
        }
        @if !pipeline.text.is_empty() {
            details { summary { "As text for " code { "opt -passes=" } } (html::commands(&[&pipeline.text])) }
        }
    }
}

/// Of a pipeline whose steps were not studied.
fn folded(index: &Index<'_>, pipeline: &Pipeline) -> Markup {
    let steps = &pipeline.steps;
    let units = units(steps);
    let most = units.iter().filter_map(|unit| edits(&steps[unit.steps.clone()])).max();
    let lines = Lines { index, steps, most };
    html! {
        p.muted { (summary(steps)) }
        @if most.is_some() { (legend::edit()) }
        @if index.map.provenance.toolchain.is_some() && pipeline.name.starts_with('O') {
            p.notice {
                "Its steps were not studied. To see what each is worth, run "
                code { "passmap map --pipeline " (pipeline.name) } "."
            }
        }
        div.pipeline.untraced[most.is_none()] {
            div.step.heading { span { "#" } span { "pass" } span { "functions" } span { "edits" } }
            (lines.nested(&units, 0))
        }
    }
}

/// One step, or one occurrence of a run.
#[derive(Debug, PartialEq)]
struct Unit {
    steps: Range<usize>,
    /// How often its run occurs in the pipeline; 1 for a single step.
    occurrences: usize,
}

/// Cuts the steps into units. A run is the same passes in any order inside one adaptor, and the run
/// that saves most lines is folded first.
fn units(steps: &[Step]) -> Vec<Unit> {
    let mut free = vec![true; steps.len()];
    let mut units = Vec::new();
    while let Some(run) = best_run(steps, &free) {
        for occurrence in &run {
            free[occurrence.clone()].fill(false);
            units.push(Unit { steps: occurrence.clone(), occurrences: run.len() });
        }
    }
    units
        .extend((0..steps.len()).filter(|&at| free[at]).map(|at| Unit { steps: at..at + 1, occurrences: 1 }));
    units.sort_by_key(|unit| unit.steps.start);
    units
}

fn best_run(steps: &[Step], free: &[bool]) -> Option<Vec<Range<usize>>> {
    let mut runs = BTreeMap::<Vec<&str>, Vec<Range<usize>>>::new();
    for length in 2..=LONGEST_RUN {
        for (start, window) in steps.windows(length).enumerate() {
            let range = start..start + length;
            if free[range.clone()].contains(&false)
                || window.iter().any(|step| step.adaptors != window[0].adaptors)
            {
                continue;
            }
            let mut passes: Vec<_> = window.iter().map(|step| &*step.pass).collect();
            passes.sort_unstable();
            let occurrences = runs.entry(passes).or_default();
            if occurrences.last().is_none_or(|last| last.end <= start) {
                occurrences.push(range);
            }
        }
    }
    let recurring = runs.into_values().filter(|occurrences| occurrences.len() > 1);
    // Recurrence counts for more than length: a pair seen six times is an idiom, and its chance neighbours are not.
    recurring.max_by_key(|run| ((run.len() - 1).pow(2) * run[0].len(), Reverse(run[0].start)))
}

fn summary(steps: &[Step]) -> String {
    let total = count(steps.len() as u64, "step");
    let idle = steps.iter().filter(|step| step.is_idle()).count();
    let changes = match edits(steps) {
        Some(edits) => {
            format!(", which make {} over all programs; {idle} of them change nothing", count(edits, "edit"))
        }
        None => String::new(),
    };
    format!("{total}{changes}. Runs that recur are folded.")
}

fn edits(steps: &[Step]) -> Option<u64> {
    steps.iter().filter_map(|step| step.distance).reduce(u64::saturating_add)
}

struct Lines<'a> {
    index: &'a Index<'a>,
    steps: &'a [Step],
    /// The edits of the busiest unit, if the pipeline was traced.
    most: Option<u64>,
}

impl Lines<'_> {
    /// Units that share `depth` adaptors, inside those that they have beyond.
    fn nested(&self, units: &[Unit], depth: usize) -> Markup {
        let adaptor = |unit: &Unit| self.steps[unit.steps.start].adaptors.get(depth);
        html! {
            @for group in units.chunk_by(|a, b| adaptor(a) == adaptor(b)) {
                @match adaptor(&group[0]) {
                    Some(name) => div.adaptor style={ "--depth:" (depth + 1) } {
                        div.step { span {} span.muted { code { (name) } } }
                        (self.nested(group, depth + 1))
                    },
                    None => { @for unit in group { (self.unit(unit)) } },
                }
            }
        }
    }

    fn unit(&self, unit: &Unit) -> Markup {
        let steps = &self.steps[unit.steps.clone()];
        if steps.len() == 1 {
            return self.step(unit.steps.start);
        }
        html! {
            details.run {
                summary.step.idle[steps.iter().all(Step::is_idle)] {
                    span { (unit.steps.start) "–" (unit.steps.end - 1) }
                    span {
                        span.unit { (steps.iter().map(|step| self.index.name(&step.pass)).collect::<Vec<_>>().join(" + ")) }
                        small { " recurs ×" (unit.occurrences) }
                    }
                    span {}
                    (self.bar(edits(steps)))
                }
                @for position in unit.steps.clone() { (self.step(position)) }
            }
        }
    }

    fn step(&self, position: usize) -> Markup {
        let step = &self.steps[position];
        let name = self.index.pass(&step.pass).map(|pass| &pass.name);
        let parameters = name.and_then(|name| step.text.strip_prefix(name));
        html! {
            div.step.idle[step.is_idle()] data-pass=(step.pass) {
                span { (position) }
                span title=(step.text) {
                    @match parameters {
                        Some(parameters) => { (self.index.link(&step.pass)) code.muted { (parameters) } },
                        None => code { (step.text) },
                    }
                }
                span { (step.functions_changed.map(grouped).unwrap_or_default()) }
                (self.bar(step.distance))
            }
        }
    }

    fn bar(&self, edits: Option<u64>) -> Markup {
        html! {
            @match edits.zip(self.most) {
                Some((edits, most)) => span.edits style=(html::share(edits, most)) { (grouped(edits)) },
                None => span {},
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is a pass, with a `/` before it for each adaptor.
    fn in_units(pipeline: &str) -> String {
        let step = |word: &str| Step {
            pass: word.trim_start_matches('/').to_owned(),
            adaptors: vec!["loop".to_owned(); word.matches('/').count()],
            ..Step::default()
        };
        let steps: Vec<_> = pipeline.split(' ').map(step).collect();
        let unit = |unit: Unit| steps[unit.steps].iter().map(|step| &*step.pass).collect::<String>();
        units(&steps).into_iter().map(unit).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_run_folds_in_either_order() {
        assert_eq!(in_units("a i s b s i c i s"), "a is b si c is");
    }

    #[test]
    fn the_longer_of_two_runs_that_recur_alike_wins() {
        assert_eq!(in_units("a b c x a b c"), "abc x abc");
    }

    #[test]
    fn a_run_neither_crosses_an_adaptor_nor_overlaps_itself() {
        assert_eq!(in_units("a /b x a /b"), "a b x a b");
        assert_eq!(in_units("a b a"), "a b a");
    }
}
