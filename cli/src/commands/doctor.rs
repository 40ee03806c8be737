//! `passmap doctor`.

use std::process::Command;
use std::time::Duration;

use anstyle::AnsiColor;
use passmap_llvm::process::{self, Limits};
use passmap_llvm::{Opt, Toolchain};
use passmap_measure::CounterKind;

use crate::Status;
use crate::options::ToolchainArgs;
use crate::output::{self, Format};

#[derive(clap::Args)]
pub struct Args {
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    toolchain: ToolchainArgs,
}

#[derive(serde::Serialize)]
struct Check {
    name: &'static str,
    usable: bool,
    needed_for: &'static str,
    /// What was found, or what is wrong and its cure.
    detail: String,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let mut checks = match args.toolchain.opt() {
        Ok(opt) => toolchain_checks(&opt),
        Err(error) => vec![check("LLVM", "running passes", Err(format!("{error:#}")))],
    };
    let counter = |kind: CounterKind, found: &str| kind.probe().map(|()| found.to_owned());
    checks.push(check("Cachegrind", "exact counts", counter(CounterKind::Cachegrind, "counts instructions")));
    checks.push(check(
        "perf events",
        "--counter perf",
        counter(CounterKind::Perf, "count instructions and cycles"),
    ));
    checks.push(check("Slurm", "map --slurm", slurm()));
    match args.format {
        Format::Json => output::print_json(&checks)?,
        Format::Text => output::print(&checks.iter().map(line).collect::<String>())?,
    }
    Ok(Status::Fine)
}

fn toolchain_checks(opt: &Opt) -> Vec<Check> {
    let toolchain = opt.toolchain();
    let others = Toolchain::installed().iter().filter(|other| *other != toolchain).map(Toolchain::version);
    let others = others.collect::<Vec<_>>().join(", ");
    let others = if others.is_empty() { others } else { format!("; --llvm chooses one of {others}") };
    let workers = match (toolchain.shared_library(), opt.is_resident()) {
        (Some(library), true) => Ok(library.display().to_string()),
        (Some(_), false) => {
            Err("passes will run through `opt`, because of --backend or a flag of `opt`'s own".to_owned())
        }
        (None, _) => {
            Err("passes will run through `opt`; build LLVM with -DLLVM_LINK_LLVM_DYLIB=ON".to_owned())
        }
    };
    let tool = |name, needed_for| {
        check(
            name,
            needed_for,
            toolchain.tool(name).map(|path| path.display().to_string()).map_err(|e| e.to_string()),
        )
    };
    vec![
        check(
            "LLVM",
            "running passes",
            Ok(format!("{}, {}{others}", toolchain.version(), toolchain.opt().display())),
        ),
        check("libLLVM", "fast maps", workers),
        tool("clang", "C inputs and the built-in corpus"),
        tool("clang++", "C++ inputs"),
        tool("llc", "measuring"),
        tool("ld.lld", "fast linking"),
        tool("llvm-reduce", "pair --reduce"),
    ]
}

/// Asks the controller whether it would take a job, without submitting one.
fn slurm() -> Result<String, String> {
    let limits = Limits { time: Duration::from_secs(5), ..Limits::default() };
    match process::run(Command::new("sbatch").args(["--test-only", "--wrap=true"]), b"", limits) {
        Ok(finished) if finished.succeeded() => Ok("`sbatch` accepts jobs".to_owned()),
        Ok(finished) if finished.stderr.is_empty() => {
            Err("`sbatch` got no answer from its controller".to_owned())
        }
        Ok(finished) => {
            let said = String::from_utf8_lossy(&finished.stderr);
            Err(format!("`sbatch` takes no plain job here: {}", said.lines().last().unwrap_or_default()))
        }
        Err(_) => Err("there is no `sbatch` on PATH; use a login node of the cluster".to_owned()),
    }
}

fn check(name: &'static str, needed_for: &'static str, result: Result<String, String>) -> Check {
    Check { name, usable: result.is_ok(), needed_for, detail: result.unwrap_or_else(|reason| reason) }
}

fn line(Check { name, usable, needed_for, detail }: &Check) -> String {
    let (word, colour, purpose) = match usable {
        true => ("ok", AnsiColor::Green, String::new()),
        false => ("missing", AnsiColor::Yellow, format!("needed for {needed_for}: ")),
    };
    let style = colour.on_default();
    format!("{style}{word:<8}{style:#}{name:<13}{purpose}{detail}\n")
}
