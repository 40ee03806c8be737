//! Pairs symbols whose names differ only in what a compiler made up: Rust's hashes, which change with rustc, its flags
//! and the crate's version, and suffixes such as `.llvm.123`.
//!
//! The instances of a generic function may share a path. They are told apart by their content, then by
//! where they are used, and last by their order.

use std::collections::BTreeMap;

use passmap_ir::{Module, Reference, Symbol, SymbolId, SymbolKind, mix};
use rustc_hash::FxHashSet;

use crate::matcher::unique;
use crate::matching::{Pairing, pair_in_order};

/// What ThinLTO, `-funique-internal-linkage-names` and function merging append, before a number.
const MARKERS: [&str; 3] = [".llvm", ".__uniq", ".content"];

/// The name without what a compiler made up, such as `tiles::cost`.
fn path(symbol: &Symbol) -> Option<String> {
    let mut stem = Some(symbol.name()).filter(|name| !name.starts_with("llvm."))?;
    while let Some((rest, number)) = stem.rsplit_once('.') {
        let marked = MARKERS.iter().find_map(|marker| rest.strip_suffix(marker));
        // The numbers of variables tell the parts of one that was split.
        let is_counter = symbol.kind() == SymbolKind::Function && number.parse::<u64>().is_ok();
        match marked.or(is_counter.then_some(rest)) {
            Some(rest) => stem = rest,
            None => break,
        }
    }
    let demangled = rustc_demangle::try_demangle(stem).ok();
    let has_hash = |name: &rustc_demangle::Demangle| format!("{name:#}") != name.to_string();
    Some(demangled.filter(has_hash).map_or_else(|| stem.to_owned(), |name| format!("{name:#}")))
}

/// Adds to `pairing`, which has the namesakes. Returns the new pairs.
pub(crate) fn pair_renamed(modules: [&Module; 2], pairing: &mut Pairing) -> Vec<(SymbolId, SymbolId)> {
    let paths = [0, 1].map(|side| -> BTreeMap<u32, u64> {
        let partner = [Pairing::forward, Pairing::backward][side];
        let symbols = modules[side].symbols().iter();
        let free = symbols.filter(|it| partner(pairing, it.id().0).is_none() && !it.is_private());
        let key = |symbol: &Symbol| Some(hash(symbol.kind() as u64, &path(symbol)?));
        free.filter(|it| it.spelling().starts_with('@'))
            .filter_map(|it| Some((it.id().0, key(it)?)))
            .collect()
    });
    let first = FxHashSet::from_iter(paths[0].values());
    if !paths[1].values().any(|path| first.contains(path)) {
        return Vec::new();
    }
    let mut search = Search { modules, paths, pairing };
    let by_path = search.unpaired(|_, _| 0);
    search.pair_unique(&by_path);
    let by_content = search.unpaired(content);
    search.pair_unique(&by_content);
    search.pair_by_use();
    let [old, new] = search.unpaired(content);
    pair_in_order(search.pairing, old, new);
    let [old, new] = search.unpaired(|_, _| 0);
    pair_in_order(search.pairing, old, new);
    let partners = search.paths[0].keys().filter_map(|&old| Some((old, search.pairing.forward(old)?)));
    partners.map(|(old, new)| (SymbolId(old), SymbolId(new))).collect()
}

struct Search<'a> {
    modules: [&'a Module; 2],
    /// A hash of the path of each symbol that has no namesake.
    paths: [BTreeMap<u32, u64>; 2],
    pairing: &'a mut Pairing,
}

impl Search<'_> {
    fn is_free(&self, side: usize, id: u32) -> bool {
        [Pairing::forward, Pairing::backward][side](self.pairing, id).is_none()
    }

    /// Each with a key of its path and of what `detail` gives.
    fn unpaired(&self, detail: fn(&Module, &Symbol) -> u64) -> [Vec<(u64, u32)>; 2] {
        [0, 1].map(|side| {
            let module = self.modules[side];
            let free = self.paths[side].iter().filter(|&(&id, _)| self.is_free(side, id));
            free.map(|(&id, &path)| (mix(path, detail(module, module.symbol(SymbolId(id)))), id)).collect()
        })
    }

    fn pair_unique(&mut self, [old, new]: &[Vec<(u64, u32)>; 2]) {
        for (old, new) in unique(old.iter().copied(), new.iter().copied()) {
            self.pairing.pair(old, new);
        }
    }

    /// Pairs what two partners use, in order, and goes on to what that uses.
    fn pair_by_use(&mut self) {
        let mut pending: Vec<(u32, u32)> = self.pairing.pairs().collect();
        // In an order that both directions share.
        let key = |side: usize, id| self.modules[side].name_key(SymbolId(id));
        pending.sort_by_cached_key(|&(old, new)| key(0, old).wrapping_add(key(1, new)));
        while let Some((old, new)) = pending.pop() {
            let (ours, theirs) = (self.used_by(0, old), self.used_by(1, new));
            pair_in_order(self.pairing, ours.clone(), theirs);
            pending.extend(ours.into_iter().filter_map(|(_, old)| Some((old, self.pairing.forward(old)?))));
        }
    }

    /// The unpaired symbols that one names, each once, with their paths.
    fn used_by(&self, side: usize, user: u32) -> Vec<(u64, u32)> {
        let mut seen = FxHashSet::default();
        let used = self.modules[side].symbol(SymbolId(user)).references().filter_map(|it| match it {
            Reference::Symbol(id) => Some((*self.paths[side].get(&id.0)?, id.0)),
            _ => None,
        });
        used.filter(|&(_, id)| self.is_free(side, id) && seen.insert(id)).collect()
    }
}

/// A hash of a symbol's text without the hashes, names and numbers in it.
fn content(module: &Module, symbol: &Symbol) -> u64 {
    let text = symbol.text(&mut |reference| match reference {
        Reference::Symbol(id) if !module.symbol(id).is_private() => path(module.symbol(id)),
        _ => Some(String::new()),
    });
    hash(0, &text)
}

fn hash(seed: u64, text: &str) -> u64 {
    text.bytes().map(u64::from).fold(seed, mix)
}
