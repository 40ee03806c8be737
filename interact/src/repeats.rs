//! Finds the functions that several modules of a build define alike, as they do those of headers and templates.

use std::collections::BTreeSet;

use passmap_programs::{FrontEnd, Module, Program};
use passmap_support::{Digest, Progress};
use rayon::prelude::*;

/// Leaves each such function to the first module that has it. Lone files are not of one build, and stay as they are.
pub fn mark_repeats(front: &FrontEnd, programs: &mut [Program], progress: &dyn Progress) {
    let mut modules = Vec::from_iter(programs.iter_mut().flat_map(Program::own_modules_of_builds));
    if modules.len() < 2 {
        return;
    }
    progress.stage("finding repeated functions", modules.len() as u64);
    let of_module = |module: &&mut Module| fingerprints(front, module).unwrap_or_default();
    let found: Vec<_> =
        modules.par_iter().with_max_len(1).map(of_module).inspect(|_| progress.advance(1)).collect();
    let mut seen = BTreeSet::new();
    for (module, functions) in modules.iter_mut().zip(found) {
        module.repeats =
            functions.into_iter().filter(|it| !seen.insert(it.clone())).map(|(name, _)| name).collect();
    }
}

fn fingerprints(front: &FrontEnd, module: &Module) -> Option<Vec<(String, u128)>> {
    let bitcode = front.compile(module).ok()?.bitcode;
    let list = || {
        let module =
            passmap_ir::parse(front.opt().session(&bitcode[..]).text("").map_err(drop)?).map_err(drop)?;
        Ok::<_, ()>(module.functions().map(|it| (it.name().to_owned(), it.fingerprint())).collect())
    };
    front.cache().get_or(Digest::of_passmap().and("may repeat").and(&bitcode), list).ok()
}
