//! Studies the steps of some pipelines on many programs. Only the sums stay in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use passmap_llvm::follow::Verdict;
use passmap_llvm::{EditedPipeline, Fault, Opt, Position};
use passmap_map::model::Failure;
use passmap_map::steps::{Function, StepEdge, StepLink, StepWorth, StudiedPipeline};
use passmap_programs::{Compiled, FrontEnd, Module, Program};
use passmap_support::{Digest, Progress, fallback};
use rayon::prelude::*;

use super::findings::Findings;
use super::study::{Study, add_step};
use super::subject::Subject;
use super::witness::{self, Example};
use super::{features, plain, skips};
use crate::calls::Calls;
use crate::pairs::{FailureKind, base_of, parse};
use crate::trace;

#[derive(Clone, Copy)]
pub struct Experiment<'a> {
    front: &'a FrontEnd,
    /// Nested, and maybe empty. The pipelines do not follow it: it only makes the functions that are described.
    base: &'a str,
    pub(super) subjects: &'a [Subject],
}

/// A study under way.
struct Sums {
    study: Study,
    /// By the index of a pipeline.
    edges: BTreeMap<(usize, StepLink), Tally>,
}

#[derive(Default)]
struct Tally {
    functions: u64,
    lasting: u64,
    programs: BTreeSet<String>,
    /// The smallest few.
    examples: BTreeSet<Example>,
}

struct Input<'a> {
    program: &'a Program,
    module: &'a Module,
    compiled: Compiled,
}

impl<'a> Experiment<'a> {
    pub fn new(front: &'a FrontEnd, base: &'a str, subjects: &'a [Subject]) -> Self {
        Self { front, base, subjects }
    }

    /// Modules that cannot be compiled are passed over.
    pub fn run(&self, programs: &[Program], progress: &dyn Progress) -> Study {
        let mut study = Study::default();
        study.results.pipelines = self.subjects.iter().map(unstudied).collect();
        let sums = Mutex::new(Sums { study, edges: BTreeMap::new() });
        self.for_each_input("skipping each step", programs, progress, |input| {
            self.study_module(input, &sums)
        });
        for (index, subject) in self.subjects.iter().enumerate().filter(|(_, it)| it.is_of_link_time()) {
            let stage = format!("skipping each step of {}", subject.name());
            self.for_each_input(&stage, &subject.inputs(programs), progress, |input| {
                self.study_merged(index, input, &sums)
            });
        }
        let Sums { mut study, edges } = sums.into_inner().unwrap_or_else(PoisonError::into_inner);
        let mut examples = vec![BTreeMap::new(); self.subjects.len()];
        for ((index, link), tally) in edges {
            let mut edge = StepEdge::new(link);
            (edge.functions, edge.lasting, edge.programs) =
                (tally.functions, tally.lasting, tally.programs.len() as u64);
            study.results.pipelines[index].edges.push(edge);
            examples[index].insert(link, Vec::from_iter(tally.examples));
        }
        progress.stage("finding witnesses of steps", examples.iter().map(|it| it.len() as u64).sum());
        for (index, examples) in examples.iter().enumerate() {
            witness::find(
                self.front,
                (index, &self.subjects[index]),
                &self.subjects[index].inputs(programs),
                examples,
                &mut study,
                progress,
            );
        }
        study
    }

    fn opt(&self) -> &Opt {
        self.front.opt()
    }

    fn for_each_input(
        &self,
        stage: &str,
        programs: &[Program],
        progress: &dyn Progress,
        study: impl Fn(&Input) + Sync,
    ) {
        let weight = |module| self.front.compile(module).map_or(0, |it| it.bitcode.len() as u64);
        let modules =
            Vec::from_iter(programs.iter().flat_map(|it| it.own_modules().map(move |module| (it, module))));
        let mut modules: Vec<_> =
            modules.into_par_iter().map(|(program, module)| (weight(module), program, module)).collect();
        // The largest go first, so that no core is left with one of them at the end.
        modules.sort_by_key(|(weight, ..)| std::cmp::Reverse(*weight));
        progress.stage(stage, modules.iter().map(|(weight, ..)| weight).sum());
        modules.into_iter().par_bridge().for_each(|(weight, program, module)| {
            match self.front.compile(module) {
                Ok(compiled) => study(&Input { program, module, compiled }),
                Err(bad) if program.is_merged() => {
                    fallback::report(&format!("{} cannot be merged: {bad}", program.name))
                }
                Err(_) => {}
            }
            progress.advance(weight);
        });
    }

    fn study_module(&self, input: &Input, sums: &Mutex<Sums>) {
        let mut functions = self.functions(input).unwrap_or_default();
        functions.retain(|function| !input.module.repeats.contains(&function.name));
        for (index, subject) in self.subjects.iter().enumerate().filter(|(_, it)| !it.is_of_link_time()) {
            if let Some(findings) = self.add_findings(index, input, sums) {
                describe(functions.iter_mut(), subject, index == 0, &findings);
            }
        }
        let results = &mut sums.lock().unwrap_or_else(PoisonError::into_inner).study.results;
        let total = results.features.entry(input.program.name.clone()).or_default();
        functions.iter().for_each(|function| total.add(function.features));
        results.functions.extend(functions);
    }

    /// The functions of its program are known by now.
    fn study_merged(&self, index: usize, input: &Input, sums: &Mutex<Sums>) {
        if let Some(findings) = self.add_findings(index, input, sums) {
            let functions = &mut sums.lock().unwrap_or_else(PoisonError::into_inner).study.results.functions;
            let own = functions.iter_mut().filter(|function| function.program == input.program.name);
            describe(own, &self.subjects[index], index == 0, &findings);
        }
    }

    /// Adds what the pipeline of this index does to a module.
    fn add_findings(&self, index: usize, input: &Input, sums: &Mutex<Sums>) -> Option<Findings> {
        let (subject, sizes) = (&self.subjects[index], self.sizes_with_callees(input).unwrap_or_default());
        let found = self.findings(subject, input);
        let sums = &mut *sums.lock().unwrap_or_else(PoisonError::into_inner);
        let note = |reason| {
            let (name, module) = (subject.name(), &input.module.name);
            sums.study
                .notes
                .insert(format!("The steps of `{name}` were not studied on `{module}`: {reason}."))
        };
        let (totals, findings) = found.map_err(note).ok()?;
        sums.study.results.pipelines[index].modules += 1;
        for step in subject.positions() {
            let worth = worth_of(step, totals.get(&step), &findings, input.program);
            add_step(&mut sums.study.results.pipelines[index].steps[step.index()], worth);
        }
        sums.add_edges(index, input, &findings, &sizes);
        self.note_troubles(&mut sums.study, subject, input, &findings);
        Some(findings)
    }

    /// With the functions and the edits of each step that changed anything.
    fn findings(&self, subject: &Subject, input: &Input) -> Result<(trace::Totals, Findings), String> {
        let (opt, cache) = (self.opt(), self.front.cache());
        let (module, repeats) = (&input.compiled.bitcode[..], &input.module.repeats);
        let mut outline = trace::outline_of(opt, subject.steps().written(), module, cache)?;
        let key = Digest::of_passmap().and("steps").with(subject.real().identity(opt)).and(module);
        let active = Vec::from_iter(outline.totals().into_keys());
        let study = || match skips::study(opt, subject, module, &active)? {
            Some(findings) => Ok(findings),
            None => plain::study(opt, subject, module, &active),
        };
        let mut findings = cache.get_or(key, study).map_err(|fault: Fault| fault.message)?;
        outline.functions.retain(|name, _| !repeats.contains(name));
        findings.leftovers.retain(|(name, _)| !repeats.contains(name));
        findings
            .skips
            .values_mut()
            .flatten()
            .for_each(|of_skip| of_skip.retain(|it| !repeats.contains(&it.function)));
        Ok((outline.totals(), findings))
    }

    fn functions(&self, input: &Input) -> Result<Vec<Function>, Fault> {
        let (opt, cache) = (self.opt(), self.front.cache());
        let base = base_of(opt, cache, &input.compiled.bitcode, self.base)?;
        let described = cache.get_or(
            Digest::of_passmap().and("functions").with(opt.identity_for("")).and(&base),
            || {
                let mut session = opt.session(base.clone());
                let module = parse(session.text("")?)?;
                let names = Vec::from_iter(module.functions().map(|function| function.name()));
                let weights = session.follow(&EditedPipeline::as_written(""), |run| run.weigh(&names))?;
                Ok::<_, Fault>(features::of_ends(&module, &weights.unwrap_or_default()))
            },
        )?;
        let function = |(name, described): (String, passmap_map::steps::Optimized)| {
            let mut it = Function::default();
            (it.program, it.module, it.name) = (input.program.name.clone(), input.module.name.clone(), name);
            (it.features, it.cost) = (described.features, described.cost);
            it
        };
        Ok(described.into_iter().map(function).collect())
    }

    /// The IR instructions of each function of the input and all that it calls: what its witness would hold.
    fn sizes_with_callees(&self, input: &Input) -> Result<BTreeMap<String, u64>, Fault> {
        let bitcode = &input.compiled.bitcode[..];
        self.front.cache().get_or(Digest::of_passmap().and("sizes with callees").and(bitcode), || {
            let module = parse(self.opt().session(bitcode).text("")?)?;
            let calls = Calls::of(&module);
            let size = |name| module.function(name).map_or(0, |it| it.instruction_count() as u64);
            let total = |name| calls.below(name).into_iter().map(size).sum();
            Ok(module.functions().map(|it| (it.name().to_owned(), total(it.name()))).collect())
        })
    }

    fn note_troubles(&self, study: &mut Study, subject: &Subject, input: &Input, findings: &Findings) {
        let (name, module) = (subject.name(), &input.module.name);
        study.notes.extend(findings.unsteady.iter().map(|function| {
            format!(
                "Two runs of `{name}` treat `{function}` of `{module}` differently, so it counts for no step."
            )
        }));
        study.notes.extend(findings.trouble.iter().map(|cause| {
            format!("The work that `{name}` leaves in `{module}` is not known, as a pass failed when run again: {cause}.")
        }));
        for (step, fault) in findings.skips.iter().filter_map(|(step, it)| Some((step, it.as_ref().err()?))) {
            if findings.activity.get(step).is_some_and(|it| it.is_required) {
                continue;
            }
            let edited = subject.without(&[*step]);
            let run = self.opt().shell_text_with_flags(edited.text(), edited.flags(), "in.bc", "out.ll");
            study.failures.push(Failure {
                kind: FailureKind::of(fault.kind).saved(),
                program: input.program.name.clone(),
                pass: None,
                after: None,
                message: format!("{module}: in {name} without {}, {fault}", subject.describe(*step)),
                commands: vec![input.compiled.shell_text("in.bc"), run],
            });
        }
    }
}

impl Sums {
    fn add_edges(
        &mut self,
        pipeline: usize,
        input: &Input,
        findings: &Findings,
        sizes: &BTreeMap<String, u64>,
    ) {
        let consequences = findings.skips.values().flatten().flatten();
        let of_skips = consequences
            .flat_map(|it| it.links.iter().map(|&link| (&it.function, link, it.ends_differently)));
        let leftovers = findings.leftovers.iter().map(|(function, link)| (function, *link, true));
        for (function, link, lasts) in
            of_skips.chain(leftovers).filter(|it| !findings.unsteady.contains(it.0))
        {
            let tally = self.edges.entry((pipeline, link)).or_default();
            tally.functions += 1;
            tally.lasting += u64::from(lasts);
            tally.programs.insert(input.program.name.clone());
            tally.examples.insert(Example {
                // A function that a pass made is not in the input.
                size: sizes.get(function).copied().unwrap_or(u64::MAX),
                program: input.program.name.clone(),
                function: function.clone(),
                module: input.module.name.clone(),
            });
            if tally.examples.len() > witness::EXAMPLES {
                tally.examples.pop_last();
            }
        }
    }
}

fn unstudied(subject: &Subject) -> StudiedPipeline {
    let mut pipeline = StudiedPipeline::default();
    (pipeline.name, pipeline.given) = (subject.name().to_owned(), subject.given.clone());
    pipeline.steps = vec![StepWorth::default(); subject.positions().len()];
    pipeline
}

fn worth_of(
    step: Position,
    total: Option<&trace::Total>,
    findings: &Findings,
    program: &Program,
) -> StepWorth {
    let mut worth = StepWorth::default();
    if let Some(total) = total {
        (worth.functions_changed, worth.distance, worth.is_active) = (total.functions, total.distance, true);
    }
    worth.followed = findings.activity.get(&step).copied();
    let skipped = findings.skips.get(&step);
    worth.failed = u64::from(skipped.is_some_and(Result::is_err));
    for consequence in
        skipped.into_iter().flatten().flatten().filter(|it| !findings.unsteady.contains(&it.function))
    {
        worth.needed += u64::from(consequence.ends_differently);
        if let Some(followed) = &mut worth.followed {
            followed.disturbed += 1;
            followed.helps += u64::from(consequence.verdict == Verdict::Better);
            followed.harms += u64::from(consequence.verdict == Verdict::Worse);
            followed.trades += u64::from(consequence.verdict == Verdict::Trade);
        }
    }
    if worth.needed + worth.failed > 0 {
        let effect = worth.programs.entry(program.name.clone()).or_default();
        (effect.needed, effect.has_failed) = (worth.needed, worth.failed > 0);
    }
    worth
}

/// Notes what one pipeline does to each function. Of namesakes, the findings tell none apart.
fn describe<'a>(
    functions: impl Iterator<Item = &'a mut Function>,
    subject: &Subject,
    is_first: bool,
    findings: &Findings,
) {
    let mut by_name = BTreeMap::<String, Option<&mut Function>>::new();
    for function in functions {
        by_name
            .entry(function.name.clone())
            .and_modify(|namesake| *namesake = None)
            .or_insert(Some(function));
    }
    for function in by_name.values_mut().flatten().filter(|_| is_first) {
        function.optimized = findings.ends.get(&function.name).copied();
    }
    for (&step, consequences) in &findings.skips {
        for consequence in
            consequences.iter().flatten().filter(|it| !findings.unsteady.contains(&it.function))
        {
            let Some(Some(function)) = by_name.get_mut(&consequence.function) else { continue };
            let steps = match consequence.verdict {
                Verdict::Better => &mut function.helped_by,
                Verdict::Worse => &mut function.harmed_by,
                Verdict::Trade | Verdict::Even => continue,
            };
            steps.entry(subject.name().to_owned()).or_default().push(step);
        }
    }
}
