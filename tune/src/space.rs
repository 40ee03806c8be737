//! The steps that candidates are made of, and how a sequence of them becomes pipeline text.

use std::collections::HashMap;

use passmap_llvm::{BARRIER, Element, Opt, Pass, Pipeline};
use passmap_support::Progress;

use crate::guide::Guide;
use crate::moves::{PASSES, PIPELINES, Preferences, TIDY};
use crate::settings::MAX_EXHAUSTIVE_PASSES;
use crate::step::{Move, MoveId, Sequence};
use crate::{Error, Settings, Strategy};

const FAVOURITE_ODDS: f64 = 12.0;

/// Steps that a mutation adds together.
#[derive(Clone, Debug)]
pub struct Phrase {
    pub steps: Sequence,
    pub odds: f64,
}

#[derive(Default)]
pub struct Space {
    pub moves: Vec<Move>,
    /// Empty, or the one move that runs the baseline.
    pub baseline: Sequence,
    /// Each step that may be added, alone, and then the favourite runs of steps.
    pub phrases: Vec<Phrase>,
    pub cleanups: Vec<Phrase>,
    pub openings: Vec<Sequence>,
    /// The passes of the standard pipeline in their order, to take pieces from.
    pub standard: Sequence,
    pub max_length: usize,
    pub guide: Guide,
}

impl Space {
    pub fn new(
        opt: &Opt,
        settings: &Settings,
        baseline: &Pipeline,
        progress: &dyn Progress,
    ) -> Result<Self, Error> {
        let mut space = Self { max_length: settings.max_length, ..Self::default() };
        if settings.passes.is_none() {
            space.add_safe_moves(opt, settings)?;
        }
        for list in [&settings.passes, &settings.more_passes].into_iter().flatten() {
            for pass in opt.passes(Some(list))? {
                warn_if_unsafe(opt, &pass, progress);
                let odds = if settings.passes.is_some() { 1.0 } else { FAVOURITE_ODDS };
                let step = space.add(Move::of_pass(&pass)?);
                space.offer(vec![step], odds);
            }
        }
        if settings.strategy == Strategy::Exhaustive && space.moves.len() > MAX_EXHAUSTIVE_PASSES {
            return Err(Error::BadSettings(format!(
                "--strategy exhaustive takes at most {MAX_EXHAUSTIVE_PASSES} passes, not {}; name fewer, or \
                 use genetic",
                space.moves.len()
            )));
        }
        if !baseline.0.is_empty() {
            space.baseline = vec![space.add(Move::of_pipeline(baseline.clone()))];
        }
        space.guide = Guide::new(&settings.links, &space.moves);
        Ok(space)
    }

    /// The part of the space that stays inside one function, with no baseline.
    pub fn for_functions(&self, settings: &Settings) -> Self {
        let is_local = |step: &MoveId| stays_in_functions(&self.get(*step).pipeline);
        let local = |phrases: &[Phrase]| {
            phrases.iter().filter(|phrase| phrase.steps.iter().all(is_local)).cloned().collect()
        };
        Self {
            moves: self.moves.clone(),
            phrases: local(&self.phrases),
            cleanups: local(&self.cleanups),
            standard: self.standard.iter().copied().filter(is_local).collect(),
            max_length: self.max_length,
            guide: Guide::new(&settings.links, &self.moves),
            ..Self::default()
        }
    }

    pub fn get(&self, step: MoveId) -> &Move {
        &self.moves[step.0 as usize]
    }

    /// Where every strategy starts: after the baseline, and from nothing.
    pub fn roots(&self) -> Vec<Sequence> {
        let mut roots = vec![self.baseline.clone(), Vec::new()];
        roots.dedup();
        roots
    }

    /// The steps that may be added, with their odds.
    pub fn singles(&self) -> impl Iterator<Item = (MoveId, f64)> {
        self.phrases
            .iter()
            .filter(|phrase| phrase.steps.len() == 1)
            .map(|phrase| (phrase.steps[0], phrase.odds))
    }

    pub fn allows(&self, sequence: &[MoveId]) -> bool {
        sequence.strip_prefix(&*self.baseline).unwrap_or(sequence).len() <= self.max_length
    }

    pub fn cost(&self, sequence: &[MoveId]) -> u32 {
        sequence.iter().map(|&step| self.get(step).cost).sum()
    }

    /// The text that a search runs, with a barrier between all steps.
    pub fn exact_text(&self, sequence: &[MoveId]) -> String {
        sequence.iter().map(|&step| self.get(step).pipeline.to_string()).collect::<Vec<_>>().join(BARRIER)
    }

    /// The text as a person would write it. Kept analyses may make it differ from [`Self::exact_text`].
    pub fn plain_text(&self, sequence: &[MoveId]) -> String {
        let is_adaptor = |element: &Element| element.name == "function" && element.parameters.is_none();
        let mut elements: Vec<Element> = Vec::new();
        for element in sequence.iter().flat_map(|&step| &self.get(step).pipeline.0) {
            let open = elements.last_mut().filter(|last| is_adaptor(last) && is_adaptor(element));
            match (open.and_then(|last| last.inner.as_mut()), &element.inner) {
                (Some(passes), Some(more)) => passes.0.extend(more.0.iter().cloned()),
                _ => elements.push(element.clone()),
            }
        }
        Pipeline(elements).to_string()
    }

    /// Ways to write the sequence, from the plainest to the exact one.
    pub fn spellings(&self, sequence: &[MoveId]) -> Vec<String> {
        let stages = sequence.chunk_by(|&a, &b| !self.get(a).is_pipeline() && !self.get(b).is_pipeline());
        let staged = stages.map(|stage| self.plain_text(stage)).collect::<Vec<_>>().join(BARRIER);
        let mut spellings = vec![self.plain_text(sequence), staged, self.exact_text(sequence)];
        spellings.dedup();
        spellings
    }

    fn add_safe_moves(&mut self, opt: &Opt, settings: &Settings) -> Result<(), Error> {
        let mut listed = Vec::new();
        for text in PIPELINES.split_whitespace() {
            listed.push((text, Move::of_pipeline(Pipeline::parse(text)?)));
        }
        for text in PASSES.split_whitespace() {
            let element = &Pipeline::parse(text)?.0[0];
            if opt.catalog().passes_named(&element.name).next().is_some() {
                listed.push((text, Move::of_pass(&opt.pass(element, None)?)?));
            }
        }
        let mut by_text = HashMap::new();
        for (text, step) in accepted(opt, &listed) {
            let id = self.add(step.clone());
            by_text.insert(*text, id);
            self.offer(vec![id], if step.is_pipeline() { 0.2 } else { 1.0 });
        }
        by_text.extend(by_text.get(TIDY.1).copied().map(|id| (TIDY.0, id)));
        let known = |phrase: &&str| -> Option<Sequence> {
            let steps: Sequence =
                phrase.split_whitespace().filter_map(|text| by_text.get(text).copied()).collect();
            (!steps.is_empty()).then_some(steps)
        };
        for &objective in &settings.objectives {
            let preferences = Preferences::of(objective);
            self.openings.extend(preferences.openings.iter().filter_map(known));
            self.cleanups.extend(
                preferences.cleanups.iter().filter_map(known).map(|steps| Phrase { steps, odds: 1.0 }),
            );
            preferences
                .favourites
                .iter()
                .filter_map(known)
                .for_each(|steps| self.offer(steps, FAVOURITE_ODDS));
        }
        let standard = opt.expand(settings.objective().baseline())?;
        self.standard =
            standard.leaves().iter().filter_map(|leaf| by_text.get(&*leaf.pass.name).copied()).collect();
        Ok(())
    }

    fn add(&mut self, step: Move) -> MoveId {
        MoveId::at(self.moves.iter().position(|known| known.pipeline == step.pipeline).unwrap_or_else(|| {
            self.moves.push(step);
            self.moves.len() - 1
        }))
    }

    fn offer(&mut self, steps: Sequence, odds: f64) {
        match self.phrases.iter_mut().find(|phrase| phrase.steps == steps) {
            Some(phrase) => phrase.odds = odds,
            None => self.phrases.push(Phrase { steps, odds }),
        }
    }
}

/// Whether a nested pipeline has only function and loop passes.
pub fn stays_in_functions(pipeline: &Pipeline) -> bool {
    pipeline.0.iter().all(|element| element.name == "function")
}

/// The moves that this `opt` takes, found by halving, as each question costs a process.
fn accepted<'a>(opt: &Opt, listed: &'a [(&'a str, Move)]) -> Vec<&'a (&'a str, Move)> {
    let all: Vec<String> = listed.iter().map(|(_, step)| step.pipeline.to_string()).collect();
    if opt.text(b"", &all.join(",")).is_ok() {
        return listed.iter().collect();
    }
    if listed.len() <= 1 {
        return Vec::new();
    }
    let (front, back) = listed.split_at(listed.len() / 2);
    let (front, back) = rayon::join(|| accepted(opt, front), || accepted(opt, back));
    [front, back].concat()
}

fn warn_if_unsafe(opt: &Opt, pass: &Pass, progress: &dyn Progress) {
    let name = pass.bare_name();
    let is_listed = PASSES.split_whitespace().any(|text| text.split('<').next() == Some(name));
    if !is_listed && opt.catalog().passes_named(name).next().is_some() {
        progress.warn(&format!("`{name}` is not among the passes known to keep a program's behaviour"));
    }
}
