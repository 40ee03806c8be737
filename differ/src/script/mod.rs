//! A diff as saved data, which can be replayed onto its first module.
//!
//! Lines in a script are written in the names of the first module, with fresh names for what is new. So
//! replay only splices text, and the parser and printer do the rest.

mod names;
mod replay;
mod twins;
mod write;

use std::collections::BTreeMap;

use passmap_ir::{Symbol, mix};
use serde::{Deserialize, Serialize};

/// The version of the format that this build writes, and the newest that it reads.
pub const SCRIPT_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Script {
    pub format_version: u32,
    pub distance: usize,
    pub functions: Vec<SymbolScript>,
    /// Variables, aliases, comdats, named metadata and module properties.
    #[serde(default)]
    pub globals: Vec<SymbolScript>,
    /// The types, attribute groups and metadata that the edits use and the first module lacks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    definitions: Vec<String>,
    /// Private symbols that must give up their names to new public ones, and symbols that were paired despite their names.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    renamed: BTreeMap<String, String>,
    /// New symbols that the edits use and that a diff of chosen functions left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    left_out: Vec<String>,
    /// Whether the modules were parsed with debug info.
    #[serde(default)]
    pub debug_info: bool,
    base: Base,
    /// The fingerprint of the second module, unless only some functions were compared.
    target: Option<String>,
    /// Whether the fingerprints cover which symbols share distinct nodes. In older scripts they do not.
    #[serde(default)]
    shared_nodes: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SymbolScript {
    /// Without sigil or quotes.
    pub name: String,
    /// As it is written in the first module, or in the result if it is added.
    symbol: String,
    pub distance: usize,
    /// Why the edits may be more than are needed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    coarse: Option<String>,
    edits: Vec<Operation>,
}

#[derive(Debug, thiserror::Error)]
pub enum ScriptError {
    #[error("it is not the JSON of a diff of two files: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("it has format version {0}, and this passmap reads up to {SCRIPT_VERSION}; use a newer passmap")]
    TooNew(u64),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatchError {
    /// `line` is in the module that was to be patched.
    #[error("the patch was made for another file: {reason}")]
    OtherBase { line: Option<usize>, reason: String },
    #[error(
        "the patch covers chosen functions only, and they use {0}, which it does not add; diff the whole files"
    )]
    Partial(String),
    #[error("the patch is damaged: {0}")]
    Damaged(String),
}

impl Script {
    pub fn from_json(json: &str) -> Result<Self, ScriptError> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u64,
        }
        match serde_json::from_str::<Versioned>(json)?.format_version {
            version if version > SCRIPT_VERSION.into() => Err(ScriptError::TooNew(version)),
            _ => Ok(serde_json::from_str(json)?),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Base {
    fingerprint: String,
    /// A short check of each symbol, joined. They show where another module differs.
    checks: String,
}

/// `before` is a line of the first module, and `after` one of the result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Operation {
    AddFunction {
        after: String,
    },
    AddGlobal {
        after: String,
    },
    RemoveFunction,
    RemoveGlobal,
    Header {
        before: String,
        after: String,
    },
    AddBlock {
        block: String,
        follows: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        carries: Option<Carried>,
    },
    RemoveBlock {
        block: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        carries: Option<Carried>,
    },
    Insert {
        to: Place,
        after: String,
    },
    Delete {
        at: Place,
        before: String,
    },
    Modify {
        at: Place,
        before: String,
        after: String,
    },
    Move {
        at: Place,
        to: Place,
        before: String,
    },
}

/// An instruction's block, and its index there from 0. `at` is in the first module and `to` in the result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Place {
    block: String,
    index: usize,
}

/// Of the `length` instructions from `at`, those that are neither deleted nor moved go to `to`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Carried {
    at: Place,
    length: usize,
    to: Place,
}

const CHECK_DIGITS: usize = 6;

/// Unlike a fingerprint it depends on names, which a script's lines rely on.
fn check(symbol: &Symbol) -> String {
    let text = symbol.text(&mut |_| None);
    let hash = words(&text)
        .flat_map(str::bytes)
        .fold(symbol.fingerprint() as u64, |hash, byte| mix(hash, byte.into()));
    format!("{:0CHECK_DIGITS$x}", hash >> (64 - 4 * CHECK_DIGITS))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    passmap_ir::tokens(text).map(|token| &text[token])
}

fn hex(fingerprint: u128) -> String {
    format!("{fingerprint:032x}")
}
