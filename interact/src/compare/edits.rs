//! Runs each pass alone on both sides, and compares its own edits.
//!
//! Inside a pipeline a pass also gets different input once an earlier one has changed. Alone, all
//! that differs is the toolchain, the plugins and the flags, so the difference is the pass's own.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use passmap_differ::{Change, Explanation, Options, diff};
use passmap_llvm::Pass;
use passmap_programs::{Module, Program};
use passmap_support::{Digest, Progress};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{EditChange, PassChange, Request, Side, joined};

/// How often each kind of change was made, by its name.
pub(super) type Counts = BTreeMap<String, u64>;

#[derive(Clone, Default, Serialize, Deserialize)]
struct OwnEdits {
    distance: u64,
    counts: Counts,
}

pub(super) fn compare(request: &Request, programs: &[Program], progress: &dyn Progress) -> Vec<PassChange> {
    let passes = if programs.is_empty() { Vec::new() } else { passes_that_may_differ(request) };
    if passes.is_empty() {
        return Vec::new();
    }
    let modules: Vec<&Module> = programs.iter().flat_map(Program::own_modules).collect();
    progress.stage("running each pass alone", modules.len() as u64);
    let of_module = |module: &&Module| {
        let of_side = |index: usize| {
            own_edits(
                &request.sides()[index],
                request.pass_base,
                module,
                passes.iter().map(|pair| &pair[index]),
            )
        };
        let sides = [of_side(0), of_side(1)];
        progress.advance(1);
        sides
    };
    let found: Vec<_> = modules.par_iter().with_max_len(1).map(of_module).collect();
    let change = |(index, [pass, _]): (usize, &[Pass; 2])| {
        let mut sums = [OwnEdits::default(), OwnEdits::default()];
        // A module counts only where the pass ran on both sides.
        let pairs =
            found.iter().filter_map(|[a, b]| Some([a.get(index)?.as_ref()?, b.get(index)?.as_ref()?]));
        for pair in pairs {
            for (sum, edits) in sums.iter_mut().zip(pair) {
                sum.distance += edits.distance;
                add(&mut sum.counts, &edits.counts);
            }
        }
        pass_change(&pass.name, &sums)
    };
    let mut changes: Vec<PassChange> = passes.iter().enumerate().filter_map(change).collect();
    changes.sort_by_key(|change| Reverse(change.baseline.abs_diff(change.candidate)));
    changes
}

pub(super) fn counts(explanation: &Explanation) -> Counts {
    explanation.iter().map(|(change, tally)| (change.name().to_owned(), tally.count as u64)).collect()
}

pub(super) fn add(sum: &mut Counts, more: &Counts) {
    for (kind, count) in more {
        *sum.entry(kind.clone()).or_default() += count;
    }
}

/// The passes that both sides run, each as the two sides run it.
fn passes_that_may_differ(request: &Request) -> Vec<[Pass; 2]> {
    let [baseline, candidate] = request.sides().map(|side| side.front.opt());
    if baseline.identity() == candidate.identity() {
        return Vec::new();
    }
    let is_studied = |pass: &Pass| {
        let dependents = request.dependents.as_ref();
        dependents
            .is_none_or(|dependents| dependents.passes.iter().any(|other| other.name == pass.bare_name()))
    };
    let others = request.candidate.passes();
    let pair = |pass: Pass| {
        let other = others.iter().find(|other| other.name == pass.name)?.clone();
        (baseline.identity_for(&pass.pipeline) != candidate.identity_for(&other.pipeline))
            .then_some([pass, other])
    };
    request.baseline.passes().into_iter().filter(is_studied).filter_map(pair).collect()
}

/// For each pass in turn; `None` where it failed, and none at all for a bad module.
fn own_edits<'a>(
    side: &Side,
    base: &str,
    module: &Module,
    passes: impl Iterator<Item = &'a Pass>,
) -> Vec<Option<OwnEdits>> {
    let Ok(compiled) = side.front.compile(module) else { return Vec::new() };
    let (opt, key) = (side.front.opt(), Digest::of_passmap().and("own edits").and(&compiled.bitcode));
    let mut session = opt.session(compiled.bitcode);
    let mut starts: BTreeMap<String, Option<passmap_ir::Module>> = BTreeMap::new();
    let mut of_pass = |pass: &Pass| {
        let (start, whole) = (joined([base, pass.adaptor().unwrap_or("")]), joined([base, &pass.pipeline]));
        let edits = side.front.cache().get_or(key.with(opt.identity_for(&whole)), || {
            let before = starts
                .entry(start)
                .or_insert_with_key(|start| passmap_ir::parse(session.text(start).ok()?).ok());
            let (before, after) = (before.as_ref().ok_or(())?, session.text(&whole).map_err(drop)?);
            if after == before.text() {
                return Ok(OwnEdits::default());
            }
            let diff = diff(before, &passmap_ir::parse(after).map_err(drop)?, &Options::default());
            Ok::<_, ()>(OwnEdits { distance: diff.distance() as u64, counts: counts(&diff.explain()) })
        });
        edits.ok()
    };
    passes.map(&mut of_pass).collect()
}

fn pass_change(name: &str, [baseline, candidate]: &[OwnEdits; 2]) -> Option<PassChange> {
    let kinds: BTreeSet<&String> = baseline.counts.keys().chain(candidate.counts.keys()).collect();
    let count = |edits: &OwnEdits, kind: &str| edits.counts.get(kind).copied().unwrap_or(0);
    let change = |kind: &String| EditChange {
        kind: kind.clone(),
        baseline: count(baseline, kind),
        candidate: count(candidate, kind),
    };
    let mut changes: Vec<EditChange> =
        kinds.into_iter().map(change).filter(|c| c.baseline != c.candidate).collect();
    // What the differ could name says more than plain insertions and deletions do.
    let is_named =
        |kind: &str| Change::ALL.iter().any(|change| change.name() == kind && *change < Change::Inserted);
    changes
        .sort_by_key(|change| Reverse((is_named(&change.kind), change.baseline.abs_diff(change.candidate))));
    let (name, baseline, candidate) = (name.to_owned(), baseline.distance, candidate.distance);
    (baseline != candidate || !changes.is_empty()).then_some(PassChange {
        name,
        baseline,
        candidate,
        changes,
    })
}
