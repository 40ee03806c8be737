//! Which passes the base pipeline has run before any is studied.

use passmap_llvm::{Element, Pipeline};

use crate::model::{Map, Pass};

impl Map {
    /// Whether the base runs the pass, with any parameters, itself or as a step of `default<...>`.
    pub fn is_in_base(&self, pass: &Pass) -> bool {
        let name = pass.name.split('<').next();
        let runs_it = |step: &Element| match (step.name.as_str(), &step.parameters) {
            ("default", Some(level)) => {
                let standard = self.pipelines.iter().filter(|pipeline| pipeline.name == *level);
                standard.flat_map(|pipeline| &pipeline.steps).any(|step| step.text.split('<').next() == name)
            }
            (other, _) => Some(other) == name,
        };
        let base = Pipeline::parse(&self.provenance.base).unwrap_or_default();
        !pass.analysis && base.leaves().iter().any(|leaf| runs_it(leaf.pass))
    }
}
