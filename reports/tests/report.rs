//! What a report holds. `cli/tests/report` looks at it in a browser.

mod common;

use std::collections::BTreeSet;

use passmap_map::model::{Effect, Map, Relation};
use passmap_reports::report;
use serde_json::Value;

use common::{assert_apart_and_inside, block, dense_map, interaction, pass, requires};

fn page(map: &Map) -> String {
    report(map).swap_remove(0).content
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn numbers<const N: usize>(value: &Value) -> [f64; N] {
    std::array::from_fn(|index| value[index].as_f64().unwrap())
}

fn assert_readable(scene: &Value) {
    let (nodes, lines) = (items(&scene["nodes"]), items(&scene["lines"]));
    assert!(nodes.len() <= 50 && lines.len() <= 100, "{} nodes, {} lines", nodes.len(), lines.len());
    assert_apart_and_inside(
        &Vec::from_iter(nodes.iter().map(|node| numbers(&node["at"]))),
        numbers(&scene["size"]),
    );
}

/// The passes that opening one group after another shows, alone or among others that are all alike.
fn reachable(level: &Value) -> BTreeSet<u64> {
    let (mut passes, mut opened, mut scenes) = (BTreeSet::new(), BTreeSet::new(), vec![&level["whole"]]);
    while let Some(scene) = scenes.pop() {
        assert_readable(scene);
        for node in items(&scene["nodes"]) {
            match node["opens"].as_u64() {
                Some(group) => {
                    scenes.extend(opened.insert(group).then(|| &level["groups"][group.to_string()]))
                }
                None => passes.extend(items(&node["passes"]).iter().filter_map(Value::as_u64)),
            }
        }
    }
    passes
}

#[test]
fn a_dense_map_is_folded_and_loses_nothing() {
    for seed in 0..2 {
        let page = page(&dense_map(seed));
        let edges = block(&page, "edges");
        for relation in ["enables", "conflicts", "requires"] {
            let levels = block(&page, &format!("map-{relation}"));
            let ends =
                items(&edges).iter().filter(|edge| edge[0] == relation).flat_map(|edge| [&edge[1], &edge[2]]);
            let ends: Vec<_> = ends.filter_map(Value::as_u64).collect();
            let reached: Vec<_> = items(&levels).iter().map(reachable).collect();
            assert_eq!(reached.last(), Some(&BTreeSet::from_iter(ends.iter().copied())), "{relation}");
            assert!(reached.is_sorted_by(BTreeSet::is_subset));

            let all = items(&levels).last().unwrap();
            assert!(
                ends.len() > 200 && items(&all["whole"]["nodes"]).iter().any(|node| node["opens"].is_u64())
            );
            for (pass, pages) in all["neighbourhoods"].as_object().unwrap() {
                items(pages).iter().for_each(assert_readable);
                let shown = items(pages).iter().flat_map(|page| &items(&page["nodes"])[1..]);
                let degree = ends.iter().filter(|end| end.to_string() == *pass).count();
                assert_eq!(shown.filter(|node| node["opens"].is_null()).count(), degree);
            }
        }
    }
}

#[test]
fn a_report_is_the_same_on_any_number_of_threads() {
    let map = dense_map(7);
    let on = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| report(&map))
    };
    assert!(on(1) == on(3));
}

#[test]
fn like_rows_of_a_matrix_are_side_by_side() {
    let passes = ["a1", "b1", "a2", "b2", "x", "y"].map(|name| pass(name, false));
    let edges = [(0, 4, 200), (1, 5, 3), (2, 4, 180), (3, 5, 2)];
    let interactions =
        edges.map(|(a, b, functions)| interaction(Relation::Blocks, &passes[a], &passes[b], functions));
    let files = report(&Map { passes: passes.into(), interactions: interactions.into(), ..Map::default() });
    let matrix = block(&files[0].content, "matrix-blocks");
    assert_eq!(matrix["rows"], serde_json::json!([0, 2, 1, 3]));
    assert_eq!(
        matrix["measures"][0]["values"],
        serde_json::json!([["200", 5], ["180", 4], ["3", 0], ["2", 0]])
    );
    assert_eq!(files[1].path, "charts/matrix-blocks.svg");
    assert!(common::svg_text(&files[1].content).join(" ").ends_with("a1 a2 b1 b2 x y 200 180 3 2"));
}

#[test]
fn a_stage_that_did_not_run_says_how_to_run_it() {
    let cures = ["passmap map --source DIR", "which needs LLVM", "with your own programs", "--no-measure"];
    let mut map = Map::default();
    assert!(cures.iter().all(|cure| page(&map).contains(cure)));
    let stages = &mut map.provenance.stages;
    (stages.extract, stages.observe, stages.interact) = (true, true, true);
    assert_eq!(cures.map(|cure| page(&map).contains(cure)), [false, false, false, true]);
}

#[test]
fn edges_to_nowhere_and_to_themselves_do_no_harm() {
    let (known, unknown) = (pass("known", false), pass("unknown", true));
    let map = Map {
        interactions: vec![
            interaction(Relation::Enables, &known, &unknown, 0),
            interaction(Relation::Undoes, &known, &known, 0),
        ],
        dependencies: vec![requires(&unknown, &known)],
        passes: vec![known],
        ..Map::default()
    };
    assert_eq!(items(&block(&page(&map), "edges")).len(), 1);
}

#[test]
fn charts_have_safe_and_distinct_file_names() {
    let passes = ["../up", "UP", "up"].map(|name| pass(name, false));
    let effects = passes.each_ref().map(|pass| Effect {
        pass: pass.id.clone(),
        speedup: Some(1.5),
        ..Effect::default()
    });
    let files = report(&Map { passes: passes.into(), effects: effects.into(), ..Map::default() });
    let names = ["", "_", "__"].map(|suffix| format!("charts/speedup-function-up{suffix}.svg"));
    assert_eq!(Vec::from_iter(files[1..].iter().map(|file| file.path.clone())), names);
}

#[test]
fn the_audit_says_what_it_compared() {
    use passmap_map::model::{Dependency, DependencyKind};
    let [read, unread, analysis] = [pass("read", false), pass("unread", false), pass("tti", true)];
    let edge =
        |kind, from, declared, observed| Dependency { kind, declared, observed, ..requires(from, &analysis) };
    let mut map = Map {
        dependencies: vec![
            edge(DependencyKind::Requires, &read, Some(true), Some(true)),
            edge(DependencyKind::Requires, &unread, None, Some(true)),
            edge(DependencyKind::Preserves, &read, Some(false), Some(true)),
            edge(DependencyKind::Preserves, &unread, None, Some(true)),
            edge(DependencyKind::Invalidates, &read, None, Some(true)),
        ],
        passes: vec![read.clone(), unread.clone(), analysis.clone()],
        ..Map::default()
    };
    (map.provenance.stages.extract, map.provenance.stages.observe) = (true, true);
    let page = page(&map);
    for words in [
        "Required but not declared <small>none</small>",
        "Compared: 1 of 2 observed requests",
        "Preserved but not declared <small>1</small>",
        "Compared: 1 of 2 observed edges",
        "Both preserved and invalidated <small>1</small>",
        "saved without the counts",
    ] {
        assert!(page.contains(words), "{words}");
    }
}
