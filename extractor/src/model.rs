//! What the extractor finds, whatever the language and the pass manager.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// In `preserves`: every analysis.
pub const ALL: &str = "all";
/// In `preserves` and `sets`: the analyses that depend on the CFG alone.
pub const CFG_SET: &str = "CFGAnalyses";
/// The `via` of the analyses that a loop pass is handed.
pub const STANDARD_RESULTS: &str = "LoopStandardAnalysisResults";
/// The fields of that struct, and the class of the analysis in each.
pub const STANDARD_FIELDS: [(&str, &str); 10] = [
    ("AA", "AAManager"),
    ("AC", "AssumptionAnalysis"),
    ("DT", "DominatorTreeAnalysis"),
    ("LI", "LoopAnalysis"),
    ("SE", "ScalarEvolutionAnalysis"),
    ("TLI", "TargetLibraryAnalysis"),
    ("TTI", "TargetIRAnalysis"),
    ("BFI", "BlockFrequencyAnalysis"),
    ("BPI", "BranchProbabilityAnalysis"),
    ("MSSA", "MemorySSAAnalysis"),
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Extraction {
    pub llvm_version: Option<u32>,
    /// By class. Where two classes share a name, the later key ends in `#2`.
    pub passes: BTreeMap<String, Declaration>,
    pub pipelines: Vec<PassList>,
    pub unresolved: Vec<Unresolved>,
    /// Trouble with the files themselves, as sentences for the user.
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Manager {
    #[default]
    New,
    Legacy,
    /// The pass manager of rustc.
    Mir,
}

/// What the source of one class says.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Declaration {
    /// Its name on the command line; `None` if it has none.
    pub arg: Option<String>,
    pub level: String,
    /// Further names and levels of the same class.
    pub also: Vec<Registration>,
    pub analysis: bool,
    pub manager: Manager,
    pub parent: Option<String>,
    pub parameters: Vec<String>,
    pub description: Option<String>,
    /// `None` if only its registration was found.
    pub file: Option<String>,
    pub line: Option<u32>,
    /// For an analysis, the sets whose preservation keeps it.
    pub sets: Vec<String>,
    pub requires: Vec<Edge>,
    /// Classes and sets that it keeps when it changes something.
    pub preserves: Vec<Edge>,
    /// Exceptions to the sets in `preserves`.
    pub abandons: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Registration {
    pub arg: String,
    pub level: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Edge {
    /// A key of [`Extraction::passes`], a class that was not read, or a set.
    pub class: String,
    /// It is used if it happens to be there, and never computed.
    pub cached_only: bool,
    pub conditional: bool,
    /// The helper that it came through.
    pub via: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// One of rustc's lists of passes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PassList {
    pub name: String,
    /// Classes in order, as `Class` or `Class::Variant`.
    pub passes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Unresolved {
    pub file: String,
    pub line: u32,
    pub message: String,
}

impl Extraction {
    /// The class that a key of [`Extraction::passes`] stands for.
    pub fn class_of(key: &str) -> &str {
        key.split_once('#').map_or(key, |(class, _)| class)
    }

    /// Adds a pass under its class's name, or under a numbered one if that is taken.
    pub(crate) fn insert(&mut self, class: &str, declaration: Declaration) -> String {
        let mut key = class.to_owned();
        let mut number = 1;
        while self.passes.contains_key(&key) {
            number += 1;
            key = format!("{class}#{number}");
        }
        self.passes.insert(key.clone(), declaration);
        key
    }

    pub(crate) fn overlay(&mut self, other: Self) {
        self.llvm_version = self.llvm_version.or(other.llvm_version);
        self.passes.extend(other.passes);
        self.pipelines.retain(|list| other.pipelines.iter().all(|new| new.name != list.name));
        self.pipelines.extend(other.pipelines);
        self.unresolved.extend(other.unresolved);
        self.warnings.extend(other.warnings);
    }

    /// Keeps the given passes and all that their edges reach.
    pub(crate) fn narrow(&mut self, wanted: impl Iterator<Item = String>) {
        let mut pending: Vec<String> = wanted.collect();
        let mut kept = BTreeSet::new();
        while let Some(key) = pending.pop() {
            if let Some(pass) = self.passes.get(&key).filter(|_| !kept.contains(&key)) {
                pending.extend(pass.requires.iter().chain(&pass.preserves).map(|edge| edge.class.clone()));
            } else if !kept.contains(&key) {
                let members = self.passes.iter().filter(|(_, pass)| pass.sets.contains(&key));
                pending.extend(members.map(|(member, _)| member.clone()));
            }
            kept.insert(key);
        }
        self.passes.retain(|key, _| kept.contains(key));
        let files: BTreeSet<_> = self.passes.values().filter_map(|pass| pass.file.as_ref()).collect();
        self.unresolved.retain(|entry| files.contains(&entry.file));
    }
}

impl Edge {
    /// Adds the edge to a list that has one edge for each class: the one that promises most.
    pub(crate) fn add_to(self, edges: &mut Vec<Self>) {
        let weakness = |edge: &Self| (edge.cached_only, edge.conditional, edge.via.is_some());
        match edges.iter_mut().find(|edge| edge.class == self.class) {
            Some(known) if weakness(&self) < weakness(known) => *known = self,
            Some(_) => {}
            None => edges.push(self),
        }
    }
}
