//! Starts from LLVM's record of what survived and what replaced what, and matches only the rest.

use passmap_ir::{BlockId, Function, InstId, Opcode, Record};
use rustc_hash::FxHashMap;

use super::side::Side;
use super::{Alignment, align, place, search, settle};
use crate::matching::{Matching, Precision};

/// `after` must be a later version of `before` in one run of LLVM. Without a record it is all left to the matcher.
pub(crate) fn align_recorded(before: &Function, after: &Function) -> Alignment {
    let records = before.record().zip(after.record()).filter(|_| before.fingerprint() != after.fingerprint());
    let Some((old, new)) = records else { return align(before, after) };
    let known = known_pairs((before, old), (after, new));
    let has_rest = known.inst_pairs().count() < before.instruction_count().min(after.instruction_count());
    let keys = |function: &Function| function.entities().iter().map(|entity| entity.content).collect();
    let sides =
        has_rest.then(|| (Side::new(before, after, keys(before)), Side::new(after, before, keys(after))));
    let (matching, links, precision) = match &sides {
        Some((old, new)) => {
            let found = search::search_rest(old, new, known);
            (found.matching, found.links, found.precision)
        }
        None => (known, Vec::new(), Precision::Full),
    };
    let mut alignment = Alignment::new(matching, before, precision);
    settle::pair_blocks(before, after, &links, &mut alignment.matching);
    settle::pair_arguments_and_entities(before, after, &mut alignment.matching);
    place::place(before, after, &mut alignment);
    if let Some(sides) = &sides {
        settle::drop_coincidences(&sides.0, &sides.1, &mut alignment, |a, b| {
            old.inst(a).own == new.inst(b).own
        });
    }
    alignment
}

fn known_pairs((before, old): (&Function, &Record), (after, new): (&Function, &Record)) -> Matching {
    let mut matching = Matching::start(before, after);
    // The entry is where control starts, whichever block a pass has put there.
    matching.blocks.pair(0, 0);
    let blocks: FxHashMap<u32, BlockId> =
        before.blocks().map(|block| (old.block(block).own, block)).collect();
    for block in after.blocks() {
        blocks.get(&new.block(block).own).map(|earlier| matching.blocks.pair(earlier.0, block.0));
    }
    let insts: FxHashMap<u32, InstId> = before.insts().map(|inst| (old.inst(inst).own, inst)).collect();
    let mut heirs = Vec::new();
    for inst in after.insts() {
        let tag = new.inst(inst);
        match insts.get(&tag.own) {
            Some(earlier) => drop(matching.insts.pair(earlier.0, inst.0)),
            None => heirs.extend(tag.replaced.and_then(|tag| Some((*insts.get(&tag)?, inst)))),
        }
    }
    for (earlier, heir) in
        heirs.into_iter().filter(|&(earlier, heir)| is_rewrite(before, earlier, after, heir))
    {
        matching.insts.pair(earlier.0, heir.0);
    }
    matching
}

/// Whether a replacement is the same instruction written another way. The last instruction of an inlined body is
/// not the call, and a phi that brings a value from elsewhere is not the load.
fn is_rewrite(before: &Function, old: InstId, after: &Function, new: InstId) -> bool {
    let (a, b) = (before.inst(old).opcode, after.inst(new).opcode);
    match () {
        () if a.is_call() => b.is_call() && before.callee_key(old) == after.callee_key(new),
        () => a == b || ![a, b].contains(&Opcode::Phi),
    }
}
