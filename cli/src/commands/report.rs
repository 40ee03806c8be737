//! `passmap report`.

use std::path::PathBuf;

use crate::{Status, output};

#[derive(clap::Args)]
pub struct Args {
    /// The map's folder
    #[arg(long, value_name = "DIR", default_value = "passmap-out")]
    map: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let page = passmap_study::save::rewrite_report(&args.map)?;
    output::print(&format!("{}\n", page.display()))?;
    Ok(Status::Fine)
}
