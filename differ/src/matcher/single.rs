//! Readings of two functions as one edit apart.
//!
//! Among twins, growth can settle on a matching that costs a few edits where one would do. A single edit
//! leaves the numbering of instructions almost intact, so the few matchings that could show it are listed.

use passmap_ir::InstId;

use super::side::Side;
use crate::matching::Pairing;

/// How many places among equal neighbours are tried for an insertion or a deletion.
const MAX_PLACES: usize = 8;

/// The two functions must have the same blocks, numbered alike.
pub(super) fn readings(old: &Side, new: &Side) -> Vec<Pairing> {
    let (n, m) = (old.function.instruction_count(), new.function.instruction_count());
    let key =
        |side: &Side, index: usize| (side.sources[index], side.function.inst(InstId(index as u32)).block);
    let shorter = n.min(m);
    let prefix = (0..shorter).take_while(|&index| key(old, index) == key(new, index)).count();
    let suffix = (1..=shorter).take_while(|&back| key(old, n - back) == key(new, m - back)).count();
    // Takes one instruction out of each function and pairs the others in order.
    let without = |from: usize, to: usize| {
        let mut pairing = Pairing::new(n, m);
        for (a, b) in (0..n).filter(|&a| a != from).zip((0..m).filter(|&b| b != to)) {
            pairing.pair(a as u32, b as u32);
        }
        if from < n && to < m {
            pairing.pair(from as u32, to as u32);
        }
        pairing
    };
    let places = (shorter - suffix..=prefix).take(MAX_PLACES);
    match n.abs_diff(m) {
        0 if prefix + suffix < n => {
            let last = n - 1 - suffix;
            vec![Pairing::identity(n), without(prefix, last), without(last, prefix)]
        }
        0 => vec![Pairing::identity(n)],
        1 if n > m => places.map(|place| without(place, m)).collect(),
        1 => places.map(|place| without(n, place)).collect(),
        _ => Vec::new(),
    }
}
