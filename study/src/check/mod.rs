//! A regression check: gets a baseline map and a candidate, compares them, and may replace the baseline.

mod blame;
mod candidate;
mod paths;
mod review;
mod saved;

use std::collections::BTreeMap;
use std::path::Path;

use passmap_graph::Engine;
use passmap_graph::check::{Check, Settings};
use passmap_interact::compare::Review;
use passmap_map::MapFolder;
use passmap_map::check::Report;
use passmap_map::model::Map;
use passmap_support::Progress;

use self::blame::Traces;
pub use self::candidate::Rerun;
use self::candidate::Run;
pub use self::review::Reviewing;
use self::saved::Saved;
use crate::error::Error;

/// Where the second map comes from.
#[non_exhaustive]
pub enum Candidate<'a> {
    Saved(&'a Path),
    /// From the baseline's experiment, run again.
    Rerun(&'a Rerun),
}

/// The two maps of a check.
pub struct Maps<'a> {
    baseline: Saved,
    candidate: Saved,
    run: Option<Run>,
    settings: &'a Settings,
    only: Vec<String>,
    /// The baseline's folder and the candidate's witnesses, if the candidate is to replace the baseline.
    replacement: Option<(MapFolder, BTreeMap<String, String>)>,
}

impl<'a> Maps<'a> {
    /// `only` names the passes to check; none stands for all. `accept` prepares for [`Self::accept`].
    pub fn get(
        baseline: &Path,
        candidate: Candidate,
        settings: &'a Settings,
        only: &[String],
        accept: bool,
        progress: &dyn Progress,
    ) -> Result<Self, Error> {
        let baseline = Saved::load(baseline)?;
        // Taken now, so that a folder that cannot be replaced is refused before the long work.
        let destination = accept.then(|| MapFolder::claim(&baseline.folder)).transpose()?;
        let only = pass_names(only, &baseline.map);
        let (candidate, run) = match candidate {
            Candidate::Saved(path) => (Saved::load(path)?, None),
            Candidate::Rerun(rerun) => {
                rerun.run(&baseline, settings, &only, progress).map(|(map, run)| (map, Some(run)))?
            }
        };
        // Read now, as the comparison adds witnesses that do not belong to the map.
        let witnesses = accept.then(|| MapFolder::files(&candidate.folder)).transpose()?;
        Ok(Self { baseline, candidate, run, settings, only, replacement: destination.zip(witnesses) })
    }

    /// The map to load into the engine of [`Self::compare`]; `None` if the settings have no expectations.
    pub fn subject_of_expectations(&self) -> Result<Option<Map>, Error> {
        (!self.settings.expect.is_empty()).then(|| Ok(self.check()?.subject())).transpose()
    }

    pub fn compare(&self, engine: Option<&dyn Engine>) -> Result<Report, Error> {
        let Self { baseline, candidate, run, .. } = self;
        let traces = Traces { baseline: &baseline.map, candidate: &candidate.map, run: run.as_ref() };
        let mut report = self.check()?.run(&traces, engine)?;
        report.locate(&baseline.folder.to_string_lossy(), &candidate.folder.to_string_lossy());
        Ok(report)
    }

    /// The change as `compare` reviews it. If there is one that cannot be reviewed, the report gets a note.
    pub fn review(&self, wanted: &Reviewing, report: &mut Report, progress: &dyn Progress) -> Option<Review> {
        review::review(&self.baseline, self.run.as_ref()?, wanted, report, progress)
    }

    /// Makes the candidate the baseline if that was asked for, and then returns its folder.
    pub fn accept(&self) -> Result<Option<&Path>, Error> {
        let Some((destination, witnesses)) = &self.replacement else { return Ok(None) };
        self.candidate.copy_to(destination, witnesses)?;
        self.run.iter().for_each(|run| crate::save::keep_plugins(destination.path(), &run.plan.opt));
        Ok(Some(destination.path()))
    }

    fn check(&self) -> Result<Check<'_>, Error> {
        Ok(Check::new(&self.baseline.map, &self.candidate.map, self.settings, &self.only)?)
    }
}

/// `gvn<no-pre>` means `gvn`, unless the baseline has several of it and so names them in full. `gvn` means all
/// its variants.
fn pass_names(only: &[String], baseline: &Map) -> Vec<String> {
    let name = |text: &String| match text.trim() {
        text if baseline.passes.iter().any(|pass| pass.name == text) => text.to_owned(),
        text => text.split('<').next().unwrap_or(text).to_owned(),
    };
    let mut names = Vec::from_iter(only.iter().map(name));
    let studied = baseline.passes.iter().filter(|pass| pass.pipeline.is_some()).map(|pass| &pass.name);
    let variants = studied
        .filter(|name| name.split_once('<').is_some_and(|(bare, _)| names.iter().any(|it| it == bare)));
    names.extend(Vec::from_iter(variants.cloned()));
    names
}
