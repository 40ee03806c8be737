//! Passes written in C++.
//!
//! Every file is cut into tokens and outlined ([`lexer`], [`outline`]), and the outlines are joined
//! into one [`Index`]. From each pass's class the readers of the two managers ([`modern`],
//! [`legacy`]) then follow calls, and parse only the function bodies that they reach ([`body`]).

mod body;
mod calls;
mod describe;
mod index;
mod legacy;
mod lexer;
mod modern;
mod outline;
mod preserves;
mod registry;
mod requests;
mod tokens;

use std::collections::HashMap;

use index::{ClassId, FileId, Index};
pub(crate) use legacy::legacy_level;

use crate::sources::SourceFile;
use crate::{Declaration, Extraction, Manager, Unresolved};

/// The first version whose `opt` and Clang use the new manager by default.
const NEW_MANAGER_SINCE: u32 = 13;

/// A pass whose edges still name classes as its source does.
struct Found<'a> {
    name: &'a str,
    class: Option<ClassId>,
    file: FileId,
    declaration: Declaration,
}

/// Adds the passes to the extraction, and returns the key and file of each.
pub(crate) fn extract<'a>(
    files: &'a [SourceFile],
    manager: Option<Manager>,
    extraction: &mut Extraction,
) -> Vec<(String, &'a SourceFile)> {
    let index = Index::new(files);
    let is_old = extraction.llvm_version.is_some_and(|version| version < NEW_MANAGER_SINCE);
    let mut found = Vec::new();
    if manager.map_or(!is_old, |manager| manager == Manager::New) {
        found = modern::passes(&index, &mut extraction.unresolved);
        add_descriptions(&index, &mut found);
    }
    if manager == Some(Manager::Legacy) {
        found = legacy::passes(&index, &mut extraction.unresolved);
    } else if manager.is_none() {
        add_legacy_trees(&index, &mut found, &mut extraction.unresolved);
    }
    extraction.unresolved.extend(hidden_in_macros(&index));
    insert(&index, found, extraction)
}

/// Reads with the legacy manager each tree that has nothing for the new one.
fn add_legacy_trees<'a>(index: &Index<'a>, found: &mut Vec<Found<'a>>, unresolved: &mut Vec<Unresolved>) {
    let source = |pass: &Found| index.file(pass.file).source;
    let modern: Vec<usize> =
        found.iter().map(source).filter(|file| file.wanted).map(|file| file.tree).collect();
    if index.files().any(|(_, file)| !modern.contains(&file.source.tree)) {
        let mut passes = legacy::passes(index, unresolved);
        // Of the other trees, only what these passes name is of use.
        let own = passes.iter().filter(|pass| !modern.contains(&source(pass).tree));
        let edges = own.flat_map(|pass| pass.declaration.requires.iter().chain(&pass.declaration.preserves));
        let named: Vec<String> = edges.map(|edge| edge.class.clone()).collect();
        passes.retain(|pass| {
            !modern.contains(&source(pass).tree) || named.iter().any(|name| name == pass.name)
        });
        found.extend(passes);
    }
}

/// The new manager's registry has no prose; a legacy registration or the file's banner often has.
fn add_descriptions(index: &Index, found: &mut [Found]) {
    let legacy: HashMap<_, _> =
        legacy::registrations(index).into_iter().filter_map(|pass| pass.arg.zip(pass.description)).collect();
    for Found { file, declaration, .. } in found {
        let registered = declaration.arg.as_ref().and_then(|arg| legacy.get(arg)).cloned();
        let banner =
            || describe::banner(&index.file(*file).source.text).filter(|_| declaration.file.is_some());
        declaration.description = registered.or(declaration.description.take()).or_else(banner);
    }
}

fn hidden_in_macros(index: &Index) -> Vec<Unresolved> {
    const WORDS: [&str; 6] =
        ["getResult", "getCachedResult", "preserve", "addRequired", "addPreserved", "RegisterPass"];
    let mut unresolved = Vec::new();
    for (_, file) in index.files() {
        for define in &file.tokens.defines {
            let declares =
                |pair: &[&str]| WORDS.contains(&pair[0]) && pair[1] == "<" || pair[0] == "INITIALIZE_PASS";
            if define.body.windows(2).any(declares) {
                let message = format!(
                    "the macro `{}` names analyses or passes, and macros are not expanded",
                    define.name
                );
                unresolved.push(file.source.unresolved(define.line, message));
            }
        }
    }
    unresolved
}

/// Gives each pass its key, and points the edges at those keys.
fn insert<'a>(
    index: &Index<'a>,
    found: Vec<Found<'a>>,
    extraction: &mut Extraction,
) -> Vec<(String, &'a SourceFile)> {
    let mut by_name: HashMap<&str, Vec<(FileId, String)>> = HashMap::new();
    let mut inserted = Vec::new();
    for Found { name, class, file, declaration } in found {
        let key = extraction.insert(name, declaration);
        by_name.entry(name).or_default().push((class.map_or(file, |class| class.file), key.clone()));
        inserted.push((key, file));
    }
    for (key, file) in &inserted {
        let Some(pass) = extraction.passes.get_mut(key) else { continue };
        for edge in pass.requires.iter_mut().chain(&mut pass.preserves) {
            let through_alias = || by_name.get(index.class(index.find_class(&edge.class, *file)?).name);
            let namesakes = by_name.get(edge.class.as_str()).or_else(through_alias).into_iter().flatten();
            if let Some((_, target)) = namesakes.min_by_key(|(home, _)| index.distance(*file, *home)) {
                edge.class.clone_from(target);
            }
        }
    }
    inserted.into_iter().map(|(key, file)| (key, index.file(file).source)).collect()
}
