//! Studies many programs. Only the sums stay in memory, however many modules there are.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use passmap_programs::{Compiled, Module, Program};
use passmap_support::{Digest, Progress};
use rayon::prelude::*;

use super::experiment::{Experiment, base_of};
use super::failure::{Cause, Failure, FailureKind};
use super::loop_form::in_loop_form;
use super::module::{self, Findings};
use super::replay::Claim;
use super::study::{EdgePrograms, ModuleStudy, ProgramStudy, Study};
use super::tally::{Edge, Example};
use super::witness::{self, PairWitness, file_name, whole_text};
use super::world::settle;

impl Experiment<'_> {
    /// Runs every pair on every module, and finds a witness for every edge.
    pub fn run(&self, programs: &[Program], progress: &dyn Progress) -> Study {
        self.run_counting_programs(programs, progress).0
    }

    pub fn run_counting_programs(
        &self,
        programs: &[Program],
        progress: &dyn Progress,
    ) -> (Study, EdgePrograms) {
        let passes = &in_loop_form(self.opt, self.cache, self.passes);
        let (study, counts) = Experiment { passes, ..*self }.run_prepared(programs, progress);
        (Study { passes: self.passes.to_vec(), ..study }, counts)
    }

    fn run_prepared(&self, programs: &[Program], progress: &dyn Progress) -> (Study, EdgePrograms) {
        let mut study = Study::default();
        let mut modules = Vec::new();
        for program in programs {
            let entry = ProgramStudy { digest: program.digest.to_string(), modules: BTreeMap::new() };
            study.programs.insert(program.name.clone(), entry);
            let weight =
                |module| self.front.compile(module).map_or(0, |compiled| compiled.bitcode.len() as u64);
            modules.extend(program.own_modules().map(|module| (weight(module), program, module)));
        }
        // The largest go first, so that no core is left with one of them at the end.
        modules.sort_by_key(|(weight, ..)| std::cmp::Reverse(*weight));
        progress.stage("running pairs of passes", modules.iter().map(|(weight, ..)| weight).sum());
        let shared = Mutex::new((study, BTreeMap::<Edge, BTreeSet<&str>>::new()));
        modules.into_iter().par_bridge().for_each(|(weight, program, module)| {
            let told = AtomicU64::new(0);
            let advance = |fraction: f64| {
                let units = (fraction * weight as f64) as u64;
                told.fetch_add(units, Ordering::Relaxed);
                progress.advance(units);
            };
            let part = self.study_module(program, module, &advance);
            let (study, shown_in) = &mut *shared.lock().unwrap_or_else(PoisonError::into_inner);
            for (&edge, _) in part.edges.iter().filter(|(_, tally)| tally.functions > 0) {
                shown_in.entry(edge).or_default().insert(&program.name);
            }
            study.add(part);
            progress.advance(weight.saturating_sub(told.into_inner()));
        });
        let (mut study, shown_in) = shared.into_inner().unwrap_or_else(PoisonError::into_inner);
        self.find_witnesses(&mut study, programs, progress);
        (study, shown_in.into_iter().map(|(edge, programs)| (edge, programs.len() as u64)).collect())
    }

    fn study_module(&self, program: &Program, module: &Module, advance: &(dyn Fn(f64) + Sync)) -> Study {
        let mut study = Study::default();
        let failure = |kind, message, commands| Failure {
            program: program.name.clone(),
            pass: None,
            after: None,
            kind,
            message,
            commands,
        };
        let run = |compiled: Compiled| {
            let base = base_of(self.opt, self.cache, &compiled.bitcode, self.base);
            base.and_then(|base| Ok((module::study(self, &base, &module.repeats, advance)?, base))).map_err(
                |fault| {
                    let commands = vec![
                        compiled.shell_text("in.bc"),
                        self.opt.shell_text(self.base, "in.bc", "base.ll"),
                    ];
                    let Cause { kind, message, .. } = fault.into();
                    failure(kind, format!("{}: the base pipeline failed: {message}", module.name), commands)
                },
            )
        };
        let compiled = self
            .front
            .compile(module)
            .map_err(|bad| failure(FailureKind::BadInput, bad.message, bad.commands));
        let entry = match compiled.and_then(run) {
            Ok((Findings { functions, size, effects, tallies, failures }, base)) => {
                for (edge, mut tally) in tallies {
                    for example in &mut tally.examples {
                        (example.program, example.module) = (program.name.clone(), module.name.clone());
                    }
                    study.edges.insert(edge, tally);
                }
                self.record_failures(&mut study, (program, module), &base, failures);
                Some(ModuleStudy { functions, size, effects })
            }
            Err(failure) => {
                study.failures.insert(failure);
                None
            }
        };
        let modules = BTreeMap::from([(module.name.clone(), entry)]);
        study
            .programs
            .insert(program.name.clone(), ProgramStudy { digest: program.digest.to_string(), modules });
        study
    }

    fn record_failures(
        &self,
        study: &mut Study,
        (program, module): (&Program, &Module),
        base: &Arc<[u8]>,
        failures: Vec<(usize, Option<usize>, Cause)>,
    ) {
        let mut inputs: BTreeMap<bool, String> = BTreeMap::new();
        for (pass, after, cause) in failures {
            let passes = || after.into_iter().chain([pass]).map(|index| &self.passes[index]);
            let has_loop_pass = passes().any(|pass| pass.adaptor().is_some());
            let input = inputs.entry(has_loop_pass).or_insert_with(|| {
                let text = whole_text(self.opt, &self.start(base, has_loop_pass)).unwrap_or_default();
                let file = file_name(&module.name, &text);
                study.files.insert(file.clone(), text);
                file
            });
            let pipeline = passes().map(|pass| pass.pipeline.as_str()).collect::<Vec<_>>().join(",");
            let run = |output| self.opt.shell_text(&pipeline, input, output);
            let Cause { kind, message, .. } = cause;
            let commands = match kind {
                FailureKind::Nondeterministic => {
                    vec![run("one.ll"), run("two.ll"), "passmap diff one.ll two.ll".to_owned()]
                }
                _ => vec![run("out.ll")],
            };
            study.failures.insert(Failure {
                program: program.name.clone(),
                pass: Some(pass),
                after,
                kind,
                message,
                commands,
            });
        }
    }

    /// Each round tries the next larger example of the edges that still lack a witness.
    fn find_witnesses(&self, study: &mut Study, programs: &[Program], progress: &dyn Progress) {
        let modules: BTreeMap<(&str, &str), &Module> = programs
            .iter()
            .flat_map(|p| p.modules.iter().map(|m| ((p.name.as_str(), m.name.as_str()), m)))
            .collect();
        let total = study.edges.values().filter(|tally| !tally.examples.is_empty()).count();
        progress.stage("finding witnesses", total as u64);
        for round in 0.. {
            let mut groups: BTreeMap<_, (Vec<Edge>, Vec<_>)> = BTreeMap::new();
            for (&edge, tally) in study.edges.iter().filter(|(edge, _)| !study.witnesses.contains_key(edge)) {
                let Some(example) = tally.examples.get(round) else { continue };
                let claim = Claim::of(edge, self.passes, &example.function);
                let group =
                    groups.entry((example.program.as_str(), example.module.as_str(), claim.has_loop_pass()));
                let (edges, claims) = group.or_default();
                edges.push(edge);
                claims.push((claim, example));
            }
            if groups.is_empty() {
                break;
            }
            let search = |((program, module, has_loop_pass), (edges, claims)): (_, (Vec<Edge>, Vec<_>))| {
                let found = self.witnesses_in(modules.get(&(program, module))?, has_loop_pass, &claims)?;
                progress.advance(found.witnesses.iter().flatten().count() as u64);
                let with_commands =
                    |((edge, (claim, _)), witness): ((Edge, &(Claim, _)), Option<PairWitness>)| {
                        witness.map(|witness| {
                            let claim = Claim { is_fresh: witness.is_fresh, ..claim.clone() };
                            (
                                edge,
                                PairWitness { commands: claim.commands(self.opt, &witness.file), ..witness },
                            )
                        })
                    };
                let witnesses = edges.into_iter().zip(&claims).zip(found.witnesses).filter_map(with_commands);
                Some((witnesses.collect::<Vec<_>>(), found.files))
            };
            for (witnesses, files) in groups.into_par_iter().filter_map(search).collect::<Vec<_>>() {
                study.witnesses.extend(witnesses);
                study.files.extend(files);
            }
        }
    }

    fn witnesses_in(
        &self,
        module: &Module,
        has_loop_pass: bool,
        claims: &[(Claim, &Example)],
    ) -> Option<witness::Found> {
        let base =
            base_of(self.opt, self.cache, &self.front.compile(module).ok()?.bitcode, self.base).ok()?;
        let add_claim = |key: Digest, (claim, example): &(Claim, &Example)| {
            let identities = [&claim.first, &claim.second].map(|pass| self.opt.identity_for(&pass.pipeline));
            key.with(identities[0]).with(identities[1]).and(format!("{claim:?} {example:?}"))
        };
        let key = claims.iter().fold(Digest::of_passmap().and("witnesses").and(&base), add_claim);
        let find = || Ok::<_, ()>(witness::find(self.opt, &self.start(&base, has_loop_pass), claims));
        self.cache.get_or(key, find).ok()
    }

    /// The module that a pair starts from.
    fn start(&self, base: &Arc<[u8]>, has_loop_pass: bool) -> Arc<[u8]> {
        let settled = if has_loop_pass { settle(self.opt, base).ok().flatten() } else { None };
        settled.unwrap_or_else(|| Arc::clone(base))
    }
}
