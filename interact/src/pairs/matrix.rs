//! Runs the rows of one module's matrix, and judges each pair once both of its orders are in.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Mutex, PoisonError};

use passmap_llvm::{Changes, Fault, FaultKind, Pass};
use passmap_support::{Cache, Digest, StoredText, TextStore, fallback};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::judge::{Corners, Judge, Version, share};
use super::overlay::{State, is_same};
use super::row::{Cell, Printed, Row, in_session_order};
use super::tally::{Relation, Tally};
use super::world::{Single, World, names};

/// Two passes by their places in the list. The first has the smaller text, so that a cached result
/// fits whatever list they are in.
pub type Pair = (usize, usize);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PairResult {
    /// With each relation: whether its edge leads from the pair's second pass to its first.
    pub tallies: BTreeMap<(Relation, bool), Tally>,
    /// With each fault: whether the pair's second pass ran first.
    pub faults: Vec<(bool, Fault)>,
    /// For a pass paired with itself.
    pub idempotent: Option<bool>,
}

/// Judges the pairs that are `wanted` and have a pass that does something. `row_done` is told the number of rows.
pub fn run(
    world: &World,
    cache: &Cache,
    wanted: impl Fn(&Pass, &Pass) -> bool,
    row_done: impl Fn(usize) + Sync,
) -> BTreeMap<Pair, PairResult> {
    let matrix =
        Matrix { world, judge: Judge::default(), waiting: Mutex::default(), store: TextStore::default() };
    let studied: Vec<usize> = (0..world.passes.len()).filter(|&pass| world.single(pass).is_some()).collect();
    let rows: Vec<usize> = studied.iter().copied().filter(|&pass| matrix.is_active(pass)).collect();

    // A pair is kept with whichever of its rows ended last.
    let start = Digest::of_passmap().and("row").and(&world.bitcode);
    let start = world.repeats.iter().fold(start, Digest::and);
    let keys: Vec<Digest> = world.passes.iter().map(|pass| world.opt.identity_for(&pass.pipeline)).collect();
    let pair_key = |(a, b): Pair| keys[a].with(keys[b]);
    let stored =
        |row: usize| cache.get::<HashMap<Digest, PairResult>>(start.with(keys[row])).unwrap_or_default();
    let known: HashMap<Digest, PairResult> = rows.iter().flat_map(|&row| stored(row)).collect();

    let mut results = BTreeMap::new();
    let mut work: Vec<(usize, Vec<usize>)> = Vec::new();
    for &row in &rows {
        let mut columns = Vec::new();
        for &column in studied.iter().filter(|&&column| wanted(&world.passes[row], &world.passes[column])) {
            let pair = matrix.pair(row, column);
            match known.get(&pair_key(pair)) {
                Some(result) => drop(results.insert(pair, result.clone())),
                None => columns.push(column),
            }
        }
        work.push((row, columns));
    }
    let run_row = |(row, columns): &(usize, Vec<usize>)| {
        let done = matrix.row(*row, columns);
        // Cached too, so that a map made from the cache says the same.
        let coarse_key = start.with(keys[*row]).and("coarse");
        if !done.is_empty() && matrix.judge.was_coarse() {
            cache.put(coarse_key, &true);
        }
        if matrix.judge.was_coarse() || cache.get(coarse_key) == Some(true) {
            fallback::report(
                "some functions have too many like instructions for the matcher, so their edges may count too many edits",
            );
        }
        if !done.is_empty() {
            let mut entry = stored(*row);
            let lasting = done.iter().filter(|(_, result)| result.is_lasting());
            entry.extend(lasting.map(|(pair, result)| (pair_key(*pair), result.clone())));
            cache.put(start.with(keys[*row]), &entry);
        }
        row_done(rows.len());
        done
    };
    results.extend(work.par_iter().with_max_len(1).flat_map_iter(run_row).collect::<Vec<_>>());
    results
}

impl PairResult {
    pub fn is_lasting(&self) -> bool {
        self.faults.iter().all(|(_, fault)| fault.kind != FaultKind::Interrupted)
    }

    fn tally(&mut self, relation: Relation, reversed: bool) -> &mut Tally {
        self.tallies.entry((relation, reversed)).or_default()
    }
}

/// A cell whose mirror is still to come.
enum Waiting<'a> {
    Parsed(Cell<'a>),
    Stored([Option<(StoredText, Vec<String>)>; 2]),
    Failed(Fault),
}

struct Matrix<'a> {
    world: &'a World<'a>,
    judge: Judge,
    waiting: Mutex<HashMap<Pair, Waiting<'a>>>,
    store: TextStore,
}

impl<'a> Matrix<'a> {
    fn is_active(&self, pass: usize) -> bool {
        self.world.single(pass).is_some_and(Single::is_active)
    }

    fn pair(&self, a: usize, b: usize) -> Pair {
        if self.world.passes[a].pipeline <= self.world.passes[b].pipeline { (a, b) } else { (b, a) }
    }

    /// The pairs that this row completes.
    fn row(&self, first: usize, columns: &[usize]) -> Vec<(Pair, PairResult)> {
        let Some(single) = self.world.single(first) else { return Vec::new() };
        let mut row = Row::new(self.world, first, single);
        let complete = |second| Some((self.pair(first, second), self.complete(&mut row, second)?));
        in_session_order(self.world.passes, columns.iter().copied())
            .into_iter()
            .filter_map(complete)
            .collect()
    }

    /// Runs a cell. Returns the pair's result, unless it has to wait for the other order.
    fn complete(&self, row: &mut Row<'a>, second: usize) -> Option<PairResult> {
        let (first, pair) = (row.first, self.pair(row.first, second));
        let (cell, printed) = match row.run(second) {
            Ok((cell, printed)) => (Ok(cell), printed),
            Err(fault) => (Err(fault), None),
        };
        let idempotent = cell.as_ref().ok().filter(|_| first == second).map(|cell| cell.edits.is_empty());
        let mut result = PairResult { idempotent, ..PairResult::default() };
        let mut mirror = None;
        if first != second && self.is_active(second) {
            let mut waiting = self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
            let Some(earlier) = waiting.remove(&pair) else {
                waiting.insert(pair, self.put_aside(cell, printed));
                return None;
            };
            drop(waiting);
            mirror = Some(self.take_back(earlier, (second, first))?);
        }
        let mut cells = [Some(cell), mirror];
        if pair.0 != first {
            cells.reverse();
        }
        let faults = cells.iter().zip([false, true]).filter_map(|(cell, reversed)| match cell {
            Some(Err(fault)) => Some((reversed, fault.clone())),
            _ => None,
        });
        result.faults = faults.collect();
        if first != second {
            for (order, cell, mirror) in
                [(pair, &cells[0], &cells[1]), ((pair.1, pair.0), &cells[1], &cells[0])]
            {
                if let Some(Ok(cell)) = cell {
                    self.judge_contribution(&mut result, order, cell, mirror.as_ref())?;
                }
            }
            self.judge_conflicts(&mut result, pair)?;
            if result.faults.is_empty() {
                self.judge_orders(&mut result, pair, &cells.map(|cell| cell?.ok()))?;
            }
        }
        Some(result)
    }

    fn put_aside(&self, cell: Result<Cell<'a>, Fault>, printed: Option<Printed>) -> Waiting<'a> {
        let store = |changes: Option<Changes>| {
            changes.map(|c| self.store.put(&c.text).map(|text| (text, c.untouched))).transpose()
        };
        match (cell, printed) {
            (Err(fault), _) => Waiting::Failed(fault),
            (Ok(cell), Some(printed)) if !cell.edits.is_empty() => match printed.map(store) {
                [Ok(edits), Ok(settled)] => Waiting::Stored([edits, settled]),
                // The disk is full.
                _ => Waiting::Parsed(cell),
            },
            (Ok(cell), _) => Waiting::Parsed(cell),
        }
    }

    fn take_back(&self, waiting: Waiting<'a>, (first, second): Pair) -> Option<Result<Cell<'a>, Fault>> {
        let take = |(kept, untouched)| {
            let lost =
                |_| Fault { kind: FaultKind::Interrupted, message: "a scratch file was lost".to_owned() };
            Ok(Changes { text: self.store.get(kept).map_err(lost)?, untouched })
        };
        let row = Row::new(self.world, first, self.world.single(first)?);
        Some(match waiting {
            Waiting::Parsed(cell) => Ok(cell),
            Waiting::Failed(fault) => Err(fault),
            Waiting::Stored(kept) => match kept.map(|kept| kept.map(take).transpose()) {
                [Ok(edits), Ok(settled)] => row.cell(second, [edits, settled]),
                [Err(fault), _] | [_, Err(fault)] => Err(fault),
            },
        })
    }

    /// `mirror` is the other order, and is `None` if the second pass does nothing alone.
    fn judge_contribution(
        &self,
        result: &mut PairResult,
        (first, second): Pair,
        cell: &Cell,
        mirror: Option<&Result<Cell, Fault>>,
    ) -> Option<()> {
        let (a, b) = (self.world.single(first)?, self.world.single(second)?);
        let reversed = self.pair(first, second).0 != first;
        let start = State::new(&self.world.start);
        let (alone, both) = (start.then(&b.changed), cell.before.then(&cell.edits));
        for name in names([&a.changed, &b.changed, &cell.edits])
            .into_iter()
            .filter(|name| cell.covers(name) && self.world.counts(name))
        {
            let corners = Corners {
                base: start.get(name),
                after_second: alone.get(name),
                after_first: cell.before.get(name),
                after_both: both.get(name),
                swapped: match mirror {
                    Some(Err(_)) => None,
                    Some(Ok(mirror)) if mirror.covers(name) => mirror.before.then(&mirror.edits).get(name),
                    _ => start.then(&a.changed).get(name),
                },
            };
            let contribution = self.judge.contribution(corners);
            let size = size_of([corners.base, corners.after_first, corners.after_second, corners.after_both]);
            let (by_first, by_second) = (a.changed.contains_key(name), b.changed.contains_key(name));
            for (relation, could_show) in [
                (Relation::Enables, by_first),
                (Relation::Undoes, by_first),
                (Relation::Subsumes, by_first && by_second),
                (Relation::Blocks, by_first && by_second),
            ] {
                // A pass also affects functions that it did not change, through what they call or read.
                let amount = share(contribution, relation);
                if could_show || amount > 0 {
                    result
                        .tally(relation, reversed != (relation == Relation::Undoes))
                        .count(name, size, amount);
                }
            }
        }
        Some(())
    }

    fn judge_conflicts(&self, result: &mut PairResult, pair: Pair) -> Option<()> {
        let (a, b) = (self.world.single(pair.0)?, self.world.single(pair.1)?);
        for (name, left) in a.changed.iter().filter(|(name, _)| self.world.counts(name)) {
            let Some(right) = b.changed.get(name) else { continue };
            let (base, left) = (State::new(&self.world.start).get(name), left.as_deref());
            let amount = self.judge.conflicts(base, left, right.as_deref());
            result.tally(Relation::Conflicts, false).count(name, size_of([base, left]), amount);
            result.tally(Relation::Meets, false).functions += 1;
        }
        Some(())
    }

    /// `cells[i]` has the pair's pass `i` first, and is `None` if that pass does nothing alone.
    fn judge_orders(&self, result: &mut PairResult, pair: Pair, cells: &[Option<Cell>; 2]) -> Option<()> {
        let singles = [self.world.single(pair.0)?, self.world.single(pair.1)?];
        let is_loop_pass = [pair.0, pair.1].map(|pass| self.world.passes[pass].adaptor().is_some());
        let start = State::new(&self.world.start);
        let alone = singles.map(|single| match is_loop_pass {
            [false, false] => start.then(&single.changed),
            _ => start.then(&single.changed).then(&single.settled),
        });
        let ends = [0, 1]
            .map(|i| cells[i].as_ref().map(|cell| (cell, cell.before.then(&cell.edits).then(&cell.settled))));
        let edits = cells.iter().flatten().map(|cell| &cell.edits);
        let changed: BTreeSet<&str> = names(singles.iter().map(|single| &single.changed).chain(edits));
        for name in changed.into_iter().filter(|name| self.world.counts(name)) {
            let [one, other] = [0, 1].map(|i| match &ends[i] {
                Some((cell, end)) if cell.covers(name) => end.get(name),
                _ => alone[1 - i].get(name),
            });
            let has_own_edits = |i: usize| {
                singles[i].changed.contains_key(name)
                    || cells[1 - i].as_ref().is_some_and(|c| c.edits.contains_key(name))
            };
            let is_adaptors_work = (0..2).any(|i| is_loop_pass[i] && !has_own_edits(i));
            let tally = result.tally(Relation::OrderMatters, false);
            if is_same(one, other) || is_adaptors_work {
                tally.count(name, 0, 0);
            } else {
                tally.count(name, size_of([start.get(name), one, other]), self.judge.distance(one, other));
                tally.advantage += size_of([other]) as i64 - size_of([one]) as i64;
            }
        }
        Some(())
    }
}

/// The instructions of the first version that exists.
fn size_of<const N: usize>(versions: [Version; N]) -> usize {
    versions.into_iter().flatten().next().map_or(0, |function| function.instruction_count())
}
