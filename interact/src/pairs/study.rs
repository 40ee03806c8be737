//! The results of a study of pairs, which add up over programs and shards.

use std::collections::{BTreeMap, BTreeSet};

use passmap_llvm::Pass;
use serde::{Deserialize, Serialize};

use super::failure::Failure;
use super::tally::{Edge, Effect, Tally};
use super::witness::{PairWitness, is_witness_path};

/// In how many programs each edge showed.
pub type EdgePrograms = BTreeMap<Edge, u64>;

/// All that was found of some passes on some programs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Study {
    pub passes: Vec<Pass>,
    pub programs: BTreeMap<String, ProgramStudy>,
    /// Also those that could have shown and never did.
    #[serde(with = "entries")]
    pub edges: BTreeMap<Edge, Tally>,
    #[serde(with = "entries")]
    pub witnesses: BTreeMap<Edge, PairWitness>,
    pub failures: BTreeSet<Failure>,
    /// The modules that witnesses and failures name, by paths relative to the map's folder.
    pub files: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProgramStudy {
    pub digest: String,
    /// `None` for a module that could not be read.
    pub modules: BTreeMap<String, Option<ModuleStudy>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModuleStudy {
    pub functions: u64,
    pub size: u64,
    /// For each pass; `None` where it failed.
    pub effects: Vec<Option<Effect>>,
}

impl Study {
    /// Joins studies of the same passes on other programs into what one study of them all would be.
    pub fn merge(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut whole = Self::default();
        for part in parts {
            whole.passes.clone_from(&part.passes);
            whole.add(part);
        }
        let Self { edges, witnesses, .. } = &mut whole;
        witnesses.retain(|edge, witness| {
            edges.get(edge).is_some_and(|tally| tally.examples.contains(&witness.example))
        });
        whole.drop_unused_files();
        whole
    }

    pub fn drop_unused_files(&mut self) {
        let of_witnesses: BTreeSet<&String> = self.witnesses.values().map(|witness| &witness.file).collect();
        let commands = || self.failures.iter().flat_map(|failure| &failure.commands);
        self.files.retain(|file, _| {
            of_witnesses.contains(file) || commands().any(|command| command.contains(file))
        });
    }

    /// Whether all that it refers to is there, and its files stay in their folder. A saved study may be damaged.
    pub fn is_consistent(&self) -> bool {
        let of_edges = self.edges.keys().flat_map(|edge| [edge.from, edge.to]);
        let of_failures = self.failures.iter().flat_map(|failure| [failure.pass, failure.after]).flatten();
        of_edges.chain(of_failures).all(|pass| pass < self.passes.len())
            && self.files.keys().all(|file| is_witness_path(file))
    }

    pub(super) fn add(&mut self, part: Self) {
        for (name, program) in part.programs {
            let entry = self.programs.entry(name).or_default();
            entry.digest = program.digest;
            entry.modules.extend(program.modules);
        }
        for (edge, tally) in part.edges {
            self.edges.entry(edge).or_default().add(tally);
        }
        for (edge, witness) in part.witnesses {
            if self.witnesses.get(&edge).is_none_or(|known| witness.example < known.example) {
                self.witnesses.insert(edge, witness);
            }
        }
        self.failures.extend(part.failures);
        self.files.extend(part.files);
    }
}

/// JSON has no maps keyed by structures, so these are lists of pairs.
mod entries {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::Edge;

    pub fn serialize<V: Serialize, S: Serializer>(
        map: &BTreeMap<Edge, V>,
        out: S,
    ) -> Result<S::Ok, S::Error> {
        out.collect_seq(map)
    }

    pub fn deserialize<'de, V: Deserialize<'de>, D: Deserializer<'de>>(
        input: D,
    ) -> Result<BTreeMap<Edge, V>, D::Error> {
        Ok(Vec::<(Edge, V)>::deserialize(input)?.into_iter().collect())
    }
}
