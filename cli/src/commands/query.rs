//! `passmap query`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, bail};
use passmap_graph::embedded::{self, Embedded};
use passmap_graph::{DEFAULT_TIMEOUT, Engine, Parameter, SavedQuery, Subgraph, Value, schema};
use passmap_map::MapFolder;
use passmap_map::model::{Map, Relation};
use passmap_reports::NodeKind;
use passmap_support::files::read_text;
use passmap_support::words::count;
use serde_json::json;

use super::load::{Neo4jArgs, graph_of};
use crate::{Status, output};

const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// Cypher text, a saved query's name, a file, or - for standard input
    #[arg(value_name = "CYPHER|NAME|FILE")]
    query: Option<String>,
    /// The value of $KEY in the query: JSON, or else text
    #[arg(short, long = "param", value_name = "KEY=VALUE", value_parser = parameter)]
    parameters: Vec<(String, Value)>,
    /// The map's folder, for the embedded engine
    #[arg(long, value_name = "DIR", default_value = "passmap-out")]
    map: PathBuf,
    #[command(flatten)]
    neo4j: Neo4jArgs,
    /// Query all that Neo4j holds, not one map
    #[arg(long)]
    whole_database: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Stop the query after this long
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_TIMEOUT.as_secs(), value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: u64,
    /// List the saved queries
    #[arg(long, conflicts_with_all = ["query", "schema"])]
    list: bool,
    /// Print the labels, edge types and properties
    #[arg(long, conflicts_with = "query")]
    schema: bool,
    /// Print the Cypher with its parameters written in, and do not run it
    #[arg(long)]
    show: bool,
    /// Act as the child process of the embedded engine
    #[arg(long, hide = true, value_name = "DATABASE")]
    serve: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
    Csv,
    /// A drawing of the nodes and edges that the query returns
    Svg,
}

pub fn run(mut args: Args) -> anyhow::Result<Status> {
    // In `--neo4j most-required`, the flag has swallowed the query.
    if let (None, Some(uri)) = (&args.query, &mut args.neo4j.neo4j) {
        args.query = uri.take_if(|text| !is_address(text));
    }
    match (&args.serve, args.format) {
        (Some(database), _) => embedded::serve(database)?,
        (_, Format::Json) if args.list => output::print_json(&list_as_json())?,
        (_, Format::Json) if args.schema => {
            output::print_json(&json!({ "nodes": schema::NODES, "edges": schema::EDGES }))?;
        }
        _ if args.list => output::print(&list())?,
        _ if args.schema => output::print(&schema::describe())?,
        _ => ask(&args)?,
    }
    Ok(Status::Fine)
}

/// The embedded engine on `map`, with its database in the map's `folder` if there is one.
pub fn embedded_engine(map: &Map, folder: Option<&Path>, timeout: Duration) -> anyhow::Result<Embedded> {
    let worker = || {
        let mut command = Command::new(std::env::current_exe().unwrap_or_else(|_| "passmap".into()));
        command.args(["query", "--serve"]);
        command
    };
    let cache = folder.map(|folder| folder.join("cache"));
    Ok(Embedded::open(&graph_of(map), cache.as_deref(), worker, timeout)?)
}

fn ask(args: &Args) -> anyhow::Result<()> {
    let source = read_query(args.query.as_deref())?;
    let parameters = || args.parameters.iter().cloned().collect();
    // A bad parameter is told before the map is read.
    let query = source.bind(parameters())?;
    if args.show {
        let query = args.neo4j.name.as_ref().map_or_else(|| query.clone(), |name| query.confined_to(name));
        return output::print(&format!("{};\n", query.stand_alone()));
    }
    let engine = engine(args)?;
    let query = source.bind_in(parameters(), &*engine)?;
    let table = engine.run(&query)?;
    if table.rows.is_empty() {
        source.check_names(&query, &*engine)?;
        source.missing_steps(&query, &*engine)?.iter().for_each(output::warning);
    }
    if !args.whole_database {
        query.mistakes().iter().for_each(output::warning);
    }
    match args.format {
        Format::Text => {
            output::print(&table.to_text())?;
            output::note(count(table.rows.len() as u64, "row"));
            Ok(())
        }
        Format::Json => output::print_json(&table.to_json()),
        Format::Csv => output::print_data(&table.to_csv()),
        Format::Svg => output::print(&draw(&Subgraph::of(&table, &query, &*engine)?)?),
    }
}

fn engine(args: &Args) -> anyhow::Result<Box<dyn Engine>> {
    let timeout = Duration::from_secs(args.timeout);
    if args.neo4j.neo4j.is_some() || args.neo4j.name.is_some() || args.whole_database {
        let name = (!args.whole_database).then(|| args.neo4j.name());
        return Ok(Box::new(args.neo4j.connect()?.engine(name, timeout)?));
    }
    Ok(Box::new(embedded_engine(
        &MapFolder::load(&args.map)?,
        Some(MapFolder::folder_of(&args.map)),
        timeout,
    )?))
}

fn read_query(argument: Option<&str>) -> anyhow::Result<SavedQuery> {
    let from_file = |path: &str| Ok(SavedQuery::parse(path, &read_text(Path::new(path), MAX_FILE_BYTES)?));
    let text = match argument {
        None if std::io::stdin().is_terminal() => {
            bail!("give Cypher, a file or the name of a saved query; `passmap query --list` shows those")
        }
        None | Some("-") => return from_file("/dev/stdin"),
        Some(text) => text,
    };
    let is_cypher =
        text.is_empty() || text.contains(|character: char| character.is_whitespace() || character == '(');
    match SavedQuery::find(text) {
        Ok(saved) if !is_cypher => Ok(saved),
        _ if Path::new(text).exists() => from_file(text),
        Err(error) if !is_cypher => Err(error.into()),
        _ => Ok(SavedQuery::parse("", text)),
    }
}

fn draw(subgraph: &Subgraph) -> anyhow::Result<String> {
    if subgraph.nodes.is_empty() {
        bail!(
            "there is nothing to draw; the query must return nodes, edges or paths, as in `return p, r, q`"
        );
    }
    let node = |node: &passmap_graph::Node| {
        let kind = match node.label() {
            "AnalysisPass" => NodeKind::Analysis,
            label if label.ends_with("Pass") => NodeKind::Transformation,
            _ => NodeKind::Other,
        };
        passmap_reports::Node { label: node.title(), kind }
    };
    let ids: Vec<_> = subgraph.nodes.keys().collect();
    let edges = subgraph.edges.keys().map(|(from, to, kind)| passmap_reports::Edge {
        from: ids.partition_point(|id| *id < from),
        to: ids.partition_point(|id| *id < to),
        label: kind.clone(),
        directed: !Relation::ALL.iter().any(|relation| relation.is_symmetric() && relation.name() == kind),
    });
    let nodes: Vec<_> = subgraph.nodes.values().map(node).collect();
    Ok(passmap_reports::draw_graph(&nodes, &edges.collect::<Vec<_>>())?)
}

fn list() -> String {
    let all = SavedQuery::all();
    let width = all.iter().map(|saved| saved.name.len()).max().unwrap_or(0);
    let mut lines = Vec::new();
    for saved in all {
        lines.push(format!("{:width$}  {}\n", saved.name, saved.purpose));
        for Parameter { name, default, meaning } in saved.parameters {
            let default = default.map(|value| format!(" (default {value})")).unwrap_or_default();
            lines.push(format!("{:width$}    --param {name}: {meaning}{default}\n", ""));
        }
    }
    lines.concat()
}

fn list_as_json() -> Vec<serde_json::Value> {
    let parameter = |it: &Parameter| json!({ "name": it.name, "default": it.default.as_ref().map(Value::to_json), "meaning": it.meaning });
    let entry = |saved: SavedQuery| {
        let parameters: Vec<_> = saved.parameters.iter().map(parameter).collect();
        json!({ "name": saved.name, "purpose": saved.purpose, "parameters": parameters })
    };
    SavedQuery::all().into_iter().map(entry).collect()
}

fn is_address(text: &str) -> bool {
    text.contains(':') && !text.contains(|character: char| character.is_whitespace() || character == '(')
}

fn parameter(text: &str) -> anyhow::Result<(String, Value)> {
    let (key, value) = text.split_once('=').context("write it as KEY=VALUE, such as pass=licm")?;
    Ok((key.trim().trim_start_matches('$').to_owned(), Value::parse(value)))
}
