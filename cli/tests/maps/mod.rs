//! Maps for the tests of `query`, `load` and `export`.
#![allow(dead_code)]

use serde_json::{Value, json};

/// Text that breaks any quoting that is not right.
pub const AWKWARD: &str =
    "=na\u{ef}ve \"\u{6f22}\u{1f980}\" 'it''s' `x` \\u0022 \\ $map <b>&amp;,;\n:commit\n";

/// A map with every kind of node and edge, and with nulls, small negative numbers and awkward names.
pub fn small() -> Value {
    let pass = |id: &str, more: Value| {
        let (level, name) = id.split_once(':').unwrap();
        let analysis = level.ends_with("-analysis");
        with(
            json!({ "id": id, "name": name, "level": level.trim_end_matches("-analysis"), "analysis": analysis }),
            more,
        )
    };
    let (licm, unswitch, gvn, dce) =
        ("loop:licm", "loop:simple-loop-unswitch", "function:gvn", "function:dce");
    let (aa, domtree, memoryssa) =
        ("function-analysis:aa", "function-analysis:domtree", "function-analysis:memoryssa");
    let awkward = format!("machine-function:{AWKWARD}");
    let needs =
        |kind: &str, from: &str, to: &str| json!({ "kind": kind, "from": from, "to": to, "declared": true });
    let edge = |relation: &str, from: &str, to: &str, functions: u64| json!({ "relation": relation, "from": from, "to": to, "amount": 2 * functions, "functions": functions, "of": 40, "witness": (relation != "independent_of").then_some("w") });
    let steps: Vec<_> =
        [dce, gvn, licm, unswitch, licm].map(|id| json!({ "pass": id, "text": id.split(':').nth(1) })).into();
    let step = |changed: u64, needed: u64| {
        let programs = if needed > 0 {
            json!({ "sum": { "needed": needed, "ablation": 1.21, "text_ablation": 0.5 } })
        } else {
            json!({})
        };
        let followed = json!({ "disturbed": 40, "helps": needed.min(1), "seconds": 0.25 });
        json!({ "functions_changed": changed, "needed": needed, "followed": followed, "programs": programs, "measured": 2 })
    };
    let link = |relation: &str, from: u64, to: u64| json!({ "link": { "relation": relation, "from": from, "to": to }, "functions": 4 + from, "lasting": 1, "programs": 1, "witness": "w" });
    let function = |name: &str, loops: u64, by: &str| json!({ "program": "sum", "module": "a.c", "name": name, "features": { "size": 9, "loops": loops }, "cost": 2.5, "optimized": { "features": {}, "cost": 1.5, "instructions": 7 }, by: { "O3": [2] } });
    let finding = |kind: &str| json!({ "kind": kind, "pass": gvn, "analysis": domtree, "recomputations": 3, "detail": AWKWARD });
    json!({
        "format_version": 1, "provenance": {},
        "passes": [
            pass(licm, json!({ "pipeline": "licm", "functions_changed": 9, "idempotent": false, "speedup": 1.25, "ablation": 1.5 })),
            pass("loop:licm<x>", json!({ "pipeline": "licm<x>", "functions_changed": 10 })),
            pass(unswitch, json!({ "functions_changed": 0 })),
            pass(gvn, json!({ "functions_changed": 30, "speedup": 0.9, "ablation": 0.995, "description": "" })),
            pass(dce, json!({ "functions_changed": 0 })),
            pass(&awkward, json!({ "description": AWKWARD })),
            pass(aa, json!({})),
            pass(domtree, json!({})),
            pass(memoryssa, json!({})),
            pass("module-analysis:lcg", json!({})),
        ],
        "dependencies": [
            needs("requires", licm, memoryssa),
            needs("requires", memoryssa, aa),
            needs("requires", memoryssa, domtree),
            needs("requires", aa, domtree),
            needs("requires", gvn, domtree),
            needs("preserves", licm, domtree),
            needs("invalidates", gvn, domtree),
        ],
        "interactions": [
            edge("enables", licm, unswitch, 20),
            edge("enables", unswitch, gvn, 11),
            edge("enables", gvn, licm, 12),
            edge("enables", licm, gvn, 3),
            edge("blocks", gvn, licm, 4),
            edge("subsumes", gvn, licm, 5),
            edge("undoes", licm, gvn, 6),
            edge("conflicts", gvn, licm, 7),
            edge("order_matters", gvn, licm, 8),
            edge("independent_of", dce, licm, 9),
        ],
        "interaction_programs": ([2; 10]),
        "witnesses": [{ "id": "w", "file": "witnesses/w.ll", "function": "f" }],
        "programs": [{ "name": "sum", "functions": 2, "o3": { "instructions": 5_000_000_000_u64 } }, { "name": AWKWARD }],
        "effects": [
            { "pass": licm, "program": "sum", "distance": 4, "size_change": -1, "speedup": 0.5 },
            { "pass": gvn, "program": "sum", "distance": 9, "size_change": -16, "ablation": 0.995 },
            { "pass": gvn, "program": AWKWARD, "size_change": -17, "speedup": 1e-7 },
        ],
        "pipelines": [{ "name": "O3", "steps": steps }, { "name": "O2", "steps": steps[..2] }],
        "steps": {
            "pipelines": [
                {
                    "name": "O3",
                    "steps": [step(0, 0), step(7, 3), step(5, 2), step(1, 1), step(6, 0)],
                    "edges": [link("feeds", 2, 3), link("starves", 1, 2), link("covers", 2, 4), link("leaves_work_for", 4, 1)],
                },
                { "name": "O2", "steps": [step(0, 0), step(7, 2)] },
            ],
            "functions": [function("f", 3, "harmed_by"), function(AWKWARD, 1, "helped_by")],
            "features": { "sum": { "loops": 4 } },
        },
        "audit": (["false_preserve", "seen_not_declared", "declared_not_seen", "could_preserve"].map(finding)),
        "failures": [{ "kind": "crash", "program": "sum", "pass": gvn, "message": AWKWARD, "commands": ["a", "b"] }],
    })
}

/// `count` passes that all enable one another, and that all need `aa`.
pub fn dense(count: usize) -> Value {
    let ids: Vec<_> = (0..count).map(|index| format!("function:p{index}")).collect();
    let mut passes =
        vec![json!({ "id": "function-analysis:aa", "name": "aa", "level": "function", "analysis": true })];
    let (mut dependencies, mut interactions) = (Vec::new(), Vec::new());
    for from in &ids {
        passes.push(json!({ "id": from, "name": from.split(':').nth(1), "level": "function" }));
        dependencies.push(json!({ "kind": "requires", "from": from, "to": "function-analysis:aa" }));
        for to in ids.iter().filter(|to| *to != from) {
            interactions.push(json!({ "relation": "enables", "from": from, "to": to, "amount": 1, "functions": 1, "of": 1 }));
        }
    }
    json!({ "format_version": 1, "provenance": {}, "passes": passes, "dependencies": dependencies, "interactions": interactions })
}

/// The arguments that run each saved query, with names that any map of -O3's loop passes has.
pub fn saved_queries(program: &str) -> Vec<Vec<String>> {
    let arguments = |saved: passmap_graph::SavedQuery| {
        let needed = saved.parameters.iter().filter(|parameter| parameter.default.is_none());
        let flags = needed.map(|parameter| {
            let value = match parameter.name.as_str() {
                "pass" => "licm",
                "other" => "gvn",
                "analysis" => "domtree",
                "program" => program,
                "step" => "licm",
                other => panic!("no value for the parameter {other}"),
            };
            format!("--param={}={value}", parameter.name)
        });
        ["query".to_owned(), saved.name.clone(), "--format=json".to_owned()]
            .into_iter()
            .chain(flags)
            .collect()
    };
    passmap_graph::SavedQuery::all().into_iter().map(arguments).collect()
}

fn with(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}
