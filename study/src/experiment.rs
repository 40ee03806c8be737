//! Runs the stages of a map in order. `map`, `pair` and `check` share it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use passmap_extractor::Extraction;
use passmap_interact::assemble::{AuditedEvidence, Evidence, ModuleEvidence};
use passmap_interact::pairs::{self, EdgePrograms, base_of};
use passmap_interact::steps::{self, Subject};
use passmap_interact::{Shard, audit, mark_repeats, trace};
use passmap_llvm::observe::StandardPipeline;
use passmap_llvm::{Opt, Pass};
use passmap_map::model::{FileRecord, Provenance, ToolchainRecord};
use passmap_programs::{FrontEnd, Goal, Module, Program};
use passmap_support::{Cache, Digest, Progress, fallback};
use rayon::prelude::*;

use crate::error::{Error, refuse};
use crate::inputs::{Inputs, Measuring, warn_of_link_time};
use crate::save;
use crate::toolchain::ToolchainChoice;

/// The pipeline that runs before the passes under study, unless the user gives another.
pub const DEFAULT_BASE: &str = "function(sroa,loop-simplify,lcssa)";

/// What the user asked for.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Experiment {
    pub inputs: Inputs,
    pub sources: Vec<PathBuf>,
    /// `None` for those of the pipelines, or of `default<O3>` if there are none.
    pub passes: Option<String>,
    /// Those whose steps are studied, as `--pipeline` takes them.
    pub pipelines: Vec<String>,
    /// Whether `O3` in a list of passes stands only for the first parameters of each, as it did in older maps.
    pub ignores_variants: bool,
    /// Whether a function counts in each module that repeats it, as it did in older maps.
    pub ignores_repeats: bool,
    pub base: String,
    pub toolchain: ToolchainChoice,
    pub measuring: Measuring,
    /// If there are any, only passes of these names are watched and measured, and only their pairs run.
    pub focus: Vec<String>,
    /// Whether to trace -O3, for the report's pipeline page and for blame.
    pub trace: bool,
    pub shard: Option<Shard>,
}

/// An experiment whose toolchain, passes and inputs were found.
pub struct Plan {
    pub(crate) experiment: Experiment,
    pub(crate) opt: Opt,
    pub(crate) passes: Vec<Pass>,
    pub(crate) subjects: Vec<Subject>,
    /// Nested; empty for none.
    base: String,
    /// Those of all shards.
    pub(crate) all_programs: Vec<Program>,
    /// Those of this shard, once their repeated functions are known.
    own_programs: OnceLock<Vec<Program>>,
    pub(crate) identity: BTreeMap<String, String>,
}

impl Experiment {
    /// Checks all that can be checked quickly, and writes nothing.
    pub fn plan(self, progress: &dyn Progress) -> Result<Plan, Error> {
        let version = self.sources.iter().find_map(|source| passmap_extractor::llvm_version(source));
        let opt = self.toolchain.for_inputs(&self.inputs)?.opt_preferring(version)?;
        tracing::info!(version = opt.toolchain().version(), opt = %opt.toolchain().opt().display(), "found LLVM");
        let passes = self.listed_passes(&opt)?;
        let opt = opt.naming(&passes);
        let subjects = self.subjects(&opt)?;
        let base = opt.nest(&self.base)?.to_string();
        let programs = self.inputs.programs(progress)?;
        let inputs = programs
            .iter()
            .fold(Digest::default(), |sum, program| sum.and(&program.name).with(program.digest));
        let identity = [
            ("the version of passmap", env!("CARGO_PKG_VERSION").to_owned()),
            ("how passmap counts instructions", self.measuring.method().to_owned()),
            (AuditedEvidence::REPEATS, (!self.ignores_repeats).to_string()),
            (AuditedEvidence::ONLY, self.inputs.selection.only.join("\n")),
            (AuditedEvidence::SKIP, self.inputs.selection.skip.join("\n")),
            ("the build of LLVM", opt.build().to_string()),
            ("the plugins", opt.plugin_digests().iter().map(Digest::to_string).collect()),
            (AuditedEvidence::PROBED, opt.probe().is_ok().to_string()),
            (AuditedEvidence::VARIANTS, (!self.ignores_variants).to_string()),
            ("the flags of opt", opt.settings().flags.join(" ")),
            ("the passes", passes.iter().map(|pass| pass.pipeline.as_str()).collect::<Vec<_>>().join(",")),
            (
                "the pipelines",
                subjects.iter().map(|it| format!("{}={} ", it.name(), it.steps().written())).collect(),
            ),
            ("the base", base.clone()),
            ("the inputs", inputs.to_string()),
            ("--strip-optnone", self.inputs.strip_optnone.to_string()),
            ("--no-trace", (!self.trace).to_string()),
            ("--no-measure", self.measuring.is_off().to_string()),
        ];
        let identity = identity.into_iter().map(|(what, value)| (what.to_owned(), value)).collect();
        Ok(Plan {
            experiment: self,
            opt,
            passes,
            subjects,
            base,
            all_programs: programs,
            own_programs: OnceLock::new(),
            identity,
        })
    }

    fn subjects(&self, opt: &Opt) -> Result<Vec<Subject>, Error> {
        let mut subjects: Vec<Subject> = Vec::new();
        for given in self.pipelines.iter().filter(|given| !is_none(given)) {
            let subject = Subject::new(opt, given)?;
            match subjects.iter().find(|known| known.name() == subject.name()) {
                Some(known) if known.steps().written() == subject.steps().written() => {}
                Some(known) => {
                    refuse!("two pipelines are named `{}`; give each --pipeline its own name", known.name())
                }
                None => subjects.push(subject),
            }
        }
        Ok(subjects)
    }

    fn listed_passes(&self, opt: &Opt) -> Result<Vec<Pass>, Error> {
        let list = match &self.passes {
            Some(list) if is_none(list) => return Ok(Vec::new()),
            list if self.ignores_variants => return Ok(opt.passes(list.as_deref())?),
            Some(list) => list.clone(),
            None if self.pipelines.iter().all(|given| is_none(given)) => "default<O3>".to_owned(),
            None => Vec::from_iter(self.subjects(opt)?.iter().map(|it| it.steps().written())).join(","),
        };
        Ok(opt.pass_variants(&list)?)
    }
}

impl Plan {
    pub(crate) fn share_of(&self, programs: &[Program]) -> Vec<Program> {
        self.experiment.shard.map_or_else(|| programs.to_vec(), |shard| shard.select(programs))
    }

    /// Those of this shard. None until [`Self::study_pairs`] has begun.
    pub(crate) fn programs(&self) -> &[Program] {
        self.own_programs.get().map_or(&[], Vec::as_slice)
    }

    /// What the sources declare, if any were given.
    pub(crate) fn extract(&self, progress: &dyn Progress) -> Result<Option<Extraction>, Error> {
        if self.experiment.sources.is_empty() {
            return Ok(None);
        }
        progress.stage("reading the sources of passes", 1);
        save::read_declarations(&self.experiment.sources, &Default::default(), progress).map(Some)
    }

    /// Runs every stage. `before_measuring` is shown the results of the others, if measuring follows.
    pub(crate) fn run(
        &self,
        cache: &Cache,
        progress: &dyn Progress,
        before_measuring: impl FnOnce(&AuditedEvidence) -> Result<(), Error>,
    ) -> Result<AuditedEvidence, Error> {
        let front = self.front_end(cache);
        let meter = self.experiment.measuring.meter(&front, progress)?;
        let (mut evidence, edge_programs) = self.study_pairs(&front, progress)?;
        self.observe(&mut evidence, &front, progress);
        progress.stage("auditing preserved analyses", 1);
        let mut audited = self.find_audit_witnesses(evidence, &front);
        audited.edge_programs = Some(edge_programs);
        let subjects = self.subjects_in_focus();
        let steps = steps::Experiment::new(&front, &self.base, &subjects);
        if !subjects.is_empty() {
            audited.steps = steps.run(self.programs(), progress);
        }
        if let Some(meter) = meter {
            before_measuring(&audited)?;
            audited.evidence.provenance.counter = Some(meter.choice().method().to_owned());
            warn_of_link_time(self.programs(), subjects.iter().any(Subject::is_of_link_time));
            audited.evidence.worth =
                passmap_measure::worth(&meter, self.programs(), &self.base, &self.in_focus(), progress)?;
            steps.measure(&mut audited.steps, &meter, self.programs(), progress);
            meter.warn_of_silent_programs(progress);
            progress.note(&meter.spent().to_string());
        }
        audited.fallbacks = fallback::taken();
        Ok(audited)
    }

    pub(crate) fn front_end(&self, cache: &Cache) -> FrontEnd {
        self.experiment.inputs.front_end(&self.opt, Goal::Speed, cache)
    }

    pub(crate) fn study_pairs(
        &self,
        front: &FrontEnd,
        progress: &dyn Progress,
    ) -> Result<(Evidence, EdgePrograms), Error> {
        self.own_programs.get_or_init(|| {
            let mut programs = self.all_programs.clone();
            if !self.experiment.ignores_repeats {
                mark_repeats(front, &mut programs, progress);
            }
            self.share_of(&programs)
        });
        // Bad modules become failures in the study. If all of one shard's are bad, others may yet be good.
        if let (Err(error), None) = (front.compile_all(self.programs(), progress), self.experiment.shard) {
            return Err(error.into());
        }
        let Self { opt, passes, base, .. } = self;
        // Asked now, so that a slow path is recorded even where the cache has every answer.
        let is_resident = opt.is_resident();
        tracing::info!(
            is_resident,
            passes = passes.len(),
            programs = self.programs().len(),
            "studying pairs"
        );
        let pairs = pairs::Experiment {
            opt,
            cache: front.cache(),
            front,
            base,
            passes,
            focus: &self.experiment.focus,
        };
        let (study, edge_programs) = pairs.run_counting_programs(self.programs(), progress);
        let (identity, provenance) = (self.identity.clone(), self.provenance());
        Ok((Evidence { identity, provenance, study, ..Evidence::default() }, edge_programs))
    }

    fn observe(&self, evidence: &mut Evidence, front: &FrontEnd, progress: &dyn Progress) {
        let (opt, cache, passes) = (&self.opt, front.cache(), self.in_focus());
        let total = self.programs().iter().map(|program| program.own_modules().count() as u64).sum();
        let name =
            if self.experiment.trace { "watching analyses and tracing -O3" } else { "watching analyses" };
        progress.stage(name, total);
        let watch = |module: &Module| {
            let untouched = front.compile(module).ok()?.bitcode;
            let base = base_of(opt, cache, &untouched, &self.base).ok()?;
            Some(ModuleEvidence {
                name: module.name.clone(),
                observation: match passes.is_empty() {
                    true => Default::default(),
                    false => audit::observe(opt, &passes, &untouched, &base, cache),
                },
                outline: self.experiment.trace.then(|| trace::outline(opt, &untouched, cache)),
            })
        };
        let watch_all = |program: &Program| {
            let modules = Vec::from_iter(program.own_modules())
                .into_par_iter()
                .map(watch)
                .inspect(|_| progress.advance(1));
            (program.name.clone(), modules.flatten().collect())
        };
        let all = || self.programs().par_iter().with_max_len(1).map(watch_all).collect();
        let (mut survey, modules) = rayon::join(|| audit::survey(opt, cache), all);
        for subject in &self.subjects {
            if survey.pipelines.iter().all(|known| known.name != subject.name()) {
                survey.pipelines.push(StandardPipeline::new(subject.name(), subject.steps().spelt_out()));
            }
        }
        (evidence.survey, evidence.modules) = (Some(survey), modules);
    }

    fn find_audit_witnesses(&self, evidence: Evidence, front: &FrontEnd) -> AuditedEvidence {
        let (opt, cache) = (&self.opt, front.cache());
        let mut watched = Vec::new();
        for program in self.programs() {
            for seen in evidence.modules.get(&program.name).into_iter().flatten() {
                let base = move || {
                    let module = program.modules.iter().find(|module| module.name == seen.name)?;
                    base_of(opt, cache, &front.compile(module).ok()?.bitcode, &self.base).ok()
                };
                watched.push((program.name.as_str(), &seen.observation, base));
            }
        }
        watched.sort_by_key(|&(program, ..)| program);
        let bases = Vec::from_iter(watched.iter().map(|(program, _, base)| (*program, base)));
        let mut witnesses = audit::stale_witnesses(opt, &self.in_focus(), &bases, cache);
        witnesses.extend(audit::witnesses(opt, &self.in_focus(), &watched, cache));
        with_fallbacks(evidence, witnesses)
    }

    fn in_focus(&self) -> Vec<Pass> {
        let focus = &self.experiment.focus;
        self.passes.iter().filter(|pass| focus.is_empty() || focus.contains(&pass.name)).cloned().collect()
    }

    fn subjects_in_focus(&self) -> Vec<Subject> {
        let passes = self.in_focus();
        let runs_one = |subject: &&Subject| {
            let leaves = subject.steps().spelt_out().leaves();
            leaves.iter().any(|leaf| passes.iter().any(|pass| pass.bare_name() == leaf.pass.name))
        };
        self.subjects.iter().filter(|it| self.experiment.focus.is_empty() || runs_one(it)).cloned().collect()
    }

    fn provenance(&self) -> Provenance {
        let Self { experiment, opt, .. } = self;
        let plugin = |(path, digest): (&PathBuf, &Digest)| FileRecord {
            path: absolute(path),
            digest: digest.to_string(),
        };
        Provenance {
            passmap_version: env!("CARGO_PKG_VERSION").to_owned(),
            toolchain: Some(ToolchainRecord {
                version: opt.toolchain().version().to_owned(),
                opt: absolute(opt.toolchain().opt()),
                build: opt.build().to_string(),
            }),
            plugins: opt.settings().plugins.iter().zip(opt.plugin_digests()).map(plugin).collect(),
            opt_flags: opt.settings().flags.clone(),
            base: if self.base.is_empty() { "none".to_owned() } else { self.base.clone() },
            passes: experiment.passes.clone(),
            inputs: experiment.inputs.paths.iter().map(|path| absolute(path)).collect(),
            strip_optnone: experiment.inputs.strip_optnone,
            sources: experiment.sources.iter().map(|path| absolute(path)).collect(),
            shard: experiment.shard.map(|shard| shard.to_string()),
            ..Provenance::default()
        }
    }
}

pub(crate) fn with_fallbacks(evidence: Evidence, witnesses: Vec<audit::MismatchWitness>) -> AuditedEvidence {
    let mut audited = AuditedEvidence::new(evidence, witnesses);
    audited.fallbacks = fallback::taken();
    audited
}

fn is_none(given: &str) -> bool {
    given.trim().eq_ignore_ascii_case("none")
}

fn absolute(path: &Path) -> String {
    std::path::absolute(path).as_deref().unwrap_or(path).display().to_string()
}
