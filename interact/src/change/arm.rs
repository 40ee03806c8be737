//! One of the two ways in which a module is optimised.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use passmap_llvm::follow::{Orders, Run, Stop};
use passmap_llvm::journal::Journal;
use passmap_llvm::{EditedPipeline, Fault, Opt, Pipeline};
use passmap_support::{Cache, Digest};

/// An `opt` and the pipeline that it runs.
#[derive(Clone)]
pub struct Arm {
    pub(crate) opt: Opt,
    pub(crate) pipeline: EditedPipeline,
    /// The same with its steps known.
    pub(crate) stepped: EditedPipeline,
    /// The steps of the base, which have no position.
    base: usize,
}

pub(crate) struct Output {
    pub text: String,
    pub time: Duration,
    /// `None` without the probe.
    pub journal: Option<Journal>,
}

/// A function's name and one of its forms.
pub(super) type Moment = (String, u64);

impl Arm {
    /// Of a pipeline that LLVM cannot spell out, no step is known.
    pub fn new(opt: &Opt, pipeline: EditedPipeline) -> Self {
        let with_steps = || opt.steps(&Pipeline::parse(pipeline.text()).ok()?).ok()?.edited(&[]).ok();
        let stepped =
            (pipeline.authors().is_empty() && !pipeline.text().is_empty()).then(with_steps).flatten();
        Self { opt: opt.clone(), stepped: stepped.unwrap_or_else(|| pipeline.clone()), pipeline, base: 0 }
    }

    pub(crate) fn after_base(self, steps: usize) -> Self {
        Self { base: steps, ..self }
    }

    pub(crate) fn key(&self, module: &[u8]) -> Digest {
        Digest::of_passmap().with(self.pipeline.identity(&self.opt)).and(module)
    }

    /// The time is 0 unless it `is_timed`. Where a function strays from the `other` run, its [excerpt](Self::excerpts) goes
    /// into the cache, which mostly spares a second run.
    pub(crate) fn run(
        &self,
        module: &[u8],
        is_timed: bool,
        other: Option<&Journal>,
        cache: &Cache,
    ) -> Result<Output, Fault> {
        let mut orders = Orders::default();
        (orders.is_timed, orders.familiar_forms) =
            (is_timed, other.into_iter().flat_map(Journal::forms).collect());
        match self.run_under(module, orders, cache)? {
            Some(output) => Ok(output),
            None => (self.opt.session(module).edited_text(&self.pipeline)).map(|(text, time)| Output {
                text,
                time,
                journal: None,
            }),
        }
    }

    /// As under `-opt-bisect-limit`. `None` without the probe.
    pub(super) fn run_until(&self, module: &[u8], last_run: u64) -> Result<Option<Output>, Fault> {
        let mut orders = Orders::blind();
        orders.last_run = Some(last_run);
        self.run_under(module, orders, &Cache::none())
    }

    /// The name of the pass at a place, and its position if it has one.
    pub(crate) fn step_at(&self, place: usize) -> Option<(String, Option<usize>)> {
        let name = self.stepped.spelt_out().leaves().get(place)?.pass.name.clone();
        Some((
            name,
            self.stepped.authors().get(place)?.step().and_then(|it| it.index().checked_sub(self.base)),
        ))
    }

    /// Each function alone in a module, as it was at that moment of the run that `journal` tells of.
    pub(super) fn excerpts(
        &self,
        module: &[u8],
        journal: &Journal,
        wanted: BTreeSet<Moment>,
        cache: &Cache,
    ) -> Result<BTreeMap<Moment, String>, Fault> {
        let key = self.key(module);
        let key = |moment: &Moment| excerpt_key(key, moment);
        let mut found =
            BTreeMap::from_iter(wanted.iter().filter_map(|it| Some((it.clone(), cache.get(key(it))?))));
        // A function mostly goes the same way if only its callees are optimised with it.
        for is_hasty in [true, false] {
            let missing = BTreeSet::from_iter(wanted.iter().filter(|it| !found.contains_key(*it)).cloned());
            let needed = is_hasty.then(|| below(journal, missing.iter().map(|(name, _)| name.as_str())));
            self.visit(module, journal, missing, needed, |run, moment| {
                let text = run.excerpt(&[&moment.0])?;
                cache.put(key(&moment), &text);
                found.insert(moment, text);
                Ok(())
            })?;
        }
        Ok(found)
    }

    /// Runs until each moment has come, or to the end.
    pub(super) fn visit(
        &self,
        module: &[u8],
        journal: &Journal,
        moments: BTreeSet<Moment>,
        needed: Option<Vec<String>>,
        mut at: impl FnMut(&mut Run, Moment) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        if moments.is_empty() {
            return Ok(());
        }
        let mut orders = Orders::default();
        orders.functions = Some(moments.iter().map(|(name, _)| name.clone()).collect());
        (orders.pauses_at_each_change, orders.needed) = (true, needed);
        let steer = |run: &mut Run| {
            let (mut left, mut orders) = (moments.clone(), Some(&orders));
            let start = |(name, _): &Moment| Some((name.clone(), journal.functions.get(name)?.start?.0));
            let mut now = Vec::from_iter(moments.iter().filter_map(start));
            loop {
                now.into_iter().filter(|it| left.remove(it)).try_for_each(|moment| at(run, moment))?;
                if left.is_empty() {
                    return Ok(());
                }
                match run.resume(orders.take())? {
                    Stop::Paused(pause) => now = pause.functions.into_iter().zip(pause.forms).collect(),
                    Stop::Ended(_) => return Ok(()),
                }
            }
        };
        self.opt.session(module).follow(&self.stepped, steer).map(drop)
    }

    fn run_under(&self, module: &[u8], mut orders: Orders, cache: &Cache) -> Result<Option<Output>, Fault> {
        orders.keeps_journal = true;
        let key = self.key(module);
        self.opt.session(module).follow(&self.stepped, |run| {
            let outcome = run.finish_visiting(&orders, |run, pause| {
                let mut moments = pause.functions.into_iter().zip(pause.forms);
                moments.try_for_each(|it| {
                    run.excerpt(&[&it.0]).map(|text| cache.put(excerpt_key(key, &it), &text))
                })
            })?;
            let time = outcome.added_time + outcome.steps.values().map(|step| step.time).sum();
            Ok(Output { text: run.text()?, time, journal: Some(run.journal()?) })
        })
    }
}

fn excerpt_key(run: Digest, (name, form): &Moment) -> Digest {
    run.and("excerpt").and(name).and(form.to_le_bytes())
}

/// Some functions, and then all that they reach.
pub(super) fn below<'a>(journal: &'a Journal, functions: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut seen = BTreeSet::new();
    let mut reached = Vec::from_iter(functions.filter(|name| seen.insert(*name)));
    let mut next = 0;
    while let Some(&name) = reached.get(next) {
        let callees = journal.functions.get(name).into_iter().flat_map(|it| &it.callees);
        reached.extend(callees.map(String::as_str).filter(|callee| seen.insert(callee)));
        next += 1;
    }
    reached.into_iter().map(str::to_owned).collect()
}
