//! The passes and analyses that a toolchain knows, from `opt -print-passes`.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

/// The unit of IR that a pass runs on, from the largest to the smallest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Level {
    Module,
    Cgscc,
    Function,
    /// Loop-nest passes too: they run in the same adaptors.
    Loop,
}

impl Level {
    /// `module`, `cgscc`, `function` or `loop`, which is also the name of its adaptor.
    pub fn name(self) -> &'static str {
        match self {
            Self::Module => "module",
            Self::Cgscc => "cgscc",
            Self::Function => "function",
            Self::Loop => "loop",
        }
    }

    pub(crate) const ALL: [Self; 4] = [Self::Module, Self::Cgscc, Self::Function, Self::Loop];
}

/// A transformation that is ready to run alone.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pass {
    /// Without parameters, unless one list holds the pass twice: then the later ones keep those that tell them apart.
    pub name: String,
    /// With its parameters.
    pub text: String,
    pub level: Level,
    /// In its adaptors, for `opt -passes=`.
    pub pipeline: String,
}

impl Pass {
    /// A loop adaptor with nothing to run. It still runs `loop-simplify` and `lcssa`.
    pub const LOOP_ADAPTOR: &str = "function(loop(no-op-loop))";

    /// A pipeline that does what this pass's adaptors do by themselves, if they do anything. A function pass
    /// has one if its pipeline starts with [`Self::LOOP_ADAPTOR`].
    pub fn adaptor(&self) -> Option<&'static str> {
        (self.level == Level::Loop || self.pipeline.starts_with(Self::LOOP_ADAPTOR))
            .then_some(Self::LOOP_ADAPTOR)
    }

    /// The name that LLVM knows it by.
    pub fn bare_name(&self) -> &str {
        self.name.split('<').next().unwrap_or(&self.name)
    }
}

/// One line of `opt -print-passes`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// As registered, such as `licm` or `print<loops>`.
    pub name: String,
    pub level: Level,
    pub analysis: bool,
    pub alias_analysis: bool,
    /// The parameters that it lists, such as `no-pre` or `max-iterations=N`.
    pub parameters: Vec<String>,
}

/// LLVM's own IR passes and analyses. `opt` lists neither those of plugins nor the adaptors.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    entries: Vec<Entry>,
    passes_by_name: HashMap<String, Vec<usize>>,
}

impl Catalog {
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The transformations of that name, from the largest level to the smallest.
    pub fn passes_named(&self, name: &str) -> impl Iterator<Item = &Entry> {
        self.passes_by_name.get(name).into_iter().flatten().map(|&index| &self.entries[index])
    }

    pub(crate) fn parse(listing: &str) -> Self {
        let mut catalog = Self::default();
        let mut heading = String::new();
        for line in listing.lines().filter(|line| !line.trim().is_empty()) {
            if !line.starts_with(' ') {
                heading = line.to_lowercase();
            } else if let Some(level) = Level::ALL.into_iter().find(|level| heading.starts_with(level.name()))
            {
                catalog.add(line.trim(), level, &heading);
            }
        }
        catalog
    }

    fn add(&mut self, line: &str, level: Level, heading: &str) {
        let split = line.strip_suffix('>').and_then(|line| line.rsplit_once('<'));
        let (name, parameters) = split.filter(|_| heading.contains("params")).unwrap_or((line, ""));
        let (analysis, alias_analysis) = (heading.contains("analyses"), heading.contains("alias"));
        let parameters = parameters.split(';').filter(|p| !p.is_empty()).map(str::to_owned).collect();
        let entry = Entry { name: name.to_owned(), level, analysis, alias_analysis, parameters };
        // Alias analyses are listed twice, and so is the odd pass with parameters.
        match self.entries.iter_mut().find(|e| e.name == name && e.level == level && e.analysis == analysis) {
            Some(earlier) => *earlier = entry,
            None => {
                if !analysis {
                    self.passes_by_name.entry(entry.name.clone()).or_default().push(self.entries.len());
                }
                self.entries.push(entry);
            }
        }
    }
}
