//! `passmap merge`.

use std::path::PathBuf;

use super::compare::{self, FileArgs, Format};
use super::load::Neo4jArgs;
use crate::progress::Meter;
use crate::{Status, summary};

#[derive(clap::Args)]
pub struct Args {
    /// The folders that `map` or `compare` made with `--shard I/N`, one for each I
    #[arg(required = true, value_name = "DIR")]
    shards: Vec<PathBuf>,
    /// The folder of the whole map
    #[arg(short, long, value_name = "DIR", default_value = "passmap-out")]
    output: PathBuf,
    /// How to print the summary
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    files: FileArgs,
    #[command(flatten)]
    neo4j: Neo4jArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    if args.shards.iter().any(|path| passmap_study::compare::is_shard(path)) {
        return compare::show(&passmap_study::compare::merge(&args.shards)?, args.format, &args.files);
    }
    args.neo4j.check()?;
    let map = passmap_study::merge(&args.shards, &args.output, &Meter::new())?;
    args.neo4j.load(&map)?;
    summary::print(&map, &args.output, args.format.plain())?;
    Ok(Status::Fine)
}
