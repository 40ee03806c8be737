//! Textual LLVM IR as typed data. Never reads files, runs processes or links LLVM.
//!
//! The parser knows the layout of a module but little of its instruction set. An instruction is an
//! opcode, the values that it uses, and a *shape*: a hash of all the rest, in which attribute groups,
//! metadata and named types count by content. So the IR of LLVM 14 to 22 parses alike, and so will new
//! opcodes and attributes.
//!
//! A parsed function is canonical. Its blocks, instructions and phi inputs are numbered by structure
//! alone, so nothing computed from those numbers can depend on names or on the order of the text.

mod cfg;
mod demangle;
mod dominators;
mod error;
mod hash;
mod ids;
mod lexer;
mod module;
mod name;
mod print;
mod record;
mod recorded;
mod resolve;
mod scan;
mod source;
mod symbol;
mod words;

pub use cfg::Cfg;
pub use demangle::{demangled, names_meant};
pub use error::ParseError;
pub use hash::mix;
pub use ids::{BlockId, InstId};
pub use lexer::tokens;
pub use module::Module;
pub use name::{global_name, global_spelling};
pub use print::Rename;
pub use record::{Record, Tag};
pub use recorded::{parse_recorded, without_record};
pub use source::{Definition, DefinitionId, DefinitionKind, Reference, SymbolId};
pub use symbol::{Entity, Function, Identity, Inst, Name, Operand, Symbol, SymbolKind};
pub use words::Opcode;

/// The longest text that parses, in bytes.
pub const MAX_SIZE: usize = 1 << 31;

/// The deepest nesting of brackets that parses.
pub const MAX_NESTING: usize = 10_000;

/// Whether debug locations, records, intrinsics and their metadata are part of a parsed module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DebugInfo {
    #[default]
    Ignore,
    Keep,
}

/// Parses a module, or functions cut out of one, without debug info. A `String` is not copied.
pub fn parse(text: impl Into<String>) -> Result<Module, ParseError> {
    parse_with(text, DebugInfo::Ignore)
}

pub fn parse_with(text: impl Into<String>, debug_info: DebugInfo) -> Result<Module, ParseError> {
    let text = text.into();
    if text.len() > MAX_SIZE {
        return Err(ParseError::at("", 0, "the text is longer than the limit of 2 GiB"));
    }
    let scanned = scan::scan(&text, debug_info)?;
    resolve::resolve(text, scanned, debug_info)
}
