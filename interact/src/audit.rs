//! Watches the studied passes on a module, within a budget, for the audit of their declarations.
//!
//! What a pass asks for and keeps shows on a few functions as well as on many, and the log costs
//! far more than the pass. So LLVM's passes are watched on a sample of each module, which grows as
//! fewer passes are studied. A plugin's pass is watched alone, and so gets the largest sample.

use std::cmp::Reverse;

use passmap_ir::{Cfg, Module};
use passmap_llvm::observe::{self, ModuleObservation, Survey};
use passmap_llvm::{Cache, Digest, Opt, Pass};

/// Instructions times passes, for one run of `opt`.
const BUDGET: usize = 30_000;
/// Instructions that -O3 is run on.
const O3_BUDGET: usize = 500;
/// What a function costs in the log, whatever its size, in instructions.
const FUNCTION_COST: usize = 40;
/// Up to this many studied passes each start from π; more run one after another.
const FEW_PASSES: usize = 4;

/// The toolchain's passes, what its analyses need, and its standard pipelines.
pub fn survey(opt: &Opt, cache: &Cache) -> Survey {
    let key = Digest::of_passmap().with(opt.identity()).and("survey");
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
    let is_alone = |pass: &Pass| {
        passes.len() <= FEW_PASSES || opt.catalog().passes_named(pass.bare_name()).next().is_none()
    };
    let (alone, chained): (Vec<Pass>, Vec<Pass>) = passes.iter().cloned().partition(is_alone);
    let key = |pipeline: &str, module: &[u8]| {
        Digest::of_passmap().with(opt.identity_for(pipeline)).and("observe").and(pipeline).and(module)
    };

    let mut observation = ModuleObservation::default();
    let mut parsed = None;
    for group in alone.chunks(1).chain([chained.as_slice()]).filter(|group| !group.is_empty()) {
        let pipelines: Vec<&str> = group.iter().map(|pass| pass.pipeline.as_str()).collect();
        let key = key(&pipelines.join(","), base);
        observation.passes.extend(cache.get(key).unwrap_or_else(|| {
            let module = parsed.get_or_insert_with(|| parse(opt, base));
            let sample = module.as_ref().and_then(|module| sample(module, BUDGET / group.len()));
            let watched = observe::watch(opt, group, sample.as_ref().map_or(base, String::as_bytes));
            cache.put(key, &watched);
            watched
        }));
    }
    drop(parsed);

    let key = key("default<O3>", untouched).and("recomputations");
    observation.recomputations = cache.get(key).unwrap_or_else(|| {
        let sample = parse(opt, untouched).and_then(|module| sample(&module, O3_BUDGET));
        let counts = observe::recomputations(opt, sample.as_ref().map_or(untouched, String::as_bytes));
        cache.put(key, &counts);
        counts
    });
    observation
}

fn parse(opt: &Opt, module: &[u8]) -> Option<Module> {
    passmap_ir::parse(opt.session(module).text("").ok()?).ok()
}

/// A module of about `budget` instructions; `None` if the whole is no larger.
///
/// Functions with loops come first, since they give the most passes work, and each brings the
/// callees that fit, for the inliner.
fn sample(module: &Module, budget: usize) -> Option<String> {
    let cost = |function: &passmap_ir::Function| function.instruction_count() + FUNCTION_COST;
    if module.functions().map(|function| cost(function)).sum::<usize>() <= budget {
        return None;
    }
    let mut seeds: Vec<_> = module.functions().collect();
    seeds.sort_by_cached_key(|function| {
        let fits = cost(function) <= budget / 2;
        let has_loop = fits && Cfg::new(function).loops().next().is_some();
        (Reverse((has_loop, fits)), if fits { budget - cost(function) } else { cost(function) })
    });

    let mut names = Vec::new();
    let mut spent = 0;
    for seed in seeds {
        let callees =
            module.referenced_by(seed).into_iter().filter_map(|symbol| module.function(symbol.name()));
        for function in std::iter::once(seed).chain(callees.take(2)) {
            if names.contains(&function.name()) || !names.is_empty() && spent + cost(function) > budget {
                break;
            }
            spent += cost(function);
            names.push(function.name());
        }
    }
    // Cut off from their callers, the functions would be removed as dead.
    let discardable = ["internal", "private", "linkonce_odr", "linkonce", "available_externally"];
    let export = |text: String, linkage: &str| text.replace(&format!("\ndefine {linkage} "), "\ndefine ");
    Some(discardable.into_iter().fold(module.extract(names), export))
}
