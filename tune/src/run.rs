//! The whole job: every program on all cores, and then the questions that span them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use passmap_llvm::{Opt, Progress};
use passmap_measure::{CodeGen, FrontEnd, Meter, Program, geometric_mean};
use rayon::prelude::*;

use crate::program::{self, Found, Subject};
use crate::search::Allowance;
use crate::space::Space;
use crate::{Budget, Error, Settings, Skipped, Tuning, corpus};

#[derive(Clone, Copy)]
pub struct Tools<'a> {
    /// For the goal of the first objective, and with a real cache: that is what spares a build from
    /// being compiled or run twice.
    pub front: &'a FrontEnd,
    /// Without one, no program is run.
    pub meter: Option<&'a Meter>,
    pub progress: &'a dyn Progress,
    /// Setting this ends the search early, with the best so far.
    pub stop: &'a AtomicBool,
}

/// What the searches of all programs share.
pub(crate) struct Lab<'a> {
    pub tools: Tools<'a>,
    pub settings: &'a Settings,
    /// Nested, and empty for `none`.
    pub baseline: String,
    pub space: Space,
    /// Runs the candidates.
    pub search_opt: Opt,
    /// Verifies after every pass. A later pass can turn invalid IR into IR that is valid and wrong.
    pub strict_opt: Opt,
    pub codegen: CodeGen,
}

/// Searches for a pipeline for each program. Programs that cannot be tuned are listed, and it is an
/// error only if none can.
pub fn tune(tools: Tools, programs: &[Program], settings: &Settings) -> Result<Tuning, Error> {
    settings.check()?;
    let lab = Lab::new(tools, settings)?;
    let questions = corpus::Questions::new(&lab, programs.len())?;
    let (subjects, mut skipped) = lab.prepare(programs);
    if let Some(meter) = tools.meter {
        meter.warn_of_silent_programs(tools.progress);
    }
    tools.progress.stage("searching", subjects.len() as u64 * Allowance::TICKS);
    let search = |subject| (!lab.is_stopped()).then(|| program::tune(subject));
    let found: Vec<Option<Found>> = subjects.par_iter().with_max_len(1).map(search).collect();
    let unreached = subjects.iter().zip(&found).filter(|(_, found)| found.is_none());
    skipped.extend(unreached.map(|(subject, _)| interrupted(subject.program)));
    let found: Vec<Found> = found.into_iter().flatten().collect();
    if found.is_empty() {
        return Err(match skipped.into_iter().next().filter(|_| !lab.is_stopped()) {
            Some(Skipped { name, reason }) => Error::NothingToTune { name, reason },
            None => Error::Interrupted,
        });
    }
    let answers = questions.answer(&lab, &subjects, &found);
    let programs: Vec<_> = found.into_iter().map(|found| found.tuned).collect();
    Ok(Tuning {
        llvm: tools.front.opt().toolchain().version().to_owned(),
        objectives: settings.objectives.clone(),
        baseline_pipeline: program::runnable(&lab.baseline),
        strategy: settings.strategy,
        budget: settings.budget.to_string(),
        seed: settings.seed,
        guided: !lab.space.guide.is_empty(),
        interrupted: lab.is_stopped(),
        geomean: mean_ratio(programs.iter().map(|program| (program.best, program.baseline))),
        text_geomean: mean_ratio(
            programs.iter().filter_map(|p| p.text_size).map(|size| (size.best, size.baseline)),
        ),
        programs,
        skipped,
        portfolio: answers.portfolio,
        front: answers.front,
        rules: answers.rules,
    })
}

/// The geometric mean of scores over their baselines. A 0 has no ratio, and is left out.
pub(crate) fn mean_ratio(pairs: impl Iterator<Item = (u64, u64)>) -> Option<f64> {
    geometric_mean(
        pairs.filter(|&(_, baseline)| baseline > 0).map(|(score, base)| score.max(1) as f64 / base as f64),
    )
}

impl<'a> Lab<'a> {
    pub fn is_stopped(&self) -> bool {
        self.tools.stop.load(Ordering::Relaxed)
    }

    fn new(tools: Tools<'a>, settings: &'a Settings) -> Result<Self, Error> {
        let opt = tools.front.opt();
        let baseline = opt.nest(settings.baseline.as_deref().unwrap_or(settings.objective().baseline()))?;
        let space = Space::new(opt, settings, &baseline, tools.progress)?;
        if !settings.links.is_empty() && space.guide.is_empty() {
            tools.progress.warn("the map relates none of the passes in the search, so it guides nothing");
        }
        Ok(Self {
            tools,
            settings,
            baseline: baseline.to_string(),
            space,
            search_opt: within_budget(opt, settings.budget)?,
            strict_opt: verifying_each(opt)?,
            codegen: CodeGen::new(opt, tools.front.cache())?,
        })
    }

    fn prepare(&'a self, programs: &'a [Program]) -> (Vec<Subject<'a>>, Vec<Skipped>) {
        self.tools.progress.stage("scoring the baseline", programs.len() as u64);
        let prepare = |program| {
            let subject =
                if self.is_stopped() { Err(interrupted(program)) } else { Subject::new(self, program) };
            self.tools.progress.advance(1);
            subject
        };
        programs.par_iter().with_max_len(1).map(prepare).partition_map(|subject| match subject {
            Ok(subject) => rayon::iter::Either::Left(subject),
            Err(skipped) => rayon::iter::Either::Right(skipped),
        })
    }
}

/// Keeps a candidate that hangs from taking the whole of a budget of time.
fn within_budget(opt: &Opt, budget: Budget) -> Result<Opt, Error> {
    let Budget::Time(time) = budget else { return Ok(opt.clone()) };
    let mut settings = opt.settings().clone();
    settings.limits.time = settings.limits.time.min((time / 2).max(Duration::from_secs(5)));
    Ok(Opt::new(opt.toolchain().clone(), settings)?)
}

fn verifying_each(opt: &Opt) -> Result<Opt, Error> {
    let mut settings = opt.settings().clone();
    // LLVM 14 refuses it twice.
    settings.flags.retain(|flag| flag.trim_start_matches('-') != "verify-each");
    settings.flags.push("-verify-each".to_owned());
    Ok(Opt::new(opt.toolchain().clone(), settings)?)
}

fn interrupted(program: &Program) -> Skipped {
    Skipped { name: program.name.clone(), reason: "the search was interrupted first".to_owned() }
}
