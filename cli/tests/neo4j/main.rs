//! `load`, `query --neo4j` and `export` against a real Neo4j, which `scripts/neo4j` starts on loopback.
//!
//! A server takes seconds to start, so a test takes its server through many cases in turn.

mod agreement;
#[path = "../common/mod.rs"]
mod common;
mod generator;
#[path = "../maps/mod.rs"]
mod maps;

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;

use agreement::Engines;
use common::{Run, Scratch, fixture};
use maps::AWKWARD;
use passmap_graph::neo4j::Login;
use rayon::prelude::*;
use serde_json::{Value, json};

const PASSWORD: &str = "test \"pass\\word\" 4711";

struct Server {
    scratch: Scratch,
    port: u16,
}

/// Someone else's connection to the server.
struct Client {
    graph: neo4rs::Graph,
    runtime: tokio::runtime::Runtime,
}

#[test]
fn a_real_server_holds_maps_and_answers_as_the_embedded_engine_does() {
    let server = Server { scratch: Scratch::new(), port: free_port() };
    server.scratch.write("small/map.json", maps::small().to_string());
    server.scratch.write("dense/map.json", maps::dense(100).to_string());
    server.scratch.write("tiny/map.json", maps::dense(2).to_string());
    import_csv(&server);
    server.script(&["start"]);
    server.assert_holds("imported", "small");

    server.passmap(&["load", "--map=small", "--name=small"]).exits(0);
    server.assert_holds("small", "small");
    values_and_columns_agree(&server);
    assert_eq!(saved_queries_agree(&server, "small", "sum"), maps::saved_queries("").len());
    let login =
        Login { uri: server.uri(), user: "neo4j".into(), password: Some(PASSWORD.into()), database: None };
    let engines = Engines::of(&server.scratch.path("small"), &login, "small");
    engines.agree_on_written_queries();
    engines.agree_on_generated_queries();
    a_map_made_by_llvm_agrees(&server);
    the_exported_script_loads(&server);
    reloading_touches_nothing_else(&server);
    a_killed_server_keeps_the_earlier_map(&server);
}

#[test]
fn a_real_server_ends_runaway_queries_and_its_refusals_are_explained() {
    let server = Server { scratch: Scratch::new(), port: free_port() };
    server.scratch.write("dense/map.json", maps::dense(100).to_string());
    server.script(&["start"]);
    server.passmap(&["load", "--map=dense"]).exits(0);
    queries_cannot_write_or_run_away(&server);
    bad_logins_are_explained(&server);
    a_server_short_of_memory_is_named(&server);
}

#[test]
fn a_server_that_is_down_or_misnamed_is_explained() {
    let scratch = Scratch::new();
    scratch.write("passmap-out/map.json", maps::small().to_string());
    let uri = format!("bolt://127.0.0.1:{}", free_port());
    scratch.passmap(&["load", "--neo4j", &uri]).refuses(&["cannot reach Neo4j", &uri]);
    scratch.passmap(&["query", "return 1", "--neo4j", &uri]).refuses(&["cannot reach Neo4j"]);
    scratch.passmap(&["load"]).refuses(&["NEO4J_URI"]);
    scratch.passmap(&["load", "--neo4j", &uri.replace("bolt", "http")]).refuses(&["is not the URI"]);
    let run = scratch.passmap(&["load", "--neo4j", &uri.replace("//", "//me:secret@")]);
    assert!(!run.stderr.contains("secret"));
    run.refuses(&["NEO4J_PASSWORD"]);
}

fn import_csv(server: &Server) {
    server.passmap(&["export", "--map=small", "--name=imported", "--format=csv", "-o", "csv"]).exits(0);
    let file = |flag: &str, name: &str| format!("--{flag}={}", server.scratch.path(name).display());
    let files = [
        file("nodes", "csv/nodes.csv"),
        file("relationships", "csv/edges.csv"),
        file("report-file", "report"),
    ];
    let import =
        ["admin", "database", "import", "full", "--multiline-fields=true", "--max-off-heap-memory=64m"];
    server.script(&[&import[..], &files.each_ref().map(String::as_str), &["--", "neo4j"]].concat());
}

fn values_and_columns_agree(server: &Server) {
    let same = |arguments: &[&str]| {
        server.same("small", "small", &[&["query", "--format=json"], arguments].concat())
    };
    let changes =
        same(&["match ()-[r:affects]->(p) return r.size_change as n, r.distance, p.name order by n"]);
    assert_eq!(changes[0], json!({ "n": -17, "r.distance": null, "p.name": AWKWARD }));
    assert_eq!([&changes[1]["n"], &changes[2]["n"]], [-16, -1]);
    let echoed = json!([-1, -16, 0.5, null, AWKWARD, { "a": true }]);
    assert_eq!(same(&["return $x as x", &format!("-px={echoed}")]), json!([{ "x": echoed }]));
    for query in [
        r#"match (p {name: "licm"})-[:requires*0..2]->(q) return p, q order by q.id;"#,
        "match (p)-[:requires]->(q: AnalysisPass) return q.name, count(p) order by count(p) desc limit 1;",
        "match (z)-[:undoes]->()-[m:blocks]->(a) return *",
        "match path = (:Pass {name: 'aa'})<-[:requires]-()-[:requires]->() return path, length( path )",
        "match (p {name: 'gvn'}) return size([(p)-[:requires]->(q) | q.name]), properties(p), labels(p)[2]",
        "match (n) return count(n)",
    ] {
        assert_ne!(same(&[query]), json!([]), "{query}");
    }
    let only_neo4j = "match (p:Pass {name: 'licm'}) return count { (p)-[:enables]->() } as n";
    assert_eq!(server.rows(&["--name=small", only_neo4j]), json!([{ "n": 2 }]));
}

fn a_map_made_by_llvm_agrees(server: &Server) {
    let inputs =
        ["check/work.c", "check/invariant-condition.ll"].map(|name| fixture(name).display().to_string());
    let passes = "--passes=licm,gvn,simplifycfg,instcombine,simple-loop-unswitch<nontrivial>,loop-rotate,dse";
    server
        .passmap(&[
            "map",
            &inputs[0],
            &inputs[1],
            "--llvm=19",
            passes,
            "-o",
            "real",
            "--neo4j",
            "--name=real",
        ])
        .exits(0);
    server.assert_holds("real", "real");
    let with_rows = saved_queries_agree(server, "real", "work");
    assert!(with_rows >= 20, "only {with_rows} saved queries found rows");
}

/// Returns how many of them found rows.
fn saved_queries_agree(server: &Server, map: &str, program: &str) -> usize {
    let finds_rows = |arguments: &Vec<String>| {
        server.same(map, map, &arguments.iter().map(String::as_str).collect::<Vec<_>>()) != json!([])
    };
    maps::saved_queries(program).into_par_iter().filter(finds_rows).count()
}

fn the_exported_script_loads(server: &Server) {
    let script =
        server.passmap(&["export", "--map=small", "--name", "it's $a", "--format=cypher"]).exits(0).stdout;
    let other = Client::of(server);
    for statement in script.lines().filter(|line| !line.starts_with(':')) {
        other.write(statement);
    }
    server.assert_holds("it's $a", "small");
}

fn reloading_touches_nothing_else(server: &Server) {
    server.passmap(&["load", "--map=small"]).exits(0);
    Client::of(server).write(
        "CREATE (:Pass {id: 'loop:licm', name: 'licm'}), (t:Ticket) WITH t \
         MATCH (p:Pass {passmap: 'default'}) WHERE p.name IN ['aa', 'gvn'] CREATE (t)-[:about]->(p)",
    );
    let warning = server.passmap(&["load", "--map=tiny"]).exits(0).stderr;
    assert!(warning.contains("kept 1 node"), "{warning}");
    server.assert_holds("default", "tiny");
    server.assert_holds("small", "small");
    assert_others_are_intact(server);
    server.passmap(&["query", "--name=smal", "return 1"]).refuses(&["no map named `smal`", "imported"]);
}

fn assert_others_are_intact(server: &Server) {
    let rows = |query| server.rows(&["--whole-database", query]);
    let tickets = rows("match (:Ticket)-->(p) return p.name as name, p:Retired as retired order by name");
    assert_eq!(tickets, json!([{ "name": "aa", "retired": false }, { "name": "gvn", "retired": true }]));
    assert_eq!(
        rows("match (p:Pass) where p.passmap is null return p.name as name"),
        json!([{ "name": "licm" }])
    );
}

fn queries_cannot_write_or_run_away(server: &Server) {
    server.passmap(&["query", "--neo4j", "match (n) detach delete n"]).refuses(&["read-only"]);
    // No keyword gives this one away, so it is the server that refuses.
    server.passmap(&["query", "--neo4j", "call db.createLabel('Mine')"]).refuses(&["read-only"]);
    server.passmap(&["query", "--neo4j", "match (p) retrun p"]).refuses(&["\"match (p) retrun p\""]);
    let runaway = r#"match (p {name: "aa"})<-[requires*]-(q) return q"#;
    let busy = "unwind range(1, 99999) as a unwind range(1, 99999) as b return sum(a % b)";
    let long = "unwind range(1, 99999999) as a return a";
    // This client is connected already, and so looks as soon as passmap has ended.
    let other = Client::of(server);
    let running = "SHOW TRANSACTIONS YIELD currentQuery WHERE NOT currentQuery STARTS WITH 'SHOW'";
    assert_eq!(other.count_rows(running), 0);
    for (query, timeout, words) in [
        (long, "--timeout=60", "more than 200000 rows"),
        (busy, "--timeout=1", "more than 1 s"),
        (runaway, "--timeout=1", "write `:requires`"),
    ] {
        server.passmap(&["query", "--neo4j", timeout, query]).refuses(&["was stopped", words]);
        assert_eq!(other.count_rows(running), 0, "still on the server: {query}");
    }
}

/// Another client holds ever smaller lists in open transactions, until the server has room for none.
fn a_server_short_of_memory_is_named(server: &Server) {
    let other = Client::of(server);
    // The server counts the text once for each element, so its heap stays nearly empty.
    let text = "UNWIND range(0, $n) AS i WITH collect(left($text, 1 + i * 99999)) AS held \
                UNWIND range(1, 9) AS row RETURN row, size(held)";
    let hold = async |elements: i64| {
        let mut transaction = other.graph.start_txn().await?;
        let query = neo4rs::query(text).param("n", elements).param("text", "x".repeat(50_000));
        let held = async { transaction.execute(query).await?.next(transaction.handle()).await }.await;
        held.map(|_| transaction)
    };
    let mut open = Vec::new();
    for elements in [2048, 256, 32, 0] {
        while let Ok(transaction) = other.runtime.block_on(hold(elements)) {
            open.push(transaction);
        }
    }
    let run = server.passmap(&["query", "return 1", "--neo4j"]);
    assert!(!run.stderr.contains("NEO4J_PASSWORD"), "{run:?}");
    run.refuses(&["short of memory"]);
    for transaction in open {
        other.runtime.block_on(transaction.rollback()).unwrap();
    }
}

fn bad_logins_are_explained(server: &Server) {
    let load = || server.command(&["load", "--map=dense"]);
    Run::of(load().env("NEO4J_DATABASE", "absent")).refuses(&["no database `absent`"]);
    let run = Run::of(load().env("NEO4J_PASSWORD", "wrong-0815"));
    assert!(!format!("{run:?}").contains("0815"));
    run.refuses(&["refused the login of `neo4j`", "NEO4J_PASSWORD"]);
    Run::of(load().env_remove("NEO4J_PASSWORD")).refuses(&["NEO4J_PASSWORD is not set"]);
}

/// A relay between passmap and the server kills the server once some batches of edges have passed.
fn a_killed_server_keeps_the_earlier_map(server: &Server) {
    let relay = TcpListener::bind("127.0.0.1:0").unwrap();
    let uri = format!("bolt://{}", relay.local_addr().unwrap());
    std::thread::scope(|threads| {
        let load = threads.spawn(|| server.passmap(&["load", "--map=dense", "--neo4j", &uri]));
        let mut client = relay.accept().unwrap().0;
        let mut upstream = TcpStream::connect(("127.0.0.1", server.port)).unwrap();
        let (mut answers, mut back) = (upstream.try_clone().unwrap(), client.try_clone().unwrap());
        threads.spawn(move || {
            let _ = std::io::copy(&mut answers, &mut back);
            let _ = back.shutdown(Shutdown::Both);
        });
        assert_eq!(std::io::copy(&mut (&client).take(250_000), &mut upstream).unwrap(), 250_000);
        upstream.flush().unwrap();
        server.script(&["kill"]);
        let _ = std::io::copy(&mut client, &mut std::io::sink());
        load.join().unwrap().refuses(&["the connection was lost", "unchanged"]);
    });
    server.script(&["start"]);
    server.assert_holds("default", "tiny");
    assert_others_are_intact(server);
}

impl Server {
    fn script_command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/neo4j"));
        command.args(arguments).env("NEO4J_PASSWORD", PASSWORD);
        command
            .env("PASSMAP_NEO4J_HOME", self.scratch.path("server"))
            .env("PASSMAP_NEO4J_PORT", self.port.to_string());
        command
    }

    fn script(&self, arguments: &[&str]) {
        Run::of(&mut self.script_command(arguments)).exits(0);
    }

    fn uri(&self) -> String {
        format!("bolt://127.0.0.1:{}", self.port)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.scratch.command(arguments);
        command.env("NEO4J_URI", self.uri()).env("NEO4J_PASSWORD", PASSWORD);
        command.env_remove("NEO4J_USERNAME").env_remove("NEO4J_DATABASE");
        command
    }

    fn passmap(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments))
    }

    #[track_caller]
    fn rows(&self, arguments: &[&str]) -> Value {
        self.passmap(&[&["query", "--format=json", "--timeout=60"], arguments].concat()).exits(0).json()
    }

    /// Runs a query on both back ends, and returns the rows that they must agree on, byte for byte.
    #[track_caller]
    fn same(&self, name: &str, folder: &str, arguments: &[&str]) -> Value {
        let ask = |place: &[&str]| self.passmap(&[arguments, place, &["--timeout=60"]].concat()).exits(0);
        let (remote, embedded) = (ask(&["--name", name]), ask(&["--map", folder]));
        assert_eq!(remote.stdout, embedded.stdout, "{arguments:?}");
        embedded.json()
    }

    #[track_caller]
    fn assert_holds(&self, name: &str, folder: &str) {
        for all in [
            "match (n) return n order by n.id",
            "match (a)-[r]->(b) return r order by a.id, b.id, type(r), r.position",
        ] {
            assert_ne!(self.same(name, folder, &["query", "--format=json", all]), json!([]));
        }
    }
}

impl Client {
    fn of(server: &Server) -> Self {
        let login = neo4rs::ConfigBuilder::new().uri(server.uri()).user("neo4j").password(PASSWORD);
        let graph = neo4rs::Graph::connect(login.fetch_size(1).max_connections(200).build().unwrap());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Self { graph: graph.unwrap(), runtime }
    }

    fn write(&self, statement: &str) {
        self.runtime
            .block_on(self.graph.run(statement))
            .unwrap_or_else(|error| panic!("{error} in {statement}"));
    }

    /// In a transaction, where the driver does not retry.
    fn count_rows(&self, query: &str) -> usize {
        let count = async {
            let mut transaction = self.graph.start_txn().await?;
            let (mut rows, mut count) = (transaction.execute(query).await?, 0);
            while rows.next(transaction.handle()).await?.is_some() {
                count += 1;
            }
            transaction.rollback().await.map(|()| count)
        };
        self.runtime.block_on(count).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.script_command(&["kill"]).status();
    }
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}
