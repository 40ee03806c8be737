//! Says in a few words how one version of a function differs from another.

use std::collections::BTreeMap;

use passmap_differ::{Change, Edit, diff_functions, explain};
use passmap_ir::Function;

/// Those that later passes rely on.
const FLAGS: [&str; 8] = ["nsw", "nuw", "exact", "inbounds", "nneg", "disjoint", "samesign", "reassoc"];

/// What the counts of opcodes do not show.
const EVENTS: [Change; 9] = [
    Change::Inlined,
    Change::Vectorised,
    Change::Unrolled,
    Change::Unswitched,
    Change::Rotated,
    Change::Hoisted,
    Change::SunkIntoLoop,
    Change::SunkOutOfLoop,
    Change::Folded,
];

const MOST_NAMED: usize = 3;
const LONGEST_QUOTE: usize = 50;

/// Follows the name of a pass, as in "turns 2 `br` and `phi` into `select`, and drops `nsw`".
pub fn difference(before: &Function, after: &Function) -> String {
    let diff = diff_functions(before, after);
    let explanation = explain(before, after, &diff);
    let [(old, old_flags), (new, new_flags)] = [before, after].map(census);
    let (removed, added) = (surplus(&old, &new), surplus(&new, &old));
    let mut clauses = Vec::from_iter(match (listed(&removed), listed(&added)) {
        (Some(removed), Some(added)) => Some(format!("turns {removed} into {added}")),
        (Some(removed), None) => Some(format!("removes {removed}")),
        (None, added) => added.map(|added| format!("adds {added}")),
    });
    // Flags come and go with their instructions, which is no news.
    let flags = |more, fewer, gone: &[(&str, usize)]| {
        let own = surplus(more, fewer).into_iter().filter_map(|(key, _)| key.split_once(' '));
        let own = own.filter(|(_, opcode)| gone.iter().all(|(name, _)| name != opcode));
        let mut own = Vec::from_iter(own.map(|(flag, _)| (flag, 1)));
        own.sort_unstable();
        own.dedup();
        listed(&own)
    };
    clauses.extend(flags(&old_flags, &new_flags, &removed).map(|flags| format!("drops {flags}")));
    clauses.extend(flags(&new_flags, &old_flags, &added).map(|flags| format!("infers {flags}")));
    if clauses.is_empty() {
        clauses.extend(modification(before, after, &diff.edits));
    }
    let is_told = |change: &Change| EVENTS.contains(change) || clauses.is_empty();
    let events = explanation.iter().filter(|(change, _)| is_told(change)).take(2);
    let events = Vec::from_iter(events.map(|(change, tally)| change.sentence(tally.count))).join(", ");
    let clauses = if clauses.is_empty() { "rewrites it".to_owned() } else { clauses.join(", and ") };
    if events.is_empty() { clauses } else { format!("{clauses} ({events})") }
}

/// The first instruction that is modified in place, if its two versions are short enough to read.
fn modification(before: &Function, after: &Function, edits: &[Edit]) -> Option<String> {
    let text = |function: &Function, inst| {
        let line = function.inst_text(inst, &mut |_| None).replace('`', "'");
        let operation = line.split_once(" = ").map_or(&*line, |(_, operation)| operation);
        operation.split(", !").next().unwrap_or(operation).to_owned()
    };
    let modified = edits.iter().filter_map(|edit| match *edit {
        Edit::Modify { before: old, after: new } => Some((text(before, old), text(after, new))),
        _ => None,
    });
    let modified = Vec::from_iter(modified);
    let (old, new) =
        modified.iter().find(|(old, new)| old != new && old.len().max(new.len()) <= LONGEST_QUOTE)?;
    let more =
        if modified.len() > 1 { format!(", and changes {} more", modified.len() - 1) } else { String::new() };
    Some(format!("turns `{old}` into `{new}`{more}"))
}

/// Whether more differs than attributes.
pub fn is_substantial(before: &Function, after: &Function) -> bool {
    let is_minor = |change| matches!(change, Change::AttributeInferred | Change::HeaderChanged);
    explain(before, after, &diff_functions(before, after)).iter().any(|(change, _)| !is_minor(change))
}

type Counts = BTreeMap<String, usize>;

/// Its instructions by opcode, with calls by callee; and its flags, each with its opcode.
fn census(function: &Function) -> (Counts, Counts) {
    let (mut opcodes, mut flags) = (Counts::new(), Counts::new());
    for inst in function.insts() {
        let opcode = function.inst(inst).opcode.name();
        // An intrinsic goes without its types.
        let is_type = |part: &&str| part.contains(|c: char| c.is_ascii_digit());
        let name = match function.callee(inst).map(|callee| callee.trim_start_matches('@')) {
            Some(callee) if callee.starts_with("llvm.") => {
                Vec::from_iter(callee.split('.').take_while(|part| !is_type(part))).join(".")
            }
            Some(callee) => format!("call @{}", callee.replace('`', "'")),
            None => opcode.to_owned(),
        };
        *opcodes.entry(name).or_default() += 1;
        for flag in function.inst_text(inst, &mut |_| None).split(' ').filter(|word| FLAGS.contains(word)) {
            *flags.entry(format!("{flag} {opcode}")).or_default() += 1;
        }
    }
    (opcodes, flags)
}

/// What one has more of than the other. Calls say most, and then what is most numerous.
fn surplus<'a>(more: &'a Counts, fewer: &Counts) -> Vec<(&'a str, usize)> {
    let over =
        |(name, count): (&'a String, &usize)| (&**name, count.saturating_sub(*fewer.get(name).unwrap_or(&0)));
    let mut surplus = Vec::from_iter(more.iter().map(over).filter(|(_, count)| *count > 0));
    surplus.sort_by_key(|&(name, count)| (!name.contains(['.', '@']), std::cmp::Reverse(count)));
    surplus
}

fn listed(counts: &[(&str, usize)]) -> Option<String> {
    let (named, rest) =
        counts.split_at(if counts.len() > MOST_NAMED + 1 { MOST_NAMED } else { counts.len() });
    let name = |&(name, count): &(&str, usize)| {
        if count == 1 { format!("`{name}`") } else { format!("{count} `{name}`") }
    };
    let others =
        (!rest.is_empty()).then(|| format!("{} more", rest.iter().map(|(_, count)| count).sum::<usize>()));
    match &Vec::from_iter(named.iter().map(name).chain(others))[..] {
        [] => None,
        [only] => Some(only.clone()),
        [first @ .., last] => Some(format!("{} and {last}", first.join(", "))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(before: &str, after: &str, expected: &str) {
        let parse = |body| {
            let text =
                format!("declare i32 @llvm.smax.i32(i32, i32)\ndefine i32 @f(i32 %a, i1 %c) {{\n{body}\n}}");
            passmap_ir::parse(text).unwrap()
        };
        let [before, after] = [before, after].map(parse);
        assert_eq!(difference(before.function("f").unwrap(), after.function("f").unwrap()), expected);
    }

    #[test]
    fn opcodes_and_flags_are_named() {
        let select = "%r = select i1 %c, i32 %a, i32 0\nret i32 %r";
        let branch = "e:\nbr i1 %c, label %t, label %j\nt:\nbr label %j\nj:\n%r = phi i32 [%a, %t], [0, %e]\nret i32 %r";
        check(branch, select, "turns 2 `br` and `phi` into `select`");
        check(
            select,
            "%r = call i32 @llvm.smax.i32(i32 %a, i32 0)\nret i32 %r",
            "turns `select` into `llvm.smax`",
        );
        check("%r = add nsw i32 %a, 1\nret i32 %r", "%r = add i32 %a, 1\nret i32 %r", "drops `nsw`");
        check("%r = add nsw i32 %a, 0\nret i32 %r", "ret i32 %a", "removes `add`");
        check(
            "%r = and i32 %a, 7\nret i32 %r",
            "%r = and i32 %a, 3\nret i32 %r",
            "turns `and i32 %a, 7` into `and i32 %a, 3`",
        );
    }
}
