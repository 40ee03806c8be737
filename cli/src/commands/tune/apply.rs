//! `passmap tune --apply`.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::ensure;
use passmap_graph::findings::count;
use passmap_llvm::{Cache, Progress, files};
use passmap_measure::{Module, Program};
use passmap_tune::Recipe;
use rayon::prelude::*;
use serde::Serialize;

use super::Args;
use crate::output::{self, Format};
use crate::progress;

const DEFAULT_FOLDER: &str = "passmap-tuned";

#[derive(Serialize)]
struct Written<'a> {
    program: &'a str,
    file: String,
    ir_size: u64,
}

pub fn run(args: &Args, recipe: &Path, cache: &Cache) -> anyhow::Result<()> {
    let recipe = Recipe::load(recipe)?;
    let opt = args.toolchain.opt_preferring(recipe.llvm_major())?;
    let progress = progress::Meter::new();
    recipe.compare_toolchain(&opt, &progress);
    let programs = args.inputs.programs(&progress)?;
    let folder = args.into.as_deref().unwrap_or(Path::new(DEFAULT_FOLDER));
    let modules =
        || programs.iter().flat_map(|program| program.modules.iter().map(move |module| (program, module)));
    let paths: Vec<PathBuf> = modules().map(|(program, module)| place(folder, program, module)).collect();
    let inputs: Vec<PathBuf> =
        modules().filter_map(|(_, module)| fs::canonicalize(module.path()).ok()).collect();
    for (index, path) in paths.iter().enumerate() {
        let is_input = fs::canonicalize(path).is_ok_and(|path| inputs.contains(&path));
        ensure!(!is_input, "{} is an input; name another folder with --into", path.display());
        ensure!(!paths[..index].contains(path), "two modules would be written to {}", path.display());
    }

    let front = args.inputs.front_end(&opt, recipe.objective.goal(), cache);
    front.compile_all(&programs, &progress)?;
    progress.stage("applying", programs.len() as u64);
    let apply = |program| recipe.apply(&front, program, &progress).inspect(|_| progress.advance(1));
    // Collecting all first makes the error that of the first program, whatever -j is.
    let results: Vec<_> = programs.par_iter().map(apply).collect();
    let replayed = results.into_iter().collect::<Result<Vec<_>, _>>()?;
    progress.finish();

    let mut written = Vec::new();
    for (((program, _), path), module) in modules().zip(&paths).zip(replayed.iter().flatten()) {
        files::write_atomic(path, &module.text)?;
        written.push(Written {
            program: &program.name,
            file: path.display().to_string(),
            ir_size: module.ir_size,
        });
    }
    let line = |module: &Written| format!("{}: {}\n", module.file, count(module.ir_size, "IR instruction"));
    match args.format {
        Format::Json => output::print_json(&serde_json::json!({ "modules": written })),
        Format::Text => output::print(&written.iter().map(line).collect::<String>()),
    }
}

/// `PROGRAM.ll`, or `PROGRAM/MODULE.ll` where there are several; never outside the folder.
fn place(folder: &Path, program: &Program, module: &Module) -> PathBuf {
    let name = match program.modules.len() {
        1 => format!("{}.ll", program.name),
        _ => format!("{}/{}.ll", program.name, module.name.strip_suffix(".ll").unwrap_or(&module.name)),
    };
    let parts = Path::new(&name).components().filter(|part| matches!(part, Component::Normal(_)));
    folder.join(parts.collect::<PathBuf>())
}
