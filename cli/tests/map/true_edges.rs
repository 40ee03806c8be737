//! The edges of the built-in corpus, compared with what plain `opt` shows.

use std::process::Command;

use serde_json::Value;

use crate::common::{Run, Scratch};
use crate::{edges, items, make, name};

fn witness<'a>(map: &'a Value, edge: &Value) -> &'a Value {
    items(map, "witnesses").iter().find(|witness| witness["id"] == edge["witness"]).unwrap()
}

/// The rows of a view that have a note, each with that note.
fn noted(view: &Value) -> Vec<(&Value, &str)> {
    let pairs = items(view, "rows").windows(2).filter(|pair| pair[1][0] == "!");
    pairs.map(|pair| (&pair[0], pair[1][1].as_str().unwrap())).collect()
}

/// A line of IR without its names and numbers of values, attribute groups and metadata.
fn shape(line: &str) -> String {
    let line = line.split(", !").next().unwrap();
    let words = line.split([' ', ',', '(', ')']).filter(|word| !word.starts_with(['%', '#', '!']));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_block_leaves_the_code_in_place_and_done_work_is_subsumed() {
    let scratch = Scratch::new();
    let passes = "gvn,simplifycfg,jump-threading,inline,globalopt,tailcallelim,instcombine,loop-rotate,licm,\
                  loop-vectorize,inferattrs";
    let map = make(&scratch, "out", &["--no-trace", "--passes", passes]);
    let found = edges(&map);
    for (first, second) in [
        ("gvn", "simplifycfg"),
        ("gvn", "jump-threading"),
        ("inline", "globalopt"),
        ("inline", "tailcallelim"),
        ("inferattrs", "instcombine"),
    ] {
        assert!(found.contains(&format!("{first} subsumes {second}")), "{first} {second}");
        assert!(!found.contains(&format!("{first} blocks {second}")), "{first} {second}");
    }

    let blocks = items(&map, "interactions").iter().filter(|edge| edge["relation"] == "blocks");
    assert!(blocks.clone().count() >= 10);
    for edge in blocks {
        let witness = witness(&map, edge);
        for command in items(witness, "commands").iter().filter_map(Value::as_str) {
            if !command.starts_with("passmap") {
                Run::of(Command::new("sh").args(["-c", command]).current_dir(scratch.path("out"))).exits(0);
            }
        }
        let both = scratch.read("out/both.ll");
        let start = format!("{}(", witness["function"].as_str().unwrap());
        let is_header = |line: &&str| line.starts_with("define") && line.replace('"', "").contains(&start);
        let end: Vec<String> = both
            .lines()
            .skip_while(|line| !is_header(line))
            .take_while(|line| *line != "}")
            .map(shape)
            .collect();
        let lost = noted(&witness["views"][1]);
        assert!(lost.iter().all(|(_, note)| *note == format!("lost after {}", name(&edge["from"]))));
        let mut code =
            lost.iter().map(|(row, _)| shape(row[1].as_str().unwrap())).filter(|it| !it.is_empty());
        // It may have gained flags. A view shows a header's attributes in place of its group.
        let holds = |now: &str, line: &str| line.split(' ').all(|word| now.split(' ').any(|it| it == word));
        let is_there = |line: String| end.iter().any(|now| holds(now, &line)) || line.starts_with(&end[0]);
        // The view of a lost vectorisation may be full before it comes to an edit of the old code.
        let is_missing = |(row, _): &(&Value, &str)| !end.contains(&shape(row[2].as_str().unwrap()));
        let only_adds = lost.iter().all(|(row, _)| row[1] == "") && lost.iter().any(is_missing);
        assert!(only_adds || code.any(is_there), "{edge}\n{witness}");
    }
}

#[test]
fn a_witness_shows_what_the_first_pass_did_to_declarations() {
    let scratch = Scratch::new();
    scratch.write("in.c", "unsigned long strlen(const char *); void f(const char *s) { strlen(s); }");
    let map = make(&scratch, "out", &["in.c", "--no-trace", "--passes", "inferattrs,dce"]);
    let edge = items(&map, "interactions").iter().find(|edge| edge["relation"] == "enables").unwrap();
    let views = &witness(&map, edge)["views"];
    assert_eq!(views[0]["distance"], 1);
    assert!(views[0]["rows"][0][2].as_str().unwrap().contains("@strlen(ptr nocapture"), "{views}");
    let [(row, note)] = noted(&views[2])[..] else { panic!("{views}") };
    assert_eq!((row[0].as_str().unwrap(), note), ("-", "only after inferattrs"));
}

#[test]
fn vectorising_or_tidying_a_rotated_loop_undoes_nothing() {
    let scratch = Scratch::new();
    let program = "void lanes(unsigned *restrict out, const unsigned *restrict in) {
          out[0] = in[0] * 8 - 3; out[1] = in[1] * 8 - 3; out[2] = in[2] * 8 - 3; out[3] = in[3] * 8 - 3;
        }
        unsigned digits(unsigned n) { unsigned sum = 0; while (n) { sum += n % 7; n /= 7; } return sum; }";
    scratch.write("in.c", program);
    let passes = "instcombine,slp-vectorizer,loop-rotate,simplifycfg,jump-threading,early-cse";
    let map = make(&scratch, "out", &["in.c", "--no-trace", "--passes", passes]);
    let found = edges(&map);
    assert!(found.contains("loop-rotate enables simplifycfg"), "{found:?}");
    assert!(found.iter().all(|edge| !edge.contains("undoes")), "{found:?}");
    let slp = items(&map, "passes").iter().find(|pass| pass["name"] == "slp-vectorizer").unwrap();
    assert_eq!(slp["functions_changed"], 1);
}
