//! The study of one module: from which start each pair runs, and what is cached.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use passmap_llvm::{Fault, Pass};
use passmap_support::Digest;
use serde::{Deserialize, Serialize};

use super::experiment::Experiment;
use super::failure::Cause;
use super::matrix;
use super::tally::{Edge, Effect, Tally};
use super::world::{World, settle};

#[derive(Default, Serialize, Deserialize)]
pub struct Findings {
    pub functions: u64,
    pub size: u64,
    /// For each pass; `None` where it failed.
    pub effects: Vec<Option<Effect>>,
    pub tallies: Vec<(Edge, Tally)>,
    /// The pass at fault, the one before it, and what happened.
    pub failures: Vec<(usize, Option<usize>, Cause)>,
}

/// The functions of `repeats` do not count. `advance` is told, as a fraction of the module, about each piece of work that is done.
pub fn study(
    experiment: &Experiment,
    base: &Arc<[u8]>,
    repeats: &BTreeSet<String>,
    advance: &(dyn Fn(f64) + Sync),
) -> Result<Findings, Fault> {
    let Experiment { opt, passes, cache, .. } = *experiment;
    let add_pass = |key: Digest, pass: &Pass| {
        key.with(opt.identity_for(&pass.pipeline)).and([u8::from(experiment.is_in_focus(pass))])
    };
    let key = passes.iter().fold(Digest::of_passmap().and("module").and(base), add_pass);
    let key = repeats.iter().fold(key, Digest::and);
    if let Some(findings) = cache.get(key) {
        return Ok(findings);
    }
    let is_loop = |pass: &Pass| pass.adaptor().is_some();
    let with_loops = passes.iter().any(is_loop);
    let mut findings = Findings { effects: vec![None; passes.len()], ..Findings::default() };
    let mut add = |world: World, share: f64, belongs: &dyn Fn(&Pass, &Pass) -> bool| {
        findings.add(experiment, &world, belongs, &|rows| advance(share / rows as f64));
    };
    match if with_loops { settle(opt, base)? } else { None } {
        None => {
            add(World::new(opt, passes, Arc::clone(base), repeats, |_| true, with_loops)?, 1.0, &|_, _| true)
        }
        Some(settled) => {
            // The base comes last, so that the module's size is that of the base.
            add(World::new(opt, passes, settled, repeats, |_| true, true)?, 0.3, &|a, b| {
                is_loop(a) || is_loop(b)
            });
            let world = World::new(opt, passes, Arc::clone(base), repeats, |pass| !is_loop(pass), false)?;
            add(world, 0.7, &|a, b| !is_loop(a) && !is_loop(b));
        }
    }
    if !findings.failures.iter().any(|(_, _, cause)| cause.is_interruption) {
        cache.put(key, &findings);
    }
    Ok(findings)
}

impl Findings {
    /// Adds the pairs that `belong` to this world. A pass alone goes with the pair of it and itself.
    fn add(
        &mut self,
        experiment: &Experiment,
        world: &World,
        belongs: &dyn Fn(&Pass, &Pass) -> bool,
        row_done: &(dyn Fn(usize) + Sync),
    ) {
        self.functions = world.start.functions().filter(|it| world.counts(it.name())).count() as u64;
        self.size = world.size_of(&world.start) as u64;
        for (index, (pass, single)) in world.passes.iter().zip(&world.singles).enumerate() {
            match single.as_ref().filter(|_| belongs(pass, pass)) {
                Some(Ok(single)) => self.effects[index] = Some(single.effect.clone()),
                Some(Err(cause)) => self.failures.push((index, None, cause.clone())),
                None => {}
            }
        }
        let wanted =
            |a: &Pass, b: &Pass| belongs(a, b) && (experiment.is_in_focus(a) || experiment.is_in_focus(b));
        let results: BTreeMap<_, _> = matrix::run(world, experiment.cache, wanted, row_done);
        for ((a, b), result) in results {
            let ends = |reversed: bool| if reversed { (b, a) } else { (a, b) };
            if let (true, Some(effect)) = (a == b, &mut self.effects[a]) {
                effect.idempotent = result.idempotent;
            }
            for ((relation, reversed), tally) in result.tallies {
                let (from, to) = ends(reversed);
                self.tallies.push((Edge { from, to, relation }, tally));
            }
            for (reversed, fault) in result.faults {
                let (first, second) = ends(reversed);
                self.failures.push((second, Some(first), fault.into()));
            }
        }
    }
}
