//! Finds the additions and moves that are worth a trial on a whole corpus: those that `why`'s search finds for a
//! sample of its functions.

use std::collections::BTreeMap;
use std::time::Duration;

use passmap_llvm::follow::{Verdict, Weight};
use passmap_llvm::{Fault, PipelineEdit};
use passmap_support::Digest;

use super::corpus::{Corpus, Studied, Unit};
use super::cutout::{Cutout, Whole};
use super::edits::Edits;
use super::ranking::{WORTHWHILE, gain, verdict};
use super::search::Search;
use crate::budget::{Deadline, Gauge};
use crate::calls::Calls;
use crate::pairs::parse;
use crate::steps::unless_interrupted;

/// Larger functions take too long for what they add to a sample.
const LARGEST: u64 = 400;
const FOR_A_FUNCTION: Duration = Duration::from_millis(1500);

/// The sample takes at most this many functions of a module before it goes on to the next.
const AT_A_TIME: usize = 4;

const MOST_EDITS: usize = 48;
const MOST_OF_A_PASS: usize = 3;

/// The edits that change a function's weight, each with its worth and its gain.
type Votes = Vec<(Edits, f64, f64)>;

impl Corpus<'_> {
    /// The most promising first, and the number of functions that were searched.
    pub(super) fn nominate(&self, units: &[Unit], deadline: Deadline) -> Result<(Vec<Edits>, u64), Fault> {
        let (gauge, mut searched) =
            (Gauge::new(self.progress, "searching functions", usize::MAX, deadline), 0);
        let (mut scores, mut open) = (BTreeMap::<String, (Edits, f64, f64)>::new(), units.to_vec());
        for round in 0.. {
            let mut unfinished = Vec::new();
            for &unit in open.iter().take_while(|_| !deadline.has_passed()) {
                let Some(Ok(studied)) = self.study(unit)? else { continue };
                // Its functions are cut out after one more run of the pipeline on all of it.
                if studied.real.seconds() > deadline.left().as_secs_f64() / 10.0 && searched > 0 {
                    continue;
                }
                let weights =
                    studied.real.weights.iter().filter(|(_, it)| (2..=LARGEST).contains(&it.weight.size));
                let mut sample = Vec::from_iter(weights.map(|(name, _)| name.as_str()));
                sample.sort_by_cached_key(|name| Digest::of(name).to_bytes());
                let Some(sample) = sample.chunks(AT_A_TIME).nth(round) else { continue };
                unfinished.push(unit);
                for votes in self.votes(&studied, sample, deadline)? {
                    searched += 1;
                    for (edits, worth, gain) in votes {
                        let score = scores.entry(edits.to_string()).or_insert((edits, 0.0, 0.0));
                        score.1 += worth;
                        score.2 += gain;
                    }
                }
                gauge.advance(0);
            }
            open = unfinished;
            if open.is_empty() {
                break;
            }
        }
        let mut scores = Vec::from_iter(scores.into_values().filter(|(_, score, _)| *score > 0.0));
        scores.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.2.total_cmp(&a.2)));
        let mut taken = BTreeMap::<String, usize>::new();
        let is_varied = |edits: &Edits| {
            let pass = match &edits.0[..] {
                [PipelineEdit::Add { pass, .. }] => pass.bare_name().to_owned(),
                [PipelineEdit::Move { step, .. }] => step.to_string(),
                _ => return false,
            };
            *taken.entry(pass).and_modify(|count| *count += 1).or_default() < MOST_OF_A_PASS
        };
        Ok((
            scores.into_iter().map(|(edits, ..)| edits).filter(is_varied).take(MOST_EDITS).collect(),
            searched,
        ))
    }

    /// For each of the functions that there is time for.
    fn votes(&self, studied: &Studied, functions: &[&str], deadline: Deadline) -> Result<Vec<Votes>, Fault> {
        let (lab, cache, bitcode) = (self.lab, self.front.cache(), &studied.compiled.bitcode[..]);
        let guests = Vec::from_iter(lab.guests.iter().map(|pass| &*pass.pipeline)).join(",");
        let key = |function: &str| studied.key.with(lab.opt.identity_for(&guests)).and(function);
        let (known, new): (Vec<_>, Vec<_>) = functions
            .iter()
            .map(|&it| (it, cache.get::<Votes>(key(it))))
            .partition(|(_, votes)| votes.is_some());
        let mut all = Vec::from_iter(known.into_iter().filter_map(|(_, votes)| votes));
        if new.is_empty() {
            return Ok(all);
        }
        let mut session = lab.opt.session(bitcode);
        let (before, after) = (parse(session.text("")?)?, parse(session.edited_text(lab.subject.real())?.0)?);
        drop(session);
        let whole = Whole { bitcode, before: &before, calls: &Calls::of(&before), after: &after };
        for (function, _) in new.into_iter().take_while(|_| !deadline.has_passed()) {
            let search = || {
                let Some(cutout) = Cutout::of(lab, &whole, function)? else { return Ok(Votes::new()) };
                let mut search = Search::new(lab, cutout, &|| ())?;
                search.try_singles(Deadline::after(FOR_A_FUNCTION))?;
                let real = search.cutout.end.weight;
                let ends = search.ends.into_iter().filter(|(_, end)| verdict(real, *end) != Verdict::Even);
                Ok(ends.map(|(edits, end)| (edits, worth(real, end), gain(real, end))).collect())
            };
            all.push(
                cache
                    .get_or(key(function), || unless_interrupted(search()).map(Result::unwrap_or_default))?,
            );
        }
        Ok(all)
    }
}

/// A trade counts a little by the way that it leans, and more if it may well speed a program up.
fn worth(real: Weight, end: Weight) -> f64 {
    match verdict(real, end) {
        Verdict::Better => 1.0,
        Verdict::Worse => -1.0,
        _ if end.cost <= WORTHWHILE * real.cost => 0.5,
        _ => 0.25 * gain(real, end).signum(),
    }
}
