//! Learns what a program does unoptimised, and whether it can be measured at all.

use std::process::Command;
use std::time::Duration;

use passmap_programs::{Compiled, Program, Run};
use passmap_support::process::Ending;
use passmap_support::{Digest, text};
use serde::{Deserialize, Serialize};

use super::{Setup, lay_out};
use crate::behaviour::{Behaviour, difference};
use crate::codegen::Object;
use crate::launcher::{PROGRAM, Ran, Scratch};
use crate::linker::{Linking, shared_libraries};
use crate::{Meter, NotMeasured, Problem};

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
    if let Some(flag) = &program.link.lto_flag {
        let cure = match program.run.directory {
            Some(_) => "remove it from corpus.yaml",
            None => "configure the build without it, or describe the program in a corpus.yaml",
        };
        return Err(NotMeasured::because(format!(
            "it is built with {flag}, and passmap cannot measure link-time optimisation; {cure}"
        )));
    }
    let modules = program.modules.iter().map(|module| meter.front.compile(module));
    let modules = modules.collect::<Result<Vec<_>, _>>().map_err(|bad| NotMeasured::because(bad.message))?;
    // Clang would build the reference for this machine, whatever the module says, and `llc` would not.
    if let Some(triple) = modules.iter().find_map(|module| meter.front.foreign_triple(module)) {
        return Err(NotMeasured::because(format!(
            "it is built for {triple}, which does not run on this machine; measure it on one of that kind"
        )));
    }
    let linking = Linking { cxx: false, dynamic: program.link.dynamic, flags: program.link.flags.clone() };
    let mut setup = Setup { meter, program, modules, linking };
    let scratch = setup.link_unoptimised()?;
    let binary = scratch.path().join(PROGRAM);
    let libraries = if setup.linking.dynamic { shared_libraries(&binary) } else { Digest::default() };
    let key = Digest::of_file(&binary).map_err(|error| NotMeasured::because(Problem::from(error).message))?;
    let key = key.with(libraries).with(program.run.digest(&program.link)).with(meter.counter.identity());
    let Run { time_limit, ignores_stderr, .. } = program.run;
    let key = key.and(format!("{} {time_limit:?} {ignores_stderr}", env!("CARGO_PKG_VERSION")));
    let reference = meter.front.cache().get_or(key, || setup.observe(&scratch, key))?;
    Ok((setup, reference))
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
            || self.program.modules.iter().any(|module| module.is_cxx());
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
        let key = Digest::of_tool(linker.clang())
            .with(front.opt().build())
            .and(&module.bitcode)
            .and(env!("CARGO_PKG_VERSION"));
        front.cache().get_or(key, || codegen.compile(&mut unoptimised_compiler(self.meter), &module.bitcode))
    }

    fn observe(&self, scratch: &Scratch, key: Digest) -> Result<Reference, NotMeasured> {
        let (run, launch) = (&self.program.run, self.launch(scratch, None));
        let natively = || launch.natively().map_err(|error| self.failure(Problem::from(error).message));
        let first = natively()?;
        self.check_status(&first)?;
        if let Some(how) = unmet_expectation(&first, run) {
            return Err(self.failure(format!("without optimisation, {how}{}", first_message(&first))));
        }
        let second = natively()?;
        self.meter.checking.add(first.cpu + second.cpu);
        if let Some(how) = second.behaviour.difference(&first.behaviour, run.tolerance) {
            let reason = format!("two runs of one build differ, so miscompiles cannot be told: {how}");
            // Timings on standard error are no fault of the program.
            return Err(match second.behaviour.difference_outside_stderr(&first.behaviour, run.tolerance) {
                Some(_) => self.failure(reason),
                None => NotMeasured::because(reason),
            });
        }
        let counted = self.meter.counter.count(&launch).map_err(|error| self.failure(error.to_string()))?;
        self.meter.counting.add(counted.cpu);
        if counted.behaviour.ending != first.behaviour.ending {
            let reason = format!("under {}, {}", self.meter.counter().name(), counted.behaviour.ending);
            return Err(self.failure(reason));
        }
        let counted = Some(counted.behaviour).filter(|counted| *counted != first.behaviour);
        Ok(Reference { key, native: first.behaviour, counted, cpu: first.cpu })
    }

    /// A program that stops at its usage message has not done the work that is to be measured.
    fn check_status(&self, ran: &Ran) -> Result<(), NotMeasured> {
        let (run, ending) = (&self.program.run, ran.behaviour.ending);
        let wanted = run.exit_status.unwrap_or(0);
        let Ending::Exit(got) = ending else { return Ok(()) };
        if got == wanted || ran.overflowed() {
            return Ok(());
        }
        let reason = format!(
            "without optimisation, {ending}, not {wanted}{}; in a corpus.yaml, give it the `args`, `stdin` or \
             `data` that it needs, or `exit_status: {got}` if that is right",
            first_message(ran)
        );
        // Nobody promised that a lone file runs without arguments.
        Err(if run.directory.is_some() { self.failure(reason) } else { NotMeasured::because(reason) })
    }

    fn failure(&self, reason: String) -> NotMeasured {
        NotMeasured { reason, commands: Some(self.commands(None)) }
    }
}

/// The first line of standard error, in brackets; or of the output, if the program failed.
fn first_message(ran: &Ran) -> String {
    let uses_stdout = ran.stderr.trim_ascii().is_empty() && ran.behaviour.ending != Ending::Exit(0);
    let text = String::from_utf8_lossy(if uses_stdout { &ran.behaviour.stdout } else { &ran.stderr });
    let line = text.lines().find(|line| !line.trim().is_empty());
    line.map(|line| format!(" (it said: {})", line.chars().take(200).collect::<String>())).unwrap_or_default()
}

fn unmet_expectation(ran: &Ran, run: &Run) -> Option<String> {
    let Behaviour { ending, stdout, files, .. } = &ran.behaviour;
    match *ending {
        _ if ran.overflowed() => return Some("it printed more than the limit of 64 MiB".to_owned()),
        Ending::TimedOut => return Some(format!("{ending} (`time_limit` in corpus.yaml)")),
        Ending::Signal(_) => return Some(ending.to_string()),
        Ending::Exit(_) => {}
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
    let (got, expected) = (text::comparable(stdout), text::comparable(&expected));
    difference("its output", got.trim_ascii_end(), expected.trim_ascii_end(), run.tolerance)
}
