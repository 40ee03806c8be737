//! The JSON that the page's script reads; `assets/script/data.js` declares the same types. It comes in
//! blocks, each parsed only when a view first needs it.

use maud::{Markup, html};
use passmap_map::model::{Map, Pass};
use rayon::prelude::*;
use serde::Serialize;

use super::Figures;
use super::index::Index;
use super::matrix::Matrix;
use super::relation::{self, Edge, Kind, Record};
use super::scene::Scenes;
use crate::chart::Chart;
use crate::diagram::LABEL_COLUMNS;
use crate::html::script_json;
use crate::text;

/// The map opens at the loosest filter that leaves about this many edges, or else at the strictest.
const FIRST_SIGHT: usize = 45;

pub fn blocks(index: &Index<'_>, figures: &mut Figures) -> Markup {
    let map = index.map;
    let edges = relation::edges(index);
    let drawn: Vec<_> = Kind::all().par_iter().map(|&kind| Drawn::new(map, kind, &edges)).collect();
    drawn
        .iter()
        .filter_map(|drawn| drawn.chart.as_ref())
        .for_each(|chart| figures.keep(chart.name(), chart.svg()));
    html! {
        (block("passes", &Vec::from_iter(map.passes.iter().map(PassData::new))))
        (block("relations", &Vec::from_iter(drawn.iter().map(|drawn| &drawn.relation))))
        (block("edges", &Vec::from_iter(edges.iter().map(|edge| EdgeData::new(index, edge)))))
        @for Drawn { relation, scenes, matrix, .. } in &drawn {
            (block(&format!("map-{}", relation.name), scenes))
            (block(&format!("matrix-{}", relation.name), matrix))
        }
    }
}

pub fn block(name: &str, value: &impl Serialize) -> Markup {
    html! { script type="application/json" id={ "data-" (name) } { (script_json(value)) } }
}

/// The pass as its pipeline names it, inside the adaptors.
fn with_parameters<'a>(name: &'a str, pipeline: &'a str) -> &'a str {
    let is_the_pass = |step: &&str| {
        step.strip_prefix(name).is_some_and(|rest| rest.starts_with('<') && rest.ends_with('>'))
    };
    pipeline.split(['(', ')', ',']).find(is_the_pass).unwrap_or(name)
}

#[derive(Serialize)]
struct PassData<'a> {
    id: &'a str,
    name: &'a str,
    /// The name as it fits a node.
    label: String,
    /// The name and parameters as a word of a shell command, if the pass was run.
    word: Option<String>,
    level: &'a str,
    analysis: bool,
    /// What else a search may match.
    about: String,
}

/// Its relation, the positions of its ends, its sentence and the id of its witness.
#[derive(Serialize)]
struct EdgeData<'a>(&'static str, usize, usize, String, Option<&'a str>);

#[derive(Serialize)]
struct RelationData {
    name: &'static str,
    meaning: &'static str,
    directed: bool,
    dependency: bool,
    colour: usize,
    edges: usize,
    /// What to say if it has no edges.
    absence: &'static str,
    /// The setting of the strength filter at which the map opens.
    level: usize,
}

/// All that is computed for one relation.
struct Drawn {
    relation: RelationData,
    scenes: Vec<Scenes>,
    matrix: Matrix,
    chart: Option<Chart>,
}

impl<'a> PassData<'a> {
    fn new(pass: &'a Pass) -> Self {
        Self {
            id: &pass.id,
            name: &pass.name,
            label: text::label(&pass.name, LABEL_COLUMNS),
            word: pass
                .pipeline
                .as_ref()
                .map(|pipeline| text::shell_word(with_parameters(&pass.name, pipeline))),
            level: &pass.level,
            analysis: pass.analysis,
            about: pass.class.iter().chain(&pass.description).cloned().collect::<Vec<_>>().join(": "),
        }
    }
}

impl<'a> EdgeData<'a> {
    fn new(index: &Index<'_>, edge: &Edge<'a>) -> Self {
        let witness = match edge.record {
            Record::Interaction(edge) => edge.witness.as_deref(),
            Record::Dependency(_) => None,
        };
        Self(edge.kind().name(), edge.from, edge.to, edge.sentence(index), witness)
    }
}

impl Drawn {
    fn new(map: &Map, kind: Kind, all: &[Edge<'_>]) -> Self {
        let levels = kind.levels(map, all);
        let edges = levels.last().map_or(&[][..], |level| &level.edges);
        let dependency = matches!(kind, Kind::Dependency(_));
        let matrix = Matrix::new(&map.passes, kind, edges);
        Self {
            relation: RelationData {
                name: kind.name(),
                meaning: kind.meaning(),
                directed: kind.is_directed(),
                dependency,
                colour: kind.colour(),
                edges: edges.len(),
                absence: kind.absence(map),
                level: levels.iter().rposition(|level| level.edges.len() <= FIRST_SIGHT).unwrap_or(0),
            },
            scenes: levels.par_iter().map(|level| Scenes::new(&map.passes, kind, level)).collect(),
            // Hundreds of rows of dependencies make no figure for a paper; the page can still save one.
            chart: (!dependency && !edges.is_empty()).then(|| matrix.chart(&map.passes, kind)),
            matrix,
        }
    }
}
