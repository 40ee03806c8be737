//! Tunes one program: searches, strips the winner, and proves it with plain `opt`.

mod functions;
mod lanes;
mod subject;

use std::collections::BTreeMap;

use fastrand::Rng;

use self::lanes::Lanes;
pub use self::subject::{Build, Subject};
use crate::error::Rejection;
use crate::pareto::undominated;
use crate::search::{self, Allowance, Landscape, Outcome, Trials};
use crate::step::{MoveId, Sequence};
use crate::{Change, Functions, Objective, Strategy, Tuned};

/// The share of the budget that goes to the common pipeline before functions get their own passes.
const COMMON_SHARE: f64 = 0.4;

/// With two objectives, the search runs in phases: the share of the budget at which each ends, and the
/// weight of the second objective in it.
const PHASES: [(f64, f64); 3] = [(0.4, 0.0), (0.7, 1.0), (1.0, 0.5)];

/// How many of its own best trade-offs a program puts forward for the front.
const MAX_TRADE_OFFS: usize = 12;

pub struct Found {
    pub tuned: Tuned,
    /// With two objectives: pipelines that no other candidate beat in both.
    pub trade_offs: Vec<String>,
}

/// A build that passed every check.
struct Winner {
    pipeline: String,
    pipeline_score: u64,
    functions: BTreeMap<String, Functions>,
    score: u64,
    text_size: Option<u64>,
}

pub fn tune(subject: &Subject) -> Found {
    let lab = subject.lab;
    let mut allowance = Allowance::new(lab.settings.budget, lab.tools.stop, lab.tools.progress);
    // Each program has its own stream, so neither the other programs nor -j affect its result.
    let mut rng =
        Rng::with_seed(subject.program.name.bytes().map(u64::from).fold(lab.settings.seed, passmap_ir::mix));
    let mut notes = Vec::new();

    let mut landscape =
        Pipelines { subject, lanes: Lanes::new(&lab.search_opt, &lab.space, &subject.modules) };
    let start = landscape.start();
    let mut trials = Trials::new(&lab.space, &mut landscape, &mut allowance, start);
    let mut exhausted = explore(subject, &mut trials, &mut rng);
    let mut winner = crown(subject, &mut trials, &mut notes);
    let trade_offs = if lab.settings.objectives.len() == 2 { trade_offs(&mut trials) } else { Vec::new() };
    drop(landscape);

    if lab.settings.per_function && winner.score > 0 {
        allowance.begin_phase(1.0);
        exhausted = false;
        match functions::improve(subject, &winner, &mut allowance, &mut rng) {
            Ok(better) => winner = better.unwrap_or(winner),
            Err(reason) => notes.push(format!("the passes for single functions were turned down: {reason}")),
        }
    }
    // What was turned down is no part of the way to the winner.
    allowance.curve.retain(|&(_, score)| score >= winner.score);
    allowance.record(winner.score);
    let tuned = Tuned {
        name: subject.program.name.clone(),
        baseline: subject.baseline[0],
        best: winner.score,
        pipeline_score: winner.pipeline_score,
        functions: winner.functions,
        text_size: subject.text_size.zip(winner.text_size).map(|(baseline, best)| Change { baseline, best }),
        not_run: subject.not_run(),
        evaluations: allowance.evaluations,
        failures: allowance.failures,
        exhausted,
        seconds: allowance.elapsed().as_secs_f64(),
        curve: allowance.curve.clone(),
        commands: subject.commands(&winner.pipeline),
        pipeline: runnable(&winner.pipeline),
        notes,
    };
    Found { tuned, trade_offs }
}

/// `opt` refuses an empty pipeline.
pub fn runnable(pipeline: &str) -> String {
    if pipeline.is_empty() { "verify" } else { pipeline }.to_owned()
}

/// Runs the strategy, and says whether it ran out of candidates.
fn explore(subject: &Subject, trials: &mut Trials, rng: &mut Rng) -> bool {
    let settings = subject.lab.settings;
    if subject.baseline.iter().all(|&score| score == 0) {
        return true;
    }
    let phases: &[_] = match settings.objectives.len() {
        2 => &PHASES,
        _ if settings.per_function => &[(COMMON_SHARE, 0.0)],
        _ => &[(1.0, 0.0)],
    };
    let mut exhausted = false;
    for &(share, balance) in phases {
        trials.allowance.begin_phase(share);
        trials.balance = balance;
        exhausted = search::search(settings.strategy, settings.keep, trials, rng).is_ok();
    }
    exhausted
}

/// The best candidate that passes every check, or else the baseline.
fn crown(subject: &Subject, trials: &mut Trials, notes: &mut Vec<String>) -> Winner {
    let baseline = subject.baseline[0];
    let leaders: Vec<_> =
        trials.leaders.iter().rev().filter(|(_, score)| *score < baseline).cloned().collect();
    // A leader's fault is likely to be its parent's too, so the steps back double.
    for (sequence, score) in (0..usize::BITS).map_while(|power| leaders.get((1 << power) - 1)) {
        let sequence = stripped(trials, sequence.clone(), 1);
        let score = trials.scores(&sequence).map_or(*score, |scores| scores[0]);
        match prove(subject, &sequence, score) {
            Ok(winner) => return winner,
            Err(reason) => {
                notes.push(format!("`{}` was turned down: {reason}", trials.space.plain_text(&sequence)));
            }
        }
    }
    let (pipeline, functions) = (subject.lab.baseline.clone(), BTreeMap::new());
    Winner { pipeline, pipeline_score: baseline, functions, score: baseline, text_size: subject.text_size }
}

/// Without the steps that add nothing in the first `objectives`.
fn stripped(trials: &mut Trials, sequence: Sequence, objectives: usize) -> Sequence {
    let Some(mut best) = trials.scores(&sequence).map(<[u64]>::to_vec) else { return sequence };
    search::strip(sequence, |shorter| {
        let no_worse =
            |scores: &&[u64]| scores.iter().zip(&best).take(objectives).all(|(new, old)| new <= old);
        let kept = if trials.allowance.is_stopped() { None } else { trials.scores(shorter).filter(no_worse) };
        kept.map(|scores| best = scores.to_vec()).is_some()
    })
}

/// Finds the plainest text with which `opt` reaches the search's score, and verifies its build.
fn prove(subject: &Subject, sequence: &[MoveId], searched: u64) -> Result<Winner, Rejection> {
    let mut rejection = Rejection::new();
    for pipeline in subject.lab.space.spellings(sequence) {
        let replay =
            |opt| subject.replay(opt, &pipeline).and_then(|build| Ok((subject.scores(&build)?[0], build)));
        match replay(subject.opt()) {
            Ok((score, build)) if score <= searched => {
                // Some passes depend on addresses, and a search is drawn to their lucky runs.
                for opt in [subject.opt(), &subject.lab.strict_opt] {
                    let (again, _) = replay(opt)?;
                    if again != score {
                        return Err(format!("`opt` scores it {score} in one run and {again} in another"));
                    }
                }
                subject.verify(&build)?;
                let text_size = subject.score(Objective::TextSize, &build).ok();
                return Ok(Winner {
                    pipeline,
                    pipeline_score: score,
                    functions: BTreeMap::new(),
                    score,
                    text_size,
                });
            }
            Ok((score, _)) => rejection = format!("it scored {searched} in the search and {score} in `opt`"),
            Err(reason) => rejection = reason,
        }
    }
    Err(rejection)
}

fn trade_offs(trials: &mut Trials) -> Vec<String> {
    trials.balance = 0.0;
    let ranking = trials.ranking();
    let points: Vec<_> =
        ranking.iter().map(|(_, outcome)| [0, 1].map(|i| outcome.scores[i] as f64)).collect();
    let front = undominated(&points);
    let last = front.len().saturating_sub(1);
    let mut chosen: Vec<_> =
        (0..MAX_TRADE_OFFS).filter_map(|i| front.get(i * last / (MAX_TRADE_OFFS - 1))).collect();
    chosen.dedup();
    let sequences: Vec<Sequence> = chosen.into_iter().map(|&index| ranking[index].0.clone()).collect();
    let space = trials.space;
    sequences.into_iter().map(|sequence| space.plain_text(&stripped(trials, sequence, 2))).collect()
}

/// Scores sequences that run on every module of a program.
struct Pipelines<'a> {
    subject: &'a Subject<'a>,
    lanes: Lanes<'a>,
}

impl Pipelines<'_> {
    fn start(&mut self) -> Outcome {
        let lab = self.subject.lab;
        let merges_states = matches!(lab.settings.strategy, Strategy::Exhaustive | Strategy::Greedy);
        let state = merges_states
            .then(|| self.evaluate(&lab.space.baseline, true).and_then(|o| o.state).unwrap_or(0));
        Outcome { scores: self.subject.baseline.clone(), state }
    }
}

impl Landscape for Pipelines<'_> {
    fn evaluate(&mut self, sequence: &[MoveId], identify: bool) -> Option<Outcome> {
        let modules = 0..self.subject.modules.len();
        if !identify && self.subject.lab.settings.objectives == [Objective::IrSize] {
            // Counting in the worker saves printing and parsing the module.
            let mut total = 0;
            for module in modules {
                let (session, steps) = self.lanes.route(module, sequence);
                total +=
                    subject::function_sizes(session, &steps).ok()?.iter().map(|(_, size)| size).sum::<u64>();
            }
            return Some(Outcome { scores: vec![total], state: None });
        }
        let build = Build::of(modules.map(|module| {
            let (session, steps) = self.lanes.route(module, sequence);
            session.text_after(&steps)
        }))
        .ok()?;
        let fingerprint =
            |state: u128, module: &passmap_ir::Module| state.rotate_left(1) ^ module.fingerprint();
        let state = if identify { Some(build.parse().ok()?.iter().fold(0, fingerprint)) } else { None };
        Some(Outcome { scores: self.subject.scores(&build).ok()?, state })
    }
}
