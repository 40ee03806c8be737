//! Chooses the members of libraries that a program needs, as a linker does.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{BadModule, Compiled, FrontEnd};
use crate::module::{Binding, Module};

/// The global symbols of a module, an object file or an archive.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Symbols {
    pub defined: BTreeSet<String>,
    /// Without the weak ones, which take no member from a library.
    pub needed: BTreeSet<String>,
}

/// A member that does not compile is passed over: the link fails if it was needed.
pub(super) fn linked(front: &FrontEnd, modules: &[Module]) -> Result<Vec<(usize, Compiled)>, BadModule> {
    let mut all = Vec::new();
    let compiled: Vec<_> = modules.par_iter().map(|module| front.compile(module)).collect();
    for (index, compiled) in compiled.into_iter().enumerate() {
        match compiled {
            Ok(compiled) => all.push((index, compiled)),
            Err(bad) if modules[index].binding == Binding::Whole => return Err(bad),
            Err(_) => {}
        }
    }
    let is_linked_anyway = |(index, compiled): &(usize, Compiled)| match modules[*index].binding {
        Binding::Whole => true,
        Binding::Shared => has_constructors(&compiled.bitcode),
        Binding::Static => false,
    };
    let mut taken = Vec::from_iter(all.iter().map(is_linked_anyway));
    if !taken.contains(&false) {
        return Ok(all);
    }
    let symbols =
        all.par_iter().map(|(_, it)| Symbols::of(front, &it.bitcode)).collect::<Result<Vec<_>, _>>()?;
    take_needed(&symbols, &mut taken);
    // A library that is studied alone has no `main` to start from.
    let keeps_all = !symbols.iter().any(|it| it.defined.contains("main"));
    Ok(all
        .into_iter()
        .zip(taken)
        .filter_map(|(it, is_taken)| (is_taken || keeps_all).then_some(it))
        .collect())
}

impl Symbols {
    pub fn of(front: &FrontEnd, content: &[u8]) -> Result<Self, BadModule> {
        front.cache.get_or(front.opt.build().and(content).and("symbols"), || {
            let listed = front.run_tool("llvm-nm", &["--extern-only", "-"].map(OsStr::new), content)?;
            let mut symbols = Self::default();
            for line in String::from_utf8_lossy(&listed).lines() {
                // An address or dashes come first, unless the symbol is undefined.
                let rest = if line.starts_with(' ') {
                    Some(line.trim_start())
                } else {
                    line.split_once(' ').map(|it| it.1)
                };
                match rest.and_then(|rest| rest.split_once(' ')) {
                    Some(("U", name)) => drop(symbols.needed.insert(name.to_owned())),
                    Some(("w" | "v", _)) | None => {}
                    Some((_, name)) => drop(symbols.defined.insert(name.to_owned())),
                }
            }
            Ok(symbols)
        })
    }
}

fn take_needed(symbols: &[Symbols], taken: &mut [bool]) {
    let mut first_to_define = BTreeMap::new();
    for (index, it) in symbols.iter().enumerate().rev() {
        first_to_define.extend(it.defined.iter().map(|name| (name.as_str(), index)));
    }
    let at_first = || symbols.iter().zip(&*taken).filter(|(_, is_taken)| **is_taken).map(|(it, _)| it);
    let mut defined = BTreeSet::from_iter(at_first().flat_map(|it| &it.defined).map(String::as_str));
    let mut needed = Vec::from_iter(at_first().flat_map(|it| &it.needed).map(String::as_str).chain(["main"]));
    while let Some(name) = needed.pop() {
        if let Some(&index) = first_to_define.get(name).filter(|_| !defined.contains(name)) {
            taken[index] = true;
            defined.extend(symbols[index].defined.iter().map(String::as_str));
            needed.extend(symbols[index].needed.iter().map(String::as_str));
        }
    }
}

/// Bitcode holds its names as plain bytes.
fn has_constructors(bitcode: &[u8]) -> bool {
    const NAME: &[u8] = b"llvm.global_ctors";
    bitcode.windows(NAME.len()).any(|window| window == NAME)
}
