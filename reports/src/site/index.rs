//! A map with the look-ups that the views need, and links to what it holds.

use std::collections::BTreeMap;

use maud::{Markup, html};
use passmap_map::model::{Dependency, DependencyKind, Effect, Interaction, Map, Pass, Survival};

use crate::text::{count, grouped, link_segment};

pub struct Index<'a> {
    pub map: &'a Map,
    /// By the id of either end.
    pub dependencies: Groups<'a, Dependency>,
    pub interactions: Groups<'a, Interaction>,
    pub effects_of_pass: Groups<'a, Effect>,
    pub effects_on_program: Groups<'a, Effect>,
    survivals: Groups<'a, Survival>,
    positions: BTreeMap<&'a str, usize>,
}

/// Records by the names that they mention.
pub struct Groups<'a, T>(BTreeMap<&'a str, Vec<&'a T>>);

impl<'a> Index<'a> {
    pub fn new(map: &'a Map) -> Self {
        Self {
            map,
            dependencies: Groups::new(&map.dependencies, |edge| [&edge.from, &edge.to]),
            interactions: Groups::new(&map.interactions, |edge| [&edge.from, &edge.to]),
            effects_of_pass: Groups::new(&map.effects, |effect| [&effect.pass]),
            effects_on_program: Groups::new(&map.effects, |effect| [&effect.program]),
            survivals: Groups::new(&map.survivals, |survival| [&survival.pass]),
            positions: map.passes.iter().enumerate().map(|(position, pass)| (&*pass.id, position)).collect(),
        }
    }

    /// Where the pass is in `map.passes`.
    pub fn position(&self, id: &str) -> Option<usize> {
        self.positions.get(id).copied()
    }

    pub fn pass(&self, id: &str) -> Option<&'a Pass> {
        self.position(id).map(|position| &self.map.passes[position])
    }

    pub fn name(&self, id: &'a str) -> &'a str {
        self.pass(id).map_or(id, |pass| &pass.name)
    }

    /// The counts behind an edge from a pass to an analysis, if the map has them.
    pub fn survival(&self, edge: &Dependency) -> Option<&'a Survival> {
        self.survivals.get(&edge.from).iter().copied().find(|survival| survival.analysis == edge.to)
    }

    /// How often a `preserves` or `invalidates` edge held, such as `in 3 of 5 watched functions`.
    pub fn frequency(&self, edge: &Dependency) -> Option<String> {
        let Survival { preserved, invalidated, .. } = *self.survival(edge)?;
        let times = match edge.kind {
            DependencyKind::Requires => return None,
            DependencyKind::Preserves => preserved,
            DependencyKind::Invalidates => invalidated,
        };
        Some(format!(
            "in {} of {}",
            grouped(times),
            count(preserved.saturating_add(invalidated), "watched function")
        ))
    }

    /// The pass's name, as a link to its page if the map has one.
    pub fn link(&self, id: &str) -> Markup {
        html! {
            @match self.pass(id) {
                Some(pass) => a.pass.analysis[pass.analysis] href={ "#/pass/" (link_segment(id)) } { (pass.name) },
                None => code { (id) },
            }
        }
    }
}

impl<'a, T> Groups<'a, T> {
    pub fn get(&self, name: &str) -> &[&'a T] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    fn new<const N: usize>(records: &'a [T], names: impl Fn(&'a T) -> [&'a String; N]) -> Self {
        let mut groups = BTreeMap::<&str, Vec<&T>>::new();
        for record in records {
            let mut names = names(record).to_vec();
            names.dedup();
            names.into_iter().for_each(|name| groups.entry(name).or_default().push(record));
        }
        Self(groups)
    }
}

pub fn pair_route(relation: &str, from: &str, to: &str) -> String {
    format!("#/pair/{}/{}/{relation}", link_segment(from), link_segment(to))
}

/// `file:line`, as far as it is known.
pub fn place(file: Option<&str>, line: Option<u32>) -> Option<String> {
    file.map(|file| line.map_or_else(|| file.to_owned(), |line| format!("{file}:{line}")))
}
