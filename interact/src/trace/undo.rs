//! Finds the steps of one function that later steps took back.
//!
//! The matchings of the steps give each instruction and block one identity for its whole life. A
//! function is then a set of facts: this block exists, this instruction is in that block, and reads thus.
//! A step is undone once each fact that it changed has had its old value again, whatever else happened
//! in between, or once the whole function is as it was before the step.

use std::collections::BTreeSet;

use passmap_differ::{FunctionDiff, SymbolDiff};
use passmap_ir::{Function, InstId, Opcode, Operand, mix};
use rustc_hash::FxHashMap;

/// For each step, the indices of those that undid it, in order; none if it lasted.
pub(super) fn undoers(steps: &[SymbolDiff]) -> Vec<Vec<usize>> {
    let mut ledger = Ledger::default();
    let mut identities = None;
    let mut changes: Vec<Changes> = Vec::new();
    for step in steps {
        let SymbolDiff::Changed { before, after, diff } = step else {
            identities = None;
            changes.push(Changes::default());
            continue;
        };
        let old = identities.take().unwrap_or_else(|| ledger.first(before));
        let new = ledger.next(&old, before, after, diff);
        changes.push(difference(&old.facts(before), &new.facts(after)));
        identities = Some(new);
    }
    let undoers = |index| by_facts(&changes, index).or_else(|| by_return(steps, &changes, index));
    (0..steps.len()).map(|index| undoers(index).unwrap_or_default()).collect()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Fact {
    Header,
    Block(u64),
    Place(u64),
    Content(u64),
}

/// The value of each changed fact before and after; `None` where its subject does not exist.
type Changes = FxHashMap<Fact, [Option<u64>; 2]>;

fn by_facts(changes: &[Changes], index: usize) -> Option<Vec<usize>> {
    let restorer = |(fact, [old, _]): (&Fact, &[Option<u64>; 2])| {
        (index + 1..changes.len()).find(|&later| changes[later].get(fact).is_some_and(|[_, new]| new == old))
    };
    let restorers: BTreeSet<usize> = changes[index].iter().map(restorer).collect::<Option<_>>()?;
    (!restorers.is_empty()).then(|| Vec::from_iter(restorers))
}

/// Catches what identities miss, such as an order within a block, or code that was deleted and rebuilt.
fn by_return(steps: &[SymbolDiff], changes: &[Changes], index: usize) -> Option<Vec<usize>> {
    let SymbolDiff::Changed { before, .. } = &steps[index] else { return None };
    let returns = |later: &usize| matches!(&steps[*later], SymbolDiff::Changed { after, .. } if after.fingerprint() == before.fingerprint());
    let last = (index + 1..steps.len()).find(returns)?;
    let touches = |later: &usize| changes[*later].keys().any(|fact| changes[index].contains_key(fact));
    Some((index + 1..last).filter(touches).chain([last]).collect())
}

fn difference(old: &FxHashMap<Fact, u64>, new: &FxHashMap<Fact, u64>) -> Changes {
    let values =
        old.keys().chain(new.keys()).map(|fact| (*fact, [old, new].map(|facts| facts.get(fact).copied())));
    values.filter(|(_, [old, new])| old != new).collect()
}

#[derive(Default)]
struct Ledger {
    issued: u64,
    /// Deleted instructions by content and block: one that comes back is the same one.
    deleted: FxHashMap<u64, u64>,
}

struct Identities {
    insts: Vec<u64>,
    blocks: Vec<u64>,
}

impl Ledger {
    fn first(&mut self, function: &Function) -> Identities {
        let insts = function.insts().map(|_| self.issue()).collect();
        Identities { insts, blocks: function.blocks().map(|_| self.issue()).collect() }
    }

    fn next(
        &mut self,
        old: &Identities,
        before: &Function,
        after: &Function,
        diff: &FunctionDiff,
    ) -> Identities {
        let matching = &diff.matching;
        let mut new = self.first(after);
        for block in after.blocks() {
            if let Some(earlier) = matching.block_before(block) {
                new.blocks[block.index()] = old.blocks[earlier.index()];
            }
        }
        matching
            .inst_pairs()
            .for_each(|(earlier, inst)| new.insts[inst.index()] = old.insts[earlier.index()]);
        for inst in after.insts().filter(|&inst| matching.inst_before(inst).is_none()) {
            if let Some(identity) = self.deleted.remove(&new.likeness(after, inst)) {
                new.insts[inst.index()] = identity;
            }
        }
        for inst in before.insts().filter(|&inst| matching.inst_after(inst).is_none()) {
            self.deleted.insert(old.likeness(before, inst), old.insts[inst.index()]);
        }
        new
    }

    fn issue(&mut self) -> u64 {
        self.issued += 1;
        self.issued
    }
}

impl Identities {
    fn facts(&self, function: &Function) -> FxHashMap<Fact, u64> {
        let insts = function.insts().flat_map(|inst| {
            let identity = self.insts[inst.index()];
            [
                (Fact::Place(identity), self.place(function, inst)),
                (Fact::Content(identity), self.content(function, inst)),
            ]
        });
        let blocks = self.blocks.iter().map(|&block| (Fact::Block(block), 0));
        insts.chain(blocks).chain([(Fact::Header, function.header_shape())]).collect()
    }

    fn likeness(&self, function: &Function, inst: InstId) -> u64 {
        mix(self.content(function, inst), self.place(function, inst))
    }

    fn place(&self, function: &Function, inst: InstId) -> u64 {
        self.blocks[function.inst(inst).block.index()]
    }

    fn content(&self, function: &Function, inst: InstId) -> u64 {
        let code = |operand: &Operand| match *operand {
            Operand::Inst(inst) => self.insts[inst.index()],
            Operand::Block(block) | Operand::Address(block) => self.blocks[block.index()],
            Operand::Entity(entity) => function.entities()[entity as usize].content,
            Operand::Argument(_) | Operand::Constant(_) => operand.code(),
        };
        let hash = |operands: &[Operand]| operands.iter().map(code).fold(function.inst(inst).shape, mix);
        let operands = function.operands(inst);
        if function.inst(inst).opcode != Opcode::Phi {
            return hash(operands);
        }
        // The order of a phi's inputs follows the numbers of the blocks, which any step may change.
        operands.split_inclusive(|it| matches!(it, Operand::Block(_))).map(hash).fold(0, u64::wrapping_add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(bodies: &[&str], expected: &[&[usize]]) {
        let parse = |body: &&str| {
            let text = format!("define i32 @f(i32 %a, i32 %b, ptr %p) {{\n{}\n}}", body.replace("; ", "\n"));
            passmap_ir::parse(text).unwrap().functions().next().unwrap().clone()
        };
        let states: Vec<_> = bodies.iter().map(parse).collect();
        let step = |pair: &[std::sync::Arc<Function>]| {
            let diff = passmap_differ::diff_functions(&pair[0], &pair[1]);
            SymbolDiff::Changed { before: pair[0].clone(), after: pair[1].clone(), diff }
        };
        assert_eq!(undoers(&states.windows(2).map(step).collect::<Vec<_>>()), expected);
    }

    #[test]
    fn an_edit_is_undone_across_an_unrelated_one() {
        check(
            &[
                "store i32 1, ptr %p; %x = add i32 %a, %b; ret i32 %x",
                "store i32 1, ptr %p; %x = add i32 %b, %a; ret i32 %x",
                "store i32 2, ptr %p; %x = add i32 %b, %a; ret i32 %x",
                "store i32 2, ptr %p; %x = add i32 %a, %b; ret i32 %x",
            ],
            &[&[2], &[], &[]],
        );
    }

    #[test]
    fn two_steps_can_share_the_undoing_and_half_is_not_enough() {
        let start = "%x = add i32 %a, %b; ret i32 %x";
        let both = "store i32 1, ptr %p; %x = add nsw i32 %a, %b; ret i32 %x";
        let half = "%x = add nsw i32 %a, %b; ret i32 %x";
        check(&[start, both, half], &[&[], &[]]);
        check(&[start, both, half, start], &[&[1, 2], &[], &[]]);
    }

    #[test]
    fn a_deletion_is_undone_by_the_same_instruction_coming_back() {
        check(
            &[
                "store i32 1, ptr %p; %x = add i32 %a, %b; ret i32 %x",
                "%x = add i32 %a, %b; ret i32 %x",
                "store i32 1, ptr %p; %x = add nsw i32 %a, %b; ret i32 %x",
            ],
            &[&[1], &[]],
        );
    }
}
