//! rustc's MIR passes and lints, the analyses that they build, and the lists that order them.
//!
//! MIR has no analysis manager. A body caches a few facts about its CFG, and drops them whenever its
//! blocks are borrowed mutably in the ordinary way; a pass that never does so keeps the CFG.

use std::collections::BTreeSet;

use super::facts::{Facts, Impl, Use};
use super::{Code, Found, Reached};
use crate::{ALL, CFG_SET, Declaration, Manager, PassList, Unresolved};

const TRAITS: [&str; 2] = ["MirPass", "MirLint"];
/// The methods of `BasicBlocks` that fill its cache, and a name for each result.
const CFG_CACHES: [(&str, &str); 4] = [
    ("dominators", "Dominators"),
    ("predecessors", "Predecessors"),
    ("reverse_postorder", "ReversePostorder"),
    ("switch_sources", "SwitchSources"),
];
/// Analyses outside the dataflow framework.
const OTHER_ANALYSES: [&str; 2] = ["SsaLocals", "MoveData"];

pub(super) fn passes<'c, 'a>(code: &'c Code<'a>) -> Vec<Found<'c, 'a>> {
    let analyses = analyses(code);
    let mut found = Vec::new();
    for (file, block) in code.impls_of(&TRAITS) {
        found.push((block.for_type.as_str(), file.source, declare(code, file, block, &analyses)));
    }
    let used: BTreeSet<String> =
        found.iter().flat_map(|(.., pass)| &pass.requires).map(|edge| edge.class.clone()).collect();
    let Some(&(_, anchor, _)) = found.first() else { return found };
    let caches = CFG_CACHES.iter().map(|&(_, class)| {
        (
            class,
            anchor,
            Declaration { level: "mir".into(), sets: vec![CFG_SET.into()], ..Declaration::default() },
        )
    });
    for (class, file, declaration) in
        analyses.into_iter().chain(caches).filter(|(class, ..)| used.contains(*class))
    {
        found.push((class, file, Declaration { analysis: true, manager: Manager::Mir, ..declaration }));
    }
    found
}

/// Each array of passes, named after its function.
pub(super) fn lists(code: &Code, unresolved: &mut Vec<Unresolved>) -> Vec<PassList> {
    let mut passes = code.impls_of(&TRAITS);
    passes.retain(|(_, block)| !block.is_generic);
    let step = |usage: &Use| {
        passes.iter().find_map(|(file, Impl { for_type, .. })| {
            let is_variant =
                file.types.get(for_type).is_some_and(|definition| definition.variants.contains(&usage.name))
                    && usage
                        .qualifier
                        .as_ref()
                        .is_none_or(|qualifier| [for_type, &file.module].contains(&qualifier));
            if is_variant {
                return Some(format!("{for_type}::{}", usage.name));
            }
            (usage.name == *for_type || usage.qualifier.as_ref() == Some(for_type)).then(|| for_type.clone())
        })
    };

    let mut lists: Vec<PassList> = Vec::new();
    for (file, function) in
        code.files.iter().flat_map(|file| file.functions.iter().map(move |function| (file, function)))
    {
        for elements in &function.arrays {
            let variable = |usage: &Use| {
                function.uses[function.variables.get(&usage.name)?.clone()].iter().find_map(step)
            };
            let element = |uses: &[Use]| uses.iter().find_map(step).or_else(|| variable(uses.last()?));
            let steps: Vec<_> = elements.iter().map(|uses| element(&function.uses[uses.clone()])).collect();
            if steps.iter().all(Option::is_none) {
                continue;
            }
            let unknown = elements.iter().zip(&steps).filter(|(_, step)| step.is_none());
            for usage in unknown.filter_map(|(uses, _)| function.uses[uses.clone()].last()) {
                unresolved.push(
                    file.source.unresolved(usage.line, format!("cannot tell which pass `{}` is", usage.name)),
                );
            }
            let namesakes =
                lists.iter().filter(|list| list.name.split('#').next() == Some(&function.name)).count();
            let name = if namesakes == 0 {
                function.name.clone()
            } else {
                format!("{}#{}", function.name, namesakes + 1)
            };
            lists.push(PassList { name, passes: steps.into_iter().flatten().collect() });
        }
    }
    lists
}

fn analyses<'c, 'a>(code: &'c Code<'a>) -> Vec<Found<'c, 'a>> {
    let dataflow = code.impls_of(&["Analysis", "GenKillAnalysis"]).into_iter().map(|(file, block)| {
        let declaration =
            Declaration { parent: Some(block.name.clone()), ..file.declaration("mir", block.line) };
        (block.for_type.as_str(), file.source, declaration)
    });
    let others = OTHER_ANALYSES.iter().filter_map(|&name| {
        code.files
            .iter()
            .find_map(|file| Some((name, file.source, file.declaration("mir", file.types.get(name)?.line))))
    });
    dataflow.chain(others).collect()
}

fn declare(code: &Code, file: &Facts, block: &Impl, analyses: &[Found]) -> Declaration {
    let mut pass = Declaration {
        arg: Some(block.for_type.clone()),
        manager: Manager::Mir,
        parent: Some(block.name.clone()),
        parameters: file
            .types
            .get(&block.for_type)
            .map(|definition| definition.variants.clone())
            .unwrap_or_default(),
        ..file.declaration("mir", block.line)
    };
    let reached = code.reach(file, block);
    for place in &reached {
        let Use { name, qualifier, is_method, .. } = place.usage;
        let is_on_blocks = *is_method || qualifier.as_deref() == Some("traversal");
        let cache =
            CFG_CACHES.iter().find(|(method, _)| is_on_blocks && method == name).map(|(_, class)| *class);
        let mut classes = analyses.iter().map(|(class, ..)| *class);
        if let Some(class) =
            cache.or_else(|| classes.find(|class| class == name || qualifier.as_deref() == Some(class)))
        {
            place.edge(class).add_to(&mut pass.requires);
        }
    }
    if block.name == "MirLint" {
        pass.preserves.push(file.edge(ALL, block.line));
    } else if !block.is_generic && !reached.iter().any(drops_cfg_cache) {
        let stated = reached.iter().find(|place| place.usage.name.ends_with("preserves_cfg"));
        let mut edge = stated.map_or_else(|| file.edge(CFG_SET, block.line), |place| place.edge(CFG_SET));
        edge.conditional = false;
        pass.preserves.push(edge);
    }
    pass
}

fn drops_cfg_cache(place: &Reached) -> bool {
    match place.usage.name.as_str() {
        "basic_blocks_mut" | "invalidate_cfg_cache" | "run_passes" | "run_passes_no_validate" => true,
        "as_mut" => place.usage.qualifier.as_deref() == Some("basic_blocks"),
        "index_mut" => place.usage.qualifier.as_ref().is_some_and(|variable| variable.ends_with("body")),
        "visit_body" | "super_body" => place.file.impls.iter().any(|block| block.name == "MutVisitor"),
        _ => place.usage.qualifier.as_deref() == Some("MirPatch"),
    }
}
