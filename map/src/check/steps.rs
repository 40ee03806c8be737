//! Steps of a pipeline that lost or gained their use, and `feeds` edges that were lost.
//!
//! A step that is added or removed shifts the positions after it, so the two pipelines are aligned by their passes.

use std::collections::BTreeMap;

use passmap_support::words::count;
use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::ledger::{Detail, Ledger, Verdict};
use super::settings::Measure;
use super::{Category, Evidence};
use crate::StudiedStep;
use crate::steps::{Position, StepEdge, StepLink, StepRelation, StudiedPipeline};

/// By the baseline's position: the step in the baseline, and in the candidate.
type Pairs<'a> = BTreeMap<Position, (StudiedStep<'a>, StudiedStep<'a>)>;

pub fn compare(ledger: &mut Ledger) {
    let (old_map, new_map) = (ledger.old.map, ledger.new.map);
    let covers_all = ledger.covers_all();
    // A check of some passes leaves out the pipelines that do not run them.
    for (side, one, other) in [("baseline", old_map, new_map), ("candidate", new_map, old_map)] {
        for alone in one
            .steps
            .pipelines
            .iter()
            .filter(|it| other.steps.pipeline(&it.name).is_none())
            .filter(|_| covers_all)
        {
            ledger.note(format!(
                "Only the {side} has studied the steps of `{}`, so they were not compared.",
                alone.name
            ));
        }
    }
    for old in &old_map.steps.pipelines {
        let Some(new) = new_map.steps.pipeline(&old.name) else { continue };
        let pairs = align(old_map.steps_of(old), new_map.steps_of(new));
        pairs.values().for_each(|(before, after)| compare_use(ledger, &old.name, before, after));
        if old_map.probed && new_map.probed {
            compare_feeds(ledger, old, new, &pairs);
        }
    }
}

fn align<'a>(old: Vec<StudiedStep<'a>>, new: Vec<StudiedStep<'a>>) -> Pairs<'a> {
    // The baseline's passes have the candidate's ids by now, even those that were renamed.
    let passes =
        |steps: &[StudiedStep<'a>]| Vec::from_iter(steps.iter().map(|it| it.listed.pass.split('<').next()));
    let mut pairs = Pairs::new();
    for operation in capture_diff_slices(Algorithm::Myers, &passes(&old), &passes(&new)) {
        if let DiffOp::Equal { .. } = operation {
            let equal = old[operation.old_range()].iter().zip(&new[operation.new_range()]);
            pairs.extend(equal.map(|(before, after)| (before.position, (before.clone(), after.clone()))));
        }
    }
    pairs
}

fn compare_use(ledger: &mut Ledger, pipeline: &str, before: &StudiedStep, after: &StudiedStep) {
    let (old, new) = (before.worth, after.worth);
    if (old.needed == 0) == (new.needed == 0) || old.failed + new.failed > 0 || !ledger.covers(after.name()) {
        return;
    }
    let (used, is_lost) = if new.needed == 0 { (old, true) } else { (new, false) };
    let verdict = judge(ledger, after, old.needed as f64 - new.needed as f64);
    let summary = format!(
        "`{}` at {} of `{pipeline}` has {} use: {} needed it, and now {}",
        after.name(),
        after.position,
        if is_lost { "lost its" } else { "gained a" },
        count(old.needed, "function"),
        if is_lost {
            "none does".to_owned()
        } else {
            format!("{} {}", new.needed, if new.needed == 1 { "does" } else { "do" })
        },
    );
    let detail = |(program, effect): (&String, &crate::steps::StepEffect)| {
        let text = format!(
            "{}: needed in {}",
            passmap_support::markdown::code(program),
            count(effect.needed, "function")
        );
        Detail::new(effect.needed as f64, text)
    };
    ledger.add(
        verdict,
        Category::Pipeline,
        Some(after.name()),
        summary,
        used.programs.iter().map(detail).collect(),
    );
}

fn compare_feeds(ledger: &mut Ledger, old: &StudiedPipeline, new: &StudiedPipeline, pairs: &Pairs) {
    let mut lost = BTreeMap::<_, Vec<_>>::new();
    for edge in old.edges.iter().filter(|edge| edge.link.relation == StepRelation::Feeds) {
        let (Some((_, from)), Some((_, to))) = (pairs.get(&edge.link.from), pairs.get(&edge.link.to)) else {
            continue;
        };
        let link = StepLink { from: from.position, to: to.position, ..edge.link };
        if new.edges.iter().all(|it| it.link != link)
            && (ledger.covers(from.name()) || ledger.covers(to.name()))
        {
            let verdict = judge(ledger, from, edge.functions as f64);
            lost.entry((from.position, verdict)).or_default().push((edge, from, to));
        }
    }
    for ((_, verdict), mut edges) in lost {
        edges.sort_by_key(|(edge, ..)| std::cmp::Reverse((edge.lasting, edge.functions)));
        let sentence = |(_, from, to): &(&StepEdge, &StudiedStep, &StudiedStep)| {
            format!(
                "`{}` at {} of `{}` no longer feeds `{}` at {}",
                from.name(),
                from.position,
                old.name,
                to.name(),
                to.position
            )
        };
        let more = match edges.len() as u64 - 1 {
            0 => String::new(),
            others => format!(", nor {}", count(others, "other step")),
        };
        let detail = |lost: &(&StepEdge, _, _)| Detail {
            weight: lost.0.functions as f64,
            text: format!("{}: it did in {}", sentence(lost), count(lost.0.functions, "function")),
            evidence: Evidence::of_witness(ledger.old.map, lost.0.witness.as_deref(), true),
        };
        let details = edges.iter().map(detail).collect();
        ledger.add(
            verdict,
            Category::Pipeline,
            Some(edges[0].1.name()),
            sentence(&edges[0]) + &more,
            details,
        );
    }
}

fn judge(ledger: &Ledger, step: &StudiedStep, loss: f64) -> Verdict {
    Verdict::of(loss, ledger.limit(Measure::Steps, Some(step.name()), None), Measure::Steps)
}
