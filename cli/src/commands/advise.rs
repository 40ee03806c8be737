//! `passmap advise`.

use crate::Status;
use crate::inputs::InputArgs;
use crate::progress::Meter;
use crate::search::{ResumeArgs, SearchArgs};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  passmap advise
  passmap advise corpus.yaml --pipeline O2 --budget 1h --format markdown

Exit status: 0 normally, 1 if the pipeline fails or an edit miscompiles a program, 2 on an error.")]
pub struct Args {
    #[command(flatten)]
    inputs: InputArgs,
    /// Also try adding these passes, besides those of the pipeline and of -O3
    #[arg(long, value_name = "LIST")]
    add_passes: Option<String>,
    #[command(flatten)]
    resume: ResumeArgs,
    #[command(flatten)]
    search: SearchArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let mut request = args.search.request(args.inputs.inputs());
    (request.cache, request.add_passes) = (Some(args.resume.cache), args.add_passes);
    let ranking = request.advise(&Meter::new())?;
    args.search.print(&ranking, &passmap_reports::ranking_article(&ranking), &ranking.failures)
}
