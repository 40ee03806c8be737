//! The edits between two modules.
//!
//! Symbols are paired by name, and private ones by content and by use. A symbol is then compared with its
//! partner, with each private symbol standing for its own partner. So a changed initialiser is one edit.
//! Distinct nodes that symbols share are paired likewise, and renamed symbols by what is left of their names.

use std::sync::Arc;

use passmap_ir::{Identity, Module, Symbol, SymbolId, SymbolKind, mix};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::function::FunctionDiff;
use crate::matcher::{Alignment, align, align_knowing, align_recorded, entity_votes, unique};
use crate::matching::{Pairing, pair_in_order};
use crate::renames;
use crate::shared_nodes::{NodePartners, node_of, shares_nodes};

pub fn diff(before: &Module, after: &Module, options: &Options) -> Diff {
    compare(before, after, options, false)
}

/// As [`diff`], comparing functions as [`crate::diff_recorded_functions`] does.
pub fn diff_recorded(before: &Module, after: &Module, options: &Options) -> Diff {
    compare(before, after, options, true)
}

fn compare(before: &Module, after: &Module, options: &Options, uses_records: bool) -> Diff {
    let mut namesakes = by_name(before, after);
    let renamed = renames::pair_renamed([before, after], &mut namesakes);
    let inverse: Vec<_> = renamed.iter().map(|&(old, new)| (new, old)).collect();
    // The text has parsed before, so this cannot fail.
    let reread = (!renamed.is_empty()).then(|| after.named_like(before, &inverse).ok()).flatten();
    let after = reread.as_ref().unwrap_or(after);
    let mut partners = Partners::find(before, after, namesakes);
    let is_wanted = |symbol: &Symbol| {
        options.functions.is_empty()
            || symbol.kind() == SymbolKind::Function
                && options.functions.iter().any(|name| name == symbol.name())
    };
    let mut symbols = Vec::new();
    let changed = partners.changes(before, after, uses_records, |old, new| is_wanted(old) || is_wanted(new));
    let mut changed = changed.into_iter().peekable();
    for old in before.symbols() {
        match partners.pairing.forward(old.id().0).map(|id| after.symbol(SymbolId(id))) {
            None if is_wanted(old) => symbols.push(SymbolDiff::Removed(Arc::clone(old))),
            None => {}
            Some(new) => {
                if let Some((_, diff)) = changed.next_if(|(id, _)| *id == old.id()) {
                    symbols.push(SymbolDiff::Changed {
                        before: Arc::clone(old),
                        after: Arc::clone(new),
                        diff,
                    });
                }
            }
        }
    }
    let added = after.symbols().iter().filter(|new| partners.pairing.backward(new.id().0).is_none());
    symbols.extend(added.filter(|new| is_wanted(new)).cloned().map(SymbolDiff::Added));
    let Partners { pairing, nodes, .. } = partners;
    let renames = renamed.iter().map(|&(old, new)| [before.symbol(old), after.symbol(new)].map(Arc::clone));
    let renames = renames.filter(|pair| pair.iter().any(|it| is_wanted(it))).collect();
    Diff {
        symbols,
        partners: pairing,
        nodes,
        renames,
        renamed,
        reread,
        is_whole: options.functions.is_empty(),
    }
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Compare only the functions with these names. With none, compare everything.
    pub functions: Vec<String>,
}

#[derive(Debug)]
pub struct Diff {
    /// What differs, in the order of the first module, and then what was added.
    pub symbols: Vec<SymbolDiff>,
    pub(crate) partners: Pairing,
    pub(crate) nodes: NodePartners,
    renames: Vec<[Arc<Symbol>; 2]>,
    /// All symbols that were paired despite their names.
    pub(crate) renamed: Vec<(SymbolId, SymbolId)>,
    /// If there are any, the second module as it was compared: each of them counts as its partner.
    pub(crate) reread: Option<Module>,
    pub(crate) is_whole: bool,
}

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "most are `Changed`")]
pub enum SymbolDiff {
    Added(Arc<Symbol>),
    Removed(Arc<Symbol>),
    Changed { before: Arc<Symbol>, after: Arc<Symbol>, diff: FunctionDiff },
}

impl Diff {
    pub fn distance(&self) -> usize {
        self.symbols.iter().map(SymbolDiff::distance).sum::<usize>() + self.renames.len()
    }

    pub fn is_empty(&self) -> bool {
        self.symbols.is_empty() && self.renames.is_empty()
    }

    /// Each symbol that was paired with one of another name, and that partner. The new name is one edit, which is not
    /// among those of [`Self::symbols`].
    pub fn renames(&self) -> &[[Arc<Symbol>; 2]] {
        &self.renames
    }

    /// Leaves out the edits of other symbols. A script of the rest gives a module between the two.
    pub fn retain(&mut self, is_kept: impl FnMut(&SymbolDiff) -> bool) {
        self.symbols.retain(is_kept);
        self.is_whole = false;
    }
}

impl SymbolDiff {
    /// The symbol in the first module, or in the second if it was added.
    pub fn symbol(&self) -> &Arc<Symbol> {
        match self {
            Self::Added(symbol) | Self::Removed(symbol) | Self::Changed { before: symbol, .. } => symbol,
        }
    }

    /// Adding or removing a function is one edit, whatever its size.
    pub fn distance(&self) -> usize {
        match self {
            Self::Changed { diff, .. } => diff.distance(),
            Self::Added(_) | Self::Removed(_) => 1,
        }
    }
}

struct Partners {
    pairing: Pairing,
    nodes: NodePartners,
    /// Those that pairing had to compute, by symbol of the first module.
    alignments: FxHashMap<SymbolId, Alignment>,
}

/// Which private symbols stand at the same places, according to the symbols that have been asked.
struct Ballot {
    has_voted: Vec<bool>,
    votes: Vec<(SymbolId, SymbolId, u32)>,
}

impl Partners {
    /// Adds to the pairs of public symbols.
    fn find(before: &Module, after: &Module, mut public: Pairing) -> Self {
        let has_private = |module: &Module| module.symbols().iter().any(|symbol| symbol.is_private());
        let have_privates = has_private(before) && has_private(after);
        let have_shared_nodes = before.has_shared_nodes() || after.has_shared_nodes();
        let complete = |first, second, pairing| {
            let mut found =
                Self { pairing, nodes: NodePartners::default(), alignments: FxHashMap::default() };
            if have_privates {
                found = found.with_privates(first, second);
            }
            if have_shared_nodes {
                found.nodes = NodePartners::find([first, second], &found.pairing, &mut found.alignments);
            }
            found
        };
        // A fixed order makes the distance the same in both directions.
        if !(have_privates || have_shared_nodes) || before.fingerprint() <= after.fingerprint() {
            return complete(before, after, public);
        }
        public.invert();
        let Self { mut pairing, nodes, alignments } = complete(after, before, public);
        let inverted = alignments.into_iter().filter_map(|(id, alignment)| {
            let old = SymbolId(pairing.forward(id.0)?);
            Some((old, alignment.inverted(before.symbol(old))))
        });
        let alignments = inverted.collect();
        pairing.invert();
        Self { pairing, nodes: nodes.inverted(), alignments }
    }

    /// Works in canonical order throughout, so that the order of the text cannot break ties.
    fn with_privates(mut self, before: &Module, after: &Module) -> Self {
        let orders = [before.canonical_order(), after.canonical_order()];
        if before.fingerprint() == after.fingerprint() {
            for (old, new) in orders[0].iter().zip(orders[1]) {
                self.pairing.pair(old.0, new.0);
            }
            return self;
        }
        let mut ballot = Ballot { has_voted: vec![false; before.symbols().len()], votes: Vec::new() };
        let content = |symbol: &Symbol| symbol.fingerprint() as u64;
        // From the surest evidence to the weakest.
        while self.pair_by_use([before, after], &orders, true, &mut ballot) {}
        let [old, new] = self.unpaired([before, after], &orders, content);
        for (old, new) in unique(old.into_iter(), new.into_iter()) {
            self.pairing.pair(old, new);
        }
        while self.pair_by_use([before, after], &orders, true, &mut ballot)
            || self.pair_by_use([before, after], &orders, false, &mut ballot)
        {}
        let [old, new] = self.unpaired([before, after], &orders, content);
        pair_in_order(&mut self.pairing, old, new);
        // Two unlike symbols with no use in common are one only if there is no other reading.
        let [old, new] = self.unpaired([before, after], &orders, |symbol| symbol.kind() as u64);
        if old.len() == 1 && new.len() == 1 {
            pair_in_order(&mut self.pairing, old, new);
        }
        self
    }

    /// The private symbols of each module that have no partner yet, with their keys.
    fn unpaired(
        &self,
        modules: [&Module; 2],
        orders: &[&[SymbolId]; 2],
        key: fn(&Symbol) -> u64,
    ) -> [Vec<(u64, u32)>; 2] {
        [0, 1].map(|side| {
            let partner = [Pairing::forward, Pairing::backward][side];
            let symbols = orders[side].iter().map(|&id| modules[side].symbol(id));
            let free = symbols
                .filter(|symbol| symbol.is_private() && partner(&self.pairing, symbol.id().0).is_none());
            free.map(|symbol| (key(symbol), symbol.id().0)).collect()
        })
    }

    /// Pairs the private symbols that paired symbols use at the same places. Returns whether there were any.
    fn pair_by_use(
        &mut self,
        [before, after]: [&Module; 2],
        orders: &[&[SymbolId]; 2],
        is_exact: bool,
        Ballot { has_voted, votes }: &mut Ballot,
    ) -> bool {
        for &id in orders[0] {
            let Some(partner) = self.pairing.forward(id.0) else { continue };
            let (old, new) = (before.symbol(id), after.symbol(SymbolId(partner)));
            let uses_private =
                old.entities().iter().any(|entity| matches!(entity.identity, Identity::Private(_)));
            if std::mem::replace(&mut has_voted[id.0 as usize], true) || !uses_private {
                continue;
            }
            let alignment = self.alignments.entry(id).or_insert_with(|| align(old, new));
            for (a, b, weight) in entity_votes(old, new, &alignment.matching) {
                let identities = (old.entities()[a as usize].identity, new.entities()[b as usize].identity);
                if let (Identity::Private(a), Identity::Private(b)) = identities {
                    votes.push((a, b, weight));
                }
            }
        }
        let ranks = orders.each_ref().map(|order| {
            let mut ranks = vec![0; order.len()];
            order.iter().zip(0..).for_each(|(id, rank)| ranks[id.0 as usize] = rank);
            ranks
        });
        votes.retain(|&(a, b, _)| {
            self.pairing.are_free(a.0, b.0) && before.symbol(a).kind() == after.symbol(b).kind()
        });
        let is_eligible =
            |a, b| !is_exact || before.symbol(a).private_content() == after.symbol(b).private_content();
        let eligible = votes.iter().filter(|&&(a, b, _)| is_eligible(a, b));
        let mut winners = Pairing::new(orders[0].len(), orders[1].len());
        winners.pair_by_votes(
            eligible
                .map(|&(a, b, weight)| (ranks[0][a.0 as usize], ranks[1][b.0 as usize], weight))
                .collect(),
        );
        let pair = |&(a, b): &(u32, u32)| self.pairing.pair(orders[0][a as usize].0, orders[1][b as usize].0);
        winners.pairs().filter(pair).count() > 0
    }

    /// The paired symbols that differ, in order.
    fn changes(
        &mut self,
        before: &Module,
        after: &Module,
        uses_records: bool,
        is_wanted: impl Fn(&Symbol, &Symbol) -> bool,
    ) -> Vec<(SymbolId, FunctionDiff)> {
        let mut changes = Vec::new();
        let mut block_pairings: FxHashMap<SymbolId, Pairing> = FxHashMap::default();
        for (old, new) in self.pairing.pairs() {
            let (old, new) = (before.symbol(SymbolId(old)), after.symbol(SymbolId(new)));
            let partner = |id: SymbolId| self.pairing.forward(id.0).map(SymbolId);
            let is_sharing = shares_nodes(before, old) || shares_nodes(after, new);
            let across = |entity: &passmap_ir::Entity| match entity.identity {
                Identity::Node(_) if !is_sharing => None,
                Identity::Node(_) => {
                    node_of(before, entity).map(|id| self.nodes.forward(id).map(Identity::Node))
                }
                Identity::Private(id) => Some(partner(id).map(Identity::Private)),
                Identity::Block(function, block) => Some(partner(function).and_then(|other| {
                    let blocks = || align(before.symbol(function), after.symbol(other)).matching.blocks;
                    let block = block_pairings.entry(function).or_insert_with(blocks).forward(block.0)?;
                    Some(Identity::Block(other, passmap_ir::BlockId(block)))
                })),
            };
            let pins: Vec<Option<Option<Identity>>> = old.entities().iter().map(across).collect();
            let holds = |(pin, entity): (&Option<_>, &passmap_ir::Entity)| {
                pin.is_none_or(|pin| pin == Some(entity.identity))
            };
            let is_same =
                old.fingerprint() == new.fingerprint() && pins.iter().zip(new.entities()).all(holds);
            if is_same || !is_wanted(old, new) {
                continue;
            }
            let diff = if uses_records && old.record().and(new.record()).is_some() {
                with_pins(old, new, align_recorded(old, new), &pins)
            } else {
                let alignment = self.alignments.remove(&old.id()).unwrap_or_else(|| align(old, new));
                pinned_diff(old, new, alignment, &pins, is_sharing)
            };
            if !diff.is_empty() {
                changes.push((old.id(), diff));
            }
        }
        changes
    }
}

fn by_name(before: &Module, after: &Module) -> Pairing {
    let named = |module: &Module| -> Vec<(u64, u32)> {
        let public = module.symbols().iter().filter(|symbol| !symbol.is_private());
        public
            .map(|symbol| (mix(module.name_key(symbol.id()), symbol.kind() as u64), symbol.id().0))
            .collect()
    };
    let mut pairing = Pairing::new(before.symbols().len(), after.symbols().len());
    pair_in_order(&mut pairing, named(before), named(after));
    pairing
}

/// For each entity of a function: `None` if the modules leave it to the function, else its partner if it has one.
type Pins<'a> = &'a [Option<Option<Identity>>];

/// A function that may have taken one private symbol or shared node for another with the same content is
/// matched again.
fn pinned_diff(
    old: &Symbol,
    new: &Symbol,
    alignment: Alignment,
    pins: Pins,
    is_sharing: bool,
) -> FunctionDiff {
    let finish = |alignment| with_pins(old, new, alignment, pins);
    let has_twins = |symbol: &Symbol| {
        let mut seen = FxHashSet::default();
        let mut pinned = symbol
            .entities()
            .iter()
            .filter(|entity| is_sharing || matches!(entity.identity, Identity::Private(_)));
        pinned.any(|entity| !seen.insert(entity.content))
    };
    let diff = finish(alignment);
    if diff.distance() < 2 || !(has_twins(old) || has_twins(new)) {
        return diff;
    }
    let mut known = Pairing::new(old.entities().len(), new.entities().len());
    pin_entities(&mut known, pins, new);
    let again = finish(align_knowing(old, new, &known));
    if again.distance() < diff.distance() { again } else { diff }
}

fn with_pins(old: &Symbol, new: &Symbol, mut alignment: Alignment, pins: Pins) -> FunctionDiff {
    pin_entities(&mut alignment.matching.entities, pins, new);
    FunctionDiff::new(old, new, alignment)
}

/// Overrules a function's own pairing of those entities that the modules have paired.
fn pin_entities(pairing: &mut Pairing, pins: Pins, new: &Symbol) {
    let indices: FxHashMap<Identity, u32> =
        new.entities().iter().map(|entity| entity.identity).zip(0..).collect();
    let pinned = || (0..).zip(pins).filter_map(|(index, pin)| Some((index, (*pin)?)));
    pinned().for_each(|(index, _)| pairing.unpair(index));
    for (index, partner) in pinned().filter_map(|(index, pin)| Some((index, *indices.get(&pin?)?))) {
        if let Some(rival) = pairing.backward(partner) {
            pairing.unpair(rival);
        }
        pairing.pair(index, partner);
    }
}
