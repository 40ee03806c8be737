//! `passmap patch`.

use std::path::PathBuf;

use anyhow::anyhow;
use passmap_differ::{PatchError, Script};

use crate::ir_input::Reader;
use crate::{Status, output};

#[derive(clap::Args)]
pub struct Args {
    /// The first file of the diff
    base: PathBuf,
    /// What `passmap diff --format json` printed; `-` is standard input
    edits: PathBuf,
    /// Write the patched module here instead of to standard output
    #[arg(short = 'o', long, alias = "output", value_name = "FILE")]
    output_file: Option<PathBuf>,
    #[command(flatten)]
    reader: Reader,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let (base_name, edits_name) = (args.base.display(), args.edits.display());
    let json = args.reader.text(&args.edits)?;
    let script = Script::from_json(&json);
    let script = script.map_err(|error| anyhow!("cannot use {edits_name}: {error}"))?;
    let base = args.reader.module(&args.base, script.debug_info)?;
    let patched = script.apply(&base).map_err(|error| match error {
        PatchError::OtherBase { line: Some(line), .. } => anyhow!("{base_name}:{line}: {error}"),
        PatchError::OtherBase { line: None, .. } => anyhow!("{base_name}: {error}"),
        _ => anyhow!("{edits_name}: {error}"),
    })?;
    if base.dropped_debug_info() {
        output::warning("the result has no debug info; to keep it, make the diff with --debug-info");
    }
    match &args.output_file {
        Some(path) => passmap_support::files::write_atomic(path, patched)?,
        None => output::print_data(&patched)?,
    }
    Ok(Status::Fine)
}
