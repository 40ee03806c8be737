//! `passmap place`.

use crate::Status;
use crate::inputs::InputArgs;
use crate::progress::Meter;
use crate::search::{ResumeArgs, SearchArgs};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  passmap place dfa-jump-threading
  passmap place my-peephole src/ --plugin build/libMine.so --budget 20m

Exit status: 0 normally, 1 if the pipeline fails or the pass miscompiles a program, 2 on an error.")]
pub struct Args {
    /// One of LLVM's passes or of a plugin's, with any parameters; or several with commas, to add together
    pass: String,
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    resume: ResumeArgs,
    #[command(flatten)]
    search: SearchArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let mut request = args.search.request(args.inputs.inputs());
    request.cache = Some(args.resume.cache);
    let ranking = request.place(&args.pass, &Meter::new())?;
    args.search.print(&ranking, &passmap_reports::ranking_article(&ranking), &ranking.failures)
}
