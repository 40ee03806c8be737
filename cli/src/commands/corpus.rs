//! `passmap corpus`.

use std::path::PathBuf;

use crate::{Status, output};

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write the sources into
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let files = passmap_programs::write_corpus(&args.folder)?;
    output::note(format_args!("wrote {files} files to {}", args.folder.display()));
    Ok(Status::Fine)
}
