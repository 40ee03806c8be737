//! Puts the study of steps into a map that has its pipelines and passes.

use passmap_map::model::{Map, Pass};
use passmap_map::steps::Function;
use passmap_support::Digest;
use passmap_support::words::{count, grouped};

use super::traces::set_total;
use crate::steps::Study;
use crate::trace::Total;

/// More would make each query slow, as every function has a node and several edges.
const MOST_FUNCTIONS: usize = 5_000;

pub fn add(map: &mut Map, study: &Study) {
    map.steps = study.results.clone();
    // No step of a pipeline that ran on nothing may pass for needless.
    map.steps.pipelines.retain(|pipeline| pipeline.modules > 0);
    map.steps.functions.sort_by(|a, b| key(a).cmp(&key(b)));
    thin_out(map);
    for studied in &map.steps.pipelines {
        let listed = map.pipelines.iter_mut().filter(|pipeline| pipeline.name == studied.name);
        for (step, worth) in listed.flat_map(|pipeline| &mut pipeline.steps).zip(&studied.steps) {
            let total = Total { functions: worth.functions_changed, distance: worth.distance };
            set_total(step, worth.is_active.then_some(total));
        }
    }
    map.witnesses.extend(study.witnesses.values().map(|(_, witness)| witness.clone()));
    let mut failures = study.failures.clone();
    failures.sort_by(|a, b| (&a.program, &a.message).cmp(&(&b.program, &b.message)));
    map.failures.extend(failures);
    map.notes.extend(study.notes.iter().cloned());
    add_notes(map);
}

/// Credits each step to the node that was studied with its very parameters, if there is one.
pub fn credit_variants(map: &mut Map, studied: &[passmap_llvm::Pass]) {
    for step in map.pipelines.iter_mut().flat_map(|pipeline| &mut pipeline.steps) {
        let id = |pass: &passmap_llvm::Pass, name| Pass::id_for(pass.level.name(), false, name);
        if let Some(pass) =
            studied.iter().find(|it| it.text == step.text && id(it, it.bare_name()) == step.pass)
        {
            step.pass = id(pass, &pass.name);
        }
    }
}

fn key(function: &Function) -> [&str; 3] {
    [&function.program, &function.module, &function.name]
}

/// Keeps a fifth of the room for those that executed most, and draws the rest by lot, so that they are typical.
fn thin_out(map: &mut Map) {
    let (functions, total) = (&mut map.steps.functions, map.steps.features.len());
    let all = functions.len();
    if all <= MOST_FUNCTIONS {
        return;
    }
    let executed = |function: &Function| function.optimized.and_then(|it| it.instructions).unwrap_or(0);
    functions.sort_by_key(|function| std::cmp::Reverse(executed(function)));
    let hottest = functions.partition_point(|function| executed(function) > 0).min(MOST_FUNCTIONS / 5);
    functions[hottest..]
        .sort_by_cached_key(|it| key(it).iter().fold(Digest::default(), Digest::and).to_string());
    functions.truncate(MOST_FUNCTIONS);
    functions.sort_by(|a, b| key(a).cmp(&key(b)));
    map.notes.push(format!(
        "Of the {} in {}, {} have a `:Function` node: the {} that executed most, and others drawn by lot. The counts of \
         steps, edges and programs are of all.",
        count(all as u64, "function"),
        count(total as u64, "program"),
        grouped(MOST_FUNCTIONS as u64),
        grouped(hottest as u64),
    ));
}

fn add_notes(map: &mut Map) {
    for pipeline in &map.steps.pipelines {
        let name = &pipeline.name;
        if pipeline.steps.iter().any(|step| step.is_active && step.followed.is_none()) {
            map.notes.push(format!(
                "The probe did not follow `{name}`, so its steps have `needed`, but no `helps`, `harms`, times or edges."
            ));
        }
        let lacking = pipeline.edges.iter().filter(|edge| edge.witness.is_none()).count() as u64;
        if lacking > 0 {
            map.notes.push(format!(
                "No witness was found for {} of the {} between the steps of `{name}`: its printed text did not show them.",
                grouped(lacking),
                count(pipeline.edges.len() as u64, "edge"),
            ));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_map_keeps_the_hottest_functions_and_a_fair_sample() {
        let mut study = Study::default();
        for number in 0..4 * MOST_FUNCTIONS {
            let mut function = Function::default();
            (function.program, function.name) = ((number % 2).to_string(), number.to_string());
            function.optimized.get_or_insert_default().instructions = Some(u64::from(number == 777));
            study.results.functions.push(function);
        }
        let mut map = Map::default();
        add(&mut map, &study);
        let kept = &map.steps.functions;
        assert!(kept.len() == MOST_FUNCTIONS && kept.iter().any(|function| function.name == "777"));
        assert!(
            kept.iter().filter(|function| function.program == "0").count().abs_diff(MOST_FUNCTIONS / 2) < 200
        );
        assert!(map.notes[0].starts_with("Of the 20,000 functions"), "{}", map.notes[0]);
    }
}
