//! Passes written in Rust: rustc's MIR passes, and LLVM plugins on the `llvm-plugin` crate.
//!
//! No types are inferred. A function reaches the functions that it names, and all methods of the
//! types that it names from its own module, since a visitor's methods are never called by name.

mod facts;
mod mir;
mod plugin;

use std::collections::BTreeSet;

use rayon::prelude::*;

use crate::sources::SourceFile;
use crate::{Declaration, Edge, Extraction};
use facts::{Facts, Function, Impl, Use};

/// `syn` recurses, and its frames are large in a debug build.
const STACK_BYTES: usize = 256 << 20;
const PASS_TRAITS: [&str; 6] = [
    "MirPass",
    "MirLint",
    "LlvmModulePass",
    "LlvmFunctionPass",
    "LlvmModuleAnalysis",
    "LlvmFunctionAnalysis",
];

/// Adds the passes to the extraction, and returns the key and file of each.
pub(crate) fn extract<'a>(
    files: &'a [SourceFile],
    extraction: &mut Extraction,
) -> Vec<(String, &'a SourceFile)> {
    let rust = || files.iter().filter(|file| file.is_rust());
    let has_pass = |file: &&SourceFile| {
        let is_implemented = |name: &str| {
            file.text.contains(&format!("{name}<")) || file.text.contains(&format!("{name} for"))
        };
        PASS_TRAITS.into_iter().any(is_implemented)
    };
    let crates: BTreeSet<_> =
        files.par_iter().filter(|file| file.is_rust()).filter(has_pass).map(crate_of).collect();
    if crates.is_empty() {
        return Vec::new();
    }
    let is_needed =
        |file: &&SourceFile| crates.contains(&crate_of(file)) || file.name.contains("rustc_mir_dataflow/");
    let needed: Vec<_> = rust().filter(is_needed).collect();
    let read = || needed.par_iter().map(|file| Facts::of(file)).collect::<Vec<_>>();
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).stack_size(STACK_BYTES);
    let mut code = Code { files: Vec::new() };
    for facts in pool.build().map_or_else(|_| read(), |pool| pool.install(read)) {
        match facts {
            Ok(facts) => code.files.push(facts),
            Err(unresolved) => extraction.unresolved.push(unresolved),
        }
    }

    let passes = mir::passes(&code).into_iter().chain(plugin::passes(&code));
    extraction.pipelines.extend(mir::lists(&code, &mut extraction.unresolved));
    passes.map(|(class, file, declaration)| (extraction.insert(class, declaration), file)).collect()
}

/// A class, the file that defines it, and what it declares.
type Found<'c, 'a> = (&'c str, &'a SourceFile, Declaration);

struct Code<'a> {
    files: Vec<Facts<'a>>,
}

/// A use in the code that a pass reaches.
struct Reached<'c> {
    usage: &'c Use,
    file: &'c Facts<'c>,
    via: Option<&'c Function>,
    conditional: bool,
}

impl<'a> Code<'a> {
    fn impls_of(&self, traits: &[&str]) -> Vec<(&Facts<'a>, &Impl)> {
        let all = self.files.iter().flat_map(|file| file.impls.iter().map(move |block| (file, block)));
        all.filter(|(_, block)| traits.contains(&block.name.as_str())).collect()
    }

    /// All uses in the methods of a trait's implementation, and in what they reach.
    fn reach<'c>(&'c self, home: &'c Facts<'a>, block: &Impl) -> Vec<Reached<'c>> {
        let roots = &home.functions[block.functions.clone()];
        let mut pending: Vec<_> = roots.iter().map(|function| (home, function, false)).collect();
        let mut reached = Vec::new();
        let mut next = 0;
        while let Some(&(file, function, conditional)) = pending.get(next) {
            for usage in &function.uses {
                let conditional = conditional || usage.conditional;
                reached.push(Reached {
                    usage,
                    file,
                    via: (next >= roots.len()).then_some(function),
                    conditional,
                });
                for (file, callee) in self.callees(file, function, usage) {
                    if pending.iter().all(|(_, known, _)| !std::ptr::eq(*known, callee)) {
                        pending.push((file, callee, conditional || callee.name != usage.name));
                    }
                }
            }
            next += 1;
        }
        reached
    }

    fn callees(&self, from: &Facts, caller: &Function, usage: &Use) -> Vec<(&Facts<'a>, &Function)> {
        let qualifier = usage.qualifier.as_deref();
        let mut callees = Vec::new();
        for file in self.files.iter().filter(|file| crate_of(file.source) == crate_of(from.source)) {
            let is_near = file.module == from.module;
            let is_visible = is_near || qualifier == Some(&file.module) || from.imports.contains(&usage.name);
            let is_meant = |function: &&Function| match function.owner.as_deref() {
                None => function.name == usage.name && !usage.is_method && is_visible,
                Some(owner) if is_near && (owner == usage.name || qualifier == Some(owner)) => true,
                Some(owner) => {
                    let is_own = is_near && function.owner == caller.owner;
                    function.name == usage.name && (is_own || qualifier == Some(owner))
                }
            };
            callees.extend(file.functions.iter().filter(is_meant).map(|function| (file, function)));
        }
        callees
    }
}

impl Reached<'_> {
    fn edge(&self, class: &str) -> Edge {
        let name = |function: &Function| match &function.owner {
            Some(owner) => format!("{owner}::{}", function.name),
            None => function.name.clone(),
        };
        Edge {
            conditional: self.conditional,
            via: self.via.map(name),
            ..self.file.edge(class, self.usage.line)
        }
    }
}

fn crate_of(file: &SourceFile) -> (usize, &str) {
    (file.tree, file.name.rsplit_once("src/").map_or("", |(folder, _)| folder))
}
