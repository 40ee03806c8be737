//! A module to start from, and what each pass does to it alone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use passmap_differ::{Options, SymbolDiff, diff_recorded};
use passmap_ir::Module;
use passmap_llvm::{Analyses, Fault, Opt, Pass, Session, SessionStep};
use rayon::prelude::*;

use super::failure::Cause;
use super::overlay::{Overlay, State, parse};
use super::scope::{self, Scope};
use super::tally::{Effect, kinds_of};

/// From this many bytes of bitcode, a pass costs enough to deserve a session and a core of its own.
const LARGE_MODULE: usize = 1 << 20;
/// The adaptor nearly always comes to rest after one run.
const ADAPTOR_ROUNDS: usize = 4;

pub struct World<'a> {
    pub opt: &'a Opt,
    pub passes: &'a [Pass],
    pub bitcode: Arc<[u8]>,
    pub start: Module,
    /// Functions that count in another module.
    pub repeats: &'a BTreeSet<String>,
    /// For each pass; `None` for one that is not studied from this start.
    pub singles: Vec<Option<Result<Single, Cause>>>,
}

#[derive(Default)]
pub struct Single {
    pub effect: Effect,
    has_edits: bool,
    pub changed: Overlay,
    /// What a loop adaptor then changes.
    pub settled: Overlay,
    /// Where a function or loop pass can act differently after it; `None` for everywhere.
    pub scope: Option<Scope>,
}

impl Single {
    pub fn is_active(&self) -> bool {
        self.has_edits
    }
}

impl<'a> World<'a> {
    /// Runs each pass that is `wanted` alone. `with_loops` says that loop passes are paired here.
    pub fn new(
        opt: &'a Opt,
        passes: &'a [Pass],
        bitcode: Arc<[u8]>,
        repeats: &'a BTreeSet<String>,
        wanted: impl Fn(&Pass) -> bool + Sync,
        with_loops: bool,
    ) -> Result<Self, Fault> {
        let start = parse(opt.session(Arc::clone(&bitcode)).recorded_text(&[], Analyses::Fresh)?)?;
        let mut world = Self { opt, passes, bitcode, start, repeats, singles: Vec::new() };
        let chunk = if world.bitcode.len() < LARGE_MODULE { 24 } else { 1 };
        let run_chunk = |chunk: &[Pass]| {
            let mut session = world.session();
            let run = |pass| wanted(pass).then(|| world.run_alone(&mut session, pass, with_loops));
            chunk.iter().map(run).collect::<Vec<_>>()
        };
        world.singles = passes.par_chunks(chunk).flat_map_iter(run_chunk).collect();
        Ok(world)
    }

    pub fn counts(&self, function: &str) -> bool {
        !self.repeats.contains(function)
    }

    /// The instructions of the functions that count.
    pub fn size_of(&self, module: &Module) -> usize {
        module.functions().filter(|it| self.counts(it.name())).map(|it| it.instruction_count()).sum()
    }

    pub fn session(&self) -> Session {
        self.opt.session(Arc::clone(&self.bitcode))
    }

    pub fn single(&self, pass: usize) -> Option<&Single> {
        self.singles[pass].as_ref()?.as_ref().ok()
    }

    fn run_alone(&self, session: &mut Session, pass: &Pass, with_loops: bool) -> Result<Single, Cause> {
        let (start, run) = (State::new(&self.start), [SessionStep::Run(pass.pipeline.clone())]);
        let Some(first_run) = session.changed_functions(&run)? else { return Ok(Single::default()) };
        // The whole module is for the edits of globals.
        let after = parse(session.recorded_text(&run, Analyses::Fresh)?)?;
        let changed = start.overlay_to(&after, &[], None);
        let is_idle = after.fingerprint() == self.start.fingerprint();
        let steps = [&run[..], &[adaptor()]].concat();
        let settling =
            (with_loops && !is_idle).then(|| session.changed_functions(&steps)).transpose()?.flatten();
        // A second run, in another process, can show that a pass depends on more than its input.
        let again = if is_idle { Some(first_run) } else { session.changed_functions(&run)? };
        if fingerprints(&changed) != fingerprints(&start.overlay_of(again, None)?) {
            return Err(Cause::nondeterministic());
        }
        if is_idle {
            return Ok(Single::default());
        }
        let settled = start.then(&changed).overlay_of(settling, None)?;
        let mut edits = diff_recorded(&self.start, &after, &Options::default());
        let (has_edits, scope) = (edits.distance() > 0, scope::of(&edits, &self.start, &after));
        edits.symbols.retain(|edited| self.counts(edited.symbol().name()));
        let is_function = |edited: &&SymbolDiff| changed.contains_key(edited.symbol().name());
        let functions = edits.symbols.iter().filter(is_function);
        let effect = Effect {
            distance: edits.distance() as u64,
            functions: functions
                .map(|edited| (edited.symbol().name().to_owned(), edited.distance() as u64))
                .collect(),
            kinds: kinds_of(&edits.explain()),
            size_change: self.size_of(&after) as i64 - self.size_of(&self.start) as i64,
            idempotent: None,
        };
        Ok(Single { effect, has_edits, changed, settled, scope })
    }
}

/// The module after as many runs of the loop adaptor as change it; `None` if none does.
pub fn settle(opt: &Opt, bitcode: &Arc<[u8]>) -> Result<Option<Arc<[u8]>>, Fault> {
    let mut settled = None;
    for _ in 0..ADAPTOR_ROUNDS {
        let current: &Arc<[u8]> = settled.as_ref().unwrap_or(bitcode);
        let mut session = opt.session(Arc::clone(current));
        let Some(changes) = session.changed_functions(&[adaptor()])? else { break };
        if State::new(&parse(session.text("")?)?).overlay_of(Some(changes), None)?.is_empty() {
            break;
        }
        settled = Some(session.bitcode(Pass::LOOP_ADAPTOR)?.into());
    }
    Ok(settled)
}

pub fn adaptor() -> SessionStep {
    SessionStep::Run(Pass::LOOP_ADAPTOR.to_owned())
}

/// The names in any of the overlays.
pub fn names<'a>(overlays: impl IntoIterator<Item = &'a Overlay>) -> BTreeSet<&'a str> {
    overlays.into_iter().flat_map(|overlay| overlay.keys().map(String::as_str)).collect()
}

fn fingerprints(overlay: &Overlay) -> BTreeMap<&str, u128> {
    overlay
        .iter()
        .map(|(name, version)| (name.as_str(), super::overlay::fingerprint(version.as_deref())))
        .collect()
}
