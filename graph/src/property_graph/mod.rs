//! A map as nodes and edges: the one form that both back ends and all exports start from.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use passmap_map::StudiedStep;
use passmap_map::model::{Interaction, Map, Pass, Provenance, Witness, saved_name, without_parameters};
use serde::{Deserialize, Serialize};

use crate::value::{Node, Properties, Value};

/// The graph that [`crate::schema`] describes.
#[derive(Debug, Default, Serialize)]
pub struct PropertyGraph {
    pub(crate) nodes: Vec<Node>,
    pub(crate) links: Vec<Link>,
    #[serde(skip)]
    by_id: HashMap<String, usize>,
    #[serde(skip)]
    missing: BTreeSet<String>,
}

/// An edge between two indices of [`PropertyGraph::nodes`].
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Link {
    pub kind: String,
    pub from: usize,
    pub to: usize,
    pub properties: Properties,
}

macro_rules! properties {
    ($($key:tt: $value:expr),* $(,)?) => {
        [$((String::from($key), Value::from($value))),*]
            .into_iter()
            .filter(|(_, value)| *value != Value::Null)
            .collect::<Properties>()
    };
}

mod steps;

impl PropertyGraph {
    pub fn of(map: &Map) -> Self {
        let mut graph = Self::default();
        graph.add_experiment(&map.provenance);
        graph.add_passes(map);
        graph.add_dependencies(map);
        let witnesses: HashMap<_, _> = map.witnesses.iter().map(|witness| (&witness.id, witness)).collect();
        for (index, interaction) in map.interactions.iter().enumerate() {
            let witness = interaction.witness.as_ref().and_then(|id| witnesses.get(id).copied());
            graph.add_interaction(interaction, map.programs_of_interaction(index), witness);
        }
        graph.add_programs(map);
        graph.add_pipelines(map);
        graph.add_steps(map, &witnesses);
        graph.add_functions(map);
        graph.add_findings(map);
        graph.add_failures(map);
        graph
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn edge_count(&self) -> usize {
        self.links.len()
    }

    /// Drops the edges of all other types.
    pub fn keep_edges(&mut self, types: &[String]) {
        self.links.retain(|link| types.contains(&link.kind));
    }

    /// Ids that edges of the map name but no node has. Those edges are left out.
    pub fn missing_ids(&self) -> &BTreeSet<String> {
        &self.missing
    }

    fn add_experiment(&mut self, provenance: &Provenance) {
        let properties = properties! {
            "llvm": provenance.toolchain.as_ref().map(|toolchain| &toolchain.version),
            "base": &provenance.base,
            "counter": provenance.counter.as_ref(),
            "passmap_version": &provenance.passmap_version,
        };
        self.add_node("experiment", &["Experiment"], properties);
    }

    fn add_passes(&mut self, map: &Map) {
        let steps = map.steps.pipelines.first().map(|first| map.steps_of(first)).unwrap_or_default();
        let text_ablations = text_ablations(map);
        for pass in &map.passes {
            let sum = |figure: fn(&StudiedStep) -> Option<f64>| {
                steps
                    .iter()
                    .filter(|step| step.listed.pass == pass.id)
                    .filter_map(figure)
                    .reduce(|a, b| a + b)
            };
            let ratios = text_ablations.range((&*pass.id, "")..).take_while(|((id, _), _)| *id == pass.id);
            let (logarithms, count) =
                ratios.fold((0.0, 0.0), |(sum, count), (_, it)| (sum + it.ln(), count + 1.0));
            let properties = properties! {
                "name": &pass.name,
                "bare_name": without_parameters(&pass.name),
                "class": pass.class.as_ref(),
                "level": &pass.level,
                "file": pass.file.as_ref(),
                "line": pass.line.map(i64::from),
                "description": pass.description.as_ref(),
                "pipeline": pass.pipeline.as_ref(),
                "functions_changed": pass.functions_changed,
                "idempotent": pass.idempotent,
                "speedup": pass.speedup,
                "ablation": pass.ablation,
                "text_ablation": (count > 0.0).then(|| f64::exp(logarithms / count)),
                "seconds": sum(|step| step.worth.followed.map(|it| it.seconds)),
                "time_share": sum(|step| step.time_share),
            };
            self.add_node(&pass.id, &["Pass", &level_label(pass)], properties);
        }
    }

    fn add_dependencies(&mut self, map: &Map) {
        for edge in &map.dependencies {
            let properties = properties! {
                "declared": edge.declared,
                "observed": edge.observed,
                "cached_only": edge.cached_only,
                "conditional": edge.conditional,
                "via": edge.via.as_ref(),
                "file": edge.file.as_ref(),
                "line": edge.line.map(i64::from),
            };
            self.add_link(&saved_name(edge.kind), &edge.from, &edge.to, properties);
        }
    }

    fn add_interaction(&mut self, edge: &Interaction, programs: Option<u64>, witness: Option<&Witness>) {
        let mut properties = properties! {
            "functions": edge.functions,
            "of": edge.of,
            "better_first": edge.better_first.as_ref(),
            "programs": programs,
        };
        properties.extend(witness_properties(witness));
        properties.extend(edge.relation.amount_name().map(|name| (name.to_owned(), edge.amount.into())));
        self.add_link(edge.relation.name(), &edge.from, &edge.to, properties);
    }

    fn add_programs(&mut self, map: &Map) {
        for program in &map.programs {
            let mut properties = properties! {
                "name": &program.name,
                "functions": program.functions,
                "size": program.size,
                "base_instructions": program.base.as_ref().map(|cost| cost.instructions),
                "o3_instructions": program.o3.as_ref().map(|cost| cost.instructions),
                "base_text_size": program.base.as_ref().map(|cost| cost.text_size),
                "o3_text_size": program.o3.as_ref().map(|cost| cost.text_size),
                "not_measured": program.not_measured.as_ref(),
            };
            properties.extend(
                map.steps.features.get(&program.name).into_iter().flat_map(steps::feature_properties),
            );
            self.add_node(&program_id(&program.name), &["Program"], properties);
        }
        let text_ablations = text_ablations(map);
        for effect in &map.effects {
            let properties = properties! {
                "distance": effect.distance,
                "functions": effect.distance.map(|_| effect.functions.len() as u64),
                "size_change": effect.size_change,
                "speedup": effect.speedup,
                "ablation": effect.ablation,
                "spread": effect.spread,
                "payback": effect.payback,
                "text_size": effect.alone.as_ref().map(|cost| cost.text_size),
                "compile_seconds": effect.alone.as_ref().and_then(|cost| cost.compile_seconds),
                "text_ablation": text_ablations.get(&(&*effect.pass, &*effect.program)).copied(),
            };
            self.add_link("affects", &effect.pass, &program_id(&effect.program), properties);
        }
    }

    fn add_pipelines(&mut self, map: &Map) {
        for pipeline in &map.pipelines {
            let properties = properties! { "name": &pipeline.name, "text": &pipeline.text };
            let id = self.add_node(&format!("pipeline:{}", pipeline.name), &["Pipeline"], properties);
            for (position, step) in pipeline.positions() {
                let properties = properties! {
                    "position": position.index() as u64,
                    "text": &step.text,
                    "adaptors": step.adaptors.join("/"),
                    "functions_changed": step.functions_changed,
                    "distance": step.distance,
                };
                self.add_link("runs", &id, &step.pass, properties);
            }
        }
    }

    fn add_findings(&mut self, map: &Map) {
        for finding in &map.audit {
            let kind = saved_name(finding.kind);
            let properties = properties! {
                "kind": &kind,
                "pass": self.name_of(&finding.pass),
                "analysis": finding.analysis.as_ref().map(|id| self.name_of(id)),
                "recomputations": finding.recomputations,
                "detail": &finding.detail,
            };
            let subjects: Vec<_> = [&finding.pass].into_iter().chain(&finding.analysis).cloned().collect();
            self.add_remark("Finding", &kind, &subjects, properties);
        }
    }

    fn add_failures(&mut self, map: &Map) {
        for failure in &map.failures {
            let kind = saved_name(failure.kind);
            let properties = properties! {
                "kind": &kind,
                "pass": failure.pass.as_ref().map(|id| self.name_of(id)),
                "after": failure.after.as_ref().map(|id| self.name_of(id)),
                "program": &failure.program,
                "message": &failure.message,
                "commands": failure.commands.join("\n"),
            };
            // An input that could not be read is not a program of the map.
            let program = Some(program_id(&failure.program)).filter(|id| self.by_id.contains_key(id));
            let subjects: Vec<_> = failure.pass.iter().cloned().chain(program).collect();
            self.add_remark("Failure", &kind, &subjects, properties);
        }
    }

    /// The id is made of what the node is about, so that it is the same in the next map.
    fn add_remark(&mut self, label: &str, kind: &str, subjects: &[String], properties: Properties) {
        let id = format!("{}:{kind}:{}", label.to_lowercase(), subjects.join("/"));
        let id = self.add_node(&id, &[label], properties);
        for subject in subjects {
            self.add_link("about", &id, subject, Properties::new());
        }
    }

    /// Returns the node's id, which gets a number if `wanted` is taken.
    fn add_node(&mut self, wanted: &str, labels: &[&str], mut properties: Properties) -> String {
        let mut id = wanted.to_owned();
        if self.by_id.contains_key(&id) {
            id = format!("{wanted}#{}", self.nodes.len());
        }
        let labels: BTreeSet<_> = labels.iter().map(|label| label.to_string()).collect();
        properties.insert("id".to_owned(), Value::from(&id));
        self.by_id.insert(id.clone(), self.nodes.len());
        self.nodes.push(Node { labels: labels.into_iter().collect(), properties });
        id
    }

    fn add_link(&mut self, kind: &str, from: &str, to: &str, properties: Properties) {
        match (self.by_id.get(from), self.by_id.get(to)) {
            (Some(&from), Some(&to)) => self.links.push(Link { kind: kind.to_owned(), from, to, properties }),
            (None, _) => self.missing.extend([from.to_owned()]),
            (_, None) => self.missing.extend([to.to_owned()]),
        }
    }

    fn name_of<'a>(&'a self, id: &'a str) -> &'a str {
        self.by_id.get(id).map_or(id, |&index| self.nodes[index].name())
    }
}

/// The label of [`crate::schema::NODES`] that a node of a map has.
pub(crate) fn main_label(node: &Node) -> &str {
    if node.labels.iter().any(|label| label == "Pass") { "Pass" } else { node.label() }
}

fn witness_properties(witness: Option<&Witness>) -> Properties {
    properties! {
        "witness": witness.map(|witness| &witness.file),
        "witness_function": witness.map(|witness| &witness.function),
    }
}

/// By pass and program: the bytes of machine code of -O3 without the pass, over those of -O3.
fn text_ablations(map: &Map) -> BTreeMap<(&str, &str), f64> {
    let sizes: HashMap<_, _> =
        map.programs.iter().filter_map(|it| Some((&it.name, it.o3.as_ref()?.text_size))).collect();
    let ratios = map.effects.iter().filter_map(|effect| {
        let ratio = effect.ablated.as_ref()?.text_size.max(1) as f64
            / sizes.get(&effect.program).copied()?.max(1) as f64;
        Some(((&*effect.pass, &*effect.program), ratio))
    });
    ratios.collect()
}

fn program_id(name: &str) -> String {
    format!("program:{name}")
}

/// Letters and digits only, starting with a letter: a label is the one thing that cannot be a parameter.
fn level_label(pass: &Pass) -> String {
    if pass.analysis {
        return "AnalysisPass".to_owned();
    }
    if pass.level == "cgscc" {
        return "CGSCCPass".to_owned();
    }
    let level = pass.level.trim_start_matches(|character: char| !character.is_ascii_alphabetic());
    let words =
        level.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| word[..1].to_uppercase() + &word[1..]).collect::<String>() + "Pass"
}
