//! What a change did, as a reviewer asks: how often, in which patterns, what got worse, and at what cost.

mod counts;
mod culprits;
mod groups;
mod words;

use std::cmp::Reverse;

use passmap_interact::compare::{Group, Review};
use passmap_support::markdown::code;
use passmap_support::words::count;

use self::counts::{compile_passes, compile_sentence, speedups, tallies};
use self::culprits::{culprit, culprit_sentence};
use self::groups::{coverage, firing, group_table, regression_table, story, title};
use self::words::{ROWS, clipped, name};
use crate::{Article, Block};

/// Groups whose examples are not folded, beside the largest, and groups that are shown at all. JSON has every one.
const UNFOLDED: usize = 2;
const MOST_GROUPS: usize = 100;

/// For a pull request.
pub fn review_article(review: &Review) -> Article {
    let comparison = &review.comparison;
    let sides = [("Baseline", &comparison.baseline), ("Candidate", &comparison.candidate)];
    let mut facts = Vec::from(sides.map(|(name, setup)| format!("{name}: {}", code(&setup.to_string()))));
    facts.extend((!comparison.base.is_empty()).then(|| format!("Base: {}", code(&comparison.base))));
    facts.push(format!("{} of {} unchanged", comparison.unchanged, count(comparison.total, "module")));
    let mut blocks = vec![Block::List(facts)];
    let failures = comparison
        .failures
        .iter()
        .take(ROWS)
        .map(|it| Block::Warning(format!("Failure: {}", clipped(&it.to_string(), 500))));
    blocks.extend(failures);
    let more = comparison.failures.len().saturating_sub(ROWS) as u64;
    blocks.extend((more > 0).then(|| Block::Warning(format!("And {}.", count(more, "more failure")))));
    blocks.extend(review.caveats.iter().map(|caveat| Block::Warning(format!("Note: {caveat}"))));
    blocks.extend(overview(review).into_iter().chain(speedups(review)).chain(details(review)));
    Article { title: "passmap compare".to_owned(), blocks }
}

/// The miscompiles, groups, regressions and compile cost.
pub fn review_blocks(review: &Review) -> Vec<Block> {
    [overview(review), details(review)].concat()
}

fn overview(review: &Review) -> Vec<Block> {
    let mut blocks = Vec::from_iter(review.culprits.iter().map(|it| Block::Warning(culprit_sentence(it))));
    if let Some(largest) = review.groups.iter().rev().max_by_key(|group| group.totals.places) {
        blocks.push(Block::Sentence(firing(&review.totals, largest, review.groups.len())));
        blocks.push(group_table(numbered(review).filter(|(_, group)| group.is_featured)));
        blocks.extend(coverage(review).map(Block::Sentence));
    }
    blocks.extend(review.compile.iter().map(|cost| Block::Sentence(compile_sentence(cost))));
    blocks
}

fn details(review: &Review) -> Vec<Block> {
    let mut blocks = Vec::from_iter(review.culprits.iter().flat_map(culprit));
    let largest =
        numbered(review).min_by_key(|(_, group)| Reverse(group.totals.places)).map(|(number, _)| number);
    for (number, group) in numbered(review).filter(|(_, group)| group.is_featured) {
        match number <= UNFOLDED || Some(number) == largest {
            true => blocks.extend([Block::Heading(title(number, group))].into_iter().chain(story(group))),
            false => blocks.push(Block::Folded(title(number, group), story(group))),
        }
    }
    if !review.regressions.is_empty() {
        let (worst, others) = review.regressions.split_at(review.regressions.len().min(ROWS));
        blocks.push(Block::Heading(format!("{} got worse", count(review.totals.worse, "function"))));
        blocks.push(regression_table(worst));
        blocks
            .extend((!others.is_empty()).then(|| {
                Block::Folded(format!("The next {}", others.len()), vec![regression_table(others)])
            }));
        let tests = review
            .regressions
            .iter()
            .filter_map(|it| Some(format!("Test for {}: {}", name(&it.function), code(it.test.as_ref()?))));
        blocks.push(Block::List(tests.collect()));
    }
    blocks.extend(review.compile.iter().flat_map(compile_passes));
    blocks.extend(tallies("LLVM's remarks", review.remarks.as_deref()));
    blocks.extend(tallies("LLVM's statistics", review.statistics.as_deref()));
    if review.statistics.is_none() && !review.groups.is_empty() {
        blocks.push(Block::Sentence(
            "LLVM gave no statistics; a release build keeps them only with `LLVM_FORCE_ENABLE_STATS`."
                .to_owned(),
        ));
    }
    let others = Vec::from_iter(numbered(review).filter(|(_, group)| !group.is_featured).take(MOST_GROUPS));
    if !others.is_empty() {
        let all = review.groups.iter().filter(|group| !group.is_featured).count();
        let shown = if all > others.len() { format!("{} of ", others.len()) } else { String::new() };
        let title_of_all = format!("{shown}{}", count(all as u64, "other group"));
        blocks.push(Block::Folded(title_of_all, vec![group_table(others.iter().copied())]));
        let stories = others.iter().map(|&(number, group)| Block::Folded(title(number, group), story(group)));
        blocks.push(Block::Folded("Their examples".to_owned(), stories.collect()));
    }
    blocks
}

fn numbered(review: &Review) -> impl Iterator<Item = (usize, &Group)> {
    (1..).zip(&review.groups)
}
