//! `passmap query` on the embedded engine, and `passmap export`. The tests with a server are in neo4j/.

mod common;
mod maps;

use std::fs::File;
use std::process::Command;

use common::{Run, Scratch};
use maps::AWKWARD;
use serde_json::{Value, json};

fn scratch_with(map: &Value) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("passmap-out/map.json", map.to_string());
    scratch
}

#[track_caller]
fn csv(scratch: &Scratch, arguments: &[&str]) -> String {
    let run = scratch.passmap(&[&["query", "--format=csv"], arguments].concat()).exits(0);
    assert_eq!(run.stderr, "");
    run.stdout
}

#[test]
fn the_first_queries_work_as_typed() {
    let scratch = scratch_with(&maps::small());
    let query = r#"match (p {name: "licm"})-[:requires*0..2]->(q) return p, q;"#;
    let rows = scratch.passmap(&["query", query, "--format=json"]).exits(0).json();
    let mut names: Vec<_> =
        rows.as_array().unwrap().iter().map(|row| row["q"]["name"].as_str().unwrap()).collect();
    names.sort();
    // Without a label, the name is also that of the pass's two steps.
    assert_eq!(names, ["aa", "domtree", "licm", "licm", "licm", "memoryssa"]);
    assert_eq!(rows[0]["p"]["labels"], json!(["LoopPass", "Pass"]));

    let query =
        "match (p)-[:requires]->(q: AnalysisPass) return q.name, count(p) order by count(p) desc limit 5;";
    let table = scratch.passmap(&["query", query]).exits(0).stdout;
    assert!(table.starts_with("q.name     count(p)\n---------  --------\ndomtree           3\n"), "{table}");
}

#[test]
fn every_saved_query_has_a_purpose_and_finds_rows() {
    let scratch = scratch_with(&maps::small());
    for arguments in maps::saved_queries("sum") {
        let run = Run::of(scratch.command(&[]).args(&arguments)).exits(0);
        assert_ne!(run.json(), json!([]), "{arguments:?}");
        assert_eq!(run.stderr, "", "{arguments:?}");
    }
    let list = scratch.passmap(&["query", "--list", "--format=json"]).exits(0).json();
    let manual = include_str!("../../docs/queries.md");
    for saved in list.as_array().unwrap() {
        assert!(saved["purpose"].as_str().unwrap().ends_with('.'), "{saved}");
        assert!(
            manual.contains(&format!("| `{}` |", saved["name"].as_str().unwrap())),
            "{saved} is not in the manual"
        );
    }
}

#[test]
fn saved_queries_give_the_known_answers() {
    let scratch = scratch_with(&maps::small());
    let rows = |arguments: &[&str]| csv(&scratch, arguments).lines().skip(1).collect::<Vec<_>>().join(" | ");
    assert_eq!(rows(&["dependencies", "-ppass=licm<allowspeculation>", "-pdepth=1"]), "memoryssa,function,1");
    assert_eq!(
        rows(&["dependencies", "-ppass=licm"]),
        "memoryssa,function,1 | aa,function,2 | domtree,function,2"
    );
    assert_eq!(rows(&["dependents", "-panalysis=aa"]), "memoryssa,function,true,1 | licm,loop,false,2");
    assert_eq!(rows(&["enabling-cycles"]), "gvn,licm,12,3");
    assert_eq!(rows(&["enabling-triangles"]), "gvn,licm,simple-loop-unswitch,43");
    assert_eq!(rows(&["never-fire"]), "dce,function,0 | simple-loop-unswitch,loop,1");
    assert_eq!(rows(&["slowed-programs", "-ppass=licm"]), "sum,0.5,");
    assert_eq!(rows(&["run-after-blocker"]), "licm,2,gvn,1,5,witnesses/w.ll,1");
    assert_eq!(rows(&["last-run-before-enabler"]), "gvn,1,licm,4,8,witnesses/w.ll,1");
    assert_eq!(rows(&["steps-that-could-go", "-ppass=licm"]), r#"4,licm#2,6,0.2,"[""licm at 2""]""#);
    assert_eq!(rows(&["idle-alone-but-needed"]), "simple-loop-unswitch,3,1,1,1.1,licm at 2");
    assert_eq!(rows(&["harmed-by-step", "-pstep=licm#1"]).split(" | ").next(), Some("loops,1,3.0,1.0,2.0"));
    assert_eq!(rows(&["steps-against"]).split(" | ").nth(1), Some("licm#1,,,,2,2,1.1"));
    assert_eq!(rows(&["enablers", "-ppass=licm<x>"]), "");
    scratch.passmap(&["query", "step-dependencies", "-pstep=licm#3"]).refuses(&["no step `licm#3`"]);
}

#[test]
fn a_query_about_steps_says_when_the_map_has_none() {
    let run = scratch_with(&maps::dense(2)).passmap(&["query", "match (s:Step) return s"]).exits(0);
    assert!(run.stderr.contains("the steps of `O3` are not in this map"), "{}", run.stderr);
}

#[test]
fn the_schema_lists_every_property_of_the_graph() {
    let scratch = scratch_with(&maps::small());
    let schema = scratch.passmap(&["query", "--schema", "--format=json"]).exits(0).json();
    let manual = include_str!("../../docs/queries.md");
    for (group, pattern) in [("nodes", "(x:KIND)"), ("edges", "()-[x:KIND]->()")] {
        for kind in schema[group].as_array().unwrap() {
            let pattern = pattern.replace("KIND", kind["name"].as_str().unwrap());
            let listed: Vec<_> =
                kind["properties"].as_array().unwrap().iter().flat_map(Value::as_str).collect();
            let found =
                csv(&scratch, &[&format!("match {pattern} unwind keys(x) as key return distinct key")]);
            assert!(found.lines().skip(1).all(|key| listed.contains(&key)), "{pattern} has {found}");
            assert!(listed.iter().all(|key| manual.contains(&format!("`{key}`"))), "{pattern} in the manual");
        }
    }
}

#[test]
fn a_query_comes_from_a_file_or_standard_input() {
    let scratch = scratch_with(&maps::small());
    let text = "\u{feff}// Mine.\r\n// $n = 2: a number\r\nRETURN $n AS z,\r\n  null AS a; // done\r\n";
    let file = scratch.write("my query.cypher", text);
    assert_eq!(csv(&scratch, &["my query.cypher"]), "z,a\n2,\n");
    let run = Run::of(scratch.command(&["query", "--format=csv", "-pn=5"]).stdin(File::open(file).unwrap()));
    assert_eq!(run.exits(0).stdout, "z,a\n5,\n");
    let shown =
        scratch.passmap(&["query", "enablers", "--show", "-ppass=licm", "--name=old"]).exits(0).stdout;
    assert!(shown.contains(r#"(:Pass {passmap: "old", name: "licm"})"#), "{shown}");
}

#[test]
fn columns_keep_their_order_and_text_stays_text() {
    let scratch = scratch_with(&maps::small());
    assert_eq!(csv(&scratch, &["match (p {name: 'none'}) return p.name, p.class as c"]), "p.name,c\n");
    assert!(csv(&scratch, &["match (z)-[:undoes]->()-[:blocks]->(a) return *"]).starts_with("a,z\n"));
    let query = "match (p:MachineFunctionPass) return p.name";
    assert_eq!(
        scratch.passmap(&["query", query, "--format=json"]).exits(0).json(),
        json!([{ "p.name": AWKWARD }])
    );
    assert!(csv(&scratch, &[query]).starts_with("p.name\n\"'=na"));
    assert_eq!(scratch.passmap(&["query", query]).exits(0).stdout.lines().count(), 3);
}

#[test]
fn nodes_are_drawn_with_the_edges_that_the_query_names() {
    let scratch = scratch_with(&maps::small());
    let query = r#"match (p {name: "licm"})-[:requires*0..2]->(q) return p, q"#;
    let svg = scratch.passmap(&["query", query, "--format=svg"]).exits(0).stdout;
    assert!(svg.contains("<svg") && svg.contains("memoryssa") && svg.contains("requires"), "{svg}");
    assert!(!svg.contains("preserves") && !svg.contains("gvn"), "{svg}");
    scratch.passmap(&["query", "most-required", "--format=svg"]).refuses(&["nothing to draw"]);
}

#[test]
fn mistakes_are_refused_with_a_cure() {
    let scratch = scratch_with(&maps::small());
    let refuses = |arguments: &[&str], words: &str| {
        scratch.passmap(&[&["query"], arguments].concat()).refuses(&[words])
    };
    refuses(&["enabler"], "did you mean `enablers`");
    refuses(&["enablers"], "--param pass=");
    refuses(&["enablers", "-ppass=lcim"], "did you mean `licm`");
    refuses(&["enablers", "-pname=licm"], "it takes pass");
    refuses(&["dependencies", "-ppass=licm", "-pdepth=deep"], "whole number");
    refuses(&["match (p) detach delete p"], "read-only");
    refuses(&["return 1 as a, 2 as a"], "two columns");
    refuses(&["return 1; return 2"], "one at a time");
    refuses(&["match (p return p"], "line 1");
    refuses(&["return 1", "--map=nowhere"], "nowhere");
    refuses(&["match (p) return count { (p)-->() }"], "only Neo4j has `COUNT { }`");
    refuses(&["call { return 1 as a } return a"], "only Neo4j has `CALL { }`");
    refuses(&["return reduce(s = 0, x in [1] | s + x)"], "only Neo4j has `reduce()`");
    refuses(&["match (p) return p {.name}"], "only Neo4j has map projections");
    let warning = scratch.passmap(&["query", "match ()-[:enable]->(b) return b"]).exits(0).stderr;
    assert!(warning.contains("did you mean `enables`"), "{warning}");
}

#[test]
fn a_runaway_query_is_stopped_with_a_hint() {
    let scratch = scratch_with(&maps::dense(30));
    let query = r#"match (p {name: "aa"})<-[requires*]-(q) return q"#;
    scratch.passmap(&["query", query, "--timeout=2"]).refuses(&["was stopped", "write `:requires`"]);
    let query =
        "unwind range(1, 9999) as a unwind range(1, 9999) as b unwind range(1, 9999) as c return sum(c)";
    scratch.passmap(&["query", query, "--timeout=1"]).refuses(&["was stopped"]);
}

#[test]
fn a_query_that_is_too_large_or_deep_is_stopped() {
    let scratch = scratch_with(&maps::small());
    if cfg!(target_os = "linux") {
        scratch.passmap(&["query", "return reverse(range(1, 2000000000))"]).refuses(&["2 GiB of memory"]);
    }
    let deep = format!("return {}1{}", "[".repeat(40_000), "]".repeat(40_000));
    scratch.passmap(&["query", &deep]).refuses(&["nested too deeply", "--neo4j"]);
}

#[test]
fn all_passes_can_be_joined_with_themselves() {
    let pass = |index| json!({ "id": format!("function:p{index}"), "name": format!("p{}", index / 2), "level": "function" });
    let passes: Vec<_> = (0..482).map(pass).collect();
    let scratch = scratch_with(&json!({ "format_version": 1, "provenance": {}, "passes": passes }));
    let count = |rest: &str| {
        csv(&scratch, &["--timeout=60", &format!("match (a:Pass), (b:Pass) {rest} return count(*) as n")])
    };
    assert_eq!(count(""), "n\n232324\n");
    assert_eq!(count("where a.name = b.name and a.id < b.id"), "n\n241\n");
    let all = ["query", "--timeout=60", "match (a:Pass), (b:Pass) return a, b"];
    scratch.passmap(&all).refuses(&["more than 200000 rows"]);
}

#[test]
fn the_cache_follows_the_map_and_mends_itself() {
    let scratch = scratch_with(&maps::small());
    let passes = || csv(&scratch, &["match (p:Pass) return count(p) as n"]);
    assert_eq!(passes(), "n\n10\n");
    scratch.write("passmap-out/map.json", maps::dense(2).to_string());
    assert_eq!(passes(), "n\n3\n");
    for damage in ["", "not a database"] {
        for entry in std::fs::read_dir(scratch.path("passmap-out/cache/graph")).unwrap() {
            std::fs::write(entry.unwrap().path(), damage).unwrap();
        }
        assert_eq!(passes(), "n\n3\n");
    }
    std::fs::remove_dir_all(scratch.path("passmap-out/cache")).unwrap();
    scratch.write("passmap-out/cache", "a file where the folder should be");
    assert_eq!(passes(), "n\n3\n");
}

#[test]
fn graphml_reads_back_in_an_xml_parser() {
    let scratch = scratch_with(&maps::small());
    scratch.passmap(&["export", "-o", "map.graphml"]).exits(0);
    let script = "import json, sys, xml.etree.ElementTree as xml\n\
                  data = xml.parse(sys.argv[1]).findall('.//{*}data')\n\
                  print(json.dumps([[item.get('key'), item.text] for item in data]))";
    let data = Run::of(Command::new("python3").args(["-c", script]).arg(scratch.path("map.graphml")))
        .exits(0)
        .json();
    for wanted in [["node.name", AWKWARD], ["edge.size_change", "-16"], ["edge.label", "enables"]] {
        assert!(data.as_array().unwrap().contains(&json!(wanted)), "{wanted:?}");
    }
    scratch.passmap(&["export", "--format=dot", "-o", "passmap-out/map.json"]).refuses(&["the map itself"]);
}

#[test]
fn dot_reads_back_in_graphviz() {
    let scratch = scratch_with(&maps::small());
    scratch.passmap(&["export", "--edges=affects,conflicts", "-o", "map.dot"]).exits(0);
    let graph = Run::of(Command::new("dot").arg("-Tjson").arg(scratch.path("map.dot"))).exits(0).json();
    let drawn = |node: &Value| node["_ldraw_"].as_array().unwrap().last().unwrap()["text"].clone();
    let names: Value = graph["objects"].as_array().unwrap().iter().map(drawn).collect();
    assert_eq!(names, json!(["licm", "gvn", "sum", AWKWARD.replace('\n', "\\n")]));
    assert_eq!(graph["edges"].as_array().unwrap().len(), 4);
}
