//! Distinct debug nodes with equal content, such as the subprograms of a function and its clone.
//!
//! A diff does not tell them apart, but LLVM's verifier does: a line must not mix the scopes of two twins,
//! nor have the scope of another function. So a script never finds such a node by its content.

use passmap_ir::{Definition, DefinitionId, Module, Reference, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub(super) struct Twins {
    /// The second module's nodes that a function's header reaches, with their counterparts in the first.
    pub attached: FxHashMap<DefinitionId, DefinitionId>,
    /// The second module's nodes that are twins in either module, or that reach one.
    pub doubtful: FxHashSet<DefinitionId>,
}

impl Twins {
    pub fn of<'a>(
        before: &Module,
        after: &'a Module,
        partners: impl Iterator<Item = (&'a Symbol, &'a Symbol)>,
    ) -> Self {
        let repeated = &repeated_contents(before) | &repeated_contents(after);
        if repeated.is_empty() {
            return Self::default();
        }
        let mut attached = FxHashMap::default();
        for (old, new) in partners {
            for node in header_nodes(new) {
                let same = header_nodes(old).find(|old| old.content() == node.content());
                attached.extend(same.map(|old| (node.id(), old.id())));
            }
        }

        let mut users: FxHashMap<DefinitionId, Vec<DefinitionId>> = FxHashMap::default();
        let is_fixed = |node: &Definition| node.compile_unit().is_some() || attached.contains_key(&node.id());
        for user in after.definitions().filter(|node| !is_fixed(node)) {
            for used in user.references().filter_map(definition_id) {
                users.entry(used).or_default().push(user.id());
            }
        }
        let is_twin = |node: &Definition| debug_content(*node).is_some_and(|c| repeated.contains(&c));
        let mut pending: Vec<_> = after.definitions().filter(is_twin).map(Definition::id).collect();
        let mut doubtful = FxHashSet::default();
        while let Some(node) = pending.pop() {
            doubtful.insert(node);
            pending.extend(users.remove(&node).unwrap_or_default());
        }
        let mut twins = Self { attached, doubtful };
        twins.attach_reached(before, after);
        twins
    }

    /// A subprogram and its variables form a cycle, which must be the first module's whole or not at all.
    fn attach_reached(&mut self, before: &Module, after: &Module) {
        let mut pending = Vec::from_iter(self.attached.clone());
        pending.sort_unstable();
        while let Some((new, old)) = pending.pop() {
            let ours = after.definition(new).references().filter_map(definition_id);
            for (new, old) in ours.zip(before.definition(old).references().filter_map(definition_id)) {
                let is_same = after.definition(new).content() == before.definition(old).content();
                if is_same && self.doubtful.contains(&new) && !self.attached.contains_key(&new) {
                    self.attached.insert(new, old);
                    pending.push((new, old));
                }
            }
        }
    }
}

/// `None` but for a distinct debug node.
fn debug_content(node: Definition) -> Option<u64> {
    node.content().filter(|_| node.is_distinct() && !node.has_identity() && node.compile_unit().is_none())
}

fn repeated_contents(module: &Module) -> FxHashSet<u64> {
    let mut seen = FxHashSet::default();
    module.definitions().filter_map(debug_content).filter(|&content| !seen.insert(content)).collect()
}

fn header_nodes(symbol: &Symbol) -> impl Iterator<Item = Definition<'_>> {
    let nodes = symbol.header_references().filter_map(definition_id).map(|id| symbol.definition(id));
    nodes.filter(|&node| debug_content(node).is_some())
}

fn definition_id(reference: Reference) -> Option<DefinitionId> {
    match reference {
        Reference::Definition(id) => Some(id),
        _ => None,
    }
}
