//! `map`, `pair`, `merge`, `doctor` and the settings, on real LLVM.

mod agreement;
#[path = "../common/mod.rs"]
mod common;
mod failures;
mod interactions;
mod logging;
mod probe;
mod refusals;
mod settings;
mod shards;
mod steps;
mod true_edges;

use std::collections::BTreeSet;

use common::{Scratch, fixture};
use serde_json::Value;

fn case(name: &str) -> String {
    fixture("map/cases").join(name).display().to_string()
}

/// Makes a map without measuring. Unless the arguments name others, it has LLVM 19 and studies no pipeline.
fn make(scratch: &Scratch, folder: &str, arguments: &[&str]) -> Value {
    let llvm: &[&str] = if arguments.contains(&"--llvm") { &[] } else { &["--llvm", "19"] };
    let pipeline: &[&str] = if arguments.contains(&"--pipeline") { &[] } else { &["--pipeline", "none"] };
    scratch.passmap(&[&["map", "--no-measure", "-o", folder], llvm, pipeline, arguments].concat()).exits(0);
    saved(scratch, folder)
}

/// Without the times of steps, which vary.
fn saved(scratch: &Scratch, folder: &str) -> Value {
    let mut map: Value = serde_json::from_str(&scratch.read(&format!("{folder}/map.json"))).unwrap();
    let pipelines = map["steps"]["pipelines"].as_array_mut().unwrap();
    for step in pipelines.iter_mut().flat_map(|pipeline| pipeline["steps"].as_array_mut().unwrap()) {
        step["followed"].as_object_mut().and_then(|followed| followed.remove("seconds"));
    }
    map
}

fn items<'a>(map: &'a Value, key: &str) -> &'a [Value] {
    map[key].as_array().unwrap()
}

fn name(id: &Value) -> &str {
    id.as_str().map_or("", |id| id.split_once(':').unwrap().1)
}

/// Such as `licm enables simple-loop-unswitch`.
fn edges(map: &Value) -> BTreeSet<String> {
    let text =
        |e: &Value| format!("{} {} {}", name(&e["from"]), e["relation"].as_str().unwrap(), name(&e["to"]));
    items(map, "interactions").iter().map(text).collect()
}

fn pass<'a>(map: &'a Value, name: &str) -> &'a Value {
    items(map, "passes").iter().find(|pass| pass["name"] == name && !pass["pipeline"].is_null()).unwrap()
}

/// Shows only the first entry that differs, as whole maps are too long to read.
#[track_caller]
fn assert_same(found: &Value, expected: &Value) {
    for (key, field) in expected.as_object().unwrap() {
        for (index, item) in field.as_array().into_iter().flatten().enumerate() {
            assert_eq!(&found[key][index], item, "{key}[{index}]");
        }
        assert!(found[key] == *field, "`{key}` differs");
    }
}
