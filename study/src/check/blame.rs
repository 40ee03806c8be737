//! Answers `check`'s questions about -O3 from the traces that both maps hold.

use passmap_interact::assemble::traces::{program_divergences, saved_outline};
use passmap_interact::trace;
use passmap_llvm::Pipeline;
use passmap_map::Location;
use passmap_map::check::{Divergence, Evidence, Tracer};
use passmap_map::model::Map;
use passmap_support::Digest;
use passmap_support::files::write_derived;

use super::candidate::Run;

pub struct Traces<'a> {
    pub baseline: &'a Map,
    pub candidate: &'a Map,
    /// Witnesses take the candidate's toolchain.
    pub run: Option<&'a Run>,
}

impl Tracer for Traces<'_> {
    fn divergences(&self, program: &str) -> Vec<Divergence> {
        let mut causes = Vec::new();
        for (_, found) in program_divergences(self.baseline, self.candidate, program) {
            // All callers that inlined a function have its cause.
            let cause = cause(&found).filter(|cause| !causes.contains(cause));
            causes.extend(cause);
        }
        causes
    }

    /// A finding stands without its witness, so a failure to make one is not an error.
    fn witness(&self, program: &str, wanted: &Divergence) -> Option<Evidence> {
        let Run { plan, cache, folder } = self.run?;
        let all = program_divergences(self.baseline, self.candidate, program);
        let (name, found) = all.iter().find(|(_, found)| cause(found).as_ref() == Some(wanted))?;
        let modules = &plan.all_programs.iter().find(|it| it.name == program)?.modules;
        let compiled =
            plan.front_end(cache).compile(modules.iter().find(|module| module.name == *name)?).ok()?;
        let (pipeline, outline) =
            (Pipeline::parse("default<O3>").ok()?, saved_outline(self.candidate, program, name)?);
        let witness =
            trace::witness(&plan.opt, &pipeline, &compiled.bitcode, &outline, found.cause()?).ok()??;
        let file = format!("witnesses/O3-{}.ll", &Digest::of(&witness.module).to_string()[..12]);
        write_derived(&folder.path().join(&file), &witness.module).ok()?;
        let mut commands = vec![plan.opt.shell_text(&witness.pipeline, &file, "candidate.ll")];
        Location::of(folder.path()).make_commands_relative(&mut commands);
        Some(Evidence { commands, file: Some(file), function: Some(witness.function), ..Evidence::default() })
    }
}

fn cause(found: &trace::Divergence) -> Option<Divergence> {
    found
        .cause()
        .map(|(function, point)| Divergence { function: function.to_owned(), pass: point.pass.clone() })
}
