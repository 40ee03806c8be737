//! Says, for each thing in the second module, what a script calls it.

use std::collections::{BTreeMap, BTreeSet};

use passmap_ir::{
    Definition, DefinitionId, DefinitionKind, Identity, Module, Name, Operand, Reference, Symbol, SymbolId,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::twins::Twins;
use crate::matcher::align;
use crate::matching::Matching;
use crate::module::{Diff, SymbolDiff};

pub(super) struct Names<'a> {
    before: &'a Module,
    after: &'a Module,
    diff: &'a Diff,
    matchings: FxHashMap<SymbolId, &'a Matching>,
    added: FxHashSet<SymbolId>,
    symbols: FxHashMap<SymbolId, String>,
    locals: FxHashMap<SymbolId, FxHashMap<Reference, String>>,
    /// Unless it is shared, a node with an identity is named anew for each symbol, since each has its own
    /// pairing of them.
    definitions: FxHashMap<(Option<SymbolId>, DefinitionId), String>,
    /// The first module's definitions, by kind and content.
    available: FxHashMap<(DefinitionKind, u64), Vec<DefinitionId>>,
    /// For each symbol, the node of the first module that each distinct node stands for.
    nodes: FxHashMap<SymbolId, FxHashMap<DefinitionId, DefinitionId>>,
    twins: Twins,
    scopes: [Scope; 3],
    /// Definitions that have a name and still need a line.
    pending: Vec<(SymbolId, DefinitionId)>,
    pub renamed: BTreeMap<String, String>,
    pub left_out: BTreeSet<String>,
}

impl<'a> Names<'a> {
    pub fn new(before: &'a Module, after: &'a Module, diff: &'a Diff) -> Self {
        let after = diff.reread.as_ref().unwrap_or(after);
        let rename = |&(old, new): &(SymbolId, SymbolId)| {
            (before.symbol(old).spelling().to_owned(), after.symbol(new).spelling().to_owned())
        };
        let mut names = Self {
            before,
            after,
            diff,
            matchings: FxHashMap::default(),
            added: FxHashSet::default(),
            symbols: FxHashMap::default(),
            locals: FxHashMap::default(),
            definitions: FxHashMap::default(),
            available: FxHashMap::default(),
            nodes: FxHashMap::default(),
            twins: Twins::default(),
            scopes: Default::default(),
            pending: Vec::new(),
            renamed: diff.renamed.iter().map(rename).collect(),
            left_out: BTreeSet::new(),
        };
        for symbol in &diff.symbols {
            match symbol {
                SymbolDiff::Changed { after, diff, .. } => {
                    names.matchings.extend([(after.id(), &diff.matching)])
                }
                SymbolDiff::Added(symbol) => names.added.extend([symbol.id()]),
                SymbolDiff::Removed(_) => {}
            }
        }
        if before.first_undefined().or(after.first_undefined()).is_some() {
            // New numbers must not define what a fragment leaves undefined.
            names.scopes.iter_mut().for_each(|scope| scope.next_number = 1_000_000);
        }
        for definition in before.definitions() {
            let key = definition.compile_unit().or(definition.content());
            if key.is_some() || definition.kind() != DefinitionKind::Type {
                names.scopes[definition.kind() as usize].reserve(definition.name());
            }
            if let Some(key) = key {
                names.available.entry((definition.kind(), key)).or_default().push(definition.id());
            }
        }
        let partners = after.functions().filter_map(|new| Some((names.partner(new.id())?, &**new)));
        names.twins = Twins::of(before, after, partners);
        names.name_private_symbols();
        names
    }

    /// The name of something that a line of `within` mentions, or `None` if it is unchanged.
    pub fn name(&mut self, within: SymbolId, reference: Reference) -> Option<String> {
        match reference {
            Reference::Symbol(id) => {
                if self.partner(id).is_none() && !self.added.contains(&id) {
                    self.left_out.insert(self.after.symbol(id).spelling().to_owned());
                }
                self.symbols.get(&id).cloned()
            }
            Reference::Definition(id) => Some(self.definition(within, id)),
            Reference::ForeignBlock(function, block) => self.local(function, Reference::Block(block)),
            _ => self.local(within, reference),
        }
    }

    /// The lines of all new definitions that have been named.
    pub fn new_definitions(&mut self) -> Vec<String> {
        let mut lines = Vec::new();
        while let Some(&(within, id)) = self.pending.get(lines.len()) {
            lines.push(self.after.definition(id).text(&mut |reference| self.name(within, reference)));
        }
        lines
    }

    fn partner(&self, id: SymbolId) -> Option<&'a Symbol> {
        self.diff.partners.backward(id.0).map(|old| &**self.before.symbol(SymbolId(old)))
    }

    fn name_private_symbols(&mut self) {
        let globals =
            |module: &'a Module| module.symbols().iter().filter(|symbol| symbol.spelling().starts_with('@'));
        let public: FxHashSet<u64> =
            globals(self.after).filter(|s| !s.is_private()).map(|s| self.after.name_key(s.id())).collect();
        let mut scope = Scope::default();
        let fixed = globals(self.before).chain(globals(self.after).filter(|symbol| !symbol.is_private()));
        fixed.for_each(|symbol| scope.reserve(symbol.spelling()));
        for new in globals(self.after).filter(|symbol| symbol.is_private()) {
            let name = match self.partner(new.id()) {
                Some(old) if public.contains(&self.before.name_key(old.id())) => self
                    .renamed
                    .entry(old.spelling().to_owned())
                    .or_insert(scope.fresh(old.spelling()))
                    .clone(),
                Some(old) => old.spelling().to_owned(),
                None => scope.fresh(new.spelling()),
            };
            self.symbols.insert(new.id(), name);
        }
    }

    fn local(&mut self, function: SymbolId, reference: Reference) -> Option<String> {
        let (old, new) = (self.partner(function)?, self.after.symbol(function));
        let names = self.locals.entry(function).or_insert_with(|| match self.matchings.get(&function) {
            Some(matching) => local_names(old, new, matching),
            None => local_names(old, new, &align(old, new).matching),
        });
        names.get(&reference).cloned()
    }

    fn definition(&mut self, within: SymbolId, id: DefinitionId) -> String {
        let definition = self.after.definition(id);
        let key = ((definition.has_identity() && !self.after.is_shared(id)).then_some(within), id);
        if let Some(name) = self.definitions.get(&key) {
            return name.clone();
        }
        let old = if definition.has_identity() {
            self.same_node(within, id)
        } else if self.twins.doubtful.contains(&id) {
            self.twins.attached.get(&id).copied()
        } else {
            self.same_content(definition)
        };
        let old = old.map(|old| self.before.definition(old));
        // A compile unit keeps its name when its lists change, so that all that points to it still does.
        if old.is_none_or(|old| old.content() != definition.content()) {
            self.pending.push((within, id));
        }
        let name = match old {
            Some(old) => old.name().to_owned(),
            None => self.scopes[definition.kind() as usize].fresh(definition.name()),
        };
        self.definitions.insert(key, name.clone());
        name
    }

    fn same_content(&self, definition: Definition) -> Option<DefinitionId> {
        let candidates =
            self.available.get(&(definition.kind(), definition.compile_unit().or(definition.content())?))?;
        // With typed pointers, two types with one body cannot stand for each other.
        let is_namesake = |&&old: &&DefinitionId| self.before.definition(old).name() == definition.name();
        let namesake =
            (definition.kind() == DefinitionKind::Type).then(|| candidates.iter().find(is_namesake));
        namesake.flatten().or(candidates.first()).copied()
    }

    /// The partner of a distinct node, if all that it reaches is paired likewise.
    fn same_node(&mut self, within: SymbolId, id: DefinitionId) -> Option<DefinitionId> {
        let partner = self.node_partner(within, id)?;
        let mut seen = FxHashSet::default();
        let mut pending = vec![(Reference::Definition(id), Reference::Definition(partner))];
        while let Some(pair) = pending.pop() {
            match pair {
                (Reference::Symbol(new), Reference::Symbol(old))
                    if self.diff.partners.backward(new.0) != Some(old.0) =>
                {
                    return None;
                }
                (Reference::Definition(new), Reference::Definition(old)) if seen.insert(pair) => {
                    let (ours, theirs) = (self.after.definition(new), self.before.definition(old));
                    if ours.has_identity() {
                        self.node_partner(within, new)
                            .map_or(!ours.is_distinct(), |partner| partner == old)
                            .then_some(())?;
                        pending.extend(ours.references().zip(theirs.references()));
                    }
                }
                _ => {}
            }
        }
        Some(partner)
    }

    fn node_partner(&mut self, within: SymbolId, id: DefinitionId) -> Option<DefinitionId> {
        if self.after.is_shared(id) {
            return self.diff.nodes.backward(id);
        }
        let (old, new, matching) =
            (self.partner(within)?, self.after.symbol(within), self.matchings.get(&within)?);
        let nodes = self.nodes.entry(within).or_insert_with(|| {
            let identities = matching
                .entities
                .pairs()
                .map(|(a, b)| (new.entities()[b as usize], old.entities()[a as usize]));
            let nodes = identities.filter_map(|(new, old)| match (new.identity, old.identity) {
                (Identity::Node(new), Identity::Node(old)) => Some((new, old)),
                _ => None,
            });
            nodes.collect()
        });
        nodes.get(&id).copied()
    }
}

/// A matched value or block keeps its old name. A new one keeps its own if that is free.
fn local_names(old: &Symbol, new: &Symbol, matching: &Matching) -> FxHashMap<Reference, String> {
    let mut scope = Scope::default();
    locals(old)
        .filter_map(|(_, local)| local_name(old, local))
        .for_each(|name| scope.reserve(&format!("%{name}")));
    let name = |(reference, local)| {
        let own = local_name(new, local)?;
        let inherited = matching
            .operand_before(local)
            .filter(|_| old.has_body())
            .and_then(|local| local_name(old, local));
        Some((
            reference,
            inherited.map_or_else(|| scope.fresh(&format!("%{own}")), |name| format!("%{name}")),
        ))
    };
    locals(new).filter_map(name).collect()
}

fn locals(function: &Symbol) -> impl Iterator<Item = (Reference, Operand)> {
    let arguments = (0..function.argument_count() as u32).filter(|_| function.has_body());
    (arguments.map(|index| (Reference::Argument(index), Operand::Argument(index))))
        .chain(function.blocks().map(|block| (Reference::Block(block), Operand::Block(block))))
        .chain(function.insts().map(|inst| (Reference::Inst(inst), Operand::Inst(inst))))
}

fn local_name(function: &Symbol, local: Operand) -> Option<Name<'_>> {
    match local {
        Operand::Argument(index) => Some(function.argument_name(index)),
        Operand::Block(block) => Some(function.block_name(block)),
        Operand::Inst(inst) => function.inst_name(inst),
        _ => None,
    }
}

/// The names in use under one sigil.
#[derive(Default)]
struct Scope {
    names: FxHashSet<String>,
    next_number: u64,
    next_suffix: u64,
}

impl Scope {
    fn reserve(&mut self, spelling: &str) {
        match spelling[1..].parse::<u32>() {
            Ok(number) => self.next_number = self.next_number.max(u64::from(number) + 1),
            Err(_) => drop(self.names.insert(spelling[1..].trim_matches('"').to_owned())),
        }
    }

    /// A free name like the given one.
    fn fresh(&mut self, spelling: &str) -> String {
        let (sigil, name) = spelling.split_at(1);
        if name.parse::<u32>().is_ok() {
            self.next_number += 1;
            return format!("{sigil}{}", self.next_number - 1);
        }
        let quote = if name.starts_with('"') { "\"" } else { "" };
        let stem = name.trim_matches('"');
        let mut name = stem.to_owned();
        while !self.names.insert(name.clone()) {
            self.next_suffix += 1;
            name = format!("{stem}.{}", self.next_suffix);
        }
        format!("{sigil}{quote}{name}{quote}")
    }
}
