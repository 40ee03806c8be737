//! One row of the matrix: a first pass, and each other pass after it.

use std::collections::BTreeMap;

use passmap_ir::Function;
use passmap_llvm::{Changes, Fault, Level, Opt, Pass, Session, SessionStep};

use super::overlay::{Overlay, State};
use super::scope::Scope;
use super::world::{Single, World, adaptor, names};

/// A cell of a module with more instructions than this waits for its mirror on disk.
const SPILL_FROM: usize = 4000;

/// One pass after another.
pub struct Cell<'a> {
    /// The only functions that can turn out otherwise than without the first pass; `None` for all.
    scope: Option<&'a Scope>,
    /// After the first pass, and after the adaptor if the second is a loop pass.
    pub before: State<'a>,
    /// The second pass's own edits.
    pub edits: Overlay,
    /// What a last run of the adaptor changes, in a pair with a loop pass.
    pub settled: Overlay,
}

/// What LLVM printed for a cell's `edits` and `settled`.
pub type Printed = [Option<Changes>; 2];

impl Cell<'_> {
    pub fn covers(&self, function: &str) -> bool {
        self.scope.is_none_or(|scope| scope.contains(function))
    }
}

pub struct Row<'a> {
    world: &'a World<'a>,
    pub first: usize,
    single: &'a Single,
    /// Opened on first use.
    session: Option<Session>,
}

impl<'a> Row<'a> {
    pub fn new(world: &'a World, first: usize, single: &'a Single) -> Self {
        Self { world, first, single, session: None }
    }

    /// Also returns what was printed, if the module is large.
    pub fn run(&mut self, second: usize) -> Result<(Cell<'a>, Option<Printed>), Fault> {
        let (passes, scope) = (self.world.passes, self.scope(second));
        let has_loop_pass = [self.first, second].iter().any(|&pass| passes[pass].adaptor().is_some());
        let after_first = State::new(&self.world.start).then(&self.single.changed);
        let has_work = |name: &&String| {
            passes[second].level != Level::Loop || after_first.get(name).is_some_and(has_cycle)
        };
        let focus = scope.map(|scope| Vec::from_iter(scope.iter().filter(has_work).cloned()));
        if focus.as_ref().is_some_and(Vec::is_empty) {
            return Ok((self.cell(second, [None, None])?, None));
        }
        let session = self.session.get_or_insert_with(|| self.world.session());
        let mut steps = vec![SessionStep::Run(passes[self.first].pipeline.clone())];
        steps.extend(focus.map(SessionStep::Focus));
        steps.extend(passes[second].adaptor().map(|_| adaptor()));
        steps.push(SessionStep::Run(passes[second].pipeline.clone()));
        let edits = session.changed_functions(&steps)?;
        steps.push(adaptor());
        let settled =
            if has_loop_pass && edits.is_some() { session.changed_functions(&steps)? } else { None };
        let printed = [edits, settled];
        let copy = (self.world.start.instruction_count() > SPILL_FROM).then(|| printed.clone());
        Ok((self.cell(second, printed)?, copy))
    }

    pub fn cell(&self, second: usize, [edits, settled]: Printed) -> Result<Cell<'a>, Fault> {
        let (passes, scope) = (self.world.passes, self.scope(second));
        let mut before = State::new(&self.world.start).then(&self.single.changed);
        let mut unsettled = Overlay::new();
        if passes[second].adaptor().is_some() {
            before = before.then(&self.single.settled);
        } else if passes[self.first].adaptor().is_some() && edits.is_none() {
            unsettled.clone_from(&self.single.settled);
        }
        let edits = before.overlay_of(edits, scope)?;
        let mut settled = before.then(&edits).overlay_of(settled, scope)?;
        settled.append(&mut unsettled);
        Ok(Cell { scope, before, edits, settled })
    }

    fn scope(&self, second: usize) -> Option<&'a Scope> {
        self.single.scope.as_ref().filter(|_| self.world.passes[second].level >= Level::Function)
    }
}

/// Blocks are numbered in reverse postorder, so only a cycle leads back.
fn has_cycle(function: &Function) -> bool {
    function.blocks().any(|block| function.successors(block).any(|next| next <= block))
}

/// The fingerprints of the functions after `passes[first]` and then each pass, by the matrix's own
/// shortcuts: for comparing them with `opt`. `None` where a run failed.
pub fn outputs_after(
    opt: &Opt,
    passes: &[Pass],
    base: &[u8],
    first: usize,
) -> Result<Vec<Option<BTreeMap<String, u128>>>, Fault> {
    let repeats = Default::default();
    let world = World::new(opt, passes, base.into(), &repeats, |_| true, true)?;
    let start = State::new(&world.start);
    let mut outputs = vec![None; passes.len()];
    let Some(single) = world.single(first) else { return Ok(outputs) };
    let mut row = Row::new(&world, first, single);
    for second in in_session_order(passes, 0..passes.len()) {
        let Some(alone) = world.single(second) else { continue };
        let Ok(cell) = single.is_active().then(|| row.run(second)).transpose() else { continue };
        let get = |name: &str| match &cell {
            Some((cell, _)) if cell.covers(name) => {
                cell.before.then(&cell.edits).get(name).map(|f| f.fingerprint())
            }
            _ => start.then(&alone.changed).get(name).map(|f| f.fingerprint()),
        };
        let mut all = start.then(&single.changed).then(&alone.changed).names();
        all.extend(names(cell.iter().map(|(cell, _)| &cell.edits)));
        outputs[second] =
            Some(all.into_iter().filter_map(|name| Some((name.to_owned(), get(name)?))).collect());
    }
    Ok(outputs)
}

/// Passes of one level follow the same steps, which a session then runs only once.
pub fn in_session_order(passes: &[Pass], columns: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut columns: Vec<usize> = columns.collect();
    columns.sort_by_key(|&column| (passes[column].adaptor(), passes[column].level));
    columns
}
