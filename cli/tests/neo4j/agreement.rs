//! The embedded engine gives Neo4j's rows, or refuses the query and points to Neo4j.

use std::process::Command;
use std::time::Duration;

use passmap_graph::embedded::Embedded;
use passmap_graph::neo4j::{Login, Neo4j, Remote};
use passmap_graph::{Engine, Properties, PropertyGraph, Query, QueryError, Table};
use passmap_map::MapFolder;

use crate::generator;

const TIMEOUT: Duration = Duration::from_secs(60);

/// The seeds of a usual run. `PASSMAP_QUERY_SEEDS=1000..9000` chooses others.
const SEEDS: &str = "0..120";

pub struct Engines {
    embedded: Embedded,
    remote: Remote,
}

#[derive(Debug, PartialEq)]
enum Verdict {
    SameRows,
    BothEmpty,
    BothRefuse,
    OnlyNeo4jAnswers(String),
    Differ(String),
}

impl Engines {
    /// The map in `folder`, which the server holds as `name`.
    pub fn of(folder: &std::path::Path, login: &Login, name: &str) -> Self {
        let worker = || {
            let mut command = Command::new(env!("CARGO_BIN_EXE_passmap"));
            command.args(["query", "--serve"]);
            command
        };
        let graph = PropertyGraph::of(&MapFolder::load(folder).unwrap());
        Self {
            embedded: Embedded::open(&graph, None, worker, TIMEOUT).unwrap(),
            remote: Neo4j::connect(login).unwrap().engine(Some(name), TIMEOUT).unwrap(),
        }
    }

    /// Each line of `cases.txt` is a verdict and a query.
    pub fn agree_on_written_queries(&self) {
        let cases =
            include_str!("cases.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let wrong = cases.filter_map(|line| {
            let (wanted, text) = line.split_once(' ').unwrap();
            let verdict = self.compare(text.trim(), text.contains("order by"));
            let found = match verdict {
                Verdict::SameRows => "same",
                Verdict::BothEmpty => "empty",
                Verdict::BothRefuse => "error",
                Verdict::OnlyNeo4jAnswers(_) => "neo4j",
                Verdict::Differ(_) => "differ",
            };
            (found != wanted).then(|| format!("{line}\n  {verdict:?}"))
        });
        let wrong: Vec<_> = wrong.collect();
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }

    pub fn agree_on_generated_queries(&self) {
        let seeds = std::env::var("PASSMAP_QUERY_SEEDS").unwrap_or(SEEDS.to_owned());
        let (first, end) = seeds.split_once("..").expect("seeds are given as FIRST..END");
        let [mut same, mut empty, mut errors, mut refused, mut differ] = [0; 5];
        for seed in first.parse().unwrap()..end.parse().unwrap() {
            let query = generator::query(seed);
            match self.compare(&query.text, query.is_ordered) {
                Verdict::SameRows => same += 1,
                Verdict::BothEmpty => empty += 1,
                Verdict::BothRefuse => errors += 1,
                Verdict::OnlyNeo4jAnswers(reason) => {
                    refused += 1;
                    println!("seed {seed} is refused: {reason}");
                }
                Verdict::Differ(how) => {
                    differ += 1;
                    println!("seed {seed} DIFFERS: {}\n  {how}", query.text);
                }
            }
        }
        println!(
            "seeds {seeds}: {same} with the same rows, {empty} with none, {errors} errors on both, \
             {refused} only on Neo4j, {differ} differ"
        );
        assert_eq!(differ, 0);
        // An engine that refused everything would never differ.
        assert!(same > empty + errors && refused * 10 < same);
    }

    fn compare(&self, text: &str, is_ordered: bool) -> Verdict {
        let query = Query::new(text, Properties::new()).unwrap();
        match (self.embedded.run(&query), self.remote.run(&query)) {
            (Err(QueryError::Engine(failure)), _) | (_, Err(QueryError::Engine(failure))) => {
                panic!("{failure} in {text}")
            }
            (Err(_), Err(_)) => Verdict::BothRefuse,
            (Err(refusal), Ok(_)) if refusal.to_string().contains("--neo4j") => {
                Verdict::OnlyNeo4jAnswers(refusal.to_string().lines().next().unwrap().to_owned())
            }
            (Err(refusal), Ok(_)) => Verdict::Differ(format!("refused without a word of Neo4j: {refusal}")),
            (Ok(_), Err(error)) => Verdict::Differ(format!("rows where Neo4j says: {error}")),
            (Ok(ours), Ok(theirs)) => {
                let is_empty = ours.rows.is_empty();
                let [ours, theirs] = [ours, theirs].map(|table| lines(&table, is_ordered));
                let at = (0..=ours.len()).find(|&at| ours.get(at) != theirs.get(at));
                match at {
                    None if is_empty => Verdict::BothEmpty,
                    None => Verdict::SameRows,
                    Some(at) => {
                        Verdict::Differ(format!("embedded: {:?}, Neo4j: {:?}", ours.get(at), theirs.get(at)))
                    }
                }
            }
        }
    }
}

/// The columns and then the rows. The text tells 1 from 1.0, and the JSON has all properties.
fn lines(table: &Table, is_ordered: bool) -> Vec<String> {
    let row = |row: &Vec<passmap_graph::Value>| {
        row.iter().map(|cell| format!("{cell} {}; ", cell.to_json())).collect()
    };
    let mut rows: Vec<String> = table.rows.iter().map(row).collect();
    if !is_ordered {
        rows.sort();
    }
    [vec![table.columns.join(", ")], rows].concat()
}
