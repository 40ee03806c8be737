//! `why`: searches each function of some programs for the edits that make it better.

use std::collections::BTreeSet;
use std::time::Duration;

use passmap_llvm::follow::{Verdict, Weight};
use passmap_llvm::{EditedPipeline, Fault};
use passmap_map::repairs::{Diagnosis, EditFailure, FunctionRepairs};
use passmap_programs::{Compiled, FrontEnd, Program};
use passmap_support::{Progress, suggest};
use rayon::prelude::*;

use super::Error;
use super::confirm::{Confirmations, Confirmed, Plain, Replayer};
use super::cutout::{Cutout, Whole};
use super::edits::Edits;
use super::lab::Lab;
use super::ranking::gain;
use super::search::Search;
use super::story::{Film, Story};
use crate::budget::{Deadline, Gauge};
use crate::calls::Calls;
use crate::pairs::{FailureKind, parse};
use crate::steps::unless_interrupted;

/// Without a budget: for everything, for one function's single edits, and for its pairs.
const USUAL_BUDGET: Duration = Duration::from_secs(300);
const USUAL_FOR_SINGLES: Duration = Duration::from_secs(34);
const USUAL_FOR_PAIRS: Duration = Duration::from_secs(5);

/// With less, a search would not get past the skips. So fewer functions are searched.
const LEAST_FOR_A_FUNCTION: Duration = Duration::from_secs(4);

/// A story is told from the whole module only up to this many instructions.
const MOST_TO_FILM: usize = 30_000;

pub struct Why<'a> {
    lab: &'a Lab,
    functions: &'a [String],
    budget: Option<Duration>,
    progress: &'a dyn Progress,
}

/// A diagnosis, with what it takes to go on from its edits.
#[derive(Default)]
pub struct Found {
    pub(super) diagnosis: Diagnosis,
    /// For each of its functions.
    pub(super) cutouts: Vec<Cutout>,
    edits: Vec<Edits>,
    has_main: bool,
}

/// One module of the input.
struct Patient<'a> {
    program: &'a Program,
    name: &'a str,
    compiled: Compiled,
    before: passmap_ir::Module,
}

impl<'a> Why<'a> {
    /// Without `functions`, it is about all.
    pub fn new(
        lab: &'a Lab,
        functions: &'a [String],
        budget: Option<Duration>,
        progress: &'a dyn Progress,
    ) -> Self {
        Self { lab, functions, budget, progress }
    }

    /// Modules that do not compile are passed over.
    pub fn run(&self, front: &FrontEnd, programs: &[Program]) -> Result<Found, Error> {
        let deadline = Deadline::after(self.budget.unwrap_or(USUAL_BUDGET));
        let mut found = Found::default();
        found.diagnosis.llvm = self.lab.opt.toolchain().version().to_owned();
        found.diagnosis.pipeline = self.lab.subject.name().to_owned();
        let modules =
            Vec::from_iter(programs.iter().flat_map(|it| it.own_modules().map(move |module| (it, module))));
        let (mut known, mut missing) = (BTreeSet::new(), BTreeSet::from_iter(self.functions));
        for (index, &(program, module)) in modules.iter().enumerate() {
            let is_about_all = self.functions.is_empty();
            if is_about_all && index > 0 && deadline.has_passed() {
                found.diagnosis.modules_left_out += 1;
                continue;
            }
            let Ok(compiled) = front.compile(module) else { continue };
            let before = parse(self.lab.opt.session(&compiled.bitcode[..]).text("")?)?;
            found.has_main |= before.function("main").is_some() || program.modules.len() > 1;
            let mut named = Vec::new();
            for given in self.functions {
                let meant = passmap_ir::names_meant(given, before.functions().map(|it| it.name()));
                for function in meant.iter().filter_map(|name| before.function(name)) {
                    missing.remove(given);
                    named.push(function.name().to_owned());
                }
            }
            known.extend(
                before
                    .functions()
                    .filter(|_| !missing.is_empty())
                    .map(|it| passmap_ir::demangled(it.name()).into_owned()),
            );
            if is_about_all || !named.is_empty() {
                let share = if is_about_all { modules.len() - index } else { missing.len() + 1 };
                let own = deadline.share_or(1.0 / share as f64, 2 * LEAST_FOR_A_FUNCTION);
                self.examine(
                    &Patient { program, name: &module.name, compiled, before },
                    &named,
                    own,
                    &mut found,
                )?;
            }
        }
        if let Some(&name) = missing.first() {
            let names = || known.iter().map(String::as_str);
            let nearest =
                suggest(name, names()).or_else(|| names().find(|whole| whole.contains(name.as_str())));
            return Err(Error::UnknownFunction { name: name.clone(), nearest: nearest.map(str::to_owned) });
        }
        Ok(found)
    }

    fn examine(
        &self,
        patient: &Patient,
        named: &[String],
        deadline: Deadline,
        found: &mut Found,
    ) -> Result<(), Error> {
        let (lab, bitcode) = (self.lab, &patient.compiled.bitcode[..]);
        let written = EditedPipeline::as_written(lab.subject.steps().written());
        let (real, spelt_out) = rayon::join(
            || Plain::of(&lab.opt, bitcode, &written, None),
            || Plain::of(&lab.opt, bitcode, lab.subject.real(), None),
        );
        let (real, spelt_out) = match unless_interrupted(
            real.and_then(|real| Ok((spelt_out?.beside(&lab.opt, &real)?, real))),
        )? {
            Ok((spelt_out, real)) => (real, spelt_out),
            Err(fault) => {
                found.diagnosis.failures.push(self.failure(patient, &Edits::default(), fault));
                return Ok(());
            }
        };
        if let Some(name) = named.iter().find(|name| !real.weights.contains_key(*name)) {
            return Err(Error::Deleted(name.clone()));
        }
        let is_wanted = |name: &&String| {
            named.contains(name) || named.is_empty() && patient.before.function(name).is_some()
        };
        let mut wanted = Vec::from_iter(real.weights.keys().filter(is_wanted));
        wanted.sort_by_key(|name| real.weights[*name].weight.size);
        let whole = Whole {
            bitcode,
            before: &patient.before,
            calls: &Calls::of(&patient.before),
            after: &real.module,
        };
        let time = deadline.share(0.8);
        let usual = (USUAL_FOR_SINGLES + USUAL_FOR_PAIRS).saturating_mul(wanted.len() as u32);
        let shown = if self.budget.is_none() && usual < time.left() { Deadline::after(usual) } else { time };
        let gauge = Gauge::new(self.progress, &format!("searching {}", patient.name), wanted.len(), shown);
        let tick = || gauge.advance(0);
        let searches = self.search(&whole, &wanted, &gauge, &tick, time)?;
        self.progress.finish();
        found.diagnosis.functions_left_out += (wanted.len() - searches.len()) as u64;

        let calls = &Calls::of(&real.module);
        let replayer = Replayer { lab, bitcode, real: &real, calls, spelt_out: &spelt_out };
        let (confirmations, mut failures) = replayer.confirm(&searches, deadline)?;
        // An edit that fails on a cutout is a finding only if it does so in plain `opt` too.
        let mut messages = BTreeSet::new();
        let suspects = searches
            .iter()
            .flat_map(|search| &search.failures)
            .filter(|(_, it)| messages.insert(&it.message));
        for (edits, _) in suspects.take(3) {
            let replayed =
                unless_interrupted(Plain::of(&lab.opt, bitcode, &edits.applied_to(&lab.subject), None))?;
            failures.extend(replayed.err().map(|fault| (edits.clone(), fault)));
        }
        found
            .diagnosis
            .failures
            .extend(failures.into_iter().map(|(edits, fault)| self.failure(patient, &edits, fault)));
        for (search, mut confirmations) in searches.into_iter().zip(confirmations) {
            let weight = real.weights[search.cutout.function()].weight;
            self.explain(patient, &search.cutout, weight, &mut confirmations.confirmed)?;
            found.edits.extend(confirmations.confirmed.iter().map(|it| it.edits.clone()));
            found.diagnosis.functions.push(self.entry(patient, &search, weight, confirmations));
            found.cutouts.push(search.cutout);
        }
        Ok(())
    }

    /// Single edits for each function, and then pairs for those that none makes better.
    fn search<'s>(
        &'s self,
        whole: &Whole,
        wanted: &[&String],
        gauge: &Gauge,
        tick: &'s (dyn Fn() + Sync),
        deadline: Deadline,
    ) -> Result<Vec<Search<'s>>, Fault> {
        let allowance = |left: usize, usual: Duration| {
            let fair = deadline.share_or(1.0 / left as f64, LEAST_FOR_A_FUNCTION);
            if self.budget.is_some() { fair } else { Deadline::after(fair.left().min(usual)) }
        };
        let mut searches = Vec::new();
        for (index, name) in
            wanted.iter().enumerate().take_while(|(index, _)| *index == 0 || !deadline.has_passed())
        {
            let search = || {
                let Some(cutout) = Cutout::of(self.lab, whole, name)? else { return Ok(None) };
                let mut search = Search::new(self.lab, cutout, tick)?;
                search.try_singles(allowance(wanted.len() - index, USUAL_FOR_SINGLES)).map(|()| Some(search))
            };
            match unless_interrupted(search())? {
                Ok(Some(search)) => searches.push(search),
                Ok(None) => {
                    self.progress.warn(&format!("`{name}` is left out: alone, the pipeline deletes it"))
                }
                Err(fault) => {
                    self.progress.warn(&format!("`{name}` is left out: alone, the pipeline fails: {fault}"))
                }
            }
            gauge.advance(1);
        }
        let count = searches.len();
        for (index, search) in searches.iter_mut().enumerate() {
            if !search.has_gain() {
                search.try_pairs(allowance(count - index, USUAL_FOR_PAIRS))?;
            }
        }
        Ok(searches)
    }

    /// Puts the story before what each explanation says so far, which is how the ends differ.
    fn explain(
        &self,
        patient: &Patient,
        cutout: &Cutout,
        real: Weight,
        confirmed: &mut [Confirmed],
    ) -> Result<(), Fault> {
        let is_faithful = cutout.end.weight.size == real.size
            && confirmed.iter().all(|it| it.lead.end.size == it.repair.size);
        let is_cut = is_faithful || patient.before.instruction_count() > MOST_TO_FILM;
        let module = if is_cut { &cutout.module[..] } else { &patient.compiled.bitcode[..] };
        let unedited = Edits::default();
        let runs = Vec::from_iter(
            confirmed.iter().map(|it| &it.edits).chain((!confirmed.is_empty()).then_some(&unedited)),
        );
        let film = |edits| unless_interrupted(Film::of(self.lab, module, &cutout.functions, edits));
        let mut films = runs.into_par_iter().map(film).collect::<Result<Vec<_>, _>>()?;
        let Some(real) = films.pop() else { return Ok(()) };
        for (it, edited) in confirmed.iter_mut().zip(films) {
            let mut lines = match (&real, &edited) {
                (Ok(real), Ok(edited)) => Story { lab: self.lab, function: cutout.function(), real, edited }
                    .tell(&it.edits, &it.lead.edits),
                (Err(fault), _) | (_, Err(fault)) => {
                    vec![format!("The steps could not be followed: {fault}")]
                }
            };
            if is_cut && !is_faithful {
                lines.push(
                    "Those steps were seen with the function cut out, where it ends a little differently."
                        .into(),
                );
            }
            lines.push(format!("In all, the edit {}.", it.repair.explanation));
            it.repair.explanation = lines.join("\n");
        }
        Ok(())
    }

    fn entry(
        &self,
        patient: &Patient,
        search: &Search,
        real: Weight,
        confirmations: Confirmations,
    ) -> FunctionRepairs {
        let mut entry = FunctionRepairs::default();
        entry.name = search.cutout.function().to_owned();
        (entry.program, entry.module) = (patient.program.name.clone(), patient.name.to_owned());
        (entry.size, entry.cost, entry.tried) = (real.size, real.cost, search.tried);
        (entry.tried.refuted, entry.tried.unconfirmed) = (confirmations.refuted, confirmations.unconfirmed());
        entry.commands = vec![patient.compiled.shell_text("in.bc"), Edits::default().shell_text(self.lab)];
        for Confirmed { repair, verdict, .. } in confirmations.confirmed {
            if verdict == Verdict::Better { &mut entry.edits } else { &mut entry.trades }.push(repair);
        }
        entry
    }

    fn failure(&self, patient: &Patient, edits: &Edits, fault: Fault) -> EditFailure {
        let commands = vec![patient.compiled.shell_text("in.bc"), edits.shell_text(self.lab)];
        let kind = FailureKind::of(fault.kind).saved();
        EditFailure::new(edits.to_string(), kind, &patient.program.name, fault.message, commands)
    }
}

impl Found {
    /// Whether there is an edit, and a program that might run under it.
    pub fn can_run(&self) -> bool {
        !self.edits.is_empty() && self.has_main
    }

    pub fn into_diagnosis(mut self) -> Diagnosis {
        let order = self.best_first();
        self.diagnosis.functions = order.into_iter().map(|it| self.diagnosis.functions[it].clone()).collect();
        self.diagnosis
    }

    /// The places of the functions, from that with the largest gain on.
    pub(super) fn best_first(&self) -> Vec<usize> {
        let best = |index: &usize| {
            let function = &self.diagnosis.functions[*index];
            let real = Weight::new(function.size, function.cost);
            function.edits.first().map_or(0.0, |it| gain(real, Weight::new(it.size, it.cost)))
        };
        let mut order = Vec::from_iter(0..self.diagnosis.functions.len());
        order.sort_by(|a, b| best(b).total_cmp(&best(a)));
        order
    }

    pub(super) fn edits_named(&self, text: &str) -> Option<&Edits> {
        self.edits.iter().find(|edits| edits.to_string() == text)
    }
}
