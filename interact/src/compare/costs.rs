//! Builds and counts one program on both sides.

use passmap_llvm::EditedPipeline;
use passmap_measure::{Meter, NotMeasured};
use passmap_programs::Program;

use super::findings::Found;
use super::{Failure, SideName};

pub(super) fn measure(
    runs: &[EditedPipeline; 2],
    meters: [&Meter; 2],
    program: &Program,
    found: &mut Found,
    timed: bool,
) {
    if let Some(failure) = found.failures.iter().find(|failure| failure.kind.is_some()) {
        found.program.not_measured.get_or_insert_with(|| failure.message.clone());
        return;
    }
    let (mut costs, mut calls) = ([None, None], [None, None]);
    for (index, name) in SideName::BOTH.into_iter().enumerate() {
        let bench = match meters[index].bench(program) {
            Ok(bench) => bench,
            Err(fault) => return give_up(found, name, fault),
        };
        match if timed {
            bench.measure_and_time_edited(&runs[index])
        } else {
            bench.measure_edited(&runs[index])
        } {
            Ok(cost) => (costs[index], calls[index]) = (Some(cost), bench.library_calls().cloned()),
            Err(problem) => {
                if let Some(fault) = bench.fault_of_program() {
                    return give_up(found, name, fault.clone());
                }
                found.program.not_measured = Some(format!("with the {}, {problem}", name.word()));
                found.failures.push(Failure::of_build(&program.name, name, problem));
            }
        }
    }
    let least = costs.iter().flatten().map(|cost| cost.count.instructions).min().unwrap_or(0);
    if let [Some(before), Some(after)] = &calls {
        found.library_work = before.notable_change(after, least);
    }
    let [baseline, candidate] = costs;
    found.program.set_costs(baseline, candidate);
}

fn give_up(found: &mut Found, side: SideName, NotMeasured { reason, commands }: NotMeasured) {
    found
        .failures
        .extend(commands.map(|it| Failure::of_input(&found.program.name, side, reason.clone(), it)));
    found.program.not_measured = Some(reason);
}
