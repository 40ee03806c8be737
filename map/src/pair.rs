//! All that a map knows of two passes.

use std::collections::BTreeMap;

use passmap_support::words::count;
use serde::Serialize;

use crate::findings::describe;
use crate::model::{Failure, Interaction, Map, Pass, Witness};

#[derive(Debug, Serialize)]
pub struct PairFacts<'a> {
    pub passes: Vec<Alone<'a>>,
    pub relations: Vec<Related<'a>>,
    pub failures: Vec<&'a Failure>,
}

/// What one of the passes does by itself.
#[derive(Debug, Serialize)]
pub struct Alone<'a> {
    pub id: &'a str,
    pub name: &'a str,
    pub functions_changed: Option<u64>,
    pub edits: u64,
    pub edit_kinds: &'a BTreeMap<String, u64>,
    pub idempotent: Option<bool>,
    pub sentence: String,
}

#[derive(Debug, Serialize)]
pub struct Related<'a> {
    pub relation: &'static str,
    pub from: &'a str,
    pub to: &'a str,
    pub amount: u64,
    pub functions: u64,
    pub of: u64,
    pub better_first: Option<&'a str>,
    pub sentence: String,
    pub witness: Option<&'a Witness>,
}

impl<'a> PairFacts<'a> {
    pub fn of(map: &'a Map, passes: &[&'a Pass]) -> Self {
        let name = |id: &str| passes.iter().find(|pass| pass.id == id).map(|pass| pass.name.as_str());
        let related = |edge: &'a Interaction| {
            let (from, to) = (name(&edge.from)?, name(&edge.to)?);
            Some(Related {
                relation: edge.relation.name(),
                from,
                to,
                amount: edge.amount,
                functions: edge.functions,
                of: edge.of,
                better_first: edge.better_first.as_deref(),
                sentence: describe(edge, from, to),
                witness: map.witnesses.iter().find(|witness| edge.witness.as_ref() == Some(&witness.id)),
            })
        };
        let concerns = |failure: &&Failure| {
            [&failure.pass, &failure.after].into_iter().flatten().all(|id| name(id).is_some())
        };
        Self {
            passes: passes.iter().map(|pass| alone(map, pass)).collect(),
            relations: map.interactions.iter().filter_map(related).collect(),
            failures: map.failures.iter().filter(concerns).collect(),
        }
    }
}

/// Such as `12 hoisted, 3 deleted`, the largest first.
pub fn kinds_sentence(kinds: &BTreeMap<String, u64>) -> String {
    let mut kinds: Vec<_> = kinds.iter().collect();
    kinds.sort_by_key(|(_, edits)| std::cmp::Reverse(**edits));
    kinds.iter().map(|(kind, edits)| format!("{edits} {kind}")).collect::<Vec<_>>().join(", ")
}

fn alone<'a>(map: &Map, pass: &'a Pass) -> Alone<'a> {
    let edits =
        map.effects.iter().filter(|effect| effect.pass == pass.id).filter_map(|effect| effect.distance).sum();
    let sentence = match pass.functions_changed {
        None => format!("{} gave no result.", pass.name),
        Some(_) if edits == 0 => format!("{} alone changes nothing.", pass.name),
        Some(functions) => format!(
            "{} alone makes {} in {}: {}.{}",
            pass.name,
            count(edits, "edit"),
            count(functions, "function"),
            kinds_sentence(&pass.edit_kinds),
            if pass.idempotent == Some(false) { " A second run makes more." } else { "" }
        ),
    };
    let Pass { id, name, functions_changed, edit_kinds, idempotent, .. } = pass;
    Alone {
        id,
        name,
        functions_changed: *functions_changed,
        edits,
        edit_kinds,
        idempotent: *idempotent,
        sentence,
    }
}
