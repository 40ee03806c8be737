//! Runs `opt -print-changed -debug-pass-manager` and reads its log, one dump at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek};

use passmap_llvm::process::{self, Finished, Limits};
use passmap_llvm::{Fault, Level, Opt};

use super::plan::{self, Cursor, Place, Plan};

/// Printing the IR around every pass takes this many times the limit for a plain run.
const TIME_FACTOR: u32 = 10;

/// Linux refuses a longer argument.
const MAX_FILTER: usize = 100_000;

/// The first LLVM with `-print-loop-func-scope`.
const PRINTS_LOOPS_FUNCTION: u32 = 21;

const BANNERS: [&str; 6] = [
    "*** IR ",
    "Running pass: ",
    "Skipping pass: ",
    "Running analysis: ",
    "Invalidating analysis: ",
    "Clearing all analysis",
];

/// What `opt` is to print. An empty list stands for all.
#[derive(Clone, Debug, Default)]
pub(super) struct Watch {
    pub whole_module: bool,
    pub functions: Vec<String>,
    /// Names for LLVM 16 and later, classes for those before.
    pub passes: Vec<String>,
}

/// One run of one pass on one module, SCC, function or loop.
#[derive(Clone, Debug)]
pub(super) struct Run {
    /// The same in every run of `opt` on one module and pipeline, whatever is watched. From 1.
    pub number: usize,
    pub class: String,
    pub place: Place,
    /// The functions that it was given; none for a module pass.
    pub functions: Vec<String>,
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

/// A run of `opt` that ended early.
#[derive(Clone, Debug)]
pub(super) struct Stop {
    pub fault: Fault,
    pub during: Option<Run>,
}

/// Runs the plan and hands the log to `visit`. The log waits in a temporary file: it can be thousands of
/// times the module's size, and `opt` writes it a few bytes at a time, which through a pipe is slow.
///
/// `names` are those of the module's functions, which banners hold as they are, line breaks and all.
pub(super) fn follow<E: From<io::Error>>(
    opt: &Opt,
    plan: &Plan,
    module: &[u8],
    names: &[String],
    watch: &Watch,
    visit: &mut dyn FnMut(Entry) -> Result<(), E>,
) -> Result<Option<Stop>, E> {
    let mut log = tempfile::tempfile()?;
    let mut finished = run(opt, plan, module, watch, log.try_clone()?)?;
    log.rewind()?;
    let mut reader = Reader {
        cursor: plan.cursor(),
        open: Vec::new(),
        runs: 0,
        dump: None,
        text: String::new(),
        said: Vec::new(),
    };
    let (mut log, mut line) = (BufReader::with_capacity(1 << 16, log), Vec::new());
    let breaks = names.iter().flat_map(|name| name.match_indices('\n').map(|(at, _)| &name[..=at]));
    let breaks: Vec<String> = breaks.flat_map(|start| [format!(" {start}"), format!("({start}")]).collect();
    while log.read_until(b'\n', &mut line)? > 0 {
        let is_banner = || BANNERS.iter().any(|banner| line.starts_with(banner.as_bytes()));
        if breaks.iter().any(|start| line.ends_with(start.as_bytes())) && is_banner() {
            continue;
        }
        reader.line(&String::from_utf8_lossy(&line), visit)?;
        line.clear();
    }
    if finished.succeeded() {
        reader.flush(visit)?;
        return visit(Entry::End(&String::from_utf8_lossy(&finished.stdout))).map(|()| None);
    }
    finished.stderr = reader.said;
    let during = reader.open.into_iter().rev().find_map(|open| open.run);
    Ok(Some(Stop { fault: Fault::of(&finished), during }))
}

fn run(opt: &Opt, plan: &Plan, module: &[u8], watch: &Watch, log: File) -> io::Result<Finished> {
    let mut command = opt.command();
    command.arg(format!("-passes={}", plan.text));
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
    let limits = Limits { time: limits.time.saturating_mul(TIME_FACTOR), ..limits };
    process::run_logged(&mut command, module, limits, log)
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    open: Vec<Open>,
    runs: usize,
    dump: Option<Dump>,
    text: String,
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

enum Dump {
    Start,
    Before(Option<Run>),
    After(Option<Run>),
}

impl Reader<'_> {
    fn line<E>(&mut self, line: &str, visit: &mut dyn FnMut(Entry) -> Result<(), E>) -> Result<(), E> {
        const MAX_SAID: usize = 1 << 16;
        let start = match self.dump {
            Some(_) => BANNERS.iter().any(|banner| line.starts_with(banner)).then_some(0),
            // A pass may have printed something without ending its line.
            None => BANNERS.iter().find_map(|banner| line.find(banner)),
        };
        let Some(start) = start else {
            if self.dump.is_some() {
                self.text.push_str(line);
            } else if self.said.len() < MAX_SAID {
                self.said.extend(line.as_bytes());
            }
            return Ok(());
        };
        self.flush(visit)?;
        let line = line[start..].trim_end();
        if let Some(rest) = line.strip_prefix("Running pass: ") {
            self.begin(rest);
        } else if let Some(rest) = line.strip_prefix("Skipping pass: ") {
            self.cursor.place(rest.split(" on ").next().unwrap_or(rest));
        } else if line.starts_with("*** IR Dump At Start") {
            self.dump = Some(Dump::Start);
        } else if line.starts_with("*** IR Dump Before ") {
            self.dump = Some(Dump::Before(self.open.last().and_then(|open| open.run.clone())));
        } else if line.starts_with("*** IR ") {
            self.end(line, visit)?;
        }
        Ok(())
    }

    fn begin(&mut self, rest: &str) {
        let (class, unit) = rest.split_once(" on ").unwrap_or((rest, ""));
        let (unit, adaptor) = (without_size(unit), plan::adaptor_level(class));
        self.said.clear();
        self.runs += 1;
        // A pass that runs others answers for nothing itself.
        if let Some(parent) = self.open.last_mut() {
            parent.run = None;
        }
        adaptor.inspect(|&level| self.cursor.enter(level));
        let run = (!plan::is_scaffolding(class)).then(|| {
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

    fn end<E>(&mut self, banner: &str, visit: &mut dyn FnMut(Entry) -> Result<(), E>) -> Result<(), E> {
        let Some(open) = self.open.pop() else { return Ok(()) };
        if open.adaptor.is_some() {
            self.cursor.leave();
        }
        let is_quiet =
            ["no change ***", "filtered out ***", "ignored ***"].iter().any(|end| banner.ends_with(end));
        match &open.run {
            Some(run) if is_quiet => visit(Entry::Quiet(run))?,
            Some(run) if banner.starts_with("*** IR Pass ") => visit(Entry::Vanished(run))?,
            _ if is_quiet || banner.starts_with("*** IR Pass ") => {}
            _ => self.dump = Some(Dump::After(open.run)),
        }
        Ok(())
    }

    fn flush<E>(&mut self, visit: &mut dyn FnMut(Entry) -> Result<(), E>) -> Result<(), E> {
        match self.dump.take() {
            Some(Dump::Start) => visit(Entry::Start(&self.text))?,
            Some(Dump::Before(Some(run))) => visit(Entry::Before(&run, &self.text))?,
            Some(Dump::After(Some(run))) => visit(Entry::After(&run, &self.text))?,
            _ => {}
        }
        self.text.clear();
        Ok(())
    }
}

/// Drops the ` (12 instructions)` or ` (1 node)` that newer versions add to a name.
fn without_size(unit: &str) -> &str {
    let is_size = |size: &str| {
        let noun = size.trim_start_matches(|c: char| c.is_ascii_digit());
        [" instruction)", " instructions)", " node)", " nodes)"].contains(&noun)
    };
    unit.rsplit_once(" (").filter(|(_, size)| is_size(size)).map_or(unit, |(name, _)| name)
}
