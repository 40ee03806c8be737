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
mod true_edges;

use std::collections::BTreeSet;

use common::{Scratch, fixture};
use serde_json::Value;

fn case(name: &str) -> String {
    fixture("map/cases").join(name).display().to_string()
}

/// Makes a map without measuring, with LLVM 19 unless the arguments name another.
fn make(scratch: &Scratch, folder: &str, arguments: &[&str]) -> Value {
    let llvm: &[&str] = if arguments.contains(&"--llvm") { &[] } else { &["--llvm", "19"] };
    scratch.passmap(&[&["map", "--no-measure", "-o", folder], llvm, arguments].concat()).exits(0);
    saved(scratch, folder)
}

fn saved(scratch: &Scratch, folder: &str) -> Value {
    serde_json::from_str(&scratch.read(&format!("{folder}/map.json"))).unwrap()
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
