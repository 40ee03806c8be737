//! What passes did outside the bodies of functions: to declarations, variables and named metadata.

use std::sync::Arc;

use passmap_differ::{SymbolDiff, diff_functions};
use passmap_ir::{Module, Symbol, SymbolKind};

use super::Error;
use super::record::{GlobalChange, Recording, Run};

impl Recording {
    /// The edits of a run, as far as they are outside functions or were seen in whole modules.
    pub fn module_edits(&self, run: &Run) -> Result<Vec<SymbolDiff>, Error> {
        let mut edits = Vec::new();
        for GlobalChange { symbol, texts } in self.globals.get(&run.number).into_iter().flatten() {
            let [before, after] =
                texts.map(|text| super::parse(text.map_or(Ok(String::new()), |text| self.texts.get(text))?));
            let (before, after) = (before?, after?);
            let Some(name) = symbol else {
                edits.extend(passmap_differ::diff(&before, &after, &Default::default()).symbols);
                continue;
            };
            edits.extend(match [before, after].map(|module| global(&module, name)) {
                [Some(before), Some(after)] => {
                    let diff = diff_functions(&before, &after);
                    (!diff.is_empty()).then_some(SymbolDiff::Changed { before, after, diff })
                }
                [before, after] => before.map(SymbolDiff::Removed).or(after.map(SymbolDiff::Added)),
            });
        }
        cancel_renamings(&mut edits);
        Ok(edits)
    }
}

/// Whether a symbol has no body on either side, so that no function's history has its edit.
pub(super) fn is_global(symbol: &SymbolDiff) -> bool {
    match symbol {
        SymbolDiff::Changed { before, after, .. } => !before.has_body() && !after.has_body(),
        _ => !symbol.symbol().has_body(),
    }
}

/// One that has only a number gets another in a module of its own, where it comes first.
fn global(module: &Module, name: &str) -> Option<Arc<Symbol>> {
    let is_value = |it: &&Arc<Symbol>| {
        matches!(it.kind(), SymbolKind::Variable | SymbolKind::Alias | SymbolKind::Function)
    };
    module.symbols().iter().filter(is_value).find(|it| it.name() == name || super::is_number(name)).cloned()
}

/// The name of a private symbol does not count.
fn cancel_renamings(edits: &mut Vec<SymbolDiff>) {
    let mut index = 0;
    while let Some(edit) = edits.get(index) {
        let is_heir = |other: &SymbolDiff| {
            matches!((edit, other), (SymbolDiff::Removed(old), SymbolDiff::Added(new)) | (SymbolDiff::Added(new), SymbolDiff::Removed(old))
                if old.is_private() && old.fingerprint() == new.fingerprint())
        };
        match edits[index..].iter().position(is_heir) {
            Some(offset) => [index + offset, index].into_iter().for_each(|at| drop(edits.remove(at))),
            None => index += 1,
        }
    }
}
