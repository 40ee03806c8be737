//! What an instruction or a header says, apart from the values that it uses.

use std::collections::BTreeMap;

use passmap_ir::{DefinitionKind, Function, InstId, Opcode, Reference, tokens};

pub(super) struct Traits {
    /// `None` for a header.
    pub opcode: Option<Opcode>,
    /// The opcode, or the name of an intrinsic without its types.
    pub kind: String,
    /// With the predicate of a comparison.
    pub operation: String,
    /// Each flag, attribute and kind of metadata, with what it says each time that it comes.
    pub words: BTreeMap<String, Vec<String>>,
    pub types: Vec<String>,
    pub constants: Vec<String>,
    pub globals: Vec<String>,
}

const TYPES: [&str; 12] = [
    "ptr",
    "void",
    "half",
    "bfloat",
    "float",
    "double",
    "x86_fp80",
    "fp128",
    "ppc_fp128",
    "label",
    "token",
    "metadata",
];
const CONSTANTS: [&str; 8] = ["true", "false", "null", "undef", "poison", "zeroinitializer", "none", "splat"];
const PREDICATES: [&str; 22] = [
    "eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle", "oeq", "ogt", "oge", "olt", "ole",
    "one", "ord", "ueq", "une", "uno", "true", "false",
];
const PUNCTUATION: [&str; 5] = ["to", "x", "define", "declare", "vscale"];

/// What [`Traits::operation`] is, for less work.
pub(super) fn operation(function: &Function, inst: InstId) -> String {
    match function.inst(inst).opcode {
        Opcode::ICmp | Opcode::FCmp => Traits::of(function, Some(inst)).operation,
        _ => kind(function, inst),
    }
}

impl Traits {
    pub fn of(function: &Function, inst: Option<InstId>) -> Self {
        let mut rename = |reference| match reference {
            Reference::Definition(id) => {
                let (definition, content) =
                    (function.definition(id), function.definition(id).content().unwrap_or(0));
                Some(match definition.kind() {
                    DefinitionKind::Attributes => definition.body_text(&mut |_| None),
                    DefinitionKind::Type => format!("%type{content}"),
                    _ => format!("!{}", content % 1_000_000_000),
                })
            }
            Reference::Symbol(id) => function.private_global(id).map(|_| "%value".to_owned()),
            _ => Some("%value".to_owned()),
        };
        let text = match inst {
            Some(inst) => function.inst_text(inst, &mut rename),
            None => function.header_text(&mut rename),
        };
        let kind = inst.map(|inst| kind(function, inst)).unwrap_or_default();
        let mut traits = Self {
            opcode: inst.map(|inst| function.inst(inst).opcode),
            operation: kind.clone(),
            kind,
            words: BTreeMap::new(),
            types: Vec::new(),
            constants: Vec::new(),
            globals: Vec::new(),
        };
        traits.read(&Vec::from_iter(tokens(&text).map(|token| &text[token])));
        traits
    }

    fn read(&mut self, mut rest: &[&str]) {
        while let [word, after @ ..] = rest {
            rest = after;
            let first = word.chars().next().unwrap_or(' ');
            let is_comparison = matches!(self.opcode, Some(Opcode::ICmp | Opcode::FCmp));
            let is_integer = word.strip_prefix('i').is_some_and(|bits| bits.parse::<u32>().is_ok());
            if is_comparison && self.operation == self.kind && PREDICATES.contains(word) {
                self.operation = format!("{} {word}", self.kind);
            } else if is_integer
                || TYPES.contains(word)
                || word.starts_with("%type")
                || after.first() == Some(&"x")
            {
                self.types.push((*word).to_owned());
            } else if first.is_ascii_digit() || first == '-' || CONSTANTS.contains(word) {
                self.constants.push((*word).to_owned());
            } else if first == '@' {
                self.globals.push((*word).to_owned());
            } else if (first.is_ascii_lowercase() || first == '"' || first == '!' && word.len() > 1)
                && !PUNCTUATION.contains(word)
                && self.opcode.is_none_or(|opcode| opcode.name() != *word)
            {
                let (value, after) = after.split_at(value_length(word, after).min(after.len()));
                self.words.entry((*word).to_owned()).or_default().push(value.concat());
                rest = after;
            }
        }
    }
}

/// How many of the tokens after a word belong to it.
fn value_length(word: &str, after: &[&str]) -> usize {
    match after {
        _ if word == "align" || word.starts_with('!') => 1,
        ["=", ..] => 2,
        ["(", ..] => {
            let mut depth = 0;
            let is_open = |token: &&&str| {
                depth += i32::from(**token == "(") - i32::from(**token == ")");
                depth > 0
            };
            after.iter().take_while(is_open).count() + 1
        }
        _ => 0,
    }
}

fn kind(function: &Function, inst: InstId) -> String {
    let Some(intrinsic) = function.callee(inst).and_then(|name| name.strip_prefix("@llvm.")) else {
        return function.inst(inst).opcode.name().to_owned();
    };
    let is_type = |part: &&str| {
        let stem = ["nxv", "bf", "i", "f", "p", "v"].iter().find_map(|start| part.strip_prefix(start));
        stem.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    format!("llvm.{}", Vec::from_iter(intrinsic.split('.').take_while(|part| !is_type(part))).join("."))
}
