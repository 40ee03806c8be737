//! The lines of `-debug-pass-manager` and the dumps of `-print-changed`, as events.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use crate::{Opt, process};

pub(super) const MODULE: &str = "[module]";

/// A unit is a function's name, [`MODULE`], or the description of a loop or an SCC.
pub(super) enum Event<'a> {
    Pass {
        class: &'a str,
        unit: &'a str,
    },
    Computed {
        class: &'a str,
        unit: &'a str,
    },
    Invalidated {
        class: &'a str,
        unit: &'a str,
    },
    Cleared {
        unit: &'a str,
    },
    /// The proxy that holds the analyses of all functions is gone.
    FunctionsCleared,
    Before(&'a str),
    After(&'a str),
}

/// Runs a pipeline, and returns its log and whether it came to its end.
pub(super) fn record(opt: &Opt, pipeline: &str, flags: &[String], module: &[u8]) -> (String, bool) {
    let mut command = opt.command();
    // Debug info bears on no analysis, and would have to be numbered for every dump.
    command.arg("-strip-debug");
    command.args(["-disable-output", "-disable-verify", "-debug-pass-manager"]).args(flags);
    command.arg(format!("-passes={pipeline}"));
    match run(opt, command, module) {
        Some(finished) => (String::from_utf8_lossy(&finished.stderr).into_owned(), finished.succeeded()),
        None => (String::new(), false),
    }
}

/// Runs `opt` in a scratch folder, since some passes write files, such as `dot-cfg`.
pub(super) fn run(opt: &Opt, mut command: Command, module: &[u8]) -> Option<process::Finished> {
    let scratch = tempfile::tempdir();
    if let Ok(folder) = &scratch {
        command.current_dir(folder.path());
    }
    process::run(&mut command, module, opt.settings().limits).ok()
}

pub(super) fn events(log: &str) -> Vec<Event<'_>> {
    let mut events = Vec::new();
    let mut dump_start = None;
    let mut offset = 0;
    for line in log.split_inclusive('\n') {
        let is_log = ["Running ", "Invalidating ", "Clearing ", "Skipping ", "*** IR "]
            .iter()
            .any(|word| line.starts_with(word));
        if is_log {
            if let (Some(start), Some(Event::Before(text) | Event::After(text))) =
                (dump_start.take(), events.last_mut())
            {
                *text = &log[start..offset];
            }
            if let Some(event) = event(line.trim_end()) {
                dump_start =
                    matches!(event, Event::Before(_) | Event::After(_)).then_some(offset + line.len());
                events.push(event);
            }
        }
        offset += line.len();
    }
    events
}

fn event(line: &str) -> Option<Event<'_>> {
    if line.starts_with("*** IR Dump Before ") {
        return Some(Event::Before(""));
    } else if line.starts_with("*** IR Dump After ") {
        return Some(Event::After(""));
    }
    let (verb, rest) = line.split_once(": ")?;
    if verb == "Clearing all analysis results for" {
        return Some(Event::Cleared { unit: rest });
    }
    let (full_name, unit) = rest.split_once(" on ")?;
    let template = full_name.split('<').next()?;
    let class = template.rsplit("::").next()?;
    let is_plumbing = class.contains("AnalysisManager") || class == "PassInstrumentationAnalysis";
    let holds_functions =
        ["FunctionAnalysisManager", "AnalysisManager<Function", "AnalysisManager<llvm::Function"];
    match verb {
        "Running pass" => Some(Event::Pass { class, unit: without_size(unit) }),
        "Running analysis" if !is_plumbing => Some(Event::Computed { class, unit }),
        "Invalidating analysis" if !is_plumbing => Some(Event::Invalidated { class, unit }),
        "Invalidating analysis" if unit == MODULE && !full_name.contains("Machine") => {
            holds_functions.iter().any(|name| full_name.contains(name)).then_some(Event::FunctionsCleared)
        }
        _ => None,
    }
}

/// Since LLVM 15 a pass's unit reads `f (9 instructions)`.
fn without_size(unit: &str) -> &str {
    match unit.rsplit_once(" (") {
        Some((name, size)) if size.ends_with(" instructions)") || size.ends_with(" instruction)") => name,
        _ => unit,
    }
}

/// The results that the analysis managers hold, as far as the log has been read.
#[derive(Default)]
pub(super) struct Cached<'a>(BTreeMap<&'a str, BTreeSet<&'a str>>);

impl<'a> Cached<'a> {
    /// Returns the units and classes of the results that the event drops.
    pub fn apply(&mut self, event: &Event<'a>) -> Vec<(&'a str, &'a str)> {
        let cleared = match *event {
            Event::Computed { class, unit } => {
                self.0.entry(unit).or_default().insert(class);
                return Vec::new();
            }
            Event::Invalidated { class, unit } => {
                self.0.entry(unit).or_default().remove(class);
                return vec![(unit, class)];
            }
            Event::Cleared { unit } => vec![unit],
            Event::FunctionsCleared => self.0.keys().copied().filter(|unit| *unit != MODULE).collect(),
            _ => return Vec::new(),
        };
        let results = cleared.into_iter().filter_map(|unit| self.0.remove_entry(unit));
        results.flat_map(|(unit, classes)| classes.into_iter().map(move |class| (unit, class))).collect()
    }

    pub fn of(&self, unit: &str) -> impl Iterator<Item = &'a str> {
        self.0.get(unit).into_iter().flatten().copied()
    }
}
