//! `passmap pair`.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anstyle::Style;
use passmap_differ::{Mark, Row, changed_tokens, render_rows};
use passmap_map::MapFolder;
use passmap_map::findings::failure_verb;
use passmap_map::model::{Map, View, ViewRow, Witness};
use passmap_map::pair::{PairFacts, kinds_sentence};
use passmap_study::{DEFAULT_BASE, Experiment, pair_facts, study_pair};
use passmap_support::words::count;

use crate::Status;
use crate::inputs::InputArgs;
use crate::options::ToolchainArgs;
use crate::output::{self, Format};
use crate::progress::Meter;

#[derive(clap::Args)]
pub struct Args {
    /// A pass, with optional <parameters>
    #[arg(value_name = "P")]
    first: String,
    /// Another pass
    #[arg(value_name = "Q")]
    second: String,
    #[command(flatten)]
    inputs: InputArgs,
    /// The pipeline that runs first, or `none`
    #[arg(long, value_name = "PIPELINE", default_value = DEFAULT_BASE)]
    base: String,
    /// Shrink each witness with llvm-reduce
    #[arg(long)]
    reduce: bool,
    /// Run nothing, and say what this map knows
    #[arg(long, value_name = "DIR", conflicts_with_all = ["inputs", "reduce"])]
    map: Option<PathBuf>,
    /// The folder for the witnesses, which is a small map
    #[arg(
        id = "witnesses",
        short = 'o',
        long = "witnesses",
        value_name = "DIR",
        default_value = "passmap-pair"
    )]
    output: PathBuf,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    toolchain: ToolchainArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let saved = args.map.as_ref().filter(|_| !args.reduce && args.inputs.inputs.is_empty());
    let map = saved.map_or_else(|| study(&args), |folder| Ok(MapFolder::load(folder)?))?;
    let facts = pair_facts(&map, &args.first, saved.map(|_| args.second.as_str()))?;
    match args.format {
        Format::Json => output::print_json(&facts)?,
        Format::Text => output::print(&text(&facts, saved.unwrap_or(&args.output))?)?,
    }
    Ok(Status::Fine)
}

fn study(args: &Args) -> anyhow::Result<Map> {
    let progress = Meter::new();
    let mut experiment = Experiment::default();
    experiment.inputs = args.inputs.inputs();
    experiment.passes = Some(format!("{},{}", args.first, args.second));
    experiment.base.clone_from(&args.base);
    experiment.toolchain = args.toolchain.choice();
    Ok(study_pair(&experiment.plan(&progress)?, args.reduce, &args.output, &progress)?)
}

fn text(facts: &PairFacts, folder: &Path) -> Result<String, std::fmt::Error> {
    let (mut out, bold) = (String::new(), Style::new().bold());
    facts.passes.iter().try_for_each(|pass| writeln!(out, "{}", pass.sentence))?;
    if facts.relations.is_empty() && facts.passes.len() == 2 && facts.failures.is_empty() {
        writeln!(out, "\nThey never changed the same function, and neither affects the other.")?;
    }
    writeln!(out)?;
    facts.relations.iter().try_for_each(|related| writeln!(out, "{bold}{}{bold:#}", related.sentence))?;
    for related in &facts.relations {
        if let Some(witness) = related.witness {
            let title = format!("{} {} {}", related.from, related.relation, related.to);
            writeln!(out, "\n{bold}Witness of {title}{bold:#}")?;
            write_witness(&mut out, witness, folder)?;
        }
    }
    for failure in &facts.failures {
        let subject = failure.pass.as_deref().unwrap_or("An input");
        writeln!(
            out,
            "\n{bold}{subject} {} on {}:{bold:#} {}",
            failure_verb(failure.kind),
            failure.program,
            failure.message
        )?;
        write_commands(&mut out, &failure.commands, folder)?;
    }
    Ok(out.trim_end().to_owned() + "\n")
}

fn write_witness(out: &mut String, witness: &Witness, folder: &Path) -> std::fmt::Result {
    let (function, program) = (shown_function(&witness.function), output::printable(&witness.program));
    writeln!(out, "{function} in {program}, {}", count(witness.size, "instruction"))?;
    for View { title, distance, edit_kinds, rows, omitted } in &witness.views {
        let kinds =
            if edit_kinds.is_empty() { String::new() } else { format!(" ({})", kinds_sentence(edit_kinds)) };
        writeln!(out, "\n{title}: {}{kinds}", count(*distance, "edit"))?;
        for line in rows {
            match line {
                ViewRow('!', note, _) => {
                    out.pop();
                    writeln!(out, "  {bold}<- {note}{bold:#}", bold = Style::new().bold())?;
                }
                line => out.push_str(&render_rows(&[row(line)], true)),
            }
        }
        if *omitted > 0 {
            writeln!(out, "  and {}", count(*omitted, "more line"))?;
        }
    }
    writeln!(out)?;
    write_commands(out, &witness.commands, folder)
}

fn write_commands(out: &mut String, commands: &[String], folder: &Path) -> std::fmt::Result {
    writeln!(out, "To repeat it, in {}:", folder.display())?;
    commands.iter().try_for_each(|command| writeln!(out, "  {command}"))
}

fn row(ViewRow(symbol, left, right): &ViewRow) -> Row {
    let marks =
        [Mark::Deleted, Mark::Inserted, Mark::Modified, Mark::MovedFrom, Mark::MovedTo, Mark::Skipped];
    let mark = marks.into_iter().find(|mark| mark.symbol() == *symbol).unwrap_or(Mark::Same);
    let changes = if mark == Mark::Modified { changed_tokens(left, right) } else { Default::default() };
    let right = if mark == Mark::Same && right.is_empty() { left } else { right };
    Row { mark, left: left.clone(), right: right.clone(), changes }
}

/// As in the IR, unless it is mangled.
fn shown_function(name: &str) -> String {
    let shown = passmap_ir::demangled(name);
    if shown == name { passmap_ir::global_spelling(name) } else { output::printable(&shown) }
}
