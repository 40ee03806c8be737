//! Each function in which a change fires, with what it does there and what comes of that at the end.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use passmap_differ::{Diff, Edit, FunctionDiff, Options, SymbolDiff, diff, diff_functions, rows_showing};
use passmap_ir::{Function, Module, Reference, Symbol, SymbolKind};
use passmap_llvm::follow::Weight;
use passmap_llvm::journal::Journal;
use passmap_llvm::{EditedPipeline, Fault};
use passmap_map::model::View;
use passmap_support::{Cache, Digest};
use serde::{Deserialize, Serialize};

use super::Arm;
use super::arm::Moment;
use super::causes::{Cause, causes, orphans, root};
use super::wording::{self, Spot};
use crate::pairs::view;

/// Of the differences at the end of a function, so many patterns are kept.
const MOST_CONSEQUENCES: usize = 3;

const CONTEXT: usize = 2;
const MOST_ROWS: usize = 24;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Firing {
    pub function: String,
    /// See [`identity`].
    pub identity: Option<Digest>,
    /// `None` if no step is known, and the patterns are those of the end.
    pub pass: Option<String>,
    pub position: Option<usize>,
    pub patterns: Vec<(String, u64)>,
    /// The functions that end otherwise for it: its own, and those that follow it.
    pub ends: Vec<End>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct End {
    pub function: String,
    pub identity: Option<Digest>,
    pub sizes: [u64; 2],
    pub weights: Option<[Weight; 2]>,
    pub patterns: Vec<(String, u64)>,
}

/// One place of a pattern.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Example {
    pub program: String,
    pub module: String,
    pub function: String,
    pub pass: Option<String>,
    pub pattern: String,
    /// Whether its function ends differently, which a test of the whole pipeline needs.
    pub survives: bool,
    /// Of the place, and the size of its function.
    pub edits: usize,
    pub size: usize,
    pub diff: View,
}

/// The two runs on one module.
pub(crate) struct Runs<'a> {
    pub arms: [&'a Arm; 2],
    pub inputs: [&'a [u8]; 2],
    pub journals: [Option<&'a Journal>; 2],
    pub caches: [&'a Cache; 2],
    /// The outputs and their [diff](diff_outputs), unless the texts are the same.
    pub outputs: Option<(&'a [Module; 2], &'a Diff)>,
    pub is_of_a_build: bool,
    /// Whether the ends get their weights.
    pub weighs: bool,
}

/// Declarations of intrinsics come and go with their calls, so they are no changes.
pub(crate) fn diff_outputs([before, after]: &[Module; 2]) -> Diff {
    let mut diff = diff(before, after, &Options::default());
    diff.retain(|it| it.symbol().kind() != SymbolKind::Function || !it.symbol().name().starts_with("llvm."));
    diff
}

/// The same for a function that other modules repeat and change alike; `None` for one that cannot be repeated.
pub(crate) fn identity(forms: [Option<&Symbol>; 2], is_of_a_build: bool) -> Option<Digest> {
    // Lone files may be unrelated programs, and each has its own `main`.
    let symbol =
        forms[0].or(forms[1]).filter(|it| it.has_body() && (is_of_a_build || it.linkage() != "external"))?;
    Some(Digest::of(format!("{} {:?}", symbol.name(), forms.map(|it| it.map(Symbol::fingerprint)))))
}

impl Example {
    /// The lowest is the best.
    pub(crate) fn rank(&self) -> (bool, usize, usize) {
        (!self.survives, self.edits, self.size)
    }
}

/// The firings so far, by function, and the smallest example of each pattern.
#[derive(Default)]
struct Collection {
    /// The functions that both sides end with, in different forms.
    surviving: BTreeSet<String>,
    firings: BTreeMap<String, Firing>,
    examples: BTreeMap<(Option<String>, String), Example>,
}

impl Runs<'_> {
    pub fn firings(&self) -> Result<(Vec<Firing>, Vec<Example>), Fault> {
        let surviving =
            self.changed().filter(|it| is_edited_function(it)).map(|it| it.symbol().name().to_owned());
        let (mut causes, mut found) =
            (self.causes(), Collection { surviving: surviving.collect(), ..Collection::default() });
        let mut pending = BTreeSet::from_iter(
            causes.values().filter(|it| it.leader.is_none()).map(|it| it.function.clone()),
        );
        loop {
            self.look_at_steps(
                causes.values_mut().filter(|it| pending.contains(&it.function)).collect(),
                &mut found,
            )?;
            pending = orphans(&causes, |name| found.firings.contains_key(name));
            if pending.is_empty() {
                break;
            }
            for orphan in causes.values_mut().filter(|it| pending.contains(&it.function)) {
                (orphan.leader, orphan.inlined) = (None, None);
            }
        }
        self.look_at_ends(&causes, &mut found);
        // In a follower, the change may have fired too, and left no trace.
        let (mut passing, followers) =
            (Collection::default(), causes.values_mut().filter(|it| it.leader.is_some()));
        self.look_at_steps(followers.filter_map(|it| it.earlier.as_deref_mut()).collect(), &mut passing)?;
        Ok((
            found.firings.into_values().chain(passing.firings.into_values()).collect(),
            found.examples.into_values().chain(passing.examples.into_values()).collect(),
        ))
    }

    /// Forms mean nothing from one major version to another.
    pub(super) fn causes(&self) -> BTreeMap<String, Cause> {
        let [Some(old), Some(new)] = self.journals else { return BTreeMap::new() };
        if self.arms[0].opt.toolchain().major() != self.arms[1].opt.toolchain().major() {
            return BTreeMap::new();
        }
        let new_headers = self.changed().filter(|it| match it {
            SymbolDiff::Changed { diff, .. } => diff.edits.first() == Some(&Edit::Header),
            _ => false,
        });
        causes(self.arms, [old, new], &new_headers.map(|it| it.symbol().name()).collect())
    }

    fn changed(&self) -> impl Iterator<Item = &SymbolDiff> {
        self.outputs.iter().flat_map(|(_, diff)| &diff.symbols)
    }

    fn look_at_steps(&self, causes: Vec<&mut Cause>, found: &mut Collection) -> Result<(), Fault> {
        let mut wanted: [BTreeSet<Moment>; 2] = Default::default();
        for cause in &causes {
            let moments = [cause.after(0), cause.after(1)]
                .into_iter()
                .chain(cause.is_inliner().then(|| cause.before()));
            moments.for_each(|(side, moment)| _ = wanted[side].insert(moment));
        }
        let mut texts = Vec::new();
        for (side, (wanted, journal)) in wanted.into_iter().zip(self.journals).enumerate() {
            let excerpts =
                journal.map(|it| self.arms[side].excerpts(self.inputs[side], it, wanted, self.caches[side]));
            texts.push(excerpts.transpose()?.unwrap_or_default());
        }
        let function = |(side, moment): (usize, Moment)| {
            passmap_ir::parse(texts[side].get(&moment)?.as_str()).ok()?.function(&moment.0).cloned()
        };
        for cause in causes {
            let Some((old, new)) = function(cause.after(0)).zip(function(cause.after(1))) else { continue };
            let (after, diff) = ([&*old, &*new], diff_functions(&old, &new));
            let mut spots = match function(cause.before()).filter(|_| cause.is_inliner()) {
                Some(before) => wording::inlining(&before, after, &diff),
                None => wording::at_step(cause, after, &diff),
            };
            if spots.is_empty() && !diff.is_empty() {
                cause.leader = cause.inlined.take();
                spots.extend(cause.leader.is_none().then(|| wording::nested_inlining(&diff)));
            }
            let step = (Some(cause.pass.clone()), cause.position);
            found.add(step, identity(after.map(Some), self.is_of_a_build), &old, &spots, |spot| {
                view_of(after, &diff, &spot.edits)
            });
        }
        Ok(())
    }

    /// A symbol that has no cause of its own follows a changed function that names it, as one that was inlined and
    /// deleted does.
    fn look_at_ends(&self, causes: &BTreeMap<String, Cause>, found: &mut Collection) {
        let Some((modules, _)) = self.outputs else { return };
        let fired = |name: &str| {
            Some(root(causes, causes.get(name)?).function.as_str())
                .filter(|it| found.firings.contains_key(*it))
        };
        let mut leaders = BTreeMap::from_iter(
            self.changed().map(|it| it.symbol().name()).filter_map(|it| Some((it, fired(it)?))),
        );
        let mut pending = Vec::from_iter(leaders.clone());
        let changed = BTreeMap::from_iter(self.changed().map(|it| (it.symbol().name(), it)));
        while let Some((user, leader)) = pending.pop() {
            for (module, form) in modules.iter().zip(forms(changed[user])) {
                for reference in form.into_iter().flat_map(Symbol::references) {
                    let Reference::Symbol(id) = reference else { continue };
                    let name = module.symbol(id).name();
                    let is_led = changed.get(name).is_some_and(|it| !is_edited_function(it));
                    if is_led && !leaders.contains_key(name) {
                        leaders.insert(name, leader);
                        pending.push((name, leader));
                    }
                }
            }
        }
        let weights = self.weights(modules);
        for symbol in self.changed() {
            let (name, forms, spots) = (symbol.symbol().name(), forms(symbol), wording::of_symbol(symbol));
            let (identity, leader) = (identity(forms, self.is_of_a_build), leaders.get(name).copied());
            let is_bare_declaration = forms.iter().any(Option::is_none)
                && symbol.symbol().kind() == SymbolKind::Function
                && !symbol.symbol().has_body();
            if leader.is_none() && !is_bare_declaration {
                found.add((None, None), identity, symbol.symbol(), &spots, |spot| match symbol {
                    SymbolDiff::Changed { before, after, diff } => {
                        view_of([before, after], diff, &spot.edits)
                    }
                    _ => view::of_rows(&symbol.rows(CONTEXT), MOST_ROWS),
                });
            }
            let mut patterns = tally(&spots);
            patterns.truncate(if leader.is_some() { MOST_CONSEQUENCES } else { 0 });
            let end = End {
                function: name.to_owned(),
                identity,
                sizes: forms.map(|it| it.map_or(0, Symbol::instruction_count) as u64),
                weights: weights[0].get(name).zip(weights[1].get(name)).map(|(old, new)| [*old, *new]),
                patterns,
            };
            found
                .firings
                .get_mut(leader.unwrap_or(name))
                .into_iter()
                .for_each(|it| it.ends.push(end.clone()));
        }
    }

    /// By one `opt` for both sides, or a change to the cost model would pass for a change to the code.
    fn weights(&self, modules: &[Module; 2]) -> [BTreeMap<String, Weight>; 2] {
        let majors = self.arms.map(|arm| arm.opt.toolchain().major());
        let opt = &self.arms[usize::from(majors[1] > majors[0])].opt;
        let names =
            Vec::from_iter(self.changed().filter(|it| is_edited_function(it)).map(|it| it.symbol().name()));
        modules.each_ref().map(|module| {
            let weigh = || {
                let calls = crate::calls::Calls::of(module);
                let text =
                    module.extract(BTreeSet::from_iter(names.iter().flat_map(|name| calls.below(name))));
                opt.session(text.into_bytes())
                    .follow(&EditedPipeline::as_written(""), |run| run.weigh(&names))
            };
            (self.weighs && !names.is_empty()).then(weigh).and_then(Result::ok).flatten().unwrap_or_default()
        })
    }
}

impl Collection {
    fn add(
        &mut self,
        (pass, position): (Option<String>, Option<usize>),
        identity: Option<Digest>,
        symbol: &Symbol,
        spots: &[Spot],
        draw: impl Fn(&Spot) -> View,
    ) {
        let (function, size) = (symbol.name().to_owned(), symbol.instruction_count());
        let survives = self.surviving.contains(&function);
        let mut smallest_first = Vec::from_iter(spots);
        smallest_first.sort_by_key(|spot| spot.edits.len());
        for spot in smallest_first {
            let (key, edits) = ((pass.clone(), spot.pattern.clone()), spot.edits.len());
            if self.examples.get(&key).is_none_or(|known| (!survives, edits, size) < known.rank()) {
                let (function, (pass, pattern), diff) =
                    (function.clone(), key.clone(), View { distance: edits.max(1) as u64, ..draw(spot) });
                self.examples.insert(
                    key,
                    Example { function, pass, pattern, survives, edits, size, diff, ..Example::default() },
                );
            }
        }
        if !spots.is_empty() {
            let firing = Firing {
                function: function.clone(),
                identity,
                pass,
                position,
                patterns: tally(spots),
                ends: Vec::new(),
            };
            self.firings.entry(function).or_insert(firing);
        }
    }
}

/// The symbol on each side that has it.
pub(crate) fn forms(symbol: &SymbolDiff) -> [Option<&Symbol>; 2] {
    match symbol {
        SymbolDiff::Added(symbol) => [None, Some(symbol)],
        SymbolDiff::Removed(symbol) => [Some(symbol), None],
        SymbolDiff::Changed { before, after, .. } => [Some(before), Some(after)],
    }
}

fn is_edited_function(symbol: &SymbolDiff) -> bool {
    forms(symbol).iter().all(|form| form.is_some_and(Symbol::has_body))
}

/// The most frequent first.
fn tally(spots: &[Spot]) -> Vec<(String, u64)> {
    let mut counts = BTreeMap::<&str, u64>::new();
    spots.iter().for_each(|spot| *counts.entry(&spot.pattern).or_default() += spot.count);
    let mut counts = Vec::from_iter(counts.into_iter().map(|(pattern, count)| (pattern.to_owned(), count)));
    counts.sort_by_key(|(_, count)| Reverse(*count));
    counts
}

fn view_of(functions: [&Function; 2], diff: &FunctionDiff, edits: &[Edit]) -> View {
    let rows = rows_showing(functions, diff, edits, CONTEXT, 0).into_iter().map(|(row, _)| row);
    view::of_rows(&Vec::from_iter(rows), MOST_ROWS)
}
