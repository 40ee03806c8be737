//! What `passmap why` found, and the bug report for a reduced function.

use passmap_interact::repair::Reduction;
use passmap_ir::demangled;
use passmap_map::findings::failure_verb;
use passmap_map::repairs::{Diagnosis, EditFailure, FunctionRepairs, Repair, Tried};
use passmap_support::markdown::code;
use passmap_support::shell::quote;
use passmap_support::words::{count, grouped};

use crate::{Article, Block};

/// The most edits that are named as doing the same as another.
const MOST_ALIKE: usize = 3;

/// The most edits of a function whose stories are not folded.
const MOST_TOLD: usize = 3;

/// The most failures that are shown, and the most functions that are named as having no repair.
const MOST_LISTED: usize = 8;

pub fn diagnosis_article(diagnosis: &Diagnosis) -> Article {
    let Diagnosis { functions, pipeline, llvm, .. } = diagnosis;
    let mut blocks = failures(&diagnosis.failures);
    let (repaired, others): (Vec<_>, Vec<_>) =
        functions.iter().partition(|it| !it.edits.is_empty() || functions.len() == 1);
    if functions.len() > 1 {
        blocks.extend(overview(functions, &repaired, &others));
    }
    for (index, function) in repaired.iter().enumerate() {
        blocks.extend(of_function(function, index == 0 || repaired.len() <= 3));
    }
    for function in others.iter().filter(|it| !it.trades.is_empty()) {
        blocks.push(Block::Folded(
            format!("Trades for {}", code(&demangled(&function.name))),
            of_function(function, false),
        ));
    }
    if functions.is_empty() && blocks.is_empty() {
        blocks.push(Block::Sentence("The pipeline leaves no function to search.".to_owned()));
    }
    for (number, noun) in [(diagnosis.functions_left_out, "function"), (diagnosis.modules_left_out, "module")]
    {
        let sentence =
            format!("Not searched: {}. Raise `--budget`, or choose with `--function`.", count(number, noun));
        blocks.extend((number > 0).then_some(Block::Warning(sentence)));
    }
    let unchecked = count(diagnosis.edits_not_run, "edit");
    let sentence =
        format!("There was no time to run the program under {unchecked}, so its output is unchecked there.");
    blocks.extend((diagnosis.edits_not_run > 0).then_some(Block::Warning(sentence)));
    Article {
        title: format!("What {pipeline} of LLVM {llvm} misses through the order of its passes"),
        blocks,
    }
}

/// For an issue in LLVM's tracker.
pub fn bug_report(reduction: &Reduction) -> Article {
    let Reduction { llvm, pipeline, function, description, edit, ends, .. } = reduction;
    let [(real, before, _), (repaired, after, _)] = ends;
    let [unedited, edited] = ends.each_ref().map(|(.., arguments)| {
        let arguments = Vec::from_iter(arguments.iter().map(|argument| quote(argument))).join(" ");
        Block::Commands(vec![format!("opt {arguments} -S reduced.ll")])
    });
    let (function, size) = (code(function), |size| count(size, "instruction"));
    let blocks = vec![
        Block::Sentence(format!("Seen with LLVM {llvm}, on `reduced.ll`:")),
        Block::Ir(reduction.module.clone()),
        Block::Sentence(format!("{} leaves {} in {function}:", code(pipeline), size(before.size))),
        unedited,
        Block::Ir(real.clone()),
        Block::Sentence(format!(
            "With {} ({description}) it leaves {}, and the estimated cost of a call goes from {} to {}. These passes of \
             the edited pipeline suffice:",
            code(edit),
            grouped(after.size),
            cost(before.cost),
            cost(after.cost)
        )),
        edited,
        Block::Ir(repaired.clone()),
        Block::Section("Cause".to_owned()),
        Block::Sentence(
            "Positions count the passes that `-print-pipeline-passes` prints, from 0.".to_owned(),
        ),
        Block::List(reduction.story.clone()),
    ];
    Article { title: format!("Phase ordering: {pipeline} does better {}", with(description)), blocks }
}

pub(super) fn failures(failures: &[EditFailure]) -> Vec<Block> {
    let mut blocks = Vec::new();
    for (index, failure) in failures.iter().enumerate().take(MOST_LISTED) {
        let edit = if failure.edit.is_empty() {
            "The unedited pipeline".to_owned()
        } else {
            edit_code(&failure.edit)
        };
        let (verb, message) = (failure_verb(failure.kind), failure.message.replace('\n', " "));
        blocks.push(Block::Warning(format!("{edit} {verb} on {}: {message}", code(&failure.program))));
        let commands = Block::Commands(failure.commands.clone());
        blocks.push(if index == 0 { commands } else { Block::Folded("Commands".to_owned(), vec![commands]) });
    }
    let more = failures.len().saturating_sub(MOST_LISTED) as u64;
    blocks
        .extend((more > 0).then(|| Block::Warning(format!("The JSON has {}.", count(more, "more failure")))));
    blocks
}

/// Without the parameter that passmap gives `instcombine` by itself.
pub(super) fn edit_code(edit: &str) -> String {
    code(&edit.replace("<no-verify-fixpoint>", ""))
}

/// Edits that differ only in their last position go together, as in `add:gvn@93` to `@101`.
pub(super) fn some_of(edits: &[String]) -> String {
    let mut groups = Vec::<(&str, Vec<usize>)>::new();
    for edit in edits {
        let (stem, place) = edit
            .rsplit_once('@')
            .and_then(|(stem, it)| Some((stem, Some(it.parse().ok()?))))
            .unwrap_or((edit, None));
        match groups.iter_mut().find(|(known, _)| *known == stem) {
            Some((_, places)) => places.extend(place),
            None => groups.push((stem, Vec::from_iter(place))),
        }
    }
    let name = |(stem, places): &(&str, Vec<usize>)| match places.iter().min().zip(places.iter().max()) {
        None => edit_code(stem),
        Some((first, last)) if first == last => edit_code(&format!("{stem}@{first}")),
        Some((first, last)) => {
            format!("{} ({} positions up to {last})", edit_code(&format!("{stem}@{first}")), places.len())
        }
    };
    let named = Vec::from_iter(groups.iter().take(MOST_ALIKE).map(name)).join(", ");
    if groups.len() > MOST_ALIKE { format!("{named} and {} more", groups.len() - MOST_ALIKE) } else { named }
}

fn with(description: &str) -> String {
    if description.starts_with("without ") { description.to_owned() } else { format!("with {description}") }
}

fn overview(
    all: &[FunctionRepairs],
    repaired: &[&FunctionRepairs],
    others: &[&FunctionRepairs],
) -> Vec<Block> {
    let row = |function: &&FunctionRepairs| {
        let best = &function.edits[0];
        vec![
            code(&demangled(&function.name)),
            change(function.size, best.size, grouped),
            change(function.cost, best.cost, cost),
            edit_code(&best.edit),
        ]
    };
    let tried =
        |functions: &mut dyn Iterator<Item = &FunctionRepairs>| functions.map(|it| it.tried.total()).sum();
    let mut blocks = vec![Block::Sentence(format!(
        "An edit makes {} of {} better. {} ran.",
        repaired.len(),
        count(all.len() as u64, "function"),
        count(tried(&mut all.iter()), "edit")
    ))];
    let headings = vec!["function", ">size", ">cost", "best edit"];
    blocks.extend((!repaired.is_empty()).then(|| Block::Table(headings, repaired.iter().map(row).collect())));
    let mut names =
        Vec::from_iter(others.iter().take(MOST_LISTED).map(|it| code(&demangled(&it.name)))).join(", ");
    names.extend((others.len() > MOST_LISTED).then(|| format!(" and {} more", others.len() - MOST_LISTED)));
    let trades = others.iter().filter(|it| !it.trades.is_empty()).count();
    let trades = if trades > 0 {
        format!(" For {trades} of them there are trades, which `--function` shows.")
    } else {
        String::new()
    };
    blocks.extend((!others.is_empty()).then(|| Block::Sentence(format!("None helps {names}.{trades}"))));
    let cut = all.iter().filter(|it| !it.tried.is_complete || it.tried.unconfirmed > 0).count() as u64;
    let sentence = format!(
        "The budget cut short the search of {}; `--function` gives one more time.",
        count(cut, "function")
    );
    blocks.extend((cut > 0).then_some(Block::Warning(sentence)));
    blocks
}

/// With `is_open`, the best edit's diff and commands are not folded.
fn of_function(function: &FunctionRepairs, is_open: bool) -> Vec<Block> {
    let FunctionRepairs { name, size, edits, trades, .. } = function;
    let title =
        format!("{}: {}, cost {}", code(&demangled(name)), count(*size, "instruction"), cost(function.cost));
    let mut blocks = vec![Block::Section(title)];
    blocks.extend(
        edits.is_empty().then(|| Block::Sentence("No edit that was tried makes it better.".to_owned())),
    );
    let (told, untold) = edits.split_at(edits.len().min(if is_open { MOST_TOLD } else { 1 }));
    for (repair, place) in told.iter().zip(1..) {
        blocks.extend(of_repair(function, repair, &format!("{place}."), is_open && place == 1));
    }
    if !trades.is_empty() && (is_open || edits.is_empty()) {
        let line = |it: &Repair| format!("{}  {}", edit_code(&it.edit), figures(function, it));
        blocks.extend([Block::Heading("Trades".to_owned()), Block::List(trades.iter().map(line).collect())]);
    }
    let rest = untold.iter().zip(told.len() + 1..).map(|(it, place)| (it, format!("{place}.")));
    let rest = rest.chain(trades.iter().map(|it| (it, "Trade:".to_owned())));
    let rest = Vec::from_iter(rest.flat_map(|(repair, label)| of_repair(function, repair, &label, false)));
    blocks.extend((!rest.is_empty()).then(|| Block::Folded("More on the other edits".to_owned(), rest)));
    let reduced = Vec::from_iter(function.reduced.iter().map(|file| code(file))).join(" and ");
    blocks.extend((!reduced.is_empty()).then(|| Block::Sentence(format!("Reduced to {reduced}."))));
    blocks.extend((is_open || edits.is_empty()).then(|| Block::Sentence(effort(&function.tried))));
    blocks
}

fn of_repair(function: &FunctionRepairs, repair: &Repair, label: &str, is_open: bool) -> Vec<Block> {
    let mut lines = Vec::from_iter(repair.explanation.lines().map(str::to_owned));
    lines.extend(
        (!repair.alike.is_empty()).then(|| format!("As good in the search: {}.", some_of(&repair.alike))),
    );
    let others = repair.others;
    lines.extend((others.better + others.worse + others.traded > 0).then(|| {
        let all = count(others.functions, "other function");
        format!(
            "Of the module's {all}: {} better, {} worse, {} traded.",
            others.better, others.worse, others.traded
        )
    }));
    let commands = function.commands.iter().chain([&repair.command]).cloned().collect();
    let proof = vec![Block::Diff(repair.diff.clone()), Block::Commands(commands)];
    let mut blocks = vec![
        Block::Heading(format!("{label} {}  {}", edit_code(&repair.edit), figures(function, repair))),
        Block::List(lines),
    ];
    blocks.extend(if is_open { proof } else { vec![Block::Folded("Diff and commands".to_owned(), proof)] });
    blocks
}

fn figures(function: &FunctionRepairs, repair: &Repair) -> String {
    let (size, cost) =
        (change(function.size, repair.size, grouped), change(function.cost, repair.cost, cost));
    let speedup = repair.speedup.map(|it| format!(", program {it:.3}× as fast")).unwrap_or_default();
    format!("size {size}, cost {cost}{speedup}")
}

fn effort(tried: &Tried) -> String {
    let kinds =
        [(tried.skips, "skip"), (tried.additions, "addition"), (tried.moves, "move"), (tried.pairs, "pair")];
    let kinds =
        Vec::from_iter(kinds.into_iter().filter(|(number, _)| *number > 0).map(|(it, noun)| count(it, noun)));
    let mut sentence = format!("Tried {}", count(tried.total(), "edit"));
    sentence.extend((!kinds.is_empty()).then(|| format!(" ({})", kinds.join(", "))));
    sentence += &format!(", and ruled out {} without a run.", count(tried.ruled_out, "more addition"));
    if !tried.is_complete {
        sentence += " The time ran out before all were tried; raise `--budget`.";
    }
    for (number, what) in
        [(tried.unconfirmed, "there was no time to replay"), (tried.refuted, "plain `opt` did not repeat")]
    {
        sentence.extend((number > 0).then(|| format!(" Left out: {} that {what}.", count(number, "gain"))));
    }
    sentence
}

fn change<T>(before: T, after: T, show: fn(T) -> String) -> String {
    format!("{} → {}", show(before), show(after))
}

fn cost(cost: f64) -> String {
    match cost {
        ..100.0 => format!("{cost:.1}").trim_end_matches(".0").to_owned(),
        ..1e9 => grouped(cost.round() as u64),
        _ => format!("{cost:.3e}"),
    }
}
