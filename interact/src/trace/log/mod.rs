//! Runs `opt -print-changed -debug-pass-manager` and ties its events to the pipeline: for a trace without the
//! probe, and for the whole module at one step.

mod cursor;
pub(super) mod dump;
mod recorder;

use std::fs::File;
use std::io::{self, BufReader, Seek};

use passmap_llvm::events::PassEvents;
use passmap_llvm::{Fault, Level, Opt, PassEvent};
use passmap_support::process::{self, Finished, Limits};

use super::record::{Run, Stop};
use cursor::Cursor;
pub(super) use cursor::Route;
pub(super) use recorder::from_module_header;

/// Linux refuses a longer argument.
const MAX_FILTER: usize = 100_000;

/// The first LLVM with `-print-loop-func-scope`.
const PRINTS_LOOPS_FUNCTION: u32 = 21;

/// What `opt` is to print. An empty list stands for all.
#[derive(Clone, Debug, Default)]
pub(super) struct Watch {
    pub whole_module: bool,
    pub functions: Vec<String>,
    /// Names for LLVM 16 and later, classes for those before.
    pub passes: Vec<String>,
}

pub(super) enum Entry<'a> {
    Start(&'a str),
    Before(&'a Run, &'a str),
    After(&'a Run, &'a str),
    /// It removed its loop or SCC, which leaves `opt` nothing to print.
    Vanished(&'a Run),
    /// It changed nothing that is watched.
    Quiet(&'a Run),
    End(&'a str),
}

/// Runs the plan and hands the log to `visit`. The log waits in a temporary file: it can be thousands of
/// times the module's size, and `opt` writes it a few bytes at a time, which through a pipe is slow.
///
/// `names` are those of the module's functions.
pub(super) fn follow<E: From<io::Error>>(
    opt: &Opt,
    route: &Route,
    module: &[u8],
    names: &[String],
    watch: &Watch,
    visit: &mut dyn FnMut(Entry) -> Result<(), E>,
) -> Result<Option<Stop>, E> {
    let mut log = tempfile::tempfile()?;
    let mut finished = run(opt, &route.plan.text, module, watch, log.try_clone()?)?;
    log.rewind()?;
    let mut reader = Reader { cursor: route.cursor(), open: Vec::new(), runs: 0, said: Vec::new() };
    for event in
        PassEvents::new(BufReader::with_capacity(1 << 16, log), finished.succeeded()).with_functions(names)
    {
        reader.take_in(event?, visit)?;
    }
    if finished.succeeded() {
        return visit(Entry::End(&String::from_utf8_lossy(&finished.stdout))).map(|()| None);
    }
    finished.stderr = reader.said;
    let during = reader.open.into_iter().rev().find_map(|open| open.run);
    Ok(Some(Stop { fault: Fault::of(&finished), during }))
}

fn run(opt: &Opt, pipeline: &str, module: &[u8], watch: &Watch, log: File) -> io::Result<Finished> {
    let mut command = opt.command();
    command.arg(format!("-passes={}", if pipeline.is_empty() { "verify" } else { pipeline }));
    command.args(["-S", "-print-changed", "-print-before-changed", "-debug-pass-manager=verbose"]);
    if watch.whole_module {
        command.arg("-print-module-scope");
    } else if opt.toolchain().major() >= PRINTS_LOOPS_FUNCTION {
        command.arg("-print-loop-func-scope");
    }
    for (flag, names) in [("-filter-print-funcs", &watch.functions), ("-filter-passes", &watch.passes)] {
        let list = names.join(",");
        if !list.is_empty() && list.len() < MAX_FILTER && !names.iter().any(|name| name.contains(',')) {
            command.arg(format!("{flag}={list}"));
        }
    }
    let limits = opt.settings().limits;
    let limits =
        Limits { time: limits.time.saturating_mul(passmap_llvm::events::Watch::TIME_FACTOR), ..limits };
    process::run_logged(&mut command, module, limits, log)
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    open: Vec<Open>,
    runs: usize,
    /// What LLVM or a pass wrote since the last pass began.
    said: Vec<u8>,
}

/// A pass, manager or adaptor that has begun and not ended.
struct Open {
    unit: String,
    adaptor: Option<Level>,
    /// `None` for what only runs other passes.
    run: Option<Run>,
}

impl Reader<'_> {
    fn take_in<E>(
        &mut self,
        event: PassEvent,
        visit: &mut dyn FnMut(Entry) -> Result<(), E>,
    ) -> Result<(), E> {
        const MAX_SAID: usize = 1 << 16;
        match event {
            PassEvent::Message(line) if self.said.len() < MAX_SAID => self.said.extend(line.as_bytes()),
            PassEvent::Began { class, unit, .. } => self.begin(&class, &unit),
            PassEvent::Skipped { class, .. } => drop(self.cursor.place(&class)),
            PassEvent::Start { ir } => return visit(Entry::Start(&ir)),
            PassEvent::Before { ir } => {
                let run = self.open.last().and_then(|open| open.run.as_ref());
                return run.map_or(Ok(()), |run| visit(Entry::Before(run, &ir)));
            }
            PassEvent::Changed { ir } => {
                return self.end().map_or(Ok(()), |run| visit(Entry::After(&run, &ir)));
            }
            PassEvent::Unchanged => return self.end().map_or(Ok(()), |run| visit(Entry::Quiet(&run))),
            PassEvent::UnitRemoved => return self.end().map_or(Ok(()), |run| visit(Entry::Vanished(&run))),
            _ => {}
        }
        Ok(())
    }

    fn begin(&mut self, class: &str, unit: &str) {
        let adaptor = cursor::adaptor_level(class);
        self.said.clear();
        self.runs += 1;
        // A pass that runs others answers for nothing itself.
        if let Some(parent) = self.open.last_mut() {
            parent.run = None;
        }
        adaptor.inspect(|&level| self.cursor.enter(level));
        let run = (!cursor::is_scaffolding(class)).then(|| {
            let place = self.cursor.place(class);
            Run {
                number: self.runs,
                class: class.to_owned(),
                functions: self.functions(place.level, unit),
                place,
            }
        });
        self.open.push(Open { unit: unit.to_owned(), adaptor, run });
    }

    fn functions(&self, level: Level, unit: &str) -> Vec<String> {
        match level {
            Level::Module => Vec::new(),
            Level::Cgscc => {
                let names = unit.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(unit);
                names.split(", ").map(str::to_owned).collect()
            }
            Level::Function => vec![unit.to_owned()],
            Level::Loop => {
                let adaptor = self.open.iter().rev().find(|open| open.adaptor == Some(Level::Loop));
                adaptor.map(|open| open.unit.clone()).into_iter().collect()
            }
        }
    }

    /// The run that ends, unless it only ran other passes.
    fn end(&mut self) -> Option<Run> {
        let open = self.open.pop()?;
        if open.adaptor.is_some() {
            self.cursor.leave();
        }
        open.run
    }
}
