//! What the study of steps suggests doing to a pipeline, each with the command that tries it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use passmap_support::shell::quote;
use passmap_support::words::{count, printable};

use crate::StudiedStep;
use crate::model::{Map, Provenance};
use crate::steps::{Followed, Position, StepEdge, StepLink, StepRelation, StudiedPipeline};

/// Of each kind.
const MOST: usize = 2;

const MOST_INPUTS: usize = 4;

/// A program has to gain this share of its instructions to be worth a word.
const LEAST_GAIN: f64 = 0.01;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Lead {
    /// A sentence, in which `backticks` mark names.
    pub text: String,
    pub step: Position,
    /// The edge that it is about, if that has a witness.
    pub link: Option<StepLink>,
    pub command: String,
}

impl Map {
    /// The surest first.
    pub fn leads(&self, pipeline: &StudiedPipeline) -> Vec<Lead> {
        let writer = Writer { map: self, pipeline, steps: self.steps_of(pipeline) };
        [writer.slowdowns(), writer.leftovers(), writer.starvers(), writer.spare()].concat()
    }

    /// The `compare` command that tries one edit of a pipeline, from the map's folder.
    pub fn command_to_try(&self, pipeline: &StudiedPipeline, edit: &str) -> String {
        let Provenance { toolchain, plugins, opt_flags, inputs, strip_optnone, .. } = &self.provenance;
        let mut words =
            Vec::from(["passmap", "compare", pipeline.text(), pipeline.text()].map(str::to_owned));
        words.extend(if inputs.len() <= MOST_INPUTS { inputs.clone() } else { vec!["INPUT...".to_owned()] });
        // A name such as `opt-19` stands for an installed version.
        words.extend(
            toolchain.iter().map(|it| format!("--llvm={}", it.opt.strip_prefix("opt-").unwrap_or(&it.opt))),
        );
        words.extend(plugins.iter().map(|plugin| format!("--plugin={}", plugin.path)));
        words.extend(opt_flags.iter().map(|flag| format!("--opt-flag={flag}")));
        words.extend(strip_optnone.then(|| "--strip-optnone".to_owned()));
        // Only before a level does `compare` run no base by itself.
        words.extend((pipeline.text().len() > "O3".len()).then(|| "--base=none".to_owned()));
        words.push(format!("--candidate-edit={edit}"));
        Vec::from_iter(words.iter().map(|word| quote(word))).join(" ")
    }
}

struct Writer<'a> {
    map: &'a Map,
    pipeline: &'a StudiedPipeline,
    steps: Vec<StudiedStep<'a>>,
}

impl Writer<'_> {
    fn slowdowns(&self) -> Vec<Lead> {
        let effects = self.steps.iter().flat_map(|step| step.worth.programs.iter().map(move |it| (step, it)));
        let ratios = effects.filter_map(|(step, (program, effect))| Some((effect.ablation?, step, program)));
        let mut losses = Vec::from_iter(ratios.filter(|(ratio, ..)| *ratio < 1.0 - LEAST_GAIN));
        losses.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut steps, mut programs) = (BTreeSet::new(), BTreeSet::new());
        losses.retain(|(_, step, program)| {
            !steps.contains(&step.position) && programs.insert(*program) && steps.insert(step.position)
        });
        let lead = |&(ratio, step, program): &(f64, &StudiedStep, &String)| {
            let mean = match step.worth.ablation().filter(|_| step.worth.measured > 1) {
                Some(mean) => {
                    format!("; over all {} it is {}", count(step.worth.measured, "program"), change(mean))
                }
                None => String::new(),
            };
            let text = format!(
                "Without {}, `{}` executes {} instructions{mean}.",
                named(step),
                printable(program),
                change(ratio)
            );
            self.lead(text, step.position, None, &format!("skip:{}", step.position))
        };
        losses.iter().take(MOST).map(lead).collect()
    }

    fn leftovers(&self) -> Vec<Lead> {
        let lead = |(edge, from, to): (&StepEdge, &StudiedStep, &StudiedStep)| {
            let text = format!(
                "{} leaves work for `{}`, which last ran at {}: one more run makes {} better.",
                named(from),
                to.name(),
                to.position,
                count(edge.functions, "function"),
            );
            self.lead(text, from.position, Some(edge), &format!("add:{}@{}", to.listed.text, from.position))
        };
        self.strongest(StepRelation::LeavesWorkFor, |_, _| true).into_iter().map(lead).collect()
    }

    /// A later run of the same pass only does the step's own work.
    fn starvers(&self) -> Vec<Lead> {
        let lead = |(edge, from, to): (&StepEdge, &StudiedStep, &StudiedStep)| {
            let Followed { helps, harms, .. } = from.worth.followed.unwrap_or_default();
            let text = format!(
                "{} starves {}. In all, {} better without it, and {} worse.",
                named(from),
                named(to),
                count(harms, "function") + if harms == 1 { " ends" } else { " end" },
                if helps == 0 { "none".to_owned() } else { helps.to_string() },
            );
            self.lead(text, from.position, Some(edge), &format!("skip:{}", from.position))
        };
        let is_worth_trying = |from: &StudiedStep, to: &StudiedStep| {
            let gains = from.worth.ablation().is_none_or(|ratio| ratio < 1.0 + LEAST_GAIN);
            from.name() != to.name()
                && gains
                && from.worth.followed.is_some_and(|it| it.harms >= it.helps + it.trades)
        };
        self.strongest(StepRelation::Starves, is_worth_trying).into_iter().map(lead).collect()
    }

    fn spare(&self) -> Vec<Lead> {
        let mut spare = Vec::from_iter(self.steps.iter().filter(|step| step.worth.could_go()));
        spare.sort_by_key(|step| Reverse(step.worth.functions_changed));
        let Some(busiest) = spare.first().filter(|step| step.worth.functions_changed > 0) else {
            return Vec::new();
        };
        let text = format!(
            "{} changes {}, yet each ends the same without it. On this code {} could go, one at a time.",
            named(busiest),
            count(busiest.worth.functions_changed, "function"),
            count(spare.len() as u64, "step"),
        );
        vec![self.lead(text, busiest.position, None, &format!("skip:{}", busiest.position))]
    }

    /// At most one for each step that they start from.
    fn strongest(
        &self,
        relation: StepRelation,
        is_wanted: impl Fn(&StudiedStep, &StudiedStep) -> bool,
    ) -> Vec<(&StepEdge, &StudiedStep<'_>, &StudiedStep<'_>)> {
        let edges = self.pipeline.edges.iter().filter(|edge| edge.link.relation == relation);
        let ends = edges.filter_map(|it| {
            Some((it, self.steps.get(it.link.from.index())?, self.steps.get(it.link.to.index())?))
        });
        let mut edges = Vec::from_iter(ends.filter(|(_, from, to)| is_wanted(from, to)));
        edges.sort_by_key(|(edge, ..)| Reverse(edge.functions));
        let mut seen = BTreeSet::new();
        edges.into_iter().filter(|(edge, ..)| seen.insert(edge.link.from)).take(MOST).collect()
    }

    fn lead(&self, text: String, step: Position, edge: Option<&StepEdge>, edit: &str) -> Lead {
        let link = edge.filter(|edge| edge.witness.is_some()).map(|edge| edge.link);
        Lead { text, step, link, command: self.map.command_to_try(self.pipeline, edit) }
    }
}

fn named(step: &StudiedStep) -> String {
    format!("`{}` at {}", step.name(), step.position)
}

fn change(ratio: f64) -> String {
    format!("{:.1}% {}", (ratio - 1.0).abs() * 100.0, if ratio < 1.0 { "fewer" } else { "more" })
}
