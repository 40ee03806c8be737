//! Turns IR into object files, in the same way for every build.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};

use object::{Object as _, ObjectSection, ObjectSymbol, SectionKind};
use passmap_llvm::{Fault, Opt};
use passmap_programs::Error;
use passmap_support::{Cache, Digest, process};
use serde::{Deserialize, Serialize};

use crate::clock::Clock;
use crate::{Problem, ProblemKind};

/// Runs `llc`, once for each distinct module. It needs no counter and no program that can run.
pub struct CodeGen {
    llc: PathBuf,
    identity: Digest,
    limits: process::Limits,
    cache: Cache,
    /// Makes a thread wait for another that is compiling the same module.
    underway: Mutex<HashMap<Digest, Arc<Mutex<()>>>>,
    pub(crate) clock: Clock,
}

/// An object file, and what is known of it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Object {
    pub bytes: Vec<u8>,
    pub text_size: u64,
    pub has_main: bool,
    pub needs_cxx: bool,
    pub seconds: f64,
}

impl CodeGen {
    pub fn new(opt: &Opt, cache: &Cache) -> Result<Self, Error> {
        let llc = opt.toolchain().tool("llc")?;
        Ok(Self {
            identity: Digest::of_tool(&llc).with(opt.build()),
            llc,
            limits: opt.settings().limits,
            cache: cache.clone(),
            underway: Mutex::default(),
            clock: Clock::default(),
        })
    }

    /// The bytes of machine code for a module, which is bitcode or text.
    pub fn text_size(&self, module: &[u8]) -> Result<u64, Problem> {
        Ok(self.object(module)?.text_size)
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.llc);
        command
            .args(["-O2", "-relocation-model=pic", "-filetype=obj"])
            .env("LLVM_DISABLE_SYMBOLIZATION", "1");
        command
    }

    pub(crate) fn object(&self, module: &[u8]) -> Result<Object, Problem> {
        let key = self.identity.and(module);
        let underway = || self.underway.lock().unwrap_or_else(PoisonError::into_inner);
        let turn = underway().entry(key).or_default().clone();
        let _turn = turn.lock().unwrap_or_else(PoisonError::into_inner);
        let object = self.cache.get_or(key, || self.compile(&mut self.command(), module));
        underway().remove(&key);
        object
    }

    /// The object of the module with this digest, if it was compiled before.
    pub(crate) fn known_object(&self, module: Digest) -> Option<Object> {
        self.cache.get(self.identity.with(module))
    }

    /// Runs a compiler that reads a module from its standard input.
    pub(crate) fn compile(&self, compiler: &mut Command, module: &[u8]) -> Result<Object, Problem> {
        let finished = process::run(compiler.args(["-", "-o", "-"]), module, self.limits)?;
        self.clock.add(finished.cpu);
        if !finished.succeeded() {
            let fault = Fault::of(&finished);
            let crashed = fault.kind == passmap_llvm::FaultKind::Crash;
            let message = if crashed { finished.error_summary() } else { fault.message };
            return Err(Problem::from(Fault { message, kind: fault.kind }).after("code generation failed"));
        }
        Object::read(finished.stdout, finished.cpu.as_secs_f64()).map_err(|error| {
            Problem::new(ProblemKind::Crash, format!("its object file cannot be read: {error}"))
        })
    }
}

impl Object {
    fn read(bytes: Vec<u8>, seconds: f64) -> object::Result<Self> {
        let file = object::File::parse(bytes.as_slice())?;
        let text_size =
            file.sections().filter(|section| section.kind() == SectionKind::Text).map(|s| s.size()).sum();
        let (mut has_main, mut needs_cxx) = (false, false);
        for symbol in file.symbols() {
            let name = symbol.name().unwrap_or_default();
            has_main |= name == "main" && symbol.is_definition() && symbol.is_global();
            needs_cxx |= symbol.is_undefined()
                && ["_Z", "__cxa_", "__gxx_"].iter().any(|start| name.starts_with(start));
        }
        Ok(Self { bytes, text_size, has_main, needs_cxx, seconds })
    }
}
