//! Compares the block counter with Cachegrind, and both with a native run, after -O3. It runs one program at a time.
//!
//! usage: cargo run --release --example counters -- LLVM_VERSION MOST_PROGRAMS [INPUT...]

use std::error::Error;
use std::path::PathBuf;

use passmap_llvm::{EditedPipeline, Opt, OptSettings, Toolchain};
use passmap_measure::{CounterChoice, Meter, geometric_mean};
use passmap_programs::{FrontEnd, Goal, Program, find_programs};
use passmap_support::{Cache, Silent};

/// Below this, a run's time is mostly that of starting it.
const LEAST_SECONDS: f64 = 0.02;

struct Row {
    /// Blocks over Cachegrind, less 1: in the program's own functions, and in all.
    errors: [f64; 2],
    /// The CPU time under blocks and under Cachegrind, over that of a native run.
    slowdowns: Option<[f64; 2]>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [version, most, inputs @ ..] = &arguments[..] else {
        return Err("usage: counters LLVM_VERSION MOST_PROGRAMS [INPUT...]".into());
    };
    let opt = Opt::new(Toolchain::find(Some(version), None)?, OptSettings::default())?;
    let folder = tempfile::tempdir()?;
    let front = FrontEnd::new(&opt, Goal::Speed, false, &Cache::at(folder.path()));
    let meter = |counter| Meter::with_counter(&front, Some(counter), false);
    let meters = [meter(CounterChoice::Blocks)?, meter(CounterChoice::Cachegrind)?];
    let programs = find_programs(&Vec::from_iter(inputs.iter().map(PathBuf::from)), &Silent)?;
    println!("own code\tall code\tblocks\tcachegrind\tprogram");
    let mut rows = Vec::new();
    for program in Program::shuffled(&programs).into_iter().take(most.parse()?) {
        match row(&meters, program) {
            Ok(row) => {
                let [own, all] = row.errors.map(|error| 100.0 * error);
                let times = row.slowdowns.map_or("\t".to_owned(), |[a, b]| format!("{a:.2}\t{b:.1}"));
                println!("{own:+.4}%\t{all:+.2}%\t{times}\t{}", program.name);
                rows.push(row);
            }
            Err(error) => println!("{}: {error}", program.name),
        }
    }
    for (index, part) in ["own", "all"].into_iter().enumerate() {
        let errors = || rows.iter().map(|row| row.errors[index].abs());
        let (near, worst) = (errors().filter(|&error| error <= 0.01).count(), errors().fold(0.0, f64::max));
        println!("{part} code: {near} of {} within 1%; the worst is {:.4}% off", rows.len(), 100.0 * worst);
    }
    for (index, counter) in ["blocks", "cachegrind"].into_iter().enumerate() {
        let times = || rows.iter().filter_map(|row| Some(row.slowdowns?[index]));
        let (mean, worst) = (geometric_mean(times()).unwrap_or(f64::NAN), times().fold(0.0, f64::max));
        println!(
            "{counter}: {mean:.2} times native on {} programs, and at worst {worst:.2}",
            times().count()
        );
    }
    Ok(())
}

fn row(meters: &[Meter; 2], program: &Program) -> Result<Row, Box<dyn Error>> {
    let (o3, before) = (EditedPipeline::as_written("default<O3>"), meters[1].spent().counting);
    let (blocks, whole) = (meters[0].bench(program)?, meters[1].bench(program)?);
    let (ours, theirs) = (blocks.measure_edited(&o3)?, whole.measure_edited(&o3)?);
    let seconds = [ours.run_seconds, (meters[1].spent().counting - before).as_secs_f64()];
    let (own, all) = blocks.profile(&o3).zip(whole.profile(&o3)).ok_or("it has no profile")?;
    let totals = [own.keys().filter_map(|name| all.get(name)).sum(), theirs.count.instructions];
    Ok(Row {
        errors: totals.map(|total: u64| ours.count.instructions as f64 / total as f64 - 1.0),
        slowdowns: (theirs.run_seconds >= LEAST_SECONDS).then(|| seconds.map(|it| it / theirs.run_seconds)),
    })
}
