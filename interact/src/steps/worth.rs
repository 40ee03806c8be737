//! Builds and counts each program without each step that it needs.

use std::collections::BTreeMap;

use passmap_llvm::Position;
use passmap_map::model::Failure;
use passmap_measure::{Bench, Cost, Meter, Problem};
use passmap_programs::Program;
use passmap_support::Progress;
use rayon::prelude::*;

use super::run::Experiment;
use super::study::Study;
use crate::problem::failure_kind;

type Build = Result<Cost, Problem>;

/// Of one program.
struct Builds {
    /// For each pipeline: the program after it, and after it without each step that the program needs.
    pipelines: Vec<(Build, BTreeMap<Position, Build>)>,
    /// The instructions that each function executed after the first pipeline.
    profile: Option<BTreeMap<String, u64>>,
}

impl Experiment<'_> {
    /// Adds ablations to what [`Self::run`] found. Programs that cannot run are passed over.
    pub fn measure(&self, study: &mut Study, meter: &Meter, programs: &[Program], progress: &dyn Progress) {
        let Some(first) = self.subjects.first() else { return };
        let needs = |program: &Program| -> Vec<Vec<Position>> {
            let needs = study.results.pipelines.iter().map(|pipeline| {
                // What its borrowed code needs is known only under another program, maybe in another shard.
                let steps = pipeline.positions().filter(|(_, step)| {
                    step.programs.get(&program.name).map_or(program.borrows(), |it| !it.has_failed)
                });
                steps.map(|(position, _)| position).collect()
            });
            needs.collect()
        };
        let units = |program: &Program| needs(program).iter().map(|steps| steps.len() as u64).sum::<u64>();
        progress.stage("measuring each step", programs.iter().map(units).sum());
        let build = |bench: &Bench, program: &Program| {
            let pipelines = self.subjects.iter().zip(needs(program)).map(|(subject, steps)| {
                let real = bench.measure_edited(subject.real());
                let without = steps.into_par_iter().with_max_len(1).inspect(|_| progress.advance(1));
                let without = without.filter(|_| real.is_ok());
                let without =
                    without.map(|step| (step, bench.measure_edited(&subject.without(&[step])))).collect();
                (real, without)
            });
            Builds { pipelines: pipelines.collect(), profile: bench.profile(first.real()) }
        };
        let of_program = |program: &Program| {
            let bench = meter.bench(program).inspect_err(|_| progress.advance(units(program)));
            let bench = bench.ok()?;
            Some(build(&bench, program)).filter(|_| bench.fault_of_program().is_none())
        };
        let measured: Vec<_> = programs.par_iter().with_max_len(1).map(of_program).collect();
        for (program, builds) in programs.iter().zip(measured).filter_map(|(it, builds)| Some((it, builds?)))
        {
            builds.profile.iter().for_each(|profile| add_profile(study, program, profile));
            for (index, (real, without)) in builds.pipelines.into_iter().enumerate() {
                self.add_builds(study, index, program, real, without);
            }
        }
    }

    fn add_builds(
        &self,
        study: &mut Study,
        index: usize,
        program: &Program,
        real: Build,
        mut without: BTreeMap<Position, Build>,
    ) {
        let (subject, pipeline) = (&self.subjects[index], &mut study.results.pipelines[index]);
        let mut fail = |context: String, problem: Problem| {
            study.failures.push(Failure {
                kind: failure_kind(problem.kind),
                program: program.name.clone(),
                pass: None,
                after: None,
                message: format!("{context}, {}", problem.message),
                commands: problem.commands,
            });
        };
        let real = match real {
            Ok(cost) => cost,
            // The passes' ablations report that of -O3.
            Err(_) if subject.name() == "O3" => return,
            Err(problem) => return fail(format!("after {}", subject.name()), problem),
        };
        for (position, step) in subject.positions().into_iter().zip(&mut pipeline.steps) {
            let build = without.remove(&position);
            if build.as_ref().is_some_and(|it| {
                it.as_ref().is_ok_and(|it| (it.count, it.text_size) != (real.count, real.text_size))
            }) {
                step.programs.entry(program.name.clone()).or_default();
            }
            match (build, step.programs.get_mut(&program.name)) {
                (Some(Err(_)), _) if step.followed.is_some_and(|it| it.is_required) => continue,
                (Some(Err(problem)), _) => {
                    fail(format!("in {} without {}", subject.name(), subject.describe(position)), problem);
                    continue;
                }
                (Some(Ok(cost)), Some(effect)) => {
                    effect.ablation = Some(real.speedup_over(&cost));
                    effect.text_ablation = Some(cost.text_size.max(1) as f64 / real.text_size.max(1) as f64);
                }
                (None, Some(_)) => continue,
                (_, None) => {}
            }
            step.measured += 1;
        }
    }
}

/// A name that several modules define gets no count, as the profile does not tell them apart.
fn add_profile(study: &mut Study, program: &Program, profile: &BTreeMap<String, u64>) {
    let mut namesakes = BTreeMap::<_, Vec<_>>::new();
    for function in study.results.functions.iter_mut().filter(|it| it.program == program.name) {
        namesakes.entry(&function.name).or_default().extend(&mut function.optimized);
    }
    for (name, mut ends) in namesakes {
        if let [only] = &mut ends[..] {
            only.instructions = Some(profile.get(name.trim_start_matches('\u{1}')).copied().unwrap_or(0));
        }
    }
}
