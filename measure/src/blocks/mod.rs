//! Counts executed instructions by the basic blocks of the final machine code, which count themselves.

mod assembly;
mod instrument;
mod library;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use passmap_llvm::Toolchain;
use passmap_support::Digest;
use passmap_support::process::{self, Limits};

use self::assembly::{Assembly, RAW_BYTES};
pub(crate) use self::instrument::Table;
use self::instrument::{Counted, Instrumented};
pub use self::library::LibraryCalls;

const RUNTIME: &str = include_str!("runtime.c");

/// These start threads behind the back of `pthread_create`, or may move `%gs`.
const OUT_OF_REACH: [&str; 9] = [
    "clone",
    "thrd_create",
    "timer_create",
    "mq_notify",
    "aio_read",
    "aio_write",
    "lio_listio",
    "arch_prctl",
    "unshare",
];

pub(crate) struct Blocks {
    assembler: PathBuf,
    /// Objects for a static program, and for a dynamic one.
    runtimes: [Vec<u8>; 2],
}

/// What the counters of one run add up to.
#[derive(Default)]
pub(crate) struct Totals {
    pub instructions: u64,
    pub by_function: BTreeMap<String, u64>,
    pub library: LibraryCalls,
}

/// A module's machine code without counters, and with them.
pub(crate) struct Objects {
    pub plain: Vec<u8>,
    pub counting: Vec<u8>,
    pub table: Table,
}

impl Blocks {
    pub fn check_machine() -> Result<(), String> {
        cfg!(all(target_os = "linux", target_arch = "x86_64"))
            .then_some(())
            .ok_or("it needs Linux on x86-64".to_owned())
    }

    pub fn new(toolchain: &Toolchain) -> Result<Self, String> {
        Self::check_machine()?;
        let tool = |name| toolchain.tool(name).map_err(|error| error.to_string());
        let runtime = |define| {
            run(
                Command::new(tool("clang")?).args(["-O1", "-fPIC", "-fno-builtin", define, "-c", "-x", "c"]),
                RUNTIME,
            )
        };
        Ok(Self { assembler: tool("llvm-mc")?, runtimes: [runtime("-DSTATIC")?, runtime("-DDYNAMIC")?] })
    }

    /// Changes with anything that could change a count.
    pub fn identity(&self) -> Digest {
        Digest::of_tool(&self.assembler).with(Digest::of_passmap())
    }

    /// Why a program cannot be counted, from the symbols that it needs and from its inline assembly in IR.
    pub fn obstacle<'a>(mut needed: impl Iterator<Item = &'a String>, assembly: &[String]) -> Option<String> {
        let is_opaque =
            |line: &String| RAW_BYTES.iter().chain(&["%gs", "gsbase"]).any(|word| line.contains(word));
        let called = needed
            .find(|name| OUT_OF_REACH.contains(&name.as_str()))
            .map(|name| format!("it calls `{name}`"));
        called.or_else(|| {
            assembly.iter().any(is_opaque).then(|| "its inline assembly has raw bytes or uses %gs".to_owned())
        })
    }

    /// From the assembly that `llc` printed.
    pub fn assemble(&self, text: &str) -> Result<Objects, String> {
        let assembly = Assembly::parse(text).map_err(|line| format!("its code holds `{line}`"))?;
        let instrumented = Instrumented::of(&assembly);
        let assemble = |text| {
            run(Command::new(&self.assembler).args(["-triple=x86_64-linux-gnu", "-filetype=obj"]), text)
        };
        let (plain, counting) = (assemble(&instrumented.marked)?, assemble(&instrumented.counting)?);
        let table = instrumented
            .into_table(&plain)
            .ok_or("its code is padded with other instructions than no-ops")?;
        Ok(Objects { plain, counting, table })
    }

    /// Writes the runtime into `folder`, and returns what the linker needs after the objects.
    pub fn add_runtime(&self, folder: &Path, is_dynamic: bool) -> io::Result<Vec<String>> {
        fs::write(folder.join("runtime.o"), &self.runtimes[usize::from(is_dynamic)])?;
        let wrap = (!is_dynamic).then_some("-Wl,--wrap=pthread_create");
        Ok(["runtime.o"].into_iter().chain(wrap).map(str::to_owned).collect())
    }

    /// Reads what a run has left in its scratch folder. The tables are those of the objects, as they were linked.
    pub fn totals(folder: &Path, tables: &[&Table]) -> io::Result<Totals> {
        const PAGE: usize = 4096;
        let counters: usize = tables.iter().map(|table| table.counters.len()).sum();
        let size = (8 * counters).next_multiple_of(PAGE) + PAGE;
        let content =
            fs::read(folder.join("counts")).ok().filter(|it| !it.is_empty() && it.len() % size == 0);
        let content = content
            .ok_or_else(|| io::Error::other("its blocks left no counts; give --counter cachegrind"))?;
        let mut sums = vec![0u64; counters];
        for of_thread in content.chunks(size) {
            for (sum, bytes) in sums.iter_mut().zip(of_thread.as_chunks().0) {
                *sum = sum.wrapping_add(u64::from_le_bytes(*bytes));
            }
        }
        let own = BTreeSet::from_iter(tables.iter().flat_map(|table| &table.functions).map(|(name, _)| name));
        let (mut totals, mut sums) = (Totals::default(), sums.into_iter());
        for table in tables {
            for (index, (counted, sum)) in
                table.counters.iter().zip(&mut sums).enumerate().filter(|it| it.1.1 > 0)
            {
                let (callee, calls, bytes) = match counted {
                    Counted::Block { instructions, callee } => {
                        totals.instructions += instructions * sum;
                        if let Some((name, _)) =
                            table.functions[..table.functions.partition_point(|it| it.1 <= index)].last()
                        {
                            *totals.by_function.entry(name.clone()).or_default() += instructions * sum;
                        }
                        (callee.as_ref(), sum, 0)
                    }
                    Counted::BytesGivenTo(callee) => (Some(callee), 0, sum),
                };
                // The linker turns the calls for thread-local variables into plain moves.
                if let Some(name) = callee.filter(|name| !own.contains(name) && *name != "__tls_get_addr") {
                    let known = totals.library.0.entry(name.clone()).or_default();
                    (known.calls, known.bytes) = (known.calls + calls, known.bytes.saturating_add(bytes));
                }
            }
        }
        Ok(totals)
    }
}

fn run(tool: &mut Command, input: &str) -> Result<Vec<u8>, String> {
    match process::run(tool.args(["-", "-o", "-"]), input.as_bytes(), Limits::default()) {
        Ok(finished) if finished.succeeded() => Ok(finished.stdout),
        Ok(finished) => Err(format!("{} fails: {}", tool.get_program().display(), finished.error_summary())),
        Err(error) => Err(format!("cannot run {}: {error}", tool.get_program().display())),
    }
}
