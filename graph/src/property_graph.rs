//! A map as nodes and edges: the one form that both back ends and all exports start from.

use std::collections::{BTreeSet, HashMap};

use passmap_map::model::{Interaction, Map, Pass, Provenance, Witness, saved_name};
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

impl PropertyGraph {
    pub fn of(map: &Map) -> Self {
        let mut graph = Self::default();
        graph.add_experiment(&map.provenance);
        graph.add_passes(map);
        graph.add_dependencies(map);
        let witnesses: HashMap<_, _> = map.witnesses.iter().map(|witness| (&witness.id, witness)).collect();
        for interaction in &map.interactions {
            let witness = interaction.witness.as_ref().and_then(|id| witnesses.get(id).copied());
            graph.add_interaction(interaction, witness);
        }
        graph.add_programs(map);
        graph.add_pipelines(map);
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
        for pass in &map.passes {
            let properties = properties! {
                "name": &pass.name,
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

    fn add_interaction(&mut self, edge: &Interaction, witness: Option<&Witness>) {
        let mut properties = properties! {
            "functions": edge.functions,
            "of": edge.of,
            "better_first": edge.better_first.as_ref(),
            "witness": witness.map(|witness| &witness.file),
            "witness_function": witness.map(|witness| &witness.function),
        };
        properties.extend(edge.relation.amount_name().map(|name| (name.to_owned(), edge.amount.into())));
        self.add_link(edge.relation.name(), &edge.from, &edge.to, properties);
    }

    fn add_programs(&mut self, map: &Map) {
        for program in &map.programs {
            let properties = properties! {
                "name": &program.name,
                "functions": program.functions,
                "size": program.size,
                "base_instructions": program.base.as_ref().map(|cost| cost.instructions),
                "o3_instructions": program.o3.as_ref().map(|cost| cost.instructions),
                "not_measured": program.not_measured.as_ref(),
            };
            self.add_node(&program_id(&program.name), &["Program"], properties);
        }
        for effect in &map.effects {
            let properties = properties! {
                "distance": effect.distance,
                "functions": effect.distance.map(|_| effect.functions.len() as u64),
                "size_change": effect.size_change,
                "speedup": effect.speedup,
                "ablation": effect.ablation,
                "spread": effect.spread,
                "payback": effect.payback,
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
