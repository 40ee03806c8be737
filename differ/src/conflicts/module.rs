//! Conflicts between two changes to a whole module, with the code involved.

use passmap_ir::{Entity, Identity, InstId, Module, Reference, Symbol, SymbolId, mix};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Conflict, EntityKey, Rule, conflicts_by};
use crate::function::{FunctionDiff, diff_functions};
use crate::module::{Diff, Options, SymbolDiff, diff};

pub fn module_conflicts(base: &Module, left: &Module, right: &Module, options: &Options) -> ModuleConflicts {
    let diffs = [diff(base, left, options), diff(base, right, options)];
    let mut found = ModuleConflicts::default();
    let changes = diffs.each_ref().map(|diff| {
        let existing = diff.symbols.iter().filter(|change| !matches!(change, SymbolDiff::Added(_)));
        existing.map(|change| (change.symbol().id(), change)).collect::<FxHashMap<_, _>>()
    });
    // A shared node is known by the base's node that it stands for.
    let keys = [(left, &diffs[0]), (right, &diffs[1])].map(|(module, diff)| {
        move |entity: &Entity| {
            let Identity::Node(node) = entity.identity else { return entity.content };
            let old = diff.nodes.backward(node).filter(|&old| module.is_shared(node) || base.is_shared(old));
            old.map_or(entity.content, |old| mix(entity.content, old.0.into()))
        }
    });
    for symbol in base.symbols() {
        if let [Some(ours), Some(theirs)] = changes.each_ref().map(|changes| changes.get(&symbol.id())) {
            found.compare(symbol, [ours, theirs], [&keys[0], &keys[1]]);
        }
    }
    found.compare_additions([left, right], &diffs);
    for (side, module) in [left, right].into_iter().enumerate() {
        found.find_uses_of_removed(base, module, side, &diffs[side], &changes[1 - side]);
    }
    found.size = found.list.iter().map(|conflict| conflict.size).sum();
    found
}

#[derive(Clone, Debug, Default)]
pub struct ModuleConflicts {
    pub size: usize,
    pub shared: usize,
    pub list: Vec<ShownConflict>,
}

#[derive(Clone, Debug)]
pub struct ShownConflict {
    /// The function or global, without sigil or quotes.
    pub name: String,
    /// The same as it is written.
    pub spelling: String,
    pub rule: Rule,
    pub size: usize,
    /// The label of the block in the base, with its `%`.
    pub block: Option<String>,
    /// Where it is in the text of the base, unless both sides add it.
    pub line: Option<usize>,
    /// The lines involved in the base, the left and the right. A side that removed them has none.
    pub code: [Vec<String>; 3],
}

impl ModuleConflicts {
    fn compare(&mut self, base: &Symbol, changes: [&SymbolDiff; 2], keys: [EntityKey; 2]) {
        let sides = changes.map(|change| match change {
            SymbolDiff::Changed { after, diff, .. } => Some((&**after, diff)),
            _ => None,
        });
        match sides {
            [None, None] => self.shared += 1,
            [Some(left), Some(right)] => {
                let found = conflicts_by(base, left, right, keys);
                self.shared += found.shared;
                let first = self.list.len();
                self.list.extend(found.list.iter().map(|conflict| show(base, [left, right], conflict)));
                self.list[first..].sort_by_key(|conflict| conflict.line);
            }
            [Some((_, diff)), None] | [None, Some((_, diff))] => {
                let [left, right] = sides.map(|side| side.map(|(symbol, _)| symbol));
                self.list.push(whole(base, Rule::RemovedBlock, diff.distance(), [Some(base), left, right]));
            }
        }
    }

    /// Both sides add a symbol of one name, or private symbols with one content.
    fn compare_additions(&mut self, modules: [&Module; 2], diffs: &[Diff; 2]) {
        let [ours, theirs] = [0, 1].map(|side| {
            let added = diffs[side].symbols.iter().filter(|change| matches!(change, SymbolDiff::Added(_)));
            let key = |symbol: &Symbol| {
                if symbol.is_private() {
                    symbol.fingerprint()
                } else {
                    modules[side].name_key(symbol.id()).into()
                }
            };
            added.map(|change| (key(change.symbol()), &**change.symbol())).collect::<Vec<_>>()
        });
        let mut waiting: FxHashMap<u128, Vec<&Symbol>> = FxHashMap::default();
        theirs.into_iter().for_each(|(key, symbol)| waiting.entry(key).or_default().push(symbol));
        for (key, left) in ours {
            let Some(right) = waiting.get_mut(&key).and_then(Vec::pop) else { continue };
            match diff_functions(left, right).distance() {
                0 => self.shared += 1,
                size => self.list.push(whole(left, Rule::BothInsert, size, [None, Some(left), Some(right)])),
            }
        }
    }

    /// `side` has a symbol use what it did not use before and what the other side removes.
    fn find_uses_of_removed(
        &mut self,
        base: &Module,
        module: &Module,
        side: usize,
        diff: &Diff,
        others: &FxHashMap<SymbolId, &SymbolDiff>,
    ) {
        let is_removed = |id: &SymbolId| matches!(others.get(id), Some(SymbolDiff::Removed(_)));
        for change in &diff.symbols {
            let (old, new) = match change {
                SymbolDiff::Changed { before, after, .. } if !is_removed(&before.id()) => {
                    (Some(before), after)
                }
                SymbolDiff::Added(symbol) => (None, symbol),
                _ => continue,
            };
            let used_before: FxHashSet<Reference> = old.iter().flat_map(|old| old.references()).collect();
            for used in module.referenced_by(new) {
                let victim = diff.partners.backward(used.id().0).map(SymbolId).filter(is_removed);
                let Some(victim) = victim.filter(|&id| !used_before.contains(&Reference::Symbol(id))) else {
                    continue;
                };
                let is_user =
                    |&inst: &InstId| new.inst_references(inst).any(|r| r == Reference::Symbol(used.id()));
                let mut users: Vec<String> =
                    new.insts().filter(is_user).map(|inst| new.inst_text(inst, &mut |_| None)).collect();
                users.extend(users.is_empty().then(|| new.header_text(&mut |_| None)));
                let mut conflict =
                    whole(new, Rule::UseOfDeleted, users.len() + 1, [Some(base.symbol(victim)), None, None]);
                conflict.code[1 + side] = users;
                self.list.push(conflict);
            }
        }
    }
}

fn whole(symbol: &Symbol, rule: Rule, size: usize, versions: [Option<&Symbol>; 3]) -> ShownConflict {
    ShownConflict {
        name: symbol.name().to_owned(),
        spelling: symbol.spelling().to_owned(),
        rule,
        size,
        block: None,
        line: versions[0].map(Symbol::line),
        code: versions
            .map(|version| version.iter().map(|symbol| symbol.header_text(&mut |_| None)).collect()),
    }
}

fn show(base: &Symbol, sides: [(&Symbol, &FunctionDiff); 2], conflict: &Conflict) -> ShownConflict {
    let mut shown =
        whole(base, conflict.rule, conflict.size, [Some(base), Some(sides[0].0), Some(sides[1].0)]);
    if conflict.base.is_empty() && conflict.inserted.iter().all(Vec::is_empty) {
        return shown;
    }
    let lines = |function: &Symbol, mut insts: Vec<InstId>| {
        insts.sort_unstable();
        insts.into_iter().map(|inst| function.inst_text(inst, &mut |_| None)).collect()
    };
    let [left, right] = [0, 1].map(|side| {
        let (function, diff) = sides[side];
        let kept = conflict.base.iter().filter_map(|&inst| diff.matching.inst_after(inst));
        lines(function, kept.chain(conflict.inserted[side].iter().copied()).collect())
    });
    let following = || {
        let next = InstId(conflict.inserted[0].last()?.0 + 1);
        sides[0]
            .1
            .matching
            .inst_before(Some(next).filter(|next| next.index() < sides[0].0.instruction_count())?)
    };
    let place = conflict
        .base
        .first()
        .copied()
        .or_else(following)
        .or(conflict.block.map(|block| base.first_inst(block)));
    shown.code = [lines(base, conflict.base.clone()), left, right];
    shown.block = conflict.block.map(|block| format!("%{}", base.block_name(block)));
    shown.line = place.map(|inst| base.inst_line(inst)).or(shown.line);
    shown
}
