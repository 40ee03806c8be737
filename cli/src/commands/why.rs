//! `passmap why`.

use std::path::PathBuf;

use passmap_study::Inputs;

use crate::Status;
use crate::progress::Meter;
use crate::search::SearchArgs;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  passmap why missed.c
  passmap why lvm.c --function luaV_concat --reduce
  passmap why missed.ll --pipeline O2 --add-passes newgvn,gvn-sink --format markdown

Exit status: 0 normally, 1 if the pipeline fails or an edit miscompiles the program, 2 on an error.")]
pub struct Args {
    /// A .ll, .bc, C or C++ file, a folder of them, compile_commands.json or corpus.yaml
    input: PathBuf,
    /// Search only this function; may be repeated
    #[arg(long, value_name = "NAME")]
    function: Vec<String>,
    /// Also try adding these passes, besides those of the pipeline and of -O3
    #[arg(long, value_name = "LIST")]
    add_passes: Option<String>,
    /// Shrink each function that an edit repairs to a lit test, and write a bug report for it
    #[arg(long)]
    reduce: bool,
    /// The folder for what --reduce writes
    #[arg(short, long, value_name = "DIR", default_value = "passmap-reduced")]
    output: PathBuf,
    /// Let passes work on IR from `clang -O0`, by removing its optnone and noinline
    #[arg(long)]
    strip_optnone: bool,
    #[command(flatten)]
    search: SearchArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let mut request = args.search.request(Inputs::new(vec![args.input], args.strip_optnone));
    request.add_passes = args.add_passes;
    let diagnosis = request.why(&args.function, args.reduce.then_some(&args.output), &Meter::new())?;
    args.search.print(&diagnosis, &passmap_reports::diagnosis_article(&diagnosis), &diagnosis.failures)
}
