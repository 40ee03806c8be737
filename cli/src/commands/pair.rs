//! `passmap pair`.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anstyle::Style;
use anyhow::{Context, ensure};
use passmap_differ::{Mark, Row, changed_tokens, render_rows};
use passmap_graph::MapFolder;
use passmap_graph::assemble::AuditedEvidence;
use passmap_graph::findings::{count, failure_verb};
use passmap_graph::model::{Map, Pass, View, ViewRow, Witness};
use passmap_graph::pair::{PairFacts, kinds_sentence};
use passmap_interact::pairs::{Study, reduce};
use passmap_llvm::{Opt, Progress, suggest};
use rayon::prelude::*;

use crate::experiment::Experiment;
use crate::inputs::{InputArgs, MeasureArgs};
use crate::options::{DEFAULT_BASE, ToolchainArgs};
use crate::output::{self, Format};
use crate::progress::Meter;
use crate::{Status, summary};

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
    let mut passes = match saved {
        Some(_) => vec![find(&map, &args.first)?, find(&map, &args.second)?],
        None => map.passes.iter().filter(|pass| pass.pipeline.is_some()).collect(),
    };
    passes.dedup_by_key(|pass| &pass.id);
    passes.sort_by_key(|pass| Some(pass.name.as_str()) != args.first.split('<').next());
    let facts = PairFacts::of(&map, &passes);
    match args.format {
        Format::Json => output::print_json(&facts)?,
        Format::Text => output::print(&text(&facts, saved.unwrap_or(&args.output))?)?,
    }
    Ok(Status::Fine)
}

fn study(args: &Args) -> anyhow::Result<Map> {
    let progress = Meter::new();
    let experiment = Experiment {
        inputs: args.inputs.clone(),
        sources: Vec::new(),
        passes: Some(format!("{},{}", args.first, args.second)),
        base: args.base.clone(),
        toolchain: args.toolchain.clone(),
        measure: MeasureArgs { no_measure: true, ..MeasureArgs::default() },
        focus: Vec::new(),
        trace: false,
        shard: None,
    };
    let plan = experiment.plan(&progress)?;
    ensure!(plan.passes.len() <= 2, "P and Q must be one pass each; `passmap compare` takes two pipelines");
    let folder = MapFolder::claim(&args.output)?;
    let mut evidence = plan.study_pairs(&plan.front_end(&folder.cache()), &progress)?;
    if args.reduce {
        reduce_witnesses(&plan.opt, &mut evidence.study, &progress)?;
    }
    summary::save(&folder, &AuditedEvidence::new(evidence, Vec::new()), None)
}

fn reduce_witnesses(opt: &Opt, study: &mut Study, progress: &Meter) -> anyhow::Result<()> {
    progress.stage("reducing witnesses", study.witnesses.len() as u64);
    let Study { passes, witnesses, files, .. } = study;
    let reduced = witnesses.par_iter_mut().map(|(&edge, witness)| {
        let reduced = reduce(opt, passes, edge, witness, &files[&witness.file])?;
        progress.advance(1);
        *witness = reduced.witness;
        Ok((witness.file.clone(), reduced.text))
    });
    let reduced = reduced.collect::<anyhow::Result<Vec<_>>>()?;
    files.extend(reduced);
    study.drop_unused_files();
    Ok(())
}

fn find<'a>(map: &'a Map, text: &str) -> anyhow::Result<&'a Pass> {
    let studied = || map.passes.iter().filter(|pass| pass.pipeline.is_some());
    let by_text =
        |pass: &&Pass| pass.pipeline.as_ref().is_some_and(|pipeline| pipeline.contains(&format!("({text})")));
    studied()
        .find(|pass| pass.name == text || pass.id == text)
        .or_else(|| studied().find(by_text))
        .with_context(|| match suggest(text, studied().map(|pass| pass.name.as_str())) {
            Some(nearest) => format!("the map has not studied `{text}`; did you mean `{nearest}`?"),
            None => format!("the map has not studied `{text}`; leave out --map to study it now"),
        })
}

fn text(facts: &PairFacts, folder: &Path) -> Result<String, std::fmt::Error> {
    let (mut out, bold) = (String::new(), Style::new().bold());
    facts.passes.iter().try_for_each(|pass| writeln!(out, "{}", pass.sentence))?;
    if facts.relations.is_empty() && facts.passes.len() == 2 && facts.failures.is_empty() {
        writeln!(out, "\nThey never changed the same function, and neither bears on the other.")?;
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
    let (function, program) =
        (passmap_ir::global_spelling(&witness.function), output::printable(&witness.program));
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
