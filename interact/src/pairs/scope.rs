//! The functions on which a function or loop pass can act differently after some edits to a module.
//!
//! Such a pass reads its own function. Of the rest of the module it reads only what that function refers
//! to: the headers of functions, the content of globals, and whether an internal callee has other users,
//! which affects unrolling.

use std::collections::{BTreeMap, BTreeSet};

use passmap_differ::{Diff, Edit, SymbolDiff};
use passmap_ir::{Module, Reference, Symbol, SymbolKind};

pub type Scope = BTreeSet<String>;

/// `None` where the edits may affect every function, as those of the module's flags do.
pub fn of(edits: &Diff, before: &Module, after: &Module) -> Option<Scope> {
    let mut scope = Scope::new();
    let mut altered: BTreeSet<&str> = BTreeSet::new();
    for edited in &edits.symbols {
        let symbol = edited.symbol();
        if !matches!(
            symbol.kind(),
            SymbolKind::Function | SymbolKind::Variable | SymbolKind::Alias | SymbolKind::Comdat
        ) {
            return None;
        }
        match edited {
            SymbolDiff::Changed { before, after, diff } => {
                scope.extend(
                    [before, after].iter().filter(|side| side.has_body()).map(|side| side.name().to_owned()),
                );
                if diff.edits.contains(&Edit::Header) || !(before.has_body() && after.has_body()) {
                    altered.insert(after.name());
                }
            }
            _ => scope.extend(symbol.has_body().then(|| symbol.name().to_owned())),
        }
    }
    let (then, now) = (used_once(before), used_once(after));
    altered.extend(then.symmetric_difference(&now));

    // A constant can lead to another, so what refers to an altered symbol is altered too, up to a body.
    let mut users: BTreeMap<&str, Vec<&Symbol>> = BTreeMap::new();
    for user in after.symbols().iter().filter(|_| !altered.is_empty()) {
        after
            .referenced_by(user)
            .into_iter()
            .for_each(|used| users.entry(used.name()).or_default().push(user));
    }
    let mut pending = Vec::from_iter(altered);
    while let Some(name) = pending.pop() {
        for user in users.remove(name).unwrap_or_default() {
            if user.has_body() {
                scope.insert(user.name().to_owned());
            } else {
                pending.push(user.name());
            }
        }
    }
    Some(scope)
}

/// The internal functions that have exactly one use.
fn used_once(module: &Module) -> BTreeSet<&str> {
    let mut uses: BTreeMap<&str, usize> = BTreeMap::new();
    for reference in module.symbols().iter().flat_map(|symbol| symbol.references()) {
        if let Reference::Symbol(id) = reference
            && let used = module.symbol(id)
            && used.has_body()
            && used.linkage() == "internal"
        {
            *uses.entry(used.name()).or_default() += 1;
        }
    }
    // The function's own header is one of the references.
    uses.into_iter().filter(|&(_, count)| count == 2).map(|(name, _)| name).collect()
}

#[cfg(test)]
mod tests {
    use passmap_differ::{Options, diff};

    const MODULE: &str = "
        @limit = constant i32 40
        @table = constant ptr @limit
        declare void @outside()
        define internal void @helper() { ret void }
        define void @reads() {
          %p = load ptr, ptr @table
          ret void
        }
        define void @calls() {
          call void @outside()
          call void @helper()
          ret void
        }
        define void @also() {
          call void @helper() ; second use
          ret void
        }";

    #[track_caller]
    fn check(from: &str, to: &str, expected: &[&str]) {
        let [before, after] =
            [MODULE.to_owned(), MODULE.replace(from, to)].map(|text| passmap_ir::parse(text).unwrap());
        let scope = super::of(&diff(&before, &after, &Options::default()), &before, &after).unwrap();
        assert_eq!(Vec::from_iter(scope), expected);
    }

    #[test]
    fn a_function_is_in_scope_if_it_can_see_the_change() {
        check("@helper() { ret void }", "@helper() { unreachable }", &["helper"]);
        check("declare void @outside()", "declare void @outside() nounwind", &["calls"]);
        check("i32 40", "i32 41", &["reads"]);
        check("call void @helper() ; second use", "", &["also", "calls"]);
    }
}
