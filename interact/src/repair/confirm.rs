//! Replays the best edits of a search with plain `opt`, on the whole module. Only what that repeats is reported.

use std::collections::{BTreeMap, BTreeSet};

use passmap_differ::diff_functions;
use passmap_ir::{Cfg, Module};
use passmap_llvm::follow::{Verdict, Weighed, Weight};
use passmap_llvm::{EditedPipeline, Fault, Level, Opt, PipelineEdit};
use passmap_map::repairs::{Repair, Tally};

use super::edits::{Edits, flags_for};
use super::lab::{Lab, inspect};
use super::ranking::{Lead, comparable, gain, is_notable, leads, may_hide_cost, order, verdict, verdict_on};
use super::search::{Failures, Search};
use crate::budget::Deadline;
use crate::calls::Calls;
use crate::pairs::{parse, view};
use crate::steps::unless_interrupted;

/// How many edits that are better, and how many trades, are shown for a function.
const MOST: [(Verdict, usize); 2] = [(Verdict::Better, 5), (Verdict::Trade, 2)];

/// So many edits of a lead are replayed before it counts as refuted.
const ATTEMPTS: usize = 2;

/// So many edits are replayed even if the time is up.
const LEAST: usize = 4;

/// What plain `opt` makes of a module.
pub struct Plain {
    pub module: Module,
    pub weights: BTreeMap<String, Weighed>,
}

pub struct Confirmed {
    pub repair: Repair,
    pub lead: Lead,
    pub edits: Edits,
    pub verdict: Verdict,
}

/// Of one function.
#[derive(Default)]
pub struct Confirmations {
    /// Best first, and trades last.
    pub confirmed: Vec<Confirmed>,
    pub refuted: u64,
    /// What is still to replay, each with its verdict in the search and the edits of it that have failed.
    open: Vec<(Lead, Verdict, usize)>,
}

pub struct Replayer<'a> {
    pub lab: &'a Lab,
    pub bitcode: &'a [u8],
    pub real: &'a Plain,
    /// Of the `real` end.
    pub calls: &'a Calls<'a>,
    /// After the pipeline as text, which can differ from the real one without any edit.
    pub spelt_out: &'a Plain,
}

impl Plain {
    /// `opt` verifies the IR. Given the `real` end, it weighs the functions of that, with their callees as they are there.
    pub fn of(
        opt: &Opt,
        bitcode: &[u8],
        pipeline: &EditedPipeline,
        real: Option<&Self>,
    ) -> Result<Self, Fault> {
        let module = parse(opt.text_with_flags(bitcode, pipeline.text(), pipeline.flags())?)?;
        Self::weighed(opt, module, real)
    }

    fn weighed(opt: &Opt, module: Module, real: Option<&Self>) -> Result<Self, Fault> {
        let names = Vec::from_iter(module.functions().map(|function| function.name()));
        let weights = inspect(opt, module.text().as_bytes(), |run| match real {
            Some(real) => run.reweigh(&Vec::from_iter(real.weights.values())),
            None => run.weigh_with_callees(&names),
        })?;
        Ok(Self { module, weights })
    }

    /// As if it had been made with the `real` end.
    pub fn beside(self, opt: &Opt, real: &Self) -> Result<Self, Fault> {
        Self::weighed(opt, self.module, Some(real))
    }

    fn fingerprint(&self, function: &str) -> Option<u128> {
        self.module.function(function).map(|it| it.fingerprint())
    }

    fn tally(&self, real: &Self, without: &str) -> Tally {
        let mut tally = Tally::default();
        for name in
            BTreeSet::from_iter(self.module.functions().chain(real.module.functions()).map(|it| it.name()))
        {
            if name != without {
                let weights = real.weights.get(name).zip(self.weights.get(name));
                tally.count(
                    self.fingerprint(name) != real.fingerprint(name),
                    weights.map(|(real, end)| verdict_on(real, end)),
                );
            }
        }
        tally
    }
}

impl Replayer<'_> {
    /// For each search, and then the edits that failed.
    pub fn confirm(
        &self,
        searches: &[Search],
        deadline: Deadline,
    ) -> Result<(Vec<Confirmations>, Failures), Fault> {
        let mut all = Vec::from_iter(searches.iter().map(|search| Confirmations::of(self.lab, search)));
        let (mut failures, mut replays) = (Vec::new(), 0);
        loop {
            let mut wishes = Vec::new();
            for (index, own) in all.iter().enumerate() {
                let real = searches[index].cutout.end.weight;
                wishes.extend(
                    own.wishes().map(|(rank, lead, edits)| (rank, gain(real, lead.end), edits, index)),
                );
            }
            wishes.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
            let mut batch = Vec::<(Edits, Vec<usize>)>::new();
            for (_, _, edits, index) in wishes {
                match batch.iter_mut().find(|(known, _)| known == edits) {
                    Some((_, wishers)) => wishers.push(index),
                    None => batch.push((edits.clone(), vec![index])),
                }
            }
            let replay = |(): &mut (), (edits, wishers): &(Edits, Vec<usize>)| {
                let plain = Plain::of(
                    &self.lab.opt,
                    self.bitcode,
                    &edits.applied_to(&self.lab.subject),
                    Some(self.real),
                )?;
                Ok(Vec::from_iter(
                    wishers.iter().map(|&it| self.judge(&plain, searches[it].cutout.function(), edits)),
                ))
            };
            let (owed, more) = batch.split_at(LEAST.saturating_sub(replays).min(batch.len()));
            let mut results: Vec<Result<_, Fault>> = Deadline::never().map(owed, replay);
            results.extend(deadline.map(more, replay));
            if results.is_empty() {
                break;
            }
            replays += results.len();
            for ((edits, wishers), result) in batch.into_iter().zip(results) {
                let result =
                    unless_interrupted(result)?.map_err(|fault| failures.push((edits.clone(), fault)));
                let mut judged = result.unwrap_or_default().into_iter();
                wishers.into_iter().for_each(|index| all[index].settle(&edits, judged.next().flatten()));
            }
        }
        for (own, search) in all.iter_mut().zip(searches) {
            let real = self.real.weights[search.cutout.function()].weight;
            own.confirmed.sort_by_key(|it| it.verdict == Verdict::Trade);
            for alike in own.confirmed.chunk_by_mut(|a, b| a.verdict == b.verdict) {
                order(alike, real, |it| Weight::new(it.repair.size, it.repair.cost));
            }
        }
        Ok((all, failures))
    }

    fn judge(&self, plain: &Plain, function: &str, edits: &Edits) -> Option<(Repair, Verdict)> {
        let real = self.real.weights.get(function)?;
        let end = comparable(real, plain.weights.get(function)?)?;
        let against = |other: &Weighed| verdict(other.weight, end);
        let verdict = against(real);
        if !is_notable(real.weight, end)
            || self.burdens_callers(plain, function, edits)
            || self.spelt_out.weights.get(function).is_some_and(|it| against(it) != verdict)
        {
            return None;
        }
        let (opt, edited) = (&self.lab.opt, edits.applied_to(&self.lab.subject));
        let (mut repair, ends) = (Repair::default(), [&self.real.module, &plain.module]);
        (repair.edit, repair.size, repair.cost) = (edits.to_string(), end.size, end.cost);
        (repair.pipeline, repair.flags) = (edited.text().to_owned(), flags_for(opt, &edited));
        repair.command = edits.shell_text(self.lab);
        repair.others = plain.tally(self.real, function);
        repair.diff =
            view::of_function(format!("with {edits}"), ends, diff_functions, function, None).saved();
        let [without, with] = [ends[0].function(function)?, ends[1].function(function)?];
        repair.explanation = super::wording::difference(without, with);
        let changes_loops = Cfg::new(without).loops().count() != Cfg::new(with).loops().count();
        Some((
            repair,
            if changes_loops && may_hide_cost(real.weight, end, edits) { Verdict::Trade } else { verdict },
        ))
    }

    /// A pass such as `argpromotion` makes a function better by moving its work to the callers.
    fn burdens_callers(&self, plain: &Plain, function: &str, edits: &Edits) -> bool {
        let is_wide =
            |edit: &_| matches!(edit, PipelineEdit::Add { pass, .. } if pass.level < Level::Function);
        let is_worse = |name: &str| {
            let weights = self.real.weights.get(name).zip(plain.weights.get(name));
            weights.is_some_and(|(real, end)| verdict_on(real, end) == Verdict::Worse)
        };
        edits.0.iter().any(is_wide) && self.calls.above(function, |_| false).into_iter().any(is_worse)
    }
}

impl Confirmations {
    fn of(lab: &Lab, search: &Search) -> Self {
        let of_kind = |(verdict, _)| {
            leads(lab, &search.ends, search.cutout.end.weight, verdict)
                .into_iter()
                .map(move |it| (it, verdict, 0))
        };
        Self { open: MOST.into_iter().flat_map(of_kind).collect(), ..Self::default() }
    }

    /// The gains that would have been shown, had there been time to replay them.
    pub fn unconfirmed(&self) -> u64 {
        self.wishes().filter(|(rank, ..)| *rank < MOST[0].1).count() as u64
    }

    /// The edits to replay next, each with the place that it would take.
    fn wishes(&self) -> impl Iterator<Item = (usize, &Lead, &Edits)> {
        MOST.into_iter().zip([0, MOST[0].1]).flat_map(move |((verdict, most), first)| {
            let shown = self.confirmed.iter().filter(|it| it.verdict == verdict).count();
            // Where lead after lead is refuted, the cutout is not like the module.
            let most = most.min((3 * most).saturating_sub(self.refuted as usize));
            let open = self.open.iter().filter(move |(_, own, _)| *own == verdict);
            (first + shown..first + most)
                .zip(open)
                .map(|(rank, (lead, _, failed))| (rank, lead, &lead.edits[*failed]))
        })
    }

    fn settle(&mut self, edits: &Edits, judged: Option<(Repair, Verdict)>) {
        let Some(index) = self.open.iter().position(|(lead, _, failed)| lead.edits[*failed] == *edits) else {
            return;
        };
        let (lead, expected, failed) = self.open.remove(index);
        let Some((mut repair, verdict)) = judged else {
            match failed + 1 < ATTEMPTS.min(lead.edits.len()) {
                true => self.open.insert(index, (lead, expected, failed + 1)),
                false => self.refuted += u64::from(expected == Verdict::Better),
            }
            return;
        };
        repair.alike = lead.edits[failed + 1..].iter().map(Edits::to_string).collect();
        let end = Weight::new(repair.size, repair.cost);
        let is_twin =
            |it: &&mut Confirmed| Weight::new(it.repair.size, it.repair.cost).against(end) == Verdict::Even;
        let is_full =
            MOST.contains(&(verdict, self.confirmed.iter().filter(|it| it.verdict == verdict).count()));
        match self.confirmed.iter_mut().find(is_twin) {
            Some(twin) => twin.repair.alike.extend([repair.edit].into_iter().chain(repair.alike)),
            None if is_full => {}
            None => self.confirmed.push(Confirmed { repair, lead, edits: edits.clone(), verdict }),
        }
    }
}
