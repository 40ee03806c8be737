//! How far two dumps of a module, a function or a loop differ.
//!
//! A loop's dump is a few blocks with no function around them, so this reads lines and not IR. It
//! errs one way only: a change of the CFG that it reports is real.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// How many edges away a block's colour still feels a difference.
const ROUNDS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Change {
    None,
    /// Attributes, alignment or metadata, which passes may refine without telling the analyses.
    Annotations,
    Code,
    Cfg,
}

/// The functions that are in both dumps and differ. A loop's has no name.
pub(super) fn changes<'a>(before: &'a str, after: &'a str) -> Vec<(Option<&'a str>, Change)> {
    let (before, after) = (bodies(before), bodies(after));
    let change = |old: &[&str], new: &[&str]| match () {
        () if cfg(old) != cfg(new) => Change::Cfg,
        () if !code(old).eq(code(new)) => Change::Code,
        () => Change::Annotations,
    };
    let pairs = before.iter().filter_map(|(name, old)| Some((*name, old, after.get(name)?)));
    pairs.filter(|(_, old, new)| old != new).map(|(name, old, new)| (name, change(old, new))).collect()
}

fn bodies(dump: &str) -> BTreeMap<Option<&str>, Vec<&str>> {
    let mut bodies: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let mut current = dump.lines().any(|line| line.starts_with("; Loop:")).then_some(None);
    for line in dump.lines() {
        if line.starts_with("define ") {
            current = Some(line.split_once('@').map(|(_, rest)| name(rest)));
        } else if line == "}" {
            current = None;
        }
        if let Some(function) = current.filter(|_| !line.is_empty() && !line.starts_with(';')) {
            bodies.entry(function).or_default().push(line);
        }
    }
    bodies
}

/// The name that the text begins with, without its quotes.
fn name(text: &str) -> &str {
    match text.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => text.split(['(', ':', ',', ' ', ']']).next(),
    }
    .unwrap_or(text)
}

/// The words of the instructions, less alignments, attribute groups and metadata.
fn code<'a>(lines: &[&'a str]) -> impl Iterator<Item = &'a str> {
    let instructions = lines
        .iter()
        .filter(|line| line.starts_with(' ') && !line.contains("#dbg_") && !line.contains("@llvm.dbg."));
    instructions.flat_map(|line| {
        let bare = line.split(", !").next().unwrap_or(line);
        let mut previous = "";
        bare.split([' ', ',']).filter(move |&word| {
            let is_alignment = std::mem::replace(&mut previous, word) == "align" || word == "align";
            !is_alignment && !word.is_empty() && !word.starts_with(['#', '!'])
        })
    })
}

/// Colours of the blocks that depend neither on their names, nor on the order of blocks or successors.
fn cfg(lines: &[&str]) -> Vec<u64> {
    let mut successors: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let mut block = "";
    for line in lines.iter().filter(|line| !line.starts_with("define ")) {
        if line.starts_with(' ') {
            successors.entry(block).or_default().extend(line.split("label %").skip(1).map(name));
        } else {
            block = name(line);
            // A loop's dump repeats an exit block for each edge to it.
            successors.insert(block, Vec::new());
        }
    }
    let mut colours: BTreeMap<&str, u64> = successors.keys().map(|&block| (block, 1)).collect();
    for _ in 0..ROUNDS {
        let mut neighbours: BTreeMap<&str, Vec<(bool, u64)>> =
            successors.keys().map(|&block| (block, Vec::new())).collect();
        for (&from, targets) in &successors {
            for to in targets {
                neighbours.entry(from).or_default().push((true, colours.get(to).copied().unwrap_or(0)));
                neighbours.entry(to).and_modify(|around| around.push((false, colours[from])));
            }
        }
        for (block, mut around) in neighbours {
            around.sort_unstable();
            colours.insert(block, BuildHasherDefault::<DefaultHasher>::default().hash_one(around));
        }
    }
    let mut colours: Vec<u64> = colours.into_values().collect();
    colours.sort_unstable();
    colours
}

#[cfg(test)]
mod tests {
    use super::*;

    const BEFORE: &str = "define void @f(i1 %c, ptr %p) {\n  br i1 %c, label %a, label %b\n\na:  ; preds = %0\n  \
                          store i8 0, ptr %p, align 1\n  br label %b\n\nb:\n  ret void\n}\n";

    fn change(from: &str, to: &str) -> Option<Change> {
        changes(BEFORE, &BEFORE.replace(from, to)).pop().map(|(_, change)| change)
    }

    #[test]
    fn tells_the_kinds_of_change_apart() {
        assert_eq!(change("nothing", ""), None);
        assert_eq!(change("align 1", "align 8, !tbaa !3"), Some(Change::Annotations));
        assert_eq!(change("i8 0", "i8 1"), Some(Change::Code));
        assert_eq!(change("label %a, label %b", "label %b, label %a"), Some(Change::Code));
        assert_eq!(change("br label %b", "br label %a"), Some(Change::Cfg));
        assert_eq!(change("br label %b", "ret void"), Some(Change::Cfg));
    }
}
