//! Reviews the change that a check found, as `compare` would, where the baseline's `opt` and plugins can still be had.

use std::path::{Path, PathBuf};

use passmap_interact::compare::{Reducing, Review};
use passmap_llvm::{Opt, OptSettings, Toolchain};
use passmap_map::Location;
use passmap_map::check::{Category, Report};
use passmap_map::model::FileRecord;
use passmap_support::{Progress, Silent};

use super::candidate::Run;
use super::paths::Finder;
use super::saved::Saved;
use crate::compare::{CompareRequest, CompileCounting};
use crate::save;

#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Reviewing {
    /// Where a copy of the baseline's LLVM is, if that has been rebuilt since.
    pub baseline_llvm: Option<String>,
    pub compile_cost: CompileCounting,
    /// The folder for reduced tests, if any are wanted.
    pub tests: Option<PathBuf>,
}

/// Notes in the report why there is none, unless both sides are the same.
pub(super) fn review(
    baseline: &Saved,
    run: &Run,
    wanted: &Reviewing,
    report: &mut Report,
    progress: &dyn Progress,
) -> Option<Review> {
    if report.baseline == report.candidate {
        return None;
    }
    let review = compare(baseline, run, wanted, report, progress);
    let note = |why: &String| {
        report.notes.push(format!("There are no groups of changes and no compile cost, as {why}."))
    };
    review.inspect_err(note).ok()
}

/// The error is a clause that says why not.
fn compare(
    baseline: &Saved,
    run: &Run,
    wanted: &Reviewing,
    report: &Report,
    progress: &dyn Progress,
) -> Result<Review, String> {
    let opt = baseline_opt(baseline, run, wanted)?;
    let mut request =
        CompareRequest { inputs: run.plan.experiment.inputs.clone(), ..CompareRequest::default() };
    let pipeline = passes_to_review(&opt, run, report);
    request.base = pipeline.is_some().then(|| run.plan.experiment.base.clone());
    request.pipelines = [(); 2].map(|()| pipeline.clone().unwrap_or("O3".to_owned()));
    (request.compile_cost, request.is_brief) = (wanted.compile_cost, true);
    request.cache = Some(baseline.folder.join("cache"));
    request.reducing = wanted.tests.as_ref().map(|_| Reducing::default());
    // The check has counted the programs, so they run again only to be bisected.
    if report.regressions.iter().any(|it| it.category == Category::Miscompile) {
        request.measuring = run.plan.experiment.measuring.clone();
    }
    let plan = request.plan_with([opt, run.plan.opt.clone()], progress);
    plan.and_then(|plan| plan.run(wanted.tests.as_deref().unwrap_or(Path::new(".")), progress))
        .map_err(|error| format!("the comparison fails: {error}"))
}

/// One that breaks a program, or else those of `--only`. Otherwise `None` for all of -O3, unless a pass that it does not run
/// is at stake.
fn passes_to_review(baseline: &Opt, run: &Run, report: &Report) -> Option<String> {
    let findings = || [&report.regressions, &report.improvements, &report.changes].into_iter().flatten();
    let has_new_edits =
        |name: &str| findings().any(|it| it.category == Category::Edits && it.pass.as_deref() == Some(name));
    let is_broken = |name: &str| {
        let mut failures = report.regressions.iter().filter(|it| it.category <= Category::Failure);
        failures.any(|it| it.pass.as_deref() == Some(name))
    };
    let (focus, opt) = (&run.plan.experiment.focus, &run.plan.opt);
    let passes = run.plan.passes.iter().filter(|pass| baseline.nest(&pass.pipeline).is_ok());
    if let Some(broken) = passes.clone().find(|pass| is_broken(&pass.name)) {
        return Some(broken.pipeline.clone());
    }
    let chosen = Vec::from_iter(passes.filter(|pass| match focus.is_empty() {
        true => has_new_edits(&pass.name) || opt.needs_plugins(&pass.pipeline),
        false => focus.contains(&pass.name),
    }));
    let of_o3 = opt.passes(None).unwrap_or_default();
    let is_outside =
        chosen.iter().any(|pass| of_o3.iter().all(|other| other.bare_name() != pass.bare_name()));
    let pipelines = Vec::from_iter(chosen.iter().map(|pass| pass.pipeline.as_str()));
    (is_outside || !focus.is_empty() && !chosen.is_empty()).then(|| pipelines.join(","))
}

fn baseline_opt(baseline: &Saved, run: &Run, wanted: &Reviewing) -> Result<Opt, String> {
    let (saved, finder) =
        (&baseline.map.provenance, Finder { location: Location::of(&baseline.folder), progress: &Silent });
    let record = saved.toolchain.as_ref().ok_or("the baseline names no toolchain")?;
    let llvm = wanted.baseline_llvm.clone().unwrap_or_else(|| finder.same_llvm(record));
    let plugin = |record: &FileRecord| -> Result<PathBuf, String> {
        let is_it = |path: &PathBuf| {
            passmap_support::Digest::of_file(path).is_ok_and(|it| it.to_string() == record.digest)
        };
        let places = finder.given_or_saved(&[], [&record.path]).into_iter();
        let mut places =
            places.chain([save::plugin_path(&baseline.folder, &record.digest, record.path.as_ref())]);
        places.find(is_it).ok_or_else(|| format!("the baseline's `cache` has no copy of {}", record.path))
    };
    let settings = OptSettings {
        plugins: saved.plugins.iter().map(plugin).collect::<Result<_, _>>()?,
        flags: saved.opt_flags.clone(),
        ..run.plan.opt.settings().clone()
    };
    let rebuilt =
        "the baseline's `opt` has been rebuilt or is gone; give a copy of that build with --baseline-llvm";
    let toolchain = Toolchain::find(Some(&llvm), None).map_err(|_| rebuilt)?;
    let opt =
        Opt::new(toolchain, settings).map_err(|error| format!("the baseline's `opt` fails: {error}"))?;
    if opt.build().to_string() == record.build { Ok(opt) } else { Err(rebuilt.to_owned()) }
}
