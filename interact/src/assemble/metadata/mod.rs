//! The passes of a map and their edges to analyses, from what was declared and what was observed.

mod audit;
mod declared;
mod nodes;
mod observed;
mod witnesses;

use std::collections::BTreeMap;

use passmap_extractor::Extraction;
use passmap_llvm::observe::{ModuleObservation, Survey};
use passmap_map::model::{Dependency, DependencyKind, Map, Pipeline, Step, Unresolved};

pub(super) use audit::withdraw_refuted;
use nodes::Nodes;
pub(super) use witnesses::add_witnesses;

/// All that the toolchain showed.
#[derive(Clone, Copy)]
pub struct Observation<'a> {
    pub survey: &'a Survey,
    pub modules: &'a [ModuleObservation],
}

/// Replaces the map's `passes`, `dependencies`, `survivals`, `pipelines`, `audit` and `unresolved`.
///
/// The order of the modules makes no difference.
pub fn fill(map: &mut Map, extraction: Option<&Extraction>, observation: Option<Observation>) {
    let nothing = Extraction::default();
    let extraction = extraction.unwrap_or(&nothing);
    let watched = observation.map(|observation| observed::merge(observation.modules)).unwrap_or_default();
    let mut nodes = Nodes::new(extraction, observation.map(|observation| observation.survey), &watched);

    let place = |entry: &passmap_extractor::Unresolved| Unresolved {
        file: entry.file.clone(),
        line: entry.line,
        message: entry.message.clone(),
    };
    map.unresolved = extraction.unresolved.iter().map(place).collect();
    map.pipelines = rustc_pipelines(extraction, &mut nodes);
    map.audit.clear();
    map.survivals.clear();

    let mut edges = Edges::default();
    declared::add(extraction, &mut nodes, &mut edges, &mut map.unresolved);
    if let Some(observation) = observation {
        map.pipelines.extend(standard_pipelines(observation.survey, &mut nodes));
        observed::add(observation.survey, &watched, &mut nodes, &mut edges);
        map.survivals = observed::survivals(&watched, &mut nodes);
        map.audit = audit::findings(&watched, observation.modules, &nodes, &edges);
    }
    map.dependencies = edges.0.into_values().collect();
    map.passes = nodes.into_passes();
}

/// At most one edge for each pass, kind and analysis.
#[derive(Default)]
struct Edges(BTreeMap<(String, DependencyKind, String), Dependency>);

impl Edges {
    /// The edge, which is made if need be, with nothing known of it.
    fn entry(&mut self, from: &str, kind: DependencyKind, to: &str) -> &mut Dependency {
        self.0.entry((from.to_owned(), kind, to.to_owned())).or_insert_with(|| Dependency {
            kind,
            from: from.to_owned(),
            to: to.to_owned(),
            declared: None,
            observed: None,
            cached_only: None,
            conditional: None,
            via: None,
            file: None,
            line: None,
        })
    }

    /// The analyses at the end of a pass's edges of one kind, with the edges.
    fn from(&self, pass: &str, kind: DependencyKind) -> impl Iterator<Item = &Dependency> {
        let edges = self.0.range((pass.to_owned(), kind, String::new())..).map(|(_, edge)| edge);
        edges.take_while(move |edge| edge.from == pass && edge.kind == kind)
    }
}

fn standard_pipelines(survey: &Survey, nodes: &mut Nodes) -> Vec<Pipeline> {
    let mut pipelines = Vec::new();
    for pipeline in &survey.pipelines {
        let steps = pipeline.steps.iter().map(|step| Step {
            pass: nodes.ensure(&step.level, false, &step.name),
            text: step.text.clone(),
            adaptors: step.adaptors.clone(),
            ..Step::default()
        });
        pipelines.push(Pipeline {
            name: pipeline.name.clone(),
            text: pipeline.text.clone(),
            steps: steps.collect(),
        });
    }
    pipelines
}

fn rustc_pipelines(extraction: &Extraction, nodes: &mut Nodes) -> Vec<Pipeline> {
    let mut pipelines = Vec::new();
    for list in &extraction.pipelines {
        let steps = list.passes.iter().map(|text| {
            let key = text.split("::").next().unwrap_or(text);
            let pass = nodes.of_key(key).first().cloned().unwrap_or_else(|| nodes.ensure("mir", false, key));
            Step { pass, text: text.clone(), ..Step::default() }
        });
        pipelines.push(Pipeline {
            name: list.name.clone(),
            text: list.passes.join(","),
            steps: steps.collect(),
        });
    }
    pipelines
}
