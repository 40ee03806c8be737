use passmap_map::MapFolder;

use crate::common::{Scratch, fixture};
use crate::{assert_same, case, edges, make, saved};

const PASSES: &str = "licm,simplifycfg,correlated-propagation,gvn,early-cse,break-crit-edges,dse,dce";

#[test]
fn four_shards_merge_into_the_single_runs_map() {
    let scratch = Scratch::new();
    let source = fixture("extract/Careless.cpp").display().to_string();
    let with = |folder: &str, extra: &[&str]| {
        make(
            &scratch,
            folder,
            &[&[case("").as_str(), "--passes", PASSES, "--source", &source, "--pipeline", "O1"], extra]
                .concat(),
        )
    };
    let expected = with("single", &[]);
    for shard in ["1", "2", "3", "4"] {
        let map = with(shard, &["--shard", &format!("{shard}/4")]);
        assert!((1..=2).contains(&map["programs"].as_array().unwrap().len()));
    }
    scratch.passmap(&["merge", "3", "1", "4", "2", "-o", "merged"]).exits(0);
    assert_same(&saved(&scratch, "merged"), &expected);
    let files = |folder| MapFolder::files(&scratch.path(folder)).unwrap();
    assert!(files("single").keys().any(|file| file.ends_with(".args")));
    assert_eq!(files("merged"), files("single"));

    with("other", &["--shard", "4/4", "--base", "none"]);
    let merge = |shards: &[&str]| scratch.passmap(&[&["merge", "-o", "refused"], shards].concat());
    merge(&["1", "3", "3"]).refuses(&["missing: shard 2/4, 4/4", "repeated: shard 3/4"]);
    merge(&["1", "2", "3", "other"]).refuses(&["different experiments", "the base"]);
    merge(&["1", "single"]).refuses(&["single is not a shard"]);
    assert!(!scratch.path("refused").exists());
}

#[test]
fn a_shard_and_a_map_of_version_1_still_open() {
    let scratch = Scratch::new();
    scratch.passmap(&["merge", fixture("map/saved/shard-1.json").to_str().unwrap()]).exits(0);
    assert!(edges(&saved(&scratch, "passmap-out")).contains("gvn subsumes early-cse"));

    // Whole means that saving it again loses nothing.
    let sample = fixture("map/saved/map-1.json");
    let reread = serde_json::to_value(MapFolder::load(&sample).unwrap()).unwrap();
    assert_holds(&reread, &serde_json::from_slice(&std::fs::read(sample).unwrap()).unwrap());
}

#[track_caller]
fn assert_holds(now: &serde_json::Value, then: &serde_json::Value) {
    match then {
        serde_json::Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| assert_holds(&now[key], field))
        }
        serde_json::Value::Array(items) => {
            items.iter().enumerate().for_each(|(i, item)| assert_holds(&now[i], item))
        }
        _ => assert_eq!(now, then),
    }
}
