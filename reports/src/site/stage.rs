//! What a view says in place of the results of a stage that did not run.

use maud::{Markup, html};
use passmap_map::model::Map;

use crate::html::prose;

#[derive(Clone, Copy)]
pub enum Stage {
    Extract,
    Observe,
    Interact,
    Measure,
}

impl Stage {
    pub const ALL: [Self; 4] = [Self::Extract, Self::Observe, Self::Interact, Self::Measure];

    /// What is missing and how to get it, unless the stage ran.
    pub fn missing(self, map: &Map) -> Option<&'static str> {
        let stages = map.provenance.stages;
        let (ran, sentence) = match self {
            Self::Extract => (
                stages.extract,
                "No pass sources were read, so nothing here is declared. \
                 Run `passmap map --source DIR` with LLVM's source tree.",
            ),
            Self::Observe => (
                stages.observe,
                "No pass was watched as it ran, so nothing here is observed. Run `passmap map`, which needs LLVM.",
            ),
            Self::Interact => (
                stages.interact,
                "Pairs of passes were not run, so there are no interactions or edits. \
                 Run `passmap map`, with your own programs or none.",
            ),
            Self::Measure => (
                stages.measure,
                "Executed instructions were not counted, so there are no speedups. \
                 Run `passmap map` without `--no-measure`, on programs that have a `main`.",
            ),
        };
        (!ran).then_some(sentence)
    }

    pub fn notice(self, map: &Map) -> Markup {
        html! { @if let Some(sentence) = self.missing(map) { p.notice { (prose(sentence)) } } }
    }
}
