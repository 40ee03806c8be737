//! The rules for changes to loops.

use passmap_ir::{BlockId, Cfg, Function, Inst, InstId, Opcode};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Change, Explainer};
use crate::function::Edit;

/// The shapes of inserted instructions, by the new loop that they are directly in.
type Copies = FxHashMap<Option<BlockId>, FxHashSet<u64>>;

impl Explainer<'_> {
    pub(super) fn loop_changes(&mut self) {
        if self.old_cfg.loops().next().is_none() {
            return;
        }
        let mut bodies: FxHashMap<BlockId, Vec<InstId>> = FxHashMap::default();
        for inst in self.before.insts() {
            if let Some(header) = self.old_cfg.loop_header(self.before.inst(inst).block) {
                bodies.entry(header).or_default().push(inst);
            }
        }
        let mut copies = Copies::default();
        let mut opcodes: FxHashMap<Opcode, usize> = FxHashMap::default();
        let mut vector_loops = FxHashSet::default();
        for (&inst, _) in self.insertions.iter().filter(|&(_, &edit)| !self.is_claimed[edit]) {
            let header = self.new_cfg.loop_header(self.after.inst(inst).block);
            copies.entry(header).or_default().insert(self.after.inst(inst).shape);
            *opcodes.entry(self.after.inst(inst).opcode).or_default() += 1;
            vector_loops.extend(header.filter(|_| has_vector(self.after, inst)));
        }
        let mut sizes: FxHashMap<BlockId, usize> = FxHashMap::default();
        for block in self.after.blocks() {
            if let Some(header) = self.new_cfg.loop_header(block) {
                *sizes.entry(header).or_default() += self.after.block_insts(block).len();
            }
        }
        let heirs: Vec<_> =
            self.old_cfg.loops().map(|header| (header, self.heir(&bodies[&header]))).collect();
        let is_inherited: FxHashSet<BlockId> = heirs.iter().filter_map(|&(_, heir)| heir).collect();
        let clones: Vec<BlockId> =
            self.new_cfg.loops().filter(|header| !is_inherited.contains(header)).collect();

        let vectorised =
            clones.iter().filter(|header| vector_loops.contains(header)).count().min(heirs.len());
        (0..vectorised).for_each(|_| self.count(Change::Vectorised));
        self.claim_all(Change::Vectorised, Self::is_new_code);
        for &(header, heir) in heirs.iter().filter(|_| vectorised == 0) {
            let is_copied_to = |place: Option<BlockId>| {
                copies.get(&place).is_some_and(|new| self.is_copied(&bodies[&header], new))
            };
            let has_grown = |heir: BlockId| 2 * sizes[&heir] >= 3 * bodies[&header].len();
            let outside = self.surroundings(header, heir);
            let change = if heir.is_some_and(|heir| self.is_rotated(header, &bodies[&header], heir)) {
                Change::Rotated
            } else if is_copied_to(heir) && heir.is_some_and(has_grown) {
                Change::Unrolled
            } else if clones.iter().take(64).any(|&clone| is_copied_to(Some(clone))) {
                Change::Unswitched
            } else if is_copied_to(outside) || heir.is_none() && self.is_flattened(&bodies[&header], &opcodes)
            {
                Change::Unrolled
            } else {
                continue;
            };
            self.count(change);
        }
        for change in [Change::Unrolled, Change::Unswitched, Change::Rotated] {
            self.claim_all(change, |this, edit| this.is_new_code(edit) || this.is_loop_control(edit, change));
        }
    }

    /// The new loop that holds most of what an old loop held, unless that is the loop around it.
    fn heir(&self, body: &[InstId]) -> Option<BlockId> {
        let kept = body.iter().filter_map(|&inst| self.diff.matching.inst_after(inst));
        let mut headers: Vec<_> =
            kept.map(|inst| self.new_cfg.loop_header(self.after.inst(inst).block)).collect();
        headers.sort_unstable();
        let depth = self.old_cfg.loop_depth(self.before.inst(body[0]).block);
        let is_as_deep = |same: &&[Option<BlockId>]| {
            same[0].is_some_and(|header| self.new_cfg.loop_depth(header) >= depth)
        };
        headers.chunk_by(|a, b| a == b).filter(is_as_deep).max_by_key(|same| same.len())?[0]
    }

    /// The new loop, if any, around the place where an old loop was entered.
    fn surroundings(&self, header: BlockId, heir: Option<BlockId>) -> Option<BlockId> {
        let entry = self
            .old_cfg
            .predecessors(header)
            .iter()
            .find(|&&from| !self.old_cfg.loop_contains(header, from))?;
        self.new_cfg.loop_header(self.diff.matching.block_after(*entry)?).filter(|&outer| Some(outer) != heir)
    }

    /// A loop that merely loses an empty latch also comes to test at the bottom, but its test stays put.
    fn is_rotated(&self, header: BlockId, body: &[InstId], heir: BlockId) -> bool {
        let test = self.diff.matching.inst_after(self.before.terminator(header));
        let has_same_header = test.is_some_and(|test| self.after.inst(test).block == heir);
        let is_one_block = self.after.successors(heir).any(|next| next == heir);
        let had_body = self.work(body).any(|inst| inst.block != header);
        tests_at_top(self.before, &self.old_cfg, header)
            && !tests_at_top(self.after, &self.new_cfg, heir)
            && (!has_same_header || is_one_block && had_body)
    }

    /// What a loop does, as against what steers it.
    fn work(&self, body: &[InstId]) -> impl Iterator<Item = &Inst> {
        let insts = body.iter().map(|&inst| self.before.inst(inst));
        insts
            .filter(|inst| !matches!(inst.opcode, Opcode::Phi | Opcode::ICmp) && !inst.opcode.is_terminator())
    }

    /// Whether the function grew, and most of a loop's work has a copy among these shapes.
    fn is_copied(&self, body: &[InstId], shapes: &FxHashSet<u64>) -> bool {
        let all = self.work(body).count();
        let copied = self.work(body).filter(|inst| shapes.contains(&inst.shape)).count();
        let has_grown = self.after.instruction_count() > self.before.instruction_count();
        has_grown && 2 * copied >= all && copied >= all.clamp(1, 2)
    }

    /// The copies of a loop that is unrolled in full have constants for its counter, so only opcodes recur.
    fn is_flattened(&self, body: &[InstId], inserted: &FxHashMap<Opcode, usize>) -> bool {
        let recurring = self
            .work(body)
            .filter(|inst| inserted.get(&inst.opcode).is_some_and(|&copies| copies > 1))
            .count();
        recurring > 0 && 3 * recurring >= self.work(body).count()
    }

    /// The branches, phis and blocks of a loop. Rotation also moves the test.
    fn is_loop_control(&self, edit: Edit, change: Change) -> bool {
        let in_loop = |block| self.old_cfg.loop_header(block).is_some();
        match edit {
            Edit::RemoveBlock(block, _) => in_loop(block),
            Edit::Delete(id) | Edit::Modify { before: id, .. } | Edit::Move { before: id, .. } => {
                let inst = self.before.inst(id);
                let is_test = self.old_cfg.loop_header(inst.block) == Some(inst.block);
                let is_control = inst.opcode == Opcode::Phi || inst.opcode.is_terminator();
                in_loop(inst.block)
                    && (is_control || change == Change::Unrolled || change == Change::Rotated && is_test)
            }
            _ => false,
        }
    }

    pub(super) fn loop_moves(&mut self) {
        for (index, edit) in self.edits() {
            let Edit::Move { before, after } = edit else { continue };
            let Some(from) = self.diff.matching.block_after(self.before.inst(before).block) else { continue };
            let to = self.after.inst(after).block;
            let leaves =
                |a, b| self.new_cfg.loop_header(a).filter(|&header| !self.new_cfg.loop_contains(header, b));
            let change = match (leaves(from, to), leaves(to, from)) {
                (Some(header), _) if self.new_cfg.dominates(to, header) => Change::Hoisted,
                (Some(_), None) => Change::SunkOutOfLoop,
                (None, Some(header)) if self.new_cfg.dominates(from, header) => Change::SunkIntoLoop,
                _ => continue,
            };
            self.event(change, index);
        }
    }
}

/// Whether a loop can be left from its header, and from none of its latches.
fn tests_at_top(function: &Function, cfg: &Cfg, header: BlockId) -> bool {
    let exits = |block| function.successors(block).any(|next| !cfg.loop_contains(header, next));
    exits(header)
        && !cfg.predecessors(header).iter().any(|&from| cfg.loop_contains(header, from) && exits(from))
}

fn has_vector(function: &Function, inst: InstId) -> bool {
    let text = function.inst_text(inst, &mut |_| None);
    text.split('<')
        .skip(1)
        .any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()) || rest.starts_with("vscale"))
}
