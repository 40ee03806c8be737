//! The map's passes, and how a class's name leads to one.

use std::collections::{BTreeMap, BTreeSet};

use passmap_extractor::{Declaration, Extraction, Manager};
use passmap_llvm::observe::{Survey, Watched};
use passmap_map::model::Pass;

#[derive(Default)]
pub(super) struct Nodes {
    passes: BTreeMap<String, Pass>,
    /// The ids of each entry of the extraction.
    by_key: BTreeMap<String, Vec<String>>,
    /// The ids of the new manager's analyses of each class.
    analyses: BTreeMap<String, Vec<String>>,
    /// The passes whose source, or whose entry in a `passes.yaml`, was read.
    declared: BTreeSet<String>,
}

impl Nodes {
    pub fn new(extraction: &Extraction, survey: Option<&Survey>, watched: &[Watched]) -> Self {
        let mut nodes = Self::default();
        for listed in survey.iter().flat_map(|survey| &survey.passes) {
            let id = nodes.ensure(&listed.level, listed.analysis, &listed.name);
            if let Some(class) = listed.computes.first() {
                nodes.set_class(&id, class);
            }
        }
        for (key, declaration) in &extraction.passes {
            nodes.declare(key, declaration, watched);
        }
        for pass in watched {
            let id = nodes.ensure(&pass.level, false, &pass.name);
            if let Some(class) = pass.class.as_ref().filter(|_| nodes.get(&id).class.is_none()) {
                nodes.set_class(&id, class);
            }
        }
        nodes
    }

    /// The id of a pass, which is added if it is new.
    pub fn ensure(&mut self, level: &str, analysis: bool, name: &str) -> String {
        let id = Pass::id_for(level, analysis, name);
        self.add(&id, level, analysis, name);
        id
    }

    pub fn get(&self, id: &str) -> &Pass {
        &self.passes[id]
    }

    pub fn of_key(&self, key: &str) -> &[String] {
        self.by_key.get(key).map_or(&[], Vec::as_slice)
    }

    pub fn is_declared(&self, id: &str) -> bool {
        self.declared.contains(id)
    }

    pub fn analyses(&self) -> impl Iterator<Item = &Pass> {
        self.passes.values().filter(|pass| pass.analysis)
    }

    /// What a key of the extraction or a class means to a pass of some level.
    pub fn find(&self, class: &str, level: &str) -> Option<String> {
        self.nearest(self.by_key.get(class).or_else(|| self.analyses.get(class))?, level)
    }

    /// The analysis of a class in the log of `opt`, which is added if it is new.
    pub fn ensure_analysis(&mut self, class: &str, level: &str) -> String {
        self.analyses.get(class).and_then(|ids| self.nearest(ids, level)).unwrap_or_else(|| {
            let id = self.ensure("function", true, class);
            self.set_class(&id, class);
            id
        })
    }

    pub fn into_passes(self) -> Vec<Pass> {
        self.passes.into_values().collect()
    }

    /// A class may be registered at several levels.
    fn nearest(&self, ids: &[String], level: &str) -> Option<String> {
        ids.iter().min_by_key(|id| (self.get(id).level != level, self.get(id).level != "function")).cloned()
    }

    fn add(&mut self, id: &str, level: &str, analysis: bool, name: &str) -> &mut Pass {
        self.passes.entry(id.to_owned()).or_insert_with(|| Pass {
            id: id.to_owned(),
            name: name.to_owned(),
            level: level.to_owned(),
            analysis,
            ..Pass::default()
        })
    }

    fn set_class(&mut self, id: &str, class: &str) {
        let Some(pass) = self.passes.get_mut(id) else { return };
        pass.class = Some(class.to_owned());
        if pass.analysis {
            self.analyses.entry(class.to_owned()).or_default().push(id.to_owned());
        }
    }

    fn declare(&mut self, key: &str, declaration: &Declaration, watched: &[Watched]) {
        let Declaration { analysis, manager, .. } = *declaration;
        let class = Extraction::class_of(key);
        // A name that the source did not show is known if the pass ran.
        let ran = watched.iter().find(|pass| pass.class.as_deref() == Some(class) && manager == Manager::New);
        let first = declaration.arg.as_deref().or(ran.map(|pass| pass.name.as_str())).unwrap_or(class);
        let others = declaration.also.iter().map(|other| (other.arg.as_str(), other.level.as_str()));

        for (name, level) in [(first, declaration.level.as_str())].into_iter().chain(others) {
            let mut id = Pass::id_for(level, analysis, name);
            if manager == Manager::Legacy {
                id.insert_str(0, "legacy-");
            }
            if self.by_key.values().flatten().any(|taken| *taken == id) {
                id = format!("{id}#{key}");
            }
            let pass = self.add(&id, level, analysis, name);
            pass.class = Some(class.to_owned());
            pass.file.clone_from(&declaration.file);
            pass.line = declaration.line;
            pass.description.clone_from(&declaration.description);
            if manager == Manager::New {
                self.set_class(&id, class);
            }
            if declaration.file.is_some()
                || !declaration.requires.is_empty()
                || !declaration.preserves.is_empty()
            {
                self.declared.insert(id.clone());
            }
            self.by_key.entry(key.to_owned()).or_default().push(id);
        }
    }
}
