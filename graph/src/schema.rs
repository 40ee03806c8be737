//! The labels, edge types and properties of a map's graph, as `query --schema` prints them.

use std::fmt::Write;

use passmap_map::model::Relation;
use passmap_map::steps::StepRelation;
use serde::Serialize;

/// One kind of node or edge.
#[derive(Serialize)]
pub struct Kind {
    pub name: &'static str,
    /// The labels at the two ends of an edge.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ends: Option<(&'static str, &'static str)>,
    pub meaning: &'static str,
    pub properties: &'static [&'static str],
}

/// The second label of a pass. A level that is not listed gets a label of the same form.
pub const PASS_LABELS: [&str; 6] =
    ["AnalysisPass", "ModulePass", "CGSCCPass", "FunctionPass", "LoopPass", "MirPass"];

/// The property that holds the name of a node's map in Neo4j.
pub(crate) const OWNER: &str = "passmap";

#[rustfmt::skip]
pub const NODES: &[Kind] = &[
    node("Pass", "a transformation or an analysis",
        &["id", "name", "bare_name", "class", "level", "file", "line", "description", "pipeline", "functions_changed",
          "idempotent", "speedup", "ablation", "text_ablation", "seconds", "time_share"]),
    node("Program", "one input",
        &["id", "name", "functions", "size", "base_instructions", "o3_instructions", "base_text_size",
          "o3_text_size", "not_measured", "loops", "depth", "calls", "memory_operations", "vector_operations"]),
    node("Pipeline", "O1, O2, O3, Os, Oz, one given with --pipeline, or a pass list of rustc", &["id", "name", "text"]),
    node("Finding", "a place where what a pass declares and what it does differ",
        &["id", "kind", "pass", "analysis", "recomputations", "detail"]),
    node("Failure", "a crash, time-out or miscompile",
        &["id", "kind", "pass", "after", "program", "message", "commands"]),
    node("Experiment", "how the map was made; there is one",
        &["id", "llvm", "base", "counter", "passmap_version"]),
    node("Step", "one pass at one place in a pipeline",
        &["id", "pipeline", "position", "name", "alias", "text", "adaptors", "skippable", "functions_changed", "needed",
          "helps", "harms", "trades", "programs", "failed", "seconds", "time_share", "ablation", "text_ablation"]),
    node("Function", "a function of a program, after the base; `optimized_` is after the first pipeline",
        &["id", "name", "program", "module", "size", "cost", "loops", "depth", "calls", "memory_operations",
          "vector_operations", "optimized_size", "optimized_cost", "optimized_vector_operations", "instructions"]),
];

/// The dependencies, then the map's relations, then the others.
pub const EDGES: &[Kind] = &{
    const RELATIONS: usize = DEPENDENCY_EDGES.len();
    const OTHERS: usize = RELATIONS + Relation::ALL.len();
    let mut all = [const { node("", "", &[]) }; OTHERS + OTHER_EDGES.len()];
    let mut index = 0;
    while index < all.len() {
        all[index] = match index {
            ..RELATIONS => Kind { ..DEPENDENCY_EDGES[index] },
            RELATIONS..OTHERS => {
                let relation = Relation::ALL[index - RELATIONS].info();
                edge("Pass", relation.name, "Pass", relation.definition, relation.properties)
            }
            _ => Kind { ..OTHER_EDGES[index - OTHERS] },
        };
        index += 1;
    }
    all
};

const DEPENDENCY: &[&str] = &["declared", "observed", "cached_only", "conditional", "via", "file", "line"];

#[rustfmt::skip]
const DEPENDENCY_EDGES: &[Kind] = &[
    edge("Pass", "requires", "AnalysisPass", "a asks for b", DEPENDENCY),
    edge("Pass", "preserves", "AnalysisPass", "b survives a change made by a", DEPENDENCY),
    edge("Pass", "invalidates", "AnalysisPass", "a was seen to throw b away", DEPENDENCY),
];

#[rustfmt::skip]
const OTHER_EDGES: &[Kind] = &[
    edge("Pass", "affects", "Program", "what a does to b",
        &["distance", "functions", "size_change", "speedup", "ablation", "spread", "payback", "text_size",
          "compile_seconds", "text_ablation"]),
    edge("Pipeline", "runs", "Pass", "one step, counted from 0",
        &["position", "text", "adaptors", "functions_changed", "distance"]),
    edge("Finding|Failure", "about", "Pass|Program", "what a concerns", &[]),
    edge("Step", "instance_of", "Pass", "a runs b", &[]),
    between_steps(StepRelation::Feeds),
    between_steps(StepRelation::Starves),
    between_steps(StepRelation::Covers),
    between_steps(StepRelation::LeavesWorkFor),
    edge("Step", "matters_to", "Program", "functions of b end differently without a",
        &["needed", "ablation", "text_ablation"]),
    edge("Step", "helps", "Function", "b ends better with a", &[]),
    edge("Step", "harms", "Function", "b ends better without a", &[]),
    edge("Program", "defines", "Function", "b is a function of a", &[]),
];

/// The schema for a terminal.
pub fn describe() -> String {
    let mut text = String::new();
    for kind in NODES.iter().chain(EDGES) {
        let pattern = match kind.ends {
            Some((from, to)) => format!("(a:{from})-[:{}]->(b:{to})", kind.name),
            None => format!("(:{})", kind.name),
        };
        let _ = writeln!(text, "{pattern}  {}", kind.meaning);
        if kind.name == "Pass" {
            let _ = writeln!(text, "    also one of :{}, or another level", PASS_LABELS.join(" :"));
        }
        if !kind.properties.is_empty() {
            let _ = writeln!(text, "    {}", kind.properties.join(", "));
        }
    }
    text + "\nWhat was not measured is null, never 0.\n"
}

const fn node(name: &'static str, meaning: &'static str, properties: &'static [&'static str]) -> Kind {
    Kind { name, ends: None, meaning, properties }
}

const fn between_steps(relation: StepRelation) -> Kind {
    let properties = &["functions", "of", "lasting", "programs", "witness", "witness_function"];
    edge("Step", relation.name(), "Step", relation.definition(), properties)
}

const fn edge(
    from: &'static str,
    name: &'static str,
    to: &'static str,
    meaning: &'static str,
    properties: &'static [&'static str],
) -> Kind {
    Kind { name, ends: Some((from, to)), meaning, properties }
}
