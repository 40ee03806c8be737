//! Confirms verdicts by counting, which needs no matcher.
//!
//! A matching can pair the wrong twins, or a call with the code that was inlined in its place. So a verdict
//! stands only if the counts of what it is about (`census`) tell the same story:
//!
//! | verdict | the counts show that |
//! | --- | --- |
//! | blocked | the second pass removes less of it after the first, and more is left than in the other order |
//! | subsumed | the second pass removes less of it after the first, and it is gone or no more of it is left |
//! | enabled | the second pass removes more of it after the first, and less is left than in the other order |
//! | undone | the first pass made it, and the second removes more of it than it does alone |
//!
//! New code, and new operands that follow from another edit, prove nothing by themselves: `inline` copies
//! whatever the callee holds. They keep a verdict that an edit of existing code has proved.

use std::cmp::Ordering;

use passmap_ir::{Function, InstId, Operand};

use super::census::{Census, Item, form, is_trivial, kind, wiring};
use super::world::{Delta, World};
use super::{Judge, Square, Verdict};
use crate::function::Edit;

/// The versions of a function, counted.
pub(super) struct Counts<'a> {
    pub base: Census<'a>,
    pub after_first: Census<'a>,
    after_second: Census<'a>,
    pub after_both: Census<'a>,
    /// After the second pass and then the first.
    swapped: Option<Census<'a>>,
}

/// The counts of one item. Negated, they are those of its absence.
#[derive(Clone, Copy)]
struct Tally {
    /// What each pass removes: the first, the second alone, and the second after the first.
    first: isize,
    alone: isize,
    after: isize,
    /// How many more the two passes leave than the second alone, and than the other order.
    over_alone: isize,
    over_swapped: isize,
    is_absence: bool,
}

impl<'a> Counts<'a> {
    pub fn of(square: &Square<'a>, swapped: Option<&'a Function>) -> Self {
        let [base, after_first, after_second, after_both] =
            [square.base, square.after_first, square.after_second, square.after_both].map(Census::of);
        Self { base, after_first, after_second, after_both, swapped: swapped.map(Census::of) }
    }

    fn tally(&self, item: Item) -> Tally {
        let [base, first, second, both] =
            [&self.base, &self.after_first, &self.after_second, &self.after_both].map(|c| c.count(item));
        // If the other order is not known, the first pass is taken to do there what it does alone.
        let swapped =
            self.swapped.as_ref().map_or((second + first - base).max(0), |census| census.count(item));
        Tally {
            first: base - first,
            alone: base - second,
            after: first - both,
            over_alone: both - second,
            over_swapped: both - swapped,
            is_absence: false,
        }
    }

    /// How many instructions of a form the second pass moves: alone, and after the first.
    fn moves(&self, form: u64) -> (usize, usize) {
        (self.base.moves_to(&self.after_second, form), self.after_first.moves_to(&self.after_both, form))
    }

    fn commute(&self) -> bool {
        let end = self.after_both.function.fingerprint();
        self.swapped.as_ref().is_some_and(|swapped| swapped.function.fingerprint() == end)
    }
}

impl Tally {
    fn negated(self) -> Self {
        let Self { first, alone, after, over_alone, over_swapped, is_absence } = self;
        Self {
            first: -first,
            alone: -alone,
            after: -after,
            over_alone: -over_alone,
            over_swapped: -over_swapped,
            is_absence: !is_absence,
        }
    }

    fn shows_loss(self) -> bool {
        self.alone > self.after.max(0)
    }

    fn shows_gain(self) -> bool {
        self.after > self.alone.max(0)
    }

    fn shows_block(self) -> bool {
        self.shows_loss() && self.over_alone > 0 && self.over_swapped > 0
    }

    /// More new code than the second pass makes alone may only be more copies of it.
    fn shows_enabling(self) -> bool {
        self.shows_gain() && (self.over_swapped < 0 || self.over_alone < 0 && !self.is_absence)
    }

    fn shows_undoing(self) -> bool {
        self.shows_gain() && self.first < 0
    }
}

/// What an edit is judged by.
enum Role {
    /// It changes existing code. The counts of what it removes, and of the absence of what that turns into.
    Change {
        old: Tally,
        new: Option<Tally>,
    },
    Move {
        form: u64,
    },
    /// The counts of the absence of what it adds.
    Addition(Tally),
    Follower(Vec<usize>),
}

impl Judge<'_> {
    pub(super) fn confirm(&mut self, counts: &Counts) {
        self.alone_verdicts = self.confirmed(&self.alone, &self.alone_verdicts, counts);
        let confirmed = self.confirmed(&self.after, &self.after_verdicts, counts);
        // A pass that does nothing alone has no edit that it makes either way.
        let is_all_new = self.alone.edits.is_empty() && confirmed.contains(&Verdict::Enabled);
        let verdict =
            |verdict| if is_all_new && verdict == Verdict::Same { Verdict::Enabled } else { verdict };
        self.after_verdicts = confirmed.into_iter().map(verdict).collect();
    }

    /// The insertions that only one of the second pass's diffs has, in the diff that removes fewer instructions
    /// in all. If both remove as many, an instruction was only traded for another.
    pub(super) fn unmet_insertions(&self, counts: &Counts) -> usize {
        let size = |function: &Function| function.insts().filter(|&inst| !is_trivial(function, inst)).count();
        let growth = |world: &World| size(world.after) as isize - size(world.before) as isize;
        let (world, verdicts) = match growth(&self.alone).cmp(&growth(&self.after)) {
            Ordering::Greater => (&self.alone, &self.alone_verdicts),
            Ordering::Less => (&self.after, &self.after_verdicts),
            Ordering::Equal => return 0,
        };
        let unmet = world.edits.iter().zip(verdicts).filter(|(_, verdict)| **verdict != Verdict::Same);
        let added = unmet.filter_map(|(&edit, _)| addition(world, edit, counts));
        added.filter(|added| added.after != added.alone).count()
    }

    fn confirmed(&self, world: &World, claims: &[Verdict], counts: &Counts) -> Vec<Verdict> {
        let open = (0..claims.len()).filter(|&index| claims[index] != Verdict::Same);
        let roles: Vec<(usize, Role)> = open.map(|index| (index, role(world, index, counts))).collect();
        let mut verdicts = vec![Verdict::Same; claims.len()];
        let only_adds = world.edits.iter().all(|edit| matches!(edit, Edit::Insert(_)));
        for (index, role) in &roles {
            let (edit, claim) = (world.edits[*index], claims[*index]);
            match role {
                Role::Change { old, new } => verdicts[*index] = self.judge(edit, claim, *old, *new, counts),
                Role::Move { form } => {
                    verdicts[*index] = self.judge_move_by_depth(edit, claim, *form, counts)
                }
                Role::Addition(added) if only_adds || claim == Verdict::Undone => {
                    verdicts[*index] = self.judge(edit, claim, *added, None, counts);
                }
                // Existing code that comes to use new code is what proves the new code.
                Role::Follower(causes) if matches!(edit, Edit::Modify { .. }) => {
                    let added = causes.iter().filter(|&&cause| claims[cause] == claim);
                    let added = added.filter_map(|&cause| addition(world, world.edits[cause], counts));
                    let mut judged = added.map(|added| self.judge(edit, claim, added, None, counts));
                    verdicts[*index] = judged.find(|&verdict| verdict == claim).unwrap_or(Verdict::Same);
                }
                _ => {}
            }
        }
        let mut proved = verdicts.clone();
        proved.sort_unstable();
        proved.dedup();
        for (index, role) in &roles {
            if let Role::Addition(added) = role
                && proved.contains(&claims[*index])
                && added.after != added.alone
            {
                verdicts[*index] = claims[*index];
            }
        }
        for (index, role) in &roles {
            if let (Role::Follower(causes), Verdict::Same) = (role, verdicts[*index]) {
                let verdict = causes.iter().map(|&cause| verdicts[cause]).max().unwrap_or(Verdict::Same);
                let is_gone =
                    verdict == Verdict::Blocked && !self.is_still_there(world.edits[*index], counts);
                verdicts[*index] = if is_gone { Verdict::Same } else { verdict };
            }
        }
        verdicts
    }

    fn judge(&self, edit: Edit, claim: Verdict, old: Tally, new: Option<Tally>, counts: &Counts) -> Verdict {
        let shows = |test: fn(Tally) -> bool| test(old) || new.is_some_and(test);
        match claim {
            Verdict::Blocked if self.is_implied_by_callee(edit) => Verdict::Subsumed,
            Verdict::Blocked if self.is_blocked(edit, shows(Tally::shows_block), counts) => claim,
            Verdict::Blocked if old.over_alone > 0 && self.is_still_there(edit, counts) => Verdict::Same,
            Verdict::Blocked | Verdict::Subsumed if old.shows_loss() => Verdict::Subsumed,
            Verdict::Undone if old.shows_undoing() => claim,
            Verdict::Undone | Verdict::Enabled if shows(Tally::shows_enabling) && !counts.commute() => {
                Verdict::Enabled
            }
            _ => Verdict::Same,
        }
    }

    fn is_blocked(&self, edit: Edit, is_counted: bool, counts: &Counts) -> bool {
        let is_counted = match edit {
            // One jump, or one phi with one input, is like any other.
            Edit::Delete(inst) if is_trivial(self.alone.before, inst) => false,
            // Where the first pass gave the instruction a flag, the two worlds count it under different forms.
            Edit::Delete(inst) if !is_counted => {
                counts.tally(Item::Kind(kind(self.alone.before, inst))).shows_block()
            }
            // The first pass may have added blocks that have to stay. One empty block is like any other.
            Edit::RemoveBlock(block, _) => {
                is_counted && counts.tally(Item::SpareBlocks).shows_block() && !counts.base.is_empty(block)
            }
            _ => is_counted,
        };
        is_counted && self.is_still_there(edit, counts) && !counts.commute()
    }

    fn judge_move_by_depth(&self, edit: Edit, claim: Verdict, form: u64, counts: &Counts) -> Verdict {
        let (alone, after) = counts.moves(form);
        let is_placed_apart = |other: &Census| counts.after_both.moves_to(other, form) > 0;
        let order_matters = || counts.swapped.as_ref().is_none_or(is_placed_apart);
        let moves_back = || {
            let is_copied = counts.tally(Item::Form(form)).after < 0;
            !is_copied && counts.base.moves_to(&counts.after_first, form) > 0
        };
        match claim {
            Verdict::Blocked if alone > after && self.is_still_there(edit, counts) && order_matters() => {
                claim
            }
            Verdict::Blocked | Verdict::Subsumed if alone > after => Verdict::Subsumed,
            Verdict::Undone if after > alone && moves_back() => claim,
            Verdict::Undone | Verdict::Enabled if after > alone && order_matters() => Verdict::Enabled,
            _ => Verdict::Same,
        }
    }

    /// Whether the code that an edit of the base is about comes through both passes, and still lacks the edit.
    fn is_still_there(&self, edit: Edit, counts: &Counts) -> bool {
        let (base, end) = (self.alone.before, self.after.after);
        let only_adds = |old: (&Function, InstId), new: (&Function, InstId)| {
            Delta::new(old.0, Some(old.1), new.0, Some(new.1)).removed.is_empty()
        };
        // It may have gained flags, attributes or metadata.
        let kept = |inst: InstId| {
            let kept = self.after.matching.inst_after(self.first.matching.inst_after(inst)?)?;
            let is_alike = kind(base, inst) == kind(end, kept)
                && base.operands(inst).len() == end.operands(kept).len()
                && only_adds((base, inst), (end, kept));
            is_alike.then_some(kept)
        };
        let is_live = |inst: InstId, kept: InstId| {
            self.alone.old_uses().of_inst(inst).is_empty() || !self.after.new_uses().of_inst(kept).is_empty()
        };
        // A loop that was unrolled away has nothing to rotate or to hoist from.
        let keeps_loop = |inst, kept| counts.base.loop_depth(inst) <= counts.after_both.loop_depth(kept);
        match edit {
            Edit::Header => {
                let only_adds = |old, new| Delta::new(old, None, new, None).removed.is_empty();
                end.header_shape() == self.after.before.header_shape() || only_adds(end, self.alone.after)
            }
            Edit::Insert(_) | Edit::AddBlock(..) => true,
            Edit::RemoveBlock(block, _) => {
                let inst = base.terminator(block);
                self.carried(Operand::Block(block)).is_some()
                    && kept(inst).is_some_and(|kept| keeps_loop(inst, kept))
            }
            Edit::Delete(inst) => kept(inst).is_some(),
            Edit::Modify { before, after } => kept(before).is_some_and(|kept| {
                let is_on_the_way = form(base, before) == form(end, kept)
                    || only_adds((end, kept), (self.alone.after, after));
                is_on_the_way && is_live(before, kept) && self.has_operands_for(before, after, counts)
            }),
            Edit::Move { before, .. } => {
                kept(before).is_some_and(|kept| is_live(before, kept) && keeps_loop(before, kept))
            }
        }
    }

    /// Whether the values that a lost modification would have put in, and the loops whose results it would
    /// have replaced, are still there.
    fn has_operands_for(&self, inst: InstId, result: InstId, counts: &Counts) -> bool {
        let (alone, old) = (&self.alone, self.alone.before.operands(inst));
        let used =
            alone.after.operands(result).iter().filter_map(|&used| alone.matching.operand_before(used));
        let mut gained = used.filter(|used| matches!(used, Operand::Inst(_)) && !old.contains(used));
        let is_gone_from_loop = |dropped: Operand| match dropped {
            Operand::Inst(phi) if counts.base.is_loop_form(dropped) => {
                let mut inputs = alone.before.operands(phi).iter();
                inputs.any(|&input| matches!(input, Operand::Inst(_)) && self.carried(input).is_none())
            }
            _ => false,
        };
        gained.all(|used| self.carried(used).is_some())
            && !alone.dropped_operands(inst, result).into_iter().any(is_gone_from_loop)
    }

    /// A pass that left the body alone can have stopped an attribute of a call only by giving it to the callee.
    fn is_implied_by_callee(&self, edit: Edit) -> bool {
        let Edit::Modify { before, after } = edit else { return false };
        let (base, result) = (self.alone.before, self.alone.after);
        self.first.edits.iter().all(|&edit| edit == Edit::Header)
            && base.inst(before).opcode.is_call()
            && Delta::new(base, Some(before), result, Some(after)).removed.is_empty()
    }
}

fn role(world: &World, index: usize, counts: &Counts) -> Role {
    let (edit, causes) = (world.edits[index], world.causes(index));
    let form_of = |function, inst: InstId| Item::Form(form(function, inst));
    let change = |old: Item, new: Option<Item>| Role::Change {
        old: counts.tally(old),
        new: new.map(|new| counts.tally(new).negated()),
    };
    match edit {
        _ if !causes.is_empty() => Role::Follower(causes),
        Edit::Header => {
            change(Item::Header(world.before.header_shape()), Some(Item::Header(world.after.header_shape())))
        }
        Edit::RemoveBlock(..) => change(Item::Blocks, None),
        Edit::Delete(inst) => change(form_of(world.before, inst), None),
        Edit::Modify { before, after } if form(world.before, before) == form(world.after, after) => {
            change(Item::Wiring(wiring(world.before, before)), None)
        }
        Edit::Modify { before, after } => {
            let is_one_instruction = kind(world.before, before) == kind(world.after, after);
            change(form_of(world.before, before), is_one_instruction.then(|| form_of(world.after, after)))
        }
        Edit::Move { before, .. } => Role::Move { form: form(world.before, before) },
        Edit::Insert(_) | Edit::AddBlock(..) => {
            addition(world, edit, counts).map_or(Role::Follower(causes), Role::Addition)
        }
    }
}

fn addition(world: &World, edit: Edit, counts: &Counts) -> Option<Tally> {
    let item = match edit {
        Edit::Insert(inst) => Item::Form(form(world.after, inst)),
        Edit::AddBlock(..) => Item::Blocks,
        _ => return None,
    };
    Some(counts.tally(item).negated())
}
