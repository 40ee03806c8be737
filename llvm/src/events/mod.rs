//! What ran, on what, what it changed, and which analyses it computed and lost: as the probe tells it, or as
//! far as the log of `opt` does.

mod log;

use crate::opt::into_text;
pub use crate::probe::protocol::SymbolState;
use crate::probe::protocol::{AnalysisEvent, Reply};
use crate::{EditedPipeline, Fault, Level, Position};
pub use log::PassEvents;

/// What events call the unit of a module pass.
pub const MODULE_UNIT: &str = "[module]";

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
        /// The log does not tell it.
        site: Option<Site>,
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
    /// From the probe: how a symbol is now. Between [`Self::Began`] and [`Self::Finished`], that pass changed it.
    /// Before the first pass, it is of the input.
    Symbol {
        /// Empty for the named metadata and the inline assembly.
        name: String,
        state: SymbolState,
        /// The line that defines its comdat, or nothing.
        comdat: String,
        /// A module with it first, and the private symbols that it uses, for `passmap_ir::parse_recorded`.
        ir: String,
    },
    /// From the probe: the pass ended.
    Finished {
        /// Whether it gave up any analysis.
        claims_change: bool,
    },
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

/// Where a pass ran.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// For a pass that the pipeline does not list, such as the `lcssa` of a loop adaptor: its neighbour's.
    pub position: Position,
    pub is_listed: bool,
    pub level: Level,
    /// The function, that of the loop, or all those of the SCC. One without a name goes by its number.
    pub functions: Vec<String>,
}

/// A run of a pipeline to watch.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Watch<'a> {
    /// Nested.
    pub pipeline: &'a str,
    /// How many passes it has when spelt out. Without that, positions are not checked.
    pub length: Option<usize>,
    /// Runs in the place of `pipeline`. Positions then count the passes of [`EditedPipeline::spelt_out`].
    pub edited: Option<&'a EditedPipeline>,
    /// The only symbols to report; `None` for all.
    pub functions: Option<&'a [String]>,
    pub analyses: bool,
    /// Each function would otherwise be printed with all the debug info that it reaches.
    pub strips_debug_info: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WatchEnd {
    Finished {
        had_debug_info: bool,
    },
    /// The events so far stand.
    Failed(Fault),
}

/// A class without its namespace and template arguments.
pub fn bare_class(class: &str) -> &str {
    let template = class.split('<').next().unwrap_or(class);
    template.rsplit("::").next().unwrap_or(template)
}

impl Watch<'_> {
    /// Printing every change may take this many times the limit for a plain run.
    pub const TIME_FACTOR: u32 = 10;
}

impl PassEvent {
    pub(crate) fn of_reply(reply: Reply, ir: Vec<u8>) -> Option<Self> {
        Some(match reply {
            Reply::Began { class, position, is_listed, level, functions } => {
                let functions: Vec<String> = functions.into_iter().map(String::from).collect();
                let unit = match level {
                    Level::Module => MODULE_UNIT.to_owned(),
                    Level::Cgscc => format!("({})", functions.join(", ")),
                    Level::Function | Level::Loop => functions.concat(),
                };
                Self::Began {
                    class: class.into(),
                    unit,
                    site: Some(Site { position, is_listed, level, functions }),
                }
            }
            Reply::Finished { claims_change } => Self::Finished { claims_change },
            Reply::Symbol { name, state, comdat } => {
                Self::Symbol { name: name.into(), state, comdat: comdat.into(), ir: into_text(ir) }
            }
            Reply::Analysis { event, class, unit } => {
                let (class, unit) = (String::from(class), String::from(unit));
                match event {
                    AnalysisEvent::Computed => Self::computed(&class, &unit)?,
                    AnalysisEvent::Invalidated => Self::invalidated(&class, &unit)?,
                    AnalysisEvent::Cleared => Self::Cleared { unit },
                }
            }
            _ => return None,
        })
    }

    fn computed(class: &str, unit: &str) -> Option<Self> {
        (!is_proxy(class)).then(|| Self::Computed { class: bare_class(class).into(), unit: unit.into() })
    }

    fn invalidated(class: &str, unit: &str) -> Option<Self> {
        const FUNCTION_MANAGERS: [&str; 3] =
            ["FunctionAnalysisManager", "AnalysisManager<Function", "AnalysisManager<llvm::Function"];
        if !is_proxy(class) {
            return Some(Self::Invalidated { class: bare_class(class).into(), unit: unit.into() });
        }
        let is_of_functions = FUNCTION_MANAGERS.iter().any(|manager| class.contains(manager));
        (unit == MODULE_UNIT && !class.contains("Machine") && is_of_functions)
            .then_some(Self::FunctionsCleared)
    }
}

fn is_proxy(class: &str) -> bool {
    bare_class(class).contains("AnalysisManager") || bare_class(class) == "PassInstrumentationAnalysis"
}
