//! The study of many programs. Only the sums stay in memory, however many modules there are.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use passmap_llvm::{Cache, Digest, Fault, FaultKind, Opt, Pass, Progress};
use passmap_measure::{Compiled, FrontEnd, Module, Program};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::loop_form::in_loop_form;
use super::module::{self, Findings};
use super::replay::Claim;
use super::tally::{Edge, Effect, Example, Tally};
use super::witness::{self, Witness, file_name, whole_text};
use super::world::{Mishap, settle};

#[derive(Clone, Copy)]
pub struct Experiment<'a> {
    pub opt: &'a Opt,
    pub cache: &'a Cache,
    pub front: &'a FrontEnd,
    /// A nested pipeline, which may be empty.
    pub base: &'a str,
    pub passes: &'a [Pass],
    /// If there are any, only pairs with a pass of one of these names are studied.
    pub focus: &'a [String],
}

/// All that was found of some passes on some programs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Study {
    pub passes: Vec<Pass>,
    pub programs: BTreeMap<String, ProgramStudy>,
    /// Also those that could have shown and never did.
    #[serde(with = "entries")]
    pub edges: BTreeMap<Edge, Tally>,
    #[serde(with = "entries")]
    pub witnesses: BTreeMap<Edge, Witness>,
    pub failures: BTreeSet<Failure>,
    /// The modules that witnesses and failures name, by paths relative to the map's folder.
    pub files: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProgramStudy {
    pub digest: String,
    /// `None` for a module that could not be read.
    pub modules: BTreeMap<String, Option<ModuleStudy>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModuleStudy {
    pub functions: u64,
    pub size: u64,
    /// For each pass; `None` where it failed.
    pub effects: Vec<Option<Effect>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Failure {
    pub program: String,
    /// The pass at fault and the one that ran before it, by their places in the list.
    pub pass: Option<usize>,
    pub after: Option<usize>,
    pub kind: FailureKind,
    pub message: String,
    pub commands: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum FailureKind {
    Crash,
    Timeout,
    OutOfMemory,
    InvalidIr,
    Nondeterministic,
    BadInput,
}

/// The bitcode of π: an untouched module after the base pipeline.
pub fn base_of(opt: &Opt, cache: &Cache, untouched: &[u8], base: &str) -> Result<Arc<[u8]>, Fault> {
    let key = opt.identity_for(base).and("base").and(untouched);
    let bitcode = match cache.get_bytes(key) {
        Some(bitcode) => bitcode,
        None => opt.bitcode(untouched, base).inspect(|bitcode| cache.put_bytes(key, bitcode))?,
    };
    Ok(bitcode.into())
}

impl Experiment<'_> {
    /// Runs every pair on every module, and finds a witness for every edge.
    pub fn run(&self, programs: &[Program], progress: &dyn Progress) -> Study {
        let passes = &in_loop_form(self.opt, self.cache, self.passes);
        let study = Experiment { passes, ..*self }.run_prepared(programs, progress);
        Study { passes: self.passes.to_vec(), ..study }
    }

    pub fn is_in_focus(&self, pass: &Pass) -> bool {
        self.focus.is_empty() || self.focus.contains(&pass.name)
    }

    fn run_prepared(&self, programs: &[Program], progress: &dyn Progress) -> Study {
        let mut study = Study::default();
        let mut modules = Vec::new();
        for program in programs {
            let entry = ProgramStudy { digest: program.digest.to_string(), modules: BTreeMap::new() };
            study.programs.insert(program.name.clone(), entry);
            let weight =
                |module| self.front.compile(module).map_or(0, |compiled| compiled.bitcode.len() as u64);
            modules.extend(program.modules.iter().map(|module| (weight(module), program, module)));
        }
        // The largest go first, so that no core is left with one of them at the end.
        modules.sort_by_key(|(weight, ..)| std::cmp::Reverse(*weight));
        progress.stage("running pairs of passes", modules.iter().map(|(weight, ..)| weight).sum());
        let shared = Mutex::new(study);
        modules.into_iter().par_bridge().for_each(|(weight, program, module)| {
            let told = AtomicU64::new(0);
            let advance = |fraction: f64| {
                let units = (fraction * weight as f64) as u64;
                told.fetch_add(units, Ordering::Relaxed);
                progress.advance(units);
            };
            let part = self.study_module(program, module, &advance);
            shared.lock().unwrap_or_else(PoisonError::into_inner).add(part);
            progress.advance(weight.saturating_sub(told.into_inner()));
        });
        let mut study = shared.into_inner().unwrap_or_else(PoisonError::into_inner);
        self.find_witnesses(&mut study, programs, progress);
        study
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
            base.and_then(|base| Ok((module::study(self, &base, advance)?, base))).map_err(|fault| {
                let commands =
                    vec![compiled.shell_text("in.bc"), self.opt.shell_text(self.base, "in.bc", "base.ll")];
                failure(
                    kind_of(&fault),
                    format!("{}: the base pipeline failed: {fault}", module.name),
                    commands,
                )
            })
        };
        let compiled = self
            .front
            .compile(module)
            .map_err(|bad| failure(FailureKind::BadInput, bad.message, bad.commands));
        let entry = match compiled.and_then(run) {
            Ok((Findings { functions, size, effects, tallies, mishaps }, base)) => {
                for (edge, mut tally) in tallies {
                    for example in &mut tally.examples {
                        (example.program, example.module) = (program.name.clone(), module.name.clone());
                    }
                    study.edges.insert(edge, tally);
                }
                self.record_mishaps(&mut study, (program, module), &base, mishaps);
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

    fn record_mishaps(
        &self,
        study: &mut Study,
        (program, module): (&Program, &Module),
        base: &Arc<[u8]>,
        mishaps: Vec<(usize, Option<usize>, Mishap)>,
    ) {
        let mut inputs: BTreeMap<bool, String> = BTreeMap::new();
        for (pass, after, mishap) in mishaps {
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
            let (kind, message, commands) = match mishap {
                Mishap::Fault(fault) => (kind_of(&fault), fault.message, vec![run("out.ll")]),
                Mishap::Nondeterministic => (
                    FailureKind::Nondeterministic,
                    "two runs on the same input gave different IR".to_owned(),
                    vec![run("one.ll"), run("two.ll"), "passmap diff one.ll two.ll".to_owned()],
                ),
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
                    |((edge, (claim, _)), witness): ((Edge, &(Claim, _)), Option<Witness>)| {
                        witness.map(|witness| {
                            let claim = Claim { is_fresh: witness.is_fresh, ..claim.clone() };
                            (edge, Witness { commands: claim.commands(self.opt, &witness.file), ..witness })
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

impl Study {
    /// Joins studies of the same passes on other programs into what one study of them all would be.
    pub fn merge(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut whole = Self::default();
        for part in parts {
            whole.passes.clone_from(&part.passes);
            whole.add(part);
        }
        let Self { edges, witnesses, .. } = &mut whole;
        witnesses.retain(|edge, witness| {
            edges.get(edge).is_some_and(|tally| tally.examples.contains(&witness.example))
        });
        whole.drop_unused_files();
        whole
    }

    pub fn drop_unused_files(&mut self) {
        let of_witnesses: BTreeSet<&String> = self.witnesses.values().map(|witness| &witness.file).collect();
        let commands = || self.failures.iter().flat_map(|failure| &failure.commands);
        self.files.retain(|file, _| {
            of_witnesses.contains(file) || commands().any(|command| command.contains(file))
        });
    }

    /// Whether all that it refers to is there, and its files stay in their folder. A saved study may be damaged.
    pub fn is_consistent(&self) -> bool {
        let of_edges = self.edges.keys().flat_map(|edge| [edge.from, edge.to]);
        let of_failures = self.failures.iter().flat_map(|failure| [failure.pass, failure.after]).flatten();
        let is_plain =
            |file: &String| file.strip_prefix("witnesses/").is_some_and(|name| !name.contains('/'));
        of_edges.chain(of_failures).all(|pass| pass < self.passes.len()) && self.files.keys().all(is_plain)
    }

    fn add(&mut self, part: Self) {
        for (name, program) in part.programs {
            let entry = self.programs.entry(name).or_default();
            entry.digest = program.digest;
            entry.modules.extend(program.modules);
        }
        for (edge, tally) in part.edges {
            self.edges.entry(edge).or_default().add(tally);
        }
        for (edge, witness) in part.witnesses {
            if self.witnesses.get(&edge).is_none_or(|known| witness.example < known.example) {
                self.witnesses.insert(edge, witness);
            }
        }
        self.failures.extend(part.failures);
        self.files.extend(part.files);
    }
}

fn kind_of(fault: &Fault) -> FailureKind {
    match fault.kind {
        FaultKind::Crash | FaultKind::Interrupted => FailureKind::Crash,
        FaultKind::Timeout => FailureKind::Timeout,
        FaultKind::OutOfMemory => FailureKind::OutOfMemory,
        FaultKind::InvalidIr => FailureKind::InvalidIr,
    }
}

/// JSON has no maps keyed by structures, so these are lists of pairs.
mod entries {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::Edge;

    pub fn serialize<V: Serialize, S: Serializer>(
        map: &BTreeMap<Edge, V>,
        out: S,
    ) -> Result<S::Ok, S::Error> {
        out.collect_seq(map)
    }

    pub fn deserialize<'de, V: Deserialize<'de>, D: Deserializer<'de>>(
        input: D,
    ) -> Result<BTreeMap<Edge, V>, D::Error> {
        Ok(Vec::<(Edge, V)>::deserialize(input)?.into_iter().collect())
    }
}
