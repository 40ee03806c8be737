//! `passmap doctor`.

use anstyle::AnsiColor;
use passmap_llvm::{Opt, Toolchain};
use passmap_measure::CounterChoice;
use passmap_study::slurm;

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
    let mut checks = match args.toolchain.choice().opt() {
        Ok(opt) => toolchain_checks(&opt),
        Err(error) => vec![check("LLVM", "running passes", Err(format!("{error:#}")))],
    };
    for kind in CounterChoice::ALL {
        let info = kind.info();
        checks.push(check(info.title, info.needed_for, kind.probe().map(|()| info.ability.to_owned())));
    }
    checks.push(check("Slurm", "map --slurm", slurm::probe()));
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
    let library = toolchain.shared_library().map(|library| library.display().to_string());
    let library = library.unwrap_or_else(|| "none; the probe does without".to_owned());
    let probe = opt.probe().map(|library| library.display().to_string()).map_err(ToString::to_string);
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
        check("libLLVM", "nothing", Ok(library)),
        check("probe", "fast and exact maps and traces", probe),
        tool("clang", "C inputs and the built-in corpus"),
        tool("clang++", "C++ inputs"),
        tool("llc", "measuring"),
        tool("ld.lld", "fast linking"),
        tool("llvm-reduce", "pair --reduce"),
    ]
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
