//! What `passmap place` and `passmap advise` found.

use passmap_map::findings::NEGLIGIBLE;
use passmap_map::repairs::{Advice, RankedEdit, Ranking, StepCount};
use passmap_support::markdown::code;
use passmap_support::shell::quote;
use passmap_support::words::count;

use super::why::{edit_code, failures, some_of};
use crate::{Article, Block};

/// The rest of a table is folded.
const MOST_ROWS: usize = 12;

/// A longer edit is spelt out in the last column.
const WIDEST: usize = 34;

const FIGURES: [&str; 6] = [">better", ">worse", ">traded", ">size", ">speedup", ">compile"];

pub fn ranking_article(ranking: &Ranking) -> Article {
    let Ranking { pipeline, llvm, .. } = ranking;
    let mut blocks = failures(&ranking.failures);
    let functions = ranking.edits.iter().map(|edit| edit.tally.functions).min().unwrap_or(0);
    let confirming = match ranking.confirmed_on.len() as u64 {
        0 => String::new(),
        programs => format!(", and the best again on other modules, of {}", count(programs, "program")),
    };
    blocks.push(Block::Sentence(format!(
        "Tried {} on {} in {}{confirming}.",
        count(ranking.tried, "edit"),
        count(functions, "function"),
        count(ranking.ranked_on.len() as u64, "program")
    )));
    let title = match &ranking.pass {
        Some(pass) => {
            blocks.extend(positions(ranking));
            format!("Where {} belongs in {pipeline} of LLVM {llvm}", pass.replace("<no-verify-fixpoint>", ""))
        }
        None => {
            blocks.extend(advice(ranking));
            format!("Edits that pay in {pipeline} of LLVM {llvm}")
        }
    };
    blocks.extend(ranking.caveats.iter().cloned().map(Block::Sentence));
    Article { title, blocks }
}

fn positions(ranking: &Ranking) -> Vec<Block> {
    let (some, none): (Vec<_>, Vec<_>) = ranking.edits.iter().partition(|edit| edit.tally.changed > 0);
    let mut blocks = vec![Block::Section("Positions".to_owned())];
    let gains = |edit: &RankedEdit| edit.tally.better + edit.tally.traded > edit.tally.worse;
    let is_faster = |edit: &RankedEdit| edit.speedup.is_some_and(|it| it > 1.0 + NEGLIGIBLE);
    blocks.extend(match some.first().filter(|best| gains(best) || is_faster(best)) {
        Some(best) => {
            let doubt =
                " By size and estimated cost it gains nothing, but executed instructions have the last word.";
            let doubt = if gains(best) { "" } else { doubt };
            let sentence = format!("Best is {}: {}.{doubt}", edit_code(&best.edit), best.description);
            vec![Block::Sentence(sentence), command(best)]
        }
        None if some.iter().any(|edit| edit.tally.better > 0) => {
            vec![Block::Sentence("At no position does it do more good than harm.".to_owned())]
        }
        None => vec![Block::Sentence("At no position does it make a function better.".to_owned())],
    });
    let point = |edit: &RankedEdit| {
        edit.extension_point.as_ref().map_or_else(String::new, |it| match it.distance {
            0 => it.name.clone(),
            _ => format!("{}, after {}", it.name, it.after),
        })
    };
    let row = |edit: &&RankedEdit| [vec![after(edit)], figures(edit), vec![point(edit), fate(edit)]].concat();
    blocks.extend(table(
        &["after"],
        &["nearest extension point", "where its work does not last"],
        some.iter().map(row),
    ));
    if !none.is_empty() {
        let line = |edit: &&RankedEdit| match edit.fired {
            0 => format!("After {}: it changes nothing.", after(edit)),
            fired => {
                format!("After {}: it changes {}; {}.", after(edit), count(fired, "function"), fate(edit))
            }
        };
        blocks.extend([
            Block::Section("Positions at which it makes no difference".to_owned()),
            Block::List(none.iter().map(line).collect()),
        ]);
    }
    if !ranking.extension_points.is_empty() {
        let row = |edit: &RankedEdit| {
            let mut places =
                Vec::from_iter(edit.edit.split(' ').filter_map(position).map(|it| it.to_string()));
            places.dedup();
            let places = places.join(", ");
            [vec![point(edit), places], figures(edit), vec![fate(edit)]].concat()
        };
        blocks.push(Block::Section("Extension points".to_owned()));
        blocks.extend(table(
            &["extension point", "after"],
            &["where its work does not last"],
            ranking.extension_points.iter().map(row),
        ));
    }
    blocks
}

fn advice(ranking: &Ranking) -> Vec<Block> {
    let of = |advice| ranking.edits.iter().filter(move |edit| edit.advice == Some(advice));
    let row = |edit: &RankedEdit| {
        let others = edit
            .confirmation
            .map(|it| format!("{} better, {} worse", it.better, it.worse))
            .unwrap_or_default();
        let alike = if edit.alike.is_empty() {
            String::new()
        } else {
            format!("; the same as {}", some_of(&edit.alike))
        };
        let (short, what) = match edit.edit.split(' ').count() {
            1 if edit_code(&edit.edit).len() <= WIDEST => (edit_code(&edit.edit), edit.description.clone()),
            1 => (
                code(&without_parameters(&edit.edit)),
                format!("{}, as {}", edit.description, edit_code(&edit.edit)),
            ),
            skips => (format!("{skips} skips together"), edit.description.replace(", without ", ", ")),
        };
        [vec![short], figures(edit), vec![others, what + &alike]].concat()
    };
    let table = |rows: Vec<&RankedEdit>| {
        table(&["edit"], &["on the others", "what it is"], rows.into_iter().map(row))
    };
    let mut blocks = vec![Block::Section("Edits that pay".to_owned())];
    blocks.extend(table(of(Advice::Pays).collect()));
    blocks.push(of(Advice::Pays).next().map_or(Block::Sentence("None was confirmed.".to_owned()), command));
    let (busy, idle): (Vec<_>, Vec<_>) =
        of(Advice::CanGo).partition(|edit| edit.fired + edit.tally.changed > 0);
    if busy.len() + idle.len() > 0 {
        blocks.push(Block::Section("Steps that these programs can do without".to_owned()));
        blocks.push(Block::Sentence(
            "Each row was tried alone; two steps may stand in for one another.".to_owned(),
        ));
        blocks.extend(table(busy));
        let steps = Vec::from_iter(idle.iter().map(|edit| edit.description.trim_start_matches("without ")))
            .join(", ");
        let time = -100.0 * idle.iter().map(|edit| edit.compile_cost).sum::<f64>();
        let sentence = format!("These change no function here, and take {time:.1}% of the time: {steps}.");
        blocks.extend((!idle.is_empty()).then_some(Block::Sentence(sentence)));
    }
    for (advice, title) in [
        (Advice::Unconfirmed, "Not confirmed"),
        (Advice::Refuted, "Refuted by the other programs, or by running them"),
    ] {
        let rows = Vec::from_iter(of(advice).filter(|edit| edit.tally.changed > 0));
        blocks.extend(
            (!rows.is_empty()).then(|| Block::Section(title.to_owned())).into_iter().chain(table(rows)),
        );
    }
    blocks
}

/// Without the columns that are empty throughout.
fn table(
    first: &[&'static str],
    last: &[&'static str],
    rows: impl Iterator<Item = Vec<String>>,
) -> Vec<Block> {
    let (mut headings, mut rows) = ([first, &FIGURES, last].concat(), Vec::from_iter(rows));
    for column in (0..headings.len()).rev() {
        if rows.iter().all(|row| row[column].is_empty()) {
            headings.remove(column);
            rows.iter_mut().for_each(|row| drop(row.remove(column)));
        }
    }
    let rest = rows.split_off(MOST_ROWS.min(rows.len()));
    let mut blocks = Vec::from_iter((!rows.is_empty()).then(|| Block::Table(headings.clone(), rows)));
    if !rest.is_empty() {
        blocks.push(Block::Folded(count(rest.len() as u64, "more row"), vec![Block::Table(headings, rest)]));
    }
    blocks
}

fn figures(edit: &RankedEdit) -> Vec<String> {
    let counts = [edit.tally.better, edit.tally.worse, edit.tally.traded].map(|count| count.to_string());
    let speedup = edit.speedup.map(|it| format!("{it:.3}×")).unwrap_or_default();
    [counts, [format!("{:+}", edit.size_change), speedup, format!("{:+.1}%", 100.0 * edit.compile_cost)]]
        .concat()
}

fn command(edit: &RankedEdit) -> Block {
    let arguments = edit.flags.iter().cloned().chain([format!("-passes={}", edit.pipeline)]);
    let arguments = Vec::from_iter(arguments.map(|it| quote(&it).to_string())).join(" ");
    Block::Folded(
        format!("The command for {}", edit_code(&edit.edit)),
        vec![Block::Commands(vec![format!("opt {arguments} -S in.ll")])],
    )
}

fn without_parameters(edit: &str) -> String {
    let ends = edit.split_once('<').zip(edit.rsplit_once('>'));
    ends.map_or(edit.to_owned(), |((start, _), (_, end))| format!("{start}<…>{end}"))
}

fn position(edit: &str) -> Option<usize> {
    edit.rsplit_once('@')?.1.parse().ok()
}

/// The positions of an edit and of those alike, as in `7–12, 15`.
fn after(edit: &RankedEdit) -> String {
    let mut places = Vec::from_iter(edit.alike.iter().chain([&edit.edit]).filter_map(|it| position(it)));
    places.sort_unstable();
    let range = |run: &[usize]| {
        if run.len() == 1 { run[0].to_string() } else { format!("{}–{}", run[0], run[run.len() - 1]) }
    };
    match (&places[..], edit.description.split_once(" after ")) {
        ([_], Some((_, step))) => step.to_owned(),
        _ => Vec::from_iter(places.chunk_by(|a, b| a + 1 == *b).map(range)).join(", "),
    }
}

fn fate(edit: &RankedEdit) -> String {
    let most = |steps: &[StepCount], verb| {
        steps.first().map(|it| format!("{verb} by {} at {} in {}", code(&it.pass), it.position, it.functions))
    };
    let fates = Vec::from_iter(
        most(&edit.undone_by, "undone").into_iter().chain(most(&edit.done_anyway_by, "done anyway")),
    );
    if fates.is_empty() && edit.tally.changed == 0 && edit.fired > 0 {
        "none of it lasts".to_owned()
    } else {
        fates.join(", ")
    }
}
