//! Maps with what no small real one has: hundreds of edges, and an attack in every string.

use serde_json::{Value, json};

pub const HOSTILE: &str = "</script><img src=x onerror=alert(1)>";
pub const FORMULA: &str = "=HYPERLINK(\"x\",1)";

/// 60 passes, of which `pass-00` enables all and the others a few.
pub fn dense() -> Value {
    let name = |number: u64| format!("pass-{number:02}");
    let pass = |number| json!({"id": name(number), "name": name(number), "level": "function", "pipeline": name(number)});
    let pairs = (0..60)
        .flat_map(|a| (0..60).map(move |b| (a, b)))
        .filter(|(a, b)| a != b && (a * b * (a + b)) % 23 == 0);
    let edge = |(a, b)| {
        let functions = 1 + (a * 31 + b * 17) % 200;
        json!({"relation": "enables", "from": name(a), "to": name(b), "amount": 9, "functions": functions, "of": 200})
    };
    json!({
        "format_version": 1,
        "provenance": {},
        "passes": Vec::from_iter((0..60).map(pass)),
        "interactions": Vec::from_iter(pairs.map(edge)),
    })
}

/// One record of each sort, with `x` for every string, and a second pass named like a formula.
pub fn everywhere(x: &str) -> Value {
    let analysis = format!("{x}-analysis");
    let cost = json!({"instructions": 100});
    json!({
        "format_version": 1,
        "provenance": {
            "passmap_version": x, "stages": {"extract": true, "observe": true, "interact": true, "measure": true},
            "toolchain": {"version": x, "opt": x, "build": x}, "plugins": [{"path": x, "digest": x}],
            "opt_flags": [x], "base": x, "passes": x, "inputs": [x], "sources": [x], "counter": x,
        },
        "passes": [
            {"id": x, "name": x, "class": x, "level": x, "file": x, "line": 1, "description": x, "pipeline": x,
             "functions_changed": 2, "edit_kinds": {x: 1}, "speedup": 0.5, "ablation": 1.5},
            {"id": "formula", "name": FORMULA, "level": "@SUM(A1)", "pipeline": x, "functions_changed": 1},
            {"id": analysis, "name": x, "level": x, "analysis": true},
        ],
        "dependencies": [{"kind": "requires", "from": x, "to": analysis, "declared": true, "via": x, "file": x}],
        "interactions": [
            {"relation": "enables", "from": x, "to": "formula", "amount": 1, "functions": 1, "of": 1, "witness": x},
            {"relation": "order_matters", "from": x, "to": "formula", "amount": 1, "functions": 1, "of": 1, "better_first": x},
        ],
        "witnesses": [{"id": x, "file": x, "program": x, "function": x, "commands": [x], "views": [
            {"title": x, "edit_kinds": {x: 1}, "rows": [["~", format!("<!--<script> {x}"), x], ["!", x, ""], ["<", x, ""], [" ", x, ""], [">", "", x]]},
        ]}],
        "programs": [{"name": x, "base": cost, "o3": cost, "not_measured": x}],
        "effects": [{"pass": x, "program": x, "distance": 1, "functions": {x: 1}, "speedup": 0.5, "ablation": 1.5}],
        "pipelines": [{"name": x, "text": x, "steps": [{"pass": x, "text": x, "adaptors": [x], "distance": 1}]}],
        "steps": {
            "pipelines": [{
                "name": x, "given": x,
                "steps": [{"needed": 1, "measured": 1, "followed": {"harms": 1, "seconds": 1.0}, "programs": {x: {"needed": 1, "ablation": 0.5}}}],
                "edges": [{"link": {"relation": "starves", "from": 0, "to": 0}, "functions": 1, "lasting": 1, "programs": 1, "witness": x}],
            }],
            "functions": [{"program": x, "module": x, "name": x, "harmed_by": {x: [0]}}],
        },
        "failures": [{"kind": "crash", "program": x, "pass": x, "after": x, "message": x, "commands": [x]}],
        "audit": [{"kind": "false_preserve", "pass": x, "analysis": analysis, "detail": x}],
        "audit_witnesses": [{"kind": "false_preserve", "pass": x, "analysis": analysis, "explanation": x, "witness": {
            "id": "audit", "file": x, "program": x, "function": x, "commands": [x], "views": [{"rows": [["-", x, ""]]}],
        }}],
        "unresolved": [{"file": x, "line": 1, "message": x}],
        "notes": [x],
    })
}
