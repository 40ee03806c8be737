//! Compares parsed functions and modules: edits, distance, replay, conflicts and rebase.
//! Never reads files, runs LLVM or knows the name of a pass.

mod conflicts;
mod contribution;
mod explain;
mod function;
mod matcher;
mod matching;
mod module;
mod patterns;
mod renames;
mod script;
mod shared_nodes;
mod text;
mod uses;
mod view;

pub use conflicts::{Conflict, Conflicts, ModuleConflicts, Rule, ShownConflict, conflicts, module_conflicts};
pub use contribution::{Contribution, Difference, Rebased, Site, Square, contribution, differences, rebase};
pub use explain::{Change, Explanation, Tally, explain};
pub use function::{Edit, FunctionDiff, diff_functions, diff_recorded_functions};
pub use matching::{Matching, Precision, Run};
pub use module::{Diff, Options, SymbolDiff, diff, diff_recorded};
pub use patterns::{Place, places};
pub use script::{PatchError, SCRIPT_VERSION, Script, ScriptError, SymbolScript};
pub use text::{Style, render_function, render_rows};
pub use view::{Mark, Row, changed_tokens, rows, rows_showing};
