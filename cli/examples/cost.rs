//! Prints what the cost of `main` predicts beside what was measured, for `scripts/check-steps`.
//!
//! usage: cost LLVM MAP [INPUT...]
//!
//! The map is of those inputs, which have one module each, and is measured. Each line has a program, a step of -O3 that it needs, the
//! cost of `main` without the step over that with it, and the ablation. A line without a step has the cost of `main`
//! and the executed instructions.

use std::error::Error;
use std::path::Path;

use passmap_llvm::{Opt, OptSettings, PipelineEdit, Toolchain};
use passmap_map::MapFolder;
use passmap_programs::{FrontEnd, Goal, find_programs};
use passmap_support::{Cache, Silent};
use rayon::prelude::*;

fn main() -> Result<(), Box<dyn Error + Send + Sync>> {
    let [llvm, folder, inputs @ ..] = &Vec::from_iter(std::env::args().skip(1))[..] else {
        return Err("usage: cost LLVM MAP [INPUT...]".into());
    };
    let opt = Opt::new(Toolchain::find(Some(llvm), None)?, OptSettings::default())?;
    let (map, o3) = (MapFolder::load(Path::new(folder))?, opt.steps(&opt.nest("O3")?)?);
    let studied = map.steps.pipeline("O3").ok_or("the map has not studied the steps of O3")?;
    let front = FrontEnd::new(&opt, Goal::Speed, false, &Cache::at(Path::new(folder).join("cache")));
    find_programs(&Vec::from_iter(inputs.iter().map(Into::into)), &Silent)?.par_iter().try_for_each(
        |program| {
            let mut session =
                opt.session(&front.compile(&program.modules[0]).map_err(|bad| bad.message)?.bitcode[..]);
            let mut cost = |edits: &[PipelineEdit]| -> Result<f64, Box<dyn Error + Send + Sync>> {
                let weights = session.follow(&o3.edited(edits)?, |run| {
                    run.finish(&Default::default())?;
                    run.weigh(&["main"])
                });
                Ok(weights?
                    .and_then(|it| it.get("main").copied())
                    .ok_or("the probe did not weigh `main`")?
                    .cost)
            };
            let (real, name) = (cost(&[])?, &program.name);
            if let Some(measured) =
                map.programs.iter().find(|it| it.name == *name).and_then(|it| it.o3.as_ref())
            {
                println!("{name} - {real} {}", measured.instructions);
            }
            for (step, worth) in studied.positions() {
                if let Some(ablation) = worth.programs.get(name).and_then(|effect| effect.ablation) {
                    println!("{name} {step} {} {ablation}", cost(&[PipelineEdit::Skip(step)])? / real);
                }
            }
            Ok(())
        },
    )
}
