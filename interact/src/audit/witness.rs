//! Finds a small module on which plain `opt` repeats a finding of the audit.
//!
//! It comes from the first module, in the order given, on which the finding repeats, so shards agree with
//! a single run. A function alone is tried first, and then all that was watched.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use passmap_differ::{Mark, Options, diff};
use passmap_ir::{Module, parse};
use passmap_llvm::observe::{Mismatch, ModuleObservation, Watched};
use passmap_llvm::{Opt, Pass};
use passmap_support::{Cache, Digest};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::sample::{exported, sample};
use super::{BUDGET, groups, read};
use crate::pairs::View;

/// Functions that are tried alone.
const MOST_CUTS: usize = 3;
const CONTEXT: usize = 2;
const MOST_ROWS: usize = 60;
const LONGEST_LINE: usize = 400;

/// A module that shows a mismatch of one pass.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MismatchWitness {
    /// As in [`Watched`].
    pub pass: String,
    pub level: String,
    pub mismatch: Mismatch,
    pub program: String,
    pub function: String,
    /// The function's IR instructions.
    pub size: u64,
    /// The text of [`Self::file`].
    pub module: String,
    /// From the map's folder.
    pub commands: Vec<String>,
    pub view: View,
}

impl MismatchWitness {
    /// Relative to the map's folder.
    pub fn file(&self) -> String {
        format!("witnesses/audit-{}.ll", &Digest::of(&self.module).to_string()[..12])
    }

    /// Whether the two show the same mismatch of the same pass.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.pass, &self.level, self.mismatch) == (&other.pass, &other.level, other.mismatch)
    }
}

/// At most one witness for each pass and mismatch. Each module is its program's name, what
/// [`super::observe`] saw of `passes` on it, and a way to get its π.
pub fn witnesses(
    opt: &Opt,
    passes: &[Pass],
    modules: &[(&str, &ModuleObservation, impl Fn() -> Option<Arc<[u8]>>)],
    cache: &Cache,
) -> Vec<MismatchWitness> {
    let groups = groups(opt, passes);
    let is_of = |watched: &Watched, pass: &Pass| {
        watched.name == pass.bare_name() && watched.level == pass.level.name()
    };
    let mut pending = Vec::new();
    for group in &groups {
        for (place, pass) in group.iter().enumerate() {
            let mut total = Watched { level: pass.level.name().to_owned(), ..Watched::default() };
            let all = modules.iter().flat_map(|(_, observation, _)| &observation.passes);
            all.filter(|watched| is_of(watched, pass)).for_each(|watched| total.add(watched));
            let mismatches = Mismatch::ALL.iter().filter(|mismatch| mismatch.shows_in(&total));
            pending.extend(mismatches.map(|&mismatch| Search { opt, group, place, mismatch }));
        }
    }

    let mut found: Vec<MismatchWitness> = Vec::new();
    for (program, observation, base) in modules {
        let shows_here = |search: &&Search| {
            let mut watched = observation.passes.iter().filter(|watched| is_of(watched, search.pass()));
            watched.any(|watched| search.mismatch.shows_in(watched))
        };
        let searches: Vec<_> = pending.iter().filter(shows_here).collect();
        let Some(base) = searches.first().and_then(|_| base()) else { continue };
        let (digest, module) = (Digest::of(&base), OnceLock::new());
        let find = |search: &Search| {
            let key = search.key().with(digest);
            let shown = cache.get(key).unwrap_or_else(|| {
                let module = module.get_or_init(|| read(opt, &base));
                let shown = module.as_ref().and_then(|module| search.run(module));
                cache.put(key, &shown);
                shown
            });
            Some(search.witness(program, shown?))
        };
        for witness in searches.into_par_iter().filter_map(find).collect::<Vec<_>>() {
            pending.retain(|search| !search.is_answered_by(&witness));
            if !found.iter().any(|known| known.is_like(&witness)) {
                found.push(witness);
            }
        }
    }
    found
}

pub(super) struct Search<'a> {
    pub opt: &'a Opt,
    /// The passes that were watched one after another, and the place of this one among them.
    pub group: &'a [Pass],
    pub place: usize,
    pub mismatch: Mismatch,
}

/// The part of a witness that holds no path, and so can be cached.
#[derive(Serialize, Deserialize)]
pub(super) struct Shown {
    function: String,
    size: u64,
    module: String,
    view: View,
}

impl Search<'_> {
    fn pass(&self) -> &Pass {
        &self.group[self.place]
    }

    pub fn key(&self) -> Digest {
        let pipelines = Vec::from_iter(self.group.iter().map(|pass| pass.pipeline.as_str())).join(",");
        let subject = format!("audit witness {} {:?}", self.place, self.mismatch);
        Digest::of_passmap().with(self.opt.identity_for(&pipelines)).and(pipelines).and(subject)
    }

    fn is_answered_by(&self, witness: &MismatchWitness) -> bool {
        (self.pass().bare_name(), self.pass().level.name(), self.mismatch)
            == (&witness.pass, &witness.level, witness.mismatch)
    }

    /// Tries π, and then what the earlier passes of the group made of it.
    fn run(&self, base: &Module) -> Option<Shown> {
        let sample = sample(base, BUDGET / self.group.len());
        let sample = sample.as_deref().unwrap_or(base.text());
        let earlier = &self.group[..self.place];
        [&[][..]].into_iter().chain((!earlier.is_empty()).then_some(earlier)).find_map(|earlier| {
            let steps = earlier.iter().map(|pass| pass.pipeline.as_str()).chain(self.pass().adaptor());
            self.smallest(self.opt.text(sample.as_bytes(), &Vec::from_iter(steps).join(",")).ok()?)
        })
    }

    /// Tries the smallest of the `functions` that are known to show it alone, and then the whole module.
    pub fn among(&self, text: String, functions: &BTreeSet<String>) -> Option<Shown> {
        let module = parse(text.clone()).ok()?;
        let mut ranked = Vec::from_iter(functions.iter().filter_map(|name| module.function(name)));
        ranked.sort_by_key(|function| function.instruction_count());
        let cuts = ranked.iter().take(MOST_CUTS).map(|function| exported(module.extract([function.name()])));
        cuts.chain([text]).find_map(|text| Some(self.show(text)?.0))
    }

    fn smallest(&self, text: String) -> Option<Shown> {
        let (whole, before, functions) = self.show(text)?;
        let alone = |name: &String| Some(self.show(exported(before.extract([name])))?.0);
        let has_others = before.functions().nth(1).is_some();
        functions.iter().take(MOST_CUTS).filter(|_| has_others).find_map(alone).or(Some(whole))
    }

    /// Also gives the module, and the functions that show it: the smallest of those that changed first.
    fn show(&self, text: String) -> Option<(Shown, Module, Vec<String>)> {
        let repeated = self.mismatch.repeat(self.opt, self.pass(), &text)?;
        let (before, after) = (parse(text.clone()).ok()?, parse(repeated.after).ok()?);
        let rank = |name: String| {
            let (old, new) = (before.function(&name)?, after.function(&name)?);
            Some((old.fingerprint() == new.fingerprint(), old.instruction_count() as u64, name))
        };
        let mut ranked = Vec::from_iter(repeated.functions.into_iter().filter_map(rank));
        ranked.sort();
        let (_, size, function) = ranked.first()?.clone();
        let view = view(self.pass(), &before, &after, &function)?;
        let functions = ranked.into_iter().map(|(.., name)| name).collect();
        Some((Shown { function, size, module: text, view }, before, functions))
    }

    pub fn witness(&self, program: &str, Shown { function, size, module, view }: Shown) -> MismatchWitness {
        let pass = self.pass();
        let mut witness = MismatchWitness {
            pass: pass.bare_name().to_owned(),
            level: pass.level.name().to_owned(),
            mismatch: self.mismatch,
            program: program.to_owned(),
            function,
            size,
            module,
            commands: Vec::new(),
            view,
        };
        let file = witness.file();
        let run = self.mismatch.shell_text(self.opt, pass, &file, "after.ll");
        witness.commands = vec![run, format!("passmap diff {file} after.ll")];
        witness
    }
}

/// The diff of the modules, beginning with `function`; `None` if they are equivalent.
fn view(pass: &Pass, before: &Module, after: &Module, function: &str) -> Option<View> {
    let mut diff = diff(before, after, &Options::default());
    diff.symbols.sort_by_key(|symbol| symbol.symbol().name() != function);
    let clip = |line: &str| match line.char_indices().nth(LONGEST_LINE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    };
    let all = Vec::from_iter(diff.symbols.iter().flat_map(|symbol| symbol.rows(CONTEXT)));
    let rows = all.iter().take(MOST_ROWS).map(|row| {
        let right = if row.mark == Mark::Same && row.left == row.right { "" } else { &row.right };
        (row.mark.symbol(), clip(&row.left), clip(right))
    });
    let kinds = BTreeMap::from_iter(
        diff.explain().iter().map(|(change, tally)| (change.name().to_owned(), tally.edits as u64)),
    );
    (diff.distance() > 0).then(|| View {
        title: format!("{} alone", pass.name),
        distance: diff.distance() as u64,
        kinds,
        rows: rows.collect(),
        omitted: all.len().saturating_sub(MOST_ROWS) as u64,
    })
}
