//! The groups of a review, and the functions that got worse.

use std::collections::BTreeSet;

use passmap_interact::compare::{Group, Regression, Review, Totals};
use passmap_support::markdown::code;
use passmap_support::words::{count, grouped};

use super::words::{ROWS, module_name, name, percent, signed};
use crate::Block;

/// Ten groups should have this share of the places, or the reader is told why not.
const COVERAGE: f64 = 0.8;

pub(super) fn firing(totals: &Totals, largest: &Group, groups: usize) -> String {
    let (places, functions) = (count(totals.places, "place"), count(totals.functions, "function"));
    let step = largest.pass.as_ref().map_or("at the end".to_owned(), |pass| format!("at {}", code(pass)));
    let main = match groups {
        1 => format!(", all {step}"),
        _ => format!(". The largest of {groups} groups has {}, {step}", grouped(largest.totals.places)),
    };
    let followers = match totals.followers {
        0 => String::new(),
        more => format!(", and so {} {}", if more == 1 { "does" } else { "do" }, count(more, "other")),
    };
    let verdicts = [(totals.better, "better"), (totals.worse, "worse"), (totals.traded, "traded")];
    let verdicts =
        verdicts.iter().filter(|it| it.0 > 0).map(|(number, word)| format!(", {} {word}", grouped(*number)));
    format!(
        "The change fires in {places} in {functions}{main}: {}. Of all those functions, {} with {} end differently{followers}. \
         IR size {}{}.",
        largest.summary,
        grouped(totals.surviving_functions),
        count(totals.surviving_places, "place"),
        signed(totals.size),
        String::from_iter(verdicts),
    )
}

pub(super) fn coverage(review: &Review) -> Option<String> {
    let share = review.coverage.filter(|_| review.groups.len() > 10)?;
    let covered = format!(
        "The ten largest of {} groups cover {:.0}% of the places",
        review.groups.len(),
        (100.0 * share).floor()
    );
    if share >= COVERAGE {
        return Some(covered + ".");
    }
    let passes = BTreeSet::from_iter(review.groups.iter().filter_map(|it| it.pass.as_ref())).len();
    let single = count(review.groups.iter().filter(|it| it.totals.functions == 1).count() as u64, "pattern");
    let cause = match passes {
        0 => "no step is known, so the change is mixed with its consequences".to_owned(),
        1 | 2 => "the change rewrites code of many shapes".to_owned(),
        _ => format!("the change reaches {passes} passes"),
    };
    Some(format!("{covered} and no more, as {cause}; {single} show in only one function."))
}

pub(super) fn group_table<'a>(groups: impl Iterator<Item = (usize, &'a Group)>) -> Block {
    let row = |(number, group): (usize, &Group)| {
        let note =
            [(group.is_regression, " (regression)"), (group.is_rare, " (rare)")].into_iter().find(|it| it.0);
        vec![
            number.to_string(),
            group.pass.as_deref().map_or("unknown".to_owned(), code),
            grouped(group.totals.places),
            grouped(group.totals.functions),
            grouped(group.totals.surviving_places),
            signed(group.totals.size),
            group.cost.map(percent).unwrap_or_default(),
            format!("{}{}", group.summary, note.map_or("", |it| it.1)),
        ]
    };
    let headings = vec![">group", "pass", ">places", ">functions", ">survive", ">size", ">cost", "pattern"];
    Block::Table(headings, groups.map(row).collect())
}

pub(super) fn title(number: usize, group: &Group) -> String {
    format!(
        "{number}. {}: {} in {}",
        group.summary,
        count(group.totals.places, "place"),
        count(group.totals.functions, "function")
    )
}

pub(super) fn story(group: &Group) -> Vec<Block> {
    let steps = Vec::from_iter(group.steps.iter().take(ROWS).map(usize::to_string));
    let steps = match steps.len() {
        0 => String::new(),
        number => format!(" (step{} {})", if number == 1 { "" } else { "s" }, steps.join(", ")),
    };
    let when = group
        .pass
        .as_ref()
        .map_or("At the end".to_owned(), |pass| format!("Just after {}{steps}", code(pass)));
    let example = group.example.iter().flat_map(|it| {
        let place =
            format!("{when}, in {} of {}:", name(&it.function), code(&module_name(&it.program, &it.module)));
        [Block::Sentence(place), Block::Diff(it.diff.clone())]
    });
    let consequences = group.consequences.iter().map(|it| format!("{}: {}", it.summary, grouped(it.places)));
    let consequences = (!group.consequences.is_empty()).then(|| {
        let followers = if group.totals.followers > 0 {
            format!(", with {} that follow", grouped(group.totals.followers))
        } else {
            String::new()
        };
        Block::Folded(
            format!("At the end of the pipeline{followers}"),
            vec![Block::List(consequences.collect())],
        )
    });
    let test = group.test.iter().map(|file| Block::Sentence(format!("Test: {}", code(file))));
    example.chain(consequences).chain(test).collect()
}

pub(super) fn regression_table(regressions: &[Regression]) -> Block {
    let row = |it: &Regression| {
        vec![
            name(&it.function),
            code(&module_name(&it.program, &it.module)),
            format!("{} to {}", grouped(it.size[0]), grouped(it.size[1])),
            if it.cost[0] > 0.0 { percent(it.cost[1] / it.cost[0]) } else { String::new() },
            it.pass.iter().map(|pass| format!("{}: ", code(pass))).chain([it.summary.clone()]).collect(),
        ]
    };
    Block::Table(vec!["function", "module", ">size", ">cost", "cause"], regressions.iter().map(row).collect())
}
