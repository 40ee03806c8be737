//! Learns what a program does unoptimised, and whether it can be measured at all.

use std::process::Command;
use std::time::Duration;

use passmap_llvm::Digest;
use passmap_llvm::process::Ending;
use serde::{Deserialize, Serialize};

use super::{Setup, lay_out};
use crate::behaviour::{Behaviour, difference};
use crate::codegen::Object;
use crate::launcher::{PROGRAM, Ran, Scratch};
use crate::linker::{Linking, shared_libraries};
use crate::program::{Language, Run, as_clean_text};
use crate::tools::stamp;
use crate::{Compiled, Meter, NotMeasured, Problem, Program};

#[derive(Serialize, Deserialize)]
pub(super) struct Reference {
    /// Stands for the libraries, the linker, the counter and how the program runs.
    pub key: Digest,
    pub native: Behaviour,
    /// What it does under the counter, if that differs: Valgrind rounds `long double` to 64 bits.
    pub counted: Option<Behaviour>,
    pub cpu: Duration,
}

pub(super) fn establish<'a>(
    meter: &'a Meter,
    program: &'a Program,
) -> Result<(Setup<'a>, Reference), NotMeasured> {
    let modules = program.modules.iter().map(|module| meter.front.compile(module));
    let modules = modules.collect::<Result<Vec<_>, _>>().map_err(|bad| NotMeasured::because(bad.message))?;
    let linking = Linking { cxx: false, dynamic: program.run.dynamic, flags: program.run.link_flags.clone() };
    let mut setup = Setup { meter, program, modules, linking };
    let scratch = setup.link_unoptimised()?;
    let binary = scratch.path().join(PROGRAM);
    let libraries = if setup.linking.dynamic { shared_libraries(&binary) } else { Digest::default() };
    let key = Digest::of_file(&binary).map_err(|error| NotMeasured::because(Problem::from(error).message))?;
    let key = key.with(libraries).with(program.run.digest()).with(meter.counter.identity());
    let key = key.and(format!("{} {:?}", env!("CARGO_PKG_VERSION"), program.run.time_limit));
    match meter.front.cache().get_or(key, || setup.observe(&scratch, key)) {
        Ok(reference) => Ok((setup, reference)),
        Err(reason) => Err(setup.failure(reason)),
    }
}

/// Clang's -O0 lowers what `llc` cannot take, such as coroutines, and no plugin or flag reaches it.
pub(super) fn unoptimised_compiler(meter: &Meter) -> Command {
    let mut command = Command::new(meter.linker.clang());
    command.args(["-O0", "-fPIC", "-Wno-everything", "-c", "-x", "ir"]);
    command
}

impl Setup<'_> {
    fn link_unoptimised(&mut self) -> Result<Scratch, NotMeasured> {
        // A module that merely came with others was never promised to be a whole program.
        let described = self.program.run.directory.is_some();
        let objects = self.modules.iter().map(|module| self.unoptimised_object(module));
        let objects = objects.collect::<Result<Vec<_>, _>>().map_err(|problem| match described {
            true => self.failure(problem.message),
            false => NotMeasured::because(problem.message),
        })?;
        if !described && !objects.iter().any(|object| object.has_main) {
            return Err(NotMeasured::because("it has no `main`"));
        }
        self.linking.cxx = objects.iter().any(|object| object.needs_cxx)
            || self.program.modules.iter().any(|module| module.language == Language::Cxx);
        let (scratch, names) =
            lay_out(&objects).map_err(|error| NotMeasured::because(Problem::from(error).message))?;
        match self.meter.linker.settle(&mut self.linking, scratch.path(), &names, PROGRAM) {
            Ok(()) => Ok(scratch),
            Err(problem) if described => Err(self.failure(problem.message)),
            Err(problem) => {
                Err(NotMeasured::because(format!("{problem}; list all its sources in a corpus.yaml")))
            }
        }
    }

    fn unoptimised_object(&self, module: &Compiled) -> Result<Object, Problem> {
        let Meter { front, linker, codegen, .. } = self.meter;
        let key = stamp(linker.clang())
            .with(front.opt().build())
            .and(&module.bitcode)
            .and(env!("CARGO_PKG_VERSION"));
        front.cache().get_or(key, || codegen.compile(&mut unoptimised_compiler(self.meter), &module.bitcode))
    }

    fn observe(&self, scratch: &Scratch, key: Digest) -> Result<Reference, String> {
        let (run, launch) = (&self.program.run, self.launch(scratch, None));
        let natively = || launch.natively().map_err(|error| Problem::from(error).message);
        let first = natively()?;
        if let Some(how) = unmet_expectation(&first, run) {
            let stderr = String::from_utf8_lossy(&first.stderr);
            let said = stderr.lines().find(|line| !line.trim().is_empty());
            let said = said.map(|line| format!(" (it said: {})", line.chars().take(200).collect::<String>()));
            return Err(format!("without optimisation, {how}{}", said.unwrap_or_default()));
        }
        let second = natively()?;
        self.meter.checking.add(first.cpu + second.cpu);
        if let Some(how) = second.behaviour.difference(&first.behaviour, run.tolerance) {
            return Err(format!("two runs of one build differ, so miscompiles cannot be told: {how}"));
        }
        let counted = self.meter.counter.count(&launch).map_err(|error| error.to_string())?;
        self.meter.counting.add(counted.cpu);
        if counted.behaviour.ending != first.behaviour.ending {
            return Err(format!("under {}, {}", self.meter.counter().name(), counted.behaviour.ending));
        }
        let counted = Some(counted.behaviour).filter(|counted| *counted != first.behaviour);
        Ok(Reference { key, native: first.behaviour, counted, cpu: first.cpu })
    }

    fn failure(&self, reason: String) -> NotMeasured {
        NotMeasured { reason, commands: Some(self.commands(None)) }
    }
}

fn unmet_expectation(ran: &Ran, run: &Run) -> Option<String> {
    let Behaviour { ending, stdout, files } = &ran.behaviour;
    match (*ending, run.exit_status) {
        _ if ran.overflowed() => return Some("it printed more than the limit of 64 MiB".to_owned()),
        (Ending::TimedOut, _) => return Some(format!("{ending} (`time_limit` in corpus.yaml)")),
        (Ending::Signal(_), _) => return Some(ending.to_string()),
        (Ending::Exit(got), Some(wanted)) if got != wanted => return Some(format!("{ending}, not {wanted}")),
        (Ending::Exit(_), _) => {}
    }
    if let Some((name, _)) = files.iter().find(|(_, content)| content.is_none()) {
        return Some(format!("it did not write {name}"));
    }
    let expected = match run.expected_output.as_ref()?.bytes() {
        Ok(expected) => expected,
        Err(error) => return Some(format!("its expected output cannot be read: {error}")),
    };
    if str::from_utf8(&expected).is_err() {
        return difference("its output", stdout, &expected, 0.0);
    }
    // Editors and YAML change the ends of lines and of the text.
    let (got, expected) = (as_clean_text(stdout), as_clean_text(&expected));
    difference("its output", got.trim_ascii_end(), expected.trim_ascii_end(), run.tolerance)
}
