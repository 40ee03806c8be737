//! Cuts the smallest stand-alone module that still shows an edge.
//!
//! The function alone is tried first, then with its neighbours in the call graph, then with all that it
//! reaches or is reached by. A cut counts only if it gives the very amount that the matrix found, since
//! cutting can create relations too: an internal function without its callers is dead. The whole module
//! is the last resort. An edge that shows in none of them is tried again with fresh analyses for each pass.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use passmap_llvm::Opt;
use passmap_support::Digest;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::overlay::parse;
use super::replay::{Claim, Replay};
use super::tally::Example;
use super::view::View;
use crate::calls::Calls;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PairWitness {
    pub example: Example,
    /// Relative to the map's folder.
    pub file: String,
    pub commands: Vec<String>,
    pub views: Vec<View>,
    /// Whether its commands drop the analyses between the two passes.
    #[serde(default)]
    pub is_fresh: bool,
}

/// The witnesses found in one module, and the texts of their files.
#[derive(Default, Serialize, Deserialize)]
pub struct Found {
    /// For each claim, in order. The commands are left to the caller, as they hold paths.
    pub witnesses: Vec<Option<PairWitness>>,
    pub files: BTreeMap<String, String>,
}

/// Tries each claim on the module in `bitcode`.
pub fn find(opt: &Opt, bitcode: &[u8], claims: &[(Claim, &Example)]) -> Found {
    let mut found = Found { witnesses: vec![None; claims.len()], files: BTreeMap::new() };
    let Ok(module) = opt.session(bitcode).text("").and_then(parse) else { return found };
    let calls = OnceLock::new();
    let reaches = [Reach::Alone, Reach::Neighbours, Reach::Closure, Reach::Whole];
    for (is_fresh, reach) in
        [false, true].into_iter().flat_map(|is_fresh| reaches.map(|reach| (is_fresh, reach)))
    {
        let mut groups: BTreeMap<BTreeSet<&str>, Vec<usize>> = BTreeMap::new();
        for (index, (claim, _)) in
            claims.iter().enumerate().filter(|(index, _)| found.witnesses[*index].is_none())
        {
            let functions = match reach {
                Reach::Alone => BTreeSet::from([claim.function.as_str()]),
                Reach::Whole => BTreeSet::new(),
                _ => {
                    calls.get_or_init(|| Calls::of(&module)).around(&claim.function, reach == Reach::Closure)
                }
            };
            if reach == Reach::Alone || functions.len() != 1 {
                groups.entry(functions).or_default().push(index);
            }
        }
        let try_group = |(functions, indices): (BTreeSet<&str>, Vec<usize>)| {
            let (stem, text) = match reach {
                Reach::Whole => (&claims[indices[0]].1.module, whole_text(opt, bitcode)?),
                Reach::Alone => (&claims[indices[0]].1.function, module.extract(functions)),
                _ => (&claims[indices[0]].1.module, module.extract(functions)),
            };
            let (file, mut replay) = (file_name(stem, &text), Replay::new(opt, &text));
            let witness = |index: usize| {
                let (claim, example) = &claims[index];
                let claim = &Claim { is_fresh, ..claim.clone() };
                let amount = replay.amount(claim)? as u64;
                (amount == example.amount || (reach == Reach::Whole && amount > 0)).then(|| {
                    let (example, views) = ((*example).clone(), replay.views(claim));
                    (
                        index,
                        PairWitness { example, file: file.clone(), commands: Vec::new(), views, is_fresh },
                    )
                })
            };
            let witnesses: Vec<_> = indices.into_iter().filter_map(witness).collect();
            (!witnesses.is_empty()).then_some((file, text, witnesses))
        };
        for (file, text, witnesses) in groups.into_par_iter().filter_map(try_group).collect::<Vec<_>>() {
            found.files.insert(file, text);
            witnesses.into_iter().for_each(|(index, witness)| found.witnesses[index] = Some(witness));
        }
    }
    found
}

/// With the order of use lists, so that passes do just what they did to the bitcode.
pub fn whole_text(opt: &Opt, bitcode: &[u8]) -> Option<String> {
    opt.session(bitcode).exact_text("").ok()
}

/// A name that is safe in any file system and shell, and that changes with the text.
pub fn file_name(stem: &str, text: &str) -> String {
    let stem: String =
        stem.chars().take(40).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    format!("witnesses/{stem}-{}.ll", &Digest::of(text).to_string()[..12])
}

pub fn is_witness_path(file: &str) -> bool {
    file.strip_prefix("witnesses/").is_some_and(|name| !name.contains('/'))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Alone,
    Neighbours,
    Closure,
    Whole,
}
