//! Counts the instructions that `opt` executes in a pipeline, and in each of its steps, with Callgrind.
//!
//! Valgrind takes ten seconds to translate LLVM, so one process runs all the modules.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::fs;

use passmap_llvm::{EditedPipeline, Opt};
use passmap_support::{Cache, Digest};
use serde::{Deserialize, Serialize};

use crate::counter::valgrind;

const ARGUMENTS: [&str; 8] = [
    "--tool=callgrind",
    "--command-line-only=yes",
    "--vgdb=no",
    "--quiet",
    "--vex-guest-chase=no",
    "--demangle=no",
    // Of two patterns that both begin with `*`, Callgrind heeds only one.
    "--toggle-collect=_ZN7passmap15countedPipeline*",
    "--dump-after=_ZN7passmap12countingDone*",
];

/// Comes just before the place, in the symbol of the probe's `countedStep<N>`.
const STEP: &str = "countedStepILm";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CompileCount {
    /// Without starting `opt`, reading and writing.
    pub total: u64,
    /// By place in the pipeline as it was edited. A step pays for the analyses that it is the first to ask for.
    pub steps: BTreeMap<usize, u64>,
    /// Those for another target than the first are left out.
    pub modules: usize,
}

/// The error is a clause that says why there is no count.
pub fn compile_count(
    opt: &Opt,
    pipeline: &EditedPipeline,
    modules: &[Vec<u8>],
    cache: &Cache,
    after_each: &dyn Fn(),
) -> Result<CompileCount, String> {
    let (valgrind, version) = valgrind()?;
    let key = Digest::of_passmap().and(version).with(pipeline.identity(opt)).and("compile cost");
    cache.get_or(modules.iter().fold(key, Digest::and), || {
        let folder = tempfile::tempdir().map_err(|error| format!("there is no temporary folder: {error}"))?;
        let output = folder.path().to_string_lossy().replace('%', "%%");
        let mut tool = vec![OsString::from(valgrind)];
        tool.extend(ARGUMENTS.map(OsString::from));
        tool.push(format!("--callgrind-out-file={output}/count.%p").into());
        let prepare = |module: &Vec<u8>| opt.session(&module[..]).bitcode("");
        let have_run = (modules.iter().map(prepare).collect::<Result<Vec<_>, _>>())
            .and_then(|modules| opt.run_counted(&tool, pipeline, &modules, after_each))
            .map_err(|fault| format!("`opt` fails under Callgrind: {}", fault.message))?;
        // The first dump of a process that goes on has its number as a further extension.
        let mut files = fs::read_dir(folder.path()).into_iter().flatten().flatten().map(|it| it.path());
        let dump =
            files.find(|it| it.extension().is_some_and(|end| end == "1")).and_then(|it| fs::read(it).ok());
        let count = dump.map(|it| read(&String::from_utf8_lossy(&it))).filter(|it| it.total > 0);
        let modules = have_run.into_iter().filter(|&has_run| has_run).count();
        Ok(CompileCount { modules, ..count.ok_or("Callgrind gave no count")? })
    })
}

/// Under a `fn=`, each line of counts is that function's own or that of a call, so their sum is inclusive. A name is
/// given once, beside the number that then stands for it.
fn read(dump: &str) -> CompileCount {
    let (mut count, mut places, mut place) = (CompileCount::default(), HashMap::new(), None);
    for line in dump.lines() {
        if let Some(function) = line.strip_prefix("fn=").or(line.strip_prefix("cfn=")) {
            let (number, name) = function.split_once(' ').unwrap_or((function, ""));
            let named =
                name.split_once(STEP).and_then(|(_, rest)| rest.split('E').next()?.parse::<usize>().ok());
            places.extend(named.map(|place| (number, place)));
            if line.starts_with("fn=") {
                place = places.get(number).copied();
            }
        } else if let Some(total) = line.strip_prefix("totals:") {
            count.total = total.trim().parse().unwrap_or(0);
        } else if let Some(place) =
            place.filter(|_| line.starts_with(|c: char| c.is_ascii_digit() || "+-*".contains(c)))
        {
            let cost = line.rsplit(' ').next().and_then(|it| it.parse::<u64>().ok());
            *count.steps.entry(place).or_default() += cost.unwrap_or(0);
        }
    }
    count
}
