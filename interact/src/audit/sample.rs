//! The part of a module that is watched.

use std::cmp::Reverse;

use passmap_ir::{Cfg, Module};

/// What a function costs in the log, whatever its size, in instructions.
const FUNCTION_COST: usize = 40;

/// A module of about `budget` instructions; `None` if the whole is no larger.
///
/// Functions with loops come first, since they give the most passes work, and each brings the
/// callees that fit, for the inliner.
pub(super) fn sample(module: &Module, budget: usize) -> Option<String> {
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
    Some(exported(module.extract(names)))
}

/// Cut off from their callers, functions of these linkages would be removed as dead.
pub(super) fn exported(module: String) -> String {
    let discardable = ["internal", "private", "linkonce_odr", "linkonce", "available_externally"];
    let export = |text: String, linkage: &str| text.replace(&format!("\ndefine {linkage} "), "\ndefine ");
    discardable.into_iter().fold(module, export)
}
