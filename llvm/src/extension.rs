//! Where a plugin can put a pass in a standard pipeline: the extension points of `PassBuilder`.

use crate::{Level, Opt, Position, Steps};

/// Each with `opt`'s flag for it, after `-passes-ep-`, and the level of its pass manager.
const POINTS: [(&str, &str, Level); 13] = [
    ("PipelineStart", "pipeline-start", Level::Module),
    ("PipelineEarlySimplification", "pipeline-early-simplification", Level::Module),
    ("Peephole", "peephole", Level::Function),
    ("CGSCCOptimizerLate", "cgscc-optimizer-late", Level::Cgscc),
    ("LateLoopOptimizations", "late-loop-optimizations", Level::Loop),
    ("LoopOptimizerEnd", "loop-optimizer-end", Level::Loop),
    ("ScalarOptimizerLate", "scalar-optimizer-late", Level::Function),
    ("OptimizerEarly", "optimizer-early", Level::Module),
    ("VectorizerStart", "vectorizer-start", Level::Function),
    ("VectorizerEnd", "vectorizer-end", Level::Function),
    ("OptimizerLast", "optimizer-last", Level::Module),
    ("FullLinkTimeOptimizationEarly", "full-link-time-optimization-early", Level::Module),
    ("FullLinkTimeOptimizationLast", "full-link-time-optimization-last", Level::Module),
];

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExtensionPoint {
    /// As in `registerPeepholeEPCallback`.
    pub name: &'static str,
    /// Of the passes that it takes without an adaptor.
    pub level: Level,
    /// The steps that it follows. One before the first step counts as following that.
    pub after: Vec<Position>,
}

impl Opt {
    /// Those that this LLVM has in a pipeline, found by putting a pass that does nothing at each.
    pub fn extension_points(&self, steps: &Steps) -> Vec<ExtensionPoint> {
        let own = steps.spelt_out().leaves();
        let find = |&(name, flag, level): &(&'static str, &str, Level)| {
            let marker = format!("no-op-{}", level.name());
            let marked = self.expand_with(steps.written(), &[&format!("-passes-ep-{flag}={marker}")]).ok()?;
            let (mut passed, mut after) = (0, Vec::new());
            for leaf in marked.leaves() {
                match own.get(passed) {
                    Some(next) if next.pass.name == leaf.pass.name => passed += 1,
                    _ if leaf.pass.name == marker => after.push(Position::new(passed.saturating_sub(1))),
                    _ => {}
                }
            }
            (!after.is_empty()).then_some(ExtensionPoint { name, level, after })
        };
        POINTS.iter().filter_map(find).collect()
    }
}
