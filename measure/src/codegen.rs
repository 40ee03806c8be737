//! Turns IR into object files, in the same way for every build.

use std::path::PathBuf;
use std::process::Command;

use object::{Object as _, ObjectSection, ObjectSymbol, SectionKind};
use passmap_llvm::{Fault, Opt};
use passmap_programs::Error;
use passmap_support::{Cache, Digest, Turns, process};
use serde::{Deserialize, Serialize};

use crate::blocks::{Blocks, Objects, Table};
use crate::clock::Clock;
use crate::{Problem, ProblemKind};

/// Runs `llc`, once for each distinct module. It needs no counter and no program that can run.
pub struct CodeGen {
    llc: PathBuf,
    identity: Digest,
    limits: process::Limits,
    cache: Cache,
    /// Makes a thread wait for another that is compiling the same module.
    pub(crate) turns: Turns,
    pub(crate) clock: Clock,
}

/// An object file, and what is known of it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Object {
    pub bytes: Vec<u8>,
    /// Without any counters.
    pub text_size: u64,
    pub has_main: bool,
    /// Its undefined symbols.
    pub needed: Vec<String>,
    pub seconds: f64,
    /// Empty unless its blocks count themselves.
    pub table: Table,
}

impl CodeGen {
    pub fn new(opt: &Opt, cache: &Cache) -> Result<Self, Error> {
        let llc = opt.toolchain().tool("llc")?;
        Ok(Self {
            identity: Digest::of_tool(&llc).with(opt.build()),
            llc,
            limits: opt.settings().limits,
            cache: cache.clone(),
            turns: Turns::default(),
            clock: Clock::default(),
        })
    }

    /// The bytes of machine code for a module, which is bitcode or text.
    pub fn text_size(&self, module: &[u8]) -> Result<u64, Problem> {
        Ok(self.object(module, None)?.text_size)
    }

    /// `kind` is `obj` or `asm`.
    pub(crate) fn command(&self, kind: &str) -> Command {
        let mut command = Command::new(&self.llc);
        command
            .args(["-O2", "-relocation-model=pic", &format!("-filetype={kind}")])
            .env("LLVM_DISABLE_SYMBOLIZATION", "1");
        command
    }

    /// Given `blocks`, with a counter in each.
    pub(crate) fn object(&self, module: &[u8], blocks: Option<&Blocks>) -> Result<Object, Problem> {
        let key = self.key(Digest::of(module), blocks);
        let compile = || match blocks {
            Some(blocks) => self.with_counters(module, blocks),
            None => self.compile(&mut self.command("obj"), module),
        };
        self.turns.take(key, || self.cache.get_or(key, compile))
    }

    /// The object of the module with this digest, if it was compiled before.
    pub(crate) fn known_object(&self, module: Digest, blocks: Option<&Blocks>) -> Option<Object> {
        self.cache.get(self.key(module, blocks))
    }

    /// Runs a compiler that reads a module from its standard input.
    pub(crate) fn compile(&self, compiler: &mut Command, module: &[u8]) -> Result<Object, Problem> {
        let finished = self.run(compiler, module)?;
        Object::read(finished.stdout, finished.cpu.as_secs_f64())
    }

    fn key(&self, module: Digest, blocks: Option<&Blocks>) -> Digest {
        self.identity.with(module).with(blocks.map(Blocks::identity).unwrap_or_default())
    }

    fn with_counters(&self, module: &[u8], blocks: &Blocks) -> Result<Object, Problem> {
        let finished =
            self.run(self.command("asm").args(["-asm-verbose=false", "-x86-asm-syntax=att"]), module)?;
        let Objects { plain, counting, table } =
            blocks.assemble(&String::from_utf8_lossy(&finished.stdout)).map_err(|why| {
                Problem::new(
                    ProblemKind::Interrupted,
                    format!("its blocks cannot be counted, as {why}; give --counter cachegrind"),
                )
            })?;
        Ok(Object { bytes: counting, table, ..Object::read(plain, finished.cpu.as_secs_f64())? })
    }

    fn run(&self, compiler: &mut Command, module: &[u8]) -> Result<process::Finished, Problem> {
        let finished = process::run(compiler.args(["-", "-o", "-"]), module, self.limits)?;
        self.clock.add(finished.cpu);
        if !finished.succeeded() {
            let fault = Fault::of(&finished);
            let crashed = fault.kind == passmap_llvm::FaultKind::Crash;
            let message = if crashed { finished.error_summary() } else { fault.message };
            return Err(Problem::from(Fault { message, kind: fault.kind }).after("code generation failed"));
        }
        Ok(finished)
    }
}

impl Object {
    fn read(bytes: Vec<u8>, seconds: f64) -> Result<Self, Problem> {
        let file = object::File::parse(bytes.as_slice()).map_err(|error| {
            Problem::new(ProblemKind::Crash, format!("its object file cannot be read: {error}"))
        })?;
        let text_size =
            file.sections().filter(|section| section.kind() == SectionKind::Text).map(|s| s.size()).sum();
        let has_main =
            file.symbols().any(|it| it.name() == Ok("main") && it.is_definition() && it.is_global());
        let needed =
            file.symbols().filter(|it| it.is_undefined()).filter_map(|it| Some(it.name().ok()?.to_owned()));
        Ok(Self { text_size, has_main, needed: needed.collect(), seconds, table: Table::default(), bytes })
    }
}
