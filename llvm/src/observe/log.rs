//! Runs `opt` for its events, and follows which analyses are cached.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use passmap_support::process::{self, Finished};

use crate::events::MODULE_UNIT;
use crate::{Opt, PassEvent};

/// Runs a pipeline, and returns its events and whether it came to its end.
pub(super) fn record(opt: &Opt, pipeline: &str, flags: &[String], module: &[u8]) -> (Vec<PassEvent>, bool) {
    let mut command = opt.command();
    // Debug info affects no analysis, and would have to be numbered for every dump.
    command.arg("-strip-debug");
    command.args(["-disable-output", "-disable-verify", "-debug-pass-manager"]).args(flags);
    command.arg(format!("-passes={pipeline}"));
    run(opt, command, module).map(|run| (PassEvent::all_of(&run), run.succeeded())).unwrap_or_default()
}

/// Runs `opt` in a scratch folder, since some passes write files, such as `dot-cfg`.
pub(super) fn run(opt: &Opt, mut command: Command, module: &[u8]) -> Option<Finished> {
    let scratch = tempfile::tempdir();
    if let Ok(folder) = &scratch {
        command.current_dir(folder.path());
    }
    process::run(&mut command, module, opt.settings().limits).ok()
}

/// The results that the analysis managers hold, as far as the log has been read.
#[derive(Default)]
pub(super) struct Cached<'a>(BTreeMap<&'a str, BTreeSet<&'a str>>);

impl<'a> Cached<'a> {
    /// Returns the units and classes of the results that the event drops.
    pub fn apply(&mut self, event: &'a PassEvent) -> Vec<(&'a str, &'a str)> {
        let cleared = match event {
            PassEvent::Computed { class, unit } => {
                self.0.entry(unit).or_default().insert(class);
                return Vec::new();
            }
            PassEvent::Invalidated { class, unit } => {
                self.0.entry(unit).or_default().remove(class.as_str());
                return vec![(unit, class)];
            }
            PassEvent::Cleared { unit } => vec![unit.as_str()],
            PassEvent::FunctionsCleared => {
                self.0.keys().copied().filter(|unit| *unit != MODULE_UNIT).collect()
            }
            _ => return Vec::new(),
        };
        let results = cleared.into_iter().filter_map(|unit| self.0.remove_entry(unit));
        results.flat_map(|(unit, classes)| classes.into_iter().map(move |class| (unit, class))).collect()
    }

    pub fn of(&self, unit: &str) -> impl Iterator<Item = &'a str> {
        self.0.get(unit).into_iter().flatten().copied()
    }
}
