//! The sentences that a map gives.

use passmap_map::findings::{findings, headlines};
use passmap_map::model::Map;
use serde_json::{Value, json};

fn map(mut fields: Value) -> Map {
    for pass in fields.get_mut("passes").and_then(Value::as_array_mut).into_iter().flatten() {
        pass["name"] = pass["id"].clone();
    }
    serde_json::from_value(fields).unwrap()
}

#[track_caller]
fn check(fields: Value, expected: &[&str]) {
    assert_eq!(findings(&map(fields)).iter().map(ToString::to_string).collect::<Vec<_>>(), expected);
}

fn edge(relation: &str, from: &str, to: &str, functions: u64) -> Value {
    json!({"relation": relation, "from": from, "to": to, "amount": functions * 100, "functions": functions, "of": 1200})
}

#[test]
fn an_empty_map_has_none() {
    check(json!({}), &[]);
}

#[test]
fn the_strongest_edges_come_first_and_no_pass_fills_a_topic() {
    let edges = [("a", "b", 1), ("hub", "a", 30), ("hub", "b", 40), ("hub", "c", 20)];
    check(
        json!({"interactions": edges.map(|(from, to, functions)| edge("enables", from, to, functions))}),
        &[
            "hub enables b: 4,000 edits gained in 40 of 1,200 functions.",
            "hub enables a: 3,000 edits gained in 30 of 1,200 functions.",
            "a enables b: 100 edits gained in 1 of 1,200 functions.",
        ],
    );
}

#[test]
fn worth_is_told_in_the_right_direction() {
    let passes = json!([
        {"id": "inline", "ablation": 2.5, "speedup": 1.2, "functions_changed": 9},
        {"id": "licm", "ablation": 1.25, "speedup": 1.3, "functions_changed": 9},
        {"id": "sink", "ablation": 0.98, "functions_changed": 9},
        {"id": "adce", "ablation": 1.0002, "functions_changed": 9},
        {"id": "chr", "ablation": 1.0, "functions_changed": 0},
        {"id": "unstudied"},
    ]);
    check(
        json!({"passes": passes}),
        &[
            "Without inline, -O3's code executes 2.5 times as many instructions.",
            "Without licm, -O3's code executes 25.0% more instructions.",
            "licm does most on its own: a speedup of 1.300 in executed instructions.",
            "Without sink, -O3's code executes 2.0% fewer instructions.",
            "adce changed code, but moved -O3's mean by under 0.1%.",
            "chr changed nothing when run alone.",
        ],
    );
}

#[test]
fn a_slowdown_within_the_noise_is_none() {
    let effects = json!([
        {"pass": "gvn", "program": "sort", "speedup": 0.8},
        {"pass": "licm", "program": "sort", "speedup": 0.97, "spread": 0.02},
        {"pass": "chr", "program": "lexer", "speedup": 0.9999, "ablation": 0.5},
    ]);
    check(
        json!({"effects": effects}),
        &[
            "gvn alone makes sort execute 25.0% more instructions.",
            "chr in -O3 makes lexer execute 2.0 times as many instructions.",
        ],
    );
}

#[test]
fn headlines_begin_with_the_worst_news() {
    let failure = |kind, pass, program| json!({"kind": kind, "pass": pass, "program": program, "message": "", "commands": []});
    let map = map(json!({
        "interactions": [edge("blocks", "a", "b", 2), edge("blocks", "b", "a", 1)],
        "failures": [failure("crash", "a", "x"), failure("miscompile", "b", "x"), failure("miscompile", "b", "y")],
        "audit": [{"kind": "false_preserve", "pass": "liar", "detail": ""}],
    }));
    let expected = [
        "b caused a miscompile, on 2 programs.",
        "a blocks b: 200 edits lost in 2 of 1,200 functions.",
        "liar claimed to preserve analyses of code that had changed.",
    ];
    assert_eq!(headlines(&map, 9), expected);
    assert_eq!(headlines(&map, 1), expected[..1]);
}

#[test]
fn a_pass_of_the_base_is_not_called_idle() {
    let passes =
        ["sroa", "sroa<preserve-cfg>", "chr", "gvn"].map(|id| json!({"id": id, "functions_changed": 0}));
    let pipelines = json!([{"name": "O1", "steps": [{"text": "gvn<no-pre>"}]}, {"name": "O3", "steps": [{"text": "chr"}]}]);
    check(
        json!({"provenance": {"base": "function(sroa<modify-cfg>),default<O1>"}, "passes": passes, "pipelines": pipelines}),
        &[
            "chr changed nothing when run alone.",
            "gvn, sroa and sroa<preserve-cfg> already ran in the base, and changed nothing more.",
        ],
    );
}
