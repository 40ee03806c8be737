//! `passmap trace`.

mod text;

use std::path::PathBuf;

use anyhow::bail;
use passmap_interact::trace::{Minimized, Options};
use passmap_study::Inputs;
use passmap_study::trace::Subject;

use crate::candidate::CandidateArgs;
use crate::options::ToolchainArgs;
use crate::progress::Meter;
use crate::{Status, output};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  passmap trace O3 sort.c
  passmap trace O3 sort.c --function partition --diff
  passmap trace O2 sort.c --candidate O3
  passmap trace O3 sort.c --candidate-edit skip:36
  passmap trace O3 sort.c --llvm 19 --candidate-llvm ~/llvm/build --witnesses diverged/
  passmap trace O3 sort.c --candidate-plugin mine.so --reduce
  passmap trace O3 sort.c --function partition --minimize

Exit status: 0 normally, 1 if a pass fails or the candidate ends differently, 2 on an error.")]
pub struct Args {
    /// A pipeline such as `default<O3>`, `O3` or `sroa,licm,gvn`
    pipeline: String,
    /// One .ll, .bc, C or C++ file
    input: PathBuf,
    /// Follow only this function; may be repeated
    #[arg(long, value_name = "NAME")]
    function: Vec<String>,
    /// List every step of every function in the order they ran, not totals for each pass
    #[arg(long)]
    steps: bool,
    /// Show the edits of each step
    #[arg(long)]
    diff: bool,
    /// Without the probe, see changes to metadata and to calls' attributes in a large module too, which is slow
    #[arg(long)]
    exact: bool,
    /// Print the shortest pipeline found that gives equivalent output, or that fails in the same way
    #[arg(long, conflicts_with_all = ["candidate", "candidate_llvm", "candidate_plugin", "candidate_opt_flag", "candidate_edit", "witnesses", "steps", "diff"])]
    minimize: bool,
    /// Find where this pipeline diverges from PIPELINE
    #[arg(long, value_name = "PIPELINE", allow_hyphen_values = true)]
    candidate: Option<String>,
    #[command(flatten)]
    candidate_toolchain: CandidateArgs,
    /// Write each function as it was just before the two runs diverged into this folder
    #[arg(long, value_name = "DIR")]
    witnesses: Option<PathBuf>,
    /// Shrink each function in which the two runs diverge to a lit test
    #[arg(long, conflicts_with = "minimize")]
    reduce: bool,
    /// The folder for what --reduce writes
    #[arg(short, long, value_name = "DIR", default_value = "passmap-reduced")]
    output: PathBuf,
    /// Let passes work on IR from `clang -O0`, by removing its optnone and noinline
    #[arg(long)]
    strip_optnone: bool,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    toolchain: ToolchainArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// One stand-alone page
    Html,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let has_candidate = args.candidate.is_some() || !args.candidate_toolchain.change().is_empty();
    if (args.witnesses.is_some() || args.reduce) && !has_candidate {
        let flag = if args.reduce { "--reduce" } else { "--witnesses" };
        bail!(
            "{flag} needs a candidate: give --candidate, --candidate-edit, --candidate-llvm, --candidate-opt-flag or --candidate-plugin"
        );
    }
    if args.minimize && args.format == Format::Html {
        bail!("--minimize prints a pipeline, not a page; use --format text or json");
    }
    let input = Inputs::new(vec![args.input.clone()], args.strip_optnone);
    let subject = Subject::new(&args.toolchain.choice(), &args.pipeline, input)?;
    let found = match (args.minimize, has_candidate) {
        (true, _) => minimize(&args, &subject)?,
        (false, true) => contrast(&args, &subject)?,
        (false, false) => single(&args, &subject)?,
    };
    Ok(if found { Status::Found } else { Status::Fine })
}

fn single(args: &Args, subject: &Subject) -> anyhow::Result<bool> {
    let trace = subject.trace(&args.options(), &Meter::new())?;
    match args.format {
        Format::Text => output::print(&text::trace(&trace, args.steps, args.diff))?,
        Format::Json => output::print_json(&trace)?,
        Format::Html => output::print_data(&passmap_reports::trace_page(&args.input_name(), &trace))?,
    }
    Ok(trace.failure.is_some())
}

fn contrast(args: &Args, subject: &Subject) -> anyhow::Result<bool> {
    let pipeline = args.candidate.as_ref().unwrap_or(&args.pipeline);
    let runs =
        subject.contrast(&args.candidate_toolchain.change(), pipeline, &args.options(), &Meter::new())?;
    let contrast = runs.contrast();
    match args.format {
        Format::Text => output::print(&text::contrast(contrast, args.diff))?,
        Format::Json => output::print_json(contrast)?,
        Format::Html => output::print_data(&passmap_reports::contrast_page(&args.input_name(), contrast))?,
    }
    if let Some(folder) = &args.witnesses {
        runs.write_witnesses(folder, &Meter::new())?;
    }
    if args.reduce {
        runs.write_tests(&args.output, &Meter::new())?;
    }
    Ok(contrast.differs())
}

fn minimize(args: &Args, subject: &Subject) -> anyhow::Result<bool> {
    let shortest = subject.minimize(&args.function, &Meter::new())?;
    let (minimized, failure) = (&shortest.minimized, &shortest.failure);
    let fails = failure.is_some();
    if args.format == Format::Json {
        return output::print_json(&shortest).map(|()| fails);
    }
    output::print(&format!("{}\n", minimized.pipeline))?;
    if let Some(message) = failure {
        let place = shortest.step.iter().map(|step| {
            let function = step.function.iter().map(|name| format!(", on `{name}`"));
            format!(" at step {}, `{}`{}", step.position, step.pass, String::from_iter(function))
        });
        output::note(output::printable_lines(&format!(
            "The pipeline fails{}: {message}",
            String::from_iter(place)
        )));
    }
    let Minimized { flags, passes, original_passes, spelt_out, .. } = minimized;
    if !spelt_out {
        let cure = if fails { "" } else { "; try one function with --function" };
        output::warning(format_args!(
            "nothing shorter was found: spelt out as `opt -print-pipeline-passes` prints it, the pipeline \
             loses settings that matter to this input{cure}"
        ));
        return Ok(fails);
    }
    if !flags.is_empty() {
        output::warning(format_args!(
            "`opt` also needs {}, which pipeline text cannot hold",
            flags.join(" ")
        ));
    }
    let outcome = if fails { "fail in the same way" } else { "give equivalent output" };
    output::note(format_args!("{passes} of {original_passes} passes {outcome}. To replay them:"));
    shortest.commands.iter().for_each(|command| output::note(format_args!("  {command}")));
    Ok(fails)
}

impl Args {
    fn options(&self) -> Options {
        let rows = self.diff || self.format == Format::Html;
        Options { functions: self.function.clone(), exact: self.exact, rows }
    }

    fn input_name(&self) -> String {
        self.input.file_name().unwrap_or(self.input.as_os_str()).to_string_lossy().into_owned()
    }
}
