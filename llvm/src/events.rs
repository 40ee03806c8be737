//! What ran, on what, and which analyses it computed and lost: the one reader of `opt -debug-pass-manager`
//! and of the dumps of `-print-changed`.

use std::collections::VecDeque;
use std::io::{self, BufRead};

/// What the log calls the unit of a module pass.
pub const MODULE_UNIT: &str = "[module]";

const BANNERS: [&str; 6] = [
    "*** IR ",
    "Running pass: ",
    "Skipping pass: ",
    "Running analysis: ",
    "Invalidating analysis: ",
    "Clearing all analysis",
];

/// A unit is a function's name, [`MODULE_UNIT`], or the description of a loop or an SCC. The class of a pass
/// is as LLVM logs it, and that of an analysis is [`bare_class`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PassEvent {
    /// The IR before the first pass.
    Start {
        ir: String,
    },
    /// Of a pass; with `-debug-pass-manager=verbose`, also of a pass manager or an adaptor.
    Began {
        class: String,
        unit: String,
    },
    Skipped {
        class: String,
        unit: String,
    },
    /// The IR before the pass that is about to end.
    Before {
        ir: String,
    },
    /// The innermost pass ended with this IR.
    Changed {
        ir: String,
    },
    /// The innermost pass ended, and changed nothing that is printed.
    Unchanged,
    /// The innermost pass ended, and removed its loop or SCC.
    UnitRemoved,
    Computed {
        class: String,
        unit: String,
    },
    Invalidated {
        class: String,
        unit: String,
    },
    /// All the analyses of a unit were dropped.
    Cleared {
        unit: String,
    },
    /// All the analyses of all functions were dropped.
    FunctionsCleared,
    /// A line that LLVM or a pass wrote of its own.
    Message(String),
}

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

/// A class without its namespace and template arguments.
pub fn bare_class(class: &str) -> &str {
    let template = class.split('<').next().unwrap_or(class);
    template.rsplit("::").next().unwrap_or(template)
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
        const FUNCTION_MANAGERS: [&str; 3] =
            ["FunctionAnalysisManager", "AnalysisManager<Function", "AnalysisManager<llvm::Function"];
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
        let class = bare_class(name);
        let is_proxy = class.contains("AnalysisManager") || class == "PassInstrumentationAnalysis";
        match verb {
            "Running pass" => Some(Self::Began { class: name.into(), unit: without_size(unit).into() }),
            "Skipping pass" => Some(Self::Skipped { class: name.into(), unit: without_size(unit).into() }),
            "Running analysis" if !is_proxy => {
                Some(Self::Computed { class: class.into(), unit: unit.into() })
            }
            "Invalidating analysis" if !is_proxy => {
                Some(Self::Invalidated { class: class.into(), unit: unit.into() })
            }
            "Invalidating analysis" if unit == MODULE_UNIT && !name.contains("Machine") => FUNCTION_MANAGERS
                .iter()
                .any(|manager| name.contains(manager))
                .then_some(Self::FunctionsCleared),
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
