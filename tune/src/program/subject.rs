//! One program, compiled and ready to have its builds scored and checked.

use std::collections::BTreeSet;
use std::sync::Arc;

use passmap_llvm::{Opt, Session, SessionStep};
use passmap_measure::Bench;
use passmap_programs::{Compiled, Program};

use crate::error::{Rejection, parse};
use crate::lab::Lab;
use crate::{Objective, Skipped};

pub struct Subject<'a> {
    pub lab: &'a Lab<'a>,
    pub program: &'a Program,
    /// Bitcode that no pass has touched.
    pub modules: Vec<Arc<[u8]>>,
    pub baseline: Vec<u64>,
    /// Of the baseline; `None` where it cannot be compiled.
    pub text_size: Option<u64>,
    compiled: Vec<Compiled>,
    /// Or why the program cannot run.
    bench: Result<Bench<'a>, String>,
    /// What the baseline defines for other modules, and all that it leaves to them.
    interface: Interface,
}

/// The text of each module after some passes.
pub struct Build(Vec<String>);

#[derive(Default)]
struct Interface {
    exported: BTreeSet<String>,
    coroutine_intrinsics: bool,
}

impl<'a> Subject<'a> {
    pub fn new(lab: &'a Lab<'a>, program: &'a Program) -> Result<Self, Skipped> {
        Self::prepare(lab, program).map_err(|reason| Skipped { name: program.name.clone(), reason })
    }

    pub fn opt(&self) -> &'a Opt {
        self.lab.tools.front.opt()
    }

    pub fn not_run(&self) -> Option<String> {
        self.bench.as_ref().err().cloned()
    }

    /// The build that plain `opt` makes.
    pub fn replay(&self, opt: &Opt, pipeline: &str) -> Result<Build, Rejection> {
        Build::of(self.modules.iter().map(|module| opt.text(module, pipeline)))
    }

    /// The scores of a whole pipeline, the quick way.
    pub fn rate(&self, pipeline: &str) -> Result<Vec<u64>, Rejection> {
        self.scores(&Build::of(
            self.modules.iter().map(|module| self.opt().session(module.clone()).text(pipeline)),
        )?)
    }

    /// One for each objective.
    pub fn scores(&self, build: &Build) -> Result<Vec<u64>, Rejection> {
        self.lab.settings.objectives.iter().map(|&objective| self.score(objective, build)).collect()
    }

    pub fn score(&self, objective: Objective, build: &Build) -> Result<u64, Rejection> {
        match objective {
            Objective::IrSize => {
                Ok(build.parse()?.iter().map(|module| module.instruction_count() as u64).sum())
            }
            Objective::TextSize => {
                let sizes = build.0.iter().map(|text| self.lab.codegen.text_size(text.as_bytes()));
                sizes.sum::<Result<_, _>>().map_err(|problem| problem.message)
            }
            Objective::Instructions => {
                let bench = self.bench.as_ref().map_err(|reason| format!("it cannot be run: {reason}"))?;
                Ok(bench.count(&build.0).map_err(|problem| problem.message)?.instructions)
            }
        }
    }

    /// Holds a build, which LLVM's verifier has passed, to all that the baseline does: it defines the
    /// same symbols, compiles, and gives the right output.
    pub fn verify(&self, build: &Build) -> Result<(), Rejection> {
        let interface = Interface::of(build)?;
        if let Some(lost) = self.interface.exported.difference(&interface.exported).next() {
            return Err(format!("it no longer defines `{lost}` for other modules"));
        }
        if interface.coroutine_intrinsics && !self.interface.coroutine_intrinsics {
            return Err("it leaves coroutines unlowered".to_owned());
        }
        if self.text_size.is_some() {
            self.score(Objective::TextSize, build)?;
        }
        if self.bench.is_ok() {
            self.score(Objective::Instructions, build)?;
        }
        Ok(())
    }

    /// Shell commands that run `pipeline` on each module.
    pub fn commands(&self, pipeline: &str) -> Vec<String> {
        let of_module = |(index, module): (usize, &Compiled)| {
            let suffix = if self.compiled.len() == 1 { String::new() } else { index.to_string() };
            let (input, output) = (format!("in{suffix}.bc"), format!("tuned{suffix}.ll"));
            [module.shell_text(&input), self.opt().shell_text(pipeline, &input, &output)]
        };
        self.compiled.iter().enumerate().flat_map(of_module).collect()
    }

    fn prepare(lab: &'a Lab<'a>, program: &'a Program) -> Result<Self, String> {
        let compiled = program.modules.iter().map(|module| lab.tools.front.compile(module));
        let compiled = compiled.collect::<Result<Vec<_>, _>>().map_err(|bad| bad.message)?;
        let bench = match lab.tools.meter {
            Some(meter) => meter.bench(program).map_err(|cause| cause.reason),
            None => Err("measuring is off".to_owned()),
        };
        if let (Err(reason), true) = (&bench, lab.settings.objectives.contains(&Objective::Instructions)) {
            return Err(format!("it cannot be run: {reason}"));
        }
        let modules = compiled.iter().map(|module| module.bitcode.as_slice().into()).collect();
        let (baseline, text_size, interface) = Default::default();
        let mut subject = Self { lab, program, modules, baseline, text_size, compiled, bench, interface };
        subject.measure_baseline().map_err(|reason| format!("the baseline fails: {reason}"))?;
        Ok(subject)
    }

    fn measure_baseline(&mut self) -> Result<(), Rejection> {
        let build = self.replay(self.opt(), &self.lab.baseline)?;
        self.baseline = self.scores(&build)?;
        self.text_size = self.score(Objective::TextSize, &build).ok();
        self.interface = Interface::of(&build)?;
        self.verify(&build)
    }
}

impl Build {
    pub fn of(texts: impl Iterator<Item = Result<String, impl ToString>>) -> Result<Self, Rejection> {
        texts
            .map(|text| text.map(without_heading).map_err(|e| e.to_string()))
            .collect::<Result<_, _>>()
            .map(Self)
    }

    pub fn parse(&self) -> Result<Vec<passmap_ir::Module>, Rejection> {
        self.0.iter().map(|text| parse(text)).collect()
    }
}

impl Interface {
    fn of(build: &Build) -> Result<Self, Rejection> {
        const BINDING: [&str; 5] = ["external", "weak", "weak_odr", "common", "appending"];
        let mut interface = Self::default();
        for module in build.parse()? {
            for symbol in module.symbols() {
                interface.coroutine_intrinsics |= symbol.name().starts_with("llvm.coro.");
                if is_defined(symbol)
                    && BINDING.contains(&symbol.linkage())
                    && !symbol.name().starts_with("llvm.")
                {
                    interface.exported.insert(symbol.name().to_owned());
                }
            }
        }
        Ok(interface)
    }
}

/// The IR instructions of each definition after `steps`.
pub fn function_sizes(session: &mut Session, steps: &[SessionStep]) -> Result<Vec<(String, u64)>, Rejection> {
    session.function_sizes(steps).map_err(|fault| fault.message)
}

fn is_defined(symbol: &passmap_ir::Symbol) -> bool {
    use passmap_ir::SymbolKind::{Alias, Variable};
    // LLVM writes `external` on a variable only to declare it.
    let is_declaration = || symbol.header_text(&mut |_| None).contains(" = external ");
    symbol.has_body() || (matches!(symbol.kind(), Variable | Alias) && !is_declaration())
}

/// The first line names the input, which would keep equal modules from sharing their object code.
fn without_heading(mut text: String) -> String {
    if let Some(end) = text.find('\n').filter(|_| text.starts_with("; ModuleID")) {
        text.drain(..=end);
    }
    text
}
