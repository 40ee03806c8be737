//! Reads events from the log of `opt -debug-pass-manager`, and from the dumps of `-print-changed`.

use std::collections::VecDeque;
use std::io::{self, BufRead};

use super::PassEvent;

const BANNERS: [&str; 6] = [
    "*** IR ",
    "Running pass: ",
    "Skipping pass: ",
    "Running analysis: ",
    "Invalidating analysis: ",
    "Clearing all analysis",
];

/// The events of a log, read as they are asked for: a log can be thousands of times its module's size.
pub struct PassEvents<R> {
    log: R,
    /// How a banner ends where a function's name breaks its line.
    breaks: Vec<String>,
    is_whole: bool,
    /// The event whose IR is still being read.
    dump: Option<PassEvent>,
    ready: VecDeque<PassEvent>,
}

impl<R: BufRead> PassEvents<R> {
    /// Unless `opt` succeeded, a dump at the end of the log may be cut short, and is left out.
    pub fn new(log: R, succeeded: bool) -> Self {
        Self { log, breaks: Vec::new(), is_whole: succeeded, dump: None, ready: VecDeque::new() }
    }

    /// Banners hold the names of functions as they are, line breaks and all.
    pub fn with_functions(self, names: &[String]) -> Self {
        let starts = names.iter().flat_map(|name| name.match_indices('\n').map(|(at, _)| &name[..=at]));
        Self { breaks: starts.flat_map(|start| [format!(" {start}"), format!("({start}")]).collect(), ..self }
    }

    fn read(&mut self) -> io::Result<Option<PassEvent>> {
        let mut line = Vec::new();
        while self.ready.is_empty() {
            if self.log.read_until(b'\n', &mut line)? == 0 {
                return Ok(self.dump.take().filter(|_| self.is_whole));
            }
            let is_banner = || BANNERS.iter().any(|banner| line.starts_with(banner.as_bytes()));
            if !(self.breaks.iter().any(|start| line.ends_with(start.as_bytes())) && is_banner()) {
                self.take_in(&String::from_utf8_lossy(&line));
                line.clear();
            }
        }
        Ok(self.ready.pop_front())
    }

    fn take_in(&mut self, line: &str) {
        if let Some(ir) = self.dump.as_mut().and_then(PassEvent::ir_mut)
            && !BANNERS.iter().any(|banner| line.starts_with(banner))
        {
            return ir.push_str(line);
        }
        // A pass may have printed something without ending its line.
        let Some(start) = BANNERS.iter().filter_map(|banner| line.find(banner)).min() else {
            return self.ready.push_back(PassEvent::Message(line.to_owned()));
        };
        self.ready.extend(self.dump.take());
        let Some(mut event) = PassEvent::of_banner(line[start..].trim_end()) else { return };
        match event.ir_mut() {
            Some(_) => self.dump = Some(event),
            None => self.ready.push_back(event),
        }
    }
}

impl<R: BufRead> Iterator for PassEvents<R> {
    type Item = io::Result<PassEvent>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}

impl PassEvent {
    /// All the events of a run whose log is in memory.
    pub fn all_of(run: &passmap_support::process::Finished) -> Vec<Self> {
        PassEvents::new(&run.stderr[..], run.succeeded()).flatten().collect()
    }

    fn ir_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::Start { ir } | Self::Before { ir } | Self::Changed { ir } => Some(ir),
            _ => None,
        }
    }

    fn of_banner(line: &str) -> Option<Self> {
        const UNCHANGED: [&str; 3] = ["no change ***", "filtered out ***", "ignored ***"];
        if let Some(rest) = line.strip_prefix("*** IR ") {
            return Some(match rest {
                _ if rest.starts_with("Dump At Start") => Self::Start { ir: String::new() },
                _ if rest.starts_with("Dump Before ") => Self::Before { ir: String::new() },
                _ if UNCHANGED.iter().any(|end| rest.ends_with(end)) => Self::Unchanged,
                _ if rest.starts_with("Pass ") => Self::UnitRemoved,
                _ => Self::Changed { ir: String::new() },
            });
        }
        let (verb, rest) = line.split_once(": ")?;
        let (name, unit) = rest.split_once(" on ").unwrap_or((rest, ""));
        match verb {
            "Running pass" => {
                Some(Self::Began { class: name.into(), unit: without_size(unit).into(), site: None })
            }
            "Skipping pass" => Some(Self::Skipped { class: name.into(), unit: without_size(unit).into() }),
            "Running analysis" => Self::computed(name, unit),
            "Invalidating analysis" => Self::invalidated(name, unit),
            "Clearing all analysis results for" => Some(Self::Cleared { unit: rest.into() }),
            _ => None,
        }
    }
}

/// Drops the ` (12 instructions)` or ` (1 node)` that LLVM 15 and later add to a name.
fn without_size(unit: &str) -> &str {
    let is_size = |size: &str| {
        let noun = size.trim_start_matches(|c: char| c.is_ascii_digit());
        [" instruction)", " instructions)", " node)", " nodes)"].contains(&noun)
    };
    unit.rsplit_once(" (").filter(|(_, size)| is_size(size)).map_or(unit, |(name, _)| name)
}
