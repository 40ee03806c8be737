//! The witnesses of a map, packed for the page. Many show the same function, so each distinct row and
//! each distinct diff is stored once.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use passmap_map::model::{Map, View};
use serde::Serialize;

use crate::diff::{Diff, DiffRow};

#[derive(Serialize)]
pub struct Witnesses<'a> {
    witnesses: BTreeMap<&'a str, ShownWitness<'a>>,
    diffs: Vec<Diff<usize>>,
    rows: Vec<DiffRow>,
}

#[derive(Serialize)]
struct ShownWitness<'a> {
    file: &'a str,
    program: &'a str,
    function: std::borrow::Cow<'a, str>,
    size: u64,
    commands: &'a [String],
    /// `None` if they were left out to save space.
    diffs: Option<Vec<usize>>,
}

impl<'a> Witnesses<'a> {
    /// Once about `budget` bytes are spent, the weakest edges keep only their commands.
    pub fn within(map: &'a Map, budget: usize) -> Self {
        let strengths: HashMap<&str, u64> = map
            .interactions
            .iter()
            .map(|edge| (&edge.witness, edge.functions))
            .chain(
                map.steps
                    .pipelines
                    .iter()
                    .flat_map(|it| &it.edges)
                    .map(|edge| (&edge.witness, edge.functions)),
            )
            .filter_map(|(witness, functions)| Some((witness.as_deref()?, functions)))
            .collect();
        let mut ranked = Vec::from_iter(&map.witnesses);
        ranked.sort_by_key(|witness| Reverse(strengths.get(&*witness.id)));
        ranked.splice(0..0, map.audit_witnesses.iter().map(|audit| &audit.witness));
        let commands = ranked.iter().flat_map(|witness| &witness.commands);
        let fixed = commands.map(String::len).sum::<usize>() + ranked.len() * 200;
        let mut packer = Packer { bytes: fixed, ..Packer::default() };
        let mut witnesses = BTreeMap::new();
        for witness in ranked {
            let diffs =
                (packer.bytes < budget).then(|| witness.views.iter().map(|view| packer.add(view)).collect());
            let passmap_map::model::Witness { file, program, function, size, commands, .. } = witness;
            let function = passmap_ir::demangled(function);
            witnesses
                .insert(&*witness.id, ShownWitness { file, program, function, size: *size, commands, diffs });
        }
        Self { witnesses, diffs: in_order(packer.diffs).collect(), rows: in_order(packer.rows).collect() }
    }
}

#[derive(Default)]
struct Packer {
    rows: HashMap<DiffRow, usize>,
    diffs: HashMap<Diff<usize>, usize>,
    /// About what all the JSON will take.
    bytes: usize,
}

impl Packer {
    fn add(&mut self, view: &View) -> usize {
        let diff = Diff::of(view, |row| {
            let bytes = row.bytes();
            let (number, new) = number(&mut self.rows, row);
            self.bytes += if new { bytes } else { 0 };
            number
        });
        let (number, new) = number(&mut self.diffs, diff);
        self.bytes += if new { view.rows.len() * 6 + 160 } else { 0 };
        number
    }
}

/// The number of an item, and whether it is new.
fn number<T: Hash + Eq>(numbers: &mut HashMap<T, usize>, item: T) -> (usize, bool) {
    let next = numbers.len();
    let number = *numbers.entry(item).or_insert(next);
    (number, number == next)
}

fn in_order<T>(numbers: HashMap<T, usize>) -> impl Iterator<Item = T> {
    let mut items = Vec::from_iter(numbers);
    items.sort_by_key(|&(_, number)| number);
    items.into_iter().map(|(item, _)| item)
}

#[cfg(test)]
mod tests {
    use passmap_map::model::{self, Interaction, Relation, ViewRow};

    use super::*;

    fn map(lines: [&str; 3]) -> Map {
        let mut map = Map::default();
        for (line, functions) in lines.into_iter().zip(1..) {
            let id = format!("w{functions}");
            let views =
                vec![View { rows: vec![ViewRow('-', line.into(), String::new())], ..View::default() }];
            map.witnesses.push(model::Witness { id: id.clone(), views, ..Default::default() });
            map.interactions.push(Interaction {
                relation: Relation::Enables,
                from: "a".into(),
                to: "b".into(),
                amount: 1,
                functions,
                of: 3,
                better_first: None,
                witness: Some(id),
            });
        }
        map
    }

    #[test]
    fn a_diff_that_recurs_is_stored_once() {
        let map = map(["ret", "br", "ret"]);
        let packed = Witnesses::within(&map, usize::MAX);
        assert_eq!((packed.diffs.len(), packed.rows.len()), (2, 2));
        assert_eq!(packed.witnesses["w1"].diffs, packed.witnesses["w3"].diffs);
    }

    #[test]
    fn past_the_budget_the_weakest_lose_their_diffs() {
        let map = map(["a", "b", "c"]);
        let kept =
            Witnesses::within(&map, 700).witnesses.into_values().map(|witness| witness.diffs.is_some());
        assert_eq!(Vec::from_iter(kept), [false, false, true]);
    }
}
