//! Looks on whole modules for analyses that a pass leaves stale, and finds a small witness of each.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use passmap_llvm::observe::{self, Checked, Mismatch};
use passmap_llvm::{Opt, Pass};
use passmap_support::{Cache, Digest, fallback};
use rayon::prelude::*;

use super::witness::{MismatchWitness, Search};

/// A module by its place in the list, and functions of it.
type ShownIn = (usize, BTreeSet<String>);

/// At most one witness for each pass and analysis, from the first module that gives one. Each module is its
/// program's name, and a way to get its π.
pub fn stale_witnesses(
    opt: &Opt,
    passes: &[Pass],
    modules: &[(&str, impl Fn() -> Option<Arc<[u8]>> + Sync)],
    cache: &Cache,
) -> Vec<MismatchWitness> {
    let found: Vec<_> = modules
        .par_iter()
        .with_max_len(1)
        .map(|(_, base)| Some(stale_in(opt, passes, &base()?, cache)))
        .collect();
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for (module, findings) in found.into_iter().enumerate() {
        for (place, analysis, functions) in findings.into_iter().flatten() {
            places.entry((place, analysis)).or_default().push((module, functions));
        }
    }
    let witness = |((place, analysis), shown_in): ((usize, Checked), Vec<ShownIn>)| {
        let search =
            Search { opt, group: &passes[place..=place], place: 0, mismatch: Mismatch::Stale(analysis) };
        let found = shown_in.iter().find_map(|(module, functions)| {
            let (program, base) = &modules[*module];
            let base = base()?;
            let shown = cache.get_or(search.key().and(&base), || {
                let text = opt
                    .session(base)
                    .exact_text(passes[place].adaptor().unwrap_or_default())
                    .map_err(drop)?;
                Ok::<_, ()>(search.among(text, functions))
            });
            Some(search.witness(program, shown.ok()??))
        });
        if found.is_none() {
            let (pass, name) = (&passes[place].name, analysis.name());
            fallback::report(&format!(
                "`{pass}` seemed to leave `{name}` stale, but plain `opt` did not show it, so it is no finding"
            ));
        }
        found
    };
    let mut witnesses: Vec<MismatchWitness> = Vec::new();
    for found in places.into_par_iter().filter_map(witness).collect::<Vec<_>>() {
        if !witnesses.iter().any(|known| known.is_like(&found)) {
            witnesses.push(found);
        }
    }
    witnesses
}

/// Each pass by its place in the list, with an analysis and the functions in which that is stale.
fn stale_in(
    opt: &Opt,
    passes: &[Pass],
    base: &Arc<[u8]>,
    cache: &Cache,
) -> Vec<(usize, Checked, BTreeSet<String>)> {
    let mut session = opt.session(Arc::clone(base));
    let key = Digest::of_passmap().and("stale").and(base);
    let mut known: BTreeMap<Digest, BTreeMap<Checked, BTreeSet<String>>> = cache.get(key).unwrap_or_default();
    let (mut order, count) = (Vec::from_iter(0..passes.len()), known.len());
    // Passes behind one adaptor share their first steps.
    order.sort_by_key(|&place| passes[place].adaptor());
    let mut findings = Vec::new();
    for place in order {
        let identity = opt.identity_for(&passes[place].pipeline);
        let Some(stale) =
            known.get(&identity).cloned().or_else(|| observe::stale(&mut session, &passes[place]))
        else {
            continue;
        };
        findings.extend(stale.iter().map(|(&analysis, functions)| (place, analysis, functions.clone())));
        known.insert(identity, stale);
    }
    if known.len() > count {
        cache.put(key, &known);
    }
    findings
}
