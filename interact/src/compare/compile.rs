//! What each side's pipeline costs, in executed instructions of `opt`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use passmap_measure::compile_count;
use passmap_programs::Program;
use passmap_support::{Digest, Progress};
use serde::{Deserialize, Serialize};

use super::Sides;
use super::units::Unit;

/// Bytes of bitcode in a sample, which Callgrind takes through -O3 in about half a minute. Where no module is that small,
/// the smallest is taken, up to a limit.
const SAMPLE: usize = 200_000;
const LARGEST_ALONE: usize = 1_000_000;

/// So many modules are looked at for a sample.
const MOST_TRIED: usize = 100;

const REST: &str = "(pass managers and adaptors)";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CompileCost {
    pub baseline: u64,
    pub candidate: u64,
    /// Those that were counted, and all.
    pub modules: usize,
    pub of: usize,
    /// The largest differences first.
    pub passes: Vec<PassCost>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PassCost {
    pub name: String,
    pub baseline: u64,
    pub candidate: u64,
}

/// The error is a clause that says why it was not counted.
pub(super) fn count(
    sides: &Sides,
    programs: &[Program],
    is_whole: bool,
    progress: &dyn Progress,
) -> Result<CompileCost, String> {
    if sides.arms.iter().any(|arm| !arm.opt.is_resident()) {
        return Err("it needs the probe; `passmap doctor` says what that lacks".to_owned());
    }
    if sides.arms[0].pipeline.pre_link().is_some() != sides.arms[1].pipeline.pre_link().is_some() {
        return Err("only one side runs at link time".to_owned());
    }
    let mut units = Vec::from_iter(programs.iter().flat_map(|program| sides.units(program)));
    units.sort_by_cached_key(|unit| Digest::of(unit.program).and(&unit.modules[0].name));
    let inputs = if is_whole { compiled(sides, &units).collect() } else { sample(compiled(sides, &units)) };
    if inputs.is_empty() {
        return Err(
            "no module is small enough for a sample; `--full-compile-cost` counts them all".to_owned()
        );
    }
    progress.stage("counting compile cost", 2 * inputs.len() as u64);
    let count = |side: usize| {
        let (arm, modules) = (&sides.arms[side], Vec::from_iter(inputs.iter().map(|it| it[side].clone())));
        compile_count(&arm.opt, &arm.stepped, &modules, sides.fronts[side].cache(), &|| progress.advance(1))
    };
    let (baseline, candidate) = rayon::join(|| count(0), || count(1));
    let counts = [baseline?, candidate?];
    let mut by_name = BTreeMap::<String, [u64; 2]>::new();
    for (side, count) in counts.iter().enumerate() {
        for (&place, instructions) in &count.steps {
            let name = sides.arms[side].step_at(place).map_or(REST.to_owned(), |(name, _)| name);
            by_name.entry(name).or_default()[side] += instructions;
        }
        by_name.entry(REST.to_owned()).or_default()[side] +=
            count.total.saturating_sub(count.steps.values().sum());
    }
    let cost = |(name, [baseline, candidate]): (String, [u64; 2])| PassCost { name, baseline, candidate };
    let mut passes = Vec::from_iter(by_name.into_iter().map(cost));
    passes.sort_by_key(|pass| Reverse(pass.baseline.abs_diff(pass.candidate)));
    let [baseline, candidate] = counts.each_ref().map(|count| count.total);
    Ok(CompileCost { baseline, candidate, modules: counts[0].modules, of: units.len(), passes })
}

fn compiled<'a>(sides: &'a Sides, units: &'a [Unit]) -> impl Iterator<Item = [Vec<u8>; 2]> + 'a {
    units.iter().filter_map(|unit| Some(sides.compile(unit).ok()?.map(|it| it.bitcode)))
}

fn sample(modules: impl Iterator<Item = [Vec<u8>; 2]>) -> Vec<[Vec<u8>; 2]> {
    let (mut chosen, mut left, mut smallest) = (Vec::new(), SAMPLE, None::<[Vec<u8>; 2]>);
    for module in modules.take(MOST_TRIED) {
        if let Some(rest) = left.checked_sub(module[0].len()) {
            left = rest;
            chosen.push(module);
        } else if module[0].len() <= smallest.as_ref().map_or(LARGEST_ALONE, |it| it[0].len()) {
            smallest = Some(module);
        }
    }
    if chosen.is_empty() { Vec::from_iter(smallest) } else { chosen }
}
