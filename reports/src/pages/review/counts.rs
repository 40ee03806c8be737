//! The compile cost of a review, LLVM's own counts, and executed instructions.

use passmap_interact::compare::{CompileCost, PassCost, Review, Tally};
use passmap_support::markdown::code;
use passmap_support::words::{count, grouped};

use super::words::{ROWS, percent, signed, signed_percent};
use crate::Block;

pub(super) fn compile_sentence(cost: &CompileCost) -> String {
    let sample = match cost.modules < cost.of {
        true => format!(", on a sample of {} of {}", cost.modules, count(cost.of as u64, "module")),
        false => String::new(),
    };
    let main =
        cost.passes.first().filter(|it| it.baseline.abs_diff(it.candidate) * 10_000 >= cost.baseline).map(
            |it| {
                format!(
                    " The largest part is {}, with {}.",
                    code(&it.name),
                    share_of(cost, it.baseline, it.candidate)
                )
            },
        );
    format!(
        "Compile cost {}: `opt` executes {} instructions, against {}{sample}.{}",
        share_of(cost, cost.baseline, cost.candidate),
        grouped(cost.candidate),
        grouped(cost.baseline),
        main.unwrap_or_default()
    )
}

pub(super) fn compile_passes(cost: &CompileCost) -> Vec<Block> {
    let table = |passes: &[PassCost]| {
        let rows = passes.iter().map(|it| {
            vec![
                code(&it.name),
                grouped(it.baseline),
                grouped(it.candidate),
                share_of(cost, it.baseline, it.candidate),
            ]
        });
        Block::Table(vec!["pass", ">baseline", ">candidate", ">of the whole"], rows.collect())
    };
    let (first, others) = cost.passes.split_at(cost.passes.len().min(ROWS));
    let others = (!others.is_empty())
        .then(|| Block::Folded(format!("{} more", count(others.len() as u64, "pass")), vec![table(others)]));
    [Block::Heading("Compile cost of each pass".to_owned()), table(first)].into_iter().chain(others).collect()
}

pub(super) fn tallies(title: &str, tallies: Option<&[Tally]>) -> Vec<Block> {
    let table = |tallies: &[Tally]| {
        let row = |it: &Tally| {
            vec![
                code(&it.name),
                grouped(it.baseline),
                grouped(it.candidate),
                signed(it.candidate as i64 - it.baseline as i64),
            ]
        };
        Block::Table(vec!["name", ">baseline", ">candidate", ">change"], tallies.iter().map(row).collect())
    };
    let Some(tallies) = tallies.filter(|it| !it.is_empty()) else { return Vec::new() };
    let (first, others) = tallies.split_at(tallies.len().min(ROWS));
    let others =
        (!others.is_empty()).then(|| Block::Folded(count(others.len() as u64, "other"), vec![table(others)]));
    [Block::Heading(format!("{title} that differ")), table(first)].into_iter().chain(others).collect()
}

pub(super) fn speedups(review: &Review) -> Vec<Block> {
    let Some((summary, counter)) = review.comparison.summary.as_ref().zip(review.counter) else {
        return Vec::new();
    };
    let sentence = format!(
        "Executed instructions {} by geometric mean over {} ({}); {} slowed and {} sped up.",
        percent(1.0 / summary.geomean),
        count(summary.measured as u64, "program"),
        counter.name(),
        summary.slowed,
        summary.faster
    );
    let mut moved = review.comparison.by_speedup();
    moved.retain(|(_, speedup)| (speedup - 1.0).abs() >= 0.001);
    moved.drain(moved.len().min(ROWS)..moved.len().saturating_sub(ROWS).max(moved.len().min(ROWS)));
    let rows = Vec::from_iter(moved.iter().map(|(it, speedup)| {
        let [baseline, candidate] = [it.baseline, it.candidate].map(|count| grouped(count.unwrap_or(0)));
        vec![code(&it.name), baseline, candidate, percent(1.0 / speedup)]
    }));
    let table =
        (!rows.is_empty()).then(|| Block::Table(vec!["program", ">baseline", ">candidate", ">change"], rows));
    [Block::Sentence(sentence)].into_iter().chain(table).collect()
}

fn share_of(cost: &CompileCost, baseline: u64, candidate: u64) -> String {
    signed_percent((candidate as f64 - baseline as f64) / cost.baseline.max(1) as f64, 2)
}
