//! The words of a pattern. They say how the second function differs from the first.

use std::collections::{BTreeMap, BTreeSet};

use passmap_ir::Opcode;

use super::traits::Traits;

pub(super) const OTHER_CONSTANT: &str = "has another constant";

/// Past this many kinds of instruction on a side, only the most prominent is named.
const MOST_NAMED: usize = 3;

/// Instructions that went, and those that came.
pub(super) struct Rewrite {
    pub sides: [Vec<Traits>; 2],
    /// Those added, less those removed.
    pub blocks: i64,
    pub substitute: Option<Substitute>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Substitute {
    Constant,
    Value,
}

/// How often each kind comes, the most prominent first.
type Kinds = BTreeMap<(u8, String), usize>;

impl Rewrite {
    /// The pattern, and how often it repeats.
    pub fn describe(&self) -> (String, usize) {
        if let [[old], [new]] = self.sides.each_ref().map(Vec::as_slice)
            && old.kind == new.kind
            && old.operation != new.operation
        {
            let became = format!("`{}` became `{}`", old.operation, new.operation);
            return (with_clauses(became, word_changes(&old.words, &new.words, false)), 1);
        }
        let kinds = self.net_kinds();
        let is_small = kinds.iter().all(|side| side.len() <= MOST_NAMED);
        let is_exchange = is_small && kinds.iter().all(|side| !side.is_empty());
        let count =
            kinds.iter().flat_map(Kinds::values).copied().reduce(greatest_divisor).filter(|_| is_exchange);
        let substitute = |value, constant| match self.substitute {
            Some(Substitute::Value) => value,
            Some(Substitute::Constant) => constant,
            None => "",
        };
        let pattern = match kinds.each_ref().map(listed) {
            [Some(old), Some(new)] => with_clauses(format!("{old} became {new}"), self.flag_changes(&kinds)),
            [Some(old), None] => {
                format!("{old} went{}", substitute(", for a value at hand", ", for a constant"))
            }
            [None, Some(new)] => {
                format!(
                    "extra {new}{}",
                    substitute(", in place of a value at hand", ", in place of a constant")
                )
            }
            [None, None] => match self.sides[0].iter().min_by_key(|it| prominence(it)) {
                Some(lead) => format!("`{}` is computed from other operands, or at another place", lead.kind),
                None if self.blocks > 0 => {
                    "an extra block that only jumps, or a block split in two".to_owned()
                }
                None if self.blocks < 0 => "a block that only jumps went, or two became one".to_owned(),
                None => "the same code is in other blocks".to_owned(),
            },
        };
        (pattern, count.unwrap_or(1))
    }

    /// Without what both sides have.
    fn net_kinds(&self) -> [Kinds; 2] {
        let mut balance = BTreeMap::<(u8, String), i64>::new();
        for (traits, sign) in
            self.sides.iter().zip([1, -1]).flat_map(|(all, sign)| all.iter().map(move |it| (it, sign)))
        {
            *balance.entry((prominence(traits), descriptor(traits))).or_default() += sign;
        }
        let side = |sign: i64| {
            let own = balance.iter().filter(|(_, count)| count.signum() == sign);
            own.map(|(kind, count)| (kind.clone(), count.unsigned_abs() as usize)).collect()
        };
        [side(1), side(-1)]
    }

    /// Only where one kind of arithmetic became another, as anything else has other flags by its nature.
    fn flag_changes(&self, kinds: &[Kinds; 2]) -> Vec<String> {
        let words = |side: usize| {
            let ((_, only), _) = kinds[side].first_key_value().filter(|_| kinds[side].len() == 1)?;
            let traits = self.sides[side].iter().find(|it| descriptor(it) == *only)?;
            traits.opcode.filter(|it| it.is_binary() || it.is_cast()).map(|_| &traits.words)
        };
        words(0).zip(words(1)).map(|(old, new)| word_changes(old, new, false)).unwrap_or_default()
    }
}

/// An instruction that kept its operation.
pub(super) fn modified(old: &Traits, new: &Traits, operands: Option<&str>) -> String {
    let mut clauses = word_changes(&old.words, &new.words, true);
    let is_call = old.opcode.is_some_and(Opcode::is_call);
    let other = match () {
        () if is_call && old.globals.first() != new.globals.first() => Some("has another callee"),
        () if old.types != new.types => Some("has other types"),
        () if old.constants.len() > new.constants.len() => Some("uses a value in place of a constant"),
        () if old.constants.len() < new.constants.len() => Some("uses a constant in place of a value"),
        () if operands.is_some() => operands,
        () if old.constants != new.constants => Some(OTHER_CONSTANT),
        () if old.globals != new.globals => Some("names another global"),
        () => None,
    };
    clauses.extend(other.map(str::to_owned));
    format!("`{}` {}", old.kind, joined(&clauses).unwrap_or("is written otherwise".to_owned()))
}

pub(super) fn header(old: &Traits, new: &Traits) -> String {
    let clauses = match old.types == new.types {
        true => word_changes(&old.words, &new.words, true),
        false => vec!["has another signature".to_owned()],
    };
    format!("the function {}", joined(&clauses).unwrap_or("has another header".to_owned()))
}

/// Lower for what a reader looks for first.
pub(super) fn prominence(traits: &Traits) -> u8 {
    use Opcode::*;
    let is_marker =
        ["llvm.lifetime", "llvm.assume", "llvm.experimental"].iter().any(|it| traits.kind.starts_with(it));
    match traits.opcode {
        _ if is_marker => 9,
        Some(Call | Invoke | CallBr) => 0,
        Some(Store) => 1,
        Some(Load) => 2,
        Some(Br | Switch | Select) => 3,
        Some(Phi) => 7,
        Some(GetElementPtr) => 8,
        Some(ICmp | FCmp) => 5,
        Some(opcode) if opcode.is_cast() => 6,
        _ => 4,
    }
}

fn descriptor(traits: &Traits) -> String {
    use Opcode::*;
    let by = match traits
        .constants
        .last()
        .filter(|_| matches!(traits.opcode, Some(Mul | UDiv | SDiv | URem | SRem)))
    {
        Some(constant) if constant.parse().is_ok_and(u128::is_power_of_two) => " by a power of two",
        Some(_) => " by a constant",
        None => "",
    };
    format!("`{}`{by}", traits.kind)
}

/// Addresses and casts go without saying beside a call, a store or a load.
fn listed(kinds: &Kinds) -> Option<String> {
    let (prominence, lead) = kinds.keys().next()?;
    let named = kinds.keys().filter(|(own, _)| *prominence > 2 || *own <= 2).map(|(_, name)| name.clone());
    let named = Vec::from_iter(named);
    if named.len() > MOST_NAMED { Some(format!("code around {lead}")) } else { joined(&named) }
}

type Words = BTreeMap<String, Vec<String>>;

fn word_changes(old: &Words, new: &Words, with_values: bool) -> Vec<String> {
    let names = BTreeSet::from_iter(old.keys().chain(new.keys()));
    let clause = |verb: &str, holds: &dyn Fn(&[String], &[String]) -> bool| {
        let values = |words: &'_ Words, name: &String| words.get(name).cloned().unwrap_or_default();
        let found = names.iter().filter(|name| holds(&values(old, name), &values(new, name)));
        let mut found = Vec::from_iter(found.map(|name| format!("`{}`", name.replace('`', "'"))));
        if found.len() > MOST_NAMED {
            found.splice(MOST_NAMED.., ["more".to_owned()]);
        }
        Some(format!("{verb} {}", joined(&found)?))
    };
    let clauses = [
        clause("lost", &|old, new| old.len() > new.len()),
        clause("gained", &|old, new| old.len() < new.len()),
        clause("has another", &|old, new| with_values && old.len() == new.len() && old != new),
    ];
    clauses.into_iter().flatten().collect()
}

fn with_clauses(start: String, clauses: Vec<String>) -> String {
    joined(&clauses).map_or(start.clone(), |rest| format!("{start}, and {rest}"))
}

fn joined(parts: &[String]) -> Option<String> {
    let (last, others) = parts.split_last()?;
    Some(if others.is_empty() { last.clone() } else { format!("{} and {last}", others.join(", ")) })
}

fn greatest_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_divisor(b, a % b) }
}
