//! `passmap tune`: searches for pipelines, or replays a recipe.

mod apply;
mod text;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use passmap_graph::MapFolder;
use passmap_graph::model::{Interaction, Relation};
use passmap_llvm::{Cache, files, interrupt};
use passmap_tune::{Budget, Link, LinkKind, Objective, Recipe, Settings, Strategy, Tools, Tuning};

use crate::inputs::{Counter, InputArgs, MeasureArgs};
use crate::options::ToolchainArgs;
use crate::output::{self, Format};
use crate::{Status, progress};

const DEFAULT_RECIPE: &str = "passmap-recipe.json";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: InputArgs,
    /// What to make small; two, with a comma between, give a Pareto front
    #[arg(long, value_delimiter = ',', default_value = "ir-size", ignore_case = true, value_parser = objectives())]
    objective: Vec<Objective>,
    /// The pipeline to beat, or `none` [default: Oz for sizes, O3 for instructions]
    #[arg(long, value_name = "PIPELINE", allow_hyphen_values = true)]
    baseline: Option<String>,
    /// For each program: a time such as 10s or 5m, or a number of evaluations
    #[arg(long, value_name = "TIME|COUNT", default_value = "10s")]
    budget: Budget,
    /// With a budget of evaluations, one seed always gives one result
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[arg(long, default_value = "genetic", ignore_case = true, value_parser = strategies())]
    /// How to search
    strategy: Strategy,
    /// Search these passes only [default: all that are safe to run alone]
    #[arg(long, value_name = "LIST")]
    passes: Option<String>,
    /// Search these passes as well, such as a plugin's
    #[arg(long, value_name = "LIST")]
    add_passes: Option<String>,
    /// The most passes in a candidate, a leading baseline apart
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = clap::value_parser!(u16).range(1..=500))]
    max_length: u16,
    /// How many candidates `greedy` keeps at each depth
    #[arg(long, value_name = "K", default_value_t = 2, value_parser = clap::value_parser!(u16).range(1..))]
    keep: u16,
    /// Follow this map's `enables`, avoid its `blocks`, and skip orders of independent passes
    #[arg(long, value_name = "DIR")]
    map: Option<PathBuf>,
    /// Also give single functions passes of their own, and write a recipe
    #[arg(long)]
    per_function: bool,
    /// Find the fewest pipelines that bring every program within PERCENT of its best [default: 1]
    #[arg(long, value_name = "PERCENT", num_args = 0..=1, require_equals = true, default_missing_value = "1")]
    #[arg(value_parser = percentage)]
    portfolio: Option<f64>,
    /// Fit rules for which pipeline of the portfolio to pick, and for where passes do harm
    #[arg(long)]
    rules: bool,
    /// Fit the rules of harm for these passes [default: the baseline's five most harmful]
    #[arg(long, value_name = "LIST")]
    rules_for: Option<String>,
    /// What counts executed instructions [default: cachegrind where Valgrind is installed, else perf]
    #[arg(long, value_enum)]
    counter: Option<Counter>,
    /// Do not run the programs to check the winners of a size objective
    #[arg(long)]
    no_measure: bool,
    /// Save the winners for --apply [default with --per-function: passmap-recipe.json]
    #[arg(long, value_name = "FILE")]
    recipe: Option<PathBuf>,
    /// Write a page with the convergence curves and the front
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Do not search: replay this recipe on the inputs
    #[arg(long, value_name = "RECIPE")]
    #[arg(conflicts_with_all = ["objective", "baseline", "budget", "strategy", "passes", "add_passes"])]
    #[arg(conflicts_with_all = ["per_function", "portfolio", "rules", "rules_for", "recipe", "html"])]
    apply: Option<PathBuf>,
    /// Where --apply writes the IR [default: passmap-tuned]
    #[arg(long, value_name = "DIR", requires = "apply")]
    into: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    toolchain: ToolchainArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let scratch = tempfile::Builder::new()
        .prefix("passmap-tune")
        .tempdir()
        .context("cannot make a temporary folder")?;
    let cache = Cache::at(scratch.path());
    if let Some(recipe) = &args.apply {
        return apply::run(&args, recipe, &cache).map(|()| Status::Fine);
    }
    let settings = args.settings()?;
    let recipe_path = args.recipe.clone().or_else(|| args.per_function.then(|| DEFAULT_RECIPE.into()));
    [&recipe_path, &args.html].into_iter().flatten().try_for_each(|path| check_writable(path))?;
    let opt = args.toolchain.opt()?;
    let progress = progress::Meter::new();
    let programs = args.inputs.programs(&progress)?;
    let front = args.inputs.front_end(&opt, settings.objective().goal(), &cache);
    front.compile_all(&programs, &progress)?;
    let measuring = MeasureArgs { counter: args.counter, no_measure: args.no_measure, wall_time: false };
    let meter = match settings.objectives.contains(&Objective::Instructions) {
        true => Some(passmap_measure::Meter::new(&front, measuring.settings())?),
        false => measuring.meter(&front, &progress)?,
    };
    let tools =
        Tools { front: &front, meter: meter.as_ref(), progress: &progress, stop: stop_on_interrupt() };
    let tuning = passmap_tune::tune(tools, &programs, &settings)?;
    progress.finish();

    // The result is printed first, so that a file that cannot be written does not lose it.
    let printed = print(&tuning, args.format);
    if let Some(path) = &recipe_path {
        Recipe::of(&tuning, &opt).save(path)?;
        output::note(format_args!("wrote {}; replay it with --apply", path.display()));
    }
    if let Some(path) = &args.html {
        files::write_atomic(path, passmap_reports::tune_page(&tuning))?;
        output::note(format_args!("wrote {}", path.display()));
    }
    printed.map(|()| Status::Fine)
}

impl Args {
    fn settings(&self) -> anyhow::Result<Settings> {
        if self.no_measure && self.objective.contains(&Objective::Instructions) {
            bail!("--objective instructions has to run the programs; drop --no-measure");
        }
        let settings = Settings {
            objectives: self.objective.clone(),
            baseline: self.baseline.clone(),
            strategy: self.strategy,
            budget: self.budget,
            seed: self.seed,
            passes: self.passes.clone(),
            more_passes: self.add_passes.clone(),
            max_length: self.max_length.into(),
            keep: self.keep.into(),
            links: self.map.as_deref().map(links).transpose()?.unwrap_or_default(),
            per_function: self.per_function,
            portfolio: self.portfolio,
            rules: self.rules || self.rules_for.is_some(),
            rules_for: self.rules_for.clone(),
        };
        settings.check()?;
        Ok(settings)
    }
}

fn links(folder: &Path) -> anyhow::Result<Vec<Link>> {
    let map = MapFolder::load(folder)?;
    let names: HashMap<&str, &str> =
        map.passes.iter().map(|pass| (&*pass.id, pass.name.split('<').next().unwrap_or_default())).collect();
    let link = |edge: &Interaction| {
        let kind = match edge.relation {
            Relation::Enables => LinkKind::Enables,
            Relation::Blocks => LinkKind::Blocks,
            Relation::IndependentOf => LinkKind::Independent,
            _ => return None,
        };
        let name = |id: &str| names.get(id).map(|&name| name.to_owned());
        let strength = edge.functions as f64 / edge.of.max(1) as f64;
        Some(Link { kind, from: name(&edge.from)?, to: name(&edge.to)?, strength })
    };
    let links: Vec<Link> = map.interactions.iter().filter_map(link).collect();
    ensure!(!links.is_empty(), "{} relates no passes; make a map with `passmap map`", folder.display());
    Ok(links)
}

fn print(tuning: &Tuning, format: Format) -> anyhow::Result<()> {
    for program in &tuning.programs {
        program.notes.iter().for_each(|note| output::warning(format_args!("{}: {note}", program.name)));
    }
    match format {
        Format::Json => output::print_json(tuning),
        Format::Text => output::print(&text::render(tuning)),
    }
}

/// A long search should not end in finding that its result has nowhere to go.
fn check_writable(path: &Path) -> anyhow::Result<()> {
    ensure!(!path.is_dir(), "{} is a folder; name a file", path.display());
    let absolute = std::path::absolute(path).with_context(|| format!("cannot write {}", path.display()))?;
    if let Some(folder) = absolute.ancestors().find(|folder| folder.exists()).filter(|_| !path.exists()) {
        tempfile::tempfile_in(folder).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

fn stop_on_interrupt() -> &'static AtomicBool {
    static STOP: AtomicBool = AtomicBool::new(false);
    interrupt::on_first_ctrl_c(|| {
        STOP.store(true, Ordering::Relaxed);
        output::note("stopping to verify the best so far; press Ctrl-C again to quit without it");
    });
    &STOP
}

fn objectives() -> impl TypedValueParser<Value = Objective> {
    one_of(&[Objective::IrSize, Objective::TextSize, Objective::Instructions], Objective::name)
}

fn strategies() -> impl TypedValueParser<Value = Strategy> {
    one_of(&[Strategy::Exhaustive, Strategy::Greedy, Strategy::Genetic, Strategy::Random], Strategy::name)
}

fn one_of<T: Copy + Send + Sync>(
    values: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(values.iter().map(|&value| name(value))).try_map(move |text| {
        values
            .iter()
            .copied()
            .find(|&value| name(value).eq_ignore_ascii_case(&text))
            .ok_or("it is not listed")
    })
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim().trim_end_matches('%').trim_end().parse().ok();
    percent
        .filter(|p| (0.0..=100.0).contains(p))
        .map(|p: f64| p / 100.0)
        .ok_or("give a percentage from 0 to 100")
}
