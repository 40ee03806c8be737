//! Repeats a baseline's experiment with what the user has now.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use passmap_graph::check::{CheckError, Settings};
use passmap_llvm::{Opt, OptSettings, Pipeline};
use passmap_map::check::same_corpus;
use passmap_map::model::{Map, Program};
use passmap_map::{Location, MapFolder};
use passmap_measure::CounterChoice;
use passmap_programs::Selection;
use passmap_support::{Cache, Progress};

use super::paths::Finder;
use super::saved::Saved;
use crate::error::{Error, refuse};
use crate::experiment::{Experiment, Plan};
use crate::inputs::{Inputs, Measuring};
use crate::save;
use crate::toolchain::ToolchainChoice;

/// How the candidate differs from the baseline. All that is empty here is as the baseline had it.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Rerun {
    pub sources: Vec<PathBuf>,
    pub inputs: Vec<PathBuf>,
    pub no_measure: bool,
    /// The folder for the candidate's map; `None` for `cache/candidate` in the baseline's.
    pub output: Option<PathBuf>,
    pub toolchain: ToolchainChoice,
}

/// The run that made a candidate, which can still make witnesses.
pub struct Run {
    pub plan: Plan,
    pub cache: Cache,
    pub folder: MapFolder,
}

impl Rerun {
    pub(super) fn run(
        &self,
        baseline: &Saved,
        settings: &Settings,
        only: &[String],
        progress: &dyn Progress,
    ) -> Result<(Saved, Run), Error> {
        let experiment = self.experiment(baseline, settings, progress)?;
        // A folder that has moved may find other files where its inputs were.
        let inputs: Vec<_> = experiment.inputs.paths.iter().map(|path| path.display().to_string()).collect();
        let with_inputs = |error: Error| match error {
            Error::Programs(_) | Error::Check(_) if self.inputs.is_empty() && !inputs.is_empty() => {
                let inputs = inputs.join(", ");
                Error::Refused(format!("{error}\nthe inputs were read from {inputs}; --input names others"))
            }
            _ => error,
        };
        let mut plan = experiment.plan(progress).map_err(with_inputs)?;
        plan.experiment.focus = focus(only, &plan, &baseline.map, settings)?;
        if self.sources.is_empty() {
            plan.experiment.sources.retain(|source| still_fits(source, &plan.opt, progress));
        }
        same_corpus(&baseline.map, &corpus_of(&plan))
            .map_err(|it| with_inputs(CheckError::from(it).into()))?;
        let folder = self.claim(&baseline.folder)?;
        // The baseline's cache holds all that the change does not touch.
        let cache = Cache::at(baseline.folder.join("cache"));
        let extraction = plan.extract(progress)?;
        let evidence = plan.run(&cache, progress, |_| Ok(()))?;
        progress.finish();
        let map = save::map(&folder, &evidence, extraction.as_ref())?;
        Ok((Saved { map, folder: folder.path().to_owned() }, Run { plan, cache, folder }))
    }

    fn experiment(
        &self,
        baseline: &Saved,
        settings: &Settings,
        progress: &dyn Progress,
    ) -> Result<Experiment, Error> {
        let finder = Finder { location: Location::of(&baseline.folder), progress };
        let studied = baseline.map.steps.pipelines.iter();
        let pipelines = studied.map(|it| it.given.clone()).collect();
        let ignores_variants = !baseline.map.studies_variants;
        let ignores_repeats = !baseline.map.counts_repeats_once;
        let selection = Selection::new(baseline.map.only.clone(), baseline.map.skip.clone());
        let (trace, baseline) = (!baseline.map.traces.modules.is_empty(), &baseline.map.provenance);
        let Some(record) = baseline.toolchain.as_ref().filter(|_| baseline.stages.interact) else {
            refuse!(
                "the baseline holds declarations alone; run `passmap extract` again into another folder, and \
                 give that as the second map"
            );
        };
        let mut toolchain = self.toolchain.clone();
        toolchain.llvm.get_or_insert_with(|| finder.same_llvm(record));
        let OptSettings { plugins, flags, .. } = &mut toolchain.settings;
        *plugins = finder.required(plugins, baseline.plugins.iter().map(|plugin| &plugin.path), "plugin")?;
        if flags.is_empty() {
            flags.clone_from(&baseline.opt_flags);
        }
        flags.retain(|flag| !flag.is_empty());
        let inputs = finder.required(&self.inputs, &baseline.inputs, "input")?;
        let counter = baseline.counter.as_deref().and_then(CounterChoice::of_method);
        let measuring = match baseline.stages.measure && !self.no_measure {
            true => Measuring::On { counter, wall_time: false },
            false => Measuring::Off,
        };
        let passes = baseline.passes.as_deref().map(|list| surviving(list, &toolchain.opt()?, settings));
        Ok(Experiment {
            trace,
            pipelines,
            ignores_variants,
            ignores_repeats,
            inputs: Inputs { selection, ..Inputs::new(inputs, baseline.strip_optnone) },
            sources: finder.given_or_saved(&self.sources, &baseline.sources),
            passes: passes.transpose()?,
            base: baseline.base.clone(),
            toolchain,
            measuring,
            focus: Vec::new(),
            shard: baseline.shard.as_deref().and_then(|shard| shard.parse().ok()),
        })
    }

    fn claim(&self, baseline: &Path) -> Result<MapFolder, Error> {
        let path = self.output.clone().unwrap_or_else(|| baseline.join("cache/candidate"));
        if path.canonicalize().ok() == baseline.canonicalize().ok() {
            refuse!("-o names the baseline's own folder; --accept is the way to replace it");
        }
        Ok(MapFolder::claim(&path)?)
    }
}

/// The baseline's `--passes` under their new names, and without those that are gone: a finding, not an error.
fn surviving(list: &str, opt: &Opt, settings: &Settings) -> Result<String, Error> {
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
fn focus(only: &[String], plan: &Plan, baseline: &Map, settings: &Settings) -> Result<Vec<String>, Error> {
    let studied = baseline.passes.iter().filter(|pass| pass.pipeline.is_some());
    let known: BTreeSet<&str> = studied
        .map(|pass| &pass.name)
        .chain(plan.passes.iter().map(|pass| &pass.name))
        .map(String::as_str)
        .collect();
    if let Some(name) = only.iter().find(|name| !known.contains(name.as_str())) {
        let cure = passmap_support::suggest(name, known.iter().copied())
            .map_or("make a baseline that has it in --passes".to_owned(), |nearest| {
                format!("did you mean `{nearest}`?")
            });
        refuse!("--only names `{name}`, which the baseline did not run; {cure}");
    }
    Ok(only.iter().chain(only.iter().filter_map(|name| settings.renamed.get(name))).cloned().collect())
}

/// Sources of another LLVM version would lend the candidate declarations that it does not have.
fn still_fits(source: &Path, opt: &Opt, progress: &dyn Progress) -> bool {
    let problem = match passmap_extractor::llvm_version(source) {
        _ if !source.exists() => "is gone".to_owned(),
        Some(major) if major != opt.toolchain().major() => format!("is of LLVM {major}"),
        _ => return true,
    };
    progress.warn(&format!(
        "the baseline's source {} {problem}, and is left out; give --source",
        source.display()
    ));
    false
}

fn corpus_of(plan: &Plan) -> Map {
    let program = |it: &passmap_programs::Program| Program {
        name: it.name.clone(),
        digest: it.digest.to_string(),
        ..Program::default()
    };
    Map { programs: plan.share_of(&plan.all_programs).iter().map(program).collect(), ..Map::default() }
}
