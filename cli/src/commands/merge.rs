//! `passmap merge`.

use std::path::PathBuf;

use anyhow::ensure;
use passmap_graph::MapFolder;
use passmap_graph::assemble::AuditedEvidence;

use super::extract;
use super::load::Neo4jArgs;
use crate::output::Format;
use crate::{Status, summary};

#[derive(clap::Args)]
pub struct Args {
    /// The folders that `passmap map --shard I/N` made, one for each I
    #[arg(required = true, value_name = "DIR")]
    shards: Vec<PathBuf>,
    /// The folder of the whole map
    #[arg(short, long, value_name = "DIR", default_value = "passmap-out")]
    output: PathBuf,
    /// How to print the summary
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    neo4j: Neo4jArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    args.neo4j.check()?;
    let audited = AuditedEvidence::merge(&args.shards)?;
    let output = args.output.canonicalize().ok();
    ensure!(
        args.shards.iter().all(|shard| shard.canonicalize().ok() != output),
        "{} is one of the shards; choose another folder with -o",
        args.output.display()
    );
    // Each shard saved what the sources declare, so the sources themselves need not be at hand.
    let declared = args.shards.iter().map(|shard| shard.join("passes.yaml")).find(|path| path.exists());
    let declared = declared.filter(|_| !audited.evidence.provenance.sources.is_empty());
    let extraction = declared.map(|path| extract::read(&[path], &Default::default())).transpose()?;
    let folder = MapFolder::claim(&args.output)?;
    let map = summary::save(&folder, &audited, extraction.as_ref())?;
    args.neo4j.load(&map)?;
    summary::print(&map, folder.path(), args.format)?;
    Ok(Status::Fine)
}
