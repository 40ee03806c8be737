//! LLVM passes and analyses on the `llvm-plugin` crate.

use super::{Code, Found};
use crate::{ALL, Declaration, Edge, Registration};

/// Each trait, its level, and whether it makes an analysis.
const TRAITS: [(&str, &str, bool); 4] = [
    ("LlvmModulePass", "module", false),
    ("LlvmFunctionPass", "function", false),
    ("LlvmModuleAnalysis", "module", true),
    ("LlvmFunctionAnalysis", "function", true),
];

pub(super) fn passes<'c, 'a>(code: &'c Code<'a>) -> Vec<Found<'c, 'a>> {
    let mut found = Vec::new();
    for (name, level, analysis) in TRAITS {
        for (file, block) in code.impls_of(&[name]) {
            let mut names = names_of(code, &block.for_type).into_iter();
            let mut pass = Declaration {
                arg: names.next(),
                also: names.map(|arg| Registration { arg, level: level.to_owned() }).collect(),
                analysis,
                parent: Some(name.to_owned()),
                ..file.declaration(level, block.line)
            };
            let reached = code.reach(file, block);
            for place in &reached {
                if let (method @ ("get_result" | "get_cached_result"), Some(class)) =
                    (place.usage.name.as_str(), &place.usage.type_argument)
                {
                    Edge { cached_only: method == "get_cached_result", ..place.edge(class) }
                        .add_to(&mut pass.requires);
                }
            }
            // The crate has only `All` and `None`, and `All` beside `None` means that nothing changed.
            let returns = |variant: &str| {
                reached.iter().find(|place| {
                    place.usage.name == variant
                        && place.usage.qualifier.as_deref() == Some("PreservedAnalyses")
                })
            };
            if let (Some(all), None) = (returns("All"), returns("None")) {
                pass.preserves.push(Edge { conditional: false, ..all.edge(ALL) });
            }
            found.push((block.for_type.as_str(), file.source, pass));
        }
    }
    found
}

/// In a parsing callback, a pass's name is the last string before the `add_pass` that makes it.
fn names_of(code: &Code, class: &str) -> Vec<String> {
    let mut names = Vec::new();
    for function in code.files.iter().flat_map(|file| &file.functions) {
        let (mut in_callback, mut name) = (false, None);
        for usage in &function.uses {
            if usage.is_method && usage.name.ends_with("_callback") {
                (in_callback, name) = (usage.name.ends_with("pipeline_parsing_callback"), None);
            } else if let Some(text) = usage.name.strip_prefix('"').and_then(|text| text.strip_suffix('"')) {
                name = Some(text);
            } else if in_callback && (usage.name == class || usage.qualifier.as_deref() == Some(class)) {
                names.extend(name.take().map(str::to_owned));
            }
        }
    }
    names
}
