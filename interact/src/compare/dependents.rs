//! Finds the passes that need an analysis, by watching them.

use std::collections::BTreeMap;

use passmap_llvm::observe::{self, Listed, Watched};
use passmap_llvm::{Error, Opt};
use passmap_programs::{Module, Program};
use passmap_support::{Digest, Progress, suggest};
use rayon::prelude::*;

use super::{Dependent, Dependents, Side};
use crate::audit;

/// Beginnings of `opt`'s flags that weaken an analysis, with that analysis.
const WEAKENING: [(&str, &str); 8] = [
    ("aa-pipeline", "aa"),
    ("disable-basic-aa", "aa"),
    ("basic-aa-", "aa"),
    ("enable-tbaa", "aa"),
    ("enable-scoped-noalias", "aa"),
    ("memssa-", "memoryssa"),
    ("memdep-", "memdep"),
    ("scalar-evolution-", "scalar-evolution"),
];

/// The analysis that one side's flags affect and the other's do not.
pub fn weakened_analysis(baseline: &Opt, candidate: &Opt) -> Option<&'static str> {
    let (ours, theirs) = (&baseline.settings().flags, &candidate.settings().flags);
    let mut differing =
        ours.iter().chain(theirs).filter(|flag| !(ours.contains(flag) && theirs.contains(flag)));
    differing.find_map(|flag| {
        let known = WEAKENING.iter().find(|(start, _)| flag.trim_start_matches('-').starts_with(start));
        known.map(|&(_, analysis)| analysis)
    })
}

/// The passes of a side's pipeline that get `analysis` when each runs alone after `base`.
pub fn observe_dependents(
    side: &Side,
    base: &str,
    analysis: &str,
    programs: &[Program],
    progress: &dyn Progress,
) -> Result<Dependents, Error> {
    let opt = side.front.opt();
    let survey = audit::survey(opt, side.front.cache());
    let analyses: Vec<&Listed> = survey.passes.iter().filter(|listed| listed.analysis).collect();
    let Some(wanted) =
        analyses.iter().find(|listed| listed.name == analysis).and_then(|found| found.computes.first())
    else {
        let hint = match suggest(analysis, analyses.iter().map(|listed| listed.name.as_str())) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => "`opt -print-passes` lists them".to_owned(),
        };
        return Err(Error::BadPass {
            text: analysis.to_owned(),
            reason: format!("it is not an analysis; {hint}"),
        });
    };
    let passes = side.passes();
    let modules: Vec<&Module> = programs.iter().flat_map(Program::own_modules).collect();
    progress.stage("watching analyses", modules.len() as u64);
    let watch = |module: &&Module| {
        let watched = side.front.compile(module).ok().and_then(|module| {
            let key = Digest::of_passmap().with(opt.identity()).and(&module.bitcode);
            let key = key.and(format!("watched after {base}: {}", side.pipeline));
            let watch =
                || opt.bitcode(&module.bitcode, base).map(|bitcode| observe::watch(opt, &passes, &bitcode));
            side.front.cache().get_or(key, watch).ok()
        });
        progress.advance(1);
        watched.unwrap_or_default()
    };
    let watched: Vec<Watched> = modules.par_iter().with_max_len(1).flat_map_iter(watch).collect();
    let mut routes: BTreeMap<String, Route> = BTreeMap::new();
    for (pass, route) in watched.iter().filter_map(|pass| Some((pass, Route::of(pass, wanted, &analyses)?))) {
        let name = pass.name.split('<').next().unwrap_or(&pass.name).to_owned();
        routes.entry(name).and_modify(|known| *known = route.clone().min(known.clone())).or_insert(route);
    }
    let passes =
        routes.into_iter().map(|(name, route)| Dependent { name, through: route.through() }).collect();
    Ok(Dependents { analysis: analysis.to_owned(), passes })
}

/// How an analysis reaches a pass, from the surest sign that the pass uses it to the weakest.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Route {
    Asked,
    Through(String),
    Handed,
}

impl Route {
    fn of(pass: &Watched, wanted: &String, analyses: &[&Listed]) -> Option<Self> {
        let needing = |class: &String| {
            analyses
                .iter()
                .find(|listed| listed.computes.first() == Some(class) && listed.computes.contains(wanted))
        };
        let in_request = |request: &Vec<String>| {
            let before = &request[..request.iter().position(|class| class == wanted)?];
            Some(
                before
                    .iter()
                    .find_map(needing)
                    .map_or(Self::Asked, |listed| Self::Through(listed.name.clone())),
            )
        };
        pass.requests
            .iter()
            .filter_map(in_request)
            .min()
            .or(pass.handed.contains(wanted).then_some(Self::Handed))
    }

    fn through(self) -> Option<String> {
        match self {
            Self::Asked => None,
            Self::Through(analysis) => Some(analysis),
            Self::Handed => Some("the loop adaptor".to_owned()),
        }
    }
}
