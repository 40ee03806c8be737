//! The passes of a map that need an analysis, directly or through others.

use std::collections::{BTreeMap, VecDeque};

use crate::model::{DependencyKind, Map, Pass};

impl Map {
    /// By name, each transformation that requires `analysis`, with the analysis that it comes through
    /// unless it is required directly. `None` if the map has no such analysis.
    pub fn dependents(&self, analysis: &str) -> Option<BTreeMap<&str, Option<&str>>> {
        let passes: BTreeMap<&str, &Pass> = self.passes.iter().map(|pass| (pass.id.as_str(), pass)).collect();
        let mut pending: VecDeque<&Pass> =
            self.passes.iter().filter(|p| p.analysis && p.name == analysis).collect();
        let mut reached: Vec<&str> = pending.iter().map(|pass| pass.id.as_str()).collect();
        let mut dependents = BTreeMap::new();
        pending.front()?;
        while let Some(needed) = pending.pop_front() {
            let edges =
                self.dependencies.iter().filter(|e| e.kind == DependencyKind::Requires && e.to == needed.id);
            for &pass in edges.filter_map(|edge| passes.get(edge.from.as_str())) {
                if !pass.analysis {
                    let through = Some(needed.name.as_str()).filter(|&name| name != analysis);
                    dependents.entry(pass.name.as_str()).or_insert(through);
                } else if !reached.contains(&pass.id.as_str()) {
                    reached.push(&pass.id);
                    pending.push_back(pass);
                }
            }
        }
        Some(dependents)
    }
}
