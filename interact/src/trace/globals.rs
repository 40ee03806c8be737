//! What passes did outside the bodies of functions: to declarations, variables and named metadata.

use passmap_differ::SymbolDiff;

use super::Error;
use super::log::Run;
use super::record::Recording;

impl Recording {
    /// The edits between the whole modules around a run. There are none if those were not kept.
    pub fn module_edits(&self, run: &Run) -> Result<Vec<SymbolDiff>, Error> {
        let texts = [false, true].map(|ended| self.modules.get(&(run.number, ended)));
        let [Some(&before), Some(&after)] = texts else { return Ok(Vec::new()) };
        if before == after {
            return Ok(Vec::new());
        }
        let [before, after] = [self.texts.get(before)?, self.texts.get(after)?].map(super::parse);
        Ok(passmap_differ::diff(&before?, &after?, &Default::default()).symbols)
    }
}

/// Whether a symbol has no body on either side, so that no function's history has its edit.
pub(super) fn is_global(symbol: &SymbolDiff) -> bool {
    match symbol {
        SymbolDiff::Changed { before, after, .. } => !before.has_body() && !after.has_body(),
        _ => !symbol.symbol().has_body(),
    }
}
