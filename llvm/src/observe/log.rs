//! Runs pipelines for their events, and follows which analyses are cached.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use passmap_support::process::{self, Finished};

use crate::events::{MODULE_UNIT, Watch, WatchEnd};
use crate::{Opt, PassEvent, Session};

/// A module whose runs are watched, without its debug info, which affects no analysis.
pub(super) struct Subject<'a> {
    opt: &'a Opt,
    module: &'a [u8],
    session: Session,
}

impl<'a> Subject<'a> {
    pub fn new(opt: &'a Opt, module: &'a [u8]) -> Self {
        Self { opt, module, session: opt.session(module) }
    }

    /// Runs a pipeline, and returns its events and whether it came to its end. With `dumps`, which are the flags
    /// that make `opt` print them, each change is a [`PassEvent::Before`] and a [`PassEvent::Changed`].
    pub fn record(&mut self, pipeline: &str, dumps: Option<&[String]>) -> (Vec<PassEvent>, bool) {
        let functions = dumps.is_none().then_some(&[][..]);
        let watch = Watch {
            edited: None,
            pipeline,
            functions,
            analyses: true,
            strips_debug_info: true,
            length: None,
        };
        let (mut events, mut latest) = (Vec::new(), BTreeMap::new());
        let end = self.session.watch(&watch, &mut |event| match event {
            PassEvent::Symbol { name, ir, .. } => {
                let before = latest.insert(name, ir.clone()).unwrap_or_default();
                if !events.is_empty() {
                    events.extend([PassEvent::Before { ir: before }, PassEvent::Changed { ir }]);
                }
            }
            event => events.push(event),
        });
        match end {
            Ok(None) => self.read_log(pipeline, dumps.unwrap_or_default()),
            end => (events, matches!(end, Ok(Some(WatchEnd::Finished { .. })))),
        }
    }

    fn read_log(&self, pipeline: &str, flags: &[String]) -> (Vec<PassEvent>, bool) {
        let mut command = self.opt.command();
        command
            .args(["-strip-debug", "-disable-output", "-disable-verify", "-debug-pass-manager"])
            .args(flags);
        command.arg(format!("-passes={pipeline}"));
        run(self.opt, command, self.module)
            .map(|run| (PassEvent::all_of(&run), run.succeeded()))
            .unwrap_or_default()
    }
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
