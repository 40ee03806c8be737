//! `passmap trace`.

mod text;

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use passmap_interact::trace::{self, Contrast, Minimized, Options};
use passmap_llvm::{Cache, Opt, OptSettings, Pipeline, Progress, files};
use passmap_measure::{Compiled, Goal};
use rayon::prelude::*;

use crate::candidate::CandidateArgs;
use crate::inputs::InputArgs;
use crate::options::ToolchainArgs;
use crate::{Status, output, progress};

/// Each costs a run of the pipeline.
const MAX_WITNESSES: usize = 20;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  passmap trace O3 sort.c
  passmap trace O3 sort.c --function partition --diff
  passmap trace O2 sort.c --candidate O3
  passmap trace O3 sort.c --llvm 19 --candidate-llvm ~/llvm/build --witnesses parted/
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
    /// See changes to metadata and to calls' attributes in a large module too, which is slow
    #[arg(long)]
    exact: bool,
    /// Print the shortest pipeline found that gives equivalent output, or that fails in the same way
    #[arg(long, conflicts_with_all = ["candidate", "candidate_llvm", "candidate_plugin", "candidate_opt_flag", "witnesses", "steps", "diff"])]
    minimize: bool,
    /// Find where this pipeline parts from PIPELINE
    #[arg(long, value_name = "PIPELINE", allow_hyphen_values = true)]
    candidate: Option<String>,
    #[command(flatten)]
    candidate_toolchain: CandidateArgs,
    /// Write each function as it was just before the two runs parted into this folder
    #[arg(long, value_name = "DIR")]
    witnesses: Option<PathBuf>,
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
    let has_candidate = args.candidate.is_some() || args.candidate_toolchain.is_given();
    if args.witnesses.is_some() && !has_candidate {
        bail!(
            "--witnesses needs a candidate: give --candidate, --candidate-llvm, --candidate-opt-flag or --candidate-plugin"
        );
    }
    if args.minimize && args.format == Format::Html {
        bail!("--minimize prints a pipeline, not a page; use --format text or json");
    }
    let opt = args.toolchain.opt()?;
    let pipeline = opt.nest(&args.pipeline)?;
    let found = match (args.minimize, has_candidate) {
        (true, _) => minimize(&args, &opt, &pipeline)?,
        (false, true) => contrast(&args, &opt, &pipeline)?,
        (false, false) => single(&args, &opt, &pipeline)?,
    };
    Ok(if found { Status::Found } else { Status::Fine })
}

fn single(args: &Args, opt: &Opt, pipeline: &Pipeline) -> anyhow::Result<bool> {
    let progress = progress::Meter::new();
    let module = args.compile(opt, &progress)?;
    let trace = trace::trace(opt, pipeline, &module.bitcode, &args.options(), &progress)?;
    progress.finish();
    match args.format {
        Format::Text => output::print(&text::trace(&trace, args.steps, args.diff))?,
        Format::Json => output::print_json(&trace)?,
        Format::Html => output::print_data(&passmap_reports::trace_page(&args.input_name(), &trace))?,
    }
    Ok(trace.failure.is_some())
}

fn contrast(args: &Args, opt: &Opt, pipeline: &Pipeline) -> anyhow::Result<bool> {
    let other = args.candidate_toolchain.opt(opt)?;
    let other_pipeline =
        other.nest(args.candidate.as_ref().unwrap_or(&args.pipeline)).context("for the candidate")?;
    let progress = progress::Meter::new();
    // Both start from one module, and only the older LLVM writes what both can read.
    let older = if other.toolchain().major() < opt.toolchain().major() { &other } else { opt };
    let module = args.compile(older, &progress)?.bitcode;
    let contrast =
        trace::contrast((opt, pipeline), (&other, &other_pipeline), &module, &args.options(), &progress)?;
    progress.finish();
    match args.format {
        Format::Text => output::print(&text::contrast(&contrast, args.diff))?,
        Format::Json => output::print_json(&contrast)?,
        Format::Html => output::print_data(&passmap_reports::contrast_page(&args.input_name(), &contrast))?,
    }
    if let Some(folder) = &args.witnesses {
        write_witnesses(folder, &contrast, (&other, &other_pipeline), &module)?;
    }
    Ok(contrast.differs())
}

fn write_witnesses(
    folder: &Path,
    contrast: &Contrast,
    (opt, pipeline): (&Opt, &Pipeline),
    module: &[u8],
) -> anyhow::Result<()> {
    let mut causes = Vec::new();
    for cause in contrast.divergences.iter().filter_map(trace::Divergence::cause) {
        if !causes.contains(&cause) {
            causes.push(cause);
        }
    }
    if causes.len() > MAX_WITNESSES {
        output::note(format_args!(
            "Only the first {MAX_WITNESSES} get a witness; choose others with --function."
        ));
        causes.truncate(MAX_WITNESSES);
    }
    let find = |&cause| trace::witness(opt, pipeline, module, &contrast.candidate.outline, cause);
    let witnesses: Vec<_> = causes.par_iter().map(find).collect::<Result<_, _>>()?;
    for (((function, _), witness), number) in causes.iter().zip(witnesses).zip(1..) {
        let Some(witness) = witness else {
            output::note(format_args!(
                "`{}` has no witness: the candidate has no such step to repeat.",
                output::printable(function)
            ));
            continue;
        };
        let stem: String =
            function.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').take(60).collect();
        let path = folder.join(format!("{number}-{stem}.ll"));
        std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        files::write_atomic(&path, &witness.module)?;
        output::note(opt.shell_text(&witness.pipeline, &path.to_string_lossy(), "-"));
    }
    Ok(())
}

fn minimize(args: &Args, opt: &Opt, pipeline: &Pipeline) -> anyhow::Result<bool> {
    let progress = progress::Meter::new();
    let module = args.compile(opt, &progress)?;
    let (minimized, failure) =
        match trace::minimize(opt, pipeline, &module.bitcode, &args.function, &progress) {
            Err(error @ trace::Error::Failed { .. }) => {
                match trace::minimize_failure(opt, pipeline, &module.bitcode, &progress)? {
                    Some(minimized) => (minimized, Some(error.to_string())),
                    None => return Err(error.into()),
                }
            }
            result => (result?, None),
        };
    progress.finish();
    let fails = failure.is_some();
    if args.format == Format::Json {
        #[derive(serde::Serialize)]
        struct Shown {
            #[serde(flatten)]
            minimized: Minimized,
            failure: Option<String>,
        }
        return output::print_json(&Shown { minimized, failure }).map(|()| fails);
    }
    output::print(&format!("{}\n", minimized.pipeline))?;
    failure
        .iter()
        .for_each(|it| output::note(format_args!("The pipeline fails: {}", output::printable_lines(it))));
    let Minimized { pipeline, flags, passes, original_passes, spelt_out } = minimized;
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
    let settings =
        OptSettings { flags: [flags, opt.settings().flags.clone()].concat(), ..opt.settings().clone() };
    let replay = Opt::new(opt.toolchain().clone(), settings)?.shell_text(&pipeline, "in.bc", "out.ll");
    let outcome = if fails { "fail in the same way" } else { "give equivalent output" };
    output::note(format_args!("{passes} of {original_passes} passes {outcome}. To replay them:"));
    output::note(format_args!("  {}\n  {replay}", module.shell_text("in.bc")));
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

    fn compile(&self, opt: &Opt, progress: &dyn Progress) -> anyhow::Result<Compiled> {
        let inputs = InputArgs { inputs: vec![self.input.clone()], strip_optnone: self.strip_optnone };
        let programs = inputs.programs(progress)?;
        let modules: Vec<_> = programs.iter().flat_map(|program| &program.modules).collect();
        let [module] = modules[..] else {
            let example =
                modules.first().map(|it| format!(", such as {}", it.path().display())).unwrap_or_default();
            bail!(
                "{} has {} modules, and a trace follows one; name a file{example}",
                self.input.display(),
                modules.len()
            );
        };
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let front = inputs.front_end(opt, Goal::Speed, &Cache::at(scratch.path()));
        front.compile_all(&programs, progress)?;
        front.compile(module).map_err(|bad| anyhow::anyhow!(bad.message))
    }
}
