//! Learns how a program is linked and counted, and whether it can be at all.

use std::borrow::Cow;
use std::fs;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use passmap_llvm::EditedPipeline;
use passmap_programs::{BadModule, Compiled, Program, Run};
use passmap_support::{Digest, fallback};

use crate::blocks::Blocks;
use crate::codegen::Object;
use crate::counter::Counter;
use crate::launcher::{Launch, PROGRAM, Scratch};
use crate::linker::{Linking, shared_libraries};
use crate::{Meter, NotMeasured, Problem};

pub(super) const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(60);

/// What is known of a program before it has run.
pub(super) struct Setup<'a> {
    pub meter: &'a Meter,
    pub program: &'a Program,
    /// Those that are linked, untouched, by their indices among the program's sources.
    pub modules: Vec<(usize, Compiled)>,
    pub linking: Linking,
    pub way: Way<'a>,
    /// Stands for the libraries, the linker, the counter and how the program runs.
    pub key: Digest,
    unoptimised: Mutex<Scratch>,
}

/// How all builds of one program are counted.
#[derive(Clone, Copy)]
pub(super) enum Way<'a> {
    /// From outside, with its libraries.
    Whole(&'a dyn Counter),
    Blocks(&'a Blocks),
}

impl<'a> Way<'a> {
    fn of(meter: &'a Meter) -> Result<Self, NotMeasured> {
        let whole = || meter.counter.as_deref().map(Self::Whole).map_err(NotMeasured::because);
        meter.blocks.as_ref().map_or_else(whole, |blocks| Ok(Self::Blocks(blocks)))
    }

    pub fn blocks(self) -> Option<&'a Blocks> {
        if let Self::Blocks(blocks) = self { Some(blocks) } else { None }
    }
}

impl<'a> Setup<'a> {
    pub fn new(meter: &'a Meter, program: &'a Program) -> Result<Self, NotMeasured> {
        let unusable = |error: std::io::Error| NotMeasured::because(Problem::from(error).message);
        let modules =
            meter.front.linked(program.sources()).map_err(|bad| NotMeasured::because(bad.message))?;
        // Clang would build the reference for this machine, whatever the module says, and `llc` would not.
        if let Some(triple) = modules.iter().find_map(|(_, module)| meter.front.foreign_triple(module)) {
            return Err(NotMeasured::because(format!(
                "it is built for {triple}, which does not run on this machine; measure it on one of that kind"
            )));
        }
        let flags = program.link.flags_for_objects();
        let linking = Linking { cxx: false, dynamic: program.link.dynamic, flags };
        let (way, unoptimised) = (Way::of(meter)?, Mutex::new(Scratch::new().map_err(unusable)?));
        let mut setup = Self { meter, program, modules, linking, way, key: Digest::default(), unoptimised };
        let objects = setup.link_unoptimised()?;
        setup.choose_way(&objects)?;
        let binary = setup.unoptimised().path().join(PROGRAM);
        let libraries = if setup.linking.dynamic { shared_libraries(&binary) } else { Digest::default() };
        let counter = match setup.way {
            Way::Whole(counter) => counter.identity(),
            Way::Blocks(blocks) => blocks.identity(),
        };
        let key = Digest::of_file(&binary)
            .map_err(unusable)?
            .with(libraries)
            .with(program.run.digest(&program.link));
        let Run { time_limit, ignores_stderr, .. } = program.run;
        setup.key =
            key.with(counter).and(format!("{} {time_limit:?} {ignores_stderr}", env!("CARGO_PKG_VERSION")));
        Ok(setup)
    }

    /// What a pipeline runs on: the modules, or the merged program if it is one of link time.
    pub fn inputs(&self, pipeline: &EditedPipeline) -> Result<Vec<Cow<'_, Compiled>>, BadModule> {
        let program = pipeline
            .pre_link()
            .map_or(Cow::Borrowed(self.program), |it| Cow::Owned(self.program.for_link_time(&it)));
        match program.is_merged() {
            true => program
                .modules
                .iter()
                .map(|module| self.meter.front.compile(module).map(Cow::Owned))
                .collect(),
            false => Ok(self.modules.iter().map(|(_, module)| Cow::Borrowed(module)).collect()),
        }
    }

    /// The folder of the unoptimised program, which holds one run at a time.
    pub fn unoptimised(&self) -> MutexGuard<'_, Scratch> {
        self.unoptimised.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A build that takes more CPU time than `patience` is taken to hang.
    pub fn launch<'b>(&'b self, scratch: &'b Scratch, patience: Option<Duration>) -> Launch<'b> {
        let run = &self.program.run;
        let limit = run.time_limit.unwrap_or(DEFAULT_TIME_LIMIT);
        Launch {
            launcher: &self.meter.launcher,
            scratch,
            run,
            // A slow build or a busy machine must not pass for a miscompile.
            wall_limit: patience.map_or(limit, |time| limit.max(time) * 2 + Duration::from_secs(10)),
            cpu_limit: patience.unwrap_or(limit),
            memory_limit: self.meter.front.opt().settings().limits.memory,
        }
    }

    pub fn failure(&self, reason: String) -> NotMeasured {
        NotMeasured { reason, commands: Some(self.commands(None)) }
    }

    fn choose_way(&mut self, objects: &[Object]) -> Result<(), NotMeasured> {
        let Way::Blocks(_) = self.way else { return Ok(()) };
        let assembly =
            Vec::from_iter(self.modules.iter().flat_map(|(_, it)| self.meter.front.inline_assembly(it)));
        let Some(obstacle) = Blocks::obstacle(objects.iter().flat_map(|it| &it.needed), &assembly) else {
            return Ok(());
        };
        let counter = self.meter.counter.as_deref().map_err(|why| {
            NotMeasured::because(format!("its blocks cannot be counted, as {obstacle}, and {why}"))
        })?;
        fallback::report(&format!(
            "Cachegrind counts {}, with its libraries, as {obstacle}",
            self.program.name
        ));
        self.way = Way::Whole(counter);
        Ok(())
    }

    fn link_unoptimised(&mut self) -> Result<Vec<Object>, NotMeasured> {
        // A module that merely came with others was never promised to be a whole program.
        let described = self.program.run.directory.is_some();
        let objects = self.modules.iter().map(|(_, module)| self.unoptimised_object(module));
        let objects = objects.collect::<Result<Vec<_>, _>>().map_err(|problem| match described {
            true => self.failure(problem.message),
            false => NotMeasured::because(problem.message),
        })?;
        if !described && !objects.iter().any(|object| object.has_main) {
            return Err(NotMeasured::because("it has no `main`"));
        }
        let is_of_cxx =
            |name: &String| ["_Z", "__cxa_", "__gxx_"].iter().any(|start| name.starts_with(start));
        self.linking.cxx = objects.iter().flat_map(|object| &object.needed).any(is_of_cxx)
            || self.program.sources().iter().any(|module| module.is_cxx());
        let folder = self.unoptimised().path().to_owned();
        let names =
            lay_out(&objects, &folder).map_err(|error| NotMeasured::because(Problem::from(error).message))?;
        match self.meter.linker.settle(&mut self.linking, &folder, &names, PROGRAM) {
            Ok(()) => Ok(objects),
            Err(problem) if described => Err(self.failure(problem.message)),
            Err(problem) => {
                Err(NotMeasured::because(format!("{problem}; list all its sources in a corpus.yaml")))
            }
        }
    }

    fn unoptimised_object(&self, module: &Compiled) -> Result<Object, Problem> {
        let Meter { front, linker, codegen, .. } = self.meter;
        let key =
            Digest::of_tool(linker.clang()).with(front.opt().build()).and(&module.bitcode).and("unoptimised");
        front.cache().get_or(key, || codegen.compile(&mut unoptimised_compiler(self.meter), &module.bitcode))
    }
}

/// Clang's -O0 lowers what `llc` cannot take, such as coroutines, and no plugin or flag reaches it.
pub(super) fn unoptimised_compiler(meter: &Meter) -> Command {
    let mut command = Command::new(meter.linker.clang());
    command.args(["-O0", "-fPIC", "-Wno-everything", "-c", "-x", "ir"]);
    command
}

/// Writes the objects into `folder`, and returns their names.
pub(super) fn lay_out(objects: &[Object], folder: &std::path::Path) -> std::io::Result<Vec<String>> {
    let write = |(index, object): (usize, &Object)| {
        let name = format!("{index}.o");
        fs::write(folder.join(&name), &object.bytes).map(|()| name)
    };
    objects.iter().enumerate().map(write).collect()
}
