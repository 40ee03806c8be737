//! Interactions and dependencies as one sort of edge, so that the map and the matrix treat both alike.

use std::cmp::Reverse;

use passmap_map::findings::describe;
use passmap_map::model::{Dependency, DependencyKind, Interaction, Map, Relation};

use super::index::{Index, place};
use super::stage::Stage;
use crate::text::count;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Interaction(Relation),
    Dependency(DependencyKind),
}

#[derive(Clone, Copy)]
pub struct Edge<'a> {
    /// Its place among all edges.
    pub id: usize,
    /// Positions in `map.passes`.
    pub from: usize,
    pub to: usize,
    pub record: Record<'a>,
}

#[derive(Clone, Copy)]
pub enum Record<'a> {
    Interaction(&'a Interaction),
    Dependency(&'a Dependency),
}

/// The edges of one relation that pass one setting of the strength filter, the strongest first.
pub struct Level<'a> {
    /// Its name in links.
    pub key: String,
    pub label: String,
    pub edges: Vec<Edge<'a>>,
}

const LAST_COLOUR: usize = 5;

/// The filter stops at about these numbers of edges, and at all of them.
const STOPS: [usize; 4] = [15, 35, 70, 200];

/// The edges of a map whose ends it has.
pub fn edges<'a>(index: &Index<'a>) -> Vec<Edge<'a>> {
    let interactions = index.map.interactions.iter().map(|e| (&e.from, &e.to, Record::Interaction(e)));
    let dependencies = index.map.dependencies.iter().map(|e| (&e.from, &e.to, Record::Dependency(e)));
    let placed = interactions
        .chain(dependencies)
        .filter_map(|(from, to, record)| Some((index.position(from)?, index.position(to)?, record)));
    placed.enumerate().map(|(id, (from, to, record))| Edge { id, from, to, record }).collect()
}

impl Kind {
    pub fn all() -> Vec<Self> {
        let dependencies = [DependencyKind::Requires, DependencyKind::Preserves, DependencyKind::Invalidates];
        Relation::by_rank().map(Self::Interaction).chain(dependencies.map(Self::Dependency)).collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Interaction(relation) => relation.name(),
            Self::Dependency(DependencyKind::Requires) => "requires",
            Self::Dependency(DependencyKind::Preserves) => "preserves",
            Self::Dependency(DependencyKind::Invalidates) => "invalidates",
        }
    }

    pub fn is_directed(self) -> bool {
        !matches!(self, Self::Interaction(relation) if relation.is_symmetric())
    }

    /// What an edge from A to B means.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Interaction(relation) => relation.info().legend,
            Self::Dependency(DependencyKind::Requires) => "A requires B: A asks for the analysis B.",
            Self::Dependency(DependencyKind::Preserves) => {
                "A preserves B: the analysis B stays valid when A changes code."
            }
            Self::Dependency(DependencyKind::Invalidates) => {
                "A invalidates B: the analysis B was thrown away after A changed code."
            }
        }
    }

    /// The colour of its edges in `diagram.css`.
    pub fn colour(self) -> usize {
        match self {
            Self::Interaction(relation) => relation.info().rank.min(LAST_COLOUR),
            Self::Dependency(DependencyKind::Requires) => 0,
            Self::Dependency(DependencyKind::Invalidates) => 1,
            Self::Dependency(DependencyKind::Preserves) => 2,
        }
    }

    /// What to say where it has no edges.
    pub fn absence(self, map: &Map) -> &'static str {
        let missing = match self {
            Self::Interaction(_) => Stage::Interact.missing(map),
            Self::Dependency(DependencyKind::Invalidates) => Stage::Observe.missing(map),
            Self::Dependency(_) => Stage::Observe.missing(map).and(Stage::Extract.missing(map)),
        };
        missing.unwrap_or("No edge of this relation was found.")
    }

    /// The settings of its strength filter, from the strictest to all edges; none if it has no edges.
    pub fn levels<'a>(self, map: &Map, all: &[Edge<'a>]) -> Vec<Level<'a>> {
        let mut edges: Vec<_> = all.iter().copied().filter(|edge| edge.kind() == self).collect();
        edges.sort_by_key(|edge| Reverse(edge.strength()));
        let level = |key: String, label: String, keep: &dyn Fn(&Edge<'_>) -> bool| Level {
            key,
            label,
            edges: edges.iter().copied().filter(keep).collect(),
        };
        let mut levels = match self {
            Self::Interaction(_) => {
                let floors = STOPS.iter().filter_map(|&stop| Some(edges.get(stop - 1)?.strength()));
                let label = |floor| format!("in at least {}", count(floor, "function"));
                floors
                    .map(|floor| level(floor.to_string(), label(floor), &|edge| edge.strength() >= floor))
                    .collect()
            }
            Self::Dependency(_) => vec![
                level("observed".into(), "observed".into(), &|edge| edge.strength() > 1),
                level("run".into(), "observed, or of passes that were run".into(), &|edge| {
                    edge.strength() > 1 || map.passes[edge.from].pipeline.is_some()
                }),
            ],
        };
        levels.retain(|level| level.edges.len() < edges.len());
        levels.dedup_by_key(|level| level.edges.len());
        levels.push(level("all".into(), "all".into(), &|_| true));
        levels.retain(|level| !level.edges.is_empty());
        levels
    }
}

impl Edge<'_> {
    pub fn kind(&self) -> Kind {
        match self.record {
            Record::Interaction(edge) => Kind::Interaction(edge.relation),
            Record::Dependency(edge) => Kind::Dependency(edge.kind),
        }
    }

    /// The functions in which an interaction showed. A dependency has 2 if it was observed, and else 1.
    pub fn strength(&self) -> u64 {
        match self.record {
            Record::Interaction(edge) => edge.functions,
            Record::Dependency(edge) => 1 + u64::from(edge.observed == Some(true)),
        }
    }

    pub fn sentence(&self, index: &Index<'_>) -> String {
        let map = index.map;
        let (from, to) = (&map.passes[self.from].name, &map.passes[self.to].name);
        let edge = match self.record {
            Record::Interaction(edge) => return describe(edge, from, to),
            Record::Dependency(edge) => edge,
        };
        let evidence = match (edge.declared, edge.observed) {
            (Some(true), Some(true)) => "declared and observed",
            (Some(true), Some(false)) => "declared, but never observed",
            (Some(false), Some(true)) if edge.kind != DependencyKind::Invalidates => {
                "observed, but not declared"
            }
            (_, Some(true)) => "observed",
            _ => "declared",
        };
        let source = place(edge.file.as_deref(), edge.line).map(|place| format!(" ({place})"));
        let counts = index.frequency(edge).map(|frequency| format!("; {frequency}")).unwrap_or_default();
        format!("{from} {} {to}: {evidence}{}{counts}.", self.kind().name(), source.unwrap_or_default())
    }
}
