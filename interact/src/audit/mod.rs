//! Watches the studied passes on a module, within a budget, for the audit of their declarations.
//!
//! What a pass asks for and keeps shows on a few functions as well as on many, and the log costs
//! far more than the pass. So LLVM's passes are watched on a sample of each module, which grows as
//! fewer passes are studied. A plugin's pass is watched alone, and so gets the largest sample.

mod sample;
mod stale;
mod witness;

use passmap_ir::Module;
use passmap_llvm::observe::{self, ModuleObservation, Survey};
use passmap_llvm::{Opt, Pass};
use passmap_support::{Cache, Digest, machine};

use sample::sample;
pub use stale::stale_witnesses;
pub use witness::{MismatchWitness, witnesses};

/// Instructions times passes, for one run of `opt`.
const BUDGET: usize = 30_000;
/// Instructions that -O3 is run on.
const O3_BUDGET: usize = 500;
/// Up to this many studied passes each start from π; more run one after another.
const FEW_PASSES: usize = 4;

/// The toolchain's passes, what its analyses need, and its standard pipelines.
pub fn survey(opt: &Opt, cache: &Cache) -> Survey {
    let key = Digest::of_passmap().with(opt.identity()).and("survey");
    let cache = &opt.machine_key("survey").map_or_else(|| cache.clone(), |_| machine::cache());
    cache.get(key).unwrap_or_else(|| {
        let survey = observe::survey(opt);
        cache.put(key, &survey);
        survey
    })
}

/// Watches `passes` on `base`, which is π, and -O3 on the `untouched` module. Both are bitcode or text.
pub fn observe(
    opt: &Opt,
    passes: &[Pass],
    untouched: &[u8],
    base: &[u8],
    cache: &Cache,
) -> ModuleObservation {
    let key = |pipeline: &str, module: &[u8]| {
        Digest::of_passmap().with(opt.identity_for(pipeline)).and("observe").and(pipeline).and(module)
    };

    let mut observation = ModuleObservation::default();
    let mut parsed = None;
    for group in &groups(opt, passes) {
        let pipelines: Vec<&str> = group.iter().map(|pass| pass.pipeline.as_str()).collect();
        let key = key(&pipelines.join(","), base);
        observation.passes.extend(cache.get(key).unwrap_or_else(|| {
            let module = parsed.get_or_insert_with(|| read(opt, base));
            let sample = module.as_ref().and_then(|module| sample(module, BUDGET / group.len()));
            let watched = observe::watch(opt, group, sample.as_ref().map_or(base, String::as_bytes));
            cache.put(key, &watched);
            watched
        }));
    }
    drop(parsed);

    let key = key("default<O3>", untouched).and("recomputations");
    observation.recomputations = cache.get(key).unwrap_or_else(|| {
        let sample = read(opt, untouched).and_then(|module| sample(&module, O3_BUDGET));
        let counts = observe::recomputations(opt, sample.as_ref().map_or(untouched, String::as_bytes));
        cache.put(key, &counts);
        counts
    });
    observation
}

/// The passes by the run of `opt` that watches them.
fn groups(opt: &Opt, passes: &[Pass]) -> Vec<Vec<Pass>> {
    let is_alone = |pass: &Pass| {
        passes.len() <= FEW_PASSES || opt.catalog().passes_named(pass.bare_name()).next().is_none()
    };
    let (alone, chained): (Vec<Pass>, Vec<Pass>) = passes.iter().cloned().partition(is_alone);
    alone.into_iter().map(|pass| vec![pass]).chain([chained]).filter(|group| !group.is_empty()).collect()
}

fn read(opt: &Opt, module: &[u8]) -> Option<Module> {
    passmap_ir::parse(opt.session(module).text("").ok()?).ok()
}
