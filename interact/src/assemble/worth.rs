//! Puts what was measured into a map.

use std::collections::BTreeMap;

use passmap_map::model::{Cost, Effect, Failure, FailureKind, Map, Pass};
use passmap_measure::{self as measure, Costs, PassWorth, Problem, ProgramWorth, geometric_mean};

use crate::problem::failure_kind;

/// Counts of two counters, which cannot be compared.
#[derive(Debug, thiserror::Error)]
#[error("some programs were counted with {0} and others with {1}; measure them all with one --counter")]
pub struct MixedCounters(&'static str, &'static str);

/// Adds the results of all programs to a map that has their entries and those of the passes.
pub fn add_worth(map: &mut Map, results: &[ProgramWorth]) -> Result<(), MixedCounters> {
    let Some(counter) = results.first().map(|first| first.counter) else { return Ok(()) };
    if let Some(other) = results.iter().find(|result| result.counter != counter) {
        return Err(MixedCounters(counter.name(), other.counter.name()));
    }
    // Results from a saved shard come with their own method.
    map.provenance.counter.get_or_insert_with(|| measure::CounterChoice::from(counter).method().to_owned());
    let known = std::mem::take(&mut map.effects).into_iter();
    let mut effects: Effects =
        known.map(|effect| ((effect.pass.clone(), effect.program.clone()), effect)).collect();
    let mut results: Vec<&ProgramWorth> = results.iter().collect();
    results.sort_by_key(|result| &result.program);
    for result in results {
        add_program(map, result);
        if let Ok(costs) = &result.costs {
            costs.passes.iter().for_each(|pass| add_effect(&mut effects, &result.program, costs, pass));
            map.failures.extend(failures(&result.program, costs));
        }
    }
    map.effects = effects.into_values().collect();
    for pass in &mut map.passes {
        let first = map.effects.partition_point(|effect| effect.pass < pass.id);
        let own = || map.effects[first..].iter().take_while(|effect| effect.pass == pass.id);
        pass.speedup = geometric_mean(own().filter_map(|effect| effect.speedup));
        pass.ablation = geometric_mean(own().filter_map(|effect| effect.ablation));
    }
    Ok(())
}

/// By the pass's id and the program's name.
type Effects = BTreeMap<(String, String), Effect>;

fn add_program(map: &mut Map, result: &ProgramWorth) {
    let Some(program) = map.programs.iter_mut().find(|program| program.name == result.program) else {
        return;
    };
    match &result.costs {
        Ok(costs) => {
            program.base = costs.base.as_ref().ok().map(record);
            program.o3 = costs.o3.as_ref().ok().map(record);
            if let (Err(problem), Err(_)) = (&costs.base, &costs.o3) {
                program.not_measured = Some(format!("after the base pipeline, {problem}"));
            }
        }
        Err(not_measured) => {
            program.not_measured = Some(not_measured.reason.clone());
            map.failures.extend(not_measured.commands.clone().map(|commands| Failure {
                kind: FailureKind::BadInput,
                program: result.program.clone(),
                pass: None,
                after: None,
                message: not_measured.reason.clone(),
                commands,
            }));
        }
    }
}

fn add_effect(effects: &mut Effects, program: &str, costs: &Costs, worth: &PassWorth) {
    let alone = worth.alone.as_ref().and_then(|result| result.as_ref().ok()).zip(costs.before(&worth.pass));
    let ablated = worth.ablated.as_ref().and_then(|result| result.as_ref().ok()).zip(costs.o3.as_ref().ok());
    if alone.is_none() && ablated.is_none() {
        return;
    }
    let (pass, program) = (id(worth), program.to_owned());
    let effect = effects.entry((pass.clone(), program.clone())).or_insert(Effect {
        pass,
        program,
        ..Effect::default()
    });
    if let Some((with, without)) = alone {
        effect.speedup = Some(with.speedup_over(without));
        effect.spread = with.spread_over(without);
        effect.payback = with.payback_over(without);
        effect.alone = Some(record(with));
    }
    if let Some((without, with)) = ablated {
        effect.ablation = Some(with.speedup_over(without));
        effect.ablated = Some(record(without));
    }
}

/// A pass is not blamed for what goes wrong in its absence.
fn failures(program: &str, costs: &Costs) -> Vec<Failure> {
    let mut builds = vec![
        (Some(&costs.base), None, "after the base pipeline, ".to_owned()),
        (costs.loop_adaptor.as_ref(), None, "after a loop adaptor, ".to_owned()),
        (Some(&costs.o3), None, "at -O3, ".to_owned()),
    ];
    for worth in &costs.passes {
        builds.push((worth.alone.as_ref(), Some(id(worth)), String::new()));
        builds.push((worth.ablated.as_ref(), None, format!("at -O3 without {}, ", worth.pass.name)));
    }
    let failure = |(result, pass, context): (Option<&Result<_, Problem>>, _, String)| {
        let problem = result?.as_ref().err()?;
        let (message, commands) = (context + &problem.message, problem.commands.clone());
        Some(Failure {
            kind: failure_kind(problem.kind),
            program: program.to_owned(),
            pass,
            after: None,
            message,
            commands,
        })
    };
    builds.into_iter().filter_map(failure).collect()
}

fn id(worth: &PassWorth) -> String {
    Pass::id_for(worth.pass.level.name(), false, &worth.pass.name)
}

fn record(cost: &measure::Cost) -> Cost {
    Cost {
        instructions: cost.count.instructions,
        spread: cost.count.spread,
        cycles: cost.count.cycles,
        ir_size: cost.ir_size,
        text_size: cost.text_size,
        compile_seconds: Some(cost.compile_seconds),
        peak_memory: Some(cost.peak_memory),
        wall_seconds: cost.wall.map(|wall| wall.seconds),
        wall_interval: cost.wall.map(|wall| wall.interval),
    }
}
