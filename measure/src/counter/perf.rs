//! Counts with the processor's counters, through `perf_event_open`.
//!
//! The counters are opened on the calling thread, switched off. The launcher inherits them, its
//! `exec` switches its copies on, and the kernel adds those to ours when it and the program end.

use std::io;
use std::path::Path;
use std::time::Duration;

use passmap_support::Digest;
use passmap_support::process::Ending;
use perf_event::Builder;
use perf_event::events::{Event, Hardware};

use super::pmu::{self, CoreEvent, Reading};
use super::{Counted, Counter, CounterKind};
use crate::Count;
use crate::launcher::{Launch, Ran};
use crate::statistics::{mean, standard_deviation};

const RUNS: usize = 5;

/// Each event once for each kind of core. Tests put software events in the place of the processor's.
pub(super) struct Perf<E> {
    instructions: Vec<E>,
    cycles: Vec<E>,
}

impl Perf<CoreEvent> {
    pub fn hardware() -> Result<Self, String> {
        let [instructions, cycles] = [Hardware::INSTRUCTIONS, Hardware::CPU_CYCLES]
            .map(|event| pmu::on_all_cores(event, Path::new(pmu::DEVICES)));
        // Some virtual machines open a counter that never moves.
        let moves = || {
            let counters = instructions.iter().map(|&event| Builder::new(event).enabled(true).build());
            let mut counters = counters.collect::<io::Result<Vec<_>>>()?;
            counters.iter_mut().map(perf_event::Counter::read).sum::<io::Result<u64>>().map(|count| count > 0)
        };
        match moves() {
            Ok(true) => Ok(Self { instructions, cycles }),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                Err("hardware counters are forbidden (`sysctl kernel.perf_event_paranoid=2` allows them)"
                    .to_owned())
            }
            Err(error) if instructions.len() > 1 => {
                Err(format!("this kernel cannot count on each kind of core of this processor: {error}"))
            }
            _ => Err("this machine has no hardware counters".to_owned()),
        }
    }
}

impl<E: Event + Copy> Perf<E> {
    /// Both events, in user space, over all that `start` starts.
    fn watch(&self, start: impl FnOnce() -> io::Result<Ran>) -> io::Result<(Ran, [f64; 2])> {
        let open = |events: &[E]| -> io::Result<Vec<_>> {
            events
                .iter()
                .map(|&event| Builder::new(event).inherit(true).enable_on_exec(true).build())
                .collect()
        };
        let (mut instructions, mut cycles) = (open(&self.instructions)?, open(&self.cycles)?);
        let ran = start()?;
        Ok((ran, [total(&mut instructions)?, total(&mut cycles)?]))
    }
}

impl<E: Event + Copy + Send + Sync> Counter for Perf<E> {
    fn kind(&self) -> CounterKind {
        CounterKind::Perf
    }

    /// The C library picks its routines by the processor's model.
    fn identity(&self) -> Digest {
        let processors = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        Digest::of(format!("perf on {} kinds of core", self.instructions.len()))
            .and(processors.lines().find(|line| line.starts_with("model name")).unwrap_or_default())
    }

    fn count(&self, launch: &Launch) -> io::Result<Counted> {
        let (_, overhead) = self.watch(|| launch.empty())?;
        let (mut instructions, mut cycles, mut cpu) = (Vec::new(), Vec::new(), Duration::ZERO);
        loop {
            let (ran, read) = self.watch(|| launch.natively())?;
            cpu += ran.cpu;
            if !matches!(ran.behaviour.ending, Ending::Exit(_)) {
                return Ok(Counted { count: None, behaviour: ran.behaviour, cpu });
            }
            instructions.push((read[0] - overhead[0]).max(1.0));
            cycles.push((read[1] - overhead[1]).max(1.0));
            if instructions.len() == RUNS {
                let count = Count {
                    instructions: mean(&instructions).round() as u64,
                    spread: Some(standard_deviation(&instructions) / mean(&instructions)),
                    cycles: Some(mean(&cycles).round() as u64),
                };
                return Ok(Counted { count: Some(count), behaviour: ran.behaviour, cpu });
            }
        }
    }
}

fn total(counters: &mut [perf_event::Counter]) -> io::Result<f64> {
    let read = |counter: &mut perf_event::Counter| {
        let read = counter.read_count_and_time()?;
        Ok(Reading { count: read.count, enabled: read.time_enabled, running: read.time_running })
    };
    let readings = counters.iter_mut().map(read).collect::<io::Result<Vec<_>>>()?;
    pmu::total(&readings).ok_or_else(|| io::Error::other("the hardware counters are all in use"))
}

#[cfg(test)]
mod tests {
    use passmap_llvm::Toolchain;
    use passmap_programs::Run;
    use perf_event::events::Software;

    use super::*;
    use crate::launcher::{Launcher, PROGRAM, Scratch};
    use crate::linker::{Linker, Linking};

    /// Page faults stand in for instructions: like them, their number is known.
    #[test]
    fn a_software_event_counts_the_program_alone() {
        let source = "#include <stdlib.h>\n#include <sys/mman.h>\n#include <unistd.h>\n\
            int main(int c, char **v) { long size = atol(v[1]) * getpagesize();\
              volatile char *p = mmap(0, size, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);\
              madvise((void *)p, size, MADV_NOHUGEPAGE);\
              for (long i = 0; i < size; i += getpagesize()) p[i] = 1; }";
        let linker = Linker::new(&Toolchain::find(Some("19"), None).unwrap()).unwrap();
        let (launcher, scratch) = (&Launcher::build(&linker).unwrap(), &Scratch::new().unwrap());
        std::fs::write(scratch.path().join("pages.c"), source).unwrap();
        linker.link(&Linking::default(), scratch.path(), &["pages.c".to_owned()], PROGRAM).unwrap();
        let perf = Perf { instructions: vec![Software::PAGE_FAULTS], cycles: vec![Software::TASK_CLOCK] };
        for pages in [2000, 6000] {
            let run = &mut Run::default();
            run.arguments.push(pages.to_string());
            let limit = Duration::from_secs(300);
            let launch =
                Launch { launcher, scratch, run, wall_limit: limit, cpu_limit: limit, memory_limit: None };
            let count = perf.count(&launch).unwrap().count.unwrap();
            assert!((pages..pages + 100).contains(&count.instructions), "{count:?}");
            assert!(count.spread.unwrap() < 0.02 && count.cycles.is_some(), "{count:?}");
        }
    }
}
