//! Runs `why`, `place` and `advise` on the user's programs, and saves what they leave.

use std::path::{Path, PathBuf};
use std::time::Duration;

use passmap_interact::repair::{Corpus, Lab, Reduction, Why};
use passmap_interact::steps::Subject;
use passmap_llvm::{Opt, Pipeline};
use passmap_map::MapFolder;
use passmap_map::model::Map;
use passmap_map::repairs::{Diagnosis, Ranking, Repairs};
use passmap_programs::{FrontEnd, Goal, Program};
use passmap_support::{Cache, Digest, Progress, files};

use crate::error::{Error, refuse};
use crate::inputs::{Inputs, Measuring, scratch_cache};
use crate::save;
use crate::toolchain::ToolchainChoice;

/// For `place` and `advise`. `why` may take as long again to run programs.
const USUAL_BUDGET: Duration = Duration::from_secs(300);

/// Each takes `llvm-reduce` up to a few minutes.
const MOST_REDUCTIONS: usize = 10;

#[derive(Clone, Default)]
#[non_exhaustive]
pub struct RepairRequest {
    pub pipeline: String,
    /// Passes to try adding, besides those of the pipeline and of -O3.
    pub add_passes: Option<String>,
    pub toolchain: ToolchainChoice,
    pub inputs: Inputs,
    pub measuring: Measuring,
    pub budget: Option<Duration>,
    /// A map whose edges order the search, and whose report gets the result.
    pub map: Option<PathBuf>,
    pub cache: Option<PathBuf>,
}

struct Prepared {
    lab: Lab,
    front: FrontEnd,
    programs: Vec<Program>,
    map: Option<(Map, MapFolder, Repairs)>,
    _scratch: tempfile::TempDir,
}

impl RepairRequest {
    /// Without `functions`, it is about all. With a `folder`, each best edit is reduced to a test and a report there.
    pub fn why(
        &self,
        functions: &[String],
        folder: Option<&Path>,
        progress: &dyn Progress,
    ) -> Result<Diagnosis, Error> {
        let opt = self.opt()?;
        if folder.is_some() {
            opt.toolchain().tool("llvm-reduce")?;
        }
        let prepared = self.prepare(&opt, progress)?;
        let Prepared { lab, front, programs, .. } = &prepared;
        let mut found = Why::new(lab, functions, self.budget, progress).run(front, programs)?;
        if let Some(meter) =
            found.can_run().then(|| self.measuring.meter(front, progress)).transpose()?.flatten()
        {
            found.check_outputs(lab, &meter, programs, self.budget.unwrap_or(USUAL_BUDGET), progress);
            meter.warn_of_silent_programs(progress);
        }
        if let Some(folder) = folder {
            found.reduce(lab, MOST_REDUCTIONS, progress, |reduction| write_reduction(folder, reduction))?;
        }
        let diagnosis = found.into_diagnosis();
        prepared.add_to_map(progress, |repairs| repairs.why = Some(diagnosis.clone()))?;
        Ok(diagnosis)
    }

    pub fn place(&self, pass: &str, progress: &dyn Progress) -> Result<Ranking, Error> {
        let opt = self.opt()?;
        let passes = opt.passes(Some(pass))?;
        if passes.len() != Pipeline::parse(pass)?.leaves().len() {
            refuse!(
                "`{pass}` repeats a pass or is a whole pipeline; `place` takes one pass, or a few different ones such as `argpromotion,sroa`"
            );
        }
        let add = |repairs: &mut Repairs, ranking: Ranking| {
            repairs.place.retain(|earlier| earlier.pass != ranking.pass);
            repairs.place.push(ranking);
        };
        self.rank(&opt.naming(&passes), progress, |corpus, budget| corpus.place(&passes, budget), add)
    }

    pub fn advise(&self, progress: &dyn Progress) -> Result<Ranking, Error> {
        self.rank(
            &self.opt()?,
            progress,
            |corpus, budget| corpus.advise(budget),
            |all, own| all.advise = Some(own),
        )
    }

    fn rank(
        &self,
        opt: &Opt,
        progress: &dyn Progress,
        run: impl FnOnce(&Corpus, Duration) -> Result<Ranking, passmap_interact::repair::Error>,
        add: impl FnOnce(&mut Repairs, Ranking),
    ) -> Result<Ranking, Error> {
        let prepared = self.prepare(opt, progress)?;
        let meter = self.measuring.meter(&prepared.front, progress)?;
        let corpus =
            Corpus::new(&prepared.lab, &prepared.front, &prepared.programs, meter.as_ref(), progress);
        let ranking = run(&corpus, self.budget.unwrap_or(USUAL_BUDGET))?;
        meter.iter().for_each(|meter| meter.warn_of_silent_programs(progress));
        prepared.add_to_map(progress, |repairs| add(repairs, ranking.clone()))?;
        Ok(ranking)
    }

    fn opt(&self) -> Result<Opt, Error> {
        let opt = self.toolchain.for_inputs(&self.inputs)?.opt()?;
        if let Err(reason) = opt.probe() {
            refuse!("only the probe can tell the cost of a function, and {reason}");
        }
        Ok(opt)
    }

    fn prepare(&self, opt: &Opt, progress: &dyn Progress) -> Result<Prepared, Error> {
        let subject = Subject::new(opt, &self.pipeline)?;
        let programs = subject.inputs(&self.inputs.programs(progress)?).into_owned();
        let mut lab = Lab::new(opt, subject, self.add_passes.as_deref())?;
        let open = |path: &PathBuf| -> Result<_, Error> {
            let (map, folder) = (MapFolder::load(path)?, MapFolder::folder_of(path));
            Ok((map, MapFolder::claim(folder)?, MapFolder::load_repairs(folder)?))
        };
        let map = self.map.as_ref().map(open).transpose()?;
        map.iter().for_each(|(map, ..)| lab.learn_from(map));
        let (scratch, _scratch) = scratch_cache()?;
        let front = self.inputs.front_end(opt, Goal::Speed, &self.cache.as_ref().map_or(scratch, Cache::at));
        front.compile_all(&programs, progress)?;
        Ok(Prepared { lab, front, programs, map, _scratch })
    }
}

impl Prepared {
    fn add_to_map(self, progress: &dyn Progress, add: impl FnOnce(&mut Repairs)) -> Result<(), Error> {
        progress.finish();
        let Some((map, folder, mut repairs)) = self.map else { return Ok(()) };
        add(&mut repairs);
        folder.save_repairs(&repairs)?;
        save::report(&map, folder.path())?;
        progress.note(&format!("Added to {}#/repairs", save::report_path(folder.path()).display()));
        Ok(())
    }
}

/// The files are named by their content, so none that the user has edited is lost to another test.
fn write_reduction(folder: &Path, reduction: &Reduction) -> Result<Vec<String>, Error> {
    let name = reduction.function.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').take(60);
    let stem = format!("{}-{}", String::from_iter(name), &Digest::of(&reduction.test).to_string()[..6]);
    let write = |(extension, content): (&str, &String)| {
        let path = folder.join(format!("{stem}.{extension}"));
        if !path.exists() {
            files::write_atomic(&path, content)?;
        }
        Ok(path.display().to_string())
    };
    [("ll", &reduction.test), ("md", &passmap_reports::bug_report(reduction).markdown())]
        .into_iter()
        .map(write)
        .collect()
}
