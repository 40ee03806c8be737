//! Repeats a baseline's experiment with what the user has now.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use passmap_graph::check::{Settings, same_corpus};
use passmap_graph::model::{Map, Program};
use passmap_graph::{Location, MapFolder};
use passmap_llvm::{Cache, Opt, Pipeline};
use passmap_measure::CounterKind;

use super::{Saved, paths};
use crate::experiment::{Experiment, Plan};
use crate::inputs::{Counter, InputArgs, MeasureArgs};
use crate::options::ToolchainArgs;
use crate::progress::Meter;
use crate::{output, summary};

#[derive(clap::Args)]
#[group(id = "experiment")]
#[command(next_help_heading = "The candidate, which is as the baseline in all that is not given")]
pub struct Args {
    /// Read declarations from these sources; may be repeated
    #[arg(long, value_name = "DIR")]
    source: Vec<PathBuf>,
    /// Where the baseline's inputs are now, if they have moved; may be repeated
    #[arg(long, value_name = "INPUT")]
    input: Vec<PathBuf>,
    /// Do not build and run the programs
    #[arg(long)]
    no_measure: bool,
    /// The folder for the candidate's map [default: cache/candidate in the baseline's]
    #[arg(short = 'o', long, value_name = "DIR")]
    keep: Option<PathBuf>,
    #[command(flatten)]
    toolchain: ToolchainArgs,
}

/// The run that made a candidate, which can still make witnesses.
pub struct Run {
    pub plan: Plan,
    pub cache: Cache,
    pub folder: MapFolder,
}

pub fn make(
    args: &Args,
    baseline: &Saved,
    settings: &Settings,
    only: &[String],
) -> anyhow::Result<(Saved, Run)> {
    let progress = Meter::new();
    let experiment = args.experiment(baseline, settings)?;
    // A folder that has moved may find other files where its inputs were.
    let inputs: Vec<_> = experiment.inputs.inputs.iter().map(|path| path.display().to_string()).collect();
    let with_inputs = |error: anyhow::Error| match args.input.is_empty() && !inputs.is_empty() {
        true => anyhow!("{error:#}\nthe inputs were read from {}; --input names others", inputs.join(", ")),
        false => error,
    };
    let plan = experiment.plan(&progress);
    let mut plan =
        plan.map_err(|error| if error.is::<passmap_measure::Error>() { with_inputs(error) } else { error })?;
    plan.experiment.focus = focus(only, &plan, &baseline.map, settings)?;
    if args.source.is_empty() {
        plan.experiment.sources.retain(|source| still_fits(source, &plan.opt));
    }
    same_corpus(&baseline.map, &corpus_of(&plan)).map_err(|error| with_inputs(error.into()))?;
    let folder = args.claim(&baseline.folder)?;
    // The baseline's cache holds all that the change does not touch.
    let cache = Cache::at(baseline.folder.join("cache"));
    let extraction = plan.extract(&progress)?;
    let evidence = plan.run(&cache, &progress, |_| Ok(()))?;
    progress.finish();
    let map = summary::save(&folder, &evidence, extraction.as_ref())?;
    Ok((Saved { map, folder: folder.path().to_owned() }, Run { plan, cache, folder }))
}

impl Args {
    fn experiment(&self, baseline: &Saved, settings: &Settings) -> anyhow::Result<Experiment> {
        let location = Location::of(&baseline.folder);
        let (trace, baseline) = (!baseline.map.traces.modules.is_empty(), &baseline.map.provenance);
        let record = baseline.toolchain.as_ref().filter(|_| baseline.stages.interact).context(
            "the baseline holds declarations alone; run `passmap extract` again into another folder, and \
             give that as the second map",
        )?;
        let mut toolchain = self.toolchain.clone();
        toolchain.llvm.get_or_insert_with(|| paths::same_llvm(record, &location));
        let plugins = baseline.plugins.iter().map(|plugin| &plugin.path);
        toolchain.plugin = paths::required(&toolchain.plugin, plugins, &location, "plugin")?;
        if toolchain.opt_flag.is_empty() {
            toolchain.opt_flag.clone_from(&baseline.opt_flags);
        }
        toolchain.opt_flag.retain(|flag| !flag.is_empty());
        let inputs = paths::required(&self.input, &baseline.inputs, &location, "input")?;
        let counter = baseline.counter.as_deref().and_then(CounterKind::of_method).map(|kind| match kind {
            CounterKind::Cachegrind => Counter::Cachegrind,
            CounterKind::Perf => Counter::Perf,
        });
        let no_measure = self.no_measure || !baseline.stages.measure;
        let passes = baseline.passes.as_deref().map(|list| surviving(list, &toolchain.opt()?, settings));
        Ok(Experiment {
            trace,
            inputs: InputArgs { inputs, strip_optnone: baseline.strip_optnone },
            sources: paths::given_or_saved(&self.source, &baseline.sources, &location),
            passes: passes.transpose()?,
            base: baseline.base.clone(),
            toolchain,
            measure: MeasureArgs { counter, no_measure, ..MeasureArgs::default() },
            focus: Vec::new(),
            shard: baseline.shard.as_deref().and_then(|shard| shard.parse().ok()),
        })
    }

    fn claim(&self, baseline: &Path) -> anyhow::Result<MapFolder> {
        let path = self.keep.clone().unwrap_or_else(|| baseline.join("cache/candidate"));
        ensure!(
            path.canonicalize().ok() != baseline.canonicalize().ok(),
            "-o names the baseline's own folder; --accept is the way to replace it"
        );
        Ok(MapFolder::claim(&path)?)
    }
}

/// The baseline's `--passes` under their new names, and without those that are gone: a finding, not an error.
fn surviving(list: &str, opt: &Opt, settings: &Settings) -> anyhow::Result<String> {
    let letters = |name: &str| name.replace(['-', '_'], "");
    let is_known =
        |text: &str| !matches!(opt.passes(Some(text)), Err(passmap_llvm::Error::UnknownPass { .. }));
    let mut kept = Vec::new();
    let pipeline = Pipeline::parse(list)?;
    let leaves = pipeline.leaves();
    if leaves.iter().all(|leaf| is_known(&leaf.pass.head())) {
        return Ok(list.to_owned());
    }
    for leaf in leaves {
        let (name, head) = (&leaf.pass.name, leaf.pass.head());
        let respelt =
            opt.catalog().entries().iter().map(|entry| &entry.name).find(|new| letters(new) == letters(name));
        let names = [Some(name), settings.renamed.get(name), respelt].into_iter().flatten();
        let text = names.map(|new| head.replacen(name.as_str(), new, 1)).find(|text| is_known(text));
        kept.extend(text.map(|text| match leaf.adaptors.last() {
            Some(adaptor) => format!("{}({text})", adaptor.head()),
            None => text,
        }));
    }
    // With no pass left, the error for the first one says the most.
    Ok(if kept.is_empty() { list.to_owned() } else { kept.join(",") })
}

/// The candidate's names of the passes that `--only` names.
fn focus(only: &[String], plan: &Plan, baseline: &Map, settings: &Settings) -> anyhow::Result<Vec<String>> {
    let studied = baseline.passes.iter().filter(|pass| pass.pipeline.is_some());
    let known: BTreeSet<&str> = studied
        .map(|pass| &pass.name)
        .chain(plan.passes.iter().map(|pass| &pass.name))
        .map(String::as_str)
        .collect();
    if let Some(name) = only.iter().find(|name| !known.contains(name.as_str())) {
        let cure = passmap_llvm::suggest(name, known.iter().copied())
            .map_or("make a baseline that has it in --passes".to_owned(), |nearest| {
                format!("did you mean `{nearest}`?")
            });
        bail!("--only names `{name}`, which the baseline did not run; {cure}");
    }
    Ok(only.iter().chain(only.iter().filter_map(|name| settings.renamed.get(name))).cloned().collect())
}

/// Sources of another LLVM version would lend the candidate declarations that it does not have.
fn still_fits(source: &Path, opt: &Opt) -> bool {
    let problem = match passmap_extractor::llvm_version(source) {
        _ if !source.exists() => "is gone".to_owned(),
        Some(major) if major != opt.toolchain().major() => format!("is of LLVM {major}"),
        _ => return true,
    };
    output::warning(format_args!(
        "the baseline's source {} {problem}, and is left out; give --source",
        source.display()
    ));
    false
}

fn corpus_of(plan: &Plan) -> Map {
    let program = |it: &passmap_measure::Program| Program {
        name: it.name.clone(),
        digest: it.digest.to_string(),
        ..Program::default()
    };
    Map { programs: plan.programs.iter().map(program).collect(), ..Map::default() }
}
