//! `passmap export`.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use passmap_graph::neo4j::DEFAULT_NAME;
use passmap_graph::{PropertyGraph, export, schema};
use passmap_map::MapFolder;
use passmap_support::files::write_atomic;

use super::load::{graph_of, map_name};
use crate::{Status, output};

#[derive(clap::Args)]
pub struct Args {
    /// The map's folder
    #[arg(long, value_name = "DIR", default_value = "passmap-out")]
    map: PathBuf,
    /// The format [default: from the extension of --output]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// The file to write, or the folder for csv [default: standard output]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// The map's name in Neo4j, for csv and cypher
    #[arg(long, default_value = DEFAULT_NAME, value_parser = map_name)]
    name: String,
    /// Only these edge types, as a comma list
    #[arg(long, value_name = "TYPES", value_delimiter = ',', value_parser = edge_types())]
    edges: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// nodes.csv and edges.csv, for `neo4j-admin database import`
    Csv,
    /// A script for `cypher-shell`
    Cypher,
    /// For Gephi, yEd or NetworkX
    Graphml,
    /// For Graphviz
    Dot,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let format = args.format.or_else(|| format_of(args.output.as_deref()?));
    let format = format.context("say which --format to write: csv, cypher, graphml or dot")?;
    let mut graph = graph_of(&MapFolder::load(&args.map)?);
    if !args.edges.is_empty() {
        graph.keep_edges(&args.edges);
    }
    let text = match format {
        Format::Csv => return write_csv(&graph, &args),
        Format::Cypher => export::cypher(&graph, &args.name),
        Format::Graphml => export::graphml(&graph),
        Format::Dot => export::dot(&graph),
    };
    match &args.output {
        Some(path) if is_same_file(path, &MapFolder::folder_of(&args.map).join("map.json")) => {
            bail!("{} is the map itself; choose another --output", path.display())
        }
        Some(path) => write_atomic(path, text)?,
        None => output::print_data(&text)?,
    }
    Ok(Status::Fine)
}

fn write_csv(graph: &PropertyGraph, args: &Args) -> anyhow::Result<Status> {
    let folder = args.output.as_ref().context("csv is two files; name a folder for them with --output")?;
    let files = export::csv(graph, &args.name);
    write_atomic(&folder.join("nodes.csv"), files.nodes)?;
    write_atomic(&folder.join("edges.csv"), files.edges)?;
    output::note(format_args!(
        "Wrote nodes.csv and edges.csv in {}. To make a new database of them, run there:\n  \
         neo4j-admin database import full --multiline-fields=true --nodes=nodes.csv --relationships=edges.csv -- neo4j",
        folder.display()
    ));
    Ok(Status::Fine)
}

fn format_of(path: &Path) -> Option<Format> {
    match path.extension()?.to_ascii_lowercase().to_str()? {
        "cypher" | "cql" => Some(Format::Cypher),
        "graphml" => Some(Format::Graphml),
        "dot" | "gv" => Some(Format::Dot),
        _ => None,
    }
}

fn edge_types() -> clap::builder::PossibleValuesParser {
    clap::builder::PossibleValuesParser::new(schema::EDGES.iter().map(|kind| kind.name))
}

fn is_same_file(first: &Path, second: &Path) -> bool {
    matches!((first.canonicalize(), second.canonicalize()), (Ok(first), Ok(second)) if first == second)
}
