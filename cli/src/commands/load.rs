//! `passmap load`, and the Neo4j options that `map` and `query` share with it.

use std::path::PathBuf;

use anyhow::{Context, bail};
use passmap_graph::PropertyGraph;
use passmap_graph::neo4j::{DEFAULT_NAME, Login, Neo4j};
use passmap_map::MapFolder;
use passmap_map::model::Map;
use passmap_support::words::count;

use crate::Status;
use crate::output::{self, Format};

const MAX_NAME_LENGTH: usize = 200;

#[derive(clap::Args)]
pub struct Args {
    /// The map's folder
    #[arg(long, value_name = "DIR", default_value = "passmap-out")]
    map: PathBuf,
    #[command(flatten)]
    neo4j: Neo4jArgs,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(clap::Args, Clone, Default)]
pub struct Neo4jArgs {
    /// The Neo4j server; without a URI, the one in NEO4J_URI. The login comes from NEO4J_USERNAME,
    /// NEO4J_PASSWORD and NEO4J_DATABASE
    #[arg(long, value_name = "URI")]
    pub neo4j: Option<Option<String>>,
    /// The map's name in Neo4j, where several can live side by side [default: default]
    #[arg(long, value_parser = map_name)]
    pub name: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let summary = args.neo4j.store(&MapFolder::load(&args.map)?)?;
    match args.format {
        Format::Text => output::print(&format!("{summary}\n"))?,
        Format::Json => output::print_json(&summary)?,
    }
    Ok(Status::Fine)
}

impl Neo4jArgs {
    /// With `--neo4j`, makes sure that the server takes the login: worth knowing before a long run.
    pub fn check(&self) -> anyhow::Result<()> {
        if self.neo4j.is_some() {
            self.connect()?;
        }
        Ok(())
    }

    /// With `--neo4j`, loads `map` and says so on standard error.
    pub fn load(&self, map: &Map) -> anyhow::Result<()> {
        if self.neo4j.is_some() {
            output::note(self.store(map).context("the map is saved, and `passmap load` can load it later")?);
        }
        Ok(())
    }

    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(DEFAULT_NAME)
    }

    pub fn connect(&self) -> anyhow::Result<Neo4j> {
        Ok(Neo4j::connect(&Login {
            uri: self.uri()?,
            user: variable("NEO4J_USERNAME").unwrap_or_else(|| "neo4j".to_owned()),
            password: variable("NEO4J_PASSWORD"),
            database: variable("NEO4J_DATABASE"),
        })?)
    }

    fn uri(&self) -> anyhow::Result<String> {
        let uri = self.neo4j.clone().flatten().or_else(|| variable("NEO4J_URI"));
        uri.context("no Neo4j server is named; give --neo4j bolt://HOST:7687, or set NEO4J_URI")
    }

    fn store(&self, map: &Map) -> anyhow::Result<Summary> {
        let graph = graph_of(map);
        let loaded = self.connect()?.load(&graph, self.name())?;
        if loaded.retired > 0 {
            output::warning(format_args!(
                "kept {} of the earlier map as :Retired, because edges that are not passmap's lead there",
                count(loaded.retired, "node")
            ));
        }
        let (nodes, edges) = (graph.node_count() as u64, graph.edge_count() as u64);
        Ok(Summary { uri: self.uri()?, name: self.name().to_owned(), nodes, edges })
    }
}

#[derive(serde::Serialize)]
struct Summary {
    uri: String,
    name: String,
    nodes: u64,
    edges: u64,
}

impl std::fmt::Display for Summary {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (nodes, edges) = (count(self.nodes, "node"), count(self.edges, "edge"));
        write!(out, "Loaded {nodes} and {edges} into {} as `{}`.", self.uri, self.name)
    }
}

pub fn graph_of(map: &Map) -> PropertyGraph {
    let graph = PropertyGraph::of(map);
    if let Some(first) = graph.missing_ids().first() {
        let ids = count(graph.missing_ids().len() as u64, "id");
        output::warning(format_args!(
            "map.json lacks {ids} that it refers to, such as `{first}`; their edges are left out"
        ));
    }
    graph
}

pub fn map_name(text: &str) -> anyhow::Result<String> {
    if text.trim().is_empty() || text.len() > MAX_NAME_LENGTH || text.contains(char::is_control) {
        bail!("a map's name is one line of 1 to {MAX_NAME_LENGTH} bytes");
    }
    Ok(text.to_owned())
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
